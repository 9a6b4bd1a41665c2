#include "cli/report_text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "check/findings/policy.hpp"
#include "cli/columns.hpp"
#include "cli/finding_text.hpp"
#include "cli/version_json.hpp"
#include "util/ranges.hpp"

namespace sw::cli {
namespace {

std::string format_support(const check::Report& report) {
  std::string text;
  if (report.gpus.empty() && !report.table.empty()) {
    text = report.supported_gpus.empty()
               ? "No known GPU can run all of these packages.\n"
               : fmt::format("Runs on: {}\n",
                             join(transformed(report.supported_gpus, &gpu::Capability::sm), " "));
  }
  return report.min_driver
             ? text + fmt::format("Needs driver {} or later.\n", report.min_driver->text())
             : text;
}

// Returns nothing if no package has GPU code.
std::string format_gpu_table(const check::Report& report) {
  if (report.table.empty()) {
    return {};
  }
  std::vector<Strings> rows = {{"Package", "Version", "CUDA"}};
  std::ranges::transform(report.gpus, std::back_inserter(rows.front()), &gpu::Gpu::display);
  if (report.gpus.empty()) {
    rows.front().emplace_back("GPU code");
  }
  for (const auto& row : report.table) {
    Strings& columns = rows.emplace_back(
        Strings{row.package, row.version, row.cuda ? std::to_string(row.cuda->major()) : "?"});
    for (const gpu::Coverage coverage : row.coverage) {
      columns.emplace_back(
          std::array{"none", "PTX only", "native"}.at(static_cast<std::size_t>(coverage)));
    }
    if (report.gpus.empty()) {
      columns.push_back(join(transformed(row.code, &gpu::GpuCode::text), " "));
    }
  }
  return without_controls(align_columns(rows));
}

std::string finding_label(const check::Finding& finding, const Palette& palette) {
  if (finding.allowed) {
    return palette.paint("allowed", Colour::Yellow);
  }
  constexpr std::array kColours = {Colour::Cyan, Colour::Yellow, Colour::Red};
  return palette.paint(finding.uncertain ? "unknown" : severity_name(finding.severity),
                       kColours.at(static_cast<std::size_t>(finding.severity)));
}

std::string format_verdict(const check::Report& report, const ReportStyle& style) {
  Strings counts;
  for (const check::Severity severity :
       {check::Severity::Error, check::Severity::Warning, check::Severity::Note}) {
    if (const std::size_t count = report.count(severity); count > 0) {
      counts.push_back(count_of(count, severity_name(severity)));
    }
  }
  if (!style.lists_notes && report.count(check::Severity::Note) > 0) {
    counts.back() += "; use --verbose to see notes";
  }
  constexpr std::array kColours = {Colour::Green, Colour::Red, Colour::Yellow};
  const check::Verdict verdict = report.verdict();
  return fmt::format("Checked {} in {}: {}{}\n", count_of(report.binaries, "native file"),
                     count_of(report.packages, "package"),
                     style.palette.paint(check::verdict_name(verdict),
                                         kColours.at(static_cast<std::size_t>(verdict))),
                     counts.empty() ? "" : fmt::format(" ({})", join(counts, ", ")));
}

std::string coverage_name(gpu::Coverage coverage) {
  return std::array{"none", "ptx", "native"}.at(static_cast<std::size_t>(coverage));
}

}  // namespace

std::string format_report(const check::Report& report, const ReportStyle& style) {
  Strings blocks;
  if (const std::string head = format_gpu_table(report) + format_support(report); !head.empty()) {
    blocks.push_back(head);
  }
  for (const auto& finding : report.findings) {
    if (style.lists_notes || finding.severity != check::Severity::Note) {
      blocks.push_back(fmt::format("{} {}\n", finding_label(finding, style.palette),
                                   format_finding(finding, "  ")));
    }
  }
  if (!style.advice.empty()) {
    blocks.push_back(style.advice);
  }
  blocks.push_back(format_verdict(report, style));
  return join(blocks, "\n");
}

void explain_waivers(const check::Report& report, const std::vector<project::Waiver>& given,
                     Console& console) {
  for (const project::Waiver& waiver : given) {
    if (std::ranges::none_of(report.findings, [&](const check::Finding& finding) {
          return check::waives(waiver, finding);
        })) {
      console.warning(command_text({"--allow", waiver.text()}) + " matches no finding");
    }
  }
  check::Findings open = report.findings;
  std::erase_if(open, [](const check::Finding& finding) {
    return finding.severity != check::Severity::Error && !finding.uncertain;
  });
  if (!open.empty()) {
    console.note(how_to_allow(open));
  }
}

int exit_status(check::Verdict verdict, bool strict) {
  return verdict == check::Verdict::Fails || (verdict == check::Verdict::Unknown && strict) ? 1 : 0;
}

Json report_json(const check::Report& report) {
  const Json findings = transformed(report.findings, finding_json);
  Json table = Json::array();
  for (const auto& row : report.table) {
    Json coverage = Json::object();
    for (std::size_t i = 0; i < row.coverage.size(); ++i) {
      coverage[report.gpus[i].display()] = coverage_name(row.coverage[i]);
    }
    table.push_back({{"package", row.package},
                     {"version", row.version},
                     {"cuda", row.cuda ? Json(row.cuda->major()) : Json()},
                     {"code", transformed(row.code, &gpu::GpuCode::text)},
                     {"gpus", coverage}});
  }
  return {{"verdict", check::verdict_name(report.verdict())},
          {"findings", findings},
          {"gpu_code", table},
          {"supported_gpus", transformed(report.supported_gpus, &gpu::Capability::sm)},
          {"min_driver", version_json(report.min_driver)},
          {"packages", report.packages},
          {"native_files", report.binaries}};
}

}  // namespace sw::cli
