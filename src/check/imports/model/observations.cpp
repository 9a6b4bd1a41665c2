#include "check/imports/model/observations.hpp"

#include <fmt/format.h>

#include <chrono>

#include "util/hash.hpp"

namespace sw::check::model {
namespace {

// A question is one of these letters, and then its subject.
constexpr char kAboutFile = 'f';
constexpr char kAboutFolder = 'd';
constexpr char kAboutVariable = 'v';

bool is_fresh(const FileTree::Entry& file) {
  using namespace std::chrono_literals;
  const std::chrono::nanoseconds changed(file.changed);
  const bool counts_whole_seconds = changed % 1s == 0s;
  const auto age = std::chrono::system_clock::now().time_since_epoch() - changed;
  return age < (counts_whole_seconds ? 2000ms : 20ms);
}

}  // namespace

FileTree::Entry Observations::stat(const std::string& path) {
  FileTree::Entry entry = installation_.tree.stat(path);
  has_fresh_file_ |= !entry.verified && is_fresh(entry);
  answers_.try_emplace(kAboutFile + path,
                       entry.verified
                           ? "as its wheel has it"
                           : fmt::format("{} {} {} {} {}", static_cast<int>(entry.kind), entry.size,
                                         entry.inode, entry.modified, entry.changed));
  return entry;
}

FileTree::Listing Observations::list(const std::string& folder) {
  FileTree::Listing listing = installation_.tree.list(folder);
  listing.erase("__pycache__");
  std::string names;
  for (const auto& [name, kind] : listing) {
    names.append(name).append(kind == FileTree::Kind::File ? "/" : "//");
  }
  answers_.try_emplace(kAboutFolder + folder, std::move(names));
  return listing;
}

std::optional<std::string> Observations::variable(const std::string& name) {
  auto value = installation_.system.variable(name);
  answers_.try_emplace(kAboutVariable + name, value ? "=" + *value : "");
  return value;
}

Strings Observations::questions() const {
  Strings all;
  all.reserve(answers_.size());
  for (const auto& [question, answer] : answers_) {
    all.push_back(question);
  }
  return all;
}

void Observations::ask_again(const Strings& questions) {
  for (const auto& question : questions) {
    if (question.starts_with(kAboutFile)) {
      stat(question.substr(1));
    } else if (question.starts_with(kAboutFolder)) {
      list(question.substr(1));
    } else if (question.starts_with(kAboutVariable)) {
      variable(question.substr(1));
    }
  }
}

std::string Observations::digest(const Strings& questions) const {
  Hasher hasher;
  for (const auto& question : questions) {
    if (const auto answer = answers_.find(question); answer != answers_.end()) {
      hasher.update(answer->second).update({"\0", 1});
    }
  }
  return to_hex(hasher.finish());
}

std::string_view Observations::path_in_question(std::string_view question) {
  return question.empty() || question.starts_with(kAboutVariable) ? "" : question.substr(1);
}

}  // namespace sw::check::model
