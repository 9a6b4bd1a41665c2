// Planning settles one question after another: the recipe, the dependencies (each planned in turn),
// CUDA and the GPUs, the C++ ABI, the build system and the tools. A recipe's `when` tables may test
// CUDA and the ABI, which depend on the recipe, so it is merged twice. The answers then become the
// inputs of the build's cache key.

#include "build/plan/planner.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "build/sdk/sdk_cache.hpp"
#include "build/toolchain/system_packages.hpp"
#include "check/check.hpp"
#include "util/hash.hpp"
#include "util/ranges.hpp"

namespace sw::build {
namespace {

const env::InstalledPackage* find_borrowed(const BuildContext& context, const std::string& name) {
  if (!context.external) {
    return nullptr;
  }
  const auto& installed = context.external->installed;
  return find_where(installed, [&](const auto& each) { return each.metadata.name == name; });
}

const PlannedBuild* built_framework(const PlannedBuild& build) {
  const auto found =
      std::ranges::find(build.built_dependencies, build.locked.extends, &PlannedBuild::name);
  return found != build.built_dependencies.end() ? *found : nullptr;
}

catalog::BuildSystem choose_build_system(const PlannedBuild& build) {
  if (build.recipe.build) {
    return *build.recipe.build;
  }
  if (build.recipe.steps) {
    return catalog::BuildSystem::Steps;
  }
  const SourceTraits& traits = build.source->traits;
  if (build.locked.is_native && traits.native_build_system) {
    return *traits.native_build_system;
  }
  if (!build.locked.is_native && traits.is_python) {
    return catalog::BuildSystem::Python;
  }
  throw bad_input(
      fmt::format("cannot tell how to build {}: its source has no {}", build.name(),
                  build.locked.is_native
                      ? "pyproject.toml, setup.py, CMakeLists.txt, Makefile or Bazel workspace"
                      : "pyproject.toml or setup.py"),
      fmt::format("check `source` under [packages.{}], or give it `steps`", build.name()));
}

Error dependency_cycle(Strings chain, const std::string& repeated) {
  chain.erase(chain.begin(), std::ranges::find(chain, repeated));
  chain.push_back(repeated);
  return bad_input(fmt::format("`depends` forms a cycle: {}", join(chain, " -> ")),
                   "take one of these out of `depends`");
}

// Nothing is run for it, so it has no source, recipe or tools.
PlannedBuild plan_sdk(const project::LockedBuild& locked, const BuildContext& context) {
  static const FetchedSource no_source;
  return {.locked = locked,
          .source = &no_source,
          .target = context.target,
          .key = SdkCache::key_of(locked, SdkCatalog(context.catalog).at(locked.package.name))};
}

python::Specifier both(const python::Specifier& first, const std::string& second) {
  return python::Specifier::parse(first.empty() ? second : first.text() + "," + second);
}

std::map<std::string, python::Specifier> tools_for(const PlannedBuild& build, bool compiles) {
  std::map<std::string, python::Specifier> tools;
  for (const auto& [name, versions] : build.recipe.tools) {
    if (!contains({"gcc", "clang", "nvcc"}, name)) {
      tools[name] = versions;
    }
  }
  const SourceTraits& traits = build.source->traits;
  if (build.is_built_with(catalog::BuildSystem::Cmake)) {
    // CUDA architectures came with 3.18.
    const python::Version oldest =
        std::max(traits.oldest_cmake.value_or(python::Version()), python::Version::of({3, 18}));
    tools["cmake"] = both(tools["cmake"], ">=" + oldest.text());
    tools["ninja"];
  } else if (build.is_built_with(catalog::BuildSystem::Make)) {
    tools["make"];
  } else if (build.is_built_with(catalog::BuildSystem::Bazel) && !tools.contains("bazel")) {
    tools["bazel"] =
        traits.bazel
            ? both({}, fmt::format(">={},<{}", traits.bazel->text(), traits.bazel->major() + 1))
            : python::Specifier();
  }
  if (build.recipe.has(&catalog::Recipe::patches)) {
    tools["patch"];
  }
  if (compiles && !build.is_editable()) {
    tools["patchelf"];
  }
  return tools;
}

// An old setup.py may import a module that its build requirements have since dropped. A project
// that rules out the releases with that module must be able to do without it.
void add_providers_of_imports(Strings& requirements, const Strings& imports,
                              const catalog::Catalog& catalog) {
  for (const auto& module : imports) {
    for (const auto& text : toolchain_texts(catalog, {"setup-imports", module})) {
      const python::Requirement provider = python::Requirement::parse(text);
      const auto rules_it_out = [&](const std::string& other) {
        const python::Requirement stated = python::Requirement::parse(other);
        return stated.name == provider.name &&
               !stated.specifier.intersection(provider.specifier).can_be_met();
      };
      if (std::ranges::none_of(requirements, rules_it_out)) {
        add_once(requirements, text);
      }
    }
  }
}

}  // namespace

void require_accepted(const project::LockedBuild& build, const catalog::Recipe& recipe,
                      const python::Version& python) {
  const std::string what = build.package.display();
  if (const Strings lines = split_lines(trim(recipe.refuse.value_or(""))); !lines.empty()) {
    throw incompatible(fmt::format("{} {}", what, lines.front()),
                       join({lines.begin() + 1, lines.end()}, "\n"));
  }
  if (recipe.python && !recipe.python->admits(python)) {
    throw incompatible(
        fmt::format("{} builds with Python {}, not {}", what, recipe.python->text(), python.text()),
        "choose another with `python` in the manifest, or with --python");
  }
  if (build.package.is_editable() && recipe.has(&catalog::Recipe::patches)) {
    throw bad_input(fmt::format("{} is editable, so it cannot have patches", what),
                    "apply them to the folder yourself");
  }
}

Error unknown_dependency(const std::string& dependent, const std::string& name,
                         const Strings& known) {
  const auto nearest = nearest_match(name, known);
  return bad_input(
      fmt::format("{} depends on {}, which is an unknown package", dependent, name),
      (nearest ? fmt::format("did you mean `{}`?\n", *nearest) : "") +
          fmt::format("give it a `source` under [packages.{}], or list it in `requires`", name));
}

std::string framework_extended_by(const std::string& name, const SourceTraits& traits,
                                  const catalog::Recipe& recipe, const catalog::Catalog& catalog) {
  for (const auto& framework : catalog.extension_frameworks()) {
    if (name != framework &&
        (contains(recipe.depends, framework) || traits.builds_with(framework))) {
      return framework;
    }
  }
  return "";
}

Strings build_requirements_of(const project::LockedBuild& build, const SourceTraits& traits,
                              const catalog::Recipe& recipe, const Strings& from_stack,
                              const catalog::Catalog& catalog) {
  const bool uses_backend =
      !build.is_native &&
      recipe.build.value_or(catalog::BuildSystem::Python) == catalog::BuildSystem::Python &&
      !recipe.steps;
  Strings requirements = uses_backend ? traits.build_requires : Strings();
  append(requirements, recipe.build_requires);
  if (uses_backend) {
    add_providers_of_imports(requirements, traits.imports, catalog);
  }
  std::erase_if(requirements, [&](const auto& text) {
    return contains(from_stack, python::Requirement::parse(text).name);
  });
  return requirements;
}

Planner::Planner(const BuildContext& context, project::Lockfile lock, Sources& sources,
                 InheritedSettings& inherited)
    : context_(context),
      lock_(std::move(lock)),
      sources_(sources),
      inherited_(inherited),
      toolbox_(context, lock_.tools) {}

bool Planner::needs_building(const std::string& name) const {
  const project::LockedPackage* package = lock_.find(name);
  if (package == nullptr) {
    return lock_.find_build(name) != nullptr;
  }
  return package->is_built_on(context_.platform());
}

// Someone else's lock says only where the source is.
project::LockedBuild Planner::locked_build(const std::string& name) {
  if (const project::LockedBuild* build = lock_.find_build(name)) {
    return *build;
  }
  project::LockedBuild build{.package = *lock_.find(name)};
  const std::string framework = framework_extended_by(
      name, sources_.fetch(build.package).traits,
      catalog::Recipe::merge(context_.catalog.recipes(name), {}), context_.catalog);
  if (lock_.find(framework) != nullptr || find_borrowed(context_, framework) != nullptr) {
    build.extends = framework;
  }
  return build;
}

catalog::RecipeConditions Planner::conditions_for(const PlannedBuild& build) const {
  catalog::RecipeConditions conditions{build.locked.package.version, build.with_cuda, build.cuda,
                                       build.cxx11_abi};
  conditions.imports = build.source->traits.imports;
  conditions.source = build.source->traits.folder;
  if (build.versions.contains(build.locked.extends)) {
    conditions.framework = build.versions.at(build.locked.extends);
  }
  if (!build.gpu_code.empty()) {
    conditions.oldest_gpu = python::Version::parse(build.gpu_code.front().capability.text());
  }
  std::ranges::transform(lock_.packages, std::back_inserter(conditions.present),
                         &project::LockedPackage::name);
  for (const auto& each : lock_.builds) {
    conditions.present.push_back(each.package.name);
  }
  for (const auto& [tool, versions] : build.recipe.tools) {
    conditions.present.push_back(tool);
  }
  return conditions;
}

void Planner::add_dependency(PlannedBuild& build, const std::string& name, Need need,
                             KeyInputs& identities) {
  const bool is_direct = need == Need::Direct;
  const project::LockedPackage* entry = lock_.find(name);
  const env::InstalledPackage* borrowed = find_borrowed(context_, name);
  // Python packages may need each other at run time, which is no cycle among builds.
  if (build.versions.contains(name) || (!is_direct && contains(planning_, name))) {
    return;
  }
  const net::Artifact* wheel = entry != nullptr ? entry->wheel_for(context_.platform()) : nullptr;
  Strings needs = entry != nullptr ? entry->dependencies : Strings();
  std::string identity;
  if (needs_building(name)) {
    const PlannedBuild& other = plan(name);
    build.built_dependencies.push_back(&other);
    build.versions[name] = other.locked.package.version.value_or(python::Version());
    identity = "built as " + other.key;
    for (const auto& [each, version] : other.versions) {
      needs.push_back(each);
    }
  } else if (wheel != nullptr) {
    build.wheels.push_back(*wheel);
    build.versions[name] = entry->version.value_or(python::Version());
    identity = fmt::format("{} [{:.16}]", build.versions[name].text(),
                           sha256_hex(wheel->file_name + wheel->sha256()));
  } else if (borrowed != nullptr) {
    build.borrows = true;
    build.versions[name] = borrowed->metadata.version;
    identity = fmt::format("{} as installed [{:.16}]", borrowed->metadata.version.text(),
                           sha256_hex(try_read_file(borrowed->info_path / "RECORD").value_or("")));
  } else if (is_direct) {
    throw incompatible(
        fmt::format("{} is built against {}, which neither the lock nor the environment has",
                    build.name(), name),
        fmt::format("install {} first, or stop skipping it", name));
  } else {
    return;
  }
  const bool is_native = entry == nullptr && borrowed == nullptr;
  if (is_direct || is_native || context_.catalog.package(name) != nullptr) {
    identities[name] = identity;
    if (!is_native) {
      build.from_stack.push_back(name);
    }
  }
  for (const auto& each : needs) {
    add_dependency(build, each, Need::Indirect, identities);
  }
}

void Planner::add_dependencies(PlannedBuild& build, KeyInputs& identities) {
  Strings names = build.recipe.depends;
  if (!build.locked.extends.empty()) {
    names.push_back(build.locked.extends);
  }
  const Strings present = conditions_for(build).present;
  std::ranges::copy_if(build.recipe.uses, std::back_inserter(names),
                       [&](const std::string& name) { return contains(present, name); });
  // A framework is compiled against the very CUDA libraries that it will run with.
  if (build.locked.cuda) {
    std::ranges::copy_if(
        build.locked.package.dependencies, std::back_inserter(names),
        [&](const std::string& name) { return context_.catalog.package(name) != nullptr; });
  }
  for (const auto& name : names) {
    add_dependency(build, name, Need::Direct, identities);
  }
}

const catalog::BuildFacts* Planner::framework_facts(const PlannedBuild& build) const {
  const std::string& name = build.locked.extends;
  const catalog::PackageFacts* facts = context_.catalog.package(name);
  const project::LockedPackage* entry = lock_.find(name);
  // The catalog knows published builds, and an externally installed one may be anyone's.
  const bool is_published = entry != nullptr && entry->version && !entry->wheels.empty();
  return facts != nullptr && is_published ? facts->find_build(*entry->version, context_.target.arch)
                                          : nullptr;
}

std::optional<python::Version> Planner::cuda_of_stack(const PlannedBuild& build) const {
  if (const PlannedBuild* framework = built_framework(build)) {
    // Its toolkit may be an older minor release than the one that it was resolved for.
    const auto& toolkit = framework->toolchain.cuda;
    return toolkit ? std::optional(toolkit->version.truncated(2)) : framework->cuda;
  }
  if (build.locked.cuda) {
    return build.locked.cuda;
  }
  if (const project::LockedBuild* toolkit = lock_.find_build("cuda-sdk");
      toolkit != nullptr && toolkit->sdk && build.locked.extends.empty()) {
    return toolkit->sdk->cuda;
  }
  for (const auto& package : lock_.packages) {
    const catalog::PackageFacts* facts = context_.catalog.package(package.name);
    if (facts != nullptr && facts->versioned_as == catalog::PackageFacts::VersionedAs::Cuda &&
        package.version) {
      return package.version->truncated(2);
    }
  }
  if (const catalog::BuildFacts* facts = framework_facts(build); facts != nullptr && facts->cuda) {
    return facts->cuda;
  }
  if (build.borrows) {
    const check::Report report =
        check::check_environment(FolderTree(), context_.external->python.prefix, context_.target,
                                 context_.catalog, {.facts = context_.cache.facts()});
    const auto row = std::ranges::find(report.table, build.locked.extends, &check::GpuRow::package);
    return row != report.table.end() ? row->cuda : std::nullopt;
  }
  return lock_.cuda_series ? std::optional(python::Version::of_major(lock_.cuda_series->cuda))
                           : std::nullopt;
}

void Planner::settle_cuda(PlannedBuild& build) {
  const auto stated = build.recipe.cuda;
  const bool is_asked_for =
      stated.value_or(build.locked.is_native && context_.options.settings.with_cuda);
  const PlannedBuild* framework = built_framework(build);
  const catalog::BuildFacts* facts = framework_facts(build);
  const bool extends_cpu_build =
      framework != nullptr ? !framework->with_cuda : facts != nullptr && facts->cpu_only;
  const bool is_optional = build.recipe.cuda_on_request.value_or(false);
  const bool has_kernels =
      build.source->traits.has_cuda() && (build.locked.is_native || build.source->traits.compiles);
  if (!is_asked_for &&
      (stated || is_optional || extends_cpu_build || !(has_kernels || build.locked.cuda))) {
    return;
  }
  build.gpu_code = inherited_.gpu_code(build.target.gpus, context_.catalog);
  if (build.gpu_code.empty()) {
    if (is_asked_for || (!build.target.gpus && !build.locked.extends.empty())) {
      throw bad_input(fmt::format("{} is to be built with CUDA, and {}", build.name(),
                                  build.target.gpus ? "the target has no GPU"
                                                    : "no GPU was detected or declared"),
                      "say where it will run: `--gpu NAME` (such as --gpu H100)");
    }
    return;
  }
  if (!build.target.gpus) {
    build.target.gpus = gpus_of(build.gpu_code, context_.catalog);
  }
  build.with_cuda = true;
  build.cuda = cuda_of_stack(build);
}

void Planner::settle_abi(PlannedBuild& build) {
  const PlannedBuild* framework = built_framework(build);
  const catalog::BuildFacts* facts = framework_facts(build);
  std::optional<bool> theirs;
  if (framework != nullptr) {
    theirs = framework->cxx11_abi;
  } else if (facts != nullptr) {
    theirs = facts->cxx11_abi;
  }
  const auto stated = build.recipe.cxx11_abi;
  if (stated && theirs && stated != theirs) {
    throw incompatible(
        fmt::format("{} is to have cxx11-abi = {}, and the {} that it extends has {}", build.name(),
                    *stated, build.locked.extends, *theirs),
        fmt::format("set cxx11-abi under [packages.{}] instead", build.locked.extends));
  }
  if (!build.locked.extends.empty()) {
    // Where the catalog does not know, the framework's own build helpers set it.
    build.cxx11_abi = stated ? stated : theirs;
    inherited_.cxx11_abi(build.cxx11_abi.value_or(true));
    return;
  }
  build.cxx11_abi = inherited_.cxx11_abi(stated);
  if (!build.cxx11_abi && contains(context_.catalog.extension_frameworks(), build.name())) {
    build.cxx11_abi = true;
  }
}

// The recipe's limit steers the choice of CUDA, and gives way to one that the user asks for.
python::Specifier Planner::accepted_cuda(const PlannedBuild& build) const {
  python::Specifier accepted = build.recipe.tools.find("nvcc").value_or(python::Specifier());
  if (!build.with_cuda || accepted.empty()) {
    return {};
  }
  const auto& asked = build.target.cuda;
  const auto is_asked_for = [&](const gpu::CudaRelease& release) {
    return release.version.starts_with(*asked) && accepted.admits(release.version);
  };
  if (asked && std::ranges::none_of(context_.catalog.nvidia().cuda_releases(), is_asked_for)) {
    context_.warn_once(
        fmt::format("{} builds with CUDA {}, so expect it to fail with the target's CUDA {}",
                    build.locked.package.display(), accepted.text(), asked->text()));
    return {};
  }
  if (build.locked.cuda && !accepted.admits(*build.locked.cuda)) {
    throw unaccepted_cuda(build.locked.package.display(), accepted, *build.locked.cuda);
  }
  return accepted;
}

// A package such as torchaudio does not import unless it has its framework's minor release of CUDA.
python::Specifier Planner::cuda_to_match(const PlannedBuild& build) const {
  const catalog::PackageFacts* own = context_.catalog.package(build.name());
  const auto& version = build.locked.package.version;
  if (own == nullptr || !version || !own->needs_same_cuda_minor(*version)) {
    return {};
  }
  auto theirs = build.cuda;
  if (built_framework(build) == nullptr) {
    const catalog::BuildFacts* facts = framework_facts(build);
    theirs = facts != nullptr ? facts->cuda : std::nullopt;
  }
  return theirs ? python::Specifier::parse(fmt::format("=={}.*", theirs->truncated(2).text()))
                : python::Specifier();
}

void Planner::settle_tools(PlannedBuild& build) {
  const catalog::Recipe& recipe = build.recipe;
  const bool compiles = !build.is_built_with(catalog::BuildSystem::Python) ||
                        build.source->traits.compiles || build.with_cuda;
  ToolchainNeeds needs{.package = build.name(),
                       .target = build.target,
                       .compiler = compiles,
                       .compiler_kind = recipe.compiler.value_or(""),
                       .gcc = recipe.tools.find("gcc").value_or(python::Specifier()),
                       .clang = recipe.tools.find("clang").value_or(python::Specifier()),
                       .cxx11_abi = build.cxx11_abi,
                       .cuda = build.with_cuda && !recipe.own_cuda.value_or(false),
                       .nvcc = accepted_cuda(build).intersection(cuda_to_match(build)),
                       .stack_cuda = build.cuda,
                       .cuda_packages = recipe.cuda_packages,
                       .tools = tools_for(build, compiles)};
  if (compiles) {
    needs.named_c = inherited_.compiler("CC");
    needs.named_cxx = inherited_.compiler("CXX");
    build.debug = inherited_.debug(recipe.debug);
  }
  try {
    build.toolchain = toolbox_.choose(needs);
  } catch (const Error& cause) {
    if (!tolerates_missing_tools_ || cause.kind() == Error::Kind::BadInput) {
      throw;
    }
  }
  if (build.toolchain.cuda && !build.cuda) {
    build.cuda = build.toolchain.cuda->version.truncated(2);
  }
  inherited_.pass_variables(build, context_.options.pass_variables, context_.catalog);
}

const PlannedBuild& Planner::plan(const std::string& name) {
  if (const auto known = planned_.find(name); known != planned_.end()) {
    return known->second;
  }
  if (contains(planning_, name)) {
    throw dependency_cycle(planning_, name);
  }
  if (const project::LockedBuild* locked = lock_.find_build(name);
      locked != nullptr && locked->sdk) {
    return planned_[name] = plan_sdk(*locked, context_);
  }
  planning_.push_back(name);
  PlannedBuild build{.locked = locked_build(name), .target = context_.target};
  build.source = &sources_.fetch(build.locked.package);
  if (build.locked.gpus && !build.target.is_cpu_only()) {
    build.target.gpus = build.locked.gpus;
  }
  // What the recipe says depends on CUDA and the ABI, and those on what the recipe says.
  const std::vector<catalog::Recipe> layers = recipe_layers_of(build.locked, context_.catalog);
  KeyInputs dependencies;
  build.recipe = catalog::Recipe::merge(layers, conditions_for(build));
  add_dependencies(build, dependencies);
  settle_cuda(build);
  settle_abi(build);
  build.recipe = catalog::Recipe::merge(layers, conditions_for(build));
  add_dependencies(build, dependencies);

  require_accepted(build.locked, build.recipe, context_.python.version);
  if (context_.options.install_system_packages) {
    // They are installed now, since their versions are part of the key.
    install_system_packages(system_packages_of(build.recipe), context_.reporter);
  }
  build.build_system = choose_build_system(build);
  build.build_requires =
      build.locked.build_requires.empty()
          ? build_requirements_of(build.locked, build.source->traits, build.recipe,
                                  build.from_stack, context_.catalog)
          : build.locked.build_requires;
  settle_tools(build);
  seal_plan(build, dependencies, context_);
  planning_.pop_back();
  return planned_[name] = std::move(build);
}

}  // namespace sw::build
