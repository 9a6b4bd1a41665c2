#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "check/tree/wheel_tree.hpp"
#include "install/policy.hpp"
#include "install/repair/stack.hpp"
#include "util/fs/files.hpp"

namespace sw::install {

inline constexpr std::uint64_t kLargeWheel = 50'000'000;

bool is_large(const net::Artifact& wheel);

// Runs the check on stacks that differ from the staged one, without installing anything.
class Trials {
 public:
  enum class Scope {
    PythonCode,  // This reads only the files of a wheel that the imports reach.
    Everything,
  };

  explicit Trials(TargetSession& target);

  // The trials from here on differ from this change. `staged` must last for as long as they go on.
  // It returns the staged stack.
  Stack start_from(const StagedCheck& staged, const project::Lockfile& lock, Limits limits);
  // It returns null if the repair has made too many trials, or downloaded too much for them.
  const check::Findings* check(const Stack& stack, Scope scope);

  std::size_t count() const { return count_; }
  bool has_tried_other_releases() const { return !lazy_wheels_.empty() || !downloads_.empty(); }
  const std::vector<net::Artifact>& downloads() const { return downloads_; }

 private:
  const check::WheelFiles* read_lazily(const net::Artifact& wheel);
  const check::WheelFiles* download(const net::Artifact& wheel);

  TargetSession& target_;
  TempDir scratch_;
  std::map<std::string, std::unique_ptr<check::WheelFiles>> lazy_wheels_;  // by address
  std::map<std::string, std::unique_ptr<check::WheelFiles>> whole_wheels_;
  std::vector<net::Artifact> downloads_;
  std::size_t count_ = 0;

  const StagedCheck* staged_ = nullptr;
  std::map<std::string, std::string> info_folders_;  // of the staged packages
  std::map<std::pair<Scope, std::vector<const check::WheelFiles*>>, check::Findings> results_;
};

}  // namespace sw::install
