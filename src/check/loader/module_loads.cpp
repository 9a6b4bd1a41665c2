#include "check/loader/module_loads.hpp"

#include <algorithm>
#include <array>

#include "check/criticality.hpp"
#include "check/gpu/cuda_release.hpp"
#include "check/loader/named_libraries.hpp"
#include "check/loader/preloading.hpp"
#include "check/loader/python_loads.hpp"
#include "check/traceback/needs.hpp"

namespace sw::check {
namespace {

Strings home_folders(const PrefixLayout& layout) {
  Strings folders = layout.site_folders;
  if (!layout.is_native || layout.prefix != "/") {
    folders.push_back(layout.prefix);
  }
  return folders;
}

bool lacks_installed_library(const LoadResult& result, const Inventory& inventory) {
  return std::ranges::any_of(result.problems, [&](const LoadProblem& problem) {
    return problem.kind == LoadProblem::Kind::NotFound &&
           !inventory.copies_of(problem.object->name).empty();
  });
}

bool can_retry(const Package& package, const Inventory& inventory) {
  const PackageLoading& loading = package.loading;
  return loading.retry_needs.empty() || !package.version ||
         !loading.retry_needs_versions.admits(*package.version) ||
         !inventory.copies_of(loading.retry_needs).empty();
}

int cudnn_major_for(const Installation& installation, const Package& package, int cuda) {
  if (const catalog::BuildFacts* build = installation.predicted(package);
      build != nullptr && build->cudnn) {
    return build->cudnn->major();
  }
  const auto& lines = installation.catalog.cuda_series();
  const auto newest = std::ranges::find(lines, cuda, &catalog::CudaSeries::cuda);
  return newest != lines.end() ? newest->cudnn : lines.front().cudnn;
}

}  // namespace

ModuleLoads::ModuleLoads(const Installation& installation)
    : installation_(installation),
      loader_(installation.binaries, installation.system, home_folders(installation.layout)),
      outdated_(find_outdated_binaries(installation)) {
  if (installation.options.only_python_code) {
    follow_imports();
    return;
  }
  start_interpreter();
  const auto& packages = installation.inventory.packages();
  if (const std::string only = installation.options.only_file; !only.empty()) {
    for (const auto& package : packages) {
      if (const auto file = std::ranges::find(package.natives, only, &NativeFile::path);
          file != package.natives.end()) {
        try_file(package, *file);
      }
    }
    return;
  }
  // Libraries come second: those that a module reaches are judged in that module's company.
  for (const auto& package : packages) {
    try_modules(package);
  }
  try_parts();
  for (const auto& package : packages) {
    try_libraries(package);
  }
  follow_imports();
  settle_criticality(installation, *this, attempts_);
  open_named_gpu_libraries();
  open_traced_libraries();
}

void ModuleLoads::open_traced_libraries() {
  for (const project::TracedNeed& need : installation_.options.settings.needs) {
    if (need.kind == project::TracedNeed::Kind::Library && is_still_needed(installation_, need)) {
      record(open_by_name(consumer_of(installation_, need), need.name));
    }
  }
}

void ModuleLoads::follow_imports() {
  PythonLoads python_loads(installation_, *this);
  roots_ = find_roots(installation_);
  model_ = model_imports(installation_, roots_,
                         [&](const NativeLoad& load) { return python_loads.answer(load); });
  for (auto& cause : python_loads.causes_in(model_)) {
    record(std::move(cause));
  }
}

const OutdatedBinary* ModuleLoads::outdated(const Binary* binary) const {
  const auto found = outdated_.find(binary);
  return found != outdated_.end() ? &found->second : nullptr;
}

bool ModuleLoads::is_imported(const Package& package) const {
  const auto is_certain = [&](const std::string& file) {
    return model_.reach_of(file) == Reach::Certain;
  };
  return model_.files.empty() || std::ranges::count(roots_, &package, &Root::package) != 0 ||
         std::ranges::any_of(package.sources, is_certain) ||
         std::ranges::any_of(package.natives, is_certain, &NativeFile::path);
}

bool ModuleLoads::is_missed(const Package& package, const std::string& path) const {
  const auto is_it = [&](const ImportCause& cause) {
    const std::string module = path_in(package.site, replace_all(cause.module, ".", "/"));
    return module_path(path) == (cause.name.empty() ? module : path_in(module, cause.name));
  };
  const auto opens_it = [&](const NativeLoad& load) {
    return load.stops_root && load.name == path;
  };
  return std::ranges::any_of(model_.loads, opens_it) ||
         std::ranges::any_of(model_.failures, [&](const ImportFailure& failure) {
           return std::ranges::any_of(failure.causes, is_it);
         });
}

Attempt ModuleLoads::open_by_name(const Package* package, const std::string& name) {
  if (package == nullptr) {
    Process process = interpreter_;
    return {.package = &python_, .file = name, .result = loader_.open(process, name, false)};
  }
  Process process = prepared(*package);
  return {.package = package, .file = name, .result = open_in(process, *package, name)};
}

// The catalog has said all that the frameworks open, so this is for other packages with kernels.
void ModuleLoads::open_named_gpu_libraries() {
  const Inventory& inventory = installation_.inventory;
  std::set<const Package*> with_kernels;
  std::map<std::string, const Loaded*> files;
  for (const auto& attempt : attempts_) {
    const PackageLoading& loading = attempt.package->loading;
    if (!attempt.result.works() || attempt.criticality < Attempt::Criticality::Part ||
        loading.passive || !loading.opens.empty() || !loading.provides.empty()) {
      continue;
    }
    for (const Loaded* object : attempt.result.scope) {
      if (object->elf() != nullptr && inventory.owner(object->binary) == attempt.package) {
        files.try_emplace(object->binary->path, object);
        if (attempt.criticality >= Attempt::Criticality::Gpu && !attempt.package->sdk &&
            !installation_.gpu_facts(*object->binary).fatbins.loadable.empty()) {
          with_kernels.insert(attempt.package);
        }
      }
    }
  }
  for (const auto& [path, opener] : files) {
    const Package& package = *inventory.owner(opener->binary);
    if (!with_kernels.contains(&package)) {
      continue;
    }
    for (const auto& name : gpu_libraries_named_by(installation_, package, *opener->binary)) {
      Process process = prepared(package);
      record({.package = &package,
              .file = path,
              .criticality = Attempt::Criticality::Gpu,
              .result = loader_.open(process, name, false, preloads_for(package), opener)});
    }
  }
}

void ModuleLoads::start_interpreter() {
  const PrefixLayout& layout = installation_.layout;
  const Binary* python =
      layout.python.empty() ? nullptr : installation_.binaries.open(layout.python);
  // A venv borrows its Python from the machine that it is on.
  const bool goes_to_target =
      python != nullptr && !layout.is_venv && lies_in(python->path, layout.prefix);
  if (python != nullptr && python->elf && (goes_to_target || installation_.system.is_readable())) {
    record({&python_, layout.python, Attempt::Criticality::Required,
            loader_.start(interpreter_, layout.python)});
  }
  const binary::SymbolKey mark("Py_IsInitialized");
  if (std::ranges::none_of(interpreter_.global_scope, [&](const Loaded* object) {
        return object->elf() != nullptr && object->elf()->defines(mark);
      })) {
    interpreter_ = {.assumes_python = true};
    for (const char* name : {"libm.so.6", "libc.so.6", "libdl.so.2", "libpthread.so.0"}) {
      if (Process smoke_test = interpreter_;
          loader_.open(smoke_test, name, true).problems.empty()) {
        interpreter_ = std::move(smoke_test);
      }
    }
  }
}

const std::vector<const Package*>& ModuleLoads::imported_before(const Package& package) {
  const auto [known, is_new] = imported_before_.try_emplace(&package);
  if (is_new) {
    known->second = find_imported_before(installation_, package);
  }
  return known->second;
}

const Process& ModuleLoads::prepared(const Package& package) {
  // Packages may need each other; the entry made here ends the cycle.
  const auto [known, is_new] = prepared_.try_emplace(&package, interpreter_);
  if (is_new) {
    const auto& earlier = imported_before(package);
    Process process = earlier.empty() ? interpreter_ : after_importing(*earlier.front());
    for (std::size_t i = 1; i < earlier.size(); ++i) {
      replay_import(process, *earlier[i]);
    }
    run_openings(process, package, true);
    open_gpu_libraries(process, package);
    known->second = std::move(process);
  }
  return known->second;
}

const Process& ModuleLoads::after_importing(const Package& package) {
  const auto [known, is_new] = imported_.try_emplace(&package, interpreter_);
  if (is_new) {
    Process process = prepared(package);
    replay_import(process, package);
    known->second = std::move(process);
  }
  return known->second;
}

void ModuleLoads::replay_import(Process& process, const Package& package) {
  run_openings(process, package, false);
  for (const auto& file : package.natives) {
    if (package.loading.opens.empty() && file.role == NativeFile::Role::Module) {
      open_in(process, package, file.path);
    }
  }
}

void ModuleLoads::run_openings(Process& process, const Package& package, bool keep_record) {
  using Criticality = Attempt::Criticality;
  Preloads preloads = preloads_for(package);
  for (const auto& opening : package.loading.opens) {
    for (const auto& path : installation_.tree.glob(package.site, opening.file)) {
      if (python_tag(path) && installation_.layout.python_version &&
          python_tag(path) != installation_.layout.python_version) {
        continue;
      }
      Process smoke_test = process;
      LoadResult result = loader_.open(smoke_test, path, opening.global, preloads);
      if (opening.retries && can_retry(package, installation_.inventory) &&
          lacks_installed_library(result, installation_.inventory)) {
        preloads.before_search = any_installed_copy(installation_);
        smoke_test = process;
        result = loader_.open(smoke_test, path, opening.global, preloads);
      }
      // A failed import stays, so that those who import this package do not report it again.
      if (opening.purpose == Opening::Purpose::Import || result.works()) {
        process = std::move(smoke_test);
      }
      constexpr std::array kCriticalities = {Criticality::Required, Criticality::Gpu,
                                             Criticality::Part};
      if (keep_record) {
        record({&package, path, kCriticalities.at(static_cast<std::size_t>(opening.purpose)),
                std::move(result), true});
      }
    }
  }
}

void ModuleLoads::open_gpu_libraries(Process& process, const Package& package) {
  const PackageLoading& loading = package.loading;
  auto cuda = loading.opener.empty() ? std::nullopt : cuda_of(installation_, package);
  if (const catalog::BuildFacts* build = installation_.predicted(package);
      cuda && build != nullptr) {
    cuda = std::max(cuda, build->cuda);
  }
  if (!cuda || !loading.gpu_libraries.contains(cuda->major())) {
    return;
  }
  for (const auto& path : installation_.tree.glob(package.site, loading.opener)) {
    const auto opener = process.by_file.find(installation_.binaries.open(path));
    if (opener == process.by_file.end()) {
      continue;
    }
    Attempt attempt{&package, path, Attempt::Criticality::Gpu, {}, true};
    const int cudnn = cudnn_major_for(installation_, package, cuda->major());
    for (const auto& name : loading.gpu_libraries.at(cuda->major())) {
      const LoadResult each =
          loader_.open(process, replace_all(name, "{cudnn}", std::to_string(cudnn)), false,
                       preloads_for(package), opener->second);
      std::ranges::copy(each.scope, std::back_inserter(attempt.result.scope));
      std::ranges::copy(each.problems, std::back_inserter(attempt.result.problems));
    }
    record(std::move(attempt));
    return;
  }
}

void ModuleLoads::try_modules(const Package& package) {
  if (!package.loading.opens.empty()) {
    prepared(package);
  }
  for (const auto& file : package.natives) {
    const bool is_module =
        file.role == NativeFile::Role::Module || file.role == NativeFile::Role::BareModule;
    if ((is_module && !prepared(package).by_file.contains(file.binary)) ||
        file.role == NativeFile::Role::Program) {
      try_file(package, file);
    }
  }
}

void ModuleLoads::try_parts() {
  const Inventory& inventory = installation_.inventory;
  std::set<const Binary*> parts;
  for (const Binary* library : reached_) {
    if (inventory.owner(library) != nullptr) {
      std::ranges::copy(parts_of(installation_, *library), std::inserter(parts, parts.end()));
    }
  }
  for (const auto& package : inventory.packages()) {
    for (const auto& file : package.natives) {
      if (parts.erase(file.binary) != 0) {
        Attempt& attempt = try_file(package, file);
        attempt.criticality = Attempt::Criticality::Gpu;
        attempt.catalogued = true;
      }
    }
  }
}

void ModuleLoads::try_libraries(const Package& package) {
  if (package.is_conda_library()) {
    return;
  }
  std::set<std::string_view> needed;
  for (const auto& file : package.natives) {
    if (file.binary->elf && !reached_.contains(file.binary)) {
      needed.insert(file.binary->elf->linkage().needed.begin(),
                    file.binary->elf->linkage().needed.end());
    }
  }
  // Those that a neighbour needs go last, and by then most have been reached.
  for (const bool inner : {false, true}) {
    for (const auto& file : package.natives) {
      const bool is_inner =
          needed.contains(leaf_of(file.path)) ||
          (file.binary->elf && needed.contains(file.binary->elf->linkage().soname));
      if (is_inner == inner && !reached_.contains(file.binary)) {
        try_file(package, file);
      }
    }
  }
}

Attempt& ModuleLoads::try_file(const Package& package, const NativeFile& file) {
  Attempt attempt{.package = &package, .file = file.path, .native = &file};
  if (file.role == NativeFile::Role::Program) {
    Process process;
    attempt.result = loader_.start(process, file.path);
    return record(std::move(attempt));
  }
  Process process = prepared(package);
  process.assumes_python |=
      python_tag(file.path) && python_tag(file.path) != installation_.layout.python_version;
  Process with_neighbours = process;
  attempt.result = open_in(process, package, file.path);
  if (lacks_installed_library(attempt.result, installation_.inventory)) {
    // It may lean on what the modules that its package imports first have loaded.
    for (const auto& other : package.natives) {
      const auto use = &other != &file && other.role == NativeFile::Role::Module
                           ? installation_.sources.find_import(package, other)
                           : std::nullopt;
      if (use && use->when == When::OnImport) {
        open_in(with_neighbours, package, other.path);
      }
    }
    if (LoadResult second = open_in(with_neighbours, package, file.path);
        second.works() && std::ranges::all_of(second.scope, &Loaded::is_usable)) {
      attempt.result = std::move(second);
    } else {
      add_hidden_problems(attempt);
    }
  }
  return record(std::move(attempt));
}

// A library that is off the search path may be only a warning, since some other code may load it.
// It must not hide that the file would then lack symbols.
void ModuleLoads::add_hidden_problems(Attempt& attempt) {
  Process process = prepared(*attempt.package);
  Preloads preloads = preloads_for(*attempt.package);
  preloads.after_search = any_installed_copy(installation_);
  const LoadResult result = loader_.open(process, attempt.file, false, preloads);
  std::ranges::copy_if(result.problems, std::back_inserter(attempt.result.problems),
                       [&](const LoadProblem& problem) {
                         return problem.kind == LoadProblem::Kind::Symbols &&
                                problem.object == result.scope.front();
                       });
}

LoadResult ModuleLoads::open_in(Process& process, const Package& package, const std::string& file) {
  return loader_.open(process, file, false, preloads_for(package));
}

const Loaded* ModuleLoads::find_on_system(const std::string& soname) {
  Process process = interpreter_;
  return loader_.open(process, soname, false).scope.front();
}

Attempt& ModuleLoads::record(Attempt attempt) {
  for (const Loaded* object : attempt.result.scope) {
    reached_.insert(object->binary);
  }
  return attempts_.emplace_back(std::move(attempt));
}

Preloads ModuleLoads::preloads_for(const Package& package) {
  return preloads_of(
      installation_, package, imported_before(package),
      [this](const Package& other) -> const Process& { return after_importing(other); });
}

}  // namespace sw::check
