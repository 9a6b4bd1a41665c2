#include "export/image/layer_bytecode.hpp"

#include "env/transaction/bytecode.hpp"

namespace sw::exports {

env::PlannedFiles LayerCompiler::compile(const env::PlannedFiles& files, const ImageFiles& image,
                                         const fs::path& scratch) const {
  // A hash stays true when a tool rewrites the image's times, and an edit is still noticed.
  env::BytecodeJob job{.python = python.base_executable,
                       .prefix = site_packages,
                       .output = scratch / "bytecode",
                       .invalidation = env::BytecodeJob::Invalidation::CheckedHash};
  for (const auto& [path, file] : files) {
    if (path.ends_with(".py") && file.is_from_store() && lies_in(path, site_packages)) {
      job.modules.push_back({path.substr(site_packages.size() + 1), file.store_path()});
    }
  }
  env::PlannedFiles compiled;
  for (const auto& written : job.run()) {
    const std::string path = path_in(site_packages, written);
    const ImageFile* folder = image.find(folder_of(path));
    const bool has_room = image.find(path) == nullptr &&
                          (folder == nullptr || folder->entry.kind == FileTree::Kind::Folder);
    if (has_room) {
      const fs::path file = path_in(job.output, written);
      compiled[path] = env::PlannedFile::shared(file, /*executable=*/false, fs::file_size(file));
    }
  }
  return compiled;
}

}  // namespace sw::exports
