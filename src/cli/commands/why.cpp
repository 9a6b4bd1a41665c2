#include <fmt/format.h>

#include "cli/building.hpp"
#include "cli/changing.hpp"
#include "cli/commands.hpp"
#include "cli/options.hpp"
#include "cli/version_json.hpp"
#include "commands/why.hpp"
#include "util/ranges.hpp"

namespace sw::cli {
namespace {

std::string explanation_text(const commands::Explanation& explanation) {
  std::string text = fmt::format("{} [{}]\n", explanation.package.display(), explanation.source);
  for (const auto& reason : explanation.wanted_because) {
    text += fmt::format("  {}\n", reason);
  }
  if (explanation.newer.empty()) {
    return explanation.newer_are_known ? text + "No newer release exists.\n" : text;
  }
  text += "Newer releases that were not chosen:\n";
  for (const auto& rejection : explanation.newer) {
    text += fmt::format("  {}\n", rejection.display());
  }
  return text;
}

Json explanation_json(const commands::Explanation& explanation) {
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

std::string build_explanation_text(const commands::BuildExplanation& explanation) {
  const auto because = [](const std::string& start, const Strings& causes) {
    return causes.empty() ? start + ".\n"
                          : fmt::format("{}, because:\n  {}\n", start, join(causes, "\n  "));
  };
  if (!explanation.last_causes) {
    return "It has not been built from source here yet.\n";
  }
  const Strings& causes = *explanation.last_causes;
  std::string last = "It was last taken from the cache";
  if (explanation.last_was_built) {
    last = causes.empty() ? "It was built from source, for the first time in this project"
                          : "It was last rebuilt";
  }
  std::string text = because(last, causes);
  if (const auto& now = explanation.now) {
    text += now->script && !now->causes.empty() ? because("It would be rebuilt now", now->causes)
                                                : "It is up to date.\n";
  }
  return text;
}

// A constraints file cannot ask for a package, or for a build, so comments say that.
std::string constraints_file_text(const std::vector<project::LearnedConstraint>& all) {
  std::string text;
  for (const auto& learned : all) {
    const python::Requirement& requirement = learned.requirement;
    text += fmt::format("# {}\n", join(split_words(learned.reason), " "));
    if (learned.is_for_build) {
      text += fmt::format("# Use {} as a build constraint.\n", learned.demand());
      continue;
    }
    if (learned.is_added || learned.cuda_major) {
      text += fmt::format("# Also install {}.\n", learned.demand());
    }
    if (!requirement.specifier.empty()) {
      text += fmt::format("{}{}\n", requirement.name, requirement.specifier.text());
    }
  }
  return text;
}

int run_why(const Arguments& arguments, Console& console) {
  if (arguments.has("name") == arguments.has("--constraints")) {
    throw bad_input("`why` needs either a package or --constraints",
                    "for example, `stackwright why torch`");
  }
  const install::Session session = open_session(arguments, console);
  const install::ChangeOptions options = read_change_options(arguments, session.project());
  if (arguments.has("--constraints")) {
    const auto learned = commands::learned_constraints(options, session);
    const Json rows = transformed(learned, &project::LearnedConstraint::to_json);
    console.print(console.wants_json() ? format_json({{"learned", rows}})
                                       : constraints_file_text(learned));
    return 0;
  }
  const std::string name = python::parse_package_name(*arguments.value("name"));
  const commands::Explanation explanation = commands::explain_package(name, options, session);
  std::string text = explanation_text(explanation);
  Json json = explanation_json(explanation);
  if (explanation.build) {
    const commands::BuildExplanation& built = *explanation.build;
    text += build_explanation_text(built);
    json["build"] = built.now ? build_json(*built.now) : Json::object();
    json["build"]["last_causes"] = built.last_causes ? Json(*built.last_causes) : Json();
  }
  console.print(console.wants_json() ? format_json(json) : text);
  return 0;
}

}  // namespace

CliCommand why_command() {
  return {
      "why",
      "Explain why a package has its version, or why it was rebuilt",
      {{{"name", Option::Takes::One, "[NAME]", "The package to explain"},
        {"--constraints", Option::Takes::Nothing, "",
         "Print the version limits that repairs added, as a constraints file for pip or uv"}},
       target_options(),
       environment_options(),
       build_options(),
       index_options()},
      run_why,
      {.common = {"--constraints", "--gpu", "--driver", "--env"},
       .examples = {"why torch", "why --constraints"},
       .details = "Shows what requires the package, and what ruled out each newer release. With "
                  "--gpu or --driver, it explains what would be chosen for that machine."}};
}

}  // namespace sw::cli
