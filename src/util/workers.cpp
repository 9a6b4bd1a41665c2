#include "util/workers.hpp"

#include <pthread.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <mutex>
#include <thread>

#include "util/fs/files.hpp"
#include "util/text.hpp"

namespace sw::util {
namespace {

// Our cgroup's folders for a controller, with their ancestors, whose limits bind us too.
std::vector<fs::path> cgroup_folders(const std::string& controller) {
  const fs::path mount = "/sys/fs/cgroup";
  std::vector<fs::path> folders;
  for (const auto& line : split_lines(try_read_file("/proc/self/cgroup").value_or(""))) {
    const Strings fields = split(line, ':');
    if (fields.size() < 3 || !(fields[1].empty() || contains(split(fields[1], ','), controller))) {
      continue;
    }
    folders.push_back(fields[1].empty() ? mount : mount / controller);
    for (const auto& part : fs::path(fields[2]).relative_path()) {
      folders.push_back(folders.back() / part);
    }
  }
  return folders;
}

// "max", "-1" and an absent file all mean no limit.
std::optional<std::uint64_t> cgroup_number(const fs::path& file, std::size_t field = 0) {
  const Strings words = split_words(try_read_file(file).value_or(""));
  return field < words.size() ? parse_number(words[field]) : std::nullopt;
}

unsigned count_usable_cores() {
  cpu_set_t allowed;
  std::uint64_t cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                            ? CPU_COUNT(&allowed)
                            : std::thread::hardware_concurrency();
  for (const auto& folder : cgroup_folders("cpu")) {
    const bool unified = fs::exists(folder / "cpu.max");
    const auto quota = cgroup_number(folder / (unified ? "cpu.max" : "cpu.cfs_quota_us"));
    const auto period = unified ? cgroup_number(folder / "cpu.max", 1)
                                : cgroup_number(folder / "cpu.cfs_period_us");
    if (quota && period.value_or(0) > 0) {
      cores = std::min(cores, (*quota + *period - 1) / *period);
    }
  }
  return std::max(1U, static_cast<unsigned>(cores));
}

// A kernel that packs threads onto few cores, as in some virtual machines, takes longer to spread
// them than most of our work lasts. The thread may go anywhere again afterwards.
void move_off_core(pthread_t thread, int core) {
  cpu_set_t allowed;
  if (core < 0 || sched_getaffinity(0, sizeof allowed, &allowed) != 0) {
    return;
  }
  cpu_set_t others = allowed;
  CPU_CLR(core, &others);
  if (pthread_setaffinity_np(thread, sizeof others, &others) == 0) {
    pthread_setaffinity_np(thread, sizeof allowed, &allowed);
  }
}

}  // namespace

unsigned usable_cores() {
  static const unsigned cores = count_usable_cores();
  return cores;
}

std::uint64_t usable_memory() {
  std::uint64_t bytes = static_cast<std::uint64_t>(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE);
  for (const auto& folder : cgroup_folders("memory")) {
    for (const char* file : {"memory.max", "memory.limit_in_bytes"}) {
      bytes = std::min(bytes, cgroup_number(folder / file).value_or(bytes));
    }
  }
  return bytes;
}

void parallel_for(std::size_t count, const std::function<void(std::size_t)>& work,
                  unsigned threads) {
  std::atomic<std::size_t> next = 0;
  std::once_flag first_failure;
  std::exception_ptr failure;
  const auto take_work = [&] {
    try {
      for (std::size_t index = next++; index < count; index = next++) {
        work(index);
      }
    } catch (...) {
      next = count;
      std::call_once(first_failure, [&] { failure = std::current_exception(); });
    }
  };
  {
    std::vector<std::jthread> others;
    while (others.size() + 1 < std::min<std::size_t>(threads, count) && next < count) {
      move_off_core(others.emplace_back(take_work).native_handle(), sched_getcpu());
    }
    take_work();
  }
  if (failure) {
    std::rethrow_exception(failure);
  }
}

std::shared_future<void> start_on_another_core(std::function<void()> work) {
  return std::async(std::launch::async, [work = std::move(work), core = sched_getcpu()] {
    move_off_core(pthread_self(), core);
    work();
  });
}

std::jthread start_without_signals(std::function<void(const std::stop_token&)> work) {
  // A thread inherits the mask of the one that starts it.
  struct AllBlocked {
    sigset_t before{};
    AllBlocked() {
      sigset_t all{};
      ::sigfillset(&all);
      ::pthread_sigmask(SIG_BLOCK, &all, &before);
    }
    ~AllBlocked() { ::pthread_sigmask(SIG_SETMASK, &before, nullptr); }
  } const blocked;
  return std::jthread(std::move(work));
}

}  // namespace sw::util
