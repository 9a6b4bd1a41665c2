// `try` and `with`. The body is executed first, as a Trial. A handler is a path if the body is
// certain to raise what it catches, if it may, or if the body had doubts. When one path is left it
// is certain code, and otherwise each is possible.

#include <algorithm>
#include <utility>

#include "check/imports/model/interpreter.hpp"

namespace sw::check::model {
namespace {

// By its looks alone, as the classes are evaluated only when something is raised.
bool guards_imports(const Node& handler) {
  const Node& body = handler[2];
  if (body.size > 0 && body[body.size - 1].kind == Syntax::Raise) {
    return false;
  }
  static const Strings kLoadErrors = {"ImportError", "ModuleNotFoundError", "OSError", "IOError",
                                      "EnvironmentError"};
  const Node& type = handler[0];
  return type.kind != Syntax::Name || !type.text().ends_with("Error") ||
         contains(kLoadErrors, type.text());
}

}  // namespace

Interpreter::Trial Interpreter::try_out(bool guards, const Work& body) {
  Trial trial{.region = heap.begin()};
  const Doubts doubts = doubts_;
  const auto first_possible = static_cast<std::ptrdiff_t>(may_raise_.size());
  frame_->run->guards += guards ? 1 : 0;
  trial.flow = body();
  frame_->run->guards -= guards ? 1 : 0;
  trial.raised = std::exchange(raised_, nullptr);
  trial.doubted = doubts_.all != doubts.all;
  trial.doubted_import = doubts_.of_imports != doubts.of_imports;
  trial.doubted_call = doubts_.of_calls != doubts.of_calls;
  trial.may_raise.assign(may_raise_.begin() + first_possible, may_raise_.end());
  may_raise_.resize(first_possible);
  heap.steps += trial.may_raise.size();
  return trial;
}

// What is left of the trial once its handlers have taken theirs.
Flow Interpreter::pass_on(Trial& trial) {
  may_raise_.insert(may_raise_.end(), trial.may_raise.begin(), trial.may_raise.end());
  Flow flow = trial.flow;
  raised_ = trial.raised;
  demote(flow);
  return flow;
}

// Takes from the trial what a handler of `type` catches. Yes if that is what it is certain to
// raise.
Answer Interpreter::take_caught(Trial& trial, const Value& type, const Exception*& caught) {
  const bool wants_imports =
      is_subclass(type, Value::library("builtins.ImportError")) == Answer::Yes;
  caught = (wants_imports ? trial.doubted_import || trial.doubted_call : trial.doubted)
               ? &unknown_exception_
               : nullptr;
  std::erase_if(trial.may_raise, [&](const Exception* possible) {
    const Answer matches = is_subclass(possible->type, type);
    if (matches != Answer::No) {
      caught = caught == nullptr ? possible : &unknown_exception_;
    }
    return matches == Answer::Yes;
  });
  const Answer matches =
      trial.raised != nullptr ? is_subclass(trial.raised->type, type) : Answer::No;
  if (matches == Answer::No) {
    return caught != nullptr ? Answer::Unknown : Answer::No;
  }
  caught = trial.raised;
  trial.raised = matches == Answer::Yes ? nullptr : trial.raised;
  return matches;
}

Flow Interpreter::execute_handler(const Node& handler, const Exception* exception) {
  const Exception* outer = std::exchange(frame_->handling, exception);
  if (!exception->causes.empty()) {
    frame_->run->caught.push_back(exception);
    frame_->reason = add_reason({.kind = Reason::Kind::Failure, .failure = exception});
  }
  if (handler[1].present()) {
    const Value value = heap.instance(exception->type);
    auto& instance = value.as<Instance>();
    instance.exception = exception;
    instance.open = true;
    if (exception->causes.size() == 1 &&
        exception->type.is_library("builtins.ModuleNotFoundError") &&
        exception->causes[0]->exception.ends_with(exception->message)) {
      instance.define("name", Value::string(exception->causes[0]->module));
    }
    assign(handler[1], value);
  }
  const Flow flow = execute_block(handler[2]);
  frame_->handling = outer;
  if (raised_ != nullptr && raised_ != exception && !raised_->causes.empty()) {
    raised_ = with_causes(*raised_, *exception);
  }
  return flow;
}

Flow Interpreter::execute_handlers(const Node& statement, Trial& trial) {
  bool stops_where_seen = true;
  std::vector<std::pair<const Node*, const Exception*>> paths;
  for (const Node& handler : statement.children().subspan(3)) {
    if (trial.raised == nullptr && trial.may_raise.empty() && !trial.doubted) {
      break;
    }
    Value type = Value::library("builtins.BaseException");
    if (handler[0].present()) {
      possibly([&] {
        type = evaluate(handler[0]);
        return Flow();
      });
    }
    // Whether this handler is reached in no other way than by what is certain to be raised.
    Trial without_certain = trial;
    without_certain.raised = nullptr;
    const Exception* caught = nullptr;
    stops_where_seen &= take_caught(without_certain, type, caught) == Answer::No;
    if (take_caught(trial, type, caught) != Answer::No) {
      paths.emplace_back(&handler, caught);
    }
  }
  Flow flow = pass_on(trial);
  const int unsure = !paths.empty() || flow.jumps() ? 1 : 0;
  if (flow.goes_on) {
    flow.goes_on = false;
    const Work otherwise = [&] { return execute_block(statement[1]); };
    frame_->run->unsure += unsure;
    Flow rest = flow.jumps() ? possibly(otherwise) : otherwise();
    frame_->run->unsure -= unsure;
    demote(rest);
    flow = merged(flow, rest);
  }
  if (paths.empty() || stops_where_seen) {
    heap.keep(trial.region);
  } else {
    heap.blur(trial.region);
  }
  if (paths.size() == 1 && !flow.has_exit() && flow.raised == nullptr) {
    if (frame_->scope == nullptr && !paths[0].second->causes.empty()) {
      frame_->module->skipped.emplace_back(
          &statement, add_reason({.kind = Reason::Kind::Failure, .failure = paths[0].second}));
    }
    return execute_handler(*paths[0].first, paths[0].second);
  }
  const ReasonId reason = frame_->reason;
  for (const auto& path : paths) {
    flow = merged(flow, possibly([&] { return execute_handler(*path.first, path.second); }));
  }
  frame_->reason = reason;
  return settle(flow);
}

Flow Interpreter::execute_try(const Node& statement) {
  const Work body = [&] { return execute_block(statement[0]); };
  Flow flow;
  if (const auto handlers = statement.children().subspan(3); handlers.empty()) {
    flow = body();
  } else {
    Trial trial = try_out(std::ranges::any_of(handlers, guards_imports), body);
    // An `except ImportError` below imports is there for those, and not for what is called.
    trial.doubted_call &= std::ranges::none_of(statement[0].children(), [](const Node& each) {
      return each.kind == Syntax::Import || each.kind == Syntax::ImportFrom;
    });
    flow = execute_handlers(statement, trial);
  }
  flow.raised = std::exchange(raised_, nullptr);
  Flow last = execute_block(statement[2]);
  if (!last.goes_on) {
    return last;
  }
  last.goes_on = false;
  return settle(merged(flow, last));
}

Lookup Interpreter::catching(std::string_view type, const std::function<Value()>& work) {
  Lookup lookup;
  Trial trial = try_out(false, [&] {
    lookup.value = work();
    return ended();
  });
  heap.keep(trial.region);
  lookup.found = negated(take_caught(trial, Value::library(type), lookup.refusal));
  if (lookup.found == Answer::Unknown && !trial.flow.goes_on) {
    lookup.value = {};
    trial.flow.goes_on = trial.raised == nullptr;
  }
  may_raise_.insert(may_raise_.end(), trial.may_raise.begin(), trial.may_raise.end());
  raised_ = trial.raised;
  return lookup;
}

// `type` is unknown for a manager that is not read. It may swallow anything, or have imports put
// off.
Flow Interpreter::suppressing(const Value& type, const Work& body) {
  Trial trial = try_out(true, body);
  trial.doubted &= type.is_known();
  const bool stops_where_seen = !trial.doubted && trial.may_raise.empty() && type.is_known();
  if (!type.is_known() && trial.raised != nullptr) {
    local_names().open = true;
  }
  const Exception* caught = nullptr;
  const bool catches = take_caught(trial, type, caught) != Answer::No;
  if (!catches || stops_where_seen) {
    heap.keep(trial.region);
  } else {
    heap.blur(trial.region);
  }
  if (catches && !caught->causes.empty()) {
    frame_->run->caught.push_back(caught);
    frame_->reason = add_reason({.kind = Reason::Kind::Failure, .failure = caught});
  }
  Flow flow = pass_on(trial);
  flow.goes_on |= catches;
  return settle(flow);
}

Flow Interpreter::within_instance(const Value& manager, const Node& target, const Work& body) {
  const auto& instance = manager.as<Instance>();
  if (instance.type.is_library("contextlib.suppress")) {
    assign(target, {});
    const Table::Entry* types = instance.find("exceptions");
    return suppressing(types != nullptr ? types->value : Value(), body);
  }
  assign(target, call(get_attribute(manager, "__enter__"), {}));
  if (raised_ != nullptr || instance.type.type == Type::Library) {
    return raised_ != nullptr ? Flow::stop() : body();
  }
  Trial trial = try_out(true, body);
  const Value type = trial.raised != nullptr ? trial.raised->type : Value::none();
  const Value given = trial.raised != nullptr ? Value::of(Type::Something) : Value::none();
  const bool may_raise = !trial.may_raise.empty() || trial.doubted;
  const Arguments arguments = may_raise ? Arguments{{{}, {}, {}}} : Arguments{{type, given, given}};
  const Answer swallows = truth(call(get_attribute(manager, "__exit__"), arguments));
  const Exception* from_exit = std::exchange(raised_, nullptr);
  if (swallows == Answer::No || (trial.raised == nullptr && !may_raise)) {
    heap.keep(trial.region);
    const Flow flow = pass_on(trial);
    return settle(from_exit != nullptr && flow.has_exit()
                      ? Flow{.goes_on = false, .raised = from_exit}
                      : flow);
  }
  heap.blur(trial.region);
  local_names().open |= trial.raised != nullptr;
  Flow flow = pass_on(trial);
  flow.goes_on = true;
  return settle(flow);
}

// The body runs where the generator yields, so that its exceptions meet the generator's handlers.
Flow Interpreter::within_generator(const Binding& manager, const Node& target, const Work& body) {
  Frame* const outer = frame_;
  std::optional<Flow> flow;
  const std::function<void(const Value&)> on_yield = [&](const Value& value) {
    Frame* const generator = std::exchange(frame_, outer);
    assign(target, value);
    const Flow once = raised_ == nullptr ? body() : Flow::stop();
    flow = flow ? merged(*flow, once) : once;
    frame_ = generator;
  };
  run_function(manager.function.as<Function>(), *manager.scope, &on_yield);
  if (raised_ != nullptr) {
    return Flow::stop();
  }
  if (!flow) {
    assign(target, doubt());
    return suppressing({}, body);
  }
  if (!flow->has_exit()) {
    local_names().open = true;
  }
  flow->goes_on = true;
  return *flow;
}

Flow Interpreter::execute_with(std::span<const Node> items) {
  if (items.size() == 1) {
    return execute_block(items[0]);
  }
  const Value manager = evaluate(items[0]);
  const Node rest{Syntax::With, Operator::None, items[0].line,
                  static_cast<std::uint32_t>(items.size() - 2), &items[2]};
  const Work body = [&] { return execute(rest); };
  if (raised_ != nullptr) {
    return Flow::stop();
  }
  if (manager.type == Type::Manager) {
    return within_generator(manager.as<Binding>(), items[1], body);
  }
  if (manager.type == Type::Instance) {
    return within_instance(manager, items[1], body);
  }
  assign(items[1], doubt());
  return suppressing({}, body);
}

}  // namespace sw::check::model
