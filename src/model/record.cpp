#include "model/record.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"

namespace sw {
namespace {

constexpr std::size_t kRecordFields = 3;
constexpr std::size_t kMostRecordRows = 2'000'000;

constexpr auto is_csv_syntax = [](char c) {
  return c == ',' || c == '"' || c == '\n' || c == '\r';
};

// Takes one CSV row from the front of `text`.
Strings take_csv_row(std::string_view& text) {
  Strings fields;
  fields.reserve(kRecordFields);
  fields.emplace_back();
  bool quoted = false;
  while (!text.empty()) {
    const char c = text.front();
    text.remove_prefix(1);
    if (c == '"' && quoted && text.starts_with('"')) {
      fields.back() += c;
      text.remove_prefix(1);
    } else if (c == '"' && (quoted || fields.back().empty())) {
      quoted = !quoted;
    } else if (c == ',' && !quoted && fields.size() <= kRecordFields) {
      fields.emplace_back();
    } else if ((c == '\n' || c == '\r') && !quoted) {
      break;
    } else {
      const auto rest =
          static_cast<std::size_t>(std::ranges::find_if(text, is_csv_syntax) - text.begin());
      fields.back().append(text.data() - 1, rest + 1);
      text.remove_prefix(rest);
    }
  }
  return fields;
}

}  // namespace

std::vector<RecordEntry> parse_record(std::string_view text) {
  std::vector<RecordEntry> entries;
  entries.reserve(std::min<std::size_t>(std::ranges::count(text, '\n') + 1, kMostRecordRows));
  while (!text.empty()) {
    Strings fields = take_csv_row(text);
    fields.resize(kRecordFields);
    if (entries.size() == kMostRecordRows) {
      throw bad_input(fmt::format("a RECORD has more than {} rows", kMostRecordRows),
                      "the package is damaged or unsafe; choose another release of it");
    }
    if (!fields[0].empty()) {
      entries.push_back({std::move(fields[0]), std::move(fields[1]), parse_number(fields[2])});
    }
  }
  return entries;
}

std::string format_record(const std::vector<RecordEntry>& entries) {
  std::string text;
  for (const auto& entry : entries) {
    if (std::ranges::none_of(entry.path, is_csv_syntax)) {
      text += entry.path;
    } else {
      text += '"' + replace_all(entry.path, "\"", "\"\"") + '"';
    }
    text.append(",").append(entry.hash).append(",");
    text.append(entry.size ? std::to_string(*entry.size) : "").append("\n");
  }
  return text;
}

}  // namespace sw
