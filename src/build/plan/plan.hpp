#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "build/source/sources.hpp"
#include "build/toolchain/toolchain.hpp"
#include "catalog/recipe.hpp"

namespace sw::build {

// What a build's result is known beforehand to depend on, each under a name that `why` can show.
using KeyInputs = std::map<std::string, std::string>;

// One build with every question settled.
struct PlannedBuild {
  const std::string& name() const { return locked.package.name; }
  bool is_editable() const { return locked.package.is_editable(); }
  bool needs_python() const {
    return !locked.is_native || !build_requires.empty() || !from_stack.empty();
  }
  bool is_built_with(catalog::BuildSystem system) const { return build_system == system; }
  // A recipe's `steps` take the place of the build system's commands.
  bool runs_bazel() const { return is_built_with(catalog::BuildSystem::Bazel) && !recipe.steps; }
  // Its recipe's `env`, and then its `options` unless the build system takes those as arguments.
  std::vector<Variables> recipe_variables() const;
  // Whether it runs no compiler, and is built against nothing that was built.
  bool is_pure() const { return !toolchain.compiler && built_dependencies.empty(); }

  project::LockedBuild locked;
  const FetchedSource* source = nullptr;
  catalog::Recipe recipe;
  catalog::BuildSystem build_system = catalog::BuildSystem::Steps;

  target::Target target;  // with just the GPUs that this build serves
  bool with_cuda = false;
  std::vector<gpu::GpuCode> gpu_code;
  std::optional<python::Version> cuda;
  std::optional<bool> cxx11_abi;  // unset: whatever the compiler gives
  bool debug = false;
  Variables passed_variables;
  Strings variable_patterns;  // of those that it gets, if they are set, without `pass-env`
  Toolchain toolchain;

  // What it is built against, with all that those need in turn.
  std::vector<const PlannedBuild*> built_dependencies;
  std::vector<net::Artifact> wheels;
  bool borrows = false;  // externally installed packages
  Strings from_stack;    // the Python packages among them that no build requirement may replace
  std::map<std::string, python::Version> versions;  // of each of them
  Strings build_requires;

  KeyInputs key_inputs;
  std::string key;
  fs::path folder;  // where it works
};

// The catalog's recipes for it under the manifest's settings, the weakest first.
std::vector<catalog::Recipe> recipe_layers_of(const project::LockedBuild& build,
                                              const catalog::Catalog& catalog);

// Sets its cache-key inputs, key and folder. `dependencies` has the identity of each by name.
void seal_plan(PlannedBuild& build, const KeyInputs& dependencies, const BuildContext& context);
std::string digest_patches(const Strings& patches);
// A digest of the cache-key inputs but those whose names match a pattern.
std::string digest_key_inputs(const KeyInputs& key_inputs, const Strings& left_out = {});
// A line for each that differs.
Strings describe_changes(const KeyInputs& before, const KeyInputs& after);

}  // namespace sw::build
