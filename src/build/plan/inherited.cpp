#include "build/plan/inherited.hpp"

#include <fmt/format.h>

#include <set>

#include "build/plan/variables.hpp"
#include "util/fs/files.hpp"
#include "util/process/process.hpp"

namespace sw::build {
namespace {

const std::string kDebugVariable = "DEBUG";
const std::string kAbiVariable = "_GLIBCXX_USE_CXX11_ABI";
const Strings kGpuListVariables = {"TORCH_CUDA_ARCH_LIST", "TF_CUDA_COMPUTE_CAPABILITIES"};

// "8.0", "9.0+PTX", "Hopper", "sm_80" or "compute_90", which for TensorFlow means both kinds.
void add_listed_code(std::set<gpu::GpuCode>& code, const std::string& word,
                     const catalog::Catalog& catalog) {
  const std::string name = replace_all(to_lower(word), "+ptx", "");
  std::vector<gpu::Capability> capabilities;
  for (const auto& [capability, facts] : catalog.nvidia().capabilities()) {
    if (to_lower(facts.architecture) == name && !facts.embedded) {
      capabilities.push_back(capability);
    }
  }
  const char suffix = capabilities.empty() && matches_glob("*[0-9][af]", name) ? name.back() : '\0';
  if (capabilities.empty()) {
    capabilities.push_back(gpu::Capability::parse(name));
  }
  for (const gpu::Capability capability : capabilities) {
    code.insert({capability, suffix});
  }
  if (name.size() != word.size() || name.starts_with("compute_")) {
    code.insert({capabilities.back(), suffix, true});
  }
}

// The variables that the build gets from its recipe, or with its toolkit.
Strings variables_of_recipe(const PlannedBuild& build) {
  Strings names;
  for (const Variables& table : build.recipe_variables()) {
    for (const auto& [name, value] : table) {
      names.push_back(name);
    }
  }
  if (build.with_cuda) {
    append(names, {"CUDAARCHS", "CUDAHOSTCXX"});
  }
  return names;
}

// Values are not shown, since flags may hold anything.
Strings notes_on_variables(const PlannedBuild& build, const Strings& names,
                           const catalog::Catalog& catalog) {
  const VariableRules rules(catalog);
  const Variables selected = rules.select(names);
  Strings notes;
  for (const auto& name : names) {
    if (selected.contains(name)) {
      notes.push_back(
          fmt::format("passing {} from the environment to the build of {}", name, build.name()));
    } else if (get_variable(name) && !rules.is_never_passed(name)) {
      notes.push_back(
          fmt::format("the build of {1} does not get {0}, which may be a secret; "
                      "--pass-env {0} lets it through",
                      name, build.name()));
    }
  }
  return notes;
}

}  // namespace

Strings variables_that_shape_builds() {
  return concatenated({kDebugVariable, kAbiVariable}, kGpuListVariables);
}

std::optional<std::string> InheritedSettings::take(const std::string& variable, bool is_overruled) {
  auto value = get_variable(variable);
  if (value) {
    add_once(setting_notes_,
             is_overruled
                 ? fmt::format("ignoring {}={}, which the target, the manifest or a flag outranks",
                               variable, *value)
                 : fmt::format("using {}={} from the environment", variable, *value));
  }
  return is_overruled ? std::nullopt : value;
}

std::optional<bool> InheritedSettings::take_switch(const std::string& variable,
                                                   std::optional<bool> stated) {
  const auto value = take(variable, stated.has_value());
  return value ? !contains({"0", "off", "no", "false", "n"}, to_lower(trim(*value))) : stated;
}

bool InheritedSettings::debug(std::optional<bool> stated) {
  return take_switch(kDebugVariable, stated).value_or(false);
}

std::optional<bool> InheritedSettings::cxx11_abi(std::optional<bool> stated) {
  return take_switch(kAbiVariable, stated);
}

std::optional<unsigned> InheritedSettings::jobs(std::optional<unsigned> stated) {
  const auto value = take("MAX_JOBS", stated.has_value());
  if (value && parse_number(trim(*value)).value_or(0) == 0) {
    throw bad_input(fmt::format("MAX_JOBS is `{}`, which is not a number of jobs", *value),
                    "set it to 1 or more, or unset it");
  }
  return value ? static_cast<unsigned>(*parse_number(trim(*value))) : stated;
}

std::vector<gpu::GpuCode> InheritedSettings::gpu_code(
    const std::optional<std::vector<gpu::Gpu>>& stated, const catalog::Catalog& catalog) {
  std::set<gpu::GpuCode> code;
  for (const auto& gpu : stated.value_or(std::vector<gpu::Gpu>())) {
    code.insert({gpu.capability});
  }
  for (const auto& variable : kGpuListVariables) {
    for (const auto& word :
         split_words(take(variable, stated || !code.empty()).value_or(""), " ;,\"'")) {
      try {
        add_listed_code(code, word, catalog);
      } catch (const Error& cause) {
        throw cause.within(variable);
      }
    }
  }
  return {code.begin(), code.end()};
}

Strings InheritedSettings::compiler(const std::string& variable) {
  const std::string value = take(variable, false).value_or("");
  Strings words = fs::is_regular_file(value) ? Strings{value} : split_words(value);
  if (words.size() > 1 && words[0].ends_with("ccache")) {
    words.erase(words.begin());
  }
  return words;
}

void InheritedSettings::pass_variables(PlannedBuild& build, const Strings& asked_for,
                                       const catalog::Catalog& catalog) {
  const VariableRules rules(catalog);
  Strings& patterns = build.variable_patterns = rules.usual();
  append(patterns, rules.of_package(build.name()));
  append(patterns, variables_named_by(build.source->traits.folder));
  if (build.toolchain.compiler) {
    append(patterns, rules.search_paths());
  }
  if (build.toolchain.compiler && !build.locked.is_native) {
    append(patterns, rules.toolkit());
  }
  for (const auto& name : concatenated(build.recipe.pass_env, asked_for)) {
    if (const auto value = get_variable(name)) {
      build.passed_variables[name] = *value;
    }
  }
  const Strings overruled = variables_of_recipe(build);
  const Variables selected = rules.select(patterns);
  Strings wanted;
  Strings& notes = variable_notes_[build.name()] = {};
  for (const auto& [name, value] : all_variables()) {
    // The variables that name a toolkit have had their say in choosing it.
    if (value.empty() || build.passed_variables.contains(name) ||
        (build.toolchain.cuda && matches_any_glob(rules.toolkit(), name))) {
      continue;
    }
    if (contains(overruled, name) && !contains(kGpuListVariables, name)) {
      notes.push_back(
          fmt::format("ignoring {0}, which the build of {1} sets itself; --pass-env {0} "
                      "lets yours through",
                      name, build.name()));
    } else if (matches_any_glob(patterns, name)) {
      wanted.push_back(name);
      if (selected.contains(name)) {
        build.passed_variables[name] = value;
      }
    }
  }
  append(notes, notes_on_variables(build, wanted, catalog));
}

void InheritedSettings::report(const PlannedBuild& build) const {
  for (const auto& note : concatenated(setting_notes_, variable_notes_.at(build.name()))) {
    reporter_.note(note);
  }
}

void InheritedSettings::report_asked_variables(const PlannedBuild& build, const Strings& names,
                                               const catalog::Catalog& catalog) const {
  for (const auto& note : notes_on_variables(build, names, catalog)) {
    reporter_.note(note);
  }
}

std::optional<std::vector<gpu::Gpu>> gpus_of(const std::vector<gpu::GpuCode>& code,
                                             const catalog::Catalog& catalog) {
  std::vector<gpu::Gpu> gpus;
  for (const auto& each : code) {
    if (!each.ptx) {
      gpus.push_back(catalog.find_gpu(each.capability.sm()));
    }
  }
  return gpus.empty() ? std::nullopt : std::optional(gpus);
}

std::string torch_arch_list(const std::vector<gpu::GpuCode>& code) {
  Strings entries;
  for (const auto& each : code) {
    if (each.ptx) {
      entries.back() += "+PTX";
    } else {
      entries.push_back(each.capability.text() +
                        (each.suffix != 0 ? std::string(1, each.suffix) : ""));
    }
  }
  return join(entries, ";");
}

}  // namespace sw::build
