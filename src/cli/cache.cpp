#include <fmt/format.h>

#include "base/files.hpp"
#include "cli/commands.hpp"
#include "cli/options.hpp"
#include "store/store.hpp"

namespace sw {
namespace {

void print_usage(const fs::path& folder, const CacheUsage& usage, const std::string& lead,
                 Console& console) {
  if (console.wants_json()) {
    console.print_json(
        {{"path", folder.string()}, {"wheels", usage.wheels}, {"bytes", usage.bytes}});
  } else {
    console.print(
        fmt::format("{} {}, {}\n", lead, count_of(usage.wheels, "wheel"), human_size(usage.bytes)));
  }
}

int run_cache_dir(const Arguments& arguments, Console& console) {
  const std::string folder = read_cache_dir(arguments);
  console.print(console.wants_json() ? format_json({{"path", folder}}) : folder + "\n");
  return 0;
}

int run_cache_info(const Arguments& arguments, Console& console) {
  const fs::path folder = read_cache_dir(arguments);
  print_usage(folder, measure_cache(folder), folder.string() + " holds", console);
  return 0;
}

int run_cache_prune(const Arguments& arguments, Console& console) {
  const fs::path folder = read_cache_dir(arguments);
  const bool dry_run = arguments.has("--dry-run");
  console.status("Looking through " + folder.string());
  print_usage(folder, prune_cache(folder, arguments.has("--all"), dry_run, console),
              dry_run ? "Would remove" : "Removed", console);
  return 0;
}

}  // namespace

std::vector<CliCommand> cache_commands() {
  return {
      {"cache", "Look at the cache, or shrink it"},
      {"cache dir", "Print where the cache is", {}, run_cache_dir},
      {"cache info", "Print how much it holds", {}, run_cache_info},
      {"cache prune",
       "Remove what no environment shares",
       {{{"--all", Option::Takes::Nothing, "", "Remove the rest too; environments keep working"},
         dry_run_option()}},
       run_cache_prune}};
}

}  // namespace sw
