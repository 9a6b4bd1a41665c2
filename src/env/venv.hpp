#pragma once

#include "env/layout.hpp"
#include "env/planned_file.hpp"
#include "model/interpreter.hpp"

namespace sw {

// All that an empty venv consists of. `python` comes from plan_venv.
PlannedFiles plan_venv_files(const Interpreter& python, Layout& layout);

}  // namespace sw
