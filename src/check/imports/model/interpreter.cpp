#include "check/imports/model/interpreter.hpp"

#include <algorithm>
#include <limits>
#include <utility>

namespace sw::check::model {
namespace {

// The largest real stacks take a tenth of this. Past it, nothing more is read or claimed.
constexpr std::uint64_t kMostSteps = 60'000'000;
// Past this, a statement's loops are taken as unknown and its calls are not followed.
constexpr std::uint64_t kStepsOfAStatement = 200'000;
constexpr std::size_t kMostPossibleExceptions = 4;

}  // namespace

Value Arguments::get(std::size_t index, std::string_view keyword, const Value& otherwise) const {
  if (index < positional.size()) {
    return positional[index];
  }
  for (const auto& [name, value] : keywords) {
    if (name == keyword) {
      return value;
    }
  }
  return otherwise;
}

Interpreter::Interpreter(const Installation& checked, const NativeHook& hook)
    : installation(checked),
      python(*checked.layout.python_version),
      heap([this](const Value& value) { on_escape(value); }),
      importer(*this, hook) {}

bool Interpreter::is_exhausted() const {
  return heap.steps > kMostSteps;
}

// An exception that the environment does not explain is more likely a misreading than a failure.
// The module is then read on, as one that may have done anything.
void Interpreter::execute_top_level(Module& module) {
  ModuleRun& run = *frame_->run;
  for (const Node& statement : module.source->root().children()) {
    run.statement = {&module, statement.line};
    run.deadline = heap.steps + kStepsOfAStatement;
    run.caught.clear();
    frame_->reason = 0;
    execute(statement);
    if (raised_ != nullptr && !raised_->causes.empty()) {
      return;
    }
    if (raised_ != nullptr) {
      may_raise(std::exchange(raised_, nullptr));
      module.may_raise.assign(1, &unknown_exception_);
      module.open = true;
      assume_stores(statement);
    }
  }
}

// The rest of a statement that was given up may have set attributes of other modules.
void Interpreter::assume_stores(const Node& statement) {
  walk(statement, [&](const Node& node) {
    if (node.kind == Syntax::Assign) {
      for (const Node& target : node.children().subspan(1)) {
        if (target.kind == Syntax::Attribute) {
          stored_somewhere_.insert(target[1].text());
        }
      }
    }
    return node.kind != Syntax::Function;
  });
}

const Exception* Interpreter::run_module(Module& module, const std::function<void()>& work) {
  ModuleRun run{.module = &module, .statement = {&module}, .deadline = kMostSteps};
  run.is_possible = frame_ != nullptr && (frame_->run->is_possible || frame_->run->unsure > 0);
  module.is_surely_loaded = !run.is_possible;
  Frame top{.module = &module, .caller = frame_, .run = &run};
  const std::uint64_t steps = heap.steps;
  const Doubts doubts = doubts_;
  const std::size_t first_possible = may_raise_.size();
  frame_ = &top;
  module.is_running = true;
  if (work) {
    work();
  } else {
    execute_top_level(module);
  }
  module.is_running = false;
  frame_ = top.caller;
  if (frame_ != nullptr) {
    frame_->run->deadline += heap.steps - steps;
  }
  // An import is taken to succeed unless something is seen that may stop it.
  doubts_ = doubts;
  for (const Exception* possible : std::span(may_raise_).subspan(first_possible)) {
    const auto is_alike = [&](const Exception* other) {
      return is_same(other->type, possible->type);
    };
    if (!possible->causes.empty() && module.may_raise.size() < kMostPossibleExceptions &&
        std::ranges::none_of(module.may_raise, is_alike)) {
      module.may_raise.push_back(possible);
    }
  }
  may_raise_.resize(first_possible);
  const Exception* failure = std::exchange(raised_, nullptr);
  module.open |= is_exhausted();
  return is_exhausted() ? nullptr : failure;
}

Value Interpreter::doubt(Type type) {
  // What is left of an expression that has raised is not evaluated.
  doubts_.all += raised_ == nullptr ? 1 : 0;
  return Value::of(type);
}

Value Interpreter::doubt_import(Type type) {
  doubts_.of_imports += raised_ == nullptr ? 1 : 0;
  return doubt(type);
}

ReasonId Interpreter::add_reason(const Reason& reason) {
  if (reasons_.size() > std::numeric_limits<ReasonId>::max()) {
    return 0;
  }
  reasons_.push_back(reason);
  return static_cast<ReasonId>(reasons_.size() - 1);
}

// A package that compares its own version with another's is at odds with the other.
ReasonId Interpreter::stronger(ReasonId a, ReasonId b) const {
  if (a == 0 || b == 0) {
    return std::max(a, b);
  }
  const auto strength = [&](const Reason& reason) {
    const bool is_own =
        reason.kind == Reason::Kind::Version && reason.package == frame_->run->module->package;
    return is_own ? 1 : 2 * static_cast<int>(reason.kind);
  };
  return strength(reasons_[b]) > strength(reasons_[a]) ? b : a;
}

ReasonId Interpreter::version_reason(const Package* package) {
  const auto [known, is_new] = version_reasons_.try_emplace(package);
  if (is_new && package != nullptr) {
    known->second = add_reason({.kind = Reason::Kind::Version, .package = package});
  }
  return known->second;
}

void Interpreter::store_somewhere(const Value& name) {
  if (name.is_string() && name.text() != "__getattr__") {
    stored_somewhere_.insert(name.text());
    return;
  }
  // Code that fills a module works on its own, on the one that calls it, or on their packages.
  const std::string_view top = frame_->run->module->top();
  frame_->module->open = true;
  for (const Frame* each = frame_; each != nullptr; each = each->caller) {
    each->run->module->open |= each->run->module->top() == top;
  }
}

bool Interpreter::may_be_stored_somewhere(std::string_view name) const {
  return stored_somewhere_.contains(name);
}

// A package may have its own modules filled, but it only looks at those of others.
void Interpreter::on_escape(const Value& value) {
  if (value.type == Type::Module) {
    auto& module = value.as<Module>();
    module.open |= module.top() == frame_->module->top() || module.is_running ||
                   module.kind == Module::Kind::Made;
  } else if (!std::exchange(value.object->escaped, true)) {
    const auto& function = value.as<Function>();
    const Node& body = (*function.node)[function.node->size - 1];
    if (body.kind == Syntax::SkippedBody && contains(body.text(), "global")) {
      assume_effects(function);
    }
  }
}

void Interpreter::Unsure::open() {
  if (!region_) {
    region_ = interpreter_.heap.begin();
    ++interpreter_.frame_->run->unsure;
  }
}

bool Interpreter::Unsure::close() {
  if (!region_) {
    return false;
  }
  --interpreter_.frame_->run->unsure;
  return interpreter_.heap.blur(*std::exchange(region_, std::nullopt));
}

}  // namespace sw::check::model
