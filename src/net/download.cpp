// One file is fetched over many connections. The first request asks for one piece, and others go
// out only when the server has answered it with a range. If the server refuses ranges, or its
// answers disagree about the file, the download starts over in one stream.
//
// Every byte is in one of three places: `wanted_`, a request in flight, or the PartialFile, whose
// note on disk lets a later run resume. A request that fails puts its rest back into `wanted_`. The
// hash follows the unbroken front of the file, so little is left to hash when the last piece
// arrives. All of this runs on one thread, in the callbacks of Connections.

#include "net/download.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "net/digests.hpp"
#include "net/partial_file.hpp"
#include "net/retry.hpp"
#include "util/fs/disk.hpp"
#include "util/text.hpp"

namespace sw::net {
namespace {

constexpr std::size_t kConnectionsPerFile = 12;
constexpr std::uint64_t kSmallestPiece = std::uint64_t{4} << 20;
constexpr std::uint64_t kLargestPiece = std::uint64_t{32} << 20;
// Hashing more at once would leave the connections waiting.
constexpr std::uint64_t kHashStep = std::uint64_t{8} << 20;
constexpr std::chrono::milliseconds kDownloadTick{50};
constexpr std::chrono::milliseconds kNoteInterval{250};

std::uint64_t piece_size_for(std::uint64_t file_size) {
  const std::uint64_t share = file_size / (2 * kConnectionsPerFile);
  return std::clamp(share - share % PartialFile::kBlock, kSmallestPiece, kLargestPiece);
}

class Download {
 public:
  Download(const Artifact& artifact, PartialFile& partial, DownloadGroup& group)
      : artifact_(artifact),
        partial_(partial),
        group_(group),
        budget_(artifact.url, group.http.settings().retries),
        digests_(artifact),
        wanted_(partial.held().gaps(partial.size().value_or(ByteSpans::kEndless))) {}
  Download(const Download&) = delete;
  Download& operator=(const Download&) = delete;
  ~Download() {
    connections_->cancel();
    return_spare_connections();
    partial_.save_note();
  }

  // Returns false if the group was abandoned.
  bool run() {
    auto next_note = Clock::now() + kNoteInterval;
    while (!partial_.is_complete() || connections_->active() > 0) {
      if (group_.abandoned) {
        return false;
      }
      start_requests();
      const bool hash_is_behind = digests_.position() < partial_.held().prefix();
      connections_->advance(hash_is_behind ? std::chrono::milliseconds(0) : kDownloadTick);
      if (std::exchange(must_start_over_, false)) {
        connections_->cancel();
        forget_content();
      }
      digests_.catch_up(partial_.file(),
                        std::min(partial_.held().prefix(), digests_.position() + kHashStep));
      report_progress();
      if (Clock::now() >= next_note) {
        partial_.save_note();
        next_note = Clock::now() + kNoteInterval;
      }
    }
    digests_.catch_up(partial_.file(), partial_.held().prefix());
    return true;
  }

  std::string verify() { return digests_.verify(); }

 private:
  using Clock = std::chrono::steady_clock;
  enum class Ranges { Untried, Supported, Avoided };

  struct Piece {
    std::uint64_t next = 0;
    std::uint64_t end = 0;
    bool asked_as_range = false;
    int retries_at_start = 0;
    std::uint64_t promised_end = 0;  // of what the server said that it would send
  };

  void start_requests() {
    const std::size_t allowed = ranges_ == Ranges::Supported ? connection_limit_ : 1;
    while (!wanted_.empty() && Clock::now() >= paused_until_ && connections_->active() < allowed) {
      if (connections_->active() > spare_connections_) {
        if (!group_.spare_connections.try_acquire()) {
          break;
        }
        ++spare_connections_;
      }
      start_piece();
    }
    return_spare_connections();
  }

  void return_spare_connections() {
    for (; spare_connections_ > 0 && spare_connections_ >= connections_->active();
         --spare_connections_) {
      group_.spare_connections.release();
    }
  }

  void start_piece() {
    const std::uint64_t size = partial_.size().value_or(artifact_.size.value_or(0));
    const bool small = artifact_.size && size <= kSmallestPiece && partial_.held().empty();
    const bool ranged = ranges_ != Ranges::Avoided && !small;
    if (!ranged) {
      forget_content();
    }
    const auto [begin, end] =
        wanted_.take_front(ranged ? piece_size_for(size) : ByteSpans::kEndless);
    const auto piece = std::make_shared<Piece>(Piece{begin, end, ranged, budget_.spent()});
    connections_->start({
        .url = artifact_.url,
        .range = ranged ? fmt::format("{}-{}", begin, end - 1) : "",
        .on_head = [this, piece](const ResponseHead& head) { return take_head(*piece, head); },
        .on_body = [this, piece](std::string_view bytes) { return take_body(*piece, bytes); },
        .on_end = [this, piece](const Outcome& outcome) { take_end(*piece, outcome); },
    });
  }

  bool take_head(Piece& piece, const ResponseHead& head) {
    if (must_start_over_) {
      return false;
    }
    if (head.status == 206 && piece.asked_as_range) {
      return take_range_head(piece, head);
    }
    if (head.status == 200 && connections_->active() == 1) {
      forget_content();
      wanted_ = {};
      learn(head.length ? head.length : artifact_.size, head.validator);
      piece.next = 0;
      piece.end = piece.promised_end = partial_.size().value_or(ByteSpans::kEndless);
      return true;
    }
    // A server may refuse ranges, or stop serving them part way.
    const bool refused = head.status == 200 || head.status == 400 || head.status == 405 ||
                         head.status == 416 || head.status == 501;
    return refused && piece.asked_as_range && start_over_in_one_stream();
  }

  bool take_range_head(Piece& piece, const ResponseHead& head) {
    // With neither a validator nor a hash, nothing would show a change between two ranges.
    const bool unguarded = head.validator.empty() && artifact_.hashes.empty();
    if (!head.range || head.range->begin != piece.next ||
        (unguarded && (piece.next > 0 || head.range->end < head.range->total))) {
      return start_over_in_one_stream();
    }
    if (!partial_.size()) {
      learn(head.range->total, head.validator);
      piece.end = std::min(piece.end, head.range->total);
      wanted_ = {};
      wanted_.add(piece.end, head.range->total);
    } else if (head.range->total != partial_.size() || head.validator != partial_.validator()) {
      // Within one run, the cause may be mirrors that never agree; one stream is safe from those.
      must_start_over_ = true;
      return has_answered_ && start_over_in_one_stream();
    }
    has_answered_ = true;
    ranges_ = Ranges::Supported;
    piece.promised_end = head.range->end;
    return true;
  }

  // Returns false, which ends the request in hand.
  bool start_over_in_one_stream() {
    ranges_ = Ranges::Avoided;
    must_start_over_ = true;
    return false;
  }

  void learn(std::optional<std::uint64_t> size, const std::string& validator) {
    if (size) {
      require_stated_size(artifact_, *size);
      require_space(partial_.file().path().parent_path(), *size, "download " + artifact_.file_name,
                    kCacheSpaceHint);
    }
    partial_.describe(size, validator);
    has_answered_ = true;
  }

  bool take_body(Piece& piece, std::string_view bytes) {
    const std::string_view useful = bytes.substr(0, piece.end - piece.next);
    partial_.write(piece.next, useful);
    if (piece.next == digests_.position()) {
      digests_.update(useful);
    }
    piece.next += useful.size();
    return useful.size() == bytes.size();
  }

  void take_end(const Piece& piece, Outcome outcome) {
    partial_.flush(piece.next);
    const bool accepted = piece.promised_end > 0 || partial_.is_complete();
    if (must_start_over_ || (accepted && piece.next == piece.end)) {
      return;
    }
    if (accepted && outcome.failure.empty() && !partial_.size()) {
      partial_.describe(piece.next, partial_.validator());  // a stream of no stated length
      return;
    }
    wanted_.add(piece.next, piece.end);
    must_start_over_ = !partial_.size();
    if (accepted && outcome.failure.empty()) {
      if (piece.next == piece.promised_end) {
        return;  // The server sends shorter ranges than we ask for.
      }
      outcome.failure = "the connection closed early";
    }
    // One outage breaks every connection at once, and costs one retry.
    if (piece.retries_at_start == budget_.spent() || !is_passing_failure(outcome)) {
      paused_until_ = Clock::now() + budget_.spend(outcome);
      connection_limit_ = std::max<std::size_t>(connection_limit_ / 2, 1);
    }
  }

  void forget_content() {
    partial_.clear();
    digests_ = Digests(artifact_);
    wanted_ = ByteSpans().gaps(ByteSpans::kEndless);
    if (ranges_ == Ranges::Supported) {
      ranges_ = Ranges::Untried;
    }
  }

  void report_progress() {
    if (!progress_ && has_answered_) {
      progress_ = group_.reporter.begin_download(artifact_.file_name, partial_.size().value_or(0));
      if (group_.on_new_size && !artifact_.size) {
        group_.on_new_size(partial_.size().value_or(0));
      }
    }
    if (const std::uint64_t held = partial_.held().total(); progress_ && held > reported_) {
      progress_->advance(held - reported_);
      if (group_.on_received) {
        group_.on_received(held - reported_);
      }
      reported_ = held;
    }
  }

  const Artifact& artifact_;
  PartialFile& partial_;
  DownloadGroup& group_;
  std::shared_ptr<Connections> connections_ = group_.http.borrow_connections();
  RetryBudget budget_;
  Digests digests_;
  ByteSpans wanted_;  // neither held nor on its way
  Ranges ranges_ = Ranges::Untried;
  bool has_answered_ = false;
  bool must_start_over_ = false;
  std::size_t connection_limit_ = kConnectionsPerFile;
  std::size_t spare_connections_ = 0;
  Clock::time_point paused_until_;
  std::unique_ptr<Progress> progress_;
  std::uint64_t reported_ = 0;
};

}  // namespace

std::optional<DownloadedFile> download(const Artifact& artifact, const fs::path& folder,
                                       DownloadGroup& group) {
  make_folders(folder);
  PartialFile partial(folder);
  if (artifact.hashes.empty()) {
    partial.clear();  // Nothing would show that a crash had damaged the old pieces.
  }
  while (true) {
    const bool resumed = !partial.held().empty();
    Download attempt(artifact, partial, group);
    if (!attempt.run()) {
      return std::nullopt;
    }
    try {
      return DownloadedFile{partial.file().path(), attempt.verify(), partial.validator()};
    } catch (const Error&) {
      partial.clear();
      if (!resumed) {
        throw;
      }
    }
  }
}

}  // namespace sw::net
