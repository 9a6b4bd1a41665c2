"""Environments of real packages, made by other tools from the user's own index."""

from __future__ import annotations

import contextlib
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import pytest
from support.native import Report
from support.program import Program


class Stack:
    def __init__(self, binary: Path, folder: Path):
        variables = {
            **os.environ,
            "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
            "STACKWRIGHT_CACHE_DIR": str(folder / "cache"),
            "UV_CACHE_DIR": str(folder / "uv"),
            "MAMBA_ROOT_PREFIX": str(folder / "mamba"),
        }
        for name in ("LD_LIBRARY_PATH", "VIRTUAL_ENV", "STACKWRIGHT_TARGET"):
            variables.pop(name, None)
        self.folder, self.root = folder, folder / "env"
        self.python = self.root / "bin/python"
        self.sw = Program(binary, folder, variables, time_limit=1800)

    @property
    def site(self) -> Path:
        return max(self.root.glob("lib/python3*/site-packages"), key=lambda path: len(str(path)))

    def uv(self, *arguments) -> None:
        """Installs with uv, for the Python that runs the tests."""
        if not self.root.exists():
            self.sw.tool("uv", "venv", "--python", sys.executable, self.root)
        self.sw.tool("uv", "pip", "install", "--python", self.python, *arguments)

    def pip(self, *arguments) -> None:
        self.sw.tool(sys.executable, "-m", "venv", self.root)
        self.sw.tool(
            self.python, "-m", "pip", "install", "--no-cache-dir", "--no-compile", *arguments
        )

    def conda(self, *packages, root: Path | None = None) -> None:
        if not shutil.which("micromamba"):
            pytest.skip("micromamba is not on PATH")
        create = ("micromamba", "create", "-qy", "-c", "conda-forge", "-p", root or self.root)
        self.sw.tool(*create, *packages, env={"CONDA_OVERRIDE_CUDA": "13.0"})

    def wheel(self, requirement: str, platform: str, python: str = "3.10") -> Path:
        folder = Path(tempfile.mkdtemp(dir=self.folder))
        choice = ("--no-deps", "--platform", platform, "--python-version", python)
        download = (sys.executable, "-m", "pip", "download", "--no-cache-dir", "-d", folder)
        self.sw.tool(*download, *choice, requirement)
        return next(folder.iterdir())

    def check(self, *arguments, **options) -> Report:
        return Report(self.sw, self.root, *arguments, **options)

    def errors(self, *arguments, **options) -> list[str]:
        """Each as "CODE PACKAGE"."""
        return [f"{e['code']} {e['package']}" for e in self.check(*arguments, **options).errors]

    def runs(self, code: str, **options) -> bool:
        return self.sw.tool(self.python, "-Bc", code, status=None, **options).status == 0

    def is_healthy(self, gpu: str, driver: str, *verified: str) -> bool:
        """Asserts that check passes it, and that these packages really compute on the CPU."""
        for arguments in ((), ("--gpu", gpu, "--driver", driver)):
            report = self.check(*arguments)
            assert report.verdict == "ok", report.findings
        results = self.sw("verify", self.root, "--gpu", "none", "--json").json["results"]
        return {*verified} <= {each["package"] for each in results if each["verdict"] == "ok"}


@contextlib.contextmanager
def real_stack(binary: Path) -> Iterator[Stack]:
    with tempfile.TemporaryDirectory() as folder:
        yield Stack(binary, Path(folder).resolve())
