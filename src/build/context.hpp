#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "build/slurm/slurm_settings.hpp"
#include "build/toolchain/python.hpp"
#include "cache/cache.hpp"
#include "cache/store.hpp"
#include "catalog/catalog.hpp"
#include "env/installed.hpp"
#include "index/uv/uv.hpp"
#include "project/check_settings.hpp"
#include "project/manifest.hpp"
#include "util/fs/links.hpp"
#include "util/reporter.hpp"

namespace sw::build {

// What the command line and the manifest say about all builds.
struct BuildOptions {
  project::BuildSettings settings;
  std::optional<unsigned> jobs;
  bool install_system_packages = false;
  bool check = true;
  std::vector<project::Waiver> allowed;
  bool only_looking = false;  // no large file is fetched to learn its hash
  LinkMode link_mode = LinkMode::Clone;
  Strings pass_variables;
  std::vector<fs::path> task_outputs;  // which are no part of a source folder that holds them
  std::optional<SlurmSettings> slurm;  // unset: builds run here
};

// The environment that is being changed. Builds borrow from it what a lock leaves to others.
struct ExternalPackages {
  python::Interpreter python;
  std::vector<env::InstalledPackage> installed;
};

struct BuildContext {
  const catalog::Catalog& catalog;
  const net::Http& http;
  const index::Uv& uv;
  Reporter& reporter;
  cache::Cache cache;
  fs::path project;
  target::Target target;
  python::Interpreter
      python;  // that packages are built for; without its base_executable if it is not here
  BuildOptions options;
  std::optional<ExternalPackages> external;
  cache::TeamCache* team = nullptr;
  bool vendor_indexes = false;  // whether a vendor's own host may be asked for a tool
  mutable std::set<std::string> already_said;

  // A command may plan the same build several times.
  void warn_once(const std::string& warning) const {
    if (already_said.insert(warning).second) {
      reporter.warning(warning);
    }
  }
  // Many builds may have the same reason to use a tool.
  void note_once_about(const std::string& subject, const std::string& note) const {
    if (already_said.insert(subject).second) {
      reporter.note(note);
    }
  }
  python::Interpreter real_python() const {
    return python.base_executable.empty()
               ? managed_python(python.version, cache, http.settings().offline, reporter)
               : python;
  }
  python::WheelPlatform platform() const {
    return {python.version, python.free_threaded, target.arch, target.glibc};
  }
};

}  // namespace sw::build
