#include "export/bundle/bundle_sync.hpp"

#include <fmt/format.h>

#include "export/bundle/bundle.hpp"

namespace sw::exports {
namespace {

// This machine, as far as it has an answer. A login node has no GPU, and takes the bundle's.
target::TargetSpec target_on_arrival(const target::TargetSpec& made_for, const std::string& origin,
                                     const install::TargetOptions& options,
                                     const install::Session& session) {
  install::TargetOptions chosen = options;
  if (made_for.is_cpu_only() && options.name_or_file.empty()) {
    // A stack for the CPU is not at fault for leaving this machine's GPU idle.
    chosen.flags.fill_from({.gpus = made_for.gpus,
                            .origins = {{target::Field::Gpus, target::Origin::declared(origin)}}});
  }
  target::TargetSpec target = session.choose_target(chosen);
  const target::TargetSpec stated{.gpus = made_for.gpus,
                                  .driver = target.is_cpu_only() ? std::nullopt : made_for.driver,
                                  .cuda = made_for.cuda,
                                  .cudnn = made_for.cudnn};
  target.fill_from(stated.from(target::Origin::declared(origin)));
  if (target.arch != made_for.arch) {
    throw incompatible(fmt::format("{} is for {}, not {}", origin, *made_for.arch, *target.arch),
                       fmt::format("export it again with --arch {}", *target.arch));
  }
  return target;
}

install::ResolvedTarget resolve_on_arrival(const target::TargetSpec& spec,
                                           const install::PythonRequest& python,
                                           install::Environment& environment,
                                           const install::Session& session) {
  try {
    return environment.resolve_target(spec, python, session);
  } catch (const Error& cause) {
    if (!environment.state().is_new || python.executable) {
      throw;
    }
    throw Error(cause.kind(), cause.what(),
                "a bundle does not include Python: load or install that version, or give its path "
                "with --python\nor export the bundle again for a Python that this machine has");
  }
}

void require_what_bundle_expects(const project::Lockfile& lock,
                                 const install::EnvironmentState& state) {
  for (const auto& name : lock.external) {
    if (state.find(name) == nullptr) {
      throw incompatible(
          fmt::format("the bundle expects {} to be installed already, but it is not in {}", name,
                      display_path(state.prefix)),
          "name an environment that has it, with --env DIR or --system");
    }
  }
}

// It has no network, and the bundle's settings for packages in place of any manifest's.
install::Session session_for_bundle(const BundleContents& contents,
                                    const install::Session& session) {
  const auto project = std::make_shared<project::Project>(session.project());
  project->packages.clear();
  std::ranges::copy(contents.check_settings.allowed, std::back_inserter(project->allowed));
  for (const auto& [name, gpus] : contents.check_settings.own_gpus) {
    project->packages[name].gpus = gpus;
  }
  index::SourceOptions sources = session.sources();
  sources.offline = true;
  return {project, sources, session.reporter()};
}

}  // namespace

install::ChangeOutcome sync_bundle(const fs::path& file, const install::ChangeOptions& options,
                                   const install::Session& session) {
  const Bundle bundle(file, session.catalog(), session.cache());
  const BundleContents& contents = bundle.contents();
  const install::Session offline = session_for_bundle(contents, session);
  const target::TargetSpec spec =
      target_on_arrival(*contents.lock.target, display_path(file), options.target, offline);

  install::Environment environment(options.environment, options.access(), offline);
  require_what_bundle_expects(contents.lock, environment.state());
  const install::PythonRequest python{
      options.target.python_executable,
      install::PythonPreference::of_lock(contents.lock, file, target::Machine::of(spec))};
  install::TargetSession target(offline, resolve_on_arrival(spec, python, environment, offline),
                                options.build, {}, &environment.state());

  const auto unpack = [&](install::Plan& plan, cache::Store& store) {
    std::vector<net::Artifact> wheels;
    for (auto& addition : plan.add) {
      if (const net::Artifact* wheel = bundled_wheel(addition.package)) {
        wheels.push_back(*wheel);
      }
    }
    bundle.unpack(wheels, plan.native.prebuilt, store);
  };
  install::DesiredState desired{.lock = contents.lock,
                                .bundle = install::BundlePayload{contents.native, unpack}};
  desired.lock.target = target.target().spec();
  return install::Pipeline(options, environment, target).apply(std::move(desired));
}

}  // namespace sw::exports
