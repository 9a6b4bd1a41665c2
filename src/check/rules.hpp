#pragma once

#include "check/evidence.hpp"

namespace sw::check {

#define RULE(function, ...) void function(const Evidence& evidence, Findings& findings);
#include "check/rules/list.inc"
#undef RULE

// What follows is shared among rules.

// A library that took the place of an installed one which has what is wanted.
struct Shadow {
  const Loaded* loaded;
  const NativeFile* hidden;
};
std::optional<Shadow> find_shadow(const Installation& installation, const LoadResult& result,
                                  const LoadProblem& problem);
// Returns the demangled names of the symbols, or the versions.
Strings wanted_names(const LoadProblem& problem);

// Returns the finding about a failure that no root is known to reach.
Finding describe_unmet_need(const Evidence& evidence, const ImportCause& cause);

// Returns how much it matters that `library` has no code that this GPU can run.
Severity weigh_uncovered(const Evidence& evidence, const GpuLibrary& library, gpu::Capability gpu,
                         const std::optional<python::Version>& newest_isa = std::nullopt);
// Returns the framework of which this is a companion package, or null.
const Package* framework_of(const Evidence& evidence, const Package& package);
// Whether this is an error of the `gpu-arch` rule about this GPU.
bool says_no_code_for(const Finding& finding, gpu::Capability gpu);
// Whether no package is known to fail on this GPU.
bool runs_on_gpu(const Evidence& evidence, gpu::Capability gpu);

std::optional<python::Version> oldest_usable_driver(const Evidence& evidence);

}  // namespace sw::check
