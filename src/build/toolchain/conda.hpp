#pragma once

#include <functional>
#include <optional>
#include <string>

#include "cache/cache.hpp"
#include "project/lockfile.hpp"
#include "python/specifier.hpp"
#include "util/fs/files.hpp"
#include "util/reporter.hpp"

namespace sw::build {

// Programs from conda-forge, through micromamba, mamba or conda. Everything stays in the cache.
class Conda {
 public:
  Conda(cache::Cache cache, bool offline, Reporter& reporter);

  bool is_available() const { return client_.has_value(); }
  bool is_offline() const { return offline_; }
  // Whether solve() can answer this, as it can offline for what it has answered before.
  bool can_solve(const Strings& request) const;
  project::ToolPin solve(const Strings& request) const;

  fs::path prefix_of(const project::ToolPin& pin) const;
  // Makes prefix_of(pin), unless it is there. `what` names it for the user.
  void install(const project::ToolPin& pin, const std::string& what) const;
  void install(const fs::path& prefix, const Strings& packages, const std::string& what) const;
  static bool is_installed(const fs::path& prefix);

 private:
  fs::path answer_file(const Strings& request) const;
  std::string create(const fs::path& prefix, const Strings& arguments) const;

  cache::Cache cache_;
  bool offline_;
  Reporter& reporter_;
  std::optional<fs::path> client_;
};

// Has `fill` make a managed tool's prefix, unless that is complete already.
void make_tool_prefix(const fs::path& prefix, Reporter& reporter,
                      const std::function<void()>& fill);

// "cmake>=3.21".
std::string conda_request(const std::string& package, const python::Specifier& versions);
std::optional<python::Version> pinned_version(const project::ToolPin& pin,
                                              const std::string& package);

}  // namespace sw::build
