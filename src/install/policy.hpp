#pragma once

#include <memory>
#include <vector>

#include "check/check.hpp"
#include "check/findings/policy.hpp"
#include "env/transaction/transaction.hpp"
#include "install/target_session.hpp"

namespace sw::install {

// Returns the value for CheckOptions::import_folders.
Strings import_folders_of(const project::Project& project);

// Returns how the environment is checked when it holds `contents`.
check::CheckOptions check_options_for(const EnvironmentState& state,
                                      const project::Lockfile& contents, const Session& session);
// Returns this machine's files as they will be once `transaction` is committed.
std::unique_ptr<FileTree> files_after(const env::Transaction& transaction);

// What the check says between staging a change and committing it.
struct StagedCheck {
  check::Report report;
  check::Decision decision;
  // This is what was checked. The files can be read for as long as the transaction lasts.
  std::shared_ptr<const FileTree> files;
  std::filesystem::path prefix;
  check::CheckOptions options;
};

// `policy` names the packages that change, and this adds what it learns from the environment.
// `contents` is what the environment will hold.
StagedCheck check_staged(const env::Transaction& transaction, check::Policy policy,
                         const project::Lockfile& contents, const EnvironmentState& state,
                         const TargetSession& session);

}  // namespace sw::install
