#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cache/store.hpp"
#include "env/installed.hpp"
#include "env/native.hpp"
#include "python/interpreter.hpp"
#include "util/fs/links.hpp"
#include "util/json.hpp"
#include "util/reporter.hpp"

namespace sw::env {

struct NewPackage {
  cache::StoredWheel wheel;
  std::string origin;  // any text; it comes back as InstalledPackage::origin
  bool requested = false;
  std::optional<Json> direct_url;  // PEP 610
};

struct EnvironmentChange {
  python::Interpreter python;  // of the environment, or from plan_venv
  bool create_venv = false;
  std::vector<InstalledPackage> remove;
  std::vector<NewPackage> add;
  std::vector<NativePackage> add_native;  // each replaces the one of its name
  Strings remove_native;
  std::map<std::string, std::string> bookkeeping;  // files for bookkeeping_folder, by name
  PlannedFiles restore;                            // single files of packages that stay
  PathSet discard;                                 // files that go although they were edited
  bool restores_origins = false;                   // by `restore` and `discard`, as a rollback does
  // With a cache, the change can be rolled back. The history leaves out what that cache has.
  std::optional<cache::Cache> history_cache;
  bool compile_bytecode = false;
  LinkMode link_mode = LinkMode::Clone;
};

// One change to an environment, which happens wholly or not at all. The constructor stages it out
// of sight; without commit(), the environment stays as it was. The caller holds an EnvironmentLock.
// Of two packages that have the same file, a new one wins over one that stays, and otherwise the
// one whose name sorts last.
class Transaction {
 public:
  struct AddedFile {
    std::string_view path;    // final and absolute
    std::string_view source;  // where it can be read now
    bool is_link = false;
  };
  // Looks at what the change will do, while the store's files are still being copied.
  using Inspect = std::function<void(const Transaction&)>;

  Transaction(EnvironmentChange change, Reporter& reporter, const Inspect& inspect = nullptr);
  ~Transaction();

  void for_each_added(const std::function<void(const AddedFile&)>& visit) const;
  // The files and folders that will be gone, unless they are added again. Absolute.
  Strings removed_paths() const;

  void commit();

 private:
  struct Staged;
  std::unique_ptr<Staged> staged_;
};

}  // namespace sw::env
