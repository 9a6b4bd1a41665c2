#include "base/json.hpp"

#include "base/error.hpp"
#include "base/text.hpp"

namespace sw {

Json parse_json(std::string_view text, std::string_view origin) {
  try {
    return Json::parse(text);
  } catch (const Json::parse_error& error) {
    throw bad_input(error.what()).within(origin);
  }
}

std::string format_json(const Json& value) {
  return value.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

bool is_utf8_text(const std::string& bytes) {
  try {
    Json(bytes).dump();  // validates as it writes
  } catch (const Json::type_error&) {
    return false;
  }
  return bytes.find('\0') == std::string::npos;
}

}  // namespace sw
