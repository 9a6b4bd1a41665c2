#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "check/findings/finding.hpp"
#include "check/imports/roots.hpp"
#include "check/installation.hpp"

// What importing the roots would do, worked out from their sources. model/interpreter.hpp says how.

namespace sw::check {

// How surely importing some root comes to a thing, from least to most.
enum class Reach {
  Never,
  Possible,  // under a condition that cannot be decided
  Guarded,   // surely, but in a `try` that is prepared for it to fail
  Certain,
};

// One line of a traceback.
struct ImportStep {
  std::string file;
  int line = 0;
  std::string imports;  // the module that it leads to; empty for a call, and for the last step
};

// Python's use of the dynamic loader.
struct NativeLoad {
  enum class Kind {
    Extension,  // an import of an extension module
    Library,    // ctypes.CDLL, cffi's dlopen, torch.ops.load_library
    Search,     // ctypes.util.find_library
  };

  Kind kind = Kind::Extension;
  // An absolute path, a soname, or what find_library was given. Empty if it could not be read.
  std::string name;
  bool global = false;   // with RTLD_GLOBAL
  std::string importer;  // the Python file that asks for it; empty for a root

  // These are set once all the roots are imported.
  Reach reach = Reach::Never;
  std::string root;
  std::vector<ImportStep> chain;  // from the root down to the importer
  bool fails = false;             // as the hook said
  bool stops_root = false;        // importing a root is certain to fail, and this is a cause
};

struct NativeOutcome {
  Answer loads = Answer::Unknown;
  std::string soname;  // what a search returns
};

// Is asked about each load, in the order of the imports. A load that fails raises ImportError or
// OSError in the model, and a search that fails returns None.
using NativeHook = std::function<NativeOutcome(const NativeLoad&)>;

// Something in the environment that makes Python code raise.
struct ImportCause {
  enum class Kind {
    MissingModule,
    MissingDistribution,  // whose metadata is asked for
    MissingName,
    Refusal,  // the code raises, or uses a function or a class in a way that it refuses
  };

  Kind kind = Kind::Refusal;
  std::string module;  // that is missing, or that lacks the name
  std::string name;
  const Package* consumer = nullptr;  // whose code fails; null for a script
  const Package* provider = nullptr;  // whose release is at odds with it, if that is known
  bool blames_python = false;         // the provider is Python itself
  std::string pythons;                // the versions that have the module or the name, if any do
  std::string exception;              // the traceback's last line
  std::vector<ImportStep> chain;      // from the root down to it
  std::optional<python::Requirement> cure;  // that the catalog gives

  std::string dotted_name() const { return name.empty() ? module : module + "." + name; }
  Code code() const;
};

// Why a root is certain not to import. NativeLoad::stops_root has the causes in native code.
struct ImportFailure {
  Root root;
  std::vector<ImportCause> causes;  // one for each alternative that the code tries
};

struct ImportModel {
  std::vector<NativeLoad> loads;  // in the order that they happen
  std::vector<ImportFailure> failures;
  // Optional roots have no part in the other failures, or in what counts as reached.
  std::vector<ImportFailure> optional_failures;
  std::map<std::string, Reach> files;  // of the modules that are reached, Python or native
  Strings failed_roots;                // nothing is known of what these do after their failure

  Reach reach_of(const std::string& file) const;
};

ImportModel model_imports(const Installation& installation, const std::vector<Root>& roots,
                          const NativeHook& hook);

}  // namespace sw::check
