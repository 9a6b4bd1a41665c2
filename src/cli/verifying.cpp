#include "cli/verifying.hpp"

#include <fmt/format.h>

#include "util/error.hpp"

namespace sw::cli {

Options verify_options() {
  using enum Option::Takes;
  return {{"--verify", Nothing, "",
           "Also import the requested packages before applying the change. This runs their code"},
          {"--verify-timeout", One, "SECONDS",
           "Time limit for each import under --verify (default: 300)"}};
}

std::optional<std::chrono::seconds> read_verify(const Arguments& arguments) {
  if (!arguments.has("--verify")) {
    if (arguments.has("--verify-timeout")) {
      throw bad_input("--verify-timeout needs --verify", "add --verify");
    }
    return std::nullopt;
  }
  for (const char* option : {"--no-check", "--prefix"}) {
    if (arguments.has(option)) {
      throw bad_input(fmt::format("--verify cannot be used with {}", option),
                      "--verify runs after the check, and only in a Python environment");
    }
  }
  if (arguments.has("--dry-run") && !arguments.has("--fix")) {
    throw bad_input("--verify cannot be used with --dry-run",
                    "a dry run downloads nothing, so there is nothing to import");
  }
  return read_time_limit(arguments, "--verify-timeout");
}

std::chrono::seconds read_time_limit(const Arguments& arguments, const std::string& option) {
  constexpr std::uint64_t kOneDay = 86400;
  const std::string text = arguments.value(option).value_or("300");
  const auto seconds = parse_number(text);
  if (!seconds || *seconds == 0 || *seconds > kOneDay) {
    throw bad_input(fmt::format("{}: `{}` is not a valid time limit", option, text),
                    "give whole seconds, from 1 to 86400");
  }
  return std::chrono::seconds(*seconds);
}

}  // namespace sw::cli
