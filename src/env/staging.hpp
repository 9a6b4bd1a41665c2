#pragma once

#include <string>

#include "base/reporter.hpp"
#include "env/planned_file.hpp"

namespace sw {

// Makes planned files below a new folder. Those of the store are cloned where the file system can
// do that, or else hard-linked, or else copied, which is announced.
class Staging {
 public:
  enum class Sharing { Clone, HardLink, Copy };

  Staging(const PlannedFiles& files, std::string root, Reporter& reporter);

  // Scripts, records, links and empty folders.
  void stage_own_files() const { stage(false); }
  void stage_store_files() const { stage(true); }

 private:
  void stage(bool from_store) const;

  const PlannedFiles& files_;
  std::string root_;
  Sharing sharing_;
};

}  // namespace sw
