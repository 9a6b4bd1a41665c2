#include <fmt/format.h>

#include "cli/changing.hpp"
#include "cli/commands.hpp"
#include "cli/manifest_requests.hpp"
#include "cli/options.hpp"
#include "index/configured_requests.hpp"
#include "install/target/python_choice.hpp"
#include "project/pyproject.hpp"
#include "project/uv_table.hpp"
#include "util/fs/files.hpp"
#include "util/fs/tentative_edit.hpp"
#include "util/toml_edit/toml_editor.hpp"
#include "util/toml_writer.hpp"

namespace sw::cli {
namespace {

// `declared` is what the pyproject.toml that is to hold the manifest asks for, if one is.
Json first_manifest(const Arguments& arguments,
                    const std::optional<project::DeclaredProject>& declared, Console& console) {
  const project::Project project = read_project(arguments);
  const install::TargetOptions options = read_target_options(arguments, project.catalog);
  target::TargetSpec target = options.flags;
  if (!options.name_or_file.empty()) {
    target.fill_from(target::TargetSpec::read_file(options.name_or_file, project.catalog));
  }
  project::Requests requests = read_requests(arguments, console);
  index::settle_hash_checking(requests, {});
  const python::Specifier requires_python =
      declared ? declared->requires_python : requests.requires_python;
  const auto pinned = declared && !options.python_executable ? declared->python : std::nullopt;
  if (pinned) {
    target.fill_from(
        target::TargetSpec{.python = pinned}.from(target::Origin::declared(".python-version")));
  }
  const host::LocalHost host(project.catalog);
  target::TargetSpec here = target;
  here.fill_from(host.system());
  const install::PythonRequest request{options.python_executable,
                                       install::PythonPreference::of_project(requires_python)};
  const target::Target resolved = install::resolve_target(here, request, host).target;
  install::require_python(requires_python, resolved.python);
  // The manifest gets only what was declared, so the rest of this machine is not announced.
  target.python = resolved.python;
  target.origins[target::Field::Python] = resolved.origins.at(target::Field::Python);
  install::announce_target(target, console);

  Json manifest = {{"format", 1}, {"python", resolved.python.truncated(2).text()}};
  Strings warnings;
  manifest.update(manifest_keys_of(requests, warnings));
  if (declared) {
    manifest.erase("requires");
  }
  if (pinned == resolved.python.truncated(2)) {
    manifest.erase("python");
  }
  if (arguments.has("--no-vendor-indexes")) {
    manifest["vendor-indexes"] = false;
  }
  requests.indexes.add_weaker(requests.project_indexes);
  project::drop_named_credentials(requests.indexes, requests.uv_tables);
  if (const Json indexes = requests.indexes.to_json(requests.written_urls, warnings);
      !indexes.empty()) {
    manifest["indexes"] = indexes;
  }
  if (const Json table = project::uv_table_for_manifest(requests.uv_tables, warnings);
      !table.empty()) {
    manifest["uv"] = table;
  }
  for (const auto& warning : warnings) {
    console.warning(warning);
  }
  target.python.reset();
  target.system.reset();
  Json values = target.to_json();
  for (std::size_t i = 0; target.gpus && i < target.gpus->size(); ++i) {
    const gpu::Gpu& gpu = target.gpus->at(i);
    if (std::ranges::find(project.catalog.gpus(), gpu) != project.catalog.gpus().end()) {
      values["gpus"][i] = gpu.name;
    }
  }
  if (!values.empty()) {
    manifest["targets"]["default"] = values;
  }
  return manifest;
}

// Requirements on the command line are for a stackwright.toml, since nothing is copied into a
// pyproject.toml.
bool joins_pyproject(const Arguments& arguments, Console& console) {
  const auto pyproject = project::Pyproject::in_folder(fs::current_path());
  if (!pyproject || !(pyproject->project() || pyproject->dependency_groups() ||
                      pyproject->uv_setting("workspace") || pyproject->tool("poetry"))) {
    return false;
  }
  const Strings requests = {"requirements", "--requirement", "--editable", "--group"};
  if (std::ranges::any_of(requests, [&](const auto& key) { return arguments.has(key); })) {
    console.note(
        "to use your pyproject.toml instead of a separate stackwright.toml, run `init` with no "
        "packages or files");
    return false;
  }
  return true;
}

std::string manifest_text(const Json& manifest, bool is_pyproject) {
  std::string text =
      format_toml(is_pyproject ? Json{{"tool", {{"stackwright", manifest}}}} : manifest);
  if (!manifest.contains("targets")) {
    text += fmt::format(
        "\n# With no target, packages are chosen for this machine. To choose for another:\n# "
        "[{}targets.cluster]\n# gpus = [\"A100\", \"H100\"]\n# driver = \"535.183.01\"\n",
        is_pyproject ? "tool.stackwright." : "");
  }
  return text;
}

int run_init(const Arguments& arguments, Console& console) {
  if (const auto existing = project::ManifestFile::in_folder(fs::current_path())) {
    throw bad_input(existing->is_pyproject ? "pyproject.toml already has [tool.stackwright]"
                                           : "stackwright.toml already exists",
                    "edit it, and run `stackwright sync`");
  }
  std::optional<project::DeclaredProject> declared;
  if (joins_pyproject(arguments, console)) {
    declared = project::DeclaredProject::read(fs::current_path());
  }
  const Json manifest = first_manifest(arguments, declared, console);
  const std::string text = manifest_text(manifest, declared.has_value());
  const bool dry_run = arguments.has("--dry-run");
  if (!dry_run && declared) {
    const std::string file(project::Pyproject::kFileName);
    TomlEditor editor(read_small_file(file), file);
    editor.append_tables(text);
    rewrite_users_file(file, editor.text());
    console.status(fmt::format("Added [tool.stackwright] to {}", file));
  } else if (!dry_run) {
    replace_file(project::Manifest::kFileName, text);
    console.status(fmt::format("Wrote {}", project::Manifest::kFileName));
  }
  if (console.wants_json()) {
    console.print_json(manifest);
  } else if (dry_run) {
    console.print(text);
  }
  return 0;
}

}  // namespace

CliCommand init_command() {
  return {"init",
          "Start a project, in stackwright.toml or in your pyproject.toml",
          {request_options(), target_options(), index_options(), {dry_run_option()}},
          run_init,
          {.common = {"--requirement", "--index-url", "--gpu", "--driver", "--python"},
           .examples = {"init torch torchvision --gpu A100 --driver 535",
                        "init -r requirements.txt --gpu H100"},
           .details = "Beside a pyproject.toml, and with no packages or files, it adds "
                      "[tool.stackwright] to that file. Otherwise it writes stackwright.toml. It "
                      "installs nothing: run `stackwright sync` next."}};
}

}  // namespace sw::cli
