#include "resolve/line_search.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace sw {
namespace {

bool needs_gpu_package(const Solution& solution, const std::string& name, const Catalog& catalog) {
  return std::ranges::any_of(solution.dependencies_of(name),
                             [&](const auto& each) { return catalog.package(each) != nullptr; });
}

}  // namespace

LineSearch::LineSearch(const Resolving& resolving, const Terms& terms, const Solution& unpinned,
                       const MisfitMemory& memory)
    : with_(resolving),
      terms_(terms),
      unpinned_(unpinned),
      memory_(memory),
      menu_(resolving, terms),
      plan_(unpinned) {
  for (const auto& rejection : with_.problem.rejected) {
    watched_.insert(rejection.package);
  }
  // Saves rounds of solving; libraries differ from line to line, so they wait until they appear.
  watch_new_packages();
  std::erase_if(watched_,
                [&](const auto& name) { return layer_of(name, with_.catalog) == Layer::Library; });
  replan();
}

void LineSearch::add_floor(const std::string& name, SolveRequest& request) {
  const PackageFacts* package = with_.catalog.package(name);
  if (package == nullptr || !package->floor) {
    return;
  }
  const auto unhindered = unpinned_.version_of(name);
  const auto candidates = with_.fitness.candidates(name);
  const bool is_wanted_old = (unhindered && *unhindered < *package->floor) ||
                             (!candidates.empty() && candidates.front().version < *package->floor);
  if (!is_wanted_old) {
    request.constraints.push_back(fmt::format("{}>={}", name, package->floor->text()));
  }
}

SolveRequest LineSearch::build_request() {
  SolveRequest request = with_.solver.base();
  request.constraints.insert(request.constraints.end(), bans_.begin(), bans_.end());
  for (const auto& [name, requirement] : additions_) {
    request.requirements.push_back(requirement);
  }
  for (const auto& [name, package] : with_.catalog.packages()) {
    if (terms_.line && package.cuda_major && package.cuda_major != terms_.line->cuda &&
        with_.problem.find_kept(name) == nullptr) {
      request.constraints.push_back(name + "<0");
    }
  }
  for (const auto& name : watched_) {
    add_floor(name, request);
    menu_.offer(name, request);
  }
  return request;
}

void LineSearch::replan() {
  constexpr int kMostRounds = 60;
  for (int round = 0; round < kMostRounds; ++round) {
    request_ = build_request();
    plan_ = with_.solver.solve(request_);
    if (!plan_.found() || !(complete_frameworks() || watch_new_packages() || align_followers() ||
                            withdraw_misfits() || spare_compiled_dependents() || ban_escapes())) {
      return;
    }
  }
  plan_ = {.conflict = fmt::format("no fitting combination turned up in {} rounds", kMostRounds)};
}

bool LineSearch::watch_new_packages() {
  bool matters = false;
  for (const auto& [name, package] : plan_.packages) {
    if (with_.catalog.package(name) == nullptr || !package.version ||
        with_.problem.find_kept(name) != nullptr || !watched_.insert(name).second) {
      continue;
    }
    matters = matters || layer_of(name, with_.catalog) != Layer::Library ||
              with_.fitness.judge(name, *package.version, terms_);
  }
  return matters;
}

bool LineSearch::complete_frameworks() {
  const std::size_t before = additions_.size();
  for (const auto& [name, package] : plan_.packages) {
    const PackageFacts* facts = with_.catalog.package(name);
    if (facts == nullptr || with_.problem.find_kept(name) != nullptr) {
      continue;
    }
    if (!facts->follows.empty() && !plan_.packages.contains(facts->follows) &&
        !contains(request_.excluded, facts->follows)) {
      additions_[facts->follows] = {.name = facts->follows};
    }
    // One framework may use another as a mere library, as old TensorFlow does with JAX.
    const bool is_wanted_for_itself =
        std::ranges::find(with_.problem.requests, name, &Requirement::name) !=
            with_.problem.requests.end() ||
        std::ranges::any_of(package.required_by, [&](const auto& each) {
          return with_.catalog.package(each) == nullptr;
        });
    const Strings extras = with_.fitness.gpu_extras(name, terms_);
    if (is_wanted_for_itself && !extras.empty()) {
      additions_[name] = {.name = name, .extras = extras};
    }
  }
  return additions_.size() != before;
}

bool LineSearch::align_followers() {
  bool changed = false;
  for (const auto& [name, package] : plan_.packages) {
    const PackageFacts* facts = with_.catalog.package(name);
    const auto followed = facts != nullptr ? plan_.version_of(facts->follows) : std::nullopt;
    if (!followed || !package.version || !watched_.contains(name)) {
      continue;
    }
    const std::string variant = is_vendor_suffix(followed->local()) ? followed->local() : "";
    const bool is_news = menu_.set_variant(facts->follows, variant);
    if (package.version->local() != variant) {
      if (!is_news && !changed) {
        bans_.push_back(fmt::format("{}!={}", name, package.version->without_local().text()));
      }
      changed = true;
    }
    for (const auto& [versions, needs] : facts->pairs) {
      if (versions.admits(*package.version) && !needs.admits(*followed)) {
        bans_.push_back(fmt::format("{}!={}", name, package.version->without_local().text()));
        changed = true;
      }
    }
  }
  return changed;
}

// uv falls back to a release's plain build when the build on the menu conflicts with something.
bool LineSearch::withdraw_misfits() {
  for (const auto& name : watched_) {
    const auto version = plan_.version_of(name);
    if (version && (with_.fitness.judge_alone(name, *version, terms_) ||
                    menu_.withdrawn().contains({name, *version}))) {
      bans_.push_back(fmt::format("{}!={}", name, version->text()));
      return true;
    }
  }
  return false;
}

bool LineSearch::spare_compiled_dependents() {
  for (const auto& [name, package] : plan_.packages) {
    if (!package.version || !menu_.is_stub(name, *package.version)) {
      continue;
    }
    for (const auto& parent : package.required_by) {
      const auto version = plan_.version_of(parent);
      if (!version || !with_.fitness.is_compiled_against(parent, *version, name)) {
        continue;
      }
      if (with_.problem.target.is_cpu_only()) {
        menu_.withdraw(name, *package.version, fmt::format("lacks what {} links to", parent));
        return true;
      }
      if (with_.fitness.judge(parent, *version, terms_) && watched_.insert(parent).second) {
        return true;
      }
    }
  }
  return false;
}

// Told that a framework is not to be had, uv gladly goes back to a release so old that it does not
// ask for one. That is no answer to what the user meant.
bool LineSearch::ban_escapes() {
  for (const auto& [name, package] : plan_.packages) {
    const auto unhindered = unpinned_.version_of(name);
    const bool went_back = package.version && unhindered && *package.version < *unhindered;
    if (went_back && with_.catalog.package(name) == nullptr &&
        needs_gpu_package(unpinned_, name, with_.catalog) &&
        !needs_gpu_package(plan_, name, with_.catalog)) {
      // One such release may be a slip. With a second, all that are older go too.
      const char* comparison = escaped_.insert(name).second ? "!=" : ">";
      bans_.push_back(name + comparison + package.version->without_local().text());
      return true;
    }
  }
  return false;
}

bool LineSearch::withdraw_unusable_files(const std::vector<LockedPackage>& packages) {
  Strings hashes;
  for (const auto& package : packages) {
    std::ranges::transform(package.wheels, std::back_inserter(hashes), &Artifact::sha256);
  }
  bool changed = false;
  for (const auto& package : packages) {
    const std::string& name = package.name;
    if (package.is_direct() || with_.solver.is_installed(name, *package.version) ||
        contains(request_.from_source, name)) {
      continue;
    }
    if (package.wheels.empty()) {
      // uv solved for a later glibc than the target's.
      for (const auto& release : with_.index.releases(name)) {
        if (!release.wheel && release.version != *package.version) {
          bans_.push_back(fmt::format("{}!={}", name, release.version.text()));
        }
      }
      bans_.push_back(fmt::format("{}!={}", name, package.version->text()));
      changed = true;
    } else if (const auto reason = memory_.recall(package.wheels[0].sha256(), hashes)) {
      menu_.withdraw(name, *package.version, *reason);
      watched_.insert(name);
      return true;
    }
  }
  return changed;
}

bool LineSearch::needs_vendor() const {
  return std::ranges::any_of(plan_.packages, [&](const auto& entry) {
    return entry.second.version && menu_.is_stub(entry.first, *entry.second.version);
  });
}

std::optional<std::vector<LockedPackage>> LineSearch::settle() {
  if (needs_vendor()) {
    for (const auto& [name, package] : plan_.packages) {
      if (package.version && menu_.is_stub(name, *package.version)) {
        menu_.ask_vendor(name, *package.version);
      }
    }
  } else if (auto packages = with_.solver.lock(request_, plan_);
             !withdraw_unusable_files(packages)) {
    return packages;
  }
  replan();
  return std::nullopt;
}

}  // namespace sw
