// Each planned build is looked for in the cache and then in the team cache. Those that are missing
// are validated together, and run by the scheduler, each in its own Workspace. What a build made is
// collected, checked, and stored under its key and the files that it read.

#include "build/engine.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "build/artifact/artifact.hpp"
#include "build/artifact/editable_libraries.hpp"
#include "build/plan/history.hpp"
#include "build/reads/read_log.hpp"
#include "build/sdk/sdk_cache.hpp"
#include "build/slurm/slurm_builds.hpp"
#include "build/toolchain/system_packages.hpp"
#include "util/fs/disk.hpp"
#include "util/ranges.hpp"
#include "util/stopwatch.hpp"
#include "util/workers.hpp"

namespace sw::build {
namespace {

void add_in_order(std::vector<const PlannedBuild*>& builds, const PlannedBuild& build) {
  if (std::ranges::find(builds, &build) == builds.end()) {
    for (const PlannedBuild* other : build.built_dependencies) {
      add_in_order(builds, *other);
    }
    builds.push_back(&build);
  }
}

bool is_of_another_python(const std::string& file, const python::Interpreter& python) {
  const std::string tag = replace_all(python.version.truncated(2).text(), ".", "") +
                          (python.free_threaded ? "t" : "[-m]");
  return matches_glob("*.cpython-*.so", file) && !matches_glob("*.cpython-" + tag + "*", file);
}

std::string announcement(const PlannedBuild& build, const BuildContext& context, bool resumes) {
  std::string text = fmt::format("{} {}", resumes ? "Resuming the build of" : "Building",
                                 build.locked.package.display());
  if (build.with_cuda) {
    text += " for " + torch_arch_list(build.gpu_code);
  }
  if (const auto& compiler = build.toolchain.compiler) {
    text += fmt::format(" with {} {}", compiler->tool.name, compiler->tool.version.text());
    text += build.toolchain.cuda ? " and nvcc " + build.toolchain.cuda->version.text() : "";
  }
  for (const auto& cause : BuildHistory::causes_of(build, context)) {
    text += "\n  because " + cause;
  }
  return text;
}

}  // namespace

std::uint64_t memory_per_job(const PlannedBuild& build) {
  constexpr std::uint64_t kGibibyte = std::uint64_t{1} << 30;
  const std::uint64_t usual = build.with_cuda ? 2 * kGibibyte : kGibibyte;
  return build.recipe.memory_per_job ? build.recipe.memory_per_job->bytes : usual;
}

BuildEngine::BuildEngine(BuildContext context)
    : context_(std::move(context)),
      store_(context_.cache, context_.http, context_.reporter, context_.team),
      sources_(context_, store_),
      inherited_(context_.reporter),
      artifacts_(context_, cache::BucketName::Artifacts),
      unlisted_artifacts_(context_.cache, cache::BucketName::Artifacts, context_.team,
                          context_.reporter) {}

void BuildEngine::use(project::Lockfile lock) {
  planner_.emplace(context_, std::move(lock), sources_, inherited_);
}

std::vector<const PlannedBuild*> BuildEngine::plan(const Strings& names) {
  std::vector<const PlannedBuild*> builds;
  for (const auto& name : names) {
    add_in_order(builds, planner_->plan(name));
  }
  return builds;
}

std::optional<cache::Entry> BuildEngine::find_artifact(const PlannedBuild& build) const {
  // An editable build also leaves files in the user's folder, which may be gone.
  if (build.is_editable()) {
    return std::nullopt;
  }
  auto artifact = artifacts_.find(build);
  if (artifact || !build.is_pure()) {
    return artifact;
  }
  return unlisted_artifacts_.local().find(build.key);
}

std::optional<cache::Entry> BuildEngine::take_artifact(const PlannedBuild& build) const {
  if (build.is_editable()) {
    return std::nullopt;
  }
  const std::string label = build.locked.package.display();
  auto artifact = artifacts_.take(build, label);
  if (artifact || !build.is_pure()) {
    return artifact;
  }
  return unlisted_artifacts_.find(build.key, label);
}

bool BuildEngine::team_has(const PlannedBuild& build) const {
  const std::string label = build.locked.package.display();
  return !build.is_editable() &&
         (artifacts_.team_has(build, label) ||
          (build.is_pure() && unlisted_artifacts_.team_has(build.key, label)));
}

cache::Entry BuildEngine::obtain_sdk(const PlannedBuild& build) const {
  return SdkCache(context_.catalog, context_.cache, context_.http, context_.reporter)
      .obtain(build.locked);
}

// A number that the user gives is not held back for memory.
JobBudget BuildEngine::budget() {
  const auto jobs = inherited_.jobs(context_.options.jobs);
  return jobs ? JobBudget{*jobs} : JobBudget{usable_cores(), usable_memory()};
}

BuildScript BuildEngine::script_of(const PlannedBuild& build) {
  const JobBudget all = budget();
  inherited_.report(build);
  return compose_script(build, context_,
                        static_cast<unsigned>(std::clamp<std::uint64_t>(
                            all.memory / memory_per_job(build), 1, all.jobs)));
}

// The reads of its dependencies count too, since their keys say nothing of them.
Reads BuildEngine::reads_of(const PlannedBuild& build, const BuildArtifacts& artifacts) const {
  const ReadLog log(build, context_);
  Reads besides;
  for (const auto& file :
       concatenated(keep_editable_libraries(build, context_, log), log.editable_outputs())) {
    besides[file];
  }
  // In the user's folder, a build may leave out what it finds compiled already.
  if (const auto last = BuildHistory::read(build.name(), BuildHistory::Owner::of(context_));
      last && last->reads && build.is_editable() && build.toolchain.compiler) {
    std::ranges::copy_if(
        *last->reads, std::inserter(besides, besides.end()), [&](const auto& read) {
          return !read.first.ends_with(".py") && !is_of_another_python(read.first, context_.python);
        });
  }
  Reads reads = log.reads();
  reads.merge(read_again(besides, context_));
  for (const PlannedBuild* other : build.built_dependencies) {
    reads.merge(reads_in(artifacts.at(other->name()).about));
  }
  return reads;
}

void BuildEngine::report_variables(const PlannedBuild& build, const cache::Entry& result) const {
  Strings names;
  for (const auto& [name, digest] : reads_in(result.about)) {
    if (name.starts_with(kVariableRead)) {
      names.push_back(name.substr(kVariableRead.size()));
    }
  }
  inherited_.report_asked_variables(build, names, context_.catalog);
}

cache::Entry BuildEngine::make(const PlannedBuild& build, const BuildArtifacts& artifacts,
                               unsigned jobs) {
  const Stopwatch building;
  Workspace workspace(build, context_, jobs);
  if (auto meanwhile = take_artifact(build)) {
    return std::move(*meanwhile);
  }
  context_.reporter.status(announcement(build, context_, workspace.was_begun()));
  workspace.prepare(artifacts, store_);
  workspace.build();
  // Collecting copies outside libraries in, so only then is all that was read known.
  const TempDir scratch(context_.cache.scratch_space());
  const fs::path collected = scratch.path() / "files";
  make_folders(collected);
  if (build.locked.is_native) {
    collect_native_files(build, context_, workspace, artifacts, collected);
  } else {
    collect_wheel(build, context_, workspace, collected);
  }
  const Reads reads = reads_of(build, artifacts);
  cache::Entry artifact = artifacts_.put(build, reads, [&](const fs::path& files) {
    rename_path(collected, files);
    return Json{{"format", 1}, {"name", build.name()}, {"ingredients", build.key_inputs}};
  });
  workspace.tidy();
  BuildHistory::record(build, reads, context_, /*was_built=*/true);
  report_variables(build, artifact);
  context_.reporter.status(fmt::format("Built {} in {}", build.name(), building.text()));
  take_artifact(build);  // This pushes it.
  const std::scoped_lock guard(mutex_);
  compiled_.push_back(build.name());
  return artifact;
}

BuildArtifacts BuildEngine::build(const Strings& names) {
  const Strings built_elsewhere =
      context_.options.slurm ? build_on_slurm(*this, plan(names)) : Strings();
  append(compiled_, built_elsewhere);
  BuildArtifacts artifacts;
  std::vector<const PlannedBuild*> missing;
  for (const PlannedBuild* build : plan(names)) {
    if (build->locked.sdk) {
      artifacts.emplace(build->name(), obtain_sdk(*build));
    } else if (auto artifact = take_artifact(*build)) {
      BuildHistory::record(*build, reads_in(artifact->about), context_,
                           contains(built_elsewhere, build->name()));
      if (contains(built_elsewhere, build->name())) {
        report_variables(*build, *artifact);
      }
      artifacts.emplace(build->name(), std::move(*artifact));
    } else {
      missing.push_back(build);
    }
  }
  // All that can be refused is refused before the first compiler starts.
  for (const PlannedBuild* build : missing) {
    script_of(*build);
    require_system_packages(system_packages_of(build->recipe), build->name());
  }
  std::vector<ScheduledWork> work;
  for (const PlannedBuild* build : missing) {
    planner_->toolbox().install(build->toolchain);
    const Strings after = transformed(build->built_dependencies, &PlannedBuild::name);
    const auto run = [&, build](unsigned jobs) {
      std::unique_lock guard(mutex_);
      const BuildArtifacts so_far = artifacts;
      guard.unlock();
      cache::Entry artifact = make(*build, so_far, jobs);
      guard.lock();
      artifacts.emplace(build->name(), std::move(artifact));
    };
    const auto warn = [this, build] {
      context_.reporter.warning(
          fmt::format("{} has failed; the error follows once the running builds end, or at once if "
                      "you stop them and build it alone",
                      build->name()));
    };
    work.push_back({build->name(), after, memory_per_job(*build),
                    build->recipe.large.value_or(false), run, warn});
  }
  if (!work.empty()) {
    run_scheduled(work, budget());
  }
  return artifacts;
}

BuildArtifacts BuildEngine::artifacts_before(const PlannedBuild& build) {
  const Strings names = transformed(build.built_dependencies, &PlannedBuild::name);
  return this->build(names);
}

Strings BuildEngine::unbuilt_dependencies(const PlannedBuild& build) const {
  Strings names;
  for (const PlannedBuild* other : build.built_dependencies) {
    if (!other->locked.sdk && !find_artifact(*other)) {
      names.push_back(other->name());
    }
  }
  return names;
}

void BuildEngine::fetch(const Strings& names) {
  const PlannedBuild* waiting = nullptr;
  for (const PlannedBuild* build : plan(names)) {
    if (build->locked.sdk) {
      obtain_sdk(*build);
      continue;
    }
    const bool is_built = take_artifact(*build).has_value();
    if (is_built && team_has(*build)) {
      continue;  // Its tools can be gigabytes, and nothing will run them.
    }
    planner_->toolbox().install(build->toolchain);
    store_.fetch_wheels(build->wheels);
    const bool asks_bazel = build->runs_bazel() && !is_built;
    if (!build->needs_python() && !asks_bazel) {
      continue;
    }
    // A backend or Bazel names what it needs only when it is run, which takes its dependencies.
    if (unbuilt_dependencies(*build).empty() && !build->is_editable()) {
      const BuildArtifacts artifacts = artifacts_before(*build);
      Workspace workspace(*build, context_, 1);
      workspace.prepare(artifacts, store_);
      if (asks_bazel) {
        context_.reporter.status("Fetching what Bazel needs for " + build->name());
        workspace.fetch_for_bazel();
      }
      continue;
    }
    waiting = asks_bazel && !build->is_editable() ? build : waiting;
    if (build->needs_python()) {
      context_.uv.download(context_.real_python().base_executable, build->build_requires,
                           build->from_stack);
    }
  }
  if (waiting != nullptr) {
    const Strings unbuilt = unbuilt_dependencies(*waiting);
    throw incompatible(
        fmt::format("all else is fetched, but Bazel cannot tell what {} downloads before the build "
                    "of {}",
                    waiting->name(), join_prose(unbuilt)),
        fmt::format("run `stackwright build {}`, and then fetch again", join(unbuilt, " ")));
  }
}

BackendMetadata BuildEngine::read_metadata(const std::string& name) {
  const PlannedBuild& build = planner_->plan(name);
  const ResultCache answers(context_, cache::BucketName::Metadata);
  const std::string label = "the metadata of " + name;
  std::optional<cache::Entry> answer = answers.take(build, label);
  if (!answer) {
    const BuildArtifacts artifacts = artifacts_before(build);
    planner_->toolbox().install(build.toolchain);
    context_.reporter.status("Reading " + label);
    Workspace workspace(build, context_, budget().jobs);
    inherited_.report(build);
    workspace.prepare(artifacts, store_);
    const python::Metadata metadata = workspace.read_metadata();
    const ReadLog log(build, context_);
    answer = answers.put(build, log.reads(), [&](const fs::path& /*files*/) {
      return Json{{"text", metadata.text()}, {"files", log.project_files()}};
    });
    workspace.tidy();
    answers.take(build, label);  // This pushes it.
    report_variables(build, *answer);
  }
  return {python::Metadata::parse(answer->about.value("text", ""), name),
          answer->about.value("files", Strings())};
}

}  // namespace sw::build
