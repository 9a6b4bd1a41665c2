#include "install/session.hpp"

#include "cache/team/team_cache.hpp"

namespace sw::install {

struct Session::Services {
  Services(std::shared_ptr<const project::Project> whole, index::SourceOptions settings,
           FindingReporter& output)
      : project(std::move(whole)),
        sources(std::move(settings)),
        reporter(output),
        host(project->catalog, sources.cache.facts()) {}

  std::shared_ptr<const project::Project> project;  // as the command found it
  index::SourceOptions sources;
  FindingReporter& reporter;
  host::LocalHost host;
  std::optional<net::Http> http;
  std::optional<cache::TeamCache> team_cache;
};

Session::Session(std::shared_ptr<const project::Project> project, index::SourceOptions sources,
                 FindingReporter& reporter)
    : project_(std::move(project)),
      services_(std::make_shared<Services>(project_, std::move(sources), reporter)) {}

Session Session::with_project(project::Project project) const {
  Session other = *this;
  other.project_ = std::make_shared<project::Project>(std::move(project));
  return other;
}

const index::SourceOptions& Session::sources() const {
  return services_->sources;
}

FindingReporter& Session::reporter() const {
  return services_->reporter;
}

const host::Host& Session::host() const {
  return services_->host;
}

const net::Http& Session::http() const {
  if (!services_->http) {
    const auto with_credentials = services_->project->with_source_urls({});
    services_->http.emplace(
        index::NetworkClients::open(sources(), reporter(), {}, with_credentials).http);
  }
  return *services_->http;
}

cache::TeamCache* Session::team_cache() const {
  if (sources().team.location.empty()) {
    return nullptr;
  }
  if (!services_->team_cache) {
    services_->team_cache.emplace(sources().team, http(), cache().facts());
  }
  return &*services_->team_cache;
}

target::TargetSpec Session::choose_target(const TargetOptions& options,
                                          const std::optional<target::TargetSpec>& recorded) const {
  return install::choose_target(options, project(), host(), recorded);
}

ResolvedTarget Session::resolve_target(const target::TargetSpec& spec,
                                       const PythonRequest& request) const {
  ResolvedTarget resolved = install::resolve_target(spec, request, host());
  announce_target(resolved.target.spec(), reporter());
  return resolved;
}

}  // namespace sw::install
