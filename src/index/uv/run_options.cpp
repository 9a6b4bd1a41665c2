// What a solve and an install have in common: their ties, their constraints, and what may not run.

#include <fmt/format.h>

#include <algorithm>

#include "index/uv/uv.hpp"
#include "index/uv/uv_restrictions.hpp"
#include "util/fs/files.hpp"
#include "util/ranges.hpp"

namespace sw::index {
namespace {

void refuse_placeholder_backends(const Strings& build_requirements, const IndexSettings& settings) {
  for (const auto& vendor : settings.vendors) {
    const auto backend =
        std::ranges::find_first_of(build_requirements, vendor.placeholder_backends);
    if (backend != build_requirements.end()) {
      throw incompatible(fmt::format("this sdist is a placeholder: {} would download the real "
                                     "package from its vendor, with no hash check",
                                     *backend),
                         fmt::format("take the real wheel with `--extra-index-url {}`",
                                     redact_credentials(vendor.index)));
    }
  }
}

// A resolution has these rules from its problem.
Strings configured_only_binary(const UvSettings& settings) {
  Strings names;
  for (const auto& [name, format] : uv_file_rules(settings.tables).formats()) {
    if (format == python::FileRules::Format::Wheel) {
      names.push_back(name);
    }
  }
  return names;
}

// A path or URL is the user's own, whatever its name.
Strings without_own_sources(Strings names, const SolveRequest& request) {
  for (const auto& requirement : request.requirements) {
    if (!requirement.url.empty()) {
      std::erase(names, requirement.name);
    }
  }
  return names;
}

}  // namespace

Uv::Run Uv::plan_run(const SolveRequest& request, const fs::path& scratch) const {
  Run run{scratch};
  const Strings names = transformed(request.requirements, &python::Requirement::name);
  if (request.for_build) {
    refuse_placeholder_backends(names, settings_);
    run.ties = ties_ != nullptr ? ties_->for_building(names) : TiedPackages();
    return run;
  }
  if (ties_ != nullptr) {
    run.ties = ties_->for_requests(names);
  }
  run.settings = settings_.uv.passed_to_solves;
  for (const auto& name : without_own_sources(request.unread_placeholders, request)) {
    run.settings["dependency-metadata"].push_back({{"name", name}});
  }
  return run;
}

Strings Uv::restrictions(const SolveRequest& request, const Run& run) const {
  Strings arguments;
  const auto add_list = [&](const std::string& option, const Strings& lines) {
    const fs::path file = run.scratch / (option + ".txt");
    if (!lines.empty()) {
      write_file(file, join(lines, "\n") + "\n");
      // uv splits a plain path at its spaces.
      arguments.push_back(fmt::format("--{}={}", option, Url::of_file(file).address()));
    }
  };
  Strings constraints = request.constraints;
  for (const auto& [name, tie] : run.ties) {
    append(constraints, tie.constraints);
    // A local project's own tie would hide our stubs and vendors' builds from uv.
    if (tie.reason == TiedPackage::Reason::Stated) {
      arguments.push_back("--no-sources-package=" + name);
    }
  }
  Strings build_constraints = settings_.uv.build_constraints;
  Strings only_binary = request.only_binary;
  if (request.for_build) {
    append(constraints, build_constraints);
    append(only_binary, configured_only_binary(settings_.uv));
  }
  for (const auto& names :
       {request.kept_from_builds, request.unread_placeholders, settings_.placeholder_backends()}) {
    for (const auto& name : names) {
      build_constraints.push_back(name + "<0");
    }
  }
  add_list("constraints", constraints);
  add_list("build-constraints", build_constraints);
  add_list("excludes", request.excluded);

  const Strings placeholders = without_own_sources(settings_.placeholders(), request);
  std::ranges::copy_if(placeholders, std::back_inserter(only_binary), [&](const std::string& name) {
    return !contains(request.unread_placeholders, name);
  });
  if (!request.any_source || contains(only_binary, python::FileRules::kAll)) {
    only_binary = {python::FileRules::kAll};
  }
  for (const auto& name : only_binary) {
    arguments.push_back("--only-binary=" + name);
  }
  for (const auto& name : request.from_source) {
    if (!contains(placeholders, name)) {
      arguments.push_back("--no-binary=" + name);
    }
  }
  return arguments;
}

}  // namespace sw::index
