#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "util/fs/files.hpp"

struct inflate_state;

namespace sw::archive {

// Inflates a gzip file of one member or many with ISA-L, which is quicker than libarchive's zlib.
class GzipReader {
 public:
  static bool recognises(const File& file);

  explicit GzipReader(const File& file);
  ~GzipReader();

  // The result holds until the next call, and is empty at the end. Errors do not name the file.
  std::string_view next_piece();

 private:
  bool begin_member();
  void fill_input();

  const File& file_;
  std::uint64_t offset_ = 0;  // in the file, of the end of the input
  std::string input_;
  std::string output_;
  std::unique_ptr<inflate_state> state_;
  bool is_in_member_ = false;
};

}  // namespace sw::archive
