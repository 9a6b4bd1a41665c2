"""Runs stackwright, and looks at what it left behind."""

from __future__ import annotations

import json
import os
import re
import subprocess
import tomllib
from dataclasses import dataclass
from pathlib import Path


@dataclass
class Result:
    status: int
    stdout: str
    stderr: str

    @property
    def json(self):
        return json.loads(self.stdout)

    @property
    def versions(self) -> dict[str, str]:
        """What `install --json` or `sync --json` resolved."""
        return {package["name"]: package["version"] for package in self.json["packages"]}


@dataclass
class Program:
    binary: Path
    project: Path  # the working directory
    variables: dict[str, str]
    time_limit: int = 300

    @property
    def cache(self) -> Path:
        return Path(self.variables["STACKWRIGHT_CACHE_DIR"])

    @property
    def venv(self) -> Path:
        return self.project / ".venv"

    def __call__(self, *arguments, status: int | None = 0, **options) -> Result:
        """Runs stackwright, and asserts its exit status unless `status` is None."""
        return self.tool(self.binary, *arguments, status=status, **options)

    def start(self, *arguments, env=None, cwd=None, **options) -> subprocess.Popen:
        return self.start_tool(self.binary, *arguments, env=env, cwd=cwd, **options)

    def start_tool(self, *arguments, env=None, cwd=None, **options) -> subprocess.Popen:
        """In `env`, a value of None unsets a variable."""
        variables = {**self.variables, **(env or {})}
        return subprocess.Popen(
            [str(argument) for argument in arguments],
            cwd=cwd or self.project,
            env={name: str(value) for name, value in variables.items() if value is not None},
            text=True,
            **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options},
        )

    def tool(self, *arguments, status: int | None = 0, **options) -> Result:
        """Runs any program, such as uv, in the same surroundings."""
        with self.start_tool(*arguments, stdin=subprocess.DEVNULL, **options) as process:
            try:
                stdout, stderr = process.communicate(timeout=self.time_limit)
            finally:
                process.kill()
        assert status in (None, process.returncode), f"exit {process.returncode}\n{stdout}{stderr}"
        return Result(process.returncode, stdout, stderr)

    def python(self, code: str, venv: Path | None = None) -> str:
        return self.tool((venv or self.venv) / "bin/python", "-B", "-c", code).stdout.strip()

    def write(self, name: str, text: str) -> Path:
        path = self.project / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def installed(self, venv: Path | None = None) -> dict[str, str]:
        found = (venv or self.venv).glob("lib/python*/site-packages/*.dist-info")
        stems = (folder.name.removesuffix(".dist-info").split("-", 1) for folder in found)
        return {re.sub(r"[_.]+", "-", name).lower(): version for name, version in stems}

    def read_lock(self, name: str = "pylock.toml") -> dict:
        return tomllib.loads((self.project / name).read_text())

    def locked(self, name: str = "pylock.toml") -> dict[str, str]:
        return {each["name"]: each.get("version") for each in self.read_lock(name)["packages"]}


def snapshot(folder: Path) -> dict[str, tuple[int, int, int]]:
    """The inode, size and time of all that lies under `folder`, to show that nothing changed."""
    found = {}
    for parent, folders, files in os.walk(folder):
        for name in folders + files:
            status = os.lstat(os.path.join(parent, name))
            found[os.path.join(parent, name)] = (status.st_ino, status.st_size, status.st_mtime_ns)
    return found
