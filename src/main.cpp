#include <mimalloc-new-delete.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>

#include "cli/command.hpp"

namespace {

// mimalloc would abort with no word. Stopping at any moment is as safe as being killed.
void stop_if_out_of_memory(int error, void* /*context*/) {
  if (error == ENOMEM) {
    std::fputs("error: out of memory\nhint: free some, or raise `ulimit -v` and `ulimit -d`\n",
               stderr);
    std::_Exit(sw::kExitTrouble);
  }
}

}  // namespace

int main(int count, char** words) {
  mi_register_error(stop_if_out_of_memory, nullptr);
  const int status = sw::run_command_line(count, words);
  std::fflush(nullptr);
  std::_Exit(status);  // The libraries' own clean-up would only free memory.
}
