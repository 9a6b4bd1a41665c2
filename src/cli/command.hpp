#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cli/console.hpp"
#include "util/text.hpp"

namespace sw::cli {

// Commands describe themselves with these, so that only one file has to compile CLI11.
struct Option {
  enum class Takes { Nothing, One, Many, Rest };  // Rest: every argument from here on, untouched

  // "-r,--requirement", or a bare name for a positional argument. The last name is the key.
  std::string names;
  Takes takes = Takes::Nothing;
  std::string value_name;
  std::string help;
  std::string variable;  // the environment variable that stands in for it
  std::string group;     // its heading in the help; empty for a command's own

  bool is_positional() const { return !names.starts_with('-'); }
  std::string key() const { return split(names, ',').back(); }
};

using Options = std::vector<Option>;

inline constexpr std::string_view kGlobalGroup = "Global options";
// Only the full help lists the commands of this group.
inline constexpr std::string_view kInternalGroup = "Internal";

// Puts them under this heading.
Options grouped(std::string_view group, Options options);

class Arguments {
 public:
  explicit Arguments(std::map<std::string, Strings> values) : values_(std::move(values)) {}

  bool has(const std::string& key) const { return !list(key).empty(); }
  std::optional<std::string> value(const std::string& key) const;
  Strings list(const std::string& key) const;

 private:
  std::map<std::string, Strings> values_;
};

struct CliCommand {
  struct Guide {
    Strings common;       // the keys of the options that `-h` shows
    Strings examples;     // each without the program's name
    std::string details;  // a paragraph for `--help`
  };

  std::string name;  // "cache prune" is a subcommand
  std::string help;
  std::vector<Options> options;  // those of global_options() come on top
  // Returns the exit status. Unset for a command that only holds subcommands.
  std::function<int(const Arguments&, Console&)> run;
  Guide guide;
  std::string group;  // its heading in the program's help

  std::string last_word() const { return split(name, ' ').back(); }
};

std::vector<CliCommand> all_commands();

int exit_status_after(const Error& error);

// Parses, runs, prints any error, and returns the exit status.
int run_command_line(int argc, char** argv);

}  // namespace sw::cli
