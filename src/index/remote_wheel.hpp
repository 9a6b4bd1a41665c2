#pragma once

#include <cstdint>
#include <optional>

#include "archive/zip_reader.hpp"
#include "net/artifact.hpp"
#include "net/http.hpp"

namespace sw::index {

// Opens a wheel without downloading it. Its members are fetched by range requests, of at least
// `block` bytes each, so no hash vouches for them. It returns nothing if the server has no ranges
// and the wheel is large. `http` must outlive the result.
std::optional<archive::ZipReader> open_remote_wheel(const net::Artifact& wheel,
                                                    const net::Http& http, std::uint64_t block);

}  // namespace sw::index
