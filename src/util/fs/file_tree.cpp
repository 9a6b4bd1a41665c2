#include "util/fs/file_tree.hpp"

#include <dirent.h>
#include <sys/stat.h>

#include <climits>
#include <memory>

#include "util/fs/disk.hpp"
#include "util/fs/files.hpp"

namespace sw::util {
namespace {

constexpr int kMostLinks = 40;  // as in the kernel

}  // namespace

std::string folder_of(std::string_view path) {
  const auto slash = path.rfind('/');
  return slash == 0 || slash == std::string_view::npos ? "/" : std::string(path.substr(0, slash));
}

std::string leaf_of(std::string_view path) {
  return std::string(path.substr(path.rfind('/') + 1));
}

std::string path_in(std::string_view folder, std::string_view name) {
  if (name.starts_with('/')) {
    return std::string(name);
  }
  std::string path;
  path.reserve(folder.size() + 1 + name.size());
  path.append(folder).append(folder.ends_with('/') ? "" : "/").append(name);
  return path;
}

bool lies_in(std::string_view path, std::string_view folder) {
  return path.starts_with(folder) &&
         (path.size() == folder.size() || folder == "/" || path[folder.size()] == '/');
}

FileTree::Place FileTree::follow(const std::string& path, int links_left) const {
  if (path == "/") {
    return {path, {.kind = Kind::Folder}};
  }
  const auto folder = resolve_folder(folder_of(path), links_left);
  if (!folder) {
    return {};
  }
  const std::string name = leaf_of(path);
  if (name.empty() || name == "." || name == "..") {
    return {name == ".." ? folder_of(*folder) : *folder, {.kind = Kind::Folder}};
  }
  Place place{.path = path_in(*folder, name)};
  place.entry = entry_at(place.path);
  if (place.entry.kind != Kind::Link) {
    return place;
  }
  return links_left > 0 ? follow(path_in(*folder, place.entry.source), links_left - 1) : Place();
}

std::optional<std::string> FileTree::resolve_folder(const std::string& folder,
                                                    int links_left) const {
  if (folder.size() > PATH_MAX) {
    return std::nullopt;
  }
  {
    const std::lock_guard lock(mutex_);
    if (const auto known = real_folders_.find(folder); known != real_folders_.end()) {
      return known->second;
    }
  }
  const Place place = follow(folder, links_left);
  const std::lock_guard lock(mutex_);
  return real_folders_[folder] =
             place.entry.kind == Kind::Folder ? std::optional(place.path) : std::nullopt;
}

std::optional<std::string> FileTree::resolve(const std::string& path) const {
  const Place place = follow(path, kMostLinks);
  return place.entry.kind != Kind::Missing ? std::optional(place.path) : std::nullopt;
}

FileTree::Entry FileTree::stat(const std::string& path) const {
  return follow(path, kMostLinks).entry;
}

FileTree::Listing FileTree::list(const std::string& folder) const {
  const auto real = resolve_folder(folder, kMostLinks);
  return real ? entries_of(*real) : Listing();
}

std::optional<std::string> FileTree::read(const std::string& path) const {
  const Entry entry = stat(path);
  return entry.kind == Kind::File ? content_of(entry) : std::nullopt;
}

std::optional<std::string> FileTree::content_of(const Entry& file) const {
  return try_read_file(file.source);
}

Strings FileTree::glob(const std::string& folder, std::string_view pattern) const {
  Strings found = {folder};
  for (const auto& part : split(pattern, '/')) {
    Strings next;
    for (const auto& parent : found) {
      for (const auto& [name, kind] : list(parent)) {
        if (matches_glob(part, name)) {
          next.push_back(path_in(parent, name));
        }
      }
    }
    found = std::move(next);
  }
  return found;
}

FileTree::Entry FileTree::entry_on_disk(const std::string& path) {
  struct ::stat status{};
  if (::lstat(path.c_str(), &status) != 0) {
    return {};
  }
  if (S_ISLNK(status.st_mode)) {
    std::error_code gone;
    return {.kind = Kind::Link, .source = fs::read_symlink(path, gone)};
  }
  if (!S_ISREG(status.st_mode)) {
    return {.kind = S_ISDIR(status.st_mode) ? Kind::Folder : Kind::Missing};
  }
  return {.kind = Kind::File,
          .source = path,
          .size = static_cast<std::uint64_t>(status.st_size),
          .modified = nanoseconds_of(status.st_mtim),
          .changed = nanoseconds_of(status.st_ctim),
          .inode = status.st_ino,
          .links = status.st_nlink};
}

FileTree::Listing FileTree::entries_on_disk(const std::string& folder) {
  Listing listing;
  const std::unique_ptr<DIR, int (*)(DIR*)> stream(::opendir(folder.c_str()), ::closedir);
  while (const dirent* entry = stream ? ::readdir(stream.get()) : nullptr) {
    const std::string name = entry->d_name;
    if (name == "." || name == "..") {
      continue;
    }
    if (entry->d_type == DT_REG || entry->d_type == DT_DIR) {
      listing[name] = entry->d_type == DT_REG ? Kind::File : Kind::Folder;
    } else {
      listing[name] = entry_on_disk(path_in(folder, name)).kind;
    }
  }
  return listing;
}

FolderTree::FolderTree(const fs::path& root, std::string guest)
    : root_(root == "/" ? "" : fs::canonical(root).string()), guest_(std::move(guest)) {}

std::string FolderTree::on_disk(const std::string& path) const {
  return !guest_.empty() && lies_in(path, guest_) ? path : root_ + path;
}

FileTree::Entry FolderTree::entry_at(const std::string& path) const {
  return lies_in(guest_, path) ? Entry{.kind = Kind::Folder} : entry_on_disk(on_disk(path));
}

FileTree::Listing FolderTree::entries_of(const std::string& folder) const {
  return entries_on_disk(on_disk(folder));
}

}  // namespace sw::util
