// pip's requirements file format.

#include <fmt/format.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/process.hpp"
#include "model/requests.hpp"

namespace sw {
namespace {

std::string without_comment(const std::string& line) {
  const std::string spaced = " " + replace_all(line, "\t", " ");
  return std::string(trim(spaced.substr(0, spaced.find(" #"))));
}

// As in pip, only ${UPPER_CASE} is replaced, and an unset variable is left as it stands.
std::string expand_variables(std::string line) {
  for (auto open = line.find("${"); open != std::string::npos; open = line.find("${", open + 1)) {
    const auto close = line.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_", open + 2);
    if (close == std::string::npos || line[close] != '}') {
      continue;
    }
    if (const auto value = get_variable(line.substr(open + 2, close - open - 2))) {
      line.replace(open, close - open + 1, *value);
      open += value->size() - 1;
    }
  }
  return line;
}

// "-rfile", "-r file", "--requirement=file" and "--requirement 'file'" as the option and its value.
std::pair<std::string, std::string> split_option(std::string_view line) {
  const auto end = line.starts_with("--") ? std::min(line.find_first_of(" ="), line.size()) : 2;
  const std::string option(line.substr(0, end));
  std::string_view value = trim(line.substr(option.size()));
  value = trim(value.substr(value.starts_with('=') ? 1 : 0));
  if (value.size() >= 2 && value.front() == value.back() && contains("\"'", value.substr(0, 1))) {
    value = value.substr(1, value.size() - 2);
  }
  return {option, std::string(value)};
}

class RequirementsFileReader {
 public:
  explicit RequirementsFileReader(Requests& requests) : requests_(requests) {}

  void read(const fs::path& file, bool as_constraints) {
    const Strings lines = split_lines(read_text_file(file));
    if (std::ranges::find(open_files_, absolute_path(file)) != open_files_.end()) {
      throw bad_input(fmt::format("{} includes itself", display_path(file)), "remove that line");
    }
    open_files_.push_back(absolute_path(file));
    for (std::size_t next = 0; next < lines.size();) {
      const std::string place = fmt::format("{}:{}", display_path(file), next + 1);
      std::string line = without_comment(lines[next++]);
      while (line.ends_with('\\')) {
        line.back() = ' ';
        line += next < lines.size() ? without_comment(lines[next++]) : "";
      }
      try {
        read_line(expand_variables(std::string(trim(line))), as_constraints);
      } catch (const Error& cause) {
        throw cause.within(place);
      }
    }
    open_files_.pop_back();
  }

 private:
  void read_line(const std::string& line, bool as_constraints) {
    const auto options_start = line.find(" --");
    const std::string head = line.substr(0, options_start);
    const std::string tail = options_start == std::string::npos ? "" : line.substr(options_start);
    if (line.starts_with('-')) {
      read_option(head, as_constraints);
      read_line(std::string(trim(tail)), as_constraints);
    } else if (!line.empty()) {
      Requirement requirement = Requirement::parse_typed(head, fs::current_path());
      requirement.hashes = read_hashes(tail);
      (as_constraints ? requests_.constraints : requests_.requirements).push_back(requirement);
    }
  }

  static Strings read_hashes(const std::string& options) {
    Strings hashes;
    const Strings words = split_words(options, " =");
    for (std::size_t i = 0; i < words.size(); i += 2) {
      if (words[i] != "--hash" || i + 1 == words.size()) {
        throw bad_input(fmt::format("`{}` is not supported after a requirement", words[i]),
                        "only --hash=ALGORITHM:DIGEST may follow one");
      }
      hashes.push_back(to_lower(words[i + 1]));
    }
    return hashes;
  }

  void read_option(const std::string& line, bool as_constraints) {
    const auto [option, value] = split_option(line);
    const fs::path folder = open_files_.back().parent_path();
    IndexChoice& indexes = requests_.indexes;
    if (option == "-r" || option == "--requirement") {
      read(folder / value, as_constraints);
    } else if (option == "-c" || option == "--constraint") {
      read(folder / value, true);
    } else if (option == "-e" || option == "--editable") {
      requests_.requirements.push_back(Requirement::parse_editable(value, fs::current_path()));
    } else if (option == "-i" || option == "--index-url") {
      indexes.default_index = indexes.default_index.value_or(Url::of_location(value, folder));
    } else if (option == "--extra-index-url") {
      indexes.extra_indexes.push_back(Url::of_location(value, folder));
    } else if (option == "-f" || option == "--find-links") {
      indexes.find_links.push_back(Url::of_location(value, folder));
    } else if (option == "--trusted-host") {
      indexes.trusted_hosts.push_back(value);
    } else if (option == "--no-index") {
      indexes.no_index = true;
    } else if (option == "--pre") {
      indexes.prereleases = true;
    } else if (option != "--prefer-binary" && option != "--require-hashes") {
      throw bad_input(fmt::format("the option `{}` is not supported", option),
                      "the options here are -r, -c, -e, -i, -f, --extra-index-url, --no-index, "
                      "--trusted-host and --pre");
    }
  }

  Requests& requests_;
  std::vector<fs::path> open_files_;
};

}  // namespace

void Requests::add_requirements_file(const fs::path& file, bool as_constraints) {
  RequirementsFileReader(*this).read(file, as_constraints);
}

}  // namespace sw
