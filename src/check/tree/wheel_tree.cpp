#include "check/tree/wheel_tree.hpp"

#include <algorithm>

#include "check/inventory.hpp"
#include "check/tree/wheel_folder.hpp"
#include "python/record.hpp"
#include "util/fs/files.hpp"
#include "util/ranges.hpp"

namespace sw::check {

WheelFiles::WheelFiles(const cache::Entry& unpacked, fs::path scratch)
    : scratch_(std::move(scratch)) {
  for (const auto& file : unpacked.files) {
    members_[path_in_site(file.path)].source = unpacked.root / file.path;
  }
  add_installer_files();
}

WheelFiles::WheelFiles(archive::ZipReader archive, fs::path scratch)
    : scratch_(std::move(scratch)), archive_(std::move(archive)) {
  for (const auto& member : archive_->members()) {
    members_[path_in_site(member.path)].packed = &member;
  }
  add_installer_files();
}

void WheelFiles::add_installer_files() {
  members_.erase("");
  const auto write = [&](const std::string& path, const std::string& text) {
    replace_file(scratch_ / path, text);
    members_[path].source = scratch_ / path;
  };
  for (const auto& path : paths()) {
    if (path.ends_with(".dist-info/RECORD") && std::ranges::count(path, '/') == 1) {
      write(path, record_in_site(read_file(entry(path).source)));
      write(path_in(folder_of(path), "INSTALLER"), "stackwright\n");
    }
  }
}

Strings WheelFiles::paths() const {
  return transformed(members_, [](const auto& each) { return each.first; });
}

FileTree::Entry WheelFiles::entry(const std::string& path) const {
  const std::lock_guard lock(mutex_);
  Member& member = members_.at(path);
  if (member.source.empty() && is_shared_object_name(leaf_of(path))) {
    return {.kind = FileTree::Kind::File, .size = member.packed->size, .verified = true};
  }
  if (member.source.empty()) {
    write_file(scratch_ / path, archive_->read(*member.packed));
    member.source = scratch_ / path;
  }
  FileTree::Entry found = FolderTree().stat(member.source);
  found.verified = true;
  return found;
}

WheelTree::WheelTree(const FileTree& base, const std::string& site, const Strings& removed,
                     const std::vector<const WheelFiles*>& added)
    : base_(base), site_(base.resolve(site).value_or(site)) {
  for (const auto& info_folder : removed) {
    remove_package(base.resolve(info_folder).value_or(info_folder));
  }
  for (const WheelFiles* wheel : added) {
    for (const auto& path : wheel->paths()) {
      add_file(path_in(site_, path), *wheel);
    }
  }
}

void WheelTree::remove_package(const std::string& info_folder) {
  const std::string site = folder_of(info_folder);
  removed_.insert(info_folder);
  // A folder comes after those that it holds.
  std::set<std::string, std::greater<>> folders;
  const std::string record = base_.read(path_in(info_folder, "RECORD")).value_or("");
  for (const auto& row : python::parse_record(record)) {
    const std::string path = fs::path(path_in(site, row.path)).lexically_normal();
    removed_.insert(path);
    for (std::string up = folder_of(path); up != site && lies_in(up, site); up = folder_of(up)) {
      folders.insert(up);
    }
  }
  // An empty folder would be imported as a namespace package.
  for (const auto& folder : folders) {
    if (std::ranges::all_of(base_.list(folder), [&](const auto& item) {
          return item.first == "__pycache__" || removed_.contains(path_in(folder, item.first));
        })) {
      removed_.insert(folder);
    }
  }
}

void WheelTree::add_file(const std::string& path, const WheelFiles& wheel) {
  files_[path] = &wheel;
  Kind kind = Kind::File;
  for (std::string entry = path; entry != "/"; entry = folder_of(entry)) {
    if (!folders_[folder_of(entry)].emplace(leaf_of(entry), kind).second) {
      break;
    }
    kind = Kind::Folder;
  }
}

bool WheelTree::is_verified(std::string_view path) const {
  return files_.contains(path) || base_.is_verified(path);
}

FileTree::Entry WheelTree::entry_at(const std::string& path) const {
  if (const auto file = files_.find(path); file != files_.end()) {
    return file->second->entry(path.substr(site_.size() + 1));
  }
  if (folders_.contains(path)) {
    return {.kind = Kind::Folder};
  }
  const auto real = removed_.contains(path) ? std::nullopt : base_.resolve(path);
  if (!real) {
    return {};
  }
  return *real == path ? base_.stat(path) : Entry{.kind = Kind::Link, .source = *real};
}

FileTree::Listing WheelTree::entries_of(const std::string& folder) const {
  Listing listing = removed_.contains(folder) ? Listing() : base_.list(folder);
  std::erase_if(listing,
                [&](const auto& item) { return removed_.contains(path_in(folder, item.first)); });
  if (const auto found = folders_.find(folder); found != folders_.end()) {
    for (const auto& [name, kind] : found->second) {
      listing[name] = kind;
    }
  }
  return listing;
}

}  // namespace sw::check
