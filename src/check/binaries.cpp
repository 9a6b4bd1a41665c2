#include "check/binaries.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>

#include "util/error.hpp"
#include "util/fs/disk.hpp"
#include "util/fs/files.hpp"
#include "util/json.hpp"

namespace sw::check {
namespace {

// Below this, reading the file's headers is as quick as reading the cache.
constexpr std::uint64_t kWorthCaching = std::uint64_t{16} << 20;

Binary read_binary(const std::string& path, const FileTree::Entry& entry) {
  Binary binary{.path = path, .entry = entry};
  try {
    binary.file = std::make_unique<binary::MappedFile>(entry.source);
    binary.arch = binary::elf_arch(binary.file->bytes());
    if (!binary.arch) {
      throw bad_input(entry.size == 0 ? "it is empty" : "it is not an ELF file");
    }
    binary::ElfFile elf(binary.file->bytes());
    for (const auto& import : elf.imports()) {
      binary.imports.push_back({import, binary::SymbolKey(import.name)});
    }
    binary.elf = std::move(elf);
    binary.sections = binary.elf->sections();
  } catch (const Error& error) {
    binary.damage = error.what();
  }
  return binary;
}

Json format_counts(const binary::FatbinCounts& counts) {
  Json fatbins = Json::array();
  for (const auto& [fatbin, count] : counts) {
    Json entries = Json::array();
    for (const auto& entry : fatbin) {
      entries.push_back({entry.ptx, entry.architecture, entry.suffix, entry.major, entry.minor});
    }
    fatbins.push_back({{"count", count}, {"entries", entries}});
  }
  return fatbins;
}

binary::FatbinCounts parse_counts(const Json& fatbins) {
  binary::FatbinCounts counts;
  for (const auto& kind : fatbins) {
    binary::Fatbin fatbin;
    for (const auto& entry : kind.at("entries")) {
      fatbin.insert({entry.at(0), entry.at(1), entry.at(2).get<char>(), entry.at(3), entry.at(4)});
    }
    counts[fatbin] = kind.at("count");
  }
  return counts;
}

std::string format_fatbins(const binary::Fatbins& fatbins) {
  return Json{{"toolkit", fatbins.toolkit},
              {"containers", format_counts(fatbins.loadable)},
              {"stored", format_counts(fatbins.stored)}}
      .dump();
}

binary::Fatbins parse_fatbins(const std::string& text) {
  const Json json = parse_json(text, "the cache of facts");
  return {.loadable = parse_counts(json.at("containers")),
          .stored = parse_counts(json.at("stored")),
          .toolkit = json.at("toolkit")};
}

GpuFacts scan_gpu_code(const Binary& binary) {
  try {
    std::optional<File> file;
    return {binary::read_fatbins(binary.sections, [&](std::uint64_t offset, std::size_t size) {
      if (!file) {
        file.emplace(binary.entry.source, O_RDONLY);
        // Reading ahead would pull in the payloads between the headers.
        ::posix_fadvise(file->descriptor(), 0, 0, POSIX_FADV_RANDOM);
      }
      std::string bytes(size, '\0');
      bytes.resize(file->read_at(offset, bytes.data(), size));
      return bytes;
    })};
  } catch (const Error& error) {
    return {.damage = error.what()};
  }
}

}  // namespace

// The hash says nothing of a later edit, so the key holds the times that any write changes. Each
// new link changes the ctime too, and the first one the mtime's fraction of a second. A file that
// is known to be right can do without both.
std::string file_fact_key(std::string_view fact, std::string_view recorded_hash,
                          const FileTree::Entry& file) {
  return fmt::format("{} {} {} {} {} {}", fact, recorded_hash, file.size, file.inode,
                     file.verified ? file.modified / kNanosecondsPerSecond : file.modified,
                     file.verified ? 0 : file.changed);
}

std::string_view Binary::constants() const {
  const auto section = std::ranges::find(sections, ".rodata", &binary::ElfSection::name);
  const std::string_view bytes = file ? file->bytes() : "";
  return section != sections.end() ? bytes.substr(section->offset, section->size) : bytes;
}

const Binary* Binaries::open(const std::string& path) const {
  std::unique_lock lock(mutex_);
  if (const auto known = by_path_.find(path); known != by_path_.end()) {
    return known->second;
  }
  lock.unlock();
  const FileTree::Entry entry = tree_.stat(path);
  const auto real = entry.kind == FileTree::Kind::File ? tree_.resolve(path) : std::nullopt;
  lock.lock();
  if (real && !by_real_path_.contains(*real)) {
    lock.unlock();
    Binary binary = read_binary(*real, entry);
    lock.lock();
    by_real_path_.try_emplace(*real, std::move(binary));
  }
  return by_path_[path] = real ? &by_real_path_.at(*real) : nullptr;
}

const GpuFacts& Binaries::gpu_facts(const Binary& binary, std::string_view recorded_hash) const {
  std::unique_lock lock(mutex_);
  if (const auto known = gpu_facts_.find(&binary); known != gpu_facts_.end()) {
    return known->second;
  }
  lock.unlock();
  const bool large = binary.entry.size >= kWorthCaching;
  const std::string key = large ? file_fact_key("fatbins-3", recorded_hash, binary.entry) : "";
  const auto cached = large ? cache_.find(key) : std::nullopt;
  GpuFacts facts = cached ? GpuFacts{parse_fatbins(*cached)} : scan_gpu_code(binary);
  if (large && !cached && !facts.fatbins.loadable.empty()) {
    cache_.keep(key, format_fatbins(facts.fatbins));
  }
  lock.lock();
  return gpu_facts_.try_emplace(&binary, std::move(facts)).first->second;
}

}  // namespace sw::check
