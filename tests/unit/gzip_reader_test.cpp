#include "archive/gzip_reader.hpp"

#include <fcntl.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "archive/gzip_writer.hpp"
#include "util/error.hpp"

namespace sw::archive {
namespace {

class GzipReaderTest : public testing::Test {
 protected:
  std::string deflated(const std::string& text) const {
    const fs::path path = scratch_.path() / "member";
    fs::remove(path);
    GzipWriter writer(path);
    writer.write(text);
    writer.finish();
    return read_file(path);
  }

  std::string inflated(const std::string& bytes) const {
    write_file(scratch_.path() / "whole", bytes);
    const File file(scratch_.path() / "whole", O_RDONLY);
    GzipReader reader(file);
    std::string text;
    for (auto piece = reader.next_piece(); !piece.empty(); piece = reader.next_piece()) {
      text += piece;
    }
    return text;
  }

  TempDir scratch_{fs::temp_directory_path()};
};

TEST_F(GzipReaderTest, JoinsMembersOfAnySize) {
  std::mt19937 random(1);
  std::string text;
  std::string bytes;
  for (const std::size_t size : {0, 1, 7, 3'000'000, 0, 900'000, 100, 1 << 20, 5}) {
    std::string member(size, '\0');
    std::ranges::generate(member, [&] { return static_cast<char>(random() % 64); });
    text += member;
    bytes += deflated(member);
  }
  EXPECT_TRUE(inflated(bytes) == text);
  EXPECT_TRUE(inflated(bytes + std::string(512, '\0')) == text);
}

TEST_F(GzipReaderTest, RefusesWhatIsTruncatedOrFailsItsChecksum) {
  std::string bytes = deflated("some text, and some more text");
  for (std::size_t size = 2; size < bytes.size(); ++size) {
    EXPECT_THROW(inflated(bytes.substr(0, size)), Error) << size;
  }
  bytes[bytes.size() - 6] ^= 1;
  EXPECT_THROW(inflated(bytes), Error);
}

}  // namespace
}  // namespace sw::archive
