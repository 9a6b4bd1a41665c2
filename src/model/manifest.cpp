#include "model/manifest.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/files.hpp"
#include "model/format.hpp"

namespace sw {
namespace {

std::vector<Requirement> read_requires(const TomlValue& table, const fs::path& folder) {
  std::vector<Requirement> requirements;
  for (const auto& item : table.items_at("requires")) {
    requirements.push_back(item.parsed([&](std::string_view text) {
      text = trim(text);
      return text.starts_with("-e ") ? Requirement::parse_editable(text.substr(3), folder)
                                     : Requirement::parse_typed(text, folder);
    }));
  }
  return requirements;
}

PackageSettings read_package_settings(const TomlValue& table, const Catalog& catalog) {
  const std::string no_source_builds = "this release cannot build a package by its settings";
  const std::string alternative = "a path, an archive or a git URL in `requires` is built as it is";
  for (const char* key : {"source", "build", "depends", "options"}) {
    if (const auto value = table.find(key)) {
      throw value->error(fmt::format("`{}`: {}", key, no_source_builds), alternative);
    }
  }
  table.allow_only({"from", "cxx11-abi", "gpus"});
  PackageSettings settings;
  if (const auto from = table.find("from")) {
    const std::string word = to_lower(trim(from->text()));
    if (word == "source" || word.starts_with("src_")) {
      throw from->error(no_source_builds, alternative);
    }
    if (word != "pypi" && word != "skip") {
      throw from->error(fmt::format("unknown value `{}`", from->text()), "choose pypi or skip");
    }
    settings.skip = word == "skip";
  }
  if (const auto abi = table.find("cxx11-abi")) {
    settings.cxx11_abi = abi->boolean();
  }
  settings.gpus = Target::from_toml(table, catalog, {"from", "cxx11-abi"}).gpus;
  return settings;
}

Manifest::NamedTarget read_named_target(const std::string& name, const TomlValue& table,
                                        const fs::path& folder, const Catalog& catalog) {
  // The name becomes part of a lock's file name, where PEP 751 allows no dot.
  if (!matches_glob("[a-zA-Z0-9]*", name) || matches_glob("*[!a-zA-Z0-9_-]*", name)) {
    throw table.error(fmt::format("`{}` cannot name a target", name),
                      "use letters, digits, `-` and `_`");
  }
  Target target = Target::from_toml(table, catalog, {"requires", "file"});
  target.name = name;
  target.credit(fmt::format("targets.{}", name));
  if (const auto file = table.find("file")) {
    target.fill_from(Target::read_file(folder / file->text(), catalog));
  }
  return {target, read_requires(table, folder)};
}

}  // namespace

std::vector<fs::path> Manifest::catalog_files(const TomlValue& document, const fs::path& folder) {
  std::vector<fs::path> files;
  for (const auto& name : document.texts_at("catalog")) {
    files.push_back(folder / name);
  }
  return files;
}

Manifest Manifest::from_toml(const TomlValue& document, const fs::path& folder,
                             const Catalog& catalog) {
  require_format(document, 1);
  document.allow_only(
      {"format", "python", "requires", "vendor-indexes", "catalog", "targets", "packages"});
  Manifest manifest{.python = document.parsed_at("python", parse_python_version),
                    .requirements = read_requires(document, folder),
                    .vendor_indexes = document.boolean_at("vendor-indexes", true)};
  for (const auto& [name, table] : document.entries_at("targets")) {
    manifest.targets.push_back(read_named_target(name, table, folder, catalog));
  }
  for (const auto& [name, table] : document.entries_at("packages")) {
    manifest.packages[normalize_name(name)] = read_package_settings(table, catalog);
  }
  return manifest;
}

const Manifest::NamedTarget* Manifest::find_target(std::string_view name) const {
  const auto found = std::ranges::find_if(targets, [&](const NamedTarget& each) {
    return to_lower(each.target.name) == to_lower(name);
  });
  return found != targets.end() ? &*found : nullptr;
}

}  // namespace sw
