#include <iostream>
#include <solver.hpp>

int main() {
  std::cout << to_text(approach({1, 2, 3})) << '\n';
}
