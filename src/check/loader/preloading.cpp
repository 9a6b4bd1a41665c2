#include "check/loader/preloading.hpp"

#include <algorithm>

namespace sw::check {
namespace {

std::optional<std::string> first_copy(const Installation& installation, const std::string& soname,
                                      const std::function<bool(const NativeFile&)>& fits) {
  if (matches_any_glob(installation.hints.driver_libraries, soname)) {
    return std::nullopt;
  }
  for (const NativeFile* copy : installation.inventory.copies_of(soname)) {
    if (fits(*copy)) {
      return copy->path;
    }
  }
  return std::nullopt;
}

// One package may have another load a library, and that one a third.
bool requires_through_chain(const Inventory& inventory, const Package& package,
                            const Package& other) {
  std::vector<const Package*> chain = {&package};
  for (std::size_t next = 0; next < chain.size(); ++next) {
    for (const auto& requirement : chain[next]->requirements) {
      const Package* required = inventory.find(requirement.name);
      if (required != nullptr && !contains(requirement.marker, "extra") &&
          std::ranges::count(chain, required) == 0) {
        chain.push_back(required);
      }
    }
  }
  return std::ranges::count(chain, &other) != 0;
}

// NVIDIA's libraries are often asked for as extras of a metapackage, as in cuda-toolkit[nvrtc].
bool asks_for(const Inventory& inventory, const Package& package, const Package& library) {
  return package.requires_package(library.name) ||
         std::ranges::any_of(package.requirements, [&](const python::Requirement& requirement) {
           const Package* required = inventory.find(requirement.name);
           return required != nullptr && required->sources.empty() && required->natives.empty() &&
                  required->requires_package(library.name);
         });
}

// Whether its own code, or that of a package that it uses, opens the library.
bool is_preloaded(const Installation& installation, const Package& package,
                  const NativeFile& library, bool globally) {
  const Inventory& inventory = installation.inventory;
  const Package& owner = *inventory.owner(library.binary);
  LoadingCode& sources = installation.sources;
  if (sources.preloads(package, library, globally)) {
    return true;
  }
  if (&owner != &package && sources.preloads(owner, library, globally) &&
      (requires_through_chain(inventory, package, owner) ||
       depends_on(installation, package, owner))) {
    return true;
  }
  // A wheel of libraries loads what they need, for the package that holds their bindings.
  return std::ranges::any_of(inventory.packages(), [&](const Package& between) {
    return &between != &package && !between.natives.empty() && !between.has_modules() &&
           asks_for(inventory, between, owner) &&
           requires_through_chain(inventory, package, between) &&
           sources.preloads(between, library, globally);
  });
}

bool is_made_global(const Installation& installation, const Package& package,
                    const binary::SymbolKey& key) {
  for (const auto& owner : installation.inventory.packages()) {
    for (const auto& library : owner.natives) {
      if (!library.binary->elf || !library.binary->elf->defines(key)) {
        continue;
      }
      // What a global library needs becomes global with it.
      const std::string name = leaf_of(library.path);
      if (std::ranges::any_of(owner.natives, [&](const NativeFile& opened) {
            return opened.binary->elf &&
                   (&opened == &library ||
                    std::ranges::count(opened.binary->elf->linkage().needed, name) != 0) &&
                   is_preloaded(installation, package, opened, true);
          })) {
        return true;
      }
    }
  }
  return false;
}

}  // namespace

bool also_loads(const Package& package, const std::string& soname) {
  return package.version && package.loading.also_loads_versions.admits(*package.version) &&
         matches_any_glob(package.loading.also_loads, soname);
}

bool finds_installed_wheels(const Installation& installation, const Package& package,
                            const std::string& soname) {
  const auto searches_them = [](const NativeFile& file) {
    const auto& elf = file.binary->elf;
    return elf &&
           contains(elf->linkage().runpath.value_or(elf->linkage().rpath.value_or("")), "/nvidia/");
  };
  const auto is_nvidias = [](const python::Requirement& each) {
    return each.name.starts_with("nvidia-") && !contains(each.marker, "extra");
  };
  return package.loading.passive || matches_any_glob(package.loading.preloads, soname) ||
         also_loads(package, soname) || std::ranges::any_of(package.natives, searches_them) ||
         (std::ranges::any_of(package.requirements, is_nvidias) &&
          installation.sources.opens_libraries(package));
}

bool depends_on(const Installation& installation, const Package& package, const Package& other) {
  // A framework's tests and tools import the packages that are built on it.
  return !other.always_requires(package.name) &&
         (package.requires_package(other.name) ||
          installation.sources.imports_package(package, other));
}

std::vector<const Package*> find_imported_before(const Installation& installation,
                                                 const Package& package) {
  const Inventory& inventory = installation.inventory;
  std::set<std::string> needed;
  for (const auto& file : package.natives) {
    if (file.binary->elf) {
      needed.insert(file.binary->elf->linkage().needed.begin(),
                    file.binary->elf->linkage().needed.end());
    }
  }
  std::erase_if(needed, [&](const std::string& name) {
    return matches_any_glob(installation.hints.system_libraries, name);
  });
  std::map<const Package*, Strings> offered;
  for (const auto& name : needed) {
    const auto copies = inventory.copies_of(name);
    const auto is_own = [&](const NativeFile* copy) {
      return inventory.owner(copy->binary) == &package;
    };
    for (const NativeFile* copy :
         std::ranges::any_of(copies, is_own) ? decltype(copies)() : copies) {
      offered[inventory.owner(copy->binary)].push_back(name);
    }
  }
  std::vector<const Package*> earlier;
  for (const auto& other : inventory.packages()) {
    if (other.loading.provides.empty() && !offered.contains(&other)) {
      continue;
    }
    const Strings& names = offered[&other];
    const bool provided = std::ranges::any_of(
        names, [&](const auto& name) { return matches_any_glob(other.loading.provides, name); });
    if (&other != &package &&
        (provided || (!other.loading.provides.empty() && package.always_requires(other.name)) ||
         (!names.empty() && other.has_modules() && package.loading.provides.empty() &&
          !package.loading.preloads_on_request && depends_on(installation, package, other)))) {
      earlier.push_back(&other);
    }
  }
  return earlier;
}

std::vector<const Binary*> parts_of(const Installation& installation, const Binary& library) {
  std::vector<const Binary*> parts;
  const std::string soname(library.elf ? library.elf->linkage().soname : "");
  for (const auto& pattern : installation.hints.gpu_code(soname).parts) {
    for (const auto& path : installation.tree.glob(folder_of(library.path), pattern)) {
      if (const Binary* part = installation.binaries.open(path);
          part != nullptr && soname_version(path) == soname_version(soname)) {
        parts.push_back(part);
      }
    }
  }
  return parts;
}

Preloads::Finder any_installed_copy(const Installation& installation) {
  return [&installation](const std::string& soname) {
    return first_copy(installation, soname, [](const NativeFile&) { return true; });
  };
}

Preloads preloads_of(const Installation& installation, const Package& package,
                     const std::vector<const Package*>& imported_before,
                     const ProcessAfterImport& process_after) {
  Preloads preloads;
  preloads.before_search = [&](const std::string& soname) {
    return first_copy(installation, soname, [&](const NativeFile& copy) {
      const Package* owner = installation.inventory.owner(copy.binary);
      return matches_any_glob(package.loading.preloads, soname) || also_loads(package, soname) ||
             (std::ranges::count(imported_before, owner) != 0 &&
              matches_any_glob(owner->loading.provides, soname));
    });
  };
  if (package.loading.passive) {
    // Whoever loads it sees to its needs.
    preloads.after_search = any_installed_copy(installation);
    return preloads;
  }
  if (package.loading.preloads_on_request || !package.loading.provides.empty()) {
    // The catalog has said all there is.
    preloads.after_search = [&](const std::string& soname) {
      return first_copy(installation, soname, [&](const NativeFile&) {
        return !package.has_modules() && matches_any_glob(package.loading.provides, soname);
      });
    };
    return preloads;
  }
  preloads.after_search = [&installation, &package, process_after](const std::string& soname) {
    return first_copy(installation, soname, [&](const NativeFile& copy) {
      return is_preloaded(installation, package, copy, false) ||
             std::ranges::any_of(installation.inventory.packages(), [&](const Package& other) {
               return !other.loading.provides.empty() &&
                      (process_after(other).by_file.contains(copy.binary) ||
                       also_loads(other, soname)) &&
                      depends_on(installation, package, other);
             });
    });
  };
  // What Python code has loaded from a wheel keeps a toolkit of the host from being used.
  preloads.before_system = [&installation,
                            find = preloads.after_search](const std::string& soname) {
    return installation.hints.is_cuda_library(soname) ? find(soname) : std::nullopt;
  };
  preloads.makes_global = [&](const binary::SymbolKey& key) {
    return is_made_global(installation, package, key);
  };
  return preloads;
}

}  // namespace sw::check
