#include "check/loader/loading_code.hpp"

#include <algorithm>
#include <set>
#include <span>

#include "binary/bytes.hpp"
#include "check/imports/words.hpp"
#include "util/workers.hpp"

namespace sw::check {
namespace {

bool has_text(std::string_view text, std::string_view part) {
  return binary::find_bytes(text, part) != std::string_view::npos;
}

// This spares parsing most files.
bool has_any_text(std::string_view text, std::span<const std::string_view> parts) {
  return std::ranges::any_of(parts, [&](auto part) { return has_text(text, part); });
}

bool has_quoted(std::string_view text, const std::string& word) {
  return has_text(text, '"' + word + '"') || has_text(text, '\'' + word + '\'');
}

// Every module that the statement may load, enclosing packages too, as paths with no ending.
Strings modules_named(const ImportStatement& statement, const std::string& site,
                      const std::string& source) {
  const std::size_t dots =
      std::min(statement.module.find_first_not_of('.'), statement.module.size());
  std::string path = dots == 0 ? site : source;
  for (std::size_t i = 0; i < dots; ++i) {
    path = folder_of(path);
  }
  Strings paths;
  for (const auto& part : split_words(statement.module, ".")) {
    path = path_in(path, part);
    paths.push_back(path);
  }
  for (const auto& name : statement.names) {
    paths.push_back(path_in(path, name));
  }
  return paths;
}

void keep_binding_use(std::optional<LoadingCode::Use>& known, const LoadingCode::Use& use) {
  if (!known || use.when < known->when) {
    known = use;
  }
}

}  // namespace

const std::string& LoadingCode::text_of(const std::string& path) {
  const auto [source, is_new] = sources_.try_emplace(path);
  if (is_new) {
    source->second.text = tree_.read(path).value_or("");
  }
  return source->second.text;
}

// torch has 45 MB of source, so the files are read and searched side by side.
Strings LoadingCode::sources_that(const Package& package,
                                  const std::function<bool(std::string_view text)>& fits) {
  constexpr std::size_t kManyFiles = 64;
  struct Search {
    const std::string& path;
    Source& source;
    bool is_unread = false;
    bool fits = false;
  };
  std::vector<Search> searches;
  searches.reserve(package.sources.size());
  for (const std::string& path : package.sources) {
    const auto [known, is_new] = sources_.try_emplace(path);
    searches.push_back({path, known->second, is_new});
  }
  parallel_for(
      searches.size(),
      [&](std::size_t i) {
        Search& search = searches[i];
        if (search.is_unread) {
          search.source.text = tree_.read(search.path).value_or("");
        }
        search.fits = fits(search.source.text);
      },
      searches.size() >= kManyFiles ? usable_cores() : 1);
  Strings fitting;
  for (const Search& search : searches) {
    if (search.fits) {
      fitting.push_back(search.path);
    }
  }
  return fitting;
}

Strings LoadingCode::sources_with_word(const Package& package, const std::string& word) {
  return sources_that(package, [&](std::string_view text) { return has_word(text, word); });
}

const SourceFacts& LoadingCode::facts_of(const std::string& path) {
  const std::string& text = text_of(path);
  auto& facts = sources_[path].facts;
  if (!facts) {
    facts = read_source_facts(text);
  }
  return *facts;
}

const Strings& LoadingCode::openers_of(const Package& package) {
  const auto [known, is_new] = openers_.try_emplace(&package);
  if (is_new) {
    known->second = sources_that(
        package, [](std::string_view text) { return has_any_text(text, kLibraryOpeners); });
    std::erase_if(known->second,
                  [&](const std::string& source) { return !facts_of(source).opens_libraries; });
  }
  return known->second;
}

bool LoadingCode::names_file(const std::string& source, const std::string& file) {
  constexpr std::size_t kShortestPrefix = 6;
  const std::string stem = module_stem(file);
  const std::string prefix = stem.substr(0, stem.find_first_of("0123456789"));
  return has_word(text_of(source), stem) ||
         (prefix != stem && prefix.size() >= kShortestPrefix && has_text(text_of(source), prefix));
}

std::optional<LoadingCode::Use> LoadingCode::find_import(const Package& package,
                                                         const NativeFile& file) {
  std::optional<Use> found;
  for (const std::string& source : sources_with_word(package, module_stem(file.path))) {
    for (const auto& statement : facts_of(source).imports) {
      if (contains(modules_named(statement, package.site, source), module_path(file.path))) {
        keep_binding_use(found, {statement.when, source});
      }
    }
  }
  return found;
}

// A function's load is as binding as the calls of that function are.
LoadingCode::Use LoadingCode::use_of_loader(const Package& package, const std::string& source,
                                            const std::string& function, When own) {
  if (own != When::OnCall) {
    return {own, source};
  }
  std::optional<Use> found;
  for (const std::string& caller : sources_with_word(package, function)) {
    if (facts_of(caller).calls.contains(function)) {
      keep_binding_use(found, {facts_of(caller).calls.at(function), caller});
    }
  }
  return found.value_or(Use{own, source});
}

std::optional<LoadingCode::Use> LoadingCode::find_use(const Package& package,
                                                      const NativeFile& file) {
  std::optional<Use> found = find_import(package, file);
  if (found) {
    return found;
  }
  const auto add = [&](const std::string& source, const std::map<std::string, When>& functions) {
    for (const auto& [function, when] : functions) {
      keep_binding_use(found, use_of_loader(package, source, function, when));
    }
  };
  for (const std::string& source : package.sources) {
    if (names_file(source, file.path) && (has_any_text(text_of(source), kLibraryOpeners) ||
                                          has_any_text(text_of(source), kModuleLoaders))) {
      add(source, facts_of(source).openers);
      add(source, facts_of(source).module_loaders);
    }
  }
  if (found) {
    return found;
  }
  // Code that takes its files from a glob, or makes up their names, lies beside or above them.
  for (const auto& source : openers_of(package)) {
    if (lies_in(file.path, folder_of(source))) {
      add(source, facts_of(source).openers);
    }
  }
  return found;
}

bool LoadingCode::imports_package(const Package& package, const Package& other) {
  std::set<std::string> tops;
  for (const std::string& source : other.sources) {
    tops.insert(module_stem(split_words(source.substr(other.site.size()), "/").front()));
  }
  return std::ranges::any_of(package.sources, [&](const std::string& source) {
    return std::ranges::any_of(tops, [&](const std::string& top) {
      return has_text(text_of(source), top) &&
             std::ranges::any_of(facts_of(source).imports, [&](const ImportStatement& statement) {
               return statement.module == top || statement.module.starts_with(top + ".");
             });
    });
  });
}

bool LoadingCode::lists_in_data_file(const Package& package, const std::string& source,
                                     const std::string& stem) {
  static const Strings data_files = {"*.json", "*.toml", "*.txt", "*.yaml", "*.yml", "*.cfg"};
  return std::ranges::any_of(package.record, [&](const python::RecordEntry& row) {
    return lies_in(row.path, folder_of(source)) && matches_any_glob(data_files, row.path) &&
           has_text(text_of(source), leaf_of(row.path)) && has_word(text_of(row.path), stem);
  });
}

bool LoadingCode::preloads(const Package& package, const NativeFile& library, bool globally) {
  const std::string stem = module_stem(library.path);
  const auto opens_it = [&](const std::string& source) {
    const std::string& text = text_of(source);
    const SourceFacts& facts = facts_of(source);
    if (globally && !facts.opens_globally) {
      return false;
    }
    const bool takes_whole_folder = source.ends_with("/__init__.py") &&
                                    lies_in(library.path, folder_of(source)) &&
                                    (has_text(text, "*.so") || has_word(text, "listdir")) &&
                                    (!globally || facts.openers.contains(""));
    // Finders take a library's bare name.
    const std::string bare = stem.starts_with("lib") ? stem.substr(3) : stem;
    return takes_whole_folder || names_file(source, library.path) ||
           (!globally && has_quoted(text, bare)) || lists_in_data_file(package, source, stem);
  };
  if (std::ranges::any_of(openers_of(package), opens_it)) {
    return true;
  }
  // One file may hold the helper that opens the package's libraries, and another name this one.
  const bool is_own = std::ranges::count(package.natives, library.path, &NativeFile::path) != 0;
  return is_own && !globally && opens_libraries(package) &&
         std::ranges::any_of(package.sources, [&](const std::string& source) {
           return has_quoted(text_of(source), stem);
         });
}

}  // namespace sw::check
