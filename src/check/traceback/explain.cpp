// A failure is first turned into what the check can test by itself: modules to import, and needs.
// The rules then give their usual findings, which lapse when the environment is cured. Only a
// failure that none of those explains gets a finding of its own, which rests on the traceback.

#include "check/traceback/explain.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "check/findings/policy.hpp"
#include "check/fixes.hpp"
#include "check/traceback/reading.hpp"
#include "util/ranges.hpp"

namespace sw::check {
namespace {

struct RuntimeError {
  enum class Cause { Unnamed, InCall, OtherRelease, NoGpu, NoNetwork, TimedOut, Outdated };

  Cause cause = Cause::Unnamed;
  std::string package;  // a release, or the root
  std::string provider;
  std::string exception;

  std::string headline() const {
    switch (cause) {
      case Cause::InCall:
        return "the check cannot tell why " + package + " failed";
      case Cause::OtherRelease:
        return fmt::format("{} does not work with {}", package, provider);
      case Cause::NoGpu:
        return package + " needs a GPU or a driver that it did not find";
      case Cause::NoNetwork:
        return package + " needs a network that it did not find";
      case Cause::Outdated:
        return "this environment does not have the problem that the traceback shows";
      case Cause::Unnamed:
      case Cause::TimedOut:
        break;
    }
    return package + " fails to import" + (provider.empty() ? "" : " with " + provider);
  }

  std::string describe(const Finding& /*finding*/) const { return headline() + "\n" + exception; }
};

bool is_about_loading(const Finding& finding) {
  const Topic topic = finding.code.topic;
  return topic == Topic::MissingLibrary || topic == Topic::MissingSymbol ||
         topic == Topic::LibraryVersion || topic == Topic::Platform;
}

class FailureFindings {
 public:
  FailureFindings(const Installation& installation, const FailureReading& reading)
      : installation_(installation),
        reading_(reading),
        exception_(reading.failure->traceback.back()) {}

  bool is_explained_by(const Finding& finding) const {
    if (reading_.is_outdated || (finding.severity != Severity::Error && !finding.allowed)) {
      return false;
    }
    const bool is_on_the_way = std::ranges::any_of(reading_.packages, [&](const Package* package) {
      return contains(finding.packages(), package->name);
    });
    if (!reading_.need) {
      const bool is_about_gpu =
          finding.code.topic == Topic::GpuCode || finding.code.topic == Topic::Driver;
      return is_about_gpu ? reading_.shows(Symptom::Kind::Gpu) : is_on_the_way || names(finding);
    }
    return finding.subject == reading_.subject || has_damaged(finding, reading_.provider) ||
           (reading_.shows(Symptom::Kind::Library) && is_on_the_way && is_about_loading(finding));
  }

  // Whether the message is that of the loader, about the library or file of this finding.
  bool names(const Finding& finding) const {
    const std::string message = split(exception_.message, '\n').front();
    return !reading_.is_outdated && is_about_loading(finding) &&
           ((reading_.shows(Symptom::Kind::Library) && finding.subject == reading_.symptom->name) ||
            (!finding.file.empty() && contains(message, "/" + leaf_of(finding.file))));
  }

  Finding own_finding() const {
    RuntimeError details{.cause = cause(), .exception = exception_.headline()};
    const auto& packages = reading_.packages;
    // The package that raises is seldom at fault alone. Its caller was written for another release.
    const Package* provider = packages.size() > 1 ? packages.back() : nullptr;
    if (details.cause == Cause::OtherRelease) {
      provider = installation_.inventory.find(reading_.symptom->needs->name);
    }
    const auto caller = std::find_if(packages.rbegin(), packages.rend(),
                                     [&](const Package* each) { return each != provider; });
    const Package* consumer = caller != packages.rend() ? *caller : nullptr;
    const std::string& root = reading_.failure->root;
    Finding finding{.code = {"runtime-error", Topic::PythonCode},
                    .package = root.empty() ? "python" : leaf_of(root),
                    .traceback = frames(),
                    .place = place_of(installation_)};
    details.package = root.empty() ? "the program" : finding.package;
    if (consumer != nullptr) {
      finding.package = consumer->name;
      details.package = consumer->display();
    }
    if (provider != nullptr) {
      finding.involved = {provider->name};
      finding.subject = provider->name;
      details.provider = provider->display();
    }
    settle(finding, details.cause, consumer);
    finding.details = std::move(details);
    return finding;
  }

 private:
  using Cause = RuntimeError::Cause;

  Cause cause() const {
    // The model of the loader would have missed the library too.
    if (reading_.is_outdated ||
        (reading_.shows(Symptom::Kind::Library) && !reading_.was_seen_here())) {
      return Cause::Outdated;
    }
    if (reading_.failure->timed_out) {
      return Cause::TimedOut;
    }
    if (reading_.shows(Symptom::Kind::Gpu)) {
      return Cause::NoGpu;
    }
    if (reading_.shows(Symptom::Kind::Network)) {
      return Cause::NoNetwork;
    }
    if (reading_.shows(Symptom::Kind::Release)) {
      return Cause::OtherRelease;
    }
    return reading_.is_at_import ? Cause::Unnamed : Cause::InCall;
  }

  // Only the frames at which the way leads into another package are kept.
  std::vector<Frame> frames() const {
    std::vector<Frame> shown;
    for (std::size_t i = 1; i < reading_.frames.size(); ++i) {
      const PlacedFrame& from = reading_.frames[i - 1];
      const PlacedFrame& to = reading_.frames[i];
      if (from.package != nullptr && to.package != nullptr && from.package != to.package) {
        shown.push_back({from.site_file, from.line, module_of_file(to.site_file), to.is_top_level});
      }
    }
    return shown;
  }

  void settle(Finding& finding, Cause cause, const Package* consumer) const {
    std::vector<const Package*> consumers = {consumer};
    std::erase(consumers, nullptr);
    if (cause == Cause::OtherRelease) {
      finding.code.name = "version-conflict";
      finding.fixes = fix_needed_ranges(installation_, {*reading_.symptom->needs}, consumers);
      return;
    }
    if (cause == Cause::Unnamed && consumer != nullptr && consumer->version) {
      finding.fixes = fix_other_release(installation_, consumers);
      return;
    }
    finding.blame = Blame::Machine;
    if (cause == Cause::Unnamed) {
      finding.fixes = {Manual{"correct the code"}};
    } else if (cause == Cause::TimedOut) {
      finding.fixes = {Manual{"allow it more time with --verify-timeout"}};
    } else if (cause == Cause::Outdated) {
      finding.severity = Severity::Warning;
      finding.fixes = {Manual{"run the program again, with " + finding.place.python}};
    } else {
      finding.severity = Severity::Warning;
      finding.uncertain = true;
    }
  }

  const Installation& installation_;
  const FailureReading& reading_;
  const RaisedException& exception_;
};

void add_unless_known(Findings& findings, const Finding& finding) {
  if (std::ranges::count(findings, finding.identity(), &Finding::identity) == 0) {
    findings.push_back(finding);
  }
}

// Returns the failure's own finding if it is only a remark.
std::optional<Finding> explain(const Installation& installation, const FailureReading& reading,
                               ExplainedReport& result) {
  const FailureFindings maker(installation, reading);
  Findings& findings = result.report.findings;
  Finding* found =
      find_where(findings, [&](const Finding& each) { return maker.is_explained_by(each); });
  const bool is_confirmed = found != nullptr && !(reading.need && reading.need->is_trusted);
  if (found == nullptr) {
    // The check took the file for a part that nothing loads.
    found = find_where(findings, [&](const Finding& each) { return maker.names(each); });
    if (found != nullptr) {
      found->severity = Severity::Error;
      found->uncertain = false;
    }
  }
  if (found == nullptr) {
    Findings own = {maker.own_finding()};
    waive(own, installation.options.settings.allowed);
    if (own.front().severity != Severity::Error && !reading.was_seen_here()) {
      return own.front();
    }
    add_unless_known(findings, own.front());
    found = find_by(findings, own.front().identity(), &Finding::identity);
  }
  add_unless_known(result.causes, *found);
  if (!is_confirmed && found->severity == Severity::Error) {
    add_unless_known(result.diagnosis.unconfirmed, *found);
  }
  return std::nullopt;
}

}  // namespace

ExplainedReport explain_failures(const FileTree& tree, const std::filesystem::path& prefix,
                                 const target::Machine& target, const catalog::Catalog& catalog,
                                 CheckOptions options,
                                 const std::vector<ObservedFailure>& failures) {
  const Installation installation(tree, prefix, target, catalog, options);
  const SymptomTable symptoms(catalog);
  const auto readings = transformed(failures, [&](const ObservedFailure& failure) {
    return read_failure(installation, symptoms, failure);
  });
  ExplainedReport result;
  for (const FailureReading& reading : readings) {
    for (const auto& module : reading.imports) {
      add_once(result.diagnosis.imports, module);
    }
    if (reading.need) {
      options.settings.needs.push_back(*reading.need);
    }
    if (reading.need && !reading.need->is_trusted) {
      result.diagnosis.needs.push_back(*reading.need);
    }
  }
  append(options.settings.imports, result.diagnosis.imports);
  result.report = check_environment(tree, prefix, target, catalog, options);

  // A launcher adds a traceback of its own to that of its child, so a remark is the last resort.
  std::optional<Finding> remark;
  for (const FailureReading& reading : readings) {
    if (auto own = explain(installation, reading, result); own && !remark) {
      remark = std::move(own);
    }
  }
  if (remark && result.causes.empty()) {
    result.report.findings.push_back(*remark);
  }
  result.report.sort_findings();
  return result;
}

}  // namespace sw::check
