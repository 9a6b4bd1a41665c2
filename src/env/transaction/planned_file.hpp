#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <string>

#include "util/fs/relative_path.hpp"

namespace sw::env {

// Something that a change will put into an environment.
struct PlannedFile {
  enum class Kind {
    Shared,   // `source` names a file of the store, to be linked if that can be done
    Copied,   // the same, but it needs another mode than the store's
    Written,  // `source` is the content
    Symlink,  // `source` is the target
    Folder,
    Saved,     // `source` names a file of the history, which comes back with its mode and time
    Compiled,  // bytecode, which Python has written into the staged tree
  };

  Kind kind = Kind::Written;
  std::string source;
  bool executable = false;
  std::uint64_t size = 0;  // of a file of the store
  std::string owner;       // for messages; empty for our own files, which replace whatever is there
  // The store's folder that holds it. There may be half a million files, so neighbours share it.
  std::shared_ptr<const std::string> source_folder;

  static PlannedFile shared(const std::filesystem::path& file, bool executable,
                            std::uint64_t size) {
    return {.kind = Kind::Shared,
            .source = file.filename(),
            .executable = executable,
            .size = size,
            .source_folder = std::make_shared<std::string>(file.parent_path())};
  }

  std::string store_path() const { return child_of(*source_folder, source); }
  bool is_from_store() const { return kind == Kind::Shared || kind == Kind::Copied; }
};

// The keys are paths, relative to the prefix.
using PlannedFiles = std::map<std::string, PlannedFile, std::less<>>;

}  // namespace sw::env
