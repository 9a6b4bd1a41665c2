"""A project that was moved or copied runs its own environment."""

import os
import shutil
import sys

import pytest
from support.installing import mounted
from support.wheels import make_project, make_wheel

WHERE = {"tool/__init__.py": "import sys\ndef main(): print(sys.prefix)\n"}


@pytest.fixture
def first(sw, index, wheels):
    index.add(make_wheel(wheels, "tool", "1", files=WHERE, scripts={"tool": "tool:main"}))
    sw.write("first/stackwright.toml", 'requires = ["tool"]')
    return sw.project / "first"


def activated_prefix(sw, project) -> str:
    return sw.tool("bash", "-c", ". .venv/bin/activate && tool", cwd=project).stdout.strip()


@pytest.mark.parametrize("command", [["cp", "-a"], ["cp", "-r"], ["mv"]], ids=" ".join)
@pytest.mark.parametrize("name", ["second", "first2", "it's a $copy"])
def test_sync_rewrites_the_scripts(sw, first, command, name):
    sw("sync", cwd=first)
    second = sw.project / name
    sw.tool(*command, first, second)
    assert "Would rewrite" in sw("sync", "--dry-run", cwd=second).stderr
    assert "Rewrote 2 files" in sw("sync", cwd=second).stderr
    assert activated_prefix(sw, second) == str(second / ".venv")
    again = sw("sync", cwd=second).stderr
    assert "Nothing to change" in again and "edited" not in again
    second.rename(sw.project / "third")
    sw("sync", cwd=sw.project / "third")
    assert activated_prefix(sw, sw.project / "third") == str(sw.project / "third/.venv")


@pytest.mark.parametrize("maker", ["stackwright", "venv", "uv"])
def test_run_in_a_copy_never_runs_the_original(sw, first, maker):
    first = first.rename(first.with_name("the first"))
    make_project(first / "ops", "ops", "1")
    if maker == "stackwright":
        sw("install", "tool", "-e", "ops", cwd=first)
    else:
        venv = ["uv", "venv"] if maker == "uv" else [sys.executable, "-m", "venv", "--without-pip"]
        sw.tool(*venv, first / ".venv")
        sw.tool("uv", "pip", "install", "tool", "-e", "ops", cwd=first)
    second = sw.project / "second"
    sw.tool("cp", "-a", first, second)

    assert sw("run", "--", "sh", "-c", "tool", cwd=second).stdout == f"{second}/.venv\n"
    assert sw.python("import ops; print(ops.__file__)", second / ".venv").startswith(f"{second}/")
    assert activated_prefix(sw, second) == f"{second}/.venv"
    assert str(first) not in (second / ".venv/pyvenv.cfg").read_text()
    assert activated_prefix(sw, first) == f"{first}/.venv"
    assert "warning" not in sw("check", "--hash", cwd=second).stdout


def test_scripts_are_rewritten_though_the_activation_script_is_gone(sw, first):
    sw("sync", cwd=first)
    second = shutil.copytree(first, sw.project / "second", symlinks=True)
    (second / ".venv/bin/activate").unlink()
    assert sw("run", "--", "tool", cwd=second).stdout == f"{second}/.venv\n"


def test_a_link_to_the_project_is_no_move(sw, first):
    sw("sync", cwd=first)
    os.symlink(first, sw.project / "link")
    assert "Nothing to change" in sw("sync", "--env", sw.project / "link/.venv", cwd=first).stderr


def test_a_read_only_copy_is_refused_only_while_the_original_is_there(sw, first):
    sw("sync", cwd=first)
    copy = shutil.copytree(first, sw.project / "copy", symlinks=True)
    with mounted(sw.project / "sealed", "-o", "bind,ro", str(copy)) as sealed:
        assert "still point to" in sw("run", "--", "tool", cwd=sealed, status=2).stderr
        shutil.rmtree(first)
        assert sw("run", "--", "python", "-c", "import tool", cwd=sealed).status == 0
