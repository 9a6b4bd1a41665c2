"""`rollback` brings back the files that an environment had before our last change."""

import json
import os
import shutil
import subprocess
import sys

import pytest
from support.installing import MIB, contents, site_packages, write_lock
from support.sabotage import Saboteur
from support.wheels import make_wheel, noise


def release(wheels, name: str, version: str, size: int = 0):
    files = {
        f"{name}/__init__.py": f"version = {version}",
        f"{name}/v{version}/data": noise(size, seed=int(version)),
        f"shared/{name}.py": version,
    }
    return make_wheel(wheels, name, version, files=files, scripts={name: f"{name}:f{version}"})


def files_of(venv) -> dict:
    """Without the files that only commands at work use."""
    passing = tuple(f".stackwright/{name}" for name in ("work", "lock", "boot"))
    return {
        path: each
        for path, each in contents(venv).items()
        if not path.startswith(passing) and path != ".stackwright"
    }


def history(sw) -> list[dict]:
    return sw("rollback", "--list", "--json").json["changes"]


def bytes_kept(sw) -> int:
    folders = (sw.venv / ".stackwright").glob("history-*")
    return sum(
        file.stat().st_size for each in folders for file in each.rglob("*") if file.is_file()
    )


@pytest.fixture
def sync(sw, index, wheels):
    """Makes the environment hold these releases, such as `app=1`, of a mebibyte each."""

    def run(*options, env=None, **versions):
        files = [release(wheels, name, str(version), MIB) for name, version in versions.items()]
        return sw("sync", write_lock(sw, index, *files), *options, env=env)

    return run


def test_each_rollback_goes_one_change_back_with_no_network(sw, index, sync):
    states = []
    for versions in ({"app": 1, "goes": 1}, {"app": 2, "comes": 1}, {"app": 3}):
        sync(**versions)
        states.append(files_of(sw.venv))
    assert [len(change["added"]) for change in history(sw)] == [1, 2, 2]
    index.close()

    undone = sw("rollback", "--json").json
    assert undone["removed"] == [{"name": "app", "version": "3"}]
    assert files_of(sw.venv) == states[1]
    assert " - comes==1" in sw("rollback").stderr
    assert files_of(sw.venv) == states[0]
    assert sw.python("import app; print(app.version)") == "1"
    assert "warning" not in sw("check").stdout

    sw("rollback")
    assert sw.installed() == {} and sw.python("print(1)") == "1"
    assert "no change to roll back" in sw("rollback", status=2).stderr
    assert bytes_kept(sw) == 0


@pytest.mark.parametrize("installer", ["pip", "uv"])
def test_it_restores_what_another_installer_made(sw, index, wheels, installer):
    index.add(release(wheels, "app", "1"), release(wheels, "app", "2"), release(wheels, "lib", "1"))
    sw.tool(sys.executable, "-m", "venv", "--without-pip", sw.venv)
    python = ("--python", sw.venv / "bin/python")
    command = (
        ("pip", *python, "install") if installer == "pip" else ("uv", "pip", "install", *python)
    )
    sw.tool(*command, "--index-url", index.index_url(), "app==1", "lib")
    module = site_packages(sw.venv) / "app/__init__.py"
    before, time = files_of(sw.venv), module.stat().st_mtime_ns

    sw("install", "app==2")
    sw("cache", "prune", "--all")
    sw("rollback")
    assert files_of(sw.venv) == before
    assert module.stat().st_mtime_ns == time, "the old bytecode would be stale"


def test_it_keeps_only_what_the_cache_lacks(sw, sync):
    sync("--compile-bytecode", app=1)
    module = site_packages(sw.venv) / "app/__init__.py"
    time = module.stat().st_mtime_ns
    module.write_text("version = 7")
    os.utime(module, ns=(time, time))
    sync(app=2)
    assert bytes_kept(sw) < MIB / 10

    sw("cache", "prune")
    sw("rollback")
    assert module.read_text() == "version = 7"
    assert (site_packages(sw.venv) / "app/v1/data").read_bytes() == noise(MIB, seed=1)
    assert "deleted" not in sw("check").stdout


def test_a_cache_that_has_lost_the_wheel_changes_nothing(sw, sync):
    sync(app=1)
    sync(app=2)
    sw("cache", "prune", "--all")
    before = files_of(sw.venv)
    refusal = sw("rollback", status=2).stderr
    assert "no longer has app 1" in refusal and "stackwright install app==1" in refusal
    assert files_of(sw.venv) == before and len(history(sw)) == 2


def test_the_history_has_five_changes_and_a_size(sw, sync):
    for version in range(1, 8):
        sync(app=version)
    assert [change["added"][0]["version"] for change in history(sw)] == list("76543")

    small = {"STACKWRIGHT_HISTORY_MIB": "1"}
    sw("cache", "prune", "--all")
    assert "cannot be rolled back" in sync(app=8, env=small).stderr
    assert history(sw) == [] and bytes_kept(sw) == 0
    assert "warning" not in sync(app=9, env={"STACKWRIGHT_HISTORY_MIB": "0"}).stderr
    assert history(sw) == []
    refusal = sw("install", "app==1", env={"STACKWRIGHT_HISTORY_MIB": "2G"}, status=2).stderr
    assert "STACKWRIGHT_HISTORY_MIB" in refusal and sw.installed() == {"app": "9"}


def test_later_work_of_others_is_never_lost(sw, index, wheels, sync):
    sync(app=1)
    sync(app=2)
    site = site_packages(sw.venv)
    index.add(release(wheels, "app", "3"), release(wheels, "other", "1"))
    sw.tool("uv", "pip", "install", "other")
    (site / "app/notes.txt").write_text("mine")
    (site / "app/__init__.py").write_text("edited")
    assert "saved the edited app/__init__.py" in sw("rollback").stderr
    assert sw.installed() == {"app": "1", "other": "1"}
    assert (site / "app/notes.txt").read_text() == "mine"

    sw.tool("uv", "pip", "install", "app==3")
    assert "has since installed app 3" in sw("rollback", status=2).stderr
    assert sw.installed() == {"app": "3", "other": "1"}


def test_a_dry_run_and_a_change_of_nothing_leave_the_history(sw, sync):
    sync(app=1)
    sync(app=2)
    sync(app=2)
    before = contents(sw.venv)
    assert " + app==1" in sw("rollback", "--dry-run").stderr
    assert contents(sw.venv) == before and len(history(sw)) == 2


def test_the_old_scripts_work_where_the_environment_is_now(sw, sync):
    sync(app=1)
    sync(app=2)
    moved = sw.venv.rename(sw.project / "moved")
    sw("rollback", "--env", moved)
    assert str(moved) in (moved / "bin/app").read_text()


@pytest.mark.parametrize("damage", ["zeros", "newer", "escape"])
def test_a_change_that_cannot_be_read_hides_those_before_it(sw, sync, damage):
    sync(app=1)
    sync(app=2)
    file = sw.venv / ".stackwright/history-2/change.json"
    change = json.loads(file.read_text())
    change.update({"format": 2} if damage == "newer" else {"other_files": ["../pylock.toml"]})
    file.write_text("\0" * 512 if damage == "zeros" else json.dumps(change))
    sw("rollback", status=2)
    assert sw.installed() == {"app": "2"}


@pytest.mark.parametrize("killed", ["change", "rollback"])
def test_a_kill_at_any_rename_loses_no_state(sw, index, wheels, tmp_path_factory, killed):
    sabotage, top = Saboteur(tmp_path_factory.getbasetemp()), sw.project.parent
    sw("sync", write_lock(sw, index, release(wheels, "app", "1"), release(wheels, "goes", "1")))
    old = files_of(sw.venv)
    command = ("sync", write_lock(sw, index, release(wheels, "app", "2")))
    sw(*command)
    if killed == "change":
        sw("rollback")
    else:
        command = ("rollback",)
    saved = top / "saved"
    subprocess.run(["cp", "-a", sw.venv, saved], check=True)

    for step in range(1, 200):
        shutil.rmtree(sw.venv)
        subprocess.run(["cp", "-a", saved, sw.venv], check=True)
        if sw(*command, env=sabotage("kill", top, step), status=None).status == 0:
            break
        sw("run", "--", "true")
        if sw.installed() == {"app": "2"}:
            sw("rollback")
        assert files_of(sw.venv) == old
        assert len(history(sw)) == 1
    assert 5 < step < 199
