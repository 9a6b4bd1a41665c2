#pragma once

#include <filesystem>
#include <string>

#include "check/report.hpp"

// Workflow commands for GitHub Actions, which shows them on a pull request. Each is one line,
// whatever a package or a path has put into its text.

namespace sw::cli {

// An annotation for each error and warning, at the line of `lock` that names its package. Without
// a lock, they belong to the run as a whole. `target` is a name for their titles, or is empty.
std::string format_annotations(const check::Report& report, const std::filesystem::path& lock,
                               const std::string& target);

std::string format_notice(const std::string& title, const std::string& text);

}  // namespace sw::cli
