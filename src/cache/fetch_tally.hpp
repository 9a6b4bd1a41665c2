#pragma once

#include <cstdint>
#include <memory>
#include <mutex>

#include "util/reporter.hpp"

namespace sw::cache {

// Tells the user how far a set of wheels has come, as a whole. Safe to call from any thread.
class FetchTally {
 public:
  // `bytes` is what is to be downloaded, as far as that is known.
  FetchTally(std::size_t wheels, std::uint64_t bytes, Reporter& reporter);

  // Counts a download whose size only its server could tell.
  void add_expected(std::uint64_t bytes);
  void add_received(std::uint64_t bytes);
  void begin_unpacking();
  void end_unpacking();
  void add_ready();

 private:
  void describe() const;

  std::mutex mutex_;
  std::unique_ptr<Activity> activity_;
  std::uint64_t expected_bytes_;
  std::uint64_t received_bytes_ = 0;
  std::size_t unpacking_ = 0;
  std::size_t ready_ = 0;
};

}  // namespace sw::cache
