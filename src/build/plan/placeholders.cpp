#include "build/plan/placeholders.hpp"

#include <fmt/format.h>

#include "util/error.hpp"
#include "util/ranges.hpp"

namespace sw::build {

std::optional<std::string> Placeholders::try_fill(const std::string& text) const {
  std::string filled;
  for (std::size_t next = 0;;) {
    const auto open = text.find("${", next);
    const auto close = text.find('}', open);
    if (close == std::string::npos) {
      return filled + text.substr(next);
    }
    filled += text.substr(next, open - next);
    next = close + 1;
    const std::string name = text.substr(open + 2, close - open - 2);
    if (open > 0 && text[open - 1] == '$') {
      filled += "{" + name + "}";
      continue;
    }
    const auto found = values_.find(name);
    if (found == values_.end() && !matches_any_glob({"version:*", "root:*", "program:*"}, name)) {
      const Strings names = transformed(values_, [](const auto& each) { return each.first; });
      const auto nearest = nearest_match(to_lower(name), names);
      throw bad_input(fmt::format("`{}` has the unknown placeholder ${{{}}}", text, name),
                      (nearest ? fmt::format("did you mean ${{{}}}?\n", *nearest) : "") +
                          fmt::format("for the text itself, write $${{{}}}", name));
    }
    if (found == values_.end() || !found->second) {
      return std::nullopt;
    }
    filled += *found->second;
  }
}

std::string Placeholders::fill(const std::string& text) const {
  if (auto filled = try_fill(text)) {
    return *filled;
  }
  throw bad_input(fmt::format("`{}` has a placeholder that has no value in this build", text),
                  "for ${version}, pin the package or give it a `version`\n"
                  "put what only some builds need under a `when`");
}

Strings Placeholders::fill(const Strings& arguments) const {
  return transformed(arguments, [&](const auto& argument) { return fill(argument); });
}

std::map<std::string, std::string> Placeholders::fill(
    const std::map<std::string, std::string>& table) const {
  std::map<std::string, std::string> filled;
  for (const auto& [name, text] : table) {
    if (const auto value = try_fill(text)) {
      filled[name] = *value;
    }
  }
  return filled;
}

}  // namespace sw::build
