#include "install/environment/state.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "util/fs/files.hpp"
#include "util/ranges.hpp"

namespace sw::install {

void EnvironmentState::require_existing() const {
  if (is_new || !fs::exists(prefix)) {
    throw bad_input(fmt::format("there is no environment at {}", display_path(prefix)),
                    "name one with --env DIR, or activate it");
  }
}

const env::InstalledPackage* EnvironmentState::find(const std::string& name) const {
  const auto found = std::ranges::lower_bound(
      installed, name, {},
      [](const auto& each) -> const std::string& { return each.metadata.name; });
  return found != installed.end() && found->metadata.name == name ? &*found : nullptr;
}

const env::NativePackage* EnvironmentState::find_native(const std::string& name) const {
  return find_by(native, name, &env::NativePackage::name);
}

}  // namespace sw::install
