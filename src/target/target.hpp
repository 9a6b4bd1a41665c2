#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "catalog/target_values.hpp"
#include "gpu/gpu.hpp"
#include "python/version.hpp"
#include "util/json.hpp"
#include "util/text.hpp"
#include "util/toml.hpp"

// A target says where a stack has to run. Flags, manifests, locks and this machine each give a
// part of it, as a `TargetSpec`. A command merges those once, and from then on works with a
// `Target`, or with a `Machine` if it needs no Python.
namespace sw::target {

// The shared libraries that a machine offers outside any environment, as `probe` recorded them.
struct SystemLibraries {
  struct Library {
    std::string path;
    Strings versions;  // of each family of symbol versions that it defines, the newest
  };

  Strings library_path;                    // LD_LIBRARY_PATH
  std::map<std::string, Library> by_name;  // by soname
};

// A lock lists its detected fields in this order.
enum class Field { Arch, Cpu, Cuda, Cudnn, Driver, Glibc, Gpus, Python };

// Returns the field's key in a manifest, a lock or a target file.
std::string key_of(Field field);

// Where a value came from.
struct Origin {
  enum class Kind { Declared, Default, ThisMachine, DetectedEarlier };

  Kind kind = Kind::Declared;
  std::string label;  // only for display

  static Origin declared(std::string label) { return {Kind::Declared, std::move(label)}; }
  static Origin by_default() { return {Kind::Default, "default"}; }
  static Origin this_machine() { return {Kind::ThisMachine, "this machine"}; }
  static Origin detected_earlier() { return {Kind::DetectedEarlier, "detected earlier"}; }

  bool was_detected() const { return kind == Kind::ThisMachine || kind == Kind::DetectedEarlier; }
};

using Origins = std::map<Field, Origin>;

// What was declared or detected. Any value may be unset.
struct TargetSpec {
  std::string name;                           // in the manifest
  std::optional<std::vector<gpu::Gpu>> gpus;  // an empty list means CPU only
  std::optional<python::Version> driver;      // may be a branch alone, such as 580
  std::optional<python::Version> glibc;
  std::optional<std::string> arch;
  std::optional<std::string> cpu;  // "x86-64-v3"
  std::optional<python::Version> python;
  // The CUDA and cuDNN that the stack should use: a major, or major.minor.
  std::optional<python::Version> cuda;
  std::optional<python::Version> cudnn;
  std::optional<SystemLibraries> system;
  Origins origins;

  bool wants_gpu() const { return gpus && !gpus->empty(); }
  bool is_cpu_only() const { return gpus && gpus->empty(); }
  bool was_detected(Field field) const;

  // Takes from `other` each value that is still unset, with its origin.
  void fill_from(const TargetSpec& other);
  // Returns a copy without the values that were detected.
  TargetSpec declared_part() const;
  // Returns a copy in which every value that is set has this origin.
  TargetSpec from(const Origin& origin) const;
  // Returns one line with every value and its origin.
  std::string describe() const;

  // Reads the keys of a target from `table`, which may also hold `other_keys`.
  static TargetSpec from_toml(const TomlValue& table, const catalog::Catalog& catalog,
                              const Strings& other_keys = {});
  // Reads what `probe` printed, as TOML or JSON, or a file that someone wrote like it.
  static TargetSpec read_file(const std::filesystem::path& path, const catalog::Catalog& catalog);
  Json to_json() const;
};

// A resolved target without its Python, which is all that a check needs. The fields are those of
// `TargetSpec`.
struct Machine {
  std::string name;
  std::optional<std::vector<gpu::Gpu>> gpus;  // unset: none was declared or detected
  std::optional<python::Version> driver;
  python::Version glibc;
  std::string arch;
  std::optional<std::string> cpu;
  std::optional<python::Version> cuda;
  std::optional<python::Version> cudnn;
  std::optional<SystemLibraries> system;
  Origins origins;

  // Throws if `spec` has no architecture or no glibc.
  static Machine of(const TargetSpec& spec);

  bool wants_gpu() const { return gpus && !gpus->empty(); }
  bool is_cpu_only() const { return gpus && gpus->empty(); }
  bool was_detected(Field field) const;
  // Whether this machine's own system libraries stand for the target's.
  bool runs_on_this_system() const;
};

struct Target : Machine {
  python::Version python;

  // Throws if `spec` has no architecture, no glibc or no Python.
  static Target of(const TargetSpec& spec);

  // Returns the form in which a target is stored and shown.
  TargetSpec spec() const;
};

}  // namespace sw::target
