#pragma once

#include <optional>
#include <string>
#include <vector>

#include "catalog/catalog.hpp"
#include "python/requirement.hpp"
#include "resolve/reason.hpp"
#include "target/target.hpp"

namespace sw::resolve {

// The rules by which known facts rule a build in or out. What is unknown rules out nothing.

// The one CUDA series on which builds are wanted, if there is one.
using SeriesFilter = std::optional<catalog::CudaSeries>;
inline constexpr SeriesFilter kAnySeries;

// What the catalog, the package's name and the version's suffix say.
catalog::BuildFacts known_facts(const catalog::PackageFacts& package,
                                const python::Version& version, const std::string& arch);

// The same, corrected by what the build requires of NVIDIA's libraries.
catalog::BuildFacts with_stated_facts(catalog::BuildFacts build,
                                      const std::vector<python::Requirement>& requirements,
                                      const catalog::Catalog& catalog, const std::string& arch);

std::optional<Reason> judge_build(const catalog::BuildFacts& build, const target::Target& target,
                                  const SeriesFilter& series, const catalog::Catalog& catalog);

// The oldest driver that runs this build on those GPUs.
std::optional<python::Version> driver_needed_by(const catalog::BuildFacts& build,
                                                const std::vector<gpu::Gpu>& gpus,
                                                const catalog::Catalog& catalog);

// The CUDA series that the target's GPUs, driver and requests allow, newest first. Throws if none.
std::vector<catalog::CudaSeries> possible_series(const target::Target& target,
                                                 const catalog::Catalog& catalog);

}  // namespace sw::resolve
