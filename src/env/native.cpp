#include "env/native.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "env/activation.hpp"
#include "env/bookkeeping.hpp"
#include "env/ownership.hpp"
#include "env/transaction/removal.hpp"
#include "util/error.hpp"
#include "util/fs/disk.hpp"
#include "util/fs/durability.hpp"
#include "util/fs/relative_path.hpp"
#include "util/hash.hpp"

namespace sw::env {
namespace {

constexpr int kNativeListFormat = 1;

std::string format_native_list(const std::map<std::string, NativePackage>& packages) {
  // Our own Json would be slow here: it looks through all its keys for each that is added.
  nlohmann::json list = {{"format", kNativeListFormat}, {"packages", nlohmann::json::object()}};
  for (const auto& [name, package] : packages) {
    auto files = nlohmann::json::object();
    auto sizes = nlohmann::json::object();
    for (const auto& file : package.tree.files) {
      files[file.path] = static_cast<char>(file.kind) + file.content;
      if (file.is_regular() && file.size != 0) {
        sizes[file.path] = file.size;
      }
    }
    list["packages"][name] = {{"version", package.version},
                              {"origin", package.origin},
                              {"project", package.project},
                              {"files", files},
                              {"sizes", sizes}};
  }
  return list.dump(2, ' ', false, nlohmann::json::error_handler_t::replace) + "\n";
}

// A bundle or a team cache may hold anything. A link in place of `bin` would be followed later on.
void refuse_unsafe_place(const NativePackage& package, const TreeFile& file,
                         const std::string& place, const Layout& layout) {
  const bool leads_away = file.kind == TreeFile::Kind::Link && layout.is_fixed_folder(place) &&
                          !RelativePath::try_parse(file.content);
  if (leads_away || place == kBookkeepingName || lies_below(place, kBookkeepingName)) {
    throw bad_input(fmt::format("{} would write {}{}", package.name, place,
                                leads_away ? " as a link to " + file.content : ""),
                    "the package is damaged or unsafe; build or export it again");
  }
}

// Two may bring the very same file, as they do when both bundle the CUDA runtime.
void refuse_double_claims(const std::map<std::string, NativePackage>& packages) {
  std::map<std::string_view, std::pair<const NativePackage*, const TreeFile*>> claims;
  for (const auto& [name, package] : packages) {
    for (const auto& file : package.tree.files) {
      const auto [first, is_new] = claims.try_emplace(file.path, &package, &file);
      if (!is_new && !first->second.second->is_same_as(file)) {
        throw incompatible(fmt::format("{} and {} both install {}, with different content",
                                       first->second.first->name, name, file.path),
                           "have one of them leave it out, or add it to `drop` under [prefix]");
      }
    }
  }
}

// A file that someone has replaced or edited is theirs.
bool is_as_installed(const std::string& path, const TreeFile& file) {
  const auto status = status_of(path);
  if (status && S_ISLNK(status->st_mode)) {
    return fs::read_symlink(path) == file.content;
  }
  return status && S_ISREG(status->st_mode) && to_hex(hash_file(path)) == file.content;
}

// A prefix's top folders are there for everyone, even when empty.
void add_emptied_native_folders(PathSet& gone, const Layout& layout) {
  add_emptied_folders(gone, [&](const std::string& folder) {
    const auto is_gone = [&](const FolderEntry& each) {
      return gone.contains(child_of(folder, each.name));
    };
    return contains(folder, "/") && !layout.is_fixed_folder(folder) &&
           std::ranges::all_of(read_folder(layout.absolute(folder)), is_gone);
  });
}

}  // namespace

std::string native_list_path() {
  return kBookkeepingName + "/native.json";
}

PlannedFile plan_native_file(const NativePackage& package, const TreeFile& file) {
  if (file.kind == TreeFile::Kind::Link) {
    return {.kind = PlannedFile::Kind::Symlink, .source = file.content, .owner = package.name};
  }
  PlannedFile planned = PlannedFile::shared(package.tree.root / file.path,
                                            file.kind == TreeFile::Kind::Program, file.size);
  planned.owner = package.name;
  return planned;
}

std::vector<NativePackage> list_native_packages(const fs::path& prefix) {
  const fs::path file = prefix / native_list_path();
  if (!status_of(file)) {
    return {};
  }
  const auto list = nlohmann::json::parse(read_file(file), nullptr, false);
  if (!list.is_object()) {
    throw bad_input(fmt::format("{} is damaged", display_path(file)),
                    "delete it, and install the native packages again");
  }
  if (list.value("format", 0) != kNativeListFormat) {
    throw bad_input(
        fmt::format("{} has a format that this release cannot read", display_path(file)),
        "upgrade stackwright");
  }
  std::vector<NativePackage> packages;
  for (const auto& [name, entry] : list.at("packages").items()) {
    Tree tree{prefix};
    const auto sizes = entry.value("sizes", nlohmann::json::object());
    for (const auto& [path, state] : entry.at("files").items()) {
      const std::string text = state;
      tree.files.push_back({RelativePath::parse(path).text(),
                            static_cast<TreeFile::Kind>(text.at(0)), text.substr(1),
                            sizes.value(path, std::uint64_t{0})});
    }
    packages.push_back({name, entry.at("version"), entry.at("origin"), entry.at("project"), tree});
  }
  return packages;
}

void forget_native_origins(const fs::path& prefix, const Strings& names) {
  std::map<std::string, NativePackage> packages;
  for (const auto& package : list_native_packages(prefix)) {
    (packages[package.name] = package).origin = contains(names, package.name) ? "" : package.origin;
  }
  save_file(prefix / native_list_path(), format_native_list(packages));
}

python::Interpreter prefix_without_python(const fs::path& prefix) {
  const fs::path site = prefix / "lib/site-packages";
  return {.prefix = prefix,
          .purelib = site,
          .platlib = site,
          .scripts = prefix / "bin",
          .data = prefix,
          .include = prefix / "include"};
}

void plan_native_packages(const std::vector<NativePackage>& add, const Strings& remove,
                          Layout& layout, PlannedFiles& files, PathSet& gone) {
  const auto place_of = [&](const TreeFile& file) {
    const auto place = layout.locate(file.path);
    if (!place) {
      throw bad_input(
          fmt::format("a symlink would put {} outside {}", file.path, display_path(layout.prefix)),
          "replace that link with a folder, or choose another prefix");
    }
    return *place;
  };
  const std::vector<NativePackage> before = list_native_packages(layout.prefix);
  std::map<std::string, NativePackage> after;
  PathSet staying;
  for (const auto& package : before) {
    if (!contains(remove, package.name) &&
        std::ranges::find(add, package.name, &NativePackage::name) == add.end()) {
      after[package.name] = package;
      std::ranges::transform(package.tree.files, std::inserter(staying, staying.end()), place_of);
    }
  }
  for (const auto& package : add) {
    Tree& tree = (after[package.name] = package).tree;
    std::erase_if(tree.files, [](auto& file) { return file.kind == TreeFile::Kind::EmptyFolder; });
    for (const auto& file : tree.files) {
      refuse_unsafe_place(package, file, place_of(file), layout);
      files[place_of(file)] = plan_native_file(package, file);
    }
  }
  refuse_double_claims(after);

  PathSet leaving;
  for (const auto& package : before) {
    for (const auto& file : package.tree.files) {
      const std::string place = place_of(file);
      if ((!staying.contains(place) || files.contains(place)) &&
          is_as_installed(layout.absolute(place), file)) {
        leaving.insert(place);
      }
    }
  }
  if (const std::string script = child_of(kBookkeepingName, kActivationScript); !after.empty()) {
    files[script] = {.source = activation_script()};
  } else if (status_of(layout.absolute(script))) {
    leaving.insert(script);
  }
  add_emptied_native_folders(leaving, layout);
  gone.merge(leaving);
  files[native_list_path()] = {.source = format_native_list(after)};
}

}  // namespace sw::env
