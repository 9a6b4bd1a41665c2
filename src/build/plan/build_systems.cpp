// The commands with which each build system configures, compiles and installs.

#include <fmt/format.h>

#include <algorithm>

#include "build/plan/bazel.hpp"
#include "build/plan/script.hpp"
#include "util/json.hpp"

namespace sw::build {
namespace {

using CommandList = std::vector<Strings>;

// Splits as a shell would, but with no expansion.
Strings split_at_unquoted_spaces(std::string_view text) {
  Strings arguments(1);
  char quote = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '\\' && quote != '\'' && i + 1 < text.size()) {
      arguments.back() += text[++i];
    } else if (text[i] == quote) {
      quote = 0;
    } else if (quote == 0 && (text[i] == '"' || text[i] == '\'')) {
      quote = text[i];
    } else if (quote == 0 && contains(" \t\n", text.substr(i, 1))) {
      arguments.emplace_back();
    } else {
      arguments.back() += text[i];
    }
  }
  std::erase(arguments, "");
  return arguments;
}

// CMake itself does not read CMAKE_ARGS. What that defines is taken out of `defaults`, except for
// where the artifact goes.
Strings cmake_arguments_of_user(const PlannedBuild& build,
                                std::map<std::string, std::string>& defaults) {
  const auto passed = build.passed_variables.find("CMAKE_ARGS");
  if (passed == build.passed_variables.end()) {
    return {};
  }
  Strings arguments = split_at_unquoted_spaces(passed->second);
  std::erase_if(defaults, [&](const auto& option) {
    const Strings defining = {"-D" + option.first + "[=:]*", option.first + "[=:]*"};
    return !option.first.starts_with("CMAKE_INSTALL_") &&
           std::ranges::any_of(arguments,
                               [&](const auto& each) { return matches_any_glob(defining, each); });
  });
  return arguments;
}

CommandList cmake_commands(const PlannedBuild& build, const BuildContext& context,
                           const Placeholders& values) {
  const std::string cmake = build.toolchain.tools.at("cmake").program;
  const bool is_switched_on =
      build.with_cuda && (context.options.settings.with_cuda || build.recipe.cuda.has_value());
  std::map<std::string, std::string> options = {
      {"CMAKE_BUILD_TYPE", "${build_type}"},
      {"CMAKE_INSTALL_PREFIX", "${prefix}"},
      {"CMAKE_INSTALL_LIBDIR", "lib"},
      // This is how the outside libraries are found afterwards.
      {"CMAKE_INSTALL_RPATH_USE_LINK_PATH", "ON"},
      {"CMAKE_POSITION_INDEPENDENT_CODE", "ON"},
      {"CMAKE_MAKE_PROGRAM", build.toolchain.tools.at("ninja").program},
      {"CMAKE_CUDA_ARCHITECTURES", "${cmake_archs}"},
      {"CUDA_TOOLKIT_ROOT_DIR", "${cuda_home}"}};
  if (is_switched_on || !build.with_cuda) {
    options["USE_CUDA"] = options["WITH_CUDA"] = is_switched_on ? "ON" : "OFF";
  }
  const Strings users = cmake_arguments_of_user(build, options);
  for (const auto& [name, value] : catalog::texts_of(build.recipe.options, "ON", "OFF")) {
    options[name] = value;
  }
  Strings configure =
      values.fill(Strings{cmake, "-S", "${source}", "-B", "${build}", "-G", "Ninja"});
  append(configure, users);
  for (const auto& [name, value] : values.fill(options)) {
    configure.push_back(fmt::format("-D{}={}", name, value));
  }
  Strings compile = {cmake, "--build", "${build}", "--parallel", "${jobs}"};
  for (const auto& target : build.recipe.targets.value_or(Strings())) {
    append(compile, {"--target", target});
  }
  return {concatenated(configure, values.fill(build.recipe.args)), values.fill(compile),
          values.fill(Strings{cmake, "--install", "${build}"})};
}

CommandList make_commands(const PlannedBuild& build, const Placeholders& values) {
  const Strings arguments = values.fill(build.recipe.args);
  Strings make = {build.toolchain.tools.at("make").program, values.fill("-j${jobs}")};
  CommandList commands;
  if (build.source->traits.has_configure) {
    commands.push_back(concatenated({"./configure", values.fill("--prefix=${prefix}")}, arguments));
  } else {
    append(make,
           concatenated(values.fill(Strings{"PREFIX=${prefix}", "prefix=${prefix}"}), arguments));
  }
  for (const auto& [name, value] : values.fill(catalog::texts_of(build.recipe.options))) {
    make.push_back(name + "=" + replace_all(value, "$", "$$"));
  }
  for (const auto& target : build.recipe.targets.value_or(Strings{"", "install"})) {
    commands.push_back(target.empty() ? make : concatenated(make, {values.fill(target)}));
  }
  return commands;
}

// PEP 517 allows a text, or a list of texts, for each key.
Json backend_settings(const catalog::Recipe& recipe, const Placeholders& placeholders) {
  Json settings = Json::object();
  for (const auto& [key, value] : recipe.config_settings) {
    if (const auto* list = std::get_if<Strings>(&value)) {
      settings[key] = placeholders.fill(*list);
    }
  }
  settings.update(
      Json(placeholders.fill(catalog::texts_of(recipe.config_settings, "true", "false"))));
  return settings;
}

}  // namespace

Strings backend_command(const PlannedBuild& build, const BuildContext& context,
                        const Placeholders& placeholders, const std::string& step) {
  const BuildPaths paths(build, context);
  const SourceTraits& traits = build.source->traits;
  const Json backend = {{"name", traits.backend},
                        {"path", traits.backend_path},
                        {"notes", WrapperPaths(build.folder, build.toolchain).reads / "backend"},
                        {"kind", build.is_editable() ? "editable" : "wheel"},
                        {"settings", backend_settings(build.recipe, placeholders)}};
  return {paths.python, build.folder / kBackendCaller, step, paths.wheels, backend.dump()};
}

std::vector<Strings> build_system_commands(const PlannedBuild& build, const BuildContext& context,
                                           const Placeholders& placeholders) {
  switch (build.build_system) {
    case catalog::BuildSystem::Cmake:
      return cmake_commands(build, context, placeholders);
    case catalog::BuildSystem::Make:
      return make_commands(build, placeholders);
    case catalog::BuildSystem::Bazel:
      return {bazel_command(build, context, placeholders, BazelGoal::Build)};
    case catalog::BuildSystem::Python:
      return {backend_command(build, context, placeholders, "build")};
    case catalog::BuildSystem::Steps:
      break;
  }
  return {};
}

}  // namespace sw::build
