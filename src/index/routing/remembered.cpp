// An index that is no longer given, but still supplies a package, is asked for new names as it was
// before. A private package's new dependency is likely to be private too.

#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <span>

#include "index/routing/index_router.hpp"
#include "util/hash.hpp"
#include "util/workers.hpp"

namespace sw::index {

void IndexRouter::remember_indexes(TiedPackages& ties) {
  using enum project::UsedIndex::Kind;
  const std::vector<project::UsedIndex> earlier =
      earlier_ ? earlier_->indexes : std::vector<project::UsedIndex>();
  const auto rank_in_lock = [&](const project::UsedIndex& index) {
    return std::ranges::find_if(
        build_indexes_, [&](const project::UsedIndex& each) { return each.is_at(index.url); });
  };
  asked_ = current_;
  unreachable_.clear();
  for (project::UsedIndex index : earlier) {
    const auto supplied = std::ranges::find_if(ties, [&](const auto& each) {
      return each.second.reason == TiedPackage::Reason::Earlier &&
             index.is_at(each.second.index.url);
    });
    if (supplied == ties.end() || !index.url || index.is_explicit ||
        find_current(index) != nullptr ||
        (index.kind == Default && is_new_option(current_.back()))) {
      continue;
    }
    index.packages.clear();
    if (index.kind == Default && settings_.vendor_at(*index.url) != nullptr) {
      index.kind = Extra;  // so that it serves only its vendor's packages
    }
    const auto comes_after = [&](const project::UsedIndex& each) {
      return &each == &asked_.back() ||
             (each.kind != Links && index.kind != Default && !is_new_option(each) &&
              rank_in_lock(each) >= rank_in_lock(index));
    };
    if (supplied->second.failure.empty()) {
      asked_.insert(std::ranges::find_if(asked_, comes_after), index);
    } else {
      unreachable_.push_back(index);
    }
  }
  if (asked_.size() == current_.size()) {
    return;
  }
  // No package that has an index already may move to a remembered one.
  Strings names;
  std::ranges::copy(std::views::keys(origins_), std::back_inserter(names));
  parallel_for(
      names.size(), [&](std::size_t i) { is_on_remembered_index(names[i]); }, kIndexLookups);
  for (auto& [name, tie] : ties) {
    tie.is_found_there = tie.is_found_there && !is_on_remembered_index(name);
    tie.constraints = rule_out_others(name, tie);
  }
  for (const auto& name : names) {
    if (const auto tie = ties.contains(name) ? std::nullopt : tie_to_current(name)) {
      ties[name] = *tie;
    }
  }
}

project::IndexChoice IndexRouter::with_remembered_indexes(project::IndexChoice choice) {
  const std::lock_guard reading(mutex_);
  if (asked_.size() > current_.size()) {
    choice.extra_indexes.clear();
    choice.find_links.clear();
    for (const auto& index : std::span(asked_).first(asked_.size() - 1)) {
      (index.kind == project::UsedIndex::Kind::Links ? choice.find_links : choice.extra_indexes)
          .push_back(*index.url);
    }
  }
  return choice;
}

bool IndexRouter::is_on_remembered_index(const std::string& name) {
  return std::ranges::any_of(asked_, [&](const project::UsedIndex& each) {
    return find_current(each) == nullptr && may_supply(each, name) &&
           !listings_.of(each, name).files.empty();
  });
}

// Keeps a package away from the remembered indexes, if one of those has it.
std::optional<TiedPackage> IndexRouter::tie_to_current(const std::string& name) {
  if (!is_on_remembered_index(name)) {
    return std::nullopt;
  }
  const auto first = std::ranges::find_if(current_, [&](const project::UsedIndex& each) {
    const IndexListings::Listing& listing = listings_.of(each, name);
    return may_supply(each, name) &&
           (!listing.files.empty() || (!listing.failure.empty() && !listing.is_forbidden));
  });
  TiedPackage tie = tie_to(first != current_.end() ? *first : current_.back(), name,
                           TiedPackage::Reason::Current);
  if (!tie.failure.empty()) {
    throw fault(
        fmt::format("{} cannot be queried for {}: {}", tie.index.display(), name, tie.failure),
        "check the index, proxy and certificate settings");
  }
  return tie;
}

// For a new name. uv would weigh a page of links against an index, and take the higher version.
std::optional<TiedPackage> IndexRouter::remembered_tie(const std::string& name) {
  for (const auto& index : asked_) {
    if (find_current(index) != nullptr || !may_supply(index, name) ||
        listings_.of(index, name).files.empty()) {
      continue;
    }
    if ((moves_.switch_index && contains(moves_.named, name)) || is_asked_to_move(name, index)) {
      return tie_to_current(name);
    }
    if (index.kind == project::UsedIndex::Kind::Links && has_own_files(index, name)) {
      return tie_to(index, name, TiedPackage::Reason::Earlier);
    }
  }
  return std::nullopt;
}

// Not so for a folder of downloads, which has the same files as an index.
bool IndexRouter::has_own_files(const project::UsedIndex& links, const std::string& name) {
  const project::UsedIndex* current = find_current(links);
  const auto& files = listings_.of(current != nullptr ? *current : links, name).files;
  return !files.empty() && std::ranges::none_of(files, [&](const IndexFile& each) {
    net::Artifact file = each.artifact;
    if (const auto path = file.url.local_path(); path && std::filesystem::exists(*path)) {
      file.hashes["sha256"] = to_hex(hash_file(*path));
    }
    return find_file(name, file, current) != nullptr;
  });
}

}  // namespace sw::index
