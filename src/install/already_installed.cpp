#include "install/already_installed.hpp"

#include <algorithm>
#include <set>

namespace sw::install {
namespace {

bool asks_for_change(const ChangeOptions& options) {
  const KeepOptions& keep = options.keep;
  return options.upgrades_anything() || options.switch_index || options.without_dependencies ||
         options.require_hashes || keep.exact || keep.force || keep.reinstall ||
         !keep.reinstall_packages.empty();
}

bool is_plain(const python::Requirement& requirement) {
  return requirement.url.empty() && requirement.hashes.empty() &&
         requirement.config_settings.empty();
}

bool has_same_target(const target::Target& target, const EnvironmentRecord& record) {
  const auto values = [](target::TargetSpec spec) {
    spec.origins.clear();
    return spec.to_json();
  };
  return record.target() && values(*record.target()) == values(target.spec());
}

// A repair or --no-deps may have recorded them in any order.
bool has_same_requests(const resolve::Problem& problem, const EnvironmentRecord& record) {
  const Strings& recorded = record.as_lock().requests;
  return std::ranges::equal(problem.request_texts(), std::set(recorded.begin(), recorded.end()));
}

bool is_as_recorded(const EnvironmentState& state) {
  const auto is_installed = [&](const project::LockedPackage& entry) {
    const env::InstalledPackage* package = state.find(entry.name);
    return package != nullptr && package->is_ours() && !package->direct_url &&
           package->metadata.version == entry.version;
  };
  return state.record.builds().empty() && state.record.as_lock().external.empty() &&
         state.installed.size() == state.record.packages().size() &&
         std::ranges::all_of(state.record.packages(), is_installed);
}

// An earlier --no-deps may have left something out, and a package may no longer be needed.
bool is_all_that_is_needed(const resolve::Problem& problem, const EnvironmentState& state) {
  const python::MarkerEnvironment markers = problem.markers();
  std::vector<python::Requirement> needs;
  std::ranges::copy_if(problem.requests, std::back_inserter(needs), [&](const auto& request) {
    return python::marker_holds(request.marker, markers);
  });
  for (const auto& learned : state.record.as_lock().learned) {
    if (learned.is_added && !learned.is_for_build) {
      needs.push_back(learned.requirement);
    }
  }
  std::ranges::move(state.dependencies_of(needs, markers), std::back_inserter(needs));
  std::set<std::string> names;
  for (const auto& need : needs) {
    const env::InstalledPackage* package = state.find(need.name);
    if (package == nullptr || !is_plain(need) ||
        !need.specifier.admits(package->metadata.version)) {
      return false;
    }
    names.insert(need.name);
  }
  return names.size() == state.installed.size();
}

}  // namespace

bool is_already_installed(const resolve::Problem& problem, const ChangeOptions& options,
                          const EnvironmentState& state) {
  const auto is_met = [&](const python::Requirement& constraint) {
    const env::InstalledPackage* package = state.find(constraint.name);
    return package == nullptr ||
           (is_plain(constraint) && constraint.specifier.admits(package->metadata.version));
  };
  return !asks_for_change(options) && problem.settings.empty() &&
         !problem.file_rules.require_hashes && has_same_target(problem.target, state.record) &&
         has_same_requests(problem, state.record) && is_as_recorded(state) &&
         std::ranges::all_of(problem.constraints, is_met) && is_all_that_is_needed(problem, state);
}

}  // namespace sw::install
