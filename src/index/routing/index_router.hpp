#pragma once

#include <functional>
#include <mutex>
#include <optional>
#include <set>

#include "index/listings.hpp"
#include "project/lockfile.hpp"
#include "python/marker.hpp"
#include "util/reporter.hpp"

namespace sw::index {

// What a command says about letting packages leave the indexes that they came from.
struct MoveOptions {
  Strings named;     // by `install` or --upgrade-package
  Strings upgraded;  // by name
  bool upgrade_all = false;
  bool switch_index = false;  // what is named or upgraded goes wherever the settings lead
  bool is_install = false;  // its index options are about what it names, not about a whole project

  bool is_upgraded(const std::string& name) const {
    return upgrade_all || contains(upgraded, name);
  }
  bool may_switch(const std::string& name) const {
    return switch_index && (is_upgraded(name) || contains(named, name));
  }
};

// Decides which packages are held to one index: those that the user has tied to one, those that an
// earlier lock has from one that would not be asked first now, and a vendor's own packages on its
// extra index. Nothing is contacted until uv is about to run.
class IndexRouter : public IndexTies {
 public:
  IndexRouter(const Uv& uv, std::shared_ptr<PageCache> pages);

  // Until this is called, no tie with a marker holds.
  void set_markers(python::MarkerEnvironment markers) { markers_ = std::move(markers); }
  // `others` gives the locks that speak for the packages that `earlier` lacks, such as those of
  // other targets. Only the first call counts.
  using OtherLocks = std::function<std::vector<project::Lockfile>()>;
  void keep_indexes_of(const project::Lockfile& earlier, MoveOptions moves = {},
                       OtherLocks others = nullptr);

  TiedPackages for_requests(const Strings& names) override;
  const TiedPackage* find_tie(const std::string& name) override;
  TiedPackages for_building(const Strings& names) override;
  bool add_packages(const Strings& names) override;
  project::IndexChoice with_remembered_indexes(project::IndexChoice choice) override;

  // Another place of a package's file, on one of the user's indexes.
  std::optional<Url> find_copy(const net::Artifact& file);

  // Whether it is now tied to an index that does not have the earlier lock's file.
  bool must_be_replaced(const std::string& name);
  // Notes in a new lock where each package is from. Throws if an upgrade could not reach its index.
  void record_in(project::Lockfile& lock, Reporter& reporter);
  // What the ties of a conflict's packages have to do with it. Throws if the index of one of them
  // cannot be read, since that is the real cause.
  Strings hints_for(const Unresolvable& conflict) const;

 private:
  struct Origin {
    project::UsedIndex index;
    std::optional<TiedPackage> tie;
  };

  const TiedPackages& for_solving();
  const project::UsedIndex* find_current(const project::UsedIndex& index) const;
  // A vendor's index that is given as an extra index supplies only that vendor's packages.
  bool is_vendors_extra(const project::UsedIndex& index) const;
  bool may_supply(const project::UsedIndex& index, const std::string& name) const;
  TiedPackage tie_to(const project::UsedIndex& index, const std::string& name,
                     TiedPackage::Reason reason);
  bool is_first_to_have(const project::UsedIndex& index, const std::string& name);
  Strings rule_out_others(const std::string& name, const TiedPackage& tie);
  TiedPackages stated_ties();
  std::optional<TiedPackage> vendor_tie(const std::string& name);

  // In build_ties.cpp.
  std::optional<TiedPackage> earlier_build_tie(const std::string& name);
  bool came_only_from(const project::UsedIndex& index, const std::string& name);
  void record_build_requirements(project::Lockfile& lock);

  // In remembered.cpp.
  void remember_indexes(TiedPackages& ties);
  bool is_on_remembered_index(const std::string& name);
  std::optional<TiedPackage> tie_to_current(const std::string& name);
  std::optional<TiedPackage> remembered_tie(const std::string& name);
  bool has_own_files(const project::UsedIndex& links, const std::string& name);

  // In origins.cpp.
  void add_other_locks();
  Origin trace_origin(const project::LockedPackage& package);
  const project::UsedIndex* find_file(const std::string& name, const net::Artifact& file,
                                      const project::UsedIndex* except = nullptr);
  bool is_new_option(const project::UsedIndex& index) const;
  bool is_asked_to_move(const std::string& name, const project::UsedIndex& origin);
  bool is_shadowed(const std::string& name);
  bool is_vendors_build(const project::LockedPackage& package) const;
  project::UsedIndex origin_in_new_lock(const project::LockedPackage& package);

  // In messages.cpp.
  void refuse_new_dependencies(const project::Lockfile& lock, const project::UsedIndex& unreachable,
                               const Strings& names) const;
  void report_unasked(const project::Lockfile& lock, Reporter& reporter) const;
  void report_held(const project::Lockfile& lock, Reporter& reporter) const;
  void report_moves(const project::Lockfile& lock, Reporter& reporter);

  IndexSettings settings_;
  IndexListings listings_;
  // The pages of links, the extra indexes in their order, and then the default index.
  std::vector<project::UsedIndex> current_;
  // The same with the remembered ones: those that are no longer given, but still supply a package.
  std::vector<project::UsedIndex> asked_;
  std::vector<project::UsedIndex> unreachable_;  // would have been remembered
  std::optional<python::MarkerEnvironment> markers_;
  std::optional<project::Lockfile> earlier_;
  OtherLocks others_;
  std::vector<project::UsedIndex> build_indexes_;  // those of the earlier lock alone
  MoveOptions moves_;

  std::recursive_mutex mutex_;  // builds run side by side
  std::optional<TiedPackages> ties_;
  std::map<std::string, project::UsedIndex> origins_;  // of the earlier lock's packages
  std::set<std::string> looked_up_;
  std::map<std::string, project::UsedIndex> used_by_builds_;  // by the build requirement
};

}  // namespace sw::index
