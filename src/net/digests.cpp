#include "net/digests.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "util/error.hpp"
#include "util/text.hpp"

namespace sw::net {
namespace {

Error wrong_content(const Artifact& artifact, const std::string& difference) {
  return fault(
      fmt::format("{} is not the file that was asked for: {}", artifact.url.display(), difference),
      "it was corrupted in transit, or replaced on the server; try again, and if it was replaced "
      "on purpose, correct the hash or lock again with --upgrade-package");
}

}  // namespace

std::optional<ExpectedHash> expected_hash(const Artifact& artifact) {
  static const Strings kPreferred = {"sha256",   "sha512",  "sha384", "sha3_512", "sha3_384",
                                     "sha3_256", "blake2b", "sha224", "sha1",     "md5"};
  for (const auto& algorithm : kPreferred) {
    if (const auto found = artifact.hashes.find(algorithm); found != artifact.hashes.end()) {
      const std::string hex = to_lower(found->second);
      if (hex.empty() || hex.size() > 128 ||
          hex.find_first_not_of("0123456789abcdef") != std::string::npos) {
        throw bad_input(fmt::format("the {} hash of {} is not a hexadecimal digest", algorithm,
                                    artifact.file_name),
                        "correct it in the lock, or lock again");
      }
      return ExpectedHash{algorithm, hex};
    }
  }
  if (!artifact.hashes.empty()) {
    throw bad_input(fmt::format("{} has only a {} hash, which cannot be checked",
                                artifact.file_name, artifact.hashes.begin()->first),
                    "give it a sha256 hash");
  }
  return std::nullopt;
}

Digests::Digests(const Artifact& artifact)
    : artifact_(&artifact), expected_(expected_hash(artifact)) {
  if (expected_ && expected_->algorithm != "sha256") {
    const std::string& name = expected_->algorithm;
    other_.emplace(name == "blake2b" ? "blake2b512" : replace_all(name, "_", "-"));  // in OpenSSL
  }
}

void Digests::update(std::string_view bytes) {
  sha256_.update(bytes);
  if (other_) {
    other_->update(bytes);
  }
  position_ += bytes.size();
}

void Digests::catch_up(const File& file, std::uint64_t end) {
  constexpr std::uint64_t kStep = std::uint64_t{256} << 10;
  if (end <= position_) {
    return;
  }
  std::string buffer(std::min(end - position_, kStep), '\0');
  while (position_ < end) {
    const std::size_t count =
        file.read_at(position_, buffer.data(), std::min(end - position_, kStep));
    if (count == 0) {
      throw fault(fmt::format("{} shrank while it was read", display_path(file.path())),
                  "run the command again");
    }
    update({buffer.data(), count});
  }
}

std::string Digests::verify() {
  std::string sha256 = to_hex(sha256_.finish());
  const std::string actual = other_ ? to_hex(other_->finish()) : sha256;
  if (expected_ && actual != expected_->hex) {
    throw wrong_content(*artifact_, fmt::format("its {} hash is {}, not {}", expected_->algorithm,
                                                actual, expected_->hex));
  }
  require_stated_size(*artifact_, position_);
  return sha256;
}

void require_stated_size(const Artifact& artifact, std::uint64_t size) {
  if (artifact.size && *artifact.size != size) {
    throw wrong_content(
        artifact, fmt::format("it has {} bytes, not the {} that were recorded with its hash", size,
                              *artifact.size));
  }
}

}  // namespace sw::net
