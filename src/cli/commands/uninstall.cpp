#include "commands/uninstall.hpp"
#include "cli/changing.hpp"
#include "cli/commands.hpp"
#include "cli/manifest_advice.hpp"
#include "cli/options.hpp"
#include "util/ranges.hpp"

namespace sw::cli {
namespace {

int run_uninstall(const Arguments& arguments, Console& console) {
  const Strings names = transformed(arguments.list("names"), [](const std::string& typed) {
    return python::Requirement::parse(typed).name;
  });
  if (names.empty()) {
    throw bad_input("there is nothing to uninstall", "`stackwright list` shows what is installed");
  }
  const install::Session session = open_local_session(arguments, console);
  const install::ChangeOptions options = read_change_options(arguments, session.project());
  const install::ChangeOutcome outcome = commands::uninstall_packages(names, options, session);
  print_change(outcome, options.dry_run, console);
  advise_after_uninstall(outcome, session.project(), console);
  return 0;
}

}  // namespace

CliCommand uninstall_command() {
  using enum Option::Takes;
  return {"uninstall",
          "Remove packages from an environment",
          {{{"names", Many, "NAME...", "The packages to remove"},
            {"--force", Nothing, "",
             "Remove even a vendor's build, such as the torch in an NVIDIA image"},
            {"--break-system-packages", Nothing, "",
             "Allow changes to an externally managed Python (PEP 668)"}},
           environment_options(),
           {prefix_option(), dry_run_option()}},
          run_uninstall,
          {.common = {"--env", "--system", "--dry-run"},
           .examples = {"uninstall flash-attn"},
           .details =
               "Also removes packages that pip, uv or conda installed. Their dependencies stay."}};
}

}  // namespace sw::cli
