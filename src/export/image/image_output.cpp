#include "export/image/image_output.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <atomic>

#include "archive/tar_file.hpp"
#include "util/error.hpp"
#include "util/fs/disk.hpp"
#include "util/fs/file_lock.hpp"
#include "util/workers.hpp"

namespace sw::exports {
namespace {

constexpr std::string_view kLayoutMark = R"({"imageLayoutVersion":"1.0.0"})";
constexpr unsigned kLayersPushedAtOnce = 4;

std::string path_of_blob(const net::Blob& blob) {
  return "blobs/" + replace_all(blob.digest, ":", "/");
}

Json index_of(const Json& entries) {
  return {{"schemaVersion", 2}, {"mediaType", net::kOciIndexType}, {"manifests", entries}};
}

Json read_layout_document(const fs::path& layout, const Json& descriptor) {
  const Json digest = descriptor.is_object() ? descriptor.value("digest", Json()) : Json();
  if (!digest.is_string() || !net::is_oci_digest(digest.get<std::string>())) {
    return {};
  }
  return try_parse_json(try_read_file(layout / path_of_blob({digest})).value_or(""));
}

// A tool that changes an image adds a step to its history.
bool is_image_of_ours(const fs::path& layout, const Json& entry) {
  const Json manifest = read_layout_document(layout, entry);
  const Json config =
      manifest.contains("config") ? read_layout_document(layout, manifest.at("config")) : Json();
  const Json history = config.contains("history") ? config.at("history") : Json();
  return history.is_array() && !history.empty() && history.back().contains("created_by") &&
         history.back().at("created_by").dump().starts_with("\"stackwright: ");
}

// A base may have the same layer twice.
std::vector<ImageLayer> distinct_layers(const SealedImage& image) {
  std::vector<ImageLayer> layers;
  for (const auto& layer : image.layers) {
    if (std::ranges::none_of(
            layers, [&](const auto& each) { return each.blob.digest == layer.blob.digest; })) {
      layers.push_back(layer);
    }
  }
  return layers;
}

}  // namespace

ImageOutput::ImageOutput(const fs::path& path, std::string name, OutputFile::Options options)
    : path_(absolute_path(path)), options_(std::move(options)) {
  // A bare word is a layout's tag, and to Docker it is a name.
  const bool is_bare = name.find_first_of(":/@") == std::string::npos;
  reference_ = net::ImageReference::parse(is_bare && !is_archive() ? "stack:" + name : name);
  tag_ = is_bare ? std::move(name) : reference_.version();
  if (!reference_.digest.empty()) {
    throw bad_input("an image cannot be given a digest", "name it NAME:TAG");
  }
  reference_.tag = reference_.version();
  const std::string shown = display_path(path_);
  if (matches_any_glob({"*.tar.*", "*.tgz"}, path_.filename())) {
    throw bad_input(fmt::format("{} would not be compressed, since its layers are", shown),
                    "end the name in .tar");
  }
  if (!fs::exists(path_)) {
    return;
  }
  if (is_archive() ? !fs::is_regular_file(path_) : !fs::is_directory(path_)) {
    throw bad_input(fmt::format("{} is not a {}", shown, is_archive() ? "file" : "folder"),
                    "a name that ends in .tar gets an archive, and any other a folder");
  }
  if (!is_archive() && !fs::exists(path_ / "oci-layout") && !list_folder(path_).empty()) {
    throw bad_input(fmt::format("{} holds files, and is not an OCI layout", shown),
                    "name a new folder, or a file that ends in .tar");
  }
  if (is_archive()) {
    OutputFile(path_, options_).require_replaceable();
  } else {
    require_tag_replaceable(read_index());
  }
}

bool ImageOutput::has_our_tag(const Json& entry) const {
  const Json::json_pointer tag("/annotations/" + kRefNameAnnotation);
  return entry.contains(tag) && entry.at(tag) == tag_;
}

void ImageOutput::require_tag_replaceable(const Json& index) const {
  for (const auto& entry : index.at("manifests")) {
    if (!options_.force && has_our_tag(entry) && !is_image_of_ours(path_, entry)) {
      throw bad_input(
          fmt::format(
              "{} has an image `{}` that stackwright did not make, or that was changed since",
              display_path(path_), tag_),
          "choose another --tag, or pass --force to overwrite this one");
    }
  }
}

Json ImageOutput::index_entry(const SealedImage& image) const {
  Json entry = blob_descriptor(net::kOciManifestType, net::Blob::of_bytes(image.manifest));
  const Json config = Json::parse(image.config);
  entry["platform"] = {{"architecture", config.at("architecture")}, {"os", "linux"}};
  entry["annotations"][kRefNameAnnotation] = tag_;
  if (is_archive()) {
    entry["annotations"][kFullNameAnnotation] = reference_.text();
  }
  return entry;
}

Json ImageOutput::read_index() const {
  const fs::path file = path_ / "index.json";
  Json index =
      fs::exists(file) ? parse_json(read_file(file), display_path(file)) : index_of(Json::array());
  if (!index.is_object() || !(index["manifests"].is_array() || index["manifests"].is_null())) {
    throw bad_input(fmt::format("{} is not an OCI index", display_path(file)), "name a new folder");
  }
  return index;
}

void ImageOutput::write_archive(const SealedImage& image) const {
  Json docker = {{"Config", path_of_blob(net::Blob::of_bytes(image.config))},
                 {"RepoTags", {reference_.text()}}};
  for (const auto& layer : image.layers) {
    docker["Layers"].push_back(path_of_blob(layer.blob));
  }
  using enum TreeFile::Kind;
  std::vector<archive::TarMember> members = {
      {"oci-layout", File, {}, std::string(kLayoutMark)},
      {"index.json", File, {}, index_of(Json::array({index_entry(image)})).dump()},
      // What `docker load` reads, unless it keeps its images in containerd.
      {"manifest.json", File, {}, Json::array({docker}).dump()},
      {"blobs", EmptyFolder},
      {"blobs/sha256", EmptyFolder}};
  for (const auto* document : {&image.manifest, &image.config}) {
    members.push_back({path_of_blob(net::Blob::of_bytes(*document)), File, {}, *document});
  }
  for (const auto& layer : distinct_layers(image)) {
    members.push_back({path_of_blob(layer.blob), File, layer.file});
  }
  archive::write_tar_file(members, OutputFile(path_, options_));
}

void ImageOutput::write_layout(const SealedImage& image) const {
  // First, so that an export that is killed leaves a folder that the next one accepts.
  if (!fs::exists(path_ / "oci-layout")) {
    write_file(path_ / "oci-layout", kLayoutMark);
  }
  const TempDir scratch(path_);
  for (const auto& layer : distinct_layers(image)) {
    const fs::path place = path_ / path_of_blob(layer.blob);
    if (!fs::exists(place) || net::Blob::of_file(place).digest != layer.blob.digest) {
      const fs::path copy = scratch.path() / "blob";
      copy_content(File(layer.file, O_RDONLY), File(copy, O_WRONLY | O_CREAT | O_EXCL));
      make_folders(place.parent_path());
      rename_path(copy, place);
    }
  }
  for (const auto* document : {&image.config, &image.manifest}) {
    replace_file(path_ / path_of_blob(net::Blob::of_bytes(*document)), *document);
  }
  const auto lock = FileLock::if_present(path_ / "oci-layout", FileLock::Mode::Exclusive, [] {});
  Json index = read_index();
  Json entries = Json::array();
  require_tag_replaceable(index);
  for (const auto& entry : index["manifests"]) {
    if (!has_our_tag(entry)) {
      entries.push_back(entry);
    }
  }
  entries.push_back(index_entry(image));
  index["manifests"] = entries;
  replace_file(path_ / "index.json", index.dump());
}

void ImageOutput::write(const SealedImage& image) const {
  if (is_archive()) {
    write_archive(image);
  } else {
    write_layout(image);
  }
}

std::uint64_t push_image(const SealedImage& image, const net::ImageReference& reference,
                         const net::Http& http, Reporter& reporter) {
  const net::Registry registry(http, reference, net::Registry::Access::Push);
  const std::vector<ImageLayer> layers = distinct_layers(image);
  std::atomic<std::uint64_t> sent = 0;
  const auto upload = [&](std::size_t index) {
    const net::Blob& blob = layers[index].blob;
    const auto activity = reporter.begin_activity(
        fmt::format("Pushing {:.19} ({})", blob.digest, human_size(blob.size)));
    sent += registry.upload_blob(blob, layers[index].file) ? blob.size : 0;
  };
  parallel_for(layers.size(), upload, kLayersPushedAtOnce);
  sent += registry.write_blob(net::Blob::of_bytes(image.config), image.config) ? image.config.size()
                                                                               : 0;
  registry.put_manifest(reference.version(), net::kOciManifestType, image.manifest);
  return sent;
}

}  // namespace sw::exports
