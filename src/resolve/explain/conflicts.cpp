#include <fmt/format.h>

#include <map>

#include "resolve/conflict.hpp"
#include "resolve/explain/reasons.hpp"
#include "util/ranges.hpp"

namespace sw::resolve {
namespace {

std::string target_phrase(const target::Target& target) {
  if (!target.wants_gpu()) {
    return "this target";
  }
  const Strings gpus = transformed(*target.gpus, &gpu::Gpu::name);
  return join_prose(gpus) + (target.driver ? " on driver " + target.driver->text() : "");
}

std::string release_sentence(const Rejection& release) {
  return fmt::format("{} {} {}", release.package, release.version.text(), describe(release.reason));
}

Strings series_names(const std::vector<catalog::CudaSeries>& all_series) {
  return transformed(all_series, &catalog::CudaSeries::display);
}

// There is one line for each reason, with all the versions that it rules out.
Strings lines_by_reason(const std::vector<Rejection>& releases) {
  std::vector<project::Rejection> entries;
  for (const auto& release : releases) {
    const std::string sentence = describe(release.reason);
    const auto found = std::ranges::find(entries, sentence, &project::Rejection::reason);
    project::Rejection& entry = found != entries.end()
                                    ? *found
                                    : entries.emplace_back(project::Rejection{.reason = sentence});
    add_once(entry.versions, release.version.text());
  }
  constexpr std::size_t kMostReasons = 8;
  entries.resize(std::min(entries.size(), kMostReasons));
  return transformed(entries, &project::Rejection::display);
}

// Each gives a headline, and then the lines that support it.
struct ConflictWording {
  const target::Target& target;

  Strings operator()(const conflict::Unsatisfiable& why) const {
    return concatenated({"these requirements cannot be met together"}, why.steps);
  }

  Strings operator()(const conflict::NoSeries& why) const {
    Strings lines = {"no CUDA release fits this target"};
    for (const auto& reason : why.reasons) {
      add_once(lines, describe_for_series(reason));
    }
    return lines;
  }

  Strings operator()(const conflict::UnfitRequest& why) const {
    Strings lines = {
        fmt::format("{} does not fit {}", why.request.display(), target_phrase(target))};
    std::ranges::transform(why.ends, std::back_inserter(lines), release_sentence);
    if (why.ends.size() > 1) {
      lines.emplace_back("no release between them fits either");
    }
    return lines;
  }

  Strings operator()(const conflict::NoRelease& why) const {
    return concatenated({fmt::format("no release of {} fits this target", why.request)},
                        lines_by_reason(why.releases));
  }

  Strings operator()(const conflict::SplitSeries& why) const {
    Strings lines;
    if (why.requests.size() != 1) {
      lines.emplace_back("these packages need different CUDA or cuDNN versions");
    }
    for (const auto& [request, series] : why.requests) {
      lines.push_back(series.empty()
                          ? request + " has no build for a CUDA that the target allows"
                          : request + " needs " + join_prose(series_names(series), "or"));
    }
    return lines;
  }

  Strings operator()(const conflict::UnfitDependency& why) const {
    Strings lines = {"no stack fits " + target_phrase(target)};
    for (std::size_t i = 0; i < why.dependents.size(); ++i) {
      const bool is_last = i + 1 == why.dependents.size();
      lines.push_back(fmt::format("{} needs {}", why.dependents[i].display(),
                                  is_last ? why.release.package : why.dependents[i + 1].name));
    }
    lines.push_back(release_sentence(why.release));
    lines.emplace_back("no other release of these both fits and meets the request");
    return lines;
  }

  Strings operator()(const conflict::BlockedPin& why) const {
    return {
        fmt::format("no release of {} both fits the target and works with {}", why.dependent.name,
                    why.pin.display()),
        fmt::format("{} needs {}", describe(why.dependent), why.demand.display()),
        fmt::format("its older releases need some other {}, or do not say which", why.pin.name)};
  }

  Strings operator()(const conflict::UnknownSdk& why) const {
    return {fmt::format("no release of {} is known for {}", why.request, target.arch)};
  }

  Strings operator()(const conflict::NoSdkForCuda& why) const {
    constexpr std::size_t kMostListed = 8;
    std::map<std::string, Strings> pairs;
    for (const auto& release : why.releases) {
      add_once(pairs[describe_support(std::get<cause::OtherCudaOrCudnn>(release.reason.cause))],
               release.version.text());
    }
    Strings lines = {fmt::format("no release of {} is built for {}; these pairs exist:",
                                 why.request, describe_pair(target.cuda, target.cudnn))};
    for (const auto& [pair, versions] : pairs) {
      lines.push_back(fmt::format("{}: {}", pair,
                                  versions.size() > kMostListed
                                      ? versions.front() + " down to " + versions.back()
                                      : join(versions, ", ")));
    }
    return lines;
  }

  Strings operator()(const conflict::SdkClashesWithStack& why) const {
    return concatenated(
        {fmt::format("no release of {} works with the other packages", why.request)},
        lines_by_reason(why.releases));
  }

  Strings operator()(const conflict::SplitSdkSeries& why) const {
    Strings lines = {
        "these packages have no CUDA and cuDNN versions in common that the target allows"};
    for (const auto& [request, series] : why.requests) {
      lines.push_back(fmt::format("{}: {}", request,
                                  series.empty() ? "none" : join(series_names(series), "; ")));
    }
    return lines;
  }

  Strings operator()(const conflict::FixedOnOtherSeries& why) const {
    const auto& [cuda, cudnn] = why.series;
    return {fmt::format("what is installed already is built for CUDA {}{}", cuda,
                        cudnn != 0 ? fmt::format(" with cuDNN {}", cudnn) : "")};
  }
};

struct HintWording {
  std::string operator()(const hint::FromSolver& advice) const { return advice.sentence; }

  std::string operator()(const hint::NewerDriver& advice) const {
    const std::string lead =
        advice.release ? describe(*advice.release) + " would work with" : "it takes";
    return fmt::format("{} driver {} or later", lead, advice.driver.text());
  }

  std::string operator()(const hint::NearestRelease& advice) const {
    std::string text =
        fmt::format("the {} release that {} is {}", advice.is_newer ? "first" : "newest",
                    advice.is_certain ? "works" : "may work", describe(advice.release));
    if (advice.build != advice.release.version) {
      text += fmt::format(" (as {} from its vendor's index)", advice.build.text());
    }
    return text;
  }

  std::string operator()(const hint::OtherPin& advice) const {
    return fmt::format("{}=={} would work in place of {}", advice.request.name,
                       advice.version.without_local().text(), advice.request.display());
  }

  std::string operator()(const hint::VendorHasBuild& advice) const {
    return fmt::format("its vendor's index has {}, which fits; vendor indexes are switched off",
                       describe(advice.build));
  }

  std::string operator()(const hint::NameExternalPackage& advice) const {
    const bool has_suffix = !advice.installed.version.local().empty();
    return fmt::format("{} is installed already and stays; name it too{} to let it change",
                       describe(advice.installed),
                       has_suffix ? " (with --force, if it is a vendor's build)" : "");
  }

  std::string operator()(const hint::KnownSdkReleases& advice) const {
    return fmt::format("there are: {}\nan archive that you have can be named: '{} @ FILE'",
                       advice.versions.empty() ? "none" : join(advice.versions, ", "), advice.sdk);
  }

  std::string operator()(const hint::RunCompat& advice) const {
    return fmt::format("`stackwright compat {}` lists what fits a target", advice.package);
  }

  std::string operator()(hint::Plain advice) const {
    switch (advice) {
      case hint::Plain::VendorIndexesOff:
        return "the vendor's index has other builds, but vendor indexes are switched off";
      case hint::Plain::TargetForOldestGpus:
        return "lock the oldest GPUs separately, as their own target in stackwright.toml";
      case hint::Plain::TargetForEachGpu:
        return "lock these GPUs separately, each as its own target";
      case hint::Plain::DropCudaRequest:
        return "ask for another CUDA or cuDNN, or for none";
      case hint::Plain::CheckIndex:
        return "check that your index has it";
      case hint::Plain::ChooseCuda:
        return "choose one of them with --cuda and --cudnn";
      case hint::Plain::LoosenEitherSide:
        return "loosen a version on either side";
      case hint::Plain::LoosenOrChooseCuda:
        return "loosen a version, or ask for another CUDA or cuDNN";
      case hint::Plain::NameExternalPackages:
        return "name those packages too, to let them change";
    }
    return {};
  }
};

std::string hint_lines(const Conflict& conflict) {
  const Strings lines = transformed(
      conflict.hints, [](const hint::Any& each) { return std::visit(HintWording(), each); });
  return join(lines, "\n");
}

}  // namespace

ConflictError::ConflictError(Conflict conflict, const target::Target& target)
    : Unresolvable(join(std::visit(ConflictWording{target}, conflict.cause), "\n  "),
                   hint_lines(conflict), conflict.packages, conflict.lacks_package),
      conflict_(std::move(conflict)) {}

}  // namespace sw::resolve
