#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "check/imports/import_model.hpp"
#include "check/imports/model/value.hpp"

// Modules, and the exceptions that pass between them.

namespace sw::check::model {

// The name of the package that has this module. It is empty for a top-level one.
inline std::string_view parent_name(std::string_view name) {
  const std::size_t dot = name.rfind('.');
  return name.substr(0, dot == std::string_view::npos ? 0 : dot);
}

// A line of a module's source.
struct Site {
  const Module* module = nullptr;
  std::uint32_t line = 0;
  bool is_in_function = false;
};

// Something in the environment that an exception comes from.
struct Cause {
  ImportCause::Kind kind = ImportCause::Kind::Refusal;
  std::optional<std::size_t> load;  // if it is a native load that fails
  std::string module;
  std::string name;
  const Package* consumer = nullptr;
  const Package* provider = nullptr;
  bool blames_python = false;
  // Its package has it on a path that no working installation takes: a check of versions that
  // cannot be decided, or a circle of imports. Other packages are not prepared for that.
  bool is_own_affair = false;
  std::optional<python::Requirement> cure;
  std::string exception;
  std::vector<Site> chain;
};

struct Exception {
  Value type;
  std::string message;
  // One for each alternative that was tried. With none, nothing is ever reported of it.
  std::vector<const Cause*> causes;
  Site site;  // of its `raise` statement
};

// The answer to `hasattr`, with the value.
struct Lookup {
  Answer found = Answer::No;
  Value value;
  const Exception* refusal = nullptr;  // the AttributeError of a __getattr__
};

// What a value was computed from, so that a `raise` that it decides can be explained.
struct Reason {
  // From the weakest explanation to the strongest.
  enum class Kind { Variable, Python, Version, Failure };

  Kind kind = Kind::Variable;
  const Package* package = nullptr;    // of a Version
  const Exception* failure = nullptr;  // that was caught, or that a probe stands for
};

// One execution of a module. A module that fails is executed again by the next import.
struct Module : Table {
  // One that is Made comes from a call of types.ModuleType.
  enum class Kind : std::uint8_t { Source, Namespace, Extension, Standard, Made, Unread };

  // An import, or a native load, that executing it comes to.
  struct Edge {
    const Module* module = nullptr;
    std::size_t load = 0;  // if there is no module
    Reach reach = Reach::Never;
    Site statement;  // at the top level
    Site site;       // the same, or in a function that it calls
  };

  explicit Module(std::pmr::memory_resource* memory) : Table(memory) {
    is_namespace = true;
    is_module = true;
  }

  void add_names_of(Module* extension) {
    if (std::ranges::count(extensions, extension) == 0) {
      extensions.push_back(extension);
    }
    has_native_names = true;
  }
  std::string_view top() const { return std::string_view(name).substr(0, name.find('.')); }

  Kind kind = Kind::Unread;
  std::string name;
  std::string file;
  Strings folders;  // of a package
  const Package* package = nullptr;
  std::shared_ptr<python::SourceTree> source;
  std::vector<Module*> extensions;  // whose names it has: itself, or those that it copies from
  std::vector<std::string_view> borrowed;  // the names that it binds to unknown values by importing
  std::vector<Edge> edges;
  std::vector<std::pair<const Node*, ReasonId>> skipped;  // its blocks that did not run, and why
  std::vector<const Exception*> may_raise;
  const Exception* failure = nullptr;
  int executions = 1;  // of this name, with this one
  bool is_running = false;
  bool is_surely_loaded = true;

  bool defers_annotations = false;
  bool is_compiled = false;       // its source only stands in for the extension module beside it
  bool has_unread_calls = false;  // which its execution made
};

}  // namespace sw::check::model
