// A check runs no build backend. But the build of a pure Python package only copies its modules, or
// leads Python to them, so those are found and read where they lie. Of any other source only the
// metadata is known.

#include "install/lock_check/unbuilt_source.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "archive/extract.hpp"
#include "project/pyproject.hpp"
#include "python/metadata.hpp"
#include "python/source/tokenizer.hpp"
#include "util/fs/file_tree.hpp"
#include "util/fs/files.hpp"

namespace sw::install {
namespace {

constexpr std::uint64_t kLargestPureSource = std::uint64_t{16} << 20;

bool compiles_something(const fs::path& folder) {
  static const Strings kCopyingBackends = {"hatchling.*", "uv_build",      "flit_core.*",
                                           "pdm.*",       "poetry.core.*", "setuptools.*"};
  const auto pyproject = project::Pyproject::in_folder(folder);
  const auto system = pyproject ? pyproject->build_system() : std::nullopt;
  const std::string backend = system ? system->text_at("build-backend") : "";
  std::string scripts;
  for (const char* name : {"setup.py", "build.py", "hatch_build.py", "pyproject.toml"}) {
    scripts += try_read_file(folder / name).value_or("");
  }
  return (!backend.empty() && !matches_any_glob(kCopyingBackends, backend)) ||
         std::ranges::any_of(Strings{"ext_modules", "ext-modules", "cffi_modules",
                                     "rust_extensions", "setuptools-rust", "skbuild", "cythonize"},
                             [&](const std::string& word) { return contains(scripts, word); });
}

bool has_module(const fs::path& folder, const std::string& name) {
  return fs::is_regular_file(folder / name / "__init__.py") ||
         fs::is_regular_file(folder / (name + ".py"));
}

struct SourceModules {
  fs::path folder;
  Strings names;
};

SourceModules modules_in_folder(const fs::path& folder) {
  const FolderTree disk;
  SourceModules found{folder};
  for (const auto& path : list_folder(folder)) {
    const bool holds_code = !disk.glob(path, "*.py").empty() || !disk.glob(path, "*/*.py").empty();
    const std::string name = holds_code ? path.filename() : path.stem();
    if (python::is_identifier(name) && (holds_code || path.extension() == ".py")) {
      found.names.push_back(name);
    }
  }
  return found;
}

// The list that setuptools leaves in an sdist, or else the module with the package's name, or else
// the packages in its one folder of sources.
SourceModules find_source_modules(const fs::path& project, const std::string& package) {
  const FolderTree disk;
  for (const char* pattern : {"*.egg-info/top_level.txt", "*/*.egg-info/top_level.txt"}) {
    for (const fs::path list : disk.glob(project, pattern)) {
      SourceModules listed{list.parent_path().parent_path(), split_words(read_small_file(list))};
      if (!listed.names.empty() && std::ranges::all_of(listed.names, [&](const auto& name) {
            return python::is_identifier(name) &&
                   (fs::is_directory(listed.folder / name) || has_module(listed.folder, name));
          })) {
        return listed;
      }
    }
  }
  const std::string own = replace_all(package, "-", "_");
  if (SourceModules in_src = modules_in_folder(project / "src");
      !in_src.names.empty() && !has_module(project, own) && !contains(in_src.names, "__init__")) {
    return in_src;
  }
  for (const fs::path& folder : {project, project / "python", project / "lib"}) {
    if (has_module(folder, own)) {
      return {folder, {own}};
    }
  }
  return {};
}

// `metadata` has what the lock says.
python::Metadata metadata_of_source(const project::LockedPackage& package, const fs::path& folder,
                                    python::Metadata metadata) {
  // A local project's PKG-INFO may be left from an earlier build.
  if (const auto text = package.directory ? std::nullopt : try_read_file(folder / "PKG-INFO")) {
    python::Metadata stated = python::Metadata::parse(*text, package.display());
    stated.name = package.name;
    return stated;
  }
  if (const auto pyproject = project::Pyproject::in_folder(folder)) {
    if (const auto version = pyproject->field("version")) {
      metadata.version = version->parsed(python::Version::parse);
    }
    for (const auto& text : pyproject->dependencies({})) {
      metadata.requirements.push_back(python::Requirement::parse(text));
    }
  }
  return metadata;
}

// Returns the project's folder, or nothing if the source is not to be had cheaply.
std::optional<fs::path> folder_of_source(const project::LockedPackage& package, cache::Store& store,
                                         const fs::path& scratch) {
  if (package.directory) {
    if (!fs::is_directory(package.directory->path)) {
      throw bad_input(fmt::format("the lock has {} from {}, which is not there", package.name,
                                  display_path(package.directory->path)),
                      "check the lock in its project's folder");
    }
    return package.directory->path / package.subdirectory;
  }
  const net::Artifact* source = package.source_archive();
  if (source == nullptr || source->size > kLargestPureSource) {
    return std::nullopt;
  }
  archive::extract_archive(store.fetch_file(*source), scratch);
  const std::vector<fs::path> tops = list_folder(scratch);
  return (tops.size() == 1 && fs::is_directory(tops[0]) ? tops[0] : scratch) / package.subdirectory;
}

// A local project stays where it is, as it does in an editable install.
void place_modules(const project::LockedPackage& package, const SourceModules& modules,
                   const fs::path& root) {
  if (package.directory) {
    write_file(root / fmt::format("_{}.pth", package.name), modules.folder.string() + "\n");
    return;
  }
  for (const auto& name : modules.names) {
    const std::string entry = fs::is_directory(modules.folder / name) ? name : name + ".py";
    // A list may name a module twice.
    if (!fs::exists(root / entry)) {
      fs::rename(modules.folder / entry, root / entry);
    }
  }
}

UnbuiltSource read_modules(const project::LockedPackage& package, const fs::path& folder,
                           const fs::path& root) {
  if (compiles_something(folder)) {
    return {UnbuiltSource::State::Compiled};
  }
  const SourceModules modules = find_source_modules(folder, package.name);
  if (modules.names.empty()) {
    return {UnbuiltSource::State::NoModules};
  }
  place_modules(package, modules, root);
  return {UnbuiltSource::State::Read, modules.names};
}

}  // namespace

UnbuiltSource read_unbuilt_source(const project::LockedPackage& package, cache::Store& store,
                                  const fs::path& scratch) {
  const fs::path root = scratch / "wheel";
  fs::create_directories(root);
  const auto folder = folder_of_source(package, store, scratch / "source");
  UnbuiltSource source;
  python::Metadata metadata{.name = package.name,
                            .version = package.version.value_or(python::Version::of({0}))};
  try {
    if (folder) {
      metadata = metadata_of_source(package, *folder, metadata);
      source = read_modules(package, *folder, root);
    }
  } catch (const Error& cause) {
    // A backend may make sense of an archive's files where we cannot. The user can mend their own.
    if (package.directory || cause.kind() == Error::Kind::Fault) {
      throw;
    }
    source.state = UnbuiltSource::State::NoModules;
  }
  const std::string stem =
      fmt::format("{}-{}", replace_all(package.name, "-", "_"), metadata.version.text());
  const fs::path info = root / (stem + ".dist-info");
  write_file(info / "METADATA", metadata.text());
  write_file(info / "WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n");
  write_file(info / "top_level.txt", join(source.modules, "\n"));
  source.wheel.file_name = stem + "-py3-none-any.whl";
  source.wheel.root = root;
  source.wheel.files = scan_tree(root).files;
  std::erase_if(source.wheel.files, [](const TreeFile& file) { return !file.is_regular(); });
  return source;
}

}  // namespace sw::install
