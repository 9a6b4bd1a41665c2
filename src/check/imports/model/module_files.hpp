#pragma once

#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <unordered_set>

#include "check/imports/model/observations.hpp"
#include "check/installation.hpp"
#include "python/source/tree.hpp"

namespace sw::check::model {

// Where Python's path finder would find a module.
struct Location {
  std::string source;
  std::string extension;  // it is the one that is imported, if there are both
  std::string bytecode;
  Strings folders;  // of a package; alone, of a namespace package

  bool is_found() const { return !file().empty() || !folders.empty(); }
  const std::string& file() const;
  static Location of_file(const std::string& path);
};

// Every look that the model takes at the files.
class ModuleFiles {
 public:
  explicit ModuleFiles(const Installation& installation);

  Observations observations;

  // `leaf` is the last part of a module's name.
  Location locate(std::string_view leaf, const Strings& folders);
  // The one module of this name among a package's files, wherever it lies.
  Location locate_within(const Package& package, std::string_view leaf);
  const FileTree::Listing& list(const std::string& folder);
  // Unknown for what lies outside the environment, unless the target's files can be seen.
  std::optional<FileTree::Kind> kind_of(const std::string& path);
  std::optional<std::string> read(const std::string& path);
  // Null if it cannot be read as Python.
  std::shared_ptr<python::SourceTree> parse(const std::string& path);
  // Whether a binary holds this text among its constants. True if it cannot be read.
  bool own_strings_have(const std::string& path, std::string_view text);
  // The same, with the libraries of its package that it needs.
  bool binary_has_text(const std::string& path, std::string_view text);
  // Whether a table that the package computes from its own files could hold this name.
  bool may_list(const Package& package, std::string_view name);
  // Whether a source has a stub beside it that spells out its names.
  bool has_own_stub(const std::string& source);
  // The words of the .pyi file beside a module, and of those in a folder of its name.
  const std::unordered_set<std::string>& stub_words_of(const std::string& path);
  const Package* owner_of(const std::string& path) const;

 private:
  Location locate_file(const std::string& folder, std::string_view stem);

  const Installation& installation_;
  std::string extension_tag_;
  std::unordered_map<std::string, std::unordered_set<std::string>> stubs_;
  std::unordered_map<const Binary*, std::optional<std::string>> compressed_strings_;
  // With how many of the package's sources have been read for them.
  std::unordered_map<const Package*, std::pair<std::unordered_set<std::string>, std::size_t>>
      listed_names_;
  std::unordered_map<std::string, FileTree::Listing> listings_;
  std::unordered_map<std::string, std::shared_ptr<python::SourceTree>> trees_;
};

}  // namespace sw::check::model
