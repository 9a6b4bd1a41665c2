// The methods of lists, dicts and sets. Any other method makes its container escape.

#include <algorithm>
#include <array>

#include "check/imports/model/library/library.hpp"
#include "check/imports/model/operators.hpp"

namespace sw::check::model {
namespace {

Value extend_container(Interpreter& in, Given given) {
  for (const Value& more : std::span(given.positional).subspan(1)) {
    add_all(in, given[0], more);
  }
  for (const auto& [name, value] : given.keywords) {
    if (given[0].type == Type::Dict) {
      in.importer.set_item(given[0].as<Table>(), Value::string(name), value);
    }
  }
  return Value::none();
}

Value copy_container(Interpreter& in, Given given) {
  const Value copy =
      given[0].is_table() ? in.heap.table(given[0].type) : in.heap.sequence(Type::List, {});
  for (const Value& each : given.positional) {
    add_all(in, copy, each);
  }
  return copy;
}

Value insert_item(Interpreter& in, Given given) {
  auto& list = given[0].as<Sequence>();
  const bool is_placed = given[1].is_number() && given[1].number >= 0;
  in.heap.insert(list, is_placed ? given[1].number : 0, given[2]);
  list.unsure |= !is_placed;
  return Value::none();
}

Value remove_item(Interpreter& in, Given given) {
  auto& list = given[0].as<Sequence>();
  in.heap.steps += list.items.size() / 8;
  const auto found = std::ranges::find_if(
      list.items, [&](const Value& item) { return item.is_known() && is_same(item, given[1]); });
  if (found == list.items.end()) {
    in.doubt();
  }
  in.heap.remove(list, found - list.items.begin());
  return Value::none();
}

Value pop_item(Interpreter& in, Given given) {
  auto& list = given[0].as<Sequence>();
  const Value index = given.get(1, "", Value::integer(-1));
  const Value item = in.get_item(given[0], index);
  const std::int64_t place = index.number + (index.number < 0 ? std::ssize(list.items) : 0);
  in.heap.remove(list, index.is_number() ? place : Heap::kLongestSequence);
  return item;
}

Value sort_list(Interpreter& in, Given given) {
  const Value sorted = in.call(Value::library("builtins.sorted"), given);
  auto& list = given[0].as<Sequence>();
  if (sorted.is_sequence()) {
    list.items = sorted.as<Sequence>().items;
    list.unsure = sorted.as<Sequence>().unsure;
  }
  return Value::none();
}

Value get_entry(Interpreter& in, Given given) {
  const auto& table = given[0].as<Table>();
  const Value otherwise = given.get(2, "", Value::none());
  const Answer has = in.importer.has_item(table, given[1]);
  if (has == Answer::No) {
    return otherwise;
  }
  const Value value = value_at(in, table, given[1]);
  return has == Answer::Yes ? value : in.heap.join(value, otherwise);
}

Value set_default(Interpreter& in, Given given) {
  auto& table = given[0].as<Table>();
  const Value value = get_entry(in, given);
  if (table.has(given[1]) != Answer::Yes) {
    in.importer.set_item(table, given[1], value);
  }
  return value;
}

Value pop_entry(Interpreter& in, Given given) {
  const Value value = given.size() > 2 ? get_entry(in, given) : in.get_item(given[0], given[1]);
  in.importer.erase_item(given[0].as<Table>(), given[1]);
  return value;
}

template <bool kWithKeys>
Value list_entries(Interpreter& in, Given given) {
  Items items = in.iterate(given[0]);
  for (Value& item : items.values) {
    const Value value = item.is_known() ? value_at(in, given[0].as<Table>(), item) : Value();
    item = kWithKeys ? in.heap.sequence(Type::Tuple, std::array{item, value}) : value;
  }
  return in.heap.sequence(Type::List, items.values, items.unsure);
}

Value discard_member(Interpreter& in, Given given) {
  in.heap.erase(given[0].as<Table>(), given[1]);
  return Value::none();
}

// sys.version_info is the only tuple whose fields have names that matter.
template <std::int64_t kIndex>
Value version_field(Interpreter& in, Given given) {
  return in.get_item(given[0], Value::integer(kIndex));
}

}  // namespace

LibraryFunctions container_functions() {
  return {
      {"list.append",
       [](Interpreter& in, Given given) {
         in.heap.insert(given[0].as<Sequence>(), Heap::kLongestSequence, given[1]);
         return Value::none();
       }},
      {"list.extend", extend_container},
      {"list.insert", insert_item},
      {"list.remove", remove_item},
      {"list.pop", pop_item},
      {"list.sort", sort_list},
      {"list.copy", copy_container},
      {"list.index", [](Interpreter&, Given) { return Value(); }},
      {"tuple.major", version_field<0>, true},
      {"tuple.minor", version_field<1>, true},
      {"tuple.micro", version_field<2>, true},
      {"dict.get", get_entry},
      {"dict.setdefault", set_default},
      {"dict.pop", pop_entry},
      {"dict.update", extend_container},
      {"dict.copy", copy_container},
      {"dict.values", list_entries<false>},
      {"dict.items", list_entries<true>},
      {"dict.keys",
       [](Interpreter& in, Given given) { return in.call(Value::library("builtins.set"), given); }},
      {"set.add",
       [](Interpreter& in, Given given) {
         in.heap.set(given[0].as<Table>(), given[1], Value::none());
         return Value::none();
       }},
      {"set.update", extend_container},
      {"set.union", copy_container},
      {"set.copy", copy_container},
      {"set.discard", discard_member},
      {"set.remove", discard_member},
  };
}

}  // namespace sw::check::model
