#pragma once

#include <string>
#include <vector>

#include "env/layout.hpp"
#include "env/transaction/planned_file.hpp"

namespace sw::env {

// Compiling reads a module, and runs none of it.
struct BytecodeJob {
  struct Module {
    std::string path;    // below `prefix`
    std::string source;  // where it can be read now
  };
  // How Python later tells that the source has changed. With hashes, the same job gives the same
  // bytes.
  enum class Invalidation { Timestamp, CheckedHash };

  std::filesystem::path python;
  std::vector<Module> modules;
  std::string prefix;
  std::string output;  // a folder that is laid out like `prefix`; scratch files go beside it
  Invalidation invalidation = Invalidation::Timestamp;

  // Returns the files that it wrote, relative to `output`. A module that is not valid gets none.
  Strings run() const;
};

// Compiles the modules among `files`, which are staged below `root`, and adds the results to them.
void compile_bytecode(PlannedFiles& files, const std::string& root,
                      const python::Interpreter& python, const Layout& layout);

}  // namespace sw::env
