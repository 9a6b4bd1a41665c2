#pragma once

#include <optional>
#include <string>
#include <vector>

#include "catalog/catalog.hpp"
#include "check/traceback/traceback.hpp"
#include "python/requirement.hpp"

namespace sw::check {

// What an exception's message says is wrong.
struct Symptom {
  enum class Kind {
    Module,        // `module` is not found.
    Name,          // `module` lacks `name`.
    Member,        // The class `owner`, or an instance of it, lacks `name`.
    Keyword,       // The function `owner` takes no argument `name`.
    Distribution,  // The distribution `name` is not installed.
    Library,       // The shared library `name` is not found.
    Release,       // The installed release of a package is outside `needs`.
    Gpu,           // There is no GPU or driver that the code can use.
    Network,
  };

  Kind kind = Kind::Module;
  std::string module;
  std::string owner;
  std::string name;
  std::optional<python::Requirement> needs;
};

// The `tracebacks` tables of the catalog: the messages that name a cause.
class SymptomTable {
 public:
  explicit SymptomTable(const catalog::Catalog& catalog);

  std::optional<Symptom> find(const RaisedException& exception) const;

 private:
  struct Row {
    Symptom symptom;  // with what the message leaves unsaid
    Strings patterns;
  };

  std::vector<Row> rows_;  // the strongest first
};

}  // namespace sw::check
