#include "net/connections.hpp"

#include <curl/curl.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <mutex>

#include "net/curl_settings.hpp"
#include "util/error.hpp"
#include "util/text.hpp"

namespace sw::net {
namespace {

constexpr int kMaxRedirects = 10;
constexpr long kReceiveBuffer = 256L << 10;
// libcurl would close idle connections beyond four for each request in flight.
constexpr long kKeptConnections = 16;

bool is_web_url(const Url& url) {
  return url.origin().starts_with("http:") || url.origin().starts_with("https:");
}

bool is_certificate_failure(CURLcode code) {
  return code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE ||
         code == CURLE_SSL_CERTPROBLEM;
}

// Says why the redirect must not be followed, or is empty if it may be.
std::string redirect_refusal(const Request& request, const Url& next, int redirects) {
  if (!is_web_url(next)) {
    return "the server redirects to a URL that is not http or https";
  }
  if ((request.may_follow && !request.may_follow(next)) ||
      (request.body.is_secret && next.origin() != request.url.origin())) {
    return fmt::format("the server redirects to {}, which is not safe to follow", next.origin());
  }
  return redirects == kMaxRedirects ? "the server redirects too many times" : "";
}

std::shared_ptr<void> make_multi_handle() {
  static std::once_flag initialised;
  std::call_once(initialised, [] { curl_global_init(CURL_GLOBAL_DEFAULT); });
  std::shared_ptr<void> multi(curl_multi_init(), *curl_multi_cleanup);
  curl_multi_setopt(multi.get(), CURLMOPT_MAXCONNECTS, kKeptConnections);
  return multi;
}

}  // namespace

std::optional<ContentRange> ContentRange::try_parse(std::string_view header) {
  const Strings parts = split_words(header, " =-/");
  if (parts.size() != 4 || parts[0] != "bytes") {
    return std::nullopt;
  }
  const auto first = parse_number(parts[1]);
  const auto last = parse_number(parts[2]);
  const auto total = parse_number(parts[3]);
  if (!first || !last || !total || *first > *last || *last >= *total) {
    return std::nullopt;
  }
  return ContentRange{*first, *last + 1, *total};
}

RequestBody RequestBody::of_bytes(std::string_view bytes) {
  return {bytes.size(), [bytes](std::uint64_t offset, char* buffer, std::size_t size) {
            return bytes.copy(buffer, size, offset);
          }};
}

RequestBody RequestBody::of_secret(std::string_view bytes) {
  RequestBody body = of_bytes(bytes);
  body.is_secret = true;
  return body;
}

// One hop of a request.
class Connections::Transfer {
 public:
  Transfer(void* multi, const NetworkSettings& settings, Request wanted, int hops)
      : request(std::move(wanted)), redirects(hops), multi_(multi) {
    aim_handle(handle(), request.url, settings);
    if (!request.range.empty()) {
      curl_easy_setopt(handle(), CURLOPT_RANGE, request.range.c_str());
    }
    if (!request.accept.empty()) {
      add_header("Accept: " + request.accept);
      curl_easy_setopt(handle(), CURLOPT_ACCEPT_ENCODING, "");
    }
    if (!request.authorization.empty()) {
      add_header("Authorization: " + request.authorization);
    }
    for (const std::string& header : request.headers) {
      add_header(header);
    }
    if (request.avoids_proxy && request.avoids_proxy(request.url)) {
      curl_easy_setopt(handle(), CURLOPT_PROXY, "");
    }
    set_method();
    curl_easy_setopt(handle(), CURLOPT_HTTPHEADER, sent_headers_.get());
    curl_easy_setopt(handle(), CURLOPT_BUFFERSIZE, kReceiveBuffer);
    curl_easy_setopt(handle(), CURLOPT_ERRORBUFFER, error_text_.data());
    curl_easy_setopt(handle(), CURLOPT_HEADERFUNCTION, &relay<&Transfer::take_header>);
    curl_easy_setopt(handle(), CURLOPT_HEADERDATA, this);
    curl_easy_setopt(handle(), CURLOPT_WRITEFUNCTION, &relay<&Transfer::take_body>);
    curl_easy_setopt(handle(), CURLOPT_WRITEDATA, this);
    curl_multi_add_handle(multi_, handle());
  }
  Transfer(const Transfer&) = delete;
  Transfer& operator=(const Transfer&) = delete;
  ~Transfer() { curl_multi_remove_handle(multi_, handle()); }

  CURL* handle() const { return handle_.get(); }
  const std::string& location() const { return location_; }

  // Throws what a callback threw.
  Outcome outcome(CURLcode code) const {
    if (thrown_) {
      std::rethrow_exception(thrown_);
    }
    Outcome result{.url = request.url.without_credentials(), .head = head_};
    if (!stopped_ && (code != CURLE_OK || !head_)) {
      const char* text = error_text_[0] != '\0' ? error_text_.data() : curl_easy_strerror(code);
      result.failure = code == CURLE_OK ? "the response was truncated" : redact_credentials(text);
      result.certificate_refused = is_certificate_failure(code);
      result.may_pass = !result.certificate_refused && code != CURLE_URL_MALFORMAT;
    }
    return result;
  }

  Request request;
  int redirects;

 private:
  void add_header(const std::string& line) {
    const std::string one_line = line.substr(0, line.find_first_of("\r\n"));
    sent_headers_.reset(curl_slist_append(sent_headers_.release(), one_line.c_str()));
  }

  void set_method() {
    if (request.method == "HEAD") {
      curl_easy_setopt(handle(), CURLOPT_NOBODY, 1L);
    } else if (request.method != "GET") {
      curl_easy_setopt(handle(), CURLOPT_UPLOAD, 1L);
      curl_easy_setopt(handle(), CURLOPT_CUSTOMREQUEST, request.method.c_str());
      curl_easy_setopt(handle(), CURLOPT_INFILESIZE_LARGE,
                       static_cast<curl_off_t>(request.body.size));
      curl_easy_setopt(handle(), CURLOPT_READFUNCTION, &give_body);
      curl_easy_setopt(handle(), CURLOPT_READDATA, this);
    }
  }

  static std::size_t give_body(char* data, std::size_t /*one*/, std::size_t size, void* owner) {
    auto& transfer = *static_cast<Transfer*>(owner);
    try {
      const RequestBody& body = transfer.request.body;
      const std::size_t count = body.read ? body.read(transfer.sent_, data, size) : 0;
      transfer.sent_ += count;
      return count;
    } catch (...) {
      transfer.thrown_ = std::current_exception();
      return CURL_READFUNC_ABORT;
    }
  }

  // Exceptions must not cross libcurl.
  template <bool (Transfer::*Take)(std::string_view)>
  static std::size_t relay(char* data, std::size_t /*one*/, std::size_t size, void* owner) {
    auto& transfer = *static_cast<Transfer*>(owner);
    try {
      transfer.stopped_ = !(transfer.*Take)({data, size});
    } catch (...) {
      transfer.thrown_ = std::current_exception();
      transfer.stopped_ = true;
    }
    return transfer.stopped_ ? size + 1 : size;
  }

  bool take_header(std::string_view line) {
    if (const auto colon = line.find(':'); colon != std::string_view::npos) {
      headers_[to_lower(line.substr(0, colon))] = trim(line.substr(colon + 1));
    }
    long status = 0;
    curl_easy_getinfo(handle(), CURLINFO_RESPONSE_CODE, &status);
    if (!trim(line).empty() || status < 200 || head_) {
      return true;
    }
    if (status / 100 == 3 && !headers_["location"].empty()) {
      location_ = headers_["location"];
      return true;
    }
    curl_off_t delay = 0;
    curl_easy_getinfo(handle(), CURLINFO_RETRY_AFTER, &delay);
    head_ = {.status = status,
             .content_type = headers_["content-type"],
             .validator = headers_[headers_.contains("etag") ? "etag" : "last-modified"],
             .length = parse_number(headers_["content-length"]),
             .range = ContentRange::try_parse(headers_["content-range"]),
             .retry_after = std::chrono::seconds(delay),
             .headers = headers_};
    return request.on_head(*head_);
  }

  bool take_body(std::string_view bytes) { return !head_ || request.on_body(bytes); }

  void* multi_;
  std::array<char, CURL_ERROR_SIZE> error_text_{};
  std::unique_ptr<curl_slist, decltype(&::curl_slist_free_all)> sent_headers_{nullptr,
                                                                              curl_slist_free_all};
  std::unique_ptr<CURL, decltype(&::curl_easy_cleanup)> handle_{curl_easy_init(),
                                                                curl_easy_cleanup};
  std::map<std::string, std::string> headers_;
  std::optional<ResponseHead> head_;
  std::string location_;
  std::uint64_t sent_ = 0;
  bool stopped_ = false;
  std::exception_ptr thrown_;
};

Connections::Connections(NetworkSettings settings)
    : settings_(std::move(settings)), multi_(make_multi_handle()) {}

Connections::~Connections() = default;

void Connections::start(Request request) {
  if (settings_.offline) {
    throw fault(
        fmt::format("{} is not in the cache, and the network is disabled", request.url.display()),
        "run the command once without --offline");
  }
  begin(std::move(request), 0);
}

void Connections::begin(Request request, int redirects) {
  if (!is_web_url(request.url)) {
    throw bad_input(
        fmt::format("cannot fetch {}: it is not an http or https URL", request.url.display()));
  }
  transfers_.push_back(
      std::make_unique<Transfer>(multi_.get(), settings_, std::move(request), redirects));
}

void Connections::advance(std::chrono::milliseconds timeout) {
  int count = 0;
  curl_multi_poll(multi_.get(), nullptr, 0, static_cast<int>(timeout.count()), nullptr);
  if (const CURLMcode code = curl_multi_perform(multi_.get(), &count); code != CURLM_OK) {
    throw fault(fmt::format("libcurl failed: {}", curl_multi_strerror(code)));
  }
  while (const CURLMsg* message = curl_multi_info_read(multi_.get(), &count)) {
    finish(message->easy_handle, message->data.result);
  }
}

void Connections::wake() {
  curl_multi_wakeup(multi_.get());
}

void Connections::finish(void* handle, int code) {
  const auto found = std::ranges::find(transfers_, handle, &Transfer::handle);
  const std::unique_ptr<Transfer> transfer = std::move(*found);
  transfers_.erase(found);
  Outcome outcome = transfer->outcome(static_cast<CURLcode>(code));
  Request& request = transfer->request;
  if (transfer->location().empty()) {
    request.on_end(outcome);
    return;
  }
  const Url next = request.url.resolve(transfer->location());
  if (std::string refusal = redirect_refusal(request, next, transfer->redirects);
      !refusal.empty()) {
    outcome.failure = std::move(refusal);
    outcome.may_pass = false;
    request.on_end(outcome);
    return;
  }
  if (next.origin() != request.url.origin()) {
    request.authorization.clear();
  }
  const bool keeps_credentials = next.origin() == request.url.origin() && next.user().empty();
  request.url =
      keeps_credentials ? next.with_user(request.url.user(), request.url.password()) : next;
  begin(std::move(request), transfer->redirects + 1);
}

void Connections::cancel() {
  transfers_.clear();
}

}  // namespace sw::net
