
#include "commands/install.hpp"
#include "cli/changing.hpp"
#include "cli/commands.hpp"
#include "cli/manifest_advice.hpp"
#include "cli/options.hpp"
#include "index/configured_requests.hpp"
#include "index/uv/uv_restrictions.hpp"

namespace sw::cli {
namespace {

int run_install(const Arguments& arguments, Console& console) {
  const auto project = std::make_shared<const project::Project>(read_project(arguments));
  project::Requests requests = read_requests(arguments, console);
  python::FileRules rules = index::uv_file_rules(requests.uv_tables);
  rules.add(requests.file_rules);
  requests.file_rules = rules;
  // A target alone moves an existing environment to it.
  const Strings enough = {"--requirement", "--group", "--gpu",       "--driver",
                          "--glibc",       "--cuda",  "--reinstall", "--reinstall-package"};
  if (requests.requirements.empty() &&
      std::ranges::none_of(enough, [&](const auto& key) { return arguments.has(key); })) {
    throw bad_input("there is nothing to install",
                    "name packages, as in `stackwright install torch --gpu H100`, or run "
                    "`stackwright sync` to install a project");
  }
  install::ChangeOptions options = read_change_options(arguments, *project);
  options.without_dependencies = arguments.has("--no-deps");
  index::SourceOptions sources = read_source_options(arguments, *project);
  const project::Requests& configured = sources.configured->get();
  index::settle_hash_checking(requests, configured);
  sources.indexes = requests.indexes;
  sources.project_indexes = requests.project_indexes;
  sources.uv_tables = requests.uv_tables;
  if (project->manifest) {
    sources.indexes.add_weaker(project->manifest->indexes);
  }
  sources.indexes.add_weaker(configured.indexes);
  const install::Session session(project, sources, console);
  const install::ChangeOutcome outcome = commands::install_packages(requests, options, session);
  print_change(outcome, options.dry_run, console);
  advise_after_install(outcome, requests.requirements, *project, console);
  return 0;
}

}  // namespace

CliCommand install_command() {
  Options own = request_options();
  own.push_back({"--no-deps", Option::Takes::Nothing, "", "Do not install dependencies"});
  return {"install",
          "Install packages, in versions that work on your GPU and driver",
          with_change_options(own),
          run_install,
          {.common = {"--requirement", "--constraint", "--editable", "--env", "--system",
                      "--upgrade", "--dry-run", "--allow", "--no-check", "--index-url", "--gpu",
                      "--driver", "--python"},
           .examples = {"install torch torchvision --gpu H100 --driver 570",
                        "install -r requirements.txt", "install --upgrade transformers --dry-run"},
           .details = "Creates the environment if there is none. The result is checked before "
                      "anything changes, and if an import would fail, other versions are tried. "
                      "Without --gpu and --driver, the target is the project's, else the one that "
                      "the environment was installed for, else this machine."}};
}

}  // namespace sw::cli
