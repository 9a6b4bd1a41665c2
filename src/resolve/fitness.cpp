// A release fits if its own build does and if each GPU package that it requires has a release that
// fits, so judging recurses through requirements. Each verdict is remembered for its CUDA series.
// The facts of a build come from the catalog, but the pins on NVIDIA's libraries in its metadata
// outrank those.

#include "resolve/fitness.hpp"

#include <algorithm>

#include "util/fs/files.hpp"

namespace sw::resolve {
namespace {

std::optional<python::Requirement> first_demand_against(
    const std::vector<python::Requirement>& needs, const std::string& other,
    const python::Version& unwanted) {
  for (const auto& requirement : needs) {
    if (requirement.name == other && !requirement.specifier.admits(unwanted)) {
      return python::Requirement{.name = other, .specifier = requirement.specifier};
    }
  }
  return std::nullopt;
}

}  // namespace

std::vector<python::Requirement> Fitness::requirements(const std::string& name,
                                                       const python::Version& version,
                                                       const SeriesFilter& series) {
  const catalog::PackageFacts* package = catalog_.package(name);
  if (package != nullptr && package->role == catalog::PackageFacts::Role::Library) {
    return {};
  }
  const index::Release* release = index_.find(name, version);
  const auto& metadata = release != nullptr ? index_.metadata(*release) : std::nullopt;
  if (!metadata) {
    return {};
  }
  Strings extras = gpu_extras(name, series);
  for (const auto& request : problem_.requests) {
    if (request.name == name) {
      append(extras, request.extras);
    }
  }
  return metadata->requirements_for(problem_.markers().with_extras(extras));
}

bool Fitness::hides_variant(const std::string& name, const python::Version& version) const {
  const catalog::PackageFacts* package = catalog_.package(name);
  return package != nullptr && package->hides_variant(version, problem_.target.arch);
}

std::string Fitness::variant_of(const std::string& name, const python::Version& version) {
  std::string variant = version.local();
  const index::Release* release =
      hides_variant(name, version) ? index_.find(name, version) : nullptr;
  if (release != nullptr && release->wheel) {
    variant = fs::path(release->wheel->url.address()).parent_path().filename();
  }
  return catalog::is_vendor_suffix(variant) ? variant : "";
}

catalog::BuildFacts Fitness::facts(const std::string& name, const python::Version& version) {
  const catalog::PackageFacts* package = catalog_.package(name);
  if (package == nullptr || !package->companion_of.empty()) {
    return {};
  }
  const std::string& arch = problem_.target.arch;
  const python::Version build =
      version.local().empty() ? version.with_local(variant_of(name, version)) : version;
  return with_stated_facts(known_facts(*package, build, arch),
                           requirements(name, version, kAnySeries), catalog_, arch);
}

std::optional<Reason> Fitness::judge_facts(const std::string& name,
                                           const catalog::BuildFacts& build,
                                           const SeriesFilter& series) const {
  const project::PackageSettings settings = problem_.settings_for(name);
  if (settings.cxx11_abi && build.cxx11_abi && settings.cxx11_abi != build.cxx11_abi) {
    return Reason{cause::OtherCxxAbi{*build.cxx11_abi}};
  }
  target::Target target = problem_.target;
  target.gpus = settings.gpus && target.wants_gpu() ? settings.gpus : target.gpus;
  return judge_build(build, target, series, catalog_);
}

std::optional<Reason> Fitness::judge_alone(const std::string& name, const python::Version& version,
                                           const SeriesFilter& series) {
  for (const auto& rejection : problem_.rejected) {
    if (rejection.covers(name, version)) {
      return rejection.reason;
    }
  }
  const index::Release* release = index_.find(name, version);
  const bool has_wheel = release != nullptr && release->wheel;
  if (has_wheel && problem_.use_check_results) {
    if (auto reason = memory_.recall(release->wheel->sha256())) {
      return reason;
    }
  }
  const catalog::BuildFacts build = facts(name, version);
  const Strings extras = gpu_extras(name, series);
  if (!build.cuda && has_wheel && series && !extras.empty()) {
    const auto& metadata = index_.metadata(*release);
    if (metadata && !contains(metadata->extras, extras.front())) {
      return Reason{cause::NoBuildForCuda{series->cuda}};
    }
  }
  return judge_facts(name, build, series);
}

std::optional<Reason> Fitness::judge_requirement(const python::Requirement& requirement,
                                                 CudaMajor cuda_major, const SeriesFilter& series) {
  const std::string& name = requirement.name;
  std::optional<Reason> nearest_miss;
  for (const auto& release : index_.releases(name)) {
    const python::Version& version = release.version;
    if (!release.wheel || !requirement.specifier.admits(version) ||
        (is_below_minimum(name, version) && !requirement.specifier.pin())) {
      continue;
    }
    const auto reason = judge(name, version, series);
    const auto other = reason ? fitting_build(name, version, series) : std::nullopt;
    const auto own_cuda = other ? facts(name, version).cuda : std::nullopt;
    const auto other_cuda = other ? facts(name, *other).cuda : std::nullopt;
    const bool crosses_major = own_cuda && other_cuda && own_cuda->major() != other_cuda->major();
    if (!reason || (other && (cuda_major != CudaMajor::Same || !crosses_major))) {
      return std::nullopt;
    }
    if (!nearest_miss) {
      nearest_miss = reason;
      nearest_miss->through.insert(nearest_miss->through.begin(), {name, version});
    }
  }
  return nearest_miss;
}

std::optional<Reason> Fitness::judge(const std::string& name, const python::Version& version,
                                     const SeriesFilter& series) {
  // Entered as fitting while it is judged, which also ends any cycle of requirements.
  const auto [entry, is_new] = verdicts_.try_emplace({name, version, series});
  if (!is_new) {
    return entry->second;
  }
  auto reason = judge_alone(name, version, series);
  const bool whole_fleet = !problem_.settings_for(name).gpus;
  for (const auto& requirement : requirements(name, version, series)) {
    if (!reason && whole_fleet && catalog_.package(requirement.name) != nullptr &&
        !problem_.is_fixed(requirement.name)) {
      const bool is_compiled = is_compiled_against(name, version, requirement.name);
      reason =
          judge_requirement(requirement, is_compiled ? CudaMajor::Same : CudaMajor::Any, series);
    }
  }
  return entry->second = reason;
}

std::vector<python::Version> Fitness::vendor_builds(const std::string& name,
                                                    const python::Version& release,
                                                    const SeriesFilter& series) {
  const catalog::PackageFacts* package = catalog_.package(name);
  if (package == nullptr || catalog_.vendor_of(name) == nullptr) {
    return {};
  }
  std::vector<const catalog::BuildFacts*> rows = package->variants(release, problem_.target.arch);
  std::ranges::stable_sort(rows, std::greater(), &catalog::BuildFacts::cuda);
  std::vector<python::Version> builds;
  for (const catalog::BuildFacts* row : rows) {
    const python::Version build = release.with_local(row->variant);
    const bool is_rejected = std::ranges::any_of(
        problem_.rejected, [&](const Rejection& each) { return each.covers(name, build); });
    if (!row->is_default && !is_rejected && row->cpu_only == problem_.target.is_cpu_only() &&
        !judge_facts(name, known_facts(*package, build, problem_.target.arch), series)) {
      builds.push_back(build);
    }
  }
  return builds;
}

Strings Fitness::vendor_variants(const python::Requirement& requirement) const {
  const catalog::PackageFacts* package = catalog_.package(requirement.name);
  const auto pin = requirement.specifier.pin(true);
  Strings variants;
  if (package == nullptr || !problem_.target.gpus) {
    return variants;
  }
  for (const auto& row : package->builds) {
    if (!row.variant.empty() && !contains(variants, row.variant) &&
        row.arch.value_or(problem_.target.arch) == problem_.target.arch &&
        (!pin || row.versions.admits(*pin)) && row.cpu_only == problem_.target.is_cpu_only() &&
        !judge_facts(requirement.name, row, kAnySeries)) {
      variants.push_back(row.variant);
    }
  }
  return variants;
}

std::optional<python::Version> Fitness::fitting_build(const std::string& name,
                                                      const python::Version& version,
                                                      const SeriesFilter& series) {
  if (!judge(name, version, series)) {
    return version;
  }
  const auto builds = problem_.vendor_indexes ? vendor_builds(name, version, series)
                                              : std::vector<python::Version>();
  return builds.empty() ? std::nullopt : std::optional(builds.front());
}

bool Fitness::contradicts_a_pin(const std::string& name, const python::Version& version) {
  const std::vector<python::Requirement> needs = requirements(name, version, kAnySeries);
  return std::ranges::any_of(problem_.requests, [&](const python::Requirement& request) {
    const auto pin = request.specifier.pin();
    return pin && first_demand_against(needs, request.name, *pin) &&
           first_demand_against(needs, request.name, pin->with_local(version.local()));
  });
}

bool Fitness::lacks_its_framework(const std::string& name, const python::Version& version,
                                  const SeriesFilter& series) {
  const catalog::PackageFacts* package = catalog_.package(name);
  if (package == nullptr || problem_.is_fixed(package->companion_of) ||
      problem_.left_out.contains(package->companion_of)) {
    return false;
  }
  const std::string& framework = package->companion_of;
  return std::ranges::any_of(package->pairs, [&](const auto& pair) {
    const python::Specifier& needs = pair.second;
    const auto is_installed = [&](const python::Metadata& each) {
      return each.name == framework && needs.admits(each.version);
    };
    const auto fits = [&](const index::Release& each) {
      return needs.admits(each.version) && fitting_build(framework, each.version, series);
    };
    if (!pair.first.admits(version) || std::ranges::any_of(problem_.installed, is_installed)) {
      return false;
    }
    // The index says nothing about a framework that comes from elsewhere.
    const std::vector<index::Release> releases = candidates(framework);
    const bool has_url = std::ranges::any_of(problem_.requests, [&](const auto& request) {
      return request.name == framework && !request.url.empty();
    });
    return !has_url && !releases.empty() && std::ranges::none_of(releases, fits);
  });
}

std::optional<python::Version> Fitness::newest_fitting(const std::string& name,
                                                       const SeriesFilter& series) {
  std::optional<python::Version> last_resort;
  const std::vector<index::Release> releases = candidates(name);
  for (const auto& release : releases) {
    const auto build = fitting_build(name, release.version, series);
    if (build && !build->is_prerelease() && !release.yanked &&
        !contradicts_a_pin(name, release.version) &&
        !lacks_its_framework(name, release.version, series)) {
      return build;
    }
    last_resort = last_resort ? last_resort : build;
    if (&release == &releases.front()) {
      prefetch(name, releases);
    }
  }
  return last_resort;
}

bool Fitness::is_compiled_against(const std::string& name, const python::Version& version,
                                  const std::string& framework) {
  const catalog::PackageFacts* package = catalog_.package(name);
  const index::Release* release = index_.find(name, version);
  if ((package != nullptr && package->companion_of == framework) || release == nullptr ||
      !release->wheel || !version.local().empty() ||
      python::WheelName::try_parse(release->wheel->file_name)->is_pure()) {
    return false;
  }
  return std::ranges::any_of(requirements(name, version, kAnySeries),
                             [&](const python::Requirement& each) {
                               return each.name == framework && each.specifier.pin(true);
                             });
}

std::optional<python::Requirement> Fitness::demand_against(const std::string& name,
                                                           const python::Version& version,
                                                           const std::string& other,
                                                           const python::Version& unwanted) {
  return first_demand_against(requirements(name, version, kAnySeries), other, unwanted);
}

Strings Fitness::gpu_extras(const std::string& name, const SeriesFilter& series) const {
  const catalog::PackageFacts* package = catalog_.package(name);
  if (package == nullptr || !problem_.target.wants_gpu()) {
    return {};
  }
  for (const auto& request : problem_.requests) {
    for (const auto& extra : request.extras) {
      if (request.name == name && matches_any_glob(package->gpu_extras_unless, extra)) {
        return {};
      }
    }
  }
  Strings extras;
  for (const auto& extra : package->gpu_extras) {
    if (series || !contains(extra, "{cuda}")) {
      extras.push_back(replace_all(extra, "{cuda}",
                                   std::to_string(series.value_or(catalog::CudaSeries()).cuda)));
    }
  }
  return extras;
}

bool Fitness::is_below_minimum(const std::string& name, const python::Version& version) const {
  const catalog::PackageFacts* package = catalog_.package(name);
  return package != nullptr && package->min_version && version < *package->min_version;
}

std::vector<index::Release> Fitness::candidates(const std::string& name) {
  std::vector<index::Release> found;
  std::ranges::copy_if(index_.releases(name), std::back_inserter(found),
                       [&](const index::Release& each) {
                         return each.wheel && problem_.admits(name, each.version);
                       });
  const auto is_old = [&](const index::Release& each) {
    return is_below_minimum(name, each.version);
  };
  // The minimum version gives way to a request that allows nothing above it.
  if (!std::ranges::all_of(found, is_old)) {
    std::erase_if(found, is_old);
  }
  return found;
}

void Fitness::prefetch(const std::string& name, const std::vector<index::Release>& releases) const {
  const catalog::PackageFacts* package = catalog_.package(name);
  if (package == nullptr || package->role != catalog::PackageFacts::Role::Library) {
    index_.prefetch(releases);
  }
}

}  // namespace sw::resolve
