#include "project/project.hpp"

#include "project/active_environment.hpp"
#include "project/lockfile.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "util/fs/files.hpp"

namespace sw::project {
namespace {

Project find_project(const std::vector<fs::path>& extra_catalog_files, const fs::path& near) {
  std::optional<ManifestFile> file = near.empty() ? std::nullopt : ManifestFile::find(near);
  if (!file) {
    file = ManifestFile::find();
  }
  if (!file) {
    return {fs::current_path(), catalog::Catalog::load(extra_catalog_files), std::nullopt};
  }
  std::vector<fs::path> files = file->catalog_files();
  files.insert(files.end(), extra_catalog_files.begin(), extra_catalog_files.end());
  Project project{file->folder, catalog::Catalog::load(files), std::nullopt};
  project.manifest = Manifest::read(*file, project.catalog);
  return project;
}

// The mode of torch covers torchvision and torchaudio too.
void pass_modes_to_companions(Project& project) {
  for (const auto& [name, facts] : project.catalog.packages()) {
    const auto framework = project.packages.find(facts.companion_of);
    if (framework == project.packages.end() ||
        !(framework->second.has_mode || framework->second.from_source)) {
      continue;
    }
    PackageSettings& own = project.packages[name];
    if (!own.has_mode && (!own.from_source || framework->second.skip)) {
      own.skip = framework->second.skip;
      own.from_source = framework->second.from_source;
      own.has_mode = own.inherits_mode = true;
    }
  }
}

}  // namespace

Project Project::load(const std::vector<fs::path>& extra_catalog_files, const Strings& modes,
                      const fs::path& near) {
  Project project = find_project(extra_catalog_files, near);
  if (project.manifest) {
    project.packages = project.manifest->packages;
  }
  project.set_modes(modes);
  return project;
}

void Project::set_modes(const Strings& modes) {
  for (const auto& mode : modes) {
    const auto equals = mode.find('=');
    if (equals == std::string::npos) {
      throw bad_input(fmt::format("--from: `{}` is not NAME=MODE", mode),
                      "as in `--from torch=src_cxx11_abi`");
    }
    try {
      const std::string name = python::parse_package_name(trim(mode.substr(0, equals)));
      packages.try_emplace(name, PackageSettings{.is_only_in_flag = true})
          .first->second.set_mode(mode.substr(equals + 1), name, catalog);
    } catch (const Error& cause) {
      throw cause.within("--from");
    }
  }
  pass_modes_to_companions(*this);
}

std::vector<python::Requirement> Project::with_source_urls(
    std::vector<python::Requirement> requests) const {
  if (manifest) {
    requests.insert(requests.end(), manifest->requirements.begin(), manifest->requirements.end());
    requests.insert(requests.end(), manifest->constraints.begin(), manifest->constraints.end());
    for (const auto& named : manifest->targets) {
      requests.insert(requests.end(), named.requirements.begin(), named.requirements.end());
    }
  }
  for (const auto& [name, settings] : packages) {
    if (settings.sdk) {
      if (settings.sdk->mirror) {
        requests.push_back({.name = name, .url = settings.sdk->mirror->with_credentials()});
      }
      for (const auto& file : settings.sdk->files) {
        requests.push_back({.name = name, .url = file.url.with_credentials()});
      }
    }
    const auto source = settings.recipe.source.value_or(catalog::RecipeSource());
    if (const std::string url = source.url.value_or(source.git.value_or(""));
        url.starts_with("http")) {
      requests.push_back({.name = name, .url = url});
    }
  }
  return requests;
}

// The manifest's roots are no business of an environment that was made for something else.
CheckSettings Project::check_settings(const fs::path& prefix, const Lockfile& contents) const {
  CheckSettings settings = check_settings();
  settings.requested = requested_packages(contents);
  const auto is_there = [&](const python::Requirement& requirement) {
    return !requirement.marker.empty() || requirement.name.empty() ||
           contents.find(requirement.name) != nullptr;
  };
  if (manifest &&
      (fs::weakly_canonical(prefix) == fs::weakly_canonical(default_environment()) ||
       (!contents.requests.empty() && std::ranges::all_of(manifest->requirements, is_there)))) {
    append(settings.imports, manifest->imports);
    auto& entries = settings.manifest_entries.emplace(manifest->requirements);
    std::ranges::copy(manifest->constraints, std::back_inserter(entries));
    for (const auto& target : manifest->targets) {
      std::ranges::copy(target.requirements, std::back_inserter(entries));
    }
  }
  return settings;
}

CheckSettings Project::check_settings() const {
  CheckSettings settings{.imports = imports, .needs = needs};
  settings.allowed = allowed;
  if (manifest) {
    std::ranges::copy(manifest->allowed, std::back_inserter(settings.allowed));
  }
  for (const auto& [name, package] : packages) {
    if (package.gpus) {
      settings.own_gpus[name] = *package.gpus;
    }
  }
  return settings;
}

const Manifest& Project::require_manifest() const {
  if (!manifest) {
    throw bad_input(
        "there is no stackwright.toml in this folder or above it, nor a pyproject.toml with "
        "[tool.stackwright]",
        "create one with `stackwright init`, or use `stackwright install`, which needs no project");
  }
  return *manifest;
}

Strings Project::target_names() const {
  Strings names;
  if (manifest) {
    for (const auto& named : manifest->targets) {
      names.push_back(named.target.name);
    }
  }
  return names;
}

fs::path Project::default_environment() const {
  return (manifest ? std::nullopt : active_environment()).value_or(root / ".venv");
}

fs::path Project::lock_file(const target::TargetSpec& target, const std::string& variant) const {
  const bool several = manifest && manifest->targets.size() > 1 && !target.name.empty();
  Strings parts = several ? Strings{target.name} : Strings();
  if (!variant.empty()) {
    parts.push_back(variant);
  }
  const std::string name = join(parts, "-");
  return root / (name.empty() ? "pylock.toml" : fmt::format("pylock.{}.toml", name));
}

}  // namespace sw::project
