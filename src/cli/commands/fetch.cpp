#include <fmt/format.h>

#include "cli/building.hpp"
#include "cli/changing.hpp"
#include "cli/commands.hpp"
#include "cli/options.hpp"
#include "cli/part_options.hpp"
#include "commands/fetch.hpp"
#include "util/stopwatch.hpp"

namespace sw::cli {
namespace {

int run_fetch(const Arguments& arguments, Console& console) {
  const Stopwatch fetching;
  const install::Session session = open_session_with_parts(arguments, console);
  const install::ChangeOptions options = read_change_options(arguments, session.project());
  const std::size_t count = commands::fetch_project(options, session);
  console.status(options.dry_run
                     ? fmt::format("Would fetch {}", count_of(count, "package"))
                     : fmt::format("Fetched {} in {}; `sync` and `build` now work with --offline",
                                   count_of(count, "package"), fetching.text()));
  if (console.wants_json()) {
    console.print_json({{"dry_run", options.dry_run}, {"packages", count}});
  }
  return 0;
}

}  // namespace

CliCommand fetch_command() {
  return {"fetch",
          "Download everything the project needs, for later use with --offline",
          {{locked_option(), replace_lock_option()},
           build_options(),
           part_options(),
           target_options(),
           index_options(),
           {dry_run_option()}},
          run_fetch,
          {.common = {"--locked", "--extra", "--group", "--target"},
           .examples = {"fetch --target cluster"}}};
}

}  // namespace sw::cli
