#pragma once

#include <vector>

#include "index/solver.hpp"
#include "util/process/process.hpp"

namespace sw::index {

// Whether uv found a solution, or found that there is none, for another reason than being offline.
bool is_answer(const ProcessResult& result);

// What a failed run of uv says about a conflict. Any other failure is thrown.
SolveConflict conflict_or_throw(const ProcessResult& result);

std::vector<UnknownExtra> read_unknown_extras(const ProcessResult& result);

}  // namespace sw::index
