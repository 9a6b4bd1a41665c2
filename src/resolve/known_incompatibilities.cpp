#include "resolve/known_incompatibilities.hpp"

#include <algorithm>

#include "resolve/explain/reasons.hpp"
#include "util/error.hpp"
#include "util/fs/files.hpp"
#include "util/hash.hpp"

namespace sw::resolve {

namespace {

// Another release of stackwright may judge differently, and so may other waivers. Each starts
// afresh.
std::string target_key(target::Target target, const std::vector<project::Waiver>& allowed) {
  target.python = target.python.truncated(2);
  return sha256_hex(STACKWRIGHT_VERSION + target.spec().to_json().dump() +
                    join(project::waiver_texts(allowed), " "));
}

}  // namespace

KnownIncompatibilities::KnownIncompatibilities(const cache::Cache& cache,
                                               const target::Target& target,
                                               const std::vector<project::Waiver>& allowed)
    : folder_(cache.folder(cache::Folder::Incompatibilities) / target_key(target, allowed)) {}

void KnownIncompatibilities::remember(const std::string& sha256, const Strings& neighbours,
                                      const Reason& reason) const {
  Json fact = {{"neighbours", neighbours}, {"reason", describe(reason)}};
  if (const auto* failed = reason.as<cause::FailedCheck>()) {
    fact["code"] = failed->code;
    fact["headline"] = failed->headline;
  }
  try {
    replace_file(folder_ / sha256_hex(sha256) / sha256_hex(join(neighbours, " ")),
                 format_json(fact));
  } catch (const Error&) {
    return;  // A cache that cannot be written to still serves.
  }
}

std::optional<Reason> KnownIncompatibilities::recall(const std::string& sha256,
                                                     const Strings& present) const {
  if (sha256.empty()) {
    return std::nullopt;
  }
  const auto is_present = [&](const std::string& hash) { return contains(present, hash); };
  for (const auto& file : list_folder(folder_ / sha256_hex(sha256))) {
    const Json fact = Json::parse(try_read_file(file).value_or(""), nullptr, false);
    if (fact.is_object() && std::ranges::all_of(fact.at("neighbours").get<Strings>(), is_present)) {
      return fact.contains("code")
                 ? Reason{cause::FailedCheck{fact.at("code"), fact.at("headline")}}
                 : Reason{cause::Recorded{fact.at("reason").get<std::string>()}};
    }
  }
  return std::nullopt;
}

}  // namespace sw::resolve
