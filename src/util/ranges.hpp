#pragma once

#include <algorithm>
#include <functional>
#include <iterator>
#include <type_traits>
#include <utility>
#include <vector>

#include "util/namespace.hpp"

namespace sw::util {

// Returns what `change` makes of each item, in order. It may be a pointer to a member.
template <typename Items, typename Change>
auto transformed(const Items& items, Change change) {
  using Result = std::invoke_result_t<Change&, decltype(*std::begin(items))>;
  std::vector<std::remove_cvref_t<Result>> results;
  std::ranges::transform(items, std::back_inserter(results), std::move(change));
  return results;
}

// Returns the first item that matches, or null.
template <typename Items, typename Matches>
auto* find_where(Items& items, Matches matches) {
  const auto found = std::ranges::find_if(items, matches);
  return found != items.end() ? &*found : nullptr;
}

// Returns the first item whose `member` equals `value`, or null.
template <typename Items, typename Value, typename Member>
auto* find_by(Items& items, const Value& value, Member member) {
  return find_where(items, [&](const auto& item) { return std::invoke(member, item) == value; });
}

}  // namespace sw::util
