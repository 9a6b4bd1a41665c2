#include "project/active_environment.hpp"

#include "util/fs/files.hpp"
#include "util/process/process.hpp"

namespace sw::project {
namespace {

// Each shell activates the base without being asked, and conda itself lives there.
bool is_conda_base(const fs::path& prefix) {
  const auto root = get_variable("MAMBA_ROOT_PREFIX");
  std::error_code absent;
  return contains(Strings{"base", "root"}, get_variable("CONDA_DEFAULT_ENV").value_or("")) ||
         fs::exists(prefix / "condabin", absent) || (root && fs::equivalent(*root, prefix, absent));
}

}  // namespace

std::optional<fs::path> active_environment() {
  // A variable may outlive its environment.
  std::error_code absent;
  if (const auto venv = get_variable("VIRTUAL_ENV");
      venv && fs::exists(fs::path(*venv) / "pyvenv.cfg", absent)) {
    return absolute_path(*venv);
  }
  if (const auto conda = get_variable("CONDA_PREFIX");
      conda && fs::exists(fs::path(*conda) / "conda-meta", absent) && !is_conda_base(*conda)) {
    return absolute_path(*conda);
  }
  return std::nullopt;
}

}  // namespace sw::project
