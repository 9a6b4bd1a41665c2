#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "cli/columns.hpp"
#include "cli/commands.hpp"
#include "cli/options.hpp"
#include "cli/version_json.hpp"
#include "commands/list.hpp"
#include "util/fs/files.hpp"
#include "util/ranges.hpp"

namespace sw::cli {
namespace {

using commands::ListedPackage;

Json listed_json(const ListedPackage& package) {
  return {{"name", package.name},
          {"version", package.version},
          {"latest", version_json(package.latest)},
          {"installer", package.installer},
          {"native", package.is_native},
          {"editable", package.editable_folder ? Json(package.editable_folder->string()) : Json()},
          {"requested", package.is_requested},
          {"requires", transformed(package.requirements, &python::Requirement::display)}};
}

std::string listed_table(const std::vector<ListedPackage>& packages) {
  std::vector<Strings> rows = {{"package", "version", "latest", "installer", "editable"}};
  for (const auto& each : packages) {
    rows.push_back({each.name, each.version, each.latest ? each.latest->text() : "", each.installer,
                    each.editable_folder ? display_path(*each.editable_folder) : ""});
  }
  for (std::size_t column = rows[0].size(); column-- > 0;) {
    if (std::all_of(rows.begin() + 1, rows.end(), [&](auto& row) { return row[column].empty(); })) {
      for (auto& row : rows) {
        row.erase(row.begin() + static_cast<std::ptrdiff_t>(column));
      }
    }
  }
  return align_columns(rows);
}

class PackageTree {
 public:
  explicit PackageTree(const std::vector<ListedPackage>& packages) : packages_(packages) {}

  std::string text() && {
    for (const auto& package : packages_) {
      if (package.is_requested) {
        add(package, "", "");
      }
    }
    // Packages that only need each other have no top.
    for (const auto& package : packages_) {
      if (!shown_.contains(package.name)) {
        add(package, "", "");
      }
    }
    return text_ + (has_repeats_ ? "(*) Its dependencies are shown above.\n" : "");
  }

 private:
  void add(const ListedPackage& package, const std::string& remark, const std::string& indent) {
    const bool is_repeat = !shown_.insert(package.name).second && !package.requirements.empty();
    has_repeats_ = has_repeats_ || is_repeat;
    text_ += fmt::format("{} {}{}{}{}\n", package.name, package.version, remark,
                         package.latest ? fmt::format(" (latest {})", package.latest->text()) : "",
                         is_repeat ? " (*)" : "");
    if (is_repeat) {
      return;
    }
    for (const auto& requirement : package.requirements) {
      const bool is_last = &requirement == &package.requirements.back();
      text_ += indent + (is_last ? "└── " : "├── ");
      const std::string range =
          requirement.specifier.empty() ? "" : fmt::format(" [{}]", requirement.specifier.text());
      if (const auto* needed = find_by(packages_, requirement.name, &ListedPackage::name)) {
        add(*needed, range, indent + (is_last ? "    " : "│   "));
      } else {
        text_ += fmt::format("{}{} (not installed)\n", requirement.name, range);
      }
    }
  }

  const std::vector<ListedPackage>& packages_;
  std::set<std::string> shown_;
  std::string text_;
  bool has_repeats_ = false;
};

int run_list(const Arguments& arguments, Console& console) {
  const bool wants_outdated = arguments.has("--outdated");
  const bool wants_tree = arguments.has("--tree") && !console.wants_json();
  const install::Session session =
      wants_outdated ? open_session(arguments, console) : open_local_session(arguments, console);
  std::vector<ListedPackage> packages = commands::list_packages(
      wants_outdated ? commands::Listing::WithLatest : commands::Listing::Installed,
      {.target = read_target_options(arguments, session.catalog()),
       .environment = read_environment_options(arguments)},
      session);
  if (wants_outdated && !wants_tree) {
    std::erase_if(packages, [](const ListedPackage& each) { return !each.latest; });
  }
  if (console.wants_json()) {
    console.print_json(transformed(packages, listed_json));
  } else if (packages.empty()) {
    console.status(wants_outdated ? "No newer release fits the target" : "Nothing is installed");
  } else {
    console.print(wants_tree ? PackageTree(packages).text() : listed_table(packages));
  }
  return 0;
}

}  // namespace

CliCommand list_command() {
  using enum Option::Takes;
  return {"list",
          "List the installed packages",
          {{{"--tree", Nothing, "", "Show the dependency tree"},
            {"--outdated", Nothing, "",
             "List only packages with a newer release that runs on the target"}},
           environment_options(),
           {prefix_option()},
           target_options(),
           index_options()},
          run_list,
          {.common = {"--tree", "--outdated", "--env", "--system"},
           .examples = {"list --tree", "list --outdated"}}};
}

}  // namespace sw::cli
