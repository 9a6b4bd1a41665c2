#pragma once

#include <optional>
#include <string>
#include <vector>

#include "catalog/catalog.hpp"
#include "python/requirement.hpp"

namespace sw::check {

// The `imports` tables of the catalog: what reading an environment's files cannot show.
class ImportFacts {
 public:
  // Releases of two packages that work only if their versions agree in this many parts.
  struct Pairing {
    Strings packages;  // patterns
    std::string partner;
    std::size_t parts = 0;
    std::string failure;
  };

  // What a module is known to do, where compiled code decides it.
  struct Failure {
    std::string module;
    python::Specifier versions;                   // of the module's package
    std::optional<python::Requirement> together;  // that has to be installed as well
    std::string call;                             // that raises; or else its import does
    std::string exception;                        // a built-in class
    std::string message;
    std::optional<python::Requirement> cure;
  };

  explicit ImportFacts(const catalog::Catalog& catalog);

  // The releases that are known to have a module, or the package around it.
  std::optional<python::Requirement> provider_of(const std::string& module) const;
  // The first release of a package without this module or name.
  std::optional<python::Version> removed_in(const std::string& package,
                                            const std::string& dotted) const;

  std::vector<Pairing> pairings;
  std::vector<Failure> failures;

 private:
  std::vector<TomlValue> tables_;  // the strongest first
};

}  // namespace sw::check
