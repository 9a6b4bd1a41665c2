#pragma once

#include <string>

#include "check/report.hpp"
#include "cli/console.hpp"
#include "cli/palette.hpp"
#include "project/check_settings.hpp"
#include "util/json.hpp"

namespace sw::cli {

struct ReportStyle {
  Palette palette;
  bool lists_notes = false;  // Otherwise they are only counted.
  std::string advice;        // comes before the verdict
};

// Returns the table, the findings and the verdict.
std::string format_report(const check::Report& report, const ReportStyle& style);

// Warns of each of `given` that waives nothing, and names the options that would waive the errors.
void explain_waivers(const check::Report& report, const std::vector<project::Waiver>& given,
                     Console& console);

Json report_json(const check::Report& report);

int exit_status(check::Verdict verdict, bool strict);

}  // namespace sw::cli
