#include "cli/github_annotations.hpp"

#include <fmt/format.h>

#include "cli/finding_text.hpp"
#include "python/requirement.hpp"
#include "util/fs/files.hpp"
#include "util/process/process.hpp"
#include "util/unicode.hpp"

namespace sw::cli {
namespace {

std::string escaped_message(const std::string& text) {
  return replace_all(replace_all(without_controls(text), "%", "%25"), "\n", "%0A");
}

std::string escaped_property(const std::string& text) {
  return replace_all(replace_all(escaped_message(text), ":", "%3A"), ",", "%2C");
}

// GitHub wants it from the top of the repository.
std::string path_in_workspace(const fs::path& file) {
  const fs::path top = get_variable("GITHUB_WORKSPACE").value_or(fs::current_path());
  return fs::weakly_canonical(absolute_path(file)).lexically_proximate(fs::weakly_canonical(top));
}

// A TOML lock has `name = "NAME"` at the start of a line, and a requirements file has NAME.
std::size_t line_naming(const Strings& lines, const std::string& package) {
  constexpr std::string_view kKey = "name = \"";
  for (std::size_t index = 0; index < lines.size(); ++index) {
    std::string_view line = trim(lines[index]);
    line.remove_prefix(line.starts_with(kKey) ? kKey.size() : 0);
    line.remove_prefix(line.starts_with("\ufeff") ? std::string_view("\ufeff").size() : 0);
    if (python::normalize_name(line.substr(0, line.find_first_of("\"=[ ;@"))) == package) {
      return index + 1;
    }
  }
  return 1;
}

}  // namespace

std::string format_annotations(const check::Report& report, const fs::path& lock,
                               const std::string& target) {
  const Strings lines =
      split_lines(lock.empty() ? "" : decode_unicode(read_small_file(lock), display_path(lock)));
  std::string text;
  for (const check::Finding& finding : report.findings) {
    if (finding.severity == check::Severity::Note) {
      continue;
    }
    const std::string title = fmt::format("{}: {}{}", finding.code.name, finding.package,
                                          target.empty() ? "" : " on " + target);
    const std::string place =
        lock.empty() ? ""
                     : fmt::format("file={},line={},", escaped_property(path_in_workspace(lock)),
                                   line_naming(lines, finding.package));
    text += fmt::format("::{} {}title={}::{}\n", severity_name(finding.severity), place,
                        escaped_property(title), escaped_message(format_finding(finding, "")));
  }
  return text;
}

std::string format_notice(const std::string& title, const std::string& text) {
  return fmt::format("::notice title={}::{}\n", escaped_property(title),
                     escaped_message(std::string(trim(text))));
}

}  // namespace sw::cli
