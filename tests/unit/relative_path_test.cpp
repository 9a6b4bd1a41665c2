#include "util/fs/relative_path.hpp"

#include <rapidcheck/gtest.h>

#include "util/text.hpp"
#include "wheel_support.hpp"

namespace sw {
namespace {

TEST(RelativePath, DropsPartsThatSayNothing) {
  EXPECT_EQ(RelativePath::parse("./a//b/./..c/").text(), "a/b/..c");
}

TEST(RelativePath, SaysWhatIsWrong) {
  const std::map<std::string, std::string> problems = {
      {"", "is empty"},
      {".", "is empty"},
      {"/etc/x", "is absolute"},
      {"../x", "points outside"},
      {"a/../b", "points outside"},
      {std::string("a\0b", 3), "`a?b` contains a control character"},
      {std::string(256, 'x'), "is too long"},
      {join(Strings(129, "d"), "/"), "is nested too deeply"}};
  for (const auto& problem : problems) {
    EXPECT_THAT([&] { RelativePath::parse(problem.first); }, wheels::fails_with(problem.second));
  }
}

TEST(RelativePath, ClimbsAsFarAsTheRoot) {
  const auto site = RelativePath::parse("lib/site");
  EXPECT_EQ(site.follow("../../bin/tool")->text(), "bin/tool");
  EXPECT_FALSE(site.follow("../../../lib/site/x"));
}

RC_GTEST_PROP(RelativePath, NeverLeavesItsFolder, ()) {
  const auto text = *rc::gen::container<std::string>(rc::gen::element('.', '.', '/', 'a'));
  if (const auto path = RelativePath::parse("in").follow(text)) {
    RC_ASSERT(lies_below((fs::path("/top") / path->text()).lexically_normal().string(), "/top"));
  }
}

TEST(RelativePath, ANamePrefixIsNotAParent) {
  EXPECT_TRUE(lies_below("lib/x", "lib"));
  EXPECT_FALSE(lies_below("lib64/x", "lib"));
  EXPECT_FALSE(lies_below("lib", "lib"));
}

}  // namespace
}  // namespace sw
