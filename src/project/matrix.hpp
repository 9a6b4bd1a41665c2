#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "catalog/catalog.hpp"
#include "catalog/recipe.hpp"
#include "python/requirement.hpp"

namespace sw::project {

// One value of one axis.
struct AxisValue {
  enum class Kind { Python, Target, Cuda, Abi, Package };

  Kind kind = Kind::Package;
  std::string axis;        // its key; of a package, the normalised name
  std::string text;        // what filters and tasks know it by: "3.12", "cluster", "true", "tip"
  std::string label_part;  // "py3.12"

  // The rest is for packages.
  std::optional<python::Specifier> versions;
  std::string mode;  // a value of `from`
  std::optional<catalog::RecipeSource>
      source;                // may hold just a `rev`, of the package's own repository
  catalog::Recipe settings;  // its other recipe keys
  std::vector<python::Requirement> requirements;  // what its entries need besides
};

// A value of each axis.
struct MatrixEntry {
  std::string label;  // safe as a file name
  std::vector<AxisValue> values;

  const AxisValue* find(std::string_view axis) const;
  // For the name of its lock, in which PEP 751 allows no dot.
  std::string lock_variant() const;
};

// `[matrix]`. A manifest without one has a single entry.
struct Matrix {
  static constexpr std::size_t kMostMatrixEntries = 4096;

  std::vector<MatrixEntry> entries;
  std::optional<std::string> keep_installed;  // the label of the entry that stays in .venv

  static Matrix from_toml(const TomlValue& document, const std::filesystem::path& folder,
                          const catalog::Catalog& catalog);

  // Those that match any filter: a label or AXIS=VALUE, with patterns, or several of these joined
  // by commas. With no filter, all.
  std::vector<MatrixEntry> select(const Strings& filters) const;
};

}  // namespace sw::project
