#include "check/system.hpp"

#include <sys/utsname.h>

#include <algorithm>

#include "base/files.hpp"
#include "base/process.hpp"
#include "binary/loader_cache.hpp"
#include "binary/symbol_names.hpp"

namespace sw {

std::string this_machine_arch() {
  utsname kernel{};
  ::uname(&kernel);
  return kernel.machine;
}

TargetSystem::TargetSystem(const FileTree& tree, bool tree_is_target, const Target& target,
                           const Knowledge& knowledge)
    : target_(target),
      knowledge_(knowledge),
      arch_(target.arch.value_or(this_machine_arch())),
      readable_(tree_is_target || target.runs_on_this_system()),
      no_cache_({}),
      own_binaries_(own_tree_, no_cache_) {
  const FileTree& cache_tree = readable_ ? tree : own_tree_;
  cache_ = parse_loader_cache(cache_tree.read(std::string(kLoaderCachePath)).value_or(""));
  if (readable_ && !tree_is_target) {
    library_path_ = parse_library_path(get_variable("LD_LIBRARY_PATH").value_or(""));
    preloads_ = split_words(get_variable("LD_PRELOAD").value_or(""), " :");
  } else if (target.system) {
    library_path_ = target.system->library_path;
  }
}

Strings TargetSystem::places_for(const std::string& soname, bool skip_defaults) const {
  const Strings defaults = default_library_folders(readable_ ? arch_ : this_machine_arch());
  const auto cached = cache_.find(soname);
  Strings paths = cached != cache_.end() ? cached->second : Strings();
  if (skip_defaults) {
    std::erase_if(paths, [&](const auto& path) { return contains(defaults, folder_of(path)); });
    return paths;
  }
  for (const auto& folder : defaults) {
    paths.push_back(path_in(folder, soname));
  }
  return paths;
}

const Binary* TargetSystem::stand_in_for(const std::string& soname) const {
  // The loader's own name differs from one processor to the next.
  for (const auto& path :
       places_for(soname.starts_with("ld-linux") ? "libc.so.6" : soname, false)) {
    if (const Binary* binary = own_binaries_.open(path); binary != nullptr && binary->elf) {
      return binary;
    }
  }
  return nullptr;
}

std::optional<RemoteLibrary> TargetSystem::remote(const std::string& soname) const {
  if (target_.system) {
    const auto found = target_.system->by_name.find(soname);
    if (found == target_.system->by_name.end()) {
      return std::nullopt;
    }
    const auto& [path, versions] = found->second;
    return RemoteLibrary{.path = path,
                         .versions = versions,
                         .versions_are_all = true,
                         .is_driver = matches_any_glob(knowledge_.driver_libraries, soname),
                         .on_library_path = contains(library_path_, folder_of(path)),
                         .stand_in = stand_in_for(soname)};
  }
  if (!matches_any_glob(knowledge_.system_libraries, soname)) {
    return std::nullopt;
  }
  RemoteLibrary library{.stand_in = stand_in_for(soname)};
  for (const auto& [glibc, versions] : knowledge_.system_versions) {
    if (glibc <= target_.glibc.value_or(knowledge_.system_versions.begin()->first)) {
      library.versions.insert(library.versions.end(), versions.begin(), versions.end());
    }
  }
  return library;
}

std::optional<RemoteLibrary> TargetSystem::from_driver(const std::string& soname) const {
  if (target_.is_cpu_only() || !matches_any_glob(knowledge_.driver_libraries, soname)) {
    return std::nullopt;
  }
  return RemoteLibrary{.is_driver = true};
}

Answer TargetSystem::has_version(const RemoteLibrary& library, std::string_view version) const {
  if (library.is_driver || contains(library.versions, version) || version == "GLIBC_PRIVATE") {
    return Answer::Yes;
  }
  const auto wanted = NumberedVersion::try_parse(version);
  if (wanted && wanted->family == "GLIBC" && target_.glibc) {
    return Version::of(wanted->numbers).truncated(2) <= *target_.glibc ? Answer::Yes : Answer::No;
  }
  bool family_known = false;
  for (const auto& each : library.versions) {
    const auto offered = NumberedVersion::try_parse(each);
    if (wanted && offered && offered->family == wanted->family) {
      family_known = true;
      if (offered->numbers >= wanted->numbers) {
        return Answer::Yes;
      }
    }
  }
  if (library.versions_are_all) {
    // Not every version is recorded: only a series that ends too early is evidence.
    return family_known ? Answer::No : Answer::Yes;
  }
  return version.starts_with("GLIBC_ABI_DT_") ? Answer::No : Answer::Unknown;
}

Answer TargetSystem::has_symbol(const RemoteLibrary& library, const SymbolKey& symbol) const {
  if (library.is_driver) {
    return matches_any_glob(knowledge_.driver_symbols, std::string(symbol.name)) ? Answer::Yes
                                                                                 : Answer::No;
  }
  if (library.stand_in == nullptr) {
    return library.path.empty() ? Answer::No : Answer::Unknown;
  }
  return library.stand_in->elf->defines(symbol) ? Answer::Yes : Answer::No;
}

}  // namespace sw
