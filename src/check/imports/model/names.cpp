// Reading, binding and deleting names, and the targets of assignments.

#include <algorithm>

#include "check/imports/model/interpreter.hpp"
#include "check/imports/model/operators.hpp"

namespace sw::check::model {
namespace {

Syntax declaration_of(const Scope& scope, std::string_view name) {
  for (const Node* declaration : scope.declarations) {
    if (std::ranges::count(declaration->children(), name, &Node::text) > 0) {
      return declaration->kind;
    }
  }
  return Syntax::Absent;
}

}  // namespace

Table& Interpreter::local_names() {
  Scope* scope = frame_->scope;
  while (scope != nullptr && scope->kind == Scope::Kind::Comprehension) {
    scope = scope->parent;
  }
  if (scope != nullptr) {
    return *scope;
  }
  return *frame_->module;
}

Table& Interpreter::table_for(std::string_view name) {
  Scope* scope = frame_->scope;
  const Syntax declared = scope != nullptr ? declaration_of(*scope, name) : Syntax::Global;
  if (declared == Syntax::Global) {
    return *frame_->module;
  }
  for (Scope* outer = scope->parent; declared == Syntax::Nonlocal && outer != nullptr;
       outer = outer->parent) {
    if (outer->find(name) != nullptr) {
      return *outer;
    }
  }
  return *scope;
}

void Interpreter::bind(std::string_view name, const Value& value) {
  if (raised_ != nullptr) {
    return;
  }
  Table& table = table_for(name);
  Value stored = value;
  if (value.type == Type::None || value.type == Type::Bool) {
    // A flag such as HAVE_X stands for whatever led to its being set.
    stored = value.because(frame_->reason);
  } else if (&table == frame_->module && is_version_name(name)) {
    stored = value.because(version_reason(frame_->module->package));
  }
  heap.set(table, Value::string(name), stored);
}

Value Interpreter::load_builtin(std::string_view name) {
  Module& module = *frame_->module;
  if (name == "__builtins__") {
    return Value::of(Type::SomeNamespace);
  }
  if (const Lookup builtin = look_up_in_module(importer.builtins(), name);
      builtin.found == Answer::Yes) {
    return builtin.value;
  }
  // A handler for a failed import has often never run, and may use a name before it is defined.
  const bool is_early_handler =
      module.is_running && frame_->handling != nullptr && !frame_->handling->causes.empty();
  const bool is_sure = (frame_->function == nullptr || is_early_handler) &&
                       !name.starts_with("__") && !importer.builtins().open &&
                       importer.can_miss(module, name);
  if (!is_sure) {
    return doubt();
  }
  return raise_undefined(
      module, "builtins.NameError", "name '" + std::string(name) + "' is not defined",
      {.kind = ImportCause::Kind::MissingName, .module = module.name, .name = std::string(name)});
}

Value Interpreter::load_name(const Node& name) {
  const Value key = Value::string(name.text());
  const Table::Entry* entry = nullptr;
  bool may_be_hidden = false;
  for (const Scope* scope = frame_->scope; scope != nullptr; scope = scope->parent) {
    entry = scope->find(key);
    if (entry != nullptr) {
      const bool may_be_global = entry->present != Answer::Yes && scope->kind == Scope::Kind::Class;
      return may_be_global || may_be_hidden ? Value() : entry->value;
    }
    may_be_hidden |= scope->open;
  }
  entry = frame_->module->find(key);
  // The import is often under a condition, or from a module that is open.
  if (name.text() == "TYPE_CHECKING" && (entry == nullptr || !entry->value.is_known())) {
    return Value::boolean(false);
  }
  if (entry == nullptr) {
    return may_be_hidden && look_up_in_module(importer.builtins(), key.text()).found != Answer::Yes
               ? doubt()
               : load_builtin(key.text());
  }
  if (entry->present == Answer::Yes) {
    return entry->value;
  }
  // Either it has this value, or reading it fails.
  const Value value = entry->value;
  doubt();
  const bool has_other = frame_->module->may_have_others() ||
                         look_up_in_module(importer.builtins(), key.text()).found == Answer::Yes;
  return has_other ? heap.join(value, {}) : value;
}

void Interpreter::unpack(const Node& targets, const Value& value) {
  const Items items = iterate(value);
  const auto star = std::ranges::find(targets.children(), Syntax::Starred, &Node::kind);
  const bool has_star = star != targets.children().end();
  const bool fits =
      has_star ? items.values.size() + 1 >= targets.size : items.values.size() == targets.size;
  if (items.unsure || !fits) {
    heap.escape(value);
    for (const Node& target : targets.children()) {
      assign(target, doubt());
    }
    return;
  }
  std::span<const Value> rest = items.values;
  for (const Node& target : targets.children()) {
    const bool is_star = has_star && &target == &*star;
    const std::size_t taken = is_star ? items.values.size() + 1 - targets.size : 1;
    assign(target, is_star ? heap.sequence(Type::List, rest.first(taken)) : rest.front());
    rest = rest.subspan(taken);
  }
}

void Interpreter::assign(const Node& target, const Value& value) {
  if (raised_ != nullptr) {
    return;
  }
  switch (target.kind) {
    case Syntax::Name:
      bind(target.text(), value);
      break;
    case Syntax::Starred:
      assign(target[0], value);
      break;
    case Syntax::Tuple:
    case Syntax::List:
      unpack(target, value);
      break;
    case Syntax::Attribute:
      set_attribute(evaluate(target[0]), Value::string(target[1].text()), value);
      break;
    case Syntax::Subscript: {
      const Value object = evaluate(target[0]);
      if (target[1].kind != Syntax::Slice || object.type != Type::List) {
        set_item(object, evaluate(target[1]), value);
        break;
      }
      auto& list = object.as<Sequence>();
      std::size_t place = 0;
      for (const Value& item : iterate(value).values) {
        heap.insert(list, place++, item);
      }
      list.unsure = true;
      break;
    }
    default:
      break;
  }
}

void Interpreter::remove(const Node& target) {
  if (target.kind == Syntax::Name) {
    Table& table = table_for(target.text());
    if (const Value key = Value::string(target.text()); table.has(key) != Answer::Yes) {
      doubt();
    }
    heap.erase(table, Value::string(target.text()));
  } else if (target.kind == Syntax::Tuple || target.kind == Syntax::List) {
    for (const Node& each : target.children()) {
      remove(each);
    }
  } else if (target.kind == Syntax::Attribute) {
    const Value object = evaluate(target[0]);
    if (object.type >= Type::Class) {
      heap.erase(object.as<Table>(), Value::string(target[1].text()));
    }
    doubt();
  } else if (target.kind == Syntax::Subscript) {
    const Value object = evaluate(target[0]);
    const Value index = evaluate(target[1]);
    if (object.type == Type::Dict) {
      importer.erase_item(object.as<Table>(), index);
    } else if (object.type == Type::List) {
      heap.remove(object.as<Sequence>(), index.is_number() ? index.number : Heap::kLongestSequence);
    }
    doubt();
  }
}

void Interpreter::execute_augmented(const Node& statement) {
  const Value left = evaluate(statement[0]);
  const Value right = evaluate(statement[1]);
  const bool extends = (left.type == Type::List && statement.op == Operator::Add) ||
                       (left.is_table() && statement.op == Operator::BitOr);
  if (extends) {
    call(get_attribute(left, left.type == Type::List ? "extend" : "update"), {{right}});
    return;
  }
  if (left.type == Type::List || left.is_table()) {
    heap.escape(left);
  }
  assign(statement[0], apply(*this, statement.op, left, right));
}

}  // namespace sw::check::model
