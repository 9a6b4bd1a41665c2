// A build's folder outlives a failure. Its stamp holds the key for which it was prepared, so the
// same build resumes there, and an edited source goes on there if its build system tracks edits. A
// command that runs out of memory is run again with half the jobs.

#include "build/run/workspace.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>

#include "archive/zip_reader.hpp"
#include "build/plan/bazel.hpp"
#include "build/reads/read_log.hpp"
#include "build/run/diagnosis.hpp"
#include "build/run/leftovers.hpp"
#include "build/source/git.hpp"
#include "build/toolchain/facts.hpp"
#include "build/toolchain/wrappers.hpp"
#include "env/environment.hpp"
#include "env/transaction/transaction.hpp"
#include "util/embedded.hpp"
#include "util/fs/disk.hpp"
#include "util/fs/durability.hpp"
#include "util/hash.hpp"
#include "util/process/process.hpp"
#include "util/secrets.hpp"

namespace sw::build {
namespace {

// A build might write over a dependency's file, so only those that are dear to copy are linked.
constexpr std::uint64_t kLinkedFrom = std::uint64_t{16} << 20;

// Bazel makes its folders read-only.
void remove_build_folder(const fs::path& folder) {
  std::error_code ignored;
  for (auto entry = fs::recursive_directory_iterator(folder, ignored); entry != fs::end(entry);
       entry.increment(ignored)) {
    if (is_real_folder(entry->path())) {
      fs::permissions(entry->path(), fs::perms::owner_all, fs::perm_options::add, ignored);
    }
  }
  remove_tree(folder);
}

// Returns where the log then ends.
std::uint64_t add_to_log(const fs::path& log, const std::string& text) {
  const File file(log, O_WRONLY | O_CREAT | O_APPEND);
  file.write_at(file.size(), text);
  return file.size();
}

// Only these know what an edit of a file has outdated.
bool tracks_edits(const PlannedBuild& build) {
  return (build.is_built_with(catalog::BuildSystem::Cmake) ||
          build.is_built_with(catalog::BuildSystem::Bazel)) &&
         !build.recipe.steps;
}

// What has to be the same for an edited source to go on in the same folder, and then the key. A
// file that has come or gone can change what is compiled in ways that Ninja does not see.
std::string stamp_of(const PlannedBuild& build) {
  Hasher surroundings;
  surroundings.update(digest_key_inputs(build.key_inputs, {"source"}));
  if (!build.is_built_with(catalog::BuildSystem::Bazel)) {
    for (const auto& file : build.source->tree.files) {
      surroundings.update(file.path + "\n");
    }
  }
  return to_hex(surroundings.finish()) + " " + build.key;
}

// It names the boot in which files were written to the folder and not yet flushed.
fs::path boot_note_of(const PlannedBuild& build) {
  return build.folder / "boot";
}

}  // namespace

net::Artifact wheel_of(const cache::Entry& artifact) {
  const TreeFile& file = artifact.files.at(0);
  return {
      file.path, Url::of_file(artifact.root / file.path), file.size, {{"sha256", file.content}}};
}

Workspace::Workspace(const PlannedBuild& build, const BuildContext& context, unsigned jobs)
    : build_(build),
      context_(context),
      paths_(build, context),
      jobs_(jobs),
      script_(compose_script(build, context, jobs)),
      log_(context.cache.folder(cache::Folder::BuildLogs) /
           fmt::format("{}-{:.12}.log", build.name(), build.key)),
      lock_(FileLock::create(build.folder.string() + ".lock", FileLock::Mode::Exclusive,
                             [&] {
                               context.reporter.status(
                                   fmt::format("Waiting for another process that is building {}",
                                               build.name()));
                             })),
      is_outdated_(try_read_file(boot_note_of(build)).value_or(this_boot()) != this_boot() ||
                   ReadLog(build, context).has_changed_since_begun()) {}

Workspace::~Workspace() {
  try {
    if (try_read_file(boot_note_of(build_)) == this_boot()) {
      flush_file_system(build_.folder);
      remove_tree(boot_note_of(build_));
    }
  } catch (const std::exception&) {
    return;  // The note stays, so the build starts afresh after a reboot.
  }
}

bool Workspace::can_resume() const {
  return !is_outdated_ && try_read_file(build_.folder / "stamp") == stamp_of(build_);
}

Error Workspace::failure(const std::string& cause, Strings hints) const {
  hints.push_back("the whole log is " + shell_quote(log_.string()));
  hints.push_back("for a shell in this build's environment, run " +
                  shell_quote(paths_.shell.string()));
  hints.emplace_back("the build's folder stays in the cache until `stackwright cache prune`");
  Error error = incompatible(
      fmt::format("building {} failed:\n  {}", build_.name(), replace_all(cause, "\n", "\n  ")),
      join(hints, "\n"));
  error.attach(FailedBuild{build_.name()});
  return error;
}

Strings Workspace::hints_for(const std::string& cause, const std::string& output) const {
  const std::string table = fmt::format("under [packages.{}]", build_.name());
  const auto& compiler = build_.toolchain.compiler;
  Strings hints;
  // torch only warns that NumPy is missing.
  if (contains(cause, "No module named") && !contains(cause, "Warning")) {
    hints.push_back(fmt::format(
        "a build sees only its build requirements: add to `build-requires` {}, or for a "
        "package of the stack to `depends`",
        table));
  }
  if (contains(output, "No module named 'pkg_resources'")) {
    hints.push_back(fmt::format(
        "current releases of setuptools lack pkg_resources: set build-requires = {} {}",
        Json(toolchain_texts(context_.catalog, {"setup-imports", "pkg_resources"})).dump(), table));
  }
  if (build_.runs_bazel() && bazel_could_not_download(output)) {
    hints.emplace_back(
        context_.http.settings().offline
            ? "run `stackwright fetch` where there is a network, or name a folder that has the "
              "file in --bazel-mirror"
            : "--bazel-mirror names a mirror, or a folder of archives, for Bazel's downloads");
  }
  if (contains(cause, "urlopen error")) {
    hints.emplace_back(
        "the build itself tried to download a file, and the log may say which; a setup.py that "
        "looks for a prebuilt wheel often has a variable that turns this off");
  }
  const bool wants_system_libraries = build_.recipe.has(&catalog::Recipe::system_packages) ||
                                      contains(output, ".h: No such file") ||
                                      contains(output, "cannot find -l");
  if (compiler && compiler->tool.pin && wants_system_libraries) {
    hints.push_back(fmt::format(
        "the managed compiler does not see this machine's libraries: name a conda-forge "
        "package in `tools`, or set compiler = \"host\", {}",
        table));
  }
  if (contains(output, "error while loading shared libraries") && get_variable("LD_LIBRARY_PATH")) {
    hints.emplace_back("if a tool needs your LD_LIBRARY_PATH, pass --pass-env LD_LIBRARY_PATH");
  }
  if (!build_.with_cuda && build_.source->traits.has_cuda() && contains(output, "CUDA")) {
    hints.emplace_back(
        "it was built without CUDA: pass --gpu NAME, and for a native library --with-cuda");
  }
  return hints;
}

std::uint64_t Workspace::run(const std::function<LoggedCommand()>& command) {
  constexpr std::uint64_t kProgressWindow = 16 << 10;
  constexpr std::uint64_t kDiagnosisWindow = 64 << 20;
  while (true) {
    const LoggedCommand attempt = command();
    const std::uint64_t start = add_to_log(
        log_, fmt::format("$ {}\n", redact_credentials(command_text(attempt.arguments))));
    std::string progress;
    LogMask mask(log_, secrets_given_to(attempt));
    const int status = run_logged(attempt, log_, [&] {
      mask.catch_up();
      if (activity_) {
        const std::string latest = latest_progress(read_log_end(log_, kProgressWindow, start));
        activity_->describe(progress = latest.empty() ? progress : latest);
      }
    });
    mask.catch_up();
    if (status == 0) {
      return start;
    }
    const std::string output = read_log_end(log_, kDiagnosisWindow, start);
    if (!ran_out_of_memory(status, output)) {
      std::string cause = join(first_real_error(output), "\n");
      // Name the files that the user can edit.
      if (const auto& folder = build_.locked.package.directory) {
        cause = replace_all(cause, paths_.tree.string(), display_path(folder->path));
        cause = replace_all(cause, "../source/", display_path(folder->path) + "/");
      }
      throw failure(cause.empty() ? fmt::format("`{}` ended with status {}",
                                                command_text(attempt.arguments), status)
                                  : cause,
                    hints_for(cause, output));
    }
    if (jobs_ == 1) {
      throw failure("it was killed, or ran out of memory, even with one job",
                    {"build it where there is more memory, or for fewer kinds of GPU"});
    }
    jobs_ /= 2;
    context_.reporter.warning(fmt::format("{} ran out of memory; going on with {}", build_.name(),
                                          count_of(jobs_, "job")));
    script_ = compose_script(build_, context_, jobs_);
  }
}

// We pass every project some options that it may not know, so only the manifest's are worth a word.
void Workspace::warn_of_unused_options(std::uint64_t output_start) const {
  constexpr std::uint64_t kWindow = 64 << 10;
  for (const auto& name : unused_cmake_options(read_log_end(log_, kWindow, output_start))) {
    if (std::ranges::any_of(build_.locked.settings, [&](const catalog::Recipe& layer) {
          return layer.options.find(name).has_value();
        })) {
      context_.reporter.warning(
          fmt::format("the option {} has no effect on {}, whose CMake files do not read it", name,
                      build_.name()));
    }
  }
}

void Workspace::lay_out_source() {
  mirror_trees({&build_.source->tree}, paths_.tree);
  // Hours may have passed since the key was made, and the artifact must not go under a wrong one.
  if ((build_.locked.package.directory &&
       scan_tree(paths_.tree).digest() != build_.source->tree.digest()) ||
      (build_.recipe.has(&catalog::Recipe::patches) &&
       digest_patches(build_.recipe.patches) != build_.key_inputs.at("patches"))) {
    throw fault(fmt::format("the source of {} has changed since this command began", build_.name()),
                "run it again");
  }
  // Launchers insist on that very Bazel, and the plan has settled which one it is.
  remove_tree(paths_.source / ".bazelversion");
  if (const auto& folder = build_.locked.package.directory;
      folder && build_.source->traits.versioned_by_git) {
    lend_history(folder->path, paths_.tree);
  }
  for (const auto& patch : build_.recipe.patches) {
    LoggedCommand command =
        script_.command({build_.toolchain.tools.at("patch").program, "--strip=1", "--batch",
                         "--forward", "--no-backup-if-mismatch", "--input", patch});
    command.directory = paths_.tree;
    try {
      run([&] { return command; });
    } catch (const Error& cause) {
      throw cause.within(display_path(patch) + " does not apply");
    }
  }
}

void Workspace::make_python_environment(const BuildArtifacts& artifacts, cache::Store& store) {
  remove_tree(paths_.python_environment);
  std::vector<net::Artifact> wheels = build_.wheels;
  for (const PlannedBuild* other : build_.built_dependencies) {
    if (!other->locked.is_native) {
      wheels.push_back(wheel_of(artifacts.at(other->name())));
    }
  }
  env::EnvironmentChange change{
      .python = env::plan_venv(paths_.python_environment, context_.real_python()),
      .create_venv = true};
  // The user's environment has mostly linked torch's libraries already, and they take gigabytes.
  const LinkMode mode = context_.options.link_mode;
  change.link_mode = mode == LinkMode::Clone ? LinkMode::CloneOrShareLibraries : mode;
  for (auto& wheel : store.fetch_wheels(wheels)) {
    change.add.push_back({std::move(wheel)});
  }
  {
    const env::EnvironmentLock lock(paths_.python_environment,
                                    env::EnvironmentLock::Purpose::Change, context_.reporter);
    env::Transaction(std::move(change), context_.reporter).commit();
  }
  const auto install = [&](const Strings& requirements) {
    try {
      context_.uv.install(paths_.python, requirements, build_.from_stack);
    } catch (const Error& cause) {
      throw cause.within("the build requirements of " + build_.name());
    }
  };
  install(build_.build_requires);
  if (build_.borrows) {
    write_file(paths_.python_environment / paths_.site / "borrowed.pth",
               fmt::format("import site; site.addsitedir({})\n",
                           Json(context_.external->python.platlib).dump()));
  }
  write_tools();
  if (build_.is_built_with(catalog::BuildSystem::Python) && !build_.recipe.steps) {
    write_file(build_.folder / kBackendCaller, embedded_text("src/build/run/call_backend.py"));
    run([&] {
      return script_.command(
          backend_command(build_, context_, script_.placeholders, "requirements"));
    });
    install(split_lines(read_file(paths_.wheels / "requirements.txt")));
  }
}

void Workspace::write_tools() const {
  const catalog::Recipe& recipe = build_.recipe;
  WrapperSettings settings = script_.wrappers;
  settings.package = build_.name();
  settings.copied_into_toolkits = toolchain_texts(context_.catalog, {"copied-into-toolkits"});
  settings.cuda_prefixes = list_folder(paths_.python_environment / paths_.site / "nvidia");
  if (build_.borrows) {
    std::ranges::copy(list_folder(context_.external->python.platlib / "nvidia"),
                      std::back_inserter(settings.cuda_prefixes));
  }
  if (!list_folder(paths_.prefix / "include").empty() ||
      !list_folder(paths_.prefix / "lib").empty()) {
    settings.prefixes.push_back(paths_.prefix);
    settings.cuda_prefixes.insert(settings.cuda_prefixes.begin(), paths_.prefix);
  }
  for (const auto& [name, tool] : build_.toolchain.tools) {
    if (tool.pin && recipe.tools.find(name) && tool.is_linked) {
      settings.prefixes.push_back(tool.root);
    }
  }
  write_wrappers(build_.folder, build_.toolchain, settings);
  if (!build_.with_cuda && build_.locked.is_native) {
    // Otherwise it would find this machine's nvcc, and compile for whatever that likes.
    write_file(WrapperPaths(build_.folder, build_.toolchain).programs / "nvcc",
               "#!/bin/sh\necho 'nvcc: error: this build is without CUDA' >&2\nexit 1\n", 0777);
  }
}

void Workspace::prepare(const BuildArtifacts& artifacts, cache::Store& store) {
  activity_ = context_.reporter.begin_activity(build_.name());
  const bool resumes = can_resume();
  const fs::path stamp = build_.folder / "stamp";
  if (!resumes) {
    const bool only_source_changed = !is_outdated_ && try_read_file(stamp).value_or("").starts_with(
                                                          split(stamp_of(build_), ' ')[0]);
    remove_build_folder(only_source_changed && tracks_edits(build_) ? stamp : build_.folder);
    // It would keep the old defaults of options.
    remove_tree(paths_.objects / "CMakeCache.txt");
  }
  ReadLog::begin(build_);
  save_file(boot_note_of(build_), this_boot());
  remove_tree(paths_.wheels);
  std::vector<const Tree*> native;
  for (const PlannedBuild* other : build_.built_dependencies) {
    if (other->locked.is_native) {
      native.push_back(&artifacts.at(other->name()));
    }
  }
  mirror_trees(native, paths_.prefix, kLinkedFrom);
  for (const auto& folder :
       {paths_.wheels, paths_.objects, paths_.prefix / "lib", build_.folder / "home"}) {
    make_folders(folder);
  }
  fs::create_symlink("lib", paths_.prefix / "lib64");

  remove_tree(log_);
  write_file(log_, script_.text({}), 0600);
  write_file(build_.folder / "environment.sh", script_.text({}));
  write_file(
      paths_.shell,
      fmt::format(
          "#!/bin/sh\n# A shell in the environment of this build; given a command, it runs that.\n"
          "[ $# -gt 0 ] || set -- \"${{SHELL:-/bin/sh}}\"\n"
          "exec env -i TERM=\"$TERM\" /bin/sh -c '. \"$0\" && exec \"$@\"' {} \"$@\"\n",
          shell_quote((build_.folder / "environment.sh").string())),
      0777);
  if (build_.runs_bazel()) {
    write_bazel_mirror_rules(build_, context_);
  }
  if (resumes) {
    // Another release of this program may have written them.
    write_tools();
    return;
  }
  if (!build_.is_editable()) {
    lay_out_source();
  }
  if (build_.needs_python()) {
    make_python_environment(artifacts, store);
  } else {
    write_tools();
  }
  if (build_.locked.package.directory && !build_.is_editable()) {
    outdate_leftovers(build_, paths_, script_);
  }
  write_file(stamp, stamp_of(build_));
}

bool Workspace::was_begun() const {
  return can_resume() && fs::exists(build_.folder / "begun");
}

void Workspace::build() {
  write_file(build_.folder / "begun", "");
  // By index, since the script is composed again when the jobs are halved.
  const std::size_t count = script_.commands.size();
  for (std::size_t i = 0; i < count; ++i) {
    const std::uint64_t output_start = run([&] { return script_.command(script_.commands[i]); });
    if (build_.is_built_with(catalog::BuildSystem::Cmake)) {
      warn_of_unused_options(output_start);
    }
  }
}

void Workspace::fetch_for_bazel() {
  for (const auto& arguments : build_.recipe.before) {
    run([&] { return script_.command(script_.placeholders.fill(arguments)); });
  }
  run([&] {
    return script_.command(bazel_command(build_, context_, script_.placeholders, BazelGoal::Fetch));
  });
}

python::Metadata Workspace::read_metadata() {
  run([&] {
    return script_.command(backend_command(build_, context_, script_.placeholders, "metadata"));
  });
  for (const auto& made : list_folder(paths_.wheels)) {
    if (made.extension() == ".dist-info") {
      return python::Metadata::parse(read_file(made / "METADATA"), build_.name());
    }
    if (made.extension() == ".whl") {
      const archive::ZipReader wheel(made);
      for (const auto& member : wheel.members()) {
        if (split(member.path, '/').size() == 2 && member.path.ends_with(".dist-info/METADATA")) {
          return python::Metadata::parse(wheel.read(member), build_.name());
        }
      }
    }
  }
  throw failure("its build backend wrote no metadata");
}

void Workspace::tidy() const {
  // Only Bazel can be trusted to give from an old folder what it would give from a new one.
  if (!(build_.locked.package.directory && build_.is_built_with(catalog::BuildSystem::Bazel))) {
    remove_build_folder(build_.folder);
  }
}

}  // namespace sw::build
