#pragma once

#include <list>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "resolve/series_loop.hpp"
#include "resolve/series_search.hpp"

namespace sw::resolve {

// Whether choosing this package takes an answer about the GPU.
bool has_gpu_builds(const std::string& name, const Problem& problem,
                    const catalog::Catalog& catalog);

// The CUDA series that the target allows. A stack without CUDA has kAnySeries alone.
SeriesOptions series_options(const Resolving& with, const index::Solution& as_requested);

// The searches of equally favoured series, started only as long as a better one may yet turn up.
class SeriesSelection {
 public:
  SeriesSelection(const Resolving& resolving, std::vector<SeriesFilter> waiting,
                  const Baseline& baseline, const KnownIncompatibilities& memory);

  // The search with the best plan, if any has one.
  SeriesSearch* best();
  std::optional<index::SolveConflict> first_conflict() const;

 private:
  // For each principal package: whether it keeps its pin, and its version.
  using Score = std::vector<std::pair<bool, std::optional<python::Version>>>;

  Score::value_type score_of(const std::string& name,
                             const std::optional<python::Version>& version) const;
  std::optional<Score> best_case(const SeriesFilter& series) const;
  std::pair<Score, bool> rank_of(const SeriesSearch& search) const;
  SeriesSearch* best_so_far();

  Resolving with_;
  std::vector<SeriesFilter> waiting_;
  const Baseline& baseline_;
  const KnownIncompatibilities& memory_;
  Strings principals_;
  std::list<SeriesSearch> searches_;
};

}  // namespace sw::resolve
