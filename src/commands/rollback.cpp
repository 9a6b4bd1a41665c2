#include "commands/rollback.hpp"

#include <fmt/format.h>

#include "env/history/trimming.hpp"
#include "env/history/undoing.hpp"
#include "env/recovery/relocation.hpp"
#include "install/pipeline/saved_edits.hpp"

namespace sw::commands {
namespace {

std::vector<env::PastChange> history_of(const install::EnvironmentState& state) {
  if (state.is_new) {
    throw bad_input(fmt::format("there is no environment at {}", display_path(state.prefix)),
                    "name one with --env");
  }
  if (state.python.executable.empty()) {
    env::find_environment_python(state.prefix);  // It throws the error for a Python that is gone.
  }
  return env::read_history(state.prefix);
}

}  // namespace

std::vector<env::PastChange> list_changes(const install::EnvironmentOptions& options,
                                          const install::Session& session) {
  return history_of(
      install::Environment(options, install::Environment::Access::Read, session).state());
}

env::PastChange roll_back(const RollbackOptions& options, const install::Session& session) {
  using enum install::Environment::Access;
  install::Environment environment(options.environment, options.dry_run ? Read : Change, session);
  const install::EnvironmentState& state = environment.state();
  Reporter& reporter = session.reporter();
  std::vector<env::PastChange> history = history_of(state);
  if (history.empty()) {
    throw bad_input(fmt::format("{} has no change to roll back", display_path(state.prefix)),
                    "only the last few changes that stackwright made can be undone");
  }
  env::PastChange past = std::move(history.front());
  env::EnvironmentChange change =
      env::plan_undoing(past, state.python, state.installed, session.cache());
  if (options.dry_run) {
    return past;
  }

  environment.begin_change(reporter);
  const std::vector<env::InstalledPackage> leaving = change.remove;
  env::Transaction transaction(std::move(change), reporter);
  install::save_edited_files(leaving, state.python, session.cache().facts(), reporter);
  install::save_edited_files("rollback", env::find_edited_other_files(past, state.prefix),
                             state.prefix, reporter);
  transaction.commit();
  env::sweep_history(state.prefix);
  // The old scripts name the place that the environment had at the time.
  if (const Strings places = env::former_places_of(state.prefix); !places.empty()) {
    env::relocate_venv(state.prefix, places, reporter);
  }
  return past;
}

}  // namespace sw::commands
