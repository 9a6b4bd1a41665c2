#include "check/imports/model/importer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <utility>

#include "check/imports/model/interpreter.hpp"
#include "check/imports/model/library/library.hpp"

namespace sw::check::model {
namespace {

constexpr int kMostExecutions = 6;
constexpr std::size_t kLongestModuleName = 500;
constexpr std::uint64_t kStepsOfASearch = 20;

// The absolute paths among a list's items. Sets `is_whole` to false if it may have others.
Strings folders_in(const Value& list, bool& is_whole) {
  Strings folders;
  if (!list.is_sequence()) {
    is_whole = false;
    return folders;
  }
  for (const Value& item : list.as<Sequence>().items) {
    if (item.is_string() && item.text().starts_with('/')) {
      folders.push_back(normal_path(item.text()));
    } else {
      is_whole = false;
    }
  }
  return folders;
}

}  // namespace

Importer::Importer(Interpreter& interpreter, const NativeHook& hook)
    : files(interpreter.installation),
      standard(interpreter.installation.catalog, interpreter.python),
      facts(interpreter.installation.catalog),
      in_(interpreter),
      hook_(hook),
      modules_(interpreter.heap.memory()),
      variables_(interpreter.heap.memory()) {
  // Unread code imports things too. What is in it stays there, whichever path put it there.
  modules_.open = true;
  modules_.is_namespace = true;
  modules_.born = std::numeric_limits<std::uint32_t>::max();
}

Module& Importer::add_module(const std::string& name, Module::Kind kind) {
  Module& module = all_.emplace_back(in_.heap.memory());
  in_.heap.steps += kStepsOfASearch;
  module.born = in_.heap.tick();
  module.name = name;
  module.kind = kind;
  module.open = kind == Module::Kind::Unread;
  module.define("__name__", Value::string(module.name));
  return module;
}

Value Importer::sys_value(std::string_view name) const {
  const Table::Entry* entry = sys_->find(name);
  return entry != nullptr ? entry->value : Value();
}

Strings Importer::search_path() const {
  bool is_whole = true;
  Strings folders = folders_in(sys_value("path"), is_whole);
  for (const auto& site : in_.installation.layout.site_folders) {
    if (!is_whole) {
      add_once(folders, site);
    }
  }
  return folders;
}

void Importer::link(const Module* module, std::size_t load) {
  const Frame& frame = in_.frame();
  Reach reach = frame.run->guards > 0 ? Reach::Guarded : Reach::Certain;
  reach = frame.run->unsure > 0 ? Reach::Possible : reach;
  frame.run->module->edges.push_back({module,
                                      load,
                                      reach,
                                      frame.run->statement,
                                      {frame.module, frame.line, frame.function != nullptr}});
  if (module == nullptr) {
    return;
  }
  const auto stays_in_its_package = [&](const Cause* cause) {
    return cause->is_own_affair && cause->consumer != frame.module->package;
  };
  for (const Exception* possible : module->may_raise) {
    if (possible->causes.empty() || !std::ranges::all_of(possible->causes, stays_in_its_package)) {
      in_.may_raise(possible);
    }
  }
}

const Exception* Importer::missing_module(const std::string& name, const Package* provider) {
  const bool was_standard = !standard.versions_with(name).empty();
  return in_.make_exception("builtins.ModuleNotFoundError", "No module named '" + name + "'",
                            {.kind = ImportCause::Kind::MissingModule,
                             .module = name,
                             .provider = provider,
                             .blames_python = was_standard});
}

Value Importer::load_natively(NativeLoad load) {
  using Kind = NativeLoad::Kind;
  load.importer = in_.frame().module->file;
  const NativeOutcome outcome = outcomes.emplace_back(hook_(load));
  ++effects;
  load.fails = outcome.loads == Answer::No;
  loads.push_back(load);
  link(nullptr, loads.size() - 1);
  if (outcome.loads == Answer::Unknown) {
    return in_.doubt_import(load.kind == Kind::Search ? Type::Unknown : Type::Something);
  }
  if (outcome.loads == Answer::Yes) {
    return load.kind == Kind::Search ? in_.heap.text(outcome.soname)
                                     : in_.heap.instance(Value::library("ctypes.CDLL"));
  }
  const Exception* failure =
      in_.make_exception(load.kind == Kind::Extension ? "builtins.ImportError" : "builtins.OSError",
                         "cannot load " + load.name, {.load = loads.size() - 1});
  return load.kind == Kind::Search ? in_.failed_probe(failure) : in_.raise(failure);
}

Importer::Search Importer::ask_finders(const std::string& name, const Value& path) {
  constexpr int kFirstWithoutFindModule = 12;
  // A finder may import a package that needs it in turn, as that of setuptools for distutils does.
  constexpr int kDeepestSearch = 2;
  Search result;
  if (finders_being_asked_ == kDeepestSearch) {
    return result;
  }
  ++finders_being_asked_;
  bool is_unread = false;
  const auto ask = [&](const Value& finder) {
    Lookup method = in_.look_up(finder, "find_spec");
    if (method.found == Answer::No && in_.python.minor() < kFirstWithoutFindModule) {
      method = in_.look_up(finder, "find_module");
    }
    const Value spec = method.found == Answer::No
                           ? Value::none()
                           : in_.call(method.value, {{in_.heap.text(name), path}});
    if (spec.type >= Type::Something && spec.type != Type::None) {
      const Value origin = in_.look_up(spec, "origin").value;
      const bool has_file = origin.is_string() && origin.text().starts_with('/');
      result = has_file ? Search{Answer::Yes, Location::of_file(std::string(origin.text()))}
                        : Search{Answer::Unknown};
    }
    is_unread |= spec.type < Type::Something;
    return Flow();
  };
  in_.catching("builtins.BaseException", [&] {
    for (const Value& finder : in_.iterate(sys_value("meta_path")).values) {
      if (finder.type != Type::Library && result.found == Answer::No) {
        in_.possibly([&] { return ask(finder); });
      }
    }
    return Value();
  });
  --finders_being_asked_;
  return result.found == Answer::No && is_unread ? search_unread(name, finder_users_) : result;
}

Importer::Search Importer::search_top_level(const std::string& name) {
  if (standard.has_module(name) == Answer::Yes) {
    // Only the user's own files are taken to hide it, as most of it is imported before any package.
    const Location own = script_folder_.empty() ? Location() : files.locate(name, {script_folder_});
    return {Answer::Yes, own.file().empty() ? Location() : own};
  }
  const Strings folders = search_path();
  if (Location location = files.locate(name, folders); location.is_found()) {
    return {Answer::Yes, std::move(location)};
  }
  const auto may_hold_it = [&](const std::string& entry) {
    return files.kind_of(entry) == FileTree::Kind::File &&
           contains(files.read(entry).value_or(name), name);
  };
  const auto is_archive = [](const std::string& entry) {
    return entry.ends_with(".zip") || entry.ends_with(".egg") || entry.ends_with(".whl");
  };
  if (files.locate(name, standard_folders_).is_found() ||
      std::ranges::any_of(
          folders, [&](const auto& each) { return is_archive(each) && may_hold_it(each); })) {
    return {Answer::Unknown};
  }
  bool is_whole = true;
  folders_in(sys_value("path"), is_whole);
  return is_whole ? Search() : search_unread(name, path_users_);
}

// A package has put something that cannot be read in its place. Its own files are still its
// modules.
Importer::Search Importer::search_replaced(const std::string& name) {
  const auto package = latest_.find(parent_name(name));
  if (package == latest_.end() || package->second->failure != nullptr) {
    return {Answer::Unknown};
  }
  Location location = files.locate(name.substr(name.rfind('.') + 1), package->second->folders);
  return {location.is_found() ? Answer::Yes : Answer::Unknown, std::move(location)};
}

Importer::Search Importer::search(const std::string& name, const Value& parent) {
  in_.heap.steps += kStepsOfASearch;
  ++effects;
  const Module* package = module_behind(parent);
  Search result;
  Value path = Value::none();
  if (parent.type == Type::None) {
    result = search_top_level(name);
  } else if (package == nullptr) {
    return search_replaced(name);
  } else if (package->kind == Module::Kind::Standard) {
    result.found = standard.has_module(package->name + name.substr(name.rfind('.')));
  } else {
    const Table::Entry* entry = parent.as<Table>().find("__path__");
    path = entry != nullptr ? entry->value : in_.heap.sequence(Type::List, {});
    // An object that replaces a package takes over its folders.
    if (parent.type == Type::Instance && entry != nullptr && !path.is_known()) {
      path = in_.heap.strings(package->folders);
    }
    bool is_whole =
        package->kind == Module::Kind::Source || package->kind == Module::Kind::Namespace;
    Strings folders = folders_in(path, is_whole);
    is_whole &= entry != nullptr || (parent.type == Type::Module && !package->open);
    append(folders, is_whole ? Strings() : package->folders);
    result.location = files.locate(name.substr(name.rfind('.') + 1), folders);
    result.found = result.location.is_found() ? Answer::Yes : Answer::Unknown;
    result.found = result.found == Answer::Unknown && is_whole ? Answer::No : result.found;
  }
  if (result.found == Answer::No) {
    result = ask_finders(name, path);
  }
  // Code that copies sys.modules to aliases also copies what a finder has served.
  if (result.found == Answer::No && package != nullptr && package->name != parent_name(name)) {
    const std::string own_name = package->name + name.substr(name.rfind('.'));
    result.found = std::min(ask_finders(own_name, path).found, Answer::Unknown);
  }
  const bool may_be_there =
      result.found == Answer::No && (contains(supposed, name) || may_be_registered(name, package));
  return may_be_there ? Search{Answer::Unknown} : result;
}

std::optional<Location> Importer::find(std::string_view name) {
  if (const auto known = latest_.find(name);
      known != latest_.end() && modules_.find(name) != nullptr) {
    return Location{.source = known->second->file.empty() ? "built-in" : known->second->file,
                    .folders = known->second->folders};
  }
  const Value parent = parent_name(name).empty() ? Value::none() : import(parent_name(name));
  if (in_.raised() != nullptr || modules_.find(name) != nullptr || name.empty()) {
    return std::nullopt;
  }
  Search result = search(std::string(name), parent);
  if (result.found == Answer::Yes && !result.location.is_found()) {
    result.location.source = "built-in";
  }
  return result.found == Answer::Unknown ? std::nullopt : std::optional(result.location);
}

const Exception* Importer::execute_module(Module& module, const Location& location) {
  module.define("__package__",
                in_.heap.text(location.folders.empty() ? parent_name(module.name) : module.name));
  module.define("__spec__", make_spec(in_, module.name, location));
  module.define("__loader__", Value::of(Type::Something));
  module.define("__doc__", {});
  module.define("__cached__", {});
  module.define("__file__", module.file.empty() ? Value::none() : Value::string(module.file));
  if (!location.folders.empty()) {
    module.define("__path__", in_.heap.strings(location.folders));
  }
  if (!location.extension.empty()) {
    extensions_[module.top()].push_back(&module);
    const Value flags = sys_value("dlopenflags");
    const NativeLoad load{.name = location.extension,
                          .global = flags.is_number() && (flags.number & kGlobalLoad) != 0};
    const Lookup loaded = in_.catching("builtins.ImportError", [&] { return load_natively(load); });
    if (loaded.found == Answer::No) {
      return loaded.refusal;
    }
    module.edges.push_back({.load = loads.size() - 1, .reach = Reach::Certain});
  }
  if (const Exception* known = known_failure(module, "")) {
    return known;
  }
  if (!module.source) {
    return nullptr;
  }
  const Exception* failure = in_.run_module(module);
  if (module.is_compiled && failure != nullptr && !is_made_from_its_source(module)) {
    module.open = true;
    return nullptr;
  }
  return failure;
}

Module& Importer::add_located_module(const std::string& name, const Location& location) {
  const auto source = location.source.empty() ? nullptr : files.parse(location.source);
  Module::Kind kind = location.extension.empty() ? Module::Kind::Unread : Module::Kind::Extension;
  kind = source ? Module::Kind::Source : kind;
  Module& module = add_module(name, location.file().empty() ? Module::Kind::Namespace : kind);
  module.file = location.file();
  module.folders = location.folders;
  module.package = files.owner_of(module.file);
  module.source = source;
  module.is_compiled = source && !location.extension.empty();
  module.defers_annotations = module.is_compiled;
  if (module.kind == Module::Kind::Extension) {
    module.add_names_of(&module);
  }
  // Such a folder may hold only the stubs of a module that an extension module makes, as in cv2.
  module.open |=
      module.kind == Module::Kind::Namespace && is_in_own_extension(module.top(), name + '\0');
  return module;
}

Value Importer::load(const std::string& name, const Value& parent) {
  const auto earlier = latest_.find(name);
  const int executions = earlier != latest_.end() ? earlier->second->executions : 0;
  if (executions >= kMostExecutions) {
    link(earlier->second);
    return earlier->second->failure != nullptr ? in_.raise(earlier->second->failure)
                                               : in_.doubt_import(Type::SomeModule);
  }
  const Exception* const last_failure = executions > 0 ? earlier->second->failure : nullptr;
  Search result = search(name, parent);
  // It has taken itself out of sys.modules, to import something else under its name.
  if (executions > 0 && earlier->second->is_running &&
      result.location.file() == earlier->second->file) {
    result = search_unread(name, {earlier->second});
    result.found = std::max(result.found, Answer::Unknown);
  }
  if (result.found != Answer::Yes) {
    const Module* package = module_behind(parent);
    const Package* provider = package != nullptr ? package->package : nullptr;
    return result.found == Answer::No ? in_.raise(missing_module(name, provider))
                                      : in_.doubt_import(Type::SomeModule);
  }
  const Location& location = result.location;
  if (!location.is_found()) {
    const Module* package = module_behind(parent);
    return Value::of(
        Type::Module,
        &standard_module(package != nullptr ? package->name + name.substr(name.rfind('.')) : name));
  }
  Module& module = add_located_module(name, location);
  module.executions = executions + 1;
  if (in_.frame().run->unsure > 0) {
    unordered_packages_.insert(
        {in_.frame().run->module->top(), parent.type == Type::None ? "" : module.top()});
  }
  latest_[module.name] = &module;
  modules_.define(module.name, Value::of(Type::Module, &module));
  module.failure = execute_module(module, location);
  // An attempt that ended an earlier root may have left state behind, which no real process has.
  const auto is_fatal = [&](const Cause* cause) { return fatal_causes_.contains(cause); };
  if (module.failure != nullptr && last_failure != nullptr &&
      std::ranges::any_of(last_failure->causes, is_fatal)) {
    module.failure = last_failure;
  }
  link(&module);
  if (module.failure != nullptr) {
    in_.heap.erase(modules_, Value::string(module.name));
    return in_.raise(module.failure);
  }
  apply_stand_ins(module);
  const Table::Entry* entry = modules_.find(name);
  const Value value = entry != nullptr ? entry->value : Value::of(Type::SomeModule);
  if (value.type == Type::Instance) {
    replaced_.try_emplace(value.object, &module);
    value.as<Instance>().replaces_module = true;
  }
  if (parent.type >= Type::Instance) {
    in_.heap.set(parent.as<Table>(),
                 Value::string(std::string_view(module.name).substr(name.rfind('.') + 1)), value);
  }
  return value;
}

Value Importer::import(std::string_view name) {
  const Table::Entry* replacement = builtins_->find("__import__");
  if (in_.raised() != nullptr || name.empty() || name.size() > kLongestModuleName ||
      (replacement != nullptr && replacement->value.type != Type::Library)) {
    return in_.doubt_import(Type::SomeModule);
  }
  const Table::Entry* entry = modules_.find(name);
  if (entry == nullptr) {
    const Value parent = parent_name(name).empty() ? Value::none() : import(parent_name(name));
    if (in_.raised() != nullptr) {
      return {};
    }
    entry = modules_.find(name);
    if (entry == nullptr) {
      return load(std::string(name), parent);
    }
  }
  const Value value = entry->value;
  ++effects;
  if (entry->present != Answer::Yes) {
    in_.doubt_import();
  }
  for (std::string_view each = name; !each.empty(); each = parent_name(each)) {
    const auto known = latest_.find(each);
    if (known == latest_.end() || known->second->is_running) {
      continue;
    }
    // A module outlives a package that fails, if the import that loaded it was really made.
    if (known->second->failure == nullptr) {
      link(known->second);
    } else if (value.type != Type::Module || !value.as<Module>().is_surely_loaded) {
      in_.may_raise(known->second->failure);
    }
  }
  if (value.type == Type::None) {
    return in_.raise("builtins.ModuleNotFoundError");
  }
  return value.is_known() ? value : in_.doubt_import(Type::SomeModule);
}

}  // namespace sw::check::model
