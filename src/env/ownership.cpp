#include "env/ownership.hpp"

#include <algorithm>

#include "env/bookkeeping.hpp"
#include "env/conda_meta.hpp"
#include "env/egg.hpp"
#include "env/scripts.hpp"
#include "python/record.hpp"
#include "util/error.hpp"
#include "util/fs/disk.hpp"
#include "util/fs/relative_path.hpp"

namespace sw::env {
namespace {

void add_tree(PathSet& files, const std::string& path, const Layout& layout) {
  if (!is_real_folder(layout.absolute(path))) {
    files.insert(path);
    return;
  }
  for (const auto& entry : read_folder(layout.absolute(path))) {
    add_tree(files, child_of(path, entry.name), layout);
  }
}

// No package may claim these.
bool belongs_to_environment(std::string_view path, const Layout& layout) {
  const bool is_python = parent_of(path) == layout.scripts &&
                         matches_any_glob({"python", "python3", "python3.[0-9]",
                                           "python3.[0-9][0-9]", "python3.[0-9][0-9]t"},
                                          std::string(name_of(path)));
  return is_python || path == "pyvenv.cfg" || lies_below(path, kBookkeepingName) ||
         layout.is_fixed_folder(path);
}

void add_reference(PathSet& files, const std::string& from, std::string_view reference,
                   Layout& layout) {
  if (auto path = layout.locate_from(from, reference);
      path && !belongs_to_environment(*path, layout)) {
    files.insert(std::move(*path));
  }
}

void add_modules(PathSet& files, const InstalledPackage& package, const std::string& site,
                 const Layout& layout) {
  const Strings modules =
      split_words(read_info_file(FolderTree(), package.info_path, "top_level.txt")
                      .value_or(replace_all(package.metadata.name, "-", "_")));
  for (const auto& entry : read_folder(layout.absolute(site))) {
    const bool is_module = matches_any_glob({"*.py", "*.pyc", "*.so"}, entry.name);
    if (contains(modules, is_module ? entry.name.substr(0, entry.name.find('.')) : entry.name)) {
      add_tree(files, child_of(site, entry.name), layout);
    }
  }
}

void add_egg_scripts(PathSet& files, const fs::path& info_path, Layout& layout) {
  for (const auto& entry : parse_entry_points(
           read_info_file(FolderTree(), info_path, "entry_points.txt").value_or(""))) {
    if (const auto name = RelativePath::try_parse(entry.name)) {
      add_reference(files, layout.scripts, name->text(), layout);
    }
  }
  for (const auto& script : list_folder(info_path / "EGG-INFO" / "scripts")) {
    add_reference(files, layout.scripts, script.filename().string(), layout);
  }
}

}  // namespace

void OwnedFiles::add(const InstalledPackage& package, Layout& layout) {
  const auto info = layout.locate_from("", absolute_path(package.info_path).string());
  if (!info) {
    throw bad_input("it is outside the environment").within(display_path(package.info_path));
  }
  const std::string site(parent_of(*info));
  add_tree(listed, *info, layout);
  if (const auto record = try_read_file(package.info_path / "RECORD")) {
    for (const auto& row : python::parse_record(*record)) {
      add_reference(listed, site, row.path, layout);
    }
    return;
  }
  if (add_from_conda(package, layout)) {
    return;
  }
  add_egg_scripts(inferred, package.info_path, layout);
  if (const auto list = try_read_file(package.info_path / "installed-files.txt")) {
    for (const auto& line : split_lines(*list)) {
      add_reference(listed, *info, line, layout);
    }
  } else if (!egg_import_path(FolderTree(), package.info_path)) {
    add_modules(inferred, package, site, layout);
  }
}

bool OwnedFiles::add_from_conda(const InstalledPackage& package, Layout& layout) {
  const auto conda = package.is_ours() ? std::nullopt : find_conda_package(package, layout);
  const PathSet files = conda ? conda->files_of_distribution(layout) : PathSet();
  for (const auto& path : files) {
    add_reference(listed, "", path, layout);
  }
  return !files.empty();
}

RemainingFiles::RemainingFiles(const python::Interpreter& python,
                               const std::vector<InstalledPackage>& removed)
    : layout_(python), packages_(list_installed(python)) {
  std::set<fs::path> leaving;
  for (const auto& package : removed) {
    leaving.insert(package.info_path);
  }
  std::erase_if(packages_,
                [&](const auto& package) { return leaving.contains(package.info_path); });
}

const OwnedFiles& RemainingFiles::get() {
  if (!files_) {
    files_.emplace();
    for (const auto& package : packages_) {
      files_->add(package, layout_);
    }
  }
  return *files_;
}

std::vector<FolderEntry> read_folder(const std::string& folder) {
  std::error_code error;
  std::vector<FolderEntry> entries;
  for (const auto& entry : fs::directory_iterator(folder, error)) {
    entries.push_back({entry.path().filename(), !entry.is_symlink() && entry.is_directory()});
  }
  if (error && error.value() != ENOENT && error.value() != ENOTDIR) {
    throw file_fault("read", folder, error.value());
  }
  return entries;
}

}  // namespace sw::env
