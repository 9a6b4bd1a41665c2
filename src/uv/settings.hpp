#pragma once

#include <optional>
#include <vector>

#include "model/network.hpp"
#include "model/requests.hpp"

namespace sw {

// The index, proxy and certificate settings that the user already has for uv and for pip.
struct IndexSettings {
  IndexChoice told;            // from our own flags and from pip: what uv has to be told
  IndexChoice known;           // from uv's own variables and files: what it will find for itself
  bool merge_indexes = false;  // uv's `unsafe` strategies: look past the first index with a package
  NetworkSettings network;

  // `requested` outranks the environment variables, which outrank the files; uv's outrank pip's.
  static IndexSettings gather(const IndexChoice& requested, bool offline);
};

}  // namespace sw
