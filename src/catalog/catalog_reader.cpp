// Turns catalog files into a Catalog. docs/catalog.md describes the format.

#include <fmt/format.h>

#include <algorithm>
#include <mutex>

#include "catalog/catalog.hpp"
#include "catalog/target_values.hpp"
#include "python/requirement.hpp"
#include "util/embedded.hpp"
#include "util/format_version.hpp"
#include "util/ranges.hpp"
#include "util/workers.hpp"

namespace sw::catalog {
namespace {

gpu::CapabilityFacts read_capability(const TomlValue& table) {
  table.allow_only({"architecture", "first-cuda", "last-cuda", "last-driver", "embedded",
                    "same-chip-as", "gpus", "source"});
  return {.architecture = table.text_at("architecture"),
          .first_cuda = table.parsed_at("first-cuda", python::Version::parse),
          .last_cuda = table.parsed_at("last-cuda", python::Version::parse),
          .last_driver = table.parsed_at("last-driver", parse_driver),
          .embedded = table.boolean_at("embedded"),
          .same_chip_as = table.parsed_at("same-chip-as", gpu::Capability::parse)};
}

gpu::CudaRelease read_cuda_release(const std::string& version, const TomlValue& table) {
  table.allow_only({"min-driver", "driver-branch", "ptx-isa", "max-gcc", "max-clang", "source"});
  return {.version = python::Version::parse(version),
          .min_driver = table.at("min-driver").parsed(parse_driver),
          .driver_branch = table.at("driver-branch").parsed(parse_driver),
          .ptx_isa = table.parsed_at("ptx-isa", python::Version::parse),
          .max_gcc = table.parsed_at("max-gcc", python::Version::parse),
          .max_clang = table.parsed_at("max-clang", python::Version::parse)};
}

BuildFacts read_build(const TomlValue& table) {
  table.allow_only({"versions", "variant", "default", "arch", "cpu-only", "cuda", "cudnn", "code",
                    "min-capability", "min-driver", "reported-min-driver", "glibc", "cxx11-abi",
                    "source"});
  BuildFacts build{.versions = table.at("versions").parsed(python::Specifier::parse),
                   .variant = table.text_at("variant"),
                   .is_default = table.boolean_at("default", !table.find("variant")),
                   .arch = table.parsed_at("arch", parse_arch),
                   .cpu_only = table.boolean_at("cpu-only"),
                   .cuda = table.parsed_at("cuda", python::Version::parse),
                   .cudnn = table.parsed_at("cudnn", python::Version::parse),
                   .min_capability = table.parsed_at("min-capability", gpu::Capability::parse),
                   .min_driver = table.parsed_at("min-driver", parse_driver),
                   .reported_min_driver = table.parsed_at("reported-min-driver", parse_driver),
                   .glibc = table.parsed_at("glibc", python::Version::parse)};
  for (const auto& code : table.items_at("code")) {
    build.code.push_back(code.parsed(gpu::GpuCode::parse));
  }
  if (const auto abi = table.find("cxx11-abi")) {
    build.cxx11_abi = abi->boolean();
  }
  return build;
}

template <typename Choice>
Choice read_choice(const TomlValue& value, const std::map<std::string, Choice>& choices) {
  Strings words;
  for (const auto& [word, choice] : choices) {
    if (word == value.text()) {
      return choice;
    }
    words.push_back(word);
  }
  throw value.error(fmt::format("unknown value `{}`", value.text()),
                    fmt::format("choose {}", join_prose(words, "or")));
}

// Changes only what the table states, so that a project can override one fact.
void update_package(PackageFacts& package, const TomlValue& table) {
  using Role = PackageFacts::Role;
  using VersionedAs = PackageFacts::VersionedAs;
  table.allow_only({"role", "follows", "pairs", "same-cuda-minor", "limits", "floor", "gpu-extras",
                    "gpu-extras-unless", "cuda-major", "versioned-as", "unsuffixed", "builds",
                    "source"});
  package.companion_of = table.text_at("follows", package.companion_of);
  if (const auto role = table.find("role")) {
    package.role =
        read_choice<Role>(*role, {{"framework", Role::Framework}, {"library", Role::Library}});
  }
  if (const auto scheme = table.find("versioned-as")) {
    package.versioned_as =
        read_choice<VersionedAs>(*scheme, {{"cuda", VersionedAs::Cuda},
                                           {"cuda-major", VersionedAs::CudaMajor},
                                           {"cudnn", VersionedAs::Cudnn}});
  }
  if (const auto versions = table.find("same-cuda-minor")) {
    package.same_cuda_minor = versions->parsed(python::Specifier::parse);
  }
  if (const auto min_version = table.find("floor")) {
    package.min_version = min_version->parsed(python::Version::parse);
  }
  if (const auto major = table.find("cuda-major")) {
    package.cuda_major = static_cast<int>(major->integer());
  }
  if (table.find("gpu-extras")) {
    package.gpu_extras = table.texts_at("gpu-extras");
    package.gpu_extras_unless = table.texts_at("gpu-extras-unless");
  }
  for (const auto& [arch, versions] : table.entries_at("unsuffixed")) {
    package.unsuffixed[arch] = versions.parsed(python::Specifier::parse);
  }
  for (const auto& [versions, of_framework] : table.entries_at("pairs")) {
    package.pairs.emplace_back(python::Specifier::parse(versions),
                               of_framework.parsed(python::Specifier::parse));
  }
  for (const auto& [versions, limit] : table.entries_at("limits")) {
    package.limits.emplace_back(python::Specifier::parse(versions),
                                limit.parsed(python::Requirement::parse).text());
  }
  const std::vector<BuildFacts> builds = transformed(table.items_at("builds"), read_build);
  package.builds.insert(package.builds.begin(), builds.begin(), builds.end());
}

// Each has a built-in file to itself, which only the commands that use it have to parse.
const Strings kTablesOfOtherRooms = {"misnamed",   "imports", "loading",         "sdks",
                                     "stdlib",     "series",  "system-packages", "toolchains",
                                     "tracebacks", "verify",  "prebuilt"};

std::string file_of_table(const std::string& name) {
  return "catalog/" + name + ".toml";
}

TomlValue built_in_table(const std::string& name) {
  static std::mutex mutex;
  static std::map<std::string, TomlValue> parsed;
  const std::lock_guard parsing(mutex);
  if (!parsed.contains(name)) {
    const std::string file = file_of_table(name);
    const TomlValue document = TomlValue::parse(std::string(embedded_text(file)), file);
    document.allow_only({"format", name});
    parsed.emplace(name, document.at(name));
  }
  return parsed.at(name);
}

// On several cores, since each command waits for it.
std::vector<TomlValue> parse_built_in(std::string_view folder) {
  constexpr unsigned kEnoughThreads = 4;
  std::vector<EmbeddedFile> files;
  std::ranges::copy_if(embedded_files(), std::back_inserter(files), [&](const EmbeddedFile& file) {
    return file.path.starts_with(folder) &&
           std::ranges::count(kTablesOfOtherRooms, file.path, file_of_table) == 0;
  });
  std::vector<std::optional<TomlValue>> parsed(files.size());
  const auto parse = [&](std::size_t index) {
    parsed[index] =
        TomlValue::parse(std::string(files[index].text), std::string(files[index].path));
  };
  parallel_for(files.size(), parse, std::min(usable_cores(), kEnoughThreads));
  std::vector<TomlValue> documents;
  documents.reserve(parsed.size());
  for (auto& document : parsed) {
    documents.push_back(std::move(*document));
  }
  return documents;
}

// The built-in recipes, which only a build has to read, and then `documents`.
std::vector<TomlValue> with_built_in_recipes(const std::vector<TomlValue>& documents) {
  static const std::vector<TomlValue> kRecipes = parse_built_in("recipes/");
  std::vector<TomlValue> all = kRecipes;
  all.insert(all.end(), documents.begin(), documents.end());
  return all;
}

}  // namespace

Catalog Catalog::load(const std::vector<std::filesystem::path>& project_files) {
  Catalog catalog;
  for (const auto& document : parse_built_in("catalog/")) {
    catalog.add(document);
  }
  for (const auto& path : project_files) {
    catalog.add(catalog.project_documents_.emplace_back(TomlValue::read(path)));
  }
  std::ranges::sort(catalog.cuda_series_, std::greater());
  return catalog;
}

std::vector<TomlValue> Catalog::tables(const std::string& name) const {
  std::vector<TomlValue> found = {built_in_table(name)};
  for (const auto& document : project_documents_) {
    if (auto table = document.find(name)) {
      found.push_back(std::move(*table));
    }
  }
  return found;
}

std::vector<Recipe> Catalog::recipe_layers(const std::string& section,
                                           const std::string& name) const {
  std::vector<Recipe> layers;
  for (const auto& document : with_built_in_recipes(project_documents_)) {
    for (const auto& [key, table] : document.entries_at(section)) {
      if (python::normalize_name(key) == name) {
        layers.push_back(Recipe::from_toml(table, document.folder()));
      }
    }
  }
  return layers;
}

Strings Catalog::extension_frameworks() const {
  Strings names;
  for (const auto& document : with_built_in_recipes(project_documents_)) {
    for (const auto& [key, table] : document.entries_at("extensions")) {
      names.push_back(python::normalize_name(key));
    }
  }
  return names;
}

void Catalog::add(const TomlValue& document) {
  require_format(document, 1);
  document.allow_only({"format",
                       "default-cuda-major",
                       "gpu-noise-words",
                       "capabilities",
                       "cuda",
                       "lines",
                       "packages",
                       "vendors",
                       "sdks",
                       "stdlib",
                       "misnamed",
                       "imports",
                       "loading",
                       "verify",
                       "toolchains",
                       "tracebacks",
                       "series",
                       "system-packages",
                       "prebuilt",
                       "recipes",
                       "extensions"});
  if (const auto major = document.find("default-cuda-major")) {
    default_cuda_major_ = static_cast<int>(major->integer());
  }
  std::ranges::copy(document.texts_at("gpu-noise-words"), std::back_inserter(gpu_noise_words_));
  for (const auto& [key, table] : document.entries_at("capabilities")) {
    const gpu::Capability capability = gpu::Capability::parse(key);
    // A table that only adds GPU names keeps the facts that are known.
    if (const gpu::CapabilityFacts facts = read_capability(table); !facts.architecture.empty()) {
      nvidia_.add(capability, facts);
    }
    for (const auto& name : table.texts_at("gpus")) {
      std::erase_if(gpus_, [&](const gpu::Gpu& gpu) { return gpu.name == name; });
      gpus_.push_back({name, capability});
    }
  }
  for (const auto& [key, table] : document.entries_at("cuda")) {
    nvidia_.add(read_cuda_release(key, table));
  }
  for (const auto& table : document.items_at("lines")) {
    table.allow_only({"cuda", "cudnn", "source"});
    const CudaSeries series{static_cast<int>(table.at("cuda").integer()),
                            static_cast<int>(table.at("cudnn").integer())};
    std::erase(cuda_series_, series);
    cuda_series_.push_back(series);
  }
  for (const auto& [key, table] : document.entries_at("packages")) {
    PackageFacts& package = packages_[python::normalize_name(key)];
    package.name = python::normalize_name(key);
    update_package(package, table);
  }
  for (const auto& [name, table] : document.entries_at("vendors")) {
    vendors_[name].name = name;
    vendors_[name].add(table);
  }
}

}  // namespace sw::catalog
