// Attributes. Of classes and instances the model knows enough to follow the helpers that decide
// imports. classes.cpp says when one is reported to lack an attribute.

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "check/imports/model/interpreter.hpp"
#include "check/imports/model/library/library.hpp"

namespace sw::check::model {
namespace {

const Lookup kMayBeThere{.found = Answer::Unknown};

Lookup found(const Value& value) {
  return {Answer::Yes, value};
}

bool is_special(std::string_view name) {
  return name.starts_with("__") && name.ends_with("__");
}

// Python gives every object many special names, but not these.
bool may_be_inherited(std::string_view name) {
  return is_special(name) && !name.starts_with("__version") && name != "__all__" &&
         name != "__path__";
}

Lookup look_up_in_unknown(const Value& object, std::string_view name) {
  const bool is_namespace = name == "f_globals" || name == "f_locals" || name == "__globals__" ||
                            (name == "__dict__" && object.type == Type::SomeModule);
  return {Answer::Unknown, Value::of(is_namespace ? Type::SomeNamespace : Type::Unknown)};
}

// What a function or a class knows about its own definition.
Lookup look_up_origin(std::string_view own_name, Module& module, std::string_view name) {
  if (name == "__name__") {
    return found(Value::string(own_name));
  }
  if (name == "__globals__") {
    return found(Value::of(Type::Dict, &module));
  }
  return name == "__module__" ? found(Value::string(module.name)) : kMayBeThere;
}

// Python lets nobody write to a class's __dict__, so a copy serves.
Value copy_of_namespace(Heap& heap, const Class& type) {
  const Value copy = heap.table(Type::Dict);
  for (const char* name : {"__module__", "__doc__", "__dict__", "__weakref__", "__annotations__"}) {
    heap.set(copy.as<Table>(), Value::string(name), {}, Answer::Unknown);
  }
  for (const Table::Entry& entry : type.entries) {
    if (entry.present != Answer::No) {
      heap.set(copy.as<Table>(), entry.key, entry.value, entry.present);
    }
  }
  heap.steps += type.entries.size();
  return copy;
}

// Whether the exception says more than that a module's __getattr__ does not serve this name.
bool has_deeper_cause(const Exception& exception, std::string_view name) {
  return std::ranges::any_of(exception.causes, [&](const Cause* cause) {
    return cause->load || cause->provider != nullptr
               ? cause->name != name
               : cause->kind != ImportCause::Kind::Refusal && cause->name != name;
  });
}

}  // namespace

Lookup Interpreter::find_in_class(const Class& type, std::string_view name, const Class* after) {
  bool skips = after != nullptr;
  for (std::size_t i = 0; i <= type.ancestors.size(); ++i) {
    if (i > 0 && type.ancestors[i - 1].type != Type::Class) {
      continue;
    }
    const Class& each = i == 0 ? type : type.ancestors[i - 1].as<Class>();
    if (const Table::Entry* entry = skips ? nullptr : each.find(name)) {
      return entry->present == Answer::Yes ? found(entry->value) : kMayBeThere;
    }
    if (each.open || (each.escaped && !is_special(name))) {
      return kMayBeThere;
    }
    skips &= &each != after;
  }
  return {};
}

// `receiver` is None when the member is read from the class.
Value Interpreter::bound(const Value& member, const Value& receiver, const Value& type) {
  if (member.type == Type::Instance && member.as<Instance>().type.type == Type::Class &&
      find_in_class(member.as<Instance>().type.as<Class>(), "__get__").found != Answer::No) {
    return doubt();
  }
  if (member.type != Type::Function) {
    return member;
  }
  const Function::Role role = member.as<Function>().role;
  if (role == Function::Role::Property) {
    return receiver.type == Type::None ? Value() : call_function(member, {{receiver}});
  }
  if (role == Function::Role::Static ||
      (role != Function::Role::OfClass && receiver.type == Type::None)) {
    return member;
  }
  auto& method = heap.make<Binding>();
  method.function = member;
  method.arguments.push_back(role == Function::Role::OfClass ? type : receiver);
  return Value::of(Type::Method, &method);
}

Lookup Interpreter::ask_getattr(const Module* module, const Value& hook, std::string_view name) {
  const bool is_another_package = module != nullptr && module->package != frame_->module->package;
  const Package* outer =
      std::exchange(frame_->run->asked, is_another_package ? module->package : nullptr);
  const Lookup lookup =
      catching("builtins.AttributeError", [&] { return call(hook, {{Value::string(name)}}); });
  frame_->run->asked = outer;
  return lookup;
}

Lookup Interpreter::look_up_in_module(Module& module, std::string_view name) {
  const Table::Entry* entry = module.find(name);
  if (module.kind == Module::Kind::Standard && module.name == "sys") {
    importer.note_use_of(name);
  }
  if (entry != nullptr && entry->present == Answer::Yes) {
    return found(entry->value);
  }
  if (name == "__dict__") {
    return found(Value::of(Type::Dict, &module));
  }
  if (module.kind == Module::Kind::Standard) {
    return entry != nullptr ? kMayBeThere : importer.look_up_standard(module, name);
  }
  const Table::Entry* hook = module.find("__getattr__");
  if (entry != nullptr) {
    const bool has_other =
        (hook != nullptr || module.may_have_others()) && entry->value.type != Type::Module;
    return {Answer::Unknown, has_other ? heap.join(entry->value, {}) : entry->value};
  }
  if (may_be_inherited(name)) {
    return kMayBeThere;
  }
  if (hook == nullptr && importer.can_miss(module, name)) {
    return {};
  }
  if (hook == nullptr) {
    const bool is_native = module.extensions.size() == 1 && !module.open;
    return {Answer::Unknown, is_native ? heap.native(*module.extensions.front(), name) : Value()};
  }
  return look_up_with_hook(module, *hook, name);
}

// The entry is a copy, since the hook may add names to its module.
Lookup Interpreter::look_up_with_hook(Module& module, Table::Entry hook, std::string_view name) {
  const Value function = hook.value;
  const bool is_sure_hook = hook.present == Answer::Yes;
  bool is_known_gone = false;
  if (is_sure_hook && !module.may_have_others()) {
    const Lookup asked = ask_getattr(&module, function, name);
    return asked.found == Answer::No && !importer.can_miss(module, name) ? kMayBeThere : asked;
  }
  Lookup asked;
  possibly([&] {
    asked = ask_getattr(nullptr, function, name);
    // One that refuses this name in a way of its own knows that the module does not have it.
    const bool refuses = asked.found == Answer::No && asked.refusal->site.module != nullptr;
    const Lookup other =
        refuses ? ask_getattr(nullptr, function, "no_such_name") : Lookup{Answer::Yes};
    is_known_gone =
        other.found == Answer::No && other.refusal->site.line != asked.refusal->site.line;
    return ended();
  });
  if (asked.found == Answer::No && is_sure_hook &&
      (is_known_gone ? !importer.may_gain(module, name) : importer.can_miss(module, name))) {
    return asked;
  }
  return {Answer::Unknown, asked.value.type == Type::Module ? asked.value : Value()};
}

Lookup Interpreter::look_up_in_class(const Value& object, std::string_view name) {
  const auto& type = object.as<Class>();
  // A base or a decorator may have added to it.
  if (name == "__dict__" && type.is_plain && type.ancestors.empty() && !type.open &&
      !type.escaped) {
    return found(copy_of_namespace(heap, type));
  }
  const Lookup member = type.is_plain || is_special(name) ? find_in_class(type, name) : Lookup();
  if (member.found == Answer::Yes) {
    return found(bound(member.value, Value::none(), object));
  }
  if (!is_special(name) && lacks_class_attribute(type, name)) {
    return {};
  }
  return look_up_origin(type.name, *type.module, name);
}

Lookup Interpreter::look_up_in_instance(const Value& object, std::string_view name) {
  auto& instance = object.as<Instance>();
  if (name == "__class__" || name == "__dict__") {
    return found(name == "__class__" ? instance.type : Value::of(Type::Dict, &instance));
  }
  const Table::Entry* entry = instance.find(name);
  if (entry != nullptr && (entry->present == Answer::Yes || entry->value.type == Type::Module)) {
    return instance.escaped ? kMayBeThere : Lookup{entry->present, entry->value};
  }
  if (entry != nullptr) {
    heap.escape(entry->value);
    return kMayBeThere;
  }
  if (instance.type.type != Type::Class) {
    return look_up_in_library(object, name);
  }
  const auto& type = instance.type.as<Class>();
  if (Lookup member = find_in_class(type, name); member.found != Answer::No) {
    const bool may_be_hidden = instance.open && member.value.type != Type::Function;
    member.value =
        may_be_hidden ? heap.join(member.value, {}) : bound(member.value, object, instance.type);
    return member;
  }
  const Lookup hook = find_in_class(type, "__getattr__");
  if (instance.open || hook.found == Answer::Unknown || may_be_inherited(name)) {
    return kMayBeThere;
  }
  const Module* module = importer.module_behind(object);
  Lookup asked;
  if (hook.found == Answer::Yes) {
    asked = ask_getattr(module, bound(hook.value, object, instance.type), name);
  }
  const bool is_sure = module != nullptr ? !importer.may_gain(*module, name)
                                         : !may_be_stored_somewhere(name) &&
                                               std::ranges::all_of(type.ancestors, is_read_base);
  return asked.found == Answer::No && !is_sure ? kMayBeThere : asked;
}

// The methods and properties of the types that library/ stands in for.
Lookup Interpreter::look_up_in_library(const Value& object, std::string_view name) {
  const LibraryFunction* function = find_member(object, name);
  if (function == nullptr) {
    if (object.type == Type::List || object.is_table()) {
      heap.escape(object);
    }
    return look_up_in_unknown(object, name);
  }
  if (object.type == Type::Library) {
    return found(Value::library(function->name));
  }
  if (function->is_property) {
    return found(call_library(function->name, {{object}}));
  }
  auto& method = heap.make<Binding>();
  method.function = Value::library(function->name);
  method.arguments.push_back(object);
  return found(Value::of(Type::Method, &method));
}

Lookup Interpreter::look_up(const Value& object, std::string_view name) {
  if (raised_ != nullptr) {
    return kMayBeThere;
  }
  switch (object.type) {
    case Type::Module:
      return look_up_in_module(object.as<Module>(), name);
    case Type::Instance:
      return look_up_in_instance(object, name);
    case Type::Function: {
      const auto& function = object.as<Function>();
      const Node& called = (*function.node)[0];
      if (function.is_renamed || !called.is_leaf()) {
        return look_up_in_unknown(object, name);
      }
      return look_up_origin(called.text(), *function.module, name);
    }
    case Type::Class:
      return look_up_in_class(object, name);
    case Type::Member:
      return name == "name" ? found(Value::string(object.text())) : kMayBeThere;
    case Type::Native:
      return is_special(name)
                 ? look_up_in_unknown(object, name)
                 : Lookup{Answer::Unknown, heap.native(*object.as<NativeObject>().extension, name)};
    case Type::Super: {
      const Value receiver = object.as<Binding>().arguments.front();
      const Value type = receiver.as<Instance>().type;
      const Lookup member =
          find_in_class(type.as<Class>(), name, &object.as<Binding>().function.as<Class>());
      if (member.found == Answer::No && name == "__init__") {
        const Value module_type = Value::library("types.ModuleType");
        auto& method = heap.make<Binding>();
        method.function = Value::library(is_subclass(type, module_type) == Answer::Yes
                                             ? "types.ModuleType.__init__"
                                             : "builtins.object.__init__");
        method.arguments.push_back(receiver);
        return found(Value::of(Type::Method, &method));
      }
      if (member.found == Answer::Yes) {
        return found(bound(member.value, receiver, type));
      }
      // A method that is not read, such as object.__setattr__, may change the instance.
      heap.escape(receiver);
      return kMayBeThere;
    }
    case Type::Unknown:
    case Type::SomeModule:
    case Type::Something:
    case Type::NativeName:
      return look_up_in_unknown(object, name);
    default:
      return look_up_in_library(object, name);
  }
}

Value Interpreter::raise_missing_name(const Value& object, std::string_view name,
                                      const Lookup& lookup, std::string_view type) {
  const Module* module = importer.module_behind(object);
  if (lookup.refusal != nullptr && has_deeper_cause(*lookup.refusal, name)) {
    return raise(with_causes({.type = Value::library(type)}, *lookup.refusal));
  }
  if (module == nullptr) {
    return type == "builtins.AttributeError" ? raise_missing_member(object, name) : raise(type);
  }
  if (contains(importer.supposed, fmt::format("{}.{}", module->name, name))) {
    return doubt_import();
  }
  const char* partly = module->is_running ? "partially initialized " : "";
  std::string message =
      fmt::format("{}module '{}' has no attribute '{}'", partly, module->name, name);
  if (type == "builtins.ImportError") {
    message = fmt::format("cannot import name '{}' from {}{}'{}'", name, partly,
                          module->is_running ? "module " : "", module->name);
  }
  if (lookup.refusal != nullptr && contains(lookup.refusal->message, name) &&
      lookup.refusal->message != name && !contains(lookup.refusal->message, " attribute ")) {
    message += ": " + lookup.refusal->message;
  }
  return raise_undefined(*module, type, std::move(message),
                         {.kind = ImportCause::Kind::MissingName,
                          .module = module->name,
                          .name = std::string(name),
                          .provider = module->package,
                          .blames_python = module->kind == Module::Kind::Standard,
                          .is_own_affair = module->is_running && frame_->function != nullptr});
}

Value Interpreter::get_attribute(const Value& object, std::string_view name) {
  // Code may put None in the place of a module that is missing, and then use it all the same.
  if (const Exception* failure = reasons_[object.reason].failure;
      object.type == Type::None && failure != nullptr && !is_special(name)) {
    return raise(with_causes(
        *make_exception("builtins.AttributeError",
                        fmt::format("'NoneType' object has no attribute '{}'", name), {}),
        *failure));
  }
  const Lookup lookup = look_up(object, name);
  if (lookup.found == Answer::No) {
    return raise_missing_name(object, name, lookup, "builtins.AttributeError");
  }
  if (lookup.found == Answer::Unknown && object.type == Type::SomeModule) {
    doubt_import();
  } else if (lookup.found == Answer::Unknown) {
    doubt();
  }
  if (name == "TYPE_CHECKING" && !lookup.value.is_known()) {
    return Value::boolean(false);
  }
  return object.type == Type::Module ? lookup.value : lookup.value.because(object.reason);
}

void Interpreter::set_attribute(const Value& object, const Value& name, const Value& value) {
  if (raised_ != nullptr) {
    return;
  }
  if (object.type == Type::Instance && is_read_wrapper(object.as<Instance>().type)) {
    // The hook may store it in a way that is not read.
    heap.set(object.as<Instance>(), name, {}, Answer::Unknown);
    call(look_up(object, "__setattr__").value, {{name, value}});
    return;
  }
  const bool changes_class = name.is_string() && name.text() == "__class__";
  if (object.type >= Type::Class) {
    heap.set(object.as<Table>(), changes_class ? Value() : name, value);
    return;
  }
  if (object.type == Type::Function) {
    object.as<Function>().is_renamed = true;
  }
  // Unknown objects are mostly functions and classes, and they get unknown names all the time.
  if (object.type == Type::SomeModule ||
      (!object.is_known() && name.is_string() && !is_special(name.text()))) {
    store_somewhere(changes_class && object.type == Type::SomeModule ? Value() : name);
  }
  if (value.type != Type::Module) {
    heap.escape(value);
  }
}

}  // namespace sw::check::model
