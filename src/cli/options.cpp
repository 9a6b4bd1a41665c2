#include "cli/options.hpp"

#include <fmt/format.h>

#include "check/findings/codes.hpp"
#include "cli/team.hpp"
#include "index/configured_requests.hpp"
#include "util/fs/files.hpp"
#include "util/process/process.hpp"

namespace sw::cli {
namespace {

using enum Option::Takes;

constexpr std::string_view kEnvironmentGroup = "Environment";

template <typename Parser>
auto parse_flag(const Arguments& arguments, const std::string& flag, Parser parser) {
  const auto text = arguments.value(flag);
  try {
    return text ? std::optional(parser(*text)) : std::nullopt;
  } catch (const Error& cause) {
    throw cause.within(flag);
  }
}

fs::path default_cache_dir() {
  if (const auto folder = get_variable("XDG_CACHE_HOME")) {
    return fs::path(*folder) / "stackwright";
  }
  if (const auto home = get_variable("HOME")) {
    return fs::path(*home) / ".cache/stackwright";
  }
  throw bad_input("HOME is not set, so the cache has no default location",
                  "set one with --cache-dir or STACKWRIGHT_CACHE_DIR");
}

void read_waivers(const Arguments& arguments, project::Project& project) {
  try {
    std::ranges::transform(arguments.list("--allow"), std::back_inserter(project.allowed),
                           project::Waiver::parse);
    check::require_known_codes(project.allowed, project.catalog);
  } catch (const Error& cause) {
    throw cause.within("--allow");
  }
  try {
    if (project.manifest) {
      check::require_known_codes(project.manifest->allowed, project.catalog);
    }
  } catch (const Error& cause) {
    throw cause.within(fmt::format("`allow` in {}", display_path(project.manifest->file.path())));
  }
}

}  // namespace

Options global_options() {
  const Options options = {
      {"--json", Nothing, "", "Print the result as JSON"},
      {"-q,--quiet", Nothing, "", "Print only results, warnings and errors"},
      {"-v,--verbose", Nothing, "", "Also print each uv command, and the check's notes"},
      {"--cache-dir", One, "DIR",
       "Where to keep downloads and builds (default: ~/.cache/stackwright)",
       "STACKWRIGHT_CACHE_DIR"},
      {"--catalog", Many, "FILE",
       "Add a TOML file to the built-in catalog of GPUs, drivers and packages",
       "STACKWRIGHT_CATALOG"}};
  return grouped(kGlobalGroup, options);
}

cache::Cache read_cache(const Arguments& arguments) {
  const auto folder = arguments.value("--cache-dir");
  return cache::Cache(absolute_path(folder ? fs::path(*folder) : default_cache_dir()));
}

project::Project read_project(const Arguments& arguments, const fs::path& near) {
  const Strings files = arguments.list("--catalog");
  project::Project project =
      project::Project::load({files.begin(), files.end()}, arguments.list("--from"), near);
  read_waivers(arguments, project);
  for (const auto& typed : arguments.list("--import")) {
    project.imports.push_back(project::parse_root(typed, fs::current_path()));
  }
  return project;
}

project::FetchFile read_fetcher(const Arguments& arguments) {
  return [arguments](const Url& url, const project::IndexChoice& indexes) {
    const index::IndexSettings settings =
        index::IndexSettings::gather(indexes, arguments.has("--offline"));
    return index::download_requirements(url, settings.network, read_cache(arguments));
  };
}

Options target_options() {
  const Options options = {
      {"--gpu", Many, "NAME", "GPU to run on: H100, 'rtx 4090', sm_90, 9.0, or none for CPU only"},
      {"--driver", One, "VERSION", "NVIDIA driver version, such as 535.183.01 or 535"},
      {"--glibc", One, "VERSION", "glibc version, such as 2.28"},
      {"--arch", One, "ARCH", "CPU architecture: x86_64 or aarch64"},
      {"--python", One, "PYTHON", "Python version, such as 3.12, or the path of an interpreter"},
      {"--cuda", One, "VERSION", "Require this CUDA version, such as 12 or 12.4"},
      {"--cudnn", One, "VERSION", "Require this cuDNN version, such as 9 or 8.9"},
      {"--target", One, "NAME|FILE",
       "Use a target that the project defines, or a file from `stackwright probe`",
       "STACKWRIGHT_TARGET"}};
  return grouped("Target machine", options);
}

install::TargetOptions read_target_options(const Arguments& arguments,
                                           const catalog::Catalog& catalog) {
  install::TargetOptions options{.name_or_file = arguments.value("--target").value_or(""),
                                 .force = arguments.has("--force")};
  target::TargetSpec& flags = options.flags;
  flags.gpus = parse_flag(arguments, "--gpu", [&](const std::string&) {
    return catalog::parse_gpus(arguments.list("--gpu"), catalog);
  });
  flags.driver = parse_flag(arguments, "--driver", catalog::parse_driver);
  flags.glibc = parse_flag(arguments, "--glibc", catalog::parse_glibc);
  flags.arch = parse_flag(arguments, "--arch", catalog::parse_arch);
  flags.cuda = parse_flag(arguments, "--cuda", catalog::parse_cuda);
  flags.cudnn = parse_flag(arguments, "--cudnn", catalog::parse_cudnn);
  const std::string python = arguments.value("--python").value_or("");
  if (contains(python, "/")) {
    options.python_executable = python;
  } else if (python == "python" || python == "python3") {
    options.python_executable = find_on_path(python).value_or(python);
  } else {
    flags.python = parse_flag(arguments, "--python", catalog::parse_python_version);
  }
  flags = flags.from(target::Origin::declared("flags"));
  return options;
}

Options index_options() {
  const Options options = {
      {"-i,--index-url", One, "URL", "Use this package index instead of the default"},
      {"--extra-index-url", Many, "URL", "Search this index before the default one"},
      {"-f,--find-links", Many, "URL|DIR", "Also look for wheels on this page or in this folder"},
      {"--no-index", Nothing, "", "Use no index, only --find-links"},
      {"--pre", Nothing, "", "Allow pre-releases"},
      {"--no-vendor-indexes", Nothing, "",
       "Do not use PyTorch's or NVIDIA's index unless you list it yourself"},
      {"--offline", Nothing, "", "Use only the cache, and no network"}};
  return grouped("Package indexes", options);
}

project::IndexChoice read_index_options(const Arguments& arguments) {
  const auto locate = [](const std::string& text) {
    return Url::of_location(text, fs::current_path());
  };
  project::IndexChoice choice{.default_index = parse_flag(arguments, "--index-url", locate),
                              .no_index = arguments.has("--no-index"),
                              .prereleases = arguments.has("--pre")};
  for (const auto& text : arguments.list("--extra-index-url")) {
    choice.extra_indexes.push_back(locate(text));
  }
  for (const auto& text : arguments.list("--find-links")) {
    choice.find_links.push_back(locate(text));
  }
  return choice;
}

index::SourceOptions read_source_options(const Arguments& arguments,
                                         const project::Project& project) {
  index::SourceOptions options{.cache = read_cache(arguments),
                               .indexes = read_index_options(arguments),
                               .vendor_indexes = !arguments.has("--no-vendor-indexes"),
                               .offline = arguments.has("--offline"),
                               .team = read_team_cache(arguments)};
  options.configured =
      std::make_shared<index::ConfiguredRequests>(read_fetcher(arguments), project.catalog);
  if (project.manifest) {
    options.indexes.add_weaker(project.manifest->indexes);
  }
  // A constraints file may name indexes. A lock that is given is not resolved, and needs none.
  if (project.manifest && !arguments.has("lock")) {
    options.indexes.add_weaker(options.configured->get().indexes);
  }
  for (const auto& [name, vendor] : project.catalog.vendors()) {
    options.vendors.push_back(vendor);
  }
  return options;
}

install::Session open_session(const Arguments& arguments, Console& console) {
  const auto project = std::make_shared<const project::Project>(read_project(arguments));
  return {project, read_source_options(arguments, *project), console};
}

install::Session open_local_session(const Arguments& arguments, Console& console) {
  return {std::make_shared<const project::Project>(read_project(arguments)),
          {read_cache(arguments)},
          console};
}

Options environment_options() {
  const Options options = {{"--env", One, "DIR",
                            "Environment to use (default: the project's .venv, else the active "
                            "environment, else ./.venv)"},
                           {"--system", Nothing, "", "Use the environment of the Python on PATH"}};
  return grouped(kEnvironmentGroup, options);
}

install::EnvironmentOptions read_environment_options(const Arguments& arguments) {
  return {.root = arguments.value("--env"),
          .system = arguments.has("--system"),
          .native_prefix = arguments.value("--prefix")};
}

Option allow_option() {
  return {"--allow", Many, "CODE:PACKAGE",
          "Treat this error as a warning, as in gpu-arch:flash-attn"};
}

Option import_option() {
  return {"--import", Many, "MODULE",
          "Also require this module, script or project folder to import"};
}

Option locked_option() {
  return {"--locked", Nothing, "", "Fail if the lock is out of date, instead of updating it"};
}

Option replace_lock_option() {
  return {"--force", Nothing, "", "Overwrite a lock that you edited or that another tool wrote"};
}

Option prefix_option() {
  return {.names = "--prefix",
          .takes = One,
          .value_name = "DIR",
          .help = "Use a folder of C and C++ libraries instead of a Python environment",
          .group = std::string(kEnvironmentGroup)};
}

Option dry_run_option() {
  return {"--dry-run", Nothing, "", "Show what would change, without changing it"};
}

}  // namespace sw::cli
