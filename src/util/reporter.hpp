#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "util/namespace.hpp"

namespace sw::util {

// One long transfer. It ends when it is destroyed.
class Progress {
 public:
  virtual ~Progress() = default;
  virtual void advance(std::uint64_t bytes) = 0;
};

// One long job. It ends when it is destroyed.
class Activity {
 public:
  virtual ~Activity() = default;
  // How far it has come.
  virtual void describe(const std::string& state) = 0;
};

// How the lower modules tell the user what is going on. Safe to call from any thread.
class Reporter {
 public:
  virtual ~Reporter() = default;
  virtual void status(const std::string& line) = 0;
  // A line that only --verbose shows.
  virtual void detail(const std::string& /*line*/) {}
  virtual void note(const std::string& line) = 0;
  virtual void warning(const std::string& line) = 0;
  // Part of what was asked for cannot be done. The command goes on, and then exits with an error.
  virtual void failure(const std::string& line) { warning(line); }
  // `total_bytes` is 0 when it is not known.
  virtual std::unique_ptr<Progress> begin_download(const std::string& name,
                                                   std::uint64_t total_bytes) = 0;
  // It is shown if it lasts over a second, so begin one for any step that might. Null if nobody is
  // watching.
  virtual std::unique_ptr<Activity> begin_activity(const std::string& /*name*/) { return nullptr; }
};

}  // namespace sw::util
