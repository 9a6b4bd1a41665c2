#include "workflow/remote.hpp"

#include "store/team_cache.hpp"
#include "workflow/masked_urls.hpp"

namespace sw {

Remote Remote::open(const SourceOptions& options, const std::filesystem::path& python,
                    const std::vector<Requirement>& requirements) {
  IndexSettings settings = IndexSettings::gather(options.indexes, options.offline);
  std::vector<Url> named;
  for (const auto& requirement : requirements) {
    if (contains(requirement.url, "://")) {
      const Url& url = named.emplace_back(
          Url::parse(requirement.url.substr(requirement.url.starts_with("git+") ? 4 : 0)));
      if (url.with_credentials() != url.address()) {
        settings.network.logins.push_back(url);
      }
    }
  }
  settings.network.unmask = url_unmasker(settings, std::move(named));
  const Http http(settings.network);
  if (!options.team.location.empty() && *options.open_team == nullptr) {
    *options.open_team = std::make_shared<TeamCache>(options.team, http, options.cache_dir);
  }
  return {http, Uv(settings, options.cache_dir, python), *options.open_team};
}

}  // namespace sw
