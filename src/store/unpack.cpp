#include "store/unpack.hpp"

#include <numeric>
#include <set>

#include "base/disk.hpp"
#include "base/hash.hpp"
#include "base/relative_path.hpp"
#include "store/download.hpp"

namespace sw {
namespace {

EntryFile unpack_member(const ZipReader& archive, const ZipMember& member, const std::string& top) {
  const File file = create_entry_file(child_of(top, member.path), member.executable);
  Hasher hasher;
  std::uint64_t offset = 0;
  archive.stream(member, [&](std::string_view piece) {
    hasher.update(piece);
    file.write_at(offset, piece);
    offset += piece.size();
  });
  EntryFile unpacked{member.path, to_hex(hasher.finish()), member.size, member.executable};
  unpacked.seal(file);
  return unpacked;
}

}  // namespace

std::vector<EntryFile> unpack_archive(const ZipReader& archive, const fs::path& root,
                                      UnpackPool& pool) {
  const std::vector<ZipMember>& members = archive.members();
  const std::string top = root;
  std::vector<std::uint64_t> sizes;
  std::set<std::string_view> folders;
  for (const auto& member : members) {
    sizes.push_back(member.size);
    folders.insert(parent_of(member.path));
  }
  archive.check_unlisted_entries();
  make_folders(top);
  require_space(root, std::reduce(sizes.begin(), sizes.end()), "unpack " + archive.name(),
                kCacheSpaceHint);
  for (const auto folder : folders) {
    make_folders(child_of(top, folder));
  }
  std::vector<EntryFile> files(members.size());
  pool.run(sizes,
           [&](std::size_t index) { files[index] = unpack_member(archive, members[index], top); });
  return files;
}

}  // namespace sw
