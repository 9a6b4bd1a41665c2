// pip's requirements file format.

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "project/other_formats.hpp"
#include "project/requests.hpp"
#include "python/requirement_line.hpp"
#include "util/error.hpp"
#include "util/fs/files.hpp"
#include "util/process/process.hpp"
#include "util/secrets.hpp"
#include "util/unicode.hpp"
#include "util/url_variables.hpp"

namespace sw::project {
namespace {

constexpr std::size_t kMostRequirementLines = 1'000'000;
constexpr std::size_t kMostRequirements = 20'000;
constexpr std::size_t kMostIncludedFiles = 1'000;
constexpr std::size_t kDeepestInclusion = 32;
constexpr std::size_t kLongestRequirementLine = std::size_t{256} << 10;

// Pasted text brings no-break spaces, and files that were joined bring byte order marks.
std::string without_comment(std::string_view line) {
  std::string plain = replace_all(replace_all(line, "\t", " "), "\u00a0", " ");
  plain = " " + replace_all(plain, "\ufeff", "");
  plain.resize(std::min(plain.find(" #"), plain.find_last_not_of(' ') + 1));
  plain.resize(plain.find_last_not_of(' ') + 1);
  return plain.erase(0, 1);
}

void require_within_limit(std::size_t count, std::size_t limit, std::string_view what) {
  if (count > limit) {
    throw bad_input(fmt::format("there are more than {} {}", limit, what),
                    "check that this is the right file");
  }
}

// A requirements file on this machine or on a server.
struct FileLocation {
  Url url;
  fs::path path;  // as it was typed, since a link or /dev/stdin has to be followed from there
  bool is_standard_input = false;

  static FileLocation typed(const std::string& text) {
    if (text != "-") {
      return of(text, fs::current_path());
    }
    FileLocation input = of("/dev/stdin", {});
    input.is_standard_input = true;
    return input;
  }

  static FileLocation of(const std::string& text, const fs::path& folder) {
    const Url url = Url::of_location(text, folder);
    return {url, contains(text, "://") ? url.local_path().value_or("") : folder / text};
  }

  fs::path folder() const { return is_standard_input ? fs::current_path() : path.parent_path(); }

  FileLocation follow(const std::string& reference) const {
    if (!path.empty()) {
      return of(reference, folder());
    }
    const Url next = url.resolve(reference);
    const bool shares_credentials = next.origin() == url.origin() && next.user().empty();
    return {shares_credentials ? next.with_user(url.user(), url.password()) : next,
            next.local_path().value_or("")};
  }

  bool is_same(const FileLocation& other) const {
    std::error_code unknown;
    return path.empty() ? url.address() == other.url.address()
                        : fs::equivalent(path, other.path, unknown);
  }

  std::string display() const {
    return path.empty() ? redact_credentials(url.display()) : display_path(path);
  }
};

// A backend's settings are written into locks and records, and cannot be masked there.
void refuse_secret_settings(const python::Requirement& requirement, const Strings& variables) {
  for (const auto& name : variables) {
    for (const auto& secret : secrets_in(name, get_variable(name).value_or(""))) {
      if (contains(python::options_text(requirement), secret)) {
        throw bad_input(
            fmt::format("--config-settings would put the secret in {} into the lock", name),
            fmt::format("have the build read the variable, and pass `--pass-env {}`", name));
      }
    }
  }
}

class RequirementsFileReader {
 public:
  RequirementsFileReader(Requests& requests, const FetchFile& fetch)
      : requests_(requests), fetch_(fetch) {}

  // Its requirements go into `list`.
  void read(const FileLocation& file, std::vector<python::Requirement>& list) {
    const std::string shown = file.display();
    if (std::ranges::any_of(open_files_, [&](const auto& open) { return open.is_same(file); })) {
      throw bad_input(fmt::format("{} includes itself", shown), "remove that line");
    }
    require_within_limit(open_files_.size() + 1, kDeepestInclusion, "files within one another");
    require_within_limit(++files_, kMostIncludedFiles, "requirements files");
    const std::string text = decode_unicode(
        file.path.empty() ? fetch_(file.url, requests_.indexes) : read_small_file(file.path),
        shown);
    lines_ += static_cast<std::size_t>(
        std::max(std::ranges::count(text, '\n'), std::ranges::count(text, '\r')));
    require_within_limit(lines_, kMostRequirementLines, "lines in " + shown);
    open_files_.push_back(file);
    const Strings lines = split_lines(text);
    for (std::size_t next = 0; next < lines.size();) {
      const std::size_t number = next + 1;
      std::string line = without_comment(lines[next++]);
      while (line.ends_with('\\')) {
        line.pop_back();
        line += next < lines.size() ? without_comment(lines[next++]) : "";
      }
      try {
        require_within_limit(line.size(), kLongestRequirementLine, "bytes in this line");
        read_line(line, list);
      } catch (const Error& cause) {
        refuse_other_format(file.path);
        refuse_conda_list(text, shown);
        throw cause.within(fmt::format("{}:{}", shown, number));
      }
    }
    open_files_.pop_back();
  }

 private:
  void read_line(std::string_view written, std::vector<python::Requirement>& list) {
    requests_.written_urls.add(written);
    const std::string text = expand_variables(trim(written));
    if (trim(text).empty()) {
      return;
    }
    const python::RequirementLine line = python::RequirementLine::parse(text, fs::current_path());
    entries_ += line.options.size() + (line.requirement ? 1 : 0);
    require_within_limit(entries_, kMostRequirements, "requirements and options");
    if (line.requirement) {
      refuse_secret_settings(*line.requirement, variables_named_in(written));
      (line.requirement->editable ? requests_.requirements : list).push_back(*line.requirement);
    }
    for (const auto& [option, value] : line.options) {
      if (read_file_rule(option, value)) {
        continue;
      }
      if (line.requirement && !text.starts_with('-')) {
        throw bad_input(fmt::format("`{}` is not supported after a requirement", option),
                        "put it on a line of its own; --hash and --config-settings may follow one");
      }
      read_option(option, value, list);
    }
  }

  bool read_file_rule(const std::string& option, const std::string& value) {
    python::FileRules& rules = requests_.file_rules;
    if (option == "--no-binary") {
      rules.allow_only(python::FileRules::Format::Source, value);
    } else if (option == "--only-binary") {
      rules.allow_only(python::FileRules::Format::Wheel, value);
    } else if (option == "--prefer-binary") {
      rules.prefer_binary = true;
    } else if (option == "--require-hashes") {
      rules.require_hashes = true;
    } else if (option == "--no-require-hashes") {
      rules.no_require_hashes = true;
    } else {
      return false;
    }
    return true;
  }

  // As in pip, a folder is looked for beside the file, and then in the working folder.
  Url locate_folder(const std::string& value) const {
    const fs::path beside = absolute_path(open_files_.back().folder() / ".");
    std::error_code unusable;
    return Url::of_location(value,
                            fs::exists(beside / value, unusable) ? beside : fs::current_path());
  }

  void set_default_index(const Url& index) {
    auto& earlier = requests_.indexes.default_index;
    const auto spelling = [](const Url& url) { return split_words(url.address(), "/"); };
    if (earlier && spelling(*earlier) != spelling(index)) {
      requests_.warnings.push_back(redact_credentials(
          fmt::format("{} names the index {}, which takes the place of {}, as it does in pip",
                      open_files_.back().display(), index.display(), earlier->display())));
    } else if (earlier && index.user().empty()) {
      return;  // The earlier spelling may have the credentials.
    }
    earlier = index;
  }

  void read_option(const std::string& option, const std::string& value,
                   std::vector<python::Requirement>& list) {
    IndexChoice& indexes = requests_.indexes;
    if (option == "-r" || option == "--requirement") {
      read(open_files_.back().follow(value), list);
    } else if (option == "-c" || option == "--constraint") {
      read(open_files_.back().follow(value), requests_.constraints);
    } else if (option == "-i" || option == "--index-url") {
      set_default_index(locate_folder(value));
    } else if (option == "--extra-index-url") {
      indexes.extra_indexes.push_back(locate_folder(value));
    } else if (option == "-f" || option == "--find-links") {
      indexes.find_links.push_back(locate_folder(value));
    } else if (option == "--trusted-host") {
      indexes.trusted_hosts.push_back(value);
    } else if (option == "--no-index") {
      indexes.no_index = true;
    } else if (option == "--pre" ||
               (option == "--all-releases" && value == python::FileRules::kAll)) {
      indexes.prereleases = true;
    } else if (option == "--hash" || option == "--config-settings") {
      throw bad_input(fmt::format("`{}` belongs to no requirement", option),
                      "end the line above with a backslash");
    } else if (option != "--use-feature") {  // It switches on parts of pip itself.
      throw bad_input(fmt::format("the option `{}` is not supported", option),
                      "the options here are -r, -c, -e, -i, -f, --extra-index-url, --no-index, "
                      "--trusted-host, --pre, --no-binary, --only-binary, --prefer-binary and "
                      "--require-hashes");
    }
  }

  Requests& requests_;
  const FetchFile& fetch_;
  std::vector<FileLocation> open_files_;
  std::size_t files_ = 0;
  std::size_t lines_ = 0;
  std::size_t entries_ = 0;
};

}  // namespace

void Requests::add_requirements_file(const std::string& location, const FetchFile& fetch) {
  RequirementsFileReader(*this, fetch).read(FileLocation::typed(location), requirements);
}

void Requests::add_constraints_file(const std::string& location, const FetchFile& fetch) {
  RequirementsFileReader(*this, fetch).read(FileLocation::typed(location), constraints);
}

}  // namespace sw::project
