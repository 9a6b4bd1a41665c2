#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <future>
#include <thread>

#include "util/namespace.hpp"

namespace sw::util {

// What this process may use: the machine's, narrowed by its CPU affinity and its cgroups.
unsigned usable_cores();
std::uint64_t usable_memory();

// Calls `work` with each index below `count`, starting them in order. After an exception no more
// are started, and the first one is thrown once the rest have ended.
void parallel_for(std::size_t count, const std::function<void(std::size_t)>& work,
                  unsigned threads = usable_cores());

// The last copy of the result waits for `work` to end.
std::shared_future<void> start_on_another_core(std::function<void()> work);

// Starts a thread that takes no signal, for one that lives on while others hold or wait for some.
std::jthread start_without_signals(std::function<void(const std::stop_token&)> work);

}  // namespace sw::util
