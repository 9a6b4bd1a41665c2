#include "net/shared_connections.hpp"

#include <exception>
#include <utility>
#include <vector>

namespace sw::net {

std::optional<Outcome> SharedConnections::exchange(Request request) {
  Exchange own;
  request.on_end = [&](const Outcome& outcome) { own.outcome = outcome; };
  own.unstarted = std::move(request);
  std::unique_lock lock(mutex_);
  exchanges_.push_back(&own);
  if (is_advancing_) {
    connections_.wake();
  }
  while (!own.has_ended) {
    if (is_advancing_) {
      has_advanced_.wait(lock);
    } else {
      advance(lock);
    }
  }
  return std::move(own.outcome);
}

void SharedConnections::advance(std::unique_lock<std::mutex>& lock) {
  std::vector<Request> requests;
  for (Exchange* each : exchanges_) {
    if (auto request = std::exchange(each->unstarted, std::nullopt)) {
      requests.push_back(std::move(*request));
    }
  }
  is_advancing_ = true;
  lock.unlock();
  bool has_thrown = false;
  try {
    for (auto& request : requests) {
      connections_.start(std::move(request));
    }
    connections_.advance(std::chrono::seconds(1));
  } catch (const std::exception&) {
    connections_.cancel();
    has_thrown = true;
  }
  lock.lock();
  is_advancing_ = false;
  for (Exchange* each : exchanges_) {
    each->has_ended = has_thrown || each->outcome.has_value();
  }
  if (exchanges_.remove_if([](const Exchange* each) { return each->has_ended; }) > 0) {
    has_advanced_.notify_all();
  }
}

}  // namespace sw::net
