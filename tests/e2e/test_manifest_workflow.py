"""init, lock and sync."""

import shutil
import sys

import pytest
from support.program import snapshot
from support.stacks import publish_torch
from support.wheels import make_project, make_wheel

PYTHON = "{}.{}".format(*sys.version_info)


@pytest.fixture(autouse=True)
def packages(index, wheels):
    index.add(make_wheel(wheels, "app", "1", ["lib"]), make_wheel(wheels, "lib", "1"))
    index.add(make_wheel(wheels, "other", "1"))


def test_init_writes_a_manifest_that_syncs_and_never_overwrites_one(sw):
    sw("init", "app", "--gpu", "NVIDIA A100-SXM4-80GB", "--driver", "535.183.01")
    manifest = (sw.project / "stackwright.toml").read_text()
    assert 'gpus = ["A100"]' in manifest and f'python = "{PYTHON}"' in manifest
    sw("sync")
    assert sw.installed() == sw.locked() == {"app": "1", "lib": "1"}
    sw("init", status=2)
    assert (sw.project / "stackwright.toml").read_text() == manifest


def test_a_second_sync_needs_no_network_and_no_uv_and_changes_nothing(sw, index):
    sw.write("stackwright.toml", 'requires = ["app"]')
    sw("sync")
    before, requests = snapshot(sw.project), len(index.requests)
    assert "Nothing to change" in sw("sync", env={"STACKWRIGHT_UV": "/absent"}).stderr
    assert (snapshot(sw.project), len(index.requests)) == (before, requests)


def test_a_lock_keeps_its_pins_until_upgrade(sw, index, wheels):
    sw.write("stackwright.toml", 'requires = ["app"]')
    sw("lock")
    index.add(make_wheel(wheels, "app", "2", ["lib"]), make_wheel(wheels, "lib", "2"))
    sw.write("stackwright.toml", 'requires = ["app", "other"]')
    sw("lock")
    assert sw.locked() == {"app": "1", "lib": "1", "other": "1"}
    sw("lock", "--upgrade-package", "LIB")
    assert sw.locked() == {"app": "1", "lib": "2", "other": "1"}
    sw("sync", "--upgrade")
    assert sw.installed() == sw.locked() == {"app": "2", "lib": "2", "other": "1"}


def test_a_pinned_framework_stays_on_its_line_when_a_newer_line_opens(sw, index, wheels):
    publish_torch(index, wheels)
    sw.write("stackwright.toml", 'requires = ["torch"]\nvendor-indexes = false')
    sw("lock", "--gpu", "H100", "--driver", "570")
    sw("lock", "--driver", "580")
    assert sw.locked()["torch"] == "2.10.0"
    sw("lock", "--upgrade")
    assert sw.locked()["torch"] == "2.11.0"


def test_sync_removes_what_the_manifest_dropped(sw):
    sw.write("stackwright.toml", 'requires = ["app", "other"]')
    sw("sync")
    sw.write("stackwright.toml", 'requires = ["other"]')
    sw("sync")
    assert sw.installed() == {"other": "1"}


def test_locked_refuses_a_missing_or_stale_lock(sw):
    sw.write("stackwright.toml", 'requires = ["app"]')
    assert "does not exist" in sw("sync", "--locked", status=1).stderr
    sw("lock")
    sw("sync", "--locked")
    assert "another target" in sw("sync", "--locked", "--gpu", "A100", status=1).stderr
    sw.write("stackwright.toml", 'requires = ["app", "other"]')
    sw("lock", "--locked", status=1)
    sw("sync", "--locked", status=1)
    assert "other" not in sw.locked() | sw.installed()


def test_offline_works_from_the_cache_and_says_when_it_cannot(sw, index):
    sw.write("stackwright.toml", 'requires = ["app"]')
    assert "--offline" in sw("sync", "--offline", status=2).stderr
    sw("sync")
    index.close()
    sw("sync", "--offline", "--env", "second")
    assert sw.installed(sw.project / "second") == {"app": "1", "lib": "1"}


def test_dry_run_writes_nothing(sw):
    sw.write("stackwright.toml", 'requires = ["app"]')
    for command in ("lock", "sync"):
        assert "+ app==1" in sw(command, "--dry-run").stderr
    assert [each.name for each in sw.project.iterdir()] == ["stackwright.toml"]


def test_a_manifests_target_takes_nothing_from_this_machine(sw):
    sw.write("stackwright.toml", 'requires = ["app"]\n[targets.cluster]\ngpus = ["H100"]')
    assert "this machine" not in sw("lock").stderr
    assert sw.read_lock()["tool"]["stackwright"]["target"] == {
        "name": "cluster",
        "gpus": ["H100 (sm_90)"],
        "arch": "x86_64",
        "glibc": "2.28",
        "python": "3.12",
    }


TWO_TARGETS = f"""
python = "{PYTHON}"
requires = ["lib"]
[targets.cluster]
gpus = ["H100"]
requires = ["app"]
[targets.{{name}}]
gpus = ["{{gpu}}"]
"""


def test_several_targets_get_a_lock_each_and_sync_takes_the_matching_one(sw):
    sw.write("stackwright.toml", TWO_TARGETS.format(name="laptop", gpu="none"))
    sw.write("pylock.toml", "")
    assert "pylock.toml is no longer kept up to date" in sw("lock").stderr
    assert sw.locked("pylock.cluster.toml") == {"app": "1", "lib": "1"}
    assert sw.locked("pylock.laptop.toml") == {"lib": "1"}
    assert "Target laptop" in sw("sync").stderr
    sw("sync", env={"STACKWRIGHT_TARGET": "cluster"})
    assert sw.installed() == {"app": "1", "lib": "1"}


def test_sync_does_not_guess_between_targets(sw):
    sw.write("stackwright.toml", TWO_TARGETS.format(name="old", gpu="V100"))
    assert "--target cluster or old" in sw("sync", status=2).stderr
    assert "the manifest has cluster and old" in sw("sync", "--target", "odl", status=2).stderr


def test_commands_find_the_manifest_from_a_subfolder(sw):
    sw.write("stackwright.toml", 'requires = ["other"]')
    sw("sync", cwd=sw.write("deep/inside/file", "").parent)
    assert sw.installed() == {"other": "1"}


def test_a_lock_with_a_local_project_moves_with_the_folder(sw, tmp_path):
    make_project(sw.project / "my ops", "ops", "1", ["lib"])
    sw.write("stackwright.toml", 'requires = ["./my ops"]')
    sw("lock")
    sw.project = shutil.move(sw.project, tmp_path / "moved")
    sw("sync", "--locked")
    assert sw.installed() == {"ops": "1", "lib": "1"}
    sw.write("my ops/src/ops/__init__.py", "edited = True")
    sw("sync", "--locked")
    assert sw.python("import ops; print(ops.edited)") == "True"
    make_project(sw.project / "my ops", "ops", "1", ["other"])
    sw("sync", "--locked", status=1)


@pytest.mark.parametrize("options", [[], ["--universal"]])
def test_we_install_uvs_lock_without_uv(sw, options):
    sw.write("requirements.in", "app\nother; sys_platform == 'win32'")
    sw.tool("uv", "pip", "compile", "requirements.in", "-o", "pylock.uv.toml", *options)
    sw("sync", "pylock.uv.toml", env={"STACKWRIGHT_UV": "/absent"})
    assert sw.installed() == {"app": "1", "lib": "1"}
    sw("install", "other")
    assert sw.installed() == {"app": "1", "lib": "1", "other": "1"}


def test_a_lock_for_another_python_or_platform_is_refused(sw):
    sw.write("stackwright.toml", 'requires = ["app"]')
    sw("install", "other")
    sw("lock", "--python", "3.7")
    assert "the lock is for Python ==3.7.*" in sw("sync", "pylock.toml", status=1).stderr
    assert sw.installed() == {"other": "1"}


def test_a_lock_from_a_later_release_is_refused(sw):
    sw.write("pylock.toml", 'lock-version = "1.0"\n[tool.stackwright]\nformat = 2')
    assert "upgrade stackwright" in sw("sync", status=2).stderr


@pytest.mark.parametrize(
    ("text", "place", "advice"),
    [
        ('\nrequirs = ["app"]', 2, "did you mean `requires`?"),
        ('[targets.a]\ngpus = [\n"A100",\n"H10O",\n]', 4, "did you mean `H100`?"),
        ('[targets.a]\nGPU = "A100"', 2, "did you mean `gpus`?"),
        ("[targets.a]\ndriver = 535.183.01", 2, "double quotes"),
        ('[targets.a]\ndriver = "12.4"', 2, "Driver Version"),
        ('[targets."a.b"]\ngpus = []', 1, "letters, digits"),
        ('requires = ["app=1"]', 1, "==2.5.1"),
        ('vendor-indexes = "no"', 1, "true or false"),
        ('[packages.app]\nfrom = "pipy"', 2, "choose pypi, skip, source"),
    ],
)
def test_a_mistake_gives_the_file_the_line_and_the_nearest_match(sw, text, place, advice):
    sw.write("stackwright.toml", text)
    error = sw("lock", status=2).stderr
    assert f"stackwright.toml:{place}:" in error and advice in error


def test_a_manifest_as_people_save_it_means_the_same(sw):
    text = 'python = 3.10\r\nrequires = [" App "]\r\n[targets.a]\r\ngpus = "a100, h100"\r\n'
    (sw.project / "stackwright.toml").write_bytes(text.encode("utf-8-sig"))
    [result] = sw("lock", "--json").json
    assert result["target"]["python"] == "3.10"
    assert result["target"]["gpus"] == ["A100 (sm_80)", "H100 (sm_90)"]
    (sw.project / "stackwright.toml").write_bytes(text.encode("utf-16"))
    assert "is not UTF-8" in sw("lock", status=2).stderr
