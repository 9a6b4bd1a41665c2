"""Builds real environments, and compares what checkers say with the real import."""

import argparse
import fnmatch
import os
import shutil
import sys
import tempfile
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from bench.corpus.cases import Case, read_cases
from bench.corpus.causes import true_cause
from bench.corpus.checkers import Stackwright, UvPipCheck
from bench.corpus.environments import UV, Unusable, prepare
from bench.corpus.fixes import compare_fixes
from bench.corpus.installers import NAMES, Program, chosen_installers
from bench.corpus.installs import Race, report
from bench.corpus.locks import compare_locks
from bench.corpus.report import HEAD, Result, details, figures, miss
from bench.corpus.requests import projects, put_aside_requests, tuning_requests

BUILD = Path(__file__).resolve().parents[2] / "build"


def matches(case: Case, patterns: Sequence[str]) -> bool:
    return any(fnmatch.fnmatchcase(case.id, pattern) for pattern in patterns)


def chosen_part(options: argparse.Namespace) -> Sequence[Case]:
    if options.installs is None:
        return read_cases(options.held_out)
    if options.projects:
        return projects()
    return put_aside_requests() if options.held_out else tuning_requests()


def add_install_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("installs")
    group.add_argument(
        "--installs",
        nargs="*",
        choices=NAMES,
        metavar="NAME",
        help=f"compare installers in place of checkers: {', '.join(NAMES)}; by default all",
    )
    group.add_argument("--projects", action="store_true", help="real projects' requirements")
    group.add_argument("--jobs", type=int, default=1, metavar="N", help="requests at a time")
    group.add_argument(
        "--cache-dir", type=Path, metavar="DIR", help="one cache for all our installs, to tune with"
    )


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bench/verdicts", description=__doc__)
    parser.add_argument("--held-out", action="store_true", help="the part that is put aside")
    parser.add_argument(
        "--only", nargs="+", default=["*"], metavar="ID", help="these cases; patterns are allowed"
    )
    parser.add_argument("--skip", nargs="+", default=[], metavar="ID", help="not these cases")
    parser.add_argument(
        "--keep", type=Path, metavar="DIR", help="keep and reuse environments and real outcomes"
    )
    parser.add_argument("--no-check", action="store_true", help="only build, import and count")
    parser.add_argument("--verbose", action="store_true", help="print tracebacks and findings")
    parser.add_argument(
        "--program",
        default=os.environ.get("STACKWRIGHT_BINARY") or str(BUILD / "bin/stackwright"),
        help="another build; also STACKWRIGHT_BINARY",
    )
    parser.add_argument(
        "--locks", action="store_true", help="compare the checks of each lock and its environment"
    )
    parser.add_argument("--fix", action="store_true", help="repair the broken cases, and undo that")
    add_install_options(parser)
    options = parser.parse_args()
    if options.installs is None and (options.projects or options.cache_dir or options.jobs != 1):
        parser.error("--projects, --jobs and --cache-dir need --installs")
    if options.locks and (options.installs is not None or options.no_check or options.keep):
        parser.error("--locks goes with none of --installs, --no-check and --keep")
    if options.fix and (options.installs is not None or options.locks or options.keep):
        parser.error("--fix goes with none of --installs, --locks and --keep")
    if options.installs is not None and options.no_check:
        parser.error("with --installs, name no-check as an installer")
    if options.jobs < 1:
        parser.error("--jobs must be at least 1")
    if not (program := shutil.which(options.program)):
        parser.error(f"{options.program} is not a program")
    options.program = Path(program).resolve()
    options.cases = [
        case
        for case in chosen_part(options)
        if matches(case, options.only) and not matches(case, options.skip)
    ]
    if not options.cases:
        parser.error("--only and --skip leave no case in this part")
    return options


class Run:
    def __init__(self, checkers: Sequence[Stackwright | UvPipCheck], verbose: bool) -> None:
        self.results: dict[Stackwright | UvPipCheck, list[Result]] = {each: [] for each in checkers}
        self.verbose = verbose
        self.kinds: Counter[str] = Counter()
        self.misses: list[str] = []
        self.remarks: list[str] = []

    def add(self, case: Case, folder: Path) -> None:
        try:
            outcome = prepare(case, folder)
        except Unusable as reason:
            self.remarks.append(f"left out     {case.id}: {reason}")
            return
        cause = None if outcome.imports else true_cause(outcome.traceback)
        self.kinds["broken" if cause else "healthy"] += 1
        if case.expect and outcome.imports != (case.expect == "imports"):
            self.remarks.append(f"has changed  {case.id}: it no longer {case.expect}")
        for checker, results in self.results.items():
            results.append(result := Result(case.id, cause, checker.judge(case, folder)))
            if isinstance(checker, Stackwright):
                self.misses += [] if result.is_right else [miss(result)]
                if self.verbose:
                    print(details(result, outcome.traceback), end="\n\n")

    def print(self) -> None:
        for line in [*sorted(self.misses), *self.remarks]:
            print(line)
        print(f"\n{self.kinds['broken']} broken and {self.kinds['healthy']} healthy environments")
        if self.results:
            rows = [figures(checker.name, results) for checker, results in self.results.items()]
            print("", HEAD, *rows, sep="\n")


def compare_checkers(options: argparse.Namespace, scratch: Path) -> None:
    place = options.keep or scratch / "environments"
    place.mkdir(exist_ok=True)
    # What another build of the program has cached must not answer for this one.
    ours = Stackwright(options.program, scratch / "cache")
    run = Run([] if options.no_check else [ours, UvPipCheck()], options.verbose)
    for case in options.cases:
        print(case.id, file=sys.stderr)
        run.add(case, place / case.id)
        if not options.keep:
            shutil.rmtree(place / case.id, ignore_errors=True)
    run.print()


def compare_installers(options: argparse.Namespace, scratch: Path) -> None:
    os.environ.setdefault("STACKWRIGHT_UV", str(UV))
    program = Program(options.program, options.cache_dir and options.cache_dir.resolve())
    installers = chosen_installers(options.installs or NAMES, program)
    results = Race(installers, scratch, options.keep).run(options.cases, options.jobs)
    print(report(installers, results, options.verbose))


def main() -> None:
    options = parse_arguments()
    if options.keep:
        options.keep = options.keep.resolve()
        options.keep.mkdir(parents=True, exist_ok=True)
    (BUILD / "bench").mkdir(parents=True, exist_ok=True)
    compare = compare_checkers if options.installs is None else compare_installers
    if options.locks:
        compare = compare_locks
    if options.fix:
        compare = compare_fixes
    with tempfile.TemporaryDirectory(dir=BUILD / "bench") as scratch:
        compare(options, Path(scratch))


main()
