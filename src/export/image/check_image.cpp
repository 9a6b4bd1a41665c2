#include "export/image/check_image.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "check/layout.hpp"
#include "check/loader/system.hpp"
#include "check/recorded_gpus.hpp"
#include "env/bookkeeping.hpp"
#include "export/image/image_files.hpp"
#include "export/image/image_source.hpp"

namespace sw::exports {
namespace {

std::string working_folder_of(const Image& image) {
  return path_in("/", join(image.setting("WorkingDir"), ""));
}

// That of the user whom containers run as.
std::string home_in_image(const Image& image, const FileTree& tree) {
  if (const std::string home = image.variables()["HOME"]; !home.empty()) {
    return path_in("/", home);
  }
  const Strings user = split_words(join(image.setting("User"), ""), ":");
  for (const auto& line : split_lines(tree.read("/etc/passwd").value_or(""))) {
    const Strings fields = split(line, ':');
    if (!user.empty() && fields.size() > 5 && (fields[0] == user[0] || fields[2] == user[0])) {
      return path_in("/", fields[5]);
    }
  }
  return "/root";
}

// The Python that a container starts, or else the one that `python` means there.
std::optional<std::string> python_run_by(const Image& image, const FileTree& tree) {
  Strings command = image.setting("Entrypoint");
  append(command, image.setting("Cmd"));
  Strings names = {"python", "python3"};
  if (!command.empty() && matches_any_glob({"python", "python3*"}, leaf_of(command[0]))) {
    names = {command[0]};
  }
  const std::string start = working_folder_of(image);
  const Strings folders =
      contains(names[0], "/") ? Strings{start} : split_words(image.search_path(), ":");
  for (const auto& folder : folders) {
    for (const auto& name : names) {
      const std::string path = absolute_path(path_in(path_in(start, folder), name));
      // A link from a folder on PATH is not the interpreter's own place, unless a venv made it.
      if (tree.is_file(path) && leaf_of(folder_of(path)) == "bin") {
        const bool is_venv = tree.is_file(path_in(folder_of(folder_of(path)), "pyvenv.cfg"));
        return is_venv ? path : tree.resolve(path);
      }
    }
  }
  return std::nullopt;
}

// Venvs and conda environments, wherever an entry script may activate them.
void find_image_environments(const FileTree& tree, const std::string& folder, int depth,
                             Strings& found) {
  const FileTree::Listing listing = tree.list(folder);
  if ((listing.contains("pyvenv.cfg") || listing.contains("conda-meta")) &&
      !tree.glob(folder, "lib*/python3*/site-packages").empty()) {
    found.push_back(folder);
  }
  for (const auto& [name, kind] : listing) {
    if (depth > 0 && kind == FileTree::Kind::Folder && name != "pkgs" && name != "uv" &&
        !name.ends_with("-packages")) {
      find_image_environments(tree, path_in(folder, name), depth - 1, found);
    }
  }
}

Strings prefixes_to_check(const Image& image, const FileTree& tree,
                          const install::CheckRequest& request, Reporter& reporter) {
  constexpr int kDeepestEnvironment = 6;
  if (request.environment) {
    const auto prefix =
        tree.resolve(path_in(working_folder_of(image), request.environment->native()));
    if (!prefix || !tree.is_folder(*prefix)) {
      throw bad_input(fmt::format("{} has no folder {}", image.name, request.environment->string()),
                      "with an image, --env names a folder inside it");
    }
    return {*prefix};
  }
  Strings prefixes;
  if (const auto python = python_run_by(image, tree)) {
    prefixes.push_back(tree.resolve(folder_of(folder_of(*python))).value_or("/"));
  }
  Strings others;
  find_image_environments(tree, "/", kDeepestEnvironment, others);
  std::erase_if(others, [&](const std::string& other) { return contains(prefixes, other); });
  // An image that runs a venv says what it is for. Any other may start whichever it has.
  if (prefixes.empty() || !tree.is_file(path_in(prefixes[0], "pyvenv.cfg"))) {
    append(prefixes, others);
  } else if (!others.empty()) {
    reporter.note(fmt::format(
        "not checking {}, which the image does not use by default; choose one with --env DIR",
        join_prose(others, "or")));
  }
  return prefixes.empty() ? Strings{"/usr/local"} : prefixes;
}

std::optional<target::TargetSpec> target_recorded_in(const FileTree& tree, const Strings& prefixes,
                                                     const Image& image,
                                                     const catalog::Catalog& catalog) {
  for (const auto& prefix : prefixes) {
    const auto record = tree.stat(fmt::format("{}/{}/{}", prefix, env::kBookkeepingName,
                                              install::EnvironmentRecord::kFileName));
    if (record.kind == FileTree::Kind::File && !record.source.empty()) {
      std::optional<target::TargetSpec> target =
          project::Lockfile::read(record.source, catalog).target;
      if (target) {
        // What it was made for, whatever this machine has.
        target = target->from(target::Origin::declared("recorded in " + image.name));
        return target;
      }
    }
  }
  return std::nullopt;
}

void merge_reports(check::Report& whole, const check::Report& part) {
  whole.findings.insert(whole.findings.end(), part.findings.begin(), part.findings.end());
  whole.sort_findings();
  if (whole.table.empty()) {
    whole.supported_gpus = part.supported_gpus;
  } else if (!part.table.empty()) {
    std::erase_if(whole.supported_gpus, [&](const gpu::Capability& gpu) {
      return std::ranges::find(part.supported_gpus, gpu) == part.supported_gpus.end();
    });
  }
  whole.table.insert(whole.table.end(), part.table.begin(), part.table.end());
  whole.gpus = part.gpus;
  whole.min_driver = std::max(whole.min_driver, part.min_driver);
  whole.packages += part.packages;
  whole.binaries += part.binaries;
}

}  // namespace

bool names_image(const std::string& path) {
  return path.starts_with("docker://") || (!path.ends_with(".whl") && LocalImage::find(path));
}

target::TargetSpec describe_image(const Image& image, const FileTree& tree) {
  target::TargetSpec system = check::describe_system_files(tree, image.arch());
  if (!system.glibc && !tree.glob("/lib", "ld-musl-*").empty()) {
    throw bad_input(fmt::format("{} is built on musl, and only glibc is supported", image.name),
                    "manylinux wheels do not run on Alpine; use a Debian, Ubuntu or Rocky image");
  }
  if (!system.arch) {
    system.arch = catalog::parse_arch(image.arch());
  }
  return system.from(target::Origin::declared(image.name));
}

check::CheckOptions image_check_options(const Image& image, const FileTree& tree,
                                        const std::string& prefix) {
  auto variables = image.variables();
  const std::string start = working_folder_of(image);
  Strings library_path;
  if (const std::string listed = variables["LD_LIBRARY_PATH"]; !listed.empty()) {
    for (const auto& folder : split(replace_all(listed, ";", ":"), ':')) {
      library_path.push_back(path_in(start, folder));
    }
  }
  variables["LD_LIBRARY_PATH"] = join(library_path, ":");
  check::CheckOptions options{.tree_is_target = true, .variables = variables};
  if (const auto python = python_run_by(image, tree);
      python && tree.resolve(folder_of(folder_of(*python))) == prefix) {
    options.python = *python;
  }

  // `pip install --target` and `--user` are how many images get their packages.
  const check::PrefixLayout layout = check::find_layout(tree, prefix, options);
  Strings ahead = split_words(variables["PYTHONPATH"], ":");
  if (layout.python_version && !layout.is_venv && variables["PYTHONNOUSERSITE"].empty()) {
    const std::string& base = variables["PYTHONUSERBASE"];
    ahead.push_back(fmt::format("{}/lib/python{}/site-packages",
                                base.empty() ? home_in_image(image, tree) + "/.local" : base,
                                layout.python_version->text()));
  }
  for (const auto& folder : ahead) {
    if (!tree.glob(path_in(start, folder), "*.dist-info").empty()) {
      options.site_folders.emplace_back(path_in(start, folder));
    }
  }
  if (!options.site_folders.empty()) {
    options.site_folders.insert(options.site_folders.end(), layout.site_folders.begin(),
                                layout.site_folders.end());
  }
  return options;
}

install::CheckedPath check_image(const install::CheckRequest& request,
                                 const install::Session& session) {
  const project::Project& project = session.project();
  Reporter& reporter = session.reporter();
  if (request.root) {
    throw bad_input("--root cannot be used with an image", "name a folder inside it with --env");
  }
  const net::Http& http = session.http();
  install::TargetOptions options = request.target;
  const Image image =
      open_image(request.path, options.flags.arch.value_or(check::this_machine_arch()),
                 {http, session.cache(), reporter});
  const TempDir scratch(session.cache().scratch_space());
  const ImageFiles files(image, scratch.path());
  const ImageTree tree(files);

  // A container brings its own system, whatever the machine under it has.
  const target::TargetSpec system = describe_image(image, tree);
  if (!system.glibc) {
    reporter.warning(fmt::format("{} contains no glibc", image.name));
  }
  options.flags.fill_from(system);
  const Strings prefixes = prefixes_to_check(image, tree, request, reporter);
  const target::TargetSpec target =
      session.choose_target(options, target_recorded_in(tree, prefixes, image, project.catalog));
  reporter.status("Target: " + target.describe());
  reporter.status(fmt::format("Checking {} in {}", join_prose(prefixes), image.name));

  check::Report report;
  bool has_python = false;
  for (const auto& prefix : prefixes) {
    check::CheckOptions chosen = image_check_options(image, tree, prefix);
    chosen.settings =
        check::with_recorded_gpus(project.check_settings(), tree, prefix, project.catalog);
    chosen.hash_everything = request.hash_everything;
    // The first is the one that the image runs.
    if (&prefix != &prefixes.front()) {
      chosen.settings.imports.clear();
    }
    const check::PrefixLayout layout = check::find_layout(tree, prefix, chosen);
    // A system's Python with no packages would pass for a prefix of all the system's libraries.
    if (layout.is_native && !layout.python.empty() && !request.environment) {
      chosen.only_file = layout.python;
    }
    merge_reports(report, check::check_environment(tree, prefix, target::Machine::of(target),
                                                   project.catalog, chosen));
    has_python = has_python || !layout.is_native || !layout.python.empty();
  }
  if (!has_python && report.binaries == 0) {
    throw bad_input(fmt::format("{} contains no Python environment, and no libraries in {}",
                                image.name, join_prose(prefixes, "or")),
                    "name a folder inside it with --env");
  }
  return {target, std::move(report)};
}

}  // namespace sw::exports
