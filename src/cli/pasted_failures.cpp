#include "cli/pasted_failures.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iostream>
#include <iterator>
#include <set>

#include "util/fs/files.hpp"
#include "util/unicode.hpp"

namespace sw::cli {

Option traceback_option() {
  return {"--traceback", Option::Takes::One, "FILE|-",
          "Explain the Python traceback in this log (- reads standard input)"};
}

std::vector<check::ObservedFailure> read_pasted_failures(const Arguments& arguments) {
  // Each may take a reading of a whole framework to judge.
  constexpr std::size_t kMostFailures = 20;
  const auto file = arguments.value("--traceback");
  if (!file) {
    return {};
  }
  const std::string name = *file == "-" ? "standard input" : display_path(*file);
  std::string log = *file == "-" ? std::string(std::istreambuf_iterator<char>(std::cin), {})
                                 : read_small_file(*file);
  // A log may be cut in the middle of a character, so only a byte order mark makes it be decoded.
  if (log.starts_with("\xFF\xFE") || log.starts_with("\xFE\xFF") ||
      log.starts_with("\xEF\xBB\xBF")) {
    log = decode_unicode(std::move(log), name);
  }
  // Every rank of a job prints the same traceback, and the last ones in a log are what ended it.
  std::vector<check::Traceback> tracebacks = check::read_tracebacks(log);
  std::ranges::reverse(tracebacks);
  std::vector<check::ObservedFailure> failures;
  std::set<std::string> seen;
  for (const auto& each : tracebacks) {
    const check::RaisedException& last = each.back();
    const std::string place = last.frames.empty() ? "" : last.frames.back().file;
    if (failures.size() < kMostFailures && seen.insert(place + last.headline()).second) {
      failures.insert(failures.begin(), {each});
    }
  }
  if (failures.empty()) {
    throw bad_input(fmt::format("found no Python traceback in {}", name),
                    "include its last line, such as `ImportError: cannot import name ...`");
  }
  return failures;
}

}  // namespace sw::cli
