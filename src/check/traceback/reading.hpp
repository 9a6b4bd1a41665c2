#pragma once

#include <optional>
#include <string>
#include <vector>

#include "check/traceback/explain.hpp"
#include "check/traceback/needs.hpp"

namespace sw::check {

// What one failure says, read against the environment.
struct FailureReading {
  const ObservedFailure* failure = nullptr;
  std::vector<PlacedFrame> frames;       // of the last exception
  std::vector<const Package*> packages;  // on the way to the first exception, the outermost first
  Strings imports;
  bool is_at_import = false;
  // The environment has what was missing, or has other code than the traceback shows.
  bool is_outdated = false;

  std::optional<Symptom> symptom;
  std::optional<project::TracedNeed> need;
  std::string subject;                // of the finding about that need
  const Package* provider = nullptr;  // that should meet it

  bool shows(Symptom::Kind kind) const { return symptom && symptom->kind == kind; }
  bool was_seen_here() const { return !failure->root.empty(); }
};

FailureReading read_failure(const Installation& installation, const SymptomTable& symptoms,
                            const ObservedFailure& failure);

}  // namespace sw::check
