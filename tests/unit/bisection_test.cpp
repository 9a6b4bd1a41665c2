#include "install/repair/bisection.hpp"

#include <gtest/gtest.h>

#include <set>

namespace sw::install {
namespace {

TEST(Bisection, FindsTheStartOfEveryWindowFromEveryGuess) {
  constexpr std::size_t kCount = 12;
  for (std::size_t first = 0; first < kCount; ++first) {
    for (std::size_t last = first; last < kCount; ++last) {
      for (std::size_t guess = 0; guess <= kCount; ++guess) {
        std::set<std::size_t> probed;
        const auto boundary = find_boundary(kCount, guess, kCount, [&](std::size_t each) {
          EXPECT_TRUE(probed.insert(each).second);
          return first <= each && each <= last ? Probe::Works : Probe::Fails;
        });
        ASSERT_TRUE(boundary);
        EXPECT_EQ(boundary->working, first);
        EXPECT_EQ(boundary->failing, first > 0 ? std::optional(first - 1) : std::nullopt);
      }
    }
  }
}

TEST(Bisection, TakesFewProbesAndStepsOverWhatIsUnusable) {
  int probes = 0;
  const auto boundary = find_boundary(1000, 700, 1, [&](std::size_t each) {
    ++probes;
    if (each == 400) {
      return Probe::Unusable;
    }
    return each < 400 ? Probe::Fails : Probe::Works;
  });
  EXPECT_EQ(boundary.value().working, 401U);
  EXPECT_LE(probes, 13);
}

TEST(Bisection, StepsBackFromReleasesThatAreTooOldToInstall) {
  const auto boundary = find_boundary(500, 0, 10, [](std::size_t each) {
    if (each >= 100) {
      return Probe::Unusable;
    }
    return each < 70 ? Probe::Fails : Probe::Works;
  });
  EXPECT_EQ(boundary.value().working, 70U);
}

TEST(Bisection, GivesUpWhenItsPatienceEnds) {
  int probes = 0;
  const auto fail = [&](std::size_t /*each*/) {
    ++probes;
    return Probe::Fails;
  };
  EXPECT_FALSE(find_boundary(1000, 0, 5, fail));
  EXPECT_EQ(probes, 5);
}

}  // namespace
}  // namespace sw::install
