#include "util/url_variables.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "util/error.hpp"
#include "util/process/process.hpp"
#include "util/secrets.hpp"
#include "util/url.hpp"

namespace sw::util {
namespace {

std::string variable_reference(const std::string& name) {
  return "${" + name + "}";
}

// As in pip, a value may be encoded already, and may hold both the user and the password.
std::string escaped_for_credentials(std::string_view text) {
  const std::string value(text);
  std::string escaped;
  for (std::size_t at = 0; at < value.size(); ++at) {
    if (matches_glob("%[0-9a-fA-F][0-9a-fA-F]", value.substr(at, 3))) {
      escaped += fmt::format("%{:02X}", std::stoi(value.substr(at + 1, 2), nullptr, 16));
      at += 2;
    } else {
      escaped += at == value.find(':') ? ":" : percent_encode(value.substr(at, 1));
    }
  }
  return escaped;
}

// Returns the credentials that `at` lies within, if any, of a URL as it is written.
std::string_view credentials_around(std::string_view text, std::size_t at) {
  const auto scheme_end = text.rfind("://", at);
  if (scheme_end == std::string_view::npos) {
    return {};
  }
  const std::size_t start = scheme_end + 3;
  const auto authority = text.substr(start, text.find_first_of("/ \t", start) - start);
  const auto end = authority.rfind('@');
  if (end == std::string_view::npos || at >= start + end) {
    return {};
  }
  return authority.substr(0, end);
}

using Spelling = std::string (*)(std::string_view);

std::string fill_variables(std::string_view written, Spelling spell,
                           Spelling spell_in_credentials = escaped_for_credentials) {
  std::string text;
  std::size_t done = 0;
  for (auto at = written.find("${"); at != std::string::npos; at = written.find("${", at + 1)) {
    const std::string_view reference = written.substr(at, written.find('}', at) + 1 - at);
    const Strings names = variables_named_in(reference);
    const bool is_reference = !names.empty() && variable_reference(names.front()) == reference;
    const auto value = is_reference ? get_variable(names.front()) : std::nullopt;
    if (!value) {
      continue;
    }
    const std::string_view credentials = credentials_around(written, at);
    // In git+https://${REPOSITORY}@main, the `@` opens a revision.
    const bool is_repository =
        contains(written, "git+") && !contains(credentials, ":") && contains(*value, "/");
    text += written.substr(done, at - done);
    text += credentials.empty() || is_repository ? spell(*value) : spell_in_credentials(*value);
    done = at + reference.size();
  }
  return text.append(written.substr(done));
}

std::string as_it_is(std::string_view value) {
  return std::string(value);
}

// The URLs of servers in `text` that have variables, each with whatever is joined to it.
Strings urls_with_variables(std::string_view text) {
  Strings urls = split_words(text);
  std::erase_if(urls, [](const std::string& written) {
    const std::string url = fill_variables(written, as_it_is);
    return variables_named_in(written).empty() || !contains(url, "://") || contains(url, "file://");
  });
  return urls;
}

void remember_secrets_of_variables(const std::string& written) {
  const std::string url = fill_variables(written, as_it_is);
  for (const auto& name : variables_named_in(written)) {
    if (const auto value = get_variable(name)) {
      // A parsed URL or an index's page may spell the value in any of these ways.
      for (const auto& spelling :
           {*value, percent_encode(*value), escaped_for_credentials(*value)}) {
        remember_secrets(secrets_of_variable(name, spelling, url));
      }
    }
  }
}

bool is_typed_secret(const std::string& credentials, bool is_over_ssh) {
  const auto colon = credentials.find(':');
  const std::string password = colon == std::string::npos ? "" : credentials.substr(colon + 1);
  // With no real password, the user's name is the token.
  if (password.empty() || password == "x-oauth-basic") {
    return !is_over_ssh && variables_named_in(credentials).empty();
  }
  return variables_named_in(password).empty();
}

std::string mask_typed_secrets(std::string text) {
  if (const auto scheme_end = text.find("://"); scheme_end != std::string::npos) {
    const std::size_t start = scheme_end + 3;
    const std::string authority = text.substr(start, text.find('/', start) - start);
    const auto at = authority.rfind('@');
    if (at != std::string::npos &&
        is_typed_secret(authority.substr(0, at), contains(text, "ssh://"))) {
      text.replace(start, at, kSecretMask);
    }
  }
  return mask_secrets_but_keep_variables(text);
}

}  // namespace

std::string as_variable_name(std::string name) {
  std::ranges::transform(name, name.begin(), [](unsigned char c) {
    return std::isalnum(c) != 0 ? std::toupper(c) : '_';
  });
  return name;
}

Strings variables_named_in(std::string_view text) {
  Strings names;
  for (auto open = text.find("${"); open != std::string::npos; open = text.find("${", open + 1)) {
    const auto close = text.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_", open + 2);
    if (close != std::string::npos && close > open + 2 && text[close] == '}') {
      add_once(names, std::string(text.substr(open + 2, close - open - 2)));
    }
  }
  return names;
}

std::string expand_variables(std::string_view text) {
  if (!contains(text, "${")) {
    return std::string(text);
  }
  std::ranges::for_each(urls_with_variables(text), remember_secrets_of_variables);
  return fill_variables(text, as_it_is);
}

void WrittenUrls::add(std::string_view text) {
  for (const auto& written : urls_with_variables(text)) {
    const std::size_t start = std::min(written.find("://"), written.find("${"));
    const std::size_t end = written.rfind('}') + 1;
    // All of it is filled, since what follows a variable tells whether it is in the credentials.
    for (const std::string& filled : {fill_variables(written, as_it_is),
                                      fill_variables(written, percent_encode, percent_encode)}) {
      const std::size_t filled_end = filled.size() - (written.size() - end);
      written_by_expanded_[filled.substr(start, filled_end - start)] =
          written.substr(start, end - start);
    }
    for (const auto& name : variables_named_in(written)) {
      add_once(variables_, name);
    }
  }
}

std::string WrittenUrls::restore(std::string_view text) const {
  for (const auto& [expanded, written] : written_by_expanded_) {
    if (contains(text, expanded)) {
      return replace_all(text, expanded, written);
    }
  }
  return std::string(text);
}

void require_variables_set(std::string_view url) {
  if (const Strings names = variables_named_in(url); !names.empty() && !url.starts_with("file:")) {
    throw bad_input(fmt::format("{} needs the variable {}, which is not set",
                                redact_credentials(url), names.front()),
                    fmt::format("set it, as in `export {}=VALUE`", names.front()));
  }
}

void require_whole_url(std::string_view url) {
  require_variables_set(url);
  if (contains(url, kSecretMask) && !url.starts_with("file:")) {
    throw bad_input(
        fmt::format("{} has {} where a secret was removed", redact_credentials(url), kSecretMask),
        "give the whole URL; in a file, write ${VARIABLE} for the secret, and set that variable");
  }
}

std::string without_secrets(std::string_view text, const std::string& token_variable,
                            Strings& warnings) {
  std::string safe = mask_typed_secrets(std::string(text));
  if (const std::string credentials = fmt::format("://{}@", kSecretMask);
      contains(safe, credentials)) {
    safe = replace_all(safe, credentials, "://");
    add_once(warnings,
             fmt::format("the credentials of {} are not copied; put them in netrc, or write "
                         "USER:${{VARIABLE}}@ in the URL",
                         safe));
  }
  const std::string shown = safe;
  Strings names;
  for (auto at = safe.find(kSecretMask, safe.find("://")); at != std::string::npos;
       at = safe.find(kSecretMask, at)) {
    names.push_back(names.empty() ? token_variable
                                  : fmt::format("{}_{}", token_variable, names.size() + 1));
    safe.replace(at, kSecretMask.size(), variable_reference(names.back()));
  }
  if (!names.empty()) {
    add_once(warnings,
             fmt::format("the token in {} is not copied; set {} to it", shown, join_prose(names)));
  }
  return safe;
}

}  // namespace sw::util
