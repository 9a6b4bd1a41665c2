// Raising. An exception carries the Causes that the environment has in it. A missing module or name
// is its own cause. A `raise` statement takes the causes of the exception that it answers, or is
// explained by the Reason of the condition that led to it.

#include <algorithm>
#include <utility>

#include "check/imports/model/interpreter.hpp"
#include "check/imports/model/library/library.hpp"

namespace sw::check::model {
namespace {

constexpr std::size_t kMostCauses = 24;
// What recording one Site costs, so that the budget bounds their memory.
constexpr std::size_t kSitesInAStep = 2;

std::string_view name_of_class(const Value& type) {
  if (type.type == Type::Class) {
    return type.as<Class>().name;
  }
  return type.type == Type::Library ? type.text().substr(type.text().rfind('.') + 1) : "Exception";
}

std::string last_line_of(const Value& type, const std::string& message) {
  return std::string(name_of_class(type)) + (message.empty() ? "" : ": " + message);
}

// Empty unless it binds one.
std::string_view name_bound_by(const Node& node) {
  if (node.kind == Syntax::Alias) {
    return node[1].present() ? node[1].text() : node[0].text().substr(0, node[0].text().find('.'));
  }
  if (node.kind == Syntax::Function || node.kind == Syntax::Class) {
    return node[0].text();
  }
  return node.kind == Syntax::Assign && node[1].kind == Syntax::Name ? node[1].text() : "";
}

std::string message_text(const Value& value) {
  return value.is_string() || value.type == Type::SomeString ? std::string(value.text()) : "";
}

}  // namespace

std::vector<Site> Interpreter::chain() const {
  std::vector<Site> sites;
  for (const Frame* each = frame_; each != nullptr; each = each->caller) {
    if (each->module->source) {
      sites.push_back({each->module, each->line, each->function != nullptr});
    }
  }
  std::ranges::reverse(sites);
  return sites;
}

const Exception* Interpreter::make_exception(std::string_view type, std::string message,
                                             Cause cause) {
  cause.exception = last_line_of(Value::library(type), message);
  cause.chain = chain();
  cause.consumer = cause.consumer != nullptr ? cause.consumer : frame_->module->package;
  heap.steps += 10 + cause.chain.size() / kSitesInAStep;
  return &exceptions_.emplace_back(Exception{
      Value::library(type), std::move(message), {&causes_.emplace_back(std::move(cause))}});
}

Value Interpreter::raise(const Exception* exception) {
  raised_ = raised_ != nullptr ? raised_ : exception;
  return {};
}

Value Interpreter::raise(std::string_view type) {
  return raise(&exceptions_.emplace_back(Exception{.type = Value::library(type)}));
}

Value Interpreter::failed_probe(const Exception* failure) {
  frame_->run->caught.push_back(failure);
  return Value::none().because(add_reason({.kind = Reason::Kind::Failure, .failure = failure}));
}

const Exception* Interpreter::with_causes(const Exception& exception, const Exception& earlier) {
  Exception both{exception.type, exception.message, earlier.causes};
  for (const Cause* cause : exception.causes) {
    if (both.causes.size() < kMostCauses && std::ranges::count(both.causes, cause) == 0) {
      both.causes.push_back(cause);
    }
  }
  heap.steps += both.causes.size();
  return &exceptions_.emplace_back(std::move(both));
}

Flow Interpreter::merged(Flow a, const Flow& b) {
  a.goes_on |= b.goes_on;
  a.returns |= b.returns;
  a.breaks |= b.breaks;
  a.continues |= b.continues;
  if (a.has_exit()) {
    a.raised = nullptr;
    a.is_listed = false;
  } else if (a.raised == nullptr || b.raised == nullptr) {
    a.is_listed = a.raised != nullptr ? a.is_listed : b.is_listed;
    a.raised = a.raised != nullptr ? a.raised : b.raised;
  } else if (!b.raised->causes.empty()) {
    a.raised = with_causes(*b.raised, *a.raised);
  }
  return a;
}

// The path that raises is only one of several.
void Interpreter::demote(Flow& flow) {
  if (raised_ != nullptr) {
    flow.raised = std::exchange(raised_, nullptr);
    may_raise(flow.raised);
    flow.is_listed = true;
  }
}

// Makes raised() agree with the flow.
Flow Interpreter::settle(Flow flow) {
  if (flow.has_exit()) {
    demote(flow);
  } else {
    if (flow.is_listed && may_raise_.back() == flow.raised) {
      may_raise_.pop_back();
    }
    raise(flow.raised != nullptr ? flow.raised : &unknown_exception_);
  }
  flow.raised = nullptr;
  flow.is_listed = false;
  return flow;
}

Answer Interpreter::is_subclass(const Value& type, const Value& wanted) const {
  if (wanted.type == Type::Tuple) {
    Answer any = wanted.as<Sequence>().unsure ? Answer::Unknown : Answer::No;
    for (const Value& each : wanted.as<Sequence>().items) {
      any = std::max(any, each.type == Type::Tuple ? Answer::Unknown : is_subclass(type, each));
    }
    return any;
  }
  if (type.type == Type::Library) {
    if (wanted.type == Type::Library) {
      return is_library_subclass(type.text(), wanted.text());
    }
    return wanted.type == Type::Class && wanted.as<Class>().is_plain ? Answer::No : Answer::Unknown;
  }
  if (type.type != Type::Class) {
    return Answer::Unknown;
  }
  Answer any = answer(is_same(type, wanted));
  for (const Value& base : type.as<Class>().ancestors) {
    any = std::max(
        any, base.type == Type::Class ? answer(is_same(base, wanted)) : is_subclass(base, wanted));
  }
  return std::max(any, is_subclass(Value::library("builtins.object"), wanted));
}

void Interpreter::raise_explained(const Value& type, std::string message) {
  Exception made{type, std::move(message), {}, {frame_->module, frame_->line}};
  const Exception* context = frame_->handling;
  const Reason* reason = frame_->reason != 0 ? &reasons_[frame_->reason] : nullptr;
  const bool has_failed = reason != nullptr && reason->kind == Reason::Kind::Failure;
  const bool refuses_import =
      is_subclass(type, Value::library("builtins.ImportError")) == Answer::Yes;
  const bool is_unexplained = reason == nullptr || reason->kind == Reason::Kind::Variable;
  const bool gives_up = refuses_import && is_unexplained && !frame_->run->caught.empty();
  const bool by_version = reason != nullptr && reason->kind == Reason::Kind::Version;
  // A function that is certain to refuse what another package gives it is at odds with that one.
  const bool refuses_caller = frame_->function != nullptr && frame_->module->package != nullptr &&
                              frame_->module->package != frame_->run->module->package &&
                              !frame_->run->is_possible && frame_->run->unsure == 0 &&
                              !frame_->function->answers_for_attributes();
  if (context != nullptr && !by_version) {
    made.causes = context->causes;
  } else if (has_failed) {
    made.causes = reason->failure->causes;
  } else if (!gives_up &&
             (!is_unexplained || ((refuses_import || refuses_caller) && reason == nullptr))) {
    made.causes = {&causes_.emplace_back(
        Cause{.consumer = frame_->run->module->package,
              .provider = reason != nullptr ? reason->package : nullptr,
              .blames_python = reason != nullptr && reason->kind == Reason::Kind::Python,
              .is_own_affair = frame_->checks_version,
              .exception = last_line_of(type, made.message),
              .chain = chain()})};
    heap.steps += made.causes.front()->chain.size() / kSitesInAStep;
  }
  const Exception* exception = &exceptions_.emplace_back(std::move(made));
  // The failures that this statement has caught are the alternatives that it tried.
  if ((has_failed || gives_up) && context != &unknown_exception_) {
    const auto& caught = frame_->run->caught;
    for (std::size_t back = 1; back <= caught.size() && back < kMostCauses; ++back) {
      exception = with_causes(*exception, *caught[caught.size() - back]);
    }
  }
  raise(exception);
}

// A name may be missing because the block that defines it did not run. Then that is the cause.
Value Interpreter::raise_undefined(const Module& module, std::string_view type, std::string message,
                                   Cause cause) {
  const auto skipped = std::ranges::find_if(module.skipped, [&](const auto& block) {
    bool binds_it = false;
    walk(*block.first, [&](const Node& node) {
      ++heap.steps;
      binds_it |= name_bound_by(node) == cause.name;
      return node.kind >= Syntax::Block && node.kind != Syntax::Function &&
             node.kind != Syntax::Class;
    });
    return binds_it;
  });
  const Reason reason = skipped != module.skipped.end() ? reasons_[skipped->second] : Reason();
  if (reason.kind == Reason::Kind::Version && reason.package != module.package) {
    cause.kind = ImportCause::Kind::Refusal;
    cause.provider = reason.package;
  }
  const Exception* exception = make_exception(type, std::move(message), std::move(cause));
  return raise(reason.failure != nullptr ? with_causes(*exception, *reason.failure) : exception);
}

void Interpreter::execute_raise(const Node& statement) {
  if (statement.kind == Syntax::Assert) {
    const Answer holds = decide(statement[0]);
    if (holds == Answer::Unknown) {
      doubt();
    } else if (holds == Answer::No && raised_ == nullptr) {
      raise_explained(Value::library("builtins.AssertionError"),
                      message_text(evaluate(statement[1])));
    }
    return;
  }
  if (!statement[0].present()) {
    raise(frame_->handling != nullptr ? frame_->handling : &unknown_exception_);
    return;
  }
  const ReasonId reason = frame_->reason;
  const Value value = evaluate(statement[0]);
  frame_->reason = reason;
  frame_->line = statement.line;
  if (value.type != Type::Instance) {
    raise_explained(value, "");
    return;
  }
  const auto& instance = value.as<Instance>();
  const Table::Entry* message = instance.find("msg");
  if (instance.exception != nullptr) {
    raise(instance.exception);
  } else {
    raise_explained(instance.type, message != nullptr ? message_text(message->value) : "");
  }
}

}  // namespace sw::check::model
