#pragma once

#include <optional>
#include <string>

namespace sw::cli {

// The values are those of the terminal's escape sequences.
enum class Colour { Red = 31, Green = 32, Yellow = 33, Cyan = 36 };

// Whether a person is watching this file descriptor. A CI log is no terminal, even if it has one.
bool is_terminal(int descriptor);

// In columns. Nothing if it is no terminal, or does not say.
std::optional<std::size_t> terminal_width(int descriptor);

// Colours the text for one stream, if that is a terminal and NO_COLOR is not set.
class Palette {
 public:
  explicit Palette(int descriptor);

  std::string paint(const std::string& text, Colour colour) const;

 private:
  bool enabled_;
};

}  // namespace sw::cli
