"""A package stays on the index that it came from, and on the one that it is tied to."""

import os
import re

import pytest
from support.index_server import IndexServer
from support.origins import locked_from, publish, source_of
from support.stacks import publish_torch, publish_vendor_build
from support.wheels import make_project, make_sdist, make_wheel

SECRET = "s3cr3t-pa55-word"


@pytest.fixture
def team(index, wheels) -> str:
    """Our own index. On the default one, a stranger has taken the name of our package."""
    publish(index, wheels, "team", "corp", "1.0")
    publish(index, wheels, "simple", "corp", "1.0")
    publish(index, wheels, "simple", "corp", "9.0")
    publish(index, wheels, "simple", "other", "1.0")
    publish(index, wheels, "simple", "app", "1.0", ["corp"])
    return index.index_url("team")


def pyproject(url, source='{ index = "ours" }', needs='"corp"', more="") -> str:
    return (
        f'[project]\nname = "lab"\nversion = "1"\ndependencies = [{needs}]\n{more}\n'
        f"[tool.uv.sources]\ncorp = {source}\n"
        f'[[tool.uv.index]]\nname = "ours"\nurl = "{url}"\nexplicit = true\n'
    )


@pytest.mark.parametrize("given", ["--extra-index-url", "-i", "UV_INDEX", "UV_DEFAULT_INDEX"])
def test_sync_keeps_a_package_on_an_index_that_is_no_longer_given(sw, index, wheels, team, given):
    sw.write("stackwright.toml", 'requires = ["corp"]')
    sw("sync", *([given, team] if given[0] == "-" else []), env={given: team})
    sw.write("stackwright.toml", 'requires = ["corp", "other"]')
    assert team in sw("sync").stderr
    assert (source_of(sw), source_of(sw, "other")) == ("team 1.0", "simple 1.0")
    publish(index, wheels, "team", "corp", "1.1")
    sw("sync", "--upgrade")
    assert source_of(sw) == "team 1.1"
    assert not index.requests_for("/simple/corp/")


@pytest.mark.parametrize("command", ["lock", "fetch", "build", "export bundle -o b.tar"])
def test_every_command_that_locks_keeps_an_indirect_dependency(sw, team, command):
    sw.write("stackwright.toml", 'requires = ["app"]')
    sw("lock", "--extra-index-url", team)
    sw.write("stackwright.toml", 'requires = ["app", "other"]')
    sw(*command.split())
    assert (locked_from(sw), locked_from(sw, "other")) == ("team 1.0", "simple 1.0")


def test_a_new_target_and_a_new_matrix_entry_keep_it(sw, team):
    manifest = 'requires = ["corp"]\n[targets.a]\ngpus = ["none"]\n'
    sw.write("stackwright.toml", manifest)
    sw("lock", "--extra-index-url", team)
    sw.write("stackwright.toml", manifest + '[matrix.packages]\nother = ["1.0"]\n')
    sw("matrix", "lock")
    (entry,) = sw.project.glob("pylock.cell-*.toml")
    assert locked_from(sw, lock=entry.name) == "team 1.0"
    sw.write("stackwright.toml", manifest + '[targets.b]\ngpus = ["H100"]\n')
    sw("lock")
    assert locked_from(sw, lock="pylock.b.toml") == "team 1.0"


def test_an_environment_and_a_lock_speak_for_each_other(sw, team):
    sw("install", "corp", "--extra-index-url", team)
    sw.write("stackwright.toml", 'requires = ["corp"]')
    sw("sync")
    assert (locked_from(sw), source_of(sw)) == ("team 1.0", "team 1.0")
    assert sw("install", "app", "--env", "second", "--json").versions["corp"] == "1.0"


def test_a_private_torch_is_not_replaced_by_a_public_build(sw, index, wheels):
    publish_torch(index, wheels)
    index.add(make_wheel(wheels, "torch", "2.9.0+ours"), index="team")
    sw.write("stackwright.toml", 'requires = ["torch"]\n[targets.a]\ngpus = ["none"]')
    sw("lock", "--extra-index-url", index.index_url("team"))
    sw("lock", "--upgrade")
    assert sw.locked() == {"torch": "2.9.0+ours"}


def test_a_lock_is_made_again_offline(sw, index, team):
    sw.write("stackwright.toml", f'requires = ["app", "other"]\nindexes.extra = ["{team}"]')
    sw("sync")
    index.close()
    sw.write("stackwright.toml", f'requires = ["app"]\nindexes.extra = ["{team}"]')
    sw("sync", "--offline")
    assert (locked_from(sw), sw.locked().keys()) == ("team 1.0", {"app", "corp"})


def test_it_moves_when_an_option_asks_for_that(sw, index, team):
    sw.write("stackwright.toml", 'requires = ["corp"]')
    public = ["-i", index.index_url()]
    sw("lock", *public, "--extra-index-url", team)
    sw("lock", *public, "-P", "corp")
    assert locked_from(sw) == "team 1.0"
    sw("lock", "-P", "corp", "--switch-index")
    assert locked_from(sw) == "simple 9.0"
    sw("lock", "--upgrade", "--extra-index-url", team)
    assert locked_from(sw) == "team 1.0"


def test_an_index_that_drops_or_gains_a_name_moves_nothing(sw, index, wheels, team):
    sw.write("stackwright.toml", f'requires = ["corp", "other"]\nindexes.extra = ["{team}"]')
    sw("lock")
    publish(index, wheels, "team", "other", "5.0")
    sw("lock", "--upgrade")
    assert locked_from(sw, "other") == "simple 1.0"
    index.indexes["team"].clear()
    assert f"corp stays on {team}" in sw("lock", "--upgrade", status=1).stderr


def test_install_keeps_it_while_its_index_is_out_of_reach(sw, wheels, team):
    with IndexServer() as private:
        publish(private, wheels, "team", "corp", "1.0")
        sw("install", "corp", "--extra-index-url", private.index_url("team"))
    assert "was not searched for app" in sw("install", "app").stderr
    assert "cannot be read" in sw("install", "-U", "corp", status=2).stderr
    assert source_of(sw) == "team 1.0"


def test_a_mirror_that_is_gone_gives_way_to_an_index_with_the_same_files(sw, index, wheels):
    wheel = make_wheel(wheels, "lib", "1.0")
    index.add(wheel, make_wheel(wheels, "lib", "2.0"))
    with IndexServer() as mirror:
        mirror.add(wheel)
        sw("install", "lib", env={"UV_DEFAULT_INDEX": mirror.index_url()})
    sw("install", "-U", "lib")
    assert sw.installed() == {"lib": "2.0"}


def test_a_released_lock_that_names_no_indexes_is_not_swapped(sw, team):
    sw.write("stackwright.toml", 'requires = ["corp", "other"]')
    sw("lock", "--extra-index-url", team)
    text = (sw.project / "pylock.toml").read_text()
    sw.write("pylock.toml", text[: text.index("\n[[tool.stackwright.indexes]]")])
    assert "none of your indexes has that file" in sw("lock", "--upgrade", status=2).stderr
    sw.write("stackwright.toml", 'requires = ["corp", "app"]')
    sw("lock")
    assert locked_from(sw) == "team 1.0"


def test_build_requirements_come_from_the_indexes_of_the_lock(sw, index, team):
    make_project(sw.project / "ops", "ops", "1.0", build_requires=["corp"])
    sw.write("stackwright.toml", 'requires = ["./ops"]')
    sw("lock", "--extra-index-url", team)
    sw("sync", "--locked")
    assert sw.installed() == {"ops": "1.0"}
    assert index.requests_for("/team/corp-1.0-py3-none-any.whl")
    assert not [each for each in index.requests if "simple/corp" in each.path]


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ('{ index = "ours" }', "team 1.0"),
        ('[{ index = "ours", marker = "sys_platform == \'linux\'" }]', "team 1.0"),
        ('[{ index = "ours", marker = "sys_platform == \'darwin\'" }]', "simple 9.0"),
    ],
)
def test_uv_sources_tie_one_package(sw, index, wheels, team, source, expected):
    publish(index, wheels, "team", "other", "7.0")
    sw.write("sub/pyproject.toml", pyproject(team, source, '"corp", "other"'))
    sw("install", "-r", "sub/pyproject.toml")
    assert (source_of(sw), source_of(sw, "other")) == (expected, "simple 1.0")


def test_a_tie_holds_for_one_build_requirement_without_the_manifest(sw, index, wheels, team):
    publish(index, wheels, "team", "other", "1.0")
    make_project(sw.project / "ops", "ops", "1.0", build_requires=["corp", "other"])
    tie = f'indexes.packages.corp.index = "{team}"'
    manifest = sw.write("stackwright.toml", f'requires = ["./ops"]\n{tie}')
    sw("lock")
    manifest.unlink()
    sw("sync", "pylock.toml")
    fetched = {
        each.path.removeprefix("/files/").split("-")[0] for each in index.requests_for("whl")
    }
    assert fetched == {"team/corp", "simple/other"}


def test_a_tie_holds_against_links_an_unsafe_strategy_and_what_is_installed(sw, wheels, team):
    sw("install", "corp")
    sw.write("pyproject.toml", pyproject(team))
    variables = {"UV_INDEX_STRATEGY": "unsafe-best-match"}
    sw("install", "-r", "pyproject.toml", "-f", wheels / "simple", env=variables)
    assert source_of(sw) == "team 1.0"


def test_a_local_project_brings_its_ties(sw, team):
    file = make_project(sw.project / "lab", "lab", "1", ["corp"]) / "pyproject.toml"
    file.write_text(file.read_text() + "\n[tool" + pyproject(team).split("[tool", 1)[1])
    sw("install", "./lab")
    assert source_of(sw) == "team 1.0"


def test_a_tied_index_gets_its_login_and_nothing_keeps_it(sw, wheels, team):
    with IndexServer(login=("me", SECRET)) as private:
        publish(private, wheels, "team", "corp", "1.0")
        sw.write("sub/pyproject.toml", pyproject(private.index_url("team")))
        refused = sw("install", "-r", "sub/pyproject.toml", status=2)
        assert "corp is pinned to" in refused.stderr and "credentials" in refused.stderr
        login = {"UV_INDEX_OURS_USERNAME": "me", "UV_INDEX_OURS_PASSWORD": SECRET}
        sw("init", "-r", "sub/pyproject.toml", env=login)
        sw("sync", env=login)
    assert source_of(sw) == "team 1.0"
    for file in [*sw.project.rglob("*"), *sw.cache.rglob("*")]:
        assert not file.is_file() or SECRET.encode() not in file.read_bytes(), file


def test_init_carries_the_indexes_over(sw, wheels, team):
    make_wheel(sw.project / "links", "linked", "1.0rc1")
    sw.write("r.txt", f"--index-url {team}\n-f links\n--pre\n--trusted-host a.test\ncorp\nlinked\n")
    assert sw("init", "-r", "r.txt", "--json").json["indexes"] == {
        "default": team,
        "find-links": ["links"],
        "pre": True,
        "trusted-hosts": ["a.test"],
    }
    sw("sync")
    assert source_of(sw) == "team 1.0" and sw.installed()["linked"] == "1.0rc1"
    manifest = sw.project / "stackwright.toml"
    manifest.write_text(manifest.read_text().replace("pre = true", ""))
    sw("lock", "--locked", status=1)


def test_a_manifests_index_takes_its_secret_from_a_variable(sw, wheels, team):
    with IndexServer(login=("me", SECRET)) as private:
        publish(private, wheels, "team", "corp", "1.0")
        url = private.index_url("team").replace("://", "://me:${CORP}@")
        sw.write("r.txt", f"--extra-index-url {url}\ncorp\n")
        assert sw("init", "-r", "r.txt", "--json", env={"CORP": SECRET}).json["indexes"] == {
            "extra": [url]
        }
        assert "CORP, which is not set" in sw("sync", status=2).stderr
        sw("sync", env={"CORP": SECRET})
    sw("sync", "--locked")
    assert source_of(sw) == "team 1.0"


def test_init_leaves_a_typed_password_out(sw, team):
    done = sw("init", "corp", "-i", team.replace("://", f"://me:{SECRET}@"), "--json")
    assert done.json["indexes"] == {"default": team} and "are not copied" in done.stderr


def test_a_vendors_extra_index_serves_only_its_own_packages(sw, index, wheels):
    vendor = "whl/cu126"
    index.add(make_wheel(wheels, "certifi", "2026.1"), make_wheel(wheels, "triton", "9.0"))
    index.add(
        make_wheel(wheels, "certifi", "2022.12"),
        make_wheel(wheels, "triton", "3.0"),
        make_wheel(wheels, "xformers", "1.0", ["certifi", "triton"]),
        make_wheel(wheels, "stray", "1.0"),
        index=vendor,
    )
    index.add(make_wheel(wheels, "app", "1.0", ["xformers"]))
    extra = ["--extra-index-url", index.index_url(vendor), "--gpu", "none", "--dry-run"]
    versions = sw("install", "app", *extra, "--json").versions
    assert versions == {"app": "1.0", "certifi": "2026.1", "triton": "3.0", "xformers": "1.0"}
    assert "only its vendor's packages" in sw("install", "stray", *extra, status=1).stderr


def test_torch_comes_from_the_vendors_index_that_is_given(sw, index, wheels):
    publish_torch(index, wheels)
    publish_vendor_build(index, wheels, "2.10.0", "cu126")
    extra = ["--extra-index-url", index.index_url("whl/cu126"), "--no-vendor-indexes"]
    versions = sw("install", "torch", *extra, "--gpu", "A100", "--dry-run", "--json").versions
    assert versions["torch"] == "2.10.0+cu126"


def test_a_placeholder_is_not_run_for_an_indirect_need(sw, index, wheels, tmp_path):
    ran = tmp_path / "ran"
    for name in ("tensorrt", "tensorrt-llm"):
        stem = f"{name.replace('-', '_')}-10.4.0"
        sw.write(f"{stem}/b.py", f"open({str(ran)!r}, 'w')\n")
        backend = 'requires = []\nbuild-backend = "b"\nbackend-path = ["."]\n'
        sw.write(f"{stem}/pyproject.toml", "[build-system]\n" + backend)
        sw.tool("tar", "czf", f"{stem}.tar.gz", stem)
        index.add(sw.project / f"{stem}.tar.gz")
    index.add(make_wheel(wheels, "one", "1", ["tensorrt"]))
    index.add(make_wheel(wheels, "two", "2", ["tensorrt-llm"]), make_wheel(wheels, "two", "1"))
    index.add(make_wheel(wheels, "tensorrt-llm", "10.4.0"), index="nvidia")
    flags = ["--gpu", "L4", "--dry-run", "--json"]
    assert "tensorrt" in sw("install", "one", *flags, status=1).stderr
    assert sw("install", "two", *flags).versions == {"two": "2", "tensorrt-llm": "10.4.0"}
    sw("install", "tensorrt-llm", *flags, "--no-vendor-indexes", status=1)
    make_project(sw.project / "ops", "ops", "1.0", build_requires=["tensorrt"])
    sw("install", "./ops", "--gpu", "L4", status=1)
    assert not ran.exists()


def test_an_sdist_that_only_downloads_a_wheel_is_not_built(sw, index, wheels):
    index.add(make_wheel(wheels, "wheel-stub", "1.0"))
    index.add(make_sdist(wheels, "frames", "1.0", build_requires=["wheel-stub"]))
    assert "is a placeholder" in sw("install", "frames", status=1).stderr
    assert not index.requests_for("wheel_stub-1.0-py3-none-any.whl")


@pytest.mark.parametrize("how", ["index", "file", "uv"])
def test_a_printed_fix_does_not_lead_to_the_default_index(sw, wheels, team, how):
    ours = ["corp", "-i", team] if how == "index" else list((wheels / "team").glob("*.whl"))
    if how == "uv":
        sw("install", "other")
        sw.tool("uv", "pip", "install", *ours)
        sw("install", "--reinstall-package", "corp")
        assert source_of(sw) == "team 1.0"
        sw.tool("uv", "pip", "install", "--reinstall", *ours)
    else:
        sw("install", *ours)
    os.remove(next(sw.venv.glob("lib/*/site-packages/corp/__init__.py")))
    (finding,) = sw("check", "--json", status=None).json["findings"]
    sw.tool("sh", "-c", re.sub("^stackwright", str(sw.binary), finding["fix"]))
    assert source_of(sw) == "team 1.0"
