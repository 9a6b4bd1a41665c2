// Every parser, on seeded mutations of valid input. tests/fuzz/run goes further, guided by
// coverage.

#include <fmt/format.h>
#include <gtest/gtest.h>

#include "../fuzz/targets/targets.hpp"

namespace sw {
namespace {

class Fuzz : public testing::TestWithParam<fuzz::Target> {};

TEST_P(Fuzz, AcceptsOrRefusesWhateverItIsGiven) {
  const fuzz::Target& target = GetParam();
  for (const auto& seed : target.seeds) {
    ASSERT_NO_THROW(target.read(seed)) << seed;
  }
  std::mt19937 random(1);
  for (int round = 0; round < target.rounds; ++round) {
    std::string input = target.seeds[random() % target.seeds.size()];
    for (int changes = 0; changes <= round % 3; ++changes) {
      input = fuzz::mutate(input, target.seeds, random);
    }
    ASSERT_NO_THROW(target.accepts(input)) << testing::PrintToString(input);
  }
}

INSTANTIATE_TEST_SUITE_P(Parsers, Fuzz, testing::ValuesIn(fuzz::all_targets()),
                         [](const auto& each) { return replace_all(each.param.name, "-", "_"); });

}  // namespace
}  // namespace sw
