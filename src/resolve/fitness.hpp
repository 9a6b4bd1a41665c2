#pragma once

#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "index/platform_index.hpp"
#include "resolve/fit.hpp"
#include "resolve/known_incompatibilities.hpp"
#include "resolve/problem.hpp"

namespace sw::resolve {

// Judges releases against a problem's target: by the catalog, by their metadata, which outranks
// it, by what they require, and by what checks have shown. It contacts no vendor.
class Fitness {
 public:
  Fitness(const Problem& problem, const catalog::Catalog& catalog, index::PlatformIndex& index,
          const KnownIncompatibilities& memory)
      : problem_(problem), catalog_(catalog), index_(index), memory_(memory) {}

  // Whether the vendor gives this version no suffix, whichever variant it is.
  bool hides_variant(const std::string& name, const python::Version& version) const;
  // Such as "cu126": its suffix, or else the folder in which the index has its wheel.
  std::string variant_of(const std::string& name, const python::Version& version);
  catalog::BuildFacts facts(const std::string& name, const python::Version& version);
  std::optional<Reason> judge(const std::string& name, const python::Version& version,
                              const SeriesFilter& series);
  // This disregards what the release requires.
  std::optional<Reason> judge_alone(const std::string& name, const python::Version& version,
                                    const SeriesFilter& series);
  // The builds of this release that its vendor should have and that fit, the best first.
  std::vector<python::Version> vendor_builds(const std::string& name,
                                             const python::Version& release,
                                             const SeriesFilter& series);
  // The names of the variants that might satisfy a requirement and fit, the newest first.
  Strings vendor_variants(const python::Requirement& requirement) const;
  // The release's own build if it fits, or else a vendor's if those may be used.
  std::optional<python::Version> fitting_build(const std::string& name,
                                               const python::Version& version,
                                               const SeriesFilter& series);

  // Whether the catalog pairs this companion with releases of its framework of which none fits.
  bool lacks_its_framework(const std::string& name, const python::Version& version,
                           const SeriesFilter& series);

  // The newest such build that uv could choose. No solution has a newer one.
  std::optional<python::Version> newest_fitting(const std::string& name,
                                                const SeriesFilter& series);

  // Whether this wheel was compiled against the build of `framework` that stands beside it on the
  // index, which an exact pin gives away. It will not load with one for another CUDA major.
  bool is_compiled_against(const std::string& name, const python::Version& version,
                           const std::string& framework);
  // The requirement by which this release rules out `unwanted` of the package `other`, if any.
  std::optional<python::Requirement> demand_against(const std::string& name,
                                                    const python::Version& version,
                                                    const std::string& other,
                                                    const python::Version& unwanted);
  // The extras that bring in what a GPU needs, unless the user has chosen among them.
  Strings gpu_extras(const std::string& name, const SeriesFilter& series) const;
  // The releases with a wheel that the requests allow, from the minimum version on. Newest first.
  std::vector<index::Release> candidates(const std::string& name);
  // Fetches side by side what it takes to judge these releases.
  void prefetch(const std::string& name, const std::vector<index::Release>& releases) const;
  bool is_below_minimum(const std::string& name, const python::Version& version) const;

 private:
  // Whether a vendor's build for another CUDA major can stand in for a release's own.
  enum class CudaMajor { Any, Same };

  std::vector<python::Requirement> requirements(const std::string& name,
                                                const python::Version& version,
                                                const SeriesFilter& series);
  bool contradicts_a_pin(const std::string& name, const python::Version& version);
  std::optional<Reason> judge_facts(const std::string& name, const catalog::BuildFacts& build,
                                    const SeriesFilter& series) const;

  std::optional<Reason> judge_requirement(const python::Requirement& requirement,
                                          CudaMajor cuda_major, const SeriesFilter& series);

  const Problem& problem_;
  const catalog::Catalog& catalog_;
  index::PlatformIndex& index_;
  const KnownIncompatibilities& memory_;
  std::map<std::tuple<std::string, python::Version, SeriesFilter>, std::optional<Reason>> verdicts_;
};

}  // namespace sw::resolve
