#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "build/slurm_settings.hpp"

namespace sw {

// The one place that runs Slurm's programs.

struct SlurmNode {
  unsigned cores = 0;
  std::uint64_t memory = 0;  // 0 where the site does not schedule memory
};

struct SlurmState {
  std::string name;    // "PENDING"
  std::string reason;  // "Resources"

  bool has_ended() const;
};

// In the partition that jobs will go to. Nothing if that cannot be told.
std::optional<SlurmNode> largest_slurm_node(const SlurmSettings& settings);
// Returns the job's id.
std::string submit_to_slurm(const Strings& arguments, const std::string& label);
// By id, less those that Slurm has forgotten. Throws if it does not answer.
std::map<std::string, SlurmState> query_slurm(const Strings& ids);
// Returns whether Slurm took the request.
bool cancel_in_slurm(const Strings& ids);

}  // namespace sw
