"""list, uninstall, and which environment is the default."""

import venv

import pytest
from support.stacks import publish_torch
from support.wheels import make_project, make_wheel


@pytest.fixture(autouse=True)
def packages(index, wheels):
    index.add(make_wheel(wheels, "app", "1", ["lib>=1"], extras={"fast": ["speedup"]}))
    index.add(make_wheel(wheels, "lib", "1", ["base"]), make_wheel(wheels, "speedup", "1", ["lib"]))
    index.add(make_wheel(wheels, "base", "1"), make_wheel(wheels, "theirs", "1", ["base"]))


def test_list_shows_every_installers_packages_and_what_needs_what(sw):
    sw("list", status=2)
    make_project(sw.project / "ops", "ops", "1")
    sw("install", "app[fast]", "-e", "ops")
    sw.tool("uv", "pip", "install", "theirs")
    rows = [line.split() for line in sw("list").stdout.splitlines()]
    assert ["ops", "1", "stackwright", "ops"] in rows and ["theirs", "1", "uv"] in rows
    assert {each["name"]: each["version"] for each in sw("list", "--json").json} == sw.installed()
    sw("uninstall", "base", "ops")
    assert sw("list", "--tree").stdout.splitlines() == [
        "app 1",
        "├── lib 1 [>=1]",
        "│   └── base (not installed)",
        "└── speedup 1",
        "    └── lib 1 (*)",
        "theirs 1",
        "└── base (not installed)",
        "(*) Its dependencies are shown above.",
    ]


def test_outdated_counts_only_releases_that_fit_the_target(sw, index, wheels):
    publish_torch(index, wheels)
    make_project(sw.project / "ops", "ops", "1")
    target = ["--gpu", "H100", "--driver", "570", "--no-vendor-indexes"]
    sw("install", "app", "torch<2.10", "./ops", *target)
    index.add(make_wheel(wheels, "lib", "2"), make_wheel(wheels, "lib", "3rc1"))
    index.add(make_wheel(wheels, "app", "2", tag="py3-none-win_amd64"))
    index.add(make_wheel(wheels, "ops", "9"))

    def latest(*options) -> dict[str, str]:
        found = sw("list", "--outdated", "--json", "--no-vendor-indexes", *options).json
        return {each["name"]: each["latest"] for each in found if "nvidia" not in each["name"]}

    assert latest() == {"lib": "2", "torch": "2.10.0"}
    assert latest("--driver", "580")["torch"] == "2.11.0"


def test_outdated_reads_about_older_releases_only_if_the_newest_does_not_fit(sw, index, wheels):
    sw("install", "base", "--gpu", "none")
    index.add(*(make_wheel(wheels, "base", str(version)) for version in range(2, 9)))
    index.requests.clear()
    assert [each["latest"] for each in sw("list", "--outdated", "--json").json] == ["8"]
    files = {each.path.split("/")[-1] for each in index.requests if ".whl" in each.path}
    assert {name.split("-")[1] for name in files} == {"8"}


def test_the_fault_of_one_page_among_many_is_the_one_that_is_reported(sw, index):
    sw("install", "app[fast]")
    index.fail("redirect", "/lib/", target="http://127.0.0.1:port")
    assert "is not a valid URL" in sw("list", "--outdated", status=2).stderr


def test_uninstall_removes_just_what_is_named_whoever_installed_it(sw):
    sw("install", "app[fast]")
    sw.tool("uv", "pip", "install", "theirs")
    sw.tool("uv", "pip", "uninstall", "speedup")
    assert "Would remove 1" in sw("uninstall", "app", "--dry-run").stderr
    stderr = sw("uninstall", "Theirs", "app", "absent", env={"STACKWRIGHT_UV": "/absent"}).stderr
    assert "absent is not installed" in stderr
    assert set(sw.installed()) == {"lib", "base"}
    assert not list(sw.venv.glob("lib/*/site-packages/theirs*"))
    assert "base is still required by lib" in sw("uninstall", "base").stderr
    sw("install", "theirs")
    assert set(sw.installed()) == {"lib", "base", "theirs"}, "app is no longer asked for"


def test_a_vendors_build_is_uninstalled_only_by_force(sw, wheels):
    venv.create(sw.venv, symlinks=True)
    sw.tool("uv", "pip", "install", "theirs", make_wheel(wheels, "torch", "2.8.0a0+5228986c39"))
    sw("uninstall", "torch", status=2)
    sw("uninstall", "torch", "--force")
    assert set(sw.installed()) == {"theirs", "base"}


@pytest.mark.parametrize(
    ("variables", "in_project", "is_used"),
    [
        ({"VIRTUAL_ENV": "ACTIVE"}, False, True),
        ({"VIRTUAL_ENV": "ACTIVE"}, True, False),
        ({"VIRTUAL_ENV": "ACTIVE/deleted"}, False, False),
        ({"CONDA_PREFIX": "ACTIVE", "CONDA_DEFAULT_ENV": "work"}, False, True),
        ({"CONDA_PREFIX": "ACTIVE", "CONDA_DEFAULT_ENV": "base"}, False, False),
        ({"CONDA_PREFIX": "ACTIVE", "MAMBA_ROOT_PREFIX": "ACTIVE"}, False, False),
    ],
)
def test_outside_a_project_an_activated_environment_is_the_default(
    sw, tmp_path, variables, in_project, is_used
):
    active = tmp_path / "active"
    venv.create(active, symlinks=True)
    (active / "conda-meta").mkdir()
    sw.variables |= {name: text.replace("ACTIVE", str(active)) for name, text in variables.items()}
    if in_project:
        sw.write("stackwright.toml", "")
    sw("install", "base")
    used, unused = (active, sw.venv) if is_used else (sw.venv, active)
    assert (sw.installed(used), sw.installed(unused)) == ({"base": "1"}, {})
    assert sw("run", "--", "python", "-c", "import sys; print(sys.prefix)").stdout == f"{used}\n"
    assert "base" in sw("list").stdout
    sw("check", "--gpu", "none")
