// The last exception of a chain may only wrap the cause, and an earlier one may be an alternative
// that was expected to fail. So each is read, and the one that leads to a package counts.

#include "check/traceback/reading.hpp"

#include <algorithm>

#include "check/imports/import_facts.hpp"
#include "check/imports/roots.hpp"

namespace sw::check {
namespace {

class FailureReader {
 public:
  FailureReader(const Installation& installation, const ObservedFailure& failure)
      : installation_(installation), reading_{.failure = &failure} {
    reading_.is_at_import = reading_.was_seen_here();
    add_package(installation.inventory.find(failure.package));
  }

  // The exceptions come last first, which is the order in which their frames were entered.
  void read(const RaisedException& exception, const std::optional<Symptom>& symptom) {
    const std::vector<PlacedFrame> frames = place_frames(installation_, exception);
    for (const PlacedFrame& frame : frames) {
      add_package(frame.package);
    }
    for (const auto& module : imported_modules(frames)) {
      add_once(reading_.imports, module);
      reading_.is_at_import = true;
    }
    fits_files_ = fits_files_ && fit_installed_files(installation_, frames);
    if (&exception == &reading_.failure->traceback.back()) {
      reading_.frames = frames;
    }
    if (!symptom) {
      return;
    }
    if (const auto need = trace_need(installation_, exception, *symptom)) {
      weigh(*need, *symptom, exception);
    } else if (!reading_.symptom || symptom->kind == Symptom::Kind::Gpu) {
      reading_.symptom = symptom;
    }
  }

  FailureReading finish() && {
    if (reading_.shows(Symptom::Kind::Gpu) || reading_.shows(Symptom::Kind::Network)) {
      reading_.need.reset();
      return std::move(reading_);
    }
    if (reading_.shows(Symptom::Kind::Release)) {
      const Package* provider = installation_.inventory.find(reading_.symptom->needs->name);
      if (provider == nullptr || is_met(*reading_.symptom->needs, provider)) {
        reading_.symptom.reset();
        is_cured_ = true;
      }
    }
    reading_.is_outdated =
        !reading_.was_seen_here() && (is_cured_ || (!reading_.need && !fits_files_));
    if (reading_.is_outdated) {
      reading_.need.reset();
    }
    return std::move(reading_);
  }

 private:
  void add_package(const Package* package) {
    if (package != nullptr && std::ranges::count(reading_.packages, package) == 0) {
      reading_.packages.push_back(package);
    }
  }

  void weigh(project::TracedNeed need, const Symptom& symptom, const RaisedException& exception) {
    using Kind = project::TracedNeed::Kind;
    const auto [is_met, cause] = judge_need(installation_, need);
    if (is_met == Answer::Yes || !is_still_needed(installation_, need)) {
      is_cured_ = true;
      return;
    }
    const bool has_provider = cause.provider != nullptr || cause.blames_python;
    if (need.kind == Kind::Name && !has_provider) {
      return;  // The module is one of the user's own.
    }
    const bool leads_to_package =
        has_provider || ImportFacts(installation_.catalog).provider_of(cause.module);
    const RaisedException& last = reading_.failure->traceback.back();
    const bool is_passed_on = &exception == &last || last.type == "ImportError" ||
                              contains(last.message, trim(split(exception.message, '\n').front()));
    if (leads_to_package ? leads_to_package_ : reading_.need || !is_passed_on) {
      return;
    }
    leads_to_package_ = leads_to_package;
    need.is_trusted = is_met == Answer::Unknown && need.kind != Kind::Library;
    Strings parts = {cause.module, cause.name};
    std::erase(parts, "");
    reading_.subject = join(parts, ".");
    reading_.provider = cause.provider;
    if (need.kind == Kind::Name && cause.provider != nullptr && !need.is_in_package) {
      add_once(reading_.imports, need.module);
    }
    reading_.need = std::move(need);
    reading_.symptom = reading_.shows(Symptom::Kind::Gpu) ? reading_.symptom : symptom;
  }

  const Installation& installation_;
  FailureReading reading_;
  bool leads_to_package_ = false;  // The need that was chosen does.
  bool is_cured_ = false;
  bool fits_files_ = true;
};

}  // namespace

FailureReading read_failure(const Installation& installation, const SymptomTable& symptoms,
                            const ObservedFailure& failure) {
  FailureReader reader(installation, failure);
  const Traceback& chain = failure.traceback;
  std::for_each(chain.rbegin(), chain.rend(), [&](const RaisedException& exception) {
    reader.read(exception, symptoms.find(exception));
  });
  return std::move(reader).finish();
}

}  // namespace sw::check
