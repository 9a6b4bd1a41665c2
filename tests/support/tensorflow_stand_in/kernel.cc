#include <string>

// How it was compiled, by way of the C++ library.
extern "C" const char* describe() {
  static std::string text;
#ifdef __clang__
  text = "clang " + std::to_string(__clang_major__);
#else
  text = "gcc " + std::to_string(__GNUC__);
#endif
#ifdef __SSE4_2__
  text += " sse4.2";
#endif
  return text.c_str();
}
