#pragma once

#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "python/requirement.hpp"
#include "python/version.hpp"
#include "util/text.hpp"

// What would make a finding go away. The command line turns these into shell commands.

namespace sw::check {

// An installed package, as a finding or a fix names it.
struct Release {
  std::string name;
  std::optional<python::Version> version;

  // Returns, for example, "torch 2.5.1".
  std::string display() const { return version ? name + " " + version->text() : name; }
};

// Installed packages have to give way to other releases or builds.
struct Constrain {
  // All of these must hold, such as `numpy<2`.
  std::vector<python::Requirement> ranges;
  // These would cure it too, but only with older releases of packages that are not at fault.
  std::vector<python::Requirement> contested_ranges;
  // The installed packages whose declared requirements contradict the ranges of either kind.
  Strings contesting;
  // No range is known, but at least one of these builds must go. The first is the likeliest.
  std::vector<Release> unfit;
  // Other installers' packages that the unfit ones keep old. An install moves them only if named.
  Strings held;
  // The first unfit build can be replaced by compiling this.
  std::optional<python::Requirement> source;
  // One of the packages came from this URL, so its name on an index may be a stranger's.
  std::optional<python::Requirement> direct;
  bool owned_by_conda = false;
  std::optional<int> cuda_major;  // that the builds in place of the unfit ones must be for
};

// Something is absent, and nothing that is installed has to change.
struct Add {
  // These are known to provide it. A distribution is never guessed from a module's name.
  std::vector<python::Requirement> requirements;
  std::string sdk;    // one of our SDK packages, which provides the libraries
  Strings libraries;  // the sonames that the system lacks
  std::map<std::string, Strings> system_packages;  // those that hold them, by "apt", "dnf", "conda"
  Strings modules;                                 // the Python modules with no known provider
};

// The same build has to be installed again, by the tool that installed it.
struct Reinstall {
  Release package;
  std::string installer;
  python::Requirement same_files;  // leads to the file that was installed, where that is known
  std::string index_url;           // is set for a vendor's build
};

// Packages have to be uninstalled, or files that belong to none deleted.
struct Remove {
  Strings packages;
  Strings files;
};

// Libraries of the environment that are to be loaded just before a package is imported.
struct Preload {
  std::string package;
  Strings modules;
  Strings libraries;  // below the site folder
};

// An environment variable that holds a list of paths has to change.
struct SetEnv {
  std::string name;
  Strings paths;                   // With none, the variable is unset.
  bool prepend = false;            // The paths go before its present value.
  std::optional<Preload> preload;  // does the same for one environment, with no variable
};

// Only a person can do it. One of the two fields is set.
struct Manual {
  std::string advice;
  Strings command;  // the arguments of a program
};

using Fix = std::variant<Constrain, Add, Reinstall, Remove, SetEnv, Manual>;

// The steps to take, in order. Advice that follows other steps is an alternative to them.
using Fixes = std::vector<Fix>;

}  // namespace sw::check
