#pragma once

#include <sys/stat.h>

#include <ctime>
#include <optional>
#include <string>

// Hard links to the cache's files. Whoever has such a link can change the cache's file, and put its
// time back. So the time that we give a file also says whether a link to it has been handed out:
// it ends in half a second until then. A file system that drops the fraction costs only speed.

#include "util/fs/folder_cursor.hpp"
#include "util/namespace.hpp"

namespace sw::util {

// How the cache's files get into an environment.
enum class LinkMode {
  Clone,  // Where that fails they are copied, but one environment may link a large library.
  Copy,
  HardLink,
  // As Clone, but any number may link a large library. It is for the environment of a build.
  CloneOrShareLibraries,
};

// The time for a file of the cache that has just been written.
timespec never_linked_time(std::time_t seconds);
bool was_never_linked(const struct stat& status);
// Call it once the content has been verified. It has no effect while the file has a link.
void mark_never_linked(const std::string& path, std::time_t seconds);
// Whether a file that has a link shows an ordinary write since it got its time from us.
bool was_written_through_link(const struct stat& status);

// These return the status of the link. If it cannot be made, they leave nothing in its place.
std::optional<struct stat> link_cached_file(FolderCursor::Place file, FolderCursor::Place link);
// This one links the file only if nobody else has a link to it.
std::optional<struct stat> link_cached_file_exclusively(FolderCursor::Place file,
                                                        FolderCursor::Place link);

}  // namespace sw::util
