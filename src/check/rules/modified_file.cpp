#include <fmt/format.h>

#include <algorithm>

#include "check/fixes.hpp"
#include "check/rules.hpp"

#include "base/error.hpp"
#include "base/hash.hpp"
#include "base/relative_path.hpp"
#include "base/workers.hpp"

namespace sw {
namespace {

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

FileState inspect_file(const Installation& installation, const RecordEntry& row,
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
  if (!row.hash.starts_with("sha256=") || !(thorough || suspect)) {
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
  // Some build tools write the hash in hex, or pad it.
  const std::string recorded = split(row.hash, '=')[1];
  return recorded == to_base64url(*digest) || recorded == to_hex(*digest) ? FileState::Intact
                                                                          : FileState::Changed;
}

bool is_code(const Package& package, const std::string& path) {
  return path.ends_with(".py") ? lies_in(path, package.site) : is_shared_object_name(name_of(path));
}

using Change = std::pair<const RecordEntry*, FileState>;

std::vector<Change> find_changes(const Installation& installation, const Package& package) {
  // A thread is worth starting for this many files.
  constexpr std::size_t kManyFiles = 200;
  std::vector<Change> rows;
  for (const auto& row : package.record) {
    if (is_code(package, row.path) && !installation.tree.is_verified(row.path) &&
        !installation.inventory.contested().contains(row.path)) {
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
        const RecordEntry& row = *rows[i].first;
        rows[i].second = inspect_file(installation, row, files[i],
                                      !copied && was_written_later(row.path, files[i], record));
      },
      threads);
  std::erase_if(rows, [](const Change& row) { return row.second == FileState::Intact; });
  return rows;
}

// Conda and the distributions patch files after the RECORD has been written.
bool keeps_true_record(const Package& package) {
  const bool of_system = package.installer.empty() && package.site.starts_with("/usr/lib");
  return !of_system && !contains(Strings{"conda", "debian", "rpm", "spack"}, package.installer);
}

void find_damaged(const Evidence& evidence, FindingGroups& groups,
                  std::set<std::string>& explained) {
  const Installation& installation = evidence.installation;
  const auto add = [&](Finding finding, const Package& package) {
    finding.blame = Blame::Files;
    finding.subject = "damaged";
    finding.fix = fix_reinstall(installation, package);
    explained.insert(finding.file);
    groups.add(std::move(finding));
  };
  for (const auto& failure : evidence.failures_of(LoadProblem::Kind::Damaged)) {
    Finding finding = evidence.begin_finding("modified-file", failure);
    finding.message =
        fmt::format("{}: {} is truncated or corrupt\n{}", evidence.consequence(failure),
                    evidence.show(finding.file), failure.problem->object->binary->damage);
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
        add({.code = "modified-file",
             .severity = Severity::Warning,
             .package = owner->name,
             .file = binary.path,
             .message = fmt::format("{} is truncated or corrupt; it may load, but any GPU code in "
                                    "it cannot be judged\n{}",
                                    evidence.show(binary.path), damage),
             .uncertain = attempt.standing >= Attempt::Standing::Gpu},
            *owner);
      }
    }
  }
}

// Without it the package cannot be imported at all.
bool is_vital(const Installation& installation, const Package& package, const std::string& path) {
  if (!lies_in(path, package.site)) {
    return false;
  }
  const auto lists = [&](const auto& is_it) { return std::ranges::any_of(package.record, is_it); };
  if (leaf_of(path) == "__init__.py") {
    // Without it the folder still imports, as an empty namespace, which only others can fill.
    return folder_of(folder_of(path)) == package.site && !package.loading.passive &&
           lists([&](const RecordEntry& row) { return row.path == path && row.size > 0; }) &&
           lists([](const RecordEntry& row) { return is_shared_object_name(leaf_of(row.path)); });
  }
  const bool was_its_only_library = is_shared_object_name(leaf_of(path)) && package.natives.empty();
  if (was_its_only_library && installation.sources.opens_libraries(package)) {
    return true;
  }
  const std::string relative = path.substr(package.site.size() + 1);
  const NativeFile file{path, nullptr, NativeFile::Role::Module};
  return std::ranges::any_of(package.loading.opens,
                             [&](const Opening& opening) {
                               return opening.purpose == Opening::Purpose::Import &&
                                      matches_glob(opening.file, relative);
                             }) ||
         installation.sources.always_loads(package, file);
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

  std::vector<std::pair<const Package*, Change>> changes;
  for (const auto& package : installation.inventory.packages()) {
    if (keeps_true_record(package) && installation.options.only_file.empty()) {
      for (const auto& change : find_changes(installation, package)) {
        changes.emplace_back(&package, change);
      }
    }
  }
  // A finding speaks of the first file in its group.
  std::ranges::stable_partition(changes, [&](const auto& each) {
    return each.second.second == FileState::Gone &&
           is_vital(installation, *each.first, each.second.first->path);
  });
  for (const auto& [package, change] : changes) {
    const auto [entry, state] = change;
    const bool gone = state == FileState::Gone;
    if (explained.contains(gone ? leaf_of(entry->path) : entry->path)) {
      continue;
    }
    groups.add(
        {.code = "modified-file",
         .severity = gone && is_vital(installation, *package, entry->path) ? Severity::Error
                                                                           : Severity::Warning,
         .package = package->name,
         .file = entry->path,
         .message = fmt::format("{} {} since {} was installed", evidence.show(entry->path),
                                gone ? "has been deleted" : "has changed", package->display()),
         .fix = fix_reinstall(installation, *package),
         .blame = Blame::Files,
         .subject = gone ? "deleted" : "changed"});
  }
  groups.move_to(findings);
}

}  // namespace sw
