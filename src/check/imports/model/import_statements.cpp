// `import a.b`, `from a import b` and `from a import *`.

#include <algorithm>

#include "check/imports/model/interpreter.hpp"

namespace sw::check::model {

std::string Importer::absolute_name(std::string_view name, std::string_view package) {
  const std::size_t dots = std::min(name.find_first_not_of('.'), name.size());
  if (dots == 0) {
    return std::string(name);
  }
  for (std::size_t level = 1; level < dots && !package.empty(); ++level) {
    package = parent_name(package);
  }
  if (package.empty() || dots == name.size()) {
    return std::string(package);
  }
  return std::string(package).append(name.substr(dots - 1));
}

void Importer::execute(const Node& statement) {
  if (statement.kind == Syntax::ImportFrom) {
    execute_from(statement);
    return;
  }
  for (const Node& alias : statement.children()) {
    const std::string_view name = alias[0].text();
    const Value module = import(name);
    const std::size_t dot = name.rfind('.');
    if (dot == std::string_view::npos) {
      in_.bind(alias[1].present() ? alias[1].text() : name, module);
    } else if (!alias[1].present()) {
      const std::string_view top = name.substr(0, name.find('.'));
      in_.bind(top, import(top));
    } else {
      // The package may have bound something else to the submodule's name.
      const Value parent = import(name.substr(0, dot));
      const Table::Entry* entry =
          parent.type == Type::Module ? parent.as<Module>().find(name.substr(dot + 1)) : nullptr;
      in_.bind(alias[1].text(), entry != nullptr ? entry->value : module);
    }
  }
}

Value Importer::import_from(const Value& module, const std::string& module_name,
                            std::string_view name, std::string_view error) {
  const Module* behind = module_behind(module);
  const Table::Entry* entry =
      module.type >= Type::Instance ? module.as<Table>().find(name) : nullptr;
  const bool is_own =
      entry != nullptr && entry->present == Answer::Yes && entry->value.type != Type::Module;
  const Lookup lookup = in_.look_up(module, name);
  if (is_own || in_.raised() != nullptr) {
    return lookup.value;
  }
  const std::string submodule =
      (behind != nullptr ? behind->name : module_name) + "." + std::string(name);
  const bool is_it =
      lookup.value.type == Type::Module && lookup.value.as<Module>().name == submodule;
  if (lookup.found == Answer::Yes && !is_it) {
    return lookup.value;
  }
  const Table::Entry* registered = modules_.find(submodule);
  const bool exists = registered != nullptr || (behind != nullptr && has_submodule(*behind, name));
  const bool may_be_other = lookup.found == Answer::Unknown && !is_it &&
                            (entry != nullptr || module.type != Type::Module ||
                             module.as<Module>().find("__getattr__") != nullptr);
  if (exists && !may_be_other) {
    return import(submodule);
  }
  if (exists) {
    in_.possibly([&] {
      import(submodule);
      return Flow();
    });
    return in_.doubt_import(Type::SomeModule);
  }
  if (lookup.found == Answer::Unknown) {
    in_.doubt_import();
    return lookup.value;
  }
  const bool is_package = behind != nullptr && module.as<Table>().find("__path__") != nullptr;
  const Answer is_submodule = is_package ? search(submodule, module).found : Answer::No;
  const bool is_refused =
      is_submodule == Answer::Unknown && lookup.refusal != nullptr && behind->package != nullptr &&
      behind->package != in_.frame().module->package && !files.may_list(*behind->package, name);
  if (is_submodule != Answer::No && !is_refused) {
    return import(submodule);
  }
  return in_.raise_missing_name(module, name, lookup, error);
}

void Importer::import_public_names(const Module& source, Answer certainty) {
  Module& target = *in_.frame().module;
  target.open |= source.open || source.kind == Module::Kind::Made ||
                 (source.is_running && unordered_packages_.contains(source.top()));
  for (Module* extension : std::vector(source.extensions)) {
    target.add_names_of(extension);
  }
  // The source may be the target, so its entries are copied first.
  for (const auto& entry : std::vector(source.entries.begin(), source.entries.end())) {
    if (entry.present != Answer::No && entry.key.is_string() &&
        !entry.key.text().starts_with('_')) {
      in_.heap.set(target, entry.key, entry.value, std::min(entry.present, certainty));
    }
  }
}

void Importer::import_star(const Value& from, const std::string& module_name) {
  Table& target = in_.local_names();
  if (from.type != Type::Module) {
    target.open = true;
    return;
  }
  auto& source = from.as<Module>();
  if (source.kind == Module::Kind::Standard) {
    const Strings names = standard.all_names(source.name);
    std::ranges::for_each(names, [&](const auto& name) { look_up_standard(source, name); });
    import_public_names(source, Answer::Unknown);
    target.open |= names.empty();

    return;
  }
  const Table::Entry* all = source.find("__all__");
  if (all == nullptr) {
    import_public_names(source, Answer::Yes);
    return;
  }
  Items names = in_.iterate(all->value);
  names.unsure |= all->present != Answer::Yes;
  const bool has_unknown =
      all->present != Answer::Yes || !std::ranges::all_of(names.values, &Value::is_string);
  if (has_unknown) {
    import_public_names(source, Answer::Unknown);
    target.open |= source.find("__getattr__") != nullptr;
  }
  for (const Value& name : names.values) {
    if (!name.is_string() || in_.raised() != nullptr) {
      continue;
    }
    if (names.unsure || has_unknown) {
      const Table::Entry* entry = source.find(name.text());
      in_.heap.set(target, name, entry != nullptr ? entry->value : Value(), Answer::Unknown);
    } else {
      in_.bind(name.text(), import_from(from, module_name, name.text(), "builtins.AttributeError"));
    }
  }
  // A decorator that is not read may have added its function to __all__.
  for (std::size_t i = 0; source.has_unread_calls && i < source.entries.size(); ++i) {
    const Table::Entry entry = source.entries[i];
    if (entry.present != Answer::No && !entry.value.is_known() &&
        target.find(entry.key) == nullptr && entry.key.is_string() &&
        !entry.key.text().starts_with('_') &&
        std::ranges::count(source.borrowed, entry.key.text()) == 0) {
      in_.heap.set(target, entry.key, {}, Answer::Unknown);
    }
  }
}

void Importer::execute_from(const Node& statement) {
  Module& importing = *in_.frame().module;
  const Table::Entry* package = importing.find("__package__");
  const bool has_package = package != nullptr && package->value.is_string();
  const std::string name =
      absolute_name(statement[0].text(), has_package ? package->value.text() : "");
  const Value module = import(name);
  for (const Node& alias : statement.children().subspan(1)) {
    const std::string_view wanted = alias[0].text();
    if (in_.raised() != nullptr) {
      return;
    }
    importing.defers_annotations |= name == "__future__" && wanted == "annotations";
    if (wanted == "*") {
      import_star(module, name);
    } else {
      const std::string_view bound = alias[1].present() ? alias[1].text() : wanted;
      const Value value = import_from(module, name, wanted, "builtins.ImportError");
      if (!value.is_known() && in_.frame().scope == nullptr) {
        importing.borrowed.push_back(bound);
      }
      in_.bind(bound, value);
    }
  }
}

}  // namespace sw::check::model
