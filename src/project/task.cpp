#include "project/task.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "catalog/recipe.hpp"
#include "util/fs/files.hpp"
#include "util/fs/relative_path.hpp"

namespace sw::project {
namespace {

bool is_task_variable_name(const std::string& name) {
  return matches_glob("[a-zA-Z_]*", name) && !matches_glob("*[!a-zA-Z0-9_]*", name);
}

void check_task_command(const Task& task, const TomlValue& command) {
  if (!command.is_array() || task.command.empty() || task.command[0].empty()) {
    throw command.error("`command` must be a list of arguments",
                        R"(as in ["pytest", "-q"]; for a shell, ["sh", "-c", "LINE"])");
  }
  if (const auto script = task.script_argument();
      script && matches_any_glob({"*${label}*", "*${project}*", "*${output}*", "*${output:[0-9]*",
                                  "*${value:[a-z]*", "*${version:[a-z]*"},
                                 task.command[*script])) {
    throw command.error("a placeholder cannot be used inside the text of a script",
                        "pass it as an argument after the script, or under `env`\n"
                        "STACKWRIGHT_CELL and STACKWRIGHT_OUTPUT are set already");
  }
  const auto without_slash = [](const std::string& path) {
    return path.substr(0, path.find_last_not_of('/') + 1);
  };
  for (const auto& output : task.outputs) {
    if (contains(output, "${") &&
        std::ranges::any_of(task.command, [&](const std::string& argument) {
          return without_slash(argument.substr(argument.find('=') + 1)) == without_slash(output);
        })) {
      throw command.error(fmt::format("the command names its output, {}, directly", output),
                          "write ${output} instead; it is moved into place when the task succeeds");
    }
  }
}

// An output is replaced whole, which would take the other task's files with it.
void refuse_shared_outputs(const Task& task, const Task& other, const TomlValue& table) {
  const auto as_folder = [](const std::string& path) {
    return (fs::path(path) / "").lexically_normal().string();
  };
  for (const auto& own : task.outputs) {
    for (const auto& theirs : other.outputs) {
      if (as_folder(own).starts_with(as_folder(theirs)) ||
          as_folder(theirs).starts_with(as_folder(own))) {
        throw table.error(fmt::format("the output {} of {} overlaps {} of {}", own, task.name,
                                      theirs, other.name),
                          "give each task files or folders of its own");
      }
    }
  }
}

Task read_task_table(const std::string& name, const TomlValue& table) {
  if (!matches_glob("[a-zA-Z0-9]*", name) || matches_glob("*[!a-zA-Z0-9_-]*", name)) {
    throw table.error(fmt::format("`{}` is not a valid task name", name),
                      "use letters, digits, `-` and `_`");
  }
  table.allow_only({"command", "env", "pass-env", "inputs", "outputs", "cache", "cores", "memory"});
  const TomlValue command = table.at("command");
  Task task{.name = name,
            .command = table.texts_at("command"),
            .passed_variables = table.texts_at("pass-env"),
            .inputs = table.texts_at("inputs"),
            .outputs = table.texts_at("outputs"),
            .place = table.place()};
  task.is_cached = table.boolean_at("cache", !task.outputs.empty());
  task.cores = table.parsed_at("cores", parse_core_count);
  task.memory = table.parsed_at("memory", catalog::parse_memory_size);
  Strings names = task.passed_variables;
  for (const auto& [variable, value] : table.entries_at("env")) {
    if (value.is_boolean()) {
      task.variables[variable] = value.boolean() ? "1" : "0";
    } else {
      task.variables[variable] = value.text();
    }
    names.push_back(variable);
  }
  if (const auto odd = std::ranges::find_if_not(names, is_task_variable_name); odd != names.end()) {
    throw table.error(fmt::format("`{}` is not a valid environment variable name", *odd),
                      "use letters, digits and `_`");
  }
  check_task_command(task, command);
  return task;
}

}  // namespace

unsigned parse_core_count(std::string_view text) {
  constexpr std::uint64_t kMostCores = 65'535;
  const std::uint64_t number = parse_number(trim(text)).value_or(0);
  if (number == 0 || number > kMostCores) {
    throw bad_input(fmt::format("`{}` is not a number of cores", text), "give 1 or more");
  }
  return static_cast<unsigned>(number);
}

std::vector<Task> Task::all_from_toml(const TomlValue& document) {
  std::vector<Task> tasks;
  for (const auto& [name, table] : document.entries_at("tasks")) {
    const Task task = read_task_table(name, table);
    for (const auto& other : tasks) {
      refuse_shared_outputs(task, other, table);
    }
    tasks.push_back(task);
  }
  return tasks;
}

std::optional<std::size_t> Task::script_argument() const {
  const auto interpreter = std::ranges::find_if(command, [](const std::string& argument) {
    return matches_any_glob({"sh", "[bd]ash", "[azkc]sh", "tcsh", "fish", "python", "python3*"},
                            std::string(name_of(argument)));
  });
  bool takes_script = false;
  for (auto i = static_cast<std::size_t>(interpreter - command.begin()) + 1; i < command.size();
       ++i) {
    const std::string& argument = command[i];
    if (!argument.starts_with('-')) {
      return takes_script ? std::optional(i) : std::nullopt;
    }
    const bool is_short = !argument.starts_with("--");
    takes_script =
        takes_script || (is_short && contains(argument, "c") && !argument.starts_with("-m"));
    // Some options take a value, as in `bash -o pipefail` and `python -W error`.
    i += is_short && matches_glob("*[oWX]", argument) ? 1 : 0;
  }
  return std::nullopt;
}

const Task& find_task(const std::vector<Task>& tasks, const std::string& name) {
  Strings names;
  for (const auto& task : tasks) {
    if (task.name == name) {
      return task;
    }
    names.push_back(task.name);
  }
  const auto same_letters = [&](const Task& task) {
    return to_lower(task.name) == to_lower(trim(name));
  };
  if (std::ranges::count_if(tasks, same_letters) == 1) {
    return *std::ranges::find_if(tasks, same_letters);
  }
  const std::string hint = names.empty()
                               ? R"(declare one as [tasks.NAME], with command = ["PROGRAM", ...])"
                               : "it has " + join_prose(names);
  if (name.empty()) {
    throw bad_input("name the task to run", hint);
  }
  throw bad_input(fmt::format("the manifest has no task `{}`", name), hint);
}

}  // namespace sw::project
