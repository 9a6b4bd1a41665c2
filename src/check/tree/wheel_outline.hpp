#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "archive/zip_reader.hpp"
#include "binary/mapped_file.hpp"
#include "cache/entry.hpp"

namespace sw::check {

// Writes all that a check reads of a wheel into the new folder `root`, and seals it.
Tree write_outline(const archive::ZipReader& wheel, const std::filesystem::path& root);

// A wheel as write_outline() has kept it. Safe to share between threads.
class WheelOutline {
 public:
  struct Member {
    TreeFile file;  // as the wheel has it
    bool is_binary = false;
    std::uint64_t offset = 0;
    std::uint64_t packed_size = 0;  // 0 if its content is not kept
  };

  explicit WheelOutline(const cache::Entry& entry);

  // They are sorted by path.
  const std::vector<Member>& members() const { return members_; }
  // For a binary, this is its outline.
  std::optional<std::string> read(const Member& member) const;

 private:
  binary::MappedFile contents_;
  std::vector<Member> members_;
};

}  // namespace sw::check
