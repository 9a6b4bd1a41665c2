// Regular expressions, with which packages take versions and requirements apart. ECMAScript's agree
// with Python's on all that such code uses. Pattern and text are short, and the matcher's steps are
// counted, so that no pattern can make it hang.

#include <algorithm>
#include <regex>
#include <utility>

#include "check/imports/model/library/library.hpp"
#include "check/imports/model/operators.hpp"

namespace sw::check::model {
namespace {

constexpr std::size_t kLongestPattern = 120;
constexpr std::size_t kLongestSubject = 80;
constexpr std::uint64_t kStepsOfCompiling = 100;
constexpr int kMostMatcherSteps = 20'000;

// A place in the text. Each comparison of two is a step.
struct CountedPlace {
  using iterator_category = std::bidirectional_iterator_tag;
  using value_type = char;
  using difference_type = std::ptrdiff_t;
  using pointer = const char*;
  using reference = const char&;

  const char* at = nullptr;
  int* steps = nullptr;

  reference operator*() const { return *at; }
  CountedPlace& operator++() { return *this = {at + 1, steps}; }
  CountedPlace& operator--() { return *this = {at - 1, steps}; }
  CountedPlace operator++(int) { return std::exchange(*this, {at + 1, steps}); }
  CountedPlace operator--(int) { return std::exchange(*this, {at - 1, steps}); }
  bool operator==(const CountedPlace& other) const {
    if (steps != nullptr && ++*steps > kMostMatcherSteps) {
      throw std::regex_error(std::regex_constants::error_complexity);
    }
    return at == other.at;
  }
};

// Counted repetitions are written out when it is compiled, so only a few small ones are allowed.
bool is_portable(std::string_view pattern) {
  static const Strings kOwnToPython = {"\\A", "\\Z", "[]", "[^]", "{,", "[[", "++", "*+", "?+"};
  for (auto brace = pattern.find('{'); brace != std::string_view::npos;
       brace = pattern.find('{', brace + 1)) {
    if (pattern.find('}', brace) - brace > 4 ||
        (pattern.substr(brace + 2, 1) != "," && pattern.substr(brace + 2, 1) != "}")) {
      return false;
    }
  }
  return pattern.size() <= kLongestPattern && std::ranges::count(pattern, '{') <= 2 &&
         std::ranges::none_of(kOwnToPython,
                              [&](const auto& part) { return contains(pattern, part); });
}

enum class Extent { Start, Whole, Anywhere, All };

// The groups of each match. Nothing if that cannot be told.
std::optional<std::vector<std::vector<Value>>> find_matches(Interpreter& in, Given given,
                                                            Extent extent) {
  const Value subject = given[1];
  const bool has_pattern = given[0].type == Type::Pattern || given[0].is_string();
  if (given.size() != 2 || !has_pattern || !is_portable(given[0].text()) || !subject.is_string() ||
      subject.size > kLongestSubject || !is_ascii(subject.text()) ||
      contains(subject.text(), "\n") || in.is_over_budget()) {
    return std::nullopt;
  }
  int steps = 0;
  std::optional<std::vector<std::vector<Value>>> found(std::in_place);
  try {
    const std::string text(given[0].text());
    const std::regex pattern(extent == Extent::Whole ? "(?:" + text + ")$" : text);
    auto flags = extent <= Extent::Whole ? std::regex_constants::match_continuous
                                         : std::regex_constants::match_default;
    const CountedPlace end{subject.characters + subject.size, &steps};
    std::match_results<CountedPlace> match;
    for (CountedPlace at{subject.characters, &steps};
         std::regex_search(at, end, match, pattern, flags);) {
      auto& groups = found->emplace_back();
      for (const auto& group : match) {
        groups.push_back(group.matched ? Value::string({group.first.at, group.second.at})
                                       : Value::none());
      }
      if (extent != Extent::All) {
        break;
      }
      if (groups.front().size == 0) {
        return std::nullopt;
      }
      at = match[0].second;
      flags = std::regex_constants::match_prev_avail;
    }
  } catch (const std::regex_error&) {
    found.reset();
  }
  in.heap.steps += kStepsOfCompiling + steps / 4;
  return found;
}

template <Extent kExtent>
Value match_once(Interpreter& in, Given given) {
  const auto matches = find_matches(in, given, kExtent);
  if (!matches) {
    return {};
  }
  return matches->empty() ? Value::none() : in.heap.sequence(Type::Match, matches->front());
}

Value match_all(Interpreter& in, Given given) {
  auto matches = find_matches(in, given, Extent::All);
  if (!matches) {
    return {};
  }
  std::vector<Value> items;
  for (auto& groups : *matches) {
    std::ranges::replace_if(
        groups, [](const Value& group) { return group.type == Type::None; }, Value::string(""));
    items.push_back(groups.size() <= 2
                        ? groups.back()
                        : in.heap.sequence(Type::Tuple, std::span(groups).subspan(1)));
  }
  return in.heap.sequence(Type::List, items);
}

Value escape_pattern(Interpreter& in, Given given) {
  if (!given[0].is_string()) {
    return {};
  }
  static const std::regex kSpecial(R"([()[\]{}?*+|^$\\.&~#\s-])");
  return in.heap.text(std::regex_replace(std::string(given[0].text()), kSpecial, R"(\$&)"));
}

Value match_groups(Interpreter& in, Given given) {
  const std::span<const Value> groups = given[0].as<Sequence>().items;
  return given.size() == 1 ? in.heap.sequence(Type::Tuple, groups.subspan(1)) : Value();
}

}  // namespace

LibraryFunctions pattern_functions() {
  return {
      {"re.compile",
       [](Interpreter&, Given given) {
         return given.size() == 1 && given[0].is_string()
                    ? Value::of(Type::Pattern, given[0].text())
                    : Value::of(Type::Something);
       }},
      {"re.escape", escape_pattern},
      {"re.match", match_once<Extent::Start>},
      {"re.fullmatch", match_once<Extent::Whole>},
      {"re.search", match_once<Extent::Anywhere>},
      {"re.findall", match_all},
      {"Match.groups", match_groups},
      {"Match.group",
       [](Interpreter& in, Given given) {
         return given.size() <= 2 ? in.get_item(given[0], given.get(1, "", Value::integer(0)))
                                  : Value();
       }},
  };
}

}  // namespace sw::check::model
