#pragma once

#include <optional>

#include "resolve/source/source_packages.hpp"

namespace sw::resolve {

// Returns what a local project requires, where the usual ways of learning it would mislead.
// `stated` is what its PKG-INFO or its recipe says. Without a result, uv or the backend is asked.
std::optional<python::Metadata> metadata_of_local_project(const SourcePackage& package,
                                                          std::optional<python::Metadata> stated,
                                                          const Problem& problem);

// As in uv, a member of a workspace takes another at whatever version that has, which a checkout
// without tags may not know.
python::Metadata without_limits_on_members(const SourcePackage& package, const Problem& problem);

}  // namespace sw::resolve
