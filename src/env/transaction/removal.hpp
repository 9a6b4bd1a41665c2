#pragma once

#include <functional>
#include <vector>

#include "env/ownership.hpp"
#include "env/transaction/planned_file.hpp"

namespace sw::env {

// The files of `packages` and `others`, with their bytecode and the folders that they leave empty.
PathSet plan_removal(const std::vector<InstalledPackage>& packages, PathSet others,
                     RemainingFiles& remaining, Layout& layout);

// Adds the folders above the paths in `gone` for which `goes_too` holds, from the deepest upward.
void add_emptied_folders(PathSet& gone, const std::function<bool(const std::string&)>& goes_too);

// Adds the bytecode that Python has cached for any of `files`.
void add_cached_bytecode(PathSet& files, const Layout& layout);

// Each easy-install.pth that names one of `packages`, without those lines.
PlannedFiles plan_easy_install(const std::vector<InstalledPackage>& packages, Layout& layout);

}  // namespace sw::env
