#include "build/toolchain/conda.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "util/fs/disk.hpp"
#include "util/fs/durability.hpp"
#include "util/fs/file_lock.hpp"
#include "util/hash.hpp"
#include "util/process/process.hpp"

namespace sw::build {
namespace {

constexpr std::string_view kCompleteMark = ".stackwright-complete";

std::optional<fs::path> find_conda_client() {
  if (const auto named = get_variable("STACKWRIGHT_CONDA")) {
    return *named == "none" ? std::nullopt : std::optional<fs::path>(*named);
  }
  for (const char* name : {"micromamba", "mamba", "conda"}) {
    if (auto program = find_on_path(name)) {
      return program;
    }
  }
  return std::nullopt;
}

// The clients list each new environment under HOME, so they get a home in the cache, and are
// pointed back at the user's settings.
VariableChanges conda_variables(const fs::path& home) {
  VariableChanges variables = {
      {"HOME", home}, {"CONDA_PKGS_DIRS", home / "packages"}, {"MAMBA_ROOT_PREFIX", home / "root"}};
  const fs::path users_home = get_variable("HOME").value_or("/");
  for (const auto& [name, file] :
       {std::pair("CONDARC", ".condarc"), {"MAMBARC", ".mambarc"}, {"NETRC", ".netrc"}}) {
    if (!get_variable(name) && fs::exists(users_home / file)) {
      variables[name] = users_home / file;
    }
  }
  return variables;
}

// With --json, micromamba gives the cause in its log and conda as a message, both on stdout.
std::string account_of_failure(const ProcessResult& result) {
  Strings causes;
  if (const Json report = try_parse_json(result.output); report.is_object()) {
    for (const auto& entry : report.value("log_history", Json::array())) {
      if (entry.value("level", "") == "error" || entry.value("level", "") == "critical") {
        causes.push_back(entry.value("message", ""));
      }
    }
    causes.push_back(report.value("message", ""));
  }
  for (const std::string& account : {join(causes, "\n"), result.errors}) {
    if (!trim(account).empty()) {
      return std::string(trim(account));
    }
  }
  return std::string(trim(result.output));
}

}  // namespace

Conda::Conda(cache::Cache cache, bool offline, Reporter& reporter)
    : cache_(std::move(cache)),
      offline_(offline),
      reporter_(reporter),
      client_(find_conda_client()) {}

fs::path Conda::answer_file(const Strings& request) const {
  return cache_.folder(cache::Folder::CondaSolutions) / sha256_hex(join(request, "\n"));
}

bool Conda::can_solve(const Strings& request) const {
  return (client_ && !offline_) || fs::exists(answer_file(request));
}

std::string Conda::create(const fs::path& prefix, const Strings& arguments) const {
  if (!client_) {
    throw fault("there is no micromamba, mamba or conda on PATH to fetch it with",
                "install micromamba, which needs no root");
  }
  // Not with --quiet, under which micromamba keeps the cause of a failure to itself.
  Command command{.arguments = {*client_, "create", "--yes", "--prefix", prefix,
                                "--override-channels", "--channel", "conda-forge"},
                  .variables = conda_variables(cache_.folder(cache::Folder::CondaPackages))};
  if (offline_) {
    command.arguments.emplace_back("--offline");
  }
  append(command.arguments, arguments);
  const ProcessResult result = run_process(command);
  if (!result.succeeded()) {
    throw fault(fmt::format("{} failed:\n  {}", client_->filename().string(),
                            replace_all(account_of_failure(result), "\n", "\n  ")),
                offline_
                    ? "run `stackwright fetch` first, without --offline"
                    : "check that conda-forge can be reached and has it, or install it yourself");
  }
  return result.output;
}

project::ToolPin Conda::solve(const Strings& request) const {
  if (const auto answer = try_read_file(answer_file(request))) {
    return {request, split_words(*answer)};
  }
  Strings arguments = {"--dry-run", "--json"};
  append(arguments, request);
  const Json plan = parse_json(
      create(cache_.folder(cache::Folder::Toolchains) / "unmade", arguments), "conda's plan");
  project::ToolPin pin{request};
  for (const auto& package : plan.at("actions").at("LINK")) {
    pin.packages.push_back(fmt::format("{}={}={}", package.value("name", ""),
                                       package.value("version", ""),
                                       package.value("build_string", package.value("build", ""))));
  }
  std::ranges::sort(pin.packages);
  save_file(answer_file(request), join(pin.packages, "\n"));
  return pin;
}

fs::path Conda::prefix_of(const project::ToolPin& pin) const {
  return cache_.plain_folder(cache::Folder::Toolchains) /
         sha256_hex(join(pin.packages, "\n")).substr(0, 16);
}

bool Conda::is_installed(const fs::path& prefix) {
  return fs::exists(prefix / kCompleteMark);
}

void Conda::install(const project::ToolPin& pin, const std::string& what) const {
  for (const auto& package : pin.packages) {
    // A lock must not be able to name options, other channels or URLs.
    if (!matches_glob("[a-z0-9_]*=*=*", package) || matches_glob("*[:/ []*", package)) {
      throw bad_input(fmt::format("the lock's tool `{}` is not NAME=VERSION=BUILD", package),
                      "make the lock again instead of editing it");
    }
  }
  install(prefix_of(pin), pin.packages, what);
}

void Conda::install(const fs::path& prefix, const Strings& packages,
                    const std::string& what) const {
  make_tool_prefix(prefix, reporter_, [&] {
    reporter_.status(fmt::format("Fetching {} from conda-forge", what));
    try {
      create(prefix, packages);
    } catch (const Error& cause) {
      throw cause.within("cannot provide " + what);
    }
  });
}

void make_tool_prefix(const fs::path& prefix, Reporter& reporter,
                      const std::function<void()>& fill) {
  if (Conda::is_installed(prefix)) {
    return;
  }
  const auto lock = FileLock::create(
      prefix.parent_path() / ".lock", FileLock::Mode::Exclusive,
      [&] { reporter.status("Waiting for another process that is fetching tools"); });
  if (Conda::is_installed(prefix)) {
    return;
  }
  remove_tree(prefix);
  fill();
  flush_file_system(prefix);
  write_file(prefix / kCompleteMark, "");
}

std::string conda_request(const std::string& package, const python::Specifier& versions) {
  const auto series = versions.pin() ? std::nullopt : versions.pin(true);
  return package + (series ? "=" + series->text() : versions.text());
}

std::optional<python::Version> pinned_version(const project::ToolPin& pin,
                                              const std::string& package) {
  for (const auto& each : pin.packages) {
    if (each.starts_with(package + "=")) {
      return python::Version::try_parse(split(each, '=').at(1));
    }
  }
  return std::nullopt;
}

}  // namespace sw::build
