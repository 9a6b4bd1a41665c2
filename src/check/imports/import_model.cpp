// Imports the roots in one interpreter, in their order, and puts what it saw into plain data. A
// module is executed once, by whichever path comes to it first. So how surely a root reaches it is
// worked out afterwards, from the edges that each execution has left.

#include "check/imports/import_model.hpp"

#include <algorithm>
#include <deque>
#include <unordered_map>

#include "check/imports/model/interpreter.hpp"
#include "check/imports/stored_model.hpp"

namespace sw::check {
namespace {

using model::Module;
using model::Site;

std::vector<ImportStep> steps_of(const std::vector<Site>& sites) {
  std::vector<ImportStep> steps;
  for (const Site& site : sites) {
    if (!steps.empty() && !site.is_in_function) {
      steps.back().imports = site.module->name;
    }
    steps.push_back({site.module->file, static_cast<int>(site.line)});
  }
  return steps;
}

// Goes through the edges that are at least as sure as one Reach, nearest modules first.
class ReachSearch {
 public:
  explicit ReachSearch(ImportModel& result) : result_(result) {}

  void search(const Module& command, const std::string& root, Reach level) {
    for (std::deque<const Module*> pending = {&command}; !pending.empty(); pending.pop_front()) {
      const Module* from = pending.front();
      for (const Module::Edge& edge : from->edges) {
        if (edge.reach < level) {
          continue;
        }
        if (edge.module == nullptr) {
          reach_load(result_.loads[edge.load], edge, *from, root, level);
        } else if (seen_.emplace(edge.module, level).second) {
          ways_.try_emplace(edge.module, from, &edge);
          result_.files.try_emplace(edge.module->file, level);
          pending.push_back(edge.module);
        }
      }
    }
  }

 private:
  static void add_sites(const Module::Edge& edge, std::vector<Site>& sites) {
    if (edge.site.is_in_function) {
      sites.push_back(edge.site);
    }
    if (edge.site.module != nullptr && edge.statement.module->source) {
      sites.push_back(edge.site.is_in_function ? edge.statement : edge.site);
    }
  }

  void reach_load(NativeLoad& load, const Module::Edge& edge, const Module& from,
                  const std::string& root, Reach level) {
    if (load.reach != Reach::Never) {
      return;
    }
    std::vector<Site> sites;
    add_sites(edge, sites);
    for (auto way = ways_.find(&from); way != ways_.end(); way = ways_.find(way->second.first)) {
      add_sites(*way->second.second, sites);
    }
    std::ranges::reverse(sites);
    load.reach = level;
    load.root = root;
    load.chain = steps_of(sites);
    if (!load.chain.empty()) {
      load.chain.back().imports = edge.site.module == nullptr ? from.name : load.name;
    }
  }

  ImportModel& result_;
  std::set<std::pair<const Module*, Reach>> seen_;
  std::unordered_map<const Module*, std::pair<const Module*, const Module::Edge*>> ways_;
};

ImportCause plain_cause(const model::Cause& cause, model::StandardLibrary& standard) {
  return {.kind = cause.kind,
          .module = cause.module,
          .name = cause.name,
          .consumer = cause.consumer,
          .provider = cause.provider,
          .blames_python = cause.blames_python,
          .pythons = cause.blames_python ? standard.versions_with(cause.module, cause.name) : "",
          .exception = cause.exception,
          .chain = steps_of(cause.chain),
          .cure = cause.cure};
}

void add_failure(ImportModel& result, const Root& root, const model::Exception& exception,
                 model::StandardLibrary& standard) {
  ImportFailure failure{root};
  bool is_native = false;
  for (const model::Cause* cause : exception.causes) {
    if (cause->load) {
      result.loads[*cause->load].stops_root = is_native = true;
    } else {
      failure.causes.push_back(plain_cause(*cause, standard));
    }
  }
  if (!exception.causes.empty()) {
    result.failed_roots.push_back(root.name);
  }
  if (!is_native && !failure.causes.empty()) {
    result.failures.push_back(std::move(failure));
  }
}

// What a root reaches has been judged with that root, and so has a package that fails as a whole.
void add_optional_failure(ImportModel& result, const Root& root, const model::Exception& exception,
                          model::StandardLibrary& standard) {
  if (result.reach_of(root.file) != Reach::Never ||
      contains(result.failed_roots, split(root.name, '.').front())) {
    return;
  }
  ImportFailure failure{root};
  for (const model::Cause* cause : exception.causes) {
    if (!cause->load) {
      failure.causes.push_back(plain_cause(*cause, standard));
    }
  }
  if (!failure.causes.empty()) {
    result.optional_failures.push_back(std::move(failure));
  }
}

// One for each root.
std::vector<const Module*> import_all(model::Interpreter& interpreter,
                                      const std::vector<Root>& roots) {
  interpreter.importer.start();
  std::vector<const Module*> commands;
  commands.reserve(roots.size());
  for (const Root& root : roots) {
    commands.push_back(&interpreter.importer.import_root(root));
  }
  return commands;
}

// Whether it will be left when the earlier failure is cured, which may change either of its
// packages.
bool is_independent_of(const ImportCause& later, const ImportCause& earlier) {
  if (later.provider != nullptr &&
      (later.provider == earlier.provider || later.provider == earlier.consumer)) {
    return false;
  }
  if (earlier.provider != nullptr) {
    return later.consumer != earlier.provider;
  }
  return split(later.module, '.').front() != split(earlier.module, '.').front();
}

// Python stops at a root's first failure. To find the next, the roots are imported again as if what
// is missing were there.
void add_further_failures(const Installation& installation, const NativeHook& hook,
                          std::vector<ImportFailure>& failures) {
  constexpr int kMostRounds = 3;
  std::vector<ImportFailure> latest = failures;
  Strings supposed;
  for (int round = 0; round < kMostRounds; ++round) {
    std::vector<Root> roots;
    for (const auto& [root, causes] : latest) {
      const ImportCause& cause = causes.front();
      const bool is_missing =
          cause.kind == ImportCause::Kind::MissingModule ||
          (cause.kind == ImportCause::Kind::MissingName && cause.provider != nullptr);
      if (causes.size() == 1 && is_missing && !cause.chain.empty()) {
        roots.push_back(root);
        supposed.push_back(cause.dotted_name());
      }
    }
    if (roots.empty()) {
      return;
    }
    model::Interpreter interpreter(installation, hook);
    interpreter.importer.supposed = supposed;
    const std::vector<const Module*> commands = import_all(interpreter, roots);
    ImportModel next{.loads = std::move(interpreter.importer.loads)};
    for (std::size_t i = 0; i < roots.size(); ++i) {
      if (commands[i]->failure != nullptr) {
        add_failure(next, roots[i], *commands[i]->failure, interpreter.importer.standard);
      }
    }
    latest = std::move(next.failures);
    std::erase_if(latest, [&](const ImportFailure& failure) {
      return contains(supposed, failure.causes.front().dotted_name());
    });
    for (const ImportFailure& failure : latest) {
      if (std::ranges::all_of(failures, [&](const ImportFailure& earlier) {
            return is_independent_of(failure.causes.front(), earlier.causes.front());
          })) {
        failures.push_back(failure);
      }
    }
  }
}

}  // namespace

Code ImportCause::code() const {
  if (kind == Kind::Refusal) {
    return {"version-conflict", Topic::PythonCode};
  }
  return {kind == Kind::MissingName ? "missing-name" : "missing-module", Topic::PythonCode};
}

Reach ImportModel::reach_of(const std::string& file) const {
  const auto known = files.find(file);
  return known != files.end() ? known->second : Reach::Never;
}

ImportModel model_imports(const Installation& installation, const std::vector<Root>& roots,
                          const NativeHook& hook) {
  if (roots.empty() || !installation.layout.python_version) {
    return {};
  }
  const StoredModel stored(installation, roots);
  if (auto earlier = stored.find(hook)) {
    return std::move(*earlier);
  }
  model::Interpreter interpreter(installation, hook);
  const std::vector<const Module*> commands = import_all(interpreter, roots);
  ImportModel result{.loads = std::move(interpreter.importer.loads)};
  ReachSearch reach(result);
  for (const Reach level : {Reach::Certain, Reach::Guarded, Reach::Possible}) {
    for (std::size_t i = 0; i < roots.size() && !roots[i].is_optional; ++i) {
      reach.search(*commands[i], roots[i].name, level);
    }
  }
  result.files.erase("");
  for (std::size_t i = 0; i < roots.size(); ++i) {
    if (commands[i]->failure != nullptr) {
      const auto add = roots[i].is_optional ? add_optional_failure : add_failure;
      add(result, roots[i], *commands[i]->failure, interpreter.importer.standard);
    }
  }
  if (!installation.options.only_python_code) {
    add_further_failures(installation, hook, result.failures);
  }
  if (result.optional_failures.empty()) {
    stored.keep(result, interpreter.importer.outcomes, interpreter.importer.files.observations);
  }
  return result;
}

}  // namespace sw::check
