#pragma once

#include <string>

#include "base/json.hpp"
#include "check/report.hpp"

namespace sw {

// The table, the findings and the verdict.
std::string format_report(const Report& report);
// Its first line carries the severity and the code; the fix comes last. A note is that line alone.
std::string format_finding(const Finding& finding);
// Empty if no package has GPU code.
std::string format_gpu_table(const Report& report);

Json report_json(const Report& report);

// Names come from the files that were checked, and must not drive the terminal.
std::string without_controls(std::string text);

int exit_status(Verdict verdict, bool strict);

}  // namespace sw
