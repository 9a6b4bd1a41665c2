#pragma once

#include <chrono>
#include <condition_variable>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>

#include "util/reporter.hpp"

namespace sw::cli {

// Standard error: the lines that stay, and below them what is going on. Safe to use from any
// thread.
class ProgressDisplay {
 public:
  ProgressDisplay();

  // Shows no progress from now on.
  void silence();
  void write_line(const std::string& line);
  // Takes the progress off the terminal, and keeps it off while the result is held.
  [[nodiscard]] std::unique_lock<std::mutex> step_aside();

  std::unique_ptr<Progress> begin_download(const std::string& name, std::uint64_t total_bytes);
  std::unique_ptr<Activity> begin_activity(const std::string& name);

 private:
  using Clock = std::chrono::steady_clock;

  struct Bytes {
    std::uint64_t done = 0;
    std::uint64_t total = 0;
  };
  struct Row {
    std::string name;
    std::optional<Bytes> bytes;  // of a download
    std::string state;           // of an activity
    Clock::time_point start = Clock::now();
    Clock::time_point next_logged;

    std::string text() const;
  };
  class RowHandle;

  std::unique_ptr<RowHandle> add(Row row);
  void keep_showing(const std::stop_token& closing);
  void log_long_activities();
  void erase_rows();
  void draw_rows();

  std::mutex mutex_;
  bool is_terminal_ = false;
  bool is_silent_ = false;
  std::list<Row> rows_;  // activities, then downloads
  std::size_t rows_on_screen_ = 0;
  std::condition_variable_any has_rows_;
  std::jthread ticker_;
};

}  // namespace sw::cli
