#include "install/upgrade_names.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "util/error.hpp"
#include "util/ranges.hpp"

namespace sw::install {

Strings package_names(const project::Lockfile& lock) {
  Strings names = transformed(lock.packages, &project::LockedPackage::name);
  for (const auto& build : lock.builds) {
    names.push_back(build.package.name);
  }
  return names;
}

void refuse_unknown_upgrades(const Strings& typed, const Strings& known) {
  for (const auto& text : typed) {
    const std::string name = python::normalize_name(text);
    // A name also stands for its variants, such as tensorrt-cu12.
    const auto is_named = [&](const std::string& each) {
      return each == name || matches_glob(name + "-cu[0-9][0-9]", each);
    };
    if (std::ranges::any_of(known, is_named)) {
      continue;
    }
    const auto nearest = nearest_match(name, known);
    throw bad_input(fmt::format("--upgrade-package: there is no package {} to upgrade", text),
                    nearest ? fmt::format("did you mean {}?", *nearest)
                            : "give just the name of a package in the lock or the environment");
  }
}

}  // namespace sw::install
