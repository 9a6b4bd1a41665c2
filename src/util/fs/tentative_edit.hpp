#pragma once

#include <signal.h>

#include <array>
#include <string>

#include "util/fs/files.hpp"

namespace sw::util {

// Gives a user's file new content, and takes that back unless keep() is called: at the end of its
// scope, and on Ctrl-C. Only one may exist at a time.
class TentativeEdit {
 public:
  TentativeEdit(const fs::path& file, std::string content);
  TentativeEdit(const TentativeEdit&) = delete;
  TentativeEdit& operator=(const TentativeEdit&) = delete;
  ~TentativeEdit();

  void keep() { is_kept_ = 1; }

 private:
  static constexpr std::array kSignals = {SIGHUP, SIGINT, SIGTERM};
  static void on_signal(int signal);
  void write_back() const noexcept;

  fs::path file_;
  std::string before_;
  std::string after_;
  fs::file_time_type time_before_;
  volatile sig_atomic_t is_kept_ = 0;
  std::array<struct sigaction, kSignals.size()> earlier_handlers_{};
};

// Replaces the content of a user's file, and keeps its permissions and any link that leads to it.
void rewrite_users_file(const fs::path& file, std::string_view content);

}  // namespace sw::util
