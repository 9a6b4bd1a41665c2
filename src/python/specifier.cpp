#include "python/specifier.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "util/error.hpp"
#include "util/text.hpp"

namespace sw::python {

Specifier Specifier::parse(std::string_view text) {
  static const Strings comparisons = {"===", "==", "!=", "~=", "<=", ">=", "<", ">"};
  Specifier specifier;
  for (const auto& field : split(text, ',')) {
    const std::string_view clause = trim(field);
    if (clause.empty()) {
      continue;
    }
    const std::string comparison(clause.substr(0, clause.find_first_not_of("=!~<>")));
    std::string_view operand = trim(clause.substr(comparison.size()));
    const bool wildcard = operand.ends_with(".*");
    operand.remove_suffix(wildcard ? 2 : 0);
    const auto version = Version::try_parse(operand);
    if (!contains(comparisons, comparison) || !version ||
        (comparison == "~=" && version->release().size() < 2)) {
      throw bad_input(fmt::format("`{}` is not a version specifier", clause),
                      "specifiers look like ==2.5.1, >=2.5 or ==2.5.*");
    }
    specifier.clauses_.push_back({comparison, *version, wildcard});
  }
  return specifier;
}

bool Specifier::Clause::admits(const Version& candidate) const {
  const Version plain = version.local().empty() ? candidate.without_local() : candidate;
  if (comparison == "===") {
    return to_lower(candidate.text()) == to_lower(version.text());
  }
  if (comparison == "==" || comparison == "!=") {
    const bool equal = wildcard ? candidate.starts_with(version) : plain == version;
    return equal == (comparison == "==");
  }
  if (comparison == "~=") {
    return plain >= version &&
           candidate.starts_with(version.truncated(version.release().size() - 1));
  }
  if (comparison == "<") {
    return plain < version && !candidate.is_prerelease_of(version);
  }
  if (comparison == ">") {
    return plain > version && !candidate.is_postrelease_of(version);
  }
  return comparison == "<=" ? plain <= version : plain >= version;
}

bool Specifier::admits(const Version& version) const {
  return std::ranges::all_of(clauses_, [&](const Clause& each) { return each.admits(version); });
}

Specifier Specifier::intersection(const Specifier& other) const {
  Specifier both = *this;
  both.clauses_.insert(both.clauses_.end(), other.clauses_.begin(), other.clauses_.end());
  return both;
}

// A range of admitted versions starts at zero, at a clause's version, just above it, or after all
// that a wildcard excludes. So only these are tried.
bool Specifier::can_be_met() const {
  return admits(Version::of_major(0)) || std::ranges::any_of(clauses_, [&](const Clause& clause) {
           const auto& release = clause.version.release();
           const std::string plain = clause.version.truncated(release.size()).text();
           const std::string next =
               plain.substr(0, plain.find_last_of(".!") + 1) + std::to_string(release.back() + 1);
           return admits(clause.version) || admits(Version::parse(plain + ".0.0.0.1")) ||
                  (clause.wildcard && admits(Version::parse(next)));
         });
}

bool Specifier::has_upper_bound() const {
  return std::ranges::any_of(clauses_, [](const Clause& clause) {
    return clause.comparison != "!=" && !clause.comparison.starts_with('>');
  });
}

std::string Specifier::text() const {
  Strings texts;
  for (const auto& clause : clauses_) {
    texts.push_back(clause.comparison + clause.version.text() + (clause.wildcard ? ".*" : ""));
  }
  return join(texts, ",");
}

std::optional<Version> Specifier::pin(bool allow_wildcard) const {
  for (const auto& clause : clauses_) {
    if (clause.comparison.starts_with("==") && (allow_wildcard || !clause.wildcard)) {
      return clause.version;
    }
  }
  return std::nullopt;
}

}  // namespace sw::python
