#include "matrix/task_inputs.hpp"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "util/error.hpp"
#include "util/fs/relative_path.hpp"
#include "util/hash.hpp"

namespace sw::matrix {
namespace {

constexpr std::uint64_t kLargestKeyedProject = std::uint64_t{1} << 30;
constexpr std::size_t kMostKeyedFiles = 100'000;
constexpr std::string_view kEndsShellWord = " \t\r\n;&|()'\"";

// Version control keeps no empty folder, so another checkout may lack it.
Tree without_empty_folders(Tree tree) {
  std::erase_if(tree.files,
                [](const TreeFile& file) { return file.kind == TreeFile::Kind::EmptyFolder; });
  return tree;
}

// As after `stackwright matrix run > log`.
bool is_our_own_output_stream(const struct stat& file) {
  return std::ranges::any_of(std::array{STDOUT_FILENO, STDERR_FILENO}, [&](int descriptor) {
    struct stat stream{};
    return ::fstat(descriptor, &stream) == 0 && stream.st_dev == file.st_dev &&
           stream.st_ino == file.st_ino;
  });
}

// The top-level names in Python's import statements and after `-m`. It errs towards too many.
Strings modules_named_in(const std::string& text) {
  Strings modules;
  for (const auto& statement : split_words(text, "\r\n;:")) {
    const Strings words = split_words(statement, " \t,()'\"");
    for (std::size_t i = 1; i < words.size(); ++i) {
      const bool is_relative = words[0] == "from" && words[1].ends_with('.');
      const bool is_module = contains(Strings{"-m", "from", "import"}, words[i - 1]) ||
                             words[0] == "import" || is_relative;
      if (const Strings parts = split_words(words[i], "."); is_module && !parts.empty()) {
        add_once(modules, parts[0]);
      }
    }
  }
  std::erase_if(modules, [](const auto& name) { return matches_glob("*[!a-zA-Z0-9_]*", name); });
  return modules;
}

}  // namespace

bool TaskInputs::is_no_input(const fs::path& place) const {
  return matches_any_glob({".git", "__pycache__", ".*_cache", "pylock*.toml", ".pylock*.tmp*",
                           ".*.incoming", "nohup.out"},
                          place.filename()) ||
         not_inputs_.contains(place.lexically_relative(root_)) ||
         (fs::is_directory(place) &&
          (fs::exists(place / "CACHEDIR.TAG") || fs::exists(place / "pyvenv.cfg") ||
           fs::exists(place / "conda-meta")));
}

Tree TaskInputs::scan_input(const std::string& pattern, ScanOptions options) const {
  const auto wildcard =
      fs::exists(root_ / pattern) ? std::string::npos : pattern.find_first_of("*?[");
  const bool is_folder = wildcard == std::string::npos;
  const std::string folder =
      is_folder ? pattern : pattern.substr(0, pattern.rfind('/', wildcard) + 1);
  const std::string rest = replace_all(pattern.substr(folder.size()), "**/", "*");
  const Strings wanted = {rest, rest + (is_folder || rest.ends_with('/') ? "*" : "/*")};
  options.follow_outside_links = true;
  options.skip = [&](const std::string& path) {
    const fs::path place = absolute_path(root_ / folder / path);
    return is_no_input(place) || (!fs::is_directory(place) && !matches_any_glob(wanted, path));
  };
  return without_empty_folders(fs::is_directory(root_ / folder) ? scan_tree(root_ / folder, options)
                                                                : Tree());
}

std::string TaskInputs::digest(const std::string& typed) const {
  const std::string pattern = fs::path(typed).lexically_normal();
  if (fs::is_regular_file(root_ / pattern)) {
    return to_hex(hash_file(root_ / pattern));
  }
  const Tree tree = scan_input(pattern, {});
  if (tree.files.empty()) {
    throw bad_input(fmt::format("the input `{}` matches no file", typed),
                    "paths in `inputs` are relative to the project's folder");
  }
  return tree.digest();
}

std::string TaskInputs::digest_project() {
  std::uint64_t bytes = 0;
  std::size_t count = 0;
  const auto is_skipped = [&](const std::string& path) {
    struct stat status{};
    if (::stat((root_ / path).c_str(), &status) != 0) {
      return false;  // It is a link that leads nowhere.
    }
    if (is_no_input(root_ / path) || is_our_own_output_stream(status)) {
      return true;
    }
    bytes += static_cast<std::uint64_t>(status.st_size);
    if (++count > kMostKeyedFiles || bytes > kLargestKeyedProject) {
      throw incompatible(fmt::format("the project has more than {} or {} files",
                                     human_size(kLargestKeyedProject), kMostKeyedFiles));
    }
    return false;
  };
  last_scan_ = without_empty_folders(
      scan_tree(root_, {.skip = is_skipped, .follow_outside_links = true, .earlier = &last_scan_}));
  return last_scan_.digest();
}

Strings TaskInputs::scripts_of(const Strings& command) const {
  Strings scripts;
  for (const auto& word : concatenated(command, split_words(join(command, " "), kEndsShellWord))) {
    const bool is_script =
        (word == command[0] && contains(word, "/")) || matches_any_glob({"*.py", "*.sh"}, word);
    if (std::error_code no_path; is_script && !matches_any_glob({"/usr/*", "/bin/*"}, word) &&
                                 fs::is_regular_file(root_ / word, no_path)) {
      scripts.push_back(fs::path(word).lexically_normal());
    }
  }
  return scripts;
}

Strings TaskInputs::files_of_module(const fs::path& folder, const std::string& name) const {
  Strings files = {folder / (name + ".py")};
  const fs::path package = absolute_path(root_ / folder / name);
  if (std::error_code no_path; fs::is_directory(package, no_path) && !is_no_input(package)) {
    const auto is_skipped = [&](const std::string& path) { return is_no_input(package / path); };
    for (const auto& file : scan_tree(package, {.skip = is_skipped, .names_only = true}).files) {
      if (file.path.ends_with(".py")) {
        files.push_back(folder / name / file.path);
      }
    }
  }
  return files;
}

// `text` is a command or a script, whose names may start at `folder` or at one above it.
Strings TaskInputs::code_named_in(const std::string& text, const fs::path& folder) const {
  const Strings words = split_words(text, kEndsShellWord);
  const Strings modules = modules_named_in(text);
  std::set<fs::path> folders = {""};
  for (fs::path each = folder; !each.empty(); each = each.parent_path()) {
    folders.insert(each);
  }
  for (std::size_t i = 1; i < words.size(); ++i) {
    if (words[i - 1] == "cd" || words[i - 1] == "-C") {
      folders.insert(words[i]);
    }
  }
  Strings named;
  for (const auto& start : folders) {
    for (const auto& module : modules) {
      append(named, files_of_module(start, module));
    }
    for (const auto& word : words) {
      if (matches_any_glob({"*.py", "*.sh", "*.mk"}, word)) {
        named.push_back(start / word);
      } else if (word == "pytest") {
        named.push_back(start / "conftest.py");
      } else if (word == "make") {
        append(named, {start / "GNUmakefile", start / "makefile", start / "Makefile"});
      }
    }
  }
  return named;
}

Strings TaskInputs::modules_among(const Strings& inputs) const {
  Strings modules;
  for (const auto& typed : inputs) {
    const std::string pattern = fs::path(typed).lexically_normal();
    modules.push_back(pattern);
    const Tree tree = scan_input(pattern, {.names_only = true});
    for (const auto& file : tree.files) {
      modules.push_back(tree.root / file.path);
    }
  }
  std::erase_if(modules, [](const std::string& path) { return !path.ends_with(".py"); });
  return modules;
}

Strings TaskInputs::code_reached_by(const Strings& command, const Strings& inputs) const {
  const Strings scripts = scripts_of(command);
  std::set<std::string> reached;
  // A test runner is given a folder, and finds the modules there by itself.
  Strings pending = concatenated(scripts, modules_among(inputs));
  append(pending, code_named_in(join(command, " "), ""));
  while (!pending.empty()) {
    const fs::path place = absolute_path(root_ / pending.back());
    const fs::path path = place.lexically_relative(root_);
    pending.pop_back();
    if (std::error_code no_path; lies_below(place.string(), root_.string()) &&
                                 fs::is_regular_file(place, no_path) && !is_no_input(place) &&
                                 reached.insert(path).second) {
      const std::string text = read_file(place);
      append(pending, code_named_in(contains(text, {"\0", 1}) ? "" : text, path.parent_path()));
    }
  }
  std::erase_if(reached, [&](const std::string& path) { return contains(scripts, path); });
  return {reached.begin(), reached.end()};
}

Strings TaskInputs::outside_files_of(const Strings& command) const {
  const Strings words =
      split_words(replace_all(join(command, " "), ">", " > "), std::string(kEndsShellWord) + "=<");
  Strings candidates = command;
  for (std::size_t i = 1; i < words.size(); ++i) {
    if (words[i - 1] != ">") {
      candidates.push_back(words[i]);
    }
  }
  Strings files;
  for (const auto& word : candidates) {
    const fs::path place = absolute_path(root_ / word);
    const bool is_of_system = matches_any_glob(
        {"/", "/usr/*", "/bin/*", "/sbin/*", "/dev/*", "/proc/*", "/sys/*"}, place);
    if (is_of_system || place == root_ || lies_below(place.string(), root_.string())) {
      continue;
    }
    std::error_code no_path;
    const bool is_pattern = matches_glob("*[*?]*", place.filename());
    if (fs::is_directory(is_pattern ? place.parent_path() : place, no_path)) {
      throw incompatible(fmt::format("its command names {}, which is outside the project", word));
    }
    if (fs::is_regular_file(place, no_path)) {
      add_once(files, word);
    }
  }
  return files;
}

}  // namespace sw::matrix
