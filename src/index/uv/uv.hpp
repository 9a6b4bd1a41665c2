#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "cache/cache.hpp"
#include "index/solver.hpp"
#include "index/uv/settings.hpp"
#include "index/uv/solver_log.hpp"
#include "index/uv/ties.hpp"
#include "util/process/process.hpp"

namespace sw::index {

// The one place that runs uv. Anything but a conflict is thrown.
class Uv : public Solver {
 public:
  using RunProcess = std::function<ProcessResult(const Command&)>;

  // `python` runs build backends; it need not be the target's version.
  Uv(IndexSettings settings, cache::Cache cache, std::filesystem::path python,
     RunProcess run = run_process);

  void use_ties(std::shared_ptr<IndexTies> ties) { ties_ = std::move(ties); }
  // Null unless the package is held to one index.
  const TiedPackage* find_tie(const std::string& name) const;
  const IndexSettings& settings() const { return settings_; }

  // Each request is put to uv only once.
  Solution solve(const SolveRequest& request) const override;
  std::string name_of(const python::Requirement& location,
                      const python::WheelPlatform& platform) const override;
  Strings placeholders() const override { return settings_.placeholders(); }

  // The text of a pylock.toml for the uv.lock in this folder.
  std::string export_lock(const std::filesystem::path& project, const Strings& options) const;

  // In the order that uv asks them, its own default last. A vendor's extra index is not among them.
  std::vector<Url> indexes() const;
  std::vector<Url> find_links() const;
  bool merges_indexes() const { return settings_.uv.merge_indexes; }

  // Into the environment of `python`. What is `excluded` is neither installed nor replaced.
  void install(const std::filesystem::path& python, const Strings& requirements,
               const Strings& excluded) const;
  // Leaves in the cache what the same install() would need offline.
  void download(const std::filesystem::path& python, const Strings& requirements,
                const Strings& excluded) const;

 private:
  // What one run is given besides the settings.
  struct Run {
    std::filesystem::path scratch;
    TiedPackages ties;
    std::vector<Url> links;
    Json settings = Json::object();  // keys of uv.toml
  };

  // What runs of uv have shown, which all copies share.
  struct Learned {
    std::mutex default_index_mutex;
    std::optional<Url> default_index;
    std::mutex refresh_mutex;
    std::mutex mutex;
    std::set<std::string> fresh;  // the packages whose pages this command has asked the index for
    std::map<std::string, Solution> answers;  // by the request's digest
  };

  enum class Mode {
    Online,
    Offline,
    PagesOnly,  // it asks the index for the requirements' pages, and gives no solution
  };

  struct Compilation {
    ProcessResult result;
    SolverLog log;
  };

  Url default_index() const;
  project::IndexChoice index_choice() const;
  Command command(Strings arguments, const Run& run) const;
  VariableChanges configure(const Run& run) const;
  Run plan_run(const SolveRequest& request, const std::filesystem::path& scratch) const;
  // The options that hold a run to the constraints, and keep it from running what it must not.
  Strings restrictions(const SolveRequest& request, const Run& run) const;
  // These leave the solution in a pylock.toml in `scratch`.
  Compilation compile(const SolveRequest& request, Mode mode,
                      const std::filesystem::path& scratch) const;
  Compilation compile_from_cache_if_fresh(const SolveRequest& request,
                                          const std::filesystem::path& scratch) const;
  Compilation compile_online(const SolveRequest& request, Mode mode,
                             const std::filesystem::path& scratch) const;
  Solution solve_anew(const SolveRequest& request) const;
  std::set<std::string> fresh_pages() const;
  // Asks for the pages in the log that this command has not asked for. Returns whether it got all.
  bool refresh_pages(const SolverLog& log, const SolveRequest& request,
                     const std::filesystem::path& scratch) const;

  void run_install(const Strings& where, const Strings& requirements,
                   const Strings& excluded) const;

  IndexSettings settings_;
  cache::Cache cache_;
  std::filesystem::path python_;
  RunProcess run_process_;
  std::shared_ptr<IndexTies> ties_;
  std::shared_ptr<Learned> learned_ = std::make_shared<Learned>();
};

}  // namespace sw::index
