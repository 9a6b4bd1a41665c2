#pragma once

#include <string>

#include "env/transaction/planned_file.hpp"
#include "export/image/image_files.hpp"
#include "python/interpreter.hpp"

namespace sw::exports {

// Compiles an image's modules on this machine, so that no container has to.
struct LayerCompiler {
  python::Interpreter python;  // of the image's minor version
  std::string site_packages;   // in the image

  // Returns the bytecode for the modules among `files`, which it writes into the empty folder
  // `scratch`. What `image` has already, as from a wheel, is left out.
  env::PlannedFiles compile(const env::PlannedFiles& files, const ImageFiles& image,
                            const fs::path& scratch) const;
};

}  // namespace sw::exports
