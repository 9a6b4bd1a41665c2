#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <array>

#include "binary/bytes.hpp"
#include "binary/elf_outline.hpp"
#include "binary/fatbin.hpp"
#include "binary/loader_cache.hpp"
#include "binary/mapped_file.hpp"
#include "binary/symbol_names.hpp"
#include "util/fs/files.hpp"

namespace sw {
namespace {

template <typename Number>
void put_number(std::string& bytes, std::size_t at, Number value) {
  std::memcpy(bytes.data() + at, &value, sizeof value);
}

std::string encode_container(const binary::Fatbin& entries, std::size_t payload) {
  std::string bytes = std::string("\x50\xED\x55\xBA\x01\x00\x10\x00", 8) + std::string(8, '\0');
  for (const auto& entry : entries) {
    std::string header(64, '\0');
    put_number<std::uint16_t>(header, 0, entry.ptx ? 1 : 2);
    put_number<std::uint32_t>(header, 4, 64);
    put_number<std::uint64_t>(header, 8, payload);
    put_number(header, 24, static_cast<std::uint16_t>(entry.minor));
    put_number(header, 26, static_cast<std::uint16_t>(entry.major));
    put_number(header, 28, entry.architecture);
    put_number<std::uint64_t>(header, 40, entry.suffix == 'f' ? 0x200000 : 0);
    bytes += header + std::string(payload, 'x');
  }
  put_number<std::uint64_t>(bytes, 8, bytes.size() - 16);
  return bytes;
}

binary::Fatbins read_as_section(const std::string& bytes, std::size_t* bytes_read = nullptr) {
  const std::array sections = {binary::ElfSection{".nv_fatbin", 0, bytes.size()}};
  return binary::read_fatbins(sections, [&](std::uint64_t offset, std::size_t size) {
    if (bytes_read != nullptr) {
      *bytes_read += size;
    }
    return bytes.substr(offset, size);
  });
}

RC_GTEST_PROP(Fatbin, CountsContainersWhateverThePadding, ()) {
  binary::Fatbins expected;
  std::string section;
  for (const int architecture : *rc::gen::container<std::vector<int>>(rc::gen::inRange(75, 122))) {
    const binary::Fatbin container = {{false, architecture, architecture >= 100 ? 'f' : '\0', 1, 8},
                                      {true, 75, '\0', 9, 0}};
    ++expected.loadable[container];
    ++expected.stored[container];
    section += encode_container(container, *rc::gen::inRange<std::size_t>(0, 100));
    section.append(*rc::gen::inRange<std::size_t>(0, 200), '\0');
  }
  RC_ASSERT(read_as_section(section) == expected);
  RC_ASSERT(read_as_section(binary::outline_fatbins(section)) == expected);
}

TEST(Fatbin, RefusesEveryTruncation) {
  const std::string whole = encode_container({{false, 80}, {true, 80}}, 24);
  for (std::size_t size = 1; size < whole.size(); ++size) {
    EXPECT_THROW(read_as_section(whole.substr(0, size)), Error) << size;
  }
}

TEST(Fatbin, SkipsThePayloads) {
  const std::string container = encode_container({{false, 80}, {false, 90}}, std::size_t{1} << 20);
  std::size_t bytes_read = 0;
  read_as_section(container + container, &bytes_read);
  EXPECT_LT(bytes_read, 70'000U);
}

TEST(Elf, ReadsTheRunningProgramAndItsLibrary) {
  const binary::MappedFile program("/proc/self/exe");
  const binary::ElfFile elf(program.bytes());
  EXPECT_TRUE(elf.linkage().is_program);
  EXPECT_THAT(elf.linkage().needed, testing::Contains("libc.so.6"));

  const auto imports = elf.imports();
  const auto import = std::ranges::find(imports, "memmem", &binary::ElfImport::name);
  ASSERT_NE(import, imports.end());
  EXPECT_EQ(import->library, "libc.so.6");
  int providers = 0;
  auto cache = binary::parse_loader_cache(read_file(binary::kLoaderCachePath));
  for (const auto& path : cache["libc.so.6"]) {
    if (const binary::MappedFile file(path);
        binary::elf_arch(file.bytes()) == binary::elf_arch(program.bytes())) {
      const binary::ElfFile libc(file.bytes());
      providers += libc.defines(binary::SymbolKey("memmem"), import->version) ? 1 : 0;
      EXPECT_FALSE(libc.defines(binary::SymbolKey("memmem"), "GLIBC_9.9"));
      EXPECT_FALSE(libc.defines(binary::SymbolKey("memmen")));
    }
  }
  EXPECT_GT(providers, 0);
}

TEST(ElfOutline, IsSmallAndLinksAsTheOriginal) {
  const binary::MappedFile program("/proc/self/exe");
  const auto outline = binary::outline_elf(
      program.bytes(), {0, [](std::string_view text) { return contains(text, "/proc/self"); }});
  ASSERT_TRUE(outline);
  EXPECT_LT(outline->size(), program.bytes().size() / 10);
  EXPECT_EQ(binary::ElfFile(*outline).imports(), binary::ElfFile(program.bytes()).imports());
  EXPECT_TRUE(contains(*outline, std::string_view("/proc/self/exe\0", 15)));
  EXPECT_FALSE(binary::outline_elf(program.bytes().substr(0, 5000), {}));
}

RC_GTEST_PROP(LoaderCache, GarbageIsAnEmptyCache, (const std::string& tail)) {
  RC_ASSERT(binary::parse_loader_cache("glibc-ld.so.cache1.1\xff\xff\xff\x7f" + tail).empty());
}

TEST(SymbolNames, KeepTheNewestOfEachSeries) {
  EXPECT_THAT(binary::newest_versions({"GLIBC_2.9", "GLIBC_2.28", "GLIBC_2.2.5", "GLIBC_PRIVATE"}),
              testing::UnorderedElementsAre("GLIBC_2.28", "GLIBC_PRIVATE"));
  EXPECT_EQ(binary::demangle("_ZN2at3mulEi"), "at::mul(int)");
  EXPECT_EQ(binary::demangle("i"), "i");
}

}  // namespace
}  // namespace sw
