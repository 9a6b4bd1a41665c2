#include "export/image/export_image.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "archive/export_time.hpp"
#include "check/recorded_gpus.hpp"
#include "export/image/check_image.hpp"
#include "export/image/image_base.hpp"
#include "export/image/image_lock.hpp"
#include "export/image/image_output.hpp"
#include "export/image/image_python.hpp"
#include "export/image/image_source.hpp"
#include "export/image/runtime_variables.hpp"
#include "install/environment/environment.hpp"
#include "install/pipeline/materialize.hpp"
#include "install/pipeline/new_record.hpp"
#include "install/pipeline/origins.hpp"
#include "install/policy.hpp"
#include "util/stopwatch.hpp"

namespace sw::exports {
namespace {

std::optional<Json> direct_url_in_image(std::optional<Json> record) {
  const std::string url = record ? record->value("url", "") : "";
  if (!url.starts_with("http")) {
    return std::nullopt;
  }
  (*record)["url"] = Url::parse(url).display();
  return record;
}

class ImageExport {
 public:
  ImageExport(const ImageRequest& request, const install::ChangeOptions& options,
              const install::Session& session)
      : options_(options),
        compiles_bytecode_(request.compile_bytecode),
        session_(session),
        reporter_(session.reporter()),
        cache_(session.cache()),
        lock_(request.lock, options, session),
        scratch_(cache_.scratch_space()),
        image_(open_image(request.base, lock_.arch(), {session.http(), cache_, reporter_})),
        files_(read_base()),
        prefix_(files_.real_folder(request.environment)) {}

  // Nothing for a dry run.
  std::optional<SealedImage> make(ImageOutcome& outcome) {
    settle_target();
    outcome.lock = lock_.lock();
    outcome.lock.target = target_.spec();
    outcome.base = image_.name;
    outcome.python = python_.base_executable;
    std::optional<StackFiles> stack = gather_stack(outcome);
    if (!stack) {
      return std::nullopt;
    }
    if (added_python_) {
      conda().install(added_python_->pin, "Python " + python_.version.text());
      stack->packages.push_back(plan_conda_python(conda(), added_python_->pin));
    }
    const std::size_t of_base = image_.layers.size();
    const std::vector<FileGroup> layers = divide_into_layers(std::move(*stack), of_base);
    show_layers(layers, files_, scratch_.path() / "texts");
    activate_in_image(image_, prefix_, lock_.has_sdks());
    const check::Report& report = outcome.report.emplace(check());
    if (target_.wants_gpu() || (!target_.is_cpu_only() && !report.table.empty())) {
      ask_for_gpus(image_, std::max(lock_.lock().driver_needed, report.min_driver),
                   session_.catalog());
    }
    add_layers(layers, files_, image_, {cache_, reporter_, find_compiler()});
    for (const auto& layer : image_.layers) {
      const std::size_t index = outcome.layers.size();
      outcome.layers.push_back({layer.blob.digest, layer.blob.size,
                                index < of_base ? Strings() : layers[index - of_base].names});
    }
    return SealedImage(image_);
  }

 private:
  ImageFiles read_base() const {
    const auto activity = reporter_.begin_activity("Reading " + image_.name);
    return {image_, scratch_.path() / "base"};
  }

  build::Conda conda() const { return {cache_, session_.sources().offline, reporter_}; }

  void settle_target() {
    const ImageTree base(files_);
    if (base.is_file(prefix_) || !base.list(prefix_).empty()) {
      throw bad_input(fmt::format("{} has {} already", image_.name, prefix_),
                      "name another folder for the environment with --env");
    }
    const target::TargetSpec system =
        system_of_base(image_, base, lock_.arch(), options_.target.flags);
    lock_.settle(system);
    target_ =
        install::resolve_image_target(lock_.target(system), lock_.lock(),
                                      find_image_python(base, image_, std::nullopt), image_.name);
    reporter_.status("Target of the image: " + target_.spec().describe());
    const auto own = find_image_python(base, image_, target_.python);
    require_external_packages(lock_.lock().external, image_, base, own, target_.python);
    if (!own) {
      added_python_ = pin_image_python(image_, files_, target_, conda(), lock_);
      reporter_.status(fmt::format("{} has no Python {}, so Python {} comes from conda-forge",
                                   image_.name, target_.python.text(),
                                   added_python_->interpreter.version.text()));
    }
    python_ = env::plan_venv(prefix_, own ? *own : added_python_->interpreter);
  }

  // Any of this machine's Pythons with the same minor version can run builds and compile bytecode.
  install::ResolvedTarget target_on_this_machine() const {
    target::TargetSpec spec = target_.spec();
    spec.python = target_.python.truncated(2);
    return install::resolve_target(spec, {options_.target.python_executable}, session_.host());
  }

  std::optional<LayerCompiler> find_compiler() const {
    if (!compiles_bytecode_) {
      return std::nullopt;
    }
    const python::Version minor = target_.python.truncated(2);
    const install::ResolvedTarget here = target_on_this_machine();
    if (here.has_python() && here.python.version.starts_with(minor)) {
      return LayerCompiler{here.python, python_.purelib};
    }
    try {
      return LayerCompiler{install::fetch_python(minor, session_), python_.purelib};
    } catch (const Error& cause) {
      reporter_.warning(fmt::format("the image gets no bytecode, so its imports are slower: {}; {}",
                                    cause.what(), cause.hint()));
      return std::nullopt;
    }
  }

  // Plans and materializes as `sync` does for a new environment.
  std::optional<StackFiles> gather_stack(ImageOutcome& outcome) {
    install::TargetSession target(session_, target_on_this_machine(), options_.build);
    install::Builds& builds = target.builds();
    const install::EnvironmentState empty{.prefix = prefix_, .python = python_};
    project::Lockfile lock = install::without_editable_installs(lock_.lock());
    builds.use(lock);
    install::LockOrigins origins(target, empty);
    install::Plan plan =
        install::plan(lock, empty, {session_.catalog(), target.platform()}, origins);
    const Strings to_build = plan.builds(target.platform());
    outcome.builds = builds.report(to_build);
    builds.add_tool_pins(lock);
    lock_.pin_tools(lock.tools);
    if (options_.dry_run) {
      return std::nullopt;
    }
    const Stopwatch fetching;
    env::EnvironmentChange change = install::materialize(plan, empty, target, target.store());
    outcome.builds = builds.report(to_build);
    reporter_.status(fmt::format("Prepared {} in {}",
                                 count_of(plan.add.size() + plan.native.add.size(), "package"),
                                 fetching.text()));
    change.bookkeeping = {{install::EnvironmentRecord::kFileName,
                           install::record_of_image(lock, plan, target_).text_for(prefix_)}};
    if (const auto settings = session_.project().check_settings(); !settings.own_gpus.empty()) {
      change.bookkeeping[check::kOwnGpusFile] = check::own_gpus_text(settings);
    }
    for (auto& package : change.add) {
      package.direct_url = direct_url_in_image(package.direct_url);
    }
    return plan_stack_files(change, !lock.external.empty(),
                            fs::canonical(scratch_.path()) / "venv");
  }

  check::Report check() const {
    const Stopwatch checking;
    const auto activity = reporter_.begin_activity("Checking");
    const ImageTree tree(files_);
    check::CheckOptions options = image_check_options(image_, tree, prefix_);
    options.settings = session_.project().check_settings(prefix_, lock_.lock());
    // The project's own files are not in the image.
    std::erase_if(options.settings.imports, project::names_a_path);
    check::Report report =
        check::check_environment(tree, prefix_, target_, session_.catalog(), options);
    // The base's own packages are in sight only for the sake of those that the lock keeps.
    const auto is_own = [&](const check::Finding& finding) {
      const Strings& external = lock_.lock().external;
      return external.empty() || lies_in(finding.file, prefix_) ||
             contains(external, finding.package);
    };
    const auto [blocking, warnings, to_repair] =
        check::decide(report, {.destination = check::Policy::Destination::Image,
                               .enforce = options_.build.check,
                               .lock_existed = lock_.existed(),
                               .is_own = is_own});
    for (const auto& finding : warnings) {
      reporter_.finding(finding);
    }
    if (!blocking.empty()) {
      throw check::refusal(incompatible("the image fails the check, so it was not made",
                                        "system libraries have to be in the base image: choose "
                                        "another with --base\n--no-check builds the image anyway"),
                           blocking);
    }
    reporter_.status(fmt::format("Checked {} in {}: {}", count_of(report.binaries, "native file"),
                                 checking.text(), check::verdict_name(report.verdict())));
    return report;
  }

  const install::ChangeOptions& options_;
  bool compiles_bytecode_;
  const install::Session& session_;
  install::FindingReporter& reporter_;
  cache::Cache cache_;
  ImageLock lock_;

  TempDir scratch_;
  Image image_;
  ImageFiles files_;
  std::string prefix_;
  target::Target target_;
  python::Interpreter python_;  // the venv's
  std::optional<PinnedPython> added_python_;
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

ImageOutcome export_image(const ImageRequest& request, const install::ChangeOptions& options,
                          const install::Session& session) {
  // All that can be refused at once is, since the rest may take hours.
  archive::export_time();
  std::optional<net::ImageReference> pushed;
  if (request.push) {
    pushed = net::ImageReference::parse(*request.push);
  }
  if (pushed && !pushed->digest.empty()) {
    throw bad_input("an image is pushed under a tag, not a digest", "name it NAME:TAG");
  }
  ImageOutcome outcome{.pushed = pushed ? std::optional(pushed->text()) : std::nullopt};
  std::optional<ImageOutput> output;
  if (request.output) {
    output.emplace(
        *request.output,
        request.tag.empty() ? outcome.pushed.value_or("stack:latest") : request.tag,
        OutputFile::Options{session.cache().folder(cache::Folder::OutputDigests), request.force});
  }
  Reporter& reporter = session.reporter();
  ImageExport job(request, options, session);
  const std::optional<SealedImage> image = job.make(outcome);
  if (!image) {
    return outcome;
  }
  outcome.digest = image->digest();
  if (output) {
    const auto activity = reporter.begin_activity("Writing " + display_path(output->path()));
    output->write(*image);
    reporter.status(fmt::format("Wrote {}: {}, {}", display_path(output->path()),
                                count_of(image->layers.size(), "layer"),
                                human_size(image->size())));
  }
  if (pushed) {
    outcome.bytes_sent = push_image(*image, *pushed, session.http(), reporter);
    reporter.status(fmt::format("Pushed {}: sent {} of {}", pushed->text(),
                                human_size(outcome.bytes_sent), human_size(image->size())));
  }
  return outcome;
}

}  // namespace sw::exports
