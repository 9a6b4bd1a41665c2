#include "resolve/series_loop.hpp"

#include <array>
#include <map>

namespace sw::resolve {

std::optional<Resolution> search_series(const SeriesOptions& options, const target::Target& target,
                                        const catalog::Catalog& catalog,
                                        const SeriesAttempt& attempt) {
  using Favour = std::array<bool, 4>;  // the weightiest first
  std::map<Favour, std::vector<SeriesFilter>, std::greater<>> groups;
  for (const auto& series : options.allowed) {
    const int major = series.value_or(catalog::CudaSeries()).cuda;
    const Favour favour = {options.of_stack && options.of_stack->cuda == major,
                           options.of_stack == series, options.earlier == series,
                           !target.driver && major == catalog.default_cuda_major()};
    groups[favour].push_back(series);
  }
  for (const auto& [favour, group] : groups) {
    if (auto resolution = attempt(group)) {
      return resolution;
    }
  }
  return std::nullopt;
}

}  // namespace sw::resolve
