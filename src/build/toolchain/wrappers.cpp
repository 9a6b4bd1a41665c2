#include "build/toolchain/wrappers.hpp"

#include <fmt/format.h>

#include "util/embedded.hpp"
#include "util/fs/disk.hpp"
#include "util/fs/durability.hpp"
#include "util/hash.hpp"
#include "util/process/process.hpp"
#include "util/ranges.hpp"

namespace sw::build {
namespace {

void write_script(const fs::path& path, const std::string& body) {
  const std::string text = "#!/bin/sh\n" + body;
  if (try_read_file(path) != text) {
    remove_tree(path);
    write_file(path, text, 0777);
  }
}

void link_if_absent(const fs::path& target, const fs::path& link) {
  if (!status_of(link)) {
    make_folders(link.parent_path());
    fs::create_symlink(target, link);
  }
}

// The linker takes each symbol from the target's libstdc++ if that has it, and else from the
// compiler's own archive, as Red Hat's toolsets do.
Strings old_runtime_flags(const fs::path& folder, const Compiler& compiler) {
  const std::string shared =
      compiler.runtime
          ? fmt::format("\"{}\" ", (compiler.runtime->root / "lib/libstdc++.so.6").string())
          : "";
  write_file(folder / "libstdc++.so", fmt::format("INPUT({}-l:libstdc++.a)\n", shared));
  return {"-L" + folder.string(), "-Wl,--exclude-libs,libstdc++.a"};
}

// Debian gives an older GCC a libstdc++ of its time to link to, though programs run with the
// system's. The system's other libraries need symbols that only the latter has.
bool links_to_older_runtime(const Compiler& compiler) {
  const auto locate = [&](const std::string& name) {
    return fs::path(output_of(concatenated(compiler.cxx, {"-print-file-name=" + name})));
  };
  const fs::path linked = locate("libstdc++.so");
  const fs::path loaded = locate("libstdc++.so.6");
  return linked.is_absolute() && loaded.is_absolute() && !fs::equivalent(linked, loaded);
}

// Debian keeps a part of Python's headers outside their folder, where no sysroot looks.
Strings debian_python_flags(const fs::path& folder) {
  for (const auto& multiarch : list_folder("/usr/include")) {
    if (!matches_glob("*-linux-gnu", multiarch)) {
      continue;
    }
    for (const auto& each : list_folder(multiarch)) {
      if (each.filename().string().starts_with("python3")) {
        link_if_absent(each, folder / multiarch.filename() / each.filename());
      }
    }
  }
  return fs::exists(folder) ? Strings{"-idirafter", folder} : Strings();
}

Strings target_flags(const Compiler& compiler, const WrapperSettings& settings) {
  Strings flags;
  if (settings.cxx11_abi.value_or(compiler.default_abi) != compiler.default_abi) {
    flags.push_back(fmt::format("-D_GLIBCXX_USE_CXX11_ABI={:d}", *settings.cxx11_abi));
  }
  if (settings.optimises) {
    flags.emplace_back("-O2");
  }
  if (settings.cpu) {
    flags.push_back(march_flag(*settings.cpu, compiler));
  }
  return flags;
}

// The cache's path would otherwise make equal builds differ.
Strings prefix_map_flags(const fs::path& folder, const Toolchain& toolchain,
                         const WrapperSettings& settings) {
  const Compiler& compiler = *toolchain.compiler;
  if (compiler.tool.version.major() < (compiler.is_clang() ? 10 : 8)) {
    return {};
  }
  Strings flags = settings.hides_folder
                      ? Strings{fmt::format("-ffile-prefix-map={}=.", folder.string())}
                      : Strings();
  for (const Tool* tool : toolchain.all()) {
    if (tool->pin) {
      flags.push_back(fmt::format("-ffile-prefix-map={}={}", tool->root.string(), tool->name));
    }
  }
  return flags;
}

void write_compiler_wrappers(const fs::path& folder, const Toolchain& toolchain,
                             const WrapperSettings& settings) {
  const WrapperPaths paths(folder, toolchain);
  const Compiler& compiler = *toolchain.compiler;
  Strings before = target_flags(compiler, settings);
  Strings after;
  Strings linking = settings.link_flags;
  if (compiler.outruns_target) {
    append(before, old_runtime_flags(folder / "runtime", compiler));
  }
  if (!compiler.tool.pin && links_to_older_runtime(compiler)) {
    linking.insert(linking.begin(), "-Wl,--allow-shlib-undefined");
  }
  if (compiler.is_clang()) {
    before.emplace_back("-Qunused-arguments");
  }
  append(before, prefix_map_flags(folder, toolchain, settings));
  if (compiler.tool.pin) {
    append(after, debian_python_flags(folder / "runtime/include"));
    for (const auto& program : list_folder(compiler.tool.root / "bin")) {
      const std::string name = split(program.filename().string(), '-').back();
      if (contains({"ar", "as", "ld", "nm", "objcopy", "objdump", "ranlib", "readelf", "strip"},
                   name) &&
          program.filename().string().ends_with("gnu-" + name)) {
        link_if_absent(program, paths.programs / name);
      }
    }
  }
  for (const auto& prefix : settings.prefixes) {
    after.push_back("-I" + (prefix / "include").string());
    append(linking,
           {"-L" + (prefix / "lib").string(), "-Xlinker", "-rpath", "-Xlinker", prefix / "lib"});
  }
  const auto script = [&](Strings command, const Strings& own_flags) {
    if (toolchain.compiler_cache && settings.use_compiler_cache) {
      command.insert(command.begin(), *toolchain.compiler_cache);
    }
    // A question such as `gcc -v` would turn into a link if it came with a linker's flags.
    const std::string question =
        fmt::format("case $#$1 in 1-*) exec {} \"$1\" ;; esac\n", command_text(command));
    append(command, before);
    Strings last = after;
    append(last, own_flags);
    const std::string line =
        fmt::format("record {} \"$@\" {}", command_text(command), command_text(last));
    const std::string recorder = fmt::format("reads={}\n{}\n", shell_quote(paths.reads.string()),
                                             embedded_text("src/build/toolchain/record_reads.sh"));
    return fmt::format(
        "{0}for word; do case $word in -c|-E|-S|-M|-MM) {1} ;; esac; done\n{1} {2}\n",
        question + recorder, line, command_text(linking));
  };
  for (const auto& path : {paths.c, paths.programs / "cc", paths.programs / "gcc"}) {
    write_script(path, script(compiler.c, settings.c_flags));
  }
  for (const auto& path : {paths.cxx, paths.programs / "c++", paths.programs / "g++"}) {
    write_script(path, script(compiler.cxx, settings.cxx_flags));
  }
}

void write_pkg_config_wrapper(const WrapperPaths& paths) {
  write_script(paths.programs / "pkg-config",
               fmt::format("wrappers={} reads={}\n{}", shell_quote(paths.programs.string()),
                           shell_quote(paths.reads.string()),
                           embedded_text("src/build/toolchain/record_package_files.sh")));
}

// make reads this first, through MAKEFILES, and expands GPATH once it has read all the rest.
// Projects expect their own makefile to head the list. Generated rules would only lengthen it.
void write_make_recorder(const WrapperPaths& paths) {
  write_file(paths.reads / "record.mk",
             fmt::format("MAKEFILE_LIST :=\nunexport GPATH\n"
                         "GPATH = $(file >>{},M$(CURDIR)\t"
                         "$(filter-out %.d %.Po %.Plo,$(MAKEFILE_LIST)))\n",
                         (paths.reads / "make").string()));
}

// The toolkit's own files win. A library that was only copied into it is left out if the stack has
// its own or is building it, since headers of two releases do not mix.
void link_cuda_files(const fs::path& home, const Toolchain& toolchain,
                     const WrapperSettings& settings) {
  const auto link_all = [&](const fs::path& from, const std::string& to,
                            const Strings& left_out = {}) {
    for (const auto& file : list_folder(from)) {
      const std::string name = file.filename();
      if (!name.starts_with("__") && !matches_any_glob(left_out, name)) {
        link_if_absent(file, home / to / name);
        if (const auto version = name.find(".so."); version != std::string::npos) {
          link_if_absent(file, home / to / (name.substr(0, version) + ".so"));
        }
      }
    }
  };
  Strings replaced;
  for (const std::string& library : settings.copied_into_toolkits) {
    const auto has_it = [&](const fs::path& prefix) {
      return fs::exists(prefix / "include" / (library + ".h"));
    };
    if (settings.package == library || std::ranges::any_of(settings.cuda_prefixes, has_it)) {
      append(replaced, {library + "*", "lib" + library + "*"});
    }
  }
  link_all(toolchain.cuda_folder("include"), "include", replaced);
  link_all(toolchain.cuda_folder("lib"), "lib64", replaced);
  for (const auto& prefix : settings.cuda_prefixes) {
    link_all(prefix / "include", "include");
    link_all(prefix / "lib", "lib64");
  }
  link_all(toolchain.cuda->root / "bin", "bin");
  link_if_absent("lib64", home / "lib");
  for (const char* name : {"nvvm", "extras"}) {
    if (fs::exists(toolchain.cuda->root / name)) {
      link_if_absent(toolchain.cuda->root / name, home / name);
    }
  }
}

// glibc has declared sinpi and cospi since 2.41, and rsqrt since 2.42. CUDA had them first, and
// before 13.2 its declarations conflict with glibc's in every file. This header hides glibc's.
Strings new_glibc_flags(const fs::path& folder) {
  std::string renames;
  std::string restores;
  for (const char* name : {"cospi", "cospif", "sinpi", "sinpif", "rsqrt", "rsqrtf"}) {
    renames += fmt::format("#define {0}(x) __glibc_{0}(x)\n", name);
    restores += fmt::format("#undef {}\n", name);
  }
  // A new date on it would make a resumed build compile every kernel again.
  if (const fs::path header = folder / "bits/mathcalls.h"; !fs::exists(header)) {
    replace_file(header, renames + "#include_next <bits/mathcalls.h>\n" + restores);
  }
  return {"-isystem", folder};
}

void write_nvcc_wrapper(const fs::path& home, const Toolchain& toolchain,
                        const WrapperSettings& settings) {
  const Strings codes = transformed(settings.gpu_code, &gpu::GpuCode::text);
  std::string body = codes.empty()
                         ? ""
                         : fmt::format("wanted={}\n{}\n", shell_quote(join(codes, " ")),
                                       embedded_text("src/build/toolchain/narrow_gpu_flags.sh"));
  Strings command = {toolchain.cuda->program};
  if (toolchain.compiler_cache && settings.use_compiler_cache) {
    // The cache cannot see through our wrapper to the host compiler that nvcc will run.
    const std::string identity = toolchain.cuda->identity + toolchain.compiler->tool.identity +
                                 read_file(home.parent_path() / "bin/gcc") +
                                 read_file(home.parent_path() / "bin/g++");
    body += fmt::format("export CCACHE_COMPILERCHECK=string:{}\n",
                        sha256_hex(replace_all(identity, home.parent_path().string(), "")));
    // The preprocessor has to run even for a hit, since its wrapper notes the headers.
    body += "export CCACHE_NODIRECT=1\n";
    command.insert(command.begin(), *toolchain.compiler_cache);
  }
  const Strings flags = concatenated(new_glibc_flags(home / "glibc"), settings.nvcc_flags);
  write_script(home / "bin/nvcc", fmt::format("{}exec {} \"$@\" {}\n", body, command_text(command),
                                              command_text(flags)));
}

}  // namespace

WrapperPaths::WrapperPaths(const fs::path& folder, const Toolchain& toolchain)
    : programs(folder / "bin"), cuda_home(folder / "cuda"), reads(folder / "reads") {
  const bool is_clang = toolchain.compiler && toolchain.compiler->is_clang();
  c = programs / (is_clang ? "clang" : "gcc");
  cxx = programs / (is_clang ? "clang++" : "g++");
}

void write_wrappers(const fs::path& folder, const Toolchain& toolchain,
                    const WrapperSettings& settings) {
  const WrapperPaths paths(folder, toolchain);
  write_make_recorder(paths);
  // Some tools, such as patchelf, come with this program and are not on the user's PATH.
  for (const auto& [name, tool] : toolchain.tools) {
    if (!tool.pin && !tool.program.empty() && !find_on_path(tool.program.filename())) {
      link_if_absent(tool.program, paths.programs / tool.program.filename());
    }
  }
  if (toolchain.compiler) {
    write_compiler_wrappers(folder, toolchain, settings);
    if (find_on_path("pkg-config")) {
      write_pkg_config_wrapper(paths);
    }
  }
  if (toolchain.cuda) {
    write_nvcc_wrapper(paths.cuda_home, toolchain, settings);
    link_cuda_files(paths.cuda_home, toolchain, settings);
  }
}

std::map<std::string, Strings> added_flags(const Toolchain& toolchain,
                                           const WrapperSettings& settings) {
  if (!toolchain.compiler) {
    return {};
  }
  const Strings common = target_flags(*toolchain.compiler, settings);
  std::map<std::string, Strings> flags = {
      {"cc", common}, {"c++", common}, {"ld", settings.link_flags}};
  append(flags["cc"], settings.c_flags);
  append(flags["c++"], settings.cxx_flags);
  if (toolchain.cuda) {
    std::ranges::transform(settings.gpu_code, std::back_inserter(flags["nvcc"]),
                           &gpu::GpuCode::nvcc_flag);
    append(flags["nvcc"], settings.nvcc_flags);
  }
  std::erase_if(flags, [](const auto& each) { return each.second.empty(); });
  return flags;
}

std::string march_flag(const std::string& cpu, const Compiler& compiler) {
  // Older compilers know the levels only by the first processors that had them.
  const std::map<std::string, std::string> processors = {
      {"x86-64-v2", "nehalem"}, {"x86-64-v3", "haswell"}, {"x86-64-v4", "skylake-avx512"}};
  const bool knows_levels = compiler.tool.version.major() >= (compiler.is_clang() ? 12 : 11);
  return "-march=" + (!knows_levels && processors.contains(cpu) ? processors.at(cpu) : cpu);
}

}  // namespace sw::build
