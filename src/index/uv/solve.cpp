// `uv pip compile`: writing its input, and reading back its answer.
//
// Unless an index sends cache headers, uv asks it for every page again on every run, which takes
// several times as long as the solve. So once a run has asked, later ones are tried offline. Then
// uv silently makes do with the pages of earlier commands, and skips releases whose metadata it
// lacks. If it has read such pages, a short run asks for those alone, and it solves again. If
// anything was missing, it solves online.

#include <fmt/format.h>

#include <algorithm>

#include "cache/cache.hpp"
#include "index/uv/diagnostics.hpp"
#include "index/uv/uv.hpp"
#include "util/fs/files.hpp"
#include "util/toml_writer.hpp"
#include "util/url_variables.hpp"

namespace sw::index {
namespace {

constexpr std::string_view kSolutionFile = "pylock.toml";

// uv has platforms for glibc 2.17, 2.28, and 2.31 to 2.40. Rounding up loses no wheel that fits,
// and the caller refuses those that are too new.
int uv_glibc_minor(const python::Version& glibc) {
  const int minor = glibc.minor();
  if (minor <= 28) {
    return minor <= 17 ? 17 : 28;
  }
  return std::clamp(minor, 31, 40);
}

std::string links_page(const std::vector<net::Artifact>& wheels) {
  std::string page;
  for (const auto& wheel : wheels) {
    const std::string hash = wheel.sha256().empty() ? "" : "#sha256=" + wheel.sha256();
    const std::string link = replace_all(wheel.url.with_credentials() + hash, "&", "&amp;");
    page += fmt::format("<a href=\"{}\"></a>\n", replace_all(link, "\"", "%22"));
  }
  return page;
}

// uv takes a `%23` in a URL for a `#`, unless a name stands before the URL.
std::string input_line(python::Requirement requirement) {
  const bool is_named_editable = requirement.editable && !requirement.name.empty();
  requirement.editable = requirement.editable && !is_named_editable;
  return (is_named_editable ? "-e " : "") + requirement.text();
}

// What uv's output file holds beforehand are its preferences.
std::string preferences_lock(const SolveRequest& request) {
  Json lock = {{"lock-version", "1.0"}, {"created-by", "stackwright"}, {"packages", Json::array()}};
  for (const auto& [name, version] : request.preferences) {
    lock["packages"].push_back({{"name", name}, {"version", version.text()}});
  }
  return format_toml(lock);
}

// A URL cannot be asked for by a name, and so stays stale.
SolveRequest request_for_pages(const SolveRequest& like, const Strings& names) {
  SolveRequest request{.platform = like.platform,
                       .extra_wheels = like.extra_wheels,
                       .any_source = true,
                       .without_dependencies = true};
  for (const auto& name : names) {
    if (!contains(name, " @ ")) {
      request.requirements.push_back({.name = name});
    }
  }
  return request;
}

Strings consulted_besides(const SolverLog& log, const std::set<std::string>& fresh) {
  Strings names;
  std::ranges::set_difference(log.consulted(), fresh, std::back_inserter(names));
  return names;
}

Solution read_solution(const fs::path& lock, const SolverLog& log) {
  Solution solution;
  for (auto& files : project::Lockfile::read_packages(TomlValue::read(lock), lock.parent_path())) {
    Solution::Package& package = solution.packages[files.name];
    package.version = files.is_direct() ? std::nullopt : files.version;
    package.files = std::move(files);
  }
  log.complete(solution);
  return solution;
}

Strings names_in(const Solution& solution) {
  Strings names = solution.conflict ? solution.conflict->packages : Strings();
  for (const auto& [name, package] : solution.packages) {
    names.push_back(name);
  }
  return names;
}

}  // namespace

std::string Uv::name_of(const python::Requirement& location,
                        const python::WheelPlatform& platform) const {
  const Url url = Url::parse(location.url);
  if (const auto wheel = python::WheelName::try_parse(url.file_name())) {
    return wheel->name;
  }
  // uv misreads a bare file: URL with a `#` in it, so it gets a link and no fragment.
  const TempDir scratch(cache_.scratch_space());
  python::Requirement plain = location;
  if (const auto path = url.local_path(); path && contains(path->string() + location.url, "#")) {
    if (contains(url.fragment(), "subdirectory=")) {
      throw UnreadableSource("uv cannot name the project in " + location.display(), {});
    }
    const fs::path link = scratch.path() / replace_all(url.file_name(), "#", "_");
    fs::create_symlink(*path, link);
    plain.url = Url::of_file(link).address();
  }
  const Solution solution = solve({.platform = platform,
                                   .requirements = {plain},
                                   .any_source = true,
                                   .without_dependencies = true});
  if (!solution.found()) {
    throw Unresolvable(*solution.conflict);
  }
  return solution.packages.begin()->first;
}

Uv::Compilation Uv::compile(const SolveRequest& request, Mode mode, const fs::path& scratch) const {
  Strings requirements;
  for (const auto& requirement : request.requirements) {
    require_whole_url(requirement.url);
    requirements.push_back(input_line(requirement));
  }
  write_file(scratch / "requirements.in", join(requirements, "\n") + "\n");
  write_file(scratch / kSolutionFile, preferences_lock(request));
  Strings arguments = {"pip",
                       "compile",
                       scratch / "requirements.in",
                       "--output-file",
                       scratch / (mode == Mode::PagesOnly ? "pages.txt" : kSolutionFile),
                       "--python-version",
                       request.platform.python.text(),
                       "--python-platform",
                       fmt::format("{}-manylinux_2_{}", request.platform.arch,
                                   uv_glibc_minor(request.platform.glibc)),
                       "--no-universal",
                       "--no-header",
                       "--strip-markers"};
  if (mode == Mode::Offline) {
    arguments.emplace_back("--offline");
  }
  if (!python_.empty()) {
    // Given a version, uv ignores UV_PYTHON, and fails on a machine whose only Python was fetched.
    append(arguments, {"--python", python_});
  }
  Run run = plan_run(request, scratch);
  append(arguments, restrictions(request, run));
  if (request.without_dependencies) {
    arguments.emplace_back("--no-deps");
  }
  if (!request.extra_wheels.empty()) {
    write_file(scratch / "links.html", links_page(request.extra_wheels));
    run.links.push_back(Url::of_file(scratch / "links.html"));
  }
  Command logged = command(arguments, run);
  logged.variables["RUST_LOG"] = SolverLog::kFilter;
  ProcessResult result = run_process_(logged);
  SolverLog log = SolverLog::take_from(result.errors);
  return {std::move(result), std::move(log)};
}

std::set<std::string> Uv::fresh_pages() const {
  const std::lock_guard looking(learned_->mutex);
  return learned_->fresh;
}

Uv::Compilation Uv::compile_online(const SolveRequest& request, Mode mode,
                                   const fs::path& scratch) const {
  Compilation asked = compile(request, mode, scratch);
  const std::lock_guard noting(learned_->mutex);
  for (const auto& name : asked.log.consulted()) {
    if (!asked.log.has_stale_page(name)) {
      learned_->fresh.insert(name);
    }
  }
  return asked;
}

// Solves that run side by side mostly want the same pages, so they take turns.
bool Uv::refresh_pages(const SolverLog& log, const SolveRequest& request,
                       const fs::path& scratch) const {
  const std::lock_guard refreshing(learned_->refresh_mutex);
  if (const Strings stale = consulted_besides(log, fresh_pages()); !stale.empty()) {
    compile_online(request_for_pages(request, stale), Mode::PagesOnly, scratch);
  }
  return consulted_besides(log, fresh_pages()).empty();
}

Uv::Compilation Uv::compile_from_cache_if_fresh(const SolveRequest& request,
                                                const fs::path& scratch) const {
  // A page that another solve refreshes meanwhile may have been read before that.
  for (auto fresh = fresh_pages(); !settings_.network.offline && !fresh.empty();
       fresh = fresh_pages()) {
    Compilation cached = compile(request, Mode::Offline, scratch);
    if (!is_answer(cached.result) || cached.log.lacked_metadata()) {
      break;
    }
    if (consulted_besides(cached.log, fresh).empty()) {
      return cached;
    }
    if (!refresh_pages(cached.log, request, scratch)) {
      break;
    }
  }
  return compile_online(request, Mode::Online, scratch);
}

Solution Uv::solve_anew(const SolveRequest& request) const {
  const TempDir scratch(cache_.scratch_space());
  const auto [result, log] = compile_from_cache_if_fresh(request, scratch.path());
  Solution solution = result.succeeded() ? read_solution(scratch.path() / kSolutionFile, log)
                                         : Solution{.conflict = conflict_or_throw(result)};
  if (ties_ != nullptr && !request.for_build && ties_->add_packages(names_in(solution))) {
    return solve_anew(request);
  }
  solution.unknown_extras = read_unknown_extras(result);
  return solution;
}

Solution Uv::solve(const SolveRequest& request) const {
  const std::string digest = request.digest();
  if (const std::lock_guard looking(learned_->mutex); learned_->answers.contains(digest)) {
    return learned_->answers.at(digest);
  }
  Solution solution = solve_anew(request);
  const std::lock_guard noting(learned_->mutex);
  return learned_->answers[digest] = std::move(solution);
}

}  // namespace sw::index
