#pragma once

#include <string>

#include "util/text.hpp"

namespace sw::project {

// Some of a project's extras and dependency groups, by their normalised names.
struct ProjectParts {
  Strings extras;
  Strings groups;

  bool empty() const { return extras.empty() && groups.empty(); }
  bool includes(const ProjectParts& other) const;
  bool overlaps(const ProjectParts& other) const;
  // The result is sorted, and has no repeats.
  ProjectParts with(const ProjectParts& other) const;
  // Each extra and each group by itself.
  std::vector<ProjectParts> singly() const;

  // "the extra `train` and the group `dev`".
  std::string display() const;
  // The options that select them.
  Strings options() const;
  // A PEP 751 marker that holds if any of them is installed.
  std::string marker() const;

  bool operator==(const ProjectParts&) const = default;
};

// What the command line says about extras and groups.
struct PartChoice {
  ProjectParts named;
  bool all_extras = false;
  bool all_groups = false;
  bool default_groups = true;
  Strings without_groups;

  bool is_default() const { return *this == PartChoice(); }
  // `owner` names the project or the lock in the error for a name that `offered` lacks.
  ProjectParts among(const ProjectParts& offered, const Strings& defaults,
                     const std::string& owner) const;

  bool operator==(const PartChoice&) const = default;
};

}  // namespace sw::project
