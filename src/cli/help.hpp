#pragma once

#include <string>

#include "cli/command.hpp"

namespace sw::cli {

// `-h` asks for the short help, and `--help` for the full one.
enum class HelpLength { Short, Full };

// The program itself, as the command with no name.
CliCommand program_command();

// All that a command takes: its own options, the global ones and `--help`. Each has a group.
Options options_of(const CliCommand& command);
std::vector<CliCommand> subcommands_of(const CliCommand& command,
                                       const std::vector<CliCommand>& all);
// "stackwright install [OPTIONS] REQ..."
std::string usage_of(const CliCommand& command);

// The text is coloured and wrapped for this file descriptor.
std::string format_help(const CliCommand& command, HelpLength length, int descriptor);

}  // namespace sw::cli
