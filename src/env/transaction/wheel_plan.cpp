#include "env/transaction/wheel_plan.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <unordered_map>

#include "archive/zip_directory.hpp"
#include "env/bookkeeping.hpp"
#include "env/scripts.hpp"
#include "python/record.hpp"
#include "python/wheel_layout.hpp"
#include "util/error.hpp"
#include "util/fs/relative_path.hpp"
#include "util/hash.hpp"

namespace sw::env {
namespace {

Error unusable_wheel(const std::string& problem) {
  return bad_input(problem, "the wheel is damaged or unsafe; choose another release of it");
}

std::string record_hash_of_hex(std::string_view hex) {
  // This has no branch, which would be guessed wrong for every other digit.
  const auto value = [](char digit) { return (digit & 0xF) + 9 * (digit >> 6); };
  std::array<char, 32> digest{};
  for (std::size_t at = 0; at < digest.size() && 2 * at + 1 < hex.size(); ++at) {
    digest[at] = static_cast<char>(value(hex[2 * at]) * 16 + value(hex[2 * at + 1]));
  }
  return "sha256=" + to_base64url({digest.data(), digest.size()});
}

bool asks_for_python(const std::string& script) {
  constexpr std::string_view kMark = "#!python";
  std::string start(kMark.size(), '\0');
  File(script, O_RDONLY).read_at(0, start.data(), start.size());
  return start == kMark;
}

// pip's wheel names the Python that built it; installers name the one that it is installed for.
void add_versioned_pip(std::vector<EntryPoint>& entries, const python::Version& python) {
  std::erase_if(entries, [](const EntryPoint& entry) {
    return entry.name.starts_with("pip3.") && parse_number(entry.name.substr(5));
  });
  if (const auto pip = std::ranges::find(entries, "pip3", &EntryPoint::name);
      pip != entries.end()) {
    entries.push_back({fmt::format("pip3.{}", python.minor()), pip->target});
  }
}

class WheelPlanner {
 public:
  WheelPlanner(const NewPackage& package, const python::Interpreter& python, Layout& layout)
      : package_(package),
        python_(python),
        layout_(layout),
        store_root_(package.wheel.root),
        info_(python::find_dist_info(python::metadata_paths(package.wheel.files),
                                     package.wheel.file_name)),
        name_(python::Metadata::parse(read_info("METADATA"), "METADATA").name),
        site_(choose_site()) {}

  WheelPlan plan() {
    constexpr std::size_t kRowsOfOurOwn = 64;
    rows_.reserve(package_.wheel.files.size() + kRowsOfOurOwn);
    for (const TreeFile& member : package_.wheel.files) {
      add_member(member);
    }
    auto entries = parse_entry_points(read_info("entry_points.txt"));
    add_versioned_pip(entries, python_.version);
    for (const auto& entry : entries) {
      write(child_of(layout_.scripts, RelativePath::parse(entry.name).text()),
            launcher_for(entry, python_.executable), true);
    }
    const std::string info = child_of(site_, info_);
    write(info + "/INSTALLER", kInstallerName + "\n");
    if (package_.requested) {
      write(info + "/REQUESTED", "");
    }
    if (package_.direct_url) {
      write(info + "/direct_url.json", package_.direct_url->dump());
    }
    PlannedFile& record = add(info + "/RECORD", {}, {});
    record.source = format_rows();
    return {info_, std::move(files_)};
  }

 private:
  std::string read_whole(const TreeFile& member) const {
    if (member.size > archive::ZipLimits::kBytesReadWhole) {
      throw unusable_wheel(fmt::format("{} is larger than {}", member.path,
                                       human_size(archive::ZipLimits::kBytesReadWhole)));
    }
    return read_file(child_of(store_root_, member.path));
  }

  // The text is empty if the wheel lacks the file.
  std::string read_info(std::string_view name) const {
    const TreeFile* member = package_.wheel.find(child_of(info_, name));
    return member == nullptr ? "" : read_whole(*member);
  }

  std::string choose_site() const {
    std::map<std::string, std::string> fields;
    for (auto& [key, value] : python::parse_header_fields(read_info("WHEEL"))) {
      fields[key] = std::move(value);
    }
    const auto format = python::Version::try_parse(fields["wheel-version"]);
    if (!format || format->major() > 1) {
      throw unusable_wheel(fmt::format("its Wheel-Version is `{}`, and only 1.x can be installed",
                                       fields["wheel-version"]));
    }
    return to_lower(fields["root-is-purelib"]) == "true" ? layout_.purelib : layout_.platlib;
  }

  bool is_data_folder(std::string_view folder) const {
    const auto stem = [](std::string_view name) {
      return python::normalize_name(name.substr(0, name.rfind('.')));
    };
    return folder.ends_with(".data") && stem(folder) == stem(info_);
  }

  std::string scheme_folder(std::string_view scheme) const {
    const std::map<std::string_view, std::string> folders = {
        {"purelib", layout_.purelib},
        {"platlib", layout_.platlib},
        {"scripts", layout_.scripts},
        {"data", layout_.data},
        {"headers", child_of(layout_.headers, python::parse_package_name(name_))}};
    if (!folders.contains(scheme)) {
      throw unusable_wheel(
          fmt::format("its .data folder contains `{}`, which is not an install scheme", scheme));
    }
    return folders.at(scheme);
  }

  std::shared_ptr<const std::string> store_folder(std::string_view folder) {
    auto& shared = store_folders_[folder];
    if (!shared) {
      shared = std::make_shared<std::string>(child_of(store_root_, folder));
    }
    return shared;
  }

  void add_member(const TreeFile& member) {
    static const Strings kOursToWrite = {"RECORD", "INSTALLER", "REQUESTED", "direct_url.json"};
    const std::string_view path = member.path;
    if (parent_of(path) == info_ && contains(kOursToWrite, name_of(path))) {
      return;
    }
    PlannedFile file{.kind = PlannedFile::Kind::Shared,
                     .source = std::string(name_of(path)),
                     .executable = member.is_program(),
                     .size = member.size,
                     .source_folder = store_folder(parent_of(path))};
    std::string place = child_of(site_, path);
    const std::string_view top = path.substr(0, path.find('/'));
    if (top != path && is_data_folder(top)) {
      const std::string_view rest = path.substr(top.size() + 1);
      const std::string_view scheme = rest.substr(0, rest.find('/'));
      if (scheme == rest) {
        throw unusable_wheel(fmt::format("{} is not in the folder of any install scheme", path));
      }
      place = child_of(scheme_folder(scheme), rest.substr(scheme.size() + 1));
      if (scheme == "scripts" && asks_for_python(file.store_path())) {
        const std::string script = read_whole(member);
        const auto body = std::min(script.find('\n'), script.size() - 1) + 1;
        write(place, shebang_for(python_.executable) + script.substr(body), true);
        return;
      }
      if (scheme == "scripts" && !std::exchange(file.executable, true)) {
        file.kind = PlannedFile::Kind::Copied;
      }
    }
    add(place, std::move(file), {"", record_hash_of_hex(member.content), member.size});
  }

  void write(const std::string& place, const std::string& content, bool executable = false) {
    add(place, {PlannedFile::Kind::Written, content, executable},
        {"", record_hash_of_hex(sha256_hex(content)), content.size()});
  }

  // Members come in runs from one folder.
  std::optional<std::string> locate(const std::string& place) {
    if (!last_folder_ || last_folder_->first != parent_of(place)) {
      const auto path = layout_.locate(place);
      if (!path) {
        return std::nullopt;
      }
      last_folder_.emplace(parent_of(place), parent_of(*path));
    }
    return child_of(last_folder_->second, name_of(place));
  }

  PlannedFile& add(const std::string& place, PlannedFile file, python::RecordEntry row) {
    auto path = locate(place);
    if (!path) {
      throw bad_input(fmt::format("{} is behind a symlink that points outside the environment",
                                  display_path(layout_.absolute(place))),
                      "remove the link, and run the command again");
    }
    if (*path == kBookkeepingName || lies_below(*path, kBookkeepingName)) {
      throw unusable_wheel(fmt::format("it would write {}", *path));
    }
    file.owner = name_;
    row.path = lies_below(*path, site_) ? path->substr(site_.size() + 1)
                                        : fs::path(*path).lexically_relative(site_).string();
    rows_.push_back(std::move(row));
    // Members come in order, so the end is nearly always the place.
    return files_.insert_or_assign(files_.end(), std::move(*path), std::move(file))->second;
  }

  // Of two rows for one path, the later is that of the file.
  std::string format_rows() {
    const auto unsorted = std::ranges::is_sorted_until(rows_, {}, &python::RecordEntry::path);
    std::ranges::stable_sort(unsorted, rows_.end(), {}, &python::RecordEntry::path);
    std::ranges::inplace_merge(rows_, unsorted, {}, &python::RecordEntry::path);
    const auto kept =
        std::ranges::unique(rows_.rbegin(), rows_.rend(), {}, &python::RecordEntry::path);
    rows_.erase(rows_.begin(), kept.begin().base());
    return python::format_record(rows_);
  }

  const NewPackage& package_;
  const python::Interpreter& python_;
  Layout& layout_;
  std::string store_root_;
  std::string info_;
  std::string name_;
  std::string site_;
  std::optional<std::pair<std::string, std::string>> last_folder_;  // as named, and where it is
  std::unordered_map<std::string_view, std::shared_ptr<const std::string>> store_folders_;
  PlannedFiles files_;
  std::vector<python::RecordEntry> rows_;
};

}  // namespace

WheelPlan plan_wheel(const NewPackage& package, const python::Interpreter& python, Layout& layout) {
  try {
    return WheelPlanner(package, python, layout).plan();
  } catch (const Error& cause) {
    throw cause.within(package.wheel.file_name);
  }
}

}  // namespace sw::env
