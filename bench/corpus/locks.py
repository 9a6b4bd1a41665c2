"""Compares the check of each case's lock with the check of its installed environment."""

import argparse
import json
import shlex
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path
from typing import Any

from bench.corpus.cases import Case
from bench.corpus.environments import UV, Unusable, build

Errors = set[tuple[str, str]]


def run_uv(*arguments: str | Path) -> str:
    result = subprocess.run([UV, *arguments], capture_output=True, text=True)
    if result.returncode != 0:
        raise Unusable(" ".join(result.stderr.split())[:300])
    return result.stdout


def write_lock(environment: Path, folder: Path) -> Path:
    """Has uv lock just what is installed, whether or not its requirements agree."""
    pins, lock = folder / "pins.txt", folder / "pylock.toml"
    lock.unlink(missing_ok=True)
    pins.write_text(run_uv("pip", "freeze", "--python", environment))
    run_uv("pip", "compile", pins, "--no-deps", "--python", environment, "--output-file", lock)
    return lock


def check(program: Path, case: Case, *arguments: str | Path) -> dict[str, Any]:
    command = [program, "check", "--json", "--quiet", *arguments, *shlex.split(case.target)]
    command += [word for root in case.roots for word in ("--import", root)]
    result = subprocess.run(command, capture_output=True, text=True)
    if not result.stdout or result.returncode not in (0, 1):
        return {"verdict": f"exit {result.returncode}: {result.stderr.strip()}", "findings": []}
    report: dict[str, Any] = json.loads(result.stdout)
    return report


def errors_of(report: dict[str, Any]) -> Errors:
    return {(f["code"], f["package"]) for f in report["findings"] if f["severity"] == "error"}


def compare_case(case: Case, options: argparse.Namespace, scratch: Path) -> tuple[str, str]:
    """Returns the outcome, and what was found."""
    if case.hide:
        raise Unusable("it hides system libraries in a sandbox that has no network")
    environment = scratch / "environment"
    build(case, environment)
    lock = write_lock(environment, scratch)
    cache = ("--cache-dir", scratch / "cache")
    installed = check(options.program, case, environment, *cache)
    python = ("--python", environment / "bin/python")
    locked = check(options.program, case, lock, *python, "--no-advice", *cache)
    shutil.rmtree(environment)
    expected, found = errors_of(installed), errors_of(locked)
    if expected == found and not locked["verdict"].startswith("exit"):
        return "same", " ".join(f"{code}:{name}" for code, name in sorted(found)) or "no error"
    outcome = "unknown" if locked["verdict"] == "unknown" else "differs"
    return outcome, f"installed {sorted(expected)}; lock {locked['verdict']} {sorted(found)}"


def compare_locks(options: argparse.Namespace, scratch: Path) -> None:
    outcomes: Counter[str] = Counter()
    for case in options.cases:
        try:
            outcome, detail = compare_case(case, options, scratch)
        except Unusable as reason:
            outcome, detail = "left out", str(reason)
        outcomes[outcome] += 1
        print(f"{outcome:9}{case.id}: {detail}", flush=True)
    print("\n" + ", ".join(f"{count} {outcome}" for outcome, count in outcomes.most_common()))
    if outcomes["differs"]:
        sys.exit(1)
