#pragma once

#include <filesystem>

#include "env/transaction/transaction.hpp"
#include "util/fs/files.hpp"

namespace sw::env {

// A venv that holds what an environment will hold once a staged change is committed, so that its
// code can be run before that. It must not outlive the transaction.
class Preview {
 public:
  Preview(const Transaction& staged, const python::Interpreter& python);

  const std::filesystem::path& prefix() const { return folder_.path(); }
  std::filesystem::path python() const { return prefix() / "bin/python"; }

 private:
  TempDir folder_;
};

}  // namespace sw::env
