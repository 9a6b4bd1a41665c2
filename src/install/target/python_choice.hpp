#pragma once

#include <filesystem>
#include <functional>
#include <optional>

#include "host/host.hpp"
#include "install/environment/state.hpp"
#include "project/lockfile.hpp"
#include "python/specifier.hpp"

// Every command gets its Python from resolve_target(). The first of these that applies decides:
//   1. the interpreter that --python PATH names;
//   2. the version in the target;
//   3. the Python of an existing environment, which also has to agree with 1 and 2;
//   4. this machine's default Python, if it suits the project or the lock;
//   5. another of its Pythons that suits;
//   6. the version that the lock was made for;
//   7. this machine's default Python after all, or else the default target's.
namespace sw::install {

// Which Pythons suit a project or a lock. It counts only where nothing names a Python.
struct PythonPreference {
  std::function<bool(const python::Interpreter&)> suits;  // unset: any
  std::optional<python::Version> fallback;
  target::Origin origin;

  static PythonPreference of_project(const python::Specifier& requires_python);
  // The result refers to `lock`.
  static PythonPreference of_lock(const project::Lockfile& lock, const std::filesystem::path& file,
                                  const target::Machine& machine);
};

struct PythonRequest {
  std::optional<std::filesystem::path> executable;
  PythonPreference preference;
  const EnvironmentState* environment = nullptr;  // that the stack goes into, if any
};

struct ResolvedTarget {
  target::Target target;
  // The interpreter that packages are built for. If this machine lacks it, `base_executable` is
  // empty, and `executable` is another Python or none.
  python::Interpreter python;

  bool has_python() const { return !python.base_executable.empty(); }
};

// `spec` comes from choose_target(). With an environment, the target gets its Python's full
// version.
ResolvedTarget resolve_target(target::TargetSpec spec, const PythonRequest& request,
                              const host::Host& host);

// The same for an image, where `usual` is the default Python of the base, if that is known.
target::Target resolve_image_target(target::TargetSpec spec, const project::Lockfile& lock,
                                    const std::optional<python::Interpreter>& usual = {},
                                    const std::string& base_name = {});

// Returns the default Python, and throws if there is none. uv needs one to solve for any version.
python::Interpreter any_python(const host::Host& host);

void require_python(const python::Specifier& requires_python, const python::Version& python);

// A version such as 3.11 is admitted if any of its patch releases is.
bool admits_python(const python::Specifier& requires_python, const python::Version& python);
// uv takes 3.11 for 3.11.0, which a project that requires ">=3.11.4" would rule out.
python::Version first_admitted_patch(const python::Specifier& requires_python,
                                     const python::Version& python);

}  // namespace sw::install
