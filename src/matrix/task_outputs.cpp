#include "matrix/task_outputs.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <cstdio>

#include "matrix/entry_project.hpp"
#include "util/fs/disk.hpp"
#include "util/fs/relative_path.hpp"
#include "util/hash.hpp"

namespace sw::matrix {
namespace {

bool is_within_output(std::string_view path, std::string_view output) {
  return path == output || lies_below(path, output);
}

// The output's files, by their paths from the folder that holds it.
Tree part_of_outputs(const Tree& made, const std::string& output) {
  const std::string_view parent = parent_of(output);
  Tree part{made.root / parent};
  for (const auto& file : made.files) {
    if (is_within_output(file.path, output)) {
      part.files.push_back(file);
      part.files.back().path.erase(0, parent.empty() ? 0 : parent.size() + 1);
    }
  }
  return part;
}

// What lies at `place`, as if that were called `name`.
Tree scan_placed_output(const fs::path& place, const std::string& name) {
  const std::string real_name = place.filename();
  if (!status_of(place)) {
    return {};
  }
  Tree tree = scan_tree(place.parent_path(), {.skip = [&](const std::string& path) {
                          return !is_within_output(path, real_name);
                        }});
  for (auto& file : tree.files) {
    file.path.replace(0, real_name.size(), name);
  }
  return tree;
}

void require_only_made_files(const Tree& present, const Tree& wanted, const Tree& earlier,
                             const std::string& output) {
  for (const auto& file : present.files) {
    const auto is_same_in = [&](const Tree& tree) {
      const TreeFile* same = tree.find(file.path);
      return same != nullptr && same->content == file.content;
    };
    if (file.kind == TreeFile::Kind::EmptyFolder || is_same_in(wanted) || is_same_in(earlier)) {
      continue;
    }
    throw bad_input(
        fmt::format(
            "{} is to be replaced, and {} {}", output, child_of(parent_of(output), file.path),
            earlier.find(file.path) != nullptr ? "has been edited" : "was not written by a task"),
        "move it away, or pass --force to overwrite it");
  }
}

// What was at `to` is left in the folder of `from`.
void swap_into_place(const fs::path& from, const fs::path& to) {
  if (status_of(to)) {
    if (::renameat2(AT_FDCWD, from.c_str(), AT_FDCWD, to.c_str(), RENAME_EXCHANGE) == 0) {
      return;
    }
    // NFS cannot exchange, so for a moment there is no output.
    rename_path(to, from.string() + ".old");
  }
  rename_path(from, to);
}

}  // namespace

void prepare_staging(const EntryTask& work, const fs::path& staging) {
  remove_tree(staging);
  make_folders(staging);
  for (std::size_t i = 0; i < work.outputs.size(); ++i) {
    const fs::path place = staging / work.outputs[i];
    make_folders(work.task.outputs[i].ends_with('/') ? place : place.parent_path());
  }
}

Tree collect_outputs(const EntryTask& work, const fs::path& staging) {
  const auto is_undeclared = [&](const std::string& path) {
    return std::ranges::none_of(work.outputs, [&](const std::string& output) {
      return is_within_output(path, output) || lies_below(output, path);
    });
  };
  // A link into the entry's environment would lead nowhere on another machine.
  Tree tree = scan_tree(staging, {.skip = is_undeclared, .follow_outside_links = true});
  for (std::size_t i = 0; i < work.outputs.size(); ++i) {
    if (std::ranges::none_of(tree.files, [&](const TreeFile& file) {
          return file.size > 0 && is_within_output(file.path, work.outputs[i]);
        })) {
      throw incompatible(
          fmt::format("{} succeeded, but its output {} is empty", work.task.name, work.outputs[i]),
          i == 0 ? "the command has to write to ${output}, which is also in STACKWRIGHT_OUTPUT"
                 : fmt::format("the command has to write to ${{output:{}}}", i + 1));
    }
  }
  return tree;
}

bool place_output(const Tree& made, const std::string& output, const fs::path& project_root,
                  bool force) {
  // A link there is the user's way to keep it on another disk.
  const fs::path place = fs::weakly_canonical(project_root / output);
  const std::string name(name_of(output));
  const fs::path record = matrix_folder(project_root) / ".placed" / sha256_hex(output);
  const fs::path incoming = place.parent_path() / fmt::format(".{}.incoming", name);
  const Tree wanted = part_of_outputs(made, output);
  const Tree present = scan_placed_output(place, name);
  const bool is_there = present.digest() == wanted.digest();
  remove_tree(incoming);
  if (!is_there) {
    if (!force) {
      const auto earlier = Tree::parse_listing({}, try_read_file(record).value_or(""));
      require_only_made_files(present, wanted, earlier.value_or(Tree()), output);
    }
    mirror_trees({&wanted}, incoming);
    swap_into_place(incoming / name, place);
    remove_tree(incoming);
  }
  make_folders(record.parent_path());
  replace_file(record, wanted.format_listing());
  return !is_there;
}

}  // namespace sw::matrix
