#include "workflow/export_image.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/stopwatch.hpp"
#include "check/layout.hpp"
#include "check/system.hpp"
#include "export/export_time.hpp"
#include "export/image_output.hpp"
#include "export/image_python.hpp"
#include "export/image_source.hpp"
#include "export/runtime_variables.hpp"
#include "workflow/check_image.hpp"
#include "workflow/gate.hpp"
#include "workflow/image_lock.hpp"
#include "workflow/python_choice.hpp"

namespace sw {
namespace {

// Names and versions. URLs may be signed, and paths are this machine's.
std::string image_record(const Lock& lock, const ChangePlan& plan, const Target& target) {
  Lock record{.target = target, .line = lock.line, .driver_needed = lock.driver_needed};
  record.target->origins.clear();
  record.kept = lock.kept;
  for (const auto& [package, origin, requested] : plan.add) {
    record.packages.push_back({package.name, package.version, "", package.dependencies});
    if (requested) {
      record.requests.push_back(package.name);
    }
  }
  return record.to_toml("/");
}

std::optional<Json> direct_url_in_image(std::optional<Json> record) {
  const std::string url = record ? record->value("url", "") : "";
  if (!url.starts_with("http")) {
    return std::nullopt;
  }
  (*record)["url"] = Url::parse(url).display();
  return record;
}

// The lock's URLs have lost the logins that the manifest gives them.
std::vector<Requirement> requests_with_logins(const Project& project) {
  const Manifest manifest = project.manifest.value_or(Manifest());
  std::vector<Requirement> all = manifest.requirements;
  for (const auto& named : manifest.targets) {
    all.insert(all.end(), named.requirements.begin(), named.requirements.end());
  }
  return project.with_source_urls(all);
}

Target system_of_base(const Image& base, const FileTree& tree, const std::string& arch,
                      const Target& flags) {
  Target system = describe_image(base, tree);
  if (!system.glibc) {
    throw bad_input(fmt::format("{} holds no glibc, which Python needs", base.name),
                    "choose a Debian, Ubuntu or Rocky image as --base");
  }
  if (system.arch != arch) {
    throw bad_input(
        fmt::format("{} is for {}, and the stack is for {}", base.name, *system.arch, arch),
        fmt::format("choose another base, or a target with arch = \"{}\"", *system.arch));
  }
  if (flags.glibc && flags.glibc != system.glibc) {
    throw bad_input(fmt::format("--glibc says {}, and {} has {}", flags.glibc->text(), base.name,
                                system.glibc->text()),
                    "leave --glibc out: an image's glibc is its base's");
  }
  return system;
}

class ImageExport {
 public:
  ImageExport(const ImageRequest& request, const ChangeOptions& options, const Project& project,
              Reporter& reporter)
      : options_(options),
        project_(project),
        reporter_(reporter),
        cache_dir_(options.sources.cache_dir),
        lock_(request.lock, request.locked, options, project, reporter),
        remote_(Remote::open(options.sources, any_python().base_executable,
                             requests_with_logins(project))),
        store_(cache_dir_, remote_.http, reporter),
        scratch_(cache_dir_ / "tmp"),
        image_(open_image(request.base, lock_.arch(), {remote_.http, cache_dir_, reporter})),
        files_(image_, scratch_.path() / "base"),
        prefix_(files_.real_folder(request.environment)) {}

  const Http& http() const { return remote_.http; }

  // Nothing for a dry run.
  std::optional<SealedImage> make(ImageOutcome& outcome) {
    settle_target();
    outcome.lock = lock_.lock();
    outcome.lock.target = target_;
    outcome.base = image_.name;
    outcome.python = python_.base_executable;
    std::optional<StackFiles> stack = gather_stack(outcome);
    if (!stack) {
      return std::nullopt;
    }
    if (python_pin_) {
      conda().provide(*python_pin_, "Python " + python_.version.text());
      stack->packages.push_back(plan_conda_python(conda(), *python_pin_));
    }
    const std::size_t of_base = image_.layers.size();
    const std::vector<FileGroup> layers = divide_into_layers(std::move(*stack), of_base);
    show_layers(layers, files_, scratch_.path() / "texts");
    activate_environment();
    outcome.report = check();
    ask_for_gpus(*outcome.report);
    add_layers(layers, files_, image_, cache_dir_, reporter_);
    for (const auto& layer : image_.layers) {
      const std::size_t index = outcome.layers.size();
      outcome.layers.push_back({layer.blob.digest, layer.blob.size,
                                index < of_base ? Strings() : layers[index - of_base].names});
    }
    return SealedImage(image_);
  }

 private:
  Conda conda() const { return {cache_dir_, options_.sources.offline, reporter_}; }

  void settle_target() {
    const ImageTree base(files_);
    if (base.is_file(prefix_) || !base.list(prefix_).empty()) {
      throw bad_input(fmt::format("{} has {} already", image_.name, prefix_),
                      "name another folder for the environment with --env");
    }
    const Target system = system_of_base(image_, base, lock_.arch(), options_.target.flags);
    lock_.settle(system);
    target_ = lock_.target(system);
    if (!target_.python) {
      const Specifier admitted = Specifier::parse(lock_.lock().requires_python);
      const auto usual = find_image_python(base, image_, std::nullopt);
      const bool suits = usual && admitted.admits(usual->version);
      target_.python =
          suits ? usual->version : admitted.pin(true).value_or(*default_target().python);
      target_.origins["python"] = suits ? image_.name : "default";
    }
    reporter_.status("Target of the image: " + target_.describe());
    const auto own = find_image_python(base, image_, target_.python);
    require_kept_packages(base, own);
    python_ = plan_venv(prefix_, own ? *own : pin_python(base));
  }

  // What the lock leaves to others has to come from the base.
  void require_kept_packages(const FileTree& base, const std::optional<Interpreter>& python) const {
    Strings present;
    const Strings sites = python ? find_layout(base, python->executable.parent_path().parent_path(),
                                               {.python = python->executable})
                                       .site_folders
                                 : Strings();
    for (const auto& site : sites) {
      for (const auto& info : base.glob(site, "*.*-info")) {
        present.push_back(normalize_name(split(fs::path(info).stem().string(), '-').front()));
      }
    }
    for (const auto& name : lock_.lock().kept) {
      if (!contains(present, name)) {
        throw misfit(fmt::format("the lock leaves {} to the base, and {} has none for Python {}",
                                 name, image_.name, target_.python->text()),
                     "choose a base that has it, or lock without `skip`");
      }
    }
  }

  Interpreter pin_python(const FileTree& base) {
    const std::string version = target_.python->text();
    const Strings request = {"python=" + version};
    const std::string lack = fmt::format("{} has no Python {}", image_.name, version);
    const std::string other_base = fmt::format("choose a base that has it, such as python:{}-slim",
                                               target_.python->truncated(2).text());
    python_pin_ = lock_.find_tool(request);
    if (target_.arch != this_machine_arch() || base.is_folder(kImagePythonPrefix) ||
        files_.real_folder(kImagePythonPrefix) != kImagePythonPrefix) {
      throw bad_input(lack + ", and none can be added to it from here", other_base);
    }
    if (!python_pin_ && !conda().can_solve(request)) {
      throw bad_input(lack, other_base + (options_.sources.offline
                                              ? ", or run this once without --offline"
                                              : ", or put micromamba on PATH to have one added"));
    }
    if (!python_pin_) {
      python_pin_ = conda().solve(request);
    }
    lock_.pin_tools({*python_pin_});
    const auto release = pinned_version(*python_pin_, "python");
    if (!release || !release->starts_with(*target_.python)) {
      throw bad_input(fmt::format("the lock's pin for Python {} names another", version),
                      "make the lock again instead of editing it");
    }
    reporter_.status(fmt::format("{}, so Python {} comes from conda-forge", lack, release->text()));
    const fs::path program =
        fmt::format("{}/bin/python{}", kImagePythonPrefix, release->truncated(2).text());
    return {program, program, *release};
  }

  // Fetches and builds as `sync` does for a new environment.
  std::optional<StackFiles> gather_stack(ImageOutcome& outcome) {
    const fs::path nowhere = fs::canonical(scratch_.path()) / "unmade";
    Target here = target_;
    here.python = here.python->truncated(2);
    const Interpreter builder = settle_python_without_environment(here, options_.target);
    Builds builds(project_, here, builder, nullptr, remote_, cache_dir_, options_.build, reporter_);
    Destination destination({.root = nowhere}, project_, true, reporter_);
    destination.settle_python(here, {}, cache_dir_, options_.sources.offline);

    Lock lock = without_editable_installs(lock_.lock());
    ChangePlan plan = plan_change(lock, destination, {}, builds);
    const Strings to_build = builds_in(plan, builds.context().platform());
    outcome.builds = builds.report(to_build);
    builds.add_tool_pins(lock);
    lock_.pin_tools(lock.tools);
    if (options_.dry_run) {
      return std::nullopt;
    }
    const Stopwatch fetching;
    EnvironmentChange change = Applier(options_, project_, destination, builds).fetch(plan, store_);
    outcome.builds = builds.report(to_build);
    reporter_.status(fmt::format("Prepared {} in {}",
                                 count_of(plan.add.size() + plan.native.add.size(), "package"),
                                 fetching.text()));
    change.python = python_;
    change.bookkeeping = {{kEnvironmentRecord, image_record(lock, plan, target_)}};
    for (auto& package : change.add) {
      package.direct_url = direct_url_in_image(package.direct_url);
    }
    return plan_stack_files(change, !lock.kept.empty(), nowhere);
  }

  void activate_environment() {
    image_.set_variable("PATH", prefix_ + "/bin:" + image_.search_path());
    image_.set_variable("VIRTUAL_ENV", prefix_);
    // NVIDIA's libraries do not look beside themselves, and the check takes them as activated.
    if (std::ranges::any_of(lock_.lock().builds,
                            [](const auto& each) { return each.sdk.has_value(); })) {
      const std::string before = image_.variables()["LD_LIBRARY_PATH"];
      image_.set_variable("LD_LIBRARY_PATH",
                          prefix_ + "/lib" + (before.empty() ? "" : ":" + before));
    }
    if (image_.variables().contains("PYTHONHOME")) {
      image_.set_variable("PYTHONHOME", "");
    }
    if (image_.setting("Entrypoint").empty() && image_.setting("Cmd").empty()) {
      image_.config["config"]["Cmd"] = {"python"};
    }
  }

  void ask_for_gpus(const Report& report) {
    if (target_.is_cpu_only() || (!target_.wants_gpu() && report.table.empty())) {
      return;
    }
    auto before = image_.variables();
    const auto driver = std::max(lock_.lock().driver_needed, report.min_driver);
    for (const auto& [name, value] : nvidia_runtime_variables(driver, project_.catalog)) {
      // The runtime demands every NVIDIA_REQUIRE_*, so the base's own holds too.
      if (before[name].empty()) {
        image_.set_variable(name, value);
      } else if (name == "NVIDIA_REQUIRE_CUDA") {
        image_.set_variable("NVIDIA_REQUIRE_STACK", value);
      } else if (name == "NVIDIA_DRIVER_CAPABILITIES" && before[name] != "all" &&
                 !contains(before[name], "compute")) {
        image_.set_variable(name, before[name] + ",compute");
      }
    }
    if (Strings folders = split_words(before["LD_LIBRARY_PATH"], ":");
        !contains(folders, kMountedDriverFolder)) {
      folders.push_back(kMountedDriverFolder);
      image_.set_variable("LD_LIBRARY_PATH", join(folders, ":"));
    }
  }

  Report check() const {
    const Stopwatch checking;
    const ImageTree tree(files_);
    const CheckOptions options = image_check_options(image_, tree, prefix_);
    const auto check_for = [&](const Target& target) {
      return check_environment(tree, prefix_, target, project_.catalog, options);
    };
    Report report = check_for(target_);
    narrow_to_own_gpus(report, project_, target_, check_for);
    Strings blocking;
    for (const auto& finding : report.findings) {
      // The base's own packages are in sight only for the sake of those that the lock keeps.
      const bool is_bases = !lock_.lock().kept.empty() && !lies_in(finding.file, prefix_) &&
                            !contains(lock_.lock().kept, finding.package);
      if (finding.severity == Severity::Error && finding.blame != Blame::Usage && options_.check &&
          !is_bases) {
        blocking.push_back(finding.text());
      } else if (finding.severity != Severity::Note) {
        reporter_.warning(finding.text());
      }
    }
    if (!blocking.empty()) {
      throw misfit("the image fails the check, so it was not made\n  " + join(blocking, "\n  "),
                   "a library of the system has to be in the base: choose another with --base\n"
                   "--no-check makes the image all the same");
    }
    reporter_.status(fmt::format("Checked {} in {}: {}", count_of(report.binaries, "native file"),
                                 checking.text(), verdict_name(report.verdict)));
    return report;
  }

  const ChangeOptions& options_;
  const Project& project_;
  Reporter& reporter_;
  fs::path cache_dir_;
  ImageLock lock_;
  Remote remote_;
  Store store_;
  TempDir scratch_;
  Image image_;
  ImageFiles files_;
  std::string prefix_;
  Target target_;
  Interpreter python_;  // the venv's
  std::optional<ToolPin> python_pin_;
};

}  // namespace

std::string parse_image_environment(const std::string& typed) {
  if (!typed.starts_with('/') || matches_glob("*[!a-zA-Z0-9/_.+-]*", typed) ||
      absolute_path(typed) == "/" || lies_in(absolute_path(typed).native(), "/opt/stackwright")) {
    throw bad_input(fmt::format("--env: {:?} cannot hold an image's environment", typed),
                    "give an absolute path of letters, digits and `/_.+-`, such as /opt/venv");
  }
  return absolute_path(typed);
}

ImageOutcome export_image(const ImageRequest& request, const ChangeOptions& options,
                          const Project& project, Reporter& reporter) {
  // All that can be refused at once is, since the rest may take hours.
  export_time();
  const auto remote =
      request.push ? std::optional(ImageReference::parse(*request.push)) : std::nullopt;
  if (remote && !remote->digest.empty()) {
    throw bad_input("an image is pushed under a tag, not a digest", "name it NAME:TAG");
  }
  const std::string name =
      request.tag.empty() ? remote ? remote->text() : "stack:latest" : request.tag;
  const auto output =
      request.output ? std::optional(ImageOutput(*request.output, name)) : std::nullopt;

  ImageOutcome outcome{.pushed = remote ? std::optional(remote->text()) : std::nullopt};
  ImageExport job(request, options, project, reporter);
  const std::optional<SealedImage> image = job.make(outcome);
  if (!image) {
    return outcome;
  }
  outcome.digest = image->digest();
  if (output) {
    output->write(*image);
    reporter.status(fmt::format("Wrote {}: {}, {}", display_path(output->path()),
                                count_of(image->layers.size(), "layer"),
                                human_size(image->size())));
  }
  if (remote) {
    outcome.bytes_sent = push_image(*image, *remote, job.http(), reporter);
    reporter.status(fmt::format("Pushed {}: sent {} of {}", remote->text(),
                                human_size(outcome.bytes_sent), human_size(image->size())));
  }
  return outcome;
}

}  // namespace sw
