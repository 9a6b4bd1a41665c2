#pragma once

#include <arrays.hpp>

// Where values that start at zero end up, step by step, on their way to `goals`.
Array approach(const Array& goals);
