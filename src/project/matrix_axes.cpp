#include "project/matrix_axes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "project/manifest.hpp"
#include "util/fs/files.hpp"
#include "util/ranges.hpp"

namespace sw::project {
namespace {

const std::map<std::string, AxisValue::Kind> kFixedAxes = {{"python", AxisValue::Kind::Python},
                                                           {"target", AxisValue::Kind::Target},
                                                           {"cuda", AxisValue::Kind::Cuda},
                                                           {"cxx11-abi", AxisValue::Kind::Abi}};

// A bare version is exact, as after `==`.
python::Specifier parse_axis_versions(std::string_view typed) {
  const std::string text = to_lower(trim(typed));
  if (text == "latest") {
    return {};
  }
  return python::Specifier::parse(matches_glob("[<>=!~]*", text) ? text : "==" + text);
}

void read_axis_versions(AxisValue& value, const TomlValue& item) {
  value.versions = item.parsed(parse_axis_versions);
  const std::string text = to_lower(trim(item.text()));
  value.text = replace_all(trim(text.substr(text.starts_with("==") ? 2 : 0)), "*", "x");
}

const AxisValue* find_axis_value(const Axis& axis, std::string_view text) {
  return find_where(axis.values, [&](const AxisValue& each) {
    return to_lower(each.text) == to_lower(trim(text));
  });
}

}  // namespace

Axis& find_axis(std::vector<Axis>& axes, const std::string& name, const TomlValue& place) {
  const auto found = std::ranges::find(axes, python::normalize_name(name), &Axis::name);
  if (found == axes.end()) {
    const Strings names = transformed(axes, &Axis::name);
    throw place.error(fmt::format("the matrix has no axis `{}`", name),
                      "it has " + join_prose(names));
  }
  return *found;
}

std::vector<Axis> AxisReader::read_axes() const {
  try {
    table_.allow_only({"python", "target", "cuda", "cxx11-abi", "packages", "include", "exclude",
                       "keep-installed"});
  } catch (const Error& cause) {
    throw bad_input(cause.what(),
                    cause.hint() + "\nthe versions of a package go under [matrix.packages]");
  }
  std::vector<Axis> axes;
  for (const auto& [key, list] : table_.entries()) {
    if (kFixedAxes.contains(key)) {
      axes.push_back(read_axis(kFixedAxes.at(key), key, list));
    }
  }
  for (const auto& [key, list] : table_.entries_at("packages")) {
    const std::string name =
        list.within_place([&, &typed = key] { return python::parse_package_name(typed); });
    if (kFixedAxes.contains(name) || std::ranges::find(axes, name, &Axis::name) != axes.end()) {
      throw list.error(fmt::format("`{}` is the name of another axis", key),
                       "list its values in one place");
    }
    axes.push_back(read_axis(AxisValue::Kind::Package, name, list));
  }
  if (axes.empty()) {
    throw table_.error("the matrix has no axis",
                       R"(give it one, such as python = ["3.11", "3.12"])");
  }
  return axes;
}

Axis AxisReader::read_axis(AxisValue::Kind kind, const std::string& name,
                           const TomlValue& list) const {
  Axis axis{kind, name};
  const std::vector<TomlValue> items = list.items();
  if (items.empty() || items.size() > Matrix::kMostMatrixEntries) {
    throw list.error(fmt::format("the axis `{}` has {}", name, count_of(items.size(), "value")),
                     fmt::format("list from 1 to {}", Matrix::kMostMatrixEntries));
  }
  for (const auto& item : items) {
    AxisValue value = read_value(axis, item);
    if (find_axis_value(axis, value.text) != nullptr) {
      throw item.error(
          fmt::format("the axis `{}` has `{}` twice", name, value.text),
          kind == AxisValue::Kind::Package ? "give one of them a `label`" : "take one of them out");
    }
    axis.values.push_back(std::move(value));
  }
  return axis;
}

std::string AxisReader::read_target_name(const TomlValue& item) const {
  Strings names;
  for (const auto& [name, target] : document_.entries_at("targets")) {
    if (to_lower(name) == to_lower(trim(item.text()))) {
      return name;
    }
    names.push_back(name);
  }
  throw item.error(fmt::format("the manifest has no target `{}`", item.text()),
                   names.empty() ? "declare it as [targets.NAME]" : "it has " + join_prose(names));
}

void AxisReader::read_package_table(AxisValue& value, const TomlValue& table) const {
  value.settings = catalog::Recipe::from_toml(
      table, folder_, {"label", "version", "from", "git", "rev", "requires"});
  value.source = value.settings.source;
  value.settings.erase(&catalog::Recipe::source);
  const auto source_text = [&](const char* key) -> std::optional<std::string> {
    const auto stated = table.find(key);
    if (stated && value.source) {
      throw stated->error(fmt::format("`{}` cannot be next to a `source`", key),
                          "move it into the `source` table");
    }
    return stated ? std::optional(std::string(trim(stated->text()))) : std::nullopt;
  };
  catalog::RecipeSource repository{.git = source_text("git"), .rev = source_text("rev")};
  if (repository.git && !contains(*repository.git, ":")) {
    repository.git = absolute_path(folder_ / *repository.git);
  }
  if (repository.git || repository.rev) {
    value.source = repository;
  }
  value.text = value.source ? value.source->rev.value_or("") : "";
  if (const auto version = table.find("version")) {
    read_axis_versions(value, *version);
  }
  if (const auto from = table.find("from")) {
    from->parsed(
        [&](std::string_view mode) { PackageSettings().set_mode(mode, value.axis, catalog_); });
    value.mode = from->text();
  }
  for (const auto& item : table.items_at("requires")) {
    value.requirements.push_back(item.parsed([&](std::string_view text) {
      return python::Requirement::parse_typed(trim(text), folder_);
    }));
  }
  value.text = trim(table.text_at("label", value.text));
}

AxisValue AxisReader::read_value(const Axis& axis, const TomlValue& item) const {
  AxisValue value{.kind = axis.kind, .axis = axis.name};
  switch (axis.kind) {
    case AxisValue::Kind::Python:
      value.text = item.parsed(catalog::parse_python_version).text();
      value.label_part = "py" + value.text;
      return value;
    case AxisValue::Kind::Cuda:
      value.text = item.parsed(catalog::parse_cuda).text();
      value.label_part = "cuda" + value.text;
      return value;
    case AxisValue::Kind::Abi:
      value.text = item.boolean() ? "true" : "false";
      value.label_part = item.boolean() ? "cxx11" : "precxx11";
      return value;
    case AxisValue::Kind::Target:
      value.label_part = value.text = read_target_name(item);
      return value;
    case AxisValue::Kind::Package:
      break;
  }
  if (item.is_table()) {
    read_package_table(value, item);
  } else {
    read_axis_versions(value, item);
  }
  if (!matches_glob("[a-zA-Z0-9]*", value.text) || matches_glob("*[!a-zA-Z0-9._+-]*", value.text)) {
    throw item.error(value.text.empty()
                         ? "this value has no label"
                         : fmt::format("`{}` is not a valid label for an entry", value.text),
                     "write it as a table with a `label` of letters, digits and `._+-`");
  }
  const bool needs_name =
      table_.entries_at("packages").size() > 1 && !(item.is_table() && item.find("label"));
  value.label_part = (needs_name ? axis.name : "") + value.text;
  return value;
}

AxisValue AxisReader::read_reference(const Axis& axis, const TomlValue& item,
                                     bool may_be_new) const {
  if (axis.kind == AxisValue::Kind::Package && !item.is_table()) {
    if (const AxisValue* labelled = find_axis_value(axis, item.text())) {
      return *labelled;
    }
  }
  const Strings texts = transformed(axis.values, &AxisValue::text);
  const auto unknown = [&](const std::string& text) {
    return item.error(fmt::format("the axis `{}` has no value `{}`", axis.name, text),
                      "it has " + join_prose(texts));
  };
  if (axis.kind == AxisValue::Kind::Package && !item.is_table() &&
      !matches_any_glob({"[0-9<>=!~]*", "v[0-9]*", "latest"}, to_lower(trim(item.text())))) {
    throw unknown(item.text());
  }
  AxisValue value = read_value(axis, item);
  const AxisValue* known = find_axis_value(axis, value.text);
  if (known != nullptr && item.is_table()) {
    throw item.error(fmt::format("the axis `{}` has `{}` already", axis.name, value.text),
                     "name it by that alone, or give this one another `label`");
  }
  if (known == nullptr && !may_be_new) {
    throw unknown(value.text);
  }
  return known != nullptr ? *known : value;
}

}  // namespace sw::project
