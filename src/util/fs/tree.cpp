#include "util/fs/tree.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <map>

#include "util/error.hpp"
#include "util/fs/disk.hpp"
#include "util/fs/links.hpp"
#include "util/fs/relative_path.hpp"
#include "util/hash.hpp"
#include "util/text.hpp"
#include "util/workers.hpp"

namespace sw::util {
namespace {

constexpr std::string_view kListingHeader = "stackwright tree 1";
constexpr std::size_t kMostListedFiles = 2'000'000;
constexpr std::size_t kLongestListedFacts = 100;

TreeFile unread_tree_file(const std::string& path, const struct stat& status) {
  return {path,
          TreeFile::regular_kind((status.st_mode & S_IXUSR) != 0),
          "",
          static_cast<std::uint64_t>(status.st_size),
          nanoseconds_of(status.st_mtim),
          nanoseconds_of(status.st_ctim)};
}

// A file written after this could be written again without its times changing.
std::int64_t settled_time() {
  constexpr std::int64_t kSettledAfter = 2'000'000'000;
  timespec now{};
  ::clock_gettime(CLOCK_REALTIME, &now);
  return nanoseconds_of(now) - kSettledAfter;
}

void hash_tree_files(Tree& tree, const Tree* earlier, std::int64_t settled) {
  parallel_for(tree.files.size(), [&](std::size_t index) {
    TreeFile& file = tree.files[index];
    if (!file.is_regular()) {
      return;
    }
    const TreeFile* known = earlier != nullptr ? earlier->find(file.path) : nullptr;
    const bool is_known =
        known != nullptr && std::tie(known->size, known->modified, known->changed) ==
                                std::tie(file.size, file.modified, file.changed);
    file.content = is_known ? known->content : to_hex(hash_file(tree.root / file.path));
    if (file.changed > settled) {
      file.changed = 0;
    }
  });
}

class TreeScanner {
 public:
  TreeScanner(const fs::path& root, const ScanOptions& options)
      : root_(fs::weakly_canonical(root)), options_(options) {}

  std::vector<TreeFile> scan() {
    add_folder("");
    return std::move(files_);
  }

 private:
  void add_folder(const std::string& folder) {
    const fs::path real = fs::weakly_canonical(root_ / folder);
    if (contains(open_folders_, real.string())) {
      return;  // A link has led back to it.
    }
    open_folders_.push_back(real);
    std::error_code failure;
    fs::directory_iterator entries(real, failure);
    if (failure && !options_.names_only) {
      throw file_fault("read", real, failure.value());
    }
    if (entries == fs::end(entries) && !folder.empty()) {
      files_.push_back({folder, TreeFile::Kind::EmptyFolder});
    }
    for (const auto& entry : entries) {
      const std::string path = child_of(folder, entry.path().filename().string());
      if (!options_.skip || !options_.skip(path)) {
        add(path);
      }
    }
    open_folders_.pop_back();
  }

  bool leaves_tree(const std::string& path, const fs::path& target) const {
    const fs::path reached = (fs::path(parent_of(path)) / target).lexically_normal();
    return target.is_absolute() || *reached.begin() == "..";
  }

  void add(const std::string& path) {
    const fs::path location = root_ / path;
    auto status = status_of(location);
    if (status && S_ISLNK(status->st_mode)) {
      const fs::path target = fs::read_symlink(location);
      if (!options_.follow_outside_links || !leaves_tree(path, target) ||
          ::stat(location.c_str(), &*status) != 0) {
        files_.push_back({path, TreeFile::Kind::Link, target});
        return;
      }
    }
    if (status && S_ISDIR(status->st_mode)) {
      add_folder(path);
    } else if (status && S_ISREG(status->st_mode)) {
      files_.push_back(unread_tree_file(path, *status));
    }
  }

  fs::path root_;
  const ScanOptions& options_;
  Strings open_folders_;
  std::vector<TreeFile> files_;
};

void copy_tree_file(const TreeFile& file, const fs::path& from, const fs::path& to,
                    std::uint64_t link_from, const timespec& time) {
  make_folders(file.kind == TreeFile::Kind::EmptyFolder ? to : to.parent_path());
  if (file.kind == TreeFile::Kind::Link) {
    fs::create_symlink(file.content, to);
  }
  const auto at = FolderCursor::Place::at;
  if (!file.is_regular() || (file.size >= link_from &&
                             link_cached_file_exclusively(at(from.native()), at(to.native())))) {
    return;
  }
  const File copy(to, O_WRONLY | O_CREAT | O_EXCL,
                  file.kind == TreeFile::Kind::Program ? mode_t{0777} : mode_t{0666});
  copy_content(File(from, O_RDONLY), copy);
  const std::array times = {time, time};
  ::futimens(copy.descriptor(), times.data());
}

}  // namespace

std::int64_t TreeFile::modified_second() const {
  return modified / kNanosecondsPerSecond;
}

const TreeFile* Tree::find(std::string_view path) const {
  const auto found = std::ranges::lower_bound(files, path, std::less<>(), &TreeFile::path);
  return found != files.end() && found->path == path ? &*found : nullptr;
}

std::string Tree::digest() const {
  Hasher hasher;
  for (const auto& file : files) {
    hasher.update(fmt::format("{1}{0}{2}{3}{0}", '\0', file.path, static_cast<char>(file.kind),
                              file.content));
  }
  return to_hex(hasher.finish());
}

// Fields end in NUL, which is the one byte that no name can hold.
std::string Tree::format_listing() const {
  std::string text = fmt::format("{} {}{}", kListingHeader, files.size(), '\0');
  for (const auto& file : files) {
    text += fmt::format("{1}{0}{2}{0}{3} {4} {5} {6}{0}", '\0', file.path, file.content,
                        static_cast<char>(file.kind), file.size, file.modified, file.changed);
  }
  return text;
}

std::optional<Tree> Tree::parse_listing(const fs::path& root, std::string_view text) {
  const auto take_field = [&] {
    const std::string_view field = text.substr(0, text.find('\0'));
    text.remove_prefix(std::min(field.size() + 1, text.size()));
    return field;
  };
  const auto ends = static_cast<std::size_t>(std::ranges::count(text, '\0'));
  const std::size_t count = ends / 3;
  if (ends % 3 != 1 || count > kMostListedFiles || !text.ends_with('\0') ||
      take_field() != fmt::format("{} {}", kListingHeader, count)) {
    return std::nullopt;
  }
  Tree tree{root};
  for (std::size_t i = 0; i < count; ++i) {
    const std::string path(take_field());
    const std::string content(take_field());
    const Strings facts = split(take_field().substr(0, kLongestListedFacts), ' ');
    if (facts.size() != 4 || !contains(Strings{"f", "x", "l", "d"}, facts[0])) {
      return std::nullopt;
    }
    const auto number = [&](std::size_t index) { return parse_number(facts[index]).value_or(0); };
    tree.files.push_back({path, static_cast<TreeFile::Kind>(facts[0][0]), content, number(1),
                          static_cast<std::int64_t>(number(2)),
                          static_cast<std::int64_t>(number(3))});
  }
  return tree;
}

Tree scan_tree(const fs::path& root, const ScanOptions& options) {
  const std::int64_t settled = settled_time();
  Tree tree{root, TreeScanner(root, options).scan()};
  std::ranges::sort(tree.files, {}, &TreeFile::path);
  if (!options.names_only) {
    hash_tree_files(tree, options.earlier, settled);
  }
  return tree;
}

Tree scan_files(const Strings& paths, const Tree* earlier) {
  const std::int64_t settled = settled_time();
  Tree tree{"/"};
  for (const auto& path : paths) {
    struct stat status{};
    if (::stat(path.c_str(), &status) != 0) {
      continue;
    }
    if (S_ISDIR(status.st_mode)) {
      tree.files.push_back({path, TreeFile::Kind::EmptyFolder});
    } else if (S_ISREG(status.st_mode) && ::access(path.c_str(), R_OK) == 0) {
      tree.files.push_back(unread_tree_file(path, status));
    }
  }
  hash_tree_files(tree, earlier, settled);
  return tree;
}

void mirror_trees(const std::vector<const Tree*>& trees, const fs::path& destination,
                  std::uint64_t link_from) {
  std::map<std::string, std::pair<const Tree*, const TreeFile*>, std::less<>> missing;
  for (const Tree* tree : trees) {
    for (const auto& file : tree->files) {
      missing[file.path] = {tree, &file};
    }
  }
  make_folders(destination);
  for (const auto& present : scan_tree(destination).files) {
    const auto wanted = missing.find(present.path);
    if (wanted != missing.end() && wanted->second.second->is_same_as(present)) {
      missing.erase(wanted);
      continue;
    }
    remove_tree(destination / present.path);
    auto folder = parent_of(present.path);
    while (!folder.empty() && ::rmdir((destination / folder).c_str()) == 0) {
      folder = parent_of(folder);
    }
  }
  timespec now{};
  ::clock_gettime(CLOCK_REALTIME_COARSE, &now);
  for (const auto& [path, origin] : missing) {
    copy_tree_file(*origin.second, origin.first->root / path, destination / path, link_from, now);
  }
}

}  // namespace sw::util
