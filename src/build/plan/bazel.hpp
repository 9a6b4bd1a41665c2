#pragma once

#include <optional>
#include <string>

#include "build/plan/placeholders.hpp"
#include "build/plan/plan.hpp"

namespace sw::build {

enum class BazelGoal {
  Build,
  Fetch,  // It works out what the targets need, downloads that, and compiles nothing.
};

Strings bazel_command(const PlannedBuild& build, const BuildContext& context,
                      const Placeholders& values, BazelGoal goal);

// Writes the file through which bazel_command() sends downloads to a mirror, if there is one.
void write_bazel_mirror_rules(const PlannedBuild& build, const BuildContext& context);

}  // namespace sw::build
