// Calls. A Python function is followed unless it is too deep, or has used up its
// budget on calls that told nothing. One that is not followed is assumed to have done all that its
// body could: the globals that it declares, and the containers that it may change, become unknown.

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <set>
#include <utility>

#include "check/imports/model/interpreter.hpp"
#include "check/imports/model/library/library.hpp"
#include "util/error.hpp"

namespace sw::check::model {
namespace {

constexpr int kDeepestCall = 24;
constexpr int kMostActiveCalls =
    3;  // of one function, within one module's execution or across them
constexpr std::uint64_t kStepsOfAFunction = 4'000;

bool yields(const Node& body) {
  bool found = false;
  walk(body, [&](const Node& node) {
    found |= node.kind == Syntax::Yield || node.kind == Syntax::Await;
    return node.kind != Syntax::Function && node.kind != Syntax::Lambda;
  });
  return found;
}

// Whether it is `globals()[...]`.
bool indexes_globals(const Node& node) {
  return node.kind == Syntax::Subscript && node[0].kind == Syntax::Call &&
         node[0][0].kind == Syntax::Name && node[0][0].text() == "globals";
}

// Whether it is `exec("import ...")`, which in a function binds only a local name.
bool executes_an_import(const Node& node) {
  if (node.kind != Syntax::Call || node.size != 2 || node[0].kind != Syntax::Name ||
      node[0].text() != "exec") {
    return false;
  }
  const Node& text =
      node[1].kind == Syntax::FormattedString && node[1].size > 0 ? node[1][0] : node[1];
  return text.kind == Syntax::String && is_import_statement(text.text());
}

// Returns the child that this node only looks into, as the table in `key in table`, `table.keys()`
// and `value = table[key]`.
const Node* looked_into_by(const Node& node) {
  if ((node.kind == Syntax::Comparison &&
       (node.op == Operator::In || node.op == Operator::NotIn)) ||
      (node.kind == Syntax::Attribute && (node[1].text() == "keys" || node[1].text() == "get"))) {
    return &node[0];
  }
  const bool reads_first =
      node.kind == Syntax::Assign || node.kind == Syntax::Return || node.kind == Syntax::Call;
  return reads_first && node[0].kind == Syntax::Subscript ? &node[0][0] : nullptr;
}

// What is taken out of such a table cannot be changed either.
bool holds_only_constants(const Value& table) {
  return table.type == Type::Dict &&
         std::ranges::all_of(table.as<Table>().entries, [](const Table::Entry& entry) {
           return entry.value.type < Type::Tuple || entry.value.type == Type::Library;
         });
}

bool takes_keyword(const Node& parameter, std::string_view name) {
  return (parameter.op == Operator::None || parameter.op == Operator::KeywordOnly) &&
         parameter[0].text() == name;
}

const Table::Entry* find_outer(const Function& function, std::string_view name) {
  for (const Scope* scope = function.closure; scope != nullptr; scope = scope->parent) {
    if (const Table::Entry* entry = scope->find(name)) {
      return entry;
    }
  }
  return function.module->find(name);
}

// The frame whose source spells out this keyword. Others may have passed it on with `**`.
Frame* writer_of(std::string_view keyword, Frame* frame) {
  for (; frame != nullptr; frame = frame->function != nullptr ? frame->caller : nullptr) {
    const std::string_view text =
        frame->module->source ? frame->module->source->text() : std::string_view();
    if (std::less_equal()(text.data(), keyword.data()) &&
        std::less()(keyword.data(), text.data() + text.size())) {
      return frame;
    }
  }
  return nullptr;
}

}  // namespace

bool is_import_statement(std::string_view text) {
  return (text.starts_with("import ") || text.starts_with("from ")) && !contains(text, "global");
}

bool passes_name_of(const Module& module, const Arguments& arguments) {
  const auto is_name = [&](const Value& value) {
    return value.type == Type::String && value.characters == module.name.data();
  };
  return std::ranges::any_of(arguments.positional, is_name) ||
         std::ranges::any_of(arguments.keywords, is_name,
                             &std::pair<std::string_view, Value>::second);
}

Arguments Interpreter::evaluate_arguments(std::span<const Node> nodes) {
  Arguments arguments;
  arguments.positional.reserve(nodes.size() + 1);
  for (const Node& node : nodes) {
    if (node.kind == Syntax::Starred) {
      const Items items = iterate(evaluate(node[0]));
      arguments.has_more |= items.unsure;
      arguments.positional.insert(arguments.positional.end(), items.values.begin(),
                                  items.values.end());
    } else if (node.kind != Syntax::Keyword) {
      arguments.positional.push_back(evaluate(node));
    } else if (node[0].present()) {
      arguments.keywords.emplace_back(node[0].text(), evaluate(node[1]));
    } else {
      const Value table = evaluate(node[1]);
      const Items keys = iterate(table);
      arguments.has_more |= keys.unsure || table.type != Type::Dict;
      for (const Value& key : keys.values) {
        if (key.is_string() && table.type == Type::Dict) {
          arguments.keywords.emplace_back(key.text(), get_item(table, key));
        }
      }
    }
  }
  return arguments;
}

Value Interpreter::call_unread(const Arguments& arguments) {
  const auto pass = [&](const Value& value) {
    heap.escape(value);
    if (value.type == Type::SomeNamespace) {
      store_somewhere({});
    }
  };
  std::ranges::for_each(arguments.positional, pass);
  std::ranges::for_each(arguments.keywords, pass, &std::pair<std::string_view, Value>::second);
  frame_->run->module->has_unread_calls = true;
  last_unread_call = heap.tick();
  const auto may_be_a_name = [](const Value& value) {
    return !value.is_known() || value.is_string();
  };
  if (arguments.positional.empty() || std::ranges::any_of(arguments.positional, may_be_a_name)) {
    return doubt_import();
  }
  doubts_.of_calls += raised_ == nullptr ? 1 : 0;
  return doubt();
}

Value Interpreter::call_library(std::string_view name, const Arguments& arguments) {
  const LibraryFunction* function = find_function(name);
  if (function == nullptr || arguments.has_more) {
    if (is_library_subclass(name, "builtins.BaseException") == Answer::Yes) {
      return instantiate(Value::library(name), arguments);
    }
    return leaves_arguments_alone(name) ? doubt() : call_unread(arguments);
  }
  Value value = function->call(*this, arguments);
  if (!value.is_known() && contains(name, "import")) {
    doubt_import();
  } else if (!value.is_known()) {
    doubt();
  }
  for (const Value& argument : arguments.positional) {
    value.reason = stronger(value.reason, argument.reason);
  }
  return value;
}

Value Interpreter::call(const Value& callee, Arguments arguments) {
  if (raised_ != nullptr) {
    return {};
  }
  if (depth_ > kDeepestRecursion) {
    return call_unread(arguments);
  }
  ++depth_;
  Value value;
  if (callee.type == Type::Method) {
    arguments.positional.insert(arguments.positional.begin(),
                                callee.as<Binding>().arguments.front());
    value = call(callee.as<Binding>().function, std::move(arguments));
  } else if (callee.type == Type::Library) {
    value = call_library(callee.text(), arguments);
  } else if (callee.type == Type::Function) {
    value = call_function(callee, arguments);
  } else if (callee.type == Type::Class) {
    value = instantiate(callee, std::move(arguments));
  } else if (callee.type == Type::Instance) {
    value = call(look_up(callee, "__call__").value, std::move(arguments));
  } else {
    if (callee.type == Type::Native && !callee.as<NativeObject>().name.empty()) {
      const auto& function = callee.as<NativeObject>();
      raise(importer.known_failure(*function.extension, function.name));
    }
    frame_->module->open |= passes_name_of(*frame_->module, arguments);
    value = call_unread(arguments);
  }
  --depth_;
  return value;
}

// Null if the arguments do not fit. That is raised only for another package's function.
Scope* Interpreter::bind_parameters(const Function& function, const Arguments& arguments) {
  const auto parameters = function.parameters().children();
  auto& scope = heap.make<Scope>();
  scope.parent = function.closure;
  std::span<const Value> positional = arguments.positional;
  const Value* next_default = function.defaults.data();
  Table* extra = nullptr;
  std::string_view missing;
  for (const Node& parameter : parameters) {
    const std::string_view name = parameter[0].text();
    const auto keyword = std::ranges::find_if(
        arguments.keywords, [&](const auto& each) { return takes_keyword(parameter, each.first); });
    const Value* fallback = parameter[2].present() ? next_default++ : nullptr;
    if (parameter.op == Operator::ExtraPositional) {
      scope.define(name, heap.sequence(Type::Tuple, std::exchange(positional, {})));
    } else if (parameter.op == Operator::ExtraKeywords) {
      extra = &heap.make<Table>();
      scope.define(name, Value::of(Type::Dict, extra));
    } else if (parameter.op != Operator::KeywordOnly && !positional.empty()) {
      scope.define(name, positional.front());
      positional = positional.subspan(1);
    } else if (keyword != arguments.keywords.end() || fallback != nullptr) {
      scope.define(name, keyword != arguments.keywords.end() ? keyword->second : *fallback);
    } else if (missing.empty()) {
      missing = name;
    }
  }
  heap.steps += parameters.size() * (1 + arguments.keywords.size() / 8);
  for (const auto& keyword : arguments.keywords) {
    if (std::ranges::any_of(parameters,
                            [&](const Node& p) { return takes_keyword(p, keyword.first); })) {
      continue;
    }
    if (extra == nullptr) {
      refuse_call(function, keyword.first,
                  fmt::format("got an unexpected keyword argument '{}'", keyword.first));
      return nullptr;
    }
    extra->define(keyword.first, keyword.second);
  }
  if (!missing.empty()) {
    refuse_call(function, missing, fmt::format("lacks the required argument '{}'", missing));
  } else if (!positional.empty()) {
    refuse_call(
        function, (*function.node)[0].is_leaf() ? (*function.node)[0].text() : "",
        fmt::format("takes {} positional arguments but {} were given",
                    arguments.positional.size() - positional.size(), arguments.positional.size()));
  }
  return missing.empty() && positional.empty() ? &scope : nullptr;
}

void Interpreter::refuse_call(const Function& function, std::string_view parameter,
                              const std::string& complaint) {
  const Package* provider = function.module->package;
  const bool may_be_rewritten =
      function.escaped || (function.owner != nullptr &&
                           (function.owner->may_be_wrapped || function.owner->open ||
                            (function.owner->escaped && (*function.node)[0].text() != "__init__")));
  Frame* const writer = frame_->module->package == provider ? writer_of(parameter, frame_) : frame_;
  if (writer == nullptr || provider == writer->module->package ||
      function.node->kind == Syntax::Lambda || may_be_rewritten) {
    return;
  }
  const std::string owner =
      function.owner != nullptr ? std::string(function.owner->name) + "." : "";
  Frame* const caller = std::exchange(frame_, writer);
  raise(make_exception(
      "builtins.TypeError", fmt::format("{}{}() {}", owner, (*function.node)[0].text(), complaint),
      {.module = function.module->name, .name = std::string(parameter), .provider = provider}));
  frame_ = caller;
}

const Node* Interpreter::body_of(const Function& function) {
  if (function.node->kind == Syntax::Lambda) {
    return &(*function.node)[1];
  }
  FunctionFacts& facts = functions_[function.node];
  if (!std::exchange(facts.is_parsed, true)) {
    try {
      facts.body = &function.module->source->body_of(*function.node);
      facts.is_generator = yields(*facts.body);
    } catch (const Error&) {
      function.module->open = true;
    }
  }
  return facts.body;
}

void Interpreter::assume_effects(const Function& function) {
  std::vector<const Function*> pending = {&function};
  std::set<const Node*> looked_into;
  const auto assume = [&](const Function& each, const Node& node) {
    ++heap.steps;
    if (const Node* table = looked_into_by(node)) {
      looked_into.insert(table);
    }
    if (node.kind == Syntax::Global) {
      for (const Node& name : node.children()) {
        heap.set(*each.module, Value::string(name.text()), {}, Answer::Unknown);
      }
    }
    if (node.kind == Syntax::Assign &&
        std::ranges::any_of(node.children().subspan(1), indexes_globals)) {
      each.module->open = true;
    }
    if (node.kind != Syntax::Name) {
      return !indexes_globals(node) && !executes_an_import(node);
    }
    functions_[each.node].may_find_modules |=
        node.text() == "modules" || node.text() == "import_module";
    if (node.text() == "globals" || node.text() == "exec") {
      each.module->open = true;
    } else if (const Table::Entry* entry = find_outer(each, node.text())) {
      if (entry->value.type == Type::Function) {
        pending.push_back(&entry->value.as<Function>());
      } else if ((entry->value.type == Type::List || entry->value.is_table()) &&
                 (!looked_into.contains(&node) || !holds_only_constants(entry->value))) {
        heap.escape(entry->value);
      }
    }
    return true;
  };
  while (!pending.empty()) {
    const Function& each = *pending.back();
    pending.pop_back();
    if (!std::exchange(functions_[each.node].effects_assumed, true) && body_of(each) != nullptr) {
      walk(*body_of(each), [&](const Node& node) { return assume(each, node); });
    }
    functions_[function.node].may_find_modules |= functions_[each.node].may_find_modules;
  }
}

Value Interpreter::run_function(const Function& function, Scope& scope,
                                const std::function<void(const Value&)>* on_yield) {
  Frame inner{.module = function.module,
              .scope = &scope,
              .function = &function,
              .caller = frame_,
              .run = frame_->run,
              .line = function.node->line,
              .handling = frame_->handling,
              .on_yield = on_yield};
  frame_ = &inner;
  ++inner.run->calls;
  const Node& body = *body_of(function);
  if (function.node->kind == Syntax::Lambda) {
    give_result(evaluate(body));
  } else if (execute_block(body).goes_on) {
    give_result(Value::none());
  }
  --inner.run->calls;
  frame_ = inner.caller;
  return inner.result.value_or(Value()).because(inner.reason);
}

// It is run at once, into a list. That is only possible code, as it may never be used up.
Value Interpreter::run_generator(const Function& function, Scope& scope) {
  Items items;
  const int unsure = frame_->run->unsure + 1;
  const std::function<void(const Value&)> on_yield = [&](const Value& value) {
    items.values.push_back(value);
    items.unsure |= frame_->run->unsure > unsure;
  };
  const Flow flow = possibly([&] {
    run_function(function, scope, &on_yield);
    return ended();
  });
  return flow.goes_on ? heap.sequence(Type::List, items.values, items.unsure) : Value();
}

Value Interpreter::call_function(const Value& callee, const Arguments& arguments) {
  const auto& function = callee.as<Function>();
  FunctionFacts& facts = functions_[function.node];
  const bool is_wanted = facts.steps < kStepsOfAFunction || frame_->run->asked != nullptr ||
                         passes_name_of(*frame_->module, arguments);
  const bool is_affordable = !is_over_budget() && frame_->run->calls < kDeepestCall && is_wanted;
  const bool is_readable = is_affordable && !arguments.has_more &&
                           function.node->op != Operator::Async && body_of(function) != nullptr &&
                           (facts.is_generator || function.role != Function::Role::Manager);
  int active = 0;
  for (const Frame* each = frame_; each->function != nullptr; each = each->caller) {
    active += each->function->node == function.node ? 1 : 0;
  }
  Scope* scope =
      is_readable && active < kMostActiveCalls ? bind_parameters(function, arguments) : nullptr;
  // A function that is no longer worth following still refuses another package's arguments.
  if (!is_wanted && !arguments.has_more && function.module->package != frame_->module->package) {
    bind_parameters(function, arguments);
  }
  if (scope == nullptr) {
    assume_effects(function);
    if (facts.may_find_modules) {
      frame_->module->open |= passes_name_of(*frame_->module, arguments);
    }
    return call_unread(arguments);
  }
  if (function.role == Function::Role::Manager) {
    auto& manager = heap.make<Binding>();
    manager.function = callee;
    manager.scope = scope;
    return Value::of(Type::Manager, &manager);
  }
  const std::uint64_t left = frame_->run->deadline - heap.steps;
  const std::uint64_t effects = importer.effects;
  const Value result =
      facts.is_generator ? run_generator(function, *scope) : run_function(function, *scope);
  const bool tells = raised_ != nullptr || importer.effects != effects ||
                     (result.type > Type::None && result.type < Type::Function) ||
                     (result.type == Type::Instance && result.as<Instance>().type.has_text());
  if (!tells) {
    facts.steps +=
        left - std::min(left, frame_->run->deadline - std::min(frame_->run->deadline, heap.steps));
  }
  return result;
}

}  // namespace sw::check::model
