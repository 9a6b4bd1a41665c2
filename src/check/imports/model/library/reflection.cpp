// The built-in functions that read or change namespaces, and those that ask about types.

#include <algorithm>

#include "check/imports/model/library/library.hpp"
#include "check/imports/model/operators.hpp"

namespace sw::check::model {
namespace {

Value namespace_of(Interpreter& in, Given given) {
  if (given.size() == 0) {
    return Value::of(Type::Dict, &in.local_names());
  }
  return in.get_attribute(given[0], "__dict__");
}

Value list_names(Interpreter& in, Given given) {
  if (given[0].type == Type::Native) {
    const Value name = Value::of(Type::NativeName, given[0].as<NativeObject>().extension);
    return in.heap.sequence(Type::List, std::array{name}, true);
  }
  const auto is_listed = [](const Module& module) {
    return (module.kind == Module::Kind::Source || module.kind == Module::Kind::Extension) &&
           module.find("__dir__") == nullptr;
  };
  if (given.size() != 0 && (given[0].type != Type::Module || !is_listed(given[0].as<Module>()))) {
    return {};
  }
  return in.call(Value::library("builtins.sorted"), {{namespace_of(in, given)}});
}

Value get_attribute_of(Interpreter& in, Given given) {
  if (!given[1].is_string()) {
    return {};
  }
  if (given.size() < 3) {
    in.importer.effects += given[0].type == Type::Module ? 1 : 0;
    return in.get_attribute(given[0], given[1].text());
  }
  const Lookup lookup = in.look_up(given[0], given[1].text());
  if (lookup.found == Answer::Unknown) {
    return in.heap.join(lookup.value, given[2]);
  }
  return lookup.found == Answer::Yes ? lookup.value : given[2];
}

Value has_attribute(Interpreter& in, Given given) {
  if (!given[1].is_string()) {
    return {};
  }
  const Module* module = in.importer.module_behind(given[0]);
  return Value::boolean(in.look_up(given[0], given[1].text()).found)
      .because(module != nullptr ? in.version_reason(module->package) : 0);
}

Value type_of(const Value& value) {
  switch (value.type) {
    case Type::Bool:
      return Value::library("builtins.bool");
    case Type::Integer:
      return Value::library("builtins.int");
    case Type::SomeString:
    case Type::String:
      return Value::library("builtins.str");
    case Type::Tuple:
      return Value::library("builtins.tuple");
    case Type::Module:
      return Value::library("types.ModuleType");
    case Type::Instance:
      return value.as<Instance>().type;
    default:
      return {};
  }
}

// A List may stand for a generator, and a Set for a frozenset, so they are sure only of what they
// are not.
Answer is_instance(Interpreter& in, const Value& value, const Value& wanted) {
  static const Strings kConcrete = {"builtins.str",  "builtins.bytes", "builtins.tuple",
                                    "builtins.list", "builtins.dict",  "types.ModuleType"};
  if (wanted.type == Type::Tuple && !wanted.as<Sequence>().unsure) {
    Answer any = Answer::No;
    for (const Value& each : wanted.as<Sequence>().items) {
      any =
          std::max(any, each.type == Type::Tuple ? Answer::Unknown : is_instance(in, value, each));
    }
    return any;
  }
  if (value.type == Type::Instance) {
    return in.is_subclass(type_of(value), wanted);
  }
  // A module whose __class__ was changed is open.
  if (value.type == Type::Module && wanted.type == Type::Class && wanted.as<Class>().is_plain &&
      !value.as<Module>().open) {
    return Answer::No;
  }
  if (wanted.is_library("packaging.Version") &&
      (value.type == Type::Version || value.is_string())) {
    return answer(value.type == Type::Version);
  }
  if (wanted.type != Type::Library || (!value.is_known() && value.type != Type::SomeString)) {
    return Answer::Unknown;
  }
  if (is_same(type_of(value), wanted) ||
      (value.type == Type::Dict && wanted.is_library("builtins.dict"))) {
    return Answer::Yes;
  }
  const bool may_be = value.type == Type::Library || value.type == Type::VersionString ||
                      (value.type == Type::List && wanted.is_library("builtins.list"));
  return !may_be && contains(kConcrete, wanted.text()) ? Answer::No : Answer::Unknown;
}

Value make_super(Interpreter& in, Given given) {
  const Frame& frame = in.frame();
  Value type = given[0];
  Value receiver = given[1];
  if (given.size() == 0 && frame.function != nullptr && frame.function->owner != nullptr &&
      frame.function->parameters().size > 0) {
    type = Value::of(Type::Class, frame.function->owner);
    const Table::Entry* first = frame.scope->find(frame.function->parameters()[0][0].text());
    receiver = first != nullptr ? first->value : Value();
  }
  if (type.type != Type::Class || receiver.type != Type::Instance ||
      receiver.as<Instance>().type.type != Type::Class) {
    in.heap.escape(receiver);
    return {};
  }
  auto& made = in.heap.make<Binding>();
  made.function = type;
  made.arguments.push_back(receiver);
  return Value::of(Type::Super, &made);
}

// With a name, bases and a namespace, `type` makes a class.
Value call_type(Interpreter& in, Given given) {
  if (given.size() == 1) {
    return type_of(given[0]);
  }
  const Items bases = in.iterate(given[1]);
  if (given.size() != 3 || !given[0].is_string() || bases.unsure || given[2].type != Type::Dict) {
    return in.call_unread(given);
  }
  Class& type = in.begin_class(given[0].text(), {bases.values});
  add_all(in, Value::of(Type::Dict, &type), given[2]);
  return Interpreter::finish_class(type);
}

Value execute_text(Interpreter& in, Given given) {
  if (given.size() == 1) {
    const bool has_text = given[0].is_string() || given[0].type == Type::SomeString;
    const bool stays_local =
        in.frame().function != nullptr && has_text && is_import_statement(given[0].text());
    in.local_names().open = true;
    in.frame().module->open |= !stays_local;
  }
  return in.call_unread(given);
}

Value update_some_namespace(Interpreter& in, Given given) {
  for (const auto& keyword : given.keywords) {
    in.store_somewhere(Value::string(keyword.first));
  }
  if (given.positional.size() > 1) {
    for (const Value& name : in.iterate(given[1]).values) {
      in.store_somewhere(name);
    }
  }
  return Value::none();
}

Value store_in_some_namespace(Interpreter& in, Given given) {
  in.store_somewhere(given[1]);
  return {};
}

}  // namespace

LibraryFunctions reflection_functions() {
  return {
      {"builtins.globals",
       [](Interpreter& in, Given) { return Value::of(Type::Dict, in.frame().module); }},
      {"builtins.locals", namespace_of},
      {"builtins.vars", namespace_of},
      {"builtins.dir", list_names},
      {"builtins.getattr", get_attribute_of},
      {"builtins.hasattr", has_attribute},
      {"builtins.setattr",
       [](Interpreter& in, Given given) {
         in.set_attribute(given[0], given[1], given[2]);
         return Value::none();
       }},
      {"builtins.isinstance",
       [](Interpreter& in, Given given) {
         return Value::boolean(is_instance(in, given[0], given[1]));
       }},
      {"builtins.callable",
       [](Interpreter&, Given given) {
         const Type type = given[0].type;
         const bool is_callable =
             type == Type::Function || type == Type::Method || type == Type::Class;
         return is_callable || type == Type::None || type == Type::String
                    ? Value::boolean(is_callable)
                    : Value();
       }},
      {"builtins.type", call_type},
      {"builtins.super", make_super},
      {"builtins.exec", execute_text},
      // It puts an enumeration's members into the module that defines it.
      {"enum.global_enum",
       [](Interpreter& in, Given) {
         in.frame().module->open = true;
         return Value();
       }},
      {"gettext.install",
       [](Interpreter& in, Given) {
         in.importer.builtins().open = true;
         return Value::none();
       }},
      {"namespace.update", update_some_namespace},
      {"namespace.setdefault", store_in_some_namespace},
      {"namespace.__setitem__", store_in_some_namespace},
  };
}

}  // namespace sw::check::model
