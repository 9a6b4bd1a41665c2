// Each scenario states an index, a target and a request, and then the stack that has to come out
// and how many solves that may take.

#include <gmock/gmock.h>

#include "resolve/resolver.hpp"
#include "resolver_fakes.hpp"
#include "util/quiet_reporter.hpp"

namespace sw::resolve {
namespace {

constexpr std::string_view kScenarioCatalog = R"(
format = 1
[vendors.makers]
index = "https://vendor.invalid/{variant}"
packages = ["core", "vision"]
[packages.core]
floor = "1"
limits = { "<2" = "arrays<2" }
unsuffixed = { aarch64 = "<2" }
builds = [
  { versions = "<3", arch = "aarch64", cpu-only = true },
  { versions = "==2.*", arch = "aarch64", variant = "cu128", cuda = "12.8", cudnn = "9" },
  { versions = "==3.*", cuda = "13.0", cudnn = "9", code = ["sm_75", "sm_90"] },
  { versions = "==3.*", variant = "cu126", cuda = "12.6", cudnn = "9", code = ["sm_70", "sm_90"] },
  { versions = "==2.*", cuda = "12.8", cudnn = "9", code = ["sm_70", "sm_90"] },
  { versions = "<2", cuda = "12.1", cudnn = "9", code = ["sm_60", "sm_90"] },
]
[packages.vision]
follows = "core"
unsuffixed = { aarch64 = "<0.3" }
[packages.audio]
follows = "core"
pairs = { "==3.0" = ">=3" }
)";

// A release is "NAME VERSION REQUIREMENT...".
const Strings kFramework = {"core 1.0 arrays",    "core 2.0 arrays",    "core 3.0 arrays",
                            "vision 0.1 core==1", "vision 0.2 core==2", "vision 0.3 core==3",
                            "arrays 1.0",         "arrays 2.0"};

struct Scenario {
  std::string name;
  std::string gpu = "H100";
  std::string driver = "580";
  std::string arch = "x86_64";
  Strings index;                          // besides kFramework
  std::map<std::string, Strings> vendor;  // by the variant; without any, vendors are switched off
  Strings requests;
  Strings constraints;
  Strings locked;  // pins of an earlier lock
  // "NAME VERSION", and " from VARIANT" for a vendor's wheel. Empty if the request is refused.
  Strings stack;
  std::size_t solves = 1;
};

void PrintTo(const Scenario& scenario, std::ostream* out) {  // NOLINT(*-identifier-naming)
  *out << scenario.name;
}

const std::vector<Scenario> kScenarios = {
    {.name = "NoGpuPackage",
     .index = {"app 1.0 lib", "lib 1.0", "lib 2.0"},
     .requests = {"lib", "app"},
     .stack = {"app 1.0", "lib 2.0"}},
    {.name = "NoGpuPackageWithBacktracking",
     .index = {"app 1.0 lib", "app 2.0 lib>=9", "lib 1.0"},
     .requests = {"app", "lib"},
     .stack = {"app 1.0", "lib 1.0"}},
    {.name = "ADependencyDoesNotPushItsDependentBack",
     .index = {"zoo 1.0 lib", "zoo 2.0 lib<2", "lib 1.0", "lib 2.0"},
     .requests = {"lib", "zoo"},
     .stack = {"lib 1.0", "zoo 2.0"},
     .solves = 2},
    {.name = "TheNewestStackFits",
     .requests = {"core", "vision"},
     .stack = {"arrays 2.0", "core 3.0", "vision 0.3"}},
    {.name = "APinThatFits",
     .requests = {"core==2.0", "vision"},
     .stack = {"arrays 2.0", "core 2.0", "vision 0.2"}},
    {.name = "AnEarlierLockStays",
     .requests = {"core"},
     .locked = {"core==2.0", "arrays==1.0"},
     .stack = {"arrays 1.0", "core 2.0"}},
    {.name = "AConstraintOnADependency",
     .requests = {"core"},
     .constraints = {"arrays<2"},
     .stack = {"arrays 1.0", "core 3.0"}},
    {.name = "AnOlderDriver",
     .driver = "570",
     .requests = {"vision"},
     .stack = {"arrays 2.0", "core 2.0", "vision 0.2"},
     .solves = 2},
    {.name = "APairThatTheMetadataLacksIsKnownBeforeTheSolve",
     .driver = "570",
     .index = {"audio 2.0 core==2", "audio 3.0"},
     .requests = {"audio", "core"},
     .stack = {"arrays 2.0", "audio 2.0", "core 2.0"},
     .solves = 2},
    {.name = "ACompanionWhoseFrameworkCannotFit",
     .driver = "570",
     .index = {"audio 3.0"},
     .requests = {"audio", "core"},
     .solves = 2},
    {.name = "ALimitThatTheMetadataLacks",
     .gpu = "P100",
     .requests = {"core"},
     .stack = {"arrays 1.0", "core 1.0"},
     .solves = 3},
    {.name = "NoReleaseSoOldThatItNeedsNoFramework",
     .driver = "570",
     .index = {"app 0.1", "app 1.0 core>=3"},
     .requests = {"app"},
     .solves = 7},
    {.name = "SeveralBacktracksAreBannedAtOnce",
     .driver = "570",
     .index = {"app 1.0 core==2", "app 2.0", "app 3.0 core>=3", "box 1.0 core==2", "box 2.0",
               "box 3.0 core>=3"},
     .requests = {"app", "box"},
     .stack = {"app 1.0", "arrays 2.0", "box 1.0", "core 2.0"},
     .solves = 9},
    {.name = "APinDoesNotBuyAReleaseWithoutTheFramework",
     .index = {"app 0.1", "app 1.0 core>=3"},
     .requests = {"app", "core==2.0"},
     .solves = 6},
    {.name = "AVendorsBuildWithItsCompanion",
     .gpu = "V100",
     .vendor = {{"cu126", {"core 3.0+cu126 arrays", "vision 0.3+cu126 core==3.0+cu126"}}},
     .requests = {"vision"},
     .stack = {"arrays 2.0", "core 3.0+cu126 from cu126", "vision 0.3+cu126 from cu126"},
     .solves = 4},
    {.name = "AnEarlierVendorsBuildStays",
     .driver = "570",
     .vendor = {{"cu126", {"core 3.0+cu126 arrays"}}},
     .requests = {"core"},
     .locked = {"core==3.0+cu126", "arrays==1.0"},
     .stack = {"arrays 1.0", "core 3.0+cu126 from cu126"},
     .solves = 3},
    {.name = "ACompanionWithNoSuffixComesFromTheVendorToo",
     .arch = "aarch64",
     .vendor = {{"cu128", {"core 2.0+cu128 arrays", "vision 0.2 core==2"}}},
     .requests = {"vision==0.2"},
     .stack = {"arrays 2.0", "core 2.0+cu128 from cu128", "vision 0.2 from cu128"},
     .solves = 3},
    {.name = "ACompanionThatTheVendorLacksIsNotTakenForTheCpu",
     .arch = "aarch64",
     .vendor = {{"cu128", {"core 2.0+cu128 arrays"}}},
     .requests = {"vision==0.2"},
     .solves = 6},
};

class ResolverScenario : public testing::TestWithParam<Scenario> {
 protected:
  static std::vector<python::Requirement> parse_all(const Strings& texts) {
    return transformed(texts, python::Requirement::parse);
  }

  void publish(const Strings& releases, std::string_view on) {
    for (const auto& release : releases) {
      const Strings words = split_words(release);
      index.publish(words[0], words[1], Strings(words.begin() + 2, words.end()), on);
    }
  }

  Strings stack_of(const Problem& problem, const catalog::Catalog& catalog) {
    Resolution resolution;
    try {
      resolution = Resolver(problem, {catalog, solver, index, cache, reporter}).resolve();
    } catch (const ConflictError&) {
      return {};
    }
    return transformed(resolution.lock.packages, [](const project::LockedPackage& each) {
      const Strings parts = split_words(each.wheels.at(0).url.address(), "/");
      return each.display() + (parts[1] == "vendor.invalid" ? " from " + parts[2] : "");
    });
  }

  TempDir folder{fs::temp_directory_path()};
  cache::Cache cache{folder.path() / "cache"};
  fakes::FakeIndex index;
  fakes::FakeSolver solver{index};
  QuietReporter reporter;
};

TEST_P(ResolverScenario, GivesItsStackInSoManySolves) {
  const Scenario& scenario = GetParam();
  write_file(folder.path() / "catalog.toml", std::string(kScenarioCatalog));
  const catalog::Catalog catalog = catalog::Catalog::load({folder.path() / "catalog.toml"});
  publish(concatenated(kFramework, scenario.index), fakes::FakeIndex::kUsersIndex);
  for (const auto& [variant, releases] : scenario.vendor) {
    publish(releases, "https://vendor.invalid/" + variant);
  }
  Problem problem{.requests = parse_all(scenario.requests),
                  .constraints = parse_all(scenario.constraints),
                  .vendor_indexes = !scenario.vendor.empty()};
  problem.target.python = python::Version::parse("3.12");
  problem.target.arch = scenario.arch;
  problem.target.glibc = python::Version::parse("2.35");
  problem.target.gpus = {catalog.find_gpu(scenario.gpu)};
  problem.target.driver = python::Version::parse(scenario.driver);
  for (const auto& pin : parse_all(scenario.locked)) {
    problem.preferences[pin.name] = *pin.specifier.pin();
  }
  EXPECT_EQ(stack_of(problem, catalog), scenario.stack);
  EXPECT_EQ(solver.solves(), scenario.solves);
}

INSTANTIATE_TEST_SUITE_P(All, ResolverScenario, testing::ValuesIn(kScenarios),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace sw::resolve
