#include "check/findings/codes.hpp"

#include <fmt/format.h>

#include <set>

#include "check/loader_hints.hpp"
#include "util/error.hpp"

namespace sw::check {

void require_known_codes(const std::vector<project::Waiver>& waivers,
                         const catalog::Catalog& catalog) {
  if (waivers.empty()) {
    return;
  }
  std::set<std::string> sorted = {
#define RULE(function, ...) __VA_ARGS__,
#include "check/rules/list.inc"
#undef RULE
      kUncheckedCode,
  };
  for (const auto& interface : LoaderHints(catalog).interfaces) {
    sorted.insert(interface.code);
  }
  const Strings codes(sorted.begin(), sorted.end());
  for (const auto& waiver : waivers) {
    if (!contains(codes, waiver.code)) {
      const auto nearest = nearest_match(waiver.code, codes);
      throw bad_input(fmt::format("no finding has the code `{}`", waiver.code),
                      nearest ? fmt::format("did you mean `{}:{}`?", *nearest, waiver.package)
                              : "the codes are " + join_prose(codes));
    }
  }
}

}  // namespace sw::check
