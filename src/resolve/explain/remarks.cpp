#include "resolve/explain/remarks.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "resolve/explain/prebuilt.hpp"
#include "resolve/explain/reasons.hpp"

namespace sw::resolve {
namespace {

struct RemarkWording {
  std::string operator()(const remark::HeldBack& held) const {
    return fmt::format("using {} {}: {} {}", held.newest.package, held.chosen.text(),
                       held.newest.version.text(), describe(held.newest.reason));
  }
  std::string operator()(const remark::CudaBuildOnCpu& build) const {
    return describe(build.release) + " is a CUDA build; it runs on the CPU too, but is large";
  }
  std::string operator()(const remark::ReportedDriver& report) const {
    return fmt::format("{} is reported to need driver {} or later", describe(report.release),
                       report.driver.text());
  }
  std::string operator()(const remark::SdkDiffersFromWheel& pair) const {
    return fmt::format(
        "{} differs from the chosen wheel, {}; in an activated environment it comes first",
        describe(pair.sdk), pair.wheel.text());
  }
  std::string operator()(const remark::SdkOlderThanLoader& pair) const {
    return fmt::format("{} loads {}, but is built with {} and may call what that release added",
                       describe(pair.loader), describe(pair.sdk), pair.built_with.text());
  }
  std::string operator()(const remark::UnusedMode& mode) const {
    return fmt::format("--from names {}, which is not among the packages{}", mode.package,
                       mode.nearest ? fmt::format("; did you mean {}?", *mode.nearest) : "");
  }
  std::string operator()(const remark::UnusedBuildSettings& settings) const {
    return settings.package +
           " has build settings, but is not built: it has no `source`, and no from = \"source\"";
  }
  std::string operator()(const remark::PrebuiltWheel& wheel) const {
    return describe_prebuilt(wheel.package, wheel.publisher);
  }
  std::string operator()(const remark::NoPrebuiltWheel& lack) const { return describe_lack(lack); }
  std::string operator()(const index::UnknownExtra& unknown) const {
    return fmt::format("the package `{}` does not have an extra named `{}`", unknown.release.text(),
                       unknown.extra);
  }
};

}  // namespace

void report_resolution(const Resolution& resolution, const std::string& elapsed,
                       Reporter& reporter) {
  const project::Lockfile& lock = resolution.lock;
  const auto natives = static_cast<std::size_t>(
      std::ranges::count(lock.builds, true, &project::LockedBuild::is_native));
  std::string line = fmt::format("Resolved {} in {}",
                                 count_of(lock.packages.size() + natives, "package"), elapsed);
  if (lock.cuda_series && lock.driver_needed) {
    line += fmt::format(": CUDA {}, which needs driver {} or later", lock.cuda_series->cuda,
                        lock.driver_needed->text());
  }
  reporter.status(line);
  for (const auto& note : resolution.notes) {
    reporter.note(std::visit(RemarkWording(), note));
  }
  for (const auto& warning : resolution.warnings) {
    reporter.warning(std::visit(RemarkWording(), warning));
  }
}

}  // namespace sw::resolve
