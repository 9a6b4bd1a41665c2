#include "commands/check.hpp"

#include <fmt/format.h>

#include "binary/elf.hpp"
#include "binary/mapped_file.hpp"
#include "check/check.hpp"
#include "check/findings/policy.hpp"
#include "check/inventory.hpp"
#include "check/loader/system.hpp"
#include "check/recorded_gpus.hpp"
#include "check/tree/staged_tree.hpp"
#include "check/tree/wheel_folder.hpp"
#include "commands/check_sdk.hpp"
#include "env/environment.hpp"
#include "export/image/check_image.hpp"
#include "install/policy.hpp"
#include "util/fs/files.hpp"

namespace sw::commands {
namespace {

// Everything that check_environment needs to be told about a path.
struct Subject {
  std::unique_ptr<FileTree> tree;
  fs::path prefix;
  check::CheckOptions options;
};

target::TargetSpec describe_root(const fs::path& root, Reporter& reporter) {
  if (!fs::is_directory(root)) {
    throw bad_input(fmt::format("--root: {} is not a folder", display_path(root)),
                    "give a root file system, such as an unpacked image");
  }
  target::TargetSpec target = check::describe_system_files(FolderTree(root), "x86_64");
  if (!target.arch) {
    reporter.warning(
        fmt::format("{} contains no glibc: is it a root file system?", display_path(root)));
  }
  return target.from(target::Origin::declared(display_path(root)));
}

// The prefix whose site folder holds this path.
std::optional<fs::path> enclosing_prefix(const fs::path& path) {
  for (fs::path folder = path; folder.has_relative_path(); folder = folder.parent_path()) {
    const std::string name = folder.filename();
    if ((name == "site-packages" || name == "dist-packages") &&
        folder.parent_path().filename().string().starts_with("python")) {
      return folder.parent_path().parent_path().parent_path();
    }
  }
  return std::nullopt;
}

Subject subject_on_disk(fs::path path, const std::optional<fs::path>& root) {
  Subject subject;
  const bool in_root = root && lies_in(path.native(), fs::canonical(*root).native());
  if (in_root) {
    path = ("/" / path.lexically_relative(fs::canonical(*root))).lexically_normal();
  }
  const FolderTree own(in_root ? *root : "/");
  const std::string name = path.filename();
  if (own.is_folder(path)) {
    const bool is_site = name == "site-packages" || name == "dist-packages";
    subject.prefix = is_site ? enclosing_prefix(path).value_or(path) : path;
    subject.options.site_folders.assign(is_site ? 1 : 0, path);
  } else if (matches_any_glob({"python", "python3", "python3.[0-9]*"}, name) &&
             !check::is_shared_object_name(name)) {
    subject.prefix = path.parent_path().parent_path();
    subject.options.python = path;
  } else {
    const auto prefix = enclosing_prefix(path);
    subject.prefix = prefix.value_or(path.parent_path());
    subject.options.only_file = path;
    subject.options.standalone = !prefix;
  }
  subject.options.tree_is_target = root.has_value();
  subject.tree =
      std::make_unique<FolderTree>(root.value_or("/"), root && !in_root ? subject.prefix : "");
  return subject;
}

// The wheel's files take the place of an installed release, and lie beside everything else.
Subject subject_in_environment(const fs::path& unpacked, const fs::path& environment) {
  const FolderTree tree;
  const check::PrefixLayout layout = check::find_layout(tree, environment, {});
  if (layout.is_native) {
    throw bad_input(fmt::format("{} is not a Python environment", display_path(environment)));
  }
  const fs::path site = layout.site_folders.front();
  auto staged = std::make_unique<check::StagedTree>();
  for (const auto& entry : fs::recursive_directory_iterator(unpacked)) {
    const std::string name = entry.path().filename();
    if (!entry.is_directory()) {
      staged->add((site / entry.path().lexically_relative(unpacked)).native(),
                  entry.path().native());
    } else if (name.ends_with(".dist-info") && entry.path().parent_path() == unpacked) {
      for (const auto& old : tree.glob(site, split(name, '-').front() + "-*.dist-info")) {
        staged->remove(old);
        for (const auto& row :
             python::parse_record(tree.read(path_in(old, "RECORD")).value_or(""))) {
          staged->remove((site / row.path).lexically_normal().native());
        }
      }
    }
  }
  return {std::move(staged), environment};
}

// Such a path gives roots, and the environment is the one that it would run in.
bool is_script_or_project(const install::CheckRequest& request) {
  const fs::path path = request.path;
  if (path.empty() || !fs::is_directory(path)) {
    return path.extension() == ".py";
  }
  const auto holds = [&](std::string_view name) { return fs::exists(path / name); };
  return !holds("pyvenv.cfg") && !holds("conda-meta") && !request.root &&
         (holds(".venv") || holds(project::Manifest::kFileName) || holds("pyproject.toml") ||
          (request.environment && !FolderTree().glob(absolute_path(path), "*.py").empty()));
}

void refuse_other_files(const fs::path& path) {
  if (!fs::is_directory(path) && !fs::exists(path)) {
    throw bad_input(fmt::format("{} does not exist", display_path(path)),
                    "name an environment, a wheel, a shared object or an image");
  }
  const std::string name = path.filename();
  if (!fs::is_directory(path) && !check::is_shared_object_name(name) && !name.ends_with(".whl") &&
      !name.starts_with("python") &&
      (name.ends_with(".o") || !binary::elf_arch(binary::MappedFile(path).bytes()))) {
    throw bad_input(
        fmt::format("{} is not an environment, a wheel or a shared object", display_path(path)));
  }
}

struct UnreadableWheel {
  std::string damage;  // what the reader of the archive objected to

  std::string describe(const check::Finding& /*finding*/) const {
    return "the wheel is truncated or corrupt\n" + damage;
  }
};

check::Report report_unreadable_wheel(const fs::path& wheel, const Error& cause) {
  return {.findings = {
              {.code = {"modified-file", check::Topic::Files},
               .package = python::normalize_name(split(wheel.filename().string(), '-').front()),
               .file = wheel,
               .details = UnreadableWheel{cause.what()},
               .fixes = {check::Manual{"download or build it again"}},
               .blame = check::Blame::Files}}};
}

check::ExplainedReport check_subject(Subject subject, const target::TargetSpec& target,
                                     const install::CheckRequest& request,
                                     const project::Project& project) {
  subject.options.settings = check::with_recorded_gpus(
      std::move(subject.options.settings), *subject.tree, subject.prefix, project.catalog);
  subject.options.hash_everything |= request.hash_everything;
  const target::Machine machine = target::Machine::of(target);
  if (request.failures.empty()) {
    return {check::check_environment(*subject.tree, subject.prefix, machine, project.catalog,
                                     subject.options)};
  }
  return check::explain_failures(*subject.tree, subject.prefix, machine, project.catalog,
                                 subject.options, request.failures);
}

check::Report check_wheel(const fs::path& wheel, const target::TargetSpec& target,
                          const install::CheckRequest& request, const install::Session& session) {
  if (request.environment && request.root) {
    throw bad_input("a wheel can be checked with --env or with --root, but not with both");
  }
  const TempDir scratch(session.cache().scratch_space());
  const fs::path unpacked = fs::canonical(scratch.path());
  try {
    check::unpack_for_check(wheel, unpacked);
  } catch (const Error& error) {
    if (error.kind() == Error::Kind::Fault) {
      throw;
    }
    check::Report report = report_unreadable_wheel(wheel, error);
    check::waive(report.findings, session.project().check_settings().allowed);
    return report;
  }
  Subject subject = request.environment
                        ? subject_in_environment(unpacked, absolute_path(*request.environment))
                        : subject_on_disk(unpacked, request.root);
  subject.options.settings = session.project().check_settings();
  if (!request.environment) {
    subject.options.site_folders = {subject.prefix};
    subject.options.standalone = true;
    subject.options.hash_everything = true;
  }
  check::Report report =
      check_subject(std::move(subject), target, request, session.project()).report;
  report.leave_out_folder(unpacked);
  return report;
}

}  // namespace

install::CheckedPath check_path(const install::CheckRequest& request,
                                const install::Session& session) {
  const project::Project& project = session.project();
  Reporter& reporter = session.reporter();
  if (auto sdk = check_sdk_archive(request, session)) {
    return std::move(*sdk);
  }
  if (exports::names_image(request.path)) {
    return exports::check_image(request, session);
  }
  const bool names_code = is_script_or_project(request);
  fs::path given = request.path;
  if (given.empty() || names_code) {
    const bool has_own = names_code && fs::is_directory(given / ".venv");
    given = request.environment.value_or(has_own ? given / ".venv" : project.default_environment());
  }
  given = absolute_path(given);
  const bool is_folder = fs::is_directory(given);
  // A file's own name stays as it is: a venv's Python is a link out of the venv.
  const fs::path path = is_folder ? fs::canonical(given)
                                  : fs::weakly_canonical(given.parent_path()) / given.filename();
  install::TargetOptions target_options = request.target;
  if (request.root) {
    target_options.flags.fill_from(describe_root(*request.root, reporter));
  }
  if (!request.root || !fs::is_symlink(path)) {
    refuse_other_files(path);
  }

  const bool is_wheel = path.extension() == ".whl" && !is_folder;
  Subject subject = is_wheel ? Subject{.prefix = request.environment.value_or("")}
                             : subject_on_disk(path, request.root);
  const fs::path& home = is_folder && request.root ? path : subject.prefix;
  std::optional<env::EnvironmentLock> lock;
  install::EnvironmentRecord record;
  if (!home.empty() && fs::exists(env::bookkeeping_folder(home))) {
    lock.emplace(absolute_path(home), env::EnvironmentLock::Purpose::Use, reporter);
    record = install::EnvironmentRecord::read(home, project.catalog);
  }
  const target::TargetSpec target = session.choose_target(target_options, record.target());
  if (request.announces_target) {
    reporter.status("Target: " + target.describe());
  }
  if (is_wheel) {
    return {target, check_wheel(path, target, request, session)};
  }
  const bool is_native =
      check::find_layout(*subject.tree, subject.prefix, subject.options).is_native;
  subject.options.facts = session.cache().facts();
  subject.options.settings = project.check_settings(subject.prefix, record.as_lock());
  subject.options.import_folders = install::import_folders_of(project);
  if (names_code) {
    subject.options.settings.imports.push_back(absolute_path(request.path));
  }
  const bool is_environment = !is_native && !request.root && subject.options.only_file.empty();
  const auto environment = is_environment ? std::optional(subject.prefix) : std::nullopt;
  auto [report, causes, diagnosis] = check_subject(std::move(subject), target, request, project);
  if (is_native && report.binaries == 0) {
    throw bad_input(
        fmt::format("{} contains no Python environment and no libraries", display_path(path)),
        "name an environment, a wheel, a shared object or an image");
  }
  if (names_code) {
    diagnosis.imports.push_back(absolute_path(request.path));
  }
  return {target, std::move(report), std::move(diagnosis), environment};
}

}  // namespace sw::commands
