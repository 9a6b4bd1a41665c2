#include "check/loader/python_loads.hpp"

#include <algorithm>

namespace sw::check {
namespace {

// Code for several systems tries the names that its library has on each.
bool is_for_another_system(const std::string& name) {
  return matches_any_glob({"*.dll", "*.dll.*", "*.dylib", "*.dylib.*", "*.framework*"}, name);
}

// The rule for modified files reports that.
bool was_deleted(const Attempt& attempt) {
  return attempt.result.scope.front()->binary == nullptr &&
         std::ranges::count(attempt.package->record, attempt.file, &python::RecordEntry::path) != 0;
}

// Whether one call of a helper tried both, and so took the first for another name of the second.
bool is_alternative_to(const NativeLoad& load, const NativeLoad& last) {
  const std::size_t depth = last.chain.size();
  if (depth < 2 || load.chain.size() != depth || load.importer != last.importer) {
    return false;
  }
  const ImportStep& call = last.chain[depth - 2];
  const ImportStep& own_call = load.chain[depth - 2];
  return call.imports.empty() && own_call.file == call.file && own_call.line == call.line;
}

}  // namespace

PythonLoads::PythonLoads(const Installation& installation, ModuleLoads& loads)
    : installation_(installation), loads_(loads) {
  for (const auto& attempt : loads.attempts()) {
    if (!attempt.result.scope.empty()) {
      by_file_.try_emplace(attempt.result.scope.front()->binary, &attempt);
    }
  }
}

NativeOutcome PythonLoads::answer(const NativeLoad& load) {
  if (is_for_another_system(load.name)) {
    return {Answer::No};
  }
  if (installation_.options.only_python_code) {
    return {load.kind == NativeLoad::Kind::Extension ? Answer::Yes : Answer::Unknown};
  }
  const auto attempt = attempt_for(load);
  if (!attempt) {
    return {};
  }
  const Loaded& library = *attempt->result.scope.front();
  // A search tells only that the file is there.
  if (load.kind == NativeLoad::Kind::Search && library.is_usable()) {
    return {Answer::Yes, library.name};
  }
  // Such a module loads, and then raises as it starts.
  const OutdatedBinary* outdated = loads_.outdated(library.binary);
  if (load.kind == NativeLoad::Kind::Extension && outdated != nullptr &&
      outdated->fails_to_import) {
    return {Answer::No};
  }
  return {answer_of(*attempt)};
}

Answer PythonLoads::answer_of(const Attempt& attempt) const {
  if (attempt.result.problems.empty()) {
    return Answer::Yes;
  }
  if (matches_any_glob(attempt.package->loading.optional,
                       installation_.inventory.short_path(attempt.file))) {
    return Answer::Unknown;
  }
  // Code that we could not read may have loaded an installed library first.
  const auto is_certain = [&](const LoadProblem& problem) {
    return !problem.uncertain && (problem.kind != LoadProblem::Kind::NotFound ||
                                  installation_.inventory.copies_of(problem.object->name).empty());
  };
  return std::ranges::any_of(attempt.result.problems, is_certain) ? Answer::No : Answer::Unknown;
}

std::optional<Attempt> PythonLoads::attempt_for(const NativeLoad& load) {
  if (load.name.empty()) {
    return load.kind == NativeLoad::Kind::Search ? std::nullopt : open_unread_name(load);
  }
  if (load.kind == NativeLoad::Kind::Search) {
    return search(installation_.inventory.owner_of(load.importer), load.name);
  }
  if (contains(load.name, "/")) {
    return open_path(load);
  }
  // cffi falls back to find_library, and so takes a bare name too.
  if (!contains(load.name, ".so")) {
    return search(installation_.inventory.owner_of(load.importer), load.name);
  }
  return loads_.open_by_name(installation_.inventory.owner_of(load.importer), load.name);
}

std::optional<Attempt> PythonLoads::open_path(const NativeLoad& load) {
  const bool is_on_target =
      load.name.starts_with('/') &&
      (installation_.system.is_readable() || lies_in(load.name, installation_.layout.prefix));
  const Binary* binary = installation_.binaries.open(load.name);
  if (const auto known = by_file_.find(binary); binary != nullptr && known != by_file_.end()) {
    return *known->second;
  }
  const Package* owner = installation_.inventory.owner(binary);
  if (owner == nullptr && !is_on_target) {
    return std::nullopt;
  }
  return loads_.open_by_name(
      owner != nullptr ? owner : installation_.inventory.owner_of(load.importer), load.name);
}

// Whichever file the name stands for, the load fails if all those that the code mentions do.
std::optional<Attempt> PythonLoads::open_unread_name(const NativeLoad& load) {
  const Package* package = installation_.inventory.owner_of(load.importer);
  if (package == nullptr) {
    return std::nullopt;
  }
  std::optional<Attempt> last;
  for (const auto& file : package->natives) {
    const auto known = by_file_.find(file.binary);
    if (known == by_file_.end() || !installation_.sources.names_file(load.importer, file.path)) {
      continue;
    }
    if (answer_of(*known->second) != Answer::No) {
      return std::nullopt;
    }
    last = *known->second;
  }
  return last;
}

// ctypes.util.find_library reads the loader's cache, and then asks the linker.
Attempt PythonLoads::search(const Package* package, const std::string& stem) {
  for (const auto& soname : installation_.system.sonames_starting_with("lib" + stem + ".")) {
    if (Attempt attempt = loads_.open_by_name(package, soname);
        attempt.result.scope.front()->is_usable()) {
      return attempt;
    }
  }
  return loads_.open_by_name(package, "lib" + stem + ".so");
}

std::vector<Attempt> PythonLoads::causes_in(const ImportModel& model) {
  // Of the alternatives that one file tries, the most exact name says best what is missing.
  const auto rank = [&](const Attempt& attempt) {
    const Loaded& library = *attempt.result.scope.front();
    return std::tuple(library.binary != nullptr, !soname_version(library.name).empty(),
                      !library.name.starts_with("liblib") && !library.name.starts_with('/'));
  };
  std::map<std::pair<std::string, std::string>, Attempt> by_place;
  for (const auto& load : model.loads) {
    const auto stands_for = [&](const NativeLoad& last) {
      return last.stops_root && (&last == &load || is_alternative_to(load, last));
    };
    if (!load.fails || is_for_another_system(load.name) ||
        std::ranges::none_of(model.loads, stands_for)) {
      continue;
    }
    auto attempt = attempt_for(load);
    if (!attempt || was_deleted(*attempt)) {
      continue;
    }
    attempt->criticality = Attempt::Criticality::Required;
    attempt->stops = &load;
    const auto [known, is_new] = by_place.try_emplace({load.root, load.importer}, *attempt);
    if (!is_new && rank(*attempt) > rank(known->second)) {
      known->second = *attempt;
    }
  }
  std::vector<Attempt> causes;
  causes.reserve(by_place.size());
  for (auto& [place, attempt] : by_place) {
    causes.push_back(std::move(attempt));
  }
  return causes;
}

}  // namespace sw::check
