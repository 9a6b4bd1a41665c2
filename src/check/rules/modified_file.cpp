#include <fmt/format.h>

#include <algorithm>

#include "check/fixes.hpp"
#include "check/lost_files.hpp"
#include "check/rules.hpp"

#include "util/error.hpp"
#include "util/fs/relative_path.hpp"
#include "util/hash.hpp"
#include "util/workers.hpp"

namespace sw::check {
namespace {

const Code kModifiedFile{"modified-file", Topic::Files};

struct DamagedBinary {
  std::string file;
  std::string damage;                      // what the reader of the file objected to
  std::optional<Consequence> consequence;  // is unset if the file may still load

  std::string describe(const Finding& /*finding*/) const {
    if (consequence) {
      return fmt::format("{}: {} is truncated or corrupt\n{}", consequence->text(), file, damage);
    }
    return fmt::format(
        "{} is truncated or corrupt; it may load, but any GPU code in it cannot be checked\n{}",
        file, damage);
  }
};

struct ChangedFile {
  std::string file;
  Release package;
  bool is_gone = false;

  std::string describe(const Finding& /*finding*/) const {
    return fmt::format("{} {} since {} was installed", file,
                       is_gone ? "has been deleted" : "has changed", package.display());
  }
};

enum class FileState { Intact, Changed, Gone };

// Hashing a whole environment takes longer than importing it, so a file of the right size is
// hashed only if it was written after its RECORD. An editor can hide that in the mtime but not in
// the ctime, which however also changes with every link that is made or removed.
bool was_written_later(const std::string& path, const FileTree::Entry& file,
                       const FileTree::Entry& record) {
  constexpr std::uint64_t kCheapToHash = 1 << 18;
  return file.modified > record.modified || (file.changed > record.changed && file.links == 1 &&
                                             file.size < kCheapToHash && !path.ends_with(".py"));
}

FileState inspect_file(const Installation& installation, const python::RecordEntry& row,
                       const FileTree::Entry& file, bool suspect) {
  if (file.kind != FileTree::Kind::File) {
    return FileState::Gone;
  }
  if (file.verified || row.hash.empty()) {
    return FileState::Intact;
  }
  if (row.size.value_or(file.size) != file.size) {
    return FileState::Changed;
  }
  const bool thorough = installation.options.hash_everything;
  // An image's large data files are not unpacked.
  if (!row.hash.starts_with("sha256=") || !(thorough || suspect) || file.source.empty()) {
    return FileState::Intact;
  }
  constexpr std::uint64_t kWorthRemembering = 1 << 20;
  const bool large = file.size >= kWorthRemembering;
  const std::string key = large ? file_fact_key("sha256", row.hash, file) : "";
  auto digest = large && !thorough ? installation.cache.find(key) : std::nullopt;
  try {
    if (!digest) {
      digest = hash_file(file.source);
      if (large) {
        installation.cache.keep(key, *digest);
      }
    }
  } catch (const Error&) {
    return FileState::Changed;
  }
  return row.has_sha256(*digest) ? FileState::Intact : FileState::Changed;
}

bool is_code(const Package& package, const std::string& path) {
  return path.ends_with(".py") ? lies_in(path, package.site) : is_shared_object_name(name_of(path));
}

// A script's place is right only in a venv: `pip install --target` records one where there is none.
bool is_needed_data(const Installation& installation, const Package& package,
                    const std::string& path) {
  const PrefixLayout& layout = installation.layout;
  const bool is_placed =
      lies_in(path, package.site) ||
      (layout.is_venv && package.site.ends_with("/site-packages") && lies_in(path, layout.prefix));
  return is_placed && !is_often_stripped(package, path);
}

using Change = std::pair<const python::RecordEntry*, FileState>;

std::vector<Change> find_changes(const Installation& installation, const Package& package) {
  // A thread is worth starting for this many files.
  constexpr std::size_t kManyFiles = 200;
  std::vector<Change> rows;
  for (const auto& row : package.record) {
    if (!installation.tree.is_verified(row.path) &&
        (is_code(package, row.path) || is_needed_data(installation, package, row.path))) {
      rows.emplace_back(&row, FileState::Intact);
    }
  }
  const unsigned threads = rows.size() >= kManyFiles ? usable_cores() : 1;
  std::vector<FileTree::Entry> files(rows.size());
  parallel_for(
      rows.size(), [&](std::size_t i) { files[i] = installation.tree.stat(rows[i].first->path); },
      threads);
  const auto record = installation.tree.stat(path_in(package.info_folder, "RECORD"));
  // When every file is newer, the package was copied here, and the times say nothing.
  const bool copied = files.size() > 2 && std::ranges::all_of(files, [&](const auto& file) {
                        return file.modified > record.modified;
                      });
  parallel_for(
      rows.size(),
      [&](std::size_t i) {
        const python::RecordEntry& row = *rows[i].first;
        // Packages rewrite their own data, and of two that share a path only one has its content.
        const bool is_compared = (is_code(package, row.path) || files[i].size == 0 ||
                                  installation.options.hash_everything) &&
                                 !installation.inventory.contested().contains(row.path);
        if (is_compared || files[i].kind != FileTree::Kind::File) {
          rows[i].second = inspect_file(installation, row, files[i],
                                        !copied && was_written_later(row.path, files[i], record));
        }
      },
      threads);
  std::erase_if(rows, [](const Change& row) { return row.second == FileState::Intact; });
  return rows;
}

bool keeps_true_record(const Package& package) {
  const bool of_system = package.installer.empty() && package.site.starts_with("/usr/lib");
  return !of_system && !python::has_patched_files(package.installer);
}

void find_damaged(const Evidence& evidence, FindingGroups& groups,
                  std::set<std::string>& explained) {
  const Installation& installation = evidence.installation;
  const auto add = [&](Finding finding, const Package& package) {
    finding.blame = Blame::Files;
    finding.subject = "damaged";
    finding.fixes = fix_reinstall(installation, package);
    explained.insert(finding.file);
    groups.add(std::move(finding));
  };
  for (const auto& failure : evidence.failures_of(LoadProblem::Kind::Damaged)) {
    Finding finding = evidence.begin_finding(kModifiedFile, failure);
    finding.details =
        DamagedBinary{evidence.show(finding.file), failure.problem->object->binary->damage,
                      evidence.consequence(failure)};
    add(std::move(finding), evidence.culprit(failure));
  }
  std::set<const Binary*> seen;
  for (const auto& attempt : evidence.imports.attempts()) {
    for (const Loaded* object : attempt.result.scope) {
      const Package* owner = installation.inventory.owner(object->binary);
      if (owner == nullptr || object->elf() == nullptr || !seen.insert(object->binary).second) {
        continue;
      }
      const Binary& binary = *object->binary;
      if (const std::string& damage =
              binary.damage.empty() ? installation.gpu_facts(binary).damage : binary.damage;
          !damage.empty()) {
        add({.code = kModifiedFile,
             .severity = Severity::Warning,
             .package = owner->name,
             .file = binary.path,
             .details = DamagedBinary{evidence.show(binary.path), damage},
             .uncertain = attempt.criticality >= Attempt::Criticality::Gpu},
            *owner);
      }
    }
  }
}

Finding change_finding(const Evidence& evidence, const Package& package, const Change& change,
                       bool is_error) {
  const auto [row, state] = change;
  const bool gone = state == FileState::Gone;
  const std::string subject = gone ? "deleted" : "changed";
  return {.code = kModifiedFile,
          .severity = is_error ? Severity::Error : Severity::Warning,
          .package = package.name,
          .file = row->path,
          .details = ChangedFile{evidence.show(row->path), release_of(package), gone},
          .fixes = fix_reinstall(evidence.installation, package),
          .blame = Blame::Files,
          .subject = is_code(package, row->path) ? subject : subject + " data"};
}

void judge_changes(const Evidence& evidence, const Package& package,
                   const std::set<std::string>& explained, FindingGroups& groups) {
  const Installation& installation = evidence.installation;
  // A distribution may split one package's files among several of its own.
  const bool is_lost = (keeps_true_record(package) || package.installer == "conda") &&
                       has_lost_all_code(installation, package);
  if (!is_lost && !keeps_true_record(package)) {
    return;
  }
  bool has_error = false;
  for (const auto& change : find_changes(installation, package)) {
    const std::string& path = change.first->path;
    const bool gone = change.second == FileState::Gone;
    if (explained.contains(gone ? leaf_of(path) : path) ||
        (gone && has_sourceless_bytecode(installation.tree, path))) {
      continue;
    }
    const bool is_stripped = gone && is_often_stripped(package, path);
    // A package that is gone whole is one finding, and its data needs none of its own.
    if (is_lost && !is_code(package, path)) {
      continue;
    }
    const bool is_error =
        gone && !has_error &&
        ((is_lost && !is_stripped) || is_vital(installation, evidence.imports, package, path));
    has_error = has_error || is_error;
    if (is_error || !is_stripped) {
      groups.add(change_finding(evidence, package, change, is_error));
    }
  }
}

}  // namespace

void find_modified_files(const Evidence& evidence, Findings& findings) {
  const Installation& installation = evidence.installation;
  FindingGroups groups;
  std::set<std::string> explained;
  find_damaged(evidence, groups, explained);
  for (const auto& failure : evidence.failures_of(LoadProblem::Kind::NotFound)) {
    explained.insert(failure.problem->object->name);
  }

  for (const auto& package : installation.inventory.packages()) {
    if (installation.options.only_file.empty()) {
      judge_changes(evidence, package, explained, groups);
    }
  }
  groups.move_to(findings);
}

}  // namespace sw::check
