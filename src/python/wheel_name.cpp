#include "python/wheel_name.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "python/requirement.hpp"
#include "util/fs/relative_path.hpp"

namespace sw::python {
namespace {

constexpr int kRankTier = 1000;

// The minor version in "cp311" or "py38".
std::optional<int> tagged_minor(std::string_view tag, std::string_view prefix) {
  const auto minor =
      tag.starts_with(prefix) ? parse_number(tag.substr(prefix.size())) : std::nullopt;
  return minor && *minor < kRankTier ? std::optional(static_cast<int>(*minor)) : std::nullopt;
}

std::optional<int> rank_interpreter(const std::string& python, const std::string& abi,
                                    const WheelPlatform& platform) {
  const int minor = platform.python.minor();
  const auto cpython = tagged_minor(python, "cp3");
  const std::string own_abi =
      fmt::format("cp3{}{}{}", minor, minor < 8 ? "m" : "", platform.free_threaded ? "t" : "");
  if (cpython == minor && abi == own_abi) {
    return 4 * kRankTier;
  }
  if (cpython && *cpython <= minor && abi == (platform.free_threaded ? "abi3t" : "abi3")) {
    return (3 * kRankTier) + *cpython;
  }
  if (abi != "none") {
    return std::nullopt;
  }
  if (cpython == minor) {
    return 2 * kRankTier;
  }
  const auto generic = python == "py3" ? minor : tagged_minor(python, "py3");
  return generic && *generic <= minor ? std::optional(kRankTier + *generic) : std::nullopt;
}

std::optional<int> rank_interpreters(const Strings& pythons, const Strings& abis,
                                     const WheelPlatform& platform) {
  std::optional<int> best;
  for (const auto& python : pythons) {
    for (const auto& abi : abis) {
      best = std::max(best, rank_interpreter(python, abi, platform));
    }
  }
  return best;
}

std::optional<int> rank_platform(const std::string& tag, const WheelPlatform& platform) {
  static const std::map<std::string, int> legacy_glibc = {
      {"manylinux1", 5}, {"manylinux2010", 12}, {"manylinux2014", 17}};
  if (tag == "any") {
    return 0;
  }
  if (!tag.ends_with("_" + platform.arch)) {
    return std::nullopt;
  }
  const std::string system = tag.substr(0, tag.size() - platform.arch.size() - 1);
  if (system == "linux") {
    return 1;
  }
  const auto glibc = legacy_glibc.contains(system) ? legacy_glibc.at(system)
                                                   : tagged_minor(system, "manylinux_2_");
  return glibc && *glibc <= platform.glibc.minor() ? glibc : std::nullopt;
}

}  // namespace

std::optional<WheelName> WheelName::try_parse(std::string_view file_name) {
  constexpr std::string_view kSuffix = ".whl";
  if (!file_name.ends_with(kSuffix) || contains(file_name, "/") ||
      file_name.size() > RelativePath::kMaxNameLength) {
    return std::nullopt;
  }
  Strings parts = split(file_name.substr(0, file_name.size() - kSuffix.size()), '-');
  // A build tag starts with a digit, and a Python tag never does.
  const bool has_build = parts.size() > 5 && parts[2].find_first_of("0123456789") == 0;
  const std::size_t plain_size = has_build ? 6 : 5;
  std::string variant;
  if (parts.size() == plain_size + 1 && !parts.back().empty()) {
    variant = parts.back();
    parts.pop_back();
  }
  const auto version = parts.size() == plain_size
                           ? Version::try_parse(replace_all(parts[1], "_", "-"))
                           : std::nullopt;
  if (!version) {
    return std::nullopt;
  }
  const auto tags = parts.end() - 3;
  return WheelName{normalize_name(parts[0]),
                   *version,
                   has_build ? parts[2] : "",
                   split(tags[0], '.'),
                   split(tags[1], '.'),
                   split(tags[2], '.'),
                   variant};
}

std::optional<WheelRank> WheelName::rank_on(const WheelPlatform& platform) const {
  const std::optional<int> interpreter = rank_interpreters(pythons, abis, platform);
  std::optional<int> system;
  for (const auto& tag : platforms) {
    system = std::max(system, rank_platform(tag, platform));
  }
  if (!interpreter || !system || !variant.empty()) {
    return std::nullopt;
  }
  const auto number = parse_number(build.substr(0, build.find_first_not_of("0123456789")));
  return WheelRank(*interpreter, *system, number.value_or(0));
}

bool tag_allows_python(std::string_view tag, const Version& python) {
  const Strings parts = split(tag, '-');
  return parts.size() == 3 &&
         rank_interpreters(split(parts[0], '.'), split(parts[1], '.'), {.python = python});
}

}  // namespace sw::python
