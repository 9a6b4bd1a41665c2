#pragma once

#include <deque>
#include <map>
#include <set>
#include <vector>

#include "check/imports/import_model.hpp"
#include "check/installation.hpp"
#include "check/loader/loader.hpp"
#include "check/loader/runtime_interface.hpp"

namespace sw::check {

// One file, opened in a process that has done what its package does first.
struct Attempt {
  // How much the package depends on the file, from least to most.
  enum class Criticality {
    Spare,   // nothing would load it: another build stands for it, or it is another vendor's
    Plugin,  // the package is made to work without it
    Part,    // no root is certain to reach it, or it holds optional kernels
    Gpu,     // without it the package runs, but not on a GPU
    Required,
  };

  const Package* package = nullptr;
  std::string file;
  Criticality criticality = Criticality::Required;
  LoadResult result;
  bool catalogued = false;             // the catalog says that the package opens it
  const NativeFile* native = nullptr;  // is null if `file` only asks for a library by name
  const NativeLoad* stops = nullptr;   // the load at which a root's import fails for this
};

// Drives the loader as Python would: a fresh interpreter for each file of each package.
class ModuleLoads {
 public:
  explicit ModuleLoads(const Installation& installation);

  const std::deque<Attempt>& attempts() const { return attempts_; }
  const std::vector<Root>& roots() const { return roots_; }
  const ImportModel& model() const { return model_; }
  // Whether the package holds a root, or a root is certain to import some of it. Where there are
  // no roots, as for a wheel by itself, every package counts.
  bool is_imported(const Package& package) const;
  // Whether a root fails for want of this file.
  bool is_missed(const Package& package, const std::string& path) const;
  // Returns null unless the binary expects an interface that is no longer served.
  const OutdatedBinary* outdated(const Binary* binary) const;
  // The packages whose libraries this one relies on having been loaded.
  const std::vector<const Package*>& imported_before(const Package& package);
  // A process that has imported the package.
  const Process& after_importing(const Package& package);
  // Opens one of a package's files in a process that has other things in it already.
  LoadResult open_in(Process& process, const Package& package, const std::string& file);

  // Opens a soname or a path as the package's Python code would. A script has no package.
  Attempt open_by_name(const Package* package, const std::string& name);
  // What the loader would take for a name that a package opens with no path of its own.
  const Loaded* find_on_system(const std::string& soname);

 private:
  void start_interpreter();
  // With what the catalog says that the package opens, but none of its other files.
  const Process& prepared(const Package& package);
  void run_openings(Process& process, const Package& package, bool keep_record);
  void open_gpu_libraries(Process& process, const Package& package);
  void open_named_gpu_libraries();
  void open_traced_libraries();
  void follow_imports();
  void replay_import(Process& process, const Package& package);
  void try_modules(const Package& package);
  void try_parts();
  void try_libraries(const Package& package);
  Attempt& try_file(const Package& package, const NativeFile& file);
  void add_hidden_problems(Attempt& attempt);
  Attempt& record(Attempt attempt);
  Preloads preloads_for(const Package& package);

  const Installation& installation_;
  Loader loader_;
  Package python_{.name = "python"};
  Process interpreter_;
  std::map<const Package*, std::vector<const Package*>> imported_before_;
  std::map<const Package*, Process> prepared_;
  std::map<const Package*, Process> imported_;
  std::set<const Binary*> reached_;
  std::deque<Attempt> attempts_;
  std::map<const Binary*, OutdatedBinary> outdated_;
  std::vector<Root> roots_;
  ImportModel model_;
};

}  // namespace sw::check
