#pragma once

#include <filesystem>
#include <vector>

#include "model/interpreter.hpp"

namespace sw {

// Asks the interpreter, without running any code of the packages that it has.
Interpreter query_interpreter(const std::filesystem::path& executable);

// The CPythons from 3.6 on that this machine has, those on PATH first.
std::vector<Interpreter> find_interpreters();

}  // namespace sw
