"""The three installers, each with a cache and an environment of its own."""

import shutil
import sys
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path

from bench.measure import PYTHON, Command, Cost, measure

TOOLS = Path(sys.executable).parent
H100 = ["--gpu", "H100", "--driver", "580"]


class Installer(ABC):
    name: str

    def __init__(self, scratch: Path) -> None:
        self.folder = scratch / self.name
        self.cache = self.folder / "cache"
        self.environment = self.folder / ".venv"
        self.folder.mkdir(parents=True, exist_ok=True)

    @abstractmethod
    def commands(self, lock: Path) -> list[Command]:
        """What a user runs to have the lock in the environment, which may not exist yet."""

    def install(self, lock: Path) -> Cost:
        return measure(self.commands(lock), self.folder)

    def remove_environment(self) -> None:
        shutil.rmtree(self.environment, ignore_errors=True)

    def remove_everything(self) -> None:
        shutil.rmtree(self.folder)
        self.folder.mkdir()


class Stackwright(Installer):
    name = "stackwright"

    def __init__(self, scratch: Path, program: Path, options: Sequence[str] = ()) -> None:
        super().__init__(scratch)
        self.program = program
        self.options = options

    def command(self, *words: str | Path) -> Command:
        return [self.program, *words, "--cache-dir", self.cache, *self.options]

    def commands(self, lock: Path) -> list[Command]:
        return [self.command("sync", lock, "--python", PYTHON, *H100)]

    def request_commands(self, environment: Path, words: Sequence[str]) -> list[Command]:
        """`words` are requirements, and options that uv has too."""
        target: Command = ["--python", PYTHON, *H100, "--no-vendor-indexes"]
        return [self.command("install", *words, "--env", environment, *target)]


class Uv(Installer):
    name = "uv"

    def command(self, *words: str | Path) -> Command:
        return [TOOLS / "uv", "--no-config", "--cache-dir", self.cache, *words]

    def commands(self, lock: Path) -> list[Command]:
        create = self.command("venv", "--python", PYTHON)
        sync = self.command("pip", "sync", "--preview-features", "pylock", lock)
        return [sync] if self.environment.exists() else [create, sync]

    def request_commands(self, environment: Path, words: Sequence[str]) -> list[Command]:
        return [
            self.command("venv", "--python", PYTHON, environment),
            self.command("pip", "install", "--python", environment, *words),
        ]


class Pip(Installer):
    name = "pip"

    def commands(self, lock: Path) -> list[Command]:
        pip: Command = [TOOLS / "pip", "--isolated", "--python", self.environment]
        # The other two compile no bytecode either.
        install = [*pip, "install", "--no-compile", "--cache-dir", self.cache, "-r", lock]
        create: Command = [PYTHON, "-m", "venv", "--without-pip", self.environment]
        return [install] if self.environment.exists() else [create, install]
