#include "cli/changing.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "cli/building.hpp"
#include "cli/options.hpp"
#include "cli/part_options.hpp"
#include "cli/report_text.hpp"
#include "cli/verifying.hpp"
#include "cli/version_json.hpp"
#include "index/uv/pip_settings.hpp"
#include "project/other_formats.hpp"
#include "python/requirement_line.hpp"
#include "util/fs/files.hpp"
#include "util/ranges.hpp"

namespace sw::cli {
namespace {

Json package_json(const std::string& name, const std::optional<python::Version>& version) {
  return {{"name", name}, {"version", version_json(version)}};
}

python::FileRules read_file_rule_options(const Arguments& arguments) {
  python::FileRules rules;
  rules.prefer_binary = arguments.has("--prefer-binary");
  rules.require_hashes = arguments.has("--require-hashes");
  rules.no_require_hashes = arguments.has("--no-require-hashes");
  rules.allow_only(arguments.list("--no-binary"), arguments.list("--only-binary"));
  return rules;
}

// Returns the files by package.
Json print_restored(const std::vector<env::RestoredFiles>& restored, bool dry_run,
                    Console& console) {
  Json paths = Json::object();
  for (const auto& each : restored) {
    console.status(fmt::format("{} {} of {}", dry_run ? "Would restore" : "Restored",
                               count_of(each.paths.size(), "missing or truncated file"),
                               each.package));
    paths[each.package] = each.paths;
  }
  return paths;
}

void add_project_requests(project::Requests& requests, const Arguments& arguments) {
  const Strings extras = split_words(join(arguments.list("--extra"), ","), ", ");
  std::optional<fs::path> pyproject;
  for (const fs::path file : arguments.list("--requirement")) {
    project::refuse_other_format(file);
    if (file.extension() != ".toml") {
      requests.add_requirements_file(file, read_fetcher(arguments));
    } else if (file.filename().string().starts_with("pylock")) {
      throw bad_input(
          fmt::format("{} is a lock, not a requirements file", file.string()),
          fmt::format("install it with `stackwright sync {}`", shell_quote(file.string())));
    } else {
      pyproject = file;
      requests.add_pyproject(file, extras, arguments.has("--all-extras"));
    }
  }
  if (!pyproject && (!extras.empty() || arguments.has("--all-extras"))) {
    throw bad_input("--extra and --all-extras need `-r pyproject.toml`",
                    "for a package, write its extras in brackets: 'name[extra]'");
  }
  for (const auto& group : arguments.list("--group")) {
    const auto colon = group.rfind(':');
    requests.add_dependency_group(colon == std::string::npos ? pyproject.value_or("pyproject.toml")
                                                             : fs::path(group.substr(0, colon)),
                                  group.substr(colon + 1));
  }
}

Options change_options() {
  using enum Option::Takes;
  const Options options = {
      {"--exact", Nothing, "",
       "Remove every package that is not needed, including pip and what it installed"},
      {"--reinstall", Nothing, "", "Reinstall the packages, overwriting edited files"},
      {"--reinstall-package", Many, "NAME", "Reinstall only this package"},
      {"--force", Nothing, "",
       "Replace a vendor's build (such as the torch in an NVIDIA image) or a hand-edited lock"},
      {"--compile-bytecode", Nothing, "", "Compile .pyc files now, not on first import"},
      {"--break-system-packages", Nothing, "",
       "Allow changes to an externally managed Python (PEP 668)"}};
  return grouped("Installing", options);
}

Options checking_options() {
  Options options = {{"--no-check", Option::Takes::Nothing, "",
                      "Install without checking that the result will run"},
                     allow_option(),
                     import_option()};
  std::ranges::copy(verify_options(), std::back_inserter(options));
  return grouped("Checking", options);
}

}  // namespace

Options upgrade_options() {
  using enum Option::Takes;
  const Options options = {
      {"-U,--upgrade", Nothing, "", "Upgrade to the newest versions that run on the target"},
      {"-P,--upgrade-package", Many, "NAME", "Upgrade only this package"},
      {"--switch-index", Nothing, "",
       "Let an upgraded package come from a different index than before"}};
  return grouped("Upgrading", options);
}

std::vector<Options> with_lock_options(Options own) {
  return {std::move(own),  target_options(), upgrade_options(),
          build_options(), index_options(),  {dry_run_option()}};
}

std::vector<Options> with_change_options(Options own) {
  return {std::move(own),    target_options(),  environment_options(), {prefix_option()},
          upgrade_options(), change_options(),  checking_options(),    build_options(),
          index_options(),   {dry_run_option()}};
}

install::ChangeOptions read_change_options(const Arguments& arguments,
                                           const project::Project& project) {
  if (arguments.has("--switch-index") && !arguments.has("--upgrade") &&
      arguments.list("--upgrade-package").empty()) {
    throw bad_input("--switch-index applies only to packages that are being upgraded",
                    "add --upgrade-package NAME, or --upgrade");
  }
  return {.target = read_target_options(arguments, project.catalog),
          .environment = read_environment_options(arguments),
          .keep = {.exact = arguments.has("--exact"),
                   .force = arguments.has("--force"),
                   .reinstall = arguments.has("--reinstall"),
                   .reinstall_packages =
                       transformed(arguments.list("--reinstall-package"), python::normalize_name)},
          .parts = read_part_options(arguments),
          .build = read_build_options(arguments, project),
          .locked = arguments.has("--locked"),
          .upgrade = arguments.has("--upgrade"),
          .upgrade_packages = arguments.list("--upgrade-package"),
          .switch_index = arguments.has("--switch-index"),
          .dry_run = arguments.has("--dry-run"),
          .verify = read_verify(arguments),
          .editable = !arguments.has("--no-editable"),
          .compile_bytecode = arguments.has("--compile-bytecode"),
          .break_system_packages =
              arguments.has("--break-system-packages") ||
              index::is_switched_on(index::PipSettings::read().value("break-system-packages"))};
}

Options request_options() {
  using enum Option::Takes;
  const Options options = {
      {"requirements", Many, "[REQ...]",
       "Packages, written as for pip: torch==2.5.1, ./ops or a URL"},
      {"-r,--requirement", Many, "FILE",
       "Read packages from a requirements file or a pyproject.toml"},
      {"-c,--constraint", Many, "FILE", "Limit versions with a constraints file"},
      {"-e,--editable", Many, "PATH", "Install a local project in editable mode"},
      {"--extra", Many, "NAME", "Include this extra of the pyproject.toml given with -r"},
      {"--all-extras", Nothing, "", "Include every extra of the pyproject.toml given with -r"},
      {"--group", Many, "[FILE:]NAME", "Include this dependency group of a pyproject.toml"},
      {"--no-binary", Many, "NAMES",
       "Build these packages from their sdists (:all: means every package)"},
      {"--only-binary", Many, "NAMES",
       "Use only wheels for these packages (:all: means every package)"},
      {"--prefer-binary", Nothing, "", "Prefer an older wheel to a newer sdist"},
      {"--require-hashes", Nothing, "", "Require an exact version and a hash for every package"},
      {"--no-require-hashes", Nothing, "", "Allow a mix of requirements with and without hashes"},
      {"-C,--config-settings", Many, "KEY=VALUE",
       "Pass a setting to the build backends of the packages named on the command line"}};
  return grouped("Requirements", options);
}

project::Requests read_requests(const Arguments& arguments, Console& console) {
  project::Requests requests{.indexes = read_index_options(arguments),
                             .file_rules = read_file_rule_options(arguments)};
  for (const auto& text : arguments.list("requirements")) {
    if (fs::is_regular_file(text)) {
      project::refuse_other_format(text);
    }
    if (text.ends_with(".txt")) {
      throw bad_input(
          fmt::format("{} is a file name, not a package", text),
          fmt::format("to install the packages that it lists, use `-r {}`", shell_quote(text)));
    }
    requests.requirements.push_back(requests.parse_requirement(text, fs::current_path()));
  }
  for (const auto& path : arguments.list("--editable")) {
    requests.requirements.push_back(python::Requirement::parse_editable(path, fs::current_path()));
  }
  for (auto& requirement : requests.requirements) {
    for (const auto& setting : arguments.list("--config-settings")) {
      python::add_config_setting(requirement, setting);
    }
  }
  add_project_requests(requests, arguments);
  for (const auto& requirement : requests.requirements) {
    const auto folder = requirement.local_path();
    if (folder && fs::is_directory(*folder) && fs::exists(*folder / "pyproject.toml")) {
      requests.add_requires_python(*folder / "pyproject.toml");
    }
  }
  for (const auto& file : arguments.list("--constraint")) {
    requests.add_constraints_file(file, read_fetcher(arguments));
  }
  for (const auto& warning : requests.warnings) {
    console.warning(warning);
  }
  return requests;
}

Json lock_summary_json(const project::Lockfile& lock) {
  Json packages = Json::array();
  for (const auto& package : lock.packages) {
    packages.push_back(package_json(package.name, package.version));
    if (package.is_prebuilt()) {
      packages.back()["publisher"] = package.publisher;
    }
  }
  for (const auto& build : lock.builds) {
    if (build.is_native) {
      packages.push_back(package_json(build.package.name, build.package.version));
    }
  }
  target::TargetSpec target = lock.target.value_or(target::TargetSpec());
  target.system.reset();
  return {{"target", target.to_json()},
          {"cuda", lock.cuda_series ? Json(lock.cuda_series->cuda) : Json()},
          {"cudnn", lock.cuda_series ? Json(lock.cuda_series->cudnn) : Json()},
          {"driver_needed", version_json(lock.driver_needed)},
          {"packages", packages}};
}

Json describe_change(const install::ChangeOutcome& outcome, bool dry_run, Console& console) {
  Json added = Json::array();
  Json removed = Json::array();
  std::multimap<std::string, std::string> lines;
  const auto enter = [&](char sign, const std::string& name,
                         const std::optional<python::Version>& version) {
    (sign == '+' ? added : removed).push_back(package_json(name, version));
    lines.emplace(name, fmt::format(" {} {}{}", sign, name, version ? "==" + version->text() : ""));
  };
  for (const auto& package : outcome.plan.remove) {
    enter('-', package.metadata.name, package.metadata.version);
  }
  for (const auto& addition : outcome.plan.add) {
    enter('+', addition.package.name, addition.package.version);
  }
  for (const auto& package : outcome.plan.native.remove) {
    enter('-', package.name, python::Version::try_parse(package.version));
  }
  for (const auto& name : outcome.plan.native.add) {
    enter('+', name, outcome.lock.find_build(name)->package.version);
  }
  for (const auto& package : outcome.plan.native.prebuilt) {
    enter('+', package.name, python::Version::try_parse(package.version));
  }
  const std::string place = display_path(outcome.prefix);
  Json restored = print_restored(outcome.plan.restored, dry_run, console);
  restored.update(print_restored(outcome.plan.native.restored, dry_run, console));
  if (outcome.was_moved && dry_run) {
    console.status(
        fmt::format("Would rewrite the scripts of {}, which was moved or copied", place));
  }
  if (lines.empty()) {
    if (restored.empty() && !outcome.was_moved) {
      console.status(fmt::format("Nothing to change in {}", place));
    }
  } else if (added.empty()) {
    console.status(fmt::format("{} {} from {}", dry_run ? "Would remove" : "Removed",
                               count_of(removed.size(), "package"), place));
  } else {
    console.status(fmt::format("{} {} into {}", dry_run ? "Would install" : "Installed",
                               count_of(added.size(), "package"), place));
  }
  for (const auto& [name, line] : lines) {
    console.status(line);
  }
  Json result = {{"environment", outcome.prefix.string()}, {"dry_run", dry_run}};
  result.update(lock_summary_json(outcome.lock));
  result.update({{"added", added}, {"removed", removed}, {"restored", restored}});
  result["check"] = outcome.report ? report_json(*outcome.report) : Json();
  result["repair"] = {
      {"learned", transformed(outcome.lock.learned, &project::LearnedConstraint::to_json)},
      {"solves", outcome.repair.solves},
      {"probes", outcome.repair.probes},
      {"discarded_bytes", outcome.repair.discarded_bytes},
      {"discarded_large_wheels", outcome.repair.discarded_large_wheels}};
  result["builds"] = transformed(outcome.builds, build_json);
  return result;
}

void print_change(const install::ChangeOutcome& outcome, bool dry_run, Console& console) {
  const Json result = describe_change(outcome, dry_run, console);
  if (console.wants_json()) {
    console.print_json(result);
  } else {
    console.print(pending_builds_text(outcome.builds));
  }
}

}  // namespace sw::cli
