#include "catalog/target_values.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "catalog/catalog.hpp"
#include "util/error.hpp"

namespace sw::catalog {
namespace {

std::optional<python::Version> parse_numbers_after(std::string_view text, const Strings& prefixes) {
  std::string rest = to_lower(trim(text));
  for (const auto& prefix : prefixes) {
    if (rest.starts_with(prefix)) {
      rest.erase(0, rest.find_first_not_of(" -_", prefix.size()));
    }
  }
  if (rest.ends_with(".x")) {
    rest.resize(rest.size() - 2);
  }
  const bool plain = rest.find_first_not_of("0123456789.") == std::string::npos;
  return plain ? python::Version::try_parse(rest) : std::nullopt;
}

std::string parse_choice(std::string_view text, const std::string& choice, const Strings& choices,
                         std::string_view what) {
  if (!contains(choices, choice)) {
    throw bad_input(fmt::format("`{}` is not a supported {}", text, what),
                    fmt::format("choose {}", join_prose(choices, "or")));
  }
  return choice;
}

}  // namespace

std::vector<gpu::Gpu> parse_gpus(const Strings& names, const Catalog& catalog) {
  std::vector<gpu::Gpu> gpus;
  bool none = false;
  for (const auto& name : split(join(names, ","), ',')) {
    if (contains(Strings{"none", "cpu"}, to_lower(trim(name)))) {
      none = true;
    } else if (gpu::Gpu gpu = catalog.find_gpu(name); std::ranges::find(gpus, gpu) == gpus.end()) {
      gpus.push_back(std::move(gpu));
    }
  }
  if (none && !gpus.empty()) {
    throw bad_input("`none` cannot be combined with a GPU",
                    "leave it out: packages built for a GPU also run on the CPU");
  }
  return gpus;
}

python::Version parse_driver(std::string_view text) {
  const auto driver = parse_numbers_after(text, {"r"});
  if (!driver || driver->major() < 300 || driver->major() > 1999) {
    throw bad_input(fmt::format("`{}` is not an NVIDIA driver version", text),
                    "give the \"Driver Version\" that nvidia-smi shows, such as 535.183.01, or "
                    "its branch, 535");
  }
  return *driver;
}

python::Version parse_glibc(std::string_view text) {
  const auto glibc = parse_numbers_after(text, {"glibc"});
  if (!glibc || glibc->major() != 2 || glibc->minor() < 17) {
    throw bad_input(fmt::format("`{}` is not a supported glibc version", text),
                    "give what `ldd --version` shows on the target, 2.17 or later");
  }
  return glibc->truncated(2);
}

python::Version parse_python_version(std::string_view text) {
  std::string typed = to_lower(trim(text));
  // As under /opt/python, and in a wheel's name: cp311, cp311-cp311 and cp36-cp36m.
  if (const std::string tag = split(typed, '-')[0];
      matches_glob("cp3[0-9]*", tag) &&
      (typed == tag || matches_any_glob({tag + "-" + tag, tag + "-" + tag + "m"}, typed))) {
    typed = "3." + tag.substr(3);
  }
  const auto python = parse_numbers_after(typed, {"cpython", "python"});
  // A release comes each year, so a later one than this is a slip such as 3.111.
  constexpr int kLastPlausibleMinor = 30;
  if (!python || python->major() != 3 || python->minor() < 6 ||
      python->minor() > kLastPlausibleMinor) {
    throw bad_input(fmt::format("`{}` is not a supported Python version", text),
                    "give a version such as 3.12; 3.6 is the oldest");
  }
  return *python;
}

python::Version parse_cuda(std::string_view text) {
  auto cuda = parse_numbers_after(text, {"cuda", "cu"});
  if (cuda && cuda->release().size() == 1 && cuda->major() >= 90) {
    cuda = python::Version::of({cuda->part(0) / 10, cuda->part(0) % 10});  // cu124
  }
  if (!cuda || cuda->major() < 9 || cuda->major() > 99) {
    throw bad_input(fmt::format("`{}` is not a CUDA version", text), "write 12, 12.4 or cu124");
  }
  return cuda->release().size() > 2 ? cuda->truncated(2) : *cuda;
}

python::Version parse_cudnn(std::string_view text) {
  const auto cudnn = parse_numbers_after(text, {"cudnn"});
  if (!cudnn) {
    throw bad_input(fmt::format("`{}` is not a cuDNN version", text), "write 9 or 8.9");
  }
  return *cudnn;
}

std::string parse_arch(std::string_view text) {
  std::string arch = replace_all(to_lower(trim(text)), "-", "_");
  arch = replace_all(replace_all(arch, "amd64", "x86_64"), "arm64", "aarch64");
  return parse_choice(text, arch, {"x86_64", "aarch64"}, "architecture");
}

std::string parse_cpu(std::string_view text) {
  return parse_choice(text, replace_all(to_lower(trim(text)), "_", "-"),
                      {"x86-64", "x86-64-v2", "x86-64-v3", "x86-64-v4", "armv8-a"}, "CPU level");
}

}  // namespace sw::catalog
