#include "check/traceback/log_text.hpp"

#include <algorithm>
#include <array>
#include <vector>

#include "util/json.hpp"

namespace sw::check {
namespace {

// The escape character, and the ways in which logs and editors write it out.
constexpr std::array<std::string_view, 6> kWrittenEscapes = {"\\u001b[", "\\x1b[", "\\033[",
                                                             "#033[",    "^[[",    "\u241b["};

// Returns the position after the control sequence that starts at `start`.
std::size_t end_of_sequence(std::string_view text, std::size_t start) {
  const std::string_view rest = text.substr(start + 1);
  std::size_t end = 0;
  if (rest.starts_with('[')) {
    end = rest.find_first_not_of("0123456789;:?", 1);
  } else if (rest.starts_with(']')) {  // A link or a title, which a bell or ESC \ ends.
    end = rest.find_first_of("\a\\\n");
  } else if (rest.starts_with('(')) {
    end = 1;
  }
  return end < rest.size() ? start + end + 2 : text.size();
}

std::string without_colours(std::string text) {
  for (const std::string_view written : kWrittenEscapes) {
    text = replace_all(text, written, "\x1b[");
  }
  std::string plain;
  std::size_t from = 0;
  for (auto at = text.find('\x1b'); at != std::string::npos; at = text.find('\x1b', from)) {
    plain.append(text, from, at - from);
    from = end_of_sequence(text, at);
  }
  plain.append(text, from);
  // Web pages indent with no-break spaces, and chat programs curl quotes.
  for (const auto& [fancy, simple] :
       std::array<std::pair<std::string_view, std::string_view>, 5>{{{"\u00a0", " "},
                                                                     {"\u201c", "\""},
                                                                     {"\u201d", "\""},
                                                                     {"\u2018", "'"},
                                                                     {"\u2019", "'"}}}) {
    plain = replace_all(plain, fancy, simple);
  }
  return plain;
}

// A notebook's source cells and a record's time stamp are left out, as they would come between the
// lines of a traceback.
std::string text_in_json(const Json& document) {
  static const Strings kTextKeys = {"cells",     "outputs",     "traceback", "text",   "log",
                                    "message",   "msg",         "MESSAGE",   "stack",  "exc_info",
                                    "exception", "textPayload", "stderr",    "events", "error"};
  std::string text;
  for (std::vector<const Json*> pending = {&document}; !pending.empty();) {
    const Json& value = *pending.back();
    pending.pop_back();
    if (value.is_string()) {
      text += value.get_ref<const std::string&>();
      text += text.ends_with('\n') ? "" : "\n";
    } else if (value.is_structured()) {
      for (auto item = value.rbegin(); item != value.rend(); ++item) {
        if (value.is_array() || contains(kTextKeys, item.key())) {
          pending.push_back(&*item);
        }
      }
    }
  }
  return text;
}

// A line may hold a whole traceback as a string of JSON or Python.
std::string unquoted(const std::string& line) {
  if (trim(line).starts_with('{')) {
    if (const Json record = try_parse_json(line); record.is_object()) {
      return text_in_json(record);
    }
  }
  if (!contains(line, "\\n  File ")) {
    return line;
  }
  return replace_all(replace_all(replace_all(line, "\\n", "\n"), "\\\"", "\""), "\\'", "'");
}

}  // namespace

Strings visible_lines(std::string_view log) {
  const Json document = try_parse_json(log);
  Strings lines;
  for (const auto& line : split_lines(document.is_structured() ? text_in_json(document) : log)) {
    // A terminal's own line ends may double those of the file, so empty lines mean nothing.
    append(lines, split_words(without_colours(unquoted(line)), "\r\n"));
  }
  return lines;
}

}  // namespace sw::check
