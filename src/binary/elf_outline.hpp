#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace sw::binary {

// What to keep of a section of constants.
struct WantedConstants {
  std::size_t whole_up_to = 0;
  // Of a larger one, only the runs of text for which this holds.
  std::function<bool(std::string_view)> is_wanted_text;
};

// A far smaller ELF file with the same linkage, symbols and kinds of GPU code, and with the wanted
// text of its constants. It cannot be run. Nothing if the file is damaged or so unusual that our
// readers would tell the two apart.
std::optional<std::string> outline_elf(std::string_view bytes, const WantedConstants& wanted);

}  // namespace sw::binary
