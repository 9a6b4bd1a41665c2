#include "arrays.hpp"

#include <sstream>

std::string to_text(const Array& array) {
  std::ostringstream text;
  for (std::size_t i = 0; i < array.size(); ++i) {
    text << (i > 0 ? " " : "") << array[i];
  }
  return text.str();
}
