#pragma once

#include <cstdint>
#include <memory_resource>
#include <string_view>
#include <vector>

#include "check/loader/system.hpp"
#include "python/source/tree.hpp"

// What the model knows of a Python value. Objects live in the Heap's memory and are never
// destroyed, so they hold nothing that owns memory elsewhere.

namespace sw::check::model {

using python::Node;
using python::Operator;
using python::Syntax;

enum class Type : std::uint8_t {
  // These are unknown, in whole or in part.
  Unknown,
  SomeModule,     // or None
  SomeNamespace,  // the globals of one
  Native,         // an attribute of an extension module, or of such an attribute
  Something,      // not None
  Member,         // of an enumeration, with its name as the text
  NativeName,     // a string: any name of the extension module that is its object, or of a Native
  SomeString,     // its text shows the known parts, for messages

  None,
  Bool,
  Integer,

  // These have text.
  String,
  VersionString,  // a string that compares as a version, as torch.__version__ does
  Version,
  Specifier,
  Path,
  Pattern,
  Library,  // something of the standard library, by its dotted name

  // These have an object.
  Tuple,
  List,
  Match,  // the groups of a regular expression
  Set,
  Dict,
  Function,
  Method,
  Super,
  Manager,  // a call of a generator under contextlib.contextmanager
  Class,
  Instance,
  Module,
};

// An index among the Reasons. Zero is none.
using ReasonId = std::uint16_t;

struct Object {
  std::uint32_t born = 0;  // by the Heap's clock
  bool escaped = false;    // code that is not read has had it
};

struct Value {
  Type type = Type::Unknown;
  ReasonId reason = 0;  // what in the environment it was computed from
  std::uint32_t size = 0;
  union {
    std::int64_t number = 0;
    const char* characters;
    Object* object;
  };

  static Value of(Type type, Object* object = nullptr);
  // The text has to outlive the model.
  static Value of(Type type, std::string_view text);
  static Value none() { return of(Type::None); }
  static Value string(std::string_view text) { return of(Type::String, text); }
  static Value library(std::string_view name) { return of(Type::Library, name); }
  static Value integer(std::int64_t number);
  static Value boolean(bool truth);
  static Value boolean(Answer truth);

  bool is_known() const { return type >= Type::None; }
  bool is_number() const { return type == Type::Bool || type == Type::Integer; }
  bool is_string() const { return type == Type::String || type == Type::VersionString; }
  bool has_text() const { return type >= Type::String && type <= Type::Library; }
  bool is_sequence() const { return type == Type::Tuple || type == Type::List; }
  bool is_table() const { return type == Type::Set || type == Type::Dict; }
  bool is_library(std::string_view name) const { return type == Type::Library && text() == name; }
  std::string_view text() const { return {characters, size}; }
  template <typename Kind>
  Kind& as() const {
    return *static_cast<Kind*>(object);
  }
  // With this reason, unless it has one.
  Value because(ReasonId fallback) const;
};

inline Answer answer(bool truth) {
  return truth ? Answer::Yes : Answer::No;
}
Answer negated(Answer truth);
bool is_version_name(std::string_view name);
// Whether it is public and in capitals.
bool is_constant_name(std::string_view name);

// Whether they are one value, whatever their reasons.
bool is_same(const Value& a, const Value& b);
// Whether the model can tell which key of a dict this is.
bool is_key(const Value& value, int depth = 0);

struct Sequence : Object {
  explicit Sequence(std::pmr::memory_resource* memory) : items(memory) {}

  std::pmr::vector<Value> items;
  // Any item may be absent, repeated or elsewhere. An unknown one then stands for any others.
  bool unsure = false;
};

// A dict, a set or a namespace, in the order of insertion.
class Table : public Object {
 public:
  struct Entry {
    Value key;
    Value value;
    std::uint32_t hash = 0;
    Answer present = Answer::No;
  };

  explicit Table(std::pmr::memory_resource* memory) : entries(memory), index_(memory) {}

  // Null if it is certainly not among the entries.
  const Entry* find(const Value& key) const;
  const Entry* find(std::string_view name) const { return find(Value::string(name)); }
  // The position of its entry, which is added as absent if need be.
  std::size_t place_of(const Value& key);
  // A write that holds on every path. Heap::set is for the code's own writes.
  void define(std::string_view name, const Value& value);
  Answer has(const Value& key) const;
  bool may_have_others() const { return open || has_native_names; }

  std::pmr::vector<Entry> entries;
  bool is_module = false;         // it is a Module
  bool has_native_names = false;  // it is a Module, and has those of its `extensions` too
  bool open = false;              // it may have other keys
  bool is_namespace = false;      // of a module or a call

 private:
  std::size_t search(const Value& key, std::uint32_t hash) const;
  void add_to_index(std::size_t place);

  std::pmr::vector<std::uint32_t> index_;  // places plus one; empty while a scan is as quick
};

// The local names of a call, a class body or a comprehension.
struct Scope : Table {
  enum class Kind : std::uint8_t { Function, Class, Comprehension };

  explicit Scope(std::pmr::memory_resource* memory) : Table(memory), declarations(memory) {
    is_namespace = true;
  }

  Kind kind = Kind::Function;
  Scope* parent = nullptr;
  std::pmr::vector<const Node*> declarations;  // its `global` and `nonlocal` statements
};

struct Module;
struct Class;

// What compiled code has made.
struct NativeObject : Object {
  explicit NativeObject(std::pmr::memory_resource* /*memory*/) {}

  Module* extension = nullptr;
  std::string_view name;  // by which it was read
};

struct Function : Object {
  enum class Role : std::uint8_t { Plain, Static, OfClass, Property, Manager };

  explicit Function(std::pmr::memory_resource* memory) : defaults(memory) {}
  const Node& parameters() const { return (*node)[node->kind == Syntax::Lambda ? 0 : 3]; }
  bool answers_for_attributes() const {
    return node->kind == Syntax::Function && (*node)[0].text() == "__getattr__";
  }

  const Node* node = nullptr;  // a Function or a Lambda
  Module* module = nullptr;
  Scope* closure = nullptr;
  Class* owner = nullptr;
  Role role = Role::Plain;
  bool is_renamed = false;           // as by functools.wraps
  std::pmr::vector<Value> defaults;  // one for each parameter that has one
};

// A Method, with its receiver as the one argument; a Super, with its class as the function; or a
// Manager.
struct Binding : Object {
  explicit Binding(std::pmr::memory_resource* memory) : arguments(memory) {}

  Value function;
  std::pmr::vector<Value> arguments;
  Scope* scope = nullptr;  // of a Manager, with its parameters bound
};

struct Class : Scope {
  explicit Class(std::pmr::memory_resource* memory)
      : Scope(memory), ancestors(memory), fields(memory) {
    kind = Kind::Class;
  }

  std::string_view name;
  Module* module = nullptr;
  std::pmr::vector<Value> ancestors;          // in the order of lookup, without itself
  std::pmr::vector<std::string_view> fields;  // its annotated names that have values
  // All that decides its attributes, and those of its instances, has been read.
  bool is_plain = true;
  bool intercepts_attributes = false;  // of its instances, with __setattr__ or __getattribute__
  bool has_made_initializer = false;   // from its fields, by dataclasses or attrs
  bool may_be_wrapped = false;         // its __init__, by unread code or a base's hook
  bool is_unhashable = false;          // as a dataclass is by default
};

struct Exception;

struct Instance : Table {
  using Table::Table;

  Value type;                            // a Class, or a Library name
  const Exception* exception = nullptr;  // if it has been raised
  bool replaces_module = false;          // in sys.modules
};

}  // namespace sw::check::model
