#include "index/prebuilt/build_label.hpp"

#include <gtest/gtest.h>

namespace sw {
namespace {

std::optional<index::BuildLabel> label_of(const std::string& local) {
  return index::BuildLabel::try_parse(python::Version::parse("1+" + local).local());
}

TEST(BuildLabel, ReadsEachPublishersForm) {
  const std::vector<std::tuple<std::string, std::string, std::string, std::optional<bool>>> forms =
      {{"cu12torch2.8cxx11abiTRUE", "2.8", "12", true},
       {"cu122torch2.3cxx11abiFALSE", "2.3", "12.2", false},
       {"cu.13.0.torch.2.13", "2.13", "13.0", {}},
       {"cu12.8torch2.10.0cxx11abiTRUE", "2.10.0", "12.8", true},
       {"cu129torch2.8", "2.8", "12.9", {}},
       {"cu124torch2.5gite2743ab", "2.5", "12.4", {}},
       {"pt213cu130", "2.13", "13.0", {}},
       {"pt25cu124", "2.5", "12.4", {}},
       {"pt113cpu", "1.13", "", {}},
       {"pt2.9.0cu130", "2.9.0", "13.0", {}},
       {"a0e22dbpt1.11.0cpu", "1.11.0", "", {}}};
  for (const auto& [text, torch, cuda, abi] : forms) {
    const auto label = label_of(text);
    ASSERT_TRUE(label) << text;
    EXPECT_EQ(label->torch.text(), torch) << text;
    EXPECT_EQ(label->cuda ? label->cuda->text() : "", cuda) << text;
    EXPECT_EQ(label->cxx11_abi, abi) << text;
  }
}

TEST(BuildLabel, KnowsNoOtherSuffix) {
  for (const char* text : {"cu128", "cpu", "rocm7.1torch2.9", "hip6torch2.8cxx11abiTRUE", "torch",
                           "cutorch2.8", "ptcu128", "cu12torch99999999999999999999999"}) {
    EXPECT_FALSE(label_of(text)) << text;
  }
}

TEST(BuildLabel, PrefersTorchsOwnCudaAndThenAnOlderOne) {
  const index::TorchBuild torch{python::Version::parse("2.8.0"), python::Version::parse("12.8"),
                                true};
  const auto rank = [&](const char* text) { return label_of(text).value().rank_for(torch); };
  EXPECT_GT(rank("cu128torch2.8"), rank("cu126torch2.8"));
  EXPECT_GT(rank("cu126torch2.8"), rank("cu124torch2.8"));
  EXPECT_GT(rank("cu124torch2.8"), rank("cu129torch2.8"));
  EXPECT_GT(rank("pt2.8.0cu128"), rank("pt2.8.1cu128"));
  EXPECT_TRUE(rank("cu129torch2.8"));
  for (const char* text :
       {"cu130torch2.8", "cu128torch2.9", "cu12torch2.8cxx11abiFALSE", "pt28cpu"}) {
    EXPECT_FALSE(rank(text)) << text;
  }
}

}  // namespace
}  // namespace sw
