#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace sw::check {

// Returns where a wheel's member lies in the site folder. It is empty for one that goes elsewhere.
std::string path_in_site(const std::string& member);
// Returns a wheel's RECORD with those paths.
std::string record_in_site(std::string_view record);

// Writes a wheel's files into `site`, laid out as installing it would lay them there.
void unpack_for_check(const std::filesystem::path& wheel, const std::filesystem::path& site);

}  // namespace sw::check
