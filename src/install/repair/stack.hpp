#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "index/upload_times.hpp"
#include "install/repair/lessons.hpp"
#include "install/target_session.hpp"

namespace sw::install {

// A set of releases that a repair considers. It starts as what is staged.
struct Stack {
  struct Member {
    python::Version version;
    std::vector<python::Requirement> requirements;  // that hold on the target
    std::optional<net::Artifact> wheel;             // is set if it is not the staged release
    bool needs_native_files = false;                // to judge even the Python code that uses it
  };

  std::map<std::string, Member> members;
  Limits limits;  // with what has been learned so far

  const Member* find(const std::string& name) const;
  bool can_move(const std::string& name) const;
  bool admits(const std::string& name, const python::Version& version) const;
  // Returns the members that it requires.
  Strings dependencies_of(const std::string& name) const;
  // Returns the package and all that it needs, the nearest first.
  Strings closure_of(const std::string& name) const { return closure_of_all({name}); }
  Strings closure_of_all(Strings names) const;
  // Returns the requested packages that need it, directly or not.
  Strings requests_for(const std::string& name) const;
};

// The releases that the indexes offer in the place of a stack's.
class Alternatives {
 public:
  using Releases = std::vector<const index::Release*>;

  explicit Alternatives(TargetSession& target);

  // Returns the final releases that have a wheel, are not yanked, and are within the stack's
  // limits. The newest comes first.
  Releases of(const std::string& name, const Stack& stack);
  // Returns those of them that are older or newer than the stack's own, the nearest first.
  Releases older(const std::string& name, const Stack& stack);
  Releases newer(const std::string& name, const Stack& stack);
  // Whether the limits leave only releases that have to be built, which is quick for the newest.
  bool has_only_small_sdists(const std::string& name, const Stack& stack);
  // Returns the release of the other's date if it has no wheel here and is quick to build.
  const index::Release* small_sdist_of_date(const std::string& name, const Stack& stack,
                                            const project::LearnedConstraint::Release& other);
  const index::Release* find(const std::string& name, const python::Version& version);
  // Returns the range of all releases up to this one.
  python::Specifier up_to(const std::string& name, const python::Version& version);
  // Returns a text that sorts by time. It is empty if the indexes give none.
  const std::string& upload_time(const project::LearnedConstraint::Release& release) {
    return times_.of(release.name, release.version);
  }
  // Returns the newest of `releases` that had been uploaded when `other` was, or else the oldest.
  // It is null if the indexes give no times.
  const index::Release* contemporary(const std::string& name, const Releases& releases,
                                     const project::LearnedConstraint::Release& other);

  // Whether the release requires a package that the stack lacks.
  bool brings_more(const index::Release& release, const Stack& stack) const;

  // Returns the stack with this release, and with the least change to the others that their
  // declared requirements call for. It is unset if that would move one of `held`.
  std::optional<Stack> with_release(Stack stack, const std::string& name,
                                    const index::Release& release, std::set<std::string> held);
  // The same with the newest release for which that can be done.
  std::optional<Stack> with_newest(const Stack& stack, const std::string& name,
                                   const std::set<std::string>& held);

 private:
  using Changes = std::map<std::string, const index::Release*>;

  std::vector<python::Requirement> requirements_of(const index::Release& release) const;
  Changes changes_for_requirements(const Stack& stack, const std::string& name);
  Changes changes_for_dependents(const Stack& stack, const std::string& name);

  const catalog::Catalog& catalog_;
  index::PlatformIndex index_;
  index::UploadTimes times_;
  python::MarkerEnvironment markers_;
};

}  // namespace sw::install
