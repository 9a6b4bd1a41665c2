#include "env/history/history.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "env/bookkeeping.hpp"
#include "env/environment.hpp"
#include "env/transaction/journal.hpp"
#include "python/wheel_name.hpp"
#include "util/error.hpp"
#include "util/fs/relative_path.hpp"
#include "util/json.hpp"
#include "util/ranges.hpp"

namespace sw::env {
namespace {

constexpr int kHistoryFormat = 1;
constexpr std::string_view kHistoryPrefix = "history-";

// Returns 0 for any other file of the bookkeeping folder.
std::uint64_t number_of_change(const fs::path& folder) {
  const std::string name = folder.filename();
  return name.starts_with(kHistoryPrefix)
             ? parse_number(name.substr(kHistoryPrefix.size())).value_or(0)
             : 0;
}

Json past_package_json(const PastPackage& package) {
  return {{"name", package.name},
          {"version", package.version},
          {"wheel", package.wheel_sha256},
          {"site", package.site},
          {"cached", package.cached_members}};
}

std::string read_path(const Json& path) {
  return RelativePath::parse(path.get<std::string>()).text();
}

PastPackage read_past_package(const Json& package) {
  return {
      .name = package.at("name"),
      .version = package.at("version"),
      .wheel_sha256 = package.at("wheel"),
      .site = package.at("wheel").get<std::string>().empty() ? "" : read_path(package.at("site")),
      .cached_members = transformed(package.at("cached"), read_path)};
}

// Returns nothing if the file is damaged, or from a newer stackwright.
std::optional<PastChange> read_change(const fs::path& folder, std::string_view text) {
  try {
    const Json document = try_parse_json(text);
    if (document.at("format") != kHistoryFormat) {
      return std::nullopt;
    }
    PastChange change{.folder = folder,
                      .time = document.at("time"),
                      .added = transformed(document.at("added"), read_past_package),
                      .removed = transformed(document.at("removed"), read_past_package),
                      .other_files = transformed(document.at("other_files"), read_path),
                      .retired = transformed(document.at("retired"), read_path)};
    if (document.contains("bytes")) {
      change.bytes = document.at("bytes").get<std::uint64_t>();
    }
    return change;
  } catch (const Json::exception&) {
    return std::nullopt;
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace

PastPackage PastPackage::of_added(const cache::StoredWheel& wheel) {
  const python::WheelName file = python::WheelName::try_parse(wheel.file_name).value();
  return {.name = file.name, .version = file.version.text()};
}

PastPackage PastPackage::of_removed(const InstalledPackage& package, Layout& layout) {
  PastPackage past{.name = package.metadata.name, .version = package.metadata.version.text()};
  const auto info = layout.locate_from("", package.info_path.native());
  if (info && package.is_ours()) {
    past.wheel_sha256 = sha256_of_origin(package.origin);
    past.site = parent_of(*info);
  }
  return past;
}

std::string PastChange::saved_path(std::size_t index) const {
  return folder / retired_name(index);
}

std::string PastChange::to_json() const {
  Json document = {{"format", kHistoryFormat},
                   {"time", time},
                   {"added", transformed(added, past_package_json)},
                   {"removed", transformed(removed, past_package_json)},
                   {"other_files", other_files},
                   {"retired", retired}};
  if (bytes) {
    document["bytes"] = *bytes;
  }
  return format_json(document);
}

std::vector<fs::path> history_folders(const fs::path& prefix) {
  std::vector<fs::path> folders = list_folder(bookkeeping_folder(prefix));
  std::erase_if(folders, [](const fs::path& folder) { return number_of_change(folder) == 0; });
  std::ranges::sort(folders, std::greater<>(), number_of_change);
  return folders;
}

fs::path next_history_folder(const fs::path& prefix) {
  const std::vector<fs::path> folders = history_folders(prefix);
  const std::uint64_t newest = folders.empty() ? 0 : number_of_change(folders.front());
  return bookkeeping_folder(prefix) / fmt::format("{}{}", kHistoryPrefix, newest + 1);
}

std::vector<PastChange> read_history(const fs::path& prefix) {
  std::vector<PastChange> changes;
  for (const auto& folder : history_folders(prefix)) {
    const fs::path file = folder / PastChange::kFileName;
    if (!fs::exists(file)) {
      continue;  // It has been undone.
    }
    auto change = read_change(folder, read_file(file));
    if (!change) {
      break;
    }
    changes.push_back(std::move(*change));
  }
  return changes;
}

}  // namespace sw::env
