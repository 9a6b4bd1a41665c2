#pragma once

#include <arrays.hpp>

// Moves each of `values` halfway to its goal: on a GPU if there is one, and else on the CPU.
void blend(Array& values, const Array& goals);
