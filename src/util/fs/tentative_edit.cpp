#include "util/fs/tentative_edit.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>

#include "util/error.hpp"
#include "util/fs/durability.hpp"

namespace sw::util {
namespace {

std::atomic<const TentativeEdit*> pending_edit = nullptr;

}  // namespace

void rewrite_users_file(const fs::path& file, std::string_view content) {
  const fs::path real = fs::canonical(file);
  if (::access(real.c_str(), W_OK) != 0) {
    throw file_fault("write", file, errno);
  }
  const fs::perms permissions = fs::status(real).permissions();
  save_file(real, content);
  fs::permissions(real, permissions);
}

TentativeEdit::TentativeEdit(const fs::path& file, std::string content)
    : file_(fs::canonical(file)),
      before_(read_file(file_)),
      after_(std::move(content)),
      time_before_(fs::last_write_time(file_)),
      is_kept_(before_ == after_ ? 1 : 0) {
  if (before_ != after_) {
    rewrite_users_file(file_, after_);
  }
  pending_edit = this;
  struct sigaction handler{};
  handler.sa_handler = on_signal;
  for (std::size_t i = 0; i < kSignals.size(); ++i) {
    ::sigaction(kSignals[i], nullptr, &earlier_handlers_[i]);
    if (earlier_handlers_[i].sa_handler != SIG_IGN) {
      ::sigaction(kSignals[i], &handler, nullptr);
    }
  }
}

TentativeEdit::~TentativeEdit() {
  // What the user has saved meanwhile is theirs.
  if (is_kept_ == 0 && try_read_file(file_) == after_) {
    write_back();
    std::error_code unimportant;
    fs::last_write_time(file_, time_before_, unimportant);
  }
  for (std::size_t i = 0; i < kSignals.size(); ++i) {
    ::sigaction(kSignals[i], &earlier_handlers_[i], nullptr);
  }
  pending_edit = nullptr;
}

// It writes in place, which a signal handler may do, and which needs no room on a full disk.
void TentativeEdit::write_back() const noexcept {
  const int descriptor = ::open(file_.c_str(), O_WRONLY | O_CLOEXEC);
  const auto size = static_cast<ssize_t>(before_.size());
  if (::write(descriptor, before_.data(), before_.size()) == size &&
      ::ftruncate(descriptor, size) == 0) {
    ::fsync(descriptor);
  }
  ::close(descriptor);
}

void TentativeEdit::on_signal(int signal) {
  if (const TentativeEdit* edit = pending_edit; edit != nullptr && edit->is_kept_ == 0) {
    edit->write_back();
  }
  ::signal(signal, SIG_DFL);
  ::raise(signal);
}

}  // namespace sw::util
