// Indexing, slicing, iterating and the truth of a value.

#include <algorithm>

#include "check/imports/model/interpreter.hpp"
#include "check/imports/model/operators.hpp"

namespace sw::check::model {
namespace {

std::optional<std::size_t> place_in(std::size_t size, const Value& index) {
  const std::int64_t place =
      index.number + (index.number < 0 ? static_cast<std::int64_t>(size) : 0);
  return place >= 0 && static_cast<std::size_t>(place) < size ? std::optional(place) : std::nullopt;
}

std::size_t slice_bound(const Value& bound, std::size_t size, std::size_t otherwise) {
  if (bound.type == Type::None) {
    return otherwise;
  }
  const auto length = static_cast<std::int64_t>(size);
  return std::clamp<std::int64_t>(bound.number + (bound.number < 0 ? length : 0), 0, length);
}

Answer has_items(const Table& table) {
  Answer any = table.may_have_others() ? Answer::Unknown : Answer::No;
  for (auto entry = table.entries.begin(); any != Answer::Yes && entry != table.entries.end();
       ++entry) {
    any = std::max(any, entry->present);
  }
  return any;
}

}  // namespace

Answer Interpreter::truth(const Value& value) {
  if (value.type == Type::None || value.is_number()) {
    return answer(value.number != 0);
  }
  if (value.is_string()) {
    return answer(value.size != 0);
  }
  if (value.is_sequence()) {
    const auto& sequence = value.as<Sequence>();
    return sequence.unsure ? Answer::Unknown : answer(!sequence.items.empty());
  }
  if (value.is_table()) {
    return has_items(value.as<Table>());
  }
  if (value.type == Type::Instance && value.as<Instance>().type.type == Type::Class) {
    const auto& type = value.as<Instance>().type.as<Class>();
    if (find_in_class(type, "__bool__").found != Answer::No) {
      const Value result = call(get_attribute(value, "__bool__"), {});
      return result.is_number() ? truth(result) : Answer::Unknown;
    }
    return find_in_class(type, "__len__").found == Answer::No ? Answer::Yes : Answer::Unknown;
  }
  const bool may_be_false = !value.is_known() || value.type == Type::Library ||
                            value.type == Type::Specifier ||
                            (value.type == Type::Class && !value.as<Class>().is_plain);
  return may_be_false ? Answer::Unknown : Answer::Yes;
}

Items Interpreter::iterate(const Value& value) {
  Items items;
  if (value.is_sequence()) {
    const auto& sequence = value.as<Sequence>();
    items = {{sequence.items.begin(), sequence.items.end()}, sequence.unsure};
  } else if (value.is_table()) {
    for (const auto& entry : value.as<Table>().entries) {
      if (entry.present != Answer::No) {
        items.values.push_back(entry.key);
        items.unsure |= entry.present == Answer::Unknown;
      }
    }
    if (value.as<Table>().has_native_names) {
      for (Module* extension : value.as<Module>().extensions) {
        items.values.push_back(Value::of(Type::NativeName, extension));
      }
    }
    if (value.as<Table>().open) {
      items.values.emplace_back();
    }
    items.unsure |= value.as<Table>().may_have_others();
  } else if (value.is_string() && is_ascii(value.text())) {
    for (std::size_t i = 0; i < value.size; ++i) {
      items.values.push_back(Value::string(value.text().substr(i, 1)));
    }
  } else if (auto members =
                 value.type == Type::Class ? members_of(value.as<Class>()) : std::nullopt) {
    items = std::move(*members);
  } else {
    items = {{doubt()}, true};
  }
  for (Value& item : items.values) {
    item = item.because(value.reason);
  }
  heap.steps += items.values.size() / 2;
  return items;
}

Value Interpreter::get_item(const Value& object, const Value& index) {
  if (object.type == Type::Dict) {
    const auto& table = object.as<Table>();
    const Answer has = importer.has_item(table, index);
    if (has == Answer::No) {
      return raise("builtins.KeyError");
    }
    if (has == Answer::Unknown) {
      doubt();
    }
    return value_at(*this, table, index).because(object.reason);
  }
  const bool has_items = object.is_sequence() || object.type == Type::Match;
  if (has_items && index.is_number() && !object.as<Sequence>().unsure) {
    const auto& items = object.as<Sequence>().items;
    const auto place = place_in(items.size(), index);
    return place ? items[*place].because(object.reason) : raise("builtins.IndexError");
  }
  if (object.is_string() && index.is_number() && is_ascii(object.text())) {
    const auto place = place_in(object.size, index);
    return place ? Value::string(object.text().substr(*place, 1)).because(object.reason)
                 : raise("builtins.IndexError");
  }
  if (object.type == Type::Library) {
    return subscript_library(*this, object, index);
  }
  if (object.type == Type::Class) {
    return subscript_class(object);
  }
  if (object.type == Type::Instance) {
    return call(look_up(object, "__getitem__").value, {{index}});
  }
  return doubt();
}

void Interpreter::set_item(const Value& object, const Value& index, const Value& value) {
  if (raised_ != nullptr) {
    return;
  }
  if (object.type == Type::Dict) {
    importer.set_item(object.as<Table>(), index, value);
    return;
  }
  if (object.type == Type::List && index.is_number() && !object.as<Sequence>().unsure) {
    auto& list = object.as<Sequence>();
    if (const auto place = place_in(list.items.size(), index)) {
      heap.remove(list, *place);
      heap.insert(list, *place, value);
      return;
    }
  }
  if (object.type == Type::SomeNamespace) {
    store_somewhere(index);
  } else if (object.is_library("os.environ")) {
    importer.set_variable(index, value);
  } else if (object.type == Type::Instance) {
    call(look_up(object, "__setitem__").value, {{index, value}});
  }
  heap.escape(object);
  heap.escape(value);
}

Value Interpreter::slice(const Value& object, const Node& bounds) {
  const auto bound = [&](const Node& node) {
    return node.present() ? evaluate(node) : Value::none();
  };
  const Value lower = bound(bounds[0]);
  const Value upper = bound(bounds[1]);
  const auto is_usable = [](const Value& v) { return v.is_number() || v.type == Type::None; };
  const bool is_plain = bound(bounds[2]).type == Type::None && is_usable(lower) && is_usable(upper);
  if (object.is_sequence() && (!is_plain || object.as<Sequence>().unsure)) {
    return heap.sequence(object.type, object.as<Sequence>().items, true);
  }
  const bool is_text = object.is_string() && is_ascii(object.text());
  if (!is_plain || (!is_text && !object.is_sequence())) {
    return doubt();
  }
  const std::size_t size = is_text ? object.size : object.as<Sequence>().items.size();
  const std::size_t first = slice_bound(lower, size, 0);
  const std::size_t count = std::max(slice_bound(upper, size, size), first) - first;
  if (is_text) {
    return Value::string(object.text().substr(first, count));
  }
  return heap.sequence(object.type, std::span(object.as<Sequence>().items).subspan(first, count));
}

Value Interpreter::evaluate_subscript(const Node& node) {
  const Value object = evaluate(node[0]);
  if (node[1].kind == Syntax::Slice) {
    return slice(object, node[1]).because(object.reason);
  }
  const Value index = evaluate(node[1]);
  return raised_ == nullptr ? get_item(object, index) : Value();
}

}  // namespace sw::check::model
