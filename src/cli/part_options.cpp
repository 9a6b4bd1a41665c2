#include "cli/part_options.hpp"

#include "cli/options.hpp"
#include "python/requirement.hpp"
#include "util/ranges.hpp"

namespace sw::cli {

Options part_options() {
  using enum Option::Takes;
  const Options options = {
      {"--extra", Many, "NAME", "Include this extra"},
      {"--all-extras", Nothing, "", "Include every extra"},
      {"--group", Many, "NAME", "Include this dependency group"},
      {"--all-groups", Nothing, "", "Include every dependency group"},
      {"--no-group", Many, "NAME", "Leave out this dependency group"},
      {"--no-default-groups", Nothing, "", "Leave out the default groups, such as dev"}};
  return grouped("Extras and dependency groups", options);
}

project::PartChoice read_part_options(const Arguments& arguments) {
  const auto names = [&](const std::string& option) {
    return transformed(split_words(join(arguments.list(option), ","), ", "),
                       python::normalize_name);
  };
  return {.named = {names("--extra"), names("--group")},
          .all_extras = arguments.has("--all-extras"),
          .all_groups = arguments.has("--all-groups"),
          .default_groups = !arguments.has("--no-default-groups"),
          .without_groups = names("--no-group")};
}

install::Session open_session_with_parts(const Arguments& arguments, Console& console) {
  const install::Session session = open_session(arguments, console);
  project::Project project = session.project();
  if (project.manifest && !arguments.has("lock")) {
    project.manifest->select(read_part_options(arguments));
  }
  return session.with_project(std::move(project));
}

}  // namespace sw::cli
