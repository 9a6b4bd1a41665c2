#include "index/network_clients.hpp"

#include <fmt/format.h>

#include "index/configured_index.hpp"
#include "index/masked_urls.hpp"
#include "project/uv_indexes.hpp"
#include "util/stopwatch.hpp"

namespace sw::index {
namespace {

// Of a repository, without `git+` and the revision.
Url address_of_requirement(const std::string& url) {
  if (!url.starts_with("git+")) {
    return Url::parse(url);
  }
  const std::string address = url.substr(4);
  return Url::parse(
      address.substr(0, address.find('@', address.find('/', address.find("://") + 3))));
}

project::IndexChoice with_ties_of_projects(project::IndexChoice choice,
                                           const std::vector<python::Requirement>& requirements) {
  for (const auto& requirement : requirements) {
    const auto folder = requirement.local_path();
    if (std::error_code absent; folder && fs::exists(*folder / "pyproject.toml", absent)) {
      choice.add_weaker(
          {.ties = project::read_uv_ties(*folder / "pyproject.toml", {.extras = requirement.extras})
                       .ties});
    }
  }
  return choice;
}

Uv::RunProcess reporting_runs_to(Reporter& reporter) {
  return [&reporter](const Command& command) {
    const Stopwatch running;
    ProcessResult result = run_process(command);
    reporter.detail(fmt::format("Ran uv in {} (exit {}): {}", running.text(), result.status,
                                command_text(command.arguments)));
    return result;
  };
}

}  // namespace

NetworkClients NetworkClients::open(const SourceOptions& options, Reporter& reporter,
                                    const std::filesystem::path& python,
                                    const std::vector<python::Requirement>& requirements) {
  options.cache.close_private_folders();
  IndexSettings settings = IndexSettings::gather(
      options.indexes, options.offline,
      with_ties_of_projects(options.project_indexes, requirements), options.uv_tables);
  settings.vendors = options.vendors;
  std::vector<Url> named;
  for (const auto& requirement : requirements) {
    if (contains(requirement.url, "://")) {
      const Url& url = named.emplace_back(address_of_requirement(requirement.url));
      if (url.has_credentials()) {
        settings.network.credentials.push_back(url);
      }
    }
  }
  settings.network.unmask = url_unmasker(settings, std::move(named));
  Uv uv(settings, options.cache, python, reporting_runs_to(reporter));
  const auto pages = std::make_shared<PageCache>(net::Http(settings.network), options.cache);
  const auto router = std::make_shared<IndexRouter>(uv, pages);
  uv.use_ties(router);
  settings.network.find_copy = [router](const net::Artifact& file) {
    return router->find_copy(file);
  };
  return {net::Http(settings.network), uv, router, std::make_shared<ConfiguredIndex>(uv, pages),
          std::make_shared<PublishedWheels>(settings.network, options.cache)};
}

}  // namespace sw::index
