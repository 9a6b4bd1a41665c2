#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "project/lockfile.hpp"
#include "python/requirement.hpp"
#include "util/error.hpp"

namespace sw::index {

struct SolveRequest {
  python::WheelPlatform platform;
  std::vector<python::Requirement> requirements;  // uv settles the earlier ones first
  Strings constraints;
  std::map<std::string, python::Version> preferences;
  std::vector<net::Artifact> extra_wheels;  // offered beside what the indexes have
  Strings excluded;                         // left out, whoever requires them
  Strings kept_from_builds;                 // no isolated build may pull these
  Strings from_source;                      // everything else must have a wheel,
  bool any_source = false;                  // unless this is set
  bool without_dependencies = false;
  Strings only_binary;  // these must have a wheel even with any_source
  // With any_source, a placeholder must have a wheel too, unless it is among these. They count as
  // having no requirements, so that their scripts are not run.
  Strings unread_placeholders;
  bool for_build = false;  // these are build requirements

  // It is the same for two requests if they ask the same.
  std::string digest() const;
};

// The solver's own account of why there is no solution.
struct SolveConflict {
  Strings steps;                                  // sentences, for people alone
  Strings hints;                                  // the same
  Strings packages;                               // every word that may name a package
  std::vector<python::Requirement> requirements;  // the names and exact pins among them
  bool lacks_package = false;                     // no index has one of them at all
};

// An extra that was asked for, and that the chosen release does not have.
struct UnknownExtra {
  python::Requirement release;  // with its pin
  std::string extra;
};

struct Solution {
  struct Package {
    std::optional<python::Version> version;  // unset for a path or URL
    Strings required_by;
    Strings needs;  // sorted
    project::LockedPackage files;
  };

  std::map<std::string, Package> packages;
  // The packages of which a release was tried and given up, with all that those releases require.
  std::map<std::string, std::set<std::string>> abandoned;
  std::vector<UnknownExtra> unknown_extras;
  std::optional<SolveConflict> conflict;

  bool found() const { return !conflict; }
  std::optional<python::Version> version_of(const std::string& name) const;
  // Everything that `name` requires, directly or not.
  std::set<std::string> dependencies_of(const std::string& name) const;
};

// An incompatibility that says which packages it is about, so that nobody has to read its message.
class Unresolvable : public Error {
 public:
  Unresolvable(const std::string& message, std::string hint, Strings packages,
               bool lacks_package = false)
      : Error(Kind::Incompatible, message, std::move(hint)),
        packages_(std::move(packages)),
        lacks_package_(lacks_package) {}
  // `heading` stands above the solver's account.
  explicit Unresolvable(const SolveConflict& conflict, const Strings& heading = {});

  const Strings& packages() const { return packages_; }
  // Whether no index has one of them at all.
  bool lacks_package() const { return lacks_package_; }

 private:
  Strings packages_;
  bool lacks_package_;
};

// uv could not get the metadata of a source in isolation, as happens with extensions of frameworks.
class UnreadableSource : public Unresolvable {
 public:
  UnreadableSource(const std::string& message, python::Requirement requirement)
      : Unresolvable(message, "choose a release that has a wheel", {requirement.name}),
        requirement_(std::move(requirement)) {}

  // It has a name with a pin or a URL, or else nothing, if uv does not know the package's name.
  const python::Requirement& requirement() const { return requirement_; }

 private:
  python::Requirement requirement_;
};

// Finds versions that meet a set of requirements. The program has uv do it; unit tests have a fake.
// Safe to share between threads.
class Solver {
 public:
  virtual ~Solver() = default;

  // A conflict is an answer. Any other failure is thrown.
  virtual Solution solve(const SolveRequest& request) const = 0;
  // The name of the package at a bare path or URL.
  virtual std::string name_of(const python::Requirement& location,
                              const python::WheelPlatform& platform) const = 0;
  // The packages whose sdists would download the real package from its vendor, and are never run.
  virtual Strings placeholders() const = 0;
};

}  // namespace sw::index
