"""Reads the case files, and says which cases are put aside."""

import hashlib
import tomllib
from dataclasses import dataclass, field
from pathlib import Path

FOLDER = Path(__file__).parent / "cases"
# The checker was tuned with these in sight, so they can say nothing about unseen environments.
STUDIED = "studied"


@dataclass(frozen=True)
class Case:
    """bench/README.md describes the fields."""

    id: str
    steps: list[str]
    module: str
    also: list[str] = field(default_factory=list)
    code: str = ""
    python: str = "3.11"
    target: str = ""
    hide: list[str] = field(default_factory=list)
    stubs: list[str] = field(default_factory=list)
    expect: str = ""

    @property
    def roots(self) -> list[str]:
        return [self.module, *self.also]

    @property
    def test(self) -> str:
        return self.code or f"import {', '.join(self.roots)}"


def is_put_aside(case_id: str) -> bool:
    """Changing this rule, or an id, would move cases that were tuned on into the unseen part."""
    return int(hashlib.sha256(case_id.encode()).hexdigest(), 16) % 3 == 0


def read_cases(held_out: bool, folder: Path = FOLDER) -> list[Case]:
    cases, seen = [], set()
    for file in sorted(folder.rglob("*.toml")):
        for case_id, table in tomllib.loads(file.read_text()).items():
            if case_id in seen:
                raise SystemExit(f"{file}: another file also has the case {case_id}")
            seen.add(case_id)
            if held_out == (file.parent.name != STUDIED and is_put_aside(case_id)):
                cases.append(Case(case_id, **table))
    return cases
