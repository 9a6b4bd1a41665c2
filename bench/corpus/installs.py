"""Gives each request to each installer, and reports the share that then imports."""

import hashlib
import json
import statistics
import sys
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from pathlib import Path

from bench.corpus.installers import Attempt, Installer, Ours
from bench.corpus.report import share
from bench.corpus.requests import Request

Attempts = dict[str, Attempt]  # An installer's, by the request's id.


@dataclass(frozen=True)
class Race:
    installers: Sequence[Installer]
    scratch: Path
    memory: Path | None

    def attempt(self, installer: Installer, request: Request, folder: Path) -> Attempt:
        """Our own outcomes are never remembered, since the program is what changes."""
        if self.memory is None or isinstance(installer, Ours):
            return installer.attempt(request, folder)
        inputs = json.dumps([request.steps, request.requirements, request.python, request.test])
        digest = hashlib.sha256(inputs.encode()).hexdigest()[:12]
        file = self.memory / f"{request.id}.{installer.name}.{digest}.json"
        if file.exists():
            return Attempt(**json.loads(file.read_text()))
        attempt = installer.attempt(request, folder)
        file.write_text(json.dumps(asdict(attempt), indent=2) + "\n")
        return attempt

    def attempts(self, request: Request) -> dict[str, Attempt]:
        with tempfile.TemporaryDirectory(dir=self.scratch) as folder:
            made = {
                each.name: self.attempt(each, request, Path(folder)) for each in self.installers
            }
        words = [f"{name} {'fails' if made[name].failure else 'imports'}" for name in made]
        print(f"{request.id}: {', '.join(words)}", file=sys.stderr)
        return made

    def run(self, requests: Sequence[Request], jobs: int) -> dict[str, Attempts]:
        with ThreadPoolExecutor(jobs) as pool:
            made = pool.map(self.attempts, requests)
            rows = {request.id: row for request, row in zip(requests, made, strict=True)}
        names = [installer.name for installer in self.installers]
        return {name: {key: row[name] for key, row in rows.items()} for name in names}


def working(attempts: Attempts) -> set[str]:
    return {key for key, attempt in attempts.items() if not attempt.failure}


def listed(keys: set[str]) -> str:
    return ", ".join(sorted(keys)) or "none"


def comparisons(ours: Attempts, results: dict[str, Attempts]) -> list[str]:
    lines = []
    if uv := results.get("uv"):
        lines.append(f"import with uv and fail with us: {listed(working(uv) - working(ours))}")
    if (unchecked := results.get("no-check")) and unchecked is not ours:
        healthy = working(unchecked)
        moved = {key for key in healthy if ours[key].versions != unchecked[key].versions}
        lines.append(f"of {len(healthy)} that need no repair, get other versions: {listed(moved)}")
    if repairs := [each for each in ours.values() if each.solves > 1]:
        solves = [each.solves for each in repairs]
        discards = [each.large_discards for each in repairs]
        lines += [
            f"repairs: {len(repairs)}",
            f"solves: {statistics.median(solves):g} in the median, {max(solves)} at most",
            f"large wheels not kept: {sum(discards)} in all, {max(discards)} at most",
        ]
    return lines


def details(name: str, attempts: Attempts, verbose: bool) -> list[str]:
    lines = []
    for key, attempt in attempts.items():
        if attempt.solves > 1:
            cost = f"{attempt.solves} solves, {attempt.large_discards} large wheels not kept"
            lines.append(f"repair  {key} ({name}): {cost}")
        if attempt.failure:
            text = attempt.failure if verbose else attempt.failure.splitlines()[-1][:200]
            lines.append(f"fails   {key} ({name}): {text}")
    return lines


def report(installers: Sequence[Installer], results: dict[str, Attempts], verbose: bool) -> str:
    ours = [each for each in installers if isinstance(each, Ours)]
    lines = []
    # Beside an install that repairs, the failures of the others would only bury its own.
    for installer in [each for each in ours if each.name != "no-check"] or installers:
        lines += details(installer.name, results[installer.name], verbose)
    lines += ["", "| Installer | Requests that import |", "| --- | --- |"]
    for installer in installers:
        attempts = results[installer.name]
        lines.append(f"| `{installer.title}` | {share(len(working(attempts)), len(attempts))} |")
    for installer in ours:
        lines += ["", installer.title]
        lines += [f"  {line}" for line in comparisons(results[installer.name], results)]
    return "\n".join(lines)
