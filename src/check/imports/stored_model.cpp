#include "check/imports/stored_model.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "util/fs/files.hpp"
#include "util/hash.hpp"
#include "util/json.hpp"
#include "util/process/own_program.hpp"
#include "util/ranges.hpp"
#include "util/toml_to_json.hpp"

namespace sw::check {
namespace {

// Fewer files are read as quickly as their entry would be.
constexpr std::size_t kFewestFilesToKeep = 32;

// Takes the paths in one environment to another.
struct PrefixChange {
  std::string from;
  std::string to;

  std::string operator()(const std::string& path) const {
    return from != to && lies_in(path, from) ? to + path.substr(from.size()) : path;
  }
};

// A script could be one of the venv's own, whose first line names its Python.
bool is_alike_anywhere(const Installation& installation, const std::vector<Root>& roots) {
  return installation.tree.is_verified(path_in(installation.layout.prefix, "pyvenv.cfg")) &&
         std::ranges::none_of(roots, &Root::is_script);
}

// Nothing if the code looked at what lies beside its environment, and that is now another folder.
std::optional<Strings> questions_after(const PrefixChange& change, Strings questions) {
  const std::string around = folder_of(change.from);
  const bool has_same_neighbours = around == folder_of(change.to);
  for (auto& question : questions) {
    const std::string path(model::Observations::path_in_question(question));
    if (path.empty()) {
      continue;
    }
    if (!has_same_neighbours && lies_in(path, around) && !lies_in(path, change.from)) {
      return std::nullopt;
    }
    question.replace(question.size() - path.size(), path.size(), change(path));
  }
  return questions;
}

std::string key_of(const Installation& installation, const std::vector<Root>& roots) {
  const PrefixLayout& layout = installation.layout;
  // Another build of this program may read the same code differently.
  const FileTree::Entry program = FolderTree().stat(own_program());
  const bool has_search_path = installation.system.variable("PYTHONPATH").has_value();
  const bool is_movable = is_alike_anywhere(installation, roots);
  const PrefixChange named{layout.prefix, is_movable ? "" : layout.prefix};
  const std::string scripts = path_in(layout.prefix, "bin");
  Hasher hasher;
  hasher.update(fmt::format(
      "{} {} {} {} {} {} {} {} {} {}\n", program.size, program.modified, named.to,
      transformed(layout.site_folders, named), layout.source_folders, layout.venv_home,
      layout.python_release.value_or(*layout.python_version).text(), installation.system.arch(),
      installation.system.is_readable(), has_search_path ? absolute_path(".").string() : ""));
  for (const TomlValue& table : installation.catalog.tables("imports")) {
    hasher.update(toml_to_json(table).dump());
  }
  for (const Root& root : roots) {
    hasher.update(fmt::format("{} {} {}\n", root.name, root.folder, root.is_optional));
  }
  for (const Package& package : installation.inventory.packages()) {
    std::string hashes = fmt::format("{} {} {}\n", package.display(), package.sources.size(),
                                     package.natives.size());
    for (const auto& row : package.record) {
      if (!is_movable || !lies_in(row.path, scripts)) {
        hashes += row.hash;
      }
    }
    hasher.update(hashes);
  }
  return "imports " + to_hex(hasher.finish());
}

Json load_json(const NativeLoad& load, const NativeOutcome& outcome) {
  Json chain = Json::array();
  for (const auto& [file, line, imports] : load.chain) {
    chain.push_back({file, line, imports});
  }
  return {load.kind,      load.name,  load.global, load.importer,   outcome.loads,
          outcome.soname, load.reach, load.root,   std::move(chain)};
}

// Nothing if the loader now answers differently.
std::optional<NativeLoad> repeat_load(const Json& row, const PrefixChange& moved,
                                      const NativeHook& hook) {
  NativeLoad load{.kind = row.at(0),
                  .name = moved(row.at(1)),
                  .global = row.at(2),
                  .importer = moved(row.at(3))};
  const NativeOutcome outcome = hook(load);
  if (outcome.loads != row.at(4).get<Answer>() || outcome.soname != row.at(5).get<std::string>()) {
    return std::nullopt;
  }
  load.fails = outcome.loads == Answer::No;
  load.reach = row.at(6);
  load.root = row.at(7);
  for (const Json& step : row.at(8)) {
    load.chain.push_back({moved(step.at(0)), step.at(1), moved(step.at(2))});
  }
  return load;
}

}  // namespace

StoredModel::StoredModel(const Installation& installation, const std::vector<Root>& roots)
    : installation_(installation), key_(key_of(installation, roots)) {}

std::optional<ImportModel> StoredModel::find(const NativeHook& hook) const {
  const Json stored = try_parse_json(installation_.options.facts.find(key_).value_or(""));
  if (!stored.is_object()) {
    return std::nullopt;
  }
  const PrefixChange moved{stored.at("prefix"), installation_.layout.prefix};
  const auto questions = questions_after(moved, stored.at("questions"));
  if (!questions) {
    return std::nullopt;
  }
  model::Observations observations(installation_);
  observations.ask_again(*questions);
  if (observations.digest(*questions) != stored.at("answers").get<std::string>()) {
    return std::nullopt;
  }
  ImportModel model;
  for (const Json& row : stored.at("loads")) {
    auto load = repeat_load(row, moved, hook);
    if (!load) {
      return std::nullopt;
    }
    model.loads.push_back(std::move(*load));
  }
  for (const Json& row : stored.at("files")) {
    model.files.emplace(moved(row.at(0)), row.at(1));
  }
  return model;
}

// An environment that fails is about to be changed, so only one that imports is kept.
void StoredModel::keep(const ImportModel& model, const std::vector<NativeOutcome>& outcomes,
                       const model::Observations& observations) const {
  if (!model.failed_roots.empty() || model.files.size() < kFewestFilesToKeep ||
      observations.has_fresh_file()) {
    return;
  }
  Json loads = Json::array();
  for (std::size_t i = 0; i < model.loads.size(); ++i) {
    loads.push_back(load_json(model.loads[i], outcomes[i]));
  }
  Json files = Json::array();
  for (const auto& [file, reach] : model.files) {
    files.push_back(Json::array({file, reach}));
  }
  const Strings questions = observations.questions();
  const Json stored = {{"prefix", installation_.layout.prefix},
                       {"questions", questions},
                       {"answers", observations.digest(questions)},
                       {"loads", std::move(loads)},
                       {"files", std::move(files)}};
  installation_.options.facts.keep(key_,
                                   stored.dump(-1, ' ', false, Json::error_handler_t::replace));
}

}  // namespace sw::check
