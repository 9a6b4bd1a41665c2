#include "python/source/tree.hpp"

#include <algorithm>

#include "python/source/parser.hpp"
#include "util/error.hpp"
#include "util/text.hpp"

namespace sw::python {

SourceTree::SourceTree(std::string text) : text_(std::move(text)) {
  if (text_.size() > kLargestSource) {
    throw bad_input("the source is larger than " + human_size(kLargestSource));
  }
  if (text_.starts_with("\ufeff")) {
    text_.erase(0, 3);
  }
  // Python reads CRLF and CR as LF, in strings too.
  if (text_.find('\r') != std::string::npos) {
    text_ = replace_all(text_, "\r\n", "\n");
    std::ranges::replace(text_, '\r', '\n');
  }
  root_ = Parser(text_, 1, memory_).parse_block();
}

const Node& SourceTree::body_of(const Node& function) {
  const Node& body = function[5];
  if (body.kind != Syntax::SkippedBody) {
    return body;
  }
  auto known = bodies_.find(&body);
  if (known == bodies_.end()) {
    known = bodies_.emplace(&body, Parser(body.text(), body.line, memory_).parse_block()).first;
  }
  return known->second;
}

void SourceTree::parse_all_bodies() {
  for (std::vector<const Node*> blocks = {&root_}; !blocks.empty();) {
    const Node& block = *blocks.back();
    blocks.pop_back();
    walk(block, [&](const Node& node) {
      if (node.kind == Syntax::Function) {
        blocks.push_back(&body_of(node));
      }
      return node.kind != Syntax::Function;
    });
  }
}

std::string_view SourceTree::line(std::uint32_t number) const {
  std::string_view rest = text_;
  for (; number > 1 && !rest.empty(); --number) {
    rest.remove_prefix(std::min(rest.find('\n'), rest.size() - 1) + 1);
  }
  return trim(rest.substr(0, rest.find('\n')));
}

}  // namespace sw::python
