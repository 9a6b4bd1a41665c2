#pragma once

#include <map>
#include <optional>
#include <string>

#include "check/installation.hpp"

namespace sw::check::model {

// Every question that the model asks of the files and of the environment's variables, with its
// answer. A result holds for as long as the same questions get the same answers.
class Observations {
 public:
  explicit Observations(const Installation& installation) : installation_(installation) {}

  FileTree::Entry stat(const std::string& path);
  FileTree::Listing list(const std::string& folder);
  std::optional<std::string> variable(const std::string& name);

  Strings questions() const;
  void ask_again(const Strings& questions);
  // Of their answers, so that no variable's value is stored.
  std::string digest(const Strings& questions) const;
  // The file or folder that a question is about. Empty for a variable.
  static std::string_view path_in_question(std::string_view question);
  // Whether a file was written so lately that another write might leave its times as they are.
  bool has_fresh_file() const { return has_fresh_file_; }

 private:
  const Installation& installation_;
  std::map<std::string, std::string> answers_;
  bool has_fresh_file_ = false;
};

}  // namespace sw::check::model
