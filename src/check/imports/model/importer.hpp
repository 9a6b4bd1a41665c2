#pragma once

#include <deque>
#include <map>
#include <set>
#include <tuple>
#include <unordered_map>

#include "check/imports/import_facts.hpp"
#include "check/imports/model/module.hpp"
#include "check/imports/model/module_files.hpp"
#include "check/imports/model/standard_library.hpp"

// Python's import system: sys.modules, sys.path and sys.meta_path, as the code has left them.
//
// A module is said to be missing only if no code could have supplied it. Code that changes one of
// those three in a way that cannot be read is taken to serve its own package, the names that its
// source quotes, and the modules among its own files.

namespace sw::check::model {

class Interpreter;

class Importer {
 public:
  Importer(Interpreter& interpreter, const NativeHook& hook);

  ModuleFiles files;
  StandardLibrary standard;
  const ImportFacts facts;
  std::vector<NativeLoad> loads;
  std::vector<NativeOutcome> outcomes;  // one for each load
  // The modules and names, dotted, that are taken to be there, so as to see what would fail next.
  Strings supposed;
  // It grows whenever code looks for a module or in one, or changes a namespace.
  std::uint64_t effects = 0;

  // startup.cpp
  // What Python does before it runs anything: its search path, and the .pth files.
  void start();
  void add_site_folder(const std::string& folder);
  // The module that it returns stands for the command line.
  const Module& import_root(const Root& root);
  Module& builtins() { return *builtins_; }
  Lookup look_up_standard(Module& module, std::string_view name);
  // The value of an environment variable, or None.
  Value variable(const Value& name);
  void set_variable(const Value& name, const Value& value);

  // importer.cpp
  Value import(std::string_view name);
  // As importlib.util.find_spec does. Nothing if that cannot be told.
  std::optional<Location> find(std::string_view name);
  Strings search_path() const;
  Value load_natively(NativeLoad load);
  Module& add_module(const std::string& name, Module::Kind kind);
  const Exception* missing_module(const std::string& name, const Package* provider = nullptr);

  // known_failures.cpp
  // What the catalog says that this function of a module raises, or with none its import. Or null.
  const Exception* known_failure(const Module& module, std::string_view function);

  // import_statements.cpp
  void execute(const Node& statement);
  // Empty if it leads out of the package.
  static std::string absolute_name(std::string_view name, std::string_view package);

  // certainty.cpp
  // Whether it is certain to lack a name that is not among its entries.
  bool can_miss(const Module& module, std::string_view name);
  // Whether there is a way, apart from its being open, that it may have the name all the same.
  bool may_gain(const Module& module, std::string_view name);
  // Whether the word is in the source of the class, or of a class that it derives from.
  bool is_mentioned_by(const Class& type, std::string_view word);
  // The module that this is, or that it has replaced in sys.modules.
  const Module* module_behind(const Value& value) const;
  void note_use_of(std::string_view name_in_sys);
  bool is_module_table(const Table& table) const { return &table == &modules_; }
  // For any dict, as it may be sys.modules.
  Answer has_item(const Table& table, const Value& key);
  void set_item(Table& table, const Value& key, const Value& value, Answer present = Answer::Yes);
  void erase_item(Table& table, const Value& key);

 private:
  struct Search {
    Answer found = Answer::No;
    Location location;  // empty for a module of the standard library
  };

  // startup.cpp
  Module& standard_module(const std::string& name);
  void define_sys(Module& sys);
  void run_source(const std::string& name, const std::string& file, std::string text);

  // importer.cpp
  Search search(const std::string& name, const Value& parent);
  Search search_replaced(const std::string& name);
  Search search_top_level(const std::string& name);
  Search ask_finders(const std::string& name, const Value& path);
  Module& add_located_module(const std::string& name, const Location& location);
  Value load(const std::string& name, const Value& parent);
  const Exception* execute_module(Module& module, const Location& location);
  void link(const Module* module, std::size_t load = 0);
  Value sys_value(std::string_view name) const;

  // import_statements.cpp
  void execute_from(const Node& statement);
  Value import_from(const Value& module, const std::string& module_name, std::string_view name,
                    std::string_view error);
  void import_star(const Value& from, const std::string& module_name);
  void import_public_names(const Module& source, Answer certainty);

  // known_failures.cpp
  bool holds_for(const ImportFacts::Failure& failure, const Module& module) const;

  // certainty.cpp
  bool is_made_from_its_source(const Module& module);
  bool is_only_module_named(std::string_view name, const Value& module);
  Search search_unread(const std::string& name, const std::set<const Module*>& suspects);
  bool is_in_own_extension(std::string_view top, std::string_view text);
  bool may_be_filled_natively(const Module& module);
  bool may_be_set_natively(const Module& module, std::string_view name);
  bool may_be_added_by_user(const Module& module, std::string_view name);
  bool is_unheard_of(const Module& module, std::string_view name);
  bool may_have_natively(const Module& extension, std::string_view name);

  bool may_be_registered(const std::string& name, const Module* parent);
  bool has_submodule(const Module& module, std::string_view name);

  Interpreter& in_;
  const NativeHook& hook_;
  std::deque<Module> all_;
  std::unordered_map<std::string_view, Module*> latest_;
  Table modules_;
  Table variables_;
  Module* sys_ = nullptr;
  Module* builtins_ = nullptr;
  Strings standard_folders_;
  std::set<std::string> site_folders_;
  std::string script_folder_;
  ReasonId python_reason_ = 0;
  ReasonId variable_reason_ = 0;

  int finders_being_asked_ = 0;

  // Those whose code has used sys.path; has used sys.meta_path; has made an unread change.
  std::set<const Module*> path_users_;
  std::set<const Module*> finder_users_;
  std::set<const Module*> registrars_;
  std::set<std::string> registered_prefixes_;  // of names that are known only in part
  std::map<std::string_view, std::vector<const Module*>> extensions_;  // by top-level name
  // By top-level name, text, and how many of its extensions were loaded.
  std::map<std::tuple<std::string, std::string, std::size_t>, bool> extension_texts_;
  std::map<std::pair<const Module*, std::string>, bool> native_misses_;
  std::set<std::string_view> unordered_packages_;  // whose modules may load in another order
  std::map<const Object*, const Module*> replaced_;
  std::set<const Cause*> fatal_causes_;  // which have stopped a root
};

}  // namespace sw::check::model
