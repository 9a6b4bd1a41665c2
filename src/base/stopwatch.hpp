#pragma once

#include <fmt/format.h>

#include <chrono>
#include <string>

namespace sw {

class Stopwatch {
 public:
  // The time since it was made: "85ms" or "1.2s".
  std::string text() const {
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start_;
    const double seconds = elapsed.count();
    return seconds < 1 ? fmt::format("{:.0f}ms", seconds * 1000) : fmt::format("{:.1f}s", seconds);
  }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace sw
