#include <fmt/format.h>

#include "cli/commands.hpp"
#include "cli/options.hpp"
#include "cli/version_json.hpp"
#include "commands/compat.hpp"
#include "util/ranges.hpp"

namespace sw::cli {
namespace {

std::string source_name(const resolve::Survey::FittingRelease& release) {
  if (!release.place.empty()) {
    return release.place;
  }
  if (release.from_vendor) {
    return "vendor";
  }
  return release.from_source ? "sdist" : "index";
}

Json release_json(const resolve::Survey::FittingRelease& release) {
  return {{"version", release.build.without_local().text()},
          {"variant", release.build.local().empty() ? Json() : Json(release.build.local())},
          {"from", source_name(release)},
          {"cuda", version_json(release.facts.cuda)},
          {"cudnn", version_json(release.facts.cudnn)},
          {"driver_needed", version_json(release.driver_needed)}};
}

std::string release_table(const std::vector<resolve::Survey::FittingRelease>& releases) {
  const auto shown = [](const std::optional<python::Version>& version) {
    return version ? version->text() : "-";
  };
  constexpr std::string_view kRow = "{:<18}{:<8}{:<7}{:<12}{}\n";
  std::string table = fmt::format(kRow, "version", "from", "CUDA", "cuDNN", "driver");
  for (const auto& release : releases) {
    table += fmt::format(kRow, release.build.text(), source_name(release),
                         shown(release.facts.cuda), shown(release.facts.cudnn),
                         release.driver_needed ? ">=" + release.driver_needed->text() : "-");
  }
  return table;
}

int run_compat(const Arguments& arguments, Console& console) {
  if (!arguments.has("name")) {
    throw bad_input("`compat` needs a package",
                    "for example, `stackwright compat torch --gpu V100`");
  }
  const install::Session session = open_session(arguments, console);
  const auto releases =
      commands::find_fitting_releases(python::Requirement::parse(*arguments.value("name")),
                                      read_target_options(arguments, session.catalog()), session);
  console.print(console.wants_json() ? format_json(transformed(releases, release_json))
                                     : release_table(releases));
  return 0;
}

}  // namespace

CliCommand compat_command() {
  return {"compat",
          "List the releases of a package that run on a given GPU and driver",
          {{{"name", Option::Takes::One, "NAME", "The package, with an optional version range"}},
           target_options(),
           index_options()},
          run_compat,
          {.common = {"--gpu", "--driver", "--python"},
           .examples = {"compat torch --gpu V100 --driver 535"},
           .details = "The newest release comes first. Exits 1 if none fits."}};
}

}  // namespace sw::cli
