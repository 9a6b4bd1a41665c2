#pragma once

#include <set>

#include "workflow/builds.hpp"
#include "workflow/task_command.hpp"

namespace sw {

// What a task's outputs depend on. None of it tells of this machine, of where the project lies, or
// of the index that served a file. The task's key is digest_ingredients() of both parts.

// The lock, and the files of the local sources that it names.
Ingredients stack_ingredients(const Lock& resolved, Builds& builds);

// The command and its inputs, which include the scripts that it names. `not_inputs` are the
// task's outputs in every cell.
Ingredients task_ingredients(const CellTask& work, const Lock& lock, const fs::path& project_root,
                             const std::set<std::string>& not_inputs);

}  // namespace sw
