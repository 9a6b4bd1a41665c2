// The state that Python starts in, and the modules of the standard library, which are not read.

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <limits>

#include "check/imports/model/interpreter.hpp"
#include "check/imports/model/library/library.hpp"
#include "check/preload_file.hpp"
#include "util/error.hpp"
#include "util/fs/files.hpp"

namespace sw::check::model {
namespace {

// They tell of modules that this build of Python has and the table lacks, such as sitecustomize.
Strings standard_folders_of(const Installation& installation) {
  const PrefixLayout& layout = installation.layout;
  const std::string home =
      layout.venv_home.starts_with('/') ? folder_of(layout.venv_home) : layout.prefix;
  Strings folders;
  for (const auto& folder : installation.tree.glob(
           home, fmt::format("lib*/python{}*", layout.python_version->truncated(2).text()))) {
    append(folders, {folder, path_in(folder, "lib-dynload")});
  }
  return folders;
}

}  // namespace

void Importer::define_sys(Module& sys) {
  Heap& heap = in_.heap;
  const Value major = Value::integer(in_.python.major());
  const Value minor = Value::integer(in_.python.minor());
  const auto& release = in_.installation.layout.python_release;
  const Value patch =
      release ? Value::integer(static_cast<std::int64_t>(release->part(2))) : Value();
  const Value version = heap.sequence(
      Type::Tuple, std::array{major, minor, patch, Value::string("final"), Value::integer(0)});
  sys.define("version_info", version.because(python_reason_));
  // The patch release is taken as the last, since code compares this with a minor version's first.
  sys.define(
      "hexversion",
      Value::integer(major.number << 24 | minor.number << 16 | 0xfff0).because(python_reason_));
  sys.define("platform", Value::string("linux").because(python_reason_));
  sys.define("maxsize", Value::integer(std::numeric_limits<std::int64_t>::max()));
  sys.define("byteorder", Value::string("little"));
  sys.define("prefix", Value::string(in_.installation.layout.prefix));
  sys.define("exec_prefix", Value::string(in_.installation.layout.prefix));
  sys.define("modules", Value::of(Type::Dict, &modules_));
  sys.define("path", heap.sequence(Type::List, {}));
  sys.define("meta_path",
             heap.strings({"importlib.machinery.BuiltinImporter",
                           "importlib.machinery.FrozenImporter", "importlib.machinery.PathFinder"},
                          Type::Library));
  const Value implementation = heap.instance(Value::library("types.SimpleNamespace"));
  implementation.as<Instance>().define("name", Value::string("cpython"));
  sys.define("implementation", implementation);
}

Module& Importer::standard_module(const std::string& name) {
  if (const Table::Entry* known = modules_.find(name);
      known != nullptr && known->value.type == Type::Module) {
    return known->value.as<Module>();
  }
  Module& module = add_module(name, Module::Kind::Standard);
  // It is as old as the interpreter, whichever path imports it first.
  module.born = 0;
  modules_.define(module.name, Value::of(Type::Module, &module));
  latest_[module.name] = &module;
  return module;
}

Lookup Importer::look_up_standard(Module& module, std::string_view name) {
  const std::string dotted = module.name + "." + std::string(name);
  Value value = library_constant(in_, dotted).because(python_reason_);
  if (standard.has_module(dotted) == Answer::Yes) {
    value = Value::of(Type::Module, &standard_module(dotted));
  }
  Answer found = value.is_known() ? Answer::Yes : standard.has_name(module.name, name);
  if (found == Answer::No && !module.open && !in_.may_be_stored_somewhere(name)) {
    return {};
  }
  if (found == Answer::No) {
    return {.found = Answer::Unknown};
  }
  if (find_function(dotted) != nullptr) {
    found = Answer::Yes;
  }
  if (!value.is_known()) {
    value = in_.heap.text(dotted, Type::Library);
  }
  if (found == Answer::Yes) {
    module.define(in_.heap.text(name).text(), value);
  }
  return {found, value};
}

Value Importer::variable(const Value& name) {
  if (!name.is_string() || variables_.open) {
    return {};
  }
  if (const Table::Entry* entry = variables_.find(name.text())) {
    return entry->present == Answer::Yes ? entry->value : Value();
  }
  const auto text = files.observations.variable(std::string(name.text()));
  return (text ? in_.heap.text(*text) : Value::none()).because(variable_reason_);
}

void Importer::set_variable(const Value& name, const Value& value) {
  if (name.is_string()) {
    in_.heap.set(variables_, Value::string(name.text()), value.is_string() ? value : Value());
  }
}

// Python reports a failure of such code, and starts all the same.
void Importer::run_source(const std::string& name, const std::string& file, std::string text) {
  Module& module = add_module(name, Module::Kind::Source);
  module.file = file;
  module.package = files.owner_of(file);
  try {
    module.source = std::make_shared<python::SourceTree>(std::move(text));
  } catch (const Error&) {
    return;
  }
  in_.run_module(module);
}

void Importer::add_site_folder(const std::string& folder) {
  const auto add_to_path = [&](const std::string& entry) {
    if (const Value path = sys_value("path");
        path.type == Type::List && !contains(search_path(), entry)) {
      in_.heap.insert(path.as<Sequence>(), Heap::kLongestSequence, in_.heap.text(entry));
    }
  };
  add_to_path(folder);
  if (!site_folders_.insert(folder).second) {
    return;
  }
  for (const auto& [name, kind] : files.list(folder)) {
    // Those of setuptools' old namespace packages only do what Python now does by itself.
    // Our own loads libraries, which the loader's model knows of.
    if (!name.ends_with(".pth") || name.starts_with('.') || name.ends_with("-nspkg.pth") ||
        name == kPreloadFile) {
      continue;
    }
    const std::string file = path_in(folder, name);
    for (const auto& line : split_lines(files.read(file).value_or(""))) {
      if (line.starts_with("import ") || line.starts_with("import\t")) {
        run_source("site", file, line);
      } else if (!trim(line).empty() && !line.starts_with('#')) {
        add_to_path(normal_path(path_in(folder, trim(line))));
      }
    }
  }
}

void Importer::start() {
  const Installation& installation = in_.installation;
  python_reason_ = in_.add_reason({.kind = Reason::Kind::Python});
  variable_reason_ = in_.add_reason({.kind = Reason::Kind::Variable});
  standard_folders_ = standard_folders_of(installation);
  builtins_ = &standard_module("builtins");
  sys_ = &standard_module("sys");
  define_sys(*sys_);
  modules_.define("__main__", Value::of(Type::SomeModule));
  in_.run_module(add_module("site", Module::Kind::Unread), [&] {
    auto& path = sys_value("path").as<Sequence>();
    for (const auto& entry :
         split_words(files.observations.variable("PYTHONPATH").value_or(""), ":")) {
      path.items.push_back(in_.heap.text(absolute_path(entry).string()));
    }
    if (const auto home = files.observations.variable("HOME");
        home && !installation.layout.is_venv) {
      add_site_folder(fmt::format("{}/.local/lib/python{}/site-packages", *home,
                                  in_.python.truncated(2).text()));
    }
    for (const auto& site : installation.layout.site_folders) {
      add_site_folder(site);
    }
    import("sitecustomize");
  });
}

const Module& Importer::import_root(const Root& root) {
  if (const Value path = sys_value("path");
      !root.folder.empty() && root.folder != script_folder_ && path.type == Type::List) {
    in_.heap.insert(path.as<Sequence>(), 0, in_.heap.text(root.folder));
    script_folder_ = root.folder;
  }
  Module& command = add_module("__main__", Module::Kind::Unread);
  command.failure = in_.run_module(command, [&] {
    if (!root.is_script) {
      import(root.name);
      return;
    }
    Module& script = add_module("__main__", Module::Kind::Source);
    script.file = root.name;
    script.source = files.parse(root.name);
    link(&script);
    in_.raise(execute_module(script, {.source = root.name}));
  });
  if (command.failure != nullptr) {
    fatal_causes_.insert(command.failure->causes.begin(), command.failure->causes.end());
  }
  return command;
}

}  // namespace sw::check::model
