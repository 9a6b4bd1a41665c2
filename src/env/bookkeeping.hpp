#pragma once

#include <filesystem>
#include <map>
#include <string>

namespace sw::env {

// Relative to the prefix.
inline const std::string kBookkeepingName = ".stackwright";
inline const std::string kOriginsPath = kBookkeepingName + "/origins.json";
inline const std::string kInstallerName = "stackwright";

// NewPackage::origin, by the name of the package's .dist-info. It is kept apart from that folder,
// which then holds only the files that the standards name.
using Origins = std::map<std::string, std::string>;

// There are none if the file is absent, damaged or of another format.
Origins read_origins(const std::filesystem::path& prefix);
std::string format_origins(const Origins& origins);
// The hash of the file that was locked. It is empty for an origin of any other kind.
std::string sha256_of_origin(const std::string& origin);

}  // namespace sw::env
