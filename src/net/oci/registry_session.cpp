// A request first goes out with whatever authorization the session has, which at first is none. If
// the registry answers 401, its challenge says whether it takes the user's credentials or a token
// from another service, and the request is sent once more. Threads share the result. A URL of
// another origin, such as that of an upload, is sent no authorization.

#include "net/oci/registry_session.hpp"

#include <arpa/inet.h>
#include <fmt/format.h>

#include <thread>

#include "net/curl_settings.hpp"
#include "net/retry.hpp"
#include "util/error.hpp"
#include "util/json.hpp"
#include "util/process/process.hpp"

namespace sw::net {
namespace {

constexpr std::size_t kLargestRegistryDocument = std::size_t{16} << 20;
const std::string kInsecureVariable = "STACKWRIGHT_INSECURE_REGISTRIES";
const std::string kPlainHttpHint =
    "if it speaks only plain HTTP and you trust the network, list it in " + kInsecureVariable;

bool is_on_loopback(const Url& url) {
  constexpr std::uint32_t kLoopbackNetwork = 127;
  in_addr address{};
  return url.host() == "localhost" || url.host() == "[::1]" ||
         (::inet_pton(AF_INET, url.host().c_str(), &address) == 1 &&
          ntohl(address.s_addr) >> 24 == kLoopbackNetwork);
}

bool is_safe_to_ask(const Url& url, const NetworkSettings& settings) {
  return url.origin().starts_with("https:") || is_on_loopback(url) ||
         is_insecure_host(url, settings);
}

NetworkSettings registry_settings(NetworkSettings settings) {
  append(settings.insecure_hosts, split_words(get_variable(kInsecureVariable).value_or(""), ", "));
  settings.credentials.clear();  // Those are for package indexes.
  return settings;
}

std::string form_field(const std::string& name, const std::string& value) {
  return name + "=" + percent_encode(value);
}

std::string registry_refusal(const RegistryAnswer& answer) {
  constexpr std::size_t kLongestQuote = 200;
  const Json body = try_parse_json(answer.body);
  const Json::json_pointer first("/errors/0/message");
  const std::string status = fmt::format("the registry answered {}", answer.head.status);
  return body.contains(first) && body[first].is_string()
             ? fmt::format("{} ({})", status,
                           body[first].get<std::string>().substr(0, kLongestQuote))
             : status;
}

}  // namespace

std::string challenge_value(const std::string& challenge, const std::string& name) {
  const std::string lower = to_lower(challenge);
  const auto at = std::min(lower.find(" " + name + "="), lower.find("," + name + "="));
  if (at == std::string::npos) {
    return "";
  }
  const std::string rest = challenge.substr(at + name.size() + 2);
  return rest.starts_with('"') ? rest.substr(1, rest.find('"', 1) - 1)
                               : rest.substr(0, rest.find(','));
}

RegistrySession::RegistrySession(const Http& http, std::string host, std::string repository,
                                 bool pushes)
    : http_(registry_settings(http.settings())),
      host_(std::move(host)),
      repository_(std::move(repository)),
      pushes_(pushes) {}

RegistryAnswer RegistrySession::send(const Url& url, const RegistryCall& call,
                                     const std::string& authorization, int retries) const {
  const auto is_safe = [this](const Url& next) { return is_safe_to_ask(next, http_.settings()); };
  if (!is_safe(url)) {
    throw fault(fmt::format("{} redirects to {}, which is not HTTPS", host_, url.display()),
                kPlainHttpHint);
  }
  std::string body;
  bool streams = false;
  const Request request{.url = url,
                        .on_head =
                            [&](const ResponseHead& head) {
                              streams = call.receive && head.status / 100 == 2;
                              return true;
                            },
                        .on_body =
                            [&](std::string_view bytes) {
                              return streams
                                         ? call.receive(bytes)
                                         : body.append(bytes).size() <= kLargestRegistryDocument;
                            },
                        .method = call.method,
                        .headers = call.headers,
                        .body = call.body,
                        .authorization = authorization,
                        .avoids_proxy = is_on_loopback,
                        .may_follow = is_safe};
  for (RetryBudget budget(url, retries);; body.clear()) {
    if (call.restart) {
      call.restart();
    }
    const Outcome outcome = http_.exchange(request);
    if (body.size() > kLargestRegistryDocument) {
      throw fault(
          fmt::format("{} is larger than {}", url.display(), human_size(kLargestRegistryDocument)),
          "check that this host is an OCI registry");
    }
    if (outcome.head && outcome.failure.empty() && !is_passing_failure(outcome)) {
      return {outcome.url, *outcome.head, std::move(body)};
    }
    if (!call.is_repeatable) {
      return {outcome.url, outcome.head.value_or(ResponseHead()), std::move(body), outcome};
    }
    std::this_thread::sleep_for(budget.spend(outcome));
  }
}

Url RegistrySession::find_root() const {
  const std::string host = host_ == "docker.io" ? "registry-1.docker.io" : host_;
  Url secure = Url::parse("https://" + host + "/v2/");
  Url plain = Url::parse("http://" + host + "/v2/");
  if (!is_safe_to_ask(plain, http_.settings())) {
    return secure;
  }
  const auto status_at = [&](const Url& url) {
    const Outcome outcome =
        http_.exchange({.url = url,
                        .on_head = [](const auto& /*head*/) { return false; },
                        .avoids_proxy = is_on_loopback,
                        .may_follow = [](const Url& /*next*/) { return false; }});
    return outcome.head ? outcome.head->status : 0;
  };
  if (is_on_loopback(plain)) {
    // A server that wants TLS answers a plain request with 400, or hangs up.
    const long status = status_at(plain);
    return status == 400 || (status == 0 && status_at(secure) != 0) ? secure : plain;
  }
  return status_at(secure) != 0 ? secure : plain;
}

const Url& RegistrySession::root() {
  const std::lock_guard finding(mutex_);
  if (!root_) {
    root_ = find_root();
  }
  return *root_;
}

std::string RegistrySession::credentials_hint() const {
  if (!credentials_ || credentials_->empty()) {
    return fmt::format("check the name, or run `docker login {}`", host_);
  }
  return fmt::format("check the name, and that the credentials from {} may {} it",
                     credentials_->origin, pushes_ ? "push to" : "pull from");
}

std::string RegistrySession::fetch_token(const std::string& challenge) {
  const Url realm = Url::parse(challenge_value(challenge, "realm"));
  const DockerCredentials credentials = credentials_.value_or(DockerCredentials());
  Strings fields = {form_field("service", challenge_value(challenge, "service")),
                    form_field("scope", fmt::format("repository:{}:pull{}", repository_,
                                                    pushes_ ? ",push" : ""))};
  const auto ask_service = [&] {
    const int retries = http_.settings().retries;
    if (credentials.identity_token.empty()) {
      const std::string query = (contains(realm.address(), "?") ? "&" : "?") + join(fields, "&");
      return send(Url::parse(realm.address() + query), {}, credentials.basic_authorization(),
                  retries);
    }
    append(fields, {"grant_type=refresh_token", "client_id=stackwright",
                    form_field("refresh_token", credentials.identity_token)});
    const std::string form = join(fields, "&");
    return send(realm,
                {.method = "POST",
                 .headers = {"Content-Type: application/x-www-form-urlencoded"},
                 .body = RequestBody::of_secret(form)},
                "", retries);
  };
  const RegistryAnswer answer = ask_service();
  const Json grant = try_parse_json(answer.body);
  for (const char* key : {"token", "access_token"}) {
    if (answer.head.status == 200 && grant.contains(key) && grant[key].is_string()) {
      return grant[key];
    }
  }
  throw fault(fmt::format("cannot log in to {}: {} answered {}, with no token", name(),
                          realm.display(), answer.head.status),
              credentials_hint());
}

bool RegistrySession::meet_challenge(const std::string& challenge, const std::string& refused) {
  const std::lock_guard meeting(mutex_);
  if (authorization_ != refused) {
    return true;  // Another thread has just met it.
  }
  if (!credentials_) {
    credentials_ = find_docker_credentials(host_, repository_);
  }
  if (to_lower(challenge).starts_with("bearer")) {
    authorization_ =
        "Bearer " + (credentials_->registry_token.empty() ? fetch_token(challenge)
                                                          : credentials_->registry_token);
  } else {
    authorization_ = credentials_->basic_authorization();
  }
  return authorization_ != refused;
}

RegistryAnswer RegistrySession::ask(const RegistryCall& call) {
  const Url& base = root();
  const Url url = Url::parse(
      contains(call.path, "://") ? call.path : base.address() + repository_ + "/" + call.path);
  const int retries = http_.settings().retries;
  if (url.origin() != base.origin()) {
    return send(url, call, "", retries);
  }
  const auto current = [this] {
    const std::lock_guard reading(mutex_);
    return authorization_;
  };
  const std::string first = current();
  RegistryAnswer answer = send(url, call, first, retries);
  // Only the registry itself may say where its credentials go.
  if (answer.head.status == 401 && answer.url.origin() == base.origin() &&
      meet_challenge(answer.head.headers["www-authenticate"], first)) {
    return send(url, call, current(), retries);
  }
  return answer;
}

void RegistrySession::require_success(const RegistryAnswer& answer, const std::string& action) {
  const long status = answer.head.status;
  if (status / 100 == 2) {
    return;
  }
  const std::lock_guard reading(mutex_);
  throw fault(fmt::format("cannot {} {}: {}", action, name(), registry_refusal(answer)),
              status == 401 || status == 403 ? credentials_hint()
                                             : "check the name, and the registry's own log");
}

}  // namespace sw::net
