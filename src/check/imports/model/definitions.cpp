// `def`, `lambda` and `class`: their decorators, defaults, annotations, bases and class bodies run
// when they are defined.

#include "check/imports/model/interpreter.hpp"

namespace sw::check::model {

void Interpreter::evaluate_annotation(const Node& annotation) {
  constexpr int kFirstToDefer = 14;
  if (annotation.present() && !frame_->module->defers_annotations &&
      python.minor() < kFirstToDefer) {
    evaluate(annotation);
  }
}

void Interpreter::execute_annotated(const Node& statement) {
  Scope* const scope = frame_->scope;
  const bool in_class = scope != nullptr && scope->kind == Scope::Kind::Class;
  if (statement[2].present()) {
    assign(statement[0], evaluate(statement[2]));
    // An annotation with a subscript may be a ClassVar, which makes no field.
    if (in_class && statement[0].kind == Syntax::Name &&
        (statement[1].kind == Syntax::Name || statement[1].kind == Syntax::Attribute)) {
      static_cast<Class*>(scope)->fields.push_back(statement[0].text());
    }
  }
  if (scope == nullptr || in_class) {
    evaluate_annotation(statement[1]);
  }
}

Value Interpreter::make_function(const Node& node) {
  auto& function = heap.make<Function>();
  function.node = &node;
  function.module = frame_->module;
  function.closure = frame_->scope;
  if (function.closure != nullptr && function.closure->kind == Scope::Kind::Class) {
    function.owner = static_cast<Class*>(function.closure);
    function.closure = function.closure->parent;
  }
  for (const Node& parameter : function.parameters().children()) {
    if (parameter[2].present()) {
      function.defaults.push_back(evaluate(parameter[2]));
    }
  }
  return Value::of(Type::Function, &function);
}

Value Interpreter::decorate(Value value, const std::vector<Value>& decorators, const Node& nodes) {
  for (std::size_t i = decorators.size(); i-- > 0;) {
    frame_->line = nodes[i].line;
    value = call(decorators[i], {{value}});
  }
  return value;
}

void Interpreter::define_function(const Node& statement) {
  const std::vector<Value> decorators = evaluate_arguments(statement[1].children()).positional;
  const Value function = make_function(statement);
  // Type parameters have a scope of their own, which the annotations are evaluated in.
  if (statement[2].size == 0) {
    for (const Node& parameter : statement[3].children()) {
      evaluate_annotation(parameter[1]);
    }
    evaluate_annotation(statement[4]);
  }
  bind(statement[0].text(), decorate(function, decorators, statement[1]));
}

void Interpreter::define_class(const Node& statement) {
  const std::vector<Value> decorators = evaluate_arguments(statement[1].children()).positional;
  Scope* const outer = frame_->scope;
  Scope* parent = outer != nullptr && outer->kind == Scope::Kind::Class ? outer->parent : outer;
  if (statement[2].size > 0) {
    auto& generics = heap.make<Scope>();
    generics.parent = outer;
    parent = frame_->scope = &generics;
    for (const Node& name : statement[2].children()) {
      generics.define(name.text(), {});
    }
  }
  Arguments bases = evaluate_arguments(statement[3].children());
  if (statement[2].size > 0) {
    bases.positional.push_back(Value::library("typing.Generic"));
  }
  Class& type = begin_class(statement[0].text(), bases);
  type.parent = parent;
  frame_->scope = &type;
  if (raised_ == nullptr) {
    execute_block(statement[4]);
  }
  frame_->scope = outer;
  bind(type.name, decorate(finish_class(type), decorators, statement[1]));
}

}  // namespace sw::check::model
