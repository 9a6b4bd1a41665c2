#include "build/slurm_tools.hpp"

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/process.hpp"

namespace sw {
namespace {

ProcessResult run_slurm_tool(const std::string& tool, const Strings& arguments) {
  if (!find_on_path(tool)) {
    throw bad_input(fmt::format("--executor slurm needs {}, which is not on PATH", tool),
                    "run this on one of the cluster's login nodes, or leave --executor out");
  }
  Command command{.arguments = {tool}, .time_limit = std::chrono::minutes(10)};
  append(command.arguments, arguments);
  // A user's preferences must not hide a job from us, or turn it into something else.
  for (const auto& [name, value] : all_variables()) {
    if (matches_any_glob({"SQUEUE_*", "SINFO_*", "SCANCEL_*", "SBATCH_WAIT", "SBATCH_ARRAY_INX",
                          "SBATCH_ERROR", "SBATCH_CLUSTERS"},
                         name)) {
      command.variables[name] = std::nullopt;
    }
  }
  return run_process(command);
}

}  // namespace

bool SlurmState::has_ended() const {
  return contains(Strings{"BOOT_FAIL", "CANCELLED", "COMPLETED", "DEADLINE", "FAILED", "NODE_FAIL",
                          "OUT_OF_MEMORY", "PREEMPTED", "REVOKED", "SPECIAL_EXIT", "TIMEOUT"},
                  name);
}

std::optional<SlurmNode> largest_slurm_node(const SlurmSettings& settings) {
  constexpr std::uint64_t kUnconfiguredMegabytes = 1;
  const Strings wanted =
      split_words(settings.partition.empty() ? get_variable("SBATCH_PARTITION").value_or("")
                                             : settings.partition,
                  ",");
  std::optional<SlurmNode> largest;
  const ProcessResult listing =
      run_slurm_tool("sinfo", {"--noheader", "--exact", "--format=%P %c %m"});
  for (const auto& line : split_lines(listing.output)) {
    const Strings words = split_words(line, " *+");  // A star marks the default partition.
    if (words.size() != 3 || !(wanted.empty() ? contains(line, "*") : contains(wanted, words[0]))) {
      continue;
    }
    const std::uint64_t megabytes = parse_number(words[2]).value_or(0);
    const SlurmNode node{static_cast<unsigned>(parse_number(words[1]).value_or(1)),
                         megabytes > kUnconfiguredMegabytes ? megabytes << 20 : 0};
    if (!largest || std::tie(node.memory, node.cores) > std::tie(largest->memory, largest->cores)) {
      largest = node;
    }
  }
  return largest;
}

std::string submit_to_slurm(const Strings& arguments, const std::string& label) {
  const ProcessResult result = run_slurm_tool("sbatch", arguments);
  // A site's wrapper may print a banner first. The answer is ID or ID;CLUSTER.
  const Strings words = split_words(result.output);
  std::string id = words.empty() ? "" : split(words.back(), ';').front();
  if (!result.succeeded() || !parse_number(id)) {
    throw fault(fmt::format("Slurm refused the job for {}: {}", label,
                            join(split_lines(trim(result.errors + result.output)), "\n  ")),
                "--slurm-partition, --slurm-account, --slurm-cores, --slurm-memory and "
                "--slurm-time set what is asked for");
  }
  return id;
}

std::map<std::string, SlurmState> query_slurm(const Strings& ids) {
  const ProcessResult result = run_slurm_tool(
      "squeue",
      {"--noheader", "--all", "--states=all", "--format=%i|%T|%r", "--jobs=" + join(ids, ",")});
  if (!result.succeeded() && !contains(result.errors, "Invalid job id")) {
    throw fault(std::string(trim(result.errors)));
  }
  std::map<std::string, SlurmState> states;
  for (const auto& line : split_lines(result.output)) {
    if (const Strings fields = split(trim(line), '|'); fields.size() >= 3) {
      states[fields[0]] = {fields[1], fields[2]};
    }
  }
  return states;
}

bool cancel_in_slurm(const Strings& ids) {
  try {
    return run_slurm_tool("scancel", concatenated({"--quiet"}, ids)).succeeded();
  } catch (const Error&) {
    return false;
  }
}

}  // namespace sw
