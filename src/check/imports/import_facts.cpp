#include "check/imports/import_facts.hpp"

#include <algorithm>

namespace sw::check {

ImportFacts::ImportFacts(const catalog::Catalog& catalog) : tables_(catalog.tables("imports")) {
  std::ranges::reverse(tables_);
  for (const auto& table : tables_) {
    table.allow_only({"providers", "removed", "pairs", "failures"});
    for (const auto& row : table.items_at("failures")) {
      row.allow_only({"module", "versions", "with", "call", "raises", "message", "fix"});
      failures.push_back({.module = row.at("module").text(),
                          .versions = row.at("versions").parsed(python::Specifier::parse),
                          .together = row.parsed_at("with", python::Requirement::parse),
                          .call = row.text_at("call"),
                          .exception = row.text_at("raises", "ImportError"),
                          .message = row.text_at("message"),
                          .cure = row.parsed_at("fix", python::Requirement::parse)});
    }
    for (const auto& row : table.items_at("pairs")) {
      row.allow_only({"packages", "partner", "parts", "failure"});
      pairings.push_back({.packages = row.texts_at("packages"),
                          .partner = row.at("partner").parsed(python::parse_package_name),
                          .parts = static_cast<std::size_t>(row.at("parts").integer()),
                          .failure = row.at("failure").text()});
    }
  }
}

std::optional<python::Requirement> ImportFacts::provider_of(const std::string& module) const {
  for (Strings parts = split(module, '.'); !parts.empty(); parts.pop_back()) {
    for (const auto& table : tables_) {
      if (const auto row = table.find_path({"providers", join(parts, ".")})) {
        return row->parsed(python::Requirement::parse);
      }
    }
  }
  return std::nullopt;
}

std::optional<python::Version> ImportFacts::removed_in(const std::string& package,
                                                       const std::string& dotted) const {
  for (const auto& table : tables_) {
    const auto releases = table.find_path({"removed", package});
    if (!releases) {
      continue;
    }
    for (const auto& row : releases->entries()) {
      if (contains(releases->texts_at(row.first), dotted)) {
        return row.second.within_place([&] { return python::Version::parse(row.first); });
      }
    }
  }
  return std::nullopt;
}

}  // namespace sw::check
