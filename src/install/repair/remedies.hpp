#pragma once

#include <optional>
#include <string>
#include <vector>

#include "check/findings/finding.hpp"
#include "install/repair/trials.hpp"

namespace sw::install {

// A finding that a repair is to get rid of.
struct Symptom {
  check::Finding finding;
  bool must_go = true;  // Otherwise the change can be committed with it.
  // It is unset if no trial shows the finding, as with one from a real import.
  std::optional<Trials::Scope> shown_by;
};

// One way to go about it.
struct Remedy {
  enum class Kind {
    Add,                // what the finding's fix names
    KnownRanges,        // the same
    OtherRelease,       // of `package`
    OlderDependency,    // `package`, back to the date of the package that fails
    OlderDependencies,  // all of them
    CudaMajor,
  };

  Kind kind = Kind::Add;
  std::string package;

  auto operator<=>(const Remedy&) const = default;
};

struct RemedyResult {
  Stack stack;
  Lessons lessons;
  bool is_foreseen = true;  // Otherwise only the resolver knows what the stack becomes.
};

// Whether choosing or adding packages could get rid of it.
bool is_repairable(const check::Finding& finding);

class Remedies {
 public:
  Remedies(Alternatives& alternatives, Trials& trials, const catalog::Catalog& catalog)
      : alternatives_(alternatives), trials_(trials), catalog_(catalog) {}

  // Returns those that are worth trying, the least change first.
  std::vector<Remedy> list(const Symptom& symptom, const Stack& stack) const;
  // It returns nothing if the remedy does not help, or would go beyond the stack's limits.
  std::optional<RemedyResult> apply(const Remedy& remedy, const Symptom& symptom,
                                    const Stack& stack);
  // Returns the release nearest to the one that the user has stated which would do.
  std::optional<python::Version> nearest_release(const std::string& name, const Symptom& symptom,
                                                 Stack stack);

 private:
  std::optional<RemedyResult> add(const check::Finding& finding, const Stack& stack);
  std::optional<RemedyResult> hold_to_ranges(const check::Finding& finding, const Stack& stack);
  std::optional<RemedyResult> search(const Remedy& remedy, const Symptom& symptom,
                                     const Stack& stack);
  std::optional<RemedyResult> go_back(const std::string& name, const check::Finding& finding,
                                      const Stack& stack);
  std::optional<RemedyResult> go_back_with_all(const Symptom& symptom, const Stack& stack);
  RemedyResult held_up_to(const std::string& name, const python::Version& version,
                          const check::Finding& finding, const Stack& stack);
  std::optional<RemedyResult> replace(const std::string& name, const Symptom& symptom,
                                      const Stack& stack);

  Alternatives& alternatives_;
  Trials& trials_;
  const catalog::Catalog& catalog_;
};

}  // namespace sw::install
