#include "check/imports/model/value.hpp"

#include <algorithm>
#include <functional>

namespace sw::check::model {
namespace {

constexpr std::size_t kLongestScan = 8;

std::uint32_t hash_of(const Value& key) {
  if (key.has_text()) {
    return static_cast<std::uint32_t>(std::hash<std::string_view>()(key.text()));
  }
  if (key.type != Type::Tuple) {
    return static_cast<std::uint32_t>((key.number * 0x9e3779b97f4a7c15ULL) >> 32);
  }
  std::uint32_t hash = 0;
  for (const Value& item : key.as<Sequence>().items) {
    hash = hash * 31 + hash_of(item);
  }
  return hash;
}

bool is_same_key(const Value& a, const Value& b) {
  if (a.type == Type::Tuple && b.type == Type::Tuple) {
    return std::ranges::equal(a.as<Sequence>().items, b.as<Sequence>().items, is_same_key);
  }
  return a.is_number() && b.is_number() ? a.number == b.number : is_same(a, b);
}

}  // namespace

Value Value::of(Type type, Object* object) {
  Value value{.type = type};
  value.object = object;
  return value;
}

Value Value::of(Type type, std::string_view text) {
  Value value{.type = type, .size = static_cast<std::uint32_t>(text.size())};
  value.characters = text.data();
  return value;
}

Value Value::integer(std::int64_t number) {
  Value value{.type = Type::Integer};
  value.number = number;
  return value;
}

Value Value::boolean(bool truth) {
  Value value = integer(truth ? 1 : 0);
  value.type = Type::Bool;
  return value;
}

Value Value::boolean(Answer truth) {
  return truth == Answer::Unknown ? Value() : boolean(truth == Answer::Yes);
}

Value Value::because(ReasonId fallback) const {
  Value value = *this;
  value.reason = reason != 0 ? reason : fallback;
  return value;
}

Answer negated(Answer truth) {
  return truth == Answer::Unknown ? truth : answer(truth == Answer::No);
}

bool is_version_name(std::string_view name) {
  return name.find("ersion") != name.npos || name.find("ERSION") != name.npos;
}

bool is_constant_name(std::string_view name) {
  return !name.starts_with('_') &&
         std::ranges::none_of(name, [](char c) { return c >= 'a' && c <= 'z'; });
}

bool is_same(const Value& a, const Value& b) {
  return a.type == b.type && (a.has_text() ? a.text() == b.text() : a.number == b.number);
}

bool is_key(const Value& value, int depth) {
  constexpr int kDeepest = 3;
  constexpr std::size_t kLongest = 16;
  if (value.type == Type::Tuple) {
    const auto& tuple = value.as<Sequence>();
    return depth < kDeepest && !tuple.unsure && tuple.items.size() <= kLongest &&
           std::ranges::all_of(tuple.items, [&](const Value& v) { return is_key(v, depth + 1); });
  }
  return (value.type >= Type::None && value.type <= Type::String) || value.type == Type::Class ||
         value.type == Type::Module;
}

std::size_t Table::search(const Value& key, std::uint32_t hash) const {
  const Entry* const all = entries.data();
  const std::size_t count = entries.size();
  if (index_.empty()) {
    std::size_t place = 0;
    while (place < count && (all[place].hash != hash || !is_same_key(all[place].key, key))) {
      ++place;
    }
    return place;
  }
  const std::size_t mask = index_.size() - 1;
  for (std::size_t slot = hash & mask; index_[slot] != 0; slot = (slot + 1) & mask) {
    const Entry& entry = all[index_[slot] - 1];
    if (entry.hash == hash && is_same_key(entry.key, key)) {
      return index_[slot] - 1;
    }
  }
  return count;
}

const Table::Entry* Table::find(const Value& key) const {
  const std::size_t place = search(key, hash_of(key));
  return place < entries.size() && entries[place].present != Answer::No ? &entries[place] : nullptr;
}

void Table::add_to_index(std::size_t place) {
  const std::size_t mask = index_.size() - 1;
  std::size_t slot = entries[place].hash & mask;
  while (index_[slot] != 0) {
    slot = (slot + 1) & mask;
  }
  index_[slot] = static_cast<std::uint32_t>(place + 1);
}

std::size_t Table::place_of(const Value& key) {
  const std::uint32_t hash = hash_of(key);
  const std::size_t place = search(key, hash);
  if (place < entries.size()) {
    return place;
  }
  entries.reserve(kLongestScan / 2);
  entries.push_back({.key = key, .hash = hash});
  if (entries.size() > kLongestScan && entries.size() * 2 > index_.size()) {
    index_.assign(std::max(index_.size(), kLongestScan) * 4, 0);
    for (std::size_t earlier = 0; earlier < place; ++earlier) {
      add_to_index(earlier);
    }
  }
  if (!index_.empty()) {
    add_to_index(place);
  }
  return place;
}

void Table::define(std::string_view name, const Value& value) {
  Entry& entry = entries[place_of(Value::string(name))];
  entry.value = value;
  entry.present = Answer::Yes;
}

Answer Table::has(const Value& key) const {
  if (!is_key(key)) {
    return Answer::Unknown;
  }
  const Entry* entry = find(key);
  if (entry != nullptr) {
    return entry->present;
  }
  return may_have_others() ? Answer::Unknown : Answer::No;
}

}  // namespace sw::check::model
