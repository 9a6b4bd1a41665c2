"""Has `check --fix` repair each broken case, and `rollback` undo that. The real import judges."""

import argparse
import os
import shlex
import shutil
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

from bench.corpus.cases import Case
from bench.corpus.environments import UV, Unusable, build, really_import
from bench.corpus.isolation import hiding

LOG = "traceback.txt"
# What a user would try in turn.
ATTEMPTS = {"--fix": [], "--traceback": ["--traceback", LOG], "--verify": ["--verify"]}


def installed(environment: Path) -> set[str]:
    command: list[str | Path] = [UV, "pip", "freeze", "--quiet", "--python", environment]
    return set(subprocess.check_output(command, text=True).split())


def run_ours(options: argparse.Namespace, case: Case, folder: Path, *arguments: str) -> None:
    command = [options.program, *arguments, "--env", ".venv", "--cache-dir", "cache"]
    with tempfile.TemporaryDirectory() as scratch:
        sandbox = ["unshare", "--map-root-user", "--mount", *hiding(case.hide, scratch)]
        subprocess.run([*sandbox, *command], cwd=folder, capture_output=not options.verbose)


def fix_case(case: Case, options: argparse.Namespace, folder: Path) -> tuple[str, str]:
    """Returns the attempt that worked or else the outcome, and what has changed."""
    environment = folder / ".venv"
    build(case, environment)
    before = installed(environment)
    outcome = really_import(case, environment)
    if outcome.imports:
        return "healthy", ""
    fix = ["check", "--fix", "--no-vendor-indexes", *shlex.split(case.target or "--gpu none")]
    fix += [word for root in case.roots for word in ("--import", root)]
    changes, last = 0, before
    for name, more in ATTEMPTS.items():
        (folder / LOG).write_text(outcome.traceback)
        run_ours(options, case, folder, *fix, *more)
        previous, last = last, installed(environment)
        outcome = really_import(case, environment)
        changes += last != previous or outcome.imports
        if outcome.imports:
            for _ in range(changes):
                run_ours(options, case, folder, "rollback")
            is_back = installed(environment) == before
            moved = [*sorted(last - before), *(f"-{each}" for each in sorted(before - last))]
            if is_back and not really_import(case, environment).imports:
                return name, " ".join(moved)
            return "not undone", " ".join(moved)
    return "fails", "".join(outcome.traceback.strip().splitlines()[-1:])[:200]


def compare_fixes(options: argparse.Namespace, scratch: Path) -> None:
    os.environ.setdefault("STACKWRIGHT_UV", str(UV))
    outcomes: Counter[str] = Counter()
    for case in options.cases:
        folder = scratch / case.id
        folder.mkdir()
        try:
            outcome, detail = fix_case(case, options, folder)
        except Unusable as reason:
            outcome, detail = "left out", str(reason)
        shutil.rmtree(folder)
        outcomes[outcome] += 1
        print(f"{outcome:12}{case.id}: {detail}", flush=True)
    print("\n" + ", ".join(f"{count} {outcome}" for outcome, count in outcomes.most_common()))
