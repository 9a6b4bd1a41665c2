#pragma once

#include <deque>
#include <functional>
#include <span>
#include <unordered_map>
#include <unordered_set>

#include "check/imports/model/heap.hpp"
#include "check/imports/model/importer.hpp"
#include "check/imports/model/module.hpp"

// An abstract interpreter of what importing executes. It runs nothing: it walks the trees, with
// values that are known or unknown, and asks the files about the rest.
//
// - A condition that is known takes one branch. One that is unknown takes both, as *possible* code;
//   heap.hpp says what that does to the state.
// - A statement gives a Flow: the ways in which it can end, other than by raising. With no way left
//   it is certain to raise, and raised() has the exception. So the failure of one alternative is
//   silent, and that of all of them passes on. Exceptions of paths that only may be taken are
//   remembered for the handlers around them.
// - Whatever is unknown may raise anything. That is counted as a *doubt*, which makes the handlers
//   of an enclosing `try` possible. Outside a `try` it changes nothing, as the import fails either
//   way.
// - Calls of Python functions are followed, within a budget. That is how a module's __getattr__,
//   version guards and lazy tables are understood. library/ stands in for the standard library.
// - What unread code gets hold of *escapes*, and is unknown from then on. A module that may have
//   gained names in that way is *open*, and no name is ever said to be missing from it.

namespace sw::check::model {

struct Arguments {
  std::vector<Value> positional;
  std::vector<std::pair<std::string_view, Value>> keywords;
  bool has_more = false;  // from a `*` or `**` that is unknown

  Value operator[](std::size_t index) const { return get(index, {}); }
  // By position or by keyword.
  Value get(std::size_t index, std::string_view keyword, const Value& otherwise = {}) const;
  std::size_t size() const { return positional.size() + keywords.size(); }
};

struct Flow {
  bool goes_on = true;
  bool returns = false;
  bool breaks = false;
  bool continues = false;
  const Exception* raised = nullptr;  // by a possible path that has no other end

  bool is_listed = false;  // that exception is the last of those that may be raised

  static Flow stop() { return {.goes_on = false}; }
  bool jumps() const { return returns || breaks || continues; }
  bool has_exit() const { return goes_on || jumps(); }
};

// What iterating over a value gives.
struct Items {
  std::vector<Value> values;
  bool unsure = false;  // as in a Sequence
};

// The execution of a module's top level, with the calls that it makes.
struct ModuleRun {
  Module* module = nullptr;
  Site statement;
  int unsure = 0;            // how many possible paths it is in
  bool is_possible = false;  // one of the imports that led to it only may be made
  int guards = 0;

  int calls = 0;
  const Package* asked = nullptr;        // whose __getattr__ is answering another package
  std::uint64_t deadline = 0;            // in steps, for this statement
  std::vector<const Exception*> caught;  // by this statement
};

struct Frame {
  Module* module = nullptr;
  Scope* scope = nullptr;  // null at the top level
  const Function* function = nullptr;
  Frame* caller = nullptr;
  ModuleRun* run = nullptr;
  std::uint32_t line = 0;
  ReasonId reason = 0;  // of the last condition that was decided
  std::optional<Value> result;
  bool checks_version = false;  // it is under a condition about one that cannot be decided
  const Exception* handling = nullptr;
  const std::function<void(const Value&)>* on_yield = nullptr;
};

class Interpreter {
 public:
  Interpreter(const Installation& checked, const NativeHook& hook);

  const Installation& installation;
  const python::Version python;
  Heap heap;
  Importer importer;
  std::uint32_t last_unread_call = 0;  // by the heap's clock

  // interpreter.cpp
  // Executes its source, or else `work` in its name. Returns what it is certain to raise.
  const Exception* run_module(Module& module, const std::function<void()>& work = {});
  Frame& frame() { return *frame_; }
  bool is_exhausted() const;
  bool is_over_budget() const { return heap.steps > frame_->run->deadline; }
  Value doubt(Type type = Type::Unknown);
  // For what may raise ImportError too: an import, or a call of code that is not read.
  Value doubt_import(Type type = Type::Unknown);
  ReasonId add_reason(const Reason& reason);
  ReasonId stronger(ReasonId a, ReasonId b) const;
  ReasonId version_reason(const Package* package);
  // Code that is not read may have given this name, or with none any name, to some module.
  void store_somewhere(const Value& name);
  bool may_be_stored_somewhere(std::string_view name) const;

  // exceptions.cpp
  const Exception* raised() const { return raised_; }
  const Exception* make_exception(std::string_view type, std::string message, Cause cause);
  Value raise(const Exception* exception);
  // One that tells nothing about the environment, such as "builtins.KeyError".
  Value raise(std::string_view type);
  // As a `raise` statement does.
  void raise_explained(const Value& type, std::string message);
  void may_raise(const Exception* exception) { may_raise_.push_back(exception); }
  // What a probe that finds nothing returns: None, with the failure as its reason.
  Value failed_probe(const Exception* failure);
  Answer is_subclass(const Value& type, const Value& wanted) const;
  // Catches what `work` is certain to raise, if it is of this type. Unknown if it may raise it.
  Lookup catching(std::string_view type, const std::function<Value()>& work);
  // As code that may not run.
  Flow possibly(const std::function<Flow()>& work);

  // names.cpp
  void bind(std::string_view name, const Value& value);
  Table& local_names();

  // attributes.cpp
  Lookup look_up(const Value& object, std::string_view name);

  Value get_attribute(const Value& object, std::string_view name);
  void set_attribute(const Value& object, const Value& name, const Value& value);
  // Raises the error for a name that is not there. `type` is that of the exception.
  Value raise_missing_name(const Value& object, std::string_view name, const Lookup& lookup,
                           std::string_view type);
  Lookup find_in_class(const Class& type, std::string_view name, const Class* after = nullptr);

  // classes.cpp
  Class& begin_class(std::string_view name, const Arguments& bases);
  static Value finish_class(Class& type);

  // calls.cpp
  Value call(const Value& callee, Arguments arguments);
  Value call_unread(const Arguments& arguments);

  // subscripts.cpp
  Items iterate(const Value& value);
  Value get_item(const Value& object, const Value& index);
  void set_item(const Value& object, const Value& index, const Value& value);
  Answer truth(const Value& value);

 private:
  // A body that has been executed, with its Region not yet closed.
  struct Trial {
    Heap::Region region;
    Flow flow;
    const Exception* raised = nullptr;
    std::vector<const Exception*> may_raise;
    bool doubted = false;
    bool doubted_import = false;
    bool doubted_call = false;
  };
  struct Doubts {
    std::uint64_t all = 0;
    std::uint64_t of_imports = 0;
    std::uint64_t of_calls = 0;  // that are given no name which they could import
  };
  struct FunctionFacts {
    std::uint64_t steps = 0;     // spent on calls that told nothing
    const Node* body = nullptr;  // null if it cannot be parsed
    bool is_parsed = false;
    bool is_generator = false;
    bool effects_assumed = false;
    bool may_find_modules = false;  // by their names
  };
  // Possible code, from when it is opened to the end of its scope.
  class Unsure {
   public:
    explicit Unsure(Interpreter& interpreter) : interpreter_(interpreter) {}
    Unsure(const Unsure&) = delete;
    Unsure& operator=(const Unsure&) = delete;
    ~Unsure() { close(); }
    void open();
    bool close();

   private:
    Interpreter& interpreter_;
    std::optional<Heap::Region> region_;
  };
  using Work = std::function<Flow()>;

  // interpreter.cpp
  void execute_top_level(Module& module);
  void assume_stores(const Node& statement);
  void on_escape(const Value& value);

  // statements.cpp
  Flow ended() const { return {.goes_on = raised_ == nullptr}; }
  Flow execute_block(const Node& block);
  Flow execute(const Node& statement);
  Flow execute_simple(const Node& statement);
  Flow execute_if(std::span<const Node> arms);
  Flow execute_match(const Node& statement);
  Flow execute_loop(const Node& statement);
  Flow execute_while(const Node& statement);
  Flow for_each(const Items& items, const Node& target, const Work& body);
  Flow repeat_possibly(const Work& body);
  Flow either(const Work& first, const Work& second);
  Answer decide(const Node& test);
  void give_result(const Value& value);

  // exceptions.cpp
  Flow merged(Flow a, const Flow& b);
  Flow settle(Flow flow);
  void demote(Flow& flow);
  std::vector<Site> chain() const;
  const Exception* with_causes(const Exception& exception, const Exception& earlier);
  void execute_raise(const Node& statement);
  Value raise_undefined(const Module& module, std::string_view type, std::string message,
                        Cause cause);

  // handlers.cpp
  Trial try_out(bool guards, const Work& body);
  Flow pass_on(Trial& trial);
  Flow execute_try(const Node& statement);
  Flow execute_handlers(const Node& statement, Trial& trial);
  Flow execute_handler(const Node& handler, const Exception* exception);
  Answer take_caught(Trial& trial, const Value& type, const Exception*& caught);
  Flow execute_with(std::span<const Node> items);
  Flow suppressing(const Value& type, const Work& body);
  Flow within_instance(const Value& manager, const Node& target, const Work& body);
  Flow within_generator(const Binding& manager, const Node& target, const Work& body);

  // names.cpp
  Table& table_for(std::string_view name);
  Value load_name(const Node& name);
  Value load_builtin(std::string_view name);
  void assign(const Node& target, const Value& value);
  void unpack(const Node& targets, const Value& value);
  void remove(const Node& target);
  void execute_augmented(const Node& statement);

  // definitions.cpp
  Value make_function(const Node& node);
  void define_function(const Node& statement);
  void define_class(const Node& statement);
  void execute_annotated(const Node& statement);
  void evaluate_annotation(const Node& annotation);
  Value decorate(Value value, const std::vector<Value>& decorators, const Node& nodes);

  // classes.cpp
  void inherit(Class& type, const Arguments& bases);
  void assume_class_hooks(const Arguments& bases);
  Value instantiate(const Value& type, Arguments arguments);
  Value construct_unread(const Value& type, Arguments arguments);
  void refuse_unknown_fields(const Class& type, const Arguments& arguments);
  bool is_read_wrapper(const Value& type);
  bool is_of_another_package(const Class& type) const;
  bool lacks_class_attribute(const Class& type, std::string_view name);
  Value raise_missing_member(const Value& object, std::string_view name);
  std::optional<Items> members_of(const Class& type);
  Value subscript_class(const Value& object);

  // expressions.cpp
  Value evaluate(const Node& node);
  Value evaluate_composite(const Node& node);
  Value evaluate_boolean(Syntax kind, std::span<const Node> operands);
  Value evaluate_conditional(const Node& node);
  Value evaluate_compare(const Node& node);
  Value evaluate_unary(const Node& node);
  Value evaluate_yield(const Node& node);
  Value evaluate_formatted(const Node& node);
  Value evaluate_comprehension(const Node& node);
  Flow run_clauses(std::span<const Node> clauses, std::size_t condition, const Work& add);
  Value evaluate_display(const Node& node);
  void add_elements(const Value& container, const Node& display);

  // subscripts.cpp
  Value evaluate_subscript(const Node& node);
  Value slice(const Value& object, const Node& bounds);

  // attributes.cpp
  Lookup look_up_in_module(Module& module, std::string_view name);
  Lookup look_up_with_hook(Module& module, Table::Entry hook, std::string_view name);
  Lookup look_up_in_class(const Value& object, std::string_view name);
  Lookup look_up_in_instance(const Value& object, std::string_view name);
  Lookup look_up_in_library(const Value& object, std::string_view name);
  Lookup ask_getattr(const Module* module, const Value& hook, std::string_view name);
  Value bound(const Value& member, const Value& receiver, const Value& type);

  // calls.cpp
  Arguments evaluate_arguments(std::span<const Node> nodes);
  Value call_library(std::string_view name, const Arguments& arguments);
  Value call_function(const Value& callee, const Arguments& arguments);
  Scope* bind_parameters(const Function& function, const Arguments& arguments);
  Value run_function(const Function& function, Scope& scope,
                     const std::function<void(const Value&)>* on_yield = nullptr);
  // `complaint` follows the function's name in the message.
  void refuse_call(const Function& function, std::string_view parameter,
                   const std::string& complaint);
  Value run_generator(const Function& function, Scope& scope);
  const Node* body_of(const Function& function);
  void assume_effects(const Function& function);

  Frame* frame_ = nullptr;
  const Exception* raised_ = nullptr;
  std::vector<const Exception*> may_raise_;
  Doubts doubts_;
  int depth_ = 0;
  std::deque<Exception> exceptions_;
  std::deque<Cause> causes_;
  std::vector<Reason> reasons_{1};
  std::unordered_map<const Package*, ReasonId> version_reasons_;
  std::unordered_map<const Node*, FunctionFacts> functions_;
  std::unordered_set<std::string_view> stored_somewhere_;
  const Exception unknown_exception_{};
};

// By its start, since the rest of the text may not be known.
bool is_import_statement(std::string_view text);
// With a module's name, code can find the module and fill it, or replace it.
bool passes_name_of(const Module& module, const Arguments& arguments);
// Whether all that this base gives a class is known.
bool is_read_base(const Value& base);

// The depth of the model's own recursion, which the stack has to hold.
inline constexpr int kDeepestRecursion = 900;

}  // namespace sw::check::model
