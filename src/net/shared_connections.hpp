#pragma once

#include <condition_variable>
#include <list>
#include <mutex>
#include <optional>

#include "net/connections.hpp"

namespace sw::net {

// Connections for the small requests of many threads. libcurl parses the CA bundle once for each
// set of connections, and that takes longer than to fetch most pages of an index. There is no
// thread of its own: one of the waiting threads does the work of all.
class SharedConnections {
 public:
  explicit SharedConnections(NetworkSettings settings) : connections_(std::move(settings)) {}

  // One try, whose callbacks may run on any thread. It gives nothing if some request threw
  // meanwhile. Each is then to be made again alone, so that the error reaches the right caller.
  std::optional<Outcome> exchange(Request request);

 private:
  struct Exchange {
    std::optional<Request> unstarted;
    std::optional<Outcome> outcome;
    bool has_ended = false;
  };

  void advance(std::unique_lock<std::mutex>& lock);

  Connections connections_;  // used only by the thread that has set `is_advancing_`
  std::mutex mutex_;
  std::condition_variable has_advanced_;
  bool is_advancing_ = false;
  std::list<Exchange*> exchanges_;  // those that have not ended
};

}  // namespace sw::net
