#include <fmt/format.h>

#include "cli/commands.hpp"
#include "cli/options.hpp"
#include "cli/version_json.hpp"
#include "workflow/inquiry.hpp"

namespace sw {
namespace {

std::string explanation_text(const Explanation& explanation) {
  std::string text = fmt::format("{} [{}]\n", explanation.package.display(), explanation.source);
  for (const auto& reason : explanation.wanted_because) {
    text += fmt::format("  {}\n", reason);
  }
  if (explanation.newer.empty()) {
    return explanation.newer_are_known ? text + "No newer release exists.\n" : text;
  }
  text += "Passed over:\n";
  for (const auto& rejection : explanation.newer) {
    text += fmt::format("  {}\n", rejection.display());
  }
  return text;
}

Json explanation_json(const Explanation& explanation) {
  Json rejected = Json::array();
  for (const auto& rejection : explanation.newer) {
    for (const auto& version : rejection.versions) {
      rejected.push_back({{"version", version}, {"reason", rejection.reason}});
    }
  }
  return {{"name", explanation.package.name},
          {"version", version_json(explanation.package.version)},
          {"source", explanation.source},
          {"wanted_because", explanation.wanted_because},
          {"rejected", rejected}};
}

int run_why(const Arguments& arguments, Console& console) {
  if (!arguments.has("name")) {
    throw bad_input("`why` needs a package", "as in `stackwright why torch`");
  }
  const Project project = read_project(arguments);
  const Explanation explanation = explain_choice(
      parse_package_name(*arguments.value("name")), read_target_options(arguments, project.catalog),
      read_environment_options(arguments), read_source_options(arguments), project, console);
  console.print(console.wants_json() ? format_json(explanation_json(explanation))
                                     : explanation_text(explanation));
  return 0;
}

}  // namespace

CliCommand why_command() {
  return {"why",
          "Say why a package has its version, and what ruled out each newer one",
          {{{"name", Option::Takes::One, "NAME", "The package"}},
           target_options(),
           environment_options(),
           index_options()},
          run_why};
}

}  // namespace sw
