#include "resolve/problem.hpp"

#include <algorithm>

namespace sw {

void Problem::take_settings(const std::optional<Manifest>& manifest) {
  if (manifest) {
    settings = manifest->packages;
    vendor_indexes = vendor_indexes && manifest->vendor_indexes;
  }
}

WheelPlatform Problem::platform() const {
  return {*target.python, free_threaded, *target.arch, *target.glibc};
}

MarkerEnvironment Problem::markers() const {
  return MarkerEnvironment::of_cpython(*target.python, *target.arch);
}

PackageSettings Problem::settings_for(const std::string& name) const {
  return settings.contains(name) ? settings.at(name) : PackageSettings();
}

bool Problem::admits(const std::string& name, const Version& version) const {
  const auto allows = [&](const Requirement& each) {
    return each.name != name || each.specifier.admits(version);
  };
  return std::ranges::all_of(requests, allows) && std::ranges::all_of(constraints, allows);
}

const Metadata* Problem::find_kept(const std::string& name) const {
  const auto found = std::ranges::find(kept, name, &Metadata::name);
  return found != kept.end() ? &*found : nullptr;
}

}  // namespace sw
