#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "index/uv/ties.hpp"

namespace sw::index {

inline const std::string kIndexPageTypes = "application/vnd.pypi.simple.v1+json, text/html;q=0.5";

// A project's page in either form of the simple index: JSON (PEP 691) or HTML (PEP 503). A page of
// links may also be in Markdown.
std::vector<IndexFile> parse_index_page(std::string_view body, const Url& page);
// A page of these files whose URLs have their secrets masked. Nothing if they have none.
std::optional<std::string> masked_index_page(const std::vector<IndexFile>& files);

}  // namespace sw::index
