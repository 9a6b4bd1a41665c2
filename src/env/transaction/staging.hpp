#pragma once

#include <sys/stat.h>

#include <atomic>
#include <map>
#include <string>
#include <vector>

#include "cache/link_times.hpp"
#include "env/transaction/planned_file.hpp"
#include "util/fs/links.hpp"
#include "util/reporter.hpp"

namespace sw::env {

// Makes planned files below a new folder. Those of the store are cloned, copied or linked as the
// mode and the file system allow, and a large copy is announced.
class Staging {
 public:
  // `entries` are the folders of the cache's entries in which to note the links that are made.
  Staging(const PlannedFiles& files, const std::vector<fs::path>& entries, std::string root,
          LinkMode mode, Reporter& reporter);

  // Scripts, records, links and empty folders.
  void stage_own_files();
  // Takes batches until none is left, so a second call that overlaps the first shares its work.
  void stage_store_files(unsigned threads);
  // Spares the entries' next user the reading of the linked files.
  void save_link_times() const;

 private:
  // Files of one folder, since the kernel lets only one thread at a time change a folder.
  using Batch = std::vector<const PlannedFiles::value_type*>;

  void probe_file_system(const PlannedFiles& files);
  void plan_batches(const PlannedFiles& files);
  void announce_copy(const PlannedFiles& files, Reporter& reporter) const;
  // The status of the cache's file, if it may be linked.
  std::optional<struct stat> find_linkable(const std::string& path, const PlannedFile& file,
                                           FolderCursor& store) const;
  bool link_store_file(const std::string& path, const PlannedFile& file, FolderCursor& store,
                       FolderCursor& staged);
  void copy_store_file(const std::string& path, const PlannedFile& file) const;
  void stage_batch(const Batch& batch);

  std::string root_;
  LinkMode mode_;
  bool can_clone_ = false;
  bool can_link_ = false;
  struct stat new_program_{};  // has the mode, owner and group that a new file gets here
  std::map<std::string, cache::LinkTimes> link_times_;  // by the entry's folder, with a slash
  std::vector<Batch> own_batches_;
  std::vector<Batch> store_batches_;
  std::atomic<std::size_t> next_store_batch_ = 0;
};

}  // namespace sw::env
