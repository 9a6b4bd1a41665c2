// The site folders are made again from hard links. Symbolic links would not do there: code and
// the loader look for neighbours by real paths, and would find those from before the change. The
// rest of the prefix, which in a conda environment or a system is large, is only pointed to.

#include "env/transaction/preview.hpp"

#include <fmt/format.h>

#include <set>

#include "env/transaction/journal.hpp"
#include "util/fs/disk.hpp"

namespace sw::env {
namespace {

class PreviewBuilder {
 public:
  PreviewBuilder(const Transaction& staged, const python::Interpreter& python, fs::path root)
      : layout_(python), staged_(Journal(python.prefix).staged_tree()), root_(std::move(root)) {
    for (const auto& path : staged.removed_paths()) {
      gone_.insert(fs::path(path).lexically_relative(layout_.prefix));
    }
  }

  void fill(const fs::path& folder) const {
    make_folders(root_ / folder);
    std::set<fs::path> names;
    for (const fs::path& side : {staged_, fs::path(layout_.prefix)}) {
      for (const auto& entry : list_folder(side / folder)) {
        names.insert(entry.filename());
      }
    }
    for (const auto& name : names) {
      add(folder / name);
    }
  }

 private:
  void add(const fs::path& path) const {
    const bool is_staged = status_of(staged_ / path).has_value();
    if (!is_staged && covers(gone_, path.native())) {
      return;
    }
    const fs::path source = (is_staged ? staged_ : fs::path(layout_.prefix)) / path;
    const fs::path destination = root_ / path;
    const bool is_in_site = layout_.is_in_site_packages(path.native());
    if (fs::is_symlink(source) && stays_inside(path, fs::read_symlink(source))) {
      fs::copy_symlink(source, destination);
    } else if (is_real_folder(source) &&
               (is_in_site || is_staged || layout_.is_fixed_folder(path.native()))) {
      fill(path);
    } else if (!is_in_site || fs::is_symlink(source) || !links_hard(source, destination)) {
      fs::create_symlink(source, destination);
    }
  }

  static bool stays_inside(const fs::path& link, const fs::path& target) {
    return !(link.parent_path() / target).lexically_normal().native().starts_with("..");
  }

  // Some file systems have no hard links, and Linux allows none to another user's files.
  static bool links_hard(const fs::path& source, const fs::path& destination) {
    std::error_code failure;
    fs::create_hard_link(source, destination, failure);
    return !failure;
  }

  Layout layout_;
  fs::path staged_;
  fs::path root_;
  PathSet gone_;
};

}  // namespace

Preview::Preview(const Transaction& staged, const python::Interpreter& python)
    : folder_(fs::path(Journal(python.prefix).staged_tree()).parent_path()) {
  PreviewBuilder(staged, python, prefix()).fill("");
  make_folders(prefix() / "bin");
  fs::remove(this->python());
  fs::create_symlink(python.base_executable, this->python());
  if (!python.is_venv) {
    write_file(prefix() / "pyvenv.cfg",
               fmt::format("home = {}\ninclude-system-site-packages = false\n",
                           python.base_executable.parent_path().string()));
  }
}

}  // namespace sw::env
