#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "python/marker.hpp"

namespace sw::project {

// The version of each package that the uv.lock of this project, or of its workspace, takes from an
// index in this environment. Empty if there is no such file.
std::map<std::string, python::Version> versions_in_uv_lock(
    const std::filesystem::path& project, const python::MarkerEnvironment& markers);

}  // namespace sw::project
