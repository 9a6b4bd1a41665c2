#pragma once

#include <map>
#include <string>
#include <unordered_map>

#include "catalog/catalog.hpp"
#include "check/loader/system.hpp"

namespace sw::check::model {

// What one version of Python has, by catalog/stdlib.toml. Its files are never read, so this works
// for a target of which only the version is known.
class StandardLibrary {
 public:
  StandardLibrary(const catalog::Catalog& catalog, const python::Version& python);

  // Unknown for what the table cannot tell, such as a module of a Python that is newer than it.
  Answer has_module(std::string_view module) const;
  Answer has_name(const std::string& module, std::string_view name);
  // Empty unless the table has all of them.
  Strings all_names(const std::string& module);
  // The Pythons that have a module, or a name of it: "<3.12". Empty if none is known to.
  std::string versions_with(const std::string& module, const std::string& name = {});

 private:
  struct Member {
    bool is_present = false;
    std::string versions;
  };
  using Members = std::unordered_map<std::string, Member>;

  void read_members(const TomlValue& table, Members& members) const;
  const Members& names_of(const std::string& module);
  bool is_complete(const std::string& module);

  TomlValue table_;
  python::Version python_;
  bool is_newer_than_table_;
  Strings incomplete_;
  Members modules_;
  std::map<std::string, Members> names_;
};

}  // namespace sw::check::model
