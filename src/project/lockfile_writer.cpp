#include "project/lockfile.hpp"
#include "util/fs/files.hpp"
#include "util/secrets.hpp"
#include "util/toml_writer.hpp"

namespace sw::project {
namespace {

// What lies inside the project moves with it.
std::string portable_path(const fs::path& path, const fs::path& folder) {
  const fs::path relative = path.lexically_relative(folder);
  return (relative.empty() || *relative.begin() == ".." ? path : relative).string();
}

Json or_null(const auto& value) {
  return value.empty() ? Json() : Json(value);
}

Json artifact_table(const net::Artifact& artifact, const fs::path& folder) {
  Json table;
  if (artifact.file_name != artifact.url.file_name()) {
    table["name"] = artifact.file_name;
  }
  if (const auto path = artifact.url.local_path()) {
    table["path"] = portable_path(*path, folder);
  } else {
    table["url"] = mask_secrets_in_urls(artifact.url.address());
  }
  table["size"] = artifact.size ? Json(*artifact.size) : Json();
  table["hashes"] = artifact.hashes;
  return table;
}

Json package_table(const LockedPackage& package, const fs::path& folder) {
  Json table = {{"name", package.name}};
  // PEP 751 forbids a version for a source tree, since it may change.
  if (package.version && !package.directory) {
    table["version"] = package.version->text();
  }
  table["marker"] = or_null(package.marker);
  table["requires-python"] = or_null(package.requires_python.text());
  for (const auto& dependency : package.dependencies) {
    table["dependencies"].push_back({{"name", dependency}});
  }
  if (package.sdist) {
    table["sdist"] = artifact_table(*package.sdist, folder);
  }
  for (const auto& wheel : package.wheels) {
    table["wheels"].push_back(artifact_table(wheel, folder));
  }
  if (package.archive) {
    table["archive"] = artifact_table(*package.archive, folder);
    table["archive"]["subdirectory"] = or_null(package.subdirectory);
  }
  if (package.directory) {
    table["directory"] = {{"path", package.directory->path.lexically_relative(folder).string()},
                          {"editable", package.directory->editable},
                          {"subdirectory", or_null(package.subdirectory)}};
  }
  if (package.repository) {
    table["vcs"] = {{"type", "git"},
                    {"url", package.repository->address()},
                    {"requested-revision", or_null(package.repository->requested_revision)},
                    {"commit-id", package.repository->commit},
                    {"subdirectory", or_null(package.subdirectory)}};
  }
  return table;
}

Json target_table(const target::TargetSpec& target) {
  Strings detected;
  for (const auto& [field, origin] : target.origins) {
    if (origin.was_detected()) {
      detected.push_back(target::key_of(field));
    }
  }
  Json table = {{"name", or_null(target.name)}, {"detected", or_null(detected)}};
  table.update(target.to_json());
  return table;
}

Json sdk_table(const LockedSdk& sdk, const fs::path& folder) {
  Json table = {{"cuda", sdk.cuda ? Json(sdk.cuda->text()) : Json()},
                {"cudnn", sdk.cudnn ? Json(sdk.cudnn->text()) : Json()},
                {"extras", or_null(sdk.extras)}};
  for (const auto& archive : sdk.archives) {
    table["archives"].push_back(artifact_table(archive, folder));
  }
  return table;
}

Json build_table(const LockedBuild& build, const fs::path& folder) {
  const LockedPackage& package = build.package;
  Json table = build.is_native ? package_table(package, folder) : Json{{"name", package.name}};
  table["version"] = package.version ? Json(package.version->text()) : Json();
  table["native"] = build.is_native ? Json(true) : Json();
  table["extends"] = or_null(build.extends);
  table["cuda"] = build.cuda ? Json(build.cuda->text()) : Json();
  table["gpus"] = target::TargetSpec{.gpus = build.gpus}.to_json().value("gpus", Json());
  table["sdk"] = build.sdk ? sdk_table(*build.sdk, folder) : Json();
  table["build-requires"] = or_null(build.build_requires);
  if (const auto& metadata = build.metadata) {
    table["metadata"] = {{"files", metadata->files},
                         {"files-digest", metadata->files_digest},
                         {"variables-digest", or_null(metadata->variables_digest)},
                         {"requirements-digest", metadata->requirements_digest}};
  }
  for (const auto& layer : build.settings) {
    if (const catalog::Recipe portable = layer.portable(folder); !portable.empty()) {
      table["settings"].push_back(portable.to_json());
    }
  }
  return table;
}

Json tool_table(const Lockfile& lock, const fs::path& folder) {
  Json table = {{"format", 1},
                {"requests", lock.requests},
                {"inputs", or_null(lock.inputs)},
                {"kept", or_null(lock.external)}};
  if (lock.cuda_series) {
    table["line"] = {{"cuda", lock.cuda_series->cuda}, {"cudnn", lock.cuda_series->cudnn}};
  }
  if (lock.driver_needed) {
    table["driver-needed"] = lock.driver_needed->text();
  }
  if (lock.target) {
    table["target"] = target_table(*lock.target);
  }
  for (const auto& index : lock.indexes) {
    table["indexes"].push_back(index.to_json(folder));
  }
  for (const auto& package : lock.packages) {
    if (package.is_prebuilt()) {
      table["prebuilt"].push_back({{"name", package.name}, {"publisher", package.publisher}});
    }
  }
  for (const auto& build : lock.builds) {
    table["builds"].push_back(build_table(build, folder));
  }
  for (const auto& pin : lock.tools) {
    table["tools"].push_back({{"request", pin.request}, {"packages", pin.packages}});
  }
  for (const auto& learned : lock.learned) {
    table["learned"].push_back(learned.to_json());
  }
  for (const auto& rejection : lock.rejections) {
    table["rejected"].push_back({{"package", rejection.package},
                                 {"versions", rejection.versions},
                                 {"reason", rejection.reason}});
  }
  return table;
}

}  // namespace

std::string Lockfile::to_toml(const fs::path& folder) const {
  Json document = {{"lock-version", "1.0"},
                   {"created-by", "stackwright"},
                   {"requires-python", or_null(requires_python)},
                   {"environments", or_null(environments)},
                   {"extras", or_null(parts.extras)},
                   {"dependency-groups", or_null(parts.groups)},
                   {"default-groups", or_null(default_groups)},
                   {"packages", Json::array()},
                   {"tool", {{"stackwright", tool_table(*this, folder)}}}};
  for (const auto& package : packages) {
    document["packages"].push_back(package_table(package, folder));
  }
  return format_toml(document, {"dependencies", "sdist", "wheels", "archive", "archives",
                                "directory", "vcs", "line", "settings", "*.so*"});
}

}  // namespace sw::project
