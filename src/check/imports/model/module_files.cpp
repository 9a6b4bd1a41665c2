#include "check/imports/model/module_files.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "binary/bytes.hpp"
#include "check/imports/model/cython_strings.hpp"
#include "python/source/tokenizer.hpp"
#include "util/error.hpp"
#include "util/fs/files.hpp"

namespace sw::check::model {

namespace {

// The words that stand alone in quotes, and the names of top-level functions and classes.
void add_listed_names(std::string_view text, std::unordered_set<std::string>& names) {
  for (const std::string_view opening : {"\"", "'", "\ndef ", "\nclass "}) {
    for (auto at = text.find(opening); at != std::string_view::npos; at = text.find(opening, at)) {
      const std::size_t start = at += opening.size();
      while (at < text.size() && python::is_identifier_character(text[at])) {
        ++at;
      }
      if (at > start && (opening.size() > 1 || text.substr(at).starts_with(opening))) {
        names.emplace(text.substr(start, at - start));
      }
    }
  }
}

}  // namespace

const std::string& Location::file() const {
  if (!extension.empty()) {
    return extension;
  }
  return source.empty() ? bytecode : source;
}

Location Location::of_file(const std::string& path) {
  Location location;
  (path.ends_with(".so") ? location.extension : location.source) = path;
  if (module_stem(path) == "__init__") {
    location.folders = {folder_of(path)};
  }
  return location;
}

ModuleFiles::ModuleFiles(const Installation& installation)
    : observations(installation),
      installation_(installation),
      extension_tag_(fmt::format(".cpython-3{}", installation.layout.python_version->minor())) {}

const FileTree::Listing& ModuleFiles::list(const std::string& folder) {
  const auto [known, is_new] = listings_.try_emplace(folder);
  if (is_new) {
    known->second = observations.list(folder);
  }
  return known->second;
}

// An extension module for another Python counts if there is nothing else, so that the loader's
// rules name the cause.
Location ModuleFiles::locate_file(const std::string& folder, std::string_view stem) {
  const FileTree::Listing& listing = list(folder);
  const std::string prefix = std::string(stem) + ".";
  Location location;
  std::string foreign;
  for (auto entry = listing.lower_bound(prefix);
       entry != listing.end() && entry->first.starts_with(prefix); ++entry) {
    const std::string_view ending = std::string_view(entry->first).substr(stem.size());
    const std::string path = path_in(folder, entry->first);
    if (ending == ".py") {
      location.source = path;
    } else if (ending == ".pyc") {
      location.bytecode = path;
    } else if (ending == ".so" || ending == ".abi3.so") {
      location.extension = location.extension.empty() ? path : location.extension;
    } else if (ending.starts_with(".cpython-") && ending.ends_with(".so")) {
      (ending.starts_with(extension_tag_) ? location.extension : foreign) = path;
    }
  }
  if (!location.is_found()) {
    location.extension = foreign;
  }
  return location;
}

Location ModuleFiles::locate(std::string_view leaf, const Strings& folders) {
  Location portions;
  for (const auto& folder : folders) {
    const FileTree::Listing& listing = list(folder);
    const auto entry = listing.find(std::string(leaf));
    const std::string inner = path_in(folder, leaf);
    const bool is_folder = entry != listing.end() && entry->second != FileTree::Kind::File &&
                           (entry->second == FileTree::Kind::Folder || !list(inner).empty());
    if (Location package = is_folder ? locate_file(inner, "__init__") : Location();
        package.is_found()) {
      package.folders = {inner};
      return package;
    }
    if (Location module = locate_file(folder, leaf); module.is_found()) {
      return module;
    }
    if (is_folder) {
      add_once(portions.folders, inner);
    }
  }
  return portions;
}

Location ModuleFiles::locate_within(const Package& package, std::string_view leaf) {
  Strings folders;
  const auto consider = [&](const std::string& path) {
    const std::size_t slash =
        (module_path(path) + "/").find(fmt::format("/{}/", leaf), package.site.size() + 1);
    if (slash != std::string::npos) {
      add_once(folders, path.substr(0, slash));
    }
  };
  for (const std::string& source : package.sources) {
    if (contains(source, leaf)) {
      consider(source);
    }
  }
  std::ranges::for_each(package.natives, consider, &NativeFile::path);
  return locate(leaf, folders);
}

std::optional<FileTree::Kind> ModuleFiles::kind_of(const std::string& path) {
  const PrefixLayout& layout = installation_.layout;
  const auto holds_it = [&](const std::string& folder) { return lies_in(path, folder); };
  const bool is_visible =
      holds_it(layout.prefix) || std::ranges::any_of(layout.site_folders, holds_it) ||
      (installation_.system.is_readable() && path.starts_with('/') &&
       std::ranges::none_of(Strings{"/proc", "/sys", "/dev", "/run"}, holds_it));
  return is_visible ? std::optional(observations.stat(path).kind) : std::nullopt;
}

std::optional<std::string> ModuleFiles::read(const std::string& path) {
  const FileTree::Entry entry = observations.stat(path);
  if (entry.kind != FileTree::Kind::File || entry.size > python::SourceTree::kLargestSource) {
    return std::nullopt;
  }
  return installation_.tree.content_of(entry);
}

std::shared_ptr<python::SourceTree> ModuleFiles::parse(const std::string& path) {
  const auto [known, is_new] = trees_.try_emplace(path);
  if (auto text = is_new ? read(path) : std::nullopt) {
    try {
      known->second = std::make_shared<python::SourceTree>(std::move(*text));
    } catch (const Error&) {
      return nullptr;
    }
  }
  return known->second;
}

bool ModuleFiles::own_strings_have(const std::string& path, std::string_view text) {
  observations.stat(path);
  const Binary* binary = installation_.binaries.open(path);
  if (binary == nullptr || !binary->elf ||
      binary::find_bytes(binary->constants(), text) != std::string_view::npos) {
    return true;
  }
  // A text with its terminator is one of C, and those are never compressed.
  if (text.ends_with('\0') || !binary->exports("PyInit_" + module_stem(path))) {
    return false;
  }
  const auto [known, is_new] = compressed_strings_.try_emplace(binary);
  if (is_new) {
    known->second = compressed_cython_strings(binary->constants());
  }
  return !known->second || contains(*known->second, text);
}

bool ModuleFiles::binary_has_text(const std::string& path, std::string_view text) {
  Strings files = {path};
  for (std::size_t i = 0; i < files.size(); ++i) {
    if (own_strings_have(files[i], text)) {
      return true;
    }
    for (const std::string_view soname :
         installation_.binaries.open(files[i])->elf->linkage().needed) {
      for (const NativeFile* library : installation_.inventory.copies_of(std::string(soname))) {
        // Other packages' libraries, such as CUDA's, are large and know nothing of Python.
        if (owner_of(library->path) == owner_of(path)) {
          add_once(files, library->path);
        }
      }
    }
  }
  return false;
}

bool ModuleFiles::may_list(const Package& package, std::string_view name) {
  auto& [names, files_read] = listed_names_[&package];
  for (; !names.contains(std::string(name)) && files_read < package.sources.size(); ++files_read) {
    const std::string& path = package.sources[files_read];
    names.insert({module_stem(path), leaf_of(folder_of(path))});
    add_listed_names(read(path).value_or(""), names);
  }
  return names.contains(std::string(name));
}

bool ModuleFiles::has_own_stub(const std::string& source) {
  const auto stub = read(source + "i");
  return stub && !contains(*stub, "import *") && !stub_words_of(source).empty();
}

const std::unordered_set<std::string>& ModuleFiles::stub_words_of(const std::string& path) {
  const auto [known, is_new] = stubs_.try_emplace(path);
  if (!is_new) {
    return known->second;
  }
  const std::string module = module_path(path);
  std::string text = read(path.ends_with(".py") ? path + "i" : module + ".pyi").value_or("");
  for (const auto& [name, kind] : list(module)) {
    text += name.ends_with(".pyi") ? read(path_in(module, name)).value_or("") : "";
  }
  // A stub that admits any name lists nothing for sure.
  if (contains(text, "\ndef __getattr__")) {
    return known->second;
  }
  for (auto start = text.begin(); start != text.end();) {
    const auto end = std::find_if_not(start, text.end(), python::is_identifier_character);
    known->second.insert(std::string(start, end));
    start = std::find_if(end, text.end(), python::is_identifier_character);
  }
  return known->second;
}

const Package* ModuleFiles::owner_of(const std::string& path) const {
  return installation_.inventory.owner_of(path);
}

}  // namespace sw::check::model
