#include "install/pipeline/refusal.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "check/findings/policy.hpp"
#include "index/platform_index.hpp"
#include "util/fs/files.hpp"

namespace sw::install {
namespace {

Error error_for_prefix(const check::Findings& blocking, const fs::path& prefix,
                       const catalog::Catalog& catalog) {
  const Strings sdks = project::sdk_names(catalog);
  const bool blames_sdk = std::ranges::any_of(
      blocking, [&](const check::Finding& finding) { return contains(sdks, finding.package); });
  return incompatible(
      fmt::format("the libraries fail the check together, so {} is unchanged",
                  display_path(prefix)),
      blames_sdk ? "--no-check installs them anyway"
                 : "build all of them, so that each is built against the others as they are now");
}

}  // namespace

Error refusal_to_change(const check::Findings& blocking, const EnvironmentState& state,
                        const catalog::Catalog& catalog, const std::string& advice) {
  if (state.is_native_only) {
    return check::refusal(error_for_prefix(blocking, state.prefix, catalog), blocking);
  }
  const std::string outcome =
      fmt::format("the packages fail the check, so {} {}", display_path(state.prefix),
                  state.is_new ? "was not created" : "is unchanged");
  Strings hints = split_words(advice, "\n");
  const bool was_run = std::ranges::all_of(
      blocking, [](const check::Finding& finding) { return finding.code.name == "runtime-error"; });
  hints.push_back(fmt::format("{} installs it anyway, and you can then apply a fix above",
                              was_run ? "leaving out --verify" : "--no-check"));
  return check::refusal(incompatible(outcome, join(hints, "\n")), blocking);
}

void offer_to_lock_again(check::Findings& findings, const project::Lockfile& lock) {
  for (auto& finding : findings) {
    const project::LockedPackage* package = lock.find(finding.package);
    if (package != nullptr && package->is_prebuilt() && finding.may_pass_with_other_build()) {
      finding.fixes = {check::Manual{
          "the lock pins this wheel: a plain `stackwright sync` of its project looks for another "
          "build"}};
    }
  }
}

void offer_source_builds(check::Findings& findings, const project::Lockfile& lock,
                         TargetSession& target) {
  const Session& session = target.session();
  index::PlatformIndex index(*target.clients().index, target.platform());
  for (auto& finding : findings) {
    const project::LockedPackage* package = lock.find(finding.package);
    if (!finding.may_pass_with_other_build() || package == nullptr ||
        (package->wheels.empty() && !package->is_prebuilt()) ||
        session.catalog().package(package->name) != nullptr) {
      continue;
    }
    try {
      const index::Release* release = index.find(package->name, package->version->without_local());
      if (release != nullptr && release->sdist) {
        finding.fixes = {check::Manual{fmt::format(
            "build it: add `--from {0}=source`, or from = \"source\" under [packages.{0}]",
            package->name)}};
      }
    } catch (const Error&) {
      return;  // The refusal matters more than a failure to advise on it.
    }
  }
}

}  // namespace sw::install
