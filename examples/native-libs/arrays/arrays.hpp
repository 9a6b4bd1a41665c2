#pragma once

#include <string>
#include <vector>

using Array = std::vector<float>;

std::string to_text(const Array& array);
