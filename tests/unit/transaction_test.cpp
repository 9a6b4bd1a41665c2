#include "env_support.hpp"

namespace sw {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using wheels::fails_with;
using wheels::snapshot;

class TransactionTest : public wheels::EnvironmentFixture {};

TEST_F(TransactionTest, ShowsWhatItWillDoAndDoesNothingUntilItCommits) {
  change({package("a", "1", {{"a/old.py", ""}})});
  const auto before = snapshot(root);
  {
    const env::EnvironmentLock lock(root, env::EnvironmentLock::Purpose::Change, transcript);
    const env::Transaction staged(plan({package("a", "2", {{"a/new.py", "new"}})}, {"a"}),
                                  transcript);
    std::map<fs::path, std::string> contents;
    staged.for_each_added([&](const auto& file) { contents[file.path] = read_file(file.source); });
    EXPECT_EQ(contents.at(site / "a/new.py"), "new");
    EXPECT_THAT(staged.removed_paths(), testing::Contains((site / "a/old.py").string()));
  }
  EXPECT_EQ(snapshot(root), before);
}

TEST_F(TransactionTest, RemembersWhereEachPackageCameFrom) {
  env::NewPackage first = package("a", "1", {});
  first.origin = "here";
  first.direct_url = Json{{"url", "file:///here"}};
  change({first});
  change({package("b", "1", {})});
  const env::InstalledPackage listed = env::list_installed(python).at(0);
  EXPECT_TRUE(listed.is_ours());
  EXPECT_EQ(listed.origin, "here");
  EXPECT_EQ(listed.direct_url, first.direct_url);
}

TEST_F(TransactionTest, RemovalTakesBytecodeScriptsAndEmptiedFolders) {
  change({package("kept", "1", {})});
  const auto before = snapshot(root);
  change({package("a", "1",
                  {{"a/deep/x.py", ""},
                   {"top.py", ""},
                   {"a-1.data/data/share/a/x", ""},
                   {"a-1.data/headers/a.h", ""},
                   {"a-1.dist-info/entry_points.txt", "[console_scripts]\ntool = a:main"}})});
  ASSERT_TRUE(fs::exists(root / "bin/tool"));
  ASSERT_TRUE(fs::exists(root / "include/site/python3.12/a/a.h"));
  write_file(site / "a/deep/__pycache__/x.cpython-312.opt-1.pyc", "");
  write_file(site / "a/deep/__pycache__/x.f-1.py312.nbi", "");
  write_file(site / "__pycache__/top.cpython-312.pyc", "");
  change({}, {"a"});
  EXPECT_EQ(snapshot(root), before);
}

TEST_F(TransactionTest, RemovalLeavesAFileThatTheUserAdded) {
  change({package("a", "1", {{"a/x.py", ""}})});
  write_file(site / "a/notes.txt", "mine");
  change({}, {"a"});
  EXPECT_EQ(snapshot(site), (wheels::Contents{{"a", "a folder"}, {"a/notes.txt", "mine"}}));
}

TEST_F(TransactionTest, ASharedPrefixKeepsItsEmptyFolders) {
  python.is_venv = false;
  python.include = root / "include/python3.12";
  fs::create_directories(root / "share/man");
  change({package("a", "1", {{"a/x.py", ""}, {"a-1.data/data/share/man/a.1", ""}})});
  change({}, {"a"});
  EXPECT_TRUE(fs::is_empty(root / "share/man"));
  EXPECT_THAT(site_names(), IsEmpty());
}

TEST_F(TransactionTest, AFileMayBecomeAFolderAndBack) {
  change({package("a", "1", {{"a/x", "file"}})});
  change({package("a", "2", {{"a/x/y", "inside"}})}, {"a"});
  EXPECT_EQ(read_file(site / "a/x/y"), "inside");
  change({package("a", "1", {{"a/x", "file"}})}, {"a"});
  EXPECT_EQ(read_file(site / "a/x"), "file");
}

TEST_F(TransactionTest, ASharedFileStaysUntilItsLastOwnerGoes) {
  change({package("a", "1", {{"nvidia/__init__.py", ""}, {"nvidia/a/x", ""}}),
          package("b", "1", {{"nvidia/__init__.py", ""}})});
  change({}, {"a"});
  EXPECT_EQ(snapshot(site / "nvidia"), (wheels::Contents{{"__init__.py", ""}}));
  change({}, {"b"});
  EXPECT_THAT(site_names(), IsEmpty());
}

TEST_F(TransactionTest, TheWinnerOfAFileDoesNotDependOnTheOrderGiven) {
  const env::NewPackage a = package("a", "1", {{"x.py", "a"}});
  const env::NewPackage b = package("b", "1", {{"x.py", "b"}});
  for (const auto& order : {std::vector{a, b}, std::vector{b, a}}) {
    change(order, {"a", "b"});
    EXPECT_EQ(read_file(site / "x.py"), "b");
  }
  write_file(site / "__pycache__/x.cpython-312.pyc", "of b");
  change({package("c", "1", {{"x.py", "c"}})});
  EXPECT_EQ(read_file(site / "x.py"), "c");
  EXPECT_FALSE(fs::exists(site / "__pycache__/x.cpython-312.pyc"));
}

TEST_F(TransactionTest, OverwritesNobodysFileOnlyIfItIsTheSame) {
  change({package("kept", "1", {})});
  write_file(site / "x.py", "mine");
  const auto before = snapshot(root);
  EXPECT_THAT([&] { change({package("a", "1", {{"x.py", "else"}})}); },
              fails_with("x.py is in the way of a: it belongs to no installed package"));
  EXPECT_THAT([&] { change({package("a", "1", {{"x.py/y", ""}})}); }, fails_with("not a folder"));
  EXPECT_EQ(snapshot(root), before);
  change({package("a", "1", {{"x.py", "mine"}})});
  EXPECT_EQ(env::list_installed(python).size(), 2);
}

TEST_F(TransactionTest, RefusesHostileWheelsAndLeavesNoTrace) {
  const std::string entry_points = "a-1.dist-info/entry_points.txt";
  const std::map<std::string, wheels::Contents> cases = {
      {"points outside", {{entry_points, "[console_scripts]\n../../x = a:main"}}},
      {"not MODULE:FUNCTION", {{entry_points, "[gui_scripts]\nx = os; print(1):main"}}},
      {"conflicting files at bin/python", {{entry_points, "[console_scripts]\npython = a:main"}}},
      {"conflicting files at bin/python3", {{"a-1.data/data/bin/python3/x", ""}}},
      {"not an install scheme", {{"a-1.data/other/x", ""}}},
      {"would write .stackwright", {{"a-1.data/data/.stackwright/journal.placing", ""}}},
      {"only 1.x", {{"a-1.dist-info/WHEEL", "Wheel-Version: 2.0\n"}}},
      {"has both", {{"b-1.dist-info/METADATA", ""}}}};
  for (const auto& each : cases) {
    EXPECT_THAT([&] { change({package("a", "1", each.second)}); }, fails_with(each.first));
    EXPECT_FALSE(fs::exists(root.parent_path()));
  }
}

TEST_F(TransactionTest, ARecordReachesNothingOutsideThePrefix) {
  change({});
  const fs::path outside = root.parent_path() / "outside/file";
  write_file(outside, "mine");
  write_file(root / "data/file", "mine");
  fs::create_symlink(outside.parent_path(), site / "link");
  write_file(site / "a-1.dist-info/METADATA", "Name: a\nVersion: 1\n");
  write_file(
      site / "a-1.dist-info/RECORD",
      "../../../../outside/file,,\nlink/file,,\n../../../data,,\n../../../bin/python,,\n.,,\n" +
          outside.string() + ",,\n");
  change({}, {"a"});
  EXPECT_TRUE(fs::exists(outside));
  EXPECT_TRUE(fs::exists(root / "data/file"));
  EXPECT_TRUE(fs::exists(root / "bin/python"));
  EXPECT_THAT(site_names(), ElementsAre("link"));
  EXPECT_THAT([&] { change({package("a", "1", {{"link/x", ""}})}); },
              fails_with("behind a symlink"));
}

TEST_F(TransactionTest, FollowsASitePackagesThatWasMovedAway) {
  change({package("a", "1", {{"a/old.py", ""}})});
  fs::rename(site, temp.path() / "big-disk");
  fs::create_symlink(temp.path() / "big-disk", site);
  change({package("a", "2", {{"a/new.py", ""}})}, {"a"});
  EXPECT_EQ(snapshot(temp.path() / "big-disk/a"), (wheels::Contents{{"new.py", ""}}));
}

TEST_F(TransactionTest, Lib64IsTheSameFolderAsLib) {
  python.platlib = root / "lib64/python3.12/site-packages";
  change({});
  change({package("a", "1", {{"a/pure.py", ""}, {"a-1.data/platlib/a/native.so", ""}})});
  EXPECT_EQ(env::list_installed(python).size(), 1);
  EXPECT_EQ(snapshot(site / "a").size(), 2);
}

TEST_F(TransactionTest, ReplacesWhatSetupPyInstallLeft) {
  change({package("other", "1", {{"shared/other.py", ""}})});
  const fs::path info = site / "torch-1.13.0-py3.12.egg-info";
  write_file(info / "PKG-INFO", "Name: torch\nVersion: 1.13.0a0+git49444c3\n");
  write_file(info / "top_level.txt", "torch\nshared\nsingle\n..\n");
  write_file(info / "requires.txt", "numpy\n\n[opt:python_version<'3']\nsix\n");
  write_file(info / "entry_points.txt", "[console_scripts]\ntorchrun = torch:main\n");
  for (const char* file :
       {"torch/lib/old.so", "shared/old.py", "single.py", "../../../bin/torchrun"}) {
    write_file(site / file, "old");
  }
  const auto requirements = env::list_installed(python).at(1).metadata.requirements;
  ASSERT_EQ(requirements.size(), 2);
  EXPECT_THAT(requirements[1].marker, testing::HasSubstr("extra == \"opt\""));

  change({package("torch", "2", {{"torch/new.py", ""}})}, {"torch"});
  EXPECT_THAT(site_names(),
              ElementsAre("other-1.dist-info", "shared", "torch", "torch-2.dist-info"));
  EXPECT_EQ(snapshot(site / "torch"), (wheels::Contents{{"new.py", ""}}));
  EXPECT_EQ(snapshot(site / "shared"), (wheels::Contents{{"other.py", ""}}));
  EXPECT_FALSE(fs::exists(root / "bin/torchrun"));
}

TEST_F(TransactionTest, RemovesEggsAndLinksButNotTheLinkedSource) {
  change({});
  const fs::path source = temp.path() / "source";
  write_file(source / "linked.egg-info/PKG-INFO", "Name: linked\nVersion: 3\n");
  write_file(site / "linked.egg-link", source.string() + "\n.");
  write_file(site / "folder-1-py3.12.egg/EGG-INFO/PKG-INFO", "Name: folder\nVersion: 1\n");
  write_file(site / "zipped-2-py3.12.egg",
             archive::write_zip({{"EGG-INFO/PKG-INFO", "Name: zipped\nVersion: 2\n"}}));
  write_file(site / "listed-4.egg-info/PKG-INFO", "Name: listed\nVersion: 4\n");
  write_file(site / "listed-4.egg-info/installed-files.txt", "../odd_name.py\n");
  write_file(site / "odd_name.py", "");
  write_file(site / "easy-install.pth",
             "./folder-1-py3.12.egg\n/kept\n" + source.string() + "\n./zipped-2-py3.12.egg\n");
  ASSERT_EQ(env::list_installed(python).size(), 4);

  change({}, {"linked", "folder", "zipped", "listed"});
  EXPECT_EQ(snapshot(site), (wheels::Contents{{"easy-install.pth", "/kept\n"}}));
  EXPECT_TRUE(fs::exists(source / "linked.egg-info/PKG-INFO"));
}

}  // namespace
}  // namespace sw
