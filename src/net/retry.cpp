#include "net/retry.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <random>

namespace sw::net {
namespace {

constexpr std::chrono::milliseconds kFirstDelay{200};
constexpr std::chrono::milliseconds kLongestDelay = std::chrono::minutes(1);

bool is_passing_status(long status) {
  return status == 408 || status == 429 || (status >= 500 && status != 501 && status != 505);
}

std::string fetch_hint(const Outcome& outcome) {
  const long status = outcome.head ? outcome.head->status : 0;
  if (outcome.certificate_refused) {
    return "if the server's certificate comes from your own CA, set SSL_CERT_FILE to that CA "
           "bundle";
  }
  if (status == 401 || status == 403) {
    return fmt::format("check the credentials for {}, in the index's URL or in ~/.netrc",
                       outcome.url.host());
  }
  if (status == 404 || status == 410) {
    return "check the URL; if it comes from a lock, the file may have been withdrawn, so lock "
           "again";
  }
  if (status == 0) {
    return "check the address, the network and the proxy settings";
  }
  return "run the command again to resume the download";
}

}  // namespace

bool is_passing_failure(const Outcome& outcome) {
  if (outcome.head && outcome.head->status >= 300) {
    return is_passing_status(outcome.head->status);
  }
  return !outcome.failure.empty() && outcome.may_pass;
}

Error fetch_fault(const Url& url, const Outcome& outcome, int attempts) {
  const long status = outcome.head ? outcome.head->status : 0;
  std::string cause = outcome.failure;
  if (status >= 300 || cause.empty()) {
    cause = fmt::format("the server answered {}", status);
  } else if (status != 0) {
    cause = fmt::format("the download was cut short ({})", cause);
  }
  if (outcome.url.origin() != url.origin()) {
    cause = fmt::format("after a redirect to {}, {}", outcome.url.origin(), cause);
  }
  return fault(fmt::format("cannot fetch {}{}: {}", url.display(),
                           attempts > 1 ? fmt::format(" in {} tries", attempts) : "", cause),
               fetch_hint(outcome));
}

std::chrono::milliseconds RetryBudget::spend(const Outcome& outcome) {
  constexpr int kMostDoublings = 10;
  if (spent_ >= retries_ || !is_passing_failure(outcome)) {
    throw fetch_fault(url_, outcome, spent_ + 1);
  }
  auto delay = kFirstDelay * (1 << std::min(spent_++, kMostDoublings));
  // Jitter keeps the machines of one cluster from coming back together.
  delay -= std::chrono::milliseconds(std::random_device()() % (delay.count() / 2));
  if (outcome.head) {
    const auto longest = std::chrono::duration_cast<std::chrono::seconds>(kLongestDelay);
    delay =
        std::max<std::chrono::milliseconds>(delay, std::min(outcome.head->retry_after, longest));
  }
  return std::min(delay, kLongestDelay);
}

}  // namespace sw::net
