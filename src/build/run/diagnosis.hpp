#pragma once

#include <string>
#include <string_view>

#include "util/fs/files.hpp"
#include "util/text.hpp"

namespace sw::build {

// Reading the log of a build, a task or a job.

// Its last bytes, but none from before `offset`.
std::string read_log_end(const fs::path& log, std::uint64_t at_most, std::uint64_t offset = 0);
Strings last_lines_of_log(const fs::path& log, std::size_t count);

// The first line that names a cause, rather than saying that some other step failed, with the few
// lines that explain it. Failing that, the last lines.
Strings first_real_error(std::string_view log);
// The -D options that the project's CMake files never read.
Strings unused_cmake_options(std::string_view log);
bool bazel_could_not_download(std::string_view log);
bool ran_out_of_memory(int status, std::string_view log);
// "[120/1141]" from ninja, and its like from make and Bazel. Empty if the log shows none.
std::string latest_progress(std::string_view log);

}  // namespace sw::build
