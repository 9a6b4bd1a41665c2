#pragma once

#include <vector>

#include "catalog/catalog.hpp"
#include "project/check_settings.hpp"

namespace sw::check {

// The code for a part of a lock that its check has not read.
inline constexpr const char* kUncheckedCode = "unchecked";

// Throws if one of them has a code that no rule gives.
void require_known_codes(const std::vector<project::Waiver>& waivers,
                         const catalog::Catalog& catalog);

}  // namespace sw::check
