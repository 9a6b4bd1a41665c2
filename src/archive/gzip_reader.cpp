#include "archive/gzip_reader.hpp"

#include <isa-l/igzip_lib.h>

#include "util/error.hpp"

namespace sw::archive {
namespace {

constexpr std::string_view kGzipMagic = "\x1f\x8b";
constexpr std::size_t kGzipReadBlock = 1 << 20;
// The input is topped up below this, so that ISA-L meets each member's header in one piece.
constexpr std::size_t kLongestGzipHeader = 128 << 10;

}  // namespace

bool GzipReader::recognises(const File& file) {
  std::string start(kGzipMagic.size(), '\0');
  file.read_at(0, start.data(), start.size());
  return start == kGzipMagic;
}

GzipReader::GzipReader(const File& file)
    : file_(file),
      input_(kGzipReadBlock, '\0'),
      output_(kGzipReadBlock, '\0'),
      state_(std::make_unique<inflate_state>()) {
  isal_inflate_init(state_.get());
}

GzipReader::~GzipReader() = default;

void GzipReader::fill_input() {
  if (state_->avail_in < kLongestGzipHeader && offset_ < file_.size()) {
    offset_ -= state_->avail_in;
    state_->avail_in = file_.read_at(offset_, input_.data(), input_.size());
    state_->next_in = reinterpret_cast<std::uint8_t*>(input_.data());
    offset_ += state_->avail_in;
  }
}

// Returns false if none follows. As with gzip itself, other data after a member is passed over.
bool GzipReader::begin_member() {
  const std::string_view rest(reinterpret_cast<const char*>(state_->next_in), state_->avail_in);
  if (!rest.starts_with(kGzipMagic)) {
    return false;
  }
  isal_inflate_reset(state_.get());
  state_->crc_flag = ISAL_GZIP;
  return true;
}

std::string_view GzipReader::next_piece() {
  while (true) {
    fill_input();
    if (!is_in_member_ && !begin_member()) {
      return {};
    }
    const bool had_input = state_->avail_in > 0;
    state_->next_out = reinterpret_cast<std::uint8_t*>(output_.data());
    state_->avail_out = output_.size();
    if (isal_inflate(state_.get()) != ISAL_DECOMP_OK) {
      throw bad_input("its compressed data is damaged");
    }
    is_in_member_ = state_->block_state != ISAL_BLOCK_FINISH;
    if (const std::size_t size = output_.size() - state_->avail_out; size > 0) {
      return {output_.data(), size};
    }
    if (is_in_member_ && !had_input) {
      throw bad_input("it is truncated");
    }
  }
}

}  // namespace sw::archive
