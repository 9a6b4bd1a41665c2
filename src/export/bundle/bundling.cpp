#include "export/bundle/bundling.hpp"

#include <fmt/format.h>

#include "archive/export_time.hpp"
#include "archive/zip_writer.hpp"

#include "install/locking/locked_project.hpp"
#include "install/pipeline/origins.hpp"
#include "install/pipeline/pushing.hpp"
#include "util/hash.hpp"
#include "util/workers.hpp"

namespace sw::exports {
namespace {

// Nothing in it says where a package came from, so no address or path can leave with the bundle.
project::Lockfile lock_for_bundle(const project::Lockfile& lock,
                                  const python::WheelPlatform& platform) {
  project::Lockfile plain{.requires_python = lock.requires_python,
                          .environments = lock.environments,
                          .packages = project::applicable_packages(lock, platform),
                          .target = lock.target,
                          .cuda_series = lock.cuda_series,
                          .driver_needed = lock.driver_needed,
                          .external = lock.external};
  for (const auto& text : lock.requests) {
    python::Requirement request = python::Requirement::parse(text);
    request.url.clear();
    plain.requests.push_back(request.display());
  }
  return plain;
}

// The cache keeps wheels unpacked, so offline that may be all there is of one.
fs::path repack_cached_wheel(const net::Artifact& wheel, const fs::path& folder,
                             cache::Store& store) {
  const cache::StoredWheel stored = store.fetch_wheels({wheel}).front();
  archive::write_zip_file(stored, folder / wheel.file_name);
  return folder / wheel.file_name;
}

// The wheel as a file on this machine, with the hash by which it is verified on arrival.
net::Artifact whole_wheel(const net::Artifact& wheel, const fs::path& scratch, cache::Store& store,
                          const install::TargetSession& target) {
  const bool is_offline = target.clients().http.settings().offline;
  Reporter& reporter = target.session().reporter();
  fs::path file;
  std::string sha256 = wheel.sha256();
  try {
    file = store.fetch_file(wheel);
  } catch (const Error&) {
    if (!is_offline || wheel.url.local_path()) {
      throw;
    }
    file = repack_cached_wheel(wheel, scratch, store);
    sha256.clear();
    reporter.note("repacking wheels from the cache, without compression");
  }
  return {wheel.file_name,
          Url::of_file(file),
          fs::file_size(file),
          {{"sha256", sha256.empty() ? to_hex(hash_file(file)) : sha256}}};
}

// What no index has is entered as an archive, so that nothing will look for it on one.
void give_one_wheel(project::LockedPackage& package, const net::Artifact& wheel,
                    bool is_from_index) {
  package = {.name = package.name,
             .version = python::WheelName::try_parse(wheel.file_name).value().version,
             .dependencies = package.dependencies};
  if (is_from_index) {
    package.wheels = {wheel};
  } else {
    package.archive = wheel;
  }
}

void gather_bundle_files(BundleContents& contents, const Strings& to_build, const fs::path& scratch,
                         install::TargetSession& target) {
  constexpr unsigned kDownloadsAtOnce = 8;
  const python::WheelPlatform platform = target.platform();
  std::vector<project::LockedPackage>& packages = contents.lock.packages;
  install::Builds& builds = target.builds();
  cache::Store& store = target.store();
  const auto fetch = [&](std::size_t index) {
    project::LockedPackage& package = packages[index];
    if (const net::Artifact* wheel = package.wheel_for(platform)) {
      give_one_wheel(package, whole_wheel(*wheel, scratch, store, target), !package.is_direct());
    } else if (package.has_files()) {
      install::require_file_for(package, platform);
    }
  };
  auto fetching = target.session().reporter().begin_activity("Fetching the wheels' archives");
  parallel_for(packages.size(), fetch, kDownloadsAtOnce);
  fetching.reset();

  const build::BuildArtifacts artifacts =
      to_build.empty() ? build::BuildArtifacts() : builds.engine().build(to_build);
  for (auto& package : packages) {
    if (package.is_built_on(platform)) {
      give_one_wheel(package, build::wheel_of(artifacts.at(package.name)), false);
    }
  }
  for (auto& package : contents.native) {
    package = as_bundled(builds.native_package(package.name, artifacts.at(package.name)));
  }
}

bool runs_on_this_architecture(const install::TargetSession& target) {
  return target.target().arch == target.session().host().system().arch;
}

std::optional<std::string> why_bundle_cannot_be_tried(const project::Lockfile& lock,
                                                      const install::TargetSession& target) {
  if (!runs_on_this_architecture(target)) {
    return "is for another architecture";
  }
  if (!target.resolved().has_python()) {
    return fmt::format("needs Python {}, which this machine lacks", target.target().python.text());
  }
  if (!lock.external.empty()) {
    return "lacks " + join_prose(lock.external);
  }
  return std::nullopt;
}

// A stack that cannot work is better found out before it is carried anywhere.
void try_bundle_here(const install::DesiredState& bundled, const fs::path& scratch,
                     const install::ChangeOptions& options, install::TargetSession& target) {
  const install::Session& session = target.session();
  if (const auto cause = why_bundle_cannot_be_tried(bundled.lock, target)) {
    session.reporter().note(fmt::format("the bundle {}, so only `sync` will check it", *cause));
    return;
  }
  install::Environment environment({.root = scratch / "venv"}, install::Environment::Access::Change,
                                   session);
  environment.use_python(target.resolved().python);
  install::ChangeOutcome outcome;
  const check::Findings blocking =
      install::Pipeline(options, environment, target).attempt(bundled, outcome);
  if (!blocking.empty()) {
    throw check::refusal(incompatible("the packages fail the check, so no bundle was written",
                                      "`stackwright sync` looks for builds that pass, and updates "
                                      "the lock\n--no-check writes the bundle anyway"),
                         blocking);
  }
}

BundleContents outline_bundle(const project::Lockfile& lock, const project::Project& project,
                              const python::WheelPlatform& platform) {
  BundleContents contents{lock_for_bundle(lock, platform)};
  for (const auto& build : lock.builds) {
    if (const auto& version = build.package.version; build.is_native) {
      contents.native.push_back({build.package.name, version ? version->text() : ""});
    }
  }
  contents.check_settings = project.check_settings();
  return contents;
}

}  // namespace

BundleOutcome export_bundle(const OutputFile& file, const install::ChangeOptions& options,
                            const install::Session& session) {
  file.require_replaceable();
  archive::export_time();  // refuses a bad SOURCE_DATE_EPOCH before the work rather than after it
  install::LockedProject locked(install::with_manifest_target(options, session), session);
  install::TargetSession& target = locked.target();
  install::Builds& builds = target.builds();
  const project::Lockfile lock = install::without_editable_installs(locked.lock());
  const Strings to_build = builds.use(lock);
  locked.pin_tools_of(to_build);
  locked.save();

  BundleOutcome outcome{outline_bundle(lock, session.project(), target.platform()),
                        runs_on_this_architecture(target)};
  if (!outcome.has_program) {
    session.reporter().warning(
        fmt::format("this stackwright cannot run on {}, so the bundle does not include it",
                    target.target().arch));
  }
  if (!options.dry_run) {
    const TempDir scratch(session.cache().scratch_space());
    gather_bundle_files(outcome.contents, to_build, scratch.path(), target);
    if (options.build.check) {
      const install::DesiredState bundled{
          .lock = outcome.contents.lock,
          .lock_existed = !locked.is_new(),
          .bundle = install::BundlePayload{outcome.contents.native}};
      try_bundle_here(bundled, scratch.path(), options, target);
    }
    const auto writing = session.reporter().begin_activity("Writing " + display_path(file.path()));
    write_bundle(outcome.contents, outcome.has_program, file);
    install::push_whole_lock(lock, target);
  }
  outcome.builds = builds.report(to_build);
  return outcome;
}

}  // namespace sw::exports
