"""What each command costs at a usual size, and at ten times that."""

import json
import shutil
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from bench import made_wheels
from bench.installers import Stackwright
from bench.locks import write_lock
from bench.machine import touch_free_memory
from bench.measure import PYTHON, Cost, format_megabytes, format_seconds, measure
from bench.server import serving

GROWTH = 10

Steps = Iterator[tuple[str, Cost]]


def install_steps(ours: Stackwright, wheels: Path) -> Steps:
    with serving(wheels) as url:
        lock = write_lock(ours.folder / "pylock.given.toml", wheels, url)
        yield "`sync`, cold", ours.install(lock)
        yield "`sync`, nothing to do", ours.install(lock)
        ours.remove_environment()
        yield "`sync`, warm", ours.install(lock)
        yield "`check`", measure([ours.command("check", ours.environment)], ours.folder)


def run_in_project(ours: Stackwright, wheels: Path, *words: str) -> Cost:
    options: list[str | Path] = ["--no-index", "--find-links", wheels, "--python", PYTHON]
    return measure([ours.command(*words, *options, "--gpu", "none")], ours.folder)


def many_packages(ours: Stackwright, wheels: Path, count: int) -> Steps:
    made_wheels.make_many_packages(wheels, count)
    yield from install_steps(ours, wheels)
    pins = json.dumps([f"p{number}==1.0" for number in range(count)])
    (ours.folder / "stackwright.toml").write_text(f"requires = {pins}\n")
    yield "`lock`", run_in_project(ours, wheels, "lock")
    (ours.folder / "stackwright.toml").unlink()
    ours.remove_environment()
    (ours.folder / "requirements.txt").write_text("\n".join(json.loads(pins)))
    for step in ("`install -r`", "`install -r`, again"):
        yield step, run_in_project(ours, wheels, "install", "-r", "requirements.txt")
    made_wheels.make_wheel(wheels, "small", made_wheels.modules("small", 10))
    yield "`install` of one more", run_in_project(ours, wheels, "install", "small")
    yield "`why`", run_in_project(ours, wheels, "why", "p0")
    yield "`cache prune`", measure([ours.command("cache", "prune")], ours.folder)


def many_files(ours: Stackwright, wheels: Path, count: int) -> Steps:
    made_wheels.make_many_files(wheels, count)
    touch_free_memory(count * 8192)
    yield from install_steps(ours, wheels)


def large_member(ours: Stackwright, wheels: Path, megabytes: int) -> Steps:
    made_wheels.make_large_member(wheels, megabytes)
    touch_free_memory(megabytes * made_wheels.MEGABYTE * 6 // 5)
    yield from install_steps(ours, wheels)


def many_cells(ours: Stackwright, wheels: Path, cells: int) -> Steps:
    axes = made_wheels.make_many_versions(wheels, cells)
    manifest = [
        "[matrix.packages]",
        *(f"{name} = {json.dumps(versions)}" for name, versions in axes.items()),
        "[tasks.data]",
        """command = ["sh", "-c", 'echo "$STACKWRIGHT_CELL" > "$STACKWRIGHT_OUTPUT"']""",
        'outputs = ["data/${label}"]',
    ]
    (ours.folder / "stackwright.toml").write_text("\n".join(manifest) + "\n")
    yield "`matrix run`", run_in_project(ours, wheels, "matrix", "run", "data")
    yield "`matrix run`, all cached", run_in_project(ours, wheels, "matrix", "run", "data")


@dataclass(frozen=True)
class Dimension:
    label: str  # of the larger size
    usual: int
    steps: Callable[[Stackwright, Path, int], Steps]

    def costs(self, size: int, program: Path, scratch: Path) -> dict[str, Cost]:
        print(f"  {self.steps.__name__} {size}", file=sys.stderr)
        costs = dict(self.steps(Stackwright(scratch, program), scratch / "wheels", size))
        for folder in scratch.iterdir():
            shutil.rmtree(folder)
        return costs


DIMENSIONS = {
    "packages": Dimension("2,000 packages", 200, many_packages),
    "files": Dimension("500,000 files", 50_000, many_files),
    "member": Dimension("A 10 GB member", 1000, large_member),
    "cells": Dimension("200 matrix cells", 20, many_cells),
}

SCALE_HEAD = (
    "| Size | Command | A tenth of it | Time | Growth | Outside the kernel "
    "| Heap at a tenth | Heap |\n"
    "| --- | --- | --- | --- | --- | --- | --- | --- |"
)


def format_growth(small: float, large: float) -> str:
    """Empty for a time too short for the kernel to count."""
    return f"{large / small:.1f}" if small > 0 else ""


def scale_rows(dimension: Dimension, program: Path, scratch: Path) -> Iterator[str]:
    usual = dimension.costs(dimension.usual, program, scratch)
    for step, large in dimension.costs(dimension.usual * GROWTH, program, scratch).items():
        small = usual[step]
        times = [format_seconds(small), format_seconds(large)]
        heaps = [format_megabytes(small), format_megabytes(large)]
        growths = [
            format_growth(small.seconds, large.seconds),
            format_growth(small.user_seconds, large.user_seconds),
        ]
        cells = [dimension.label, step, *times, *growths, *heaps]
        yield f"| {' | '.join(cells)} |"
