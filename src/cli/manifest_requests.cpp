#include "cli/manifest_requests.hpp"

#include "project/pyproject/requirement_editor.hpp"
#include "util/fs/files.hpp"

namespace sw::cli {

Json manifest_keys_of(const project::Requests& requests, Strings& warnings) {
  const auto manifest_line = [&](const python::Requirement& requirement) {
    return project::requirement_for_file(requirement, fs::current_path(), requests.written_urls,
                                         warnings);
  };
  Json keys = Json::object();
  if (!requests.requires_python.empty()) {
    keys["requires-python"] = requests.requires_python.text();
  }
  keys["requires"] = Json::array();
  for (const auto& requirement : requests.requirements) {
    keys["requires"].push_back(manifest_line(requirement));
  }
  for (const auto& constraint : requests.constraints) {
    keys["constraints"].push_back(manifest_line(constraint));
  }
  const python::FileRules& rules = requests.file_rules;
  for (const auto& [name, format] : rules.formats()) {
    keys[format == python::FileRules::Format::Source ? "no-binary" : "only-binary"].push_back(name);
  }
  if (rules.prefer_binary) {
    keys["prefer-binary"] = true;
  }
  if (rules.require_hashes) {
    keys["require-hashes"] = true;
  }
  return keys;
}

}  // namespace sw::cli
