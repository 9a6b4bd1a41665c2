#pragma once

#include <filesystem>

#include "install/target_session.hpp"

namespace sw::install {

// What to do about a package that a pinned one needs and that the file does not list.
enum class UnlistedNeeds { Add, LeaveOut };

// The files that installing these pins would take for the target. Throws unless each of them names
// one release or a URL. The pins need not agree with each other, as those of a freeze file may not.
project::Lockfile lock_of_pins(const project::Requests& pins, UnlistedNeeds unlisted,
                               TargetSession& target);

}  // namespace sw::install
