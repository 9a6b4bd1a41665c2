#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "resolve/prebuilt/wheel_search.hpp"
#include "resolve/resolution.hpp"
#include "resolve/source/source_resolution.hpp"

namespace sw::resolve {

// Takes publishers' wheels in the place of extensions that would have to be built. Which wheel fits
// depends on torch, so a package waits, out of the solver's sight, until torch has been chosen.
class PrebuiltChoice {
 public:
  // It adds to `problem` what its choices call for.
  PrebuiltChoice(Problem& problem, SourceScope scope, const project::Lockfile& earlier,
                 ResolveServices services);

  // Each of these returns whether a package now waits.
  // The solver has come to this release, of which the index has only an sdist.
  bool wait_for_sdist(const ReleaseId& release);
  // A solution has this entry from an index, or as it is installed.
  bool wait_for_entry(const project::LockedPackage& entry, const project::Lockfile& lock);
  // Of these, the indexes may have nothing that could be used.
  bool wait_for_missing(const Strings& names);
  // The solution may have another torch than that for which a wheel was chosen.
  bool wait_if_torch_moved(const project::Lockfile& lock);

  bool is_waiting() const;
  // Chooses for those that wait, and returns the releases that have to be built after all. If a
  // package calls for an older torch, it goes on waiting.
  std::vector<ReleaseId> choose(const project::Lockfile& lock);

  void enter_in(Problem& problem) const;
  void enter_in(Resolution& resolution) const;
  // What the choices have to do with a conflict.
  Strings hints() const;

 private:
  struct Extension {
    enum class State { Waiting, Prebuilt, Built };

    catalog::Publisher publisher;
    bool is_required = false;                // No build may take the wheel's place.
    std::optional<python::Version> release;  // that the solver came to
    State state = State::Waiting;
    std::optional<index::TorchBuild> torch;  // for which the choice was made
    project::LockedPackage entry;
    python::Metadata metadata;
    std::optional<remark::NoPrebuiltWheel> lack;
  };

  std::optional<catalog::Publisher> named_publisher(const std::string& name) const;
  std::optional<catalog::Publisher> makers_to_ask(const std::string& name) const;
  bool wait(const std::string& name, const std::optional<python::Version>& release);
  void offer_earlier_release(const project::LockedPackage& earlier);
  bool has_usable_release(const std::string& name);
  bool has_same_torch(const project::Lockfile& lock) const;

  bool keep_earlier_wheel(const std::string& name, Extension& extension,
                          const project::Lockfile& lock);
  bool take_wheel(const std::string& name, Extension& extension,
                  const std::vector<index::PublishedWheel>& wheels);
  std::optional<Reason> remembered_failure(const Extension& extension,
                                           const project::Lockfile& lock) const;
  bool try_makers(const std::string& name, Extension& extension, const project::Lockfile& lock);
  bool require_wheel(const std::string& name, Extension& extension);

  Problem& problem_;
  SourceScope scope_;
  const project::Lockfile& earlier_;
  ResolveServices services_;
  WheelSearch search_;
  std::map<std::string, Extension> extensions_;
  std::map<std::string, python::Metadata> earlier_metadata_;
  std::vector<Rejection> rejected_;  // wheels that have failed the check in this command
  std::vector<Rejection> torches_passed_over_;
};

}  // namespace sw::resolve
