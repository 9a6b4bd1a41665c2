#include <cstdio>
#include <cstdlib>

#include "cli/command.hpp"

int main(int count, char** words) {
  const int status = sw::run_command_line(count, words);
  std::fflush(nullptr);
  std::_Exit(status);  // The libraries' own clean-up would only free memory.
}
