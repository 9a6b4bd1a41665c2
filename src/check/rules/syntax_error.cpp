// The import model says nothing of a file that it cannot parse. That suits a package, whose code
// is known to have run somewhere. The user's own code may really be broken, so it is reported.

#include <fmt/format.h>

#include <algorithm>

#include "check/rules.hpp"
#include "python/source/tokenizer.hpp"
#include "python/source/tree.hpp"
#include "util/error.hpp"

namespace sw::check {
namespace {

struct UnparsedSource {
  std::string cause;

  std::string describe(const Finding& finding) const {
    return fmt::format("{} cannot be read as Python\n{}\nso its imports are not checked",
                       finding.package, cause);
  }
};

// The parser stops where the code no longer makes sense, which may be far below such a bracket.
void require_closed_brackets(std::string_view text) {
  std::vector<python::Token> open;
  python::Tokenizer tokens(text, 1);
  for (auto token = tokens.next(); token.kind != python::TokenKind::End; token = tokens.next()) {
    if (token.text == "(" || token.text == "[" || token.text == "{") {
      open.push_back(token);
    } else if (!open.empty() && (token.text == ")" || token.text == "]" || token.text == "}")) {
      open.pop_back();
    }
  }
  if (!open.empty()) {
    throw python::syntax_error(open.back().line,
                               fmt::format("'{}' is never closed", open.back().text));
  }
}

// Python compiles a whole file before it runs any of it, so the bodies of functions count too.
void parse_whole_source(const std::string& text) {
  try {
    python::SourceTree(text).parse_all_bodies();
  } catch (const Error&) {
    require_closed_brackets(text);
    throw;
  }
}

std::optional<Finding> find_syntax_error(const FileTree& tree, const std::string& file) {
  const auto finding = [&](std::string cause, std::string advice) {
    return Finding{.code = {"syntax-error", Topic::PythonCode},
                   .package = leaf_of(file),
                   .file = file,
                   .details = UnparsedSource{std::move(cause)},
                   .fixes = {Manual{std::move(advice)}},
                   .blame = Blame::Usage,
                   .subject = file};
  };
  if (tree.stat(file).size > python::SourceTree::kLargestSource) {
    Finding large = finding("it is larger than " + human_size(python::SourceTree::kLargestSource),
                            "run it to see whether it starts");
    large.severity = Severity::Warning;
    large.uncertain = true;
    return large;
  }
  const auto text = tree.read(file);
  if (!text) {
    return finding("it cannot be opened", "make it readable");
  }
  if (text->starts_with("\xff\xfe") || text->starts_with("\xfe\xff") ||
      text->find('\0') != std::string::npos) {
    return finding("it is UTF-16, or has null bytes for another reason", "save it as UTF-8");
  }
  try {
    parse_whole_source(*text);
  } catch (const Error& error) {
    return finding(error.what(), "correct the code");
  }
  return std::nullopt;
}

// The user's files, each with how much it matters that it does not parse.
std::map<std::string, Severity> own_sources(const Evidence& evidence) {
  const Installation& installation = evidence.installation;
  std::map<std::string, Severity> sources;
  Strings folders;
  for (const Root& root : evidence.imports.roots()) {
    if (!root.file.empty()) {
      sources.emplace(root.file, root.is_optional ? Severity::Warning : Severity::Error);
    }
    if (!root.folder.empty()) {
      add_once(folders, root.folder);
    }
  }
  for (const auto& entry : evidence.imports.model().files) {
    const auto holds_it = [&](const std::string& folder) { return lies_in(entry.first, folder); };
    if (entry.second == Reach::Certain && entry.first.ends_with(".py") &&
        std::ranges::any_of(folders, holds_it) &&
        std::ranges::none_of(installation.layout.site_folders, holds_it)) {
      sources[entry.first] = Severity::Error;
    }
  }
  return sources;
}

}  // namespace

void find_syntax_errors(const Evidence& evidence, Findings& findings) {
  if (evidence.installation.options.settings.imports.empty()) {
    return;
  }
  for (const auto& [file, severity] : own_sources(evidence)) {
    if (auto finding = find_syntax_error(evidence.installation.tree, file)) {
      finding->severity = std::min(finding->severity, severity);
      findings.push_back(std::move(*finding));
    }
  }
}

}  // namespace sw::check
