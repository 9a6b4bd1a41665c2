#include "matrix/task_command.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "build/plan/placeholders.hpp"
#include "util/fs/relative_path.hpp"
#include "util/process/process.hpp"

namespace sw::matrix {
namespace {

// These say where and how a program runs, rather than what it makes.
const Strings kVariablesOfThePlace = {"path",
                                      "home",
                                      "user",
                                      "logname",
                                      "tmpdir",
                                      "term",
                                      "tz",
                                      "lang",
                                      "lc_*",
                                      "xdg_*",
                                      "ld_library_path",
                                      "*_proxy",
                                      "ssl_cert_*",
                                      "*_ca_bundle",
                                      "nvidia_*",
                                      "cuda_visible_devices",
                                      "*_num_threads",
                                      "slurm_*"};

build::Placeholders placeholders_of_entry(const project::MatrixEntry& entry) {
  build::Placeholders values;
  values.set("label", entry.label);
  for (const auto& value : entry.values) {
    values.set("value:" + value.axis, value.text);
  }
  return values;
}

std::string fill_task_text(const build::Placeholders& values, const std::string& text) {
  if (auto filled = values.try_fill(text)) {
    return *filled;
  }
  throw bad_input(fmt::format("`{}` has a placeholder that has no value here", text),
                  "${version:NAME} is for `command` and `env`, and for the packages of the lock");
}

std::string parse_output_path(const std::string& text) {
  const auto path = RelativePath::try_parse(text);
  if (!path || matches_any_glob({".matrix", ".venv", ".git", "stackwright.toml"},
                                split(path->text(), '/')[0])) {
    throw bad_input(fmt::format("`{}` cannot be an output", text),
                    "name a file or folder of the task's own, below the manifest's folder");
  }
  if (matches_glob("*[*?]*", text)) {
    throw bad_input(fmt::format("the output `{}` is a pattern", text),
                    "name the folder that holds those files");
  }
  return path->text();
}

std::string variable_of_axis(const std::string& axis) {
  std::string name = "STACKWRIGHT_CELL_" + replace_all(axis, "-", "_");
  std::ranges::transform(name, name.begin(),
                         [](unsigned char each) { return static_cast<char>(std::toupper(each)); });
  return name;
}

}  // namespace

EntryTask::EntryTask(project::Task declared, project::MatrixEntry in_entry)
    : task(std::move(declared)), entry(std::move(in_entry)) {
  const build::Placeholders values = placeholders_of_entry(entry);
  try {
    for (const auto& input : task.inputs) {
      inputs.push_back(fill_task_text(values, input));
    }
    for (const auto& output : task.outputs) {
      outputs.push_back(parse_output_path(fill_task_text(values, output)));
    }
  } catch (const Error& cause) {
    throw cause.within(task.place);
  }
}

LoggedCommand EntryTask::command(const project::Lockfile& lock, const Places& places) const {
  LoggedCommand command{.variables = {{"STACKWRIGHT_CELL", entry.label}},
                        .directory = places.project};
  build::Placeholders values = placeholders_of_entry(entry);
  values.set("project", places.project);
  for (const auto& value : entry.values) {
    command.variables[variable_of_axis(value.axis)] = value.text;
  }
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    values.set(fmt::format("output:{}", i + 1), places.staging / outputs[i]);
  }
  if (!outputs.empty()) {
    values.set("output", command.variables["STACKWRIGHT_OUTPUT"] = places.staging / outputs[0]);
  }
  const auto enter_version = [&](const project::LockedPackage& package) {
    if (package.version) {
      values.set("version:" + package.name, package.version->text());
    }
  };
  std::ranges::for_each(lock.packages, enter_version);
  std::ranges::for_each(lock.builds, enter_version, &project::LockedBuild::package);
  try {
    const auto script = task.script_argument();
    for (std::size_t i = 0; i < task.command.size(); ++i) {
      command.arguments.push_back(script == i ? task.command[i]
                                              : fill_task_text(values, task.command[i]));
    }
    for (const auto& [name, text] : task.variables) {
      command.variables[name] = fill_task_text(values, text);
    }
  } catch (const Error& cause) {
    throw cause.within(task.place);
  }
  return command;
}

Variables EntryTask::inherited_variables() const {
  Variables variables;
  for (const auto& [name, value] : all_variables()) {
    // A variable that its key knows nothing of must not change what a cached task makes. The two of
    // Python's would show any task other packages than the entry's.
    const bool is_harmless = task.is_cached ? matches_any_glob(kVariablesOfThePlace, to_lower(name))
                                            : name != "PYTHONPATH" && name != "PYTHONHOME";
    if (is_harmless || contains(task.passed_variables, name)) {
      variables[name] = value;
    }
  }
  return variables;
}

Strings outputs_across(const project::Task& task, const project::Matrix& matrix) {
  Strings folders;
  for (const auto& entry : matrix.entries) {
    for (const auto& output : EntryTask(task, entry).outputs) {
      folders.push_back(output + "/");
    }
  }
  std::ranges::sort(folders);
  const auto outer = std::ranges::adjacent_find(
      folders, [](const auto& first, const auto& second) { return second.starts_with(first); });
  if (outer != folders.end()) {
    throw bad_input(fmt::format("{}: two outputs of {} would be written to {}", task.place,
                                task.name, outer->substr(0, outer->size() - 1)),
                    "give each entry its own output path, as in \"data/${label}/\"");
  }
  for (auto& folder : folders) {
    folder.pop_back();
  }
  return folders;
}

std::vector<fs::path> declared_outputs(const project::Project& project) {
  std::vector<fs::path> paths;
  if (!project.manifest) {
    return paths;
  }
  const TomlValue& document = project.require_manifest().file.document;
  const project::Matrix matrix =
      project::Matrix::from_toml(document, project.root, project.catalog);
  for (const auto& task : project::Task::all_from_toml(document)) {
    std::ranges::transform(outputs_across(task, matrix), std::back_inserter(paths),
                           [&](const std::string& output) { return project.root / output; });
  }
  std::ranges::sort(paths);
  return paths;
}

}  // namespace sw::matrix
