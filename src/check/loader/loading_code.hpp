#pragma once

// What a package's Python text says about its native files. The model of importing comes first.
// This covers what the model does not run: functions that are called later, paths that come from
// a glob or a data file, and modules that no root reaches. Reading is slow beside the rest of a
// check, so it is asked only about loads that fail and about GPU code that may be optional.

#include <functional>
#include <map>
#include <optional>
#include <string>

#include "check/inventory.hpp"
#include "check/loader/source_facts.hpp"

namespace sw::check {

class LoadingCode {
 public:
  struct Use {
    When when;
    std::string source;
  };

  explicit LoadingCode(const FileTree& tree) : tree_(tree) {}

  // The most binding of the statements that import this file, or else of those that load it.
  std::optional<Use> find_use(const Package& package, const NativeFile& file);
  std::optional<Use> find_import(const Package& package, const NativeFile& file);
  // Whether the source has the file's name, or has it up to a version number.
  bool names_file(const std::string& source, const std::string& file);
  bool imports_package(const Package& package, const Package& other);
  // Whether it has code that opens this library, by name or along with the rest of its folder.
  bool preloads(const Package& package, const NativeFile& library, bool globally);
  bool opens_libraries(const Package& package) { return !openers_of(package).empty(); }

 private:
  struct Source {
    std::string text;
    std::optional<SourceFacts> facts;
  };

  const std::string& text_of(const std::string& path);
  const SourceFacts& facts_of(const std::string& path);
  Strings sources_that(const Package& package,
                       const std::function<bool(std::string_view text)>& fits);
  Strings sources_with_word(const Package& package, const std::string& word);
  const Strings& openers_of(const Package& package);
  Use use_of_loader(const Package& package, const std::string& source, const std::string& function,
                    When own);
  bool lists_in_data_file(const Package& package, const std::string& source,
                          const std::string& stem);

  const FileTree& tree_;
  std::map<std::string, Source> sources_;
  std::map<const Package*, Strings> openers_;
};

}  // namespace sw::check
