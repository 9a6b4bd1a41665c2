#pragma once

#include <cstdint>
#include <memory_resource>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

// Python 3.6 to 3.14 source as a tree. Most of a package's text is in function bodies, and few of
// those run at import, so a body is only skipped at first and is parsed when it is asked for. The
// parser accepts all that CPython does, and also some of what CPython refuses.

namespace sw::python {

// Beside each are its children. A child marked `?` may be Absent, and `...` repeats.
enum class Syntax : std::uint8_t {
  Absent,

  // These have text and no children.
  Name,
  String,  // with its escapes decoded
  Bytes,
  Number,
  None,
  True,
  False,
  Ellipsis,
  SkippedBody,

  Attribute,        // value, Name
  Call,             // function, argument...
  Keyword,          // Name?, value; `**value` has no name
  Starred,          // value
  Subscript,        // value, index
  Slice,            // lower?, upper?, step?
  Tuple,            // item...
  List,             // item...
  Set,              // item...
  Dict,             // (key?, value)...; `**value` has no key
  Comprehension,    // Tuple, List, Set or Dict of the one element, then Clause...
  Clause,           // target, iterable, condition...
  Lambda,           // Tuple of Parameter, value
  Conditional,      // test, value, other value
  And,              // value...
  Or,               // value...
  Unary,            // value
  Binary,           // left, right
  Compare,          // left, Comparison...
  Comparison,       // right
  NamedValue,       // Name, value
  FormattedString,  // (String | Field)...
  Field,            // value; its operator says how it is formatted
  Yield,            // value?
  Await,            // value; also `yield from`

  // An expression is a statement too.
  Block,            // statement...
  Assign,           // value, target...
  AugmentedAssign,  // target, value
  AnnotatedAssign,  // target, annotation, value?
  TypeAlias,        // Name
  Delete,           // target
  Return,           // value?
  Raise,            // exception?, cause?
  Assert,           // test, message?
  Global,           // Name...
  Nonlocal,         // Name...
  Import,           // Alias...
  ImportFrom,       // Name with its leading dots, Alias...
  Alias,            // Name, Name?
  If,               // (test, Block)..., Block for `else`
  While,            // test, Block, Block for `else`
  For,              // target, iterable, Block, Block for `else`
  Try,              // Block, Block for `else`, Block for `finally`, Handler...
  Handler,          // class?, Name?, Block
  With,             // (manager, target?)..., Block
  Match,            // subject, (Tuple of the Names in a pattern, Block)...
  Function,         // Name, decorators, type parameters, Tuple of Parameter, annotation?, body
  Class,            // Name, decorators, type parameters, Tuple of arguments, Block
  Parameter,        // Name, annotation?, default?
  Pass,
  Break,
  Continue,
};

enum class Operator : std::uint8_t {
  None,
  Add,
  Subtract,
  Multiply,
  Divide,
  FloorDivide,
  Modulo,
  BitOr,
  BitAnd,
  Other,  // arithmetic, or a format, that nothing here computes
  Not,

  Equal,
  NotEqual,
  Less,
  LessEqual,
  Greater,
  GreaterEqual,
  Is,
  IsNot,
  In,
  NotIn,

  Repr,   // of a Field
  Async,  // of a Function

  // Of a Parameter.
  PositionalOnly,
  KeywordOnly,
  ExtraPositional,
  ExtraKeywords,
};

struct Node {
  Syntax kind = Syntax::Absent;
  Operator op = Operator::None;
  std::uint32_t line = 0;
  std::uint32_t size = 0;
  const void* data = nullptr;

  bool present() const { return kind != Syntax::Absent; }
  bool is_leaf() const { return kind <= Syntax::SkippedBody; }
  std::string_view text() const { return {static_cast<const char*>(data), size}; }
  std::span<const Node> children() const { return {static_cast<const Node*>(data), size}; }
  const Node& operator[](std::size_t index) const { return static_cast<const Node*>(data)[index]; }
};

// Visits each node, in no set order. `visit` says whether to go into it.
template <typename Visit>
void walk(const Node& root, Visit visit) {
  for (std::vector<const Node*> pending = {&root}; !pending.empty();) {
    const Node& node = *pending.back();
    pending.pop_back();
    if (visit(node) && !node.is_leaf()) {
      for (const Node& child : node.children()) {
        pending.push_back(&child);
      }
    }
  }
}

class SourceTree {
 public:
  static constexpr std::size_t kLargestSource = std::size_t{32} << 20;

  // Throws if it is not Python, or is too large or too deeply nested.
  explicit SourceTree(std::string text);
  SourceTree(const SourceTree&) = delete;
  SourceTree& operator=(const SourceTree&) = delete;

  // A Block.
  const Node& root() const { return root_; }
  // A Function's Block. It throws as the constructor does.
  const Node& body_of(const Node& function);
  // It throws if the body of any function, however deep, is not Python.
  void parse_all_bodies();
  const std::string& text() const { return text_; }
  std::string_view line(std::uint32_t number) const;

 private:
  std::string text_;
  std::pmr::monotonic_buffer_resource memory_;
  Node root_;
  std::unordered_map<const Node*, Node> bodies_;
};

}  // namespace sw::python
