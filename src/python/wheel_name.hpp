#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <tuple>

#include "python/version.hpp"
#include "util/text.hpp"

namespace sw::python {

// What wheels are chosen for.
struct WheelPlatform {
  Version python;
  bool free_threaded = false;
  std::string arch;
  Version glibc;
};

// Of two wheels, the one with the greater rank is the better choice.
using WheelRank = std::tuple<int, int, std::uint64_t>;

struct WheelName {
  std::string name;  // normalised
  Version version;
  std::string build;
  Strings pythons;
  Strings abis;
  Strings platforms;
  std::string variant;  // the label of a PEP 825 variant

  static std::optional<WheelName> try_parse(std::string_view file_name);

  // Returns nothing if the wheel cannot be installed there. A variant never can, since only a
  // provider's code could say whether it fits.
  std::optional<WheelRank> rank_on(const WheelPlatform& platform) const;
  bool is_pure() const { return contains(platforms, "any"); }
};

// Whether a tag such as "cp311-abi3-linux_x86_64" allows this Python, whatever its platform.
bool tag_allows_python(std::string_view tag, const Version& python);

}  // namespace sw::python
