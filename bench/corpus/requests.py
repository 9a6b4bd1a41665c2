"""Reads the requests: what a user hands to one install command, and what they import next."""

import shlex
import tomllib
from dataclasses import asdict, dataclass, field
from pathlib import Path

from bench.corpus.cases import Case, read_cases

FOLDER = Path(__file__).parent / "requests"
REQUIREMENTS = "requirements.txt"


@dataclass(frozen=True)
class Request(Case):
    """A case of one step. A project's also has its requirements file, and where that is from."""

    requirements: str = ""
    sources: list[str] = field(default_factory=list)

    @property
    def arguments(self) -> list[str]:
        return shlex.split(self.steps[0])

    @property
    def pins(self) -> list[str]:
        lines = [line.partition("#")[0].strip() for line in self.requirements.splitlines()]
        return [each for each in [*self.arguments, *lines] if "==" in each]


def is_request(case: Case) -> bool:
    """No installer can supply a hidden library or a driver, and options differ between them."""
    has_options = any(word.startswith("-") for word in shlex.split(case.steps[0]))
    return len(case.steps) == 1 and not (case.hide or case.stubs or has_options)


def tuning_requests() -> list[Request]:
    return [Request(**asdict(case)) for case in read_cases(held_out=False) if is_request(case)]


def put_aside_requests() -> list[Request]:
    tables = tomllib.loads((FOLDER / "put_aside.toml").read_text())
    return [Request(name, **table) for name, table in tables.items()]


def projects() -> list[Request]:
    tables = tomllib.loads((FOLDER / "projects.toml").read_text())
    return [Request(name, [f"-r {REQUIREMENTS}"], **table) for name, table in tables.items()]
