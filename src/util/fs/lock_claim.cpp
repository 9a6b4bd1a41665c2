#include "util/fs/lock_claim.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <mutex>
#include <random>
#include <set>
#include <thread>

#include "util/error.hpp"
#include "util/fs/disk.hpp"
#include "util/fs/durability.hpp"
#include "util/hash.hpp"
#include "util/text.hpp"
#include "util/workers.hpp"

namespace sw::util {
namespace {

constexpr std::chrono::seconds kClaimRenewal{10};
// Well above the minute for which NFS may cache a file's time.
constexpr std::chrono::seconds kClaimLifetime{180};

// Equal for processes that mean the same by a process id and by its start time.
const std::string& process_namespace() {
  static const std::string name = [] {
    std::error_code absent;
    const std::string pids = fs::read_symlink("/proc/self/ns/pid", absent);
    const std::string clock = fs::read_symlink("/proc/self/ns/time", absent);
    const std::string boot =
        this_boot().empty() ? std::to_string(std::random_device()()) : this_boot();
    return sha256_hex(boot + pids + clock).substr(0, 16);
  }();
  return name;
}

// It tells a process from a later one with the same id. Empty for a zombie, and nothing if /proc
// does not show the process.
std::optional<std::string> start_time_of(pid_t process) {
  constexpr std::size_t kStartTimeField = 19;  // counted from the state
  const std::string text = try_read_file(fmt::format("/proc/{}/stat", process)).value_or("");
  const Strings fields = split_words(text.substr(text.rfind(')') + 1));
  if (fields.size() <= kStartTimeField) {
    return std::nullopt;
  }
  return fields[0] == "Z" ? "" : fields[kStartTimeField];
}

// A claim's name is MODE.NAMESPACE.PID.START.RANDOM.
bool is_claim_of_living(const fs::path& claim, std::time_t now) {
  const Strings parts = split(claim.filename().string(), '.');
  if (parts.size() == 5 && parts[1] == process_namespace()) {
    const auto process = static_cast<pid_t>(parse_number(parts[2]).value_or(0));
    const auto started = start_time_of(process);
    return started ? *started == parts[3] : ::kill(process, 0) == 0 || errno == EPERM;
  }
  const auto status = status_of(claim);
  return status && now - status->st_mtime < kClaimLifetime.count();
}

// Renews the times of this process's claims.
class ClaimRenewer {
 public:
  static ClaimRenewer& of_process() {
    static auto* const renewer = new ClaimRenewer();  // Its thread outlives main().
    return *renewer;
  }

  void add(const fs::path& claim) {
    const std::lock_guard adding(mutex_);
    claims_.insert(claim);
  }

  void remove(const fs::path& claim) {
    const std::lock_guard removing(mutex_);
    claims_.erase(claim);
  }

 private:
  ClaimRenewer() {
    start_without_signals([this](const std::stop_token& /*stop*/) { keep_renewing(); }).detach();
  }

  [[noreturn]] void keep_renewing() {
    while (true) {
      std::this_thread::sleep_for(kClaimRenewal);
      const std::lock_guard renewing(mutex_);
      for (const auto& claim : claims_) {
        ::utimensat(AT_FDCWD, claim.c_str(), nullptr, 0);
      }
    }
  }

  std::mutex mutex_;
  std::set<fs::path> claims_;
};

}  // namespace

LockClaim::LockClaim(const fs::path& folder, Mode mode)
    : file_(folder / fmt::format("{}.{}.{}.{}.{:x}", mode == Mode::Shared ? "shared" : "exclusive",
                                 process_namespace(), ::getpid(),
                                 start_time_of(::getpid()).value_or(""), std::random_device()())),
      mode_(mode) {
  ClaimRenewer::of_process().add(file_);
}

LockClaim::~LockClaim() {
  ClaimRenewer::of_process().remove(file_);
  ::unlink(file_.c_str());
  ::rmdir(file_.parent_path().c_str());
}

int LockClaim::write() const {
  const fs::path folder = file_.parent_path();
  while (true) {
    struct stat parent{};
    if (::stat(folder.parent_path().c_str(), &parent) != 0) {
      return errno;
    }
    if (::mkdir(folder.c_str(), S_IRWXU) == 0) {
      // Whoever may write beside the locked file may claim it.
      ::chmod(folder.c_str(), parent.st_mode);
    } else if (errno != EEXIST) {
      return errno;
    }
    const int descriptor = ::open(file_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (descriptor >= 0) {
      ::close(descriptor);
      return 0;
    }
    // Otherwise the last holder has just taken the folder away.
    if (errno != ENOENT && errno != ESTALE) {
      return errno;
    }
  }
}

bool LockClaim::has_rival() const {
  // Our own file gives the time by the file server's clock.
  const auto own = status_of(file_);
  const std::time_t now = own ? own->st_mtime : std::time(nullptr);
  bool found = false;
  for (const auto& claim : list_folder(file_.parent_path())) {
    if (claim == file_) {
      continue;
    }
    if (!is_claim_of_living(claim, now)) {
      ::unlink(claim.c_str());
    } else if (mode_ == Mode::Exclusive || !claim.filename().string().starts_with("shared.")) {
      found = true;
    }
  }
  return found;
}

std::unique_ptr<LockClaim> LockClaim::acquire(const fs::path& folder, Mode mode,
                                              const std::function<void()>& on_wait) {
  constexpr unsigned kLongestPause = 1000;
  for (unsigned attempt = 0, pause = 10;; ++attempt, pause = std::min(kLongestPause, pause * 2)) {
    auto claim = std::make_unique<LockClaim>(absolute_path(folder), mode);
    const int failure = claim->write();
    if (failure == ENOENT || failure == ESTALE) {
      return nullptr;
    }
    // Another user's new folder may not have its permissions yet.
    const bool may_pass = failure == EACCES && attempt < 3;
    if (failure != 0 && !may_pass && mode == Mode::Exclusive) {
      throw file_fault("lock", folder, failure);
    }
    if (!may_pass && !claim->has_rival()) {
      return claim;
    }
    claim.reset();
    if (attempt == 3) {
      on_wait();
    }
    // The wait is random, so that two who have met do not meet again.
    std::this_thread::sleep_for(std::chrono::milliseconds(1 + std::random_device()() % pause));
  }
}

}  // namespace sw::util
