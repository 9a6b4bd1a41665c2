#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "cache/cache.hpp"
#include "project/check_settings.hpp"
#include "resolve/reason.hpp"
#include "target/target.hpp"
#include "util/text.hpp"

namespace sw::resolve {

// What checks have shown about wheels, by file hash, so that an incompatibility is downloaded only
// once.
class KnownIncompatibilities {
 public:
  KnownIncompatibilities(const cache::Cache& cache, const target::Target& target,
                         const std::vector<project::Waiver>& allowed);

  // `neighbours` are the hashes of the wheels beside which it fails; none if it fails alone.
  void remember(const std::string& sha256, const Strings& neighbours, const Reason& reason) const;
  // Of any reason but cause::FailedCheck, the cache has only the sentence, as cause::Recorded.
  std::optional<Reason> recall(const std::string& sha256, const Strings& present = {}) const;

 private:
  std::filesystem::path folder_;
};

}  // namespace sw::resolve
