#include "cli/finding_text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "check/findings/wording.hpp"
#include "cli/fix_text.hpp"
#include "project/check_settings.hpp"
#include "util/ranges.hpp"
#include "util/secrets.hpp"
#include "util/url.hpp"

namespace sw::cli {
namespace {

std::string blame_name(check::Blame blame) {
  return std::array{"build", "machine", "usage", "files"}.at(static_cast<std::size_t>(blame));
}

std::string without_scratch_folder(const std::string& text, const check::Place& place) {
  return place.scratch_folder.empty() ? text : replace_all(text, place.scratch_folder + "/", "");
}

std::string format_message(const check::Finding& finding) {
  Strings lines = split(finding.details.describe(finding), '\n');
  const Strings frames = transformed(finding.traceback, [](const auto& frame) {
    const std::string line = frame.line > 0 ? fmt::format(":{}", frame.line) : "";
    return fmt::format("{}{} {} {}", frame.file, line, frame.is_import ? "imports" : "uses",
                       frame.imports);
  });
  lines.insert(lines.begin() + 1, frames.begin(), frames.end());
  if (!finding.other_files.empty()) {
    lines.push_back("also affects: " + check::first_few(finding.other_files));
  }
  return without_scratch_folder(join(lines, "\n"), finding.place);
}

}  // namespace

std::string format_finding(const check::Finding& finding, const std::string& indent) {
  std::string text = fmt::format("[{}] {}", finding.code.name, format_message(finding));
  if (!finding.fixes.empty()) {
    text += "\nfix: " + without_scratch_folder(format_fixes(finding), finding.place);
  }
  return without_controls(replace_all(text, "\n", "\n" + indent));
}

Json finding_json(const check::Finding& finding) {
  Json traceback = Json::array();
  for (const check::Frame& frame : finding.traceback) {
    traceback.push_back({{"file", without_scratch_folder(frame.file, finding.place)},
                         {"line", frame.line},
                         {"imports", frame.imports}});
  }
  return {{"code", finding.code.name},
          {"severity", severity_name(finding.severity)},
          {"package", finding.package},
          {"file", without_scratch_folder(finding.file, finding.place)},
          {"message", format_message(finding)},
          {"fix", without_scratch_folder(format_fixes(finding), finding.place)},
          {"blame", blame_name(finding.blame)},
          {"involved", finding.involved},
          {"uncertain", finding.uncertain},
          {"allowed", finding.allowed},
          {"traceback", traceback}};
}

std::string format_error(const Error& error) {
  std::string text = error.what();
  if (const auto* findings = error.attached<check::Findings>()) {
    for (const auto& finding : *findings) {
      text += "\n  " + format_finding(finding, "    ");
    }
  }
  return text;
}

std::string how_to_allow(const check::Findings& findings) {
  Strings options;
  for (const auto& finding : findings) {
    const project::Waiver waiver{finding.code.name, finding.package};
    add_once(options, command_text({"--allow", waiver.text()}));
  }
  return without_controls(fmt::format("to accept {}, add {}",
                                      findings.size() == 1 ? "this finding" : "these findings",
                                      join(options, " ")));
}

Strings hints_of(const Error& error) {
  Strings hints = split_lines(redact_credentials(error.hint()));
  if (const auto* findings = error.attached<check::Findings>()) {
    hints.push_back(how_to_allow(*findings));
  }
  return hints;
}

std::string without_controls(std::string text) {
  const bool garbled = !is_utf8_text(text);
  const auto is_unfit = [&](unsigned char c) {
    return (c < ' ' && c != '\n') || c == 0x7f || (garbled && c > 0x7f);
  };
  std::ranges::replace_if(text, is_unfit, '?');
  return text;
}

std::string severity_name(check::Severity severity) {
  return std::array{"note", "warning", "error"}.at(static_cast<std::size_t>(severity));
}

}  // namespace sw::cli
