#include "index/masked_urls.hpp"

#include <fmt/format.h>

#include <map>
#include <memory>
#include <mutex>

#include "index/listings.hpp"
#include "index/page.hpp"
#include "net/http.hpp"
#include "project/sdk.hpp"
#include "util/secrets.hpp"
#include "util/url_variables.hpp"

namespace sw::index {
namespace {

std::string query_of(const Url& url) {
  return url.address().substr(url.display().size());
}

// If `named` is that file, or a folder above it such as a mirror.
std::optional<Url> unmask_from(const Url& masked, const Url& named) {
  Strings parts = split_words(masked.display(), "/");
  const Strings known = split_words(named.display(), "/");
  if (masked.origin() != named.origin() || known.size() > parts.size()) {
    return std::nullopt;
  }
  for (std::size_t index = 0; index < known.size(); ++index) {
    if (parts[index] != known[index] && !contains(parts[index], kSecretMask)) {
      return std::nullopt;
    }
    parts[index] = known[index];
  }
  parts[0] += "/";
  const std::string address =
      join(parts, "/") + query_of(contains(query_of(masked), kSecretMask) ? named : masked);
  return contains(address, kSecretMask) ? std::nullopt : std::optional(Url::parse(address));
}

class UrlUnmasker {
 public:
  UrlUnmasker(IndexSettings settings, std::vector<Url> named)
      : settings_(std::move(settings)), named_(std::move(named)), http_(settings_.network) {}

  Url unmask(const Url& masked) {
    const std::lock_guard finding(mutex_);
    if (const auto known = found_.find(masked.address()); known != found_.end()) {
      return known->second;
    }
    return found_.emplace(masked.address(), find(masked)).first->second;
  }

 private:
  std::vector<Url> pages_of(const std::string& project) const {
    std::vector<Url> pages;
    for (const project::IndexChoice* choice : {&settings_.named, &settings_.configured}) {
      for (const auto& tie : choice->ties) {
        if (tie.package == project) {
          pages.push_back(tie.is_flat ? tie.url : project::url_in_folder(tie.url, project + "/"));
        }
      }
      for (const auto& index : choice->extra_indexes) {
        pages.push_back(project::url_in_folder(index, project + "/"));
      }
      if (choice->default_index) {
        pages.push_back(project::url_in_folder(*choice->default_index, project + "/"));
      }
      pages.insert(pages.end(), choice->find_links.begin(), choice->find_links.end());
    }
    return pages;
  }

  Url find(const Url& masked) const {
    for (const auto& each : named_) {
      if (auto url = unmask_from(masked, each)) {
        require_variables_set(url->address());
        return *url;
      }
    }
    settings_.require_complete();
    for (const auto& address : pages_of(project_of_file(masked.file_name()))) {
      const net::Page page = http_.get(address, kIndexPageTypes);
      for (const auto& file : parse_index_page(page.status == 200 ? page.body : "", page.url)) {
        const Url& url = file.artifact.url;
        if (url.origin() == masked.origin() && url.file_name() == masked.file_name()) {
          return url;
        }
      }
    }
    throw bad_input(
        fmt::format("the lock omits the token in {}, and none of your indexes has that file",
                    masked.address()),
        "name its index with your token, as when the lock was made: with --index-url, or in uv's "
        "or pip's settings\nif it came from a URL of its own, list that in the manifest");
  }

  IndexSettings settings_;
  std::vector<Url> named_;
  net::Http http_;
  std::mutex mutex_;
  std::map<std::string, Url> found_;
};

}  // namespace

std::function<Url(const Url&)> url_unmasker(const IndexSettings& settings, std::vector<Url> named) {
  return [unmasker = std::make_shared<UrlUnmasker>(settings, std::move(named))](const Url& url) {
    return contains(url.address(), kSecretMask) ? unmasker->unmask(url) : url;
  };
}

}  // namespace sw::index
