#include "index/page_cache.hpp"

#include <algorithm>

#include "index/page.hpp"
#include "index/wheel_metadata.hpp"
#include "util/fs/files.hpp"
#include "util/hash.hpp"
#include "util/json.hpp"
#include "util/secrets.hpp"

namespace sw::index {
namespace {

PackageIndex::Page read_local_page(const fs::path& path) {
  const fs::path page = fs::is_directory(path) ? path / "index.html" : path;
  if (fs::exists(page)) {
    return {kPageFound, parse_index_page(read_file(page), Url::of_file(page))};
  }
  std::vector<IndexFile> files;
  for (const auto& file : list_folder(path)) {
    files.push_back({{file.filename(), Url::of_file(file)}});
  }
  return {fs::exists(path) ? kPageFound : kPageAbsent, std::move(files)};
}

// Pages are kept only so that --offline can see what was seen last.
PackageIndex::Page read_index_page(const Url& url, const net::Http& http, const fs::path& cache) {
  if (const auto path = url.local_path()) {
    return read_local_page(*path);
  }
  const fs::path saved = cache / "pages-v1" / sha256_hex(url.address());
  const Json page =
      http.settings().offline ? try_parse_json(try_read_file(saved).value_or("")) : Json();
  if (page.is_object()) {
    return {page.at("status").get<long>(),
            parse_index_page(page.value("body", ""), Url::parse(page.value("url", "")))};
  }
  const net::Page fetched = http.get(url, kIndexPageTypes);
  const std::string body = fetched.status == kPageFound ? fetched.body : "";
  std::vector<IndexFile> listed = parse_index_page(body, fetched.url);
  if (fetched.status == kPageFound || fetched.status == kPageAbsent) {
    replace_file(saved, format_json({{"status", fetched.status},
                                     {"url", mask_secrets_in_urls(fetched.url.display())},
                                     {"body", masked_index_page(listed).value_or(body)}}));
  }
  return {fetched.status, std::move(listed)};
}

std::optional<python::Metadata> read_index_metadata(const net::Artifact& wheel,
                                                    const net::Http& http, const fs::path& cache) {
  const fs::path saved = cache / "metadata-v1" /
                         sha256_hex(wheel.sha256() + mask_secrets_in_urls(wheel.url.address()));
  const bool is_remote = !wheel.url.local_path();
  auto text = is_remote ? try_read_file(saved) : std::nullopt;
  if (!text && !(is_remote && http.settings().offline)) {
    text = read_wheel_metadata(wheel, http);
    if (text && is_remote) {
      replace_file(saved, text->substr(0, text->find("\n\n")));
    }
  }
  try {
    return text ? std::optional(python::Metadata::parse(*text, wheel.file_name)) : std::nullopt;
  } catch (const Error&) {
    return std::nullopt;  // uv passes over such a release too
  }
}

}  // namespace

template <typename Value, typename Fetch>
const Value& PageCache::fetch_once(std::map<std::string, Slot<Value>>& known,
                                   const std::string& key, Fetch fetch) {
  std::unique_lock looking(mutex_);
  Slot<Value>& slot = known[key];
  looking.unlock();
  const std::lock_guard fetching(slot.mutex);
  if (!slot.value) {
    slot.value.emplace(fetch(cache_.private_folder(cache::Folder::Index)));
  }
  return *slot.value;
}

const PackageIndex::Page& PageCache::page(const Url& url) {
  return fetch_once(pages_, url.with_credentials(),
                    [&](const fs::path& folder) { return read_index_page(url, http_, folder); });
}

const std::optional<python::Metadata>& PageCache::metadata(const net::Artifact& wheel) {
  return fetch_once(metadata_, wheel.url.address(), [&](const fs::path& folder) {
    return read_index_metadata(wheel, http_, folder);
  });
}

bool PageCache::has_metadata(const net::Artifact& wheel) {
  const std::lock_guard looking(mutex_);
  return metadata_.contains(wheel.url.address());
}

}  // namespace sw::index
