// `uv pip compile` writes either the files of a solution or its dependency graph, never both
// (astral-sh/uv#13032). Its log names every requirement of every release that it tries, so one run
// can give both. These are the lines that are read:
//
//   DEBUG Adding direct dependency: app[gui]>=1
//   DEBUG Searching for a compatible version of app[gui] (>=1)
//   DEBUG Selecting: app==2.0 [compatible] (app-2.0-py3-none-any.whl)
//   DEBUG Adding transitive dependency for app==2.0: lib{sys_platform == 'linux'}>=3
//   DEBUG No compatible version found for: lib
//   DEBUG Found stale response for: https://example.com/simple/lib/
//   WARN lib needs to be downloaded from a registry
//
// uv solves build requirements on other threads, whose lines come in between. So a line is matched
// with earlier ones by the package's name, never by its position.

#include "index/uv/solver_log.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <vector>

namespace sw::index {
namespace {

bool take_prefix(std::string_view& text, std::string_view prefix) {
  const bool has_it = text.starts_with(prefix);
  text.remove_prefix(has_it ? prefix.size() : 0);
  return has_it;
}

// The name and the extra at the start of "app[gui]>=1".
std::pair<std::string, std::string> leading_node(std::string_view text) {
  const std::string_view name =
      text.substr(0, text.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-"));
  text.remove_prefix(name.size());
  return {std::string(name),
          std::string(take_prefix(text, "[") ? text.substr(0, text.find(']')) : "")};
}

// The version in "app==2.0: ..." and in "app==2.0 [compatible]".
std::optional<python::Version> leading_version(std::string_view text) {
  const auto equals = text.find("==");
  if (equals == std::string_view::npos) {
    return std::nullopt;
  }
  text.remove_prefix(equals + 2);
  return python::Version::try_parse(text.substr(0, text.find_first_of(": ")));
}

// A path or URL has only one release.
bool is_chosen(const Solution& solution, const std::string& name, const python::Version& version) {
  return solution.packages.contains(name) && solution.version_of(name).value_or(version) == version;
}

}  // namespace

SolverLog SolverLog::take_from(std::string& errors) {
  SolverLog log;
  std::string rest;
  for (const auto& line : split_lines(errors)) {
    std::string_view text = line;
    if (take_prefix(text, "DEBUG ")) {
      log.read_line(text);
    } else if (take_prefix(text, "WARN ")) {
      log.lacked_metadata_ = true;
    } else {
      rest += line + "\n";
    }
  }
  errors = rest;
  return log;
}

void SolverLog::read_line(std::string_view line) {
  if (take_prefix(line, "Adding transitive dependency for ")) {
    read_dependency(line);
  } else if (take_prefix(line, "Adding direct dependency: ")) {
    roots_.insert(leading_node(line));
  } else if (take_prefix(line, "Searching for a compatible version of ") ||
             take_prefix(line, "No compatible version found for: ")) {
    const auto [name, extra] = leading_node(line);
    current_extra_[name] = extra;
    // Of the two lines, only the first says that a package has a URL.
    if (contains(line, " @ ")) {
      with_url_.insert(name);
    }
    if (!with_url_.contains(name)) {
      consulted_.insert(name);
    } else if (contains(line, " @ ") && !contains(line, "file://")) {
      consulted_.emplace(line.substr(0, line.find(" (")));
    }
  } else if (take_prefix(line, "Selecting: ")) {
    if (const auto version = leading_version(line)) {
      tried_[leading_node(line).first][*version];
    }
  } else if (take_prefix(line, "Found stale response for: ")) {
    stale_urls_.emplace(trim(replace_all(line, "`", "")));
  } else if (take_prefix(line, "Found modified response for: ") ||
             take_prefix(line, "Found not-modified response for: ")) {
    stale_urls_.erase(std::string(trim(replace_all(line, "`", ""))));
  }
}

void SolverLog::read_dependency(std::string_view text) {
  const std::string parent = leading_node(text).first;
  const auto version = leading_version(text);
  const auto colon = text.find(": ");
  if (version && colon != std::string_view::npos) {
    tried_[parent][*version].emplace(current_extra_[parent], leading_node(text.substr(colon + 2)));
  }
}

bool SolverLog::has_stale_page(const std::string& name) const {
  const std::string ending = "/" + name + "/";
  return std::ranges::any_of(stale_urls_, [&](const auto& url) { return url.ends_with(ending); });
}

// Walks down from the requests, since an extra counts only if a chosen release asks for it.
void SolverLog::enter_dependencies(Solution& solution) const {
  std::set<Node> reached = roots_;
  std::set<std::pair<std::string, std::string>> edges;
  for (std::vector<Node> pending(roots_.begin(), roots_.end()); !pending.empty();) {
    const auto [name, extra] = pending.back();
    pending.pop_back();
    const auto releases = tried_.find(name);
    if (releases == tried_.end()) {
      continue;
    }
    for (const auto& [version, needs] : releases->second) {
      for (const auto& [for_extra, need] : needs) {
        if ((for_extra.empty() || for_extra == extra) && is_chosen(solution, name, version)) {
          edges.emplace(name, need.first);
          if (reached.insert(need).second) {
            pending.push_back(need);
          }
        }
      }
    }
  }
  for (const auto& [parent, child] : edges) {
    if (parent != child && solution.packages.contains(child)) {
      solution.packages.at(parent).needs.push_back(child);
      solution.packages.at(child).required_by.push_back(parent);
    }
  }
}

void SolverLog::complete(Solution& solution) const {
  enter_dependencies(solution);
  for (const auto& [name, package] : solution.packages) {
    const auto root = roots_.lower_bound({name, ""});
    if (package.required_by.empty() && (root == roots_.end() || root->first != name)) {
      throw fault(fmt::format("uv's log does not say what requires {}", name),
                  "use the version of uv that is installed with stackwright");
    }
  }
  for (const auto& [name, releases] : tried_) {
    for (const auto& [version, needs] : releases) {
      if (!is_chosen(solution, name, version)) {
        std::set<std::string>& required = solution.abandoned[name];
        for (const auto& [extra, need] : needs) {
          required.insert(need.first);
        }
      }
    }
  }
}

}  // namespace sw::index
