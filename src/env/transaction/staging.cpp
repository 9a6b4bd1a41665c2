#include "env/transaction/staging.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <unordered_map>
#include <utility>

#include "cache/unpack.hpp"
#include "env/transaction/move.hpp"
#include "util/error.hpp"
#include "util/fs/disk.hpp"
#include "util/fs/relative_path.hpp"
#include "util/text.hpp"
#include "util/workers.hpp"

namespace sw::env {
namespace {

constexpr std::uint64_t kLargeStagedFile = std::uint64_t{4} << 20;
constexpr std::uint64_t kLargeCopy = std::uint64_t{32} << 20;

File create_staged_file(const std::string& path, bool executable) {
  return {path, O_WRONLY | O_CREAT | O_EXCL, executable ? mode_t{0777} : mode_t{0666}};
}

bool clone_content(const File& from, const File& to) {
  return ::ioctl(to.descriptor(), FICLONE, from.descriptor()) == 0;
}

// These make up nearly all of a GPU stack, and no program writes to them.
bool is_large_library(const std::string& path, const PlannedFile& file) {
  return file.size >= kLargeStagedFile &&
         matches_any_glob({"*.so", "*.so.[0-9]*", "*.a"}, std::string(name_of(path)));
}

FolderCursor::Place place_in_store(const PlannedFile& file, FolderCursor& store) {
  return store.reach(*file.source_folder, file.source.c_str());
}

// The store has verified the file, but a download or a build may have come since.
void require_unedited(const File& source, const PlannedFile& file) {
  struct stat status{};
  if (::fstat(source.descriptor(), &status) == 0 && was_written_through_link(status)) {
    throw fault(fmt::format("{} of {} was edited in another environment while it was installed",
                            file.source, file.owner),
                "run the command again, which fetches a new copy");
  }
}

void stage_own_file(const PlannedFile& file, const std::string& path) {
  if (file.kind == PlannedFile::Kind::Written) {
    create_staged_file(path, file.executable).write_at(0, file.source);
  } else if (file.kind == PlannedFile::Kind::Folder) {
    make_folders(path);
  } else if (file.kind == PlannedFile::Kind::Saved) {
    duplicate_file(file.source, path);
  } else if (file.kind == PlannedFile::Kind::Symlink &&
             ::symlink(file.source.c_str(), path.c_str()) != 0) {
    throw file_fault("create the link", path, errno);
  }
}

}  // namespace

Staging::Staging(const PlannedFiles& files, const std::vector<fs::path>& entries, std::string root,
                 LinkMode mode, Reporter& reporter)
    : root_(std::move(root)), mode_(mode) {
  for (const auto& folder : entries) {
    link_times_.try_emplace(folder.string() + "/", folder);
  }
  make_folders(root_);
  probe_file_system(files);
  if (!can_clone_) {
    announce_copy(files, reporter);
  }
  plan_batches(files);
}

void Staging::probe_file_system(const PlannedFiles& files) {
  const auto sample =
      std::ranges::find_if(files, [](const auto& entry) { return entry.second.is_from_store(); });
  if (sample == files.end() || mode_ == LinkMode::Copy) {
    return;
  }
  const std::string source = sample->second.store_path();
  const std::string probe = root_ + ".probe";
  {
    const File program = create_staged_file(probe, true);
    ::fstat(program.descriptor(), &new_program_);
    can_clone_ = mode_ != LinkMode::HardLink && clone_content(File(source, O_RDONLY), program);
  }
  remove_tree(probe);
  can_link_ = !can_clone_ && ::link(source.c_str(), probe.c_str()) == 0;
  remove_tree(probe);
}

void Staging::plan_batches(const PlannedFiles& files) {
  std::unordered_map<std::string_view, std::size_t> places;
  auto place = places.end();
  std::vector<Batch> large;
  for (const auto& entry : files) {
    const std::string_view folder = parent_of(entry.first);
    if (!entry.second.is_from_store()) {
      if (own_batches_.empty() || parent_of(own_batches_.back().front()->first) != folder) {
        own_batches_.emplace_back();
      }
      own_batches_.back().push_back(&entry);
    } else if (entry.second.size >= kLargeStagedFile) {
      large.push_back({&entry});
    } else {
      if (place == places.end() || place->first != folder) {
        place = places.try_emplace(folder, store_batches_.size()).first;
        store_batches_.resize(places.size());
      }
      store_batches_[place->second].push_back(&entry);
    }
  }
  // The longest work goes first, or it would end up running alone.
  if (const auto fullest = std::ranges::max_element(store_batches_, {}, &Batch::size);
      fullest != store_batches_.end()) {
    std::rotate(store_batches_.begin(), fullest, std::next(fullest));
  }
  std::ranges::sort(large, std::greater<>(),
                    [](const Batch& batch) { return batch.front()->second.size; });
  store_batches_.insert(store_batches_.begin(), large.begin(), large.end());
}

void Staging::announce_copy(const PlannedFiles& files, Reporter& reporter) const {
  std::uint64_t copied = 0;
  std::uint64_t linked = 0;
  FolderCursor store;
  const std::string* last_folder = nullptr;
  bool is_linkable = false;
  for (const auto& [path, file] : files) {
    if (!file.is_from_store()) {
      continue;
    }
    // Where every file is to be linked, one speaks for its neighbours, which were written with it.
    if (std::exchange(last_folder, file.source_folder.get()) != file.source_folder.get() ||
        mode_ != LinkMode::HardLink || !is_linkable) {
      is_linkable = find_linkable(path, file, store).has_value();
    }
    (is_linkable ? linked : copied) += file.size;
  }
  std::string remedy = "--link-mode hardlink would share the files instead";
  if (mode_ != LinkMode::Copy && !can_link_) {
    remedy = "a cache of your own on the environment's file system (--cache-dir) would allow links";
  } else if (mode_ == LinkMode::HardLink) {
    remedy = "the cache's files can be linked only if they have this owner, group and umask";
  }
  require_space(root_, copied, "copy the packages into the environment",
                "free some space; " + remedy);
  const bool links_were_denied = mode_ == LinkMode::HardLink && linked == 0 && copied > 0;
  if (links_were_denied || (copied >= kLargeCopy && copied > linked)) {
    reporter.note(fmt::format("copying {} from the cache; {}", human_size(copied), remedy));
  }
}

// A link has the rights of the cache's file, so it serves only if a copy would get the same.
std::optional<struct stat> Staging::find_linkable(const std::string& path, const PlannedFile& file,
                                                  FolderCursor& store) const {
  if (!can_link_ || file.kind != PlannedFile::Kind::Shared ||
      (mode_ != LinkMode::HardLink && !is_large_library(path, file))) {
    return std::nullopt;
  }
  const auto cached = place_in_store(file, store).status();
  const mode_t rights = new_program_.st_mode & (file.executable ? 0555 : 0444);
  const bool shares = mode_ != LinkMode::Clone;
  const bool serves =
      cached && (shares || cached->st_nlink == 1) && (cached->st_mode & ALLPERMS) == rights &&
      cached->st_uid == new_program_.st_uid && cached->st_gid == new_program_.st_gid;
  return serves ? cached : std::nullopt;
}

bool Staging::link_store_file(const std::string& path, const PlannedFile& file, FolderCursor& store,
                              FolderCursor& staged) {
  const auto before = find_linkable(path, file, store);
  if (!before) {
    return false;
  }
  const auto link = mode_ == LinkMode::Clone ? link_cached_file_exclusively : link_cached_file;
  const auto after = link(place_in_store(file, store), staged.reach(path));
  if (const auto next = link_times_.upper_bound(*file.source_folder);
      after && after->st_ino == before->st_ino && next != link_times_.begin()) {
    auto& [entry, times] = *std::prev(next);
    if (file.source_folder->starts_with(entry) && times.vouches_for(*before)) {
      times.add(*after);
    }
  }
  return after.has_value();
}

void Staging::copy_store_file(const std::string& path, const PlannedFile& file) const {
  const File source(file.store_path(), O_RDONLY);
  const File target = create_staged_file(child_of(root_, path), file.executable);
  if (!can_clone_ || !clone_content(source, target)) {
    cache::reserve_space(target, file.size);
    copy_content(source, target);
  }
  require_unedited(source, file);
}

void Staging::stage_batch(const Batch& batch) {
  make_folders(child_of(root_, parent_of(batch.front()->first)));
  FolderCursor store;
  FolderCursor staged(root_);
  for (const auto* entry : batch) {
    const auto& [path, file] = *entry;
    if (!file.is_from_store()) {
      stage_own_file(file, child_of(root_, path));
    } else if (!link_store_file(path, file, store, staged)) {
      copy_store_file(path, file);
    }
  }
}

void Staging::stage_own_files() {
  parallel_for(own_batches_.size(), [&](std::size_t index) { stage_batch(own_batches_[index]); });
}

void Staging::stage_store_files(unsigned threads) {
  const auto stage_next = [&](std::size_t /*turn*/) {
    if (const std::size_t index = next_store_batch_++; index < store_batches_.size()) {
      stage_batch(store_batches_[index]);
    }
  };
  parallel_for(store_batches_.size(), stage_next, threads);
}

void Staging::save_link_times() const {
  for (const auto& [entry, times] : link_times_) {
    times.save();
  }
}

}  // namespace sw::env
