#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "net/settings.hpp"
#include "util/text.hpp"
#include "util/url.hpp"

namespace sw::net {

struct ContentRange {
  std::uint64_t begin = 0;
  std::uint64_t end = 0;  // one past the last byte
  std::uint64_t total = 0;

  // "bytes 0-99/1234".
  static std::optional<ContentRange> try_parse(std::string_view header);
};

struct ResponseHead {
  long status = 0;
  std::string content_type;
  std::string validator;  // the ETag, or else Last-Modified
  std::optional<std::uint64_t> length;
  std::optional<ContentRange> range;
  std::chrono::seconds retry_after{0};
  std::map<std::string, std::string> headers;  // all of them, by their names in lower case
};

// How a request ended.
struct Outcome {
  Url url;                           // after redirects
  std::optional<ResponseHead> head;  // unset if no answer came
  std::string failure;               // of the transport; empty if a callback ended the request
  bool may_pass = true;              // whether another try might get past `failure`
  bool certificate_refused = false;
};

struct RequestBody {
  std::uint64_t size = 0;
  // Fills a buffer from an offset, and returns the bytes that it gave.
  std::function<std::size_t(std::uint64_t, char*, std::size_t)> read;
  bool is_secret = false;  // then it follows no redirect to another origin

  // `bytes` must outlive the request.
  static RequestBody of_bytes(std::string_view bytes);
  static RequestBody of_secret(std::string_view bytes);
};

// The first two callbacks may end it by returning false; only on_end may start others.
struct Request {
  Url url;
  std::string range;   // "0-99", or "-100" for the last bytes
  std::string accept;  // set for a document, which may travel compressed
  std::function<bool(const ResponseHead&)> on_head;
  std::function<bool(std::string_view)> on_body;
  std::function<void(const Outcome&)> on_end;

  std::string method = "GET";
  Strings headers;
  RequestBody body;
  std::string authorization;                     // follows no redirect to another origin
  std::function<bool(const Url&)> avoids_proxy;  // asked for each hop
  std::function<bool(const Url&)> may_follow;    // unset: any redirect
};

// Requests in flight, each on a connection of its own, which stays open for later ones. It follows
// redirects itself, so that each hop gets the credentials and trust of its own origin. For one
// thread.
class Connections {
 public:
  explicit Connections(NetworkSettings settings);
  ~Connections();

  void start(Request request);
  // Waits for the network no longer than `timeout`, and calls the callbacks.
  void advance(std::chrono::milliseconds timeout);
  // Ends the wait of advance(). This alone may be called from another thread.
  void wake();
  std::size_t active() const { return transfers_.size(); }
  // Drops every request, with no call to on_end.
  void cancel();

 private:
  class Transfer;
  void begin(Request request, int redirects);
  void finish(void* handle, int code);

  NetworkSettings settings_;
  std::shared_ptr<void> multi_;
  std::list<std::unique_ptr<Transfer>> transfers_;
};

}  // namespace sw::net
