#pragma once

#include <optional>
#include <string>
#include <vector>

#include "install/pipeline/pipeline.hpp"

namespace sw::exports {

inline const std::string kImageEnvironment = "/opt/venv";

struct ImageRequest {
  std::optional<fs::path> lock;  // unset: the manifest's
  std::string base;
  std::string environment;  // in the image
  std::optional<fs::path> output;
  std::string tag;  // in `output`
  std::optional<std::string> push;
  bool force = false;  // replace whatever `output` holds under that name
  bool compile_bytecode = true;
};

struct ImageOutcome {
  struct Layer {
    std::string digest;
    std::uint64_t size = 0;
    Strings packages;  // empty for the base's
  };

  project::Lockfile lock;
  std::string base;
  std::string python;  // its path in the image
  std::optional<std::string> pushed;
  std::vector<install::BuildReport> builds;
  // A dry run has none of these.
  std::string digest;
  std::vector<Layer> layers;
  std::optional<check::Report> report;
  std::uint64_t bytes_sent = 0;
};

// The way from a lock to an image: base, lock, Python, fetch, build, check, pack, write or push.
ImageOutcome export_image(const ImageRequest& request, const install::ChangeOptions& options,
                          const install::Session& session);

// `typed` as a folder for an image's venv. Throws if it cannot be one.
std::string parse_image_environment(const std::string& typed);

}  // namespace sw::exports
