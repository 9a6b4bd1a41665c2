#pragma once

#include <filesystem>
#include <vector>

#include "store/entry.hpp"
#include "store/unpack_pool.hpp"
#include "store/zip_reader.hpp"

namespace sw {

// Writes every member of `archive` below the new folder `root`, hashed and sealed.
std::vector<EntryFile> unpack_archive(const ZipReader& archive, const std::filesystem::path& root,
                                      UnpackPool& pool);

}  // namespace sw
