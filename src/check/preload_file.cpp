#include "check/preload_file.hpp"

#include <fmt/format.h>

#include "util/embedded.hpp"
#include "util/json.hpp"

namespace sw::check {
namespace {

constexpr std::string_view kPreloadHeading =
    "# stackwright wrote this, so that these packages find their libraries: ";

}  // namespace

// Python runs only those lines of such a file that start with `import`. JSON's strings, lists and
// objects are Python's too.
std::string preload_file_text(const std::vector<Preload>& preloads) {
  Json rows = Json::array();
  for (const auto& [package, modules, libraries] : preloads) {
    rows.push_back({{"package", package}, {"modules", modules}, {"libraries", libraries}});
  }
  const std::string table = rows.dump(-1, ' ', true);
  const Json code = std::string(embedded_text("src/check/preload_libraries.py"));
  return fmt::format("{}{}\nimport sys; exec({} + \"install(ROWS)\", {{\"ROWS\": {}}})\n",
                     kPreloadHeading, table, code.dump(), table);
}

std::vector<Preload> parse_preload_file(std::string_view text) {
  if (!text.starts_with(kPreloadHeading)) {
    return {};
  }
  text.remove_prefix(kPreloadHeading.size());
  std::vector<Preload> preloads;
  try {
    for (const Json& row : Json::parse(text.substr(0, text.find('\n')))) {
      preloads.push_back({row.at("package"), row.at("modules"), row.at("libraries")});
    }
  } catch (const Json::exception&) {
    return {};
  }
  return preloads;
}

}  // namespace sw::check
