#pragma once

#include <atomic>
#include <string>
#include <vector>

#include "base/reporter.hpp"
#include "env/planned_file.hpp"

namespace sw {

// Makes planned files below a new folder. Those of the store are cloned where the file system can
// do that, or else hard-linked, or else copied, which is announced.
class Staging {
 public:
  enum class Sharing { Clone, HardLink, Copy };

  Staging(const PlannedFiles& files, std::string root, Reporter& reporter);

  // Scripts, records, links and empty folders.
  void stage_own_files() const;
  // Takes folders until none is left, so a second call that overlaps the first shares its work.
  void stage_store_files(unsigned threads);

 private:
  using FolderFiles = std::vector<const PlannedFiles::value_type*>;

  void stage_folder(const FolderFiles& files) const;

  std::string root_;
  Sharing sharing_;
  // One thread fills each folder, because the kernel lets only one at a time change it.
  std::vector<FolderFiles> own_folders_;
  std::vector<FolderFiles> store_folders_;
  std::atomic<std::size_t> next_store_folder_ = 0;
};

}  // namespace sw
