// The indexes that build requirements come from.

#include <fmt/format.h>

#include <algorithm>

#include "index/routing/index_router.hpp"

namespace sw::index {

// A lock pins a build requirement only by its version. So it is looked up again in the indexes that
// the lock was made with, if any of those would not be asked now.
std::optional<TiedPackage> IndexRouter::earlier_build_tie(const std::string& name) {
  const auto is_left_out = [&](const project::UsedIndex& index) {
    return index.url && find_current(index) == nullptr;
  };
  if (settings_.all().no_index || std::ranges::none_of(build_indexes_, is_left_out)) {
    return std::nullopt;
  }
  for (const auto& index : build_indexes_) {
    if (!index.url || !may_supply(index, name) ||
        (index.is_explicit && !contains(index.packages, name)) || is_asked_to_move(name, index)) {
      continue;
    }
    TiedPackage tie = tie_to({index.kind, index.url, index.was_named, index.is_explicit}, name,
                             TiedPackage::Reason::Earlier);
    // What an environment was once given need not be there for every later build, nor need a folder
    // of downloads in one machine's settings.
    const bool may_be_absent =
        moves_.is_install || (index.kind == project::UsedIndex::Kind::Links && !index.was_named) ||
        listings_.of(tie.index, name).is_forbidden;
    if (!tie.failure.empty() && !moves_.switch_index &&
        (!may_be_absent || came_only_from(index, name))) {
      throw fault(fmt::format("the lock was made with {}, which cannot be queried for {}: {}",
                              index.display(), name, tie.failure),
                  "give that index as when the lock was made, or its new address as an option\n"
                  "if it is no longer needed, pass --upgrade and --switch-index");
    }
    if (!tie.files.empty()) {
      if (moves_.switch_index && moves_.is_upgraded(name)) {
        break;
      }
      return tie;
    }
  }
  return std::nullopt;
}

bool IndexRouter::came_only_from(const project::UsedIndex& index, const std::string& name) {
  const project::LockedPackage* package = earlier_->find(name);
  const net::Artifact* file = package != nullptr ? package->only_file() : nullptr;
  return contains(index.packages, name) && (file == nullptr || find_file(name, *file) == nullptr);
}

// Where a build requirement is listed under its index, no other index may stand in for that one.
void IndexRouter::record_build_requirements(project::Lockfile& lock) {
  for (const auto& [name, index] : used_by_builds_) {
    project::add_used_index(lock.indexes, index);
    if (index.is_explicit && lock.find(name) == nullptr) {
      project::set_index_of_package(lock.indexes, name, index);
    }
  }
  for (const auto& build : lock.builds) {
    for (const auto& pin : build.build_requires) {
      const std::string name = python::Requirement::parse(pin).name;
      const auto links = std::ranges::find_if(lock.indexes, [&](const project::UsedIndex& each) {
        return each.kind == project::UsedIndex::Kind::Links && !each.is_explicit && !name.empty() &&
               lock.find(name) == nullptr && has_own_files(each, name);
      });
      if (links != lock.indexes.end()) {
        add_once(links->packages, name);
      }
    }
  }
}

TiedPackages IndexRouter::for_building(const Strings& names) {
  const std::lock_guard finding(mutex_);
  TiedPackages ties = stated_ties();
  for (const auto& name : names) {
    if (!name.empty() && !ties.contains(name)) {
      auto tie = earlier_build_tie(name);
      if (tie = tie ? tie : vendor_tie(name); tie) {
        ties[name] = *tie;
      }
    }
    if (ties.contains(name)) {
      used_by_builds_[name] = ties.at(name).index;
    }
  }
  return ties;
}

}  // namespace sw::index
