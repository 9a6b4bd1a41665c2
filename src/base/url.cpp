#include "base/url.hpp"

#include <curl/curl.h>
#include <fmt/format.h>

#include <memory>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/secrets.hpp"
#include "base/text.hpp"

namespace sw {
namespace {

std::string url_part(CURLU* url, CURLUPart part, unsigned flags = 0) {
  char* value = nullptr;
  curl_url_get(url, part, &value, flags);
  const std::unique_ptr<char, decltype(&curl_free)> owner(value, curl_free);
  return value != nullptr ? value : "";
}

std::string percent_encode(const std::string& text) {
  const std::unique_ptr<char, decltype(&curl_free)> encoded(
      curl_easy_escape(nullptr, text.data(), static_cast<int>(text.size())), curl_free);
  return encoded.get();
}

}  // namespace

Url Url::from_references(const std::string& base, const std::string& reference) {
  const std::unique_ptr<CURLU, decltype(&curl_url_cleanup)> owner(curl_url(), curl_url_cleanup);
  CURLU* handle = owner.get();
  for (const auto& text : {base, reference}) {
    const std::string encoded = replace_all(trim(text), " ", "%20");
    if (!encoded.empty() && curl_url_set(handle, CURLUPART_URL, encoded.c_str(),
                                         CURLU_NON_SUPPORT_SCHEME) != CURLUE_OK) {
      throw bad_input(fmt::format("`{}` is not a valid URL", redact_credentials(text)),
                      "percent-encode any of @ / ? # in a user name or password");
    }
  }
  Url url;
  url.user_ = url_part(handle, CURLUPART_USER, CURLU_URLDECODE);
  url.password_ = url_part(handle, CURLUPART_PASSWORD, CURLU_URLDECODE);
  url.fragment_ = url_part(handle, CURLUPART_FRAGMENT);
  for (const CURLUPart part : {CURLUPART_USER, CURLUPART_PASSWORD, CURLUPART_FRAGMENT}) {
    curl_url_set(handle, part, nullptr, 0);
  }
  url.address_ = url_part(handle, CURLUPART_URL);
  url.host_ = to_lower(url_part(handle, CURLUPART_HOST));
  url.path_ = url_part(handle, CURLUPART_PATH, CURLU_URLDECODE);
  url.origin_ = fmt::format("{}://{}:{}", url_part(handle, CURLUPART_SCHEME), url.host_,
                            url_part(handle, CURLUPART_PORT, CURLU_DEFAULT_PORT));
  return url;
}

Url Url::parse(std::string_view text) {
  if (trim(text).empty()) {
    throw bad_input("a URL is empty");
  }
  return from_references(std::string(text), "");
}

Url Url::of_file(const fs::path& path) {
  return parse("file://" + replace_all(percent_encode(absolute_path(path).string()), "%2F", "/"));
}

Url Url::of_location(std::string_view text, const fs::path& base) {
  return contains(text, "://") ? parse(text) : of_file(base / text);
}

std::string Url::display() const {
  return address_.substr(0, address_.find('?'));
}

std::string Url::with_credentials() const {
  if (user_.empty() && password_.empty()) {
    return address_;
  }
  const std::string login =
      percent_encode(user_) + (password_.empty() ? "" : ":" + percent_encode(password_)) + "@";
  return std::string(address_).insert(address_.find("://") + 3, login);
}

std::string Url::file_name() const {
  return path_.substr(path_.rfind('/') + 1);
}

std::optional<fs::path> Url::local_path() const {
  if (!address_.starts_with("file:")) {
    return std::nullopt;
  }
  return path_;
}

Url Url::resolve(std::string_view reference) const {
  return from_references(address_, std::string(reference));
}

Url Url::with_login(std::string user, std::string password) const {
  Url url = *this;
  url.user_ = std::move(user);
  url.password_ = std::move(password);
  return url;
}

std::string redact_credentials(std::string_view text) {
  std::string masked;
  for (auto at = text.find("://"); at != std::string_view::npos; at = text.find("://")) {
    masked += text.substr(0, at + 3);
    text.remove_prefix(at + 3);
    const std::string_view rest = text.substr(0, text.find("://"));
    const std::string_view word = rest.substr(0, rest.find_first_of(" \t\r\n`"));
    // A password may hold a stray slash, but `host/repository@revision` holds no login.
    const std::string_view authority = word.substr(0, word.find('/'));
    const auto colon = authority.rfind(':');
    const bool cut_short = colon != std::string_view::npos && !contains(authority, "@") &&
                           !parse_number(authority.substr(colon + 1));
    const auto login_end = (cut_short ? word : authority).rfind('@');
    if (login_end != std::string_view::npos) {
      masked += kSecretMask;
      text.remove_prefix(login_end);
    }
  }
  return mask_secrets_in_urls(masked.append(text));
}

}  // namespace sw
