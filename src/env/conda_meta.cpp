#include "env/conda_meta.hpp"

#include <algorithm>

#include "util/fs/disk.hpp"
#include "util/json.hpp"

namespace sw::env {
namespace {

constexpr const char* kCondaMeta = "conda-meta";

std::optional<std::string> locate_conda_file(const Json& file, Layout& layout) {
  return file.is_string() ? layout.locate_from("", file.get<std::string>()) : std::nullopt;
}

// Keeps only the items of a record's array for which `stays` holds.
template <typename Predicate>
void filter_conda_list(Json& record, const Json::json_pointer& place, Predicate stays) {
  if (record.contains(place) && record.at(place).is_array()) {
    std::erase_if(record.at(place).get_ref<Json::array_t&>(),
                  [&](const Json& item) { return !stays(item); });
  }
}

}  // namespace

PathSet CondaPackage::files_of_distribution(const Layout& layout) const {
  PathSet own;
  std::set<std::string_view> distributions;
  for (const std::string_view path : files) {
    if (layout.is_in_site_packages(path)) {
      const std::string& site = lies_below(path, layout.purelib) ? layout.purelib : layout.platlib;
      const std::string_view top = path.substr(0, path.find('/', site.size() + 1));
      if (top.ends_with(".dist-info") || top.ends_with(".egg-info") || top.ends_with(".egg")) {
        distributions.insert(top);
      }
      own.emplace(path);
    } else if (!lies_below(path, "lib")) {
      own.emplace(path);
    }
  }
  return distributions.size() == 1 ? own : PathSet();
}

std::optional<CondaPackage> find_conda_package(const InstalledPackage& package, Layout& layout) {
  std::vector<fs::path> records = list_folder(layout.absolute(kCondaMeta));
  const auto info = layout.locate_from("", absolute_path(package.info_path).string());
  if (records.empty() || !info) {
    return std::nullopt;
  }
  // Records run to megabytes, and most are named after their distribution.
  std::ranges::stable_partition(records, [&](const fs::path& record) {
    return python::normalize_name(record.filename().string())
        .starts_with(package.metadata.name + "-");
  });
  for (const auto& record : records) {
    const auto text = record.extension() == ".json" ? try_read_file(record) : std::nullopt;
    const Json fields = text && contains(*text, name_of(*info)) ? try_parse_json(*text) : Json();
    if (!fields.is_object()) {
      continue;
    }
    CondaPackage found{child_of(kCondaMeta, record.filename().native())};
    for (const auto& file : fields.value("files", Json::array())) {
      if (auto path = locate_conda_file(file, layout)) {
        found.files.insert(std::move(*path));
      }
    }
    if (std::ranges::any_of(found.files, [&](const std::string& path) {
          return path == *info || lies_below(path, *info);
        })) {
      return found;
    }
  }
  return std::nullopt;
}

std::set<std::string> metadata_folders_of_conda(const fs::path& prefix) {
  std::set<std::string> names;
  for (const auto& record : list_folder(prefix / kCondaMeta)) {
    const std::string text = try_read_file(record).value_or("");
    const Json fields = contains(text, "-info") ? try_parse_json(text) : Json();
    for (const auto& file : fields.is_object() ? fields.value("files", Json()) : Json()) {
      const Strings parts = file.is_string() ? split(file.get<std::string>(), '/') : Strings();
      const auto site = std::ranges::find(parts, "site-packages");
      if (parts.end() - site > 1 && site[1].ends_with("-info")) {
        names.insert(site[1]);
      }
    }
  }
  return names;
}

PlannedFiles plan_conda_records(const std::vector<InstalledPackage>& removed, PathSet& gone,
                                Layout& layout) {
  const auto stays = [&](const Json& file) {
    const auto path = locate_conda_file(file, layout);
    return path && !covers(gone, *path) && status_of(layout.absolute(*path));
  };
  PlannedFiles records;
  for (const auto& package : removed) {
    const auto conda = package.is_ours() ? std::nullopt : find_conda_package(package, layout);
    if (!conda) {
      continue;
    }
    Json record = parse_json(read_file(layout.absolute(conda->record)), conda->record);
    filter_conda_list(record, "/files"_json_pointer, stays);
    filter_conda_list(record, "/paths_data/paths"_json_pointer, [&](const Json& entry) {
      return entry.is_object() && stays(entry.value("_path", Json()));
    });
    if (record.at("files").empty()) {
      gone.insert(conda->record);
    } else {
      records[conda->record] = {.source = format_json(record)};
    }
  }
  return records;
}

}  // namespace sw::env
