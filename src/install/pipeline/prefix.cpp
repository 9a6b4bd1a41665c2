#include "install/pipeline/prefix.hpp"

#include <fmt/format.h>
#include <algorithm>

#include "binary/elf.hpp"
#include "binary/mapped_file.hpp"
#include "cache/bucket.hpp"
#include "env/activation.hpp"
#include "env/environment.hpp"
#include "util/hash.hpp"
#include "util/process/process.hpp"

namespace sw::install {
namespace {

std::vector<fs::path> listed_libraries(const project::Project& project, Reporter& reporter) {
  std::vector<fs::path> libraries =
      project.manifest ? project.manifest->prefix.bundle : std::vector<fs::path>();
  if (const auto listed = get_variable("PYTORCH_SO_DEPS"); listed && libraries.empty()) {
    reporter.note(fmt::format("using PYTORCH_SO_DEPS={} from the environment", *listed));
    std::ranges::transform(split_words(*listed, " :\n"), std::back_inserter(libraries),
                           absolute_path);
  }
  for (const auto& library : libraries) {
    if (!fs::is_regular_file(library) || !binary::elf_arch(binary::MappedFile(library).bytes())) {
      throw bad_input(
          fmt::format("{} is to be bundled, and is not a library", display_path(library)),
          "correct `bundle` under [prefix], or PYTORCH_SO_DEPS");
    }
  }
  return libraries;
}

// Each library goes under its soname, and under the name that it was listed by.
env::NativePackage package_of_libraries(const std::vector<fs::path>& libraries,
                                        const Session& session) {
  Hasher hasher;
  for (const auto& library : libraries) {
    hasher.update(library.filename().string()).update(hash_file(library));
  }
  const std::string key = to_hex(hasher.finish());
  const Tree tree =
      cache::Bucket(session.cache(), cache::BucketName::Bundled)
          .find_or_put(key, [&](const fs::path& files) {
            fs::create_directory(files / "lib");
            for (const auto& library : libraries) {
              const binary::MappedFile mapped(library);
              const fs::path soname =
                  fs::path(binary::ElfFile(mapped.bytes()).linkage().soname).filename();
              const fs::path name = soname.empty() ? library.filename() : soname;
              fs::copy_file(library, files / "lib" / name, fs::copy_options::skip_existing);
              if (!fs::exists(files / "lib" / library.filename())) {
                fs::create_symlink(name, files / "lib" / library.filename());
              }
            }
            return Json::object();
          });
  return {kListedLibraries, "", "files:" + key, session.project().root, tree};
}

// What a build has bundled by itself serves as well as the listed copy, and may have been adapted.
void yield_to_others(env::NativePackage& bundle, const env::EnvironmentChange& change) {
  std::vector<env::NativePackage> others = env::list_native_packages(change.python.prefix);
  std::erase_if(others, [&](const auto& each) {
    return each.name == kListedLibraries || contains(change.remove_native, each.name);
  });
  others.insert(others.end(), change.add_native.begin(), change.add_native.end());
  std::erase_if(bundle.tree.files, [&](const TreeFile& file) {
    return std::ranges::any_of(others, [&](const env::NativePackage& other) {
      return other.tree.find(file.path) != nullptr;
    });
  });
}

bool has_lost_files(const env::NativePackage& package, const FactCache& facts) {
  return std::ranges::count(env::find_changed_files(package, facts, env::Comparison::ByTime),
                            env::ChangedFile::Kind::Missing, &env::ChangedFile::kind) > 0;
}

bool is_searched_by_loader(const fs::path& prefix) {
  Strings folders = {"/lib", "/usr/lib", "/usr/local/lib"};
  std::vector<fs::path> files = list_folder("/etc/ld.so.conf.d");
  files.emplace_back("/etc/ld.so.conf");
  for (const auto& file : files) {
    append(folders, split_words(try_read_file(file).value_or("")));
  }
  return contains(folders, (prefix / "lib").string());
}

}  // namespace

ListedLibraries::ListedLibraries(const EnvironmentState& state, const KeepOptions& keep,
                                 const Session& session)
    : state_(state), session_(session) {
  if (state.is_native_only) {
    files_ = listed_libraries(session.project(), session.reporter());
    const env::NativePackage* installed = state.find_native(kListedLibraries);
    are_removed_ = files_.empty() && keep.exact && installed != nullptr &&
                   installed->project == session.project().root;
  }
}

bool ListedLibraries::have_changed() const {
  if (files_.empty()) {
    return are_removed_;
  }
  const env::NativePackage* installed = state_.find_native(kListedLibraries);
  return installed == nullptr ||
         installed->origin != package_of_libraries(files_, session_).origin ||
         has_lost_files(*installed, session_.cache().facts());
}

void ListedLibraries::add_to(env::EnvironmentChange& change) const {
  if (are_removed_) {
    change.remove_native.push_back(kListedLibraries);
  } else if (!files_.empty()) {
    env::NativePackage package = package_of_libraries(files_, session_);
    yield_to_others(package, change);
    change.add_native.push_back(std::move(package));
  }
}

void advise_on_native_libraries(const NativePlan& plan, const fs::path& prefix,
                                Reporter& reporter) {
  const fs::path script = env::bookkeeping_folder(prefix) / env::kActivationScript;
  if (!plan.empty() && is_searched_by_loader(prefix)) {
    reporter.note(fmt::format("run `ldconfig` as root, so that the loader sees the change in {}",
                              (prefix / "lib").string()));
  } else if (!plan.add.empty() && fs::exists(script) && !fs::exists(prefix / "pyvenv.cfg")) {
    reporter.note(fmt::format("run `. {}` to make it visible to CMake, pkg-config and the loader",
                              shell_quote(display_path(script))));
  }
}

}  // namespace sw::install
