#include "install/pipeline/materialize.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "install/pipeline/origins.hpp"

namespace sw::install {
namespace {

build::BuildArtifacts build_additions(const Plan& plan, TargetSession& target,
                                      cache::Store& store) {
  const python::WheelPlatform platform = target.platform();
  const Strings names = plan.builds(platform);
  if (names.empty()) {
    return {};
  }
  build::BuildEngine& engine = target.builds().engine();
  engine.plan(names);
  // A download that fails should not do so hours from now. The wheels are looked up again
  // afterwards, since the builds have had their files within reach.
  std::vector<net::Artifact> downloads;
  for (const auto& addition : plan.add) {
    if (const net::Artifact* wheel = addition.package.wheel_for(platform)) {
      downloads.push_back(*wheel);
    }
  }
  store.fetch_wheels(downloads);
  return engine.build(names);
}

python::Version version_of_wheel(const cache::StoredWheel& wheel, const std::string& package) {
  const auto name = python::WheelName::try_parse(wheel.file_name);
  if (!name || name->name != package) {
    throw bad_input(fmt::format("the lock's entry for {} gives {}", package, wheel.file_name),
                    "make the lock again");
  }
  return name->version;
}

}  // namespace

env::EnvironmentChange materialize(Plan& plan, const EnvironmentState& state, TargetSession& target,
                                   cache::Store& store) {
  const python::WheelPlatform platform = target.platform();
  Builds& builds = target.builds();
  const build::BuildArtifacts built = build_additions(plan, target, store);
  env::EnvironmentChange change{.python = state.python,
                                .create_venv = state.is_new,
                                .remove = plan.remove,
                                .add_native = plan.native.prebuilt};
  if (!state.is_native_only) {
    change.history_cache = target.session().cache();
  }
  for (const auto& name : plan.native.add) {
    change.add_native.push_back(builds.native_package(name, built.at(name)));
    builds.record(name, built.at(name), change);
  }
  std::ranges::transform(plan.native.remove, std::back_inserter(change.remove_native),
                         &env::NativePackage::name);

  std::vector<net::Artifact> files;
  for (const auto& addition : plan.add) {
    const net::Artifact* wheel = addition.package.wheel_for(platform);
    files.push_back(wheel != nullptr ? *wheel : build::wheel_of(built.at(addition.package.name)));
  }
  std::vector<cache::StoredWheel> wheels = store.fetch_wheels(files);
  for (std::size_t i = 0; i < wheels.size(); ++i) {
    auto& [package, origin, requested] = plan.add[i];
    package.version = version_of_wheel(wheels[i], package.name);
    if (package.is_built_on(platform)) {
      builds.record(package.name, built.at(package.name), change);
    }
    if (wheels[i].is_taken_on_trust) {
      origin = LockOrigins(target, state).on_trust(origin);
    }
    change.add.push_back({std::move(wheels[i]), origin, requested, direct_url_of(package)});
  }
  return change;
}

}  // namespace sw::install
