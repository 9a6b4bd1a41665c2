// An import stops at its first failure, so each remedy may uncover the next. This follows them in
// trials, depth first, and takes back a remedy that leads to a failure with no cure. All that it
// finds then goes into one resolution.

#include "install/repair/search.hpp"

#include <algorithm>

namespace sw::install {
namespace {

constexpr std::size_t kMostSteps = 24;

bool is_between_pins(const check::Finding& finding, const Stack& stack) {
  return !finding.involved.empty() &&
         std::ranges::none_of(finding.packages(),
                              [&](const std::string& name) { return stack.can_move(name); });
}

class RepairSearch {
 public:
  // What is left to do after some steps.
  struct Position {
    Stack stack;
    std::vector<Symptom> pending;  // those that a trial of Python code would not show
    std::set<std::string> left_alone;
    std::vector<RepairStep> steps;
    bool is_foreseen = true;
  };

  RepairSearch(const Stack& staged, const SearchRules& rules, Remedies& remedies, Trials& trials)
      : staged_(staged), rules_(rules), remedies_(remedies), trials_(trials) {}

  std::optional<std::vector<RepairStep>> go_on_from(Position position) {
    const std::optional<Symptom> symptom = take_next(position);
    if (!symptom || position.steps.size() == kMostSteps) {
      return steps_that_hold(std::move(position));
    }
    for (const Remedy& remedy : remedies_.list(*symptom, position.stack)) {
      if (auto steps = go_on_with(remedy, *symptom, position)) {
        return steps;
      }
    }
    // If a remedy has only led to another failing import, that one is what the user has to know.
    const bool has_led_on = symptom->finding.code.topic == check::Topic::PythonCode &&
                            std::ranges::any_of(furthest_, [&](const RepairStep& step) {
                              return step.key.first == symptom->finding.identity();
                            });
    if (!symptom->must_go && !has_led_on) {
      position.left_alone.insert(symptom->finding.identity());
      return go_on_from(std::move(position));
    }
    // A trial's stack is only a forecast, so a dead end among new failures may not be real.
    if (furthest_.empty() && !staged_errors_.contains(symptom->finding.identity())) {
      furthest_ = steps_that_hold(std::move(position));
    }
    return std::nullopt;
  }

  // Moving one package at a time can end in a mixture of ages that no single step mends. The last
  // resort is to start again from the stack of the request's own date.
  std::optional<std::vector<RepairStep>> go_on_from_release_date(const Position& position) {
    const auto symptom = next_in_python_code(position);
    if (!symptom || is_between_pins(symptom->finding, position.stack)) {
      return std::nullopt;
    }
    // Unless this leads to a stack that passes, it is no progress worth showing.
    const std::vector<RepairStep> furthest = furthest_;
    auto steps = go_on_with({Remedy::Kind::OlderDependencies}, *symptom, position);
    furthest_ = furthest;
    return steps;
  }

  void note_staged_error(const std::string& identity) { staged_errors_.insert(identity); }
  const std::vector<RepairStep>& furthest() const { return furthest_; }

 private:
  std::optional<std::vector<RepairStep>> go_on_with(const Remedy& remedy, const Symptom& symptom,
                                                    const Position& position) {
    const RepairStep::Key key{symptom.finding.identity(), remedy};
    auto result = rules_.barred.contains(key) ? std::nullopt
                                              : remedies_.apply(remedy, symptom, position.stack);
    if (!result || !is_new(result->lessons, position)) {
      return std::nullopt;
    }
    Position next = position;
    next.stack = std::move(result->stack);
    next.is_foreseen = next.is_foreseen && result->is_foreseen;
    next.steps.push_back({key, std::move(result->lessons)});
    return go_on_from(std::move(next));
  }

  // A later step may have replaced the release for whose sake an earlier one was taken.
  static std::vector<RepairStep> steps_that_hold(Position position) {
    for (RepairStep& step : position.steps) {
      std::erase_if(step.lessons.learned, [&](const project::LearnedConstraint& each) {
        const auto& release = each.needed_by();
        return release && position.stack.find(release->name)->version != release->version;
      });
    }
    std::erase_if(position.steps, [](const RepairStep& step) { return step.lessons.empty(); });
    return std::move(position.steps);
  }

  bool is_new(const Lessons& lessons, const Position& position) const {
    const auto is_known = [&](const project::LearnedConstraint& learned) {
      return has_constraint(rules_.known, learned) ||
             std::ranges::any_of(position.steps, [&](const RepairStep& step) {
               return has_constraint(step.lessons.learned, learned);
             });
    };
    return !lessons.rejected.empty() || !std::ranges::all_of(lessons.learned, is_known);
  }

  bool has_moved(const std::string& name, const Position& position) const {
    const Stack::Member* member = position.stack.find(name);
    return (member != nullptr && member->wheel && staged_.find(name) != nullptr) ||
           std::ranges::any_of(position.steps, [&](const RepairStep& step) {
             return step.key.second.package == name ||
                    step.key.second.kind == Remedy::Kind::CudaMajor;
           });
  }

  std::optional<Symptom> take_next(Position& position) {
    while (!position.pending.empty()) {
      Symptom symptom = std::move(position.pending.front());
      position.pending.erase(position.pending.begin());
      // The next check tells whether it is still there. Each package that needs an old interface
      // gets its own constraint, so that it outlasts those of the others.
      const Strings concerned = symptom.finding.code.topic == check::Topic::Interface
                                    ? Strings{symptom.finding.package}
                                    : symptom.finding.packages();
      if (std::ranges::none_of(concerned,
                               [&](const auto& name) { return has_moved(name, position); })) {
        return symptom;
      }
    }
    return next_in_python_code(position);
  }

  std::optional<Symptom> next_in_python_code(const Position& position) {
    const check::Findings* findings =
        position.is_foreseen ? trials_.check(position.stack, Trials::Scope::PythonCode) : nullptr;
    for (const check::Finding& finding : findings != nullptr ? *findings : check::Findings()) {
      if (finding.severity == check::Severity::Error && is_repairable(finding) &&
          !position.left_alone.contains(finding.identity())) {
        return Symptom{finding, !finding.is_cured_by_adding(), Trials::Scope::PythonCode};
      }
    }
    return std::nullopt;
  }

  const Stack& staged_;
  const SearchRules& rules_;
  Remedies& remedies_;
  Trials& trials_;
  std::set<std::string> staged_errors_;
  std::vector<RepairStep> furthest_;
};

}  // namespace

std::vector<RepairStep> search_for_repair(std::vector<Symptom> symptoms, const Stack& stack,
                                          const SearchRules& rules, Remedies& remedies,
                                          Trials& trials) {
  RepairSearch search(stack, rules, remedies, trials);
  for (const Symptom& symptom : symptoms) {
    search.note_staged_error(symptom.finding.identity());
  }
  std::erase_if(symptoms,
                [](const Symptom& each) { return each.shown_by == Trials::Scope::PythonCode; });
  const RepairSearch::Position start{stack, std::move(symptoms), rules.left_alone};
  auto steps = search.go_on_from(start);
  if (!steps) {
    steps = search.go_on_from_release_date(start);
  }
  return std::move(steps).value_or(search.furthest());
}

}  // namespace sw::install
