#include "cache/fetch_tally.hpp"

#include <fmt/format.h>

#include "util/text.hpp"

namespace sw::cache {

FetchTally::FetchTally(std::size_t wheels, std::uint64_t bytes, Reporter& reporter)
    : activity_(reporter.begin_activity("Fetching " + count_of(wheels, "wheel"))),
      expected_bytes_(bytes) {
  describe();
}

void FetchTally::add_expected(std::uint64_t bytes) {
  const std::scoped_lock guard(mutex_);
  expected_bytes_ += bytes;
  describe();
}

void FetchTally::add_received(std::uint64_t bytes) {
  const std::scoped_lock guard(mutex_);
  received_bytes_ += bytes;
  describe();
}

void FetchTally::begin_unpacking() {
  const std::scoped_lock guard(mutex_);
  ++unpacking_;
  describe();
}

void FetchTally::end_unpacking() {
  const std::scoped_lock guard(mutex_);
  --unpacking_;
  describe();
}

void FetchTally::add_ready() {
  const std::scoped_lock guard(mutex_);
  ++ready_;
  describe();
}

void FetchTally::describe() const {
  Strings parts;
  if (expected_bytes_ > 0) {
    parts.push_back(fmt::format("{} of {} downloaded", human_size(received_bytes_),
                                human_size(expected_bytes_)));
  }
  if (unpacking_ > 0) {
    parts.push_back(fmt::format("{} unpacking", unpacking_));
  }
  parts.push_back(fmt::format("{} ready", ready_));
  if (activity_) {
    activity_->describe(join(parts, ", "));
  }
}

}  // namespace sw::cache
