#pragma once

#include <filesystem>
#include <string>

#include "install/lock_check/lock_constraints.hpp"
#include "util/json.hpp"

namespace sw::cli {

// A lock has no environment to change, so its findings' fixes say what to change in its project.
check::Report with_fixes_for_lock(check::Report report);

// The text to paste, which fits the file beside the lock that it is made from. It is empty if there
// is nothing to advise.
std::string format_lock_advice(const install::LockAdvice& advice, const std::filesystem::path& lock,
                               install::LockToCheck::Format format);
Json lock_advice_json(const install::LockAdvice& advice);

}  // namespace sw::cli
