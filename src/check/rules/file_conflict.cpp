#include <fmt/format.h>

#include <algorithm>

#include "check/fixes.hpp"
#include "check/rules.hpp"

namespace sw::check {
namespace {

struct OverwrittenFiles {
  Release survivor;
  Release rival;
  std::string first_file;
  std::size_t count = 0;

  std::string describe(const Finding& /*finding*/) const {
    const std::string others = count > 1 ? " and " + count_of(count - 1, "other file") : "";
    return fmt::format(
        "{} and {} both install {}{}, with different content\n"
        "the one installed last has overwritten the other, and removing either one breaks the "
        "other",
        survivor.display(), rival.display(), first_file, others);
  }
};

struct Conflict {
  Strings paths;
  bool native = false;
};

bool claims_differ(const std::string& path, const python::RecordEntry& one,
                   const python::RecordEntry& other) {
  if (one.hash.empty() || other.hash.empty()) {
    return !path.ends_with("/__init__.py");
  }
  return one.hash != other.hash;
}

// Packages leave tests, examples and scripts at the top level by accident, and nothing imports
// those.
bool is_importable_code(const Package& package, const std::string& path) {
  static const Strings strays = {"tests", "test", "examples", "docs", "scripts", "benchmarks"};
  return path.ends_with(".py") && lies_in(path, package.site) && folder_of(path) != package.site &&
         !contains(strays, split_words(path.substr(package.site.size()), "/").front());
}

// Each package of a namespace may bring such a file, and any one of them serves all.
bool only_marks_namespace(const Installation& installation, const std::string& path,
                          const std::vector<Inventory::Claim>& claims) {
  static constexpr std::uint64_t kLargestNamespaceFile = 1024;
  const auto is_small = [](const Inventory::Claim& claim) {
    return claim.second->size <= kLargestNamespaceFile;
  };
  const auto does_nothing_else = [](const std::string& line) {
    return trim(line).empty() || trim(line).starts_with('#') || contains(line, "extend_path") ||
           contains(line, "declare_namespace");
  };
  return path.ends_with("/__init__.py") && std::ranges::all_of(claims, is_small) &&
         std::ranges::all_of(split_lines(installation.tree.read(path).value_or("")),
                             does_nothing_else);
}

// Whether the file at `path` is no longer the package's, and a root is a module that only this
// package has. The rival's binary then lacks what the root is imported for.
bool has_lost_a_root(const Evidence& evidence, const Package& package, const Package& rival,
                     const std::string& path) {
  const auto row = std::ranges::find(package.record, path, &python::RecordEntry::path);
  const auto lists = [](const Package& each, const std::string& folder) {
    return std::ranges::any_of(
        each.record, [&](const python::RecordEntry& entry) { return lies_in(entry.path, folder); });
  };
  return row->size != evidence.installation.tree.stat(path).size &&
         std::ranges::any_of(evidence.imports.roots(), [&](const Root& root) {
           const std::string folder = path_in(package.site, replace_all(root.name, ".", "/"));
           return root.package == nullptr && lists(package, folder) && !lists(rival, folder);
         });
}

// Returns the one to keep: the GPU build, then what another package requires, then the newer, and
// then the one with more files.
const Package& choose_survivor(const Evidence& evidence, const Package& one, const Package& other) {
  const auto rank = [&](const Package& package) {
    const auto& all = evidence.installation.inventory.packages();
    const bool gpu = package.loading.gpu_by_name && !evidence.installation.target.is_cpu_only();
    return std::tuple(
        gpu,
        std::ranges::count_if(
            all, [&](const Package& each) { return each.requires_package(package.name); }),
        package.version, package.record.size());
  };
  return rank(other) > rank(one) ? other : one;
}

Finding conflict_finding(const Evidence& evidence, const Package& one, const Package& other,
                         const Conflict& conflict) {
  const auto has_lost = [&](const Package& package, const Package& rival) {
    return std::ranges::any_of(conflict.paths, [&](const std::string& path) {
      return is_shared_object_name(leaf_of(path)) &&
             has_lost_a_root(evidence, package, rival, path);
    });
  };
  const Package* wanted = has_lost(one, other) ? &one : nullptr;
  if (has_lost(other, one)) {
    wanted = &other;
  }
  const Package& survivor = wanted != nullptr ? *wanted : choose_survivor(evidence, one, other);
  const Package& rival = &survivor == &one ? other : one;
  const bool harmless =
      wanted == nullptr && survivor.loading.interchangeable && rival.loading.interchangeable;
  const bool breaks = conflict.native && !harmless && survivor.name != rival.name;
  Finding finding{
      .code = {"file-conflict", Topic::Files},
      .severity = breaks ? Severity::Error : Severity::Warning,
      .package = survivor.name,
      .file = conflict.paths.front(),
      .details = OverwrittenFiles{release_of(survivor), release_of(rival),
                                  evidence.show(conflict.paths.front()), conflict.paths.size()},
      .fixes = fix_reinstall(evidence.installation, survivor),
      .involved = {rival.name},
      .subject = rival.name};
  if (finding.fix<Reinstall>() != nullptr && survivor.installer != "conda") {
    finding.fixes.insert(finding.fixes.begin(), Remove{.packages = {rival.name}});
  }
  return finding;
}

}  // namespace

void find_file_conflicts(const Evidence& evidence, Findings& findings) {
  const Installation& installation = evidence.installation;
  using Rivals = std::pair<const Package*, const Package*>;
  std::vector<std::pair<Rivals, Conflict>> conflicts;
  for (const auto& [path, claims] : installation.inventory.contested()) {
    if (only_marks_namespace(installation, path, claims)) {
      continue;
    }
    const auto& [first, first_row] = claims.front();
    const bool native = is_shared_object_name(leaf_of(path));
    for (const auto& [other, row] : claims) {
      if (other == first || !installation.is_judged(path) ||
          !claims_differ(path, *first_row, *row) || !(native || is_importable_code(*first, path))) {
        continue;
      }
      auto known = std::ranges::find(conflicts, Rivals(first, other),
                                     [](const auto& each) { return each.first; });
      if (known == conflicts.end()) {
        known = conflicts.insert(known, {{first, other}, {}});
      }
      known->second.paths.insert(native ? known->second.paths.begin() : known->second.paths.end(),
                                 path);
      known->second.native |= native;
    }
  }
  for (const auto& [rivals, conflict] : conflicts) {
    findings.push_back(conflict_finding(evidence, *rivals.first, *rivals.second, conflict));
  }
}

}  // namespace sw::check
