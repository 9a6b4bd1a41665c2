#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <ranges>
#include "cache/prune.hpp"
#include "cache/verify.hpp"
#include "cli/commands.hpp"
#include "cli/options.hpp"
#include "env/wheels_in_use.hpp"
#include "util/fs/files.hpp"

namespace sw::cli {
namespace {

void print_usage(const fs::path& folder, const cache::CacheUsage& usage, const std::string& lead,
                 Console& console) {
  if (console.wants_json()) {
    console.print_json(
        {{"path", folder.string()}, {"wheels", usage.wheels}, {"bytes", usage.bytes}});
  } else {
    console.print(fmt::format("{} {} and other files, {} in all\n", lead,
                              count_of(usage.wheels, "wheel"), human_size(usage.bytes)));
  }
}

int run_cache_dir(const Arguments& arguments, Console& console) {
  const std::string folder = read_cache(arguments).root();
  console.print(console.wants_json() ? format_json({{"path", folder}}) : folder + "\n");
  return 0;
}

int run_cache_info(const Arguments& arguments, Console& console) {
  const cache::Cache cache = read_cache(arguments);
  const auto activity = console.begin_activity("Measuring the cache");
  print_usage(cache.root(), cache::measure_cache(cache), cache.root().string() + " holds", console);
  return 0;
}

int run_cache_prune(const Arguments& arguments, Console& console) {
  const cache::Cache cache = read_cache(arguments);
  const bool dry_run = arguments.has("--dry-run");
  console.status("Scanning " + cache.root().string());
  const auto activity = console.begin_activity("Pruning");
  const cache::PruneRequest request{.everything = arguments.has("--all"),
                                    .dry_run = dry_run,
                                    .find_in_use = [&] { return env::find_wheels_in_use(cache); }};
  print_usage(cache.root(), cache::prune_cache(cache, request, console),
              dry_run ? "Would remove" : "Removed", console);
  return 0;
}

std::string_view damage_name(cache::DamagedFile::Kind kind) {
  constexpr std::array kNames = {"changed", "missing", "extra"};
  return kNames.at(static_cast<std::size_t>(kind));
}

Json audit_json(const fs::path& folder, const cache::CacheAudit& audit) {
  Json damaged = Json::array();
  for (const auto& entry : audit.damaged) {
    Json files = Json::array();
    for (const auto& file : entry.files) {
      files.push_back(
          {{"path", file.path}, {"problem", damage_name(file.kind)}, {"shared", file.is_shared}});
    }
    damaged.push_back({{"kind", cache::kind_of(entry.bucket)},
                       {"name", entry.name},
                       {"path", entry.folder.string()},
                       {"torn_manifest", entry.has_damaged_manifest},
                       {"files", files},
                       {"repair", entry.is_lost() ? "remove-entry" : "remove-extra-files"},
                       {"repaired", entry.is_repaired}});
  }
  return {{"path", folder.string()},
          {"entries", audit.entries},
          {"files", audit.files},
          {"bytes", audit.bytes},
          {"damaged", damaged}};
}

std::string damage_text(const cache::DamagedEntry& entry) {
  constexpr std::size_t kFilesShown = 10;
  Strings lines = {fmt::format("{} (in {})", entry.name, cache::kind_of(entry.bucket))};
  if (entry.has_damaged_manifest) {
    lines.emplace_back("its list of files is damaged");
  }
  for (const auto& file : entry.files | std::views::take(kFilesShown)) {
    lines.push_back(fmt::format("{}: {}", damage_name(file.kind), file.path));
  }
  if (entry.files.size() > kFilesShown) {
    lines.push_back(fmt::format("and {} more", entry.files.size() - kFilesShown));
  }
  if (entry.is_repaired) {
    lines.emplace_back(entry.is_lost()
                           ? "removed it; it will be downloaded or built again when needed"
                           : "removed the extra files");
  }
  return join(lines, "\n  ") + "\n";
}

int run_cache_verify(const Arguments& arguments, Console& console) {
  const cache::Cache cache = read_cache(arguments);
  const bool dry_run = arguments.has("--dry-run");
  console.status("Reading " + cache.root().string());
  const auto activity = console.begin_activity("Verifying");
  const cache::CacheAudit audit =
      dry_run ? cache::audit_cache(cache, console) : cache::repair_cache(cache, console);
  const auto repaired = std::ranges::count(audit.damaged, true, &cache::DamagedEntry::is_repaired);
  std::string text;
  Strings shared;
  for (const auto& entry : audit.damaged) {
    text += damage_text(entry);
    if (std::ranges::any_of(entry.files, &cache::DamagedFile::is_shared)) {
      shared.push_back(entry.name);
    }
  }
  text += fmt::format("Read {}, {}: ", count_of(audit.files, "file"), human_size(audit.bytes));
  if (audit.damaged.empty()) {
    text += "no damage\n";
  } else {
    text += fmt::format(
        "{} of {} entries damaged, {}\n", audit.damaged.size(), audit.entries,
        dry_run ? "run again without --dry-run to repair" : fmt::format("{} repaired", repaired));
  }
  console.print(console.wants_json() ? format_json(audit_json(cache.root(), audit)) : text);
  if (!shared.empty()) {
    console.warning(
        fmt::format("an environment still has hard links to the changed files of {}; unless you "
                    "edited them on purpose, run `stackwright sync --reinstall` there",
                    join_prose(shared)));
  }
  return std::cmp_equal(repaired, audit.damaged.size()) ? 0 : 1;
}

}  // namespace

CliCommand holding_cache(CliCommand command) {
  if (command.run) {
    command.run = [run = std::move(command.run)](const Arguments& arguments, Console& console) {
      const auto hold = read_cache(arguments).hold(console);
      return run(arguments, console);
    };
  }
  return command;
}

std::vector<CliCommand> cache_commands() {
  return {
      {"cache", "Show, shrink or repair the cache"},
      {"cache dir", "Print the path of the cache", {}, run_cache_dir, {.examples = {"cache dir"}}},
      {"cache info",
       "Print the size of the cache",
       {},
       run_cache_info,
       {.examples = {"cache info"}}},
      {"cache prune",
       "Remove cached files that no environment uses",
       {{{"--all", Option::Takes::Nothing, "",
          "Empty the cache. Existing environments keep working"},
         dry_run_option()}},
       run_cache_prune,
       {.common = {"--all", "--dry-run"}, .examples = {"cache prune --dry-run"}}},
      {"cache verify",
       "Hash every cached file, and repair any damage",
       {{dry_run_option()}},
       run_cache_verify,
       {.common = {"--dry-run"}, .examples = {"cache verify"}}}};
}

}  // namespace sw::cli
