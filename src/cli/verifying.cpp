#include "cli/verifying.hpp"

#include <fmt/format.h>

#include "util/error.hpp"

namespace sw::cli {

std::chrono::seconds read_time_limit(const Arguments& arguments, const std::string& option) {
  constexpr std::uint64_t kOneDay = 86400;
  const std::string text = arguments.value(option).value_or("300");
  const auto seconds = parse_number(text);
  if (!seconds || *seconds == 0 || *seconds > kOneDay) {
    throw bad_input(fmt::format("{}: `{}` is not a time limit", option, text),
                    "give whole seconds, from 1 to 86400");
  }
  return std::chrono::seconds(*seconds);
}

}  // namespace sw::cli
