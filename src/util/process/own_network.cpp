#include "util/process/own_network.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <net/if.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <string_view>

namespace sw::util {
namespace {

bool write_setting(const char* path, std::string_view text) noexcept {
  const int file = ::open(path, O_WRONLY | O_CLOEXEC);
  const bool is_written = ::write(file, text.data(), text.size()) >= 0;
  ::close(file);
  return is_written;
}

void start_loopback() noexcept {
  ifreq request{};
  std::string_view("lo").copy(request.ifr_name, IFNAMSIZ - 1);
  request.ifr_flags = IFF_UP;
  const int socket = ::socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
  ::ioctl(socket, SIOCSIFFLAGS, &request);
  ::close(socket);
}

}  // namespace

OwnNetwork::OwnNetwork()
    : user_map_(fmt::format("{0} {0} 1", ::geteuid())),
      group_map_(fmt::format("{0} {0} 1", ::getegid())) {}

void OwnNetwork::enter() const noexcept {
  if (::unshare(CLONE_NEWNET) != 0) {
    // Anyone but root needs a user namespace for it, in which they stay who they are.
    if (::unshare(CLONE_NEWUSER | CLONE_NEWNET) != 0) {
      return;
    }
    if (write_setting("/proc/self/uid_map", user_map_) &&
        write_setting("/proc/self/setgroups", "deny")) {
      write_setting("/proc/self/gid_map", group_map_);
    }
  }
  start_loopback();
}

}  // namespace sw::util
