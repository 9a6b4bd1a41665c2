#include "cli/palette.hpp"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "util/process/process.hpp"

namespace sw::cli {

bool is_terminal(int descriptor) {
  return isatty(descriptor) == 1 && get_variable("TERM") != "dumb" && !get_variable("CI");
}

std::optional<std::size_t> terminal_width(int descriptor) {
  winsize size{};
  if (ioctl(descriptor, TIOCGWINSZ, &size) != 0 || size.ws_col == 0) {
    return std::nullopt;
  }
  return size.ws_col;
}

Palette::Palette(int descriptor) : enabled_(is_terminal(descriptor) && !get_variable("NO_COLOR")) {}

std::string Palette::paint(const std::string& text, Colour colour) const {
  return enabled_ ? fmt::format("\x1b[1;{}m{}\x1b[0m", static_cast<int>(colour), text) : text;
}

}  // namespace sw::cli
