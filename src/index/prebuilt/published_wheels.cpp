#include "index/prebuilt/published_wheels.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "index/listings.hpp"
#include "net/retry.hpp"
#include "project/sdk.hpp"
#include "util/ranges.hpp"
#include "util/workers.hpp"

namespace sw::index {
namespace {

using PublisherLayout = catalog::Publisher::Layout;

// A firewall that drops packets would otherwise hold a build up for minutes.
net::NetworkSettings with_one_retry(net::NetworkSettings settings) {
  settings.retries = std::min(settings.retries, 1);
  return settings;
}

Error unexpected_status(const Url& url, long status) {
  return net::fetch_fault(url, {.url = url, .head = net::ResponseHead{.status = status}});
}

// Gives each address once for each value, if it has the placeholder.
Strings with_each(const Strings& addresses, const std::string& placeholder, const Strings& values) {
  Strings filled;
  for (const auto& address : addresses) {
    for (const auto& value : values) {
      add_once(filled, replace_all(address, placeholder, value));
    }
  }
  return filled;
}

Strings addresses_for(const catalog::Publisher& publisher, const WheelQuery& query) {
  const std::string python =
      fmt::format("cp{}{}", query.platform.python.major(), query.platform.python.minor());
  Strings addresses = {publisher.address};
  for (const auto& [placeholder, values] : std::map<std::string, Strings>{
           {"{variant}", query.variants},
           {"{torch}", {query.torch.version.truncated(2).text()}},
           {"{cxx11_abi}", {query.torch.cxx11_abi.value_or(true) ? "TRUE" : "FALSE"}},
           {"{python}",
            {fmt::format("{0}-{0}{1}", python, query.platform.free_threaded ? "t" : "")}},
           {"{arch}", {query.platform.arch}}}) {
    addresses = with_each(addresses, placeholder, values);
  }
  return addresses;
}

std::vector<net::Artifact> possible_files(const catalog::Publisher& publisher,
                                          const WheelQuery& query) {
  std::vector<net::Artifact> files;
  for (const python::Version& release : query.releases) {
    const auto* stated = find_where(publisher.cuda_labels,
                                    [&](const auto& each) { return each.first.admits(release); });
    const std::string major = query.torch.cuda ? std::to_string(query.torch.cuda->major()) : "";
    for (const auto& address :
         with_each(with_each(addresses_for(publisher, query), "{version}", {release.text()}),
                   "{cuda}", stated != nullptr ? stated->second : Strings{major})) {
      const Url url = Url::parse(address);
      files.push_back({url.file_name(), url});
    }
  }
  return files;
}

std::vector<PublishedWheel> fitting_wheels(const std::vector<net::Artifact>& files,
                                           const catalog::Publisher& publisher,
                                           const WheelQuery& query) {
  using Rank = std::tuple<python::Version, BuildLabel::Rank, python::WheelRank>;
  // Then the address says what the file's name does not.
  const bool needs_no_label = contains(publisher.address, "{torch}");
  std::multimap<Rank, PublishedWheel, std::greater<>> ranked;
  for (const auto& file : files) {
    const auto wheel = python::WheelName::try_parse(file.file_name);
    if (!wheel || wheel->name != query.package) {
      continue;
    }
    const auto label = BuildLabel::try_parse(wheel->version.local());
    auto by_label = label ? label->rank_for(query.torch) : std::nullopt;
    if (needs_no_label && wheel->version.local().empty()) {
      by_label.emplace();
    }
    if (const auto by_tags = wheel->rank_on(query.platform); by_tags && by_label) {
      ranked.emplace(Rank(wheel->version.without_local(), *by_label, *by_tags),
                     PublishedWheel{wheel->version, file});
    }
  }
  return transformed(ranked, [](const auto& each) { return each.second; });
}

}  // namespace

PublishedWheels::PublishedWheels(net::NetworkSettings settings, const cache::Cache& cache)
    : http_(with_one_retry(std::move(settings))), pages_(http_, cache) {}

const std::optional<python::Metadata>& PublishedWheels::metadata(const net::Artifact& wheel) {
  // With no hash, the cache has it under the same key before and after the wheel is locked.
  return pages_.metadata({wheel.file_name, wheel.url});
}

PublisherListing PublishedWheels::listing(const catalog::Publisher& publisher,
                                          const WheelQuery& query) {
  PublisherListing found;
  for (const auto& address : addresses_for(publisher, query)) {
    const Url url = publisher.layout == PublisherLayout::Index
                        ? project::url_in_folder(Url::parse(address), query.package + "/")
                        : Url::parse(address);
    const auto& [status, listed] = pages_.page(url);
    // Storage buckets answer 403 for what they lack.
    if (status != kPageFound && status != kPageAbsent && status != kPageForbidden) {
      throw unexpected_status(url, status);
    }
    found.pages.push_back(url);
    found.has_page = found.has_page || status == kPageFound;
    for (const IndexFile& file : listed) {
      if (!file.yanked) {
        found.files.push_back(file.artifact);
      }
    }
  }
  return found;
}

bool PublishedWheels::exists(const net::Artifact& file) {
  // A longer answer is no error page, but the file itself from a server without ranges.
  constexpr std::uint64_t kLongestAnswer = std::uint64_t{1} << 20;
  if (const auto path = file.url.local_path()) {
    return std::filesystem::exists(*path);
  }
  if (http_.settings().offline) {
    return metadata(file).has_value();
  }
  if (const std::lock_guard looking(mutex_); probed_.contains(file.url.address())) {
    return probed_.at(file.url.address());
  }
  const auto page = http_.get_range(file.url, "0-0", kLongestAnswer);
  const bool is_there = !page || page->status < 300;
  if (!is_there && page->status != kPageAbsent) {
    throw unexpected_status(file.url, page->status);
  }
  const std::lock_guard noting(mutex_);
  return probed_[file.url.address()] = is_there;
}

std::vector<PublishedWheel> PublishedWheels::find(const catalog::Publisher& publisher,
                                                  const WheelQuery& query) {
  if (const std::lock_guard looking(mutex_); outages_.contains(publisher.name)) {
    throw Error(outages_.at(publisher.name));
  }
  try {
    if (publisher.layout != PublisherLayout::File) {
      return fitting_wheels(listing(publisher, query).files, publisher, query);
    }
    std::vector<PublishedWheel> wheels =
        fitting_wheels(possible_files(publisher, query), publisher, query);
    std::vector<std::optional<PublishedWheel>> found(wheels.size());
    const auto probe = [&](std::size_t i) {
      found[i] = exists(wheels[i].file) ? std::optional(wheels[i]) : std::nullopt;
    };
    parallel_for(wheels.size(), probe, kIndexLookups);
    wheels.clear();
    for (auto& wheel : found) {
      if (wheel) {
        wheels.push_back(std::move(*wheel));
      }
    }
    return wheels;
  } catch (const Error& cause) {
    // Offline, the cache may still have the next page.
    if (const std::lock_guard noting(mutex_); !http_.settings().offline) {
      outages_.try_emplace(publisher.name, cause);
    }
    throw;
  }
}

}  // namespace sw::index
