#pragma once

#include <array>
#include <string_view>

// Every name that the cache has on disk. docs/cache.md says what each folder holds.

namespace sw::cache {

enum class Folder {
  Store,
  Downloads,  // in progress
  DownloadHashes,
  Environments,

  Builds,
  BuildWork,
  BuildLogs,
  BuildHistory,
  SourceListings,
  Ccache,
  Sccache,
  BazelDownloads,
  SdkHashes,
  Images,
  ImageManifests,

  Toolchains,
  CondaPackages,
  CondaSolutions,
  CompilerProbes,
  Pythons,  // Environments run on these, so they are never pruned.

  Uv,
  Index,
  Scratch,
  Facts,
  Incompatibilities,
  OutputDigests,  // They protect the user's files, so they are never pruned.
};

// A bucket is a folder of entries, each under a key.
enum class BucketName {
  Wheels,
  Outlines,  // what a check reads of each wheel
  Files,
  Sources,
  Artifacts,
  Metadata,
  Sdks,
  Bundled,
  Tasks,
  ImageBlobs,
  ImageLayers,
};

inline constexpr std::array kBuckets = {
    BucketName::Wheels,    BucketName::Outlines,   BucketName::Files,      BucketName::Sources,
    BucketName::Artifacts, BucketName::Metadata,   BucketName::Sdks,       BucketName::Bundled,
    BucketName::Tasks,     BucketName::ImageBlobs, BucketName::ImageLayers};

// The top folders that we tag, and that `cache prune --all` empties.
inline constexpr std::array kTaggedFolders = {
    Folder::Uv,      Folder::Index,  Folder::Incompatibilities, Folder::Facts,
    Folder::Scratch, Folder::Builds, Folder::Toolchains,        Folder::Store};
inline constexpr std::string_view kTagName = "CACHEDIR.TAG";

// These are relative to the cache's root.
std::string_view path_of(Folder folder);
std::string_view path_of(BucketName bucket);
// What a bucket is called in the team cache and in `cache verify`: its path below its top folder.
std::string_view kind_of(BucketName bucket);

}  // namespace sw::cache
