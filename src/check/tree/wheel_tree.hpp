#pragma once

#include <filesystem>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "archive/zip_reader.hpp"
#include "cache/entry.hpp"
#include "util/fs/file_tree.hpp"

namespace sw::check {

// The files that a wheel would put into a site folder. Safe to share between threads.
class WheelFiles {
 public:
  // `scratch` is an unused folder, which must last as long as this object.
  WheelFiles(const cache::Entry& unpacked, std::filesystem::path scratch);
  // This takes a file out of the archive when it is first looked at. Native files stay unread, so
  // it serves only a check with CheckOptions::only_python_code.
  WheelFiles(archive::ZipReader archive, std::filesystem::path scratch);

  // Both have paths relative to the site folder.
  Strings paths() const;
  FileTree::Entry entry(const std::string& path) const;

 private:
  struct Member {
    const archive::ZipMember* packed = nullptr;
    std::string source;  // is empty until it is unpacked
  };

  void add_installer_files();

  std::filesystem::path scratch_;
  std::optional<archive::ZipReader> archive_;
  mutable std::mutex mutex_;
  mutable std::map<std::string, Member> members_;
};

// Another tree, as it would be with wheels in the place of some of its packages.
class WheelTree : public FileTree {
 public:
  // `removed` has the .dist-info folders of the packages that go. All must outlive the tree.
  WheelTree(const FileTree& base, const std::string& site, const Strings& removed,
            const std::vector<const WheelFiles*>& added);

  bool is_verified(std::string_view path) const override;
  std::optional<std::string> content_of(const Entry& file) const override {
    return base_.content_of(file);
  }

 protected:
  Entry entry_at(const std::string& path) const override;
  Listing entries_of(const std::string& folder) const override;

 private:
  void remove_package(const std::string& info_folder);
  void add_file(const std::string& path, const WheelFiles& wheel);

  const FileTree& base_;
  std::string site_;
  std::set<std::string> removed_;
  std::map<std::string, const WheelFiles*, std::less<>> files_;
  std::map<std::string, Listing> folders_;
};

}  // namespace sw::check
