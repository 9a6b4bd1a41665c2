"""For the tests of fetching and installing, which need no resolver."""

from __future__ import annotations

import contextlib
import hashlib
import os
import subprocess
from collections.abc import Iterator
from pathlib import Path

import pytest
from support.index_server import IndexServer
from support.program import Program

MIB = 1 << 20


def write_lock(
    sw: Program,
    index: IndexServer,
    *wheels: Path,
    name: str = "pylock.toml",
    sizes: bool = True,
    algorithm: str | None = "sha256",
    login: str = "",
) -> Path:
    """Publishes the wheels, and writes a lock that names them."""
    index.add(*wheels)
    lines = ['lock-version = "1.0"', 'created-by = "tests"', "" if wheels else "packages = []"]
    for wheel in wheels:
        package, version = wheel.name.split("-")[:2]
        url = index.file_url(wheel).replace("://", f"://{login}@" if login else "://")
        digest = hashlib.new(algorithm or "sha256", wheel.read_bytes()).hexdigest()
        lines += [
            f'[[packages]]\nname = "{package.replace("_", "-")}"\nversion = "{version}"',
            f'[[packages.wheels]]\nurl = "{url}"',
            f'hashes = {{ {algorithm} = "{digest}" }}' if algorithm else "hashes = {}",
            f"size = {wheel.stat().st_size}" if sizes else "",
        ]
    return sw.write(name, "\n".join(lines) + "\n")


def contents(folder: Path) -> dict[str, object]:
    """Each link's target, and each file's hash and whether it can be run. Folders hold None.

    The history for `rollback` is left out, since it tells how an environment came to be as it is.
    """
    found: dict[str, object] = {}
    for parent, folders, files in os.walk(folder):
        if Path(parent).name == ".stackwright":
            folders[:] = [name for name in folders if not name.startswith("history-")]
        for path in (Path(parent, name) for name in folders + files):
            key = str(path.relative_to(folder))
            if path.is_symlink():
                found[key] = os.readlink(path)
            elif path.is_dir():
                found[key] = None
            else:
                digest = hashlib.sha256(path.read_bytes()).hexdigest()
                found[key] = (digest, os.access(path, os.X_OK))
    return found


def own_part(venv: Path) -> dict:
    """Without the venv's own files and the installer's bookkeeping."""
    names = {"INSTALLER", "RECORD", "REQUESTED", "pyvenv.cfg", "CACHEDIR.TAG", "pydoc.bat"}
    return {
        path: content
        for path, content in contents(venv).items()
        if Path(path).name not in names
        and not path.lower().startswith((".", "bin/activate", "bin/deactivate", "bin/python"))
        and "_virtualenv" not in path
        and "__pycache__" not in path
    }


def site_packages(venv: Path) -> Path:
    return next(venv.glob("lib/python*/site-packages"))


def read_until(process: subprocess.Popen, text: str) -> None:
    """Waits until the process has written a line with `text` to stderr."""
    assert any(text in line for line in process.stderr), f"it ended without saying {text!r}"


@contextlib.contextmanager
def mounted(folder: Path, *arguments: str) -> Iterator[Path]:
    """Skips the test where mounting is not allowed."""
    folder.mkdir(parents=True, exist_ok=True)
    mount = subprocess.run(["mount", *arguments, folder], capture_output=True, text=True)
    if mount.returncode != 0:
        pytest.skip(f"needs the right to mount: {mount.stderr}")
    try:
        yield folder
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


def small_disk(folder: Path, size: int):
    return mounted(folder, "-t", "tmpfs", "-o", f"size={size}", "tmpfs")
