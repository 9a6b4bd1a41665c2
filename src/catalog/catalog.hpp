#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "catalog/recipe.hpp"
#include "catalog/vendor.hpp"
#include "gpu/nvidia/compatibility.hpp"
#include "python/specifier.hpp"
#include "python/version.hpp"
#include "util/toml.hpp"

namespace sw::catalog {

// The majors that every framework in one environment has to share.
struct CudaSeries {
  int cuda = 0;
  int cudnn = 0;

  std::string display() const;
  auto operator<=>(const CudaSeries&) const = default;
};

// What is known of some releases of a package. An unset value is unknown.
struct BuildFacts {
  python::Specifier versions;
  std::string variant;     // the suffix on its vendor's index: "cu126", "cpu"
  bool is_default = true;  // the build that carries no suffix
  std::optional<std::string> arch;
  bool cpu_only = false;
  std::optional<python::Version> cuda;
  std::optional<python::Version> cudnn;
  bool fixes_cuda = false;  // it is that very release, or brings it along; not just "at least"
  bool fixes_cudnn = false;
  std::vector<gpu::GpuCode> code;
  std::optional<gpu::Capability> min_capability;
  std::optional<python::Version> min_driver;
  std::optional<python::Version> reported_min_driver;  // unconfirmed, so it only warns
  std::optional<python::Version> glibc;
  std::optional<bool> cxx11_abi;
};

struct PackageFacts {
  enum class Role { Framework, Library };
  enum class VersionedAs { Itself, Cuda, CudaMajor, Cudnn };

  std::string name;
  Role role = Role::Framework;
  std::string companion_of;  // the framework whose variant this package must share
  std::vector<std::pair<python::Specifier, python::Specifier>>
      pairs;  // its versions, and the framework's that they go with
  std::vector<std::pair<python::Specifier, std::string>>
      limits;  // its versions, and a constraint that their metadata lacks
  // These of its versions refuse a framework that is built for another minor release of CUDA.
  std::optional<python::Specifier> same_cuda_minor;
  // By the architecture, the versions whose wheels have no suffix even on the vendor's index.
  std::map<std::string, python::Specifier> unsuffixed;
  std::optional<python::Version> min_version;  // older releases are chosen only on request
  Strings gpu_extras;         // added for a GPU target; "{cuda}" stands for the major
  Strings gpu_extras_unless;  // patterns of extras by which the user has chosen already
  std::optional<int> cuda_major;
  VersionedAs versioned_as = VersionedAs::Itself;
  std::vector<BuildFacts> builds;  // the first that matches counts

  bool needs_same_cuda_minor(const python::Version& version) const;
  // Whether this version may be of any variant, although it has no suffix.
  bool hides_variant(const python::Version& version, const std::string& arch) const;
  // The build that this version, with its suffix or without one, stands for.
  const BuildFacts* find_build(const python::Version& version, const std::string& arch) const;
  // The builds of this release on the vendor's index, one for each variant.
  std::vector<const BuildFacts*> variants(const python::Version& release,
                                          const std::string& arch) const;
};

// Whether a version's suffix is one that vendors' indexes use, such as "cu126" or "cpu".
bool is_vendor_suffix(const std::string& suffix);

// Everything that is known ahead of time: catalog/*.toml, under the project's own additions.
class Catalog {
 public:
  // Later files outrank earlier ones, and all outrank the built-in catalog.
  static Catalog load(const std::vector<std::filesystem::path>& project_files = {});

  // By any name that people type, or by compute capability.
  gpu::Gpu find_gpu(std::string_view typed) const;
  const std::vector<gpu::Gpu>& gpus() const { return gpus_; }
  const gpu::Compatibility& nvidia() const { return nvidia_; }

  // Newest first.
  const std::vector<CudaSeries>& cuda_series() const { return cuda_series_; }
  int default_cuda_major() const { return default_cuda_major_; }

  const std::map<std::string, PackageFacts>& packages() const { return packages_; }
  const PackageFacts* package(const std::string& name) const;
  const std::map<std::string, Vendor>& vendors() const { return vendors_; }
  const Vendor* vendor_of(const std::string& package) const;

  // How to build the package `name`, and how to build any extension of it. The weakest first.
  std::vector<Recipe> recipes(const std::string& name) const {
    return recipe_layers("recipes", name);
  }
  std::vector<Recipe> extension_recipes(const std::string& name) const {
    return recipe_layers("extensions", name);
  }
  Strings extension_frameworks() const;

  // A table that another module reads for itself: that of catalog/NAME.toml, then the project's.
  std::vector<TomlValue> tables(const std::string& name) const;

 private:
  void add(const TomlValue& document);
  std::vector<Recipe> recipe_layers(const std::string& section, const std::string& name) const;

  std::vector<TomlValue> project_documents_;
  std::vector<gpu::Gpu> gpus_;
  Strings gpu_noise_words_;
  gpu::Compatibility nvidia_;
  std::vector<CudaSeries> cuda_series_;
  int default_cuda_major_ = 0;
  std::map<std::string, PackageFacts> packages_;
  std::map<std::string, Vendor> vendors_;
};

}  // namespace sw::catalog
