"""Times `stackwright lock` against `uv pip compile`, on the user's own package index."""

import json
import os
import shlex
import shutil
import statistics
import subprocess
import time
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from bench.measure import PYTHON

LOCK_HEAD = (
    "| Requirements | Case | Stackwright | uv | Ratio to uv | Goal | Runs of uv |\n"
    "| --- | --- | --- | --- | --- | --- | --- |"
)
PROJECTS = tomllib.loads(Path(__file__).with_name("projects.toml").read_text())
# uv cannot lock this one, since an sdist in it imports torch to tell its requirements.
BEYOND_UV = "axolotl"
WITHOUT_GPU = {
    "requests": ["requests"],
    "a web service": ["alembic", "boto3", "celery", "fastapi[standard]", "pandas", "sqlalchemy"],
}
CONFLICTS = {
    "vllm>=0.20 with torch 2.8": ["vllm>=0.20", "torch==2.8.0"],
    "torch 2.14.1 for a V100": ["torch==2.14.1", "torchvision", "transformers"],
}
NEW_DRIVER = ["--gpu", "H100", "--driver", "580"]
OLD_DRIVER = ["--gpu", "A100", "--driver", "535"]
OLD_GPU = ["--gpu", "V100", "--driver", "580"]


@dataclass(frozen=True)
class Timing:
    seconds: float
    uv_runs: int
    succeeded: bool


@dataclass(frozen=True)
class Comparison:
    ours: Timing
    uv: Timing

    @property
    def ratio(self) -> float:
        return self.ours.seconds / self.uv.seconds

    def format(self, name: str, case: str, goal: float | None = None) -> str:
        times = f"{self.ours.seconds:.2f} s | {self.uv.seconds:.2f} s"
        ratio = format_ratio(self.ratio, goal)
        return f"| {name} | {case} | {times} | {ratio} | {self.ours.uv_runs} |"


def format_ratio(ratio: float, goal: float | None) -> str:
    if goal is None:
        return f"{ratio:.2f} | "
    return f"{ratio:.2f} | {goal}{', missed' if ratio > goal else ''}"


def median_of(timings: Sequence[Timing]) -> Timing:
    return sorted(timings, key=lambda timing: timing.seconds)[len(timings) // 2]


class Lockers:
    """Both programs, each with a cache of its own. Both reach uv through a script that counts.

    The warm caches are kept from one run of the benchmark to the next, since filling them is slow.
    """

    def __init__(self, program: Path, folder: Path, warm_caches: Path, rounds: int) -> None:
        self.warm_caches = warm_caches
        self.folder = folder
        self.program = program
        self.rounds = rounds
        self.log = folder / "uv-runs.log"
        self.uv = folder / "counting-uv"
        real = os.environ.get("STACKWRIGHT_UV") or str(program.with_name("uv"))
        self.uv.write_text(
            f'#!/bin/sh\necho >> {shlex.quote(str(self.log))}\nexec {shlex.quote(real)} "$@"\n'
        )
        self.uv.chmod(0o755)

    def time(self, command: Sequence[str | Path]) -> Timing:
        self.log.write_text("")
        (self.folder / "pylock.toml").unlink(missing_ok=True)
        variables = os.environ | {"STACKWRIGHT_UV": str(self.uv)}
        start = time.perf_counter()
        result = subprocess.run(
            command, cwd=self.folder, env=variables, capture_output=True, text=True, check=False
        )
        seconds = time.perf_counter() - start
        if result.returncode > 1:
            raise SystemExit(f"{shlex.join(map(str, command))} failed:\n{result.stderr}")
        return Timing(seconds, self.log.read_text().count("\n"), result.returncode == 0)

    def time_ours(self, requirements: Sequence[str], target: Sequence[str], caches: Path) -> Timing:
        (self.folder / "stackwright.toml").write_text(f"requires = {json.dumps(requirements)}\n")
        options = ["--python", str(PYTHON), f"--cache-dir={caches / 'ours'}", "--no-vendor-indexes"]
        return self.time([self.program, "lock", *options, *target])

    def time_uv(self, requirements: Sequence[str], caches: Path) -> Timing:
        (self.folder / "requirements.in").write_text("\n".join(requirements))
        options = ["--python", str(PYTHON), f"--cache-dir={caches / 'uv'}"]
        return self.time([self.uv, "pip", "compile", "requirements.in", *options])

    def compare(
        self,
        requirements: Sequence[str],
        target: Sequence[str],
        *,
        cold: bool = False,
        conflicts: bool = False,
    ) -> Comparison:
        """They take turns. With warm caches, a first turn that fills them does not count."""
        ours, uv = [], []
        caches = self.folder / "caches" if cold else self.warm_caches
        for _ in range(self.rounds + (not cold)):
            if cold:
                shutil.rmtree(caches, ignore_errors=True)
            uv.append(self.time_uv(requirements, caches))
            ours.append(self.time_ours(requirements, target, caches))
            if ours[-1].succeeded == conflicts or not (uv[-1].succeeded or conflicts):
                raise SystemExit(f"{shlex.join(requirements)} did not end as expected")
        return Comparison(median_of(ours[-self.rounds :]), median_of(uv[-self.rounds :]))


def project_rows(lockers: Lockers, case: str, target: Sequence[str]) -> list[str]:
    compared = {
        name: lockers.compare(project["requires"].split(), target)
        for name, project in PROJECTS.items()
        if name != BEYOND_UV
    }
    ratios = [each.ratio for each in compared.values()]
    return [
        *(each.format(name, case) for name, each in compared.items()),
        f"| The median project | {case} | | | {format_ratio(statistics.median(ratios), 1.5)} | |",
        f"| The worst project | {case} | | | {format_ratio(max(ratios), 3)} | |",
    ]


def plain_rows(lockers: Lockers) -> list[str]:
    return [
        lockers.compare(requirements, NEW_DRIVER, cold=case == "Cold").format(name, case, 1.2)
        for name, requirements in WITHOUT_GPU.items()
        for case in ["Cold", "Warm"]
    ]


def conflict_rows(lockers: Lockers) -> list[str]:
    return [
        lockers.compare(requirements, OLD_GPU, conflicts=True).format(name, "Refused")
        for name, requirements in CONFLICTS.items()
    ]


def sdist_rows(lockers: Lockers) -> list[str]:
    requirements = PROJECTS[BEYOND_UV]["requires"].split()
    caches = lockers.folder / "caches"
    timings = {
        case: lockers.time_ours(requirements, NEW_DRIVER, caches) for case in ["Cold", "Warm"]
    }
    return [
        f"| {BEYOND_UV} | {case}{'' if each.succeeded else ', refused'} | {each.seconds:.1f} s "
        f"| | | | {each.uv_runs} |"
        for case, each in timings.items()
    ]


LOCKS = {
    "lock-plain": plain_rows,
    "lock-projects": lambda lockers: project_rows(lockers, "H100, driver 580", NEW_DRIVER),
    "lock-old-driver": lambda lockers: project_rows(lockers, "A100, driver 535", OLD_DRIVER),
    "lock-conflicts": conflict_rows,
    "lock-sdists": sdist_rows,
}
