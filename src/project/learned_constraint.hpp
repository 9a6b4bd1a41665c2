#pragma once

#include <optional>
#include <string>

#include "python/requirement.hpp"
#include "util/json.hpp"
#include "util/toml.hpp"

namespace sw::project {

// What a package needs and does not declare, as a check has shown.
struct LearnedConstraint {
  struct Release {
    std::string name;
    python::Version version;

    std::string display() const { return name + " " + version.text(); }
    bool operator==(const Release&) const = default;
  };

  python::Requirement requirement;  // such as huggingface-hub<0.26
  bool is_added = false;            // It is installed although nothing requires it.
  bool is_for_build = false;        // It holds only for the build requirements of `failed`.
  std::optional<int> cuda_major;    // The package has to be a build for this CUDA.

  std::optional<Release> failed;  // is unset if the user's own code failed
  std::optional<Release> beside;  // is what it failed with, if it has to give way itself
  std::string code;               // of the finding
  std::string reason;             // the finding's headline

  // Whether the package that failed is the one that is constrained.
  bool replaces_failed() const { return failed && failed->name == requirement.name; }
  // Whether it is about this package of the stack.
  bool holds_for(const std::string& name) const {
    return !is_for_build && requirement.name == name;
  }
  // The constraint lapses when this release moves.
  const std::optional<Release>& needed_by() const { return replaces_failed() ? beside : failed; }
  // Returns the requirement, or for example "torch for CUDA 12".
  std::string demand() const;
  bool says_the_same_as(const LearnedConstraint& other) const {
    return demand() == other.demand() && is_added == other.is_added &&
           is_for_build == other.is_for_build && failed == other.failed;
  }

  // A lock, the cache and --json have the same keys.
  Json to_json() const;
  static LearnedConstraint from_toml(const TomlValue& table);
};

}  // namespace sw::project
