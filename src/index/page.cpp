#include "index/page.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <map>

#include "util/error.hpp"
#include "util/json.hpp"
#include "util/secrets.hpp"
#include "util/text.hpp"

namespace sw::index {
namespace {

std::string decode_entities(std::string text) {
  static const std::vector<std::pair<std::string, std::string>> entities = {
      {"&lt;", "<"},  {"&gt;", ">"},   {"&quot;", "\""}, {"&#43;", "+"},
      {"&#61;", "="}, {"&#x3D;", "="}, {"&amp;", "&"}};
  for (const auto& [entity, character] : entities) {
    text = replace_all(text, entity, character);
  }
  return text;
}

// Takes the attributes of a tag, up to its `>`, from the front of `html`.
std::map<std::string, std::string> take_attributes(std::string_view& html) {
  const auto take_until = [&](std::string_view stops) {
    const std::string_view part = html.substr(0, html.find_first_of(stops));
    html.remove_prefix(part.size());
    return part;
  };
  std::map<std::string, std::string> attributes;
  for (html = trim(html); !html.empty() && html.front() != '>'; html = trim(html)) {
    std::string& value = attributes[to_lower(take_until("= \t\r\n>"))];
    if (!html.starts_with('=')) {
      continue;
    }
    const std::string_view quote = html.substr(1, 1);
    const bool quoted = quote == "\"" || quote == "'";
    html.remove_prefix(quoted ? 2 : 1);
    value = decode_entities(std::string(take_until(quoted ? quote : " \t\r\n>")));
    html.remove_prefix(quoted && !html.empty() ? 1 : 0);
  }
  return attributes;
}

// Pages also link to mail addresses, scripts and whatever else.
std::optional<Url> try_resolve_link(const Url& page, const std::string& link) {
  try {
    return page.resolve(link);
  } catch (const Error&) {
    return std::nullopt;
  }
}

// Names and hashes become paths in the cache.
bool is_unsafe_listing(const IndexFile& file) {
  return contains(file.artifact.file_name, "/") ||
         std::ranges::any_of(file.artifact.hashes, [](const auto& hash) {
           return std::strspn(hash.second.c_str(), "0123456789abcdef") != hash.second.size();
         });
}

std::vector<IndexFile> parse_html_page(std::string_view html, const Url& page) {
  std::vector<IndexFile> files;
  for (auto at = html.find('<'); at != std::string_view::npos; at = html.find('<')) {
    html.remove_prefix(at + 1);
    if (to_lower(trim(html.substr(0, 2))) != "a") {
      continue;
    }
    auto attributes = take_attributes(html);
    const std::string& link = attributes["href"];
    const auto url =
        link.empty() || link.starts_with('#') ? std::nullopt : try_resolve_link(page, link);
    if (!url) {
      continue;
    }
    IndexFile file{.artifact = {.file_name = url->file_name(), .url = *url},
                   .requires_python = attributes["data-requires-python"],
                   .yanked = attributes.contains("data-yanked"),
                   .has_metadata_file = attributes.contains("data-core-metadata") ||
                                        attributes.contains("data-dist-info-metadata"),
                   .upload_time = attributes["data-upload-time"]};
    if (const Strings hash = split(url->fragment(), '='); hash.size() == 2 && hash[0] != "egg") {
      file.artifact.hashes[hash[0]] = to_lower(hash[1]);
    }
    files.push_back(std::move(file));
  }
  return files;
}

// Only its inline links count, each of which is [TEXT](ADDRESS).
std::vector<IndexFile> parse_markdown_page(std::string_view text, const Url& page) {
  std::vector<IndexFile> files;
  for (auto at = text.find("]("); at != std::string_view::npos; at = text.find("](")) {
    text.remove_prefix(at + 2);
    const std::string link(text.substr(0, text.find_first_of(") \t\r\n")));
    text.remove_prefix(link.size());
    if (const auto url = link.ends_with(".whl") ? try_resolve_link(page, link) : std::nullopt) {
      files.push_back({.artifact = {.file_name = url->file_name(), .url = *url}});
    }
  }
  return files;
}

std::vector<IndexFile> parse_json_page(std::string_view body, const Url& page) {
  std::vector<IndexFile> files;
  Json document = parse_json(body, page.display());
  files.reserve(document["files"].size());
  for (auto& entry : document["files"]) {
    IndexFile file{.artifact = {.file_name = entry.value("filename", ""),
                                .url = page.resolve(entry.value("url", ""))}};
    for (const auto& [algorithm, digest] : entry["hashes"].items()) {
      file.artifact.hashes[algorithm] = to_lower(digest.get<std::string>());
    }
    if (const Json size = entry.value("size", Json()); size.is_number_unsigned()) {
      file.artifact.size = size.get<std::uint64_t>();
    }
    if (const Json python = entry.value("requires-python", Json()); python.is_string()) {
      file.requires_python = python;
    }
    const Json yanked = entry.value("yanked", Json());
    file.yanked = yanked.is_string() || yanked == true;
    const Json& metadata =
        entry[entry.contains("core-metadata") ? "core-metadata" : "dist-info-metadata"];
    file.has_metadata_file = metadata.is_object() || metadata == true;
    if (const Json time = entry.value("upload-time", Json()); time.is_string()) {
      file.upload_time = time;
    }
    files.push_back(std::move(file));
  }
  return files;
}

}  // namespace

std::vector<IndexFile> parse_index_page(std::string_view body, const Url& page) {
  try {
    std::vector<IndexFile> files;
    if (trim(body).starts_with('{')) {
      files = parse_json_page(body, page);
    } else if (page.file_name().ends_with(".md")) {
      files = parse_markdown_page(body, page);
    } else {
      files = parse_html_page(body, page);
    }
    std::erase_if(files, is_unsafe_listing);
    return files;
  } catch (const Json::exception& cause) {
    throw bad_input(fmt::format("{} is not a page of an index: {}", page.display(), cause.what()),
                    "check the index's address");
  }
}

std::optional<std::string> masked_index_page(const std::vector<IndexFile>& files) {
  const auto masked = [](const IndexFile& file) {
    return mask_secrets_in_urls(file.artifact.url.address());
  };
  if (std::ranges::all_of(
          files, [&](const auto& file) { return masked(file) == file.artifact.url.address(); })) {
    return std::nullopt;
  }
  Json entries;
  for (const auto& file : files) {
    entries.push_back({{"filename", file.artifact.file_name},
                       {"url", masked(file)},
                       {"hashes", file.artifact.hashes},
                       {"size", file.artifact.size ? Json(*file.artifact.size) : Json()},
                       {"requires-python", file.requires_python},
                       {"yanked", file.yanked}});
  }
  return format_json({{"files", entries}});
}

}  // namespace sw::index
