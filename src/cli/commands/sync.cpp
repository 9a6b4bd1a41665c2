
#include "commands/sync.hpp"
#include "cli/changing.hpp"
#include "cli/commands.hpp"
#include "cli/options.hpp"
#include "cli/part_options.hpp"
#include "index/configured_requests.hpp"
#include "project/other_formats.hpp"
#include "util/fs/files.hpp"

namespace sw::cli {
namespace {

int run_sync(const Arguments& arguments, Console& console) {
  const install::Session session = open_session_with_parts(arguments, console);
  install::ChangeOptions options = read_change_options(arguments, session.project());
  options.require_hashes = arguments.has("--require-hashes") || index::are_hashes_required();
  auto lock = arguments.value("lock");
  if (!lock && !session.project().manifest && fs::exists("pylock.toml")) {
    lock = "pylock.toml";
  }

  if ((lock || options.locked) && options.upgrades_anything()) {
    throw bad_input("cannot upgrade with --locked, or when installing a given lock file",
                    "run `stackwright lock --upgrade` first");
  }
  if (lock) {
    project::refuse_other_format(*lock);
  } else {
    session.project().require_manifest();
  }
  print_change(commands::sync_environment(lock, options, session), options.dry_run, console);
  return 0;
}

}  // namespace

CliCommand sync_command() {
  using enum Option::Takes;
  std::vector<Options> options = with_change_options(
      {{"lock", One, "[FILE]",
        "A pylock.toml or a bundle to install instead of the project's lock"},
       locked_option(),
       {"--require-hashes", Nothing, "", "Require a hash in the lock for every file"},
       {"--no-editable", Nothing, "", "Install editable projects as ordinary wheels"}});
  options.insert(options.begin() + 1, part_options());
  return {"sync",
          "Make an environment match the project, a pylock.toml or a bundle",
          options,
          run_sync,
          {.common = {"--locked", "--dry-run", "--extra", "--group", "--target", "--env",
                      "--upgrade", "--exact", "--offline"},
           .examples = {"sync", "sync --locked --extra train", "sync pylock.toml --env /opt/venv"},
           .details = "Updates the project's lock first if it is out of date. Also restores files "
                      "that are missing or truncated."}};
}

}  // namespace sw::cli
