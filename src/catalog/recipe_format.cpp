// A recipe from TOML, and to JSON. Each key has a row in kRecipeKeys, which names its field and the
// method that reads and validates its value.
//
// Locks store the JSON and build keys hash it, so it must never change for the same input.

#include <fmt/format.h>

#include "catalog/recipe.hpp"
#include "python/requirement.hpp"
#include "util/fs/files.hpp"
#include "util/fs/relative_path.hpp"
#include "util/ranges.hpp"
#include "util/secrets.hpp"
#include "util/url.hpp"
#include "util/url_variables.hpp"

namespace sw::catalog {
namespace {

using TestSubject = RecipeTest::Subject;

constexpr std::array<std::pair<const char*, TestSubject>, 10> kTestKeys = {
    {{"versions", TestSubject::Versions},
     {"cuda", TestSubject::Cuda},
     {"cuda-versions", TestSubject::CudaVersions},
     {"framework-versions", TestSubject::FrameworkVersions},
     {"oldest-gpu", TestSubject::OldestGpu},
     {"cxx11-abi", TestSubject::Cxx11Abi},
     {"has", TestSubject::Has},
     {"imports", TestSubject::Imports},
     {"options", TestSubject::Options},
     {"file-has", TestSubject::FileHas}}};

// Returns the value's place among `choices`.
std::size_t read_choice(const TomlValue& value, const Strings& choices) {
  const auto found = std::ranges::find(choices, to_lower(trim(value.text())));
  if (found == choices.end()) {
    throw value.error(fmt::format("unknown value `{}`", value.text()),
                      "choose " + join_prose(choices, "or"));
  }
  return found - choices.begin();
}

RecipeTest read_test(TestSubject subject, const TomlValue& value) {
  switch (subject) {
    case TestSubject::Cuda:
    case TestSubject::Cxx11Abi:
      return {subject, value.boolean()};
    case TestSubject::Has:
      return {subject, value.parsed(python::parse_package_name)};
    case TestSubject::Imports:
      return {subject, value.text()};
    case TestSubject::Options: {
      OrderedTable<bool> states;
      for (const auto& [name, state] : value.entries()) {
        states[name] = state.boolean();
      }
      return {subject, states};
    }
    case TestSubject::FileHas: {
      OrderedTable<std::string> texts;
      for (const auto& [file, text] : value.entries()) {
        text.within_place([&path = file] { return RelativePath::parse(path); });
        texts[file] = text.text();
      }
      return {subject, texts};
    }
    default:
      return {subject, value.parsed(parse_loose_specifier)};
  }
}

std::vector<RecipeTest> read_tests(const TomlValue& table) {
  Strings keys;
  std::ranges::transform(kTestKeys, std::back_inserter(keys), [](auto row) { return row.first; });
  table.allow_only(keys);
  std::vector<RecipeTest> tests;
  for (const auto& [key, value] : table.entries()) {
    const TestSubject subject = kTestKeys.at(std::ranges::find(keys, key) - keys.begin()).second;
    // An empty table tests nothing.
    const bool takes_table = subject == TestSubject::Options || subject == TestSubject::FileHas;
    if (!takes_table || !value.entries().empty()) {
      tests.push_back(read_test(subject, value));
    }
  }
  return tests;
}

// The ways to read the value of one key.
struct ValueReader {
  std::string text() const { return value.text(); }
  bool flag() const { return value.boolean(); }
  python::Specifier specifier() const { return value.parsed(parse_loose_specifier); }
  python::Version version() const { return value.parsed(python::Version::parse); }
  MemorySize memory() const { return {value.text(), value.parsed(parse_memory_size)}; }

  BuildSystem build_system() const {
    Strings names;
    for (int each = 0; each <= static_cast<int>(BuildSystem::Steps); ++each) {
      names.push_back(build_system_name(static_cast<BuildSystem>(each)));
    }
    return static_cast<BuildSystem>(read_choice(value, names));
  }
  std::string compiler() const {
    const Strings kinds = {"host", "gcc", "clang"};
    return kinds[read_choice(value, kinds)];
  }

  template <typename Read>
  auto list(Read read) const {
    return transformed(value.items(), read);
  }
  Strings texts() const { return list(&TomlValue::text); }
  Strings compiler_flags() const { return value.is_array() ? texts() : split_words(value.text()); }
  Strings names() const {
    return list([](const TomlValue& item) { return item.parsed(python::parse_package_name); });
  }
  Strings paths() const {
    return list(
        [&](const TomlValue& item) { return absolute_path(folder / item.text()).string(); });
  }
  // One with a placeholder can be parsed only once that is filled.
  Strings requirements() const {
    return list([](const TomlValue& item) -> std::string {
      return contains(item.text(), "${") ? item.text()
                                         : item.parsed(python::Requirement::parse).text();
    });
  }
  Recipe::Commands commands() const {
    return list([&](const TomlValue& item) {
      if (!item.is_array() || item.items().empty()) {
        throw item.error("each command must be a list of arguments",
                         R"(as in [["make", "install"]]; for a shell, [["sh", "-c", "LINE"]])");
      }
      return ValueReader{item, folder}.texts();
    });
  }
  std::vector<RecipeBranch> branches() const {
    return list([&](const TomlValue& item) {
      Recipe settings = Recipe::from_toml(item, folder, {"if"});
      return RecipeBranch{read_tests(item.at("if")), std::move(settings)};
    });
  }

  Setting setting() const { return value.is_boolean() ? Setting(flag()) : Setting(text()); }
  SettingTable settings() const {
    SettingTable table;
    for (const auto& [name, item] : value.entries()) {
      table[name] = ValueReader{item, folder}.setting();
    }
    return table;
  }
  SettingTable config_settings() const {
    SettingTable table;
    for (const auto& [name, item] : value.entries()) {
      const ValueReader reader{item, folder};
      table[name] = item.is_array() ? Setting(reader.texts()) : reader.setting();
    }
    return table;
  }
  OrderedTable<python::Specifier> tools() const {
    OrderedTable<python::Specifier> table;
    for (const auto& [name, item] : value.entries()) {
      table[to_lower(name)] = item.parsed(parse_loose_specifier);
    }
    return table;
  }
  OrderedTable<Strings> system_packages() const {
    value.allow_only({"apt", "dnf"});
    OrderedTable<Strings> table;
    for (const auto& [name, item] : value.entries()) {
      table[name] = value.texts_at(name);
    }
    return table;
  }

  RecipeSource source() const;

  const TomlValue& value;
  const fs::path& folder;
};

RecipeSource ValueReader::source() const {
  if (!value.is_table()) {
    throw value.error("`source` must be a table",
                      "write { path = \"DIR\" }, { url = \"URL\", sha256 = \"HEX\" } or "
                      "{ git = \"URL\", rev = \"TAG\" }");
  }
  Strings keys;
  std::ranges::transform(kSourceKeys, std::back_inserter(keys), &SourceKey::name);
  value.allow_only(keys);
  RecipeSource source;
  for (const auto& [name, field] : kSourceKeys) {
    if (const auto item = value.find(name)) {
      item->parsed(refuse_secret_query);
      const std::string typed(trim(item->text()));
      remember_token_of_direct_url(typed);
      const bool is_url = field == &RecipeSource::url || field == &RecipeSource::git;
      source.*field = is_url ? expand_variables(typed) : typed;
    }
  }
  std::vector places = {&source.path, &source.url, &source.git};
  std::erase_if(places, [](const auto* place) { return !place->has_value(); });
  if (places.size() != 1) {
    throw value.error("`source` needs exactly one of `path`, `url` and `git`");
  }
  if (std::string& place = places.front()->value(); !contains(place, ":")) {
    place = absolute_path(folder / place);
  }
  if (source.rev && !source.git) {
    throw value.error("`rev` needs `git`");
  }
  if (source.sha256) {
    constexpr std::size_t kDigits = 64;
    source.sha256 = to_lower(*source.sha256);
    if (source.sha256->size() != kDigits || matches_glob("*[!0-9a-f]*", *source.sha256)) {
      throw value.at("sha256").error("`sha256` must be 64 hexadecimal digits",
                                     "`sha256sum FILE` prints them");
    }
  }
  return source;
}

struct RecipeKey {
  const char* name;
  Recipe::Field field;
  void (*read)(Recipe&, const ValueReader&);
};

template <auto Field, auto Read>
constexpr RecipeKey recipe_key(const char* name) {
  return {name, Field, [](Recipe& recipe, const ValueReader& reader) {
            recipe.state(Field) = (reader.*Read)();
          }};
}

constexpr std::array kRecipeKeys = {
    recipe_key<&Recipe::after, &ValueReader::commands>("after"),
    recipe_key<&Recipe::args, &ValueReader::texts>("args"),
    recipe_key<&Recipe::before, &ValueReader::commands>("before"),
    recipe_key<&Recipe::build, &ValueReader::build_system>("build"),
    recipe_key<&Recipe::build_requires, &ValueReader::requirements>("build-requires"),
    recipe_key<&Recipe::bundle_libraries, &ValueReader::flag>("bundle-libraries"),
    recipe_key<&Recipe::cflags, &ValueReader::compiler_flags>("cflags"),
    recipe_key<&Recipe::compiler, &ValueReader::compiler>("compiler"),
    recipe_key<&Recipe::config_settings, &ValueReader::config_settings>("config-settings"),
    recipe_key<&Recipe::copy, &ValueReader::settings>("copy"),
    recipe_key<&Recipe::cuda, &ValueReader::flag>("cuda"),
    recipe_key<&Recipe::cuda_on_request, &ValueReader::flag>("cuda-on-request"),
    recipe_key<&Recipe::cuda_packages, &ValueReader::texts>("cuda-packages"),
    recipe_key<&Recipe::cxx11_abi, &ValueReader::flag>("cxx11-abi"),
    recipe_key<&Recipe::cxxflags, &ValueReader::compiler_flags>("cxxflags"),
    recipe_key<&Recipe::debug, &ValueReader::flag>("debug"),
    recipe_key<&Recipe::depends, &ValueReader::names>("depends"),
    recipe_key<&Recipe::env, &ValueReader::settings>("env"),
    recipe_key<&Recipe::index_metadata, &ValueReader::flag>("index-metadata"),
    recipe_key<&Recipe::keep, &ValueReader::texts>("keep"),
    recipe_key<&Recipe::large, &ValueReader::flag>("large"),
    recipe_key<&Recipe::ldflags, &ValueReader::compiler_flags>("ldflags"),
    recipe_key<&Recipe::memory_per_job, &ValueReader::memory>("memory-per-job"),
    recipe_key<&Recipe::nvcc_flags, &ValueReader::compiler_flags>("nvcc-flags"),
    recipe_key<&Recipe::options, &ValueReader::settings>("options"),
    recipe_key<&Recipe::own_cuda, &ValueReader::flag>("own-cuda"),
    recipe_key<&Recipe::own_gpu_flags, &ValueReader::flag>("own-gpu-flags"),
    recipe_key<&Recipe::pass_env, &ValueReader::texts>("pass-env"),
    recipe_key<&Recipe::patches, &ValueReader::paths>("patches"),
    recipe_key<&Recipe::python, &ValueReader::specifier>("python"),
    recipe_key<&Recipe::refuse, &ValueReader::text>("refuse"),
    recipe_key<&Recipe::requirements, &ValueReader::requirements>("requires"),
    recipe_key<&Recipe::source, &ValueReader::source>("source"),
    recipe_key<&Recipe::startup_args, &ValueReader::texts>("startup-args"),
    recipe_key<&Recipe::steps, &ValueReader::commands>("steps"),
    recipe_key<&Recipe::system_packages, &ValueReader::system_packages>("system-packages"),
    recipe_key<&Recipe::targets, &ValueReader::texts>("targets"),
    recipe_key<&Recipe::tools, &ValueReader::tools>("tools"),
    recipe_key<&Recipe::uses, &ValueReader::names>("uses"),
    recipe_key<&Recipe::usual_cuda, &ValueReader::version>("usual-cuda"),
    recipe_key<&Recipe::version, &ValueReader::text>("version"),
    recipe_key<&Recipe::version_file, &ValueReader::text>("version-file"),
    recipe_key<&Recipe::version_variables, &ValueReader::settings>("version-variables"),
    recipe_key<&Recipe::wheel, &ValueReader::text>("wheel"),
    recipe_key<&Recipe::when, &ValueReader::branches>("when")};

// Turns any value of a recipe into JSON.
struct JsonOf {
  Json operator()(const std::string& text) const { return text; }
  Json operator()(bool flag) const { return flag; }
  Json operator()(BuildSystem system) const { return build_system_name(system); }
  Json operator()(const MemorySize& size) const { return size.text; }
  Json operator()(const python::Specifier& versions) const { return versions.text(); }
  Json operator()(const python::Version& version) const { return version.text(); }
  Json operator()(const Setting& setting) const { return std::visit(*this, setting); }

  Json operator()(const RecipeSource& source) const {
    Json table = Json::object();
    for (const auto& [name, field] : kSourceKeys) {
      if (source.*field) {
        table[name] = *(source.*field);
      }
    }
    return table;
  }
  Json operator()(const RecipeBranch& branch) const {
    Json tests = Json::object();
    for (const RecipeTest& test : branch.tests) {
      const auto* const key =
          std::ranges::find(kTestKeys, test.subject, [](auto row) { return row.second; });
      tests[key->first] = std::visit(*this, test.wanted);
    }
    Json table = branch.settings.to_json();
    table["if"] = std::move(tests);
    return table;
  }

  template <typename Value>
  Json operator()(const std::optional<Value>& value) const {
    return (*this)(value.value());
  }
  template <typename Item>
  Json operator()(const std::vector<Item>& items) const {
    Json list = Json::array();
    std::ranges::transform(items, std::back_inserter(list), *this);
    return list;
  }
  template <typename Value>
  Json operator()(const OrderedTable<Value>& rows) const {
    Json table = Json::object();
    for (const auto& [name, value] : rows) {
      table[name] = (*this)(value);
    }
    return table;
  }
};

void refuse_passwords(const Recipe& recipe, const RecipeKey& key, const TomlValue& value) {
  recipe.for_each_text(key.field, [&](const std::string& text) {
    if (matches_glob("*://*:*@*", text) && redact_credentials(text) != text) {
      throw value.error(
          fmt::format("`{}` contains a password, which would be written to the lock", key.name),
          "put it in an environment variable, and list that in `pass-env`");
    }
  });
}

}  // namespace

Recipe Recipe::from_toml(const TomlValue& table, const fs::path& folder,
                         const Strings& other_keys) {
  Strings keys = other_keys;
  std::ranges::transform(kRecipeKeys, std::back_inserter(keys), &RecipeKey::name);
  table.allow_only(keys);
  Recipe recipe;
  for (const auto& [name, value] : table.entries()) {
    if (contains(other_keys, name)) {
      continue;
    }
    const RecipeKey& key = *std::ranges::find(kRecipeKeys, name, &RecipeKey::name);
    key.read(recipe, {value, folder});
    // An empty list counts as stated, but an empty table or `when` does not.
    if ((value.is_table() && value.entries().empty()) || (name == "when" && recipe.when.empty())) {
      recipe.erase(key.field);
    }
    // A lock states the source for itself, without credentials.
    if (key.field != Field(&Recipe::source)) {
      refuse_passwords(recipe, key, value);
    }
  }
  return recipe;
}

Json Recipe::to_json() const {
  Json table = Json::object();
  for (const Field& field : stated) {
    const RecipeKey& key = *std::ranges::find(kRecipeKeys, field, &RecipeKey::field);
    table[key.name] = std::visit([&](auto member) { return JsonOf()(this->*member); }, field);
  }
  return table;
}

}  // namespace sw::catalog
