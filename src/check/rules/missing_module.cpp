// Turns the failures of the import model into findings: `missing-module`, `missing-name`, and the
// `version-conflict` of code that refuses what is installed. A fix names a range of releases only
// where a declared requirement or the catalog gives one.

#include <fmt/format.h>

#include <algorithm>
#include <iterator>

#include "check/fixes.hpp"
#include "check/imports/import_facts.hpp"
#include "check/rules.hpp"

namespace sw::check {
namespace {

using CauseKind = ImportCause::Kind;

struct FailedImport {
  CauseKind kind = CauseKind::Refusal;
  std::string consumer;  // a release, or a script
  std::string provider;  // a release or a Python; empty if none is known
  std::string wanted;
  std::string imported_as;  // the provider's module, if `wanted` is only its name on an index
  std::string place;        // of the line that raises, if it is no import
  std::string exception;
  Strings alternatives;  // the exceptions of the others that the code tries
  std::string history;
  Strings roots;
  bool is_optional = false;  // the roots are a project's code that its top level does not reach

  std::string headline() const {
    if (kind == CauseKind::Refusal) {
      return provider.empty() ? consumer + " refuses to be imported"
                              : fmt::format("{} does not work with {}", consumer, provider);
    }
    if (!imported_as.empty()) {
      return fmt::format("there is no module {}: {} is imported as `{}`", wanted, provider,
                         imported_as);
    }
    const std::string needs =
        consumer.empty() ? "cannot import " + wanted : consumer + " needs " + wanted;
    if (provider.empty()) {
      return needs + (kind == CauseKind::MissingName ? ", which is not defined"
                                                     : ", which is not installed");
    }
    return fmt::format("{}, which {} does not have", needs, provider);
  }

  std::string describe(const Finding& /*finding*/) const {
    Strings lines = {headline(), place.empty() ? exception : place + " raises " + exception};
    for (const auto& other : alternatives) {
      lines.push_back("its fallback fails too: " + other);
    }
    if (!history.empty()) {
      lines.push_back(history);
    }
    if (is_optional) {
      lines.push_back(fmt::format("so the project's {} would not start", first_few(roots)));
      lines.emplace_back(
          "importing the package does not load this code, so it matters only if you use it");
    } else if (!roots.empty()) {
      lines.push_back("so importing " + first_few(roots) + " fails");
    }
    return join(lines, "\n");
  }
};

// Packages write whole pages into their exceptions.
std::string first_lines(const std::string& exception) {
  constexpr std::size_t kLongest = 300;
  const std::string text = join(split_words(exception), " ");
  return text.size() <= kLongest ? text : text.substr(0, text.rfind(' ', kLongest)) + " ...";
}

// It ends at the line that asks for what is missing, or that calls the provider which then raises.
std::vector<Frame> traceback_of(const Evidence& evidence, const ImportCause& cause,
                                const Package* provider) {
  std::vector<ImportStep> steps = cause.chain;
  if (steps.empty()) {
    return {};
  }
  bool is_import = true;
  if (cause.kind != CauseKind::Refusal) {
    steps.back().imports =
        cause.exception.starts_with("NameError") ? cause.name : cause.dotted_name();
    is_import =
        cause.kind == CauseKind::MissingModule || cause.exception.starts_with("ImportError");
  } else if (provider != nullptr && provider != cause.consumer) {
    while (steps.size() > 1 && steps[steps.size() - 2].imports.empty() &&
           evidence.installation.inventory.owner_of(steps.back().file) == provider) {
      steps.pop_back();
      steps.back().imports = provider->name;
      is_import = false;
    }
  }
  std::vector<Frame> frames = evidence.traceback(steps);
  if (!frames.empty()) {
    frames.back().is_import = is_import;
  }
  return frames;
}

class ImportFindings {
 public:
  explicit ImportFindings(const Evidence& evidence)
      : evidence_(evidence), installation_(evidence.installation), facts_(installation_.catalog) {}

  Finding describe(const ImportFailure& failure) const {
    const ImportCause& cause = main_cause_of(failure);
    const std::string file = cause.chain.empty() ? "" : cause.chain.back().file;
    const Package* provider = provider_of(cause);
    FailedImport details{
        .kind = cause.kind,
        .consumer =
            cause.consumer != nullptr ? cause.consumer->display() : leaf_of(own_file_of(cause)),
        .provider = provider != nullptr ? provider->display() : "",
        .wanted = cause.dotted_name(),
        .exception = first_lines(cause.exception),
        .history = history_of(cause, provider),
        .roots = {failure.root.is_script ? leaf_of(failure.root.name) : failure.root.name},
        .is_optional = failure.root.is_optional};
    if (cause.blames_python) {
      details.provider = "Python " + installation_.layout.python_version->truncated(2).text();
    }
    if (cause.kind == CauseKind::Refusal && !file.empty()) {
      details.place = fmt::format("{}:{}", evidence_.show(file), cause.chain.back().line);
    }
    for (const ImportCause& other : failure.causes) {
      if (other.exception != cause.exception) {
        add_once(details.alternatives, first_lines(other.exception));
      }
    }
    Strings involved;
    if (provider != nullptr && provider != cause.consumer) {
      involved = {provider->name};
    } else if (provider == nullptr) {
      involved = dependencies_beside(cause);
    }
    if (provider == nullptr && !involved.empty()) {
      details.history = "it may be in another release of " + join_prose(involved, "or");
    }
    Fixes fixes = fixes_for(cause, provider);
    if (const Package* meant = package_meant_by(cause)) {
      details.provider = meant->display();
      details.imported_as = main_modules(installation_, *meant).front();
      fixes = {Manual{fmt::format("import {} instead", details.imported_as)}};
    }
    const std::string owner = file.empty() ? failure.root.name : leaf_of(own_file_of(cause));
    return {.code = cause.code(),
            .package = cause.consumer != nullptr ? cause.consumer->name : owner,
            .file = file,
            .details = std::move(details),
            .fixes = std::move(fixes),
            .blame = provider != nullptr || cause.kind == CauseKind::Refusal ? Blame::Build
                                                                             : Blame::Machine,
            .involved = std::move(involved),
            .subject =
                cause.module.empty() && provider != nullptr ? provider->name : cause.dotted_name(),
            .traceback = traceback_of(evidence_, cause, provider)};
  }

 private:
  // Of the alternatives that the code tries, one that a change of release has broken says the most.
  // Next comes one whose package is known, since that can be added.
  const ImportCause& main_cause_of(const ImportFailure& failure) const {
    auto found = std::ranges::find_if(failure.causes, [](const ImportCause& cause) {
      return cause.provider != nullptr || cause.blames_python;
    });
    if (found == failure.causes.end()) {
      found = std::ranges::find_if(failure.causes, [&](const ImportCause& cause) {
        return cause.kind == CauseKind::MissingModule && requirement_for(cause);
      });
    }
    return found != failure.causes.end() ? *found : failure.causes.front();
  }

  // The user's file that the cause is in. A package that it calls may be the one that raises.
  std::string own_file_of(const ImportCause& cause) const {
    std::string file = cause.chain.empty() ? "" : cause.chain.back().file;
    for (const ImportStep& step : cause.chain) {
      if (installation_.inventory.owner_of(step.file) == nullptr) {
        file = step.file;
      }
    }
    return file;
  }

  const Package* installed(const std::string& name) const {
    const Package* package = installation_.inventory.find(name);
    return package != nullptr && package->version ? package : nullptr;
  }

  // Returns the installed package whose name the user has taken for that of its module.
  const Package* package_meant_by(const ImportCause& cause) const {
    if (cause.kind != CauseKind::MissingModule || cause.consumer != nullptr) {
      return nullptr;
    }
    const Package* package = installed(python::normalize_name(cause.module));
    const Strings modules = package != nullptr ? main_modules(installation_, *package) : Strings();
    return modules.empty() || contains(modules, cause.module) ? nullptr : package;
  }

  const Package* provider_of(const ImportCause& cause) const {
    // The consumer may have called another package, which is the one that raises.
    if (cause.kind == CauseKind::Refusal && cause.provider == nullptr && !cause.blames_python &&
        !cause.chain.empty()) {
      const Package* raiser = installation_.inventory.owner_of(cause.chain.back().file);
      return raiser != cause.consumer ? raiser : nullptr;
    }
    // A whole module may have been dropped from a package that is still there.
    const auto known =
        cause.kind == CauseKind::MissingModule ? facts_.provider_of(cause.module) : std::nullopt;
    return known && cause.provider == nullptr && !cause.blames_python ? installed(known->name)
                                                                      : cause.provider;
  }

  // A namespace has no owner. These dependencies of the consumer have modules in it.
  Strings dependencies_beside(const ImportCause& cause) const {
    const std::size_t dot = cause.module.rfind('.');
    Strings names;
    if (cause.kind != CauseKind::MissingModule || cause.consumer == nullptr ||
        dot == std::string::npos || facts_.provider_of(cause.module)) {
      return names;
    }
    const std::string folder = replace_all(cause.module.substr(0, dot), ".", "/");
    for (const auto& need : needs_of(installation_, *cause.consumer)) {
      const Package* package = installed(need.name);
      if (package != nullptr &&
          std::ranges::any_of(package->sources, [&](const std::string& source) {
            return lies_in(source, path_in(package->site, folder));
          })) {
        add_once(names, package->name);
      }
    }
    return names;
  }

  std::string history_of(const ImportCause& cause, const Package* provider) const {
    if (const std::size_t below = cause.pythons.find('<');
        cause.blames_python && !cause.pythons.empty()) {
      const bool is_gone =
          below != std::string::npos && *installation_.layout.python_version >=
                                            python::Version::parse(cause.pythons.substr(below + 1));
      return is_gone ? "it was removed in Python " + cause.pythons.substr(below + 1)
                     : "it was added in Python " + split(cause.pythons, ',').front().substr(2);
    }
    const auto since = removal_of(cause, provider);
    return since ? fmt::format("it was removed in {} {}", provider->name, since->text()) : "";
  }

  std::optional<python::Version> removal_of(const ImportCause& cause,
                                            const Package* provider) const {
    const auto since =
        provider != nullptr ? facts_.removed_in(provider->name, cause.dotted_name()) : std::nullopt;
    return since && provider->version >= since ? since : std::nullopt;
  }

  // Every declared requirement on the provider, if one of them is violated.
  std::vector<python::Requirement> declared_ranges(const Package& provider) const {
    std::vector<python::Requirement> ranges;
    for (const Package& package : installation_.inventory.packages()) {
      for (const auto& need : needs_of(installation_, package)) {
        if (need.name == provider.name && !is_met(need, &provider) &&
            std::ranges::count(ranges, need.specifier.text(),
                               [](const auto& r) { return r.specifier.text(); }) == 0) {
          ranges.push_back({.name = need.name, .specifier = need.specifier});
        }
      }
    }
    return ranges;
  }

  Fixes fix_ranges_for(const ImportCause& cause, std::vector<python::Requirement> ranges) const {
    std::vector<const Package*> consumers = {cause.consumer};
    std::erase(consumers, nullptr);
    return fix_needed_ranges(installation_, std::move(ranges), consumers);
  }

  // What provides the missing module, by the catalog or by the consumer's own metadata.
  std::optional<python::Requirement> requirement_for(const ImportCause& cause) const {
    const std::string top = python::normalize_name(cause.module.substr(0, cause.module.find('.')));
    std::optional<python::Requirement> known = facts_.provider_of(cause.module);
    if (cause.consumer != nullptr) {
      const auto& declared = cause.consumer->requirements;
      const auto match =
          std::ranges::find(declared, known ? known->name : top, &python::Requirement::name);
      if (match != declared.end() && (!known || known->specifier.empty())) {
        known = {.name = match->name, .extras = match->extras, .specifier = match->specifier};
      }
    }
    return known;
  }

  Fixes fix_absent(const ImportCause& cause) const {
    const std::optional<python::Requirement> known = requirement_for(cause);
    if (!known) {
      return {Add{.modules = {cause.module}}};
    }
    const Package* package = installed(known->name);
    if (package == nullptr) {
      return {Add{.requirements = {*known}}};
    }
    return is_met(*known, package) ? fix_other_release(installation_, {package})
                                   : fix_ranges_for(cause, {*known});
  }

  Fixes fixes_for(const ImportCause& cause, const Package* provider) const {
    if (cause.cure) {
      return fix_ranges_for(cause, {*cause.cure});
    }
    const bool is_absent =
        cause.kind == CauseKind::MissingModule || cause.kind == CauseKind::MissingDistribution;
    if (is_absent && provider == nullptr &&
        (!cause.blames_python || facts_.provider_of(cause.module))) {
      return fix_absent(cause);
    }
    if (provider != nullptr && provider->version) {
      if (auto ranges = declared_ranges(*provider); !ranges.empty()) {
        return fix_ranges_for(cause, std::move(ranges));
      }
      if (const auto since = removal_of(cause, provider)) {
        return fix_ranges_for(
            cause,
            {{.name = provider->name, .specifier = python::Specifier::parse("<" + since->text())}});
      }
    }
    std::vector<const Package*> unfit = {cause.consumer, provider};
    std::erase_if(unfit,
                  [](const Package* package) { return package == nullptr || !package->version; });
    Fixes fixes;
    if (!unfit.empty()) {
      fixes = fix_other_release(installation_, unfit);
    }
    if (cause.blames_python) {
      fixes.emplace_back(Manual{cause.pythons.empty() ? "use another version of Python"
                                                      : "use Python " + cause.pythons});
    } else if (provider != nullptr && provider != cause.consumer) {
      fixes.emplace_back(
          Manual{fmt::format("install a release of {} that fits it", provider->name)});
    }
    return fixes.empty() ? Fixes{Manual{"correct the code"}} : fixes;
  }

  const Evidence& evidence_;
  const Installation& installation_;
  const ImportFacts facts_;
};

// One cause gives one finding, which lists the roots that it stops.
void add_or_merge(Findings& findings, Finding finding) {
  const auto same = std::ranges::find(findings, finding.identity(), &Finding::identity);
  if (same == findings.end()) {
    findings.push_back(std::move(finding));
    return;
  }
  const auto* earlier = same->details.as<FailedImport>();
  const auto* later = finding.details.as<FailedImport>();
  if (earlier != nullptr && earlier->is_optional == later->is_optional) {
    FailedImport details = *earlier;
    add_once(details.roots, later->roots.front());
    same->details = std::move(details);
  }
}

}  // namespace

Finding describe_unmet_need(const Evidence& evidence, const ImportCause& cause) {
  const Root root{.name = split(cause.module, '.').front()};
  Finding finding = ImportFindings(evidence).describe({root, {cause}});
  FailedImport details = *finding.details.as<FailedImport>();
  details.roots.clear();
  finding.details = std::move(details);
  return finding;
}

void find_failed_imports(const Evidence& evidence, Findings& findings) {
  if (evidence.imports.model().failures.empty()) {
    return;
  }
  const ImportFindings maker(evidence);
  Findings own;
  for (const ImportFailure& failure : evidence.imports.model().failures) {
    Finding finding = maker.describe(failure);
    // Lost, damaged or overwritten files explain whatever then fails in their package.
    const bool is_explained = std::ranges::any_of(findings, [&](const Finding& other) {
      return other.severity == Severity::Error && other.code.topic == Topic::Files &&
             std::ranges::any_of(other.packages(), [&](const auto& name) {
               return contains(finding.packages(), name);
             });
    });
    if (!is_explained) {
      add_or_merge(own, std::move(finding));
    }
  }
  std::ranges::move(own, std::back_inserter(findings));
}

// A module that its project's top level does not reach may be a script that the user will run, or
// a back end that nobody here uses. The files do not tell which, so its failure is a warning.
void find_failed_optional_roots(const Evidence& evidence, Findings& findings) {
  if (evidence.imports.model().optional_failures.empty()) {
    return;
  }
  const ImportFindings maker(evidence);
  for (const ImportFailure& failure : evidence.imports.model().optional_failures) {
    Finding finding = maker.describe(failure);
    finding.severity = Severity::Warning;
    finding.blame = Blame::Usage;
    finding.fixes = {Manual{"if you use it, pass it to --import to see how to repair it"}};
    add_or_merge(findings, std::move(finding));
  }
}

}  // namespace sw::check
