#include "check/tree/wheel_folder.hpp"

#include <fcntl.h>

#include "archive/zip_reader.hpp"
#include "python/record.hpp"
#include "util/fs/files.hpp"
#include "util/text.hpp"
#include "util/workers.hpp"

namespace sw::check {

std::string path_in_site(const std::string& member) {
  const Strings parts = split(member, '/');
  if (parts.size() < 3 || !parts[0].ends_with(".data")) {
    return member;
  }
  const bool in_site = parts[1] == "purelib" || parts[1] == "platlib";
  return in_site ? join({parts.begin() + 2, parts.end()}, "/") : "";
}

std::string record_in_site(std::string_view record) {
  auto rows = python::parse_record(record);
  for (auto& row : rows) {
    row.path = path_in_site(row.path);
  }
  std::erase_if(rows, [](const python::RecordEntry& row) { return row.path.empty(); });
  return python::format_record(rows);
}

void unpack_for_check(const fs::path& wheel, const fs::path& site) {
  const archive::ZipReader archive(wheel);
  std::vector<const archive::ZipMember*> members;
  std::vector<const archive::ZipMember*> records;
  for (const auto& member : archive.members()) {
    if (const std::string path = path_in_site(member.path); !path.empty()) {
      fs::create_directories((site / path).parent_path());
      (path.ends_with(".dist-info/RECORD") ? records : members).push_back(&member);
    }
  }
  parallel_for(members.size(), [&](std::size_t i) {
    const File file(site / path_in_site(members[i]->path), O_WRONLY | O_CREAT | O_TRUNC);
    std::uint64_t written = 0;
    archive.stream(*members[i], [&](std::string_view bytes) {
      file.write_at(written, bytes);
      written += bytes.size();
    });
  });
  // Last, as an installer writes it.
  for (const archive::ZipMember* record : records) {
    write_file(site / path_in_site(record->path), record_in_site(archive.read(*record)));
  }
}

}  // namespace sw::check
