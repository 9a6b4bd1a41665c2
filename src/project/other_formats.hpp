#pragma once

#include <string_view>

#include "util/fs/files.hpp"

namespace sw::project {

// Throws if the name is that of another tool's file, such as an environment.yml, and says what to
// do with it.
void refuse_other_format(const fs::path& file);

// The same for conda's lists of packages, which go by the names of requirements files.
void refuse_conda_list(std::string_view text, std::string_view shown_name);

}  // namespace sw::project
