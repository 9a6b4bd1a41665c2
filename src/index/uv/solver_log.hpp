#pragma once

#include <map>
#include <set>
#include <string>
#include <utility>

#include "index/solver.hpp"

namespace sw::index {

// What uv's log tells about one solve, and its pylock.toml does not.
class SolverLog {
 public:
  // The value of RUST_LOG that makes uv write it.
  static constexpr std::string_view kFilter =
      "uv_resolver::resolver=debug,uv_client::cached_client=debug";

  // Reads the log's lines, and removes them from uv's standard error.
  static SolverLog take_from(std::string& errors);

  // Enters who requires whom, and what was abandoned. Throws if the log does not account for every
  // package of the solution.
  void complete(Solution& solution) const;

  // The packages whose pages uv looked at, and the remote URLs that were required.
  const std::set<std::string>& consulted() const { return consulted_; }
  // Whether the cache holds a page of this package that the index did not confirm.
  bool has_stale_page(const std::string& name) const;
  // Whether uv passed over a release because it could not get the metadata.
  bool lacked_metadata() const { return lacked_metadata_; }

 private:
  // A package and one of its extras, which is empty for the package itself.
  using Node = std::pair<std::string, std::string>;

  void read_line(std::string_view line);
  void read_dependency(std::string_view text);
  void enter_dependencies(Solution& solution) const;

  std::set<Node> roots_;
  // By the package, and then by the release that was tried.
  std::map<std::string, std::map<python::Version, std::set<std::pair<std::string, Node>>>> tried_;
  std::map<std::string, std::string> current_extra_;  // by the package
  std::set<std::string> consulted_;
  std::set<std::string> with_url_;
  std::set<std::string> stale_urls_;
  bool lacked_metadata_ = false;
};

}  // namespace sw::index
