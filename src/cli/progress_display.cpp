// Downloads and activities are rows in a list, and those who own them only change the list. One
// thread shows it, so that a job which has nothing new to say is still seen to run. An activity
// appears once it has lasted a second, which keeps quick commands quiet. A terminal gets the rows
// redrawn in place. A log gets a line for each activity, at intervals that grow to a minute.

#include "cli/progress_display.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include "cli/palette.hpp"
#include "util/text.hpp"
#include "util/url.hpp"
#include "util/workers.hpp"

namespace sw::cli {
namespace {

constexpr std::uint64_t kSmallestLoggedDownload = std::uint64_t{10} << 20;
constexpr std::chrono::milliseconds kRedrawInterval{100};
constexpr std::chrono::seconds kShortestShownActivity{1};
constexpr std::chrono::seconds kShortestLogInterval{9};
constexpr std::chrono::seconds kLongestLogInterval{60};

std::string progress_bar(const std::string& name, std::uint64_t done, std::uint64_t total) {
  constexpr std::uint64_t kCells = 24;
  const std::uint64_t filled = total == 0 ? 0 : std::min(kCells, done * kCells / total);
  return fmt::format("{:<28.28} [{:<{}}] {} / {}", name, std::string(filled, '='), kCells,
                     human_size(done), total == 0 ? "?" : human_size(total));
}

std::string whole_seconds_text(std::chrono::seconds time) {
  const auto seconds = time.count();
  return seconds < 60 ? fmt::format("{}s", seconds)
                      : fmt::format("{}m{:02}s", seconds / 60, seconds % 60);
}

}  // namespace

std::string ProgressDisplay::Row::text() const {
  if (bytes) {
    return progress_bar(name, bytes->done, bytes->total);
  }
  const auto elapsed = std::chrono::floor<std::chrono::seconds>(Clock::now() - start);
  return redact_credentials(fmt::format("{} ... {}{}{}", name, whole_seconds_text(elapsed),
                                        state.empty() ? "" : ", ", state));
}

class ProgressDisplay::RowHandle : public Progress, public Activity {
 public:
  RowHandle(ProgressDisplay& display, std::list<Row>::iterator row)
      : display_(display), row_(row) {}
  RowHandle(const RowHandle&) = delete;
  RowHandle& operator=(const RowHandle&) = delete;

  ~RowHandle() override {
    const std::scoped_lock guard(display_.mutex_);
    display_.rows_.erase(row_);
    if (display_.rows_.empty()) {
      display_.erase_rows();
    }
  }

  void advance(std::uint64_t bytes) override {
    const std::scoped_lock guard(display_.mutex_);
    row_->bytes->done += bytes;
  }

  void describe(const std::string& state) override {
    const std::scoped_lock guard(display_.mutex_);
    row_->state = state;
  }

 private:
  ProgressDisplay& display_;
  std::list<Row>::iterator row_;
};

ProgressDisplay::ProgressDisplay() : is_terminal_(is_terminal(STDERR_FILENO)) {}

void ProgressDisplay::silence() {
  const std::scoped_lock guard(mutex_);
  is_silent_ = true;
}

void ProgressDisplay::write_line(const std::string& line) {
  const auto guard = step_aside();
  std::fputs((redact_credentials(line) + "\n").c_str(), stderr);
  draw_rows();
}

std::unique_lock<std::mutex> ProgressDisplay::step_aside() {
  std::unique_lock guard(mutex_);
  erase_rows();
  return guard;
}

std::unique_ptr<Progress> ProgressDisplay::begin_download(const std::string& name,
                                                          std::uint64_t total_bytes) {
  if (!is_terminal_ && !is_silent_ && total_bytes >= kSmallestLoggedDownload) {
    write_line(fmt::format("Downloading {} ({})", name, human_size(total_bytes)));
  }
  auto handle = add({.name = name, .bytes = Bytes{.total = total_bytes}});
  const auto guard = step_aside();
  draw_rows();
  return handle;
}

std::unique_ptr<Activity> ProgressDisplay::begin_activity(const std::string& name) {
  return add({.name = name, .next_logged = Clock::now() + kShortestShownActivity});
}

std::unique_ptr<ProgressDisplay::RowHandle> ProgressDisplay::add(Row row) {
  const std::scoped_lock guard(mutex_);
  if (!is_silent_ && !ticker_.joinable()) {
    ticker_ = start_without_signals([this](const std::stop_token& stop) { keep_showing(stop); });
  }
  const auto is_download = [](const Row& each) { return each.bytes.has_value(); };
  const auto place = row.bytes ? rows_.end() : std::ranges::find_if(rows_, is_download);
  has_rows_.notify_one();
  return std::make_unique<RowHandle>(*this, rows_.insert(place, std::move(row)));
}

void ProgressDisplay::keep_showing(const std::stop_token& closing) {
  std::unique_lock guard(mutex_);
  while (has_rows_.wait(guard, closing, [&] { return !rows_.empty(); }) &&
         !closing.stop_requested()) {
    has_rows_.wait_for(guard, closing, kRedrawInterval, [] { return false; });
    if (is_terminal_) {
      erase_rows();
      draw_rows();
    } else {
      log_long_activities();
    }
  }
}

void ProgressDisplay::log_long_activities() {
  const auto now = Clock::now();
  for (Row& row : rows_) {
    if (!row.bytes && now >= row.next_logged) {
      std::fputs((row.text() + "\n").c_str(), stderr);
      row.next_logged = now + std::clamp<Clock::duration>(now - row.start, kShortestLogInterval,
                                                          kLongestLogInterval);
    }
  }
}

void ProgressDisplay::erase_rows() {
  if (rows_on_screen_ > 0) {
    std::fputs(fmt::format("\x1b[{}F\x1b[J", rows_on_screen_).c_str(), stderr);
    rows_on_screen_ = 0;
  }
}

void ProgressDisplay::draw_rows() {
  constexpr std::size_t kMostRows = 9;
  if (!is_terminal_ || is_silent_) {
    return;
  }
  std::string text;
  for (const Row& row : rows_) {
    const bool is_due = row.bytes || Clock::now() - row.start >= kShortestShownActivity;
    if (is_due && rows_on_screen_ < kMostRows) {
      text += row.text().substr(0, terminal_width(STDERR_FILENO).value_or(80) - 1) + "\n";
      ++rows_on_screen_;
    }
  }
  std::fputs(text.c_str(), stderr);
}

}  // namespace sw::cli
