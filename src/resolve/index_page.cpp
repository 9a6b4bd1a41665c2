#include "resolve/index_page.hpp"

#include <map>

#include "base/json.hpp"
#include "base/text.hpp"

namespace sw {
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

std::vector<IndexFile> parse_html_page(std::string_view html, const Url& page) {
  std::vector<IndexFile> files;
  for (auto at = html.find('<'); at != std::string_view::npos; at = html.find('<')) {
    html.remove_prefix(at + 1);
    if (to_lower(trim(html.substr(0, 2))) != "a") {
      continue;
    }
    auto attributes = take_attributes(html);
    if (attributes["href"].empty() || attributes["href"].starts_with('#')) {
      continue;
    }
    const Url url = page.resolve(attributes["href"]);
    IndexFile file{.artifact = {.file_name = url.file_name(), .url = url},
                   .requires_python = attributes["data-requires-python"],
                   .yanked = attributes.contains("data-yanked")};
    if (const Strings hash = split(url.fragment(), '='); hash.size() == 2) {
      file.artifact.hashes[hash[0]] = to_lower(hash[1]);
    }
    files.push_back(file);
  }
  return files;
}

std::vector<IndexFile> parse_json_page(std::string_view body, const Url& page) {
  std::vector<IndexFile> files;
  for (const auto& entry : parse_json(body, page.display()).value("files", Json::array())) {
    IndexFile file{.artifact = {.file_name = entry.value("filename", ""),
                                .url = page.resolve(entry.value("url", ""))}};
    const Json hashes = entry.value("hashes", Json::object());
    for (const auto& [algorithm, digest] : hashes.items()) {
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
    files.push_back(file);
  }
  return files;
}

}  // namespace

std::vector<IndexFile> parse_index_page(std::string_view body, const Url& page) {
  return trim(body).starts_with('{') ? parse_json_page(body, page) : parse_html_page(body, page);
}

}  // namespace sw
