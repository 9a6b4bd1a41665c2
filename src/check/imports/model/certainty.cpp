// When a name or a module that the model does not have is really missing. Each rule here is a way
// in which real packages get names and modules that no reading of their import shows.

#include <algorithm>

#include "check/imports/model/interpreter.hpp"
#include "check/imports/words.hpp"
#include "python/source/tokenizer.hpp"

namespace sw::check::model {
namespace {

bool mentions(const Module& module, std::string_view word) {
  return module.source && has_word(module.source->text(), word);
}

bool quotes(const Module& module, std::string_view word) {
  return module.source && has_identifier(module.source->text(), word, [](std::string_view before) {
           return before.ends_with('"') || before.ends_with('\'');
         });
}

// As in exec("def name(): ..."), where the function that is called may be unknown.
bool defines_in_text(const Module& module, std::string_view name) {
  return module.source && has_identifier(module.source->text(), name, [](std::string_view before) {
           return before.ends_with("\"def ") || before.ends_with("'def ");
         });
}

bool declares_global(const Module& module, std::string_view name) {
  return module.source && has_identifier(module.source->text(), name, [](std::string_view before) {
           return trim(before).starts_with("global ") || trim(before) == "global";
         });
}

std::string package_around(const Module& module) {
  return module.folders.empty() ? module.name.substr(0, module.name.rfind('.')) : module.name;
}

}  // namespace

const Module* Importer::module_behind(const Value& value) const {
  if (value.type == Type::Module) {
    return &value.as<Module>();
  }
  const auto replaced =
      value.type == Type::Instance ? replaced_.find(value.object) : replaced_.end();
  return replaced != replaced_.end() ? replaced->second : nullptr;
}

bool Importer::is_mentioned_by(const Class& type, std::string_view word) {
  const auto mentions_it = [&](const Class& each) {
    in_.heap.steps += each.module->source ? each.module->source->text().size() / 1024 : 0;
    return mentions(*each.module, word);
  };
  return mentions_it(type) || std::ranges::any_of(type.ancestors, [&](const Value& base) {
           return base.type == Type::Class && mentions_it(base.as<Class>());
         });
}

// The source beside an extension module may be only a loader or a fallback, and one that uses
// Cython's own module does other things when it is compiled.
bool Importer::is_made_from_its_source(const Module& module) {
  const std::string source = module_stem(module.file) + ".py";
  const auto has_text = [&](std::string_view text) {
    return files.own_strings_have(module.file, text);
  };
  return !mentions(module, "cython") &&
         (has_text("__mypyc") ||
          (has_text("cython_runtime") && has_text(source) && !has_text(source + "x")));
}

bool Importer::has_submodule(const Module& module, std::string_view name) {
  if (module.kind == Module::Kind::Standard) {
    return standard.has_module(module.name + "." + std::string(name)) == Answer::Yes;
  }
  return files.locate(name, module.folders).is_found();
}

bool Importer::is_in_own_extension(std::string_view top, std::string_view text) {
  const auto own = extensions_.find(top);
  const auto [known, is_new] = extension_texts_.try_emplace(
      {std::string(top), std::string(text), own != extensions_.end() ? own->second.size() : 0});
  if (is_new && own != extensions_.end()) {
    known->second = std::ranges::any_of(own->second, [&](const Module* extension) {
      return files.own_strings_have(extension->file, text);
    });
  }
  return known->second;
}

// An extension module may call a function that fills the module, as NumPy's does for numpy.dtypes.
bool Importer::may_be_filled_natively(const Module& module) {
  return extensions_.contains(module.top()) &&
         std::ranges::any_of(module.entries, [&](const Table::Entry& entry) {
           if (entry.value.type != Type::Function || entry.value.as<Function>().module != &module) {
             return false;
           }
           const Node& function = *entry.value.as<Function>().node;
           const Node& body = function[function.size - 1];
           const auto fills_it = [&](std::string_view text) {
             const bool names_it = contains(text, "__name__") ||
                                   has_word(text, module.name.substr(module.name.rfind('.') + 1));
             return contains(text, "globals()[") || (contains(text, "setattr(") && names_it);
           };
           return body.kind == Syntax::SkippedBody && fills_it(body.text()) &&
                  !function[0].text().starts_with("__") &&
                  is_in_own_extension(module.top(), function[0].text());
         });
}

// Compiled code may look a module up by its name and add to it, as torch's does for torch.cuda.
bool Importer::may_be_set_natively(const Module& module, std::string_view name) {
  const auto own = extensions_.find(module.top());
  return own != extensions_.end() && module.name != module.top() &&
         std::ranges::any_of(own->second, [&](const Module* extension) {
           return files.stub_words_of(extension->file).contains(std::string(name)) &&
                  files.binary_has_text(extension->file, module.name + '\0');
         });
}

// An extension module may add to another package's module, as numpy-quaternion adds its functions
// to numpy. Cython's have the strings of all the names that they only read, and so tell nothing.
bool Importer::may_be_added_by_user(const Module& module, std::string_view name) {
  const auto own = extensions_.find(in_.frame().module->top());
  return own != extensions_.end() && module.package != in_.frame().module->package &&
         std::ranges::any_of(own->second, [&](const Module* extension) {
           const auto has = [&](const std::string& text) {
             return files.own_strings_have(extension->file, text + '\0');
           };
           return has(std::string(name)) && has(module.name) &&
                  !files.own_strings_have(extension->file, "cython_runtime");
         });
}

// A module whose names cannot all be read may have a stub. That has gaps, mostly for names that are
// computed. So the name, and what is left of it without its first or last part, have to be unknown
// to the whole package too.
bool Importer::is_unheard_of(const Module& module, std::string_view name) {
  if (module.kind != Module::Kind::Source || module.package == nullptr || name.starts_with('_') ||
      module.package == in_.frame().module->package || !files.has_own_stub(module.file) ||
      files.stub_words_of(module.file).contains(std::string(name)) || mentions(module, name)) {
    return false;
  }
  const std::array parts = {name, name.substr(0, name.find_last_not_of("0123456789_") + 1),
                            name.substr(0, name.rfind('_')), name.substr(name.find('_') + 1)};
  if (std::ranges::any_of(parts, [&](std::string_view part) {
        return is_in_own_extension(module.top(), std::string(part) + '\0') ||
               files.may_list(*module.package, part);
      })) {
    return false;
  }
  // An extension module may be a shell around a shared library, as those of jaxlib are.
  const auto own = extensions_.find(module.top());
  return own == extensions_.end() || std::ranges::none_of(own->second, [&](const Module* each) {
           return files.binary_has_text(each->file, std::string(name) + '\0');
         });
}

bool Importer::may_gain(const Module& module, std::string_view name) {
  const Frame& frame = in_.frame();
  in_.heap.steps += module.source ? module.source->text().size() / 1024 : 0;
  // Unread code, such as an extension module, may have imported a submodule.
  if (in_.may_be_stored_somewhere(name) || has_submodule(module, name) ||
      (in_.last_unread_call > module.born && declares_global(module, name)) ||
      (module.has_unread_calls && defines_in_text(module, name))) {
    return true;
  }
  if (module.is_running && &module != frame.module && unordered_packages_.contains(module.top())) {
    return true;
  }
  if ((module.is_compiled && files.binary_has_text(module.file, name)) ||
      may_be_filled_natively(module) || may_be_set_natively(module, name) ||
      may_be_added_by_user(module, name)) {
    return true;
  }
  // A release agrees with itself, unless the name is defined under some condition.
  const bool is_own = module.package != nullptr && module.package == frame.module->package;
  const bool has_unread_code = module.has_unread_calls || extensions_.contains(module.top());
  return is_own && has_unread_code && &module != frame.module && !mentions(module, name);
}

// An extension module's names are among its strings, unless it computes or forwards them. Then only
// its stub can tell. Stubs have gaps, so they never count alone.
bool Importer::may_have_natively(const Module& extension, std::string_view name) {
  const auto has_text = [&](std::string_view text) {
    return files.binary_has_text(extension.file, text);
  };
  // A number at the end is often counted, as in uint1 to uint7.
  std::string_view stem = name.substr(0, name.find_last_not_of("0123456789_") + 1);
  stem.remove_prefix(stem.starts_with('_') ? 1 : 0);
  const auto& stubs = files.stub_words_of(extension.file);
  if (stubs.contains(std::string(name)) || has_text(stem)) {
    return true;
  }
  if (!stubs.empty()) {
    return false;
  }
  // Cython names each function with its module, and says when it has compressed its strings.
  const std::string own_hook = module_stem(extension.file) + ".__getattr__";
  const bool is_cython = files.own_strings_have(extension.file, "cython_runtime");
  return std::ranges::any_of(is_cython ? Strings{own_hook, "import *", "import-*", "import_star"}
                                       : Strings{"__getattr__", "import *", "decompress", "_cffi_"},
                             has_text);
}

bool Importer::can_miss(const Module& module, std::string_view name) {
  if (module.may_have_others() && module.package != nullptr && module.package->version) {
    const auto since =
        facts.removed_in(module.package->name, module.name + "." + std::string(name));
    if (since && *module.package->version >= *since) {
      return !in_.may_be_stored_somewhere(name);
    }
  }
  if (module.open && !is_unheard_of(module, name)) {
    return false;
  }
  if (!module.has_native_names) {
    return module.kind != Module::Kind::Made && !may_gain(module, name);
  }
  if (module.package == in_.frame().module->package || name.starts_with("__")) {
    return false;
  }
  const auto [known, is_new] = native_misses_.try_emplace({&module, std::string(name)});
  if (is_new) {
    known->second = std::ranges::none_of(module.extensions, [&](const Module* extension) {
      return may_have_natively(*extension, name);
    });
  }
  return known->second && !may_gain(module, name);
}

void Importer::note_use_of(std::string_view name_in_sys) {
  const Frame& frame = in_.frame();
  std::set<const Module*>* users = nullptr;
  if (name_in_sys == "path") {
    users = &path_users_;
  } else if (name_in_sys == "meta_path") {
    users = &finder_users_;
  } else if (name_in_sys == "path_hooks") {
    users = &registrars_;
  }
  if (users != nullptr) {
    ++effects;
    users->insert({frame.module, frame.run->module});
  }
}

// Whether importing this name can give no other module, as with an alias such as
// requests.packages.urllib3.
bool Importer::is_only_module_named(std::string_view name, const Value& module) {
  const std::size_t dot = name.rfind('.');
  const Table::Entry* parent = dot != name.npos ? modules_.find(name.substr(0, dot)) : nullptr;
  if (module.type != Type::Module || module.as<Module>().file.empty() || dot == name.npos) {
    return false;
  }
  // An alias may be registered before that of its package.
  if (parent == nullptr) {
    return is_only_module_named(name.substr(0, dot), module);
  }
  if (parent->value.type != Type::Module) {
    return false;
  }
  const Location own = files.locate(name.substr(dot + 1), parent->value.as<Module>().folders);
  return !own.is_found() || own.file() == module.as<Module>().file;
}

// A module that cannot be imported is not in sys.modules, whatever unread code has done.
Answer Importer::has_item(const Table& table, const Value& key) {
  const Answer has = table.has(key);
  if (&table != &modules_ || !key.is_string() || table.find(key) != nullptr ||
      finders_being_asked_ > 0) {
    return has;
  }
  const std::string top(key.text().substr(0, key.text().find('.')));
  const bool is_absent = python::is_identifier(top) && !top.starts_with('_') &&
                         modules_.find(top) == nullptr &&
                         search(top, Value::none()).found == Answer::No;
  return is_absent ? Answer::No : has;
}

void Importer::set_item(Table& table, const Value& key, const Value& value, Answer present) {
  if (&table != &modules_) {
    effects += table.is_namespace ? 1 : 0;
    in_.heap.set(table, key, value, present);
    return;
  }
  ++effects;
  const std::string_view start =
      key.type == Type::SomeString ? key.text().substr(0, key.text().find("...")) : "";
  if (contains(start, ".")) {
    registered_prefixes_.emplace(start);
    return;
  }
  if (!key.is_string()) {
    registrars_.insert({in_.frame().module, in_.frame().run->module});
    return;
  }
  // A stand-in that is only perhaps there must not hide the real module.
  const bool is_sure = present == Answer::Yes && in_.frame().run->unsure == 0;
  const Table::Entry* old = modules_.find(key);
  const bool stays = old != nullptr && is_same(old->value, value);
  if (!is_sure && (old == nullptr || (stays && old->present != Answer::Yes)) &&
      is_only_module_named(key.text(), value)) {
    in_.heap.set(modules_, key, value, Answer::Unknown);
    return;
  }
  modules_.define(key.text(), is_sure || stays ? value : Value::of(Type::SomeModule));
}

void Importer::erase_item(Table& table, const Value& key) {
  if (&table != &modules_ || in_.frame().run->unsure == 0) {
    in_.heap.erase(table, key);
  }
}

Importer::Search Importer::search_unread(const std::string& name,
                                         const std::set<const Module*>& suspects) {
  const std::string_view top = std::string_view(name).substr(0, name.find('.'));
  Search result;
  std::set<const Package*> searched;
  for (const Module* suspect : suspects) {
    in_.heap.steps += suspect->source ? suspect->source->text().size() / 1024 : 0;
    // A script may know of any folder, and so may code that imports right after its own change.
    if (suspect->package == nullptr || suspect == in_.frame().module ||
        (name + ".").starts_with(package_around(*suspect) + ".") ||
        (name == top && suspect->top() == top) || quotes(*suspect, top)) {
      result.found = Answer::Unknown;
    }
    if (top != name || suspect->package == nullptr || !searched.insert(suspect->package).second) {
      continue;
    }
    in_.heap.steps += suspect->package->sources.size() / 8;
    const Location vendored = files.locate_within(*suspect->package, name);
    if (vendored.is_found() && !vendored.extension.empty() &&
        suspect->package == in_.frame().module->package) {
      return {Answer::Yes, vendored};
    }
    result.found = vendored.is_found() ? Answer::Unknown : result.found;
  }
  return result;
}

bool Importer::may_be_registered(const std::string& name, const Module* parent) {
  // An extension module may add submodules to the package that takes its names.
  if (parent != nullptr && std::ranges::any_of(parent->extensions, [&](const Module* extension) {
        return files.own_strings_have(extension->file, name.substr(name.rfind('.') + 1));
      })) {
    return true;
  }
  const std::string_view top = std::string_view(name).substr(0, name.find('.'));
  // An alias of another package has only what that package has.
  const auto own = latest_.find(top);
  const bool is_in_alias = parent != nullptr && parent->package != nullptr &&
                           own != latest_.end() && own->second->package != nullptr &&
                           own->second->package != parent->package;
  if (is_in_alias && parent->kind == Module::Kind::Source && !registered_prefixes_.empty()) {
    return is_in_own_extension(parent->top(), name + '\0');
  }
  const auto starts_it = [&](const std::string& prefix) {
    return (name + ".").starts_with(prefix);
  };
  return std::ranges::any_of(registered_prefixes_, starts_it) ||
         is_in_own_extension(top, name + '\0') ||
         std::ranges::any_of(registrars_, [&](const Module* registrar) {
           // For other packages, it is taken to fill only the package that it lies in.
           const bool serves_it = registrar->package == in_.frame().module->package
                                      ? registrar->top() == top
                                      : name.starts_with(package_around(*registrar) + ".");
           return serves_it || registrar == in_.frame().module || quotes(*registrar, name);
         });
}

}  // namespace sw::check::model
