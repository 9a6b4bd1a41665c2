#pragma once

#include <string>

#include "cli/command.hpp"
#include "install/check_request.hpp"

namespace sw::cli {

// What `check` needs to repair an environment, or to say how.

Options fix_options();
// Throws if an option is given that has no effect without --fix.
void require_fix_for_its_options(const Arguments& arguments);

// Throws if an option is given that needs a Python environment, for a path that leads to none.
void refuse_environment_options(const Arguments& arguments);

struct FixResult {
  std::string advice;          // for the text of the report
  Json json = Json::object();  // more keys for its JSON
};

// Under --fix, it repairs what was checked, says what has changed, and puts the new report into
// `checked`. Otherwise it works out how all findings can be repaired at once.
FixResult fix_or_advise(install::CheckedPath& checked, const Arguments& arguments,
                        const install::Session& session, Console& console);

}  // namespace sw::cli
