#include "check/traceback/symptoms.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <map>

namespace sw::check {
namespace {

// In the order of Symptom::Kind.
const Strings kSymptomKinds = {"module",  "name",    "member", "keyword", "distribution",
                               "library", "release", "gpu",    "network"};

const std::map<std::string, std::string Symptom::*, std::less<>> kSymptomFields = {
    {"{module}", &Symptom::module}, {"{owner}", &Symptom::owner}, {"{name}", &Symptom::name}};

bool is_field_character(unsigned char c) {
  return std::isalnum(c) != 0 || c == '_' || c == '.' || c == '-' || c == '+';
}

// Matches the start of `text`. A field takes a whole word, but not the full stop after it.
bool matches_start(std::string_view pattern, std::string_view text, Symptom& symptom) {
  while (!pattern.empty()) {
    const auto field = kSymptomFields.find(pattern.substr(0, pattern.find('}') + 1));
    if (field == kSymptomFields.end()) {
      if (!text.starts_with(pattern.front())) {
        return false;
      }
      pattern.remove_prefix(1);
      text.remove_prefix(1);
      continue;
    }
    std::string_view word(text.begin(), std::ranges::find_if_not(text, is_field_character));
    word = word.substr(0, word.find_last_not_of('.') + 1);
    if (word.empty()) {
      return false;
    }
    symptom.*field->second = word;
    pattern.remove_prefix(field->first.size());
    text.remove_prefix(word.size());
  }
  return true;
}

Symptom::Kind parse_symptom_kind(const std::string& text) {
  const auto found = std::ranges::find(kSymptomKinds, text);
  if (found == kSymptomKinds.end()) {
    throw bad_input(fmt::format("`{}` is not a known meaning for an error message", text),
                    "write " + join_prose(kSymptomKinds, "or"));
  }
  return static_cast<Symptom::Kind>(found - kSymptomKinds.begin());
}

}  // namespace

SymptomTable::SymptomTable(const catalog::Catalog& catalog) {
  std::vector<TomlValue> tables = catalog.tables("tracebacks");
  std::ranges::reverse(tables);
  for (const auto& table : tables) {
    table.allow_only({"messages"});
    for (const auto& row : table.items_at("messages")) {
      row.allow_only({"means", "text", "module", "needs"});
      Symptom symptom{.kind = row.at("means").parsed(parse_symptom_kind),
                      .module = row.text_at("module")};
      if (symptom.kind == Symptom::Kind::Release) {
        symptom.needs = row.at("needs").parsed(python::Requirement::parse);
      }
      rows_.push_back({std::move(symptom), row.texts_at("text")});
    }
  }
}

// The match that starts first counts, since the later lines of a message may be the log's.
std::optional<Symptom> SymptomTable::find(const RaisedException& exception) const {
  const std::string text = exception.type + ": " + join(split_words(exception.message), " ");
  for (std::size_t start = 0; start < text.size(); ++start) {
    if (start > 0 && is_field_character(text[start - 1])) {
      continue;
    }
    for (const Row& row : rows_) {
      Symptom symptom = row.symptom;
      if (std::ranges::any_of(row.patterns, [&](const std::string& pattern) {
            return matches_start(pattern, std::string_view(text).substr(start), symptom);
          })) {
        return symptom;
      }
    }
  }
  return std::nullopt;
}

}  // namespace sw::check
