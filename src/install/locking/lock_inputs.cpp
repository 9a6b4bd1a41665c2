#include "install/locking/lock_inputs.hpp"

#include <fmt/format.h>
#include <algorithm>

#include "build/source/sources.hpp"
#include "project/pyproject.hpp"
#include "python/requirement_line.hpp"
#include "util/hash.hpp"
#include "util/ranges.hpp"
#include "util/secrets.hpp"
#include "util/toml_to_json.hpp"

namespace sw::install {
namespace {

// The same wherever the project lies, and different once the package's own needs change.
std::string local_source_input(const fs::path& path, const fs::path& root) {
  return path.lexically_relative(root).string() + (fs::is_regular_file(path)
                                                       ? to_hex(hash_file(path))
                                                       : build::digest_project_metadata(path));
}

// What a pyproject.toml says about its needs. Its layout and other tools' settings are left out.
std::string pyproject_input(const fs::path& folder, const fs::path& root) {
  const project::Pyproject pyproject(folder / project::Pyproject::kFileName);
  nlohmann::json input = {{"folder", folder.lexically_relative(root).string()}};
  const auto add = [&](const char* key, const std::optional<TomlValue>& value) {
    if (value) {
      input[key] = toml_to_json(*value);
    }
  };
  for (const char* key :
       {"name", "version", "dynamic", "requires-python", "dependencies", "optional-dependencies"}) {
    add(key, pyproject.field(key));
  }
  add("groups", pyproject.dependency_groups());
  add("build-system", pyproject.build_system());
  add("uv", pyproject.tool("uv"));
  return join(transformed(split_lines(input.dump(0)), redact_for_digest), "");
}

std::string requirement_input(const python::Requirement& requirement,
                              const project::Manifest& manifest) {
  const fs::path& root = manifest.file.folder;
  std::string input = redact_for_digest(requirement.text());
  if (const auto path = requirement.local_path()) {
    const bool is_listed = manifest.declared && manifest.declared->lists_needs_of(*path);
    input = replace_all(
        input, requirement.url,
        is_listed ? path->lexically_relative(root).string() : local_source_input(*path, root));
  }
  return input + python::options_text(requirement);
}

// Empty for a manifest that has no constraints and no file rules.
Strings restriction_inputs(const project::Manifest& manifest) {
  Strings inputs;
  for (const auto& constraint : manifest.constraints) {
    inputs.push_back("constraint " + requirement_input(constraint, manifest));
  }
  for (const auto& [name, format] : manifest.file_rules.formats()) {
    inputs.push_back((format == python::FileRules::Format::Source ? "no-binary " : "only-binary ") +
                     name);
  }
  if (manifest.file_rules.prefer_binary) {
    inputs.emplace_back("prefer-binary true");
  }
  if (manifest.file_rules.require_hashes) {
    inputs.emplace_back("require-hashes true");
  }
  return inputs;
}

std::string source_value_input(const catalog::RecipeSource& source, const catalog::SourceKey& key,
                               const fs::path& root) {
  const std::string& text = (source.*key.field).value();
  if (key.field != &catalog::RecipeSource::path || contains(text, "${")) {
    return redact_for_digest(text);
  }
  const fs::path path = text;
  return local_source_input(
      fs::is_directory(path) ? absolute_path(path / source.subdirectory.value_or("")) : path, root);
}

// Empty for no settings.
std::string recipe_input(const catalog::Recipe& layer, const fs::path& root) {
  nlohmann::json input = layer.portable(root).to_json();
  for (const catalog::SourceKey& key : catalog::kSourceKeys) {
    if (layer.source && (*layer.source).*key.field) {
      input["source"][key.name] = source_value_input(*layer.source, key, root);
    }
  }
  return input.empty() ? "" : input.dump();
}

}  // namespace

std::string digest_lock_inputs(const project::Project& project,
                               const std::vector<python::Requirement>& requirements,
                               const std::string& uv_input) {
  const project::Manifest& manifest = *project.manifest;
  Strings inputs = {fmt::format("vendor-indexes {}", manifest.vendor_indexes)};
  for (const auto& requirement : requirements) {
    inputs.push_back(requirement_input(requirement, manifest));
  }
  append(inputs, restriction_inputs(manifest));
  if (manifest.declared) {
    for (const auto& folder : manifest.declared->folders) {
      inputs.push_back(pyproject_input(folder, project.root));
    }
  }
  if (!manifest.indexes_as_written.empty()) {
    inputs.push_back("indexes " + manifest.indexes_as_written);
  }
  if (!uv_input.empty()) {
    inputs.push_back("uv " + uv_input);
  }
  if (!manifest.common_recipe.empty()) {
    inputs.push_back(recipe_input(manifest.common_recipe, project.root));
  }
  for (const auto& [name, settings] : project.packages) {
    if (settings.sdk) {
      inputs.push_back(name + " " + settings.sdk->portable_text(project.root));
    }
    if (!settings.publisher.empty()) {
      inputs.push_back(name + " from " + settings.publisher);
    }
    catalog::Recipe recipe = settings.recipe;
    recipe.erase(&catalog::Recipe::cxx11_abi);
    if (settings.from_source || !recipe.empty()) {
      inputs.push_back(
          fmt::format("{} {} {}", name, settings.from_source, recipe_input(recipe, project.root)));
    }
    inputs.push_back(
        Json({name, settings.skip, settings.cxx11_abi ? Json(*settings.cxx11_abi) : Json(),
              target::TargetSpec{.gpus = settings.gpus}.to_json()})
            .dump());
  }
  std::ranges::sort(inputs);
  return sha256_hex(join(inputs, "\n"));
}

}  // namespace sw::install
