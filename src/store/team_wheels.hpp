#pragma once

#include <optional>
#include <vector>

#include "store/entry.hpp"
#include "store/store.hpp"

namespace sw {

// The team cache keeps a wheel's members under the SHA-256 of its archive. Only wheels from a
// server, whose SHA-256 the lock states, go in or come out.

// Writes its members below the new folder `root`, as unpacking the archive would.
std::optional<std::vector<EntryFile>> pull_team_wheel(TeamCache& team, const Artifact& wheel,
                                                      const fs::path& root, Reporter& reporter);
// `stored` is in the order of `wheels`.
void push_team_wheels(TeamCache& team, const std::vector<Artifact>& wheels,
                      const std::vector<StoredWheel>& stored, Reporter& reporter);

}  // namespace sw
