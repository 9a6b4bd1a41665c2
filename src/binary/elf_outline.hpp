#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace sw::binary {

// Says whether a run of text among a file's constants is worth keeping.
using KeepsText = std::function<bool(std::string_view)>;

// A far smaller ELF file with the same linkage, symbols and kinds of GPU code, and with the wanted
// text of its constants. It cannot be run. Nothing if the file is damaged or so unusual that our
// readers would tell the two apart.
std::optional<std::string> outline_elf(std::string_view bytes, const KeepsText& keeps);

}  // namespace sw::binary
