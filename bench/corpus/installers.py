"""Installs a request into a new environment with one tool, and really imports it."""

import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import tomllib
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from pathlib import Path

from bench.corpus.environments import UV, Unusable, really_import
from bench.corpus.requests import REQUIREMENTS, Request

TIMEOUT_SECONDS = 900
ENVIRONMENT, SCRIPT = ".venv", "main.py"
NAMES = ["uv", "uv-dated", "pip", "no-check", "ours", "verify", "script"]


@dataclass
class Attempt:
    failure: str = ""  # It is empty if the request imports.
    # Only Stackwright reports the rest.
    versions: dict[str, str] = field(default_factory=dict)
    solves: int = 1
    large_discards: int = 0


class NotInstalled(Exception):
    pass


def run(command: Sequence[str | Path], folder: Path) -> str:
    """A process group of its own lets a time-out end the compilers that it started, too."""
    with subprocess.Popen(
        command,
        cwd=folder,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        errors="replace",
        process_group=0,
    ) as process:
        try:
            output, errors = process.communicate(timeout=TIMEOUT_SECONDS)
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            raise NotInstalled(f"the install takes over {TIMEOUT_SECONDS} s") from None
    if process.returncode != 0:
        reasons = [line for line in errors.splitlines() if re.match(r"error|ERROR| *×", line)]
        summary = f"The install exits with {process.returncode}. {''.join(reasons[:1])}"
        raise NotInstalled(f"{errors.strip()}\n{summary}")
    return output


def find_python(request: Request, folder: Path) -> str:
    command = [str(UV), "python", "find", "--system", "--no-project", request.python]
    return subprocess.check_output(command, cwd=folder, text=True).strip()


class Installer(ABC):
    def __init__(self, name: str, title: str) -> None:
        self.name, self.title = name, title

    @abstractmethod
    def install(self, request: Request, folder: Path) -> Attempt:
        """Makes the environment in the folder, in the way that this tool's users do."""

    def attempt(self, request: Request, folder: Path) -> Attempt:
        (folder / REQUIREMENTS).write_text(request.requirements)
        attempt = Attempt()
        try:
            attempt = self.install(request, folder)
            outcome = really_import(request, folder / ENVIRONMENT)
            if not outcome.imports:
                attempt.failure = outcome.traceback.strip() or "The import ends the process."
        except (NotInstalled, Unusable) as reason:
            attempt.failure = str(reason)
        finally:
            shutil.rmtree(folder / ENVIRONMENT, ignore_errors=True)
        return attempt


class Uv(Installer):
    def options(self, request: Request, folder: Path) -> list[str]:
        return ["--quiet", "--python", ENVIRONMENT]

    def install(self, request: Request, folder: Path) -> Attempt:
        run([UV, "venv", "--no-project", "--python", find_python(request, folder)], folder)
        run([UV, "pip", "install", *self.options(request, folder), *request.arguments], folder)
        return Attempt()


class DatedUv(Uv):
    def options(self, request: Request, folder: Path) -> list[str]:
        options = super().options(request, folder)
        if not request.pins:
            return options
        (folder / "pins.txt").write_text("\n".join(request.pins))
        command = ["pip", "compile", "pins.txt", "--no-deps", "--format", "pylock.toml"]
        lock = run([UV, *command, "--python", ENVIRONMENT], folder)
        # A release's files, and the companions that it needs, are uploaded over some hours.
        return [*options, "--exclude-newer", (release_date(lock) + timedelta(days=1)).isoformat()]


def release_date(lock: str) -> datetime:
    """When the last of the lock's packages got a wheel for this Python, or else its sdist."""
    dates: list[datetime] = [
        min(file["upload-time"] for file in package.get("wheels") or [package["sdist"]])
        for package in tomllib.loads(lock)["packages"]
    ]
    return max(dates)


class Pip(Installer):
    def install(self, request: Request, folder: Path) -> Attempt:
        run([find_python(request, folder), "-m", "venv", ENVIRONMENT], folder)
        options = ["--quiet", "--no-compile", "--no-cache-dir", "--disable-pip-version-check"]
        run([folder / ENVIRONMENT / "bin/pip", "install", *options, *request.arguments], folder)
        return Attempt()


@dataclass(frozen=True)
class Program:
    path: Path
    shared_cache: Path | None


class Ours(Installer):
    def __init__(self, name: str, program: Program, options: Sequence[str]) -> None:
        super().__init__(name, shlex.join(["stackwright", "install", *options]))
        self.program, self.options = program, options

    def install(self, request: Request, folder: Path) -> Attempt:
        (folder / SCRIPT).write_text(request.test + "\n")
        command: list[str | Path] = [self.program.path, "install", *request.arguments]
        # On a machine with no GPU, a framework is refused until the user says where it will run.
        target = shlex.split(request.target or "--gpu none")
        command += [*self.options, *target, "--json", "--no-vendor-indexes"]
        command += ["--python", find_python(request, folder), "--env", ENVIRONMENT]
        command += ["--cache-dir", self.program.shared_cache or folder / "cache"]
        try:
            return read_attempt(run(command, folder))
        finally:
            # What this install learned must not help the next. One without a check learns nothing.
            if "--no-check" not in self.options:
                shutil.rmtree(folder / "cache", ignore_errors=True)


def read_attempt(output: str) -> Attempt:
    result = json.loads(output)
    repair = result.get("repair") or {"solves": 1, "discarded_large_wheels": 0}
    return Attempt(
        versions={each["name"]: each["version"] for each in result["packages"]},
        solves=repair["solves"],
        large_discards=repair["discarded_large_wheels"],
    )


def chosen_installers(names: Sequence[str], program: Program) -> list[Installer]:
    installers = [
        Uv("uv", "uv pip install"),
        DatedUv("uv-dated", "uv pip install --exclude-newer DATE"),
        Pip("pip", "pip install"),
        Ours("no-check", program, ["--no-check"]),
        Ours("ours", program, []),
        Ours("verify", program, ["--verify"]),
        Ours("script", program, ["--import", SCRIPT]),
    ]
    return [each for each in installers if each.name in names]
