#include "export/image/image_base.hpp"

#include <fmt/format.h>

#include "check/layout.hpp"
#include "check/loader/system.hpp"
#include "export/image/check_image.hpp"
#include "export/image/image_python.hpp"

namespace sw::exports {

target::TargetSpec system_of_base(const Image& base, const FileTree& tree, const std::string& arch,
                                  const target::TargetSpec& flags) {
  target::TargetSpec system = describe_image(base, tree);
  if (!system.glibc) {
    throw bad_input(fmt::format("{} contains no glibc, which Python needs", base.name),
                    "choose a Debian, Ubuntu or Rocky image as --base");
  }
  if (system.arch != arch) {
    throw bad_input(
        fmt::format("{} is for {}, and the stack is for {}", base.name, *system.arch, arch),
        fmt::format("choose another base, or a target with arch = \"{}\"", *system.arch));
  }
  if (flags.glibc && flags.glibc != system.glibc) {
    throw bad_input(fmt::format("--glibc says {}, and {} has {}", flags.glibc->text(), base.name,
                                system.glibc->text()),
                    "leave out --glibc: the base image decides it");
  }
  return system;
}

void require_external_packages(const Strings& external, const Image& image, const FileTree& base,
                               const std::optional<python::Interpreter>& python,
                               const python::Version& wanted) {
  Strings present;
  const Strings sites =
      python ? check::find_layout(base, python->executable.parent_path().parent_path(),
                                  {.python = python->executable})
                   .site_folders
             : Strings();
  for (const auto& site : sites) {
    for (const auto& info : base.glob(site, "*.*-info")) {
      present.push_back(python::normalize_name(split(fs::path(info).stem().string(), '-').front()));
    }
  }
  for (const auto& name : external) {
    if (!contains(present, name)) {
      throw incompatible(
          fmt::format(
              "the lock expects {} in the base image, but {} does not have it for Python {}", name,
              image.name, wanted.text()),
          "choose a base that has it, or lock without `skip`");
    }
  }
}

PinnedPython pin_image_python(const Image& image, const ImageFiles& files,
                              const target::Target& target, const build::Conda& conda,
                              ImageLock& lock) {
  const std::string version = target.python.text();
  const Strings request = {"python=" + version};
  const std::string lack = fmt::format("{} has no Python {}", image.name, version);
  const std::string other_base = fmt::format("choose a base that has it, such as python:{}-slim",
                                             target.python.truncated(2).text());
  std::optional<project::ToolPin> pin = lock.find_tool(request);
  if (target.arch != check::this_machine_arch() || ImageTree(files).is_folder(kImagePythonPrefix) ||
      files.real_folder(kImagePythonPrefix) != kImagePythonPrefix) {
    throw bad_input(lack + ", and none can be added to it from here", other_base);
  }
  if (!pin && !conda.can_solve(request)) {
    throw bad_input(
        lack, other_base + (conda.is_offline() ? ", or run this once without --offline"
                                               : ", or put micromamba on PATH to have one added"));
  }
  if (!pin) {
    pin = conda.solve(request);
  }
  lock.pin_tools({*pin});
  const auto release = build::pinned_version(*pin, "python");
  if (!release || !release->starts_with(target.python)) {
    throw bad_input(
        fmt::format("the lock's entry for Python {} is for a different version", version),
        "lock again instead of editing the lock");
  }
  const fs::path program =
      fmt::format("{}/bin/python{}", kImagePythonPrefix, release->truncated(2).text());
  return {{program, program, *release}, *pin};
}

}  // namespace sw::exports
