// A commit has two phases, and the journal's file name says which one it is in:
//
//   journal.retiring   old files move out; an interrupted commit is undone by moving them back
//   journal.placing    new files move in; an interrupted commit is finished
//
// So recovery only ever adds to the environment, and renaming the journal needs no free space.
// Every step can be repeated, because recovery may be killed too.
//
// A change's description is written after the journal's draft, and is deleted if the commit is
// undone. So one that has outlived the draft and the journal is of a commit that is complete.

#include "env/transaction/journal.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <csignal>

#include "env/environment.hpp"
#include "env/history/history.hpp"
#include "env/transaction/move.hpp"
#include "util/error.hpp"
#include "util/fs/disk.hpp"
#include "util/fs/durability.hpp"
#include "util/fs/relative_path.hpp"

namespace sw::env {
namespace {

// This first line is followed by "- PATH" and "+ PATH" lines, and "end".
constexpr std::string_view kJournalFormat = "stackwright-journal 1";

std::string format_journal(const Moves& moves) {
  std::string text = fmt::format("{}\n", kJournalFormat);
  for (const auto& path : moves.retire) {
    text += fmt::format("- {}\n", RelativePath::parse(path).text());
  }
  for (const auto& path : moves.place) {
    text += fmt::format("+ {}\n", RelativePath::parse(path).text());
  }
  return text + "end";
}

Moves read_journal(const std::string& path) {
  const auto unreadable = [&] {
    return fault(fmt::format("the journal {} is damaged, or from a newer stackwright", path),
                 "let the stackwright that wrote it finish; failing that, delete the journal and "
                 "install the environment's packages again");
  };
  const Strings lines = split(read_file(path), '\n');
  if (lines.size() < 2 || lines.front() != kJournalFormat || lines.back() != "end") {
    throw unreadable();
  }
  Moves moves;
  for (std::size_t index = 1; index + 1 < lines.size(); ++index) {
    const std::string& line = lines[index];
    const bool is_move = line.starts_with("- ") || line.starts_with("+ ");
    const auto moved = is_move ? RelativePath::try_parse(line.substr(2)) : std::nullopt;
    if (!moved) {
      throw unreadable();
    }
    (line[0] == '-' ? moves.retire : moves.place).push_back(moved->text());
  }
  return moves;
}

// Ctrl-C waits for the moment that a commit takes, rather than leave it to the next command.
class HeldSignals {
 public:
  HeldSignals() {
    sigset_t held;
    sigemptyset(&held);
    for (const int signal : {SIGHUP, SIGINT, SIGTERM}) {
      sigaddset(&held, signal);
    }
    pthread_sigmask(SIG_BLOCK, &held, &before_);
  }
  HeldSignals(const HeldSignals&) = delete;
  HeldSignals& operator=(const HeldSignals&) = delete;
  ~HeldSignals() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_{};
};

}  // namespace

std::string retired_name(std::size_t index) {
  return fmt::format("old-{}", index);
}

Journal::Journal(const fs::path& prefix)
    : prefix_(absolute_path(prefix)),
      work_(bookkeeping_folder(prefix_) / "work"),
      retiring_(bookkeeping_folder(prefix_) / "journal.retiring"),
      placing_(bookkeeping_folder(prefix_) / "journal.placing"),
      draft_(work_ + "/journal"),
      description_(child_of(work_, PastChange::kFileName)) {}

std::string Journal::staged_tree() const {
  return work_ + "/new";
}

std::string Journal::live(const std::string& path) const {
  return prefix_ / path;
}

std::string Journal::retired(std::size_t index) const {
  return child_of(work_, retired_name(index));
}

bool Journal::is_interrupted() const {
  return status_of(retiring_) || status_of(placing_);
}

void Journal::commit(const Moves& moves, const std::optional<std::string>& description) const {
  const File draft(draft_, O_WRONLY | O_CREAT | O_TRUNC);
  draft.write_at(0, format_journal(moves));
  if (!moves.retire.empty()) {
    draft.sync();  // It alone says where the old files belong.
  }
  if (description) {
    write_file(description_, *description);
  }
  const HeldSignals held;
  rename_path(draft.path(), retiring_);
  try {
    for (std::size_t index = 0; index < moves.retire.size(); ++index) {
      move_tree(live(moves.retire[index]), retired(index));
    }
    rename_path(retiring_, placing_);
  } catch (...) {
    restore(moves);
    throw;
  }
  place(moves);
}

void Journal::place(const Moves& moves) const {
  const auto staged = [&](std::size_t index) {
    return child_of(staged_tree(), moves.place[index]);
  };
  std::size_t next = 0;
  try {
    for (; next < moves.place.size(); ++next) {
      move_tree(staged(next), live(moves.place[next]));
    }
  } catch (...) {
    for (std::size_t index = 0; index < moves.place.size(); ++index) {
      // Between two file systems, the move that failed may be half done.
      const std::string path = live(moves.place[index]);
      if (!status_of(staged(index)) ||
          (index == next && is_real_folder(staged(index)) == is_real_folder(path))) {
        move_tree(path, staged(index));
      }
    }
    rename_path(placing_, retiring_);
    restore(moves);
    throw;
  }
  remove_tree(placing_);
}

void Journal::restore(const Moves& moves) const {
  for (std::size_t index = 0; index < moves.retire.size(); ++index) {
    move_tree(retired(index), live(moves.retire[index]));
  }
  remove_tree(description_);
  remove_tree(retiring_);
}

void Journal::recover(Reporter& reporter) const {
  // Power loss can damage only a journal that retires nothing, since any other is flushed.
  const auto is_lost = [&](const std::string& journal) {
    return is_partly_written_text(read_file(journal)) && !status_of(retired(0));
  };
  if (status_of(placing_)) {
    reporter.status("Finishing an interrupted change to " + display_path(prefix_));
    if (is_lost(placing_)) {
      move_tree(staged_tree(), prefix_);
      remove_tree(placing_);
    } else {
      place(read_journal(placing_));
    }
  } else if (status_of(retiring_)) {
    reporter.status("Undoing an interrupted change to " + display_path(prefix_));
    restore(is_lost(retiring_) ? Moves() : read_journal(retiring_));
  }
  clean();
}

void Journal::clean() const {
  try {
    if (is_interrupted()) {
      return;
    }
    if (status_of(description_) && !status_of(draft_)) {
      remove_tree(staged_tree());
      move_tree(work_, next_history_folder(prefix_));
    }
    remove_tree(description_);
    remove_tree(work_);
  } catch (const std::exception&) {
    return;  // The next change tries again.
  }
}

}  // namespace sw::env
