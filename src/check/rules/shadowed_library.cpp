#include <fmt/format.h>

#include <algorithm>

#include "check/fixes.hpp"
#include "check/gpu/driver_library.hpp"
#include "check/rules.hpp"

#include "binary/symbol_names.hpp"
#include "check/loader/preloading.hpp"

namespace sw::check {
namespace {

const Code kShadowedLibrary{"shadowed-library", Topic::Mismatch};

struct ShadowedLibrary {
  enum class Precedence { LibraryPath, Preload, LoadedEarlier };

  FoundLibrary loaded;
  std::string hidden;
  Precedence precedence = Precedence::LoadedEarlier;
  std::string folder;  // of the loaded library
  // The next three are set if something is seen to fail.
  std::optional<Consequence> consequence;
  Strings lacking;
  Strings chain;
  std::optional<Release> imported_first;
  bool is_unread = false;

  std::string describe(const Finding& /*finding*/) const {
    std::string text = fmt::format("{} is loaded in place of {}\n", loaded.text(), hidden);
    if (consequence) {
      text = fmt::format("{}: {}it lacks {}\n{}", consequence->text(), text, first_few(lacking, 2),
                         needed_by_line(chain));
    } else {
      text +=
          is_unread ? "its symbols cannot be read from here" : "it has every symbol that is needed";
    }
    if (imported_first) {
      text = fmt::format("once {} is imported, {}", imported_first->display(), text);
    }
    switch (precedence) {
      case Precedence::LibraryPath:
        return text + "\nit comes first because LD_LIBRARY_PATH has " + folder;
      case Precedence::Preload:
        return text + "\nit comes first because LD_PRELOAD names it";
      case Precedence::LoadedEarlier:
        break;
    }
    return text + "\nthe loader reuses the first library that it loaded under that name";
  }
};

struct StubDriver {
  std::string soname;

  std::string describe(const Finding& finding) const {
    return fmt::format(
        "{} is a stub for linking, and is loaded in place of the driver's {}\nno GPU will be found",
        finding.file, soname);
  }
};

bool has_all_wanted(const binary::ElfFile& library, const LoadProblem& problem) {
  return std::ranges::all_of(problem.wanted, [&](const binary::ElfImport& wanted) {
    return problem.kind == LoadProblem::Kind::Versions
               ? std::ranges::count(library.linkage().versions, wanted.version) != 0
               : library.defines(binary::SymbolKey(wanted.name), wanted.version);
  });
}

// Completes the finding with why the wrong library came first, and how to change that.
void explain_precedence(const Evidence& evidence, const Shadow& shadow, ShadowedLibrary details,
                        Finding& finding) {
  const Installation& installation = evidence.installation;
  const Loaded& loaded = *shadow.loaded;
  const Package* owner = installation.inventory.owner(loaded.binary);
  details.loaded = evidence.found_library(loaded);
  details.hidden = evidence.show(shadow.hidden->path);
  finding.subject = loaded.name;
  finding.blame = Blame::Machine;
  if (loaded.via == Loaded::Via::LibraryPath) {
    details.precedence = ShadowedLibrary::Precedence::LibraryPath;
    details.folder = folder_of(loaded.path);
    finding.fixes = fix_drop_library_path(installation, details.folder);
  } else if (contains(installation.system.preloads(), loaded.name)) {
    details.precedence = ShadowedLibrary::Precedence::Preload;
    finding.fixes = {SetEnv{"LD_PRELOAD"}};
  } else {
    finding.fixes = {SetEnv{"LD_PRELOAD", {shadow.hidden->path}}};
    if (owner != nullptr && owner->name != finding.package) {
      finding.blame = Blame::Build;
      add_once(finding.involved, owner->name);
    }
  }
  finding.details = std::move(details);
}

// `imported_first` is the package whose import sets the trap, if the failure needs one.
Finding shadow_finding(const Evidence& evidence, const Failure& failure, const Shadow& shadow,
                       const Package* imported_first = nullptr) {
  Finding finding = evidence.begin_finding(kShadowedLibrary, failure);
  ShadowedLibrary details{.consequence = evidence.consequence(failure),
                          .lacking = wanted_names(*failure.problem),
                          .chain = evidence.chain(*failure.attempt, *failure.problem->object)};
  if (imported_first != nullptr) {
    details.imported_first = release_of(*imported_first);
    add_once(finding.involved, imported_first->name);
  }
  explain_precedence(evidence, shadow, std::move(details), finding);
  return finding;
}

// LD_LIBRARY_PATH has won, and nothing is seen to be missing from what it gave.
void find_quiet_shadows(const Evidence& evidence, FindingGroups& groups, Strings& explained) {
  const Installation& installation = evidence.installation;
  for (const auto& attempt : evidence.imports.attempts()) {
    for (const Loaded* object : attempt.result.scope) {
      if (object->via != Loaded::Via::LibraryPath ||
          attempt.criticality < Attempt::Criticality::Gpu ||
          installation.inventory.owner(object->binary) != nullptr ||
          contains(explained, object->name)) {
        continue;
      }
      const auto copies = installation.inventory.copies_of(object->name);
      if (copies.empty()) {
        continue;
      }
      const bool unread = object->binary == nullptr;
      const bool touchy =
          matches_any_glob(installation.hints.version_checked_libraries, object->name);
      Finding finding{.code = kShadowedLibrary,
                      .severity = unread || touchy ? Severity::Warning : Severity::Note,
                      .package = attempt.package->name,
                      .file = attempt.file,
                      .uncertain = unread};
      explain_precedence(evidence, {object, copies.front()}, {.is_unread = unread}, finding);
      explained.push_back(object->name);
      groups.add(std::move(finding));
    }
  }
}

// Returns the packages, each way round, that load by themselves but bring different libraries under
// one name.
std::set<std::pair<const Package*, const Package*>> find_rivals(const Evidence& evidence) {
  std::map<std::string, std::map<const Binary*, std::vector<const Attempt*>>> users;
  for (const auto& attempt : evidence.imports.attempts()) {
    for (const Loaded* object : attempt.result.scope) {
      if (attempt.criticality >= Attempt::Criticality::Gpu && attempt.result.works() &&
          object->elf() != nullptr && object->needed_by != nullptr) {
        auto& attempts = users[object->name][object->binary];
        if (std::ranges::count(attempts, attempt.package, &Attempt::package) == 0) {
          attempts.push_back(&attempt);
        }
      }
    }
  }
  std::set<std::pair<const Package*, const Package*>> pairs;
  for (const auto& [name, by_copy] : users) {
    for (const auto& [copy, firsts] : by_copy) {
      for (const auto& [other_copy, seconds] : by_copy) {
        if (copy == other_copy) {
          continue;
        }
        for (const Attempt* second : seconds) {
          pairs.emplace(firsts.front()->package, second->package);
        }
      }
    }
  }
  std::erase_if(pairs, [](const auto& pair) { return pair.first == pair.second; });
  return pairs;
}

void find_import_order_traps(const Evidence& evidence, FindingGroups& groups) {
  const auto uses_gpu = [&](const Package* package) {
    return std::ranges::count(evidence.gpu_libraries, package, &GpuLibrary::user) != 0;
  };
  for (const auto& [first, second] : find_rivals(evidence)) {
    Process process = evidence.imports.after_importing(*first);
    for (const auto& attempt : evidence.imports.attempts()) {
      if (attempt.package != second || attempt.criticality < Attempt::Criticality::Gpu ||
          !attempt.result.works()) {
        continue;
      }
      const LoadResult result = evidence.imports.open_in(process, *second, attempt.file);
      for (const auto& problem : result.problems) {
        const auto shadow = find_shadow(evidence.installation, result, problem);
        if (!shadow) {
          continue;
        }
        const bool used_together = (uses_gpu(first) && uses_gpu(second)) ||
                                   depends_on(evidence.installation, *second, *first);
        const Severity severity = used_together ? Severity::Error : Severity::Warning;
        groups.add(shadow_finding(evidence, {&attempt, &problem, severity}, *shadow, first));
      }
    }
  }
}

// A copy of the stub is known by its size: the driver's library runs to many megabytes, and the
// stub has its hundreds of functions with nothing in them.
bool is_driver_stub(const Binary& binary) {
  constexpr std::uint64_t kSmallestDriver = 1 << 20;
  constexpr std::size_t kFewestFunctions = 200;
  return binary.elf && binary.entry.size < kSmallestDriver &&
         binary.elf->exports().size() >= kFewestFunctions &&
         std::ranges::none_of(
             binary.imports,
             [](const auto& import) { return import.name == "dlopen" || import.name == "ioctl"; });
}

// The toolkit's libcuda is for linking only, and has no driver behind it.
void find_stub_driver(const Evidence& evidence, Findings& findings) {
  const Loaded* driver = find_driver_library(evidence);
  if (driver == nullptr || evidence.gpu_libraries.empty()) {
    return;
  }
  const Binary* binary = driver->binary;
  const bool stub =
      contains(driver->path, "/stubs/") ||
      (binary != nullptr && (contains(binary->path, "/stubs/") || is_driver_stub(*binary)));
  if (!stub) {
    return;
  }
  findings.push_back(
      {.code = kShadowedLibrary,
       .severity = evidence.installation.target.wants_gpu() ? Severity::Error : Severity::Warning,
       .package = evidence.gpu_libraries.front().user->name,
       .file = driver->path,
       .details = StubDriver{driver->name},
       .fixes = driver->via == Loaded::Via::LibraryPath
                    ? fix_drop_library_path(evidence.installation, folder_of(driver->path))
                    : Fixes{Remove{.files = {driver->path}}},
       .blame = Blame::Machine,
       .subject = driver->name});
}

}  // namespace

Strings wanted_names(const LoadProblem& problem) {
  Strings names;
  for (const auto& wanted : problem.wanted) {
    names.push_back(wanted.name.empty() ? std::string(wanted.version)
                                        : binary::demangle(wanted.name));
  }
  return names;
}

std::optional<Shadow> find_shadow(const Installation& installation, const LoadResult& result,
                                  const LoadProblem& problem) {
  // The system is searched last, so its library is too old rather than in the way.
  if (problem.wanted.empty() || problem.uncertain ||
      (problem.library != nullptr && problem.library->via == Loaded::Via::System)) {
    return std::nullopt;
  }
  const auto suspects = problem.library != nullptr ? std::vector{problem.library} : result.scope;
  for (const Loaded* loaded : suspects) {
    if (loaded == problem.object) {
      continue;
    }
    const std::string name = loaded->elf() != nullptr && !loaded->elf()->linkage().soname.empty()
                                 ? std::string(loaded->elf()->linkage().soname)
                                 : loaded->name;
    for (const NativeFile* copy : installation.inventory.copies_of(name)) {
      if (copy->binary != loaded->binary && copy->binary->elf &&
          has_all_wanted(*copy->binary->elf, problem)) {
        return Shadow{loaded, copy};
      }
    }
  }
  return std::nullopt;
}

void find_shadowed_libraries(const Evidence& evidence, Findings& findings) {
  FindingGroups groups;
  Strings explained;
  for (const auto& failure : evidence.failures) {
    const auto shadow =
        find_shadow(evidence.installation, failure.attempt->result, *failure.problem);
    if (shadow && !contains(explained, shadow->loaded->name)) {
      explained.push_back(shadow->loaded->name);
      groups.add(shadow_finding(evidence, failure, *shadow));
    }
  }
  find_quiet_shadows(evidence, groups, explained);
  find_import_order_traps(evidence, groups);
  groups.move_to(findings);
  find_stub_driver(evidence, findings);
}

}  // namespace sw::check
