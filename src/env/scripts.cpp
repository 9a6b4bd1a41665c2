#include "env/scripts.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "python/metadata.hpp"
#include "util/error.hpp"
#include "util/text.hpp"

namespace sw::env {
namespace {

bool is_dotted_name(std::string_view text) {
  const auto is_letter = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '_' || c > 127;
  };
  return !text.empty() && std::ranges::all_of(split(text, '.'), [&](const std::string& part) {
    return !part.empty() && std::ranges::all_of(part, is_letter);
  });
}

}  // namespace

std::vector<EntryPoint> parse_entry_points(std::string_view text) {
  std::vector<EntryPoint> entries;
  bool in_scripts = false;
  for (const auto& raw_line : python::split_package_lines(text, "its entry_points.txt")) {
    const std::string_view line = trim(raw_line);
    const auto equals = line.find('=');
    if (line.starts_with('[')) {
      const std::string_view section = trim(line.substr(1, line.find(']') - 1));
      in_scripts = section == "console_scripts" || section == "gui_scripts";
    } else if (in_scripts && equals != std::string_view::npos && line[0] != '#' && line[0] != ';') {
      entries.push_back(
          {std::string(trim(line.substr(0, equals))), std::string(trim(line.substr(equals + 1)))});
    }
  }
  return entries;
}

std::string shebang_for(const std::filesystem::path& python) {
  constexpr std::size_t kLongestInterpreter = 124;  // Linux before 5.1 reads a line of 127 bytes
  const std::string path = python;
  if (path.find_first_of("\r\n") != std::string::npos) {
    throw bad_input("the path of this Python contains a line break, so scripts cannot start it",
                    "choose another path for the environment");
  }
  if (path.size() <= kLongestInterpreter && path.find_first_of(" \t") == std::string::npos) {
    return fmt::format("#!{}\n", path);
  }
  // After a form feed, `#` opens a comment for Python but not for the shell, which fails quietly to
  // run that word and goes on. A string in its place would displace the script's own docstring.
  return fmt::format("#!/bin/sh\n\f#/ 2>/dev/null || exec {} \"$0\" \"$@\"\n", shell_quote(path));
}

std::string launcher_for(const EntryPoint& entry, const std::filesystem::path& python) {
  const Strings parts = split(entry.target.substr(0, entry.target.find('[')), ':');
  if (parts.size() != 2 || !is_dotted_name(trim(parts[0])) || !is_dotted_name(trim(parts[1]))) {
    throw bad_input(
        fmt::format("the entry point `{}` is `{}`, not MODULE:FUNCTION", entry.name, entry.target),
        "the package is damaged or unsafe; choose another release of it");
  }
  const std::string_view function = trim(parts[1]);
  return fmt::format(
      "{}import sys\n\nfrom {} import {}\n\nif __name__ == \"__main__\":\n    sys.exit({}())\n",
      shebang_for(python), trim(parts[0]), function.substr(0, function.find('.')), function);
}

}  // namespace sw::env
