#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "catalog/catalog.hpp"
#include "gpu/gpu.hpp"
#include "project/traced_need.hpp"
#include "python/requirement.hpp"
#include "util/json.hpp"
#include "util/text.hpp"

namespace sw::project {

struct Lockfile;

// The user's word that findings of one code in one package must not fail a check.
struct Waiver {
  std::string code;
  std::string package;

  // Reads CODE:PACKAGE. Whether a rule has that code is not known here.
  static Waiver parse(std::string_view text);
  std::string text() const { return code + ":" + package; }
  // Compares names as pip does.
  bool names_package(const std::string& name) const;
};

// Returns their texts, sorted and without repeats, so that they can be part of a key.
Strings waiver_texts(const std::vector<Waiver>& waivers);

// What a project says about how its packages are judged. Every command passes this to its check.
struct CheckSettings {
  // These packages have to run on only a part of the target's GPUs.
  std::map<std::string, std::vector<gpu::Gpu>> own_gpus;
  std::vector<Waiver> allowed;
  // The packages whose main modules have to import, beside those that other tools installed and
  // nothing needs. If unset, all that nothing needs.
  std::optional<Strings> requested;
  // More roots: modules, and the paths of scripts and of projects' folders.
  Strings imports;
  std::vector<TracedNeed> needs;
  // The manifest's requirements and constraints, if `sync` holds the environment to them.
  std::optional<std::vector<python::Requirement>> manifest_entries;

  // A bundle's index and an environment's bookkeeping hold `own_gpus` and `allowed` so.
  Json to_json() const;
  static CheckSettings from_json(const Json& json, const catalog::Catalog& catalog);
};

// The names for CheckSettings::requested. Unset for a list of all that is installed, such as a
// freeze file, as that does not tell what the user wants.
std::optional<Strings> requested_packages(const Lockfile& lock);

// Refuses what is neither a module's name nor a path. A path is taken relative to `base`.
std::string parse_root(std::string_view typed, const std::filesystem::path& base);
// Whether one of CheckSettings::imports is a path, and not a module's name.
bool names_a_path(std::string_view root);

}  // namespace sw::project
