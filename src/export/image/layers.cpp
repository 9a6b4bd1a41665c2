#include "export/image/layers.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>

#include "archive/export_time.hpp"
#include "archive/gzip_writer.hpp"
#include "archive/tar_writer.hpp"
#include "cache/bucket.hpp"
#include "env/bookkeeping.hpp"
#include "env/environment.hpp"
#include "env/transaction/wheel_plan.hpp"
#include "env/venv.hpp"
#include "util/error.hpp"
#include "util/fs/relative_path.hpp"
#include "util/stopwatch.hpp"
#include "util/workers.hpp"

namespace sw::exports {
namespace {

constexpr std::uint64_t kLargePackage = 8 << 20;
constexpr std::size_t kSharedLayers = 16;
// Docker runs 125 at most, and images that are built on this one need some.
constexpr std::size_t kMostWrittenLayers = 100;
constexpr unsigned kLayersWrittenAtOnce = 4;
// Raise it with any change to the bytes that the same files give.
constexpr int kLayerFormat = 1;

env::PlannedFiles placed_under(const fs::path& prefix, env::PlannedFiles files) {
  env::PlannedFiles placed;
  for (auto& [path, file] : files) {
    if (name_of(path).starts_with(".wh.")) {
      throw bad_input(
          fmt::format(
              "{} contains {}, which an image layer would treat as a deleted file (a whiteout)",
              file.owner, path),
          "choose another release of it");
    }
    placed.emplace(path_in(prefix.native(), path), std::move(file));
  }
  return placed;
}

std::vector<FileGroup> plan_native_groups(const env::EnvironmentChange& change, env::Layout& layout,
                                          env::PlannedFiles& records) {
  if (change.add_native.empty()) {
    return {};
  }
  std::vector<env::NativePackage> packages = change.add_native;
  std::map<std::string, FileGroup> groups;
  for (auto& package : packages) {
    // Those name this machine's folders and tools.
    package.project.clear();
    package.origin = "files:" + package.tree.digest();
    groups[package.name] = {{package.name}, {}, {package.origin}};
  }
  env::PlannedFiles files;
  env::PathSet gone;
  env::plan_native_packages(packages, {}, layout, files, gone);
  for (auto& [path, file] : files) {
    (file.owner.empty() ? records : groups.at(file.owner).files)[path] = std::move(file);
  }
  std::vector<FileGroup> listed;
  listed.reserve(groups.size());
  for (auto& [name, group] : groups) {
    listed.push_back(std::move(group));
  }
  return listed;
}

// As in an environment: of two wheels with one file, the one whose name sorts last wins. `groups`
// ends with the `wheels`, in that order.
void settle_shared_paths(std::vector<FileGroup>& groups, std::size_t wheels,
                         const FileGroup& environment) {
  std::map<std::string, const env::PlannedFile*, std::less<>> claimed;
  const auto clash = [](const std::string& path, const env::PlannedFile& one,
                        const env::PlannedFile& other) {
    return bad_input(
        fmt::format("{} and {} install conflicting files at {}", one.owner, other.owner, path),
        "leave one of them out");
  };
  for (const auto& [path, file] : environment.files) {
    claimed[path] = &file;
  }
  for (std::size_t index = groups.size(); index-- > 0;) {
    env::PlannedFiles& files = groups[index].files;
    for (auto at = files.begin(); at != files.end();) {
      const auto [first, is_new] = claimed.try_emplace(at->first, &at->second);
      if (!is_new && (index + wheels < groups.size() || environment.files.contains(at->first))) {
        throw clash(at->first, *first->second, at->second);
      }
      at = is_new ? std::next(at) : files.erase(at);
    }
  }
  for (const auto& [path, file] : claimed) {
    const auto below = claimed.lower_bound(path + "/");
    if (file->kind != env::PlannedFile::Kind::Folder && below != claimed.end() &&
        lies_in(below->first, path)) {
      throw clash(path, *file, *below->second);
    }
  }
}

void merge_group(FileGroup& layer, FileGroup& package) {
  append(layer.names, package.names);
  append(layer.contents, package.contents);
  layer.files.merge(package.files);
}

// The folders above the files, with the rights that the base gives those that it has.
std::map<std::string, archive::TarWriter::Rights> folders_of_layer(const FileGroup& layer,
                                                                   const ImageFiles& image) {
  std::map<std::string, archive::TarWriter::Rights> folders;
  for (const auto& [path, file] : layer.files) {
    std::string folder = file.kind == env::PlannedFile::Kind::Folder ? path : folder_of(path);
    for (; folder != "/" && !folders.contains(folder); folder = folder_of(folder)) {
      const ImageFile* known = image.find(folder);
      folders[folder] = known != nullptr
                            ? archive::TarWriter::Rights{known->mode, known->user, known->group}
                            : archive::TarWriter::Rights();
    }
  }
  return folders;
}

std::string whole_source(const env::PlannedFile& file) {
  return file.is_from_store() ? file.store_path() : file.source;
}

std::string key_of_layer(const FileGroup& layer,
                         const std::map<std::string, archive::TarWriter::Rights>& folders,
                         const std::optional<LayerCompiler>& compiler) {
  Hasher hasher;
  if (compiler) {
    hasher.update(fmt::format("bytecode {}\n", compiler->python.version.text()));
  }
  hasher.update(
      fmt::format("{} {} {}\n", kLayerFormat, archive::export_time(), join(layer.contents, " ")));
  for (const auto& [path, rights] : folders) {
    hasher.update(fmt::format("{:?} {} {} {}\n", path, rights.mode, rights.user, rights.group));
  }
  for (const auto& [path, file] : layer.files) {
    const std::string source = whole_source(file);
    hasher.update(fmt::format("{:?} {} {} {}\n", path, static_cast<int>(file.kind), file.executable,
                              source.size()));
    hasher.update(source);
  }
  return to_hex(hasher.finish());
}

// Returns the digest of the plain tar.
std::string write_layer(const FileGroup& layer,
                        const std::map<std::string, archive::TarWriter::Rights>& folders,
                        const fs::path& output) {
  archive::GzipWriter gzip(output);
  archive::TarWriter tar([&](std::string_view bytes) { gzip.write(bytes); },
                         archive::TarWriter::Format::Pax);
  for (const auto& [path, rights] : folders) {
    tar.add_folder(path.substr(1), rights);
  }
  for (const auto& [path, file] : layer.files) {
    if (file.is_from_store()) {
      tar.add_file(path.substr(1), file.store_path(), file.executable);
    } else if (file.kind == env::PlannedFile::Kind::Symlink) {
      tar.add_link(path.substr(1), file.source);
    } else if (file.kind == env::PlannedFile::Kind::Written) {
      tar.add_text(path.substr(1), file.source, file.executable);
    }
  }
  tar.finish();
  return "sha256:" + gzip.finish();
}

// Bytecode follows from the layer's files, so it is made only for a layer that the cache lacks.
std::string pack_layer(FileGroup layer, const ImageFiles& image, const LayerPacking& packing,
                       const fs::path& output) {
  constexpr std::size_t kMostNamed = 3;
  const auto activity = packing.reporter.begin_activity(
      "Packing " + (layer.names.size() <= kMostNamed ? join(layer.names, ", ")
                                                     : count_of(layer.names.size(), "package")));
  const TempDir scratch(packing.cache.scratch_space());
  if (packing.compiler) {
    layer.files.merge(packing.compiler->compile(layer.files, image, scratch.path()));
  }
  return write_layer(layer, folders_of_layer(layer, image), output);
}

}  // namespace

std::uint64_t FileGroup::size() const {
  std::uint64_t total = 0;
  for (const auto& [path, file] : files) {
    total += file.is_from_store() ? file.size : file.source.size();
  }
  return total;
}

StackFiles plan_stack_files(const env::EnvironmentChange& change, bool sees_base,
                            const fs::path& scratch) {
  // A Layout follows the links at its prefix, and those of this machine mean nothing in the image.
  const python::Interpreter& python = change.python;
  env::Layout layout(env::plan_venv(scratch, python));
  layout.prefix = python.prefix;
  env::PlannedFiles own = env::plan_venv_files(python, layout);
  layout.prefix = scratch;
  own.erase(".gitignore");
  own.erase("CACHEDIR.TAG");
  if (std::string& settings = own.at("pyvenv.cfg").source; sees_base) {
    settings = replace_all(settings, "site-packages = false", "site-packages = true");
  }
  StackFiles stack{plan_native_groups(change, layout, own)};

  std::map<std::string, const env::NewPackage*> wheels;
  for (const auto& package : change.add) {
    wheels[python::normalize_name(split(package.wheel.file_name, '-').front())] = &package;
  }
  env::Origins origins;
  for (const auto& [name, package] : wheels) {
    env::WheelPlan plan = env::plan_wheel(*package, python, layout);
    const std::string& origin = origins[plan.dist_info] = "sha256:" + package->wheel.sha256;
    stack.packages.push_back({{name}, std::move(plan.files), {origin}});
  }
  own[env::kOriginsPath] = {.source = env::format_origins(origins)};
  for (const auto& [name, content] : change.bookkeeping) {
    own[child_of(env::kBookkeepingName, name)] = {.source = content};
  }
  stack.environment = {{"the environment"}, placed_under(python.prefix, std::move(own))};
  for (auto& package : stack.packages) {
    package.files = placed_under(python.prefix, std::move(package.files));
  }
  settle_shared_paths(stack.packages, wheels.size(), stack.environment);
  return stack;
}

std::vector<FileGroup> divide_into_layers(StackFiles stack, std::size_t layers_of_base) {
  const std::size_t available =
      kMostWrittenLayers - std::min(layers_of_base + 1, kMostWrittenLayers - 2);
  const std::size_t shared_count = std::min(kSharedLayers, available / 2);
  std::multimap<std::uint64_t, FileGroup*, std::greater<>> by_size;
  for (auto& package : stack.packages) {
    by_size.emplace(package.size(), &package);
  }
  std::vector<FileGroup> layers;
  std::map<std::size_t, FileGroup> shared;
  for (const auto& [size, package] : by_size) {
    if (size >= kLargePackage && layers.size() + shared_count < available) {
      layers.push_back(std::move(*package));
    } else {
      const auto lot = static_cast<unsigned char>(Hasher().update(package->names[0]).finish()[0]);
      merge_group(shared[lot % shared_count], *package);
    }
  }
  for (auto& [lot, layer] : shared) {
    std::ranges::sort(layer.names);
    layers.push_back(std::move(layer));
  }
  layers.push_back(std::move(stack.environment));
  return layers;
}

void show_layers(const std::vector<FileGroup>& layers, ImageFiles& files, const fs::path& scratch) {
  std::size_t texts = 0;
  for (const auto& layer : layers) {
    for (const auto& [path, file] : layer.files) {
      FileTree::Entry entry{FileTree::Kind::File, whole_source(file), file.size};
      entry.verified = true;
      if (file.kind == env::PlannedFile::Kind::Symlink) {
        entry.kind = FileTree::Kind::Link;
      } else if (file.kind == env::PlannedFile::Kind::Folder) {
        entry.kind = FileTree::Kind::Folder;
      } else if (!file.is_from_store()) {
        entry.source = scratch / std::to_string(texts++);
        entry.size = file.source.size();
        write_file(entry.source, file.source);
      }
      files.put(path, {std::move(entry)});
    }
  }
}

void add_layers(const std::vector<FileGroup>& layers, const ImageFiles& files, Image& image,
                const LayerPacking& packing) {
  const Stopwatch stopwatch;
  const cache::Bucket bucket(packing.cache, cache::BucketName::ImageLayers);
  std::vector<cache::Entry> packed(layers.size());
  std::atomic<std::size_t> new_layers = 0;
  const auto pack = [&](std::size_t index) {
    const FileGroup& layer = layers[index];
    const std::string key = key_of_layer(layer, folders_of_layer(layer, files), packing.compiler);
    packed[index] = bucket.find_or_put(key, [&](const fs::path& folder) {
      ++new_layers;
      return Json{{"diff_id", pack_layer(layer, files, packing, folder / "layer")}};
    });
  };
  parallel_for(layers.size(), pack, std::min(usable_cores(), kLayersWrittenAtOnce));
  for (std::size_t index = 0; index < layers.size(); ++index) {
    const TreeFile& file = packed[index].files.at(0);
    image.add_layer({{"sha256:" + file.content, file.size}, packed[index].root / file.path},
                    packed[index].about.at("diff_id"), join(layers[index].names, ", "));
  }
  packing.reporter.status(fmt::format("Packed {} in {}; the cache had {}",
                                      count_of(new_layers, "layer"), stopwatch.text(),
                                      layers.size() - new_layers));
}

}  // namespace sw::exports
