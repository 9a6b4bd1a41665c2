#include "check/traceback/definitions.hpp"

#include <algorithm>
#include <memory>

#include "python/source/tree.hpp"
#include "util/error.hpp"

namespace sw::check {
namespace {

using python::Syntax;

// The last definition of a name counts, as the ones before it are overloads.
const python::Node* find_definition(const python::Node& within, std::string_view name) {
  const python::Node* last = nullptr;
  python::walk(within, [&](const python::Node& node) {
    const bool is_definition = node.kind == Syntax::Class || node.kind == Syntax::Function;
    if (!is_definition || &node == &within) {
      return true;
    }
    if (node[0].text() == name && (last == nullptr || node.line > last->line)) {
      last = &node;
    }
    return false;
  });
  return last;
}

struct Definition {
  std::unique_ptr<python::SourceTree> tree;
  const python::Node* node = nullptr;
};

Definition read_definition(const Installation& installation, const std::string& file,
                           const std::string& owner) {
  const Strings names = split(owner, '.');
  std::string text = installation.tree.read(file).value_or("");
  if (!contains(text, "class " + names.front()) && !contains(text, "def " + names.front())) {
    return {};
  }
  Definition found;
  try {
    found.tree = std::make_unique<python::SourceTree>(std::move(text));
  } catch (const Error&) {
    return {};
  }
  found.node = &found.tree->root();
  for (const auto& name : names) {
    found.node = found.node != nullptr ? find_definition(*found.node, name) : nullptr;
  }
  return found;
}

bool assigns_attribute(const python::Node& body, std::string_view name) {
  bool is_assigned = false;
  const auto is_target = [&](const python::Node& node) {
    is_assigned |= node.kind == Syntax::Attribute && node[1].text() == name;
    return node.kind == Syntax::Tuple;
  };
  python::walk(body, [&](const python::Node& node) {
    if (node.kind == Syntax::Assign) {
      for (const python::Node& target : node.children().subspan(1)) {
        python::walk(target, is_target);
      }
    } else if (node.kind == Syntax::AnnotatedAssign) {
      is_target(node[0]);
    }
    return true;
  });
  return is_assigned;
}

}  // namespace

bool defines(const Installation& installation, const std::string& file, const std::string& owner) {
  return read_definition(installation, file, owner).node != nullptr;
}

bool sets_member(const Installation& installation, const std::string& file,
                 const std::string& owner, const std::string& name) {
  const Definition type = read_definition(installation, file, owner);
  if (type.node == nullptr) {
    return false;
  }
  bool is_set = find_definition(*type.node, name) != nullptr;
  try {
    python::walk(*type.node, [&](const python::Node& node) {
      if (node.kind == Syntax::Function) {
        is_set = is_set || assigns_attribute(type.tree->body_of(node), name);
      } else if (node.kind == Syntax::Assign || node.kind == Syntax::AnnotatedAssign) {
        const python::Node& target = node[node.kind == Syntax::Assign ? 1 : 0];
        is_set |= target.kind == Syntax::Name && target.text() == name;
      }
      return node.kind != Syntax::Function;
    });
  } catch (const Error&) {
    return is_set;  // A method that cannot be parsed sets nothing.
  }
  return is_set;
}

Answer takes_keyword(const Installation& installation, const std::string& file,
                     const std::string& owner, const std::string& name) {
  const Definition found = read_definition(installation, file, owner);
  const python::Node* function = found.node;
  if (function != nullptr && function->kind == Syntax::Class) {
    function = find_definition(*function, "__init__");
  }
  if (function == nullptr || function->kind != Syntax::Function) {
    return Answer::Unknown;
  }
  Answer answer = Answer::No;
  for (const python::Node& parameter : (*function)[3].children()) {
    if (parameter.op == python::Operator::ExtraKeywords) {
      answer = std::max(answer, Answer::Unknown);
    } else if (parameter[0].text() == name && parameter.op != python::Operator::PositionalOnly) {
      answer = Answer::Yes;
    }
  }
  return answer;
}

}  // namespace sw::check
