#include "build/history.hpp"

#include <fmt/format.h>

#include "base/hash.hpp"
#include "store/cache_layout.hpp"

namespace sw {
namespace {

constexpr int kHistoryFormat = 1;

fs::path history_file(const std::string& name, const BuildHistory::Owner& owner) {
  return owner.cache_dir / kBuildsFolder / "history" /
         fmt::format("{}-{:.16}.json", name,
                     sha256_hex(owner.project.string() + "\n" + owner.target));
}

}  // namespace

std::optional<BuildHistory> BuildHistory::read(const std::string& name, const Owner& owner) {
  const Json saved =
      Json::parse(try_read_file(history_file(name, owner)).value_or(""), nullptr, false);
  if (!saved.is_object() || saved.value("format", 0) != kHistoryFormat) {
    return std::nullopt;
  }
  return BuildHistory{saved.at("ingredients"), saved.at("causes"), saved.at("built")};
}

Strings BuildHistory::causes_of(const PlannedBuild& build, const BuildContext& context) {
  const auto last = read(build.name(), Owner::of(context));
  if (!last) {
    return {};
  }
  const Strings changes = describe_changes(last->ingredients, build.ingredients);
  return changes.empty() && !build.is_editable() ? Strings{"the cache had lost it"} : changes;
}

void BuildHistory::record(const PlannedBuild& build, const BuildContext& context, bool was_built) {
  if (const auto last = read(build.name(), Owner::of(context));
      !was_built && last && last->ingredients == build.ingredients) {
    return;
  }
  replace_file(history_file(build.name(), Owner::of(context)),
               format_json({{"format", kHistoryFormat},
                            {"ingredients", build.ingredients},
                            {"causes", causes_of(build, context)},
                            {"built", was_built}}));
}

}  // namespace sw
