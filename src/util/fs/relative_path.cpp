#include "util/fs/relative_path.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "util/error.hpp"

namespace sw::util {
namespace {

bool is_control_character(char c) {
  return static_cast<unsigned char>(c) < ' ' || c == '\x7f';
}

// memrchr is several times as fast as rfind, and this is asked of every file many times.
std::size_t start_of_name(std::string_view path) {
  const void* slash = path.empty() ? nullptr : ::memrchr(path.data(), '/', path.size());
  return slash == nullptr ? 0 : static_cast<const char*>(slash) - path.data() + 1;
}

enum class Climbing { Refused, Allowed };

// Appends the parts of `reference` to `path`. Returns what is wrong with it, if anything is.
std::string_view walk_reference(std::string& path, std::string_view reference, Climbing climbing) {
  if (reference.starts_with('/')) {
    return "is absolute";
  }
  if (std::ranges::any_of(reference, is_control_character)) {
    return "contains a control character";
  }
  path.reserve(path.size() + std::min(reference.size(), RelativePath::kMaxLength));
  while (!reference.empty()) {
    const std::string_view part = reference.substr(0, reference.find('/'));
    reference.remove_prefix(std::min(part.size() + 1, reference.size()));
    if (part == "..") {
      if (climbing == Climbing::Refused || path.empty()) {
        return "points outside its folder";
      }
      path.resize(parent_of(path).size());
    } else if (part.size() > RelativePath::kMaxNameLength) {
      return "is too long";
    } else if (!part.empty() && part != ".") {
      path.append(path.empty() ? "" : "/").append(part);
    }
  }
  if (path.size() > RelativePath::kMaxLength) {
    return "is too long";
  }
  if (static_cast<std::size_t>(std::ranges::count(path, '/')) >= RelativePath::kMaxDepth) {
    return "is nested too deeply";
  }
  return path.empty() ? "is empty" : "";
}

}  // namespace

RelativePath RelativePath::parse(std::string_view text) {
  constexpr std::size_t kShownLength = 200;
  std::string path;
  if (const auto problem = walk_reference(path, text, Climbing::Refused); !problem.empty()) {
    std::string shown(text.substr(0, kShownLength));
    std::ranges::replace_if(shown, is_control_character, '?');
    throw bad_input(fmt::format("the path `{}` {}", shown, problem),
                    "the package is damaged or unsafe; choose another release of it");
  }
  return RelativePath(std::move(path));
}

std::optional<RelativePath> RelativePath::try_parse(std::string_view text) {
  std::string path;
  if (!walk_reference(path, text, Climbing::Refused).empty()) {
    return std::nullopt;
  }
  return RelativePath(std::move(path));
}

std::optional<RelativePath> RelativePath::follow(std::string_view reference) const {
  std::string path = text_;
  if (!walk_reference(path, reference, Climbing::Allowed).empty()) {
    return std::nullopt;
  }
  return RelativePath(std::move(path));
}

std::string_view parent_of(std::string_view path) {
  const std::size_t name = start_of_name(path);
  return path.substr(0, name == 0 ? 0 : name - 1);
}

std::string_view name_of(std::string_view path) {
  return path.substr(start_of_name(path));
}

std::string child_of(std::string_view folder, std::string_view name) {
  std::string path;
  path.reserve(folder.size() + 1 + name.size());
  path.append(folder).append(folder.empty() || name.empty() ? "" : "/").append(name);
  return path;
}

bool lies_below(std::string_view path, std::string_view folder) {
  return path.size() > folder.size() && path.starts_with(folder) &&
         (folder.empty() || path[folder.size()] == '/');
}

}  // namespace sw::util
