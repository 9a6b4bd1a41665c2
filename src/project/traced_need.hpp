#pragma once

#include <cstddef>
#include <string>

namespace sw::project {

// What a line of code needs of its environment, as a traceback has shown. It names no release, so
// any environment can be asked for it.
struct TracedNeed {
  enum class Kind {
    Module,
    Name,          // `name` in `module`
    Member,        // `name` in the class `owner` of `module`
    Keyword,       // the parameter `name` of `owner`, a function or a method of `module`
    Distribution,  // the metadata of `name`
    Library,       // the soname `name`
  };

  Kind kind = Kind::Module;
  std::string module;
  std::string owner;
  std::string name;

  std::string file;  // that has the line; below its site folder if it is a package's
  bool is_in_package = false;
  std::size_t line = 0;
  std::string source;  // the line's text, if it is known
  std::string exception;
  // It counts as unmet wherever the files leave that open.
  bool is_trusted = false;
};

}  // namespace sw::project
