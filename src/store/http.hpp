#pragma once

#include <string>

#include "base/url.hpp"
#include "model/network.hpp"

namespace sw {

struct Page {
  long status = 0;
  Url url;  // after redirects
  std::string content_type;
  std::string body;
};

// HTTP and HTTPS with the user's network settings. Safe to share between threads.
class Http {
 public:
  explicit Http(NetworkSettings settings);

  // A document that fits in memory. Passing failures are retried; a final status such as 404 is
  // returned. Throws if the server cannot be reached or keeps failing, and when offline.
  Page get(const Url& url, const std::string& accept = "*/*") const;

  const NetworkSettings& settings() const { return settings_; }

 private:
  NetworkSettings settings_;
};

}  // namespace sw
