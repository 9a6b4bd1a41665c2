#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "util/reporter.hpp"
#include "util/text.hpp"

namespace sw::env {

// The moves that make up a commit, with paths relative to the prefix.
struct Moves {
  Strings retire;  // out of the environment
  Strings place;   // from the staged tree into it; once the first are done, none of these exists
};

// The name under which the work folder holds the path with this place in `Moves::retire`.
std::string retired_name(std::size_t index);

// Carries out commits so that a kill at any moment leaves enough on disk to finish or undo them.
// All but is_interrupted() need the environment's exclusive lock.
class Journal {
 public:
  explicit Journal(const std::filesystem::path& prefix);

  // Where a change is built, laid out like the prefix.
  std::string staged_tree() const;

  // If it throws, the environment is as it was. With a `description`, which is the text of a
  // PastChange, the change goes into the history.
  void commit(const Moves& moves, const std::optional<std::string>& description) const;
  bool is_interrupted() const;
  void recover(Reporter& reporter) const;
  // Deletes the staged and retired files, unless an interrupted commit or the history needs them.
  void clean() const;

 private:
  std::string live(const std::string& path) const;
  std::string retired(std::size_t index) const;
  void place(const Moves& moves) const;
  void restore(const Moves& moves) const;

  std::filesystem::path prefix_;
  std::string work_;
  std::string retiring_;
  std::string placing_;
  std::string draft_;
  std::string description_;
};

}  // namespace sw::env
