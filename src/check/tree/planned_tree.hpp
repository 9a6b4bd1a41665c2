#pragma once

#include <deque>
#include <filesystem>
#include <string>
#include <unordered_map>
#include <vector>

#include "check/tree/staged_tree.hpp"
#include "check/tree/wheel_outline.hpp"
#include "env/transaction/transaction.hpp"
#include "util/fs/files.hpp"

namespace sw::check {

// What a new venv would hold.
struct PlannedVenv {
  python::Interpreter python;  // from plan_venv; without a base executable, it gets no bin/python
  std::vector<env::NewPackage> wheels;  // each is unpacked, or is an outline
  std::string installer;                // that is said to have installed them
};

// This machine's files as they would be with that venv. Installing's own code lays it out, but
// only the outlines of its binaries are written to disk, below `scratch`.
class PlannedTree : public StagedTree {
 public:
  PlannedTree(PlannedVenv venv, const std::filesystem::path& scratch);

  std::optional<std::string> content_of(const Entry& file) const override;

 protected:
  Entry entry_at(const std::string& path) const override;

 private:
  // A file that is not on disk as it would be installed.
  struct Unwritten {
    Entry entry;
    const WheelOutline* outline = nullptr;
    const WheelOutline::Member* member = nullptr;
    std::string text;  // if it is no member
  };
  struct OpenOutline {
    std::optional<WheelOutline> outline;
    Entry stamp;  // of the cache's entry, which tells its files from those of another wheel
  };

  void add_planned(const std::string& path, env::PlannedFile file);
  void add_member(const std::string& path, const std::string& source, const OpenOutline& from,
                  const WheelOutline::Member& member);

  TempDir scratch_;
  std::deque<OpenOutline> outlines_;  // for each wheel
  std::unordered_map<std::string, Unwritten> unwritten_;
};

}  // namespace sw::check
