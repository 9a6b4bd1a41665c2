#pragma once

#include <filesystem>
#include <string>

#include "cache/store.hpp"
#include "project/lockfile.hpp"

namespace sw::install {

// What a check can know of a package that would be built, without running its build.
struct UnbuiltSource {
  enum class State {
    Read,       // It is pure Python, and `wheel` has its modules or leads to them.
    Compiled,   // Its build compiles something.
    NoModules,  // Only its build can tell what it installs.
    Remote,     // It is in a repository, or in an archive too large to be only Python.
  };

  State state = State::Remote;
  Strings modules;           // the top-level ones, if it is read
  cache::StoredWheel wheel;  // stands in for what the build would make; it always has the metadata
};

// It fetches a small source archive, and writes only below the new folder `scratch`.
UnbuiltSource read_unbuilt_source(const project::LockedPackage& package, cache::Store& store,
                                  const std::filesystem::path& scratch);

}  // namespace sw::install
