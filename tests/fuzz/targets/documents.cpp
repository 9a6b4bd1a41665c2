// The files that people write, and those that we keep for ourselves.

#include <fmt/format.h>

#include <cstdlib>

#include "build/sdk/redist.hpp"
#include "cache/entry_manifest.hpp"
#include "cache/team/chunks.hpp"
#include "check/loader_hints.hpp"
#include "env/egg.hpp"
#include "env/transaction/journal.hpp"
#include "index/uv/pip_settings.hpp"
#include "index/uv/uv_settings.hpp"
#include "net/partial_file.hpp"
#include "project/lockfile.hpp"
#include "project/manifest.hpp"
#include "project/matrix.hpp"
#include "project/task.hpp"
#include "targets.hpp"
#include "util/embedded.hpp"
#include "util/fs/tree.hpp"
#include "util/hash.hpp"
#include "util/process/process.hpp"
#include "util/quiet_reporter.hpp"
#include "util/toml_writer.hpp"

namespace sw::fuzz {
namespace {

const catalog::Catalog& built_in_catalog() {
  static const catalog::Catalog catalog = catalog::Catalog::load();
  return catalog;
}

fs::path saved_as(const std::string& name, std::string_view input) {
  fs::path file = empty_folder() / name;
  write_file(file, input);
  return file;
}

// Names a file of settings for as long as it lives.
class SettingsFile {
 public:
  SettingsFile(const char* variable, std::string_view input)
      : variable_(variable), before_(get_variable(variable)) {
    ::setenv(variable, saved_as("settings", without_paths(input)).c_str(), 1);
  }
  SettingsFile(const SettingsFile&) = delete;
  SettingsFile& operator=(const SettingsFile&) = delete;
  ~SettingsFile() { before_ ? ::setenv(variable_, before_->c_str(), 1) : ::unsetenv(variable_); }

 private:
  const char* variable_;
  std::optional<std::string> before_;
};

void fuzz_manifest(std::string_view input) {
  const TomlValue document = TomlValue::parse(without_paths(input), "stackwright.toml");
  const fs::path folder = empty_folder();
  for (const auto& [name, settings] :
       project::Manifest::read({document, folder}, built_in_catalog()).packages) {
    catalog::Recipe::merge({settings.recipe}, {.version = python::Version::parse("1")});
    settings.recipe.portable(folder).to_json();
  }
  if (document.find("matrix")) {
    project::Matrix::from_toml(document, folder, built_in_catalog());
  }
  project::Task::all_from_toml(document);
}

void fuzz_target_file(std::string_view input) {
  sw::target::TargetSpec::read_file(saved_as("target", input), built_in_catalog()).describe();
}

void fuzz_lock(std::string_view input) {
  const fs::path file = saved_as("pylock.toml", input);
  project::Lockfile::read(file, built_in_catalog()).to_toml(file.parent_path());
}

void fuzz_pyproject(std::string_view input) {
  const fs::path file = saved_as("pyproject.toml", without_paths(input));
  project::Requests requests;
  requests.add_pyproject(file, {}, true);
  requests.add_dependency_group(file, "dev");
}

void fuzz_catalog(std::string_view input) {
  const catalog::Catalog catalog = catalog::Catalog::load({saved_as("catalog.toml", input)});
  const build::SdkCatalog sdks(catalog);
  const check::LoaderHints hints(catalog);
  catalog::Recipe::merge(catalog.recipes("onnx"), {});
}

void fuzz_pip_conf(std::string_view input) {
  const SettingsFile file("PIP_CONFIG_FILE", input);
  index::PipSettings::read().index_choice();
}

void fuzz_uv_toml(std::string_view input) {
  const SettingsFile file("UV_CONFIG_FILE", input);
  index::UvSettings::read();
}

void fuzz_egg(std::string_view input) {
  const fs::path info = saved_as("a.egg-info/requires.txt", input).parent_path();
  write_file(info / "PKG-INFO", "Name: a\nVersion: 1\n");
  env::read_egg(FolderTree(), info);
}

void fuzz_redist(std::string_view input) {
  const build::SdkRelease manifest{.version = python::Version::parse("9"),
                                   .url = Url::parse("https://mirror.example/redistrib_9.json")};
  build::choose_from_redist(std::string(input), manifest, {}, {"cudnn"}, "linux-x86_64", 12);
}

void fuzz_listing(std::string_view input) {
  if (const auto tree = Tree::parse_listing("", input)) {
    const auto again = Tree::parse_listing("", tree->format_listing());
    require(again && again->digest() == tree->digest(), "round trip");
    cache::Chunks(*tree).count();
  }
}

void fuzz_entry_manifest(std::string_view input) {
  const std::string text = fmt::format("stackwright-entry 2 {}\n{}", sha256_hex(input), input);
  const auto entry = cache::read_entry(saved_as("manifest", text).parent_path());
  if (!entry) {
    throw bad_input("it counts as damaged");
  }
}

void fuzz_download_note(std::string_view input) {
  const fs::path folder = saved_as("pieces", input).parent_path();
  write_file(folder / "data", std::string(100, 'x'));
  require(net::PartialFile(folder).held().total() <= 100, "it holds no more than the file has");
}

void fuzz_journal(std::string_view input) {
  const fs::path prefix =
      absolute_path(saved_as("env/.stackwright/journal.placing", input) / "../..");
  write_file(prefix / ".stackwright/work/new/b/c", "");
  QuietReporter reporter;
  env::Journal(prefix).recover(reporter);
  require(list_folder(prefix.parent_path()).size() == 1, "nothing lands outside");
}

const std::string kSeedHash = "sha256 = \"" + std::string(64, 'a') + "\"";

Strings manifest_seeds() {
  return {R"(python = 3.10
requires = ["a[b]>=1", "c @ https://h/c.zip"]
[targets.t]
gpus = ["sm_90"]
driver = "535"
requires = ["d"]
[prefix]
path = "out"
drop = ["*.a"]
[build]
pythons = ["3.11"]
env = { A = "b" }
)",
          R"([packages.lib]
from = "source"
depends = ["other"]
patches = ["a.patch"]
source = { git = "https://h/r", rev = "v1" }
[[packages.lib.when]]
if = { versions = ">=1" }
env = { B = true }
[packages.tensorrt-sdk]
mirror = "https://h/m"
files = [{ name = "t.tar.gz", version = "8.0", cuda = 11 }]
)",
          R"([matrix]
python = ["3.11", "3.12"]
cxx11-abi = [true, false]
exclude = [{ python = "3.11", a = "1" }]
include = [{ python = "3.13" }]
keep-installed = "last"
[matrix.packages]
a = ["1", "latest"]
[tasks.data]
command = ["sh", "-c", "true"]
outputs = ["${label}"]
env = { A = "b" }
)"};
}

Strings target_seeds() {
  return {
      "gpus = [\"sm_90\", 8.0]\ndriver = 535.183\nglibc = 2.28\narch = \"amd64\"\n"
      "cpu = \"x86-64-v3\"\ncuda = 12\ncudnn = 9\n[system]\nlibrary-path = [\"/l\"]\n"
      "[system.libraries.\"libc.so.6\"]\npath = \"/c\"\nversions = [\"GLIBC_2.28\"]\n",
      R"({"format": 1, "gpus": ["sm_80"], "python": "3.12", "machine": {"a": [{"b": null}]}})"};
}

Strings lock_seeds() {
  return {R"(lock-version = "1.0"
[[packages]]
name = "a"
version = "1"
dependencies = [{ name = "b" }]
[[packages.wheels]]
url = "https://h/a-1-py3-none-any.whl"
size = 1
hashes = { md5 = "ab" }
[[packages]]
name = "b"
vcs = { type = "git", url = "ssh://git@h/b", commit-id = "ab" }
[[packages]]
name = "c"
directory = { path = "c", editable = true }
[tool.stackwright]
format = 1
line = { cuda = 12, cudnn = 9 }
target = { gpus = ["sm_90"], detected = ["gpus"] }
rejected = [{ package = "a", versions = ["2"], reason = "r" }]
[[tool.stackwright.builds]]
name = "b"
gpus = ["sm_90"]
settings = [{ env = { A = "b" }, patches = ["p"] }]
[[tool.stackwright.builds]]
name = "s"
native = true
version = "1"
sdk = { cuda = "12", archives = [{ path = "s.tgz", hashes = { )" +
          kSeedHash + " } }] }\n"};
}

Strings catalog_seeds() {
  Strings seeds;
  for (const auto& file : embedded_files()) {
    if (file.path.ends_with(".toml")) {
      seeds.emplace_back(file.text);
    }
  }
  return seeds;
}

}  // namespace

std::vector<Target> document_targets() {
  const Tree tree{"",
                  {{"a", TreeFile::Kind::File, "ab", 5}, {"b/c", TreeFile::Kind::Link, "../a"}}};
  const std::string entry = cache::format_manifest({tree});
  return {
      {"manifest", fuzz_manifest, manifest_seeds(), 600},
      {"target-file", fuzz_target_file, target_seeds(), 600},
      {"lock", fuzz_lock, lock_seeds(), 400},
      {"pyproject",
       fuzz_pyproject,
       {"[project]\nname = \"p\"\nrequires-python = \">3\"\ndependencies = [\"a\"]\n"
        "[project.optional-dependencies]\nx = [\"p[y]; os_name == 'a'\"]\ny = [\"b\"]\n"
        "[dependency-groups]\ndev = [{ include-group = \"t\" }]\nt = [\"c\"]\n"
        "[tool.uv.sources]\na = { git = \"https://h/a\", tag = \"v\" }\nb = { index = \"i\" }\n"
        "[[tool.uv.index]]\nname = \"i\"\nurl = \"https://h/simple\"\n"},
       300},
      {"catalog", fuzz_catalog, catalog_seeds(), 10},
      {"pip-conf",
       fuzz_pip_conf,
       {"[global]\r\n; c\nindex_url = https://h/s\n[install]\nfind-links:\n  a\n  b\npre=yes"},
       300},
      {"uv-toml",
       fuzz_uv_toml,
       {"allow-insecure-host = [\"https://h\"]\noffline = true\n[pip]\nindex-url = "
        "\"https://h/s\"\n"
        "[[index]]\nname = \"t\"\nurl = \"https://h/t\"\ndefault = true\n"},
       300},
      {"egg", fuzz_egg, {"a>1\n\n[x]\nb\n[:os_name=='a']\nc\n[y:os_name=='b']\nd"}, 300},
      {"redist",
       fuzz_redist,
       {R"({"cudnn": {"version": "9.1", "linux-x86_64": {"cuda12": {"relative_path": "a/b.xz",)"
        R"( "size": "1", "sha256": ")" +
        std::string(64, 'a') + "\"}}}}"},
       600},
      {"listing", fuzz_listing, {tree.format_listing()}},
      {"entry-manifest", fuzz_entry_manifest, {entry.substr(entry.find('\n') + 1)}, 300},
      {"download-note",
       fuzz_download_note,
       {"stackwright-pieces 1\n100\ntag\n0\n10\n50\n70\n"},
       300},
      {"journal", fuzz_journal, {"stackwright-journal 1\n- a\n+ b\nend"}, 200},
  };
}

}  // namespace sw::fuzz
