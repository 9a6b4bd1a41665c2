#pragma once

#include <string>

#include "util/namespace.hpp"

namespace sw::util {

// Takes a child process off the network, between fork and exec. It keeps a loopback of its own.
class OwnNetwork {
 public:
  // Prepares in the parent all that needs memory.
  OwnNetwork();
  // Does nothing where the kernel allows no namespaces, as in most containers.
  void enter() const noexcept;

 private:
  std::string user_map_;
  std::string group_map_;
};

}  // namespace sw::util
