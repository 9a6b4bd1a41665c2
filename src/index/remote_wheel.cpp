#include "index/remote_wheel.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <memory>
#include <mutex>

#include "net/retry.hpp"

namespace sw::index {
namespace {

// From a server without ranges, a wheel up to this size is read whole.
constexpr std::uint64_t kSmallWheel = std::uint64_t{16} << 20;

// The parts of a remote file that have been asked for so far.
class RemoteBlocks {
 public:
  RemoteBlocks(Url url, const net::Http& http, std::uint64_t block, net::Page first)
      : url_(std::move(url)),
        http_(http),
        block_(block),
        size_(first.range ? first.range->total : first.body.size()) {
    blocks_.emplace_back(first.range ? first.range->begin : 0, std::move(first.body));
  }

  std::uint64_t size() const { return size_; }

  void read(std::uint64_t offset, char* buffer, std::size_t count) {
    const std::lock_guard lock(mutex_);
    for (const auto& [begin, bytes] : blocks_) {
      if (begin <= offset && offset + count <= begin + bytes.size()) {
        bytes.copy(buffer, count, offset - begin);
        return;
      }
    }
    // Members are asked for in any order, so blocks that start anywhere would overlap.
    const std::uint64_t begin = offset - (offset % block_);
    const std::uint64_t end = std::min(size_, (offset + count + block_ - 1) / block_ * block_);
    auto page = http_.get_range(url_, fmt::format("{}-{}", begin, end - 1), end - begin);
    if (!page || !page->range || page->range->begin != begin || page->range->total != size_ ||
        begin + page->body.size() < offset + count) {
      throw fault("the server did not send the range that was asked for", "run the command again");
    }
    page->body.copy(buffer, count, offset - begin);
    blocks_.emplace_back(begin, std::move(page->body));
  }

 private:
  Url url_;
  const net::Http& http_;
  std::uint64_t block_;
  std::uint64_t size_;
  std::mutex mutex_;
  std::vector<std::pair<std::uint64_t, std::string>> blocks_;
};

}  // namespace

std::optional<archive::ZipReader> open_remote_wheel(const net::Artifact& wheel,
                                                    const net::Http& http, std::uint64_t block) {
  if (const auto path = wheel.url.local_path()) {
    return archive::ZipReader(*path);
  }
  auto tail = http.get_range(wheel.url, fmt::format("-{}", block), kSmallWheel);
  if (tail && tail->status >= 300) {
    tail = http.get_range(wheel.url, "", kSmallWheel);
  }
  if (!tail) {
    return std::nullopt;
  }
  if (tail->status >= 300) {
    throw net::fetch_fault(wheel.url,
                           {.url = tail->url, .head = net::ResponseHead{.status = tail->status}});
  }
  const auto blocks = std::make_shared<RemoteBlocks>(wheel.url, http, block, std::move(*tail));
  return archive::ZipReader({blocks->size(), std::bind_front(&RemoteBlocks::read, blocks)},
                            wheel.file_name);
}

}  // namespace sw::index
