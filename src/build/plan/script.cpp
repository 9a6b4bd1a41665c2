// Turns a plan into variables and commands, and runs nothing. A build starts from an empty
// environment. It gets our variables, then the recipe's, then those that the user passes, each over
// the one before.

#include "build/plan/script.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "build/artifact/editable_libraries.hpp"
#include "build/plan/inherited.hpp"
#include "build/plan/variables.hpp"
#include "util/process/process.hpp"

namespace sw::build {
namespace {

using MaybeText = std::optional<std::string>;

void set_gpu_placeholders(Placeholders& values, const PlannedBuild& build) {
  const auto list = [&](const std::string& separator, const auto& spell) {
    Strings words;
    for (const auto& code : build.gpu_code) {
      if (const std::string word = spell(code); !contains(words, word)) {
        words.push_back(word);
      }
    }
    return build.with_cuda ? MaybeText(join(words, separator)) : std::nullopt;
  };
  const auto number = [](const gpu::GpuCode& code) { return split(code.text(), '_').at(1); };
  values.set("torch_arch_list",
             build.with_cuda ? MaybeText(torch_arch_list(build.gpu_code)) : std::nullopt);
  std::vector<gpu::GpuCode> with_90a = build.gpu_code;
  for (gpu::GpuCode& code : with_90a) {
    code.suffix = code.capability.text() == "9.0" ? 'a' : code.suffix;
  }
  values.set("torch_arch_list_90a",
             build.with_cuda ? MaybeText(torch_arch_list(with_90a)) : std::nullopt);
  values.set("cmake_archs", list(";", [&](const gpu::GpuCode& code) {
               return number(code) + (code.ptx ? "-virtual" : "-real");
             }));
  values.set("gpu_numbers", list(";", number));
  values.set("gpu_capabilities",
             list(",", [](const gpu::GpuCode& code) { return code.capability.text(); }));
  values.set("gpu_code", list(",", [](const gpu::GpuCode& code) { return code.text(); }));
  values.set("gencode", list(" ", [](const gpu::GpuCode& code) { return code.nvcc_flag(); }));
  values.set("with_cuda", build.with_cuda ? "1" : "0");
  const auto& toolkit = build.toolchain.cuda;
  const auto cuda = toolkit ? toolkit->version.truncated(2) : build.cuda;
  values.set("cuda", cuda ? MaybeText(cuda->text()) : std::nullopt);
  values.set("cuda_major", cuda ? MaybeText(std::to_string(cuda->major())) : std::nullopt);
  values.set("cudnn", build.target.cudnn ? MaybeText(build.target.cudnn->text()) : std::nullopt);
  values.set("cuda_home", toolkit ? MaybeText(WrapperPaths(build.folder, build.toolchain).cuda_home)
                                  : std::nullopt);
}

Placeholders placeholders_of(const PlannedBuild& build, const BuildContext& context,
                             unsigned jobs) {
  const BuildPaths paths(build, context);
  const WrapperPaths wrappers(build.folder, build.toolchain);
  const auto& compiler = build.toolchain.compiler;
  const auto& version = build.locked.package.version;
  Placeholders values;
  values.set("source", paths.source);
  values.set("build", paths.objects);
  values.set("prefix", paths.prefix);
  values.set("wheels", paths.wheels);
  values.set("jobs", std::to_string(jobs));
  values.set("version", version ? MaybeText(version->text()) : std::nullopt);
  values.set("build_type", build.debug ? "Debug" : "Release");
  values.set("python", build.needs_python() ? MaybeText(paths.python) : std::nullopt);
  values.set("python_version", build.needs_python()
                                   ? MaybeText(context.python.version.truncated(2).text())
                                   : std::nullopt);
  values.set("site_packages", build.needs_python()
                                  ? MaybeText(paths.python_environment / paths.site)
                                  : std::nullopt);
  values.set("cc", compiler ? MaybeText(wrappers.c) : std::nullopt);
  values.set("cxx", compiler ? MaybeText(wrappers.cxx) : std::nullopt);
  values.set("with_clang", compiler && compiler->is_clang() ? "1" : "0");
  values.set("cxx11_abi",
             build.cxx11_abi ? MaybeText(fmt::format("{:d}", *build.cxx11_abi)) : std::nullopt);
  const std::string baseline = build.target.arch == "x86_64" ? "x86-64" : "armv8-a";
  values.set("cpu_flags",
             compiler ? MaybeText(march_flag(build.target.cpu.value_or(baseline), *compiler))
                      : std::nullopt);
  set_gpu_placeholders(values, build);
  for (const auto& [name, each] : build.versions) {
    values.set("version:" + name, each.text());
  }
  for (const auto& [name, tool] : build.toolchain.tools) {
    values.set("root:" + name, tool.root);
    values.set("program:" + name, tool.program.empty() ? std::nullopt : MaybeText(tool.program));
    values.set("version:" + name, tool.version.text());
  }
  return values;
}

void add_search_paths(Variables& variables, const PlannedBuild& build, const BuildPaths& paths) {
  const WrapperPaths wrappers(build.folder, build.toolchain);
  Strings programs = {wrappers.programs};
  if (build.toolchain.cuda) {
    programs.push_back(wrappers.cuda_home / "bin");
  }
  if (build.needs_python()) {
    programs.push_back(paths.python.parent_path());
  }
  Strings prefixes = {paths.prefix};
  for (const auto& [name, tool] : build.toolchain.tools) {
    if (tool.pin) {
      prefixes.push_back(tool.root);
    }
    variables.insert(tool.variables.begin(), tool.variables.end());
  }
  Strings package_files;
  for (const fs::path prefix : prefixes) {
    programs.push_back(prefix / "bin");
    append(package_files, {prefix / "lib/pkgconfig", prefix / "share/pkgconfig"});
  }
  programs.push_back(get_variable("PATH").value_or("/usr/bin:/bin"));
  variables["PATH"] = join(programs, ":");
  variables["MAKEFILES"] = wrappers.reads / "record.mk";
  variables["CMAKE_PREFIX_PATH"] = join(prefixes, ":");
  variables["PKG_CONFIG_PATH"] = join(package_files, ":");
}

void add_compiler_variables(Variables& variables, const PlannedBuild& build,
                            const BuildContext& context, const Placeholders& values) {
  Variables wanted = {{"CC", "${cc}"},
                      {"CXX", "${cxx}"},
                      {"MAX_JOBS", "${jobs}"},
                      {"CMAKE_BUILD_PARALLEL_LEVEL", "${jobs}"},
                      // CMake 4 refuses older projects without it.
                      {"CMAKE_POLICY_VERSION_MINIMUM", "3.5"},
                      {"CUDA_HOME", "${cuda_home}"},
                      {"CUDA_PATH", "${cuda_home}"},
                      {"CUDAToolkit_ROOT", "${cuda_home}"},
                      // torch's CMake files otherwise look for NVTX only beside the real nvcc.
                      {"NVTOOLSEXT_PATH", "${cuda_home}"},
                      {"CUDACXX", "${cuda_home}/bin/nvcc"},
                      {"CUDAARCHS", "${cmake_archs}"},
                      {"TORCH_CUDA_ARCH_LIST", "${torch_arch_list}"}};
  // Without CUDA, what this machine's GPUs are must make no difference.
  wanted.insert(build.with_cuda ? std::pair("CUDAHOSTCXX", "${cxx}")
                                : std::pair("CUDA_VISIBLE_DEVICES", ""));
  variables.merge(values.fill(wanted));
  if (const auto bazel = build.toolchain.tools.find("bazel");
      bazel != build.toolchain.tools.end()) {
    // The program may be bazelisk, which would otherwise fetch the newest.
    variables["USE_BAZEL_VERSION"] = bazel->second.version.text();
  }
  if (build.debug) {
    variables["DEBUG"] = "1";
  }
  if (build.toolchain.compiler_cache) {
    variables["CCACHE_DIR"] =
        get_variable("CCACHE_DIR").value_or(context.cache.folder(cache::Folder::Ccache));
    variables["SCCACHE_DIR"] =
        get_variable("SCCACHE_DIR").value_or(context.cache.folder(cache::Folder::Sccache));
    // So that one build's folder can use what another's compiled.
    variables["CCACHE_BASEDIR"] = build.folder;
    variables["CCACHE_NOHASHDIR"] = "1";
  }
}

WrapperSettings wrapper_settings_of(const PlannedBuild& build, const Placeholders& values) {
  const catalog::Recipe& recipe = build.recipe;
  // CMake and Bazel have build types of their own.
  const bool adds_debug = build.debug && !build.is_built_with(catalog::BuildSystem::Cmake) &&
                          !build.is_built_with(catalog::BuildSystem::Bazel);
  const Strings debug = adds_debug ? Strings{"-g", "-O0"} : Strings();
  const bool narrows =
      build.is_built_with(catalog::BuildSystem::Python) && !recipe.own_gpu_flags.value_or(false);
  WrapperSettings settings{
      .cxx11_abi = build.cxx11_abi,
      .cpu = build.target.was_detected(target::Field::Cpu) ? std::nullopt : build.target.cpu,
      .optimises = build.is_built_with(catalog::BuildSystem::Make) && !build.debug,
      .hides_folder = !build.debug,
      .c_flags = debug,
      .cxx_flags = debug,
      .link_flags = values.fill(recipe.ldflags),
      .nvcc_flags = values.fill(recipe.nvcc_flags),
      .gpu_code = narrows ? build.gpu_code : std::vector<gpu::GpuCode>(),
      // Bazel's sandbox would keep it from its cache.
      .use_compiler_cache = !build.is_built_with(catalog::BuildSystem::Bazel)};
  if (const auto folder = editable_library_folder(build)) {
    append(settings.link_flags, {"-Xlinker", "-rpath", "-Xlinker", *folder});
  }
  append(settings.c_flags, values.fill(recipe.cflags));
  append(settings.cxx_flags, values.fill(recipe.cxxflags));
  return settings;
}

// Some builds download for themselves, and compiler caches may have a server.
Variables inherited_connection_variables() {
  Variables variables;
  for (const auto& [name, value] : all_variables()) {
    if (matches_any_glob({"*_proxy", "ssl_cert_*", "*_ca_bundle", "git_ssl_cainfo", "sccache_*",
                          "ccache_remote_*", "ccache_maxsize"},
                         to_lower(name))) {
      variables[name] = value;
    }
  }
  return variables;
}

}  // namespace

BuildPaths::BuildPaths(const PlannedBuild& build, const BuildContext& context)
    : tree(build.folder / "source"),
      source(absolute_path((build.is_editable() ? build.locked.package.directory->path : tree) /
                           build.locked.package.subdirectory)),
      objects(build.folder / "build"),
      prefix(build.folder / "prefix"),
      wheels(build.folder / "wheels"),
      python_environment(build.folder / "env"),
      site(fmt::format("lib/python{}{}/site-packages", context.python.version.truncated(2).text(),
                       context.python.free_threaded ? "t" : "")),
      python(python_environment / "bin/python"),
      shell(build.folder / "shell") {}

std::string BuildScript::text(const std::vector<Strings>& last) const {
  std::string script = fmt::format("cd {}\n", shell_quote(directory.string()));
  for (const auto& [name, value] : variables) {
    script += fmt::format("export {}={}\n", shell_quote(name), shell_quote(value));
  }
  for (const auto& command : last) {
    script += command_text(command) + "\n";
  }
  return redact_credentials(script);
}

LoggedCommand BuildScript::command(Strings arguments) const {
  LoggedCommand command{std::move(arguments), variables, directory};
  command.variables.insert(private_variables.begin(), private_variables.end());
  if (command.arguments.size() > 1 && command.arguments[1].ends_with(kBackendCaller)) {
    for (const auto& [name, value] : offered_variables) {
      command.variables["STACKWRIGHT_OFFERED_" + name] = value;
    }
  }
  return command;
}

BuildScript compose_script(const PlannedBuild& build, const BuildContext& context, unsigned jobs) {
  const BuildPaths paths(build, context);
  BuildScript script{.directory = paths.source,
                     .variables = {{"HOME", build.folder / "home"},
                                   {"LC_ALL", "C.UTF-8"},
                                   // The cache may lie within someone's repository.
                                   {"GIT_CEILING_DIRECTORIES", build.folder}},
                     .private_variables = inherited_connection_variables(),
                     .offered_variables = VariableRules(context.catalog).select({"*"}),
                     .placeholders = placeholders_of(build, context, jobs)};
  Variables& variables = script.variables;
  const Placeholders& values = script.placeholders;
  add_search_paths(variables, build, paths);
  if (build.toolchain.compiler) {
    add_compiler_variables(variables, build, context, values);
  }
  if (const auto folder = get_variable("TMPDIR"); folder && !contains(*folder, " ")) {
    variables["TMPDIR"] = *folder;
  }
  if (build.borrows || build.is_editable()) {
    variables["PYTHONPYCACHEPREFIX"] = build.folder / "bytecode";
  }
  if (build.source->traits.has_rust) {
    const fs::path home = get_variable("HOME").value_or("/");
    variables["RUSTUP_HOME"] = get_variable("RUSTUP_HOME").value_or(home / ".rustup");
    variables["CARGO_HOME"] = get_variable("CARGO_HOME").value_or(home / ".cargo");
  }
  try {
    for (const Variables& table : build.recipe_variables()) {
      for (const auto& [name, value] : values.fill(table)) {
        variables[name] = value;
      }
    }
    for (const auto& [name, value] : build.passed_variables) {
      // The build's own dependencies come first in a search.
      const bool adds_to_ours = name == "CMAKE_PREFIX_PATH" || name == "PKG_CONFIG_PATH";
      script.private_variables[name] = adds_to_ours ? variables[name] + ":" + value : value;
      variables.erase(name);
    }
    script.wrappers = wrapper_settings_of(build, values);
    script.added_flags = added_flags(build.toolchain, script.wrappers);
    const auto add_commands = [&](const catalog::Recipe::Commands& commands) {
      for (const auto& arguments : commands) {
        script.commands.push_back(values.fill(arguments));
      }
    };
    add_commands(build.recipe.before);
    if (build.recipe.steps) {
      add_commands(*build.recipe.steps);
    } else {
      std::ranges::copy(build_system_commands(build, context, values),
                        std::back_inserter(script.commands));
    }
    add_commands(build.recipe.after);
  } catch (const Error& cause) {
    throw cause.within("the recipe of " + build.name());
  }
  return script;
}

}  // namespace sw::build
