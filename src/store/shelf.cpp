#include "store/shelf.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/disk.hpp"
#include "base/error.hpp"
#include "base/file_lock.hpp"
#include "store/cache_layout.hpp"

namespace sw {
namespace {

// Any later write moves a file's time away from this one.
constexpr time_t kSealedAt = 1'000'000'000;

void seal_shelved_file(const fs::path& path, const TreeFile& file) {
  const std::array times = {timespec{kSealedAt, 0}, timespec{kSealedAt, 0}};
  if (::chmod(path.c_str(), file.kind == TreeFile::Kind::Program ? 0555 : 0444) != 0 ||
      ::utimensat(AT_FDCWD, path.c_str(), times.data(), 0) != 0) {
    throw file_fault("protect", path, errno);
  }
}

bool is_still_sealed(const fs::path& root, const TreeFile& file) {
  const auto status = status_of(root / file.path);
  return status && (!file.is_regular() || (std::cmp_equal(status->st_size, file.size) &&
                                           status->st_mtim.tv_sec == kSealedAt));
}

}  // namespace

Shelf::Shelf(const fs::path& cache_dir, const std::string& name)
    : folder_(cache_dir / kBuildsFolder / name) {}

std::optional<ShelvedTree> Shelf::find(const std::string& key) const {
  const fs::path entry = folder_ / key;
  auto tree = Tree::parse_listing(entry / "files", try_read_file(entry / "listing").value_or(""));
  Json about = Json::parse(try_read_file(entry / "about.json").value_or(""), nullptr, false);
  if (!tree || about.is_discarded() || !std::ranges::all_of(tree->files, [&](const auto& file) {
        return is_still_sealed(tree->root, file);
      })) {
    return std::nullopt;
  }
  return ShelvedTree{std::move(*tree), std::move(about)};
}

ShelvedTree Shelf::put(const std::string& key, const Filler& fill) const {
  const TempDir scratch(folder_);
  const fs::path staged = scratch.path() / "entry";
  make_folders(staged / "files");
  Json about = fill(staged / "files");
  Tree tree = scan_tree(staged / "files");
  for (const auto& file : tree.files) {
    if (file.is_regular()) {
      seal_shelved_file(tree.root / file.path, file);
    }
  }
  write_file(staged / "about.json", format_json(about));
  write_file(staged / "listing", tree.format_listing());

  const auto lock = FileLock::create(folder_ / ".lock", FileLock::Mode::Exclusive, [] {});
  if (auto found = find(key)) {
    return std::move(*found);
  }
  if (status_of(folder_ / key)) {
    rename_path(folder_ / key, scratch.path() / "damaged");
  }
  rename_path(staged, folder_ / key);
  tree.root = folder_ / key / "files";
  return {std::move(tree), std::move(about)};
}

void Shelf::remove(const std::string& key) const {
  remove_tree(folder_ / key / "listing");
  remove_tree(folder_ / key);
}

ShelvedTree Shelf::find_or_put(const std::string& key, const Filler& fill) const {
  auto found = find(key);
  return found ? std::move(*found) : put(key, fill);
}

}  // namespace sw
