#include "base/secrets.hpp"

#include <fcntl.h>

#include <algorithm>
#include "base/error.hpp"
#include "base/process.hpp"

namespace sw {
namespace {

// Shorter ones are ordinary words, and masking them would both garble the text and give them away.
constexpr std::size_t kShortestSecret = 6;
constexpr std::string_view kEndsUrl = " \t\r\n\"'`";

bool is_named_like_secret(const std::string& variable) {
  const Strings words = split_words(to_lower(variable), "_");
  const Strings secret = {"*token", "*secret", "*password", "passwd",     "pass",
                          "*key",   "auth",    "pat",       "credential*"};
  return std::ranges::any_of(words,
                             [&](const auto& word) { return matches_any_glob(secret, word); });
}

// Calls `work` with the start and end of what follows each "://".
void for_each_url(const std::string& text, const auto& work) {
  for (auto at = text.find("://"); at != std::string::npos; at = text.find("://", at + 3)) {
    work(at + 3, std::min(text.find_first_of(kEndsUrl, at), text.size()));
  }
}

Strings secrets_of_environment() {
  // A URL is full of names, which a password such as "postgres" must not be taken for.
  constexpr std::size_t kShortestInUrl = 12;
  Strings secrets;
  for (const auto& [name, value] : all_variables()) {
    if (is_named_like_secret(name) && value.size() >= kShortestInUrl && !value.starts_with('/')) {
      secrets.push_back(value);
    }
  }
  return secrets;
}

}  // namespace

Strings secrets_in(const std::string& variable, const std::string& value) {
  Strings secrets;
  if (is_named_like_secret(variable) && !value.starts_with('/')) {
    secrets.push_back(value);
  }
  for_each_url(value, [&](std::size_t start, std::size_t end) {
    const std::string url = value.substr(start, end - start);
    const std::string authority = url.substr(0, url.find('/'));
    if (contains(authority, "@")) {
      // The password, or else the user name, which is then a token.
      const std::string login = authority.substr(0, authority.rfind('@'));
      secrets.push_back(login.substr(login.find(':') + 1));
    }
  });
  std::erase_if(secrets, [](const std::string& each) { return each.size() < kShortestSecret; });
  return secrets;
}

Strings secrets_given_to(const LoggedCommand& command) {
  Strings secrets = secrets_in("", join(command.arguments, " "));
  for (const auto& [name, value] : command.variables) {
    append(secrets, secrets_in(name, value));
  }
  return secrets;
}

void refuse_secret_query(const std::string& url) {
  const auto query = contains(url, "://") ? url.find('?') : std::string::npos;
  for (const auto& field :
       split_words(query == std::string::npos ? "" : url.substr(query + 1), "&")) {
    const std::string name = field.substr(0, field.find('='));
    if (is_named_like_secret(replace_all(name, "-", "_")) ||
        matches_any_glob({"sig", "*signature"}, to_lower(name))) {
      throw bad_input("this URL has `" + name + "` in its query, which would go into the lock",
                      "give the login as USER:PASSWORD@ in the URL or in netrc, or download the "
                      "file and name its `path`");
    }
  }
}

std::string mask_variables_in_urls(std::string text) {
  static const Strings secrets = secrets_of_environment();
  for (const auto& secret : secrets) {
    for_each_url(text, [&](std::size_t start, std::size_t end) {
      const std::string url = text.substr(start, end - start);
      if (const auto path = url.find('/'); path != std::string::npos && path > 0) {
        text.replace(start + path, url.size() - path,
                     replace_all(url.substr(path), secret, "****"));
      }
    });
  }
  return text;
}

LogMask::LogMask(const fs::path& log, Strings secrets)
    : log_(log, O_RDWR | O_CREAT), secrets_(std::move(secrets)), done_(log_.size()) {}

void LogMask::catch_up() {
  constexpr std::uint64_t kStep = 1 << 20;
  std::uint64_t longest = 0;
  for (const auto& secret : secrets_) {
    longest = std::max<std::uint64_t>(longest, secret.size());
  }
  for (const std::uint64_t size = log_.size(); longest > 0 && done_ < size;) {
    // From a little way back, since the last look may have ended within a secret.
    const std::uint64_t start = done_ - std::min(done_, longest);
    done_ = std::min(size, done_ + kStep);
    std::string text(done_ - start, '\0');
    log_.read_at(start, text.data(), text.size());
    for (const auto& secret : secrets_) {
      for (auto at = text.find(secret); at != std::string::npos; at = text.find(secret, at + 1)) {
        log_.write_at(start + at, std::string(secret.size(), '*'));
      }
    }
  }
}

}  // namespace sw
