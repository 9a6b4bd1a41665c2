#include "toolchain/python.hpp"

#include <fmt/format.h>

#include "host/python.hpp"
#include "toolchain/conda.hpp"

namespace sw {

Interpreter provide_python(const std::optional<Version>& wanted, const fs::path& cache_dir,
                           bool offline, Reporter& reporter) {
  const std::string version = wanted ? wanted->text() : "3.12";
  const fs::path prefix = cache_dir / "pythons" / version;
  const Conda conda(cache_dir, offline, reporter);
  if (!Conda::is_provided(prefix) && (offline || !conda.is_available())) {
    throw bad_input(fmt::format("this machine has no Python {}", version),
                    offline ? "install it, or run this once without --offline"
                            : "install it, name one with --python PATH, or put micromamba on PATH "
                              "to have it fetched");
  }
  conda.provide(prefix, {"python=" + version}, "Python " + version);
  return query_interpreter(prefix / "bin/python3");
}

}  // namespace sw
