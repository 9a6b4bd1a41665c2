// Builds the request that every solve of one problem starts from.
//
// Packages that are installed or fixed reach uv as stub wheels, which hold only their metadata. The
// first solve disregards the GPU. It shows which packages have to come from their vendor's index
// or be built from source, and in which order uv should settle the requests. All that goes into the
// base request, to which each SeriesSearch adds its own constraints. The problem is solved again
// only if what was learned would change the answer.

#include "resolve/problem_solver.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "archive/zip_writer.hpp"
#include "build/sdk/product.hpp"
#include "index/listings.hpp"
#include "util/hash.hpp"

namespace sw::resolve {
namespace {

python::Requirement exactly(const std::string& name, const python::Version& version) {
  return {.name = name, .specifier = python::Specifier::parse("==" + version.text())};
}

bool names_a_url(const std::vector<python::Requirement>& requirements) {
  return std::ranges::any_of(requirements, [](const auto& each) { return !each.url.empty(); });
}

void hash_if_local(net::Artifact& file) {
  if (const auto path = file.url.local_path(); path && file.sha256().empty()) {
    file.hashes["sha256"] = to_hex(hash_file(*path));
  }
}

// A lock is for one target, so it names one file for each package: the one that gets checked.
void keep_only_usable_files(project::LockedPackage& package,
                            const python::WheelPlatform& platform) {
  const net::Artifact* best = package.archive ? nullptr : package.wheel_for(platform);
  package.wheels = best != nullptr ? std::vector{*best} : std::vector<net::Artifact>();
  if (!package.wheels.empty()) {
    package.sdist.reset();
  }
  std::ranges::for_each(package.wheels, hash_if_local);
  for (auto* source : {&package.sdist, &package.archive}) {
    if (*source) {
      hash_if_local(**source);
    }
  }
}

// How many of the requests lead to each package. A frozen list asks for thousands, each of which
// reaches most of the others, so the walks follow pointers rather than look names up.
std::map<std::string, int> count_dependents(const index::Solution& solution,
                                            const std::vector<python::Requirement>& requests) {
  struct Node {
    std::vector<Node*> needs;
    const python::Requirement* last_reached_by = nullptr;
    int dependents = 0;
  };
  std::map<std::string, Node> nodes;
  for (const auto& [name, package] : solution.packages) {
    for (const auto& need : package.needs) {
      nodes[name].needs.push_back(&nodes[need]);
    }
  }
  for (const auto& request : requests) {
    for (std::vector pending = {&nodes[request.name]}; !pending.empty();) {
      const Node* parent = pending.back();
      pending.pop_back();
      for (Node* child : parent->needs) {
        if (std::exchange(child->last_reached_by, &request) != &request) {
          ++child->dependents;
          pending.push_back(child);
        }
      }
    }
  }
  std::map<std::string, int> counts;
  for (const auto& [name, node] : nodes) {
    counts[name] = node.dependents;
  }
  return counts;
}

}  // namespace

Layer layer_of(const std::string& name, const catalog::Catalog& catalog) {
  const catalog::PackageFacts* package = catalog.package(name);
  if (package == nullptr) {
    return Layer::Plain;
  }
  if (package->role == catalog::PackageFacts::Role::Library) {
    return Layer::Library;
  }
  const bool has_companions = std::ranges::any_of(
      catalog.packages(), [&](const auto& entry) { return entry.second.companion_of == name; });
  return has_companions ? Layer::FrameworkWithCompanions : Layer::Framework;
}

ProblemSolver::ProblemSolver(const Problem& problem, const SolveServices& services,
                             index::PlatformIndex& index, index::VendorIndexes& vendors,
                             Fitness& fitness)
    : problem_(problem),
      catalog_(services.catalog),
      solver_(services.solver),
      index_(index),
      vendors_(vendors),
      fitness_(fitness),
      stubs_(services.cache.private_folder(cache::Folder::Index) / "stubs-v1"),
      base_{.platform = problem.platform(),
            .requirements = problem.requests,
            .preferences = problem.preferences,
            .kept_from_builds = catalog_.extension_frameworks(),
            .without_dependencies = problem.without_dependencies} {
  std::ranges::sort(base_.requirements, {}, [&](const python::Requirement& each) {
    return std::pair(layer_of(each.name, catalog_), each.name + " " + each.text());
  });
  for (const auto& constraint : problem.constraints) {
    base_.constraints.push_back(constraint.text());
  }
  for (const auto& metadata : problem.fixed()) {
    base_.requirements.push_back({.name = metadata.name, .url = stub(metadata).url.address()});
  }
  for (const auto& metadata : problem.installed) {
    base_.extra_wheels.push_back(stub(metadata));
  }
  for (const auto& name : problem.left_out) {
    if (!problem.is_fixed(name)) {
      base_.excluded.push_back(name);
    }
  }
  for (const auto& [name, format] : problem.file_rules.formats()) {
    const bool is_present =
        problem.is_fixed(name) ||
        std::ranges::count(problem.installed, name, &python::Metadata::name) != 0;
    if (name != python::FileRules::kAll && format == python::FileRules::Format::Wheel) {
      base_.only_binary.push_back(name);
    } else if (name != python::FileRules::kAll && !is_present) {
      base_.from_source.push_back(name);
    }
  }
}

net::Artifact ProblemSolver::stub(const python::Metadata& metadata) {
  const std::string stem =
      replace_all(metadata.name, "-", "_") + "-" + replace_all(metadata.version.text(), "-", ".");
  const std::string text = metadata.text();
  const std::string info = stem + ".dist-info/";
  const std::string wheel = archive::write_zip(
      {{info + "METADATA", text},
       {info + "WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"},
       {info + "RECORD", fmt::format("{0}METADATA,,\n{0}WHEEL,,\n{0}RECORD,,\n", info)}});
  // uv caches by path and time, so the same stub stays in the same place.
  const fs::path path = stubs_ / sha256_hex(text) / (stem + "-py3-none-any.whl");
  if (try_read_file(path) != wheel) {
    replace_file(path, wheel);
  }
  return {path.filename(), Url::of_file(path), wheel.size(), {{"sha256", sha256_hex(wheel)}}};
}

bool ProblemSolver::is_installed(const std::string& name, const python::Version& version) const {
  return std::ranges::any_of(problem_.installed, [&](const python::Metadata& each) {
    return each.name == name && each.version == version;
  });
}

index::Solution ProblemSolver::solve(const index::SolveRequest& request) const {
  index::Solution solution = solver_.solve(request);
  if (solution.found()) {
    for (const auto& metadata : problem_.fixed()) {
      solution.packages[metadata.name].version = metadata.version;
    }
  }
  return solution;
}

Strings ProblemSolver::variants_to_ask(const catalog::Vendor& vendor,
                                       const python::Requirement& requirement) const {
  if (!contains(vendor.index, "{variant}")) {
    return {""};
  }
  if (const auto pin = requirement.specifier.pin(); pin && !pin->local().empty()) {
    return {pin->local()};
  }
  return fitness_.vendor_variants(requirement);
}

// This is for a release of which the user's indexes have no wheel at all.
bool ProblemSolver::adopt_from_vendor(const python::Requirement& requirement) {
  const std::string& name = requirement.name;
  const catalog::Vendor* vendor = catalog_.vendor_of(name);
  const auto is_wanted = [&](const index::Release& each) {
    return each.has_wheels && requirement.specifier.admits(each.version);
  };
  const auto is_present = [&](const python::Metadata& each) {
    return each.name == name && requirement.specifier.admits(each.version);
  };
  if (vendor == nullptr || !problem_.vendor_indexes || !requirement.url.empty() ||
      contains(base_.excluded, name) || !index_.allows_vendor_builds(name) ||
      std::ranges::any_of(problem_.fixed(), is_present) ||
      std::ranges::any_of(problem_.installed, is_present) ||
      std::ranges::any_of(index_.releases(name), is_wanted)) {
    return false;
  }
  for (const auto& variant : variants_to_ask(*vendor, requirement)) {
    std::vector<index::Release> found;
    std::ranges::copy_if(vendors_.releases(name, variant), std::back_inserter(found),
                         [&](const index::Release& each) { return each.wheel && is_wanted(each); });
    index_.adopt(name, found);
    for (const auto& release : found) {
      base_.extra_wheels.push_back(*release.wheel);
    }
    if (!found.empty()) {
      return true;
    }
  }
  return false;
}

bool ProblemSolver::adopt_from_conflict(const index::Solution& solution) {
  const auto adopt = [&](const python::Requirement& each) { return adopt_from_vendor(each); };
  return solution.conflict && (std::ranges::count_if(problem_.requests, adopt) > 0 ||
                               std::ranges::any_of(solution.conflict->requirements, adopt));
}

index::Solution ProblemSolver::solve_with_wheels() {
  index::Solution solution = solve(base_);
  while (adopt_from_conflict(solution)) {
    solution = solve(base_);
  }
  return solution;
}

// A placeholder's script is never run, so at first each is taken to need nothing. Those that turn
// up are then held to wheels, their vendor's if need be. Stops at one that stands for an SDK's.
index::Solution ProblemSolver::solve_with_sources() {
  index::SolveRequest request = base_;
  request.any_source = true;
  request.unread_placeholders = solver_.placeholders();
  while (true) {
    request.extra_wheels = base_.extra_wheels;
    index::Solution solution = solve(request);
    if (sdk_placeholder_in(solution)) {
      return solution;
    }
    const auto has_turned_up = [&](const std::string& name) {
      const auto version = solution.version_of(name);
      if (version) {
        adopt_from_vendor(exactly(name, *version));
      }
      return version.has_value();
    };
    if (std::erase_if(request.unread_placeholders, has_turned_up) == 0 &&
        !adopt_from_conflict(solution)) {
      return solution;
    }
  }
}

std::optional<python::Requirement> ProblemSolver::sdk_placeholder_in(
    const index::Solution& solution) {
  for (const auto& name : solver_.placeholders()) {
    const auto version = solution.version_of(name);
    if (!version || problem_.is_fixed(name) || is_installed(name, *version) ||
        build::SdkCatalog(catalog_).of_python_package(name) == nullptr) {
      continue;
    }
    if (const index::Release* release = index_.find(name, *version);
        release == nullptr || !release->wheel) {
      return exactly(name, *version);
    }
  }
  return std::nullopt;
}

// A path or URL may lead to a source tree. uv refuses to build that in a solve with wheels alone,
// and so leaves it to us.
bool ProblemSolver::may_reach_source_trees() const {
  return names_a_url(problem_.requests) || names_a_url(problem_.constraints) ||
         std::ranges::any_of(problem_.fixed(), names_a_url, &python::Metadata::requirements);
}

// Wheels alone would quietly push back whatever needs a package that is published only as source.
// So a solve that allows sources shows which those are, and only they are then built.
index::Solution ProblemSolver::solve_with_needed_sources() {
  const python::FileRules& rules = problem_.file_rules;
  if (!rules.allows(python::FileRules::Format::Source, python::FileRules::kAll)) {
    return solve_with_wheels();
  }
  if (rules.prefer_binary || may_reach_source_trees()) {
    if (index::Solution strict = solve_with_wheels(); strict.found() && rules.prefer_binary) {
      return strict;
    }
  }
  index::Solution loose;
  try {
    loose = solve_with_sources();
  } catch (const Error& failure) {
    if (failure.kind() != Error::Kind::Incompatible || !solve_with_wheels().found()) {
      throw;
    }
    return solve(base_);
  }
  if (const auto pin = sdk_placeholder_in(loose)) {
    throw index::UnreadableSource(
        fmt::format("{} has only a placeholder, which is never run", pin->text()), *pin);
  }
  return loose.found() ? keep_needed_sources(std::move(loose)) : loose;
}

index::Solution ProblemSolver::keep_needed_sources(index::Solution loose) {
  Strings without_wheel;
  for (const auto& [name, package] : loose.packages) {
    if (package.version && package.files.wheel_for(base_.platform) == nullptr &&
        !problem_.is_fixed(name) && !contains(base_.from_source, name)) {
      without_wheel.push_back(name);
    }
  }
  index_.prefetch_releases(without_wheel);
  Strings avoidable;
  for (const auto& name : without_wheel) {
    const python::Version version = *loose.version_of(name);
    const index::Release* release = index_.find(name, version);
    if (catalog_.package(name) != nullptr || release == nullptr || release->wheel) {
      continue;
    }
    const bool can_do_without =
        release->has_wheels || (problem_.file_rules.prefer_binary && has_admitted_wheel(name));
    if (!adopt_from_vendor(exactly(name, version))) {
      (can_do_without ? avoidable : base_.from_source).push_back(name);
    }
  }
  const auto is_settled = [&] {
    return std::ranges::all_of(without_wheel,
                               [&](const auto& name) { return contains(base_.from_source, name); });
  };
  const auto is_bound_to_fail = [&](const std::string& name) {
    return problem_.is_requested(name) && !has_admitted_wheel(name) &&
           std::ranges::count(problem_.installed, name, &python::Metadata::name) == 0;
  };
  if (!is_settled() &&
      (std::ranges::any_of(avoidable, is_bound_to_fail) || !solve_with_wheels().found())) {
    append(base_.from_source, avoidable);
  }
  if (is_settled()) {
    return loose;
  }
  return solve(base_);
}

bool ProblemSolver::has_admitted_wheel(const std::string& name) {
  return std::ranges::any_of(index_.releases(name), [&](const index::Release& each) {
    return each.wheel && problem_.admits(name, each.version);
  });
}

// Names each package that --no-binary covers, since uv would apply :all: to our stubs too.
bool ProblemSolver::refuse_wheels_in(const index::Solution& solution) {
  const std::size_t before = base_.from_source.size();
  for (const auto& [name, package] : solution.packages) {
    if (package.version && !problem_.file_rules.allows(python::FileRules::Format::Wheel, name) &&
        !problem_.is_fixed(name) && !is_installed(name, *package.version)) {
      add_once(base_.from_source, name);
    }
  }
  return base_.from_source.size() > before;
}

// In `protobuf tensorflow`, the newest protobuf must not push TensorFlow back. Returns whether a
// package that was pushed back now comes before one that it followed.
bool ProblemSolver::put_dependents_first(const index::Solution& solution) {
  std::map<std::string, int> dependents = count_dependents(solution, problem_.requests);
  bool may_gain = false;
  int most_so_far = 0;
  for (const auto& each : base_.requirements) {
    const int own = dependents[each.name];
    may_gain = may_gain || (own < most_so_far && solution.abandoned.contains(each.name));
    most_so_far = std::max(most_so_far, own);
  }
  std::ranges::stable_sort(base_.requirements, {},
                           [&](const python::Requirement& each) { return dependents[each.name]; });
  return may_gain;
}

index::Solution ProblemSolver::solve_as_requested() {
  for (const auto& request : problem_.requests) {
    // An index seldom lacks a framework, so that is looked up only if the solve fails.
    const Layer layer = layer_of(request.name, catalog_);
    const auto pin = request.specifier.pin();
    if (layer == Layer::Plain || layer == Layer::Library || (pin && !pin->local().empty())) {
      adopt_from_vendor(request);
    }
  }
  index::Solution solution = solve_with_needed_sources();
  while (refuse_wheels_in(solution)) {
    solution = solve_with_needed_sources();
  }
  return solution.found() && put_dependents_first(solution) ? solve(base_) : solution;
}

index::Solution ProblemSolver::solve_without_gpu_pins(const index::Solution& as_requested) const {
  index::SolveRequest request = base_;
  bool has_pins = false;
  for (auto& requirement : request.requirements) {
    const std::string name = requirement.name;
    const bool is_needed_by_others = layer_of(name, catalog_) > Layer::Framework;
    if (is_needed_by_others && problem_.requests.size() + problem_.fixed().size() > 1) {
      const bool was_preferred = request.preferences.erase(name) != 0;
      has_pins =
          has_pins || was_preferred || !requirement.specifier.empty() || !requirement.url.empty();
      requirement = {.name = name, .extras = requirement.extras};
    }
  }
  if (!has_pins) {
    return as_requested;
  }
  const index::Solution unpinned = solve(request);
  return unpinned.found() ? unpinned : as_requested;
}

net::Artifact ProblemSolver::with_hash(const std::string& name, net::Artifact wheel) const {
  if (wheel.sha256().empty()) {
    const index::Solution alone =
        solver_.solve({.platform = base_.platform,
                       .requirements = {{.name = name, .url = wheel.url.with_credentials()}},
                       .without_dependencies = true});
    if (!alone.found()) {
      throw index::Unresolvable(*alone.conflict);
    }
    wheel.hashes = alone.packages.at(name).files.only_file()->hashes;
  }
  return wheel;
}

// A page of links may have a file of the same release, and uv takes either.
void ProblemSolver::take_file_from_tied_index(project::LockedPackage& package) const {
  const index::TiedPackage* tie = package.wheels.empty() ? nullptr : index_.find_tie(package.name);
  const index::Release* release =
      tie != nullptr ? index_.find(package.name, *package.version) : nullptr;
  if (release != nullptr && release->wheel &&
      !index::IndexListings::Listing{tie->files}.has_file(package.wheels.front())) {
    package.wheels = {*release->wheel};
    keep_only_usable_files(package, base_.platform);
  }
}

std::vector<project::LockedPackage> ProblemSolver::files_of(const index::Solution& solution) const {
  std::vector<project::LockedPackage> packages;
  for (const auto& [name, solved] : solution.packages) {
    if (problem_.is_fixed(name)) {
      continue;
    }
    project::LockedPackage& package = packages.emplace_back(solved.files);
    if (!package.is_direct() && package.version && is_installed(package.name, *package.version)) {
      package = {.name = package.name, .version = package.version};
    }
    if (!problem_.file_rules.allows(python::FileRules::Format::Wheel, package.name) &&
        package.sdist) {
      package.wheels.clear();
    }
    keep_only_usable_files(package, base_.platform);
    take_file_from_tied_index(package);
    package.dependencies = solved.needs;
  }
  return packages;
}

}  // namespace sw::resolve
