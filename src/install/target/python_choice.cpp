#include "install/target/python_choice.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "install/target/target_choice.hpp"
#include "util/fs/files.hpp"

namespace sw::install {
namespace {

void enter_python(target::TargetSpec& spec, const python::Version& version,
                  const target::Origin& origin) {
  spec.fill_from(target::TargetSpec{.python = version}.from(origin));
}

// Leaves the version unset where the default Python suits, or where nothing does.
void enter_preferred_python(target::TargetSpec& spec, const PythonPreference& preference,
                            const host::Host& host) {
  if (spec.python || !preference.suits) {
    return;
  }
  if (const auto usual = host.find_python(std::nullopt); usual && preference.suits(*usual)) {
    return;
  }
  const std::vector<python::Interpreter> pythons = host.all_pythons();
  if (const auto found = std::ranges::find_if(pythons, preference.suits); found != pythons.end()) {
    enter_python(spec, found->version, preference.origin);
  } else if (preference.fallback) {
    enter_python(spec, *preference.fallback, preference.origin);
  }
}

python::Interpreter python_of_existing(target::TargetSpec& spec, const EnvironmentState& state) {
  const std::string place = display_path(state.prefix);
  if (spec.python && !state.python.version.starts_with(*spec.python)) {
    throw bad_input(fmt::format("{} has Python {}, and the target has {} [{}]", place,
                                state.python.version.text(), spec.python->text(),
                                spec.origins[target::Field::Python].label),
                    "remove that environment, or name another with --env DIR");
  }
  enter_python(spec, state.python.version, target::Origin::declared(place));
  return state.python;
}

python::Interpreter python_for_new_environment(const target::TargetSpec& spec,
                                               const host::Host& host) {
  const python::Interpreter absent{.version = spec.python.value_or(default_target().python)};
  return host.find_python(spec.python).value_or(absent);
}

// A lock can be made for a Python that this machine lacks. One is fetched if a build has to run.
python::Interpreter python_for_lock(const target::TargetSpec& spec, const host::Host& host) {
  const auto matching = host.find_python(spec.python);
  python::Interpreter python = matching ? *matching : any_python(host);
  if (!spec.python) {
    return python;
  }
  python.free_threaded = false;  // A version alone means the usual build.
  if (!python.version.starts_with(spec.python->truncated(2))) {
    python.version = *spec.python;
    python.executable = std::exchange(python.base_executable, {});
  }
  return python;
}

}  // namespace

PythonPreference PythonPreference::of_project(const python::Specifier& requires_python) {
  if (requires_python.empty()) {
    return {};
  }
  return {.suits =
              [requires_python](const python::Interpreter& python) {
                return requires_python.admits(python.version);
              },
          .origin = target::Origin::declared("requires-python")};
}

PythonPreference PythonPreference::of_lock(const project::Lockfile& lock, const fs::path& file,
                                           const target::Machine& machine) {
  const python::Specifier admitted = python::Specifier::parse(lock.requires_python);
  const auto suits = [&lock, admitted, machine](const python::Interpreter& python) {
    const python::WheelPlatform platform{python.version, python.free_threaded, machine.arch,
                                         machine.glibc};
    const auto is_installable = [&](const project::LockedPackage& package) {
      const bool has_wheel = package.wheels.empty() || package.wheel_for(platform) != nullptr;
      return !package.marker.empty() ||
             (has_wheel && package.requires_python.admits(python.version));
    };
    return admitted.admits(python.version) && std::ranges::all_of(lock.packages, is_installable);
  };
  return {suits, admitted.pin(true), target::Origin::declared(display_path(file))};
}

ResolvedTarget resolve_target(target::TargetSpec spec, const PythonRequest& request,
                              const host::Host& host) {
  const EnvironmentState* environment = request.environment;
  python::Interpreter python;
  if (request.executable) {
    python = host.python_at(*request.executable);
    spec.python.reset();
    enter_python(spec, python.version, target::Origin::declared("flags"));
  }
  if (environment != nullptr && !environment->is_new) {
    python = python_of_existing(spec, *environment);
  } else if (!request.executable) {
    enter_preferred_python(spec, request.preference, host);
    python = environment != nullptr ? python_for_new_environment(spec, host)
                                    : python_for_lock(spec, host);
  }
  enter_python(spec, python.version, target::Origin::this_machine());
  if (environment != nullptr) {
    spec.python = python.version;
  }
  return {target::Target::of(spec), python};
}

target::Target resolve_image_target(target::TargetSpec spec, const project::Lockfile& lock,
                                    const std::optional<python::Interpreter>& usual,
                                    const std::string& base_name) {
  const python::Specifier admitted = python::Specifier::parse(lock.requires_python);
  if (usual && admitted.admits(usual->version)) {
    enter_python(spec, usual->version, target::Origin::declared(base_name));
  } else if (const auto pinned = admitted.pin(true)) {
    enter_python(spec, *pinned, target::Origin::declared("requires-python"));
  }
  spec.fill_from(default_target().spec());
  return target::Target::of(spec);
}

python::Interpreter any_python(const host::Host& host) {
  if (const auto python = host.find_python(std::nullopt)) {
    return *python;
  }
  throw fault("this machine has no Python 3.6 or later",
              "install one, or name it with --python PATH");
}

bool admits_python(const python::Specifier& requires_python, const python::Version& python) {
  if (python.release().size() > 2) {
    return requires_python.admits(python);
  }
  return requires_python.intersection(python::Specifier::parse("==" + python.text() + ".*"))
      .can_be_met();
}

python::Version first_admitted_patch(const python::Specifier& requires_python,
                                     const python::Version& python) {
  constexpr std::uint64_t kLastPlausiblePatch = 40;
  if (python.release().size() > 2 || requires_python.admits(python)) {
    return python;
  }
  for (std::uint64_t patch = 1; patch <= kLastPlausiblePatch; ++patch) {
    auto release = python::Version::of({python.release()[0], python.release()[1], patch});
    if (requires_python.admits(release)) {
      return release;
    }
  }
  return python;
}

void require_python(const python::Specifier& requires_python, const python::Version& python) {
  if (!admits_python(requires_python, python)) {
    throw incompatible(
        fmt::format("the project needs Python {}, not {}", requires_python.text(), python.text()),
        "choose another with --python, in a new environment");
  }
}

}  // namespace sw::install
