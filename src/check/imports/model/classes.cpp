// Making classes and their instances, and what a class of another package is certain to refuse.
//
// A plain class is followed in full. Of any other, the constructor is still run if its own source
// has one, since that is where it meets other packages. Its instance is then unknown.

#include <fmt/format.h>

#include <algorithm>

#include "check/imports/model/interpreter.hpp"
#include "check/imports/model/library/library.hpp"

namespace sw::check::model {
namespace {

constexpr std::size_t kMostAncestors = 64;

// These bases add nothing that decides how an instance is made or read.
bool is_inert_base(const Value& base) {
  static const Strings kInert = {"builtins.object", "abc.ABC", "typing.Generic",
                                 "types.ModuleType"};
  if (base.type != Type::Library) {
    return false;
  }
  return contains(kInert, base.text()) || base.text().starts_with("importlib.abc.") ||
         is_library_subclass(base.text(), "builtins.BaseException") == Answer::Yes;
}

bool is_enumeration_base(const Value& base) {
  return base.type == Type::Library && base.text().starts_with("enum.");
}

// Whether its __init_subclass__ may replace the constructor of a subclass.
bool may_wrap_subclasses(const Value& base) {
  if (base.type != Type::Class || base.as<Class>().find("__init_subclass__") == nullptr) {
    return false;
  }
  const auto& source = base.as<Class>().module->source;
  return !source || contains(source->text(), ".__init__ =") ||
         contains(source->text(), "dataclass");
}

// Keeping the last of each gives Python's order in all but contrived hierarchies.
void add_ancestor(Class& type, const Value& ancestor) {
  std::erase_if(type.ancestors, [&](const Value& other) { return is_same(other, ancestor); });
  type.ancestors.push_back(type.ancestors.size() < kMostAncestors ? ancestor : Value());
}

// Unknown if a base that is not read, a decorator or a metaclass may have put another before it.
Value written_method(const Class& type, std::string_view name) {
  for (std::size_t i = 0; i <= type.ancestors.size(); ++i) {
    if (i > 0 && type.ancestors[i - 1].type != Type::Class) {
      break;
    }
    const Class& each = i == 0 ? type : type.ancestors[i - 1].as<Class>();
    if (const Table::Entry* entry = each.find(name)) {
      return entry->present == Answer::Yes ? entry->value : Value();
    }
    if (each.open || each.escaped) {
      break;
    }
  }
  return {};
}

}  // namespace

bool is_read_base(const Value& base) {
  return base.type == Type::Class || base.is_library("builtins.object") ||
         base.is_library("abc.ABC");
}

void Interpreter::inherit(Class& type, const Arguments& bases) {
  type.is_plain = !bases.has_more && std::ranges::all_of(bases.keywords, [](const auto& keyword) {
    return keyword.second.is_library("abc.ABCMeta");
  });
  for (const Value& base : bases.positional) {
    // Two of Python's classes may have become one, as asyncio's TimeoutError and the built-in did.
    if (base.type == Type::Library &&
        std::ranges::count_if(bases.positional,
                              [&](const Value& other) { return is_same(other, base); }) > 1) {
      raise(make_exception("builtins.TypeError", "duplicate base class " + std::string(base.text()),
                           {.blames_python = true}));
    }
    add_ancestor(type, base.type == Type::Class || base.type == Type::Library ? base : Value());
    if (base.type != Type::Class) {
      type.is_plain &= is_inert_base(base);
      continue;
    }
    type.is_plain &= base.as<Class>().is_plain;
    type.intercepts_attributes |= base.as<Class>().intercepts_attributes;
    type.escaped |=
        base.as<Class>().escaped || base.as<Class>().find("__init_subclass__") != nullptr;
    for (const Value& ancestor : base.as<Class>().ancestors) {
      add_ancestor(type, ancestor);
    }
  }
  heap.steps += type.ancestors.size();
  type.may_be_wrapped = type.escaped && std::ranges::any_of(type.ancestors, may_wrap_subclasses);
  frame_->run->module->has_unread_calls |= !type.is_plain || type.escaped;
  // A metaclass may supply names to the body, and it is inherited.
  const auto may_have_metaclass = [](const Value& base) {
    return base.type == Type::Class ? static_cast<bool>(base.as<Class>().open)
                                    : base.type != Type::Library;
  };
  type.open = !type.is_plain && (bases.has_more || !bases.keywords.empty() ||
                                 std::ranges::any_of(bases.positional, may_have_metaclass));
}

// The hooks that run for each new class are not followed. They often fill a registry.
void Interpreter::assume_class_hooks(const Arguments& bases) {
  const auto assume = [&](const Value& owner, std::string_view name) {
    const Table::Entry* hook = owner.type == Type::Class ? owner.as<Class>().find(name) : nullptr;
    if (hook != nullptr && hook->value.type == Type::Function) {
      assume_effects(hook->value.as<Function>());
    }
  };
  for (const Value& base : bases.positional) {
    assume(base, "__init_subclass__");
  }
  const Value metaclass = bases.get(bases.positional.size(), "metaclass");
  assume(metaclass, "__new__");
  assume(metaclass, "__init__");
}

Class& Interpreter::begin_class(std::string_view name, const Arguments& bases) {
  auto& type = heap.make<Class>();
  type.name = name;
  type.module = frame_->module;
  inherit(type, bases);
  assume_class_hooks(bases);
  return type;
}

Value Interpreter::finish_class(Class& type) {
  type.is_plain &= type.find("__new__") == nullptr;
  type.intercepts_attributes |=
      type.find("__setattr__") != nullptr || type.find("__getattribute__") != nullptr;
  return Value::of(Type::Class, &type);
}

Value Interpreter::construct_unread(const Value& type, Arguments arguments) {
  const auto& made = type.as<Class>();
  // What the constructor does not show may keep or change any of these. A record only holds them.
  Arguments changeable = arguments;
  if (made.has_made_initializer || std::ranges::any_of(made.ancestors, [](const Value& base) {
        return base.is_library("typing.NamedTuple");
      })) {
    std::erase_if(changeable.positional,
                  [](const Value& each) { return each.type == Type::Module; });
  }
  call_unread(changeable);
  const Value creator = written_method(made, "__new__");
  const Value method = creator.is_known() ? creator : written_method(made, "__init__");
  const bool may_skip_it =
      (!creator.is_known() && find_in_class(made, "__new__").value.is_known()) ||
      std::ranges::any_of(made.ancestors, is_enumeration_base);
  if (method.type == Type::Function && !may_skip_it) {
    const Value receiver = creator.is_known() ? type : heap.instance(type);
    heap.escape(receiver);
    arguments.positional.insert(arguments.positional.begin(), receiver);
    heap.escape(call(method, std::move(arguments)));
  }
  return {};
}

Value Interpreter::instantiate(const Value& type, Arguments arguments) {
  if (is_subclass(type, Value::library("builtins.BaseException")) == Answer::Yes) {
    const Value exception = heap.instance(type);
    exception.as<Instance>().define("msg", arguments[0]);
    exception.as<Instance>().open = true;
    return exception;
  }
  const auto& made = type.as<Class>();
  if (!made.is_plain) {
    frame_->module->open |= passes_name_of(*frame_->module, arguments);
    return construct_unread(type, std::move(arguments));
  }
  const Value instance = heap.instance(type);
  Lookup initializer = find_in_class(made, "__init__");
  if (initializer.found == Answer::No &&
      is_subclass(type, Value::library("types.ModuleType")) == Answer::Yes) {
    initializer = {Answer::Yes, Value::library("types.ModuleType.__init__")};
  }
  if (initializer.found != Answer::No && !made.escaped) {
    arguments.positional.insert(arguments.positional.begin(), instance);
    call(initializer.value, std::move(arguments));
  } else if (made.escaped || arguments.size() > 0) {
    refuse_unknown_fields(made, arguments);
    heap.escape(instance);
    construct_unread(type, std::move(arguments));
  }
  if (made.intercepts_attributes && !is_read_wrapper(type)) {
    heap.escape(instance);
    return Value::of(Type::Something);
  }
  return instance;
}

// Packages wrap their modules to warn of deprecated names, so such a __setattr__ is followed.
bool Interpreter::is_read_wrapper(const Value& type) {
  return type.type == Type::Class && type.as<Class>().intercepts_attributes &&
         is_subclass(type, Value::library("types.ModuleType")) == Answer::Yes &&
         find_in_class(type.as<Class>(), "__getattribute__").found == Answer::No;
}

// A release agrees with itself, so only another package's use of a class can be at fault.
bool Interpreter::is_of_another_package(const Class& type) const {
  return type.module->package != nullptr && type.module->package != frame_->module->package;
}

// Its constructor takes its fields, and attrs takes a private one without the underscore.
void Interpreter::refuse_unknown_fields(const Class& type, const Arguments& arguments) {
  if (!type.has_made_initializer || !is_of_another_package(type) ||
      type.find("__init__") != nullptr || !std::ranges::all_of(type.ancestors, is_read_base)) {
    return;
  }
  for (const auto& [name, value] : arguments.keywords) {
    if (!importer.is_mentioned_by(type, name) &&
        !importer.is_mentioned_by(type, "_" + std::string(name))) {
      raise(make_exception(
          "builtins.TypeError",
          fmt::format("{}.__init__() got an unexpected keyword argument '{}'", type.name, name),
          {.module = type.module->name,
           .name = std::string(name),
           .provider = type.module->package}));
    }
  }
}

bool Interpreter::lacks_class_attribute(const Class& type, std::string_view name) {
  // An enumeration's own bases add no constants.
  const bool is_member =
      is_constant_name(name) && std::ranges::any_of(type.ancestors, is_enumeration_base);
  const auto is_known_base = [&](const Value& base) {
    return is_read_base(base) || (is_member && base.type == Type::Library);
  };
  return is_of_another_package(type) && (type.is_plain || is_member) && name != "mro" &&
         name != "register" && !name.starts_with("_abc_") &&
         std::ranges::all_of(type.ancestors, is_known_base) &&
         find_in_class(type, name).found == Answer::No && !may_be_stored_somewhere(name) &&
         !importer.is_mentioned_by(type, name);
}

Value Interpreter::raise_missing_member(const Value& object, std::string_view name) {
  const Value type = object.type == Type::Instance ? object.as<Instance>().type : object;
  if (type.type != Type::Class || !is_of_another_package(type.as<Class>()) ||
      importer.is_mentioned_by(type.as<Class>(), name)) {
    return raise("builtins.AttributeError");
  }
  const auto& owner = type.as<Class>();
  const std::string subject = object.type == Type::Class
                                  ? fmt::format("type object '{}'", owner.name)
                                  : fmt::format("'{}' object", owner.name);
  return raise(make_exception("builtins.AttributeError",
                              fmt::format("{} has no attribute '{}'", subject, name),
                              {.kind = ImportCause::Kind::MissingName,
                               .module = owner.module->name,
                               .name = fmt::format("{}.{}", owner.name, name),
                               .provider = owner.module->package}));
}

// Each member of an enumeration, or of one of its aliases. Nothing for another class.
std::optional<Items> Interpreter::members_of(const Class& type) {
  if (type.open || type.escaped || std::ranges::none_of(type.ancestors, is_enumeration_base) ||
      type.find("name") != nullptr) {
    return std::nullopt;
  }
  Items members{.unsure = true};
  for (const Table::Entry& entry : type.entries) {
    if (entry.present != Answer::No && entry.key.is_string() &&
        entry.value.type != Type::Function && !entry.key.text().ends_with("__")) {
      members.values.push_back(Value::of(Type::Member, entry.key.text()));
    }
  }
  return members;
}

// A generic class stands for itself as a base.
Value Interpreter::subscript_class(const Value& object) {
  const auto& type = object.as<Class>();
  if (!type.is_plain || find_in_class(type, "__class_getitem__").found != Answer::No) {
    return doubt();
  }
  if (is_of_another_package(type) && std::ranges::all_of(type.ancestors, is_read_base) &&
      !importer.is_mentioned_by(type, "__class_getitem__")) {
    return raise(make_exception("builtins.TypeError",
                                fmt::format("type '{}' is not subscriptable", type.name),
                                {.module = type.module->name,
                                 .name = std::string(type.name),
                                 .provider = type.module->package}));
  }
  return object;
}

}  // namespace sw::check::model
