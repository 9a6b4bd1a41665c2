#include "install/repair/preloads.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "check/findings/wording.hpp"
#include "check/preload_file.hpp"
#include "env/layout.hpp"
#include "util/fs/files.hpp"
#include "util/ranges.hpp"

namespace sw::install {
namespace {

bool merge_preload(std::vector<check::Preload>& all, const check::Preload& more) {
  check::Preload* same = find_by(all, more.package, &check::Preload::package);
  if (same == nullptr) {
    all.push_back(more);
    return true;
  }
  const std::size_t before = same->libraries.size();
  for (const auto& library : more.libraries) {
    add_once(same->libraries, library);
  }
  return same->libraries.size() > before;
}

}  // namespace

bool add_preloads_for(const check::Report& report, std::vector<check::Preload>& preloads) {
  bool is_new = false;
  for (const check::Finding& finding : report.findings) {
    const auto* fix = finding.fix<check::SetEnv>();
    if (finding.severity == check::Severity::Error && fix != nullptr && fix->preload) {
      is_new = merge_preload(preloads, *fix->preload) || is_new;
    }
  }
  return is_new;
}

void plan_preloads(const std::vector<check::Preload>& added, const Plan& plan,
                   env::EnvironmentChange& change) {
  const auto before = try_read_file(change.python.purelib / check::kPreloadFile);
  if (!before && added.empty()) {
    return;
  }
  std::vector<check::Preload> preloads = check::parse_preload_file(before.value_or(""));
  std::erase_if(preloads, [&](const check::Preload& each) {
    return std::ranges::any_of(plan.remove, [&](const env::InstalledPackage& package) {
      return package.metadata.name == each.package;
    });
  });
  for (const auto& each : added) {
    merge_preload(preloads, each);
  }
  const std::string path = child_of(env::Layout(change.python).purelib, check::kPreloadFile);
  if (preloads.empty()) {
    change.discard.insert(path);
  } else if (std::string text = check::preload_file_text(preloads); text != before) {
    change.restore[path] = {.source = std::move(text)};
  }
}

void report_preloads(const std::vector<check::Preload>& added, Reporter& reporter) {
  for (const auto& [package, modules, libraries] : added) {
    Strings folders;
    for (const auto& library : libraries) {
      add_once(folders, std::string(parent_of(library)));
    }
    reporter.note(fmt::format("{} would not find {}: {} now loads {} when {} is imported", package,
                              check::first_few(transformed(libraries, leaf_of)),
                              check::kPreloadFile, libraries.size() == 1 ? "it" : "them",
                              join_prose(modules)));
    reporter.note(fmt::format(
        "where pip or uv installs these packages, put {} of site-packages on LD_LIBRARY_PATH",
        join_prose(folders)));
  }
}

}  // namespace sw::install
