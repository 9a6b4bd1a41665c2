"""A pyproject.toml with [tool.stackwright] as the project."""

import codecs
import platform
import sys

import pytest
from support.scripted_project import write_scripted_project
from support.wheels import make_project, make_wheel

TABLE = "\n[tool.stackwright]\n"
PROJECT = """\
[project]
name = "mine"
version = "1"
dependencies = ["app"]

[project.optional-dependencies]
train = ["trainer", "app[fast]"]
all = ["Mine[train]"]

[dependency-groups]
dev = ["tester"]
lint = ["linter", { include-group = "dev" }]
"""
BASE = {"app", "lib"}


@pytest.fixture(autouse=True)
def packages(index, wheels):
    index.add(make_wheel(wheels, "app", "1", ["lib"], extras={"fast": ["speedup"]}))
    index.add(make_wheel(wheels, "lib", "1"), make_wheel(wheels, "lib", "2"))
    index.add(make_wheel(wheels, "trainer", "1", ["lib<2"]))
    index.add(*(make_wheel(wheels, name, "1") for name in ("speedup", "tester", "linter")))


def append(file, text: str):
    file.write_text(file.read_text() + text)


@pytest.mark.parametrize(
    ("options", "more"),
    [
        ("", {"tester"}),
        ("--no-default-groups", set()),
        ("--extra Train", {"tester", "trainer", "speedup"}),
        ("--extra all --no-group dev", {"trainer", "speedup"}),
        ("--group lint --no-default-groups", {"tester", "linter"}),
        ("--all-extras --all-groups", {"tester", "linter", "trainer", "speedup"}),
    ],
)
def test_one_lock_serves_each_choice_as_it_does_for_uv(sw, tmp_path, options, more):
    sw.write("pyproject.toml", PROJECT + TABLE)
    sw("lock")
    assert sw.locked()["lib"] == "1", "an extra's limit holds for all"
    sw("sync", "--locked", *options.split())
    assert set(sw.installed()) == BASE | more
    sw("sync", "pylock.toml", "--env", tmp_path / "given", *options.split())
    assert sw.installed(tmp_path / "given") == sw.installed()
    assert [each.name for each in sw.project.glob("pylock*")] == ["pylock.toml"]


def test_uv_reads_the_extras_and_groups_of_the_lock(sw):
    sw.write("pyproject.toml", PROJECT + TABLE)
    sw("lock")
    sw.tool("uv", "venv", "--python", sys.executable)
    sw.tool("uv", "pip", "install", "-r", "pylock.toml", "--extra", "train")
    assert set(sw.installed()) == BASE | {"tester", "trainer", "speedup"}


def test_the_first_lock_starts_from_the_versions_in_uv_lock(sw, index, wheels):
    sw.write("pyproject.toml", PROJECT + TABLE)
    sw.tool("uv", "lock", "--python", sys.executable)
    index.add(make_wheel(wheels, "tester", "2"))
    sw("lock")
    assert sw.locked()["tester"] == "1"
    sw("lock", "--upgrade")
    sw("lock", "--upgrade-package", "app")
    assert sw.locked()["tester"] == "2", "from then on uv.lock has no say"


def test_of_the_versions_in_uv_lock_the_one_for_the_target_counts(sw, index, wheels):
    index.add(make_wheel(wheels, "lib", "3"))
    sw.write("pyproject.toml", '[project]\nname = "p"\ndependencies = ["lib"]' + TABLE)
    entry = (
        '[[package]]\nname = "lib"\nversion = "{}"\nsource.registry = "x"\n'
        "resolution-markers = [\"sys_platform {} 'linux'\"]\n"
    )
    lock = sw.write("uv.lock", "<<<<<<< HEAD\n")
    assert "uv.lock:1" in sw("lock", status=2).stderr
    lock.write_text(entry.format(1, "==") + entry.format(2, "!="))
    sw("lock")
    assert sw.locked() == {"lib": "1"}


@pytest.mark.parametrize(
    ("admitted", "chosen"),
    [(">=3.9", "3.12"), (">=3.12.1", "3.12.1"), (">=3.9,<3.12", "3.11"), (">=3.13", "3.13")],
)
def test_a_targets_python_is_the_nearest_to_the_default_that_is_admitted(sw, admitted, chosen):
    text = PROJECT.replace('version = "1"', f'version = "1"\nrequires-python = "{admitted}"')
    sw.write("pyproject.toml", text + '[tool.stackwright.targets.a]\ngpus = ["none"]\n')
    sw("lock")
    assert sw.read_lock()["tool"]["stackwright"]["target"]["python"] == chosen


def test_a_package_may_require_a_patch_release_of_the_pinned_python(sw):
    version = platform.python_version()
    file = make_project(sw.project, "mine", "1", ["app"]) / "pyproject.toml"
    text = file.read_text().replace("[project]", f'[project]\nrequires-python = ">={version}"')
    file.write_text(text + TABLE)
    sw.write(".python-version", version)
    sw("lock")
    sw("sync", "--locked")
    assert set(sw.installed()) == BASE | {"mine"}


def test_a_later_sync_takes_an_extra_away_and_needs_no_uv(sw):
    sw.write("pyproject.toml", PROJECT + TABLE)
    sw("sync", "--extra", "train")
    sw("sync", env={"STACKWRIGHT_UV": "/absent"})
    assert set(sw.installed()) == BASE | {"tester"}
    assert "it has all and train" in sw("sync", "--extra", "trian", status=2).stderr


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('["app"]', '["app>=1"]'),
        ('"trainer", ', ""),
        ('"linter", ', ""),
        ('version = "1"', 'version = "1"\nrequires-python = ">=3"'),
        (TABLE, TABLE + '[tool.uv]\ndefault-groups = ["lint"]\n'),
        (TABLE, TABLE + '[tool.uv]\nconstraint-dependencies = ["lib<3"]\n'),
    ],
)
def test_an_edit_of_what_is_needed_makes_the_lock_stale(sw, old, new):
    sw.write("pyproject.toml", PROJECT + TABLE)
    sw("lock")
    sw.write("pyproject.toml", (PROJECT + TABLE).replace(old, new))
    assert "pyproject.toml" in sw("sync", "--locked", status=1).stderr


def test_a_package_is_installed_in_place_and_its_layout_is_no_part_of_the_lock(sw):
    file = (
        make_project(sw.project, "mine", "1", ["app"], extras={"t": ["tester"]}) / "pyproject.toml"
    )
    append(file, TABLE)
    sw("sync", "--extra", "t")
    assert sw.python("import mine; print(mine.__file__)").startswith(str(sw.project / "src"))
    assert set(sw.installed()) == BASE | {"mine", "tester"}
    text = "# A comment.\n" + file.read_text() + "[tool.ruff]\nline-length = 100\n"
    file.write_bytes(codecs.BOM_UTF8 + text.replace("\n", "\r\n").encode())
    sw("lock", "--locked", cwd=sw.project / "src")


def test_an_extra_that_cannot_be_locked_does_not_hold_up_the_rest(sw):
    more = 'new = ["lib>=2"]\nlost = ["nowhere"]\nall ='
    sw.write("pyproject.toml", PROJECT.replace("all =", more) + TABLE)
    stderr = sw("lock").stderr
    assert "`lost` cannot be locked" in stderr and "`new` cannot be locked" in stderr
    assert sw.read_lock()["extras"] == ["all", "train"]
    assert "nowhere" in sw("sync", "--extra", "lost", status=1).stderr
    sw("sync", "--extra", "new")
    assert sw.installed()["lib"] == sw.locked("pylock.extra-new.toml")["lib"] == "2"
    assert sw.locked()["lib"] == "1"


def test_extras_that_conflict_have_their_own_locks_and_indexes(sw, wheels):
    for kind in ("cpu", "gpu"):
        make_wheel(sw.project / kind, "engine", f"1+{kind}")
    indexes = "".join(
        f'[[tool.uv.index]]\nname = "{kind}"\nurl = "{kind}"\nformat = "flat"\nexplicit = true\n'
        for kind in ("cpu", "gpu")
    )
    file = sw.write(
        "pyproject.toml",
        PROJECT.replace("all =", 'cpu = ["engine"]\ngpu = ["engine"]\nall =')
        + '[tool.uv]\nconflicts = [[{ extra = "cpu" }, { extra = "gpu" }]]\n'
        + 'sources.engine = [{ index = "cpu", extra = "cpu" }, { index = "gpu", extra = "gpu" }]\n'
        + indexes
        + TABLE,
    )
    for kind in ("cpu", "gpu"):
        sw("sync", "--extra", kind)
        assert sw.installed()["engine"] == f"1+{kind}"
    assert "conflict" in sw("sync", "--all-extras", status=2).stderr

    file.write_text(file.read_text().replace('["app"]', '["app", "linter"]'))
    sw("lock")
    sw("sync", "--locked", "--extra", "cpu")
    assert sw.installed()["engine"] == "1+cpu" and "linter" in sw.installed()


@pytest.mark.parametrize(
    "root", ['[project]\nname = "root"\nversion = "1"\ndependencies = ["api"]\n', ""]
)
def test_a_workspace_takes_its_own_members_and_never_a_strangers(sw, index, wheels, root):
    index.add(make_wheel(wheels, "core", "9"), make_wheel(wheels, "api", "9"))
    make_project(sw.project / "packages/core", "core", "1", ["app"])
    api = make_project(sw.project / "packages/api", "api", "1", ["core>=2"]) / "pyproject.toml"
    api.write_text(api.read_text().replace('version = "1"', 'dynamic = ["version"]'))
    sources = "sources = { api.workspace = true, core.workspace = true }\n"
    sw.write(
        "pyproject.toml", f'{root}[tool.uv]\nworkspace.members = ["packages/*"]\n{sources}{TABLE}'
    )
    sw("sync", cwd=sw.project / "packages/api")
    assert sw.installed() == {"api": "1", "core": "1", "app": "1", "lib": "2"}
    assert "packages/core" in sw.python("import core; print(core.__file__)")

    core = sw.project / "packages/core/pyproject.toml"
    core.write_text(core.read_text().replace('["app"]', '["app", "tester"]'))
    sw("lock", "--locked", status=1)


def test_a_member_that_only_another_package_needs_is_not_taken_from_an_index(sw):
    make_project(sw.project / "lib", "lib", "1")
    sw.write("pyproject.toml", f'{PROJECT}[tool.uv.workspace]\nmembers = ["lib"]{TABLE}')
    assert "`stackwright add lib`" in sw("lock", status=2).stderr
    sw("add", "lib", "--no-sync")
    (entry,) = (each for each in sw.read_lock()["packages"] if each["name"] == "lib")
    assert entry["directory"]["path"] == "lib"


def test_a_member_may_need_one_whose_version_is_dynamic(sw):
    core = make_project(sw.project / "core", "core", "1", ["app"]) / "pyproject.toml"
    core.write_text(core.read_text().replace('version = "1"', 'dynamic = ["version"]'))
    root = make_project(sw.project, "root", "1", ["core"]) / "pyproject.toml"
    append(root, f'[tool.uv]\nworkspace.members = ["core"]\nsources.core.workspace = true{TABLE}')
    sw("sync")
    assert set(sw.installed()) == BASE | {"root", "core"}


def test_the_pkg_info_of_an_unpacked_sdist_does_not_outrank_an_edit(sw):
    append(make_project(sw.project, "mine", "1", ["lib"]) / "pyproject.toml", TABLE)
    sw.write("PKG-INFO", "Metadata-Version: 2.4\nName: mine\nVersion: 1\nRequires-Dist: app\n")
    sw("lock")
    assert set(sw.locked()) == {"mine", "lib"}


def test_advice_names_the_keys_of_the_pyproject(sw, index, wheels):
    index.add(make_wheel(wheels, "old", "1", ["lib"], files={"old.py": "from lib import gone\n"}))
    sw.write("pyproject.toml", '[project]\nname = "p"\ndependencies = ["old==1"]' + TABLE)
    assert 'loosen "old==1" in pyproject.toml' in sw("sync", status=1).stderr


def test_uvs_settings_hold_even_where_its_files_are_switched_off(sw):
    settings = '[tool.uv]\nconstraint-dependencies = ["lib<2"]\ndev-dependencies = ["linter"]\n'
    sw.write("pyproject.toml", '[project]\nname = "p"\ndependencies = ["app"]\n' + settings + TABLE)
    sw("sync", env={"UV_NO_CONFIG": "1"})
    assert sw.installed() == {"app": "1", "lib": "1", "linter": "1"}


def test_dependencies_that_only_the_backend_knows_are_installed(sw):
    folder = write_scripted_project(sw.project / "dyn", 'requires = ["app"]')
    append(folder / "pyproject.toml", TABLE)
    sw("sync", cwd=folder)
    assert set(sw.installed(folder / ".venv")) == BASE | {"dyn"}


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ("dependencies = [", "Dependencies = [", "did you mean `dependencies`"),
        ("optional-dependencies", "optional_dependencies", "did you mean `optional-dep"),
        ("[dependency-groups]", "[dependency_groups]", "did you mean `dependency-groups`"),
        ("[project]", "[Project]", "did you mean `project`"),
        ("[project]\n", "", "not directly under [project]"),
        ("tool.stackwright", "tool.Stackwright", "did you mean [tool.stackwright]"),
        ('dependencies = ["app"]', 'install_requires = ["app"]', "did you mean `dependencies`"),
        ('dependencies = ["app"]', 'dependencies.app = "*"', "must be a list"),
        ("dependencies = [", "[project.scripts]\ndependencies = [", "not directly under"),
        ("[dependency-groups]", "[project.dependency-groups]", "did you mean `[dependency-g"),
        (TABLE, TABLE + "[tools.uv]\npackage = true", "did you mean [tool.uv]"),
        (TABLE, TABLE + '[[tool.uv.indexes]]\nurl = "x"', "did you mean `index`"),
        (TABLE, TABLE + '[tool.uv.sources.app]\npath = "x"\neditible = true', "mean `editable`"),
        ("lint =", "Dev =", "another spelling"),
        (TABLE, TABLE + 'dependencies = ["app"]', "unknown key `dependencies`"),
        (TABLE, TABLE + '[tool.uv]\ndefault-groups = ["docs"]', "no dependency group `docs`"),
    ],
)
def test_a_slip_is_named_and_never_read_as_nothing(sw, old, new, complaint):
    sw.write("pyproject.toml", (PROJECT + TABLE).replace(old, new))
    assert complaint in sw("lock", status=2).stderr


def test_only_one_file_can_be_the_manifest_and_it_has_to_be_utf8(sw):
    (sw.project / "pyproject.toml").write_text(PROJECT + TABLE, encoding="utf-16")
    assert "not UTF-8" in sw("lock", status=2).stderr
    sw.write("pyproject.toml", PROJECT + TABLE)
    sw.write("stackwright.toml", "")
    assert "keep one of them" in sw("lock", status=2).stderr
