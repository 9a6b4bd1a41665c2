// Reads uv's environment variables and configuration files ourselves, in uv's order of precedence.
// uv is then run with a uv.toml of our own, so that a setting which would change its answer behind
// our back is either passed on deliberately or reported as ignored.

#include "index/uv/uv_settings.hpp"

#include <algorithm>

#include "index/uv/pip_settings.hpp"
#include "project/manifest.hpp"
#include "project/pyproject.hpp"
#include "project/uv_table.hpp"
#include "util/fs/files.hpp"
#include "util/process/process.hpp"
#include "util/ranges.hpp"
#include "util/secrets.hpp"
#include "util/toml_to_json.hpp"
#include "util/url_variables.hpp"

namespace sw::index {
namespace {

struct UvConfigFile {
  // Given stands for a table that the command line or the manifest has.
  enum class Scope { Given, Pyproject, Project, User };

  project::UvConfigTable config;
  Scope scope = Scope::User;
};

void add_pyproject_config(std::vector<UvConfigFile>& files, const fs::path& folder) {
  const auto pyproject = project::Pyproject::in_folder(folder);
  if (const auto table = pyproject ? pyproject->tool("uv") : std::nullopt) {
    files.push_back({{*table, folder}, UvConfigFile::Scope::Pyproject});
  }
}

std::vector<UvConfigFile> find_project_configs(const fs::path& start) {
  std::vector<UvConfigFile> files;
  for (fs::path folder = start;; folder = folder.parent_path()) {
    if (fs::exists(folder / "uv.toml")) {
      files.push_back(
          {{TomlValue::read(folder / "uv.toml"), folder}, UvConfigFile::Scope::Project});
    }
    add_pyproject_config(files, folder);
    if (const auto workspace = files.empty() ? std::nullopt : project::find_uv_workspace(folder)) {
      add_pyproject_config(files, workspace->parent_path());
    }
    if (!files.empty() || folder == folder.root_path()) {
      return files;
    }
  }
}

std::vector<UvConfigFile> find_uvs_own_configs(const fs::path& start) {
  if (const auto named = get_variable("UV_CONFIG_FILE")) {
    return {{{TomlValue::read(*named), absolute_path(*named).parent_path()}}};
  }
  if (is_switched_on(get_variable("UV_NO_CONFIG"))) {
    return {};
  }
  std::vector<UvConfigFile> files = find_project_configs(start);
  const fs::path home = get_variable("HOME").value_or("/");
  Strings folders = {get_variable("XDG_CONFIG_HOME").value_or(home / ".config")};
  if (!is_switched_on(get_variable("UV_NO_SYSTEM_CONFIG"))) {
    append(folders, split_words(get_variable("XDG_CONFIG_DIRS").value_or("/etc/xdg"), ":"));
    folders.emplace_back("/etc");
  }
  for (const auto& each : folders) {
    const fs::path folder = fs::path(each) / "uv";
    if (std::error_code unreadable; fs::exists(folder / "uv.toml", unreadable)) {
      files.push_back({{TomlValue::read(folder / "uv.toml"), folder}});
    }
  }
  return files;
}

std::vector<UvConfigFile> find_uv_configs() {
  const auto manifest = project::ManifestFile::find();
  // A manifest has the same settings from whichever of its folders a command is run.
  std::vector<UvConfigFile> files =
      find_uvs_own_configs(manifest ? manifest->folder : fs::current_path());
  // The [tool.uv] of our own project counts even where uv's files are switched off.
  if (manifest && manifest->is_pyproject) {
    for (const auto& own : project::uv_project_tables(manifest->path())) {
      const auto is_own = [&](const UvConfigFile& file) {
        return file.scope == UvConfigFile::Scope::Pyproject && file.config.folder == own.folder;
      };
      std::erase_if(files, is_own);
      const auto place = std::ranges::find(files, UvConfigFile::Scope::User, &UvConfigFile::scope);
      files.insert(place, {own, UvConfigFile::Scope::Given});
    }
  }
  if (const auto table = manifest ? manifest->document.find("uv") : std::nullopt) {
    files.insert(files.begin(), {{*table, manifest->folder}, UvConfigFile::Scope::Given});
  }
  return files;
}

void read_index_entry(UvSettings& settings, const TomlValue& entry, const fs::path& folder) {
  const Url url = project::url_of_uv_index(entry, folder);
  if (entry.boolean_at("explicit")) {
    remember_secrets_of_index(url.address(), url.password());
    if (url.has_credentials()) {
      settings.credentials.push_back(url);
    }
  }
  Json options = Json::object();
  for (const char* key : {"authenticate", "cache-control", "exclude-newer", "hash-algorithm"}) {
    if (const auto value = entry.find(key)) {
      options[key] = toml_to_json(*value);
    }
  }
  for (const auto& code : entry.items_at("ignore-error-codes")) {
    options["ignore-error-codes"].push_back(code.integer());
  }
  if (entry.text_at("format") == "flat") {
    options.update({{"format", "flat"}, {"default", entry.boolean_at("default")}});
  }
  settings.index_options.try_emplace(url.address(), options);
}

void pass_on(Json& passed, const TomlValue& table, const Strings& keys) {
  for (const auto& key : keys) {
    if (const auto value = table.find(key); value && !passed.contains(key)) {
      passed[key] = toml_to_json(*value);
    }
  }
}

// A project's requirement may have its token in a variable.
Json with_variables_expanded(Json list) {
  for (auto& item : list) {
    if (item.is_string()) {
      item = expand_variables(item.get<std::string>());
    }
  }
  return list;
}

void read_config_table(UvSettings& settings, const TomlValue& table, const UvConfigFile& file) {
  project::add_uv_indexes(settings.files, table, file.config.folder);
  for (const auto& entry : table.items_at("index")) {
    read_index_entry(settings, entry, file.config.folder);
  }
  settings.offline |= table.boolean_at("offline");
  for (const char* key : {"https-proxy", "http-proxy"}) {
    if (!settings.proxy && table.find(key)) {
      settings.proxy = table.text_at(key);
    }
  }
  pass_on(settings.passed, table,
          {"index-strategy", "keyring-provider", "native-tls", "system-certs", "no-proxy",
           "exclude-newer", "exclude-newer-package"});
  for (const auto& text : table.texts_at("build-constraint-dependencies")) {
    add_once(settings.build_constraints, expand_variables(text));
  }
  Strings ignored = {"resolution",
                     "torch-backend",
                     "no-deps",
                     "no-emit-package",
                     "no-sources",
                     "config-settings",
                     "dependency-metadata",
                     "no-build-isolation",
                     "no-build-isolation-package",
                     "extra-build-dependencies"};
  // In a pyproject.toml these are part of what the project says that it needs.
  const Strings requirement_keys = {"override-dependencies", "exclude-dependencies"};
  if (file.scope == UvConfigFile::Scope::Pyproject || file.scope == UvConfigFile::Scope::Given) {
    for (const auto& key : requirement_keys) {
      if (const auto list = table.find(key)) {
        project::add_weaker_uv_value(settings.passed_to_solves, key,
                                     with_variables_expanded(toml_to_json(*list)));
      }
    }
  } else {
    append(ignored, requirement_keys);
  }
  if (table.text_at("prerelease") == "disallow") {
    pass_on(settings.passed, table, {"prerelease"});
  } else if (file.scope != UvConfigFile::Scope::Given || table.text_at("prerelease") != "allow") {
    ignored.emplace_back("prerelease");
  }
  for (const auto& key : ignored) {
    if (table.find(key)) {
      add_once(settings.ignored, key);
    }
  }
}

std::string lock_input_of(const TomlValue& table) {
  Json input = Json::object();
  pass_on(input, table,
          {"index", "index-url", "extra-index-url", "find-links", "no-index", "index-strategy",
           "sources", "constraint-dependencies", "build-constraint-dependencies",
           "override-dependencies", "exclude-dependencies", "exclude-newer",
           "exclude-newer-package", "prerelease", "no-build", "no-build-package", "no-binary",
           "no-binary-package", "only-binary"});
  return input.empty() ? "" : nlohmann::json(input).dump();
}

void read_uv_variables(UvSettings& settings) {
  project::IndexChoice& choice = settings.variables;
  choice.extra_indexes = project::urls_in_uv_variables({"UV_INDEX", "UV_EXTRA_INDEX_URL"});
  choice.find_links = project::urls_in_uv_variables({"UV_FIND_LINKS"}, "", ",");
  if (const auto urls = project::urls_in_uv_variables({"UV_DEFAULT_INDEX", "UV_INDEX_URL"});
      !urls.empty()) {
    choice.default_index = urls.front();
  }
  for (const auto& host : split_words(get_variable("UV_INSECURE_HOST").value_or(""))) {
    choice.trusted_hosts.push_back(contains(host, "://") ? split(host, '/').at(2) : host);
  }
  settings.offline = is_switched_on(get_variable("UV_OFFLINE"));
  if (const auto strategy = get_variable("UV_INDEX_STRATEGY")) {
    settings.passed["index-strategy"] = *strategy;
  }
  for (const char* name : {"UV_BUILD_CONSTRAINT", "PIP_BUILD_CONSTRAINT"}) {
    for (const auto& file : split_words(get_variable(name).value_or(""))) {
      settings.build_constraints.push_back(
          "-c " + Url::of_location(file, fs::current_path()).with_credentials());
    }
  }
  Strings ignored = {"UV_OVERRIDE",      "UV_EXCLUDE",    "UV_RESOLUTION",
                     "UV_TORCH_BACKEND", "UV_NO_SOURCES", "UV_NO_BUILD_ISOLATION"};
  if (get_variable("UV_PRERELEASE") == "disallow") {
    settings.passed["prerelease"] = "disallow";
  } else {
    ignored.emplace_back("UV_PRERELEASE");
  }
  std::ranges::copy_if(ignored, std::back_inserter(settings.ignored),
                       [](const std::string& name) { return get_variable(name).has_value(); });
}

}  // namespace

std::vector<project::UvConfigTable> uv_config_tables() {
  return transformed(find_uv_configs(), &UvConfigFile::config);
}

UvSettings UvSettings::read(const std::vector<project::UvConfigTable>& given) {
  UvSettings settings;
  read_uv_variables(settings);
  std::vector<UvConfigFile> files = transformed(given, [](const project::UvConfigTable& table) {
    return UvConfigFile{table, UvConfigFile::Scope::Given};
  });
  std::ranges::move(find_uv_configs(), std::back_inserter(files));
  for (const auto& file : files) {
    settings.tables.push_back(file.config);
    const TomlValue& table = file.config.table;
    for (const auto& each : {table.find("pip"), std::optional(table)}) {
      if (each) {
        read_config_table(settings, *each, file);
        settings.project_input +=
            file.scope != UvConfigFile::Scope::User ? lock_input_of(*each) : "";
      }
    }
    if (file.scope == UvConfigFile::Scope::Pyproject) {
      settings.files.add_weaker(
          {.ties = project::read_uv_ties(file.config.folder / "pyproject.toml", {}).ties});
    }
  }
  settings.merge_indexes =
      contains(settings.passed.value("index-strategy", Json()).dump(), "unsafe");
  return settings;
}

}  // namespace sw::index
