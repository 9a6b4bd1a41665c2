#include "matrix/matrix_run.hpp"

#include <fmt/format.h>

#include <chrono>

#include "build/run/diagnosis.hpp"
#include "cache/team/team_bucket.hpp"
#include "install/locking/project_sync.hpp"
#include "matrix/stack_reads.hpp"
#include "matrix/task_key.hpp"
#include "matrix/task_log.hpp"
#include "matrix/task_outputs.hpp"
#include "util/fs/disk.hpp"
#include "util/secrets.hpp"

namespace sw::matrix {

class MatrixRun::EntryWork {
 public:
  // Without a task, it only locks.
  static EntryResult perform(const MatrixRun& run, const project::MatrixEntry& entry,
                             const project::Task* task, const Dispatch& dispatch = nullptr) {
    const auto start = std::chrono::steady_clock::now();
    EntryResult result{.entry = entry};
    try {
      EntryWork work(run, result);
      if (task != nullptr) {
        work.run_task(*task, dispatch);
      } else {
        work.settle_lock(false);
        result.state = EntryResult::State::Locked;
      }
    } catch (const Error& cause) {
      result.error = cause;
    } catch (const fs::filesystem_error& cause) {
      result.error = file_fault("use", cause.path1(), cause.code().value());
    }
    result.seconds =
        std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    return result;
  }

 private:
  using State = EntryResult::State;

  EntryWork(const MatrixRun& run, EntryResult& result)
      : run_(run),
        session_(run.session_),
        options_(run.options_),
        reporter_(run.reporter_),
        result_(result),
        entry_(session_, result.entry, options_.change, options_.modes),
        root_(session_.project().root),
        bucket_(session_.cache(), cache::BucketName::Tasks, session_.team_cache(), reporter_) {}

  void settle_lock(bool with_key_inputs) {
    install::LockedProject locked(entry_.options, entry_.session);
    locked.save();
    result_.lock_file = locked.file().file();
    result_.lock = locked.lock();
    stack_ = with_key_inputs
                 ? stack_key_inputs(locked.lock(), locked.target(), entry_.options.build)
                 : build::KeyInputs();
    entry_.options.stop_upgrading();
  }

  // Nothing if the task has turned out not to be cacheable.
  std::optional<build::KeyInputs> key_inputs_of(const EntryTask& work) const {
    TaskInputs& inputs = run_.inputs_of(work.task);
    build::KeyInputs all = task_key_inputs(work, *result_.lock, inputs);
    all.insert(stack_.begin(), stack_.end());
    if (work.task.is_cached && work.inputs.empty()) {
      try {
        all.merge(undeclared_key_inputs(work, *result_.lock, inputs));
      } catch (const Error& cause) {
        reporter_.note(fmt::format("{} is not cached, since it declares no `inputs` and {}",
                                   work.task.name, cause.what()));
        return std::nullopt;
      }
    }
    return all;
  }

  static std::string label_of(const EntryTask& work) {
    return fmt::format("the outputs of {} in {}", work.task.name, work.entry.label);
  }

  // Returns whether a cache may answer.
  bool settle_key(const EntryTask& work) {
    result_.state = State::Failed;
    const auto key_inputs = key_inputs_of(work);
    result_.key_inputs = key_inputs.value_or(build::KeyInputs());
    result_.key = work.task.is_cached && key_inputs ? build::digest_key_inputs(*key_inputs) : "";
    return !result_.key.empty() && !options_.rerun;
  }

  std::optional<cache::Entry> look_up(const EntryTask& work) {
    auto cached = settle_key(work) ? bucket_.find(result_.key, label_of(work)) : std::nullopt;
    is_outdated_ = cached && !is_current(*cached);
    return is_outdated_ ? std::nullopt : cached;
  }

  bool is_current(const cache::Entry& outputs) const {
    return options_.takes_job_result ||
           !have_stack_reads_changed(build::reads_in(outputs.about), session_.catalog(),
                                     session_.cache());
  }

  void run_task(const project::Task& task, const Dispatch& dispatch) {
    const EntryTask work(task, result_.entry);
    result_.outputs = work.outputs;
    if (options_.change.dry_run) {
      settle_lock(task.is_cached);
      const bool may_be_cached = settle_key(work);
      const auto local = may_be_cached ? bucket_.local().find(result_.key) : std::nullopt;
      const bool is_cached = local ? is_current(*local)
                                   : may_be_cached && bucket_.team_has(result_.key, label_of(work));
      result_.state = is_cached ? State::Cached : State::Pending;
      return;
    }
    make_matrix_folder(root_);
    const auto turn = FileLock::create(entry_.folder / "turn", FileLock::Mode::Exclusive, [&] {
      reporter_.status(fmt::format("Waiting for another run of {}", result_.entry.label));
    });
    settle_lock(task.is_cached);
    auto cached = look_up(work);
    if (!cached && dispatch) {
      result_.state = State::Broken;
      dispatch(entry_, result_);
      result_.state = State::Pending;
      return;
    }
    if (!cached && make_environment()) {
      settle_lock(task.is_cached);
      cached = look_up(work);
    }
    const fs::path staging = entry_.folder / "outputs";
    const Tree made = cached ? Tree(*cached) : execute(work, staging);
    for (const auto& output : work.outputs) {
      const bool is_new = place_output(made, output, root_, options_.force);
      if (!is_new) {
        reporter_.status(output + " is up to date");
      } else {
        reporter_.status(cached ? fmt::format("Restored {} from the cache", output)
                                : "Wrote " + output);
      }
    }
    remove_tree(staging);
    result_.state = cached ? State::Cached : State::Ran;
  }

  // Returns whether that changed the lock, as a check can.
  bool make_environment() {
    result_.state = State::Broken;
    const auto before = try_read_file(result_.lock_file);
    for (const auto& build : entry_.sync(*result_.lock).builds) {
      if (build.state == install::BuildReport::State::Built) {
        result_.built.push_back(build.name);
      }
    }
    result_.state = State::Failed;
    return try_read_file(result_.lock_file) != before;
  }

  LoggedCommand command_in_environment(const EntryTask& work, const fs::path& staging) const {
    const fs::path& environment = *entry_.options.environment.root;
    LoggedCommand command = work.command(*result_.lock, {root_, staging});
    command.variables.merge(work.inherited_variables());
    command.variables.try_emplace("PYTHONUNBUFFERED", "1");
    std::string& path = command.variables["PATH"];
    path = (environment / "bin").string() + ":" + (path.empty() ? "/usr/bin:/bin" : path);
    command.variables["VIRTUAL_ENV"] = command.variables[install::kRunningInVariable] = environment;
    return command;
  }

  void run_command(const EntryTask& work, const fs::path& staging) {
    const env::EnvironmentLock use(*entry_.options.environment.root,
                                   env::EnvironmentLock::Purpose::Use, reporter_);
    const LoggedCommand command = command_in_environment(work, staging);
    prepare_staging(work, staging);
    result_.log = entry_.folder / (work.task.name + ".log");
    write_file(result_.log, "");
    reporter_.status("Running " + work.task.name);
    LogEcho echo(result_.log, reporter_);
    LogMask mask(result_.log, secrets_given_to(command));
    result_.status = run_logged(command, result_.log, [&] {
      mask.catch_up();
      echo.say_new_lines();
    });
    mask.catch_up();
    echo.finish();
    if (result_.status != 0) {
      constexpr std::size_t kLinesShown = 10;
      Strings lines = {fmt::format("{} exited with status {}", work.task.name, *result_.status)};
      append(lines, build::last_lines_of_log(result_.log, kLinesShown));
      throw incompatible(join(lines, "\n  "), "its full output is in " + display_path(result_.log));
    }
  }

  Tree execute(const EntryTask& work, const fs::path& staging) {
    run_command(work, staging);
    Tree made = collect_outputs(work, staging);
    if (result_.key.empty()) {
      return made;
    }
    if (const auto now = key_inputs_of(work); now != result_.key_inputs) {
      if (now) {
        reporter_.warning(fmt::format(
            "{} as {} ran, so its outputs are not cached{}",
            join_prose(build::describe_changes(result_.key_inputs, *now)), work.task.name,
            work.inputs.empty() ? "; list what it reads in `inputs`" : ""));
      }
      result_.key.clear();
      return made;
    }
    const auto fill = [&](const fs::path& files) {
      mirror_trees({&made}, files);
      return Json{
          {"format", 1},
          {"task", work.task.name},
          {"cell", work.entry.label},
          {"ingredients", result_.key_inputs},
          {"reads", build::reads_json(reads_of_stack(
                        *result_.lock, *entry_.options.environment.root, session_.catalog()))}};
    };
    const bool replaces = options_.rerun || is_outdated_;
    return bucket_.put(result_.key, label_of(work), fill,
                       replaces ? cache::Existing::Replace : cache::Existing::Keep);
  }

  const MatrixRun& run_;
  const install::Session& session_;
  const MatrixOptions& options_;
  Reporter& reporter_;
  EntryResult& result_;
  EntryProject entry_;
  fs::path root_;

  cache::TeamBucket bucket_;
  build::KeyInputs stack_;
  bool is_outdated_ = false;  // the cache has outputs, from builds that read what has since changed
};

MatrixRun::MatrixRun(const install::Session& session, MatrixOptions options)
    : session_(session), options_(std::move(options)), reporter_(session.reporter()) {
  const TomlValue& document = session.project().require_manifest().file.document;
  matrix_ = project::Matrix::from_toml(document, session.project().root, session.catalog());
  tasks_ = project::Task::all_from_toml(document);

  require_axes_unflagged(matrix_.entries[0], options_.change.target);
}

TaskInputs& MatrixRun::inputs_of(const project::Task& task) const {
  if (!inputs_.contains(task.name)) {
    // The outputs of other tasks stay in, since this one may read them.
    const Strings outputs = outputs_across(task, matrix_);
    std::set<std::string> not_inputs(outputs.begin(), outputs.end());
    const index::SourceOptions& sources = session_.sources();
    for (const fs::path& place : {sources.cache.root(), fs::path(sources.team.location),
                                  options_.report_file.value_or("")}) {
      not_inputs.insert(
          fs::weakly_canonical(absolute_path(place)).lexically_relative(session_.project().root));
    }
    not_inputs.erase(".");
    inputs_.try_emplace(task.name, session_.project().root, std::move(not_inputs));
  }
  return inputs_.at(task.name);
}

EntryResult MatrixRun::lock(const project::MatrixEntry& entry) const {
  return EntryWork::perform(*this, entry, nullptr);
}

EntryResult MatrixRun::run(const project::Task& task, const project::MatrixEntry& entry,
                           const Dispatch& dispatch) const {
  return EntryWork::perform(*this, entry, &task, dispatch);
}

install::ChangeOutcome MatrixRun::keep_installed(const project::MatrixEntry& entry) const {
  EntryProject own(session_, entry, options_.change, options_.modes);
  own.options.environment = options_.change.environment;
  own.options.stop_upgrading();
  own.options.locked = true;
  return install::sync_project(own.options, own.session);
}

}  // namespace sw::matrix
