// importlib and its kin: imports by a computed name, probes for a module, and lazy loaders' stubs.

#include <map>

#include "check/imports/model/library/library.hpp"

namespace sw::check::model {
namespace {

// Empty if it is not known.
std::string name_to_import(Given given) {
  const Value name = given.get(0, "name");
  const Value package = given.get(1, "package");
  if (!name.is_string()) {
    return "";
  }
  return Importer::absolute_name(name.text(), package.is_string() ? package.text() : "");
}

Value import_module(Interpreter& in, Given given) {
  return in.importer.import(name_to_import(given));
}

Value import_builtin(Interpreter& in, Given given) {
  const Value name = given.get(0, "name");
  const Value level = given.get(4, "level", Value::integer(0));
  const Value wanted = given.get(3, "fromlist", Value::none());
  if (!name.is_string() || !level.is_number() || level.number > 0) {
    return Value::of(Type::SomeModule);
  }
  const Value module = in.importer.import(name.text());
  const Answer wants_leaf = in.truth(wanted);
  if (wants_leaf == Answer::Unknown && contains(name.text(), ".")) {
    return Value::of(Type::SomeModule);
  }
  return wants_leaf == Answer::Yes
             ? module
             : in.importer.import(name.text().substr(0, name.text().find('.')));
}

Value find_module_spec(Interpreter& in, Given given) {
  const std::string name = name_to_import(given);
  const auto location = in.importer.find(name);
  if (!location) {
    return {};
  }
  return location->is_found() ? make_spec(in, name, *location)
                              : in.failed_probe(in.importer.missing_module(name));
}

Value find_on_path(Interpreter& in, Given given) {
  const Value path = given.get(1, "path");
  const Items entries = path.type == Type::None
                            ? in.iterate(in.heap.strings(in.importer.search_path()))
                            : in.iterate(path);
  Strings folders;
  for (const Value& entry : entries.values) {
    if (!entry.is_string() || !given[0].is_string()) {
      return {};
    }
    folders.emplace_back(entry.text());
  }
  const std::string_view name = given[0].is_string() ? given[0].text() : "";
  const Location location = in.importer.files.locate(name.substr(name.rfind('.') + 1), folders);
  return location.is_found() ? make_spec(in, name, location) : Value::none();
}

Value spec_from_file(Interpreter& in, Given given) {
  const auto file = path_text(given.get(1, "location"));
  return file && given[0].is_string() ? make_spec(in, given[0].text(), Location::of_file(*file))
                                      : Value::of(Type::Something);
}

// An extension module is loaded as it is made. Source that is run by hand is not followed.
Value module_from_spec(Interpreter& in, Given given) {
  if (const auto file = path_text(in.look_up(given[0], "origin").value);
      !file || file->ends_with(".so")) {
    in.importer.load_natively({.name = file.value_or("")});
  }
  return Value::of(Type::SomeModule);
}

Value make_module(Interpreter& in, Given given) {
  if (!given[0].is_string()) {
    return Value::of(Type::SomeModule);
  }
  Module& module = in.importer.add_module(std::string(given[0].text()), Module::Kind::Made);
  module.package = in.frame().module->package;
  return Value::of(Type::Module, &module);
}

// The folders of a package's name all along the search path, after its own.
Value extend_path(Interpreter& in, Given given) {
  if (!given[1].is_string()) {
    return {};
  }
  const Value path = in.call(Value::library("builtins.list"), {{given[0]}});
  for (const auto& entry : in.importer.search_path()) {
    const std::string folder = path_in(entry, replace_all(given[1].text(), ".", "/"));
    if (path.is_sequence() && !in.importer.files.list(folder).empty()) {
      in.heap.insert(path.as<Sequence>(), Heap::kLongestSequence, in.heap.text(folder));
    }
  }
  return path;
}

Value declare_namespace(Interpreter& in, Given given) {
  const Value package = import_module(in, given);
  in.set_attribute(package, Value::string("__path__"),
                   extend_path(in, {{in.look_up(package, "__path__").value, given[0]}}));
  return Value::none();
}

// lazy_loader reads the stub with `ast`, and hands what it finds to its own attach().
Value attach_stub(Interpreter& in, Given given) {
  const auto file = path_text(given.get(1, "filename"));
  const auto stub =
      file ? in.importer.files.parse(file->substr(0, file->rfind('.')) + ".pyi") : nullptr;
  if (!stub) {
    return {};
  }
  Strings submodules;
  std::map<std::string_view, Strings> names;
  for (const Node& statement : stub->root().children()) {
    if (statement.kind == Syntax::If || statement.kind == Syntax::Try) {
      return {};
    }
    if (statement.kind != Syntax::ImportFrom) {
      continue;
    }
    const std::string_view from = statement[0].text().substr(1);
    for (const Node& alias : statement.children().subspan(1)) {
      (from.empty() ? submodules : names[from]).emplace_back(alias[0].text());
    }
  }
  const Value table = in.heap.table(Type::Dict);
  for (const auto& [from, listed] : names) {
    table.as<Table>().define(from, in.heap.strings(listed));
  }
  return in.call(in.look_up(in.importer.import("lazy_loader"), "attach").value,
                 {{given[0], in.heap.strings(submodules), table}});
}

// anyio reads its caller's source, and puts off the imports of the block for type checkers.
Value put_off_imports(Interpreter& in, Given /*given*/) {
  auto& hook = in.heap.make<Binding>();
  hook.function = Value::library("anyio.import_lazily");
  hook.arguments.push_back(Value::of(Type::Module, in.frame().module));
  in.heap.set(*in.frame().module, Value::string("__getattr__"), Value::of(Type::Method, &hook));
  return Value::boolean(true);
}

Value import_lazily(Interpreter& in, Given given) {
  const auto& module = given[0].as<Module>();
  const Node* from = nullptr;
  std::string_view wanted;
  walk(module.source->root(), [&](const Node& node) {
    for (std::size_t i = 1; node.kind == Syntax::ImportFrom && i < node.size; ++i) {
      if (const Node& bound = node[i][node[i][1].present() ? 1 : 0];
          given[1].is_string() && bound.text() == given[1].text()) {
        from = &node;
        wanted = node[i][0].text();
      }
    }
    return node.kind == Syntax::Block || node.kind == Syntax::If;
  });
  if (from == nullptr) {
    return {};
  }
  const std::string source = Importer::absolute_name((*from)[0].text(), module.name);
  return source == module.name ? in.importer.import(source + "." + std::string(wanted))
                               : in.get_attribute(in.importer.import(source), wanted);
}

Value add_site_folder(Interpreter& in, Given given) {
  if (const auto folder = path_text(given[0]); folder && folder->starts_with('/')) {
    in.importer.add_site_folder(normal_path(*folder));
    return Value::none();
  }
  return in.call(in.get_attribute(in.get_attribute(in.importer.import("sys"), "path"), "append"),
                 {{Value()}});
}

Value some_spec(Interpreter& in, Given given) {
  in.call_unread(given);
  return Value::of(Type::Something);
}

}  // namespace

Value make_spec(Interpreter& in, std::string_view name, const Location& location) {
  const Value spec = in.heap.instance(Value::library("importlib.machinery.ModuleSpec"));
  auto& fields = spec.as<Instance>();
  fields.define("name", in.heap.text(name));
  fields.define("parent", in.heap.text(location.folders.empty() ? parent_name(name) : name));
  fields.define("origin", location.file().empty() ? Value::none() : in.heap.text(location.file()));
  fields.define("loader", location.file().empty() ? Value() : Value::of(Type::Something));
  fields.define("submodule_search_locations",
                location.folders.empty() ? Value::none() : in.heap.strings(location.folders));
  return spec;
}

LibraryFunctions import_functions() {
  return {
      {"importlib.import_module", import_module},
      {"builtins.__import__", import_builtin},
      {"importlib.util.find_spec", find_module_spec},
      {"importlib.machinery.PathFinder.find_spec", find_on_path},
      {"importlib.machinery.all_suffixes",
       [](Interpreter& in, Given) {
         const Value suffixes = in.heap.strings({".py", ".pyc"});
         in.call(in.get_attribute(suffixes, "extend"),
                 {{library_constant(in, "importlib.machinery.EXTENSION_SUFFIXES")}});
         return suffixes;
       }},
      {"importlib.util.spec_from_file_location", spec_from_file},
      {"importlib.util.spec_from_loader", some_spec},
      {"importlib.machinery.ModuleSpec", some_spec},
      {"importlib.util.module_from_spec", module_from_spec},
      {"types.ModuleType", make_module},
      {"types.ModuleType.__init__",
       [](Interpreter& in, Given given) {
         if (given[0].type == Type::Instance) {
           in.heap.set(given[0].as<Instance>(), Value::string("__name__"), given.get(1, "name"));
         }
         return Value::none();
       }},
      {"builtins.object.__init__", [](Interpreter&, Given) { return Value::none(); }},
      {"pkgutil.extend_path", extend_path},
      {"pkg_resources.declare_namespace", declare_namespace},
      {"lazy_loader.attach_stub", attach_stub},
      {"anyio.install_lazy_importer", put_off_imports},
      {"anyio.import_lazily", import_lazily},
      {"site.addsitedir", add_site_folder},
  };
}

}  // namespace sw::check::model
