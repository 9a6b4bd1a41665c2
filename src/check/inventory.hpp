#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory_resource>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "check/binaries.hpp"
#include "check/layout.hpp"
#include "check/loader_hints.hpp"
#include "check/sdk_record.hpp"
#include "python/metadata.hpp"
#include "python/record.hpp"

namespace sw::check {

struct NativeFile {
  enum class Role {
    Module,      // Python can import it
    BareModule,  // named like one, but with no entry point: its package opens it by path
    Library,
    Program,
  };

  std::string path;
  const Binary* binary = nullptr;
  Role role = Role::Library;
};

// A distribution, or the files under one top-level name that no distribution claims.
struct Package {
  std::string name;
  std::optional<python::Version> version;
  std::vector<python::Requirement> requirements;
  std::string site;
  std::string info_folder;
  std::string installer;
  std::vector<python::RecordEntry> record;  // with absolute paths
  std::vector<NativeFile> natives;
  std::vector<std::reference_wrapper<const std::string>> sources;  // its Python files
  PackageLoading loading;
  std::optional<SdkRecord> sdk;

  // "torch 2.5.1".
  std::string display() const;
  // Under any marker or extra.
  bool requires_package(const std::string& other) const;
  bool always_requires(const std::string& other) const;
  bool has_modules() const;
  // One of conda's, with libraries in the prefix and no Python code.
  bool is_conda_library() const { return installer == "conda" && info_folder.empty(); }
};

// What is installed, and who owns each file.
class Inventory {
 public:
  Inventory(const FileTree& tree, const PrefixLayout& layout, const Binaries& binaries,
            const LoaderHints& hints, const std::string& only_file);

  const std::deque<Package>& packages() const { return packages_; }
  const Package* find(const std::string& name) const;
  // Null for a file of the system.
  const Package* owner(const Binary* binary) const;
  // Of any file. Null for one that lies in no package.
  const Package* owner_of(const std::string& path) const;
  std::string recorded_hash(const Binary* binary) const;
  // The libraries in the environment that go by this name, wherever they lie.
  std::vector<const NativeFile*> copies_of(const std::string& soname) const;
  // The installed sonames that differ from this one only in their version.
  Strings other_versions_of(const std::string& soname) const;
  // The paths that more than one distribution lists, with the rows that list them.
  using Claim = std::pair<const Package*, const python::RecordEntry*>;
  const std::map<std::string, std::vector<Claim>>& contested() const { return contested_; }
  // Below its site folder or the prefix: for messages.
  std::string short_path(const std::string& path) const;

 private:
  void read_distributions(const std::string& site);
  void walk(const std::string& site, const std::string& folder, int depth);
  void add_file(const std::string& site, const std::string& path);
  void add_sdks();
  void add_preloads();
  void add_prefix_libraries();
  Package& add_package(Package package);
  Package& package_named(const std::string& name, const std::string& site);
  void open_natives(const Binaries& binaries);

  const FileTree& tree_;
  const PrefixLayout& layout_;
  std::deque<Package> packages_;
  std::deque<Package> hidden_;  // behind one of the same name in an earlier site folder
  std::unordered_map<std::string, Package*> by_name_;  // the first of each
  std::pmr::monotonic_buffer_resource claims_memory_;
  // The keys are views of the rows' paths.
  std::pmr::unordered_map<std::string_view, std::pair<Package*, const python::RecordEntry*>>
      claims_{&claims_memory_};
  std::map<std::string, std::vector<Claim>> contested_;
  std::deque<std::string> unclaimed_sources_;
  std::set<std::string> walked_;
  std::map<const Binary*, std::pair<const Package*, const NativeFile*>> owners_;
  std::map<std::string, std::vector<const NativeFile*>> by_soname_;
};

// libfoo.so and libfoo.so.1.2, but not libfoo.so.debug.
bool is_shared_object_name(std::string_view name);
// "_C" of torch/_C.cpython-312-x86_64-linux-gnu.so.
std::string module_stem(const std::string& path);

// The path without its endings, as an import statement leads to it.
std::string module_path(const std::string& path);
// The same for builds of one file for several releases of something, such as libops_cuda124.so.
std::string variant_family(const std::string& path);
// The Python that a module's name ties it to, if it does.
std::optional<python::Version> python_tag(const std::string& path);

}  // namespace sw::check
