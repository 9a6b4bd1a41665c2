// `add` and `remove`.

#include <fmt/format.h>

#include "cli/changing.hpp"
#include "cli/commands.hpp"
#include "cli/options.hpp"
#include "commands/edit_project.hpp"
#include "util/fs/files.hpp"

namespace sw::cli {
namespace {

std::vector<Options> with_edit_options(Options own) {
  using enum Option::Takes;
  own.insert(own.end(),
             {{"--optional", One, "EXTRA", "Edit this extra of the pyproject.toml"},
              {"--group", One, "NAME", "Edit this dependency group of the pyproject.toml"},
              {"--dev", Nothing, "", "Same as --group dev"},
              {"--no-sync", Nothing, "", "Update the lock, but not the environment"}});
  return with_change_options(std::move(own));
}

commands::ProjectEdit read_edit(const Arguments& arguments, Console& console) {
  project::ProjectParts part;
  if (const auto extra = arguments.value("--optional")) {
    part.extras.push_back(python::parse_package_name(*extra));
  }
  if (const auto group = arguments.value("--group")) {
    part.groups.push_back(python::parse_package_name(*group));
  }
  if (arguments.has("--dev")) {
    add_once(part.groups, "dev");
  }
  if (part.singly().size() > 1) {
    throw bad_input("--optional, --group and --dev cannot be combined", "use only one of them");
  }
  return {.part = part, .syncs = !arguments.has("--no-sync"), .reopen = [&] {
            return open_session(arguments, console);
          }};
}

int run_edit(const commands::ProjectEdit& edit, const Arguments& arguments, Console& console) {
  const install::Session session = open_local_session(arguments, console);
  const install::ChangeOptions options = read_change_options(arguments, session.project());
  const commands::EditOutcome outcome = commands::edit_project(edit, options, session);
  const std::string file = display_path(outcome.file);
  const std::string verb = options.dry_run ? "Would edit " : "Edited ";
  console.status(outcome.is_changed ? verb + file : file + " needs no change");
  if (outcome.synced) {
    print_change(*outcome.synced, options.dry_run, console);
  } else if (console.wants_json()) {
    console.print_json({{"file", outcome.file.string()}, {"changed", outcome.is_changed}});
  }
  return 0;
}

int run_add(const Arguments& arguments, Console& console) {
  project::Requests requests;
  for (const auto& text : arguments.list("requirements")) {
    requests.requirements.push_back(requests.parse_requirement(text, fs::current_path()));
  }
  for (const auto& path : arguments.list("--editable")) {
    requests.requirements.push_back(python::Requirement::parse_editable(path, fs::current_path()));
  }
  for (const auto& file : arguments.list("--requirement")) {
    requests.add_requirements_file(file, read_fetcher(arguments));
  }
  const project::IndexChoice& indexes = requests.indexes;
  if (!requests.constraints.empty() || !indexes.urls().empty() || indexes.no_index ||
      !requests.file_rules.formats().empty()) {
    throw bad_input("`add` copies only requirements, but these files also contain pip options",
                    "move their index URLs, constraints, --no-binary and --only-binary to the "
                    "project's settings first");
  }
  if (requests.requirements.empty()) {
    throw bad_input("there is nothing to add", "name packages, as in `stackwright add torch`");
  }
  commands::ProjectEdit edit = read_edit(arguments, console);
  edit.installs_part = true;
  edit.change = [&](project::RequirementEditor& editor) {
    for (const auto& requirement : requests.requirements) {
      editor.add(requirement, requests.written_urls);
    }
  };
  return run_edit(edit, arguments, console);
}

int run_remove(const Arguments& arguments, Console& console) {
  if (!arguments.has("requirements")) {
    throw bad_input("there is nothing to remove",
                    "name packages, as in `stackwright remove torch`");
  }
  commands::ProjectEdit edit = read_edit(arguments, console);
  edit.change = [&](project::RequirementEditor& editor) {
    for (const auto& typed : arguments.list("requirements")) {
      editor.remove(typed);
    }
  };
  return run_edit(edit, arguments, console);
}

}  // namespace

CliCommand add_command() {
  using enum Option::Takes;
  return {"add",
          "Add packages to the project, then lock and sync",
          with_edit_options(
              {{"requirements", Many, "REQ...",
                "Packages, written as for pip: 'torch>=2.5', ./ops or a URL"},
               {"-r,--requirement", Many, "FILE", "Add every package in a requirements file"},
               {"-e,--editable", Many, "PATH", "Install a local project in editable mode"}}),
          run_add,
          {.common = {"--requirement", "--editable", "--optional", "--group", "--dev", "--no-sync",
                      "--dry-run"},
           .examples = {"add 'transformers>=4.45'", "add --dev pytest"}}};
}

CliCommand remove_command() {
  return {"remove",
          "Remove packages from the project, then lock and sync",
          with_edit_options(
              {{"requirements", Option::Takes::Many, "NAME...", "The packages to remove"}}),
          run_remove,
          {.common = {"--optional", "--group", "--dev", "--no-sync", "--dry-run"},
           .examples = {"remove torchvision"}}};
}

}  // namespace sw::cli
