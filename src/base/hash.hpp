#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

struct evp_md_ctx_st;

namespace sw {

class Hasher {
 public:
  // Algorithms go by their names in Python's hashlib: "sha256", "sha512", "md5".
  explicit Hasher(const std::string& algorithm = "sha256");

  Hasher& update(std::string_view bytes);
  // The raw digest. The hasher cannot be used afterwards.
  std::string finish();

 private:
  std::shared_ptr<evp_md_ctx_st> context_;
};

std::string to_hex(std::string_view bytes);
// URL-safe base64 without padding.
std::string to_base64url(std::string_view bytes);

std::string sha256_hex(std::string_view bytes);
// The raw digest of a file's content.
std::string hash_file(const std::filesystem::path& path, const std::string& algorithm = "sha256");

}  // namespace sw
