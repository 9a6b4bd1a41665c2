#pragma once

#include <optional>

#include "catalog/catalog.hpp"
#include "util/toml.hpp"

namespace sw::build {

// The value under these keys, from the strongest of the catalog's `toolchains` tables that has it.
std::optional<TomlValue> toolchain_fact(const catalog::Catalog& catalog, const Strings& keys);
// The same for a list of texts, which is empty if no table has it.
Strings toolchain_texts(const catalog::Catalog& catalog, const Strings& keys);

}  // namespace sw::build
