#include "cli/command.hpp"

int main(int count, char** words) {
  return sw::run_command_line(count, words);
}
