#include "build/toolchain/facts.hpp"

#include "util/ranges.hpp"

namespace sw::build {

std::optional<TomlValue> toolchain_fact(const catalog::Catalog& catalog, const Strings& keys) {
  std::optional<TomlValue> strongest;
  for (const auto& table : catalog.tables("toolchains")) {
    if (auto value = table.find_path(keys)) {
      strongest = std::move(value);
    }
  }
  return strongest;
}

Strings toolchain_texts(const catalog::Catalog& catalog, const Strings& keys) {
  const auto value = toolchain_fact(catalog, keys);
  return value ? transformed(value->items(), &TomlValue::text) : Strings();
}

}  // namespace sw::build
