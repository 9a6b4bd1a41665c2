#include "workflow/task_key.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/hash.hpp"
#include "base/process.hpp"
#include "base/relative_path.hpp"

namespace sw {
namespace {

// Goes up when the same ingredients begin to give other outputs.
constexpr int kTaskKeyFormat = 1;

// A new resolution knows more than its file will say, and both have to give one key.
Lock as_its_file_reads(const Lock& lock, const Catalog& catalog) {
  const TempDir scratch;
  const fs::path file = scratch.path() / "pylock.toml";
  write_file(file, lock.to_toml(scratch.path()));
  return Lock::read(file, catalog);
}

std::string content_of_locked(LockedPackage package, Builds& builds) {
  std::string content = package.version ? package.version->text() : "";
  if (package.directory) {
    // What is installed in place changes with its files as well.
    package.directory->editable = false;
    return content + " " + builds.engine().sources().fetch(package).identity;
  }
  if (package.repository) {
    content += " commit " + package.repository->commit;
  } else if (const Artifact* file = package.only_file()) {
    content += fmt::format(" {} {}", file->file_name,
                           file->sha256().empty() ? Json(file->hashes).dump() : file->sha256());
  }
  return content + (package.subdirectory.empty() ? "" : " in " + package.subdirectory);
}

// The settings with each patch by its content, and each passed variable by its value.
void enter_outside_values(nlohmann::json& layer) {
  layer.erase("source");
  for (const auto& [key, list] : layer.items()) {
    for (auto& item : list) {
      if (key == "patches") {
        item = sha256_hex(try_read_file(item.get<std::string>()).value_or(""));
      } else if (key == "pass-env") {
        item = {item, get_variable(item).value_or("")};
      } else if (key == "when") {
        enter_outside_values(item);
      }
    }
  }
}

std::string digest_locked_build(const LockedBuild& build, const Catalog& catalog) {
  nlohmann::json facts = {build.extends, build.cuda.value_or(Version()).text(),
                          build.build_requires, Target{.gpus = build.gpus}.to_json().dump()};
  for (const auto& layer : recipe_layers_of(build, catalog)) {
    nlohmann::json sorted = layer;
    enter_outside_values(sorted);
    if (!sorted.empty()) {
      facts.push_back(std::move(sorted));
    }
  }
  return sha256_hex(facts.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace));
}

class TaskInputs {
 public:
  TaskInputs(const fs::path& root, const std::set<std::string>& not_inputs)
      : root_(root), not_inputs_(not_inputs) {}

  std::string digest(const std::string& typed) const {
    const std::string pattern = fs::path(typed).lexically_normal();
    if (fs::is_regular_file(root_ / pattern)) {
      return to_hex(hash_file(root_ / pattern));
    }
    const auto wildcard =
        fs::exists(root_ / pattern) ? std::string::npos : pattern.find_first_of("*?[");
    const bool is_folder = wildcard == std::string::npos;
    const std::string folder =
        is_folder ? pattern : pattern.substr(0, pattern.rfind('/', wildcard) + 1);
    const std::string rest = replace_all(pattern.substr(folder.size()), "**/", "*");
    const Strings wanted = {rest, rest + (is_folder || rest.ends_with('/') ? "*" : "/*")};
    const auto is_skipped = [&](const std::string& path) {
      const fs::path place = absolute_path(root_ / folder / path);
      return is_no_input(place) || (!fs::is_directory(place) && !matches_any_glob(wanted, path));
    };
    Tree tree = fs::is_directory(root_ / folder)
                    ? scan_tree(root_ / folder, {.skip = is_skipped, .follow_outside_links = true})
                    : Tree();
    // Version control keeps no empty folder, so another checkout may lack it.
    std::erase_if(tree.files,
                  [](const TreeFile& file) { return file.kind == TreeFile::Kind::EmptyFolder; });
    if (tree.files.empty()) {
      throw bad_input(fmt::format("the input `{}` names no file", typed),
                      "paths in `inputs` start at the manifest's folder");
    }
    return tree.digest();
  }

  // The scripts that the command names, also within a shell's line.
  Strings scripts_of(const Strings& command) const {
    Strings words = command;
    append(words, split_words(join(command, " "), " \t\r\n;&|()'\""));
    Strings scripts;
    for (const auto& word : words) {
      const bool is_script =
          (word == command[0] && contains(word, "/")) || matches_any_glob({"*.py", "*.sh"}, word);
      if (std::error_code no_path; is_script && !matches_any_glob({"/usr/*", "/bin/*"}, word) &&
                                   fs::is_regular_file(root_ / word, no_path)) {
        scripts.push_back(fs::path(word).lexically_normal());
      }
    }
    return scripts;
  }

  // For a task that lists no inputs: what else of the project its arguments name, the module after
  // `-m`, and a script that a shell's line runs in some folder.
  Strings named_by(const Strings& command) const {
    Strings candidates(command.begin() + 1, command.end());
    const Strings words = split_words(join(command, " "), " \t\r\n;&|()'\"");
    for (std::size_t i = 1; i < words.size(); ++i) {
      if (words[i - 1] == "-m") {
        const std::string top = words[i].substr(0, words[i].find('.'));
        append(candidates, {top, top + ".py"});
      }
      for (const auto& script : words[i - 1] == "cd" ? words : Strings()) {
        if (matches_any_glob({"*.py", "*.sh"}, script)) {
          candidates.push_back(words[i] + "/" + script);
        }
      }
    }
    Strings named;
    for (const auto& candidate : candidates) {
      const fs::path place = absolute_path(root_ / candidate);
      if (std::error_code no_path; lies_below(place.string(), root_.string()) &&
                                   fs::exists(place, no_path) && !is_no_input(place) &&
                                   (fs::is_regular_file(place) || !files_of(place).files.empty())) {
        named.push_back(place.lexically_relative(root_));
      }
    }
    return named;
  }

 private:
  Tree files_of(const fs::path& folder) const {
    Tree tree = scan_tree(
        folder, {.skip = [&](const std::string& path) { return is_no_input(folder / path); },
                 .names_only = true});
    std::erase_if(tree.files,
                  [](const TreeFile& file) { return file.kind == TreeFile::Kind::EmptyFolder; });
    return tree;
  }

  bool is_no_input(const fs::path& place) const {
    return matches_any_glob({".git", "__pycache__", ".*_cache", "pylock*.toml", ".*.incoming"},
                            place.filename()) ||
           not_inputs_.contains(place.lexically_relative(root_)) ||
           (fs::is_directory(place) &&
            (fs::exists(place / "CACHEDIR.TAG") || fs::exists(place / "pyvenv.cfg")));
  }

  const fs::path& root_;
  const std::set<std::string>& not_inputs_;
};

}  // namespace

Ingredients stack_ingredients(const Lock& resolved, Builds& builds) {
  const BuildContext& context = builds.context();
  const Lock lock = as_its_file_reads(resolved, context.catalog);
  const Target& locked_for = *lock.target;
  Target target = locked_for.declared_part();
  target.system.reset();
  target.arch = locked_for.arch;
  target.python = target.python ? target.python : locked_for.python->truncated(2);
  target.gpus = lock.line || context.options.settings.with_cuda ? locked_for.gpus : target.gpus;
  Ingredients ingredients = {{"format", std::to_string(kTaskKeyFormat)},
                             {"target", target.to_json().dump()}};
  for (const auto& package : lock.packages) {
    ingredients["package " + package.name] = content_of_locked(package, builds);
  }
  for (const auto& build : lock.builds) {
    const std::string& name = build.package.name;
    ingredients["build " + name] = digest_locked_build(build, context.catalog);
    if (build.is_native) {
      ingredients["library " + name] = content_of_locked(build.package, builds);
    }
  }
  if (!lock.builds.empty()) {
    ingredients["switch --with-cuda"] = context.options.settings.with_cuda ? "on" : "off";
    for (const auto& name :
         concatenated(variables_that_shape_builds(), context.options.pass_variables)) {
      if (const auto value = get_variable(name)) {
        ingredients["build variable " + name] = sha256_hex(*value);
      }
    }
  }
  return ingredients;
}

Ingredients task_ingredients(const CellTask& work, const Lock& lock, const fs::path& project_root,
                             const std::set<std::string>& not_inputs) {
  const LoggedCommand command = work.command(lock, {.project = ".", .staging = "/outputs"});
  Ingredients ingredients = {{"command", sha256_hex(command_text(command.arguments))},
                             {"outputs", command_text(work.outputs)}};
  // Only digests, since a value may be a secret.
  for (const auto& [name, value] : command.variables) {
    ingredients["variable " + name] = sha256_hex(value);
  }
  for (const auto& name : work.task.passed_variables) {
    if (const char* value = std::getenv(name.c_str())) {
      ingredients["passed variable " + name] = sha256_hex(value);
    }
  }
  const TaskInputs inputs(project_root, not_inputs);
  Strings paths = work.inputs.empty() ? inputs.named_by(command.arguments) : work.inputs;
  append(paths, inputs.scripts_of(command.arguments));
  for (const auto& path : paths) {
    ingredients["input " + path] = inputs.digest(path);
  }
  return ingredients;
}

}  // namespace sw
