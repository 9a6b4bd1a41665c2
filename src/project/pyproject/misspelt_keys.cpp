// Finds the slips that leave a pyproject.toml valid TOML, and some of its settings unread.

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "project/pyproject.hpp"

namespace sw::project {
namespace {

Error misspelt_key(const TomlValue& value, std::string_view key, std::string_view meant) {
  return value.error(fmt::format("unknown key `{}`", key),
                     fmt::format("did you mean `{}`?", meant));
}

// Other tools have keys of their own here, so only a slip of a letter or two counts.
void refuse_near_misses(const std::optional<TomlValue>& table, const Strings& known) {
  if (!table) {
    return;
  }
  for (const auto& [key, value] : table->entries()) {
    const auto meant = contains(known, key) ? std::nullopt : nearest_match(key, known);
    if (meant && to_lower(key).starts_with(meant->substr(0, 3)) &&
        std::max(key.size(), meant->size()) - std::min(key.size(), meant->size()) <= 2) {
      throw misspelt_key(value, key, *meant);
    }
  }
}

// These are what setup.py and other tools call the same things.
void refuse_foreign_names(const TomlValue& project) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 7> kMeant = {
      {{"install-requires", "dependencies"},
       {"requires", "dependencies"},
       {"requirements", "dependencies"},
       {"extras-require", "optional-dependencies"},
       {"python-requires", "requires-python"},
       {"dependency-groups", "[dependency-groups]"},
       {"dev-dependencies", "[dependency-groups]"}}};
  for (const auto& [key, value] : project.entries()) {
    for (const auto& [foreign, meant] : kMeant) {
      if (replace_all(key, "_", "-") == foreign) {
        throw misspelt_key(value, key, meant);
      }
    }
  }
}

// They land elsewhere when the heading of [project] is missing, or another has come between.
void refuse_stray_dependencies(const TomlValue& document) {
  const std::vector<Strings> tables = {{},
                                       {"build-system"},
                                       {"project", "urls"},
                                       {"project", "scripts"},
                                       {"project", "gui-scripts"},
                                       {"tool", "uv"}};
  for (const auto& table : tables) {
    for (const char* key : {"dependencies", "optional-dependencies"}) {
      const auto stray = document.find_path(concatenated(table, {key}));
      if (stray && (stray->is_array() || stray->is_table())) {
        throw stray->error("these dependencies are not directly under [project]",
                           "move them there");
      }
    }
  }
}

void refuse_misplaced_uv_table(const TomlValue& document) {
  for (const Strings& path : std::vector<Strings>{
           {"uv"}, {"tools", "uv"}, {"Tool", "uv"}, {"tool", "UV"}, {"tool", "Uv"}}) {
    if (const auto table = document.find_path(path)) {
      throw table->error(fmt::format("unknown table [{}]", join(path, ".")),
                         "did you mean [tool.uv]?");
    }
  }
}

}  // namespace

void Pyproject::refuse_misspelt_keys() const {
  refuse_near_misses(document_, {"project", "dependency-groups", "build-system"});
  refuse_near_misses(project(),
                     {"dependencies", "optional-dependencies", "requires-python", "dynamic"});
  refuse_near_misses(
      tool("uv"),
      {"sources", "workspace", "package", "default-groups", "dev-dependencies", "conflicts",
       "constraint-dependencies", "override-dependencies", "exclude-dependencies",
       "build-constraint-dependencies", "exclude-newer", "exclude-newer-package", "index",
       "index-url", "extra-index-url", "find-links", "index-strategy", "prerelease"});
  if (const auto table = project()) {
    refuse_foreign_names(*table);
  }
  if (const auto list = field("dependencies"); list && list->is_table()) {
    throw list->error("`dependencies` must be a list", R"(as in dependencies = ["torch>=2.5"])");
  }
  refuse_stray_dependencies(document_);
  refuse_misplaced_uv_table(document_);
}

}  // namespace sw::project
