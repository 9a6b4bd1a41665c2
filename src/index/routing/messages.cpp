// What users are told about where packages stay and where they move.

#include <fmt/format.h>

#include "index/routing/index_router.hpp"

namespace sw::index {
namespace {

std::string names_or_count(const Strings& names) {
  constexpr std::size_t kMostNamed = 5;
  return names.size() <= kMostNamed ? join_prose(names) : count_of(names.size(), "package");
}

std::string how_to_move(const std::string& name) {
  return fmt::format(
      "if your other indexes have the same package, pass --upgrade-package {} --switch-index",
      name);
}

std::string unreadable_index(const std::string& name, const TiedPackage& tie) {
  if (tie.index.kind == project::UsedIndex::Kind::Unknown) {
    return fmt::format("{} came from {}, and none of your indexes has that file", name,
                       tie.failure);
  }
  return fmt::format("{} {} {}, which cannot be read: {}", name,
                     tie.reason == TiedPackage::Reason::Stated ? "is pinned to" : "came from",
                     tie.index.display(), tie.failure);
}

Error unreadable_index_error(const std::string& name, const TiedPackage& tie) {
  return fault(unreadable_index(name, tie),
               tie.reason == TiedPackage::Reason::Stated
                   ? "check that index's address and its credentials"
                   : "give the index options that it came with\n" + how_to_move(name));
}

}  // namespace

void IndexRouter::report_held(const project::Lockfile& lock, Reporter& reporter) const {
  std::map<std::string, Strings> held;
  for (const auto& [name, tie] : *ties_) {
    const project::LockedPackage* package = lock.find(name);
    if (package == nullptr || package->is_direct()) {
      continue;
    }
    if (!tie.failure.empty() && moves_.is_upgraded(name)) {
      throw unreadable_index_error(name, tie);
    }
    const project::UsedIndex* current = find_current(tie.index);
    const bool is_asked_first =
        current != nullptr && current->kind == project::UsedIndex::Kind::Extra;
    if (tie.reason == TiedPackage::Reason::Earlier && !is_asked_first &&
        (moves_.is_upgraded(name) || (current == nullptr && package->has_files()))) {
      held[tie.index.display()].push_back(name);
    }
  }
  for (const auto& [index, names] : held) {
    reporter.note(
        fmt::format("keeping {} on {}, as before; --upgrade with --switch-index allows a move",
                    names_or_count(names), index));
  }
}

void IndexRouter::report_moves(const project::Lockfile& lock, Reporter& reporter) {
  std::map<std::pair<std::string, std::string>, Strings> moved;
  for (const auto& package : lock.packages) {
    const std::string& name = package.name;
    const project::LockedPackage* earlier = earlier_ ? earlier_->find(name) : nullptr;
    const project::UsedIndex to = project::index_of_package(lock.indexes, name);
    if (earlier == nullptr || earlier->is_direct() || !earlier->has_files() ||
        package.is_direct() || to.kind == project::UsedIndex::Kind::Unknown) {
      continue;
    }
    const project::UsedIndex from = project::index_of_package(earlier_->indexes, name);
    const bool stays =
        from.kind == project::UsedIndex::Kind::Unknown
            ? is_vendors_build(*earlier) || listings_.of(to, name).has_file(*earlier->only_file())
            : from.is_at(to.url);
    if (!stays) {
      moved[{from.display(), to.display()}].push_back(name);
    }
  }
  for (const auto& [way, names] : moved) {
    reporter.note(
        fmt::format("moving {} from {} to {}", names_or_count(names), way.first, way.second));
  }
}

// What a private package needs is likely to be private too, and elsewhere a stranger's.
void IndexRouter::refuse_new_dependencies(const project::Lockfile& lock,
                                          const project::UsedIndex& unreachable,
                                          const Strings& names) const {
  for (const auto& [owner, tie] : *ties_) {
    const project::LockedPackage* package = lock.find(owner);
    if (package == nullptr || !unreachable.is_at(tie.index.url)) {
      continue;
    }
    for (const auto& name : names) {
      if (contains(package->dependencies, name) && !contains(moves_.named, name)) {
        throw fault(
            fmt::format("{} now needs {}, and its index {} cannot be read", owner, name,
                        unreachable.display()),
            fmt::format("try again later, or install {} by name to get it from your other indexes",
                        name));
      }
    }
  }
}

void IndexRouter::report_unasked(const project::Lockfile& lock, Reporter& reporter) const {
  for (const auto& index : unreachable_) {
    Strings names;
    for (const auto& package : lock.packages) {
      if (package.has_files() && !package.is_direct() && may_supply(index, package.name) &&
          earlier_->find(package.name) == nullptr && !ties_->contains(package.name)) {
        names.push_back(package.name);
      }
    }
    refuse_new_dependencies(lock, index, names);
    if (!names.empty()) {
      reporter.warning(fmt::format("{} cannot be read, so it was not searched for {}",
                                   index.display(), join_prose(names)));
    }
  }
}

Strings IndexRouter::hints_for(const Unresolvable& conflict) const {
  Strings hints;
  for (const auto& [name, tie] : ties_.value_or(TiedPackages())) {
    if (!contains(conflict.packages(), name) || tie.reason == TiedPackage::Reason::Vendor ||
        tie.reason == TiedPackage::Reason::Current) {
      continue;
    }
    if (!tie.failure.empty()) {
      throw unreadable_index_error(name, tie);
    }
    hints.push_back(tie.reason == TiedPackage::Reason::Stated
                        ? fmt::format("{} is pinned to the index {}", name, tie.index.display())
                        : fmt::format("{} stays on {}, where it came from; {}", name,
                                      tie.index.display(), how_to_move(name)));
  }
  for (const auto& index : current_) {
    if (is_vendors_extra(index) && conflict.lacks_package()) {
      hints.push_back(
          fmt::format("{} serves only its vendor's packages; to get another package from it, pin "
                      "that package to it under [indexes.packages]",
                      index.display()));
    }
  }
  return hints;
}

}  // namespace sw::index
