#pragma once

#include <optional>

#include "install/check_request.hpp"
#include "install/pipeline/pipeline.hpp"

namespace sw::commands {

struct FixOutcome {
  std::optional<install::ChangeOutcome> change;  // is unset if there was nothing to try
  check::Report report;                          // of the environment after it
};

// Repairs the environment that was checked, in one change. What cannot be repaired stays as it is,
// and is in the report. A dry run stages and checks the change, and commits nothing.
FixOutcome fix_environment(const install::CheckedPath& checked, install::ChangeOptions options,
                           const install::Session& session);

}  // namespace sw::commands
