#include "matrix/entry_project.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "install/locking/project_sync.hpp"
#include "util/fs/disk.hpp"
#include "util/process/process.hpp"

namespace sw::matrix {
namespace {

// In place of the versions and the place that the manifest asks for. Returns whether it did ask.
bool redirect_requests(std::vector<python::Requirement>& requests, const std::string& name,
                       const python::Specifier& versions) {
  bool found = false;
  for (auto& request : requests) {
    if (request.name == name) {
      if (request.specifier.text() != versions.text() || !request.url.empty()) {
        request.hashes.clear();  // They are those of what the axis replaces.
      }
      request.specifier = versions;
      request.url.clear();
      request.editable = false;
      found = true;
    }
  }
  return found;
}

void enter_axis_source(project::PackageSettings& settings, const project::AxisValue& value) {
  const std::optional<catalog::RecipeSource> own = settings.recipe.source;
  if (value.source) {
    const bool is_just_a_revision = value.source == catalog::RecipeSource{.rev = value.source->rev};
    if (is_just_a_revision && !(own && own->git)) {
      throw bad_input(
          fmt::format("{} `{}` has a `rev`, and no repository", value.axis, value.text),
          fmt::format("give it a `git`, or put one in `source` under [packages.{}]", value.axis));
    }
    auto& source = settings.recipe.state(&catalog::Recipe::source);
    source = is_just_a_revision ? own : value.source;
    source->rev = value.source->rev;
    settings.recipe.erase(&catalog::Recipe::version);
    settings.from_source = true;
    settings.skip = false;
    settings.publisher.clear();
  } else if (value.versions && own && !own->uses_placeholder("version")) {
    // That source is of one version, so any other has to come from the index.
    settings.recipe.erase(&catalog::Recipe::source);
    settings.recipe.erase(&catalog::Recipe::version);
    settings.from_source = settings.from_source && settings.has_mode;
  }
}

void enter_package_value(project::Manifest& manifest, const project::AxisValue& value,
                         const catalog::Catalog& catalog) {
  project::PackageSettings& settings = manifest.packages[value.axis];
  enter_axis_source(settings, value);
  if (!value.mode.empty()) {
    settings.set_mode(value.mode, value.axis, catalog);
  }
  settings.recipe.overlay(value.settings);
  if (value.settings.cxx11_abi) {
    settings.cxx11_abi = value.settings.cxx11_abi;
  }
  const python::Specifier versions = value.versions.value_or(python::Specifier());
  const bool is_requested =
      std::ranges::find(manifest.requirements, value.axis, &python::Requirement::name) !=
      manifest.requirements.end();
  if (value.versions || value.source) {
    redirect_requests(manifest.requirements, value.axis, versions);
    for (auto& target : manifest.targets) {
      redirect_requests(target.requirements, value.axis, versions);
    }
  }
  // What has a source is wanted anyway, and a request would make a Python package of a library.
  if (!settings.recipe.source && !is_requested) {
    manifest.requirements.push_back({.name = value.axis, .specifier = versions});
  }
  if (const auto pin = versions.pin(); pin && (settings.recipe.source || settings.recipe.version)) {
    settings.recipe.state(&catalog::Recipe::version) = pin->text();
  }
  std::ranges::copy(value.requirements, std::back_inserter(manifest.requirements));
}

// For every source build, and for the choice among a framework's prebuilt releases.
void enter_abi_value(project::Manifest& manifest, bool is_new_abi,
                     const catalog::Catalog& catalog) {
  manifest.common_recipe.state(&catalog::Recipe::cxx11_abi) = is_new_abi;
  for (const auto& framework : catalog.extension_frameworks()) {
    manifest.packages[framework].cxx11_abi = is_new_abi;
  }
  for (auto& [name, settings] : manifest.packages) {
    if (settings.cxx11_abi) {
      settings.cxx11_abi = is_new_abi;
      settings.mode_gave_abi = false;
      settings.recipe.state(&catalog::Recipe::cxx11_abi) = is_new_abi;
    }
  }
}

bool has_python_of(const fs::path& environment, const project::Lockfile& lock,
                   const host::Host& host) {
  try {
    const auto program = env::find_environment_python(environment);
    const target::Target locked = target::Target::of(lock.target.value_or(target::TargetSpec()));
    const python::Version wanted =
        locked.was_detected(target::Field::Python) ? locked.python.truncated(2) : locked.python;
    return !program || host.python_at(*program).version.starts_with(wanted);
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

EntryProject::EntryProject(const install::Session& whole, const project::MatrixEntry& entry,
                           install::ChangeOptions common, const Strings& modes)
    : session(whole),
      options(std::move(common)),
      folder(matrix_folder(whole.project().root) / entry.label) {
  project::Project project = whole.project();
  project::Manifest& manifest = *project.manifest;
  install::TargetOptions& target = options.target;
  target::TargetSpec from_axes;
  for (const auto& value : entry.values) {
    if (value.kind == project::AxisValue::Kind::Package) {
      enter_package_value(manifest, value, project.catalog);
    } else if (value.kind == project::AxisValue::Kind::Python) {
      from_axes.python = manifest.python = python::Version::parse(value.text);
    } else if (value.kind == project::AxisValue::Kind::Cuda) {
      from_axes.cuda = python::Version::parse(value.text);
    } else if (value.kind == project::AxisValue::Kind::Target) {
      target.name_or_file = value.text;
      std::erase_if(manifest.targets,
                    [&](const auto& each) { return each.target.name != value.text; });
    }
  }
  if (const project::AxisValue* abi = entry.find("cxx11-abi")) {
    enter_abi_value(manifest, abi->text == "true", project.catalog);
  }
  project.packages = manifest.packages;
  project.set_modes(modes);
  session = whole.with_project(std::move(project));
  target.flags.fill_from(from_axes.from(target::Origin::declared("matrix")));
  target.lock_variant = entry.lock_variant();
  options = install::with_manifest_target(options, session);
  options.environment = {.root = folder / "env"};
}

install::ChangeOutcome EntryProject::sync(const project::Lockfile& lock) const {
  if (!has_python_of(*options.environment.root, lock, session.host())) {
    remove_tree(*options.environment.root);
  }
  install::ChangeOptions exact = options;
  // A task's key speaks for the lock alone, so whatever an earlier task installed has to go.
  exact.keep = {.exact = true, .force = true};
  return install::sync_project(exact, session);
}

fs::path matrix_folder(const fs::path& project_root) {
  return project_root / ".matrix";
}

void make_matrix_folder(const fs::path& project_root) {
  const fs::path folder = matrix_folder(project_root);
  if (!fs::exists(folder / "CACHEDIR.TAG")) {
    write_file(folder / ".gitignore", "*\n");
    write_file(folder / "CACHEDIR.TAG", kCacheTag);
  }
}

void require_axes_unflagged(const project::MatrixEntry& entry,
                            const install::TargetOptions& options) {
  const std::map<std::string, bool> flagged = {
      {"python", options.flags.python || options.python_executable},
      {"cuda", options.flags.cuda.has_value()},
      {"target", !options.name_or_file.empty() &&
                     options.name_or_file != get_variable("STACKWRIGHT_TARGET").value_or("")}};
  for (const auto& [axis, is_given] : flagged) {
    if (const project::AxisValue* value = entry.find(axis); value != nullptr && is_given) {
      throw bad_input(
          fmt::format("--{0} is given, and `{0}` is an axis of the matrix", axis),
          fmt::format("choose entries instead, as in `--cell {}={}`", axis, value->text));
    }
  }
}

}  // namespace sw::matrix
