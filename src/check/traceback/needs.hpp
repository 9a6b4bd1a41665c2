#pragma once

#include <optional>
#include <vector>

#include "check/imports/import_model.hpp"
#include "check/traceback/frames.hpp"
#include "check/traceback/symptoms.hpp"
#include "project/traced_need.hpp"

namespace sw::check {

// Works out which line needs what of which module. Returns nothing if the symptom is not about
// something that an installed package, or Python, would have to supply.
std::optional<project::TracedNeed> trace_need(const Installation& installation,
                                              const RaisedException& exception,
                                              const Symptom& symptom);

// Whether the line that has the need is still there. The user's own code is taken to be.
bool is_still_needed(const Installation& installation, const project::TracedNeed& need);
// Returns the package that has that line, or null.
const Package* consumer_of(const Installation& installation, const project::TracedNeed& need);

// Whether the finding is an error about the files of this package, which explains what it lacks.
bool has_damaged(const Finding& finding, const Package* package);

struct NeedJudgement {
  Answer is_met = Answer::Unknown;
  ImportCause cause;  // of the failure, if it is not met
};

// Asks the model of importing. A library is left unknown, as the model of the loader judges it.
NeedJudgement judge_need(const Installation& installation, const project::TracedNeed& need);

}  // namespace sw::check
