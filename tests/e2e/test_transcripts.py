"""What the main commands print, word for word, so that a change of wording shows up in review."""

import platform
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from support.fatbins import fatbin
from support.native import gpu_module
from support.stacks import publish_torch
from support.wheels import make_wheel

SNAPSHOTS = Path(__file__).parents[1] / "snapshots"
TAG = f"py3-none-manylinux_2_17_{platform.machine()}"
# What depends on the clock or on this machine, and what stands for it.
MASKS = {
    r"^.* \.\.\. \d+[ms].*\n": "",  # A step that lasts over a second reports its progress.
    r" in \d[\d.]*(ms|s|m ?\d+s)\b": " in [TIME]",
    r"\b(x86_64|aarch64), [^\[\n]*(?= \[)": "[SYSTEM]",
    r"Python 3[.\d]+ \[": "Python [VERSION] [",
    r" --catalog \S+vendors.toml": "",  # The `sw` fixture gives it to every command.
}


class Transcript:
    def __init__(self, sw):
        self.sw, self.blocks = sw, []

    def run(self, line: str, status: int = 0) -> None:
        """Both streams go into one pipe, so they are in the order that a terminal shows."""
        with self.sw.start(*shlex.split(line), stderr=subprocess.STDOUT) as process:
            text = process.communicate(timeout=self.sw.time_limit)[0]
        assert process.returncode == status, text
        text = text.replace(str(self.sw.project), "[PROJECT]")
        for pattern, mask in MASKS.items():
            text = re.sub(pattern, mask, text, flags=re.MULTILINE)
        self.blocks.append(f"$ stackwright {line}\n{text}" + f"[exit {status}]\n" * (status != 0))


@pytest.fixture
def shown(sw, request, assert_file_holds):
    """Runs command lines, each with its exit status, and compares with the test's snapshot."""

    def compare(*steps: str | tuple[str, int]) -> None:
        transcript = Transcript(sw)
        for step in steps:
            transcript.run(*((step,) if isinstance(step, str) else step))
        name = request.node.name.removeprefix("test_")
        assert_file_holds(SNAPSHOTS / f"{name}.txt", "\n".join(transcript.blocks))

    return compare


@pytest.fixture
def app(index, wheels):
    """`app` imports a name that `hub` dropped in 2.0, and `kernels` 2.0 dropped the V100."""
    index.json = True
    for day, (version, code) in enumerate([("1.0", "download = 1"), ("2.0", "")], start=1):
        index.add(make_wheel(wheels, "hub", version, files={"hub/__init__.py": code}), day=day)
    files = {"app/__init__.py": "from hub import download\n"}
    index.add(make_wheel(wheels, "app", "1.0", ["hub"], files), day=1)
    for version, code in [("1.0", ["sm_70", "sm_80"]), ("2.0", ["sm_80", "sm_90"])]:
        files = {
            "kernels/__init__.py": "from . import _core\n",
            "kernels/_core.so": gpu_module("_core", fatbin(*code)),
        }
        index.add(make_wheel(wheels, "kernels", version, files=files, tag=TAG), day=1)


def test_help(shown):
    shown("-h", "install -h", "check -h", "export -h")


def test_full_help(shown):
    shown("check --help")


def test_usage_errors(shown):
    lines = ["instal", "install --gpus A100", "install torch --driver", "check --fix=yes"]
    lines += ["check --driver 535 --driver 570", "check --dry-run", "install requirements.txt"]
    shown(*((line, 2) for line in [*lines, "sync"]))


def test_install_and_why(shown, index, wheels):
    publish_torch(index, wheels)
    target = "--gpu A100 --driver 535.183.01 --no-vendor-indexes"
    shown(f"install torch torchvision {target}", "why torch --no-vendor-indexes", "list --tree")


def test_no_release_fits(shown, index, wheels):
    publish_torch(index, wheels)
    shown(("install torch==2.11.0 --gpu V100 --driver 535.183.01 --no-vendor-indexes", 1))


@pytest.mark.usefixtures("app")
def test_install_repairs(shown):
    shown("install app kernels --gpu V100 --driver 580.65.06", "why hub", "why --constraints")


@pytest.mark.usefixtures("app")
def test_install_is_refused(shown):
    shown(("install app==1.0 hub==2.0 --gpu none", 1))


@pytest.mark.usefixtures("app")
def test_check_and_fix(sw, shown):
    sw.tool("uv", "venv", "--python", sys.executable)
    sw.tool("uv", "pip", "install", "app", "kernels")
    check = "check .venv --gpu V100 --driver 580.65.06"
    shown((check, 1), f"{check} --fix --dry-run", f"{check} --fix")


@pytest.mark.usefixtures("app")
def test_check_of_a_lock(sw, shown):
    project = 'name = "train"\nversion = "1"\nrequires-python = ">=3.9"\ndependencies = ["app"]\n'
    sw.write("pyproject.toml", "[project]\n" + project)
    sw.tool("uv", "lock")
    shown(("check uv.lock --gpu T4 --driver 535.183.01", 1))
