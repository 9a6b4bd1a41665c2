#include "model/target.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/files.hpp"
#include "base/toml_writer.hpp"
#include "model/catalog.hpp"
#include "model/format.hpp"

namespace sw {
namespace {

// Visits the same field of both targets, under its key.
void for_each_field(auto& target, const Target& other, const auto& visit) {
  visit("gpus", target.gpus, other.gpus);
  visit("driver", target.driver, other.driver);
  visit("cuda", target.cuda, other.cuda);
  visit("cudnn", target.cudnn, other.cudnn);
  visit("arch", target.arch, other.arch);
  visit("cpu", target.cpu, other.cpu);
  visit("glibc", target.glibc, other.glibc);
  visit("python", target.python, other.python);
}

Json field_json(const Version& version) {
  return version.text();
}

Json field_json(const std::string& text) {
  return text;
}

Json field_json(const std::vector<Gpu>& gpus) {
  Json names = Json::array();
  for (const auto& gpu : gpus) {
    names.push_back(gpu.display());
  }
  return names;
}

std::string describe_field(const std::string& key, const Json& value) {
  static const std::map<std::string, std::string> labels = {
      {"driver", "driver "}, {"cuda", "CUDA "},   {"cudnn", "cuDNN "},  {"arch", ""},
      {"cpu", ""},           {"glibc", "glibc "}, {"python", "Python "}};
  if (key == "gpus") {
    return value.empty() ? "no GPU" : join(value.get<Strings>(), " + ");
  }
  return labels.at(key) + value.get<std::string>();
}

SystemLibraries read_system_libraries(const TomlValue& table) {
  table.allow_only({"library-path", "libraries"});
  SystemLibraries system{.library_path = table.texts_at("library-path")};
  for (const auto& [name, library] : table.entries_at("libraries")) {
    system.by_name[name] = {library.text_at("path"), library.texts_at("versions")};
  }
  return system;
}

std::optional<Version> parse_numbers_after(std::string_view text, const Strings& prefixes) {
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
  return plain ? Version::try_parse(rest) : std::nullopt;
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

bool Target::was_detected(const std::string& key) const {
  return origins.contains(key) &&
         (origins.at(key) == kThisMachine || origins.at(key) == kDetectedEarlier);
}

bool Target::runs_on_this_system() const {
  const auto from_here = [&](const std::string& key) {
    return origins.contains(key) && origins.at(key) == kThisMachine;
  };
  return !system && from_here("glibc") && from_here("arch");
}

void Target::fill_from(const Target& other) {
  // Recorded libraries belong to the system whose glibc they were recorded with.
  if (!glibc && !system) {
    system = other.system;
  }
  for_each_field(*this, other, [&](const std::string& key, auto& own, const auto& theirs) {
    if (!own && theirs) {
      own = theirs;
      origins[key] = other.origins.contains(key) ? other.origins.at(key) : "";
    }
  });
}

Target Target::declared_part() const {
  Target declared = *this;
  for_each_field(declared, *this, [&](const std::string& key, auto& value, const auto&) {
    if (was_detected(key)) {
      value.reset();
      declared.origins.erase(key);
    }
  });
  return declared;
}

void Target::credit(const std::string& origin) {
  for_each_field(*this, *this, [&](const std::string& key, const auto& value, const auto&) {
    if (value) {
      origins[key] = origin;
    }
  });
}

std::string Target::describe() const {
  std::vector<std::pair<std::string, Strings>> by_origin;
  for_each_field(*this, *this, [&](const std::string& key, const auto& value, const auto&) {
    if (!value) {
      return;
    }
    const std::string origin = origins.contains(key) ? origins.at(key) : "";
    auto group = std::ranges::find(by_origin, origin, &std::pair<std::string, Strings>::first);
    if (group == by_origin.end()) {
      group = by_origin.insert(group, {origin, {}});
    }
    group->second.push_back(describe_field(key, field_json(*value)));
  });
  Strings parts;
  for (const auto& [origin, values] : by_origin) {
    parts.push_back(fmt::format("{} [{}]", join(values, ", "), origin));
  }
  if (!gpus || (wants_gpu() && !driver)) {
    parts.emplace_back(gpus ? "driver unknown" : "no GPU detected or declared");
  }
  return join(parts, "; ");
}

Target Target::from_toml(const TomlValue& table, const Catalog& catalog,
                         const Strings& other_keys) {
  Strings keys = {"gpus", "driver", "glibc", "arch", "cpu", "python", "cuda", "cudnn", "system"};
  keys.insert(keys.end(), other_keys.begin(), other_keys.end());
  table.allow_only(keys);

  Target target;
  if (const auto gpus = table.find("gpus")) {
    target.gpus.emplace();
    Strings names;
    for (const auto& item : gpus->items()) {
      // Each by itself first, so that an error carries the line of the name at fault.
      item.parsed([&](const std::string& name) { return parse_gpus({name}, catalog); });
      names.push_back(item.text());
    }
    if (!names.empty()) {
      target.gpus = gpus->within_place([&] { return parse_gpus(names, catalog); });
    }
  }
  target.driver = table.parsed_at("driver", parse_driver);
  target.glibc = table.parsed_at("glibc", parse_glibc);
  target.arch = table.parsed_at("arch", parse_arch);
  target.cpu = table.parsed_at("cpu", parse_cpu);
  target.python = table.parsed_at("python", parse_python_version);
  target.cuda = table.parsed_at("cuda", parse_cuda);
  target.cudnn = table.parsed_at("cudnn", parse_cudnn);
  if (const auto system = table.find("system")) {
    target.system = read_system_libraries(*system);
  }
  return target;
}

Target Target::read_file(const fs::path& path, const Catalog& catalog) {
  std::string text = read_text_file(path);
  if (trim(text).starts_with('{')) {
    text = format_toml(parse_json(text, display_path(path)));
  }
  const TomlValue document = TomlValue::parse(text, display_path(path));
  require_format(document, 1);
  Target target = from_toml(document, catalog, {"format", "machine"});
  if (target.to_json().empty()) {
    throw bad_input(fmt::format("{} describes no target", display_path(path)),
                    "write it again with `stackwright probe > FILE` on the target");
  }
  target.credit(display_path(path));
  return target;
}

Json Target::to_json() const {
  Json table = Json::object();
  for_each_field(*this, *this, [&](const std::string& key, const auto& value, const auto&) {
    if (value) {
      table[key] = field_json(*value);
    }
  });
  if (system) {
    Json libraries = Json::object();
    for (const auto& [soname, library] : system->by_name) {
      Json& entry = libraries[soname] = {{"path", library.path}};
      if (!library.versions.empty()) {
        entry["versions"] = library.versions;
      }
    }
    table["system"] = {{"library-path", system->library_path}, {"libraries", libraries}};
  }
  return table;
}

std::vector<Gpu> parse_gpus(const Strings& names, const Catalog& catalog) {
  std::vector<Gpu> gpus;
  bool none = false;
  for (const auto& name : split(join(names, ","), ',')) {
    if (contains(Strings{"none", "cpu"}, to_lower(trim(name)))) {
      none = true;
    } else if (Gpu gpu = catalog.find_gpu(name); std::ranges::find(gpus, gpu) == gpus.end()) {
      gpus.push_back(std::move(gpu));
    }
  }
  if (none && !gpus.empty()) {
    throw bad_input("`none` cannot be combined with a GPU",
                    "leave it out: a stack for a GPU also runs on the CPU");
  }
  return gpus;
}

Version parse_driver(std::string_view text) {
  const auto driver = parse_numbers_after(text, {"r"});
  if (!driver || driver->major() < 300 || driver->major() > 1999) {
    throw bad_input(fmt::format("`{}` is not an NVIDIA driver version", text),
                    "give the \"Driver Version\" that nvidia-smi shows, such as 535.183.01, or "
                    "its branch, 535");
  }
  return *driver;
}

Version parse_glibc(std::string_view text) {
  const auto glibc = parse_numbers_after(text, {"glibc"});
  if (!glibc || glibc->major() != 2 || glibc->minor() < 17) {
    throw bad_input(fmt::format("`{}` is not a supported glibc version", text),
                    "give what `ldd --version` shows on the target, 2.17 or later");
  }
  return glibc->truncated(2);
}

Version parse_python_version(std::string_view text) {
  std::string typed = to_lower(trim(text));
  // As under /opt/python, and in a wheel's name: cp311, cp311-cp311 and cp36-cp36m.
  if (const std::string tag = split(typed, '-')[0];
      matches_glob("cp3[0-9]*", tag) &&
      (typed == tag || matches_any_glob({tag + "-" + tag, tag + "-" + tag + "m"}, typed))) {
    typed = "3." + tag.substr(3);
  }
  const auto python = parse_numbers_after(typed, {"cpython", "python"});
  if (!python || python->major() != 3 || python->minor() < 6) {
    throw bad_input(fmt::format("`{}` is not a supported Python version", text),
                    "give a version such as 3.12; 3.6 is the oldest");
  }
  return *python;
}

Version parse_cuda(std::string_view text) {
  auto cuda = parse_numbers_after(text, {"cuda", "cu"});
  if (cuda && cuda->release().size() == 1 && cuda->major() >= 90) {
    cuda = Version::of({cuda->part(0) / 10, cuda->part(0) % 10});  // cu124
  }
  if (!cuda || cuda->major() < 9 || cuda->major() > 99) {
    throw bad_input(fmt::format("`{}` is not a CUDA version", text), "write 12, 12.4 or cu124");
  }
  return cuda->release().size() > 2 ? cuda->truncated(2) : *cuda;
}

Version parse_cudnn(std::string_view text) {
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

bool driver_reaches(const Version& driver, const Version& needed) {
  return driver >= (driver.release().size() == 1 ? needed.truncated(1) : needed);
}

}  // namespace sw
