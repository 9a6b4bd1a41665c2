#include "env/bookkeeping.hpp"

#include "util/fs/files.hpp"
#include "util/json.hpp"

namespace sw::env {
namespace {

constexpr int kOriginsFormat = 1;

}  // namespace

Origins read_origins(const fs::path& prefix) {
  try {
    const Json document = Json::parse(try_read_file(prefix / kOriginsPath).value_or("{}"));
    return document.value("format", 0) == kOriginsFormat ? document.at("origins").get<Origins>()
                                                         : Origins();
  } catch (const Json::exception&) {
    return {};
  }
}

std::string format_origins(const Origins& origins) {
  return format_json({{"format", kOriginsFormat}, {"origins", origins}});
}

std::string sha256_of_origin(const std::string& origin) {
  constexpr std::string_view kHashPrefix = "sha256:";
  return origin.starts_with(kHashPrefix) ? origin.substr(kHashPrefix.size()) : "";
}

}  // namespace sw::env
