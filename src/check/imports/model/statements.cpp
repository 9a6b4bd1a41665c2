// Blocks, branches and loops. After a statement that only possibly jumps, the rest of its block,
// and the later rounds of its loop, are possible code.

#include "check/imports/model/interpreter.hpp"

namespace sw::check::model {
namespace {

constexpr int kMostWhileRounds = 100;
constexpr int kMostUnknownRounds = 3;

// The jumps that a loop passes on, with `breaks` kept for its `else`.
Flow after_round(Flow loop, const Flow& round) {
  loop.returns |= round.returns;
  loop.breaks |= round.breaks;
  loop.goes_on = round.goes_on || round.continues;
  return loop;
}

bool names_a_version(const Node& test) {
  bool found = false;
  walk(test, [&](const Node& node) {
    found |= node.kind == Syntax::Name && is_version_name(node.text());
    return !found;
  });
  return found;
}

}  // namespace

Flow Interpreter::execute_block(const Node& block) {
  Flow flow;
  Unsure rest(*this);
  for (const Node& statement : block.children()) {
    const Flow step = execute(statement);
    flow.goes_on = step.goes_on;
    flow.returns |= step.returns;
    flow.breaks |= step.breaks;
    flow.continues |= step.continues;
    if (!step.goes_on) {
      break;
    }
    if (step.jumps()) {
      rest.open();
    }
  }
  return settle(flow);
}

Flow Interpreter::execute(const Node& statement) {
  if (depth_ > kDeepestRecursion || is_exhausted()) {
    frame_->module->open = true;
    local_names().open = true;
    give_result(doubt());
    return {.returns = frame_->function != nullptr};
  }
  ++heap.steps;
  ++depth_;
  frame_->line = statement.line;
  Flow flow;
  switch (statement.kind) {
    case Syntax::If:
      flow = execute_if(statement.children());
      break;
    case Syntax::For:
    case Syntax::While:
      flow = execute_loop(statement);
      break;
    case Syntax::Try:
      flow = execute_try(statement);
      break;
    case Syntax::With:
      flow = execute_with(statement.children());
      break;
    case Syntax::Match:
      flow = execute_match(statement);
      break;
    default:
      flow = execute_simple(statement);
  }
  --depth_;
  return flow;
}

Flow Interpreter::execute_simple(const Node& statement) {
  switch (statement.kind) {
    case Syntax::Assign: {
      const Value value = evaluate(statement[0]);
      for (const Node& target : statement.children().subspan(1)) {
        assign(target, value);
      }
      break;
    }
    case Syntax::AnnotatedAssign:
      execute_annotated(statement);
      break;
    case Syntax::AugmentedAssign:
      execute_augmented(statement);
      break;
    case Syntax::TypeAlias:
      assign(statement[0], {});
      break;
    case Syntax::Delete:
      remove(statement[0]);
      break;
    case Syntax::Import:
    case Syntax::ImportFrom:
      importer.execute(statement);
      break;
    case Syntax::Function:
      define_function(statement);
      break;
    case Syntax::Class:
      define_class(statement);
      break;
    case Syntax::Global:
    case Syntax::Nonlocal:
      if (frame_->scope != nullptr) {
        frame_->scope->declarations.push_back(&statement);
      }
      break;
    case Syntax::Raise:
    case Syntax::Assert:
      execute_raise(statement);
      break;
    case Syntax::Return:
      give_result(statement[0].present() ? evaluate(statement[0]) : Value::none());
      return {.goes_on = false, .returns = raised_ == nullptr};
    case Syntax::Break:
      return {.goes_on = false, .breaks = true};
    case Syntax::Continue:
      return {.goes_on = false, .continues = true};
    case Syntax::Pass:
      break;
    default:
      evaluate(statement);
  }
  return ended();
}

void Interpreter::give_result(const Value& value) {
  if (raised_ == nullptr) {
    frame_->result = frame_->result ? heap.join(*frame_->result, value) : value;
  }
}

Answer Interpreter::decide(const Node& test) {
  const Value value = evaluate(test);
  const Answer holds = truth(value);
  if (holds != Answer::Unknown && value.reason != 0) {
    frame_->reason = value.reason;
  }
  return holds;
}

Flow Interpreter::possibly(const Work& work) {
  Unsure unsure(*this);
  unsure.open();
  Flow flow = work();
  demote(flow);
  return flow;
}

Flow Interpreter::either(const Work& first, const Work& second) {
  const Flow one = possibly(first);
  Flow other = one.has_exit() ? possibly(second) : second();
  demote(other);
  return settle(merged(one, other));
}

Flow Interpreter::execute_if(std::span<const Node> arms) {
  for (; arms.size() > 1; arms = arms.subspan(2)) {
    frame_->line = arms[0].line;
    const Answer holds = decide(arms[0]);
    if (raised_ != nullptr) {
      return Flow::stop();
    }
    if (holds == Answer::No && frame_->scope == nullptr && frame_->reason != 0) {
      frame_->module->skipped.emplace_back(&arms[1], frame_->reason);
    }
    if (holds == Answer::Yes) {
      return execute_block(arms[1]);
    }
    if (holds == Answer::Unknown) {
      const Node rest{Syntax::If, Operator::None, arms[0].line,
                      static_cast<std::uint32_t>(arms.size() - 2), &arms[2]};
      const Work taken = [&] {
        const bool outer = std::exchange(frame_->checks_version, names_a_version(arms[0]));
        const Flow flow = execute_block(arms[1]);
        frame_->checks_version = outer;
        return flow;
      };
      return either(taken, [&] { return execute(rest); });
    }
  }
  return execute_block(arms[0]);
}

Flow Interpreter::execute_match(const Node& statement) {
  heap.escape(evaluate(statement[0]));
  Flow flow = ended();
  for (std::size_t i = 1; flow.goes_on && i < statement.size; i += 2) {
    flow = merged(flow, possibly([&] {
                    for (const Node& name : statement[i].children()) {
                      assign(name, {});
                    }
                    return execute_block(statement[i + 1]);
                  }));
  }
  return flow;
}

// A later round may see what an earlier one has written, so it is repeated while that matters.
Flow Interpreter::repeat_possibly(const Work& body) {
  Flow loop;
  for (int round = 0; round < kMostUnknownRounds; ++round) {
    Unsure unsure(*this);
    unsure.open();
    Flow flow = body();
    demote(flow);
    loop = after_round(loop, flow);
    if (!unsure.close() || !loop.goes_on || is_over_budget()) {
      break;
    }
  }
  loop.goes_on = true;
  return loop;
}

Flow Interpreter::for_each(const Items& items, const Node& target, const Work& body) {
  Flow loop;
  Unsure rest(*this);
  for (const Value& each : items.values) {
    const bool gives_up = is_over_budget();
    const Work round = [&] {
      assign(target, gives_up ? Value() : each);
      return raised_ == nullptr ? body() : Flow::stop();
    };
    loop = after_round(loop, items.unsure || gives_up ? repeat_possibly(round) : round());
    if (!loop.goes_on || gives_up) {
      break;
    }
    if (loop.jumps()) {
      rest.open();
    }
  }
  return settle(loop);
}

Flow Interpreter::execute_while(const Node& statement) {
  Flow loop;
  for (int round = 0; loop.goes_on; ++round) {
    const Answer holds = decide(statement[0]);
    if (raised_ != nullptr || (holds == Answer::No && !loop.jumps())) {
      loop.goes_on = raised_ == nullptr;
      break;
    }
    if (holds == Answer::Unknown || loop.jumps() || round > kMostWhileRounds || is_over_budget()) {
      return after_round(loop, repeat_possibly([&] {
                           evaluate(statement[0]);
                           return raised_ == nullptr ? execute_block(statement[1]) : Flow::stop();
                         }));
    }
    loop = after_round(loop, execute_block(statement[1]));
  }
  return settle(loop);
}

Flow Interpreter::execute_loop(const Node& statement) {
  Flow loop;
  if (statement.kind == Syntax::While) {
    loop = execute_while(statement);
  } else {
    const Items items = iterate(evaluate(statement[1]));
    if (raised_ != nullptr) {
      return Flow::stop();
    }
    loop = for_each(items, statement[0], [&] { return execute_block(statement[2]); });
  }
  const Flow left{.goes_on = loop.breaks, .returns = loop.returns};
  if (!loop.goes_on) {
    return left;
  }
  const Work otherwise = [&] { return execute_block(statement[statement.size - 1]); };
  return left.has_exit() ? merged(left, possibly(otherwise)) : otherwise();
}

}  // namespace sw::check::model
