#pragma once

#include <string>

namespace sw::env {

// Moves a file or folder, in one step if it can. Where it cannot (between mounts, or out of a
// container image's lower layer) it goes file by file, and every file is whole in at least one of
// the two places at all times. Calling it again, in either direction, completes the move.
void move_tree(const std::string& from, const std::string& to);

// Makes a new file with the content, mode and times of `from`, as a hard link if it can.
void duplicate_file(const std::string& from, const std::string& to);

}  // namespace sw::env
