#include "check/inventory.hpp"

#include <algorithm>

#include "check/code_folders.hpp"
#include "check/preload_file.hpp"
#include "env/installed.hpp"
#include "util/error.hpp"
#include "util/fs/files.hpp"
#include "util/workers.hpp"

namespace sw::check {
namespace {

// The folder's name says enough to go on with, so that the package's files are still checked.
Package package_without_metadata(const FileTree& tree, const std::string& folder) {
  const Strings name_parts = split(fs::path(folder).stem().string(), '-');
  return {
      .name = python::normalize_name(name_parts[0]),
      .version = name_parts.size() > 1 ? python::Version::try_parse(name_parts[1]) : std::nullopt,
      .site = folder_of(folder),
      .info_folder = folder,
      .installer = std::string(trim(tree.read(path_in(folder, "INSTALLER")).value_or("")))};
}

void read_record(const FileTree& tree, Package& package) {
  const std::string& site = package.site;
  package.record =
      python::parse_record(tree.read(path_in(package.info_folder, "RECORD")).value_or(""));
  std::erase_if(package.record,
                [](const python::RecordEntry& row) { return row.path.ends_with(".pyc"); });
  for (auto& row : package.record) {
    const bool has_dots = row.path.starts_with('.') || contains(row.path, "/.");
    row.path = path_in(site, row.path);
    if (has_dots) {
      row.path = fs::path(row.path).lexically_normal();
    }
  }
}

NativeFile::Role role_of(const NativeFile& file) {
  const std::string name = leaf_of(file.path);
  if (!is_shared_object_name(name)) {
    return file.binary->elf && !file.binary->elf->linkage().is_program ? NativeFile::Role::Library
                                                                       : NativeFile::Role::Program;
  }
  if (contains(name, ".cpython-") || contains(name, ".abi3.") ||
      file.binary->exports("PyInit_" + module_stem(name))) {
    return NativeFile::Role::Module;
  }
  return name == module_stem(name) + ".so" && !name.starts_with("lib") &&
                 !folder_of(file.path).ends_with(".libs")
             ? NativeFile::Role::BareModule
             : NativeFile::Role::Library;
}

// Scripts in bin/, and the linker scripts that stand in for some unversioned libraries.
bool is_not_a_binary(const NativeFile& file) {
  if (file.binary == nullptr) {
    return true;
  }
  const std::string_view start = file.binary->constants().substr(0, 1024);
  return !file.binary->arch && (!is_shared_object_name(leaf_of(file.path)) ||
                                contains(start, "INPUT") || contains(start, "GROUP"));
}

}  // namespace

bool is_shared_object_name(std::string_view name) {
  const auto at = name.rfind(".so");
  return at != std::string_view::npos &&
         name.find_first_not_of("0123456789.", at + 3) == std::string_view::npos;
}

std::string module_stem(const std::string& path) {
  const std::string name = leaf_of(path);
  return name.substr(0, name.find('.'));
}

std::string module_path(const std::string& path) {
  return path_in(folder_of(path), module_stem(path));
}

std::string variant_family(const std::string& path) {
  std::string family = module_path(path);
  std::erase_if(family, [](char c) { return c >= '0' && c <= '9'; });
  return family;
}

std::optional<python::Version> python_tag(const std::string& path) {
  constexpr std::string_view kTag = ".cpython-3";
  const std::string name = leaf_of(path);
  const auto at = name.find(kTag);
  const std::string rest = at != std::string::npos ? name.substr(at + kTag.size()) : "";
  const auto minor = parse_number(rest.substr(0, rest.find_first_not_of("0123456789")));
  return minor ? std::optional(python::Version::of({3, *minor})) : std::nullopt;
}

std::string Package::display() const {
  return version ? name + " " + version->text() : name;
}

bool Package::requires_package(const std::string& other) const {
  return std::ranges::find(requirements, other, &python::Requirement::name) != requirements.end();
}

bool Package::always_requires(const std::string& other) const {
  return std::ranges::any_of(requirements, [&](const python::Requirement& requirement) {
    return requirement.name == other && !contains(requirement.marker, "extra");
  });
}

bool Package::has_modules() const {
  return std::ranges::any_of(natives, [](const NativeFile& file) {
    return file.role == NativeFile::Role::Module || file.role == NativeFile::Role::BareModule;
  });
}

Inventory::Inventory(const FileTree& tree, const PrefixLayout& layout, const Binaries& binaries,
                     const LoaderHints& hints, const std::string& only_file)
    : tree_(tree), layout_(layout) {
  add_sdks();
  for (const auto& site : layout.site_folders) {
    read_distributions(site);
    walk(site, site, 0);
  }
  for (const auto& folder : layout.source_folders) {
    for (const auto& marker : tree.glob(folder, "*/__init__.py")) {
      walk(folder, folder_of(marker), 1);
    }
  }
  if (layout.is_native && only_file.empty()) {
    walk(layout.prefix, layout.prefix, 0);
  } else if (!layout.is_native) {
    add_prefix_libraries();
  }
  if (!only_file.empty() && std::ranges::none_of(layout.site_folders, [&](const auto& site) {
        return lies_in(only_file, site) && is_shared_object_name(only_file);
      })) {
    package_named(module_stem(only_file), folder_of(only_file)).natives.push_back({only_file});
  }
  for (auto& package : packages_) {
    package.loading = hints.package(package.name);
    package.loading.passive |= package.is_conda_library();
  }
  add_preloads();
  open_natives(binaries);
}

void Inventory::add_preloads() {
  for (const auto& site : layout_.site_folders) {
    const std::string text = tree_.read(path_in(site, kPreloadFile)).value_or("");
    for (const auto& [name, modules, libraries] : parse_preload_file(text)) {
      if (const auto package = by_name_.find(name); package != by_name_.end()) {
        std::ranges::transform(libraries, std::back_inserter(package->second->loading.preloads),
                               leaf_of);
      }
    }
  }
}

void Inventory::read_distributions(const std::string& site) {
  env::SiteContents contents = env::read_site_folder(tree_, site);
  std::vector<Package> found;
  found.reserve(contents.packages.size() + contents.unreadable.size());
  for (auto& installed : contents.packages) {
    found.push_back({.name = installed.metadata.name,
                     .version = installed.metadata.version,
                     .requirements = std::move(installed.metadata.requirements),
                     .site = site,
                     .info_folder = installed.info_path,
                     .installer = installed.installer});
  }
  for (const auto& folder : contents.unreadable) {
    found.push_back(package_without_metadata(tree_, folder));
  }
  parallel_for(found.size(), [&](std::size_t i) { read_record(tree_, found[i]); });
  std::size_t rows = claims_.size();
  for (const auto& each : found) {
    rows += each.record.size();
  }
  claims_.reserve(rows);
  for (auto& each : found) {
    if (const Package* earlier = find(each.name); earlier != nullptr && earlier->site != site) {
      // Python finds the earlier one, so none of this one's files is ever loaded.
      for (const auto& row : hidden_.emplace_back(std::move(each)).record) {
        claims_.try_emplace(row.path, nullptr, nullptr);
      }
      continue;
    }
    Package& package = add_package(std::move(each));
    for (const auto& row : package.record) {
      auto& [owner, first_row] = claims_.try_emplace(row.path, &package, &row).first->second;
      if (owner != &package && owner != nullptr) {
        auto& claims = contested_.try_emplace(row.path, 1, Claim(owner, first_row)).first->second;
        claims.emplace_back(&package, &row);
        if (row.size == tree_.stat(row.path).size && first_row->size != row.size) {
          owner = &package;
          first_row = &row;
        }
      } else if (!lies_in(row.path, site) && is_shared_object_name(leaf_of(row.path))) {
        package.natives.push_back({row.path});
      }
    }
  }
}

void Inventory::walk(const std::string& site, const std::string& folder, int depth) {
  for (const CodeFolder& each : list_code_folders(tree_, folder, depth, layout_.is_native)) {
    if (walked_.insert(each.real_path).second) {
      for (const auto& path : each.files) {
        add_file(site, path);
      }
    }
  }
}

void Inventory::add_file(const std::string& site, const std::string& path) {
  const auto claim = claims_.find(path);
  if (claim != claims_.end() && claim->second.first == nullptr) {
    return;
  }
  // An SDK has its files already, and the links to them are no libraries of their own.
  if (layout_.is_native && claims_.contains(tree_.resolve(path).value_or(""))) {
    return;
  }
  const auto name_of_unclaimed = [&] {
    const std::string top = split_words(path.substr(site.size()), "/").front();
    return layout_.is_native ? leaf_of(site) : python::normalize_name(module_stem(top));
  };
  Package& package =
      claim != claims_.end() ? *claim->second.first : package_named(name_of_unclaimed(), site);
  if (path.ends_with(".py")) {
    package.sources.emplace_back(claim != claims_.end() ? claim->second.second->path
                                                        : unclaimed_sources_.emplace_back(path));
  } else {
    package.natives.push_back({path});
  }
}

void Inventory::add_sdks() {
  for (const auto& sdk : find_sdk_records(tree_, layout_.prefix)) {
    Package& package = add_package(Package{
        .name = leaf_of(sdk.folder),
        .version = sdk.version,
        .site = layout_.prefix,
        .info_folder = sdk.folder,
        .record = python::parse_record(tree_.read(path_in(sdk.folder, "RECORD")).value_or("")),
        .sdk = sdk});
    for (auto& row : package.record) {
      // The linker's stand-ins for the driver are never loaded.
      const bool is_loaded =
          row.path.starts_with("bin/") ||
          (is_shared_object_name(leaf_of(row.path)) && !contains(row.path, "/stubs/"));
      row.path = path_in(layout_.prefix, row.path);
      claims_.try_emplace(row.path, &package, &row);
      if (is_loaded) {
        package.natives.push_back({row.path});
      }
    }
  }
}

// Conda puts its libraries in the prefix, and lists them in conda-meta.
void Inventory::add_prefix_libraries() {
  const Strings listings = tree_.glob(layout_.prefix, "conda-meta/*-*-*.json");
  std::vector<std::set<std::string>> listed(listings.size());
  parallel_for(listings.size(), [&](std::size_t i) {
    // These run to many megabytes, of which one kind of string matters.
    const std::string text = tree_.read(listings[i]).value_or("");
    for (auto at = text.find("\"lib/lib"); at != std::string::npos;
         at = text.find("\"lib/lib", at)) {
      ++at;
      listed[i].insert(text.substr(at, text.find('"', at) - at));
    }
  });
  for (std::size_t i = 0; i < listings.size(); ++i) {
    Strings parts = split(leaf_of(listings[i]), '-');
    const auto version = python::Version::try_parse(parts[parts.size() - 2]);
    parts.resize(parts.size() - 2);
    for (const auto& file : listed[i]) {
      if (is_shared_object_name(file) && std::ranges::count(file, '/') == 1) {
        Package& package = package_named(python::normalize_name(join(parts, "-")), layout_.prefix);
        package.version = package.version ? package.version : version;
        package.installer = "conda";
        package.natives.push_back({path_in(layout_.prefix, file)});
      }
    }
  }
}

Package& Inventory::add_package(Package package) {
  Package& added = packages_.emplace_back(std::move(package));
  by_name_.try_emplace(added.name, &added);
  return added;
}

Package& Inventory::package_named(const std::string& name, const std::string& site) {
  const auto found = by_name_.find(name);
  return found != by_name_.end() ? *found->second : add_package({.name = name, .site = site});
}

void Inventory::open_natives(const Binaries& binaries) {
  std::vector<NativeFile*> files;
  for (auto& package : packages_) {
    for (auto& file : package.natives) {
      files.push_back(&file);
    }
  }
  parallel_for(files.size(),
               [&](std::size_t i) { files[i]->binary = binaries.open(files[i]->path); });
  for (auto& package : packages_) {
    std::erase_if(package.natives, is_not_a_binary);
    for (auto& file : package.natives) {
      file.role = role_of(file);
      owners_.try_emplace(file.binary, &package, &file);
      std::set<std::string> names = {leaf_of(file.path)};
      if (file.binary->elf && !file.binary->elf->linkage().soname.empty()) {
        names.emplace(file.binary->elf->linkage().soname);
      }
      for (const auto& name : names) {
        by_soname_[name].push_back(&file);
      }
    }
  }
}

const Package* Inventory::find(const std::string& name) const {
  const auto found = by_name_.find(name);
  return found != by_name_.end() ? found->second : nullptr;
}

const Package* Inventory::owner(const Binary* binary) const {
  const auto found = owners_.find(binary);
  return found != owners_.end() ? found->second.first : nullptr;
}

const Package* Inventory::owner_of(const std::string& path) const {
  if (const auto claim = claims_.find(path); claim != claims_.end()) {
    return claim->second.first;
  }
  for (const auto& folder : concatenated(layout_.site_folders, layout_.source_folders)) {
    if (lies_in(path, folder) && path != folder) {
      const std::string top = split_words(path.substr(folder.size()), "/").front();
      return find(python::normalize_name(module_stem(top)));
    }
  }
  return nullptr;
}

std::string Inventory::recorded_hash(const Binary* binary) const {
  const auto owned = owners_.find(binary);
  const auto claim =
      owned != owners_.end() ? claims_.find(owned->second.second->path) : claims_.end();
  return claim != claims_.end() ? claim->second.second->hash : "";
}

std::vector<const NativeFile*> Inventory::copies_of(const std::string& soname) const {
  const auto found = by_soname_.find(soname);
  return found != by_soname_.end() ? found->second : std::vector<const NativeFile*>();
}

Strings Inventory::other_versions_of(const std::string& soname) const {
  Strings names;
  const std::string start = soname_stem(soname) + ".so.";
  for (auto each = by_soname_.lower_bound(start);
       each != by_soname_.end() && each->first.starts_with(start); ++each) {
    if (!each->first.starts_with(soname + ".") && each->first != soname) {
      names.push_back(each->first);
    }
  }
  return names;
}

std::string Inventory::short_path(const std::string& path) const {
  std::string normal = fs::path(path).lexically_normal();
  Strings folders = layout_.site_folders;
  folders.push_back(layout_.prefix);
  for (const auto& folder : folders) {
    if (folder != "/" && normal != folder && lies_in(normal, folder)) {
      return normal.substr(folder.size() + 1);
    }
  }
  return normal;
}

}  // namespace sw::check
