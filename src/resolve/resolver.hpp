#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "resolve/diagnosis.hpp"
#include "resolve/resolution.hpp"
#include "resolve/series_search.hpp"
#include "resolve/services.hpp"

namespace sw::resolve {

// Chooses the newest stack that fits a target. It tries each CUDA series that the target allows,
// and takes the one on which the requested packages come out newest.
class Resolver {
 public:
  Resolver(Problem problem, const SolveServices& services);

  // Throws a ConflictError if nothing fits.
  Resolution resolve();

 private:
  struct Outcome {
    std::optional<Resolution> resolution;  // without files, if only a plan was wanted
    index::Solution solution;
    Attempts attempts;
  };

  enum class Goal { Plan, Files };

  Outcome search(Goal goal);
  std::optional<python::Version> version_within(std::size_t request,
                                                const python::Specifier& instead) const;
  std::vector<hint::Any> suggest_versions(const Conflict& conflict) const;
  Conflict find_conflict(const Attempts& attempts);

  Problem problem_;
  SolveServices services_;
  const catalog::Catalog& catalog_;
  index::PlatformIndex index_;
  index::VendorIndexes vendors_;
  KnownIncompatibilities memory_;
  Fitness fitness_;
};

// Throws unless the target says which GPU it has, or that it has none.
void require_gpu_answer(const std::string& package, const target::Target& target);

}  // namespace sw::resolve
