// Fetches a package's source, merges its recipes, and decides from the files and the recipe alone
// whether it is native, which framework it extends, and its version. For a framework it also
// chooses the CUDA to build with. If neither the recipe nor static metadata says what the package
// requires, it stays "unread" until its build backend is asked.

#include "resolve/source/source_packages.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "build/engine.hpp"
#include "resolve/hashes/listed_hashes.hpp"
#include "resolve/resolver.hpp"
#include "resolve/source/local_projects.hpp"
#include "util/hash.hpp"
#include "util/ranges.hpp"

namespace sw::resolve {
namespace {

bool makes_native_files(const catalog::Recipe& recipe) {
  return (recipe.build || recipe.steps) && recipe.build != catalog::BuildSystem::Python &&
         !recipe.wheel;
}

// For a folder that has yet to say what its package is called.
std::string provisional_name(const fs::path& folder) {
  std::string name = to_lower(folder.filename().string());
  std::ranges::replace_if(name, [](unsigned char each) { return std::isalnum(each) == 0; }, ' ');
  name = join(split_words(name), "-");
  return name.empty() ? "project" : name;
}

// From a line such as `VERSION = "1.2.0-rc1"` or `MAJOR := 2`. Empty if there is none.
std::string value_of_variable(const std::string& variable, const std::string& text) {
  for (const auto& line : split_lines(text)) {
    const Strings words = split_words(line, " \t\r:='\"");
    if (words.size() > 1 && words[0] == variable && python::Version::try_parse(words[1])) {
      return words[1];
    }
  }
  return "";
}

std::optional<python::Version> version_in_file(const catalog::Recipe& recipe,
                                               const fs::path& folder) {
  if (!recipe.version_file) {
    return std::nullopt;
  }
  const auto found =
      python::Version::try_parse(trim(try_read_file(folder / *recipe.version_file).value_or("")));
  return found ? std::optional(python::Version::of(found->release())) : std::nullopt;
}

// A branch may be any release, whatever the pin says. "MAJOR.MINOR" joins two variables.
std::optional<python::Version> version_in_variables(const catalog::Recipe& recipe,
                                                    const fs::path& folder) {
  for (const auto& [file, variables] : catalog::texts_of(recipe.version_variables)) {
    const std::string text = try_read_file(folder / file).value_or("");
    Strings parts = split(variables, '.');
    for (std::string& part : parts) {
      part = value_of_variable(part, text);
    }
    if (const auto found = python::Version::try_parse(join(parts, "."));
        found && *found != python::Version::of({0})) {
      return python::Version::of(found->release());
    }
  }
  return std::nullopt;
}

}  // namespace

SourceReader::SourceReader(const Problem& problem, ResolveServices services,
                           const project::Lockfile& earlier)
    : problem_(problem),
      services_(services),
      earlier_(earlier),
      index_(services.index, problem.platform()) {}

std::vector<catalog::Recipe> SourceReader::settings_of(const std::string& name,
                                                       bool is_native) const {
  catalog::Recipe common = problem_.common_recipe;
  if (!is_native) {
    // They are meant for CMake and make. To a Python build they would be variables.
    common.erase(&catalog::Recipe::options);
    common.erase(&catalog::Recipe::args);
  }
  // A lock has the source in the package's entry, and a build must be the same once that is read.
  catalog::Recipe own = problem_.settings_for(name).recipe;
  own.erase(&catalog::Recipe::source);
  return {common, own};
}

catalog::Recipe SourceReader::plain_recipe(const std::string& name,
                                           const std::optional<python::Version>& version) const {
  return catalog::Recipe::merge(
      build::recipe_layers_of(
          {.package = {.name = name}, .settings = {problem_.settings_for(name).recipe}},
          services_.catalog),
      {.version = version});
}

std::optional<catalog::RecipeSource> SourceReader::stated_source(const std::string& name) const {
  return plain_recipe(name, std::nullopt).source;
}

std::optional<python::Version> SourceReader::stated_version(const std::string& name) const {
  const catalog::Recipe own = problem_.settings_for(name).recipe;
  for (const auto& request : problem_.requests) {
    if (const auto pin = request.specifier.pin(); request.name == name && pin && !own.version) {
      return pin;
    }
  }
  // A recipe's version goes with the recipe's source.
  const auto version = own.source ? own.version : plain_recipe(name, std::nullopt).version;
  try {
    return version ? std::optional(python::Version::parse(*version)) : std::nullopt;
  } catch (const Error& cause) {
    throw cause.within(fmt::format("`version` of {}", name));
  }
}

bool SourceReader::has_native_recipe(const std::string& name) const {
  return makes_native_files(plain_recipe(name, std::nullopt));
}

const project::LockedPackage* SourceReader::earlier_entry(const std::string& name) const {
  const project::LockedBuild* build = earlier_.find_build(name);
  return build != nullptr ? &build->package : nullptr;
}

SourcePackage SourceReader::read_named(const std::string& name,
                                       const std::optional<python::Version>& version) {
  auto source = plain_recipe(name, version).source;
  project::LockedPackage package{.name = name};
  if (source) {
    build::Placeholders values;
    values.set("version", version ? std::optional(version->without_local().text()) : std::nullopt);
    for (const catalog::SourceKey& key : catalog::kSourceKeys) {
      if (auto& text = (*source).*key.field) {
        text = values.fill(*text);
      }
    }
    package = services_.engine.sources().pin(name, *source, earlier_entry(name));
    if (package.archive) {
      require_listed_hashes(*package.archive,
                            python::hash_lists_of({.url = source->url.value_or("")}),
                            services_.engine.store());
    }
  } else if (const index::Release* release =
                 version && !has_native_recipe(name) ? index_.find(name, *version) : nullptr;
             release != nullptr && release->sdist) {
    package.sdist = release->sdist;
    if (package.sdist->hashes.empty()) {
      package.sdist->hashes["sha256"] =
          to_hex(hash_file(services_.engine.store().fetch_file(*package.sdist)));
    }
  } else {
    const std::string message = fmt::format("{}{} is to be built, and no source of it is known",
                                            name, version ? " " + version->text() : "");
    const std::string advice = fmt::format(
        "give it one under [packages.{}]: source = {{ path = \"DIR\" }}, a `url` or a "
        "`git` repository",
        name);
    if (has_native_recipe(name)) {
      throw bad_input(message, advice);
    }
    const auto nearest =
        problem_.is_requested(name)
            ? std::nullopt
            : nearest_match(name, transformed(problem_.requests, &python::Requirement::name));
    throw index::Unresolvable(message, nearest ? fmt::format("did you mean {}?", *nearest) : advice,
                              {name});
  }
  package.version = version;
  return read(package);
}

SourcePackage SourceReader::read_request(const python::Requirement& request) {
  project::LockedPackage entry = services_.engine.sources().pin(
      request.name, build::source_of_url(request.url).value(), earlier_entry(request.name));
  if (entry.directory) {
    entry.directory->editable = request.editable;
  }
  const build::SourceTraits& traits = services_.engine.sources().fetch(entry).traits;
  if (!traits.is_python) {
    throw bad_input(fmt::format("{} is not a Python project: it has no pyproject.toml or setup.py",
                                request.display()),
                    "a native library goes under [packages.NAME] in the manifest");
  }
  const bool is_name_a_guess = entry.name.empty() && traits.name.empty();
  if (is_name_a_guess) {
    entry.name = provisional_name(
        entry.directory ? traits.folder : fs::path(Url::parse(request.url).file_name()).stem());
  } else if (entry.name.empty()) {
    entry.name = traits.name;
  }
  SourcePackage package = read(entry);
  package.requested_as = request.url;
  package.is_name_a_guess = is_name_a_guess;
  return package;
}

// The newest CUDA that fits, of those that its makers build this release with if any of them does.
std::optional<python::Version> SourceReader::cuda_for_framework(
    const SourcePackage& package) const {
  const catalog::Catalog& catalog = services_.catalog;
  const catalog::PackageFacts* facts = catalog.package(package.name());
  if (facts == nullptr || facts->role != catalog::PackageFacts::Role::Framework ||
      !facts->companion_of.empty() || package.recipe.cuda == false) {
    return std::nullopt;
  }
  target::Target target = problem_.target;
  if (package.build.gpus && !target.is_cpu_only()) {
    target.gpus = package.build.gpus;
  } else if (!target.gpus) {
    target.gpus =
        build::gpus_of(services_.engine.inherited().gpu_code(std::nullopt, catalog), catalog);
  }
  require_gpu_answer(package.name(), target);
  if (!target.wants_gpu()) {
    return std::nullopt;
  }
  std::vector<python::Version> usual;
  for (const auto& row : facts->builds) {
    if (row.cuda && package.build.package.version &&
        row.versions.admits(*package.build.package.version)) {
      usual.push_back(*row.cuda);
    }
  }
  if (package.recipe.usual_cuda) {
    usual = {*package.recipe.usual_cuda};
  }
  const python::Specifier accepted =
      package.recipe.tools.find("nvcc").value_or(python::Specifier());
  std::optional<std::tuple<bool, bool, bool, python::Version>> best;
  for (const auto& release : catalog.nvidia().cuda_releases()) {
    const python::Version& cuda = release.version;
    const bool is_usual = std::ranges::any_of(
        usual, [&](const python::Version& each) { return cuda.starts_with(each.truncated(2)); });
    const bool is_favoured =
        target.driver ? is_usual : cuda.major() == catalog.default_cuda_major();
    if (!build::cuda_incompatibility(cuda, target, catalog)) {
      best = std::max(
          best, std::optional(std::tuple(accepted.admits(cuda), is_usual, is_favoured, cuda)));
    }
  }
  // With none, the toolchain says why.
  return best ? std::get<python::Version>(*best)
              : target.cuda.value_or(python::Version::of_major(catalog.default_cuda_major()));
}

// Some projects cannot say what they require without being built, so their recipes say it.
std::optional<python::Metadata> SourceReader::stated_metadata(const SourcePackage& package) {
  const auto& version = package.build.package.version;
  if (!package.recipe.has(&catalog::Recipe::requirements) || !version) {
    return package.source->traits.metadata;
  }
  const bool asks_index = package.recipe.index_metadata.value_or(false);
  const index::Release* release =
      asks_index ? index_.find(package.name(), version->without_local()) : nullptr;
  python::Metadata metadata = (release != nullptr ? index_.metadata(*release) : std::nullopt)
                                  .value_or(python::Metadata{package.name()});
  metadata.version = *version;
  // What ties the published build to its CUDA does not hold for ours.
  std::erase_if(metadata.requirements, [&](const python::Requirement& each) {
    const catalog::PackageFacts* facts = services_.catalog.package(each.name);
    return facts != nullptr ? facts->role == catalog::PackageFacts::Role::Library
                            : services_.catalog.vendor_of(each.name) != nullptr ||
                                  (!package.build.cuda && contains(each.marker, "Linux"));
  });
  build::Placeholders values;
  const auto& cuda = package.build.cuda;
  values.set("version", version->text());
  values.set("cuda", cuda ? std::optional(cuda->text()) : std::nullopt);
  values.set("cuda_major", cuda ? std::optional(std::to_string(cuda->major())) : std::nullopt);
  for (const auto& text : values.fill(package.recipe.requirements)) {
    metadata.requirements.push_back(python::Requirement::parse(text));
  }
  return metadata;
}

// Projects leave the patch number in their version file as it is, so only the minor release counts.
bool SourceReader::contradicts_pin(const python::Version& found,
                                   const project::LockedPackage& entry) const {
  const catalog::Recipe own = problem_.settings_for(entry.name).recipe;
  return own.source && !own.source->uses_placeholder("version") && !own.version &&
         found.truncated(2) != entry.version->truncated(2);
}

SourcePackage SourceReader::read(project::LockedPackage entry) {
  const std::string name = entry.name;
  SourcePackage package{.source = &services_.engine.sources().fetch(entry)};
  const build::SourceTraits& traits = package.source->traits;
  const catalog::Recipe recipe = plain_recipe(name, entry.version);
  const bool is_native =
      makes_native_files(recipe) || (!recipe.build && !recipe.wheel && !traits.is_python &&
                                     entry.is_direct() && !problem_.is_requested(name));
  if (!is_native && recipe.source && !recipe.build && !recipe.wheel &&
      !problem_.is_requested(name) && traits.native_build_system == catalog::BuildSystem::Cmake &&
      !traits.backend.starts_with("scikit_build") &&
      build::framework_extended_by(name, traits, recipe, services_.catalog).empty()) {
    throw bad_input(
        fmt::format("{} has both a CMakeLists.txt and a Python project", name),
        fmt::format(
            "say which to build under [packages.{}]: build = \"cmake\" or build = \"python\"",
            name));
  }
  if (!is_native && !traits.name.empty() && traits.name != name &&
      !recipe.has(&catalog::Recipe::requirements)) {
    throw bad_input(fmt::format("the source given for {} is the project {}", name, traits.name),
                    "list it under that name");
  }
  if (const auto found = version_in_file(recipe, traits.folder);
      found && (!entry.version || contradicts_pin(*found, entry))) {
    entry.version = found;
  }
  // A native release may add the number of its packaging, as NCCL's 2.27.7-1 does.
  if (const auto found = version_in_variables(recipe, traits.folder);
      found && (!is_native || !entry.version || entry.version->release() != found->release())) {
    entry.version = found;
  }
  // A pin does not change what a project calls itself, unless its recipe passes that on.
  if (!is_native && (!entry.version || !recipe.uses_placeholder("version"))) {
    entry.version = traits.version ? traits.version : entry.version;
  }
  project::LockedBuild& build = package.build = {
      .package = entry,
      .is_native = is_native,
      .extends = build::framework_extended_by(name, traits, recipe, services_.catalog),
      .gpus = problem_.settings_for(name).gpus,
      .settings = settings_of(name, is_native)};
  const std::vector<catalog::Recipe> layers = build::recipe_layers_of(build, services_.catalog);
  package.recipe = catalog::Recipe::merge(layers, {.version = entry.version});
  build.cuda = cuda_for_framework(package);
  package.recipe = catalog::Recipe::merge(
      layers, {entry.version, build.cuda.has_value(), build.cuda, package.recipe.cxx11_abi});
  build::require_accepted(build, package.recipe, problem_.target.python);
  package.metadata = is_native
                         ? std::nullopt
                         : metadata_of_local_project(package, stated_metadata(package), problem_);
  return package;
}

}  // namespace sw::resolve
