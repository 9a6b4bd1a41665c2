#pragma once

#include <chrono>
#include <optional>

#include "build/context.hpp"
#include "install/environment/environment.hpp"
#include "install/environment/external_packages.hpp"
#include "install/target/target_choice.hpp"

namespace sw::install {

// What the command line says to a command that locks, builds, installs or exports.
struct ChangeOptions {
  TargetOptions target;
  EnvironmentOptions environment;
  KeepOptions keep;
  project::PartChoice parts;  // for a lock that is given; a manifest has been told already
  build::BuildOptions build;  // Its `check` is --no-check, for the whole command.
  bool locked = false;        // refuse a lock that is out of date
  bool upgrade = false;
  Strings upgrade_packages;
  bool switch_index = false;
  bool without_dependencies = false;
  bool dry_run = false;
  std::optional<std::chrono::seconds> verify;  // the time limit for each real import
  bool editable = true;
  bool compile_bytecode = false;
  bool break_system_packages = false;
  bool require_hashes = false;  // of the files in the lock

  bool upgrades_anything() const { return upgrade || !upgrade_packages.empty(); }
  void stop_upgrading() {
    upgrade = false;
    upgrade_packages.clear();
  }
  Environment::Access access() const {
    return dry_run ? Environment::Access::Read : Environment::Access::Change;
  }
};

}  // namespace sw::install
