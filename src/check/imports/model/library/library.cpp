#include "check/imports/model/library/library.hpp"

#include <algorithm>
#include <array>
#include <unordered_map>

namespace sw::check::model {
namespace {

// The exceptions that decide imports, each with its base. Other built-in ones derive from
// Exception.
const std::unordered_map<std::string_view, std::string_view> kExceptionBases = {
    {"builtins.Exception", "builtins.BaseException"},
    {"builtins.SystemExit", "builtins.BaseException"},
    {"builtins.KeyboardInterrupt", "builtins.BaseException"},
    {"builtins.GeneratorExit", "builtins.BaseException"},
    {"builtins.StopIteration", "builtins.Exception"},
    {"builtins.ModuleNotFoundError", "builtins.ImportError"},
    {"builtins.KeyError", "builtins.LookupError"},
    {"builtins.IndexError", "builtins.LookupError"},
    {"builtins.FileNotFoundError", "builtins.OSError"},
    {"builtins.PermissionError", "builtins.OSError"},
    {"builtins.NotImplementedError", "builtins.RuntimeError"},
    {"builtins.UnboundLocalError", "builtins.NameError"},
    {"importlib.metadata.PackageNotFoundError", "builtins.ModuleNotFoundError"},
    {"pkg_resources.DistributionNotFound", "builtins.Exception"},
};

struct StandIn {
  std::string_view module;  // also as it is vendored
  std::string_view name;
  std::string_view function;
};

constexpr auto kStandIns = std::to_array<StandIn>({
    {"pandas.util.version", "Version", "packaging.Version"},
    {"pandas.util.version", "parse", "packaging.Version"},
    {"_pep440", "Version", "packaging.Version"},
    {"_pep440", "parse", "packaging.Version"},
    {"packaging.version", "Version", "packaging.Version"},
    {"packaging.version", "parse", "packaging.Version"},
    {"packaging.specifiers", "SpecifierSet", "packaging.SpecifierSet"},
    {"packaging.specifiers", "Specifier", "packaging.SpecifierSet"},
    {"packaging.requirements", "Requirement", "packaging.Requirement"},
    {"pkg_resources", "parse_version", "packaging.Version"},
    {"pkg_resources", "get_distribution", "pkg_resources.get_distribution"},
    {"pkg_resources", "DistributionNotFound", "pkg_resources.DistributionNotFound"},
    {"pkg_resources", "declare_namespace", "pkg_resources.declare_namespace"},
    {"importlib_metadata", "version", "importlib.metadata.version"},
    {"importlib_metadata", "distribution", "importlib.metadata.distribution"},
    {"importlib_metadata", "metadata", "importlib.metadata.metadata"},
    {"importlib_metadata", "packages_distributions", "importlib.metadata.packages_distributions"},
    {"importlib_metadata", "PackageNotFoundError", "importlib.metadata.PackageNotFoundError"},
    {"looseversion", "LooseVersion", "distutils.version.LooseVersion"},
    {"lib._version", "NumpyVersion", "distutils.version.LooseVersion"},
    {"torch.torch_version", "__version__", ""},
    {"lazy_loader", "attach_stub", "lazy_loader.attach_stub"},
    {"anyio._lazyimport", "install_lazy_importer", "anyio.install_lazy_importer"},
    {"attr._make", "attrs", "attrs.define"},
    {"attr._next_gen", "define", "attrs.define"},
    {"cffi", "FFI", "cffi.FFI"},
    {"_cffi_backend", "FFI", "cffi.FFI"},
    {"typing_extensions", "overload", "typing.overload"},
});

std::string_view base_of_exception(std::string_view type) {
  if (const auto known = kExceptionBases.find(type); known != kExceptionBases.end()) {
    return known->second;
  }
  const bool is_builtin =
      type.starts_with("builtins.") && (type.ends_with("Error") || type.ends_with("Warning"));
  return is_builtin ? "builtins.Exception" : "";
}

std::string_view member_prefix(const Value& object) {
  switch (object.type) {
    case Type::String:
    case Type::VersionString:
    case Type::SomeString:
      return "str";
    case Type::SomeNamespace:
      return "namespace";
    case Type::Version:
      return "Version";
    case Type::Specifier:
      return "Specifier";
    case Type::Path:
      return "Path";
    case Type::Pattern:
      return "re";
    case Type::Match:
      return "Match";
    case Type::Tuple:
      return "tuple";
    case Type::List:
      return "list";
    case Type::Set:
      return "set";
    case Type::Dict:
      return "dict";
    case Type::Library:
      return object.text();
    case Type::Instance:
      return object.as<Instance>().type.has_text() ? object.as<Instance>().type.text() : "";
    default:
      return "";
  }
}

}  // namespace

const LibraryFunction* find_function(std::string_view name) {
  static const auto kAll = [] {
    std::unordered_map<std::string_view, LibraryFunction> all;
    for (const auto list : {builtin_functions, reflection_functions, text_functions,
                            container_functions, path_functions, pattern_functions,
                            version_functions, import_functions, system_functions}) {
      for (const LibraryFunction& function : list()) {
        all.emplace(function.name, function);
      }
    }
    return all;
  }();
  const auto known = kAll.find(name);
  return known != kAll.end() ? &known->second : nullptr;
}

const LibraryFunction* find_member(const Value& object, std::string_view name) {
  return find_function(std::string(member_prefix(object)).append(".").append(name));
}

bool leaves_arguments_alone(std::string_view name) {
  static constexpr std::array<std::string_view, 13> kModules = {"builtins.",
                                                                "typing.",
                                                                "logging.",
                                                                "warnings.",
                                                                "inspect.",
                                                                "os.",
                                                                "re.",
                                                                "itertools.",
                                                                "textwrap.",
                                                                "copy.",
                                                                "json.",
                                                                "pathlib.",
                                                                "importlib.resources."};
  return name != "builtins.exec" && name != "builtins.eval" &&
         std::ranges::any_of(kModules, [&](auto module) { return name.starts_with(module); });
}

Answer is_library_subclass(std::string_view type, std::string_view wanted) {
  const auto is_exception = [](std::string_view name) {
    return name == "builtins.BaseException" || !base_of_exception(name).empty();
  };
  for (std::string_view each = type; !each.empty(); each = base_of_exception(each)) {
    if (each == wanted || wanted == "builtins.object") {
      return Answer::Yes;
    }
  }
  const bool is_settled = type == "builtins.object"
                              ? wanted.starts_with("builtins.") || is_exception(wanted)
                              : is_exception(type) && is_exception(wanted);
  // The standard library's own exceptions are no bases of the built-in ones.
  return is_settled || (is_exception(type) && !wanted.starts_with("builtins.") &&
                        (wanted.ends_with("Error") || wanted.ends_with("Exception")))
             ? Answer::No
             : Answer::Unknown;
}

void apply_stand_ins(Module& module) {
  for (const auto& [ending, name, function] : kStandIns) {
    const std::string_view own = module.name;
    if (!own.ends_with(ending) ||
        (own.size() > ending.size() &&
         !contains("._", own.substr(own.size() - ending.size() - 1, 1)))) {
      continue;
    }
    const Table::Entry* entry = module.find(name);
    if (function.empty()) {
      // torch wraps the string that it has imported in a class of its own.
      const Table::Entry* plain = module.find("internal_version");
      Value version = plain != nullptr ? plain->value : Value();
      version.type = version.is_string() ? Type::VersionString : Type::Unknown;
      module.define(name, version);
    } else if (entry != nullptr || module.kind == Module::Kind::Extension) {
      module.define(name, Value::library(function));
    }
  }
}

Value identity_function() {
  return Value::library("typing.final");
}

}  // namespace sw::check::model
