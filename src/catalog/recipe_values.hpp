#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "python/specifier.hpp"
#include "util/text.hpp"

// The types of a recipe's values.

namespace sw::catalog {

using TextVisitor = std::function<void(const std::string&)>;

enum class BuildSystem { Cmake, Make, Bazel, Python, Steps };
// As the key `build` spells it.
std::string build_system_name(BuildSystem system);

// A table in the order in which it was written, which locks keep.
template <typename Value>
class OrderedTable {
 public:
  Value& operator[](const std::string& name) {
    const auto found = std::ranges::find(rows_, name, &Row::first);
    return found != rows_.end() ? found->second : rows_.emplace_back(name, Value()).second;
  }
  std::optional<Value> find(const std::string& name) const {
    const auto found = std::ranges::find(rows_, name, &Row::first);
    return found != rows_.end() ? std::optional(found->second) : std::nullopt;
  }
  bool empty() const { return rows_.empty(); }
  auto begin() const { return rows_.begin(); }
  auto end() const { return rows_.end(); }

 private:
  using Row = std::pair<std::string, Value>;
  std::vector<Row> rows_;
};

// Only `config-settings` may hold a list.
using Setting = std::variant<std::string, bool, Strings>;
using SettingTable = OrderedTable<Setting>;
// Spells booleans as `yes` and `no` say, and leaves out lists.
std::map<std::string, std::string> texts_of(const SettingTable& table, const std::string& yes = "1",
                                            const std::string& no = "0");

// Where a source lies. A recipe's has exactly one of `path`, `url` and `git`.
struct RecipeSource {
  bool uses_placeholder(std::string_view name) const;
  bool operator==(const RecipeSource&) const = default;

  std::optional<std::string> path;
  std::optional<std::string> url;
  std::optional<std::string> sha256;
  std::optional<std::string> git;
  std::optional<std::string> rev;
  std::optional<std::string> subdirectory;
};

struct SourceKey {
  const char* name;
  std::optional<std::string> RecipeSource::* field;
};
inline constexpr std::array<SourceKey, 6> kSourceKeys = {
    {{"path", &RecipeSource::path},
     {"url", &RecipeSource::url},
     {"sha256", &RecipeSource::sha256},
     {"git", &RecipeSource::git},
     {"rev", &RecipeSource::rev},
     {"subdirectory", &RecipeSource::subdirectory}}};

struct MemorySize {
  std::string text;  // as it was written
  std::uint64_t bytes = 0;
};

// What the `if` of a `[[when]]` table is compared with.
struct RecipeConditions {
  std::optional<python::Version> version;
  bool with_cuda = false;
  std::optional<python::Version> cuda;
  std::optional<bool> cxx11_abi;
  std::optional<python::Version> oldest_gpu;  // its compute capability
  std::optional<python::Version> framework;   // of the one that it extends
  Strings imports;                            // of its setup.py
  Strings present;  // the packages of the lock, and the tools that the recipe asks for
  std::optional<std::filesystem::path> source;  // the project's folder
};

// One key of an `if`.
struct RecipeTest {
  enum class Subject {
    Versions,  // This and the next three want a specifier,
    CudaVersions,
    FrameworkVersions,
    OldestGpu,
    Cuda,  // these two a boolean,
    Cxx11Abi,
    Has,  // these two a name,
    Imports,
    Options,  // and these two a table.
    FileHas,
  };

  Subject subject = Subject::Versions;
  std::variant<python::Specifier, bool, std::string, OrderedTable<bool>, OrderedTable<std::string>>
      wanted;
};

// "4G", "512 MiB".
std::uint64_t parse_memory_size(std::string_view text);
// A specifier, a bare version, which stands for all that start with it, or "*".
python::Specifier parse_loose_specifier(std::string_view text);

}  // namespace sw::catalog
