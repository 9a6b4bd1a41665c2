"""What happens when the indexes of a command are not those that a lock was made with."""

import shutil

import pytest
from support.index_server import IndexServer
from support.origins import locked_from, publish, source_of
from support.wheels import make_project, make_wheel


@pytest.fixture
def team(index, wheels) -> str:
    """Our `tool` gains a need for our `corp`, whose name a stranger has on the default index."""
    publish(index, wheels, "team", "tool", "1.0")
    publish(index, wheels, "team", "tool", "2.0", ["corp"])
    publish(index, wheels, "team", "corp", "1.0")
    publish(index, wheels, "simple", "corp", "9.0")
    publish(index, wheels, "simple", "other", "1.0")
    return index.index_url("team")


@pytest.mark.parametrize("option", ["--extra-index-url", "-i", "-f"])
def test_a_new_dependency_comes_from_a_remembered_index(sw, wheels, team, option):
    sw("install", "tool==1.0", option, wheels / "team" if option == "-f" else team)
    sw("install", "other")
    sw("install", "-U", "tool")
    assert (source_of(sw), source_of(sw, "other")) == ("team 1.0", "simple 1.0")


def test_a_new_requirement_does_too_and_an_old_one_stays(sw, index, wheels, team):
    sw.write("stackwright.toml", 'requires = ["tool<2", "other"]')
    sw("lock", "--extra-index-url", team)
    publish(index, wheels, "team", "other", "5.0")
    sw.write("stackwright.toml", 'requires = ["tool<2", "other", "corp"]')
    for _ in range(2):
        assert "moving" not in sw("lock", "--upgrade").stderr
        assert (locked_from(sw), locked_from(sw, "other")) == ("team 1.0", "simple 1.0")
    sw("lock", "-P", "corp", "--switch-index")
    assert (locked_from(sw), locked_from(sw, "tool")) == ("simple 9.0", "team 1.0")


def test_a_named_default_index_outranks_a_remembered_one(sw, index, team):
    sw("install", "tool==1.0", "--extra-index-url", team)
    sw("install", "corp", "-i", index.index_url())
    assert source_of(sw) == "simple 9.0"


def test_a_former_tie_is_not_asked_for_new_names(sw, team):
    sw.write("stackwright.toml", f'requires = ["tool<2"]\nindexes.packages.tool.index = "{team}"')
    sw("lock")
    sw.write("stackwright.toml", 'requires = ["tool<2", "corp"]')
    sw("lock")
    assert (locked_from(sw), locked_from(sw, "tool")) == ("simple 9.0", "team 1.0")


@pytest.mark.parametrize("option", ["--extra-index-url", "-i"])
def test_a_remembered_vendors_index_serves_only_its_own(sw, index, wheels, option):
    for name in ("triton", "xformers", "certifi"):
        index.add(make_wheel(wheels, name, "1.0"), index="whl/cu126")
        index.add(make_wheel(wheels, name, "2.0"))
    sw("install", "triton", option, index.index_url("whl/cu126"), "--gpu", "none")
    sw("install", "xformers", "certifi")
    assert sw.installed() == {"triton": "1.0", "xformers": "1.0", "certifi": "2.0"}


def test_a_remembered_folder_of_downloads_holds_back_no_new_name(sw, index, wheels, team):
    make_wheel(sw.project / "links", "ours", "1.0")
    index.add(make_wheel(sw.project / "links", "lib", "1.0"), make_wheel(wheels, "lib", "2.0"))
    sw("install", "ours", "-f", "links")
    assert sw("install", "lib>=2", "--json").versions["lib"] == "2.0"


def test_replacing_an_edited_lock_moves_nothing(sw, index, team):
    sw.write("stackwright.toml", 'requires = ["corp"]')
    sw("sync", "--extra-index-url", team)
    sw.write("pylock.toml", (sw.project / "pylock.toml").read_text() + "# Reviewed.\n")
    sw("sync", "-U", "--force")
    assert source_of(sw) == "team 1.0"
    assert "--upgrade-package" in sw("sync", "--switch-index", status=2).stderr
    done = sw("sync", "-U", "--switch-index")
    assert f"moving corp from {team} to {index.index_url()}" in done.stderr
    assert source_of(sw) == "simple 9.0"


@pytest.mark.parametrize("strangers", ["1.0", "9.0"])
def test_a_new_option_counts_though_the_lock_is_up_to_date(sw, index, wheels, team, strangers):
    publish(index, wheels, "simple", "corp", "1.0")
    sw.write("constraints.txt", f"corp<={strangers}")
    sw.write("stackwright.toml", 'requires = ["corp", "other"]')
    sw("sync", env={"PIP_CONSTRAINT": "constraints.txt"})
    publish(index, wheels, "simple", "other", "2.0")
    sw("sync", "--locked", "--extra-index-url", team)
    assert source_of(sw) == f"simple {strangers}"
    assert "moving corp" in sw("sync", "--extra-index-url", team).stderr
    assert (source_of(sw), source_of(sw, "other")) == ("team 1.0", "simple 1.0")
    asked = len(index.requests)
    sw("sync", "--extra-index-url", team, env={"STACKWRIGHT_UV": "/absent"})
    assert len(index.requests) == asked


def test_a_default_index_that_an_option_overruled_is_no_request_to_move(sw, index, team):
    sw.write("stackwright.toml", f'requires = ["corp"]\nindexes.default = "{index.index_url()}"')
    sw("lock", "-i", team)
    sw("lock")
    sw("lock", "--upgrade")
    assert locked_from(sw) == "team 1.0"


@pytest.fixture
def mirrored(sw, wheels):
    """A wheel that is locked from a mirror that is gone."""
    wheel = make_wheel(wheels, "lib", "1.0")
    sw.write("stackwright.toml", 'requires = ["lib"]')
    with IndexServer() as mirror:
        mirror.add(wheel)
        sw("lock", env={"UV_DEFAULT_INDEX": mirror.index_url()})
    return wheel


NO_RETRIES = {"UV_HTTP_RETRIES": "0"}


def test_a_lock_moves_to_a_new_mirror_with_its_pins(sw, index, wheels, mirrored):
    index.add(mirrored, make_wheel(wheels, "lib", "2.0"), index="new")
    sw("lock", "-i", index.index_url("new"), env=NO_RETRIES)
    assert locked_from(sw, "lib") == "new 1.0"


@pytest.mark.parametrize("in_folder", [False, True])
def test_a_locked_file_comes_from_another_index_only_with_its_hash(sw, index, mirrored, in_folder):
    publish(index, sw.project, "simple", "lib", "1.0")
    before = (sw.project / "pylock.toml").read_text()
    assert "stackwright lock -i" in sw("sync", "--locked", env=NO_RETRIES, status=2).stderr
    index.add(mirrored, index="new")
    ours = ["-f", mirrored.parent] if in_folder else ["-i", index.index_url("new")]
    sw("sync", "--locked", *ours, env=NO_RETRIES)
    assert sw.installed() == {"lib": "1.0"}
    assert (sw.project / "pylock.toml").read_text() == before


def test_a_conflict_names_nothing_internal(sw, team):
    sw("install", "corp", "--extra-index-url", team)
    for options in ([], ["--extra-index-url", team]):
        said = sw("install", "corp>=2", *options, status=1).stderr
        assert team in said and "ties-v1" not in said and "--index-strategy" not in said


@pytest.mark.parametrize("is_download", [False, True])
def test_only_a_folder_of_downloads_may_be_missing_for_a_build(sw, index, wheels, is_download):
    publish(index, wheels, "simple", "corp", "1.0")
    links = sw.project / "links"
    if is_download:
        shutil.copytree(wheels / "simple", links)
    else:
        make_wheel(links, "corp", "1.0")
    make_project(sw.project / "ops", "ops", "1.0", build_requires=["corp"])
    sw.write("stackwright.toml", 'requires = ["./ops"]')
    settings = {"PIP_FIND_LINKS": str(links)}
    sw("lock", env=settings)
    shutil.rmtree(links)
    done = sw("sync", "--locked", env=settings, status=0 if is_download else 2)
    assert ("links, which cannot be queried for corp" in done.stderr) != is_download


def test_a_private_packages_new_dependency_waits_for_its_index(sw, index, wheels):
    index.add(make_wheel(wheels, "corp", "9.0"))
    with IndexServer() as private:
        private.add(make_wheel(wheels, "tool", "1.0", extras={"all": ["corp"]}))
        sw("install", "tool", "--extra-index-url", private.index_url())
    assert "tool now needs corp" in sw("install", "tool[all]", status=2).stderr
    assert sw.installed() == {"tool": "1.0"}
