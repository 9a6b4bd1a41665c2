#include "check/imports/model/heap.hpp"

#include <algorithm>
#include <utility>

#include "check/imports/model/module.hpp"

namespace sw::check::model {
namespace {

constexpr std::size_t kBytesInAStep = 32;

bool is_not_none(const Value& value) {
  return value.type >= Type::Something && value.type != Type::None && value.type != Type::Library;
}

bool is_module_like(const Value& value) {
  return value.type == Type::Module || value.type == Type::SomeModule ||
         (value.type == Type::Instance && value.as<Instance>().replaces_module);
}

}  // namespace

Value Heap::text(std::string_view text, Type type) {
  if (text.size() > kLongestText) {
    return {};
  }
  steps += text.size() / kBytesInAStep;
  auto* copy = static_cast<char*>(memory_.allocate(text.size(), 1));
  text.copy(copy, text.size());
  return Value::of(type, std::string_view(copy, text.size()));
}

Value Heap::sequence(Type type, std::span<const Value> items, bool unsure) {
  steps += items.size() / 2;
  if (items.size() > kLongestSequence) {
    return {};
  }
  auto& made = make<Sequence>();
  made.items.assign(items.begin(), items.end());
  made.unsure = unsure;
  return Value::of(type, &made);
}

Value Heap::strings(const Strings& texts, Type item_type) {
  std::vector<Value> items;
  items.reserve(texts.size());
  for (const auto& each : texts) {
    items.push_back(text(each, item_type));
  }
  return sequence(Type::List, items);
}

Value Heap::instance(const Value& type) {
  auto& made = make<Instance>();
  made.type = type;
  return Value::of(Type::Instance, &made);
}

Value Heap::native(Module& extension, std::string_view name) {
  auto& made = make<NativeObject>();
  made.extension = &extension;
  made.name = name;
  return Value::of(Type::Native, &made);
}

void Heap::set(Table& table, const Value& key, const Value& value, Answer present) {
  ++steps;
  if (key.type == Type::NativeName && table.is_module) {
    static_cast<Module&>(table).add_names_of(&key.as<Module>());
    return;
  }
  if (!is_key(key)) {
    escape(value);
    open(table);
    return;
  }
  const std::size_t place = table.place_of(key);
  const Table::Entry old = table.entries[place];
  if (table.born < region_start_) {
    writes_.push_back({&table, nullptr, place, old.value, old.present});
  }
  const bool joins = present == Answer::Unknown && old.present != Answer::No;
  const Value stored = joins ? join(old.value, value) : value;
  table.entries[place].value = stored;
  table.entries[place].present = joins ? old.present : present;
}

void Heap::erase(Table& table, const Value& key) {
  if (is_key(key)) {
    set(table, key, {}, Answer::No);
  } else if (!table.is_namespace) {
    escape(Value::of(Type::Dict, &table));
  }
}

// Names that are computed are taken to be new ones, as nothing would be left of a module otherwise.
void Heap::open(Table& table) {
  if (table.is_namespace) {
    table.open = true;
  } else {
    escape(Value::of(Type::Dict, &table));
  }
}

void Heap::insert(Sequence& list, std::size_t place, const Value& item) {
  steps += 1 + (list.items.size() - std::min(place, list.items.size())) / kBytesInAStep;
  if (list.items.size() >= kLongestSequence) {
    escape(Value::of(Type::List, &list));
    return;
  }
  if (list.born < region_start_ && !list.unsure) {
    writes_.push_back({.list = &list});
  }
  const auto offset = static_cast<std::ptrdiff_t>(std::min(place, list.items.size()));
  list.items.insert(list.items.begin() + offset, item);
}

void Heap::remove(Sequence& list, std::size_t place) {
  if (list.unsure || place >= list.items.size()) {
    list.unsure = true;
    return;
  }
  steps += list.items.size() / kBytesInAStep;
  if (list.born < region_start_) {
    writes_.push_back({.list = &list, .old = list.items[place], .was_present = Answer::Yes});
  }
  list.items.erase(list.items.begin() + static_cast<std::ptrdiff_t>(place));
}

Value Heap::join(const Value& a, const Value& b) {
  if (is_same(a, b)) {
    return a;
  }
  // A change through the unknown value could be a change of either.
  for (const Value& lost : {a, b}) {
    if (lost.type != Type::Module) {
      escape(lost);
    }
  }
  if (a.type == Type::Native && b.type == Type::Native &&
      a.as<NativeObject>().extension == b.as<NativeObject>().extension) {
    return native(*a.as<NativeObject>().extension, "");
  }
  if (is_module_like(a) || is_module_like(b)) {
    return Value::of(Type::SomeModule);
  }
  return is_not_none(a) && is_not_none(b) ? Value::of(Type::Something) : Value();
}

void Heap::forget_contents(const Value& value, std::vector<Value>& held) {
  if (value.is_sequence()) {
    auto& sequence = value.as<Sequence>();
    if (!std::exchange(sequence.escaped, true)) {
      held.insert(held.end(), sequence.items.begin(), sequence.items.end());
    }
    if (value.type == Type::List &&
        (!sequence.unsure || sequence.items.empty() || sequence.items.back().is_known())) {
      sequence.unsure = true;
      sequence.items.emplace_back();
    }
    return;
  }
  auto& table = value.as<Table>();
  table.open = true;
  if (table.is_namespace || std::exchange(table.escaped, true)) {
    return;
  }
  for (auto& entry : table.entries) {
    held.push_back(std::exchange(entry.value, {}));
    entry.present = std::min(entry.present, Answer::Unknown);
  }
}

void Heap::escape(const Value& value) {
  if (value.type < Type::Tuple) {
    return;
  }
  for (std::vector<Value> held = {value}; !held.empty(); ++steps) {
    const Value next = held.back();
    held.pop_back();
    if (next.is_sequence() || next.is_table() ||
        (next.type == Type::Instance && !is_module_like(next))) {
      forget_contents(next, held);
    } else if (next.type == Type::Method) {
      held.push_back(next.as<Binding>().function);
      held.push_back(next.as<Binding>().arguments.front());
    } else if (next.type == Type::Class) {
      next.object->escaped = true;
      next.as<Class>().may_be_wrapped = true;
    } else if (next.type == Type::Function || (next.type == Type::Module && is_same(next, value))) {
      on_escape_(next);
    }
  }
}

Heap::Region Heap::begin() {
  return {writes_.size(), std::exchange(region_start_, tick())};
}

void Heap::keep(const Region& region) {
  region_start_ = region.outer_start;
  steps += (writes_.size() - region.first_write) / kBytesInAStep;
  const auto is_local = [&](const Write& write) {
    return (write.table != nullptr ? write.table->born : write.list->born) >= region_start_;
  };
  const auto first = writes_.begin() + static_cast<std::ptrdiff_t>(region.first_write);
  writes_.erase(std::remove_if(first, writes_.end(), is_local), writes_.end());
}

bool Heap::blur(const Region& region) {
  bool loses = false;
  for (std::size_t i = writes_.size(); i-- > region.first_write; ++steps) {
    const Write write = writes_[i];
    if (write.list != nullptr) {
      loses |= !std::exchange(write.list->unsure, true);
      if (std::exchange(writes_[i].was_present, Answer::No) == Answer::Yes) {
        write.list->items.push_back(write.old);
      }
      continue;
    }
    const Table::Entry now = write.table->entries[write.place];
    Value value = now.present == Answer::No ? write.old : now.value;
    if (now.present != Answer::No && write.was_present != Answer::No) {
      value = join(write.old, now.value);
      loses |= write.old.is_known() && !value.is_known();
    }
    Table::Entry& entry = write.table->entries[write.place];
    entry.value = value;
    entry.present = now.present == write.was_present ? now.present : Answer::Unknown;
  }
  keep(region);
  return loses;
}

}  // namespace sw::check::model
