#include "build/source/source_traits.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "project/pyproject.hpp"
#include "util/fs/relative_path.hpp"
#include "util/toml.hpp"

namespace sw::build {
namespace {

std::string text_of_files(const fs::path& folder, const Strings& names) {
  std::string text;
  for (const auto& name : names) {
    text += try_read_file(folder / name).value_or("") + "\n";
  }
  return text;
}

std::optional<python::Version> oldest_cmake_of(const std::string& script) {
  const std::string text = to_lower(script);
  const auto call = text.find("cmake_minimum_required");
  const Strings words =
      call == std::string::npos ? Strings() : split_words(text.substr(call, 100), " \t\r\n()\"");
  return words.size() > 2 ? python::Version::try_parse(words[2].substr(0, words[2].find("...")))
                          : std::nullopt;
}

void read_pyproject_traits(SourceTraits& traits) {
  const project::Pyproject pyproject(traits.folder / project::Pyproject::kFileName);
  if (const auto system = pyproject.build_system()) {
    traits.backend = system->text_at("build-backend", traits.backend);
    traits.backend_path = system->texts_at("backend-path");
    traits.build_requires = system->texts_at("requires");
  }
  const auto project = pyproject.project();
  traits.is_python = traits.is_python || project || pyproject.build_system();
  if (project) {
    traits.name = pyproject.name();
    traits.version = python::Version::try_parse(project->text_at("version"));
    const Strings dynamic = project->texts_at("dynamic");
    traits.has_static_project = traits.version && !pyproject.tool("poetry") &&
                                std::ranges::none_of(dynamic, [](const std::string& key) {
                                  return key.ends_with("dependencies") || key == "requires-python";
                                });
  }
}

// From version 2.2 of the format, what is not marked as dynamic holds for every wheel.
void read_sdist_traits(SourceTraits& traits, const std::string& text) {
  const python::Metadata metadata = python::Metadata::parse(text, "PKG-INFO");
  traits.name = metadata.name;
  traits.version = metadata.version;
  bool is_final = false;
  for (const auto& [key, value] : python::parse_header_fields(text)) {
    if (key == "metadata-version") {
      is_final = python::Version::try_parse(value) >= python::Version::of({2, 2});
    } else if (key == "dynamic" && to_lower(value) == "requires-dist") {
      return;
    }
  }
  traits.metadata = is_final ? std::optional(metadata) : std::nullopt;
}

Strings modules_imported_by(const std::string& script) {
  Strings modules;
  for (const auto& line : split_lines(script)) {
    for (const auto& statement : split_words(line.substr(0, line.find('#')), ";:")) {
      const Strings words = split_words(statement, " \t,\xEF\xBB\xBF");
      for (std::size_t i = 1;
           i < words.size() && (words[0] == "import" || (words[0] == "from" && i == 1)); ++i) {
        modules.push_back(words[i].substr(0, words[i].find('.')));
      }
    }
  }
  return modules;
}

bool has_file_like(const Tree& tree, const Strings& endings) {
  return std::ranges::any_of(tree.files, [&](const TreeFile& file) {
    return std::ranges::any_of(endings,
                               [&](const auto& ending) { return file.path.ends_with(ending); });
  });
}

// A Python project may hold C files that its build never touches.
bool python_build_compiles(const SourceTraits& traits, bool has_native_code) {
  const std::string scripts = text_of_files(traits.folder, {"setup.py", "pyproject.toml"});
  if (contains(scripts, "Extension(") || contains(scripts, "cffi_modules") ||
      contains(scripts, "ext-modules")) {
    return true;
  }
  const bool is_declarative =
      traits.backend.starts_with("flit") ||
      (traits.backend.starts_with("setuptools") && !fs::exists(traits.folder / "setup.py")) ||
      (traits.backend.starts_with("hatchling") && !contains(scripts, "hooks"));
  return has_native_code && !is_declarative;
}

}  // namespace

SourceTraits SourceTraits::of(const Tree& tree, const std::string& subdirectory) {
  SourceTraits traits{.folder = subdirectory.empty()
                                    ? tree.root
                                    : tree.root / RelativePath::parse(subdirectory).text()};
  if (!fs::is_directory(traits.folder)) {
    throw bad_input(fmt::format("the source has no folder `{}`", subdirectory),
                    "correct `subdirectory`");
  }
  const auto has = [&](const Strings& names) {
    return std::ranges::any_of(
        names, [&](const auto& name) { return fs::is_regular_file(traits.folder / name); });
  };
  if (has({"CMakeLists.txt"})) {
    traits.native_build_system = catalog::BuildSystem::Cmake;
  } else if (has({"MODULE.bazel", "WORKSPACE", "WORKSPACE.bazel"})) {
    traits.native_build_system = catalog::BuildSystem::Bazel;
  } else if (has({"Makefile", "makefile", "GNUmakefile", "configure"})) {
    traits.native_build_system = catalog::BuildSystem::Make;
  }
  traits.is_python = has({"setup.py"});
  if (has({"pyproject.toml"})) {
    read_pyproject_traits(traits);
  }
  if (const auto text = try_read_file(traits.folder / "PKG-INFO"); text && traits.is_python) {
    read_sdist_traits(traits, *text);
  }
  const std::string setup = text_of_files(traits.folder, {"setup.py"});
  traits.has_kernels = has_file_like(tree, {".cu", ".cu.cc"});
  traits.declares_cuda_extension = contains(setup, "CUDAExtension(");
  traits.has_rust = has_file_like(tree, {"Cargo.toml"});
  traits.compiles = python_build_compiles(
      traits,
      has_file_like(tree, {".c", ".cc", ".cpp", ".cxx", ".cu", ".pyx", ".rs", ".f", ".f90"}));
  traits.imports = modules_imported_by(setup);
  traits.has_configure = has({"configure"});
  traits.versioned_by_git = takes_version_from_git(traits.folder);
  traits.oldest_cmake = oldest_cmake_of(text_of_files(traits.folder, {"CMakeLists.txt"}));
  const Strings bazel = split_words(text_of_files(traits.folder, {".bazelversion"}));
  traits.bazel = bazel.empty() ? std::nullopt : python::Version::try_parse(bazel[0]);
  return traits;
}

bool SourceTraits::builds_with(const std::string& package) const {
  const auto is_it = [&](const std::string& text) {
    return python::Requirement::parse(text).name == package;
  };
  const std::string cmake = to_lower(text_of_files(folder, {"CMakeLists.txt"}));
  return std::ranges::any_of(build_requires, is_it) || contains(imports, package) ||
         contains(cmake, "find_package(" + package + " ") ||
         contains(cmake, "find_package(" + package + ")");
}

bool takes_version_from_git(const fs::path& folder) {
  const std::string text = text_of_files(folder, {"pyproject.toml", "setup.py", "setup.cfg"});
  return std::ranges::any_of(
      Strings{"setuptools_scm", "setuptools-scm", "hatch-vcs", "versioneer", "versioningit",
              "dynamic-versioning", "git-versioning", "\"scm\"", "pbr"},
      [&](const std::string& tool) { return contains(text, tool); });
}

}  // namespace sw::build
