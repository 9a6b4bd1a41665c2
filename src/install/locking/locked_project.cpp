#include "install/locking/locked_project.hpp"

#include "index/platform_index.hpp"
#include "install/locking/common_versions.hpp"

#include <algorithm>

namespace sw::install {

LockedProject::LockedProject(const ChangeOptions& options, const Session& session)
    : file_(options, session), is_fixed_(options.locked) {
  ResolvedTarget resolved = session.resolve_target(file_.target(), file_.python_request());
  file_.set_python(resolved.target.python, resolved.target.origins.at(target::Field::Python));
  const auto is_skipped = [](const auto& each) { return each.second.skip; };
  if (std::ranges::any_of(session.project().packages, is_skipped)) {
    environment_.emplace(EnvironmentOptions{options.environment.root, options.environment.system},
                         Environment::Access::Read, session);
  }
  TargetSession& target =
      target_.emplace(session, std::move(resolved), options.build, file_.requirements(),
                      environment_ ? &environment_->state() : nullptr);
  problem_ = file_.start(target);
  if (environment_) {
    keep_skipped(problem_, environment_->state());
  }
  is_new_ = file_.needs_resolving(target);
  whole_ = is_new_ ? file_.resolve_whole(problem_, target) : *file_.existing();
  lock_ = file_.selected_from(whole_);
}

void LockedProject::prefer(std::map<std::string, python::Version> versions) {
  const auto is_settled = [&](const auto& each) {
    const project::LockedPackage* locked = whole_.find(each.first);
    return locked == nullptr || !locked->version ||
           locked->version->without_local() == each.second ||
           problem_.preferences.contains(each.first);
  };
  std::erase_if(versions, is_settled);
  if (!is_new_ || versions.empty()) {
    return;
  }
  // uv ignores a release's upper bound on Python, but pip would refuse the lock.
  index::PlatformIndex releases(*target_->clients().index, target_->platform());
  std::erase_if(versions, [&](const auto& each) {
    const index::Release* release = releases.find(each.first, each.second);
    return release != nullptr && !release->requires_python.empty();
  });
  while (!versions.empty()) {
    resolve::Problem problem = problem_;
    problem.preferences.insert(versions.begin(), versions.end());
    project::Lockfile lock = file_.resolve_whole(problem, *target_);
    const Strings worse = newly_built(lock, whole_, target_->platform());
    if (worse.empty()) {
      whole_ = std::move(lock);
      lock_ = file_.selected_from(whole_);
      return;
    }
    if (std::erase_if(versions, [&](const auto& each) { return contains(worse, each.first); }) ==
        0) {
      return;
    }
  }
}

void LockedProject::pin_tools_of(const Strings& names) {
  if (!names.empty() && !is_fixed_) {
    builds().engine().plan(names);
    is_new_ = (builds().add_tool_pins(whole_) && file_.is_replaceable()) || is_new_;
    lock_.tools = whole_.tools;
  }
}

void LockedProject::save() const {
  if (is_new_) {
    file_.save(whole_);
  }
}

std::vector<ChangeOptions> for_each_target(const ChangeOptions& options,
                                           const project::Project& project) {
  if (!options.target.name_or_file.empty() || project.require_manifest().targets.empty()) {
    return {options};
  }
  std::vector<ChangeOptions> all;
  for (const auto& name : project.target_names()) {
    all.emplace_back(options).target.name_or_file = name;
  }
  return all;
}

ChangeOptions with_manifest_target(ChangeOptions options, const Session& session) {
  if (TargetOptions& target = options.target; target.name_or_file.empty()) {
    target.name_or_file = choose_manifest_target(session.project(), target.flags, session.host());
  }
  return options;
}

}  // namespace sw::install
