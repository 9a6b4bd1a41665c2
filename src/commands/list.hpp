#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "install/options.hpp"

namespace sw::commands {

struct ListedPackage {
  std::string name;
  std::string version;
  std::string installer;
  bool is_native = false;
  bool is_requested = false;  // by the record, or nothing needs it
  std::optional<std::filesystem::path> editable_folder;
  // What it requires here, with the extras that anything asks of it.
  std::vector<python::Requirement> requirements;
  std::optional<python::Version> latest;  // the newest release that fits, if that is newer
};

enum class Listing { Installed, WithLatest };

// Returns the packages of an environment, sorted by name.
std::vector<ListedPackage> list_packages(Listing listing, const install::ChangeOptions& options,
                                         const install::Session& session);

}  // namespace sw::commands
