#include "build/toolchain/toolbox.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "build/toolchain/system_packages.hpp"
#include "host/machine.hpp"
#include "util/hash.hpp"
#include "util/process/process.hpp"

namespace sw::build {
namespace {

// The first word that is a version, as in "cmake version 3.25.1" and "bazel 7.4.1- (@non-git)".
std::optional<python::Version> version_in(const std::string& text) {
  for (const auto& word : split_words(text, " \t\r\n-(),")) {
    if (matches_glob("[0-9]*.[0-9]*", word)) {
      const std::string number = word.substr(0, word.find_first_not_of("0123456789."));
      return python::Version::try_parse(number.substr(0, number.find_last_not_of('.') + 1));
    }
  }
  return std::nullopt;
}

// The Bazel of TensorFlow 1 has no --version, and unpacks itself before it answers anything.
std::string ask_tool_version(const std::string& name, const fs::path& program) {
  std::string answer = output_of({program, "--version"});
  if (name == "bazel" && !version_in(answer)) {
    const TempDir scratch(fs::temp_directory_path());
    answer =
        output_of({program, "--batch", "--output_user_root=" + scratch.path().string(), "version"});
  }
  return answer;
}

// For a tool that comes from its makers' own `downloads`. The oldest version that will do is the
// one that the project was tested with.
std::string download_hint(const std::string& name, const python::Specifier& versions,
                          const std::string& downloads) {
  std::optional<python::Version> oldest;
  for (const auto& clause : split_words(versions.text(), ",")) {
    if (clause.starts_with(">=") || clause.starts_with("==")) {
      oldest = std::max(oldest, version_in(clause.substr(2)));
    }
  }
  return fmt::format("install {}{} from {}, and put it first on PATH", name,
                     oldest ? " " + oldest->text() : "", downloads);
}

// Debian gives some packages an `include` and a `lib` of their own, far from their programs.
fs::path root_of_host_tool(const fs::path& program, const std::string& package) {
  fs::path root = program.parent_path().parent_path();
  for (const char* system : {"x86_64-linux-gnu", "aarch64-linux-gnu"}) {
    if (fs::exists(root / "lib" / system / package / "include")) {
      return root / "lib" / system / package;
    }
  }
  return root;
}

// A managed compiler sees none of this machine's libraries.
std::optional<Tool> find_host_library(const std::string& name, const std::string& file,
                                      const std::optional<Compiler>& compiler) {
  if (!compiler || compiler->tool.pin) {
    return std::nullopt;
  }
  const fs::path found = output_of(concatenated(compiler->c, {"-print-file-name=" + file}));
  if (!found.is_absolute() || !fs::exists(found)) {
    return std::nullopt;
  }
  // The file behind the link has the version in its name, as in libopenblasp-r0.3.21.so.
  const fs::path real = fs::canonical(found);
  const std::string real_name = real.filename();
  const auto digit = std::min(real_name.find_first_of("0123456789"), real_name.size());
  const python::Version version = version_in(real_name.substr(digit)).value_or(python::Version());
  return Tool{.name = name,
              .version = version,
              .root = real.parent_path(),
              .identity = name + " " + version.text()};
}

std::optional<fs::path> find_compiler_cache() {
  const auto named = get_variable("STACKWRIGHT_COMPILER_CACHE");
  if (named == "none") {
    return std::nullopt;
  }
  if (named) {
    auto program = contains(*named, "/") ? absolute_path(*named) : find_on_path(*named);
    if (!program) {
      throw bad_input(
          fmt::format("STACKWRIGHT_COMPILER_CACHE names {}, which is not on PATH", *named),
          "choose ccache, sccache or none");
    }
    return program;
  }
  const auto ccache = find_on_path("ccache");
  return ccache ? ccache : find_on_path("sccache");
}

}  // namespace

std::vector<const Tool*> Toolchain::all() const {
  std::vector<const Tool*> list;
  if (compiler) {
    list.push_back(&compiler->tool);
  }
  if (compiler && compiler->runtime) {
    list.push_back(&*compiler->runtime);
  }
  if (cuda) {
    list.push_back(&*cuda);
  }
  for (const auto& [name, tool] : tools) {
    list.push_back(&tool);
  }
  return list;
}

fs::path Toolchain::cuda_folder(const std::string& name) const {
  for (const auto& folder : list_folder(cuda->root / "targets")) {
    if (fs::exists(folder / "include/cuda_runtime.h")) {
      return folder / name;
    }
  }
  return cuda->root / (name == "lib" && fs::exists(cuda->root / "lib64") ? "lib64" : name);
}

Toolbox::Toolbox(const BuildContext& context, std::vector<project::ToolPin> locked)
    : context_(context),
      catalog_(context.catalog),
      locked_(std::move(locked)),
      conda_(context.cache, context.http.settings().offline, context.reporter),
      redist_(context),
      host_compilers_(context.cache) {}

std::string Toolbox::name_of_tool(const std::string& tool, const std::string& key) const {
  const auto value = fact({"tools", tool, key});
  return value ? value->text() : tool;
}

bool Toolbox::is_locked(const Strings& request) const {
  const auto pin = std::ranges::find(locked_, request, &project::ToolPin::request);
  if (pin == locked_.end()) {
    return false;
  }
  // A pin that cannot be fetched here gives way to this machine's tool, if that fits.
  const bool can_fetch =
      RedistToolkits::is_request(request) ? redist_.is_available() : conda_.is_available();
  return can_fetch || Conda::is_installed(conda_.prefix_of(*pin));
}

Tool Toolbox::managed_tool(const std::string& name, const Strings& request,
                           const std::string& package, const std::string& why) {
  const auto locked = std::ranges::find(locked_, request, &project::ToolPin::request);
  const bool is_redist = RedistToolkits::is_request(request);
  project::ToolPin pin;
  try {
    if (locked != locked_.end()) {
      pin = *locked;
    } else {
      pin = is_redist ? redist_.solve(request) : conda_.solve(request);
    }
  } catch (const Error& cause) {
    throw incompatible(fmt::format("{}\n  {} cannot be provided: {}", why,
                                   is_redist ? request[0] : join(request, " "), cause.what()),
                       cause.hint());
  }
  if (std::ranges::find(used_, pin) == used_.end()) {
    used_.push_back(pin);
  }
  const std::string digest = sha256_hex(join(pin.packages, "\n"));
  Tool tool{.name = name,
            .version = pinned_version(pin, package).value_or(python::Version()),
            .root = conda_.prefix_of(pin),
            .pin = pin};
  const std::string what = fmt::format("{} {} from {}", name, tool.version.text(),
                                       is_redist ? "NVIDIA's redist archives" : "conda-forge");
  tool.identity = fmt::format("{} [{:.16}]", what, digest);
  if (locked == locked_.end() && !why.empty()) {
    context_.note_once_about(what, fmt::format("{}; using {}", why, what));
  }
  return tool;
}

std::optional<Toolbox::HostTool> Toolbox::find_host_tool(const std::string& name,
                                                         const std::optional<Compiler>& compiler) {
  if (const auto file = fact({"tools", name, "library"})) {
    const auto library = find_host_library(name, file->text(), compiler);
    return library ? std::optional(HostTool{*library}) : std::nullopt;
  }
  const auto program = find_companion(name_of_tool(name, "program"));
  if (!program) {
    return std::nullopt;
  }
  if (!answers_.contains(*program)) {
    answers_[*program] = ask_tool_version(name, *program);
  }
  const auto version = version_in(answers_[*program]);
  if (!version) {
    return std::nullopt;
  }
  // A distribution may ship a program apart from the headers that go with it.
  const auto header = fact({"tools", name, "header"});
  return HostTool{
      {name, *version, *program, root_of_host_tool(*program, name_of_tool(name, "package")),
       std::nullopt, name + " " + version->text()},
      !header || fs::exists(fs::canonical(*program).parent_path() / "../include" / header->text())};
}

void Toolbox::require_providable(const std::string& name, const python::Specifier& versions,
                                 const Strings& request, const std::string& why) const {
  const auto downloads = fact({"tools", name, "downloads"});
  if (!downloads) {
    if (!conda_.can_solve(request)) {
      throw incompatible(why, lacking_tool_hint({{"apt", split_words(name_of_tool(name, "apt"))},
                                                 {"dnf", split_words(name_of_tool(name, "dnf"))}}));
    }
    return;
  }
  const std::string hint = download_hint(name, versions, downloads->text());
  if (!conda_.can_solve(request)) {
    throw incompatible(why, hint +
                                "\nwith micromamba on PATH and without --offline, one that "
                                "conda-forge has is provided");
  }
  try {
    conda_.solve(request);
  } catch (const Error& cause) {
    throw incompatible(fmt::format("{}\n  conda-forge cannot provide it: {}", why, cause.what()),
                       hint);
  }
}

Tool Toolbox::choose_tool(const std::string& name, const python::Specifier& versions,
                          const std::string& user, const std::optional<Compiler>& compiler) {
  const std::string package = name_of_tool(name, "package");
  const Strings request = {conda_request(package, versions)};
  std::string why =
      fmt::format("{} needs {}{}, which this machine lacks", user, name, versions.text());
  if (!is_locked(request)) {
    if (const auto host = find_host_tool(name, compiler)) {
      if (versions.admits(host->tool.version) && host->is_whole) {
        return host->tool;
      }
      why = fmt::format("{} needs {}{}, and this machine has {}{}", user, name, versions.text(),
                        host->tool.version.text(), host->is_whole ? "" : " without its headers");
    }
    require_providable(name, versions, request, why);
  }
  Tool tool = managed_tool(name, request, package, why);
  if (!fact({"tools", name, "library"})) {
    tool.program = tool.root / "bin" / name_of_tool(name, "program");
  }
  if (const auto variables = fact({"tools", name, "env"})) {
    for (const auto& [variable, folder] : variables->entries()) {
      tool.variables[variable] = tool.root / folder.text();
    }
  }
  return tool;
}

Toolchain Toolbox::choose(const ToolchainNeeds& needs) {
  Toolchain toolchain;
  if (const std::string here = *host::detect_system().arch;
      needs.compiler && needs.target.arch != here) {
    throw incompatible(
        fmt::format("{} cannot be compiled for {} on {}", needs.package, needs.target.arch, here),
        "make the lock here, and build on a machine like the target");
  }
  if (needs.cuda) {
    toolchain.cuda = choose_cuda(needs);
  }
  if (needs.compiler) {
    toolchain.compiler = choose_compiler(needs, toolchain.cuda);
    toolchain.compiler_cache = find_compiler_cache();
  }
  for (const auto& [name, versions] : needs.tools) {
    try {
      Tool tool = choose_tool(name, versions, needs.package, toolchain.compiler);
      tool.is_keyed = !contains(toolchain_texts(catalog_, {"unkeyed-tools"}), name);
      tool.is_linked = !contains(toolchain_texts(catalog_, {"unlinked-tools"}), name);
      toolchain.tools[name] = std::move(tool);
    } catch (const Error& cause) {
      const auto consequence = fact({"tools", name, "without"});
      if (!consequence) {
        throw;
      }
      context_.warn_once(
          fmt::format("{}: {}\n{}", cause.what(), consequence->text(), cause.hint()));
    }
  }
  return toolchain;
}

void Toolbox::install(const Toolchain& toolchain) const {
  for (const Tool* tool : toolchain.all()) {
    if (tool->pin && RedistToolkits::is_request(tool->pin->request)) {
      redist_.install(*tool->pin, tool->root);
    } else if (tool->pin) {
      conda_.install(*tool->pin, tool->name + " " + tool->version.text());
    }
  }
}

}  // namespace sw::build
