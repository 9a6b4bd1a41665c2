#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/url.hpp"
#include "model/network.hpp"

namespace sw {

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
};

// How a request ended.
struct Outcome {
  Url url;                           // after redirects
  std::optional<ResponseHead> head;  // unset if no answer came
  std::string failure;               // of the transport; empty if a callback ended the request
  bool may_pass = true;              // whether another try might get past `failure`
  bool certificate_refused = false;
};

// A GET. The first two callbacks may end it by returning false; only on_end may start others.
struct Request {
  Url url;
  std::string range;   // "0-99", or "-100" for the last bytes
  std::string accept;  // set for a document, which may travel compressed
  std::function<bool(const ResponseHead&)> on_head;
  std::function<bool(std::string_view)> on_body;
  std::function<void(const Outcome&)> on_end;
};

// Requests in flight, each on a connection of its own, which stays open for later ones. It follows
// redirects itself, so that each hop gets the login and trust of its own origin. For one thread.
class Connections {
 public:
  explicit Connections(NetworkSettings settings);
  ~Connections();

  void start(Request request);
  // Waits for the network no longer than `patience`, and calls the callbacks.
  void advance(std::chrono::milliseconds patience);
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

}  // namespace sw
