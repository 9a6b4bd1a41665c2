#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cache/cache.hpp"
#include "env/transaction/transaction.hpp"
#include "export/image/image_files.hpp"
#include "export/image/layer_bytecode.hpp"
#include "util/reporter.hpp"

namespace sw::exports {

// Files that change together: those of one package, or of a layer.
struct FileGroup {
  Strings names;
  env::PlannedFiles files;  // by absolute path in the image
  Strings contents;         // hashes that stand for those of the files that lie in the cache

  std::uint64_t size() const;
};

// What a stack puts into an image.
struct StackFiles {
  std::vector<FileGroup> packages;
  FileGroup environment;  // the venv itself and its records, which change with every package
};

// `change.python` is the venv's Python as the image will have it. With `sees_base`, that finds the
// base's packages too. `scratch` is an empty folder.
StackFiles plan_stack_files(const env::EnvironmentChange& change, bool sees_base,
                            const fs::path& scratch);

// A layer for each large package, the largest lowest. The small ones share layers by their names,
// so that a change to one leaves all other layers as they were.
std::vector<FileGroup> divide_into_layers(StackFiles stack, std::size_t layers_of_base);

// Lays the files over those of the base, for a check. Their texts are written into `scratch`.
void show_layers(const std::vector<FileGroup>& layers, ImageFiles& files, const fs::path& scratch);

struct LayerPacking {
  const cache::Cache& cache;
  Reporter& reporter;
  std::optional<LayerCompiler> compiler;  // unset: no bytecode
};

// Compiles and compresses those that the cache lacks, and adds all to the image, whose files are
// `files`.
void add_layers(const std::vector<FileGroup>& layers, const ImageFiles& files, Image& image,
                const LayerPacking& packing);

}  // namespace sw::exports
