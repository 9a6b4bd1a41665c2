// The roots are what the user will import. A package does not say which of its modules that is, so
// it is read from its files: the importable unit that bears the package's name, or else its
// largest.

#include "check/imports/roots.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "python/source/tokenizer.hpp"
#include "util/error.hpp"
#include "util/ranges.hpp"

namespace sw::check {
namespace {

// Wheels and projects are full of these, and nobody imports them.
bool is_stray(std::string_view name) {
  static const Strings kStray = {"test",       "tests",     "testing",    "example", "examples",
                                 "sample",     "samples",   "demo",       "demos",   "doc",
                                 "docs",       "script",    "scripts",    "tools",   "bin",
                                 "build",      "setup",     "conftest",   "noxfile", "benchmark",
                                 "benchmarks", "notebooks", "versioneer", "tasks"};
  return !python::is_identifier(name) || name.starts_with('_') || name.starts_with("test_") ||
         name.ends_with("_test") || name.ends_with("_tests") || contains(kStray, name);
}

std::string letters_of(std::string_view name) {
  std::string letters = to_lower(name);
  std::erase_if(letters, [](char c) { return c == '-' || c == '_' || c == '.'; });
  return letters;
}

// The outermost packages and modules that it owns, with how many files each has. In a namespace
// they lie below the top.
std::map<std::string, std::size_t> importable_units(const Package& package) {
  std::vector<std::string_view> files;
  const auto add = [&](std::string_view path) {
    if (lies_in(path, package.site) && path.size() > package.site.size()) {
      files.push_back(path.substr(package.site.size() + 1));
    }
  };
  for (const std::string& source : package.sources) {
    add(source);
  }
  for (const NativeFile& file : package.natives) {
    if (file.role == NativeFile::Role::Module) {
      add(file.path);
    }
  }
  std::set<std::string_view> folders;
  for (const std::string_view file : files) {
    if (const std::size_t slash = file.rfind("/__init__."); slash != std::string_view::npos) {
      folders.insert(file.substr(0, slash));
    }
  }
  std::map<std::string, std::size_t> units;
  for (const std::string_view file : files) {
    std::size_t end = file.find('/');
    while (end != std::string_view::npos && !folders.contains(file.substr(0, end))) {
      end = file.find('/', end + 1);
    }
    ++units[std::string(file.substr(0, std::min(end, file.find('.', file.rfind('/') + 1))))];
  }
  return units;
}

// The packages in the folders that its .pth files name. A project's folder may hold others too, so
// one whose name begins the project's is preferred.
Strings packages_on_paths_of(const FileTree& tree, const Package& package) {
  Strings found;
  for (const auto& row : package.record) {
    const auto text = row.path.ends_with(".pth") ? tree.read(row.path) : std::nullopt;
    for (const auto& line : split_lines(text.value_or(""))) {
      const std::string folder(trim(line));
      if (!folder.starts_with('/')) {
        continue;
      }
      for (const auto& [name, kind] : tree.list(folder)) {
        if (!is_stray(name) && tree.is_file(path_in(folder, name + "/__init__.py"))) {
          add_once(found, name);
        }
      }
    }
  }
  const std::string* alike = find_where(found, [&](const std::string& name) {
    return letters_of(package.name).starts_with(letters_of(name));
  });
  if (alike != nullptr) {
    return {*alike};
  }
  return found.size() == 1 ? found : Strings();
}

// An editable install owns only a .pth file or a finder, so its modules go by its name or its list.
Strings editable_modules(const Installation& installation, const Package& package) {
  const bool is_editable = std::ranges::any_of(
      package.record, [](const auto& row) { return row.path.ends_with(".pth"); });
  if (!is_editable) {
    return {};
  }
  const FileTree& tree = installation.tree;
  const std::string own = replace_all(package.name, "-", "_");
  const auto has_own = [&](const std::string& folder) {
    return tree.is_file(path_in(folder, own + "/__init__.py")) ||
           tree.is_file(path_in(folder, own + ".py"));
  };
  if (std::ranges::any_of(installation.layout.source_folders, has_own)) {
    return {own};
  }
  Strings listed =
      split_words(tree.read(path_in(package.info_folder, "top_level.txt")).value_or(""));
  std::erase_if(listed, is_stray);
  if (listed.empty()) {
    return packages_on_paths_of(tree, package);
  }
  return contains(listed, own) ? Strings{own} : listed;
}

// Those that nothing else needs. Of packages that only need each other, the first stands for all.
std::vector<const Package*> unneeded_packages(const Installation& installation) {
  const Inventory& inventory = installation.inventory;
  std::set<const Package*> needed;
  for (const Package& package : inventory.packages()) {
    for (const auto& requirement : needs_of(installation, package)) {
      needed.insert(requirement.name != package.name ? inventory.find(requirement.name) : nullptr);
    }
  }
  std::vector<const Package*> found;
  std::set<const Package*> covered = {nullptr};
  for (const bool takes_needed : {false, true}) {
    for (const Package& package : inventory.packages()) {
      if (covered.contains(&package) || (needed.contains(&package) && !takes_needed)) {
        continue;
      }
      found.push_back(&package);
      for (std::vector<const Package*> pending = {&package}; !pending.empty();) {
        const Package* next = pending.back();
        pending.pop_back();
        if (covered.insert(next).second) {
          std::ranges::transform(
              needs_of(installation, *next), std::back_inserter(pending),
              [&](const auto& requirement) { return inventory.find(requirement.name); });
        }
      }
    }
  }
  return found;
}

// A package with no modules stands for those that it brings.
void add_package_roots(const Installation& installation, const Package& package,
                       std::set<const Package*>& seen, std::vector<Root>& roots) {
  if (!seen.insert(&package).second) {
    return;
  }
  const Strings modules = main_modules(installation, package);
  for (const auto& module : modules) {
    roots.push_back({.name = module, .package = &package});
  }
  if (!modules.empty() || !package.sources.empty() || !package.natives.empty()) {
    return;
  }
  for (const auto& requirement : needs_of(installation, package)) {
    if (const Package* brought = installation.inventory.find(requirement.name)) {
      add_package_roots(installation, *brought, seen, roots);
    }
  }
}

// These hold what a project's user runs, though in a wheel they are nobody's main module.
const Strings kScriptFolders = {"scripts", "script", "tools", "bin"};

// The source of a module or a regular package. Empty if `folder` has neither.
std::string source_in(const FileTree& tree, const std::string& folder, const std::string& module) {
  const std::string path = path_in(folder, replace_all(module, ".", "/"));
  for (const std::string& file : {path + "/__init__.py", path + ".py"}) {
    if (tree.is_file(file)) {
      return file;
    }
  }
  return "";
}

std::string without_py(const std::string& file) {
  return file.ends_with(".py") ? file.substr(0, file.size() - 3) : file;
}

void add_submodules(const FileTree& tree, const std::string& folder, const std::string& package,
                    std::vector<Root>& roots) {
  for (const auto& [entry, kind] : tree.list(path_in(folder, replace_all(package, ".", "/")))) {
    const std::string name = without_py(entry);
    const bool is_package = name == entry;
    const bool is_wanted = !is_stray(name) || name == "__main__" || contains(kScriptFolders, name);
    // A link to a folder may lead in a circle.
    if (!is_wanted || (is_package && kind != FileTree::Kind::Folder)) {
      continue;
    }
    const std::string module = package + "." + name;
    if (const std::string file = source_in(tree, folder, module); !file.empty()) {
      roots.push_back({.name = module, .folder = folder, .file = file, .is_optional = true});
      if (is_package) {
        add_submodules(tree, folder, module, roots);
      }
    }
  }
}

// Those in the folders for scripts, and those at the top whose names no import could spell.
void add_project_scripts(const FileTree& tree, const std::string& project,
                         std::vector<Root>& roots) {
  const auto add = [&](const std::string& folder, const std::string& name) {
    const std::string file = path_in(folder, name);
    if (name.ends_with(".py") && !name.starts_with('.') && !name.starts_with('_') &&
        !name.starts_with("test") && tree.is_file(file)) {
      roots.push_back(
          {.name = file, .folder = folder, .is_script = true, .file = file, .is_optional = true});
    }
  };
  for (const auto& [entry, kind] : tree.list(project)) {
    if (contains(kScriptFolders, entry)) {
      for (const auto& [name, inner_kind] : tree.list(path_in(project, entry))) {
        add(path_in(project, entry), name);
      }
    } else if (!python::is_identifier(without_py(entry))) {
      add(project, entry);
    }
  }
}

// Its modules and packages are imported, not run, so what stands under `__main__` is left out.
void add_project_roots(const FileTree& tree, const std::string& project, std::vector<Root>& roots) {
  for (const auto& folder : {project, path_in(project, "src")}) {
    for (const auto& [entry, kind] : tree.list(folder)) {
      const std::string name = without_py(entry);
      const std::string file = is_stray(name) ? "" : source_in(tree, folder, name);
      if (file.empty() || (name == entry && !file.ends_with("/__init__.py"))) {
        continue;
      }
      roots.push_back({.name = name, .folder = folder, .file = file});
      if (name == entry) {
        add_submodules(tree, folder, name, roots);
      }
    }
  }
  add_project_scripts(tree, project, roots);
}

// As with `python -c`, the folder in which the module was named is searched first.
Root module_root(const Installation& installation, const std::string& module) {
  const FileTree& tree = installation.tree;
  const std::string top = split(module, '.').front();
  for (const std::string& folder : installation.options.import_folders) {
    if (!source_in(tree, folder, top).empty() || !source_in(tree, folder, module).empty()) {
      return {.name = module, .folder = folder};
    }
  }
  return {.name = module};
}

// A last part of `py` makes a module's name look like a script's.
bool is_existing_module(const Installation& installation, const std::string& name) {
  const PrefixLayout& layout = installation.layout;
  Strings folders = installation.options.import_folders;
  append(folders, layout.site_folders);
  append(folders, layout.source_folders);
  return std::ranges::all_of(split(name, '.'), python::is_identifier) &&
         std::ranges::any_of(folders, [&](const std::string& folder) {
           return !source_in(installation.tree, folder, name).empty();
         });
}

void add_named_root(const Installation& installation, const std::string& typed,
                    std::vector<Root>& roots) {
  const FileTree& tree = installation.tree;
  if (!project::names_a_path(typed)) {
    roots.push_back(module_root(installation, typed));
    return;
  }
  const auto path = tree.resolve(typed);
  if (!path && typed.ends_with(".py") &&
      contains(installation.options.import_folders, folder_of(typed)) &&
      is_existing_module(installation, leaf_of(typed))) {
    roots.push_back(module_root(installation, leaf_of(typed)));
  } else if (!path) {
    throw bad_input("there is no script or folder " + typed,
                    "correct the path; it is relative to the current folder, or to the project's "
                    "if it is in the project's settings");
  } else if (tree.is_file(*path)) {
    roots.push_back({.name = *path, .folder = folder_of(*path), .is_script = true, .file = *path});
  } else if (tree.is_file(path_in(*path, "__init__.py"))) {
    roots.push_back({.name = leaf_of(*path), .folder = folder_of(*path)});
  } else {
    add_project_roots(tree, *path, roots);
  }
}

}  // namespace

std::vector<python::Requirement> needs_of(const Installation& installation,
                                          const Package& package) {
  const PrefixLayout& layout = installation.layout;
  std::vector<python::Requirement> needs;
  if (!layout.python_version) {
    return needs;
  }
  const auto environment = python::MarkerEnvironment::of_cpython(
      layout.python_release.value_or(*layout.python_version), installation.system.arch());
  for (const auto& requirement : package.requirements) {
    try {
      if (!contains(requirement.marker, "extra") &&
          python::marker_holds(requirement.marker, environment)) {
        needs.push_back(requirement);
      }
    } catch (const Error&) {
      continue;
    }
  }
  return needs;
}

bool is_met(const python::Requirement& need, const Package* installed) {
  return installed != nullptr &&
         (!installed->version || need.specifier.admits(*installed->version));
}

Strings main_modules(const Installation& installation, const Package& package) {
  const bool is_in_site = contains(installation.layout.site_folders, package.site);
  if (!is_in_site) {
    return {};
  }
  std::string largest;
  std::size_t most = 0;
  std::size_t candidates = 0;
  for (const auto& [unit, files] : importable_units(package)) {
    const std::string module = replace_all(unit, "/", ".");
    const Strings parts = split(unit, '/');
    // Loose files that no distribution claims are nobody's to import.
    if (package.info_folder.empty() &&
        !installation.tree.is_file(path_in(package.site, parts.front() + "/__init__.py"))) {
      continue;
    }
    if (letters_of(module) == letters_of(package.name) &&
        std::ranges::all_of(parts, python::is_identifier) && !contains("/" + unit, "/_") &&
        !package.info_folder.empty()) {
      return {module};
    }
    if (std::ranges::none_of(parts, is_stray)) {
      ++candidates;
      largest = files > most ? module : largest;
      most = std::max(most, files);
    }
  }
  if (candidates == 0) {
    return editable_modules(installation, package);
  }
  return most > 1 || candidates == 1 ? Strings{largest} : Strings();
}

std::vector<Root> find_roots(const Installation& installation) {
  const CheckOptions& options = installation.options;
  std::vector<Root> roots;
  if (options.standalone || !options.only_file.empty() || installation.layout.is_native) {
    return roots;
  }
  std::vector<const Package*> requested = unneeded_packages(installation);
  if (options.settings.requested) {
    std::erase_if(requested,
                  [](const Package* package) { return package->installer == "stackwright"; });
    for (const auto& name : *options.settings.requested) {
      requested.push_back(installation.inventory.find(name));
    }
    std::erase(requested, nullptr);
  }
  std::set<const Package*> seen;
  for (const Package* package : requested) {
    add_package_roots(installation, *package, seen, roots);
  }
  for (const auto& typed : options.settings.imports) {
    add_named_root(installation, typed, roots);
  }
  // A script's folder stays on the search path, so those come last.
  std::ranges::stable_partition(roots, [](const Root& root) { return root.folder.empty(); });
  std::ranges::stable_partition(roots, [](const Root& root) { return !root.is_optional; });
  return roots;
}

}  // namespace sw::check
