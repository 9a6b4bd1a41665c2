#pragma once

// An index and a solver in memory, for testing the resolver without uv or a server.

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <mutex>
#include <set>

#include "index/package_index.hpp"
#include "index/solver.hpp"
#include "index/wheel_metadata.hpp"
#include "util/hash.hpp"
#include "util/ranges.hpp"

namespace sw::fakes {

class FakeIndex : public index::PackageIndex {
 public:
  static constexpr std::string_view kUsersIndex = "https://index.invalid/simple";

  net::Artifact publish(const std::string& name, const std::string& version,
                        const Strings& requirements = {}, std::string_view on = kUsersIndex) {
    const std::string file =
        fmt::format("{}-{}-py3-none-any.whl", replace_all(name, "-", "_"), version);
    net::Artifact wheel{.file_name = file,
                        .url = Url::parse(fmt::format("{}/{}", on, file)),
                        .hashes = {{"sha256", sha256_hex(file)}}};
    python::Metadata& metadata = metadata_[wheel.url.address()].emplace(
        python::Metadata{name, python::Version::parse(version)});
    std::ranges::transform(requirements, std::back_inserter(metadata.requirements),
                           python::Requirement::parse);
    pages_[{std::string(on), name}].files.push_back({wheel});
    return wheel;
  }

  std::vector<std::span<const index::IndexFile>> listings(const std::string& name) override {
    return {page(Url::parse(std::string(kUsersIndex)), name).files};
  }
  const Page& page(const Url& index, const std::string& name) override {
    const std::lock_guard looking(mutex_);
    Page& found = pages_[{index.address(), name}];
    found.status = found.files.empty() ? 404 : 200;
    return found;
  }
  const index::TiedPackage* find_tie(const std::string& /*name*/) override { return nullptr; }
  // The resolver's stubs are real files.
  const std::optional<python::Metadata>& metadata(const net::Artifact& wheel) override {
    const std::lock_guard looking(mutex_);
    auto& known = metadata_[wheel.url.address()];
    if (!known) {
      const net::Http http{net::NetworkSettings()};
      known = python::Metadata::parse(index::read_wheel_metadata(wheel, http).value(), "a stub");
    }
    return known;
  }

 private:
  std::mutex mutex_;
  std::map<std::pair<std::string, std::string>, Page> pages_;  // by the index and the package
  std::map<std::string, std::optional<python::Metadata>> metadata_;
};

// Backtracks through the wheels of a FakeIndex, preferred and newest first. It knows no extras.
class FakeSolver : public index::Solver {
 public:
  explicit FakeSolver(FakeIndex& index) : index_(index) {}

  index::Solution solve(const index::SolveRequest& request) const override {
    const std::lock_guard solving(mutex_);
    asked_.insert(request.digest());
    Chosen chosen;
    Trail trail;
    if (!search(request, request.requirements, chosen, trail)) {
      return {.conflict = index::SolveConflict{.steps = {"the fake solver found no solution"},
                                               .packages = trail.stuck_on}};
    }
    index::Solution solution;
    for (const auto& metadata : trail.tried) {
      if (!chosen.contains(metadata.name) ||
          metadata_of(chosen.at(metadata.name)).version != metadata.version) {
        const Strings needs = transformed(metadata.requirements, &python::Requirement::name);
        solution.abandoned[metadata.name].insert(needs.begin(), needs.end());
      }
    }
    for (const auto& [name, wheel] : chosen) {
      solution.packages[name].version = metadata_of(wheel).version;
      solution.packages[name].files = {
          .name = name, .version = metadata_of(wheel).version, .wheels = {wheel}};
      for (const auto& need : metadata_of(wheel).requirements) {
        if (chosen.contains(need.name)) {
          solution.packages[name].needs.push_back(need.name);
          solution.packages[need.name].required_by.push_back(name);
        }
      }
    }
    return solution;
  }

  std::string name_of(const python::Requirement& location,
                      const python::WheelPlatform& /*platform*/) const override {
    return metadata_of(wheel_at(location.url)).name;
  }
  Strings placeholders() const override { return {}; }
  // A request that is repeated counts once, since uv is not run for it again.
  std::size_t solves() const { return asked_.size(); }

 private:
  using Chosen = std::map<std::string, net::Artifact>;

  struct Trail {
    std::vector<python::Metadata> tried;
    Strings stuck_on;
  };

  static net::Artifact wheel_at(const std::string& url) {
    return {Url::parse(url).file_name(), Url::parse(url)};
  }
  const python::Metadata& metadata_of(const net::Artifact& wheel) const {
    return *index_.metadata(wheel);
  }

  std::vector<net::Artifact> candidates(const index::SolveRequest& request,
                                        const std::string& name) const {
    for (const auto& requirement : request.requirements) {
      if (requirement.name == name && !requirement.url.empty()) {
        return {wheel_at(requirement.url)};
      }
    }
    std::vector<net::Artifact> wheels = request.extra_wheels;
    std::ranges::transform(index_.listings(name).front(), std::back_inserter(wheels),
                           &index::IndexFile::artifact);
    std::erase_if(wheels, [&](const net::Artifact& wheel) {
      const python::Metadata& metadata = metadata_of(wheel);
      return metadata.name != name ||
             std::ranges::any_of(request.constraints, [&](const auto& text) {
               const python::Requirement constraint = python::Requirement::parse(text);
               return constraint.name == name && !constraint.specifier.admits(metadata.version);
             });
    });
    std::ranges::stable_sort(wheels, std::greater(), [&](const net::Artifact& wheel) {
      const python::Version& version = metadata_of(wheel).version;
      return std::pair(
          request.preferences.contains(name) && request.preferences.at(name) == version, version);
    });
    return wheels;
  }

  bool search(const index::SolveRequest& request, std::vector<python::Requirement> pending,
              Chosen& chosen, Trail& trail) const {
    if (pending.empty()) {
      return true;
    }
    const python::Requirement next = pending.front();
    pending.erase(pending.begin());
    if (contains(request.excluded, next.name)) {
      return search(request, pending, chosen, trail);
    }
    const bool is_chosen = chosen.contains(next.name);
    const std::vector<net::Artifact> wheels =
        is_chosen ? std::vector{chosen.at(next.name)} : candidates(request, next.name);
    for (const auto& wheel : wheels) {
      Chosen attempt = chosen;
      std::vector<python::Requirement> rest = pending;
      if (attempt.emplace(next.name, wheel).second) {
        std::ranges::copy(metadata_of(wheel).requirements, std::back_inserter(rest));
      }
      if (!next.specifier.admits(metadata_of(wheel).version)) {
        add_once(trail.stuck_on, next.name);
        continue;
      }
      trail.tried.push_back(metadata_of(wheel));
      if (search(request, rest, attempt, trail)) {
        chosen = attempt;
        return true;
      }
    }
    return false;
  }

  FakeIndex& index_;
  mutable std::mutex mutex_;
  mutable std::set<std::string> asked_;
};

}  // namespace sw::fakes
