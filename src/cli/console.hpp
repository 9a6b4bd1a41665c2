#pragma once

#include <atomic>
#include <mutex>
#include <set>
#include <string>

#include "cli/palette.hpp"
#include "cli/progress_display.hpp"
#include "install/finding_reporter.hpp"
#include "util/error.hpp"
#include "util/json.hpp"

namespace sw::cli {

// Results go to standard output and everything else to standard error: with progress bars on a
// terminal, and as plain lines in a log.
class Console : public install::FindingReporter {
 public:
  struct Settings {
    bool json = false;
    bool quiet = false;
    bool verbose = false;
  };

  Console();
  void configure(const Settings& settings);

  bool wants_json() const { return settings_.json; }
  bool has_failed() const { return has_failed_; }
  void print(const std::string& text);
  void print_json(const Json& value);
  void error(const Error& error);

  void status(const std::string& line) override;
  void detail(const std::string& line) override;
  void note(const std::string& line) override;
  void warning(const std::string& line) override;
  void finding(const check::Finding& finding) override;
  void failure(const std::string& line) override;
  std::unique_ptr<Progress> begin_download(const std::string& name,
                                           std::uint64_t total_bytes) override;
  std::unique_ptr<Activity> begin_activity(const std::string& name) override;

 private:
  std::string label(const std::string& name, Colour colour) const;

  Settings settings_;
  Palette palette_;
  ProgressDisplay display_;
  std::atomic<bool> has_failed_ = false;
  std::mutex notes_mutex_;
  std::set<std::string> notes_;  // each is said once
};

}  // namespace sw::cli
