#pragma once

#include <optional>
#include <string>

#include "install/repair/remedies.hpp"

namespace sw::install {

// The release nearest to a stack's own with which a finding is gone.
struct FoundRelease {
  const index::Release* release = nullptr;
  Stack stack;             // with that release
  check::Finding finding;  // as the nearest release that fails has it
};

// Whether the two are failures of one package beside the same others. A release that swaps one for
// the other is no progress.
bool is_same_trouble(const check::Finding& one, const check::Finding& other);
// Returns the release whose date is the best guess for a release of `name` that fits the finding.
std::optional<project::LearnedConstraint::Release> counterpart_of(const std::string& name,
                                                                  const check::Finding& finding,
                                                                  const Stack& stack);

// Finds by trials where in the history of one package a finding begins.
class ReleaseSearch {
 public:
  // `symptom.shown_by` must be set.
  ReleaseSearch(Alternatives& alternatives, Trials& trials, const Symptom& symptom, Stack stack,
                std::string name);

  std::optional<FoundRelease> in_both_directions();
  // This gives up unless the release of the failing package's date works.
  std::optional<FoundRelease> back_to_its_date();

 private:
  bool reads_whole_wheels() const;
  const index::Release* first_guess();
  void settle_what_to_read();
  bool holds_with_native_files(const FoundRelease& found);
  std::optional<FoundRelease> on_either_side();
  const check::Finding* trouble_in(const check::Findings& findings) const;
  std::optional<FoundRelease> among(Alternatives::Releases releases, std::size_t guess,
                                    std::size_t patience);

  Alternatives& alternatives_;
  Trials& trials_;
  const check::Finding& finding_;
  Trials::Scope scope_;
  Stack stack_;
  std::string name_;
};

}  // namespace sw::install
