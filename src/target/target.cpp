#include "target/target.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "catalog/catalog.hpp"
#include "util/format_version.hpp"
#include "util/fs/files.hpp"
#include "util/toml_writer.hpp"

namespace sw::target {
namespace {

// Visits the same field of both targets.
void for_each_field(auto& target, const TargetSpec& other, const auto& visit) {
  visit(Field::Gpus, target.gpus, other.gpus);
  visit(Field::Driver, target.driver, other.driver);
  visit(Field::Cuda, target.cuda, other.cuda);
  visit(Field::Cudnn, target.cudnn, other.cudnn);
  visit(Field::Arch, target.arch, other.arch);
  visit(Field::Cpu, target.cpu, other.cpu);
  visit(Field::Glibc, target.glibc, other.glibc);
  visit(Field::Python, target.python, other.python);
}

Json field_json(const python::Version& version) {
  return version.text();
}

Json field_json(const std::string& text) {
  return text;
}

Json field_json(const std::vector<gpu::Gpu>& gpus) {
  Json names = Json::array();
  for (const auto& gpu : gpus) {
    names.push_back(gpu.display());
  }
  return names;
}

std::string describe_field(Field field, const Json& value) {
  static const std::map<Field, std::string> labels = {
      {Field::Driver, "driver "}, {Field::Cuda, "CUDA "}, {Field::Cudnn, "cuDNN "},
      {Field::Arch, ""},          {Field::Cpu, ""},       {Field::Glibc, "glibc "},
      {Field::Python, "Python "}};
  if (field == Field::Gpus) {
    return value.empty() ? "no GPU" : join(value.get<Strings>(), " + ");
  }
  return labels.at(field) + value.get<std::string>();
}

Origin origin_in(const Origins& origins, Field field) {
  return origins.contains(field) ? origins.at(field) : Origin();
}

template <typename Value>
Value required(const std::optional<Value>& value, Field field) {
  if (!value) {
    throw bad_input(fmt::format("the target does not specify `{}`", key_of(field)),
                    fmt::format("set it with --{}", key_of(field)));
  }
  return *value;
}

SystemLibraries read_system_libraries(const TomlValue& table) {
  table.allow_only({"library-path", "libraries"});
  SystemLibraries system{.library_path = table.texts_at("library-path")};
  for (const auto& [name, library] : table.entries_at("libraries")) {
    system.by_name[name] = {library.text_at("path"), library.texts_at("versions")};
  }
  return system;
}

}  // namespace

std::string key_of(Field field) {
  static const Strings keys = {"arch", "cpu", "cuda", "cudnn", "driver", "glibc", "gpus", "python"};
  return keys.at(static_cast<std::size_t>(field));
}

bool TargetSpec::was_detected(Field field) const {
  return origin_in(origins, field).was_detected();
}

void TargetSpec::fill_from(const TargetSpec& other) {
  // Recorded libraries belong to the system whose glibc they were recorded with.
  if (!glibc && !system) {
    system = other.system;
  }
  for_each_field(*this, other, [&](Field field, auto& own, const auto& theirs) {
    if (!own && theirs) {
      own = theirs;
      origins[field] = origin_in(other.origins, field);
    }
  });
}

TargetSpec TargetSpec::declared_part() const {
  TargetSpec declared = *this;
  for_each_field(declared, *this, [&](Field field, auto& value, const auto&) {
    if (was_detected(field)) {
      value.reset();
      declared.origins.erase(field);
    }
  });
  return declared;
}

TargetSpec TargetSpec::from(const Origin& origin) const {
  TargetSpec copy = *this;
  for_each_field(*this, *this, [&](Field field, const auto& value, const auto&) {
    if (value) {
      copy.origins[field] = origin;
    }
  });
  return copy;
}

std::string TargetSpec::describe() const {
  std::vector<std::pair<std::string, Strings>> by_origin;
  for_each_field(*this, *this, [&](Field field, const auto& value, const auto&) {
    if (!value) {
      return;
    }
    const std::string origin = origin_in(origins, field).label;
    auto group = std::ranges::find(by_origin, origin, &std::pair<std::string, Strings>::first);
    if (group == by_origin.end()) {
      group = by_origin.insert(group, {origin, {}});
    }
    group->second.push_back(describe_field(field, field_json(*value)));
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

TargetSpec TargetSpec::from_toml(const TomlValue& table, const catalog::Catalog& catalog,
                                 const Strings& other_keys) {
  Strings keys = {"gpus", "driver", "glibc", "arch", "cpu", "python", "cuda", "cudnn", "system"};
  keys.insert(keys.end(), other_keys.begin(), other_keys.end());
  table.allow_only(keys);

  TargetSpec target;
  if (const auto gpus = table.find("gpus")) {
    target.gpus.emplace();
    Strings names;
    for (const auto& item : gpus->items()) {
      // Each by itself first, so that an error carries the line of the name at fault.
      item.parsed([&](const std::string& name) { return catalog::parse_gpus({name}, catalog); });
      names.push_back(item.text());
    }
    if (!names.empty()) {
      target.gpus = gpus->within_place([&] { return catalog::parse_gpus(names, catalog); });
    }
  }
  target.driver = table.parsed_at("driver", catalog::parse_driver);
  target.glibc = table.parsed_at("glibc", catalog::parse_glibc);
  target.arch = table.parsed_at("arch", catalog::parse_arch);
  target.cpu = table.parsed_at("cpu", catalog::parse_cpu);
  target.python = table.parsed_at("python", catalog::parse_python_version);
  target.cuda = table.parsed_at("cuda", catalog::parse_cuda);
  target.cudnn = table.parsed_at("cudnn", catalog::parse_cudnn);
  if (const auto system = table.find("system")) {
    target.system = read_system_libraries(*system);
  }
  return target;
}

TargetSpec TargetSpec::read_file(const fs::path& path, const catalog::Catalog& catalog) {
  std::string text = read_text_file(path);
  if (trim(text).starts_with('{')) {
    text = format_toml(parse_json(text, display_path(path)));
  }
  const TomlValue document = TomlValue::parse(text, display_path(path));
  require_format(document, 1);
  TargetSpec target = from_toml(document, catalog, {"format", "machine"});
  if (target.to_json().empty()) {
    throw bad_input(fmt::format("{} describes no target", display_path(path)),
                    "write it again with `stackwright probe > FILE` on the target");
  }
  return target.from(Origin::declared(display_path(path)));
}

Json TargetSpec::to_json() const {
  Json table = Json::object();
  for_each_field(*this, *this, [&](Field field, const auto& value, const auto&) {
    if (value) {
      table[key_of(field)] = field_json(*value);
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

Machine Machine::of(const TargetSpec& spec) {
  return {.name = spec.name,
          .gpus = spec.gpus,
          .driver = spec.driver,
          .glibc = required(spec.glibc, Field::Glibc),
          .arch = required(spec.arch, Field::Arch),
          .cpu = spec.cpu,
          .cuda = spec.cuda,
          .cudnn = spec.cudnn,
          .system = spec.system,
          .origins = spec.origins};
}

bool Machine::was_detected(Field field) const {
  return origin_in(origins, field).was_detected();
}

bool Machine::runs_on_this_system() const {
  const auto is_from_here = [&](Field field) {
    return origin_in(origins, field).kind == Origin::Kind::ThisMachine;
  };
  return !system && is_from_here(Field::Glibc) && is_from_here(Field::Arch);
}

Target Target::of(const TargetSpec& spec) {
  return {Machine::of(spec), required(spec.python, Field::Python)};
}

TargetSpec Target::spec() const {
  return {name, gpus, driver, glibc, arch, cpu, python, cuda, cudnn, system, origins};
}

}  // namespace sw::target
