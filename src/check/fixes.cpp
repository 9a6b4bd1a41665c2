#include "check/fixes.hpp"

#include <algorithm>

namespace sw {
namespace {

bool can_install(const Installation& installation) {
  return !installation.options.standalone && !installation.layout.is_native;
}

Strings install_words(const Installation& installation) {
  Strings words = {"stackwright", "install"};
  if (can_install(installation)) {
    append(words, {"--env", installation.layout.prefix});
  }
  const Target& target = installation.target;
  for (const auto& gpu : target.gpus.value_or(std::vector<Gpu>())) {
    append(words, {"--gpu", gpu.capability.sm()});
  }
  if (target.is_cpu_only()) {
    append(words, {"--gpu", "none"});
  }
  if (target.driver) {
    append(words, {"--driver", target.driver->text()});
  }
  if (target.glibc && !target.runs_on_this_system()) {
    append(words, {"--glibc", target.glibc->text()});
  }
  if (installation.system.arch() != this_machine_arch()) {
    append(words, {"--arch", installation.system.arch()});
  }
  return words;
}

// The folder or repository that it was installed from, as a requirement.
std::optional<std::string> own_source_of(const Installation& installation, const Package& package) {
  const Json origin = try_parse_json(
      installation.tree.read(path_in(package.info_folder, "direct_url.json")).value_or(""));
  if (!origin.is_object() || !origin.value("url", Json()).is_string() ||
      origin.contains("archive_info")) {
    return std::nullopt;
  }
  const Json commit = origin.value("/vcs_info/commit_id"_json_pointer, Json());
  const std::string url = origin.at("url");
  return package.name + " @ " +
         (commit.is_string() ? "git+" + url + "@" + commit.get<std::string>() : url);
}

// Nothing unless its source is known to be had. A framework has other builds to choose from.
std::optional<Strings> words_that_build(const Installation& installation, const Package& package) {
  if (!package.version || installation.catalog.package(package.name) != nullptr) {
    return std::nullopt;
  }
  if (const auto source = own_source_of(installation, package)) {
    return Strings{*source};
  }
  return installation.catalog.recipes(package.name).empty()
             ? std::nullopt
             : std::optional(
                   Strings{"--from", package.name + "=source",
                           package.name + "==" + package.version->without_local().text()});
}

// A package's name is whatever its folder was called, and must not be able to end a comment.
std::string comment(const std::string& text) {
  return "# " + join(split_lines(text), " ");
}

}  // namespace

std::string fix_install(const Installation& installation, const Strings& requirements) {
  return command_text(concatenated(install_words(installation), requirements));
}

std::string fix_other_build(const Installation& installation,
                            const std::vector<const Package*>& packages,
                            const std::string& otherwise) {
  Strings names = {"--upgrade"};
  for (const Package* package : packages) {
    if (package->version && !contains(names, package->name)) {
      names.push_back(package->name);
    }
  }
  const std::string advice = otherwise.empty() ? "rebuild it for this target" : otherwise;
  if (names.size() == 1 || !can_install(installation)) {
    return comment(advice);
  }
  if (packages.front()->installer == "conda") {
    return comment("choose another build: conda search --info " + packages.front()->name);
  }
  if (const auto words = words_that_build(installation, *packages.front())) {
    return fix_install(installation, *words);
  }
  const bool well_known = installation.catalog.package(packages.front()->name) != nullptr;
  return fix_install(installation, names) +
         (well_known || otherwise.empty() ? "" : "  " + comment("or " + advice));
}

std::string fix_reinstall(const Installation& installation, const Package& package,
                          const std::vector<const Package*>& remove_first) {
  const PrefixLayout& layout = installation.layout;
  if (package.sdk) {
    return comment("delete the file, and install or sync again");
  }
  if (!package.version || !can_install(installation)) {
    return comment("download, copy or build it again");
  }
  if (package.installer == "conda") {
    return command_text(
        {"conda", "install", "--prefix", layout.prefix, "--force-reinstall", package.name});
  }
  const std::string python =
      layout.python.empty() ? path_in(layout.prefix, "bin/python") : layout.python;
  const bool pip = package.installer == "pip";
  Strings remove = pip ? Strings{python, "-m", "pip", "uninstall", "-y"}
                       : Strings{"uv", "pip", "uninstall", "--python", python};
  for (const Package* other : remove_first) {
    remove.push_back(other->name);
  }
  // uv links files from its cache, so an edit may have reached that too.
  Strings install =
      pip ? Strings{python, "-m", "pip", "install", "--force-reinstall"}
          : Strings{"uv", "pip", "install", "--python", python, "--reinstall", "--no-cache"};
  append(install, {"--no-deps", package.name + "==" + package.version->text()});
  return (remove_first.empty() ? "" : command_text(remove) + " && ") + command_text(install);
}

std::string fix_add_library_path(const Strings& folders) {
  return "export LD_LIBRARY_PATH=" + shell_quote(join(folders, ":")) +
         "${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}";
}

std::string fix_drop_library_path(const Installation& installation, const std::string& folder) {
  Strings rest = installation.system.library_path();
  std::erase(rest, folder);
  return rest.empty() ? "unset LD_LIBRARY_PATH"
                      : "export LD_LIBRARY_PATH=" + shell_quote(join(rest, ":"));
}

}  // namespace sw
