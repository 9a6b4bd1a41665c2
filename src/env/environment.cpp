#include "env/environment.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

#include "env/bookkeeping.hpp"
#include "env/recovery/power_loss.hpp"
#include "env/transaction/journal.hpp"
#include "util/error.hpp"
#include "util/fs/disk.hpp"
#include "util/quiet_reporter.hpp"

namespace sw::env {
namespace {

// A folder may hold a link to some other prefix's Python; installing there would be a surprise.
bool is_python_prefix(const fs::path& root) {
  const auto has_standard_library = [&](const char* folder) {
    return std::ranges::any_of(list_folder(root / folder), [](const fs::path& path) {
      return path.filename().string().starts_with("python3") &&
             (fs::exists(path / "os.py") || fs::exists(path / "os.pyc"));
    });
  };
  return fs::exists(root / "pyvenv.cfg") || has_standard_library("lib") ||
         has_standard_library("lib64");
}

std::optional<fs::path> python_program_in(const fs::path& folder) {
  std::vector<fs::path> candidates = {folder / "python", folder / "python3"};
  if (!fs::exists(candidates[0])) {
    std::ranges::copy_if(list_folder(folder), std::back_inserter(candidates), [](const auto& path) {
      return matches_any_glob({"python3.[0-9]", "python3.[0-9][0-9]"}, path.filename());
    });
  }
  const auto found = std::ranges::find_if(
      candidates, [](const fs::path& path) { return ::access(path.c_str(), X_OK) == 0; });
  return found == candidates.end() ? std::nullopt : std::optional(*found);
}

}  // namespace

fs::path bookkeeping_folder(const fs::path& prefix) {
  return prefix / kBookkeepingName;
}

std::optional<fs::path> find_environment_python(const fs::path& root) {
  const fs::path prefix = absolute_path(root);
  if (Journal(prefix).is_interrupted()) {
    // Half a venv would be taken for its base Python, or for somebody's folder.
    QuietReporter quiet;
    const EnvironmentLock settled(prefix, EnvironmentLock::Purpose::Use, quiet);
  }
  if (auto python = python_program_in(prefix / "bin"); python && is_python_prefix(prefix)) {
    return python;
  }
  if (fs::exists(prefix / "pyvenv.cfg")) {
    throw bad_input(
        fmt::format("the Python of the environment {} is gone", display_path(root)),
        "if stackwright created it, `stackwright sync` finds it another Python\notherwise "
        "reinstall that Python, or delete the folder and start again");
  }
  const bool is_free = std::ranges::all_of(list_folder(prefix), [](const fs::path& path) {
    return path.filename() == kBookkeepingName || path.filename() == "lost+found";
  });
  if (!is_free || (fs::exists(prefix) && !fs::is_directory(prefix))) {
    throw bad_input(
        fmt::format("{} is neither a Python environment nor an empty folder", display_path(root)),
        fs::exists(prefix / "conda-meta") ? "add a Python to it: conda install python"
                                          : "name another folder with --env");
  }
  return std::nullopt;
}

EnvironmentLock::EnvironmentLock(const fs::path& prefix, Purpose purpose, Reporter& reporter)
    : prefix_(absolute_path(prefix)) {
  const FileLock::OnWait announce = wait_notice(purpose, reporter);
  const Journal journal(prefix_);
  try {
    acquire(purpose, announce);
    while (purpose == Purpose::Use && journal.is_interrupted()) {
      release();
      acquire(Purpose::Change, announce);
      journal.recover(reporter);
      release();
      acquire(Purpose::Use, announce);
    }
    if (purpose == Purpose::Change) {
      journal.recover(reporter);
      repair_after_power_loss(prefix_, reporter);
    }
  } catch (...) {
    release();
    throw;
  }
}

FileLock::OnWait EnvironmentLock::wait_notice(Purpose purpose, Reporter& reporter) const {
  return [this, purpose, &reporter, announced = false]() mutable {
    if (!std::exchange(announced, true)) {
      reporter.status(fmt::format("Waiting for another command that is {} {}",
                                  purpose == Purpose::Use ? "changing" : "using or changing",
                                  display_path(prefix_)));
    }
  };
}

void EnvironmentLock::begin_change(Reporter& reporter) {
  if (file_lock_) {
    file_lock_->add_claim(wait_notice(Purpose::Change, reporter));
  }
}

void EnvironmentLock::acquire(Purpose purpose, const FileLock::OnWait& on_wait) {
  const fs::path lock_file = bookkeeping_folder(prefix_) / "lock";
  const auto hold = [](std::optional<FileLock>& slot, std::optional<FileLock> lock) {
    if (lock) {
      slot.emplace(std::move(*lock));
    }
  };
  if (purpose == Purpose::Use) {
    hold(folder_lock_, FileLock::if_present(prefix_, FileLock::Mode::Shared, on_wait));
    hold(file_lock_, FileLock::if_present(lock_file, FileLock::Mode::Shared, on_wait));
    return;
  }
  // The holder before us may have made the folder, and taken it away again.
  while (!folder_lock_) {
    created_.clear();
    for (fs::path folder = prefix_; !status_of(folder); folder = folder.parent_path()) {
      created_.push_back(folder);
    }
    make_folders(prefix_);
    hold(folder_lock_, FileLock::if_present(prefix_, FileLock::Mode::Exclusive, on_wait));
  }
  changing_ = true;
  file_lock_.emplace(FileLock::create(lock_file, FileLock::Mode::Exclusive, on_wait));
}

void EnvironmentLock::release() noexcept {
  if (std::exchange(changing_, false)) {
    const fs::path bookkeeping = bookkeeping_folder(prefix_);
    std::vector<fs::path> files = list_folder(bookkeeping);
    std::erase(files, FileLock::claims_folder(bookkeeping / "lock"));
    if (file_lock_ && files.size() == 1) {
      ::unlink(file_lock_->path().c_str());
    }
    file_lock_.reset();  // NFS keeps a deleted file in its folder for as long as it is open.
    ::rmdir(bookkeeping.c_str());
  }
  for (const auto& folder : std::exchange(created_, {})) {
    ::rmdir(folder.c_str());
  }
  file_lock_.reset();
  folder_lock_.reset();
}

}  // namespace sw::env
