// Finding uv, and starting it with the user's settings.

#include "index/uv/uv.hpp"

#include <unistd.h>

#include <algorithm>

#include "util/error.hpp"
#include "util/fs/file_lock.hpp"
#include "util/fs/files.hpp"

namespace sw::index {
namespace {

fs::path find_uv() {
  if (const auto named = get_variable("STACKWRIGHT_UV")) {
    return *named;
  }
  if (const auto program = find_companion("uv")) {
    return *program;
  }
  throw fault("this needs uv, which is not on PATH",
              "install it with `pip install uv`, or name it in STACKWRIGHT_UV");
}

fs::path prepare_uv_cache(const cache::Cache& cache) {
  fs::path folder = cache.private_folder(cache::Folder::Uv);
  // uv stops if it cannot lock this file. That lock only keeps `uv cache clean` away, and against
  // our own pruning we hold a lock of our own.
  const fs::path lock = folder / ".lock";
  if (::access(folder.c_str(), W_OK) == 0 && !FileLock::has_flock(lock)) {
    const TempDir scratch(folder);
    fs::create_symlink("/dev/null", scratch.path() / "lock");
    fs::rename(scratch.path() / "lock", lock);
  }
  return folder;
}

}  // namespace

Uv::Uv(IndexSettings settings, cache::Cache cache, fs::path python, RunProcess run)
    : settings_(std::move(settings)),
      cache_(std::move(cache)),
      python_(std::move(python)),
      run_process_(std::move(run)) {}

project::IndexChoice Uv::index_choice() const {
  return ties_ != nullptr ? ties_->with_remembered_indexes(settings_.all()) : settings_.all();
}

Command Uv::command(Strings arguments, const Run& run) const {
  // Anything that may hold credentials goes in variables, which other users cannot list.
  VariableChanges variables = configure(run);
  variables["UV_CACHE_DIR"] = prepare_uv_cache(cache_);
  variables["UV_PYTHON"] = python_;
  variables["UV_PYTHON_DOWNLOADS"] = "never";
  variables["UV_NO_PROGRESS"] = variables["UV_NO_WRAP"] = variables["NO_COLOR"] = "1";
  arguments.insert(arguments.begin(), find_uv());
  return {.arguments = std::move(arguments), .variables = std::move(variables)};
}

const TiedPackage* Uv::find_tie(const std::string& name) const {
  return ties_ != nullptr ? ties_->find_tie(name) : nullptr;
}

std::vector<Url> Uv::indexes() const {
  settings_.require_complete();
  const project::IndexChoice choice = index_choice();
  if (choice.no_index) {
    return {};
  }
  std::vector<Url> urls = choice.extra_indexes;
  std::erase_if(urls, [&](const Url& each) { return settings_.vendor_at(each) != nullptr; });
  urls.push_back(choice.default_index ? *choice.default_index : default_index());
  return urls;
}

Url Uv::default_index() const {
  const std::lock_guard asking(learned_->default_index_mutex);
  if (learned_->default_index) {
    return *learned_->default_index;
  }
  const TempDir scratch(cache_.scratch_space());
  const ProcessResult result = run_process_(
      command({"pip", "compile", "-", "--no-header", "--emit-index-url"}, {scratch.path()}));
  const Strings words = split_words(result.output);
  if (words.size() < 2 || words[0] != "--index-url") {
    throw fault("uv did not name its default index:\n" + std::string(trim(result.errors)));
  }
  return learned_->default_index.emplace(Url::parse(words[1]));
}

std::vector<Url> Uv::find_links() const {
  return index_choice().find_links;
}

}  // namespace sw::index
