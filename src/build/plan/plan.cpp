// A build's cache key is the hash of named inputs. The names are stored and hashed too, so changing
// one, or how its value is spelt, makes every user build again. An input that cannot affect a build
// is left out of its key.

#include "build/plan/plan.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "build/plan/inherited.hpp"
#include "build/toolchain/system_packages.hpp"
#include "util/hash.hpp"

namespace sw::build {
namespace {

// Goes up when the same cache-key inputs begin to give another artifact.
constexpr int kBuildKeyFormat = 1;

// For flags such as -march=native.
std::string digest_cpu_features() {
  const Strings lines = split_lines(try_read_file("/proc/cpuinfo").value_or(""));
  const auto features = std::ranges::find_if(lines, [](const std::string& line) {
    return line.starts_with("flags") || line.starts_with("Features");
  });
  return sha256_hex(features != lines.end() ? *features : "");
}

void add_recipe_key_inputs(KeyInputs& key_inputs, const PlannedBuild& build) {
  using catalog::Recipe;
  for (const auto& [name, value] : catalog::texts_of(build.recipe.options, "true", "false")) {
    key_inputs["option " + name] = value;
  }
  if (build.recipe.has(&Recipe::patches)) {
    key_inputs["patches"] = digest_patches(build.recipe.patches);
  }
  // These have cache-key inputs of their own, or change only how long the build takes.
  const std::vector<Recipe::Field> left_out = {
      &Recipe::options,  &Recipe::patches,      &Recipe::source,         &Recipe::depends,
      &Recipe::uses,     &Recipe::debug,        &Recipe::cxx11_abi,      &Recipe::cuda,
      &Recipe::pass_env, &Recipe::requirements, &Recipe::memory_per_job, &Recipe::large,
      &Recipe::version};
  Recipe rest = build.recipe;
  for (const Recipe::Field& field : left_out) {
    rest.erase(field);
  }
  rest.state(&Recipe::build) = build.build_system;
  // nlohmann::json sorts, so that the order of a table's keys makes no difference.
  key_inputs["recipe"] = sha256_hex(nlohmann::json(rest.to_json()).dump());
  // Only a digest, since a value may be a secret.
  for (const auto& [name, value] : build.passed_variables) {
    key_inputs["variable " + name] = sha256_hex(value);
    if (contains(to_lower(value), "=native") || contains(to_lower(value), "_native=on")) {
      key_inputs["this machine's CPU"] = digest_cpu_features();
    }
  }
}

void add_tool_key_inputs(KeyInputs& key_inputs, const PlannedBuild& build) {
  const Toolchain& toolchain = build.toolchain;
  if (toolchain.compiler) {
    key_inputs["compiler"] = toolchain.compiler->tool.identity;
    key_inputs["target system"] =
        fmt::format("{} with glibc {}", build.target.arch, build.target.glibc.text());
    key_inputs["C++ ABI"] =
        build.cxx11_abi.value_or(toolchain.compiler->default_abi) ? "new" : "old";
    key_inputs["build type"] = build.debug ? "debug" : "release";
  }
  if (build.target.cpu && toolchain.compiler &&
      (!build.target.was_detected(target::Field::Cpu) ||
       build.recipe.uses_placeholder("cpu_flags"))) {
    key_inputs["CPU level"] = *build.target.cpu;
  }
  if (build.with_cuda) {
    key_inputs["GPU architectures"] = torch_arch_list(build.gpu_code);
    key_inputs["CUDA toolkit"] = toolchain.cuda
                                     ? toolchain.cuda->identity
                                     : "its own " + build.cuda.value_or(python::Version()).text();
  }
  if (build.with_cuda && build.target.cudnn && build.recipe.uses_placeholder("cudnn")) {
    key_inputs["cuDNN"] = build.target.cudnn->text();
  }
  for (const auto& [name, tool] : toolchain.tools) {
    if (name == catalog::build_system_name(build.build_system) ||
        (build.recipe.tools.find(name) && tool.is_keyed)) {
      key_inputs["tool " + name] = tool.identity;
    }
  }
  for (const auto& each : system_package_versions(system_packages_of(build.recipe))) {
    key_inputs["system package " + each.substr(0, each.find('='))] =
        each.substr(each.find('=') + 1);
  }
}

bool is_digest(const std::string& value) {
  constexpr std::size_t kDigestLength = 64;
  return std::ranges::any_of(split_words(value),
                             [](const auto& word) { return word.size() == kDigestLength; });
}

}  // namespace

std::vector<catalog::Recipe> recipe_layers_of(const project::LockedBuild& build,
                                              const catalog::Catalog& catalog) {
  std::vector<catalog::Recipe> layers = catalog.extension_recipes(build.extends);
  std::ranges::copy(catalog.recipes(build.package.name), std::back_inserter(layers));
  std::ranges::copy(build.settings, std::back_inserter(layers));
  return layers;
}

std::vector<Variables> PlannedBuild::recipe_variables() const {
  std::vector<Variables> tables = {catalog::texts_of(recipe.env)};
  if (!is_built_with(catalog::BuildSystem::Cmake) && !is_built_with(catalog::BuildSystem::Make)) {
    tables.push_back(catalog::texts_of(recipe.options));
  }
  return tables;
}

std::string digest_patches(const Strings& patches) {
  Hasher hasher;
  for (const auto& patch : patches) {
    if (!fs::is_regular_file(patch)) {
      throw bad_input(fmt::format("the patch {} does not exist", display_path(patch)),
                      "its path starts at the manifest's folder");
    }
    hasher.update(hash_file(patch));
  }
  return to_hex(hasher.finish());
}

void seal_plan(PlannedBuild& build, const KeyInputs& dependencies, const BuildContext& context) {
  KeyInputs& key_inputs = build.key_inputs;
  const project::LockedPackage& package = build.locked.package;
  key_inputs = {{"format", std::to_string(kBuildKeyFormat)},
                {"name", package.name},
                {"source", build.source->identity}};
  if (package.version && build.recipe.uses_placeholder("version")) {
    key_inputs["version"] = package.version->text();
  }
  if (build.with_cuda && context.options.settings.with_cuda && build.locked.is_native) {
    key_inputs["switch --with-cuda"] = "on";
  }
  if (!context.options.check) {
    key_inputs["switch --no-check"] = "on";
  }
  // A result that was let through must not serve those who would have refused it.
  for (const auto& waiver : context.options.allowed) {
    if (waiver.names_package(package.name)) {
      key_inputs["switch --allow " + waiver.code] = "on";
    }
  }
  if (build.needs_python()) {
    key_inputs["Python"] =
        context.python.version.truncated(2).text() + (context.python.free_threaded ? "t" : "");
    key_inputs["build requirements"] = join(build.build_requires, " ");
  }
  for (const auto& [name, identity] : dependencies) {
    key_inputs["dependency " + name] = identity;
  }
  add_recipe_key_inputs(key_inputs, build);
  add_tool_key_inputs(key_inputs, build);
  build.key = digest_key_inputs(key_inputs);
  // The same folder for the next state of the same source, so that the build can go on from there.
  const std::string lineage =
      digest_key_inputs(key_inputs, {"source", "patches", "dependency *"}) +
      (package.directory ? package.directory->path.string() : build.source->identity);
  build.folder = context.cache.plain_folder(cache::Folder::BuildWork) /
                 fmt::format("{}-{:.12}", package.name, sha256_hex(lineage));
}

std::string digest_key_inputs(const KeyInputs& key_inputs, const Strings& left_out) {
  Hasher hasher;
  for (const auto& [name, value] : key_inputs) {
    if (!matches_any_glob(left_out, name)) {
      hasher.update(fmt::format("{}:{}{}:{}", name.size(), name, value.size(), value));
    }
  }
  return to_hex(hasher.finish());
}

Strings describe_changes(const KeyInputs& before, const KeyInputs& after) {
  KeyInputs all = before;
  all.insert(after.begin(), after.end());
  Strings changes;
  for (const auto& [name, value] : all) {
    const std::string old = before.contains(name) ? before.at(name) : "none";
    const std::string now = after.contains(name) ? after.at(name) : "none";
    if (old != now) {
      changes.push_back(is_digest(old) || is_digest(now)
                            ? name + " changed"
                            : fmt::format("{} changed from {} to {}", name, old, now));
    }
  }
  return changes;
}

}  // namespace sw::build
