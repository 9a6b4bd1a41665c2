#pragma once

#include <map>
#include <set>
#include <string>

#include "build/plan/inherited.hpp"
#include "build/plan/plan.hpp"
#include "build/toolchain/toolbox.hpp"

namespace sw::build {

// Settles the builds of a lock. It fetches their sources, but runs none of their code.
class Planner {
 public:
  // Each package of `lock` applies to the target.
  Planner(const BuildContext& context, project::Lockfile lock, Sources& sources,
          InheritedSettings& inherited);

  // Plans what it depends on as well. Throws for what cannot work.
  const PlannedBuild& plan(const std::string& name);
  bool needs_building(const std::string& name) const;

  // Plans are then good only for their pins.
  void tolerate_missing_tools() { tolerates_missing_tools_ = true; }

  const project::Lockfile& lock() const { return lock_; }
  const Toolbox& toolbox() const { return toolbox_; }

 private:
  enum class Need { Direct, Indirect };

  project::LockedBuild locked_build(const std::string& name);
  catalog::RecipeConditions conditions_for(const PlannedBuild& build) const;
  void add_dependency(PlannedBuild& build, const std::string& name, Need need,
                      KeyInputs& identities);
  void add_dependencies(PlannedBuild& build, KeyInputs& identities);
  const catalog::BuildFacts* framework_facts(const PlannedBuild& build) const;
  std::optional<python::Version> cuda_of_stack(const PlannedBuild& build) const;
  void settle_cuda(PlannedBuild& build);
  void settle_abi(PlannedBuild& build);
  python::Specifier cuda_to_match(const PlannedBuild& build) const;
  python::Specifier accepted_cuda(const PlannedBuild& build) const;
  void settle_tools(PlannedBuild& build);

  const BuildContext& context_;
  project::Lockfile lock_;
  Sources& sources_;
  InheritedSettings& inherited_;
  Toolbox toolbox_;
  std::map<std::string, PlannedBuild> planned_;
  bool tolerates_missing_tools_ = false;
  Strings planning_;  // each depends on the next
};

// The framework that a project with these settings is compiled against. Empty if there is none.
std::string framework_extended_by(const std::string& name, const SourceTraits& traits,
                                  const catalog::Recipe& recipe, const catalog::Catalog& catalog);
// What has to be installed for its build, less the packages in `from_stack`.
Strings build_requirements_of(const project::LockedBuild& build, const SourceTraits& traits,
                              const catalog::Recipe& recipe, const Strings& from_stack,
                              const catalog::Catalog& catalog);

// Throws if the recipe rules this build out.
void require_accepted(const project::LockedBuild& build, const catalog::Recipe& recipe,
                      const python::Version& python);
Error unknown_dependency(const std::string& dependent, const std::string& name,
                         const Strings& known);

}  // namespace sw::build
