#include "base/secrets.hpp"

#include <fcntl.h>

#include <algorithm>
#include <cctype>
#include <mutex>
#include "base/error.hpp"
#include "base/process.hpp"

namespace sw {
namespace {

// Shorter ones are ordinary words, and masking them would both garble the text and give them away.
constexpr std::size_t kShortestSecret = 6;
// A URL is full of names, which a password such as "postgres" must not be taken for.
constexpr std::size_t kShortestSecretInUrl = 12;
constexpr std::string_view kEndsUrl = " \t\r\n\"'`\\";

bool is_named_like_secret(const std::string& variable) {
  const Strings words = split_words(to_lower(variable), "_");
  const Strings secret = {"*token", "*secret", "*password", "passwd",     "pass",
                          "*key",   "auth",    "pat",       "credential*"};
  return std::ranges::any_of(words,
                             [&](const auto& word) { return matches_any_glob(secret, word); });
}

bool is_secret_field(const std::string& name) {
  return is_named_like_secret(replace_all(name, "-", "_")) ||
         matches_any_glob({"sig", "*signature"}, to_lower(name));
}

// Random text keeps changing between digits, small letters and capitals. Names such as
// "onnxruntime-cuda-12" and "PublicPackages" do not.
bool looks_like_token(const std::string& word) {
  constexpr std::size_t kLongWord = 16;
  constexpr std::size_t kDigitsOfDate = 8;
  std::size_t changes = 0;
  std::size_t digits = 0;
  unsigned char last = '-';
  bool has_long_number = false;
  for (const unsigned char next : word) {
    const bool is_change = (std::isdigit(last) != 0) != (std::isdigit(next) != 0) ||
                           (std::islower(last) != 0 && std::isupper(next) != 0);
    changes += is_change && std::isalnum(last) != 0 && std::isalnum(next) != 0 ? 1 : 0;
    digits = std::isdigit(next) != 0 ? digits + 1 : 0;
    has_long_number = has_long_number || digits > kDigitsOfDate;
    last = next;
  }
  return word.size() >= kShortestSecretInUrl && !word.ends_with(".html") &&
         (changes >= (word.size() >= kLongWord ? 3 : 4) || has_long_number ||
          matches_any_glob({"*secret*", "*token[-_]*"}, to_lower(word)));
}

// Calls `work` with the start and end of what follows each "://".
void for_each_url(std::string_view text, const auto& work) {
  for (auto at = text.find("://"); at != std::string::npos;) {
    const std::size_t end = std::min(text.find_first_of(kEndsUrl, at), text.size());
    work(at + 3, end);
    at = text.find("://", end);
  }
}

// Those that may stand in the path of a URL.
class UrlSecrets {
 public:
  static UrlSecrets& of_process() {
    static UrlSecrets secrets;
    return secrets;
  }

  void add(const std::string& secret) {
    const std::lock_guard adding(mutex_);
    if (secret.size() >= kShortestSecretInUrl && !contains(secrets_, secret)) {
      secrets_.push_back(secret);
    }
  }

  std::string mask(std::string text) {
    const std::lock_guard reading(mutex_);
    for (const auto& secret : secrets_) {
      text = replace_all(text, secret, kSecretMask);
    }
    return text;
  }

 private:
  UrlSecrets() {
    for (const auto& [name, value] : all_variables()) {
      if (is_named_like_secret(name) && !value.starts_with('/')) {
        add(value);
      }
    }
  }

  std::mutex mutex_;
  Strings secrets_;
};

// From the slash after the host. A package's file keeps its name, by which it is found again.
std::string mask_url_path(std::string_view path) {
  const std::string name(path.substr(path.rfind('/') + 1));
  const bool is_package = matches_any_glob({"*.whl", "*.tar.*", "*.tgz", "*.zip"}, name);
  path.remove_suffix(is_package ? name.size() : 0);
  return UrlSecrets::of_process().mask(std::string(path)) + (is_package ? name : "");
}

std::string mask_url_query(std::string_view query) {
  Strings fields = split(UrlSecrets::of_process().mask(std::string(query)), '&');
  for (auto& field : fields) {
    const std::size_t value = field.find('=') + 1;  // 0 for a field with no name
    if ((value > 0 && is_secret_field(field.substr(0, value - 1))) ||
        looks_like_token(field.substr(value))) {
      field = field.substr(0, value).append(kSecretMask);
    }
  }
  return join(fields, "&");
}

}  // namespace

Strings secrets_in(const std::string& variable, const std::string& value) {
  Strings secrets;
  if (is_named_like_secret(variable) && !value.starts_with('/')) {
    secrets.push_back(value);
  }
  for (auto at = value.find("://"); at != std::string::npos; at = value.find("://", at + 3)) {
    const std::string authority =
        value.substr(at + 3, value.find_first_of(" \t\r\n\"'`/", at + 3) - at - 3);
    if (contains(authority, "@")) {
      // The password, or else the user name, which is then a token.
      const std::string login = authority.substr(0, authority.rfind('@'));
      secrets.push_back(login.substr(login.find(':') + 1));
    }
  }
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
    if (is_secret_field(name)) {
      throw bad_input("this URL has `" + name + "` in its query, which would go into the lock",
                      "give the login as USER:PASSWORD@ in the URL or in netrc, or download the "
                      "file and name its `path`");
    }
  }
}

void remember_secrets_of_index(const std::string& address, const std::string& password) {
  UrlSecrets& secrets = UrlSecrets::of_process();
  secrets.add(password);
  const Strings words = split_words(address, "/?&=");
  // After the scheme and the host. Some services announce a token, as in /t/TOKEN/ and
  // /priv/TOKEN/.
  for (std::size_t index = 2; index < words.size(); ++index) {
    if (looks_like_token(words[index]) || words[index - 1] == "t" || words[index - 1] == "priv" ||
        (index > 2 && is_secret_field(words[index - 1]))) {
      secrets.add(words[index]);
    }
  }
}

std::string mask_secrets_in_urls(std::string_view text) {
  std::string masked;
  std::size_t done = 0;
  for_each_url(text, [&](std::size_t start, std::size_t end) {
    const std::string_view url = text.substr(start, end - start);
    const std::size_t query = std::ranges::find(url, '?') - url.begin();
    const std::size_t path = std::min(url.substr(0, query).find('/'), query);
    if (path == 0) {
      return;  // It names a file on this machine.
    }
    masked += text.substr(done, start + path - done);
    masked += mask_url_path(url.substr(path, query - path));
    masked += query < url.size() ? "?" + mask_url_query(url.substr(query + 1)) : "";
    done = end;
  });
  return masked.append(text.substr(done));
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
