#pragma once

#include <chrono>
#include <filesystem>
#include <map>
#include <optional>
#include <string>

#include "util/text.hpp"

namespace sw::util {

// Changes to the inherited environment variables; no value unsets one.
using VariableChanges = std::map<std::string, std::optional<std::string>>;

struct Command {
  Strings arguments;
  VariableChanges variables;
  std::filesystem::path directory;  // empty: ours
  std::optional<std::chrono::seconds> time_limit;
  bool has_network = true;  // See OwnNetwork.
};

struct ProcessResult {
  int status = 0;  // 128 + N for death by signal N, as shells report it
  bool timed_out = false;
  std::string output;
  std::string errors;

  bool succeeded() const { return status == 0; }
};

// Runs with no input and collects what is printed. Throws only if it cannot be started.
ProcessResult run_process(const Command& command);
// Runs on our own terminal, passes our signals on, and returns the status.
int run_in_foreground(const Command& command);

// An empty variable counts as unset.
std::optional<std::string> get_variable(const std::string& name);
// All that this process has, empty ones too.
std::map<std::string, std::string> all_variables();
std::optional<std::filesystem::path> find_on_path(const std::string& program);
// `folders` is a list like PATH.
std::optional<std::filesystem::path> find_in_folders(const std::string& program,
                                                     const std::string& folders);
// Beside this program, where pip puts the tools that it depends on, or else on PATH.
std::optional<std::filesystem::path> find_companion(const std::string& program);
// What a program prints, trimmed. Empty if it fails or cannot be run.
std::string output_of(const Strings& arguments);

// The list that exec takes. It points into `strings`.
std::vector<char*> c_strings(Strings& strings);

}  // namespace sw::util
