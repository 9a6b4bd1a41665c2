#include "project/manifest.hpp"

#include <fmt/format.h>

#include "catalog/publisher.hpp"
#include "project/pyproject.hpp"
#include "project/uv_table.hpp"
#include "python/requirement_line.hpp"
#include "util/format_version.hpp"
#include "util/fs/files.hpp"
#include "util/ranges.hpp"
#include "util/toml_to_json.hpp"

namespace sw::project {
namespace {

std::vector<python::Requirement> read_requires(const TomlValue& table, const fs::path& folder,
                                               std::string_view key = "requires") {
  std::vector<python::Requirement> requirements;
  for (const auto& item : table.items_at(key)) {
    requirements.push_back(item.parsed([&](std::string_view text) {
      const python::RequirementLine line = python::RequirementLine::parse(text, folder);
      if (!line.options.empty()) {
        throw bad_input(fmt::format("`{}` cannot be in `{}`", line.options[0].name, key),
                        "only --hash and --config-settings may follow a requirement");
      }
      return line.requirement.value();
    }));
  }
  return requirements;
}

python::FileRules read_file_rules(const TomlValue& document) {
  python::FileRules rules;
  rules.prefer_binary = document.boolean_at("prefer-binary");
  rules.require_hashes = document.boolean_at("require-hashes");
  document.within_place(
      [&] { rules.allow_only(document.texts_at("no-binary"), document.texts_at("only-binary")); });
  return rules;
}

PackageSettings read_package_settings(const std::string& name, const TomlValue& table,
                                      const fs::path& folder, const catalog::Catalog& catalog) {
  PackageSettings settings{.recipe = catalog::Recipe::from_toml(table, folder, {"from", "gpus"})};
  settings.from_source = settings.recipe.source.has_value();
  if (const auto abi = table.find("cxx11-abi")) {
    settings.cxx11_abi = abi->boolean();
  }
  if (const auto from = table.find("from")) {
    const auto stated = settings.cxx11_abi;
    from->parsed([&](std::string_view value) { settings.set_mode(value, name, catalog); });
    if (stated && stated != settings.cxx11_abi) {
      throw from->error(fmt::format("`{}` contradicts cxx11-abi = {}", from->text(), *stated),
                        "keep one of them");
    }
  }
  if (const auto gpus = table.find("gpus")) {
    settings.gpus =
        gpus->within_place([&] { return catalog::parse_gpus(table.texts_at("gpus"), catalog); });
  }
  return settings;
}

PackageSettings read_sdk_settings(const std::string& name, const TomlValue& table,
                                  const fs::path& folder, const catalog::Catalog& catalog) {
  PackageSettings settings{.sdk = SdkSettings::from_toml(table, folder)};
  if (const auto from = table.find("from")) {
    from->parsed([&](std::string_view value) { settings.set_mode(value, name, catalog); });
  }
  return settings;
}

void read_build_table(Manifest& manifest, const TomlValue& table, const fs::path& folder) {
  manifest.common_recipe = catalog::Recipe::from_toml(
      table, folder,
      {"with-cuda", "pythons", "bazel-disk-cache", "bazel-remote-cache", "bazel-mirror"});
  for (const char* key : {"source", "version", "depends", "patches"}) {
    if (const auto value = table.find(key)) {
      throw value->error(fmt::format("`{}` cannot be set for all packages at once", key),
                         "move it to [packages.NAME]");
    }
  }
  manifest.build = {.with_cuda = table.boolean_at("with-cuda"),
                    .bazel_remote_cache = table.text_at("bazel-remote-cache")};
  if (const auto cache = table.find("bazel-disk-cache")) {
    manifest.build.bazel_disk_cache = absolute_path(folder / cache->text());
  }
  if (const auto mirror = table.find("bazel-mirror")) {
    mirror->parsed([&](std::string_view text) { manifest.build.set_bazel_mirror(text, folder); });
  }
  for (const auto& item : table.items_at("pythons")) {
    manifest.build.pythons.push_back(item.parsed(catalog::parse_python_version));
  }
}

PrefixSettings read_prefix_table(const TomlValue& table, const fs::path& folder) {
  table.allow_only({"path", "drop", "package-files", "unversioned-links", "bundle"});
  PrefixSettings settings{.drop = table.texts_at("drop"),
                          .package_files = table.boolean_at("package-files", true),
                          .unversioned_links = table.boolean_at("unversioned-links", true)};
  if (const auto path = table.find("path")) {
    settings.path = absolute_path(folder / path->text());
  }
  for (const auto& library : table.texts_at("bundle")) {
    settings.bundle.push_back(absolute_path(folder / library));
  }
  return settings;
}

Manifest::NamedTarget read_named_target(const std::string& name, const TomlValue& table,
                                        const fs::path& folder, const catalog::Catalog& catalog) {
  // The name becomes part of a lock's file name, where PEP 751 allows no dot.
  if (!matches_glob("[a-zA-Z0-9]*", name) || matches_glob("*[!a-zA-Z0-9_-]*", name)) {
    throw table.error(fmt::format("`{}` is not a valid target name", name),
                      "use letters, digits, `-` and `_`");
  }
  target::TargetSpec target = target::TargetSpec::from_toml(table, catalog, {"requires", "file"});
  target.name = name;
  target = target.from(target::Origin::declared(fmt::format("targets.{}", name)));
  if (const auto file = table.find("file")) {
    target.fill_from(target::TargetSpec::read_file(folder / file->text(), catalog));
  }
  return {target, read_requires(table, folder)};
}

// Someone else's pyproject.toml may lie above us, so only one that names us has to be readable.
std::optional<TomlValue> find_our_table(const fs::path& folder) {
  const std::string bytes = try_read_file(folder / Pyproject::kFileName).value_or("");
  // UTF-16 has a zero beside each letter.
  if (!contains(to_lower(replace_all(bytes, std::string(1, '\0'), "")), "stackwright")) {
    return std::nullopt;
  }
  const TomlValue document = TomlValue::read(folder / Pyproject::kFileName);
  for (const auto& [outer, table] : document.entries()) {
    if (!table.is_table() || !to_lower(outer).starts_with("tool")) {
      continue;
    }
    for (const auto& [inner, value] : table.entries()) {
      if (to_lower(inner) == "stackwright" && (outer != "tool" || inner != "stackwright")) {
        throw value.error(fmt::format("unknown table [{}.{}]", outer, inner),
                          "did you mean [tool.stackwright]?");
      }
    }
  }
  return document.find_path({"tool", "stackwright"});
}

void add_pyproject(Manifest& manifest) {
  DeclaredProject& declared =
      manifest.declared.emplace(DeclaredProject::read(manifest.file.folder));
  std::ranges::copy(manifest.requirements, std::back_inserter(declared.dependencies));
  manifest.requirements = declared.requirements_with(declared.selected);
  manifest.requires_python = manifest.requires_python.intersection(declared.requires_python);
  manifest.indexes.prereleases |= declared.allows_prereleases;
  if (!manifest.python) {
    manifest.python = declared.python;
  }
}

Error unknown_mode(std::string_view value, Strings modes, const std::string& package,
                   const catalog::Catalog& catalog) {
  for (const auto& each : catalog::publishers_of(package, catalog)) {
    add_once(modes, each.word());
  }
  const std::string choices = "choose " + join_prose(modes, "or");
  const auto publishers = catalog::all_publishers(catalog);
  const auto* publisher =
      find_by(publishers, python::normalize_name(trim(value)), &catalog::Publisher::name);
  if (publisher == nullptr) {
    return bad_input(fmt::format("unknown value `{}`", value), choices);
  }
  const auto nearest = nearest_match(package, publisher->packages);
  return bad_input(fmt::format("the publisher `{}` has no {}", publisher->name, package),
                   nearest ? fmt::format("did you mean {}?", *nearest) : choices);
}

}  // namespace

void BuildSettings::set_bazel_mirror(std::string_view text, const fs::path& base) {
  const Url url = Url::of_location(trim(text), base);
  // Bazel prints the addresses that it tries, and they would be written into the build's folder.
  if (!url.local_path() && (url.has_credentials() || url.address() != url.display())) {
    throw bad_input("the address of Bazel's mirror cannot have a login or a query",
                    "put the login in a netrc file, name that in NETRC, and pass --pass-env NETRC");
  }
  bazel_mirror = url;
}

void PackageSettings::set_mode(std::string_view value, const std::string& package,
                               const catalog::Catalog& catalog) {
  const Strings modes = {"pypi", "skip", "source", "src_cxx11_abi", "src_non_cxx11_abi"};
  const std::string mode = replace_all(to_lower(trim(value)), "-", "_");
  publisher.clear();
  if (!contains(modes, mode)) {
    const auto named = catalog::find_publisher(package, python::normalize_name(mode), catalog);
    if (!named) {
      throw unknown_mode(value, modes, package, catalog);
    }
    publisher = named->name;
  }
  if (mode_gave_abi) {
    cxx11_abi.reset();
    recipe.erase(&catalog::Recipe::cxx11_abi);
  }
  has_mode = true;
  mode_gave_abi = publisher.empty() && mode.starts_with("src_");
  skip = mode == "skip";
  from_source = mode == "source" || mode_gave_abi;
  if (mode_gave_abi) {
    cxx11_abi = mode == "src_cxx11_abi";
    recipe.state(&catalog::Recipe::cxx11_abi) = cxx11_abi;
  }
}

std::string ManifestFile::name() const {
  return std::string(is_pyproject ? Pyproject::kFileName : Manifest::kFileName);
}

Error ManifestFile::lacks_parts() const {
  return bad_input(fmt::format("{} has no extras or dependency groups", name()),
                   "they are for a pyproject.toml that has [tool.stackwright]");
}

std::optional<ManifestFile> ManifestFile::in_folder(const fs::path& folder) {
  const auto table = find_our_table(folder);
  const fs::path own = folder / Manifest::kFileName;
  if (!fs::exists(own)) {
    return table ? std::optional(ManifestFile{*table, folder, true}) : std::nullopt;
  }
  if (table) {
    throw table->error(
        fmt::format("this table and {} both configure the project", display_path(own)),
        "keep one of them");
  }
  return ManifestFile{TomlValue::read(own), folder};
}

std::optional<ManifestFile> ManifestFile::find(const fs::path& start) {
  for (fs::path folder = start;; folder = folder.parent_path()) {
    if (auto file = in_folder(folder); file || folder == folder.root_path()) {
      return file;
    }
  }
}

std::vector<fs::path> ManifestFile::catalog_files() const {
  std::vector<fs::path> files;
  for (const auto& name : document.texts_at("catalog")) {
    files.push_back(folder / name);
  }
  return files;
}

Manifest Manifest::read(const ManifestFile& file, const catalog::Catalog& catalog) {
  const TomlValue& document = file.document;
  const fs::path& folder = file.folder;
  require_format(document, 1);
  document.allow_only({"format",
                       "python",
                       "requires",
                       "vendor-indexes",
                       "catalog",
                       "targets",
                       "packages",
                       "build",
                       "prefix",
                       "matrix",
                       "tasks",
                       "constraints",
                       "no-binary",
                       "only-binary",
                       "prefer-binary",
                       "require-hashes",
                       "requires-python",
                       "indexes",
                       "uv",
                       "allow",
                       "imports"});
  Manifest manifest{.file = file,
                    .python = document.parsed_at("python", catalog::parse_python_version),
                    .requirements = read_requires(document, folder),
                    .vendor_indexes = document.boolean_at("vendor-indexes", true)};
  manifest.constraints = read_requires(document, folder, "constraints");
  manifest.file_rules = read_file_rules(document);
  for (const auto& item : document.items_at("allow")) {
    manifest.allowed.push_back(item.parsed(Waiver::parse));
  }
  for (const auto& item : document.items_at("imports")) {
    manifest.imports.push_back(
        item.parsed([&](const std::string& text) { return parse_root(text, folder); }));
  }
  manifest.requires_python =
      document.parsed_at("requires-python", python::Specifier::parse).value_or(python::Specifier());
  for (const auto& [name, table] : document.entries_at("targets")) {
    manifest.targets.push_back(read_named_target(name, table, folder, catalog));
  }
  for (const auto& [name, table] : document.entries_at("packages")) {
    const std::string known_as =
        table.within_place([&, &typed = name] { return python::parse_package_name(typed); });
    if (manifest.packages.contains(known_as)) {
      throw table.error(fmt::format("`{}` is another spelling of a package above", name),
                        "merge the two tables");
    }
    manifest.packages[known_as] = contains(sdk_names(catalog), known_as)
                                      ? read_sdk_settings(known_as, table, folder, catalog)
                                      : read_package_settings(known_as, table, folder, catalog);
  }
  if (const auto table = document.find("indexes")) {
    manifest.indexes = IndexChoice::from_toml(*table, folder);
    manifest.indexes_as_written = nlohmann::json(toml_to_json(*table)).dump();
  }
  if (const auto table = document.find("uv")) {
    table->allow_only(concatenated(carried_uv_keys(), {"pip", "index"}));
  }
  if (const auto table = document.find("build")) {
    read_build_table(manifest, *table, folder);
  }
  if (const auto table = document.find("prefix")) {
    manifest.prefix = read_prefix_table(*table, folder);
  }
  if (file.is_pyproject) {
    add_pyproject(manifest);
  }
  return manifest;
}

void Manifest::select(const PartChoice& choice) {
  if (declared) {
    declared->select(choice);
    requirements = declared->requirements_with(declared->selected);
  } else if (!choice.named.empty()) {
    throw file.lacks_parts();
  }
}

const Manifest::NamedTarget* Manifest::find_target(std::string_view name) const {
  return find_where(targets, [&](const NamedTarget& each) {
    return to_lower(each.target.name) == to_lower(name);
  });
}

}  // namespace sw::project
