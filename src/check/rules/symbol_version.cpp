#include <fmt/format.h>

#include <algorithm>

#include "check/fixes.hpp"
#include "check/loader/preloading.hpp"
#include "check/rules.hpp"

#include "binary/symbol_names.hpp"

namespace sw::check {
namespace {

struct OldLibrary {
  Consequence consequence;
  std::string file;
  FoundLibrary library;
  Strings wanted;       // the newest symbol version of each family
  std::string offered;  // is empty if the library has none of that family
  Strings chain;
  bool is_certain = true;

  std::string describe(const Finding& /*finding*/) const {
    if (!is_certain) {
      return fmt::format(
          "{} needs {} of {}, which not every system with this glibc has\nto be sure, run "
          "`stackwright probe` on the target and pass its output to --target",
          file, join_prose(wanted), library.name);
    }
    return fmt::format("{}: {} needs {}, and {} {}\n{}", consequence.text(), file,
                       join_prose(wanted), library.text(),
                       offered.empty() ? "does not have it" : "ends at " + offered,
                       needed_by_line(chain));
  }
};

// Returns the newest version that the library has in the family of `wanted`.
std::string newest_offered(const Loaded& library, const std::string& wanted) {
  std::vector<std::string_view> offered;
  if (library.remote) {
    offered.assign(library.remote->versions.begin(), library.remote->versions.end());
  } else {
    offered = library.elf()->linkage().versions;
  }
  const auto series = binary::NumberedVersion::try_parse(wanted);
  for (const auto& each : binary::newest_versions(offered)) {
    if (const auto parsed = binary::NumberedVersion::try_parse(each);
        series && parsed && parsed->family == series->family) {
      return each;
    }
  }
  return {};
}

// A package that is too new for the system stands for the library packages that it brings, since
// another build of it would bring others.
const Package& package_to_replace(const Evidence& evidence, const Failure& failure,
                                  const std::vector<Failure>& failures) {
  const Package& culprit = evidence.culprit(failure);
  const auto is_of_system = [&](const Failure& each) {
    return evidence.installation.inventory.owner(each.problem->library->binary) == nullptr;
  };
  if (!culprit.loading.passive || !is_of_system(failure)) {
    return culprit;
  }
  for (const auto& other : failures) {
    const Package& user = evidence.culprit(other);
    if (other.severity == Severity::Error && !other.problem->uncertain && !user.loading.passive &&
        is_of_system(other) && depends_on(evidence.installation, user, culprit)) {
      return user;
    }
  }
  return culprit;
}

}  // namespace

void find_missing_versions(const Evidence& evidence, Findings& findings) {
  const Installation& installation = evidence.installation;
  auto failures = evidence.failures_of(LoadProblem::Kind::Versions);
  // The finding for a package names its newest need, since that is what has to be met.
  const auto newest_need = [](const Failure& failure) {
    std::vector<std::uint64_t> newest;
    for (const auto& wanted : failure.problem->wanted) {
      newest = std::max(newest, binary::NumberedVersion::try_parse(wanted.version)
                                    .value_or(binary::NumberedVersion())
                                    .numbers);
    }
    return std::tuple(!failure.problem->uncertain, failure.severity, newest,
                      failure.attempt->criticality);
  };
  std::ranges::stable_sort(failures, std::greater(), newest_need);
  FindingGroups groups;
  std::set<std::string> too_new;
  for (const auto& failure : failures) {
    const LoadProblem& problem = *failure.problem;
    Finding finding = evidence.begin_finding({"symbol-version", Topic::LibraryVersion}, failure);
    const Package& package = package_to_replace(evidence, failure, failures);
    finding.package = package.name;
    std::erase(finding.involved, package.name);
    if (find_shadow(installation, failure.attempt->result, problem) ||
        (problem.uncertain && too_new.contains(finding.package))) {
      continue;
    }
    const Loaded& library = *problem.library;
    const Strings names = wanted_names(problem);
    const Strings wanted = binary::newest_versions({names.begin(), names.end()});
    const bool of_glibc = wanted.back().starts_with("GLIBC_");
    const std::string offered = of_glibc && library.remote
                                    ? "GLIBC_" + installation.target.glibc.text()
                                    : newest_offered(library, wanted.back());
    if (!problem.uncertain) {
      too_new.insert(finding.package);
    }
    finding.subject = of_glibc ? "glibc" : library.name;
    finding.details = OldLibrary{
        .consequence = evidence.consequence(failure),
        .file = evidence.show(finding.file),
        .library = evidence.found_library(library),
        .wanted = wanted,
        .offered = offered,
        .chain = concatenated(evidence.chain(*failure.attempt, *problem.object), {library.name}),
        .is_certain = !problem.uncertain};
    const Package* provider = installation.inventory.owner(library.binary);
    if (provider != nullptr && provider->name != finding.package) {
      add_once(finding.involved, provider->name);
      finding.fixes = provider->installer == "conda"
                          ? Fixes{Manual{.command = {"conda", "update", "--prefix",
                                                     installation.layout.prefix, provider->name}}}
                          : fix_other_build(installation, {&package, provider});
    } else if (library.via == Loaded::Via::LibraryPath) {
      finding.blame = Blame::Machine;
      finding.fixes = fix_drop_library_path(installation, folder_of(library.path));
    } else {
      finding.fixes =
          fix_other_build(installation, {&package}, "build it on a system as old as the target");
    }
    groups.add(std::move(finding));
  }
  groups.move_to(findings);
}

}  // namespace sw::check
