"""Counts the slow things that a command does: runs of uv, and requests to the index."""

from __future__ import annotations

import os
import shlex
from dataclasses import dataclass
from pathlib import Path

from support.index_server import IndexServer
from support.program import Program


@dataclass(frozen=True)
class Work:
    uv_runs: int = 0
    index_requests: int = 0  # for pages, metadata and files, whether from stackwright or from uv


class WorkCounter:
    """Puts a script in front of uv that logs each run."""

    def __init__(self, sw: Program, index: IndexServer, folder: Path):
        self._sw = sw
        self._index = index
        self._log = folder / "uv-runs.log"
        self._log.touch()
        real = sw.tool("sh", "-c", 'command -v "${STACKWRIGHT_UV:-uv}"').stdout.strip()
        script = folder / "counting-uv"
        script.write_text(
            f'#!/bin/sh\necho >> {shlex.quote(str(self._log))}\nexec {shlex.quote(real)} "$@"\n'
        )
        script.chmod(0o755)
        sw.variables["STACKWRIGHT_UV"] = str(script)

    def __call__(self, *arguments: str | os.PathLike[str], status: int = 0) -> Work:
        """Runs stackwright, and returns the work of that one command."""
        self._log.write_text("")
        before = len(self._index.requests)
        self._sw(*arguments, status=status)
        return Work(self._log.read_text().count("\n"), len(self._index.requests) - before)
