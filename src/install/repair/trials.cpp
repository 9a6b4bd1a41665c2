#include "install/repair/trials.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "check/check.hpp"
#include "env/installed.hpp"
#include "index/remote_wheel.hpp"
#include "util/hash.hpp"
#include "util/ranges.hpp"

namespace sw::install {
namespace {

constexpr std::size_t kMostTrials = 300;
constexpr std::ptrdiff_t kMostLargeDownloads = 3;
// Most wheels of Python code are smaller, and so take one request.
constexpr std::uint64_t kTrialBlock = std::uint64_t{1} << 20;

std::string describe_trial(const Stack& stack, const check::Findings& findings) {
  Strings releases;
  for (const auto& [name, member] : stack.members) {
    if (member.wheel) {
      releases.push_back(fmt::format("{} {}", name, member.version.text()));
    }
  }
  const check::Finding* error =
      find_by(findings, check::Severity::Error, &check::Finding::severity);
  return fmt::format("Tried {}: {}",
                     releases.empty() ? "the staged releases" : join(releases, ", "),
                     error != nullptr ? error->headline() : "no error");
}

}  // namespace

bool is_large(const net::Artifact& wheel) {
  return wheel.size.value_or(0) >= kLargeWheel;
}

Trials::Trials(TargetSession& target)
    : target_(target), scratch_(target.session().cache().scratch_space()) {}

Stack Trials::start_from(const StagedCheck& staged, const project::Lockfile& lock, Limits limits) {
  staged_ = &staged;
  info_folders_.clear();
  results_.clear();
  const python::WheelPlatform platform = target_.platform();
  const auto markers = python::MarkerEnvironment::of_cpython(platform.python, platform.arch);
  Stack stack{.limits = std::move(limits)};
  for (const auto& site : staged.options.site_folders) {
    for (const auto& package : env::read_site_folder(*staged.files, site).packages) {
      const std::string& name = package.metadata.name;
      const project::LockedPackage* locked = lock.find(name);
      info_folders_[name] = package.info_path;
      Stack::Member& member = stack.members[name] = {.version = package.metadata.version};
      // The resolver has not seen a package that the lock lacks, and does not heed its needs.
      if (locked != nullptr) {
        member.requirements = package.metadata.requirements_for(markers);
      }
      if (locked != nullptr && (locked->is_direct() || lock.find_build(name) != nullptr)) {
        stack.limits.fixed.push_back(name);
      }
    }
  }
  // Nor does it heed those that another installer has left unmet.
  for (auto& [name, member] : stack.members) {
    std::erase_if(member.requirements, [&](const python::Requirement& need) {
      const Stack::Member* other = stack.find(need.name);
      return other != nullptr && !need.specifier.admits(other->version);
    });
  }
  return stack;
}

const check::WheelFiles* Trials::read_lazily(const net::Artifact& wheel) {
  const std::string address = wheel.url.address();
  if (!lazy_wheels_.contains(address)) {
    auto archive = index::open_remote_wheel(wheel, target_.clients().http, kTrialBlock);
    lazy_wheels_[address] =
        archive ? std::make_unique<check::WheelFiles>(
                      std::move(*archive), scratch_.path() / "lazy" / sha256_hex(address))
                : nullptr;
  }
  return lazy_wheels_.at(address) ? lazy_wheels_.at(address).get() : download(wheel);
}

const check::WheelFiles* Trials::download(const net::Artifact& wheel) {
  const std::string address = wheel.url.address();
  if (!whole_wheels_.contains(address)) {
    if (is_large(wheel) && std::ranges::count_if(downloads_, is_large) == kMostLargeDownloads) {
      return nullptr;
    }
    downloads_.push_back(wheel);
    whole_wheels_[address] =
        std::make_unique<check::WheelFiles>(target_.store().fetch_wheels({wheel}).front(),
                                            scratch_.path() / "whole" / sha256_hex(address));
  }
  return whole_wheels_.at(address).get();
}

const check::Findings* Trials::check(const Stack& stack, Scope scope) {
  Strings removed;
  std::vector<const check::WheelFiles*> added;
  for (const auto& [name, member] : stack.members) {
    if (!member.wheel) {
      continue;
    }
    const bool is_lazy = scope == Scope::PythonCode && !member.needs_native_files;
    added.push_back(is_lazy ? read_lazily(*member.wheel) : download(*member.wheel));
    if (added.back() == nullptr) {
      return nullptr;
    }
    if (info_folders_.contains(name)) {
      removed.push_back(info_folders_.at(name));
    }
  }
  if (const auto known = results_.find({scope, added}); known != results_.end()) {
    return &known->second;
  }
  if (count_ == kMostTrials) {
    return nullptr;
  }
  ++count_;
  check::CheckOptions options = staged_->options;
  options.facts = {};  // These files are gone before anyone could ask about them again.
  options.only_python_code = scope == Scope::PythonCode;
  const check::WheelTree tree(*staged_->files, options.site_folders.front(), removed, added);
  check::Report report = check::check_environment(tree, staged_->prefix, target_.target(),
                                                  target_.session().catalog(), options);
  target_.session().reporter().detail(describe_trial(stack, report.findings));
  return &(results_[{scope, added}] = std::move(report.findings));
}

}  // namespace sw::install
