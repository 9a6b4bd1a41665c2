#include "build/run/diagnosis.hpp"

#include <fcntl.h>

#include <algorithm>
#include <csignal>

#include "util/ranges.hpp"

namespace sw::build {
namespace {

// Bazel prints this below an "ERROR:" line and a traceback, as in "Error in fail: CAUSE".
constexpr const char* kStarlarkError = "Error in [a-z]*: *";

// A tool that crashes says no more than this.
const Strings kCrashSigns = {"Segmentation fault*", "Bus error*", "Illegal instruction*",
                             "Aborted*", "* died due to signal *"};

// From the surest sign of a cause to the weakest.
const std::vector<Strings> kErrorSigns = {
    {"*: error: *", "*: fatal error: *", "*): error*", "*: error #*", "*undefined reference to *",
     "*ld*: cannot find *", "nvcc fatal*", "ptxas error*", "ptxas fatal*", "CMake Error*",
     "error\\[E*", "*: internal compiler error: *"},
    kCrashSigns,
    {kStarlarkError},
    {"ERROR: *", "*Hunk #* FAILED*", "*can't find file to patch*", "*: \\*\\*\\* [!\\[]*"},
    {"[A-Z]*Error: *", "[a-z]*.[A-Z]*Error: *", "Exception: *", "error: *", "*: not found"}};

// Command lines mention -Werror and the like, and a warning may quote an error. CMake
// reports what it has not found, and goes on.
bool may_name_cause(const std::string& line) {
  constexpr std::size_t kLongestMessage = 1000;
  return (line.size() < kLongestMessage || matches_glob(kStarlarkError, line)) &&
         !line.starts_with("$ ") && !line.starts_with("-- ") && !contains(line, "warning: ") &&
         !contains(line, "ld returned");
}

// Most tools indent the rest of a message. Bazel's goes on until its next status line.
bool continues_message(const std::string& first, const std::string& line) {
  if (matches_glob(kStarlarkError, first)) {
    return !matches_any_glob({"ERROR: *", "INFO: *", "WARNING: *", "Loading: *", "Analyzing: *"},
                             line);
  }
  return line.starts_with(' ');
}

// The cause often comes last, behind addresses and paths.
std::string shortened_line(const std::string& line) {
  constexpr std::size_t kHead = 280;
  constexpr std::size_t kTail = 120;
  if (line.size() <= kHead + kTail) {
    return line;
  }
  // A cut must not fall inside a character.
  const auto boundary = [&](std::size_t at) {
    while (at < line.size() && (static_cast<unsigned char>(line[at]) & 0xC0U) == 0x80U) {
      ++at;
    }
    return at;
  };
  return line.substr(0, boundary(kHead)) + " ... " + line.substr(boundary(line.size() - kTail));
}

using LogLine = Strings::const_iterator;

// The earlier line that names the repository, target or file, if the error itself does not.
std::optional<std::string> heading_of(LogLine error, const Strings& lines) {
  const bool is_crash = matches_any_glob(kCrashSigns, *error);
  if (!is_crash && !matches_glob(kStarlarkError, *error)) {
    return std::nullopt;
  }
  const auto heading = std::find_if(
      std::make_reverse_iterator(error), lines.rend(),
      [&](const std::string& line) { return line.starts_with(is_crash ? "FAILED: " : "ERROR: "); });
  return heading != lines.rend() ? std::optional(*heading) : std::nullopt;
}

// When its test of a compiler fails, CMake quotes the whole attempt, and the cause is far down.
std::optional<std::string> error_quoted_in(LogLine from, const Strings& lines) {
  for (auto line = from; line != lines.end() && line->starts_with(' '); ++line) {
    if (may_name_cause(*line) && matches_any_glob(kErrorSigns.front(), *line)) {
      return *line;
    }
  }
  return std::nullopt;
}

}  // namespace

std::string read_log_end(const fs::path& log, std::uint64_t at_most, std::uint64_t offset) {
  const File file(log, O_RDONLY);
  const std::uint64_t size = file.size();
  std::string text(std::min(at_most, size - std::min(size, offset)), '\0');
  text.resize(file.read_at(size - text.size(), text.data(), text.size()));
  return text;
}

Strings last_lines_of_log(const fs::path& log, std::size_t count) {
  constexpr std::uint64_t kWindow = 64 << 10;
  return last_of(split_lines(trim(read_log_end(log, kWindow))), count);
}

Strings first_real_error(std::string_view log) {
  constexpr std::ptrdiff_t kLinesAfter = 5;
  constexpr std::size_t kLastLines = 12;
  Strings lines = split_lines(log);
  std::erase_if(lines, [](const std::string& line) { return trim(line).empty(); });
  auto first = lines.end();
  for (auto signs = kErrorSigns.begin(); first == lines.end() && signs != kErrorSigns.end();
       ++signs) {
    first = std::ranges::find_if(lines, [&](const std::string& line) {
      return may_name_cause(line) && matches_any_glob(*signs, line);
    });
  }
  if (first == lines.end()) {
    return transformed(last_of(lines, kLastLines), shortened_line);
  }
  const auto last =
      std::find_if(first + 1, first + 1 + std::min(kLinesAfter, lines.end() - first - 1),
                   [&](const std::string& line) { return !continues_message(*first, line); });
  Strings shown(first, last);
  if (const auto heading = heading_of(first, lines)) {
    shown.insert(shown.begin(), *heading);
  }
  if (const auto quoted = error_quoted_in(last, lines); quoted && first->starts_with("CMake")) {
    append(shown, {"  ...", *quoted});
  }
  return transformed(shown, shortened_line);
}

Strings unused_cmake_options(std::string_view log) {
  constexpr std::string_view kHeading =
      "Manually-specified variables were not used by the project:\n\n";
  const std::size_t at = log.find(kHeading);
  if (at == std::string_view::npos) {
    return {};
  }
  const std::string_view rest = log.substr(at + kHeading.size());
  return split_words(rest.substr(0, rest.find("\n\n")));
}

bool bazel_could_not_download(std::string_view log) {
  return contains(log, "Error in download") || contains(log, "Error downloading") ||
         contains(log, "download is disabled");
}

bool ran_out_of_memory(int status, std::string_view log) {
  const Strings signs = {"Killed signal terminated program",
                         "internal compiler error: Killed",
                         "unable to execute command: Killed",
                         "died due to signal 9",
                         "terminated with signal 9",
                         "virtual memory exhausted",
                         "out of memory allocating",
                         "ERROR: out of memory",
                         "Error 137",
                         "[code=137]",
                         "\nKilled\n",
                         "] Killed\n",
                         "(Killed)"};
  return status == 128 + SIGKILL ||
         std::ranges::any_of(signs, [&](const std::string& sign) { return contains(log, sign); });
}

std::string latest_progress(std::string_view log) {
  Strings lines = split_lines(log);
  std::ranges::reverse(lines);
  for (const auto& line : lines) {
    const std::string mark = line.substr(0, line.find(']') + 1);
    if (matches_any_glob({"\\[[0-9]*/*[0-9]]", "\\[*[0-9]%]"}, mark)) {
      return mark;
    }
  }
  return "";
}

}  // namespace sw::build
