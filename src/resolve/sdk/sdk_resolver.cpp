// Takes the requests for SDKs out of a problem, resolves the rest by itself, and then has
// search_series() try the CUDA series, that of the rest first. The first on which SdkSeriesSearch
// can choose every SDK wins, and the archives of the native ones are pinned in the lock.

#include "resolve/sdk/sdk_resolver.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <exception>

#include "build/sdk/redist.hpp"
#include "resolve/sdk/sdk_series.hpp"
#include "resolve/series_loop.hpp"

namespace sw::resolve {
namespace {

// An SDK may have builds for series that no framework has, and the catalog therefore lacks.
SeriesOptions sdk_series_options(const std::vector<SdkRequest>& sdk_requests,
                                 const Problem& problem, const catalog::Catalog& catalog,
                                 const SeriesFilter& of_stack, const project::Lockfile& earlier) {
  std::set<catalog::CudaSeries, std::greater<>> known(catalog.cuda_series().begin(),
                                                      catalog.cuda_series().end());
  bool has_earlier = false;
  for (const auto& sdk_request : sdk_requests) {
    has_earlier = has_earlier || earlier.find_build(sdk_request.name()) != nullptr;
    for (const auto& candidate : sdk_request.candidates) {
      const build::SdkRelease& release = candidate.release;
      const build::SdkWheels* wheels = candidate.wheels;
      has_earlier =
          has_earlier || (wheels != nullptr && problem.preferences.contains(wheels->package));
      if (release.cuda && (release.cudnn || std::ranges::count(known, release.cuda->major(),
                                                               &catalog::CudaSeries::cuda) == 0)) {
        known.insert(
            {release.cuda->major(), (release.cudnn ? *release.cudnn : python::Version()).major()});
      }
    }
  }
  const target::Target& target = problem.target;
  SeriesOptions options{.of_stack = of_stack,
                        .earlier = has_earlier ? earlier.cuda_series : std::nullopt};
  std::ranges::copy_if(known, std::back_inserter(options.allowed), [&](const auto& series) {
    return (!target.cuda || target.cuda->major() == series.cuda) &&
           (!target.cudnn || target.cudnn->major() == series.cudnn);
  });
  return options;
}

Conflict no_common_series(const std::vector<SdkRequest>& sdk_requests,
                          const std::vector<catalog::CudaSeries>& tried) {
  conflict::SplitSdkSeries split;
  Strings packages;
  for (const auto& sdk_request : sdk_requests) {
    std::vector<catalog::CudaSeries> own;
    std::ranges::copy_if(tried, std::back_inserter(own),
                         [&](const catalog::CudaSeries& each) { return sdk_request.is_on(each); });
    split.requests.push_back({sdk_request.display(), own});
    append(packages, sdk_request.packages());
  }
  return {split, {hint::Plain::LoosenOrChooseCuda}, packages};
}

// The lock tells what the user asked for, and not what was put to uv in its place.
void restore_requests(project::Lockfile& lock, const Problem& rest,
                      const std::vector<SdkRequest>& sdk_requests) {
  std::set<std::string> texts(lock.requests.begin(), lock.requests.end());
  for (const auto& sdk_request : sdk_requests) {
    for (const auto& request : sdk_request.requests) {
      texts.insert(python::Requirement{request.name, request.extras, request.specifier}.text());
    }
  }
  lock.requests.assign(texts.begin(), texts.end());
  lock.target = rest.target.spec();
}

}  // namespace

std::vector<SdkRequest> SdkResolver::take_sdk_requests(Problem& problem) const {
  std::vector<SdkRequest> sdk_requests;
  std::erase_if(problem.requests, [&](python::Requirement request) {
    const build::SdkProduct* native = sdks_.of_request(request);
    const build::SdkProduct* product =
        native != nullptr ? native : sdks_.of_python_package(request.name);
    if (product == nullptr) {
      return false;
    }
    request.name = native != nullptr ? native->name : request.name;
    const project::PackageSettings settings = problem.settings_for(request.name);
    if (native == nullptr && (!request.url.empty() || settings.skip || settings.from_source ||
                              problem.is_fixed(request.name))) {
      return false;
    }
    if (settings.skip) {
      return true;
    }
    const SdkRequest fresh{product, native == nullptr};
    const auto known = std::ranges::find(sdk_requests, fresh.name(), &SdkRequest::name);
    (known != sdk_requests.end() ? *known : sdk_requests.emplace_back(fresh))
        .requests.push_back(request);
    return true;
  });
  return sdk_requests;
}

build::SdkCache& SdkResolver::sdk_cache() {
  return sdk_cache_ ? *sdk_cache_
                    : sdk_cache_.emplace(with_.catalog, with_.cache, with_.http, with_.reporter);
}

void SdkResolver::require_within_reach(const SdkRequest& sdk_request, const SdkCandidate& candidate,
                                       const Problem& problem) const {
  const build::SdkRelease& release = candidate.release;
  const bool needs_login = candidate.from == SdkCandidate::From::Login;
  if (!needs_login && (candidate.from != SdkCandidate::From::Vendor || problem.vendor_indexes)) {
    return;
  }
  const std::string mirror = fmt::format("name a `mirror` under [packages.{}]", sdk_request.name());
  const std::string message = fmt::format(
      "{} {} comes from NVIDIA, {}", sdk_request.name(), release.version.text(),
      needs_login ? "which requires a login for it" : "and vendor indexes are switched off");
  if (release.is_manifest()) {
    throw bad_input(message, mirror + ", or an archive as its `source`");
  }
  throw bad_input(
      message, fmt::format("download {} from {}\nput it in {}/, or {}", release.file,
                           needs_login ? sdk_request.product->login_page : release.url->display(),
                           display_path(with_.project / SdkFinder::kDownloads), mirror));
}

project::LockedBuild SdkResolver::lock_sdk(const SdkRequest& sdk_request,
                                           const SdkCandidate& candidate, const Problem& problem,
                                           const catalog::CudaSeries& series) {
  const build::SdkRelease& release = candidate.release;
  project::LockedBuild build{.package = {.name = sdk_request.name(), .version = release.version},
                             .is_native = true};
  project::LockedSdk& sdk =
      build.sdk.emplace(project::LockedSdk{release.cuda, release.cudnn, sdk_request.extras()});
  const project::LockedBuild* earlier = with_.earlier.find_build(sdk_request.name());
  const std::vector<net::Artifact> before =
      earlier != nullptr && earlier->sdk ? earlier->sdk->archives : std::vector<net::Artifact>();
  const bool is_as_before = before.size() == 1 && before[0].file_name == release.file &&
                            earlier->package.version == release.version;
  // The file may have been deleted since, and still be in the cache.
  if (is_as_before && candidate.from == SdkCandidate::From::Login) {
    sdk.archives = before;
    return build;
  }
  if (with_.only_looking && !release.url) {
    with_.reporter.note(fmt::format("NVIDIA requires a login, so {} has to be put in {}/ first",
                                    release.file, SdkFinder::kDownloads));
    sdk.archives = {
        {release.file, Url::of_file(with_.project / SdkFinder::kDownloads / release.file)}};
    return build;
  }
  require_within_reach(sdk_request, candidate, problem);
  if (release.is_manifest()) {
    const build::RedistChoice choice = build::choose_from_redist(
        sdk_cache().read_manifest(release), release, *sdk_request.product,
        problem.settings_for(sdk_request.name()).sdk.value_or(project::SdkSettings()).components,
        with_.catalog.nvidia().redist_platform(
            problem.target.arch, problem.target.gpus.value_or(std::vector<gpu::Gpu>()),
            series.cuda),
        series.cuda);
    for (const auto& request : sdk_request.requests) {
      if (const auto pin = request.specifier.pin(); pin && !is_same_release(*pin, choice.version)) {
        throw incompatible(fmt::format("{} is asked for, and {} lists {}", sdk_request.display(),
                                       release.file, choice.version.text()),
                           "ask for that version");
      }
    }
    build.package.version = choice.version;
    sdk.cuda = choice.cuda;
    sdk.archives = choice.archives;
    return build;
  }
  net::Artifact& archive = sdk.archives.emplace_back(net::Artifact{release.file, *release.url});
  std::string& sha256 = hashes_[archive.url.address()];
  sha256 = release.sha256.empty() ? sha256 : release.sha256;
  // What a server gave once, it has to go on giving, and so has a mirror that takes its place.
  if (sha256.empty() && is_as_before && !fs::exists(archive.url.local_path().value_or(""))) {
    sha256 = before[0].sha256();
  }
  if (!sha256.empty()) {
    archive.hashes["sha256"] = sha256;
  } else if (!with_.only_looking) {
    sdk_cache().pin(build);
    sha256 = archive.sha256();
  }
  return build;
}

Resolution SdkResolver::resolve(Problem problem, const Solve& solve) {
  std::vector<SdkRequest> sdk_requests = take_sdk_requests(problem);
  if (sdk_requests.empty()) {
    return solve(problem);
  }
  index::PlatformIndex index(with_.index, problem.platform());
  const SdkFinder finder(problem, with_.catalog, index, with_.project);
  for (auto& sdk_request : sdk_requests) {
    const project::LockedBuild* earlier = with_.earlier.find_build(sdk_request.name());
    finder.survey(sdk_request, with_.keeps_earlier_files && earlier != nullptr && earlier->sdk
                                   ? earlier
                                   : nullptr);
  }
  SdkSeriesSearch search(problem, sdk_requests,
                         {with_.catalog, index, finder, with_.earlier, solve});
  std::vector<catalog::CudaSeries> tried;
  std::exception_ptr first_conflict;
  const auto try_series = [&](const catalog::CudaSeries& series) -> std::optional<SdkChoice> {
    tried.push_back(series);
    try {
      return search.try_series(series);
    } catch (const Error& conflict) {
      if (conflict.kind() != Error::Kind::Incompatible) {
        throw;
      }
      first_conflict = first_conflict ? first_conflict : std::current_exception();
      return std::nullopt;
    }
  };
  const auto take_newest = [&](const auto& group) -> std::optional<Resolution> {
    for (const SeriesFilter& each : group) {
      const catalog::CudaSeries series = each.value_or(catalog::CudaSeries());
      if (auto choice = try_series(series)) {
        project::Lockfile& lock = choice->resolution.lock;
        for (const auto& [sdk_request, candidate] : choice->native) {
          lock.builds.push_back(lock_sdk(*sdk_request, candidate, problem, series));
        }
        restore_requests(lock, problem, sdk_requests);
        return std::move(choice->resolution);
      }
    }
    return std::nullopt;
  };
  const SeriesOptions options = sdk_series_options(sdk_requests, problem, with_.catalog,
                                                   search.series_of_stack(), with_.earlier);
  if (auto resolution = search_series(options, problem.target, with_.catalog, take_newest)) {
    return std::move(*resolution);
  }
  if (first_conflict) {
    std::rethrow_exception(first_conflict);
  }
  throw ConflictError(no_common_series(sdk_requests, tried), problem.target);
}

}  // namespace sw::resolve
