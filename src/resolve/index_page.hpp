#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "model/artifact.hpp"

namespace sw {

struct IndexFile {
  Artifact artifact;
  std::string requires_python;
  bool yanked = false;
};

// A project's page in either form of the simple index: JSON (PEP 691) or HTML (PEP 503).
std::vector<IndexFile> parse_index_page(std::string_view body, const Url& page);

}  // namespace sw
