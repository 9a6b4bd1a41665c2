#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/files.hpp"
#include "base/logged_process.hpp"
#include "base/text.hpp"

namespace sw {

// All of the value if the variable is named like a secret, and the logins of any URLs in it.
Strings secrets_in(const std::string& variable, const std::string& value);

Strings secrets_given_to(const LoggedCommand& command);

// Throws if the query of this URL has a secret: unlike a login, it would be written into a lock.
void refuse_secret_query(const std::string& url);

// Masks the secrets of this process's environment wherever they stand in a URL of `text`, as they
// do once `?token=${TOKEN}` has been filled in.
std::string mask_variables_in_urls(std::string text);

// Writes stars over the secrets in a file that another process is adding to.
class LogMask {
 public:
  LogMask(const fs::path& log, Strings secrets);

  void catch_up();

 private:
  File log_;
  Strings secrets_;
  std::uint64_t done_ = 0;
};

}  // namespace sw
