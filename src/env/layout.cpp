#include "env/layout.hpp"

#include <fmt/format.h>

#include "util/error.hpp"
#include "util/fs/disk.hpp"
#include "util/fs/relative_path.hpp"

namespace sw::env {
namespace {

// Both are absolute and normal.
std::optional<std::string> path_within(const std::string& path, const std::string& folder) {
  if (path == folder) {
    return "";
  }
  if (folder == "/" || lies_below(path, folder)) {
    return path.substr(folder == "/" ? 1 : folder.size() + 1);
  }
  return std::nullopt;
}

std::string real_path_of(const std::string& path) {
  std::error_code loop;
  const fs::path real = fs::weakly_canonical(path, loop);
  return absolute_path(loop ? fs::path(path) : real);
}

}  // namespace

bool covers(const PathSet& paths, std::string_view path) {
  for (; !path.empty() && !paths.empty(); path = parent_of(path)) {
    if (paths.contains(path)) {
      return true;
    }
  }
  return false;
}

Layout::Layout(const python::Interpreter& python)
    : prefix(absolute_path(python.prefix)),
      is_venv(python.is_venv),
      real_prefix_(real_path_of(prefix)) {
  purelib = relative_scheme(python.purelib);
  platlib = relative_scheme(python.platlib);
  scripts = relative_scheme(python.scripts);
  data = relative_scheme(python.data);
  // A venv's own `include` is that of its base. pip and uv agree on this one instead.
  headers = relative_scheme(is_venv ? python.prefix / "include" / "site" /
                                          ("python" + python.version.truncated(2).text())
                                    : python.include);
}

// People move site-packages to a larger disk and leave a link; that one link out is followed.
std::string Layout::relative_scheme(const fs::path& folder) const {
  const std::string named = absolute_path(folder);
  if (const auto inside = path_within(real_path_of(named), real_prefix_)) {
    return *inside;
  }
  if (const auto inside = path_within(named, prefix)) {
    return *inside;
  }
  throw bad_input(fmt::format("the Python of {} installs into {}, which is outside it",
                              display_path(prefix), named),
                  "install into a venv instead: name a new folder with --env");
}

std::string Layout::absolute(std::string_view path) const {
  return prefix == "/" ? prefix + std::string(path) : child_of(prefix, path);
}

std::optional<std::string> Layout::follow_link(const std::string& link) const {
  if (is_fixed_folder(link)) {
    return link;
  }
  const std::string target = real_path_of(absolute(link));
  if (auto inside = path_within(target, real_prefix_)) {
    return inside;
  }
  for (const auto& scheme : {purelib, platlib, scripts}) {
    if (const auto inside = path_within(target, real_path_of(absolute(scheme)))) {
      return child_of(scheme, *inside);
    }
  }
  return std::nullopt;
}

std::optional<std::string> Layout::locate_folder(std::string_view folder) {
  if (folder.empty()) {
    return "";
  }
  std::string key(folder);
  if (const auto known = folders_.find(key); known != folders_.end()) {
    return known->second;
  }
  auto place = locate(folder);
  if (place && !covers(removed_, *place)) {
    const auto status = status_of(absolute(*place));
    if (status && S_ISLNK(status->st_mode)) {
      place = follow_link(*place);
    }
  }
  return folders_[std::move(key)] = place;
}

std::optional<std::string> Layout::locate(std::string_view path) {
  const auto folder = locate_folder(parent_of(path));
  return folder ? std::optional(child_of(*folder, name_of(path))) : std::nullopt;
}

std::optional<std::string> Layout::locate_from(const std::string& from,
                                               std::string_view reference) {
  std::optional<RelativePath> path;
  if (reference.starts_with('/')) {
    const std::string named = absolute_path(reference);
    const auto inside = path_within(named, prefix);
    path = RelativePath::try_parse(inside.value_or(path_within(named, real_prefix_).value_or("")));
  } else {
    const auto base = RelativePath::try_parse(from);
    path = base ? base->follow(reference) : RelativePath::try_parse(reference);
  }
  return path ? locate(path->text()) : std::nullopt;
}

void Layout::assume_removed(const PathSet& paths) {
  removed_ = paths;
  folders_.clear();
}

void Layout::assume_link(const std::string& folder, const std::string& target) {
  folders_[folder] = target;
}

bool Layout::is_fixed_folder(std::string_view folder) const {
  const auto holds = [&](const std::string& scheme) {
    return scheme == folder || lies_below(scheme, folder);
  };
  return holds(purelib) || holds(platlib) || holds(scripts) || holds(data) ||
         (!is_venv && holds(headers));
}

bool Layout::is_in_site_packages(std::string_view path) const {
  return lies_below(path, purelib) || lies_below(path, platlib);
}

}  // namespace sw::env
