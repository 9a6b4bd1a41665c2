#include "env/transaction/removal.hpp"

#include <algorithm>

#include "env/egg.hpp"
#include "util/fs/disk.hpp"
#include "util/fs/relative_path.hpp"

namespace sw::env {
namespace {

constexpr std::string_view kBytecodeFolder = "__pycache__";

// A RECORD may name what is gone, or a folder, which it has no right to.
PathSet existing_files(const PathSet& paths, const Layout& layout) {
  PathSet files;
  for (const auto& path : paths) {
    if (const auto status = status_of(layout.absolute(path)); status && !S_ISDIR(status->st_mode)) {
      files.insert(files.end(), path);
    }
  }
  return files;
}

bool holds_no_file(const std::string& folder) {
  return std::ranges::all_of(read_folder(folder), [&](const FolderEntry& entry) {
    return entry.is_folder && holds_no_file(child_of(folder, entry.name));
  });
}

bool will_be_empty(const std::string& folder, const PathSet& gone, const Layout& layout) {
  return std::ranges::all_of(read_folder(layout.absolute(folder)), [&](const FolderEntry& entry) {
    const std::string path = child_of(folder, entry.name);
    // Anything left in a package's folder would keep it importable, as a namespace.
    return gone.contains(path) ||
           (entry.is_folder && layout.is_in_site_packages(path) &&
            (entry.name == kBytecodeFolder || holds_no_file(layout.absolute(path))));
  });
}

// A shared prefix has folders such as share/man, which are not ours to take even when empty.
bool may_remove_folder(std::string_view folder, const Layout& layout) {
  return !layout.is_fixed_folder(folder) && (layout.is_venv || layout.is_in_site_packages(folder) ||
                                             lies_below(folder, layout.headers));
}

}  // namespace

void add_emptied_folders(PathSet& gone, const std::function<bool(const std::string&)>& goes_too) {
  std::set<std::string, std::greater<>> pending;  // children before their parents
  for (const auto& path : gone) {
    pending.emplace(parent_of(path));
  }
  while (!pending.empty()) {
    std::string folder = std::move(pending.extract(pending.begin()).value());
    if (goes_too(folder)) {
      pending.emplace(parent_of(folder));
      gone.insert(std::move(folder));
    }
  }
}

void add_cached_bytecode(PathSet& files, const Layout& layout) {
  PathSet folders;
  for (const auto& path : files) {
    if (path.ends_with(".py")) {
      folders.emplace(parent_of(path));
    }
  }
  for (const auto& folder : folders) {
    const std::string cache = child_of(folder, kBytecodeFolder);
    if (!is_real_folder(layout.absolute(cache))) {
      continue;
    }
    for (const auto& [name, is_folder] : read_folder(layout.absolute(cache))) {
      const std::string source = name.substr(0, name.rfind(".cpython-")) + ".py";
      if (!is_folder && name.ends_with(".pyc") && files.contains(child_of(folder, source))) {
        files.insert(child_of(cache, name));
      }
    }
  }
}

PathSet plan_removal(const std::vector<InstalledPackage>& packages, PathSet others,
                     RemainingFiles& remaining, Layout& layout) {
  OwnedFiles owned;
  for (const auto& package : packages) {
    owned.add(package, layout);
    owned.add_from_conda(package, layout);  // Its RECORD may leave some out.
  }
  // A list outranks an inference, whichever package makes it.
  std::erase_if(owned.listed,
                [&](const auto& path) { return remaining.get().listed.contains(path); });
  std::erase_if(owned.inferred, [&](const auto& path) { return remaining.get().contains(path); });
  owned.listed.merge(owned.inferred);
  owned.listed.merge(others);
  add_cached_bytecode(owned.listed, layout);
  PathSet gone = existing_files(owned.listed, layout);
  add_emptied_folders(gone, [&](const std::string& folder) {
    return may_remove_folder(folder, layout) && will_be_empty(folder, gone, layout);
  });
  return gone;
}

PlannedFiles plan_easy_install(const std::vector<InstalledPackage>& packages, Layout& layout) {
  PlannedFiles files;
  for (const auto& package : packages) {
    const auto import_path = egg_import_path(FolderTree(), package.info_path);
    const fs::path site = absolute_path(package.info_path.parent_path());
    const auto path = layout.locate_from("", (site / "easy-install.pth").string());
    const auto text = import_path && path ? try_read_file(layout.absolute(*path)) : std::nullopt;
    if (!text) {
      continue;
    }
    std::string& content =
        files.try_emplace(*path, PlannedFile{.source = *text}).first->second.source;
    Strings lines = split(content, '\n');
    std::erase_if(lines, [&](const std::string& line) {
      return !trim(line).empty() && absolute_path(site / trim(line)) == *import_path;
    });
    content = join(lines, "\n");
  }
  return files;
}

}  // namespace sw::env
