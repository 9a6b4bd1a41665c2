#include <algorithm>

#include "check/imports/model/interpreter.hpp"
#include "check/traceback/definitions.hpp"
#include "check/traceback/needs.hpp"

namespace sw::check {
namespace {

// Imports one module in an interpreter of its own, and looks into it.
class NeedJudge {
 public:
  NeedJudge(const Installation& installation, const project::TracedNeed& need)
      : installation_(installation), need_(need), in_(installation, hook_) {}

  Answer judge() {
    Answer answer = Answer::Unknown;
    in_.importer.start();
    in_.run_module(in_.importer.add_module("__main__", model::Module::Kind::Unread),
                   [&] { answer = look(); });
    return answer;
  }

  void name_provider(ImportCause& cause) {
    model::StandardLibrary& standard = in_.importer.standard;
    cause.pythons = standard.versions_with(need_.module, need_.name);
    cause.blames_python = !cause.pythons.empty() ||
                          standard.has_module(split(need_.module, '.').front()) == Answer::Yes;
    if (cause.blames_python) {
      return;
    }
    for (Strings parts = split(need_.module, '.'); !parts.empty(); parts.pop_back()) {
      if (const std::string file = locate(parts).file(); !file.empty()) {
        cause.provider = installation_.inventory.owner_of(file);
        return;
      }
    }
  }

 private:
  using Kind = project::TracedNeed::Kind;

  // By the files alone, whether or not the packages around it can be imported.
  model::Location locate(const Strings& parts) {
    model::Location location{.folders = installation_.layout.site_folders};
    append(location.folders, installation_.layout.source_folders);
    for (const auto& part : parts) {
      location = in_.importer.files.locate(part, location.folders);
    }
    return location;
  }

  Answer is_found(const std::string& module) {
    if (locate(split(module, '.')).is_found()) {
      return Answer::Yes;
    }
    const auto location = in_.importer.find(module);
    if (!location) {
      return Answer::Unknown;
    }
    return location->is_found() ? Answer::Yes : Answer::No;
  }

  Answer look() {
    const Answer has_module = is_found(need_.module);
    if (need_.kind == Kind::Module || has_module == Answer::No) {
      return has_module;
    }
    const std::string source = locate(split(need_.module, '.')).source;
    if (need_.kind == Kind::Keyword) {
      return takes_keyword(installation_, source, need_.owner, need_.name);
    }
    if (need_.kind == Kind::Member) {
      return has_member(source);
    }
    const model::Value module = in_.importer.import(need_.module);
    if (in_.raised() != nullptr) {
      return Answer::Unknown;
    }
    // `from` imports a submodule of that name, too.
    const bool is_submodule = need_.exception.starts_with("ImportError") &&
                              locate(split(need_.module + "." + need_.name, '.')).is_found();
    return is_submodule ? Answer::Yes : in_.look_up(module, need_.name).found;
  }

  // The traceback has shown that nothing else supplies it, as a `__getattr__` might.
  Answer has_member(const std::string& source) {
    if (sets_member(installation_, source, need_.owner, need_.name)) {
      return Answer::Yes;
    }
    const model::Value module = in_.importer.import(need_.module);
    if (in_.raised() != nullptr) {
      return Answer::No;
    }
    const model::Value type = in_.look_up(module, need_.owner).value;
    return in_.look_up(type, need_.name).found == Answer::Yes ? Answer::Yes : Answer::No;
  }

  const Installation& installation_;
  const project::TracedNeed& need_;
  // The other rules judge native code, so here all of it loads.
  const NativeHook hook_ = [](const NativeLoad& load) {
    return NativeOutcome{load.kind == NativeLoad::Kind::Search ? Answer::Unknown : Answer::Yes};
  };
  model::Interpreter in_;
};

ImportCause::Kind cause_kind_of(project::TracedNeed::Kind kind) {
  using Kind = project::TracedNeed::Kind;
  switch (kind) {
    case Kind::Module:
      return ImportCause::Kind::MissingModule;
    case Kind::Distribution:
      return ImportCause::Kind::MissingDistribution;
    case Kind::Name:
    case Kind::Member:
      return ImportCause::Kind::MissingName;
    default:
      return ImportCause::Kind::Refusal;
  }
}

}  // namespace

bool is_still_needed(const Installation& installation, const project::TracedNeed& need) {
  if (!need.is_in_package) {
    return true;
  }
  const auto path = installed_path(installation, need.file);
  return path && contains(installation.tree.read(*path).value_or(""), need.source);
}

const Package* consumer_of(const Installation& installation, const project::TracedNeed& need) {
  const auto path = need.is_in_package ? installed_path(installation, need.file) : std::nullopt;
  return path ? installation.inventory.owner_of(*path) : nullptr;
}

bool has_damaged(const Finding& finding, const Package* package) {
  return package != nullptr && finding.severity == Severity::Error &&
         finding.code.topic == Topic::Files && contains(finding.packages(), package->name);
}

NeedJudgement judge_need(const Installation& installation, const project::TracedNeed& need) {
  using Kind = project::TracedNeed::Kind;
  NeedJudgement judgement{
      .cause = {.kind = cause_kind_of(need.kind),
                .module = need.module,
                .name = need.owner.empty() ? need.name : need.owner + "." + need.name,
                .consumer = consumer_of(installation, need),
                .exception = need.exception}};
  ImportCause& cause = judgement.cause;
  if (!need.file.empty()) {
    const auto path = need.is_in_package ? installed_path(installation, need.file) : std::nullopt;
    cause.chain.push_back({path.value_or(need.file), static_cast<int>(need.line)});
  }
  if (need.kind == Kind::Distribution) {
    cause.module = python::normalize_name(std::exchange(cause.name, ""));
    const bool is_installed = installation.inventory.find(cause.module) != nullptr;
    judgement.is_met = is_installed ? Answer::Yes : Answer::No;
  } else if (need.kind != Kind::Library && installation.layout.python_version) {
    NeedJudge judge(installation, need);
    judgement.is_met = judge.judge();
    judge.name_provider(cause);
  }
  return judgement;
}

}  // namespace sw::check
