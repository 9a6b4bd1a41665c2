#include "check/tree/planned_tree.hpp"

#include <algorithm>

#include "env/transaction/wheel_plan.hpp"
#include "env/venv.hpp"
#include "util/fs/relative_path.hpp"
#include "util/ranges.hpp"
#include "util/workers.hpp"

namespace sw::check {
namespace {

// A binary is mapped into memory, and plan_wheel() reads the metadata and the scripts.
bool has_to_be_on_disk(const WheelOutline::Member& member) {
  const std::string_view path = member.file.path;
  return member.is_binary ||
         (parent_of(path).ends_with(".dist-info") &&
          contains(Strings{"METADATA", "WHEEL", "entry_points.txt"}, name_of(path)));
}

// Makes `wheel` stand for the unpacked wheel, with those files of it below `root`.
void lay_out(const WheelOutline& outline, const fs::path& root, cache::StoredWheel& wheel) {
  wheel.root = root;
  wheel.files = transformed(outline.members(), &WheelOutline::Member::file);
  std::vector<const WheelOutline::Member*> wanted;
  for (const auto& member : outline.members()) {
    if (has_to_be_on_disk(member)) {
      wanted.push_back(&member);
    }
  }
  parallel_for(wanted.size(), [&](std::size_t i) {
    write_file(root / wanted[i]->file.path, outline.read(*wanted[i]).value_or(""));
  });
}

const WheelOutline::Member& member_at(const WheelOutline& outline, std::string_view path) {
  return *std::ranges::lower_bound(outline.members(), path, {}, [](const auto& member) {
    return std::string_view(member.file.path);
  });
}

}  // namespace

PlannedTree::PlannedTree(PlannedVenv venv, const fs::path& scratch)
    : scratch_(scratch), outlines_(venv.wheels.size()) {
  env::Layout layout(venv.python);
  for (auto& [path, file] : env::plan_venv_files(venv.python, layout)) {
    const bool leads_nowhere = venv.python.base_executable.empty() && path.starts_with("bin/py");
    if (!leads_nowhere) {
      add_planned(layout.absolute(path), std::move(file));
    }
  }
  // Of two packages that have the same file, the one whose name sorts last wins.
  std::ranges::sort(venv.wheels, {}, [](const env::NewPackage& package) {
    return python::normalize_name(split(package.wheel.file_name, '-').front());
  });
  std::vector<env::WheelPlan> plans(venv.wheels.size());
  parallel_for(plans.size(), [&](std::size_t i) {
    cache::StoredWheel& wheel = venv.wheels[i].wheel;
    if (wheel.is_outline) {
      outlines_[i].stamp = entry_on_disk(wheel.root / wheel.files.front().path);
      lay_out(outlines_[i].outline.emplace(wheel), scratch_.path() / std::to_string(i), wheel);
    }
    env::Layout own = layout;
    plans[i] = env::plan_wheel(venv.wheels[i], venv.python, own);
  });
  for (std::size_t i = 0; i < plans.size(); ++i) {
    const std::size_t root_size = venv.wheels[i].wheel.root.native().size() + 1;
    for (auto& [path, file] : plans[i].files) {
      if (file.is_from_store() && outlines_[i].outline) {
        const std::string source = file.store_path();
        add_member(layout.absolute(path), source, outlines_[i],
                   member_at(*outlines_[i].outline, source.substr(root_size)));
      } else {
        add_planned(layout.absolute(path), std::move(file));
      }
    }
    add_planned(layout.absolute(child_of(layout.purelib, plans[i].dist_info + "/INSTALLER")),
                {.source = venv.installer + "\n"});
  }
}

void PlannedTree::add_planned(const std::string& path, env::PlannedFile file) {
  if (file.is_from_store()) {
    unwritten_.erase(path);
    add(path, file.store_path(), Kind::File);
    return;
  }
  Unwritten unwritten{.entry = {.kind = Kind::Folder}};
  if (file.kind == env::PlannedFile::Kind::Symlink) {
    unwritten.entry = {.kind = Kind::Link, .source = std::move(file.source)};
  } else if (file.kind == env::PlannedFile::Kind::Written) {
    unwritten.entry = {
        .kind = Kind::File, .source = path, .size = file.source.size(), .verified = true};
    unwritten.text = std::move(file.source);
  }
  add(path, path, unwritten.entry.kind);
  unwritten_.insert_or_assign(path, std::move(unwritten));
}

void PlannedTree::add_member(const std::string& path, const std::string& source,
                             const OpenOutline& from, const WheelOutline::Member& member) {
  Entry entry = from.stamp;
  entry.source = has_to_be_on_disk(member) ? source : path;
  entry.size = member.file.size;
  entry.verified = true;
  add(path, path, Kind::File);
  unwritten_.insert_or_assign(path, Unwritten{std::move(entry), &*from.outline, &member});
}

FileTree::Entry PlannedTree::entry_at(const std::string& path) const {
  const auto found = unwritten_.find(path);
  return found != unwritten_.end() ? found->second.entry : StagedTree::entry_at(path);
}

std::optional<std::string> PlannedTree::content_of(const Entry& file) const {
  const auto found = unwritten_.find(file.source);
  if (found == unwritten_.end()) {
    return StagedTree::content_of(file);
  }
  const Unwritten& unwritten = found->second;
  return unwritten.member != nullptr ? unwritten.outline->read(*unwritten.member) : unwritten.text;
}

}  // namespace sw::check
