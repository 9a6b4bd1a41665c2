#include "uv/settings.hpp"

#include <algorithm>

#include "base/files.hpp"
#include "base/process.hpp"
#include "base/secrets.hpp"
#include "uv/pip_settings.hpp"
#include "uv/uv_settings.hpp"

namespace sw {
namespace {

void append_new(std::vector<Url>& urls, const std::vector<Url>& more) {
  for (const auto& url : more) {
    if (std::ranges::find(urls, url.address(), &Url::address) == urls.end()) {
      urls.push_back(url);
    }
  }
}

void add_weaker_choice(IndexChoice& choice, const IndexChoice& weaker) {
  choice.default_index = choice.default_index ? choice.default_index : weaker.default_index;
  append_new(choice.extra_indexes, weaker.extra_indexes);
  append_new(choice.find_links, weaker.find_links);
  choice.no_index = choice.no_index || weaker.no_index;
  choice.prereleases = choice.prereleases || weaker.prereleases;
  choice.trusted_hosts.insert(choice.trusted_hosts.end(), weaker.trusted_hosts.begin(),
                              weaker.trusted_hosts.end());
}

void add_access(NetworkSettings& network, const IndexChoice& choice) {
  std::vector<Url> urls = choice.extra_indexes;
  urls.insert(urls.end(), choice.find_links.begin(), choice.find_links.end());
  if (choice.default_index) {
    urls.push_back(*choice.default_index);
  }
  for (const Url& url : urls) {
    if (!url.local_path()) {
      remember_secrets_of_index(url.address(), url.password());
    }
  }
  std::ranges::copy_if(urls, std::back_inserter(network.logins), [](const Url& url) {
    return !url.user().empty() || !url.password().empty();
  });
  std::ranges::copy(choice.trusted_hosts, std::back_inserter(network.insecure_hosts));
}

std::optional<std::string> first_set(std::initializer_list<std::optional<std::string>> values) {
  const auto* found =
      std::ranges::find_if(values, [](const auto& each) { return each.has_value(); });
  return found != values.end() ? *found : std::nullopt;
}

}  // namespace

IndexSettings IndexSettings::gather(const IndexChoice& requested, bool offline) {
  const PipSettings pip = PipSettings::read();
  const UvSettings uv = UvSettings::read();
  IndexSettings settings{
      .told = requested, .known = uv.variables, .merge_indexes = uv.merge_indexes};
  add_weaker_choice(settings.known, uv.files);

  IndexChoice from_pip = pip.index_choice();
  const bool pip_variable_is_set = get_variable("PIP_INDEX_URL").has_value();
  if (uv.variables.default_index || (uv.files.default_index && !pip_variable_is_set)) {
    from_pip.default_index.reset();
  }
  add_weaker_choice(settings.told, from_pip);

  NetworkSettings& network = settings.network;
  network.offline = offline || uv.offline;
  network.logins = uv.logins;
  add_access(network, settings.told);
  add_access(network, settings.known);
  const auto authority =
      first_set({get_variable("PIP_CERT"), get_variable("SSL_CERT_FILE"), pip.value("cert"),
                 get_variable("REQUESTS_CA_BUNDLE"), get_variable("CURL_CA_BUNDLE")});
  network.ca_folder = get_variable("SSL_CERT_DIR");
  if (authority) {
    (fs::is_directory(*authority) ? network.ca_folder : network.ca_file) = *authority;
  }
  network.client_certificate =
      first_set({get_variable("SSL_CLIENT_CERT"), pip.value("client-cert")});
  network.proxy = first_set({uv.proxy, pip.value("proxy")});
  const auto timeout = first_set(
      {get_variable("UV_HTTP_TIMEOUT"), pip.value("timeout"), pip.value("default-timeout")});
  if (const auto seconds = parse_number(timeout.value_or(""))) {
    network.stall_timeout = std::chrono::seconds(*seconds);
  }
  const auto retries = first_set({get_variable("UV_HTTP_RETRIES"), pip.value("retries")});
  if (const auto count = parse_number(retries.value_or(""))) {
    network.retries = static_cast<int>(*count);
  }
  return settings;
}

}  // namespace sw
