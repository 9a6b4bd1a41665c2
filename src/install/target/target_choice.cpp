#include "install/target/target_choice.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "install/target/python_choice.hpp"
#include "util/fs/files.hpp"

namespace sw::install {
namespace {

// The admitted Python that is nearest to the default. Nothing if that is the default, or none is.
std::optional<python::Version> python_in_place_of_default(const python::Specifier& admitted) {
  constexpr std::uint64_t kFurthest = 6;
  const python::Version usual = default_target().python;
  if (admits_python(admitted, usual)) {
    return std::nullopt;
  }
  const std::uint64_t minor = usual.release().at(1);
  for (std::uint64_t distance = 1; distance <= kFurthest; ++distance) {
    for (const std::uint64_t each : {minor + distance, minor - distance}) {
      if (auto version = python::Version::of({3, each}); admits_python(admitted, version)) {
        return version;
      }
    }
  }
  return std::nullopt;
}

// Nothing here comes from this machine, so that a lock is the same wherever it is made.
void fill_from_manifest_target(target::TargetSpec& target, const target::TargetSpec& named,
                               const project::Manifest& manifest) {
  target.name = named.name;
  target.fill_from(named);
  target.fill_from(target::TargetSpec{.python = manifest.python}.from(
      target::Origin::declared(manifest.file.name())));
  target.fill_from(
      target::TargetSpec{.python = python_in_place_of_default(manifest.requires_python)}.from(
          target::Origin::declared("requires-python")));
  target.fill_from(default_target().spec());
}

target::TargetSpec read_named_file(const std::string& name, const project::Project& project) {
  if (fs::exists(name)) {
    return target::TargetSpec::read_file(name, project.catalog);
  }
  const Strings names = project.target_names();
  throw bad_input(fmt::format("`{}` is neither one of the project's targets nor a file", name),
                  names.empty() ? "`stackwright probe > FILE` on the target writes a target file"
                                : fmt::format("the manifest has {}", join_prose(names)));
}

void fill_gpus_from_host(target::TargetSpec& target, const host::Host& host) {
  if (!target.gpus || (target.wants_gpu() && !target.driver)) {
    target.fill_from(host.gpus());
  }
}

void fill_system_from_host(target::TargetSpec& target, const host::Host& host) {
  target::TargetSpec system = host.system();
  if (target.arch && target.arch != system.arch) {
    system.cpu.reset();
  }
  target.fill_from(system);
}

bool machine_matches(const target::TargetSpec& machine, const target::TargetSpec& target) {
  const auto has_kind = [&](const gpu::Gpu& gpu) {
    return std::ranges::find(*target.gpus, gpu.capability, &gpu::Gpu::capability) !=
           target.gpus->end();
  };
  const bool gpus_match = machine.wants_gpu()
                              ? target.wants_gpu() && std::ranges::all_of(*machine.gpus, has_kind)
                              : !target.wants_gpu();
  const bool driver_matches =
      !target.driver || !machine.driver || *machine.driver >= *target.driver;
  const target::Target defaults = default_target();
  return gpus_match && driver_matches && machine.arch == target.arch.value_or(defaults.arch) &&
         machine.glibc >= target.glibc.value_or(defaults.glibc);
}

}  // namespace

target::Target default_target() {
  const target::TargetSpec defaults{.glibc = python::Version::of({2, 28}),
                                    .arch = "x86_64",
                                    .python = python::Version::of({3, 12})};
  return target::Target::of(defaults.from(target::Origin::by_default()));
}

target::TargetSpec choose_target(const TargetOptions& options, const project::Project& project,
                                 const host::Host& host,
                                 const std::optional<target::TargetSpec>& recorded) {
  target::TargetSpec target = options.flags;
  const std::string& name = options.name_or_file;
  if (const auto* named = project.manifest ? project.manifest->find_target(name) : nullptr) {
    fill_from_manifest_target(target, named->target, *project.manifest);
    return target;
  }
  if (!name.empty()) {
    target.fill_from(read_named_file(name, project));
    fill_system_from_host(target, host);
    return target;
  }
  if (recorded) {
    target.name = recorded->name;
    target::TargetSpec declared = recorded->declared_part();
    // That cuDNN was asked for with another CUDA.
    if (target.cuda && declared.cuda && target.cuda != declared.cuda) {
      declared.cudnn.reset();
      declared.origins.erase(target::Field::Cudnn);
    }
    target.fill_from(declared);
  }
  // A manifest's target that names no driver has none, whatever this machine runs.
  if (target.name.empty()) {
    fill_gpus_from_host(target, host);
  }
  fill_system_from_host(target, host);
  if (recorded) {
    const target::TargetSpec earlier{.gpus = recorded->gpus, .driver = recorded->driver};
    target.fill_from(earlier.from(target::Origin::detected_earlier()));
  }
  return target;
}

std::string choose_manifest_target(const project::Project& project, const target::TargetSpec& flags,
                                   const host::Host& host) {
  const Strings names = project.target_names();
  if (names.size() < 2) {
    return join(names, "");
  }
  target::TargetSpec machine = flags;
  fill_gpus_from_host(machine, host);
  fill_system_from_host(machine, host);
  Strings matching;
  for (const auto& named : project.manifest->targets) {
    if (machine_matches(machine, named.target)) {
      matching.push_back(named.target.name);
    }
  }
  if (matching.size() == 1) {
    return matching[0];
  }
  throw bad_input(fmt::format("this machine matches {} of the manifest's targets\n  it has: {}",
                              matching.empty() ? "none" : "more than one", machine.describe()),
                  fmt::format("choose with --target {}",
                              join_prose(matching.empty() ? names : matching, "or")));
}

TargetOptions with_sole_target(TargetOptions options, const project::Project& project,
                               const std::optional<target::TargetSpec>& recorded) {
  const Strings names = project.target_names();
  if (options.name_or_file.empty() && !options.flags.gpus && !recorded && names.size() == 1) {
    options.name_or_file = names[0];
  }
  return options;
}

void announce_target(const target::TargetSpec& target, Reporter& reporter) {
  reporter.status(
      fmt::format("Target{}: {}", target.name.empty() ? "" : " " + target.name, target.describe()));
}

}  // namespace sw::install
