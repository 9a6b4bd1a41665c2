#pragma once

#include <string>

#include "base/reporter.hpp"
#include "env/planned_file.hpp"

namespace sw {

// Makes `files` below the new folder `root`. Those of the store are cloned where the file system
// can do that, or else hard-linked, or else copied, which is announced.
void stage_files(const PlannedFiles& files, const std::string& root, Reporter& reporter);

}  // namespace sw
