#include "export/dockerfile/export_dockerfile.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "check/loader/system.hpp"
#include "export/dockerfile/dockerfile.hpp"
#include "export/image/image_lock.hpp"
#include "export/image/image_source.hpp"
#include "export/image/runtime_variables.hpp"
#include "project/url_settings.hpp"
#include "util/fs/disk.hpp"
#include "util/fs/file_tree.hpp"

namespace sw::exports {
namespace {

std::string name_after_from(const std::string& name) {
  if (LocalImage::find(name)) {
    throw bad_input(
        fmt::format("a Dockerfile cannot start from the file {}", name),
        "load it with `docker load` and give its name, or use `stackwright export oci`");
  }
  // As it was typed, which a builder may know as a local image. Only a valid name gets this far.
  const net::ImageReference reference = net::ImageReference::parse(name);
  return matches_glob("*[!a-zA-Z0-9/_.:@-]*", name) || contains(name, "://") ? reference.text()
                                                                             : name;
}

// Relative to `context`, without those that lie in another.
Strings paths_in_context(const std::vector<fs::path>& paths, const fs::path& context) {
  std::set<fs::path> sorted;
  std::ranges::transform(paths, std::inserter(sorted, sorted.end()), absolute_path);
  Strings relative;
  std::optional<fs::path> last;
  for (const auto& path : sorted) {
    if (!lies_in(path.native(), context.native()) ||
        !lies_in(fs::weakly_canonical(path).native(), fs::canonical(context).native())) {
      throw bad_input(fmt::format("the lock needs {}, but `docker build` sees nothing outside {}",
                                  path.string(), context.string()),
                      "move it into the project, or use `stackwright export oci`");
    }
    if (!last || !lies_in(path.native(), last->native())) {
      relative.push_back(path.lexically_relative(context));
      last = path;
    }
  }
  return relative;
}

bool builds_anything(const project::Lockfile& lock) {
  return !lock.builds.empty() || std::ranges::any_of(lock.packages, [](const auto& package) {
    return package.wheels.empty() &&
           (package.source_archive() != nullptr || package.directory || package.repository);
  });
}

// The build fetches what the project names, so it needs the variables in those URLs.
Strings url_variables_of_project(const project::Lockfile& lock, const project::Project& project) {
  std::vector<fs::path> files = project.require_manifest().file.catalog_files();
  files.push_back(project.manifest->file.path());
  for (const auto& input : local_inputs_of(lock)) {
    if (std::error_code absent; fs::exists(input / "pyproject.toml", absent)) {
      files.push_back(input / "pyproject.toml");
    }
  }
  return project::url_variables_of_files(files);
}

std::vector<fs::path> files_to_copy(const ImageLock& image_lock, bool is_projects,
                                    const project::Project& project) {
  std::vector<fs::path> paths = local_inputs_of(image_lock.lock());
  paths.push_back(image_lock.file());
  // No lock holds a package's own GPUs, so the build has to find them in the manifest.
  const bool has_own_gpus =
      !project.check_settings().own_gpus.empty() && image_lock.file().parent_path() == project.root;
  if (is_projects || has_own_gpus) {
    const fs::path manifest = project.manifest->file.path();
    const auto catalogs = project.manifest->file.catalog_files();
    paths.insert(paths.end(), catalogs.begin(), catalogs.end());
    const bool has_variables = !url_variables_of_project(image_lock.lock(), project).empty();
    if (has_own_gpus || has_variables || !catalogs.empty() || !image_lock.lock().builds.empty()) {
      paths.push_back(manifest);
    }
  }
  return paths;
}

// What the command line has said about the target is said again in the build.
Strings flags_for_sync(const target::Target& target, const project::Lockfile& lock,
                       const install::ChangeOptions& options, bool compiles) {
  Strings flags;
  const target::TargetSpec locked = lock.target.value_or(target::TargetSpec());
  if (target.gpus && target.gpus != locked.gpus) {
    for (const auto& gpu : *target.gpus) {
      append(flags, {"--gpu", gpu.capability.sm()});
    }
    if (target.is_cpu_only()) {
      append(flags, {"--gpu", "none"});
    }
  }
  if (target.driver && target.driver != locked.driver) {
    append(flags, {"--driver", target.driver->text()});
  }
  if (!options.parts.is_default()) {
    flags.emplace_back("--no-default-groups");
    append(flags, lock.parts.options());
  }
  if (compiles) {
    // With a declared glibc, a build bundles the libraries that the last stage will lack.
    append(flags, {"--glibc", target.glibc.text(), "--system-packages"});
    if (options.build.settings.with_cuda) {
      flags.emplace_back("--with-cuda");
    }
  }
  if (!options.build.check) {
    flags.emplace_back("--no-check");
  }
  return flags;
}

void refuse_to_overwrite(const fs::path& file, const fs::path& program, bool overwrite) {
  if (fs::exists(file) && !fs::is_regular_file(file)) {
    throw bad_input(fmt::format("{} is not a file", display_path(file)), "name another with -o");
  }
  if (const std::string old = fs::exists(file) && !overwrite ? read_file(file) : "";
      !old.empty() && !is_untouched_dockerfile(old)) {
    throw bad_input(fmt::format("{} has been written or edited by hand", display_path(file)),
                    "name another file with -o, or replace it with --force");
  }
  if (fs::exists(program) && try_read_file(program / "CACHEDIR.TAG") != kCacheTag) {
    throw bad_input(fmt::format("{} was not made by stackwright", display_path(program)),
                    "move it away");
  }
  if (fs::exists(program) && !overwrite && !is_untouched_docker_program(program)) {
    throw bad_input(fmt::format("the files in {} have been changed", display_path(program)),
                    "move your files away, or pass --force to overwrite them");
  }
}

}  // namespace

DockerfileOutcome export_dockerfile(const DockerfileRequest& request,
                                    const install::ChangeOptions& options,
                                    const install::Session& session) {
  const project::Project& project = session.project();
  ImageLock image_lock(request.lock, options, session);
  const bool is_projects = project.manifest && !request.lock;
  DockerfileOutcome outcome{
      absolute_path(fs::is_directory(request.output) ? request.output / "Dockerfile"
                                                     : request.output),
      is_projects ? project.root : image_lock.file().parent_path()};
  const fs::path program = outcome.context / kDockerProgramFolder;
  refuse_to_overwrite(outcome.file, program, request.overwrite);
  if (image_lock.arch() != check::this_machine_arch()) {
    throw bad_input(fmt::format("the Dockerfile runs this stackwright, which cannot run on {}",
                                image_lock.arch()),
                    "export it on such a machine, or use `stackwright export oci`");
  }
  const std::string base = request.base ? name_after_from(*request.base) : "";
  const std::string build_base = request.build_base ? name_after_from(*request.build_base) : "";
  image_lock.settle();
  const project::Lockfile& lock = image_lock.lock();
  if (!lock.external.empty()) {
    throw bad_input(fmt::format("the lock expects {} to be installed already, but the Dockerfile "
                                "installs only what is in the lock",
                                join_prose(lock.external)),
                    "use `stackwright export oci`, which takes it from the base image");
  }
  const target::Target target = install::resolve_image_target(image_lock.target(), lock);
  const python::Version& python = target.python;
  DockerfilePlan plan{
      .base = request.base
                  ? base
                  : fmt::format("docker.io/library/python:{}-slim-bookworm", python.text()),
      .environment = request.environment,
      .python = python.text(),
      .lock = image_lock.file().lexically_relative(outcome.context),
      .inputs = paths_in_context(files_to_copy(image_lock, is_projects, project), outcome.context),
      .compiles = builds_anything(lock),
      .may_lack_python = request.base || request.build_base,
      .has_sdks = image_lock.has_sdks()};
  if (is_projects) {
    plan.secret_variables = url_variables_of_project(lock, project);
  }
  outcome.secret_variables = plan.secret_variables;
  plan.build_base = request.build_base ? build_base : plan.base;
  plan.sync_flags = flags_for_sync(target, lock, options, plan.compiles);
  if (target.wants_gpu()) {
    plan.gpu_variables = nvidia_runtime_variables(lock.driver_needed, project.catalog);
  }
  plan.checks = options.build.check;
  for (const auto& waiver : project::waiver_texts(project.check_settings().allowed)) {
    append(plan.check_flags, {"--allow", waiver});
  }
  outcome.text = format_dockerfile(plan);
  if (contains(plan.inputs, ".") && !fs::exists(outcome.context / ".dockerignore")) {
    session.reporter().note(
        "the build copies the whole project; a .dockerignore keeps .venv and data out");
  }
  if (!options.dry_run) {
    Strings helpers = plan.compiles ? Strings{"uv", "patchelf"} : Strings();
    if (plan.compiles || plan.may_lack_python) {
      helpers.emplace_back("micromamba");
    }
    write_docker_program(program, helpers);
    replace_file(fs::weakly_canonical(outcome.file), outcome.text);
  }
  return outcome;
}

}  // namespace sw::exports
