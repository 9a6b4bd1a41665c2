#include "cache/layout.hpp"

#include <stdexcept>

namespace sw::cache {

// A folder whose layout changes gets a new name.
std::string_view path_of(Folder folder) {
  // clang-format off
  switch (folder) {
    case Folder::Store:             return "store-v1";
    case Folder::Downloads:         return "store-v1/work";
    case Folder::DownloadHashes:    return "store-v1/names";
    case Folder::Environments:      return "store-v1/environments";
    case Folder::Builds:            return "builds-v1";
    case Folder::BuildWork:         return "builds-v1/work";
    case Folder::BuildLogs:         return "builds-v1/logs";
    case Folder::BuildHistory:      return "builds-v1/history";
    case Folder::SourceListings:    return "builds-v1/listings";
    case Folder::Ccache:            return "builds-v1/ccache";
    case Folder::Sccache:           return "builds-v1/sccache";
    case Folder::BazelDownloads:    return "builds-v1/bazel-downloads";
    case Folder::SdkHashes:         return "builds-v1/sdk-hashes";
    case Folder::Images:            return "builds-v1/images";
    case Folder::ImageManifests:    return "builds-v1/images/manifests";
    case Folder::Toolchains:        return "toolchains-v1";
    case Folder::CondaPackages:     return "toolchains-v1/conda";
    case Folder::CondaSolutions:    return "toolchains-v1/solved";
    case Folder::CompilerProbes:    return "toolchains-v1/probed";
    case Folder::Pythons:           return "pythons";
    case Folder::Uv:                return "uv";
    case Folder::Index:             return "index";
    case Folder::Scratch:           return "tmp";
    case Folder::Facts:             return "facts-v1";
    case Folder::Incompatibilities: return "misfits-v1";
    case Folder::OutputDigests:     return "written-v1";
  }
  // clang-format on
  throw std::logic_error("a cache folder has no path");
}

std::string_view path_of(BucketName bucket) {
  // clang-format off
  switch (bucket) {
    case BucketName::Wheels:      return "store-v1/wheels";
    case BucketName::Outlines:    return "store-v1/outlines-v1";
    case BucketName::Files:       return "store-v1/files";
    case BucketName::Sources:     return "builds-v1/sources";
    case BucketName::Artifacts:   return "builds-v1/products";
    case BucketName::Metadata:    return "builds-v1/metadata";
    case BucketName::Sdks:        return "builds-v1/sdks";
    case BucketName::Bundled:     return "builds-v1/bundled";
    case BucketName::Tasks:       return "builds-v1/tasks";
    case BucketName::ImageBlobs:  return "builds-v1/images/blobs";
    case BucketName::ImageLayers: return "builds-v1/images/layers";
  }
  // clang-format on
  throw std::logic_error("a cache bucket has no path");
}

std::string_view kind_of(BucketName bucket) {
  const std::string_view path = path_of(bucket);
  return path.substr(path.find('/') + 1);
}

}  // namespace sw::cache
