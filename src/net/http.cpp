#include "net/http.hpp"

#include <fmt/format.h>

#include <mutex>
#include <thread>
#include <vector>

#include "net/retry.hpp"
#include "net/shared_connections.hpp"
#include "util/fs/files.hpp"
#include "util/text.hpp"

namespace sw::net {
namespace {

constexpr std::uint64_t kPageLimit = std::uint64_t{256} << 20;

Page read_local_page(const Url& url, fs::path path) {
  if (fs::is_directory(path)) {
    path /= "index.html";
  }
  if (!fs::exists(path)) {
    return {.status = 404, .url = url};
  }
  return {.status = 200,
          .url = url,
          .content_type = path.extension() == ".html" ? "text/html" : "application/octet-stream",
          .body = read_file(path)};
}

}  // namespace

struct Http::Idle {
  std::mutex mutex;
  std::vector<std::unique_ptr<Connections>> connections;
  std::optional<SharedConnections> shared;  // for documents; made on first use
};

Http::Http(NetworkSettings settings)
    : settings_(std::move(settings)), idle_(std::make_shared<Idle>()) {}

std::shared_ptr<Connections> Http::borrow_connections() const {
  const std::lock_guard borrowing(idle_->mutex);
  if (idle_->connections.empty()) {
    idle_->connections.push_back(std::make_unique<Connections>(settings_));
  }
  Connections* borrowed = idle_->connections.back().release();
  idle_->connections.pop_back();
  return {borrowed, [idle = idle_](Connections* returned) {
            returned->cancel();
            const std::lock_guard returning(idle->mutex);
            idle->connections.emplace_back(returned);
          }};
}

Outcome Http::exchange(Request request) const {
  std::optional<Outcome> result;
  request.on_end = [&](const Outcome& outcome) { result = outcome; };
  const auto connections = borrow_connections();
  connections->start(std::move(request));
  while (!result) {
    connections->advance(std::chrono::seconds(1));
  }
  return *result;
}

std::optional<Page> Http::fetch(Request request, std::uint64_t limit) const {
  std::string body;
  bool fits = true;
  request.on_head = [&](const ResponseHead& head) {
    return fits = head.length.value_or(0) <= limit;
  };
  request.on_body = [&](std::string_view bytes) {
    return fits = body.append(bytes).size() <= limit;
  };
  std::unique_lock opening(idle_->mutex);
  SharedConnections& shared = idle_->shared ? *idle_->shared : idle_->shared.emplace(settings_);
  opening.unlock();
  const auto try_once = [&] {
    if (auto outcome = shared.exchange(request)) {
      return std::move(*outcome);
    }
    body.clear();
    return exchange(request);
  };
  for (RetryBudget budget(request.url, settings_.retries);; body.clear()) {
    const Outcome outcome = try_once();
    if (outcome.failure.empty() && !is_passing_failure(outcome)) {
      const ResponseHead& head = *outcome.head;
      Page page{head.status, outcome.url, head.content_type, std::move(body), head.range};
      return fits ? std::optional(std::move(page)) : std::nullopt;
    }
    std::this_thread::sleep_for(budget.spend(outcome));
  }
}

Page Http::get(const Url& url, const std::string& accept) const {
  if (const auto path = url.local_path()) {
    return read_local_page(url, *path);
  }
  auto page = fetch({.url = url, .accept = accept}, kPageLimit);
  if (!page) {
    throw fault(fmt::format("{} is larger than {}", url.display(), human_size(kPageLimit)),
                "check that this is the URL that you meant");
  }
  return std::move(*page);
}

std::optional<Page> Http::get_range(const Url& url, const std::string& range,
                                    std::uint64_t limit) const {
  return fetch({.url = url, .range = range}, limit);
}

std::optional<std::string> Http::ask_validator(const Url& url) const {
  if (settings_.offline) {
    return std::nullopt;
  }
  // A URL that was signed for GET does not allow HEAD.
  const Outcome outcome = exchange({.url = url,
                                    .range = "0-0",
                                    .on_head = [](const auto& head) { return head.status == 206; },
                                    .on_body = [](std::string_view /*byte*/) { return true; }});
  const bool has_answered = outcome.head && !is_passing_failure(outcome);
  return has_answered && outcome.head->status < 300 ? outcome.head->validator : "";
}

}  // namespace sw::net
