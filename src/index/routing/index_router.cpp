// The ties that users state, and those of vendors' packages.

#include "index/routing/index_router.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "util/ranges.hpp"
#include "util/workers.hpp"

namespace sw::index {

IndexRouter::IndexRouter(const Uv& uv, std::shared_ptr<PageCache> pages)
    : settings_(uv.settings()), listings_(uv, std::move(pages)) {
  using enum project::UsedIndex::Kind;
  const project::IndexChoice all = settings_.all();
  const project::IndexChoice& named = settings_.named;
  const auto add = [&](project::UsedIndex::Kind kind, const Url& url,
                       const std::vector<Url>& named_urls) {
    current_.push_back(
        {kind, url, std::ranges::count(named_urls, url.address(), &Url::address) > 0});
  };
  for (const auto& url : all.find_links) {
    add(Links, url, named.find_links);
  }
  if (!all.no_index) {
    for (const auto& url : all.extra_indexes) {
      add(Extra, url, named.extra_indexes);
    }
    current_.push_back({Default, all.default_index, named.default_index.has_value()});
  }
  asked_ = current_;
}

void IndexRouter::keep_indexes_of(const project::Lockfile& earlier, MoveOptions moves,
                                  OtherLocks others) {
  const std::lock_guard changing(mutex_);
  if (!earlier_) {
    earlier_ = project::Lockfile{.packages = earlier.packages};
    earlier_->indexes = build_indexes_ = earlier.indexes;
    others_ = std::move(others);
    moves_ = std::move(moves);
    looked_up_.clear();
    ties_.reset();
    for (auto* names : {&moves_.named, &moves_.upgraded}) {
      std::ranges::transform(*names, names->begin(), python::normalize_name);
    }
  }
}

const project::UsedIndex* IndexRouter::find_current(const project::UsedIndex& index) const {
  return find_where(current_,
                    [&](const project::UsedIndex& each) { return index.is_at(each.url); });
}

bool IndexRouter::is_vendors_extra(const project::UsedIndex& index) const {
  return index.kind == project::UsedIndex::Kind::Extra &&
         settings_.vendor_at(*index.url) != nullptr;
}

bool IndexRouter::may_supply(const project::UsedIndex& index, const std::string& name) const {
  return !is_vendors_extra(index) || settings_.vendor_at(*index.url)->publishes(name);
}

TiedPackage IndexRouter::tie_to(const project::UsedIndex& index, const std::string& name,
                                TiedPackage::Reason reason) {
  // The user's own setting has the credentials and the token.
  const project::UsedIndex* current =
      reason == TiedPackage::Reason::Earlier ? find_current(index) : nullptr;
  TiedPackage tie{reason, current != nullptr ? *current : index};
  const IndexListings::Listing& listing = listings_.of(tie.index, name);
  tie.files = listing.files;
  tie.failure = listing.failure;
  tie.is_found_there = !tie.files.empty() && is_first_to_have(tie.index, name);
  // A default index may be a mirror, which lacks the vendors' builds just as the public one does.
  tie.allows_vendor_builds =
      reason != TiedPackage::Reason::Stated && (index.kind == project::UsedIndex::Kind::Default ||
                                                settings_.vendor_at(*index.url) != nullptr);
  if (reason != TiedPackage::Reason::Vendor) {
    tie.constraints = rule_out_others(name, tie);
  }
  return tie;
}

bool IndexRouter::is_first_to_have(const project::UsedIndex& index, const std::string& name) {
  const project::UsedIndex* own = find_current(index);
  const auto is_given_to_uv = [&](const project::UsedIndex& each) {
    return each.kind != project::UsedIndex::Kind::Links && !is_vendors_extra(each);
  };
  return own != nullptr && is_given_to_uv(*own) && !settings_.uv.merge_indexes &&
         !is_on_remembered_index(name) &&
         std::none_of(std::as_const(current_).data(), own, [&](const project::UsedIndex& each) {
           return is_given_to_uv(each) && !listings_.of(each, name).files.empty();
         });
}

// uv adds pages of links to whichever index it uses, and with an `unsafe` strategy every index.
Strings IndexRouter::rule_out_others(const std::string& name, const TiedPackage& tie) {
  std::set<python::Version> own;
  for (const auto& file : tie.files) {
    if (const auto version = version_of_file(file.artifact.file_name, name)) {
      own.insert({*version, version->without_local()});
    }
  }
  if (const project::LockedPackage* earlier = earlier_ ? earlier_->find(name) : nullptr;
      earlier != nullptr && earlier->version && tie.reason == TiedPackage::Reason::Earlier) {
    own.insert({*earlier->version, earlier->version->without_local()});
  }
  Strings constraints;
  for (const auto& index : asked_) {
    if (index.kind != project::UsedIndex::Kind::Links && !settings_.uv.merge_indexes) {
      continue;
    }
    for (const auto& file : listings_.of(index, name).files) {
      const auto version = version_of_file(file.artifact.file_name, name);
      if (version && !own.contains(*version)) {
        add_once(constraints, fmt::format("{}!={}", name, version->text()));
      }
    }
  }
  return constraints;
}

TiedPackages IndexRouter::stated_ties() {
  settings_.require_complete();
  const project::IndexChoice all = settings_.all();
  std::vector<const project::IndexTie*> holding;
  TiedPackages ties;
  for (const auto& tie : all.ties) {
    const bool holds = markers_ ? python::marker_holds(tie.marker, *markers_) : tie.marker.empty();
    if (holds && !all.no_index && ties.try_emplace(tie.package).second) {
      holding.push_back(&tie);
    }
  }
  const auto read = [&](std::size_t i) {
    const project::IndexTie& tie = *holding[i];
    const auto kind =
        tie.is_flat ? project::UsedIndex::Kind::Links : project::UsedIndex::Kind::Extra;
    ties.at(tie.package) = tie_to({.kind = kind, .url = tie.url, .is_explicit = true}, tie.package,
                                  TiedPackage::Reason::Stated);
  };
  parallel_for(holding.size(), read, kIndexLookups);
  return ties;
}

const TiedPackages& IndexRouter::for_solving() {
  const std::lock_guard preparing(mutex_);
  if (ties_) {
    return *ties_;
  }
  add_other_locks();
  TiedPackages ties = stated_ties();
  std::vector<const project::LockedPackage*> packages;
  if (earlier_) {
    for (const auto& package : earlier_->packages) {
      if (!package.is_direct() && package.has_files() && !ties.contains(package.name)) {
        packages.push_back(&package);
      }
    }
  }
  std::vector<Origin> origins(packages.size());
  parallel_for(
      packages.size(), [&](std::size_t i) { origins[i] = trace_origin(*packages[i]); },
      kIndexLookups);
  for (std::size_t i = 0; i < packages.size(); ++i) {
    origins_[packages[i]->name] = origins[i].index;
    if (origins[i].tie) {
      ties[packages[i]->name] = *origins[i].tie;
    }
  }
  remember_indexes(ties);
  return ties_.emplace(std::move(ties));
}

TiedPackages IndexRouter::for_requests(const Strings& names) {
  const std::lock_guard copying(mutex_);
  add_packages(names);
  return *ties_;
}

const TiedPackage* IndexRouter::find_tie(const std::string& name) {
  const std::lock_guard looking(mutex_);
  add_packages({name});
  return ties_->contains(name) ? &ties_->at(name) : nullptr;
}

// uv is not given a vendor's extra index, so this does the look-up that it would have done.
std::optional<TiedPackage> IndexRouter::vendor_tie(const std::string& name) {
  const auto is_its_vendor = [&](const project::UsedIndex& index) {
    return is_vendors_extra(index) && may_supply(index, name);
  };
  if (std::ranges::none_of(asked_, is_its_vendor)) {
    return std::nullopt;
  }
  for (const auto& index : asked_) {
    if (index.kind != project::UsedIndex::Kind::Extra || !may_supply(index, name)) {
      continue;
    }
    const IndexListings::Listing& listing = listings_.of(index, name);
    if (!listing.failure.empty() && !listing.is_forbidden) {
      throw fault(
          fmt::format("{} cannot be queried for {}: {}", index.display(), name, listing.failure),
          "check the index, proxy and certificate settings");
    }
    if (!listing.files.empty()) {
      return is_its_vendor(index) ? std::optional(tie_to(index, name, TiedPackage::Reason::Vendor))
                                  : std::nullopt;
    }
  }
  return std::nullopt;
}

bool IndexRouter::add_packages(const Strings& names) {
  const std::lock_guard adding(mutex_);
  const std::size_t before = for_solving().size();
  if (asked_.size() == current_.size() &&
      std::ranges::all_of(
          current_, [&](const project::UsedIndex& each) { return !is_vendors_extra(each); })) {
    return false;
  }
  for (Strings pending = names; !pending.empty();) {
    std::erase_if(pending, [&](const std::string& name) {
      return name.empty() || !looked_up_.insert(name).second;
    });
    std::vector<std::optional<TiedPackage>> found(pending.size());
    std::vector<Strings> needs(pending.size());
    // uv would go back to an older release rather than report a requirement that it cannot find.
    const auto look_up = [&](std::size_t i) {
      const std::string& name = pending[i];
      found[i] = ties_->contains(name) ? ties_->at(name) : remembered_tie(name);
      found[i] = found[i] ? found[i] : vendor_tie(name);
      if (found[i] && is_vendors_extra(found[i]->index)) {
        needs[i] = listings_.requirements_of_newest({found[i]->files});
      }
    };
    parallel_for(pending.size(), look_up, kIndexLookups);
    Strings next;
    for (std::size_t i = 0; i < pending.size(); ++i) {
      if (found[i]) {
        ties_->try_emplace(pending[i], *found[i]);
      }
      append(next, needs[i]);
    }
    pending = next;
  }
  return ties_->size() > before;
}

}  // namespace sw::index
