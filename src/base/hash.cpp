#include "base/hash.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <openssl/evp.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/files.hpp"

namespace sw {

Hasher::Hasher(const std::string& algorithm) : context_(EVP_MD_CTX_new(), EVP_MD_CTX_free) {
  const EVP_MD* digest = EVP_get_digestbyname(algorithm.c_str());
  if (digest == nullptr || EVP_DigestInit_ex(context_.get(), digest, nullptr) != 1) {
    throw bad_input(fmt::format("the hash algorithm `{}` is not available", algorithm),
                    "use sha256");
  }
}

Hasher& Hasher::update(std::string_view bytes) {
  EVP_DigestUpdate(context_.get(), bytes.data(), bytes.size());
  return *this;
}

std::string Hasher::finish() {
  std::string digest(EVP_MAX_MD_SIZE, '\0');
  unsigned size = 0;
  EVP_DigestFinal_ex(context_.get(), reinterpret_cast<unsigned char*>(digest.data()), &size);
  digest.resize(size);
  return digest;
}

std::string to_hex(std::string_view bytes) {
  std::string hex;
  for (const unsigned char byte : bytes) {
    hex += fmt::format("{:02x}", byte);
  }
  return hex;
}

std::string to_base64url(std::string_view bytes) {
  std::string text((bytes.size() + 2) / 3 * 4 + 1, '\0');
  text.resize(EVP_EncodeBlock(reinterpret_cast<unsigned char*>(text.data()),
                              reinterpret_cast<const unsigned char*>(bytes.data()),
                              static_cast<int>(bytes.size())));
  std::ranges::replace(text, '+', '-');
  std::ranges::replace(text, '/', '_');
  std::erase(text, '=');
  return text;
}

std::string sha256_hex(std::string_view bytes) {
  return to_hex(Hasher().update(bytes).finish());
}

std::string hash_file(const fs::path& path, const std::string& algorithm) {
  const File file(path, O_RDONLY);
  Hasher hasher(algorithm);
  std::string buffer(std::clamp<std::uint64_t>(file.size(), 1, 1 << 20), '\0');
  std::uint64_t offset = 0;
  while (const std::size_t count = file.read_at(offset, buffer.data(), buffer.size())) {
    hasher.update({buffer.data(), count});
    offset += count;
  }
  return hasher.finish();
}

}  // namespace sw
