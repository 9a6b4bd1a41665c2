#pragma once

#include "project/matrix.hpp"

namespace sw::project {

struct Axis {
  AxisValue::Kind kind = AxisValue::Kind::Package;
  std::string name;
  std::vector<AxisValue> values;
};

// Throws at `place` if there is none of that name.
Axis& find_axis(std::vector<Axis>& axes, const std::string& name, const TomlValue& place);

// Reads the axes of a manifest that has a `[matrix]`.
class AxisReader {
 public:
  AxisReader(const TomlValue& document, std::filesystem::path folder,
             const catalog::Catalog& catalog)
      : document_(document),
        table_(document.at("matrix")),
        folder_(std::move(folder)),
        catalog_(catalog) {}

  // In the order written.
  std::vector<Axis> read_axes() const;
  // A value that `include` or `exclude` names.
  AxisValue read_reference(const Axis& axis, const TomlValue& item, bool may_be_new) const;

 private:
  Axis read_axis(AxisValue::Kind kind, const std::string& name, const TomlValue& list) const;
  AxisValue read_value(const Axis& axis, const TomlValue& item) const;
  std::string read_target_name(const TomlValue& item) const;
  void read_package_table(AxisValue& value, const TomlValue& table) const;

  TomlValue document_;
  TomlValue table_;
  std::filesystem::path folder_;
  const catalog::Catalog& catalog_;
};

}  // namespace sw::project
