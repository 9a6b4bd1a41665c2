#include "project/matrix.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "project/matrix_axes.hpp"
#include "util/fs/files.hpp"
#include "util/ranges.hpp"

namespace sw::project {
namespace {

std::vector<MatrixEntry> entries_across(const std::vector<Axis>& axes, const TomlValue& table) {
  std::vector<MatrixEntry> entries(1);
  for (const auto& axis : axes) {
    if (entries.size() * axis.values.size() > Matrix::kMostMatrixEntries) {
      throw table.error(
          fmt::format("the matrix has more than {} entries", Matrix::kMostMatrixEntries),
          "shorten its axes, and name the other entries under `include`");
    }
    std::vector<MatrixEntry> longer;
    for (const auto& entry : entries) {
      for (const auto& value : axis.values) {
        MatrixEntry& next = longer.emplace_back(entry);
        next.label += (next.label.empty() ? "" : "-") + value.label_part;
        next.values.push_back(value);
      }
    }
    entries = std::move(longer);
  }
  return entries;
}

// `include` may name values that an axis does not list, and `exclude` may not.
enum class NewValues { Refused, Allowed };

// Returns the axes with just the values that `rule` names, where it names any.
std::vector<Axis> narrow_axes(std::vector<Axis> axes, const TomlValue& rule, NewValues new_values,
                              const AxisReader& reader) {
  if (rule.entries().empty()) {
    throw rule.error("this names no axis", R"(write it as { python = "3.12" })");
  }
  for (const auto& [key, listed] : rule.entries()) {
    Axis& axis = find_axis(axes, key, listed);
    std::vector<AxisValue> named;
    for (const auto& item : listed.items()) {
      named.push_back(reader.read_reference(axis, item, new_values == NewValues::Allowed));
    }
    axis.values = std::move(named);
  }
  return axes;
}

bool is_among_entries(const std::vector<MatrixEntry>& entries, const MatrixEntry& entry) {
  return std::ranges::any_of(entries, [&](const MatrixEntry& each) {
    return std::ranges::equal(each.values, entry.values, {}, &AxisValue::text, &AxisValue::text);
  });
}

std::vector<MatrixEntry> read_matrix_entries(const TomlValue& table, const AxisReader& reader) {
  const std::vector<Axis> axes = reader.read_axes();
  std::vector<MatrixEntry> entries = entries_across(axes, table);
  for (const auto& rule : table.items_at("exclude")) {
    const std::vector<MatrixEntry> unwanted =
        entries_across(narrow_axes(axes, rule, NewValues::Refused, reader), rule);
    std::erase_if(entries,
                  [&](const MatrixEntry& entry) { return is_among_entries(unwanted, entry); });
  }
  for (const auto& rule : table.items_at("include")) {
    for (const auto& entry :
         entries_across(narrow_axes(axes, rule, NewValues::Allowed, reader), rule)) {
      if (!is_among_entries(entries, entry)) {
        entries.push_back(entry);
      }
    }
    if (entries.size() > Matrix::kMostMatrixEntries) {
      throw rule.error(
          fmt::format("the matrix has more than {} entries", Matrix::kMostMatrixEntries),
          "include fewer");
    }
  }
  if (entries.empty()) {
    throw table.error("`exclude` leaves no entry", "take one of its rules out");
  }
  return entries;
}

void require_distinct_labels(const std::vector<MatrixEntry>& entries, const TomlValue& table) {
  constexpr std::size_t kLongestLabel = 200;
  std::map<std::string, std::string> taken;
  for (const auto& entry : entries) {
    if (entry.label.size() > kLongestLabel) {
      throw table.error(fmt::format("the label `{}` is too long for a file name", entry.label),
                        "give its values shorter labels");
    }
    if (const auto [place, is_new] = taken.emplace(to_lower(entry.lock_variant()), entry.label);
        !is_new) {
      throw table.error(fmt::format("the entries `{}` and `{}` would share their files",
                                    place->second, entry.label),
                        "give each value a `label` of its own");
    }
  }
}

Strings labels_of_entries(const std::vector<MatrixEntry>& entries) {
  return transformed(entries, &MatrixEntry::label);
}

std::string other_labels_hint(const std::string& typed, const std::vector<MatrixEntry>& entries) {
  const auto nearest = nearest_match(typed, labels_of_entries(entries));
  return nearest ? fmt::format("did you mean `{}`?", *nearest)
                 : "`stackwright matrix list` shows the entries";
}

std::string read_installed_label(const TomlValue& value, const std::vector<MatrixEntry>& entries) {
  const std::string typed = to_lower(trim(value.text()));
  for (const auto& entry : entries) {
    if (to_lower(entry.label) == typed) {
      return entry.label;
    }
  }
  if (typed != "last") {
    throw value.error(fmt::format("no entry is labelled `{}`", value.text()),
                      other_labels_hint(typed, entries) + "\n\"last\" stands for the last one");
  }
  return entries.back().label;
}

bool passes_entry_filter(const MatrixEntry& entry, const std::string& filter) {
  return std::ranges::all_of(split(to_lower(filter), ','), [&](const std::string& part) {
    const auto equals = part.find('=');
    if (equals == std::string::npos) {
      return matches_glob(std::string(trim(part)), to_lower(entry.label));
    }
    const AxisValue* value = entry.find(trim(part.substr(0, equals)));
    return value != nullptr &&
           matches_glob(std::string(trim(part.substr(equals + 1))), to_lower(value->text));
  });
}

}  // namespace

const AxisValue* MatrixEntry::find(std::string_view axis) const {
  return find_by(values, python::normalize_name(axis), &AxisValue::axis);
}

std::string MatrixEntry::lock_variant() const {
  return "cell-" + replace_all(label, ".", "_");
}

Matrix Matrix::from_toml(const TomlValue& document, const fs::path& folder,
                         const catalog::Catalog& catalog) {
  const auto table = document.find("matrix");
  if (!table) {
    return {.entries = {{.label = "default"}}};
  }
  Matrix matrix{.entries = read_matrix_entries(*table, AxisReader(document, folder, catalog))};
  require_distinct_labels(matrix.entries, *table);
  if (const auto label_value = table->find("keep-installed")) {
    matrix.keep_installed = read_installed_label(*label_value, matrix.entries);
  }
  return matrix;
}

std::vector<MatrixEntry> Matrix::select(const Strings& filters) const {
  for (const auto& filter : filters) {
    if (std::ranges::none_of(entries, [&](const MatrixEntry& entry) {
          return passes_entry_filter(entry, filter);
        })) {
      throw bad_input(fmt::format("no entry matches `{}`", filter),
                      contains(filter, ",") ? "a comma means \"and\"; for \"or\", repeat --cell"
                                            : other_labels_hint(filter, entries));
    }
  }
  std::vector<MatrixEntry> chosen;
  std::ranges::copy_if(entries, std::back_inserter(chosen), [&](const MatrixEntry& entry) {
    return filters.empty() || std::ranges::any_of(filters, [&](const std::string& filter) {
             return passes_entry_filter(entry, filter);
           });
  });
  return chosen;
}

}  // namespace sw::project
