#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace sw::check {

struct TracebackFrame {
  std::string file;  // as the machine that failed has it; empty for a notebook's cell
  std::size_t line = 0;
  bool is_top_level = false;  // The line is in no function, so it ran as its module was imported.
  std::string source;         // the line's text, if it was shown
};

struct RaisedException {
  std::string type;
  std::string message;                 // Its later lines may be the log's, and not its own.
  std::vector<TracebackFrame> frames;  // the outermost first

  // Returns the type and the first line of the message.
  std::string headline() const;
};

// Exceptions of which each was raised because of the one before, or while that was handled.
using Traceback = std::vector<RaisedException>;

// Finds the tracebacks in a log, in their order. It reads the layouts of Python, IPython, pytest,
// rich and faulthandler, and an exception's line that stands alone.
std::vector<Traceback> read_tracebacks(std::string_view log);

}  // namespace sw::check
