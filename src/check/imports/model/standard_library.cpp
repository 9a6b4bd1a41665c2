#include "check/imports/model/standard_library.hpp"

#include <algorithm>
#include <map>
#include "check/imports/model/value.hpp"

namespace sw::check::model {
namespace {

// What code asks for to tell another system, or another Python, from CPython on Linux.
const std::map<std::string, Strings, std::less<>> kNamesOfOtherSystems = {
    {"sys",
     {"pypy_version_info", "pypy_translation_info", "getwindowsversion", "frozen", "_MEIPASS",
      "maxint", "getandroidapilevel", "setdefaultencoding"}},
    {"ctypes", {"windll", "WinDLL", "WINFUNCTYPE"}},
};

// The table has no submodules for the first four, and setuptools may replace the last.
const Strings kUnlistedPackages = {"encodings", "idlelib", "lib2to3", "turtledemo", "distutils"};

}  // namespace

StandardLibrary::StandardLibrary(const catalog::Catalog& catalog, const python::Version& python)
    : table_(catalog.tables("stdlib").back()),
      python_(python.truncated(2)),
      is_newer_than_table_(python_ > table_.at("newest").parsed(python::Version::parse)),
      incomplete_(table_.texts_at("incomplete")) {
  read_members(table_.at("modules"), modules_);
}

void StandardLibrary::read_members(const TomlValue& table, Members& members) const {
  for (const auto& [versions, words] : table.entries()) {
    const bool is_present = python::Specifier::parse(versions).admits(python_);
    for (auto& word : split_words(words.text())) {
      members.try_emplace(std::move(word), Member{is_present, versions});
    }
  }
}

const StandardLibrary::Members& StandardLibrary::names_of(const std::string& module) {
  const auto [known, is_new] = names_.try_emplace(module);
  if (const auto table = is_new ? table_.find_path({"names", module}) : std::nullopt) {
    read_members(*table, known->second);
  }
  return known->second;
}

bool StandardLibrary::is_complete(const std::string& module) {
  return !is_newer_than_table_ && !names_of(module).empty() && !contains(incomplete_, module);
}

Answer StandardLibrary::has_module(std::string_view module) const {
  if (const auto known = modules_.find(std::string(module)); known != modules_.end()) {
    return known->second.is_present ? Answer::Yes : Answer::No;
  }
  const std::size_t dot = module.find('.');
  const bool is_unlisted =
      dot != std::string_view::npos &&
      (is_newer_than_table_ || contains(kUnlistedPackages, module.substr(0, dot)));
  return is_unlisted ? Answer::Unknown : Answer::No;
}

Answer StandardLibrary::has_name(const std::string& module, std::string_view name) {
  const Members& names = names_of(module);
  if (const auto known = names.find(std::string(name)); known != names.end()) {
    return known->second.is_present ? Answer::Yes : Answer::No;
  }
  if (const auto others = kNamesOfOtherSystems.find(module);
      others != kNamesOfOtherSystems.end() && contains(others->second, name)) {
    return Answer::No;
  }
  // Which constants a module has may depend on the C library that Python was built with.
  const bool may_vary = name.starts_with('_') || is_constant_name(name);
  return is_complete(module) && !may_vary ? Answer::No : Answer::Unknown;
}

Strings StandardLibrary::all_names(const std::string& module) {
  Strings names;
  if (is_complete(module)) {
    for (const auto& [name, member] : names_of(module)) {
      if (member.is_present) {
        names.push_back(name);
      }
    }
  }
  std::ranges::sort(names);
  return names;
}

std::string StandardLibrary::versions_with(const std::string& module, const std::string& name) {
  const Members& members = name.empty() ? modules_ : names_of(module);
  const auto known = members.find(name.empty() ? module : name);
  return known != members.end() ? known->second.versions : "";
}

}  // namespace sw::check::model
