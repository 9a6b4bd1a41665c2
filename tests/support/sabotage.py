"""Breaks the program at a chosen moment, and its files as power loss does."""

from __future__ import annotations

import os
import subprocess
import tempfile
from pathlib import Path


class Saboteur:
    """Makes the variables that break one call of the program: see sabotage.c."""

    def __init__(self, folder: Path):
        self.library = Path(tempfile.mkdtemp(dir=folder)) / "sabotage.so"
        source = Path(__file__).with_name("sabotage.c")
        subprocess.run(["cc", "-w", "-shared", "-fPIC", "-o", self.library, source], check=True)

    def __call__(self, how: str, under: Path, at: int, calls: str = "renames") -> dict:
        return {
            "LD_PRELOAD": self.library,
            "SABOTAGE": how,
            "SABOTAGE_UNDER": under,
            "SABOTAGE_AT": at,
            "SABOTAGE_CALLS": calls,
        }

    def watch(self, under: Path, log: Path) -> dict:
        """Breaks nothing, and lists every call in `log`."""
        return {**self("kill", under, 0, "all"), "SABOTAGE_LOG": log}


def reboot(*folders: Path) -> None:
    """Makes all that lies below them the work of an earlier boot."""
    for folder in folders:
        for note in folder.rglob("boot"):
            note.write_text("00000000-0000-0000-0000-000000000000\n")


def rewrite_unseen(file: Path, content: bytes) -> None:
    """Changes it in place, and leaves its mode and time as they were."""
    before = file.stat()
    file.chmod(0o600)
    with file.open("r+b") as stream:
        stream.write(content)
        stream.truncate()
    file.chmod(before.st_mode)
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))


def blank(file: Path) -> None:
    """Its blocks never reached the disk, though its size did."""
    rewrite_unseen(file, bytes(file.stat().st_size))


def empty(file: Path) -> None:
    """Not even its size reached the disk."""
    rewrite_unseen(file, b"")
