// uv reports conflicts, failures and warnings only as English on its standard error. This is the
// one file that reads those sentences. It turns them into typed values and errors, so that a change
// in uv's wording has to be followed here alone.

#include "index/uv/diagnostics.hpp"

#include <algorithm>

#include "util/secrets.hpp"

namespace sw::index {
namespace {

// uv's message without its decoration, its hints and its warnings.
std::string plain_message(const std::string& errors) {
  Strings lines;
  for (const auto& line : split_lines(errors)) {
    std::string text = line;
    for (const char* decoration : {"×", "╰─▶", "├─▶", "│"}) {
      text = replace_all(text, decoration, "");
    }
    text = trim(text);
    for (const std::string prefix : {"error: ", "cause: ", "Caused by: "}) {
      text.erase(0, text.starts_with(prefix) ? prefix.size() : 0);
    }
    if (text.starts_with("hint: ") && contains(text, "--index-strategy")) {
      // The copy of a tied package's page means nothing to users, and we have no such option.
      text = contains(text, "/ties-v1/")
                 ? ""
                 : text.substr(0, text.find(". A compatible version")) +
                       "; a package comes only from the first index that has it";
    }
    if (!text.empty() && !text.starts_with("warning:") && !text.starts_with("No solution found")) {
      lines.push_back(text);
    }
  }
  return redact_credentials(join(lines, "\n  "));
}

// The names and exact pins that uv's account of a conflict mentions.
std::vector<python::Requirement> requirements_in(const std::string& conflict) {
  std::vector<python::Requirement> found;
  for (const auto& word : split_words(conflict, " \n,`")) {
    const auto equals = word.find("==");
    python::Requirement requirement{.name = word.substr(0, equals)};
    if (equals != std::string::npos && python::Version::try_parse(word.substr(equals + 2))) {
      requirement.specifier = python::Specifier::parse(word.substr(equals));
    }
    if (!matches_glob("*[!a-z0-9-]*", requirement.name)) {
      found.push_back(requirement);
    }
  }
  return found;
}

// uv's account has a step for every range of versions. Its ends say the most.
Strings condense_steps(const Strings& lines) {
  constexpr std::size_t kStepsAtEachEnd = 2;
  constexpr std::size_t kLongestStep = 320;
  Strings steps;
  for (const auto& line : lines) {
    if (steps.empty() || line.starts_with("Because") || line.starts_with("And because")) {
      steps.push_back(line);
    } else {
      steps.back() += " " + line;
    }
  }
  if (steps.size() > (2 * kStepsAtEachEnd) + 1) {
    const auto gap = steps.erase(steps.begin() + kStepsAtEachEnd, steps.end() - kStepsAtEachEnd);
    steps.insert(gap, "...");
  }
  for (auto& step : steps) {
    if (step.size() > kLongestStep) {
      const auto from = step.rfind(' ', kLongestStep / 3);
      step.replace(from, step.find(' ', step.size() - (2 * kLongestStep / 3)) - from, " ...");
    }
  }
  return steps;
}

SolveConflict read_conflict(std::string message) {
  // Markers, as in name{sys_platform == 'linux'}==1.0, only get in the way: there is one platform.
  for (auto open = message.find('{'); open != std::string::npos; open = message.find('{')) {
    message.erase(open, std::min(message.find('}', open), message.size()) - open + 1);
  }
  SolveConflict conflict{.packages = split_words(message, " \n,`=<>!~["),
                         .requirements = requirements_in(message),
                         .lacks_package = contains(message, "not found")};
  std::erase_if(conflict.packages,
                [](const std::string& word) { return matches_glob("*[!a-z0-9-]*", word); });
  constexpr std::string_view kHint = "hint: ";
  Strings lines;
  for (const auto& line : split_lines(message)) {
    const std::string text(trim(line));
    if (!text.starts_with(kHint)) {
      lines.push_back(text);
    } else if (!contains(text, "building from source is disabled")) {
      conflict.hints.push_back(
          replace_all(replace_all(text.substr(kHint.size()), "--prerelease=allow", "--pre"),
                      "--python-version", "--python"));
    }
  }
  conflict.steps = condense_steps(lines);
  return conflict;
}

// uv quotes a source as "name==1.0", as "name @ URL", or as a bare URL, which gives nothing.
python::Requirement quoted_requirement(const std::string& text) {
  const std::string name = text.substr(0, text.find_first_of("= "));
  const bool is_named = name != text && !matches_glob("*[!a-z0-9-]*", name);
  return is_named ? python::Requirement::parse(text) : python::Requirement();
}

bool is_offline_miss(const std::string& message) {
  return contains(message, "network was disabled") || contains(message, "connectivity is disabled");
}

}  // namespace

bool is_answer(const ProcessResult& result) {
  return result.succeeded() ||
         (contains(result.errors, "No solution found") && !is_offline_miss(result.errors));
}

// uv gives status 1 for conflicts, refused credentials, offline misses and failed builds alike.
SolveConflict conflict_or_throw(const ProcessResult& result) {
  const std::string message = plain_message(result.errors);
  if (is_offline_miss(message)) {
    throw fault("the cache lacks what this needs:\n  " + message, "run it once without --offline");
  }
  if (contains(message, "could not be queried") || contains(message, "403 Forbidden") ||
      contains(message, "401 Unauthorized")) {
    throw fault("an index refused the request:\n  " + message,
                "check the credentials in the index URL or in netrc");
  }
  if (const auto build = message.find(" build `");
      build != std::string::npos && (contains(message, "build backend returned an error") ||
                                     contains(message, "Failed to resolve requirements from") ||
                                     message.starts_with("Failed to build") ||
                                     contains(message, "Building source distributions for"))) {
    throw UnreadableSource(message, quoted_requirement(split(message.substr(build), '`').at(1)));
  }
  if (contains(message, "build backend returned an error")) {
    throw UnreadableSource(message, {});
  }
  if (contains(message, "file://") && (contains(message, "Failed to extract archive") ||
                                       contains(message, "Failed to read from zip file"))) {
    throw bad_input("a package's file cannot be read:\n  " + message,
                    "it is truncated or corrupt; download or build it again");
  }
  if (contains(result.errors, "No solution found")) {
    return read_conflict(message);
  }
  throw fault("resolution stopped:\n  " + message,
              "check the index, proxy and certificate settings, and the requirement named above");
}

std::vector<UnknownExtra> read_unknown_extras(const ProcessResult& result) {
  std::vector<UnknownExtra> extras;
  for (const auto& line : split_lines(result.errors)) {
    // The line is "warning: The package `name==1.0` does not have an extra named `extra`".
    const Strings parts = split(line, '`');
    if (contains(line, "does not have an extra named") && parts.size() > 3 &&
        !contains(parts[1], " @ ")) {
      extras.push_back({quoted_requirement(parts[1]), parts[3]});
    }
  }
  return extras;
}

}  // namespace sw::index
