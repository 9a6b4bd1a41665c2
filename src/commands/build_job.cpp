#include "commands/build_job.hpp"

#include <fmt/format.h>

#include "build/slurm/slurm_builds.hpp"
#include "install/target/python_choice.hpp"

namespace sw::commands {
namespace {

// The submitting machine's Python serves if this node sees it.
install::ResolvedTarget target_of_order(const build::BuildOrder& order, const host::Host& host) {
  const target::TargetSpec ordered = order.lock.target.value_or(target::TargetSpec());
  target::TargetSpec spec = ordered;
  spec.python = order.python.truncated(2);
  install::PythonRequest request;
  if (!order.python_program.empty() && fs::exists(order.python_program)) {
    request.executable = order.python_program;
  }
  python::Interpreter python = install::resolve_target(spec, request, host).python;
  python.free_threaded = order.free_threaded;
  return {target::Target::of(ordered), python};
}

// It is read without its lock, which the command that waits for this job holds.
install::EnvironmentState environment_of_order(const build::BuildOrder& order,
                                               const host::Host& host) {
  if (order.external_python.empty() || !fs::exists(order.external_python)) {
    return {};
  }
  const python::Interpreter python = host.python_at(order.external_python);
  return {.is_new = false, .python = python, .installed = env::list_installed(python)};
}

}  // namespace

install::BuildReport run_build_order(const fs::path& folder, const Strings& source_urls,
                                     const install::ChangeOptions& options,
                                     const install::Session& session) {
  const build::BuildOrder order = build::BuildOrder::read(folder, session.catalog());
  std::vector<python::Requirement> sources;
  for (const auto& url : source_urls) {
    sources.push_back({.url = url});
  }
  const install::EnvironmentState environment = environment_of_order(order, session.host());
  install::TargetSession target(session, target_of_order(order, session.host()), options.build,
                                sources, &environment);
  install::Builds& builds = target.builds();
  build::BuildEngine& engine = builds.engine();
  target.router().keep_indexes_of(order.lock);
  engine.use(order.lock);
  const build::PlannedBuild& build = engine.planner().plan(order.name);
  if (const Strings changes = build::describe_changes(order.key_inputs, build.key_inputs);
      !changes.empty()) {
    throw incompatible(
        fmt::format(
            "on this node, the build of {} would differ from the one that was submitted:\n  {}",
            order.name, join(changes, "\n  ")),
        "do not edit the source while its job is queued\nsubmit from a machine with the same "
        "compilers and tools as the nodes");
  }
  engine.build({order.name});
  if (!engine.team_has(build)) {
    throw fault(fmt::format("{} was built, but is not in the team cache", order.name),
                "check that the nodes can reach the team cache and push to it");
  }
  return builds.report({order.name}).back();
}

}  // namespace sw::commands
