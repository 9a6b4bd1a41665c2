#include <fmt/format.h>

#include <algorithm>

#include "project/lockfile.hpp"
#include "python/requirement.hpp"
#include "util/format_version.hpp"
#include "util/fs/files.hpp"
#include "util/fs/relative_path.hpp"
#include "util/ranges.hpp"

namespace sw::project {
namespace {

Url read_location(const TomlValue& table, const fs::path& folder) {
  if (const auto path = table.find("path")) {
    return Url::of_file(folder / path->text());
  }
  return table.at("url").parsed(Url::parse);
}

net::Artifact read_artifact(const TomlValue& table, const fs::path& folder) {
  const Url url = read_location(table, folder);
  net::Artifact artifact{.file_name = table.text_at("name", url.file_name()), .url = url};
  if (!RelativePath::try_parse(artifact.file_name) || contains(artifact.file_name, "/")) {
    throw table.error(fmt::format("`{}` is not a file name", artifact.file_name));
  }
  if (const auto size = table.find("size")) {
    if (size->integer() < 0) {
      throw size->error("a `size` cannot be negative", "lock again instead of editing the lock");
    }
    artifact.size = size->integer();
  }
  for (const auto& [algorithm, digest] : table.entries_at("hashes")) {
    const std::string hex = to_lower(trim(digest.text()));
    if (hex.empty() || hex.find_first_not_of("0123456789abcdef") != std::string::npos) {
      throw digest.error(fmt::format("the {} hash is not hexadecimal", algorithm));
    }
    artifact.hashes[to_lower(algorithm)] = hex;
  }
  return artifact;
}

LockedPackage::Repository read_repository(const TomlValue& table, const fs::path& folder) {
  if (table.text_at("type") != "git") {
    throw table.error("only git repositories are supported");
  }
  const std::string commit = to_lower(table.at("commit-id").text());
  if (commit.empty() || commit.find_first_not_of("0123456789abcdef") != std::string::npos) {
    throw table.error("`commit-id` is not a git commit");
  }
  return {read_location(table, folder), commit, table.text_at("requested-revision")};
}

LockedPackage read_locked_package(const TomlValue& table, const fs::path& folder) {
  LockedPackage package{.name = table.at("name").parsed(python::parse_package_name),
                        .version = table.parsed_at("version", python::Version::parse),
                        .marker = table.text_at("marker")};
  package.requires_python =
      table.parsed_at("requires-python", python::Specifier::parse).value_or(python::Specifier());
  for (const auto& dependency : table.items_at("dependencies")) {
    package.dependencies.push_back(python::normalize_name(dependency.text_at("name")));
  }
  for (const auto& item : table.items_at("wheels")) {
    package.wheels.push_back(read_artifact(item, folder));
    const auto wheel = python::WheelName::try_parse(package.wheels.back().file_name);
    if (!wheel || wheel->name != package.name ||
        wheel->version.without_local() !=
            package.version.value_or(wheel->version).without_local()) {
      throw item.error(fmt::format("{} is not a wheel of {}", package.wheels.back().file_name,
                                   package.display()),
                       "lock again instead of editing the lock");
    }
  }
  if (const auto sdist = table.find("sdist")) {
    package.sdist = read_artifact(*sdist, folder);
  }
  if (const auto archive = table.find("archive")) {
    package.archive = read_artifact(*archive, folder);
    package.subdirectory = archive->text_at("subdirectory");
  }
  if (const auto directory = table.find("directory")) {
    package.directory = {absolute_path(folder / directory->at("path").text()),
                         directory->boolean_at("editable")};
    package.subdirectory = directory->text_at("subdirectory");
  }
  if (const auto vcs = table.find("vcs")) {
    package.repository = read_repository(*vcs, folder);
    package.subdirectory = vcs->text_at("subdirectory");
  }
  return package;
}

LockedSdk read_locked_sdk(const TomlValue& table, const LockedBuild& build,
                          const fs::path& folder) {
  LockedSdk sdk{table.parsed_at("cuda", catalog::parse_cuda),
                table.parsed_at("cudnn", catalog::parse_cudnn), table.texts_at("extras")};
  for (const auto& item : table.items_at("archives")) {
    sdk.archives.push_back(read_artifact(item, folder));
  }
  const auto has_no_hash = [](const net::Artifact& each) { return each.sha256().empty(); };
  if (!build.package.version || sdk.archives.empty() ||
      std::ranges::any_of(sdk.archives, has_no_hash)) {
    throw table.error("an SDK needs a version, and archives with a sha256 hash",
                      "lock again instead of editing the lock");
  }
  return sdk;
}

LockedBuild read_locked_build(const TomlValue& table, const Lockfile& lock,
                              const catalog::Catalog& catalog, const fs::path& folder) {
  LockedBuild build{.package = read_locked_package(table, folder),
                    .is_native = table.boolean_at("native"),
                    .extends = table.text_at("extends"),
                    .cuda = table.parsed_at("cuda", catalog::parse_cuda),
                    .build_requires = table.texts_at("build-requires")};
  if (!build.is_native) {
    const LockedPackage* entry = lock.find(build.package.name);
    if (entry == nullptr) {
      throw table.error(
          fmt::format("the lock has a build of {} but no such package", build.package.name),
          "lock again instead of editing the lock");
    }
    const auto version = build.package.version;
    build.package = *entry;
    build.package.version = version;
  }
  if (const auto sdk = table.find("sdk")) {
    build.sdk = read_locked_sdk(*sdk, build, folder);
  }
  if (const auto metadata = table.find("metadata")) {
    build.metadata = {metadata->texts_at("files"), metadata->text_at("files-digest"),
                      metadata->text_at("variables-digest"),
                      metadata->text_at("requirements-digest")};
  }
  if (table.find("gpus")) {
    build.gpus = catalog::parse_gpus(table.texts_at("gpus"), catalog);
  }
  for (const auto& layer : table.items_at("settings")) {
    build.settings.push_back(catalog::Recipe::from_toml(layer, folder));
  }
  return build;
}

void read_locked_publisher(const TomlValue& table, Lockfile& lock) {
  const std::string name = table.at("name").parsed(python::parse_package_name);
  LockedPackage* package = find_by(lock.packages, name, &LockedPackage::name);
  if (package == nullptr || !package->archive || !package->version) {
    throw table.error(fmt::format("the lock has a publisher of {} but no such wheel", name),
                      "make the lock again instead of editing it");
  }
  package->publisher = table.at("publisher").text();
}

void read_tool_table(Lockfile& lock, const TomlValue& tool, const catalog::Catalog& catalog,
                     const fs::path& file) {
  const std::string origin = display_path(file);
  require_format(tool, 1);
  lock.requests = tool.texts_at("requests");
  lock.inputs = tool.text_at("inputs");
  lock.external = tool.texts_at("kept");
  for (const auto& table : tool.items_at("indexes")) {
    lock.indexes.push_back(UsedIndex::from_toml(table, absolute_path(file).parent_path()));
  }
  lock.driver_needed = tool.parsed_at("driver-needed", catalog::parse_driver);
  if (const auto series = tool.find("line")) {
    lock.cuda_series = {static_cast<int>(series->at("cuda").integer()),
                        static_cast<int>(series->at("cudnn").integer())};
  }
  if (const auto table = tool.find("target")) {
    lock.target = target::TargetSpec::from_toml(*table, catalog, {"name", "detected"});
    lock.target->name = table->text_at("name");
    lock.target = lock.target->from(target::Origin::declared(origin));
    for (auto& [field, source] : lock.target->origins) {
      if (contains(table->texts_at("detected"), target::key_of(field))) {
        source = target::Origin::detected_earlier();
      }
    }
  }
  for (const auto& table : tool.items_at("prebuilt")) {
    read_locked_publisher(table, lock);
  }
  for (const auto& table : tool.items_at("builds")) {
    lock.builds.push_back(
        read_locked_build(table, lock, catalog, absolute_path(file).parent_path()));
  }
  for (const auto& table : tool.items_at("tools")) {
    lock.tools.push_back({table.texts_at("request"), table.texts_at("packages")});
  }
  for (const auto& table : tool.items_at("learned")) {
    lock.learned.push_back(LearnedConstraint::from_toml(table));
  }
  for (const auto& table : tool.items_at("rejected")) {
    lock.rejections.push_back(
        {table.at("package").text(), table.texts_at("versions"), table.at("reason").text()});
  }
}

}  // namespace

std::vector<LockedPackage> Lockfile::read_packages(const TomlValue& document,
                                                   const fs::path& folder) {
  std::vector<LockedPackage> packages;
  for (const auto& table : document.items_at("packages")) {
    packages.push_back(read_locked_package(table, folder));
  }
  return packages;
}

Lockfile Lockfile::read(const fs::path& file, const catalog::Catalog& catalog) {
  const TomlValue document = TomlValue::read(file);
  const auto version = document.parsed_at("lock-version", python::Version::parse);
  if (!version) {
    throw bad_input(
        fmt::format("{} is not a PEP 751 lock: it has no `lock-version`", display_path(file)),
        "give a pylock.toml file");
  }
  if (version->major() != 1) {
    throw document.at("lock-version")
        .error("only lock-version 1 is supported", "upgrade stackwright");
  }
  Lockfile lock{.requires_python = document.text_at("requires-python"),
                .environments = document.texts_at("environments"),
                .parts = {document.texts_at("extras"), document.texts_at("dependency-groups")},
                .default_groups = document.texts_at("default-groups"),
                .packages = read_packages(document, absolute_path(file).parent_path())};
  if (const auto tool = document.find_path({"tool", "stackwright"})) {
    read_tool_table(lock, *tool, catalog, file);
  }
  return lock;
}

}  // namespace sw::project
