#include "install/repair/verification.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "env/activation.hpp"
#include "env/transaction/preview.hpp"
#include "install/policy.hpp"
#include "util/ranges.hpp"
#include "util/stopwatch.hpp"

namespace sw::install {
namespace {

// The user will know the files by the paths that they get.
void show_final_paths(std::vector<check::ObservedFailure>& failures, const fs::path& preview,
                      const fs::path& prefix) {
  for (check::ObservedFailure& failure : failures) {
    for (check::RaisedException& exception : failure.traceback) {
      exception.message = replace_all(exception.message, preview.native(), prefix.native());
    }
  }
}

}  // namespace

RepairOptions Verification::added_to_options() {
  RepairOptions options = repair_;
  if (options_.verify) {
    options.inspect = [this](const env::Transaction& staged, const project::Lockfile& lock) {
      const check::Findings errors = inspect(staged, lock);
      return errors.empty() && repair_.inspect ? repair_.inspect(staged, lock) : errors;
    };
  }
  return options;
}

void Verification::add_remarks_to(check::Report& report) const {
  for (const check::Finding& remark : remarks_) {
    if (find_by(report.findings, remark.identity(), &check::Finding::identity) != nullptr) {
      continue;
    }
    report.findings.push_back(remark);
    if (!repair_.repairs_everything) {
      target_.session().reporter().finding(remark);
    }
  }
  report.sort_findings();
}

// An old failure of a package that the command was not given must not hold up every other change.
bool Verification::may_go_on_failing(const check::RootImport& root) const {
  const std::string& name = root.package.name;
  const auto& named = options_.keep.named;
  const bool is_bystander = named && !named->empty() && !contains(*named, name);
  return (repair_.keeps_old_failures && (name.empty() || state_.find(name) != nullptr)) ||
         (is_bystander && state_.find(name) != nullptr);
}

check::Findings Verification::inspect(const env::Transaction& staged,
                                      const project::Lockfile& lock) {
  const Session& session = target_.session();
  const Stopwatch importing;
  const auto activity = session.reporter().begin_activity("Importing");
  const auto files = files_after(staged);
  const check::CheckOptions options = check_options_for(state_, lock, session);
  auto roots =
      check::roots_to_import(*files, state_.prefix, target_.target(), session.catalog(), options);
  const env::Preview preview(staged, state_.python);
  std::vector<check::ObservedFailure> failures = check::import_for_real(
      roots, {preview.python(), *options_.verify, env::native_variables(preview.prefix())});
  show_final_paths(failures, preview.prefix(), state_.prefix);
  session.reporter().status(fmt::format("Imported {} of {} in {}", roots.size() - failures.size(),
                                        count_of(roots.size(), "module"), importing.text()));

  const auto is_among = [](const auto& some, const std::string& root) {
    return find_by(some, root, &check::ObservedFailure::root) != nullptr;
  };
  std::erase_if(roots, [&](const check::RootImport& root) {
    return !is_among(failures, root.name) || !may_go_on_failing(root);
  });
  const auto before = check::import_for_real(
      roots, {state_.python.executable, *options_.verify, env::native_variables(state_.prefix)});
  const auto old = std::ranges::stable_partition(
      failures, [&](const auto& failure) { return !is_among(before, failure.root); });
  const auto explain = [&](const std::vector<check::ObservedFailure>& some) {
    if (some.empty()) {
      return check::Findings();
    }
    return check::explain_failures(*files, state_.prefix, target_.target(), session.catalog(),
                                   options, some)
        .causes;
  };
  remarks_ = explain({old.begin(), old.end()});
  check::Findings errors;
  for (check::Finding& finding : explain({failures.begin(), old.begin()})) {
    // What only the user can cure is no reason to withhold the repair of all else.
    const bool blocks = finding.severity == check::Severity::Error &&
                        (is_repairable(finding) || !repair_.repairs_everything);
    (blocks ? errors : remarks_).push_back(std::move(finding));
  }
  return errors;
}

}  // namespace sw::install
