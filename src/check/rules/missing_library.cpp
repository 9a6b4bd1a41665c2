#include <fmt/format.h>

#include <algorithm>

#include "check/fixes.hpp"
#include "check/imports/roots.hpp"
#include "check/loader/preloading.hpp"
#include "check/rules.hpp"

#include "check/gpu/cuda_release.hpp"
#include "util/fs/relative_path.hpp"

namespace sw::check {
namespace {

struct LibraryNotFound {
  enum class Cause {
    Nowhere,
    MayBeOnTarget,
    MayBeInPrefix,
    MayBeInOtherPackage,
    OtherProviderBuild,
    OffSearchPath,
    OtherMajor,
    Deleted,
    NoDriver,
  };

  Consequence consequence;
  Strings names;
  Strings chain;
  Strings also_needed_by;
  bool is_certain = true;
  Cause cause = Cause::Nowhere;
  Strings installed;  // the paths of the copies, or the sonames of the other majors
  Release owner;      // of what was deleted, or of the other build
  // The next three say how a library off the search path may be loaded all the same.
  std::string imported_first;
  bool may_open_it = false;
  std::string preload_call;
  std::string headless;  // a build of the package that does without them

  std::string headline() const {
    const bool one = names.size() == 1;
    if (is_certain) {
      return fmt::format("{}: {} {} not found", consequence.text(), first_few(names, 8),
                         one ? "is" : "are");
    }
    return fmt::format("{} needs {} and may not find {}", consequence.package.display(),
                       first_few(names, 8), one ? "it" : "them");
  }

  std::string describe(const Finding& /*finding*/) const {
    Strings lines = {headline(), cause_text()};
    if (!imported_first.empty()) {
      lines.push_back(fmt::format("it works in a program that imports {} first", imported_first));
    }
    if (may_open_it) {
      lines.emplace_back("its Python code opens libraries, and may open this one");
    }
    if (!preload_call.empty()) {
      lines.push_back(fmt::format("it works in a program that calls {} first", preload_call));
    }
    if (!headless.empty()) {
      lines.push_back(fmt::format("with no display, install {} in its place", headless));
    }
    if (chain.size() > 1) {
      lines.push_back(needed_by_line(chain));
    }
    if (!also_needed_by.empty()) {
      lines.push_back("also needed by " + first_few(also_needed_by));
    }
    return join(lines, "\n");
  }

  std::string cause_text() const {
    switch (cause) {
      case Cause::MayBeOnTarget:
        return "the environment does not have it; to see if the target does, run `stackwright "
               "probe` there and pass its output to --target";
      case Cause::MayBeInPrefix:
        return "the prefix that it is installed in, or the system, may supply it";
      case Cause::MayBeInOtherPackage:
        return "another package may supply it: add `--env DIR` to check it in an environment";
      case Cause::OtherProviderBuild:
        return fmt::format("it was built for another build of {} than {}", owner.name,
                           owner.display());
      case Cause::OffSearchPath:
        return "installed, but not on the library search path: " + first_few(installed, 2);
      case Cause::OtherMajor:
        return "it was built for another major version: the environment has " +
               first_few(installed, 8);
      case Cause::Deleted:
        return fmt::format("{} installed it, and it has been deleted since", owner.display());
      case Cause::NoDriver:
        return "it comes with the NVIDIA driver, and the target has no GPU";
      case Cause::Nowhere:
        break;
    }
    return "neither the environment nor the system has it";
  }
};

// For the name of each library that was not found, the first package whose RECORD lists one.
using RecordedOwners = std::map<std::string_view, const Package*>;

RecordedOwners find_recorded_owners(const Inventory& inventory,
                                    const std::vector<Failure>& failures) {
  RecordedOwners owners;
  for (const auto& failure : failures) {
    owners[failure.problem->object->name] = nullptr;
  }
  for (const auto& package : inventory.packages()) {
    for (const auto& row : package.record) {
      const auto owner = owners.find(name_of(row.path));
      if (owner != owners.end() && owner->second == nullptr) {
        owner->second = &package;
      }
    }
  }
  return owners;
}

// The libraries that one package lacks for one reason.
class MissingLibraries {
 public:
  enum class Reason { Absent, Unreachable, OtherMajor, Deleted, NoDriver };

  MissingLibraries(const Evidence& evidence, const Failure& failure, const Package* recorded_owner)
      : evidence_(evidence),
        installation_(evidence.installation),
        failure_(failure),
        package_(*failure.attempt->package),
        recorded_owner_(recorded_owner),
        reason_(reason_for(failure.problem->object->name)),
        names_({failure.problem->object->name}) {}

  // Takes in another failure if it has the same cause.
  bool absorb(const MissingLibraries& other) {
    const std::string& name = other.names_.front();
    if (contains(names_, name) && reason_ == other.reason_) {
      if (other.failure_.severity == failure_.severity && &other.package_ != &package_) {
        add_once(also_, other.package_.name);
      }
      return true;
    }
    // A build for another CUDA lacks some libraries that the environment has no version of.
    const bool same_reason =
        reason_ == other.reason_ || (is_of_cuda() && other.is_of_cuda() &&
                                     std::max(reason_, other.reason_) <= Reason::OtherMajor);
    // One fix should bring all of NVIDIA's libraries that the package's parts lack.
    const bool is_comparable = other.failure_.severity == failure_.severity ||
                               (other.failure_.severity == Severity::Warning && is_of_cuda() &&
                                other.is_of_cuda() && reason_ == other.reason_);
    if (&other.package_ != &package_ || !is_comparable) {
      return false;
    }
    if (!same_reason) {
      // For a part that the package can do without, the libraries that are nowhere say enough.
      return failure_.severity != Severity::Error && reason_ == Reason::Absent;
    }
    reason_ = std::max(reason_, other.reason_);
    names_.push_back(name);
    return true;
  }

  Finding finding() const {
    Finding finding = evidence_.begin_finding({"missing-library", Topic::MissingLibrary}, failure_);
    finding.subject = names_.front();
    finding.involved = also_;
    if (is_meant_to_be_installed()) {
      finding.severity = failure_.severity;
      finding.uncertain = false;
    }
    LibraryNotFound details{.consequence = evidence_.consequence(failure_),
                            .names = names_,
                            .chain = evidence_.chain(*failure_.attempt, *failure_.problem->object),
                            .also_needed_by = also_};
    switch (reason_) {
      case Reason::Absent:
        explain_absent(finding, details);
        break;
      case Reason::Unreachable:
        explain_unreachable(finding, details);
        break;
      case Reason::OtherMajor:
        explain_other_major(finding, details);
        break;
      case Reason::Deleted:
        explain_deleted(finding, details);
        break;
      case Reason::NoDriver:
        details.cause = Cause::NoDriver;
        finding.severity = std::min(finding.severity, Severity::Warning);
        finding.fixes = fix_other_build(installation_, {&package_}, "build it without CUDA");
        break;
    }
    details.is_certain = finding.severity == failure_.severity;
    finding.details = std::move(details);
    return finding;
  }

 private:
  using Cause = LibraryNotFound::Cause;

  bool is_of_cuda() const { return installation_.hints.is_cuda_library(names_.front()); }

  // Then it is no excuse that the target may have it. A copy that some other package bundles for
  // its own use says nothing of the kind.
  bool is_meant_to_be_installed() const {
    const Inventory& inventory = installation_.inventory;
    Strings sonames = inventory.other_versions_of(names_.front());
    sonames.push_back(names_.front());
    for (const auto& soname : sonames) {
      for (const NativeFile* copy : inventory.copies_of(soname)) {
        const Package& owner = *inventory.owner(copy->binary);
        if (&owner == &package_ || owner.loading.passive || package_.requires_package(owner.name)) {
          return true;
        }
      }
    }
    return reason_ == Reason::Deleted || (reason_ == Reason::OtherMajor && is_of_cuda());
  }

  Reason reason_for(const std::string& name) const {
    if (matches_any_glob(installation_.hints.driver_libraries, name)) {
      return Reason::NoDriver;
    }
    if (!installation_.inventory.copies_of(name).empty()) {
      return Reason::Unreachable;
    }
    if (recorded_owner_ != nullptr) {
      return Reason::Deleted;
    }
    // A library that is opened by name can be installed beside its other major.
    const bool is_linked =
        failure_.problem->object->needed_by != nullptr || failure_.attempt->catalogued;
    return is_linked && !installation_.inventory.other_versions_of(name).empty()
               ? Reason::OtherMajor
               : Reason::Absent;
  }

  // A soname tells more exactly than the format of a package's GPU code does.
  int cuda_major() const {
    for (const auto& name : names_) {
      const auto version = python::Version::try_parse(soname_version(name));
      if (version && matches_any_glob(installation_.hints.cuda_versioned_libraries, name)) {
        return version->major();
      }
    }
    const catalog::PackageFacts* facts = installation_.catalog.package(package_.name);
    if (facts != nullptr && facts->cuda_major) {
      return *facts->cuda_major;
    }
    return cuda_of(installation_, package_).value_or(python::Version()).major();
  }

  // Returns the folders in which the package would not find those wheels' libraries by itself.
  Strings unsearched_folders(const std::vector<python::Requirement>& wheels) const {
    Strings folders;
    for (const auto& wheel : wheels) {
      if (wheel.name.starts_with("nvidia-") &&
          !finds_installed_wheels(installation_, package_, names_.front())) {
        add_once(folders, path_in(package_.site, LoaderHints::folder_of_wheel(wheel.name)));
      }
    }
    return folders;
  }

  std::vector<python::Requirement> wheels() const {
    Strings requirements;
    for (const auto& name : names_) {
      if (const auto wheel = installation_.hints.wheel_for(name, cuda_major());
          wheel && installation_.inventory.copies_of(name).empty()) {
        add_once(requirements, *wheel);
      }
    }
    std::vector<python::Requirement> parsed;
    std::ranges::transform(requirements, std::back_inserter(parsed), python::Requirement::parse);
    return parsed;
  }

  void explain_absent(Finding& finding, LibraryNotFound& details) const {
    const auto provider = installation_.hints.provider_of(names_.front());
    const Package* installed = provider ? installation_.inventory.find(*provider) : nullptr;
    if (installed != nullptr && installed != &package_) {
      finding.severity = failure_.severity;
      finding.uncertain = false;
      finding.involved.push_back(installed->name);
      finding.fixes = fix_other_build(installation_, {&package_, installed});
      details.cause = Cause::OtherProviderBuild;
      details.owner = release_of(*installed);
      return;
    }
    finding.blame = Blame::Machine;
    const Add addition = what_to_add(provider);
    finding.fixes = {addition};
    if (const Strings folders = unsearched_folders(addition.requirements); !folders.empty()) {
      finding.fixes.emplace_back(
          SetEnv{.name = "LD_LIBRARY_PATH", .paths = folders, .prepend = true});
    }
    if (matches_any_glob(installation_.hints.graphics_libraries, names_.front())) {
      details.headless = package_.loading.headless;
    }
    if (installation_.options.standalone &&
        (package_.sdk || provider || !package_.requirements.empty())) {
      finding.uncertain = failure_.severity == Severity::Error;
      finding.severity = std::min(finding.severity, Severity::Warning);
      details.cause = package_.sdk ? Cause::MayBeInPrefix : Cause::MayBeInOtherPackage;
    } else if (failure_.problem->uncertain) {
      details.cause = Cause::MayBeOnTarget;
    }
  }

  Add what_to_add(const std::optional<std::string>& provider) const {
    if (package_.sdk && is_of_cuda()) {
      return {.sdk = names_.front().starts_with("libcudnn") ? "cudnn-sdk" : "cuda-sdk",
              .libraries = names_};
    }
    if (provider) {
      return {.requirements = {{.name = *provider}}};
    }
    Add fix{.requirements = wheels()};
    if (fix.requirements.empty()) {
      fix.libraries = names_;
      fix.system_packages = system_packages_for(installation_.catalog, names_);
    }
    return fix;
  }

  // Returns a package whose import happens to load them all.
  const Package* find_loader() const {
    for (const auto& other : installation_.inventory.packages()) {
      if (&other != &package_ && !other.loading.provides.empty() &&
          std::ranges::all_of(names_, [&](const std::string& name) {
            const auto& loaded = evidence_.imports.after_importing(other).by_name;
            return (loaded.contains(name) && loaded.at(name)->is_usable()) ||
                   also_loads(other, name);
          })) {
        return &other;
      }
    }
    return nullptr;
  }

  std::optional<Preload> preload_of(const Strings& paths) const {
    Preload preload{package_.name, main_modules(installation_, package_)};
    for (const auto& path : paths) {
      if (lies_in(path, package_.site)) {
        preload.libraries.push_back(path.substr(package_.site.size() + 1));
      }
    }
    const bool is_possible = !preload.modules.empty() && !preload.libraries.empty();
    return is_possible && is_meant_to_be_installed() ? std::optional(preload) : std::nullopt;
  }

  void explain_unreachable(Finding& finding, LibraryNotFound& details) const {
    Strings folders;
    bool may_preload = false;
    for (const auto& name : names_) {
      if (const auto copies = installation_.inventory.copies_of(name); !copies.empty()) {
        const NativeFile* copy = copies.front();
        const Package& owner = *installation_.inventory.owner(copy->binary);
        add_once(folders, folder_of(copy->path));
        details.installed.push_back(copy->path);
        may_preload |= &owner == &package_ || package_.requires_package(owner.name);
      }
    }
    finding.blame = Blame::Usage;
    finding.fixes = {SetEnv{.name = "LD_LIBRARY_PATH",
                            .paths = folders,
                            .prepend = true,
                            .preload = preload_of(details.installed)}};
    const PackageLoading& loading = package_.loading;
    details.cause = Cause::OffSearchPath;
    if (const auto absent = wheels(); !absent.empty()) {
      finding.fixes.insert(finding.fixes.begin(), Add{.requirements = absent});
    } else if (const Package* loader = find_loader()) {
      finding.severity = std::min(finding.severity, Severity::Warning);
      details.imported_first = loader->name;
    } else if (may_preload && loading.opens.empty() &&
               installation_.sources.opens_libraries(package_)) {
      finding.uncertain = finding.severity == Severity::Error;
      finding.severity = std::min(finding.severity, Severity::Warning);
      details.may_open_it = true;
    }
    if (!loading.preload_call.empty() && package_.version &&
        loading.preload_call_versions.admits(*package_.version)) {
      details.preload_call = loading.preload_call;
    }
  }

  void explain_other_major(Finding& finding, LibraryNotFound& details) const {
    Strings present;
    for (const auto& name : names_) {
      if (const Strings others = installation_.inventory.other_versions_of(name); !others.empty()) {
        const std::string& other = others.front();
        add_once(present, other);
        const Binary* binary = installation_.inventory.copies_of(other).front()->binary;
        const auto used = std::ranges::find(evidence_.gpu_libraries, binary, &GpuLibrary::binary);
        const Package* user = used != evidence_.gpu_libraries.end()
                                  ? used->user
                                  : installation_.inventory.owner(binary);
        if (user != &package_) {
          add_once(finding.involved, user->name);
        }
      }
    }
    finding.fixes = is_of_cuda()
                        ? fix_cuda_major(installation_, package_, finding.involved, cuda_major())
                        : Fixes();
    if (finding.fixes.empty()) {
      finding.fixes =
          fix_other_build(installation_, {&package_}, "rebuild it against " + present.front());
    }
    details.cause = Cause::OtherMajor;
    details.installed = std::move(present);
  }

  void explain_deleted(Finding& finding, LibraryNotFound& details) const {
    const Package& owner = *recorded_owner_;
    finding.blame = Blame::Files;
    finding.fixes = fix_reinstall(installation_, owner);
    details.cause = Cause::Deleted;
    details.owner = release_of(owner);
  }

  const Evidence& evidence_;
  const Installation& installation_;
  Failure failure_;
  const Package& package_;
  const Package* recorded_owner_;  // of the first of them
  Reason reason_;
  Strings names_;
  Strings also_;
};

}  // namespace

void find_missing_libraries(const Evidence& evidence, Findings& findings) {
  auto failures = evidence.failures_of(LoadProblem::Kind::NotFound);
  if (failures.empty()) {
    return;
  }
  const Inventory& inventory = evidence.installation.inventory;
  std::ranges::stable_sort(failures, std::greater(), [&](const Failure& failure) {
    const std::string& name = failure.problem->object->name;
    const bool absent =
        inventory.copies_of(name).empty() && inventory.other_versions_of(name).empty();
    return std::pair(failure.severity, absent && failure.severity != Severity::Error);
  });
  const RecordedOwners owners = find_recorded_owners(inventory, failures);
  std::vector<MissingLibraries> causes;
  for (const auto& failure : failures) {
    const MissingLibraries missing(evidence, failure, owners.at(failure.problem->object->name));
    if (std::ranges::none_of(causes,
                             [&](MissingLibraries& cause) { return cause.absorb(missing); })) {
      causes.push_back(missing);
    }
  }
  std::ranges::transform(causes, std::back_inserter(findings), &MissingLibraries::finding);
}

}  // namespace sw::check
