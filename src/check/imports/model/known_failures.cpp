// The catalog's `imports.failures`: what compiled code does to an import, which no reading shows.

#include <algorithm>

#include "check/imports/model/interpreter.hpp"

namespace sw::check::model {

bool Importer::holds_for(const ImportFacts::Failure& failure, const Module& module) const {
  const auto is_of = [](const Package* package, const python::Specifier& versions) {
    return package != nullptr && package->version && versions.admits(*package->version);
  };
  return failure.module == module.name && is_of(module.package, failure.versions) &&
         (!failure.together || is_of(in_.installation.inventory.find(failure.together->name),
                                     failure.together->specifier));
}

const Exception* Importer::known_failure(const Module& module, std::string_view function) {
  const auto failure = std::ranges::find_if(facts.failures, [&](const ImportFacts::Failure& each) {
    return each.call == function && holds_for(each, module);
  });
  if (failure == facts.failures.end()) {
    return nullptr;
  }
  Cause cause{.provider = module.package, .cure = failure->cure};
  // A call is at odds with the module's package, and an import with the package beside it.
  if (failure->together) {
    cause.consumer = module.package;
    cause.provider = in_.installation.inventory.find(failure->together->name);
  } else {
    cause.consumer = in_.frame().run->module->package;
  }
  return in_.make_exception(in_.heap.text("builtins." + failure->exception).text(),
                            failure->message, std::move(cause));
}

}  // namespace sw::check::model
