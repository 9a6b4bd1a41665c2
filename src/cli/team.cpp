#include "cli/team.hpp"

#include <fmt/format.h>

#include "cache/team/team_place.hpp"
#include "cli/building.hpp"
#include "cli/options.hpp"
#include "index/uv/pip_settings.hpp"
#include "project/task.hpp"

namespace sw::cli {
namespace {

bool runs_on_slurm(const Arguments& arguments) {
  const std::string executor = to_lower(trim(arguments.value("--executor").value_or("local")));
  if (executor != "local" && executor != "slurm") {
    throw bad_input(fmt::format("--executor: unknown executor `{}`", executor),
                    "choose local or slurm");
  }
  return executor == "slurm";
}

// A flag gives "true", and its variable whatever was typed.
bool is_team_switch_on(const Arguments& arguments, const std::string& flag) {
  return index::is_switched_on(arguments.value(flag));
}

Strings arguments_for_jobs(const Arguments& arguments) {
  Options options = index_options();
  for (const Option& option : build_options()) {
    if (!matches_any_glob({"*--jobs", "--executor", "--slurm-*", "--push-results"}, option.names)) {
      options.push_back(option);
    }
  }
  options.push_back({"--catalog", Option::Takes::Many});
  options.push_back({"--no-check"});
  options.push_back(allow_option());
  Strings repeated = repeat_options(arguments, options);
  const auto own_cache = arguments.value("--slurm-cache-dir");
  append(repeated, {"--executor=local", "--push-results",
                    "--cache-dir=" + own_cache.value_or(read_cache(arguments).root())});
  return repeated;
}

}  // namespace

Options team_options() {
  using enum Option::Takes;
  const Options cache = {
      {"--team-cache", One, "DIR|oci://HOST/REPO",
       "Use a shared cache of builds, task outputs and wheels. You must trust everyone who can "
       "write to it",
       "STACKWRIGHT_TEAM_CACHE"},
      {"--push-cache", Nothing, "", "Upload the lock's wheels and builds to the team cache",
       "STACKWRIGHT_PUSH_CACHE"},
      {"--push-results", Nothing, "",
       "Like --push-cache, but without the wheels that were only downloaded"},
      {"--trust-team-wheels", Nothing, "",
       "Use unpacked wheels from the team cache. This is faster, but skips checking them against "
       "the lock's hashes",
       "STACKWRIGHT_TRUST_TEAM_WHEELS"}};
  const Options slurm = {
      {"--executor", One, "local|slurm", "Where to run builds and tasks (default: local)",
       "STACKWRIGHT_EXECUTOR"},
      {"--slurm-partition", One, "NAME", "Partition to submit jobs to",
       "STACKWRIGHT_SLURM_PARTITION"},
      {"--slurm-account", One, "NAME", "Account to charge", "STACKWRIGHT_SLURM_ACCOUNT"},
      {"--slurm-cores", One, "N", "Cores for each job", "STACKWRIGHT_SLURM_CORES"},
      {"--slurm-memory", One, "SIZE", "Memory for each job, such as 16G",
       "STACKWRIGHT_SLURM_MEMORY"},
      {"--slurm-time", One, "LIMIT", "Time limit for each job, such as 4:00:00",
       "STACKWRIGHT_SLURM_TIME"},
      {"--slurm-option", Many, "OPTION",
       "Pass an option to sbatch, as in --slurm-option=--gres=gpu:1"},
      {"--slurm-cache-dir", One, "DIR", "Cache folder for the jobs, such as a node's scratch disk",
       "STACKWRIGHT_SLURM_CACHE_DIR"}};
  Options options = grouped(kCacheGroup, cache);
  std::ranges::copy(grouped("Slurm", slurm), std::back_inserter(options));
  return options;
}

cache::TeamCacheSettings read_team_cache(const Arguments& arguments) {
  using enum cache::TeamCacheSettings::Push;
  cache::TeamCacheSettings settings;
  try {
    settings.location = cache::parse_team_location(arguments.value("--team-cache").value_or(""));
  } catch (const Error& cause) {
    throw cause.within("--team-cache");
  }
  settings.trusts_wheels = is_team_switch_on(arguments, "--trust-team-wheels");
  const bool on_slurm = runs_on_slurm(arguments);
  if (is_team_switch_on(arguments, "--push-cache")) {
    settings.push = Everything;
  } else if (on_slurm || arguments.has("--push-results")) {
    settings.push = Results;
  }
  // `--team-cache none` also switches off a push that a variable asks for.
  if (settings.location.empty() && settings.push != Nothing &&
      (on_slurm || !arguments.has("--team-cache"))) {
    throw bad_input(on_slurm
                        ? "Slurm jobs return their results through a team cache, but none is set"
                        : "there is no team cache to push to",
                    "set --team-cache to a shared folder, or to oci://HOST/REPOSITORY");
  }
  if (arguments.has("--dry-run")) {
    settings.push = Nothing;
  }
  return settings;
}

std::optional<build::SlurmSettings> read_slurm_settings(const Arguments& arguments) {
  if (!runs_on_slurm(arguments) || arguments.has("--dry-run")) {
    return std::nullopt;
  }
  const auto text = [&](const char* flag) {
    return std::string(trim(arguments.value(flag).value_or("")));
  };
  build::SlurmSettings settings{.partition = text("--slurm-partition"),
                                .account = text("--slurm-account"),
                                .time_limit = text("--slurm-time"),
                                .sbatch_options = arguments.list("--slurm-option"),
                                .shared_arguments = arguments_for_jobs(arguments)};
  if (const std::string cores = text(arguments.has("--slurm-cores") ? "--slurm-cores" : "--jobs");
      !cores.empty()) {
    settings.cores = project::parse_core_count(cores);
  }
  if (arguments.has("--slurm-memory")) {
    settings.memory = catalog::parse_memory_size(text("--slurm-memory"));
  }
  for (const auto& option : settings.sbatch_options) {
    if (!option.starts_with('-')) {
      throw bad_input(fmt::format("--slurm-option: `{}` is not an option of sbatch", option),
                      "write each as one argument: --slurm-option=--gres=gpu:1");
    }
  }
  return settings;
}

Strings repeat_options(const Arguments& arguments, const Options& options) {
  Strings repeated;
  for (const Option& option : options) {
    const std::string flag = option.key();
    for (const auto& value : arguments.list(flag)) {
      if (option.takes != Option::Takes::Nothing) {
        repeated.push_back(fmt::format("{}={}", flag, value));
      } else if (is_team_switch_on(arguments, flag)) {
        repeated.push_back(flag);
      }
    }
  }
  return repeated;
}

}  // namespace sw::cli
