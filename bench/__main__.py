"""Measures Stackwright against uv and pip, and against itself at ten times the usual size."""

import argparse
import shutil
import sys
import tempfile
from pathlib import Path

from bench.locks import download_wheels
from bench.race import RACE_HEAD, Race
from bench.scale import DIMENSIONS, SCALE_HEAD, scale_rows

BUILD = Path(__file__).resolve().parent.parent / "build"
STACK = ["torch==2.10.0", "torchvision==0.25.0"]
RACES = {"unthrottled": Race.unthrottled, "throttled": Race.throttled, "team": Race.team}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bench/run", description=__doc__)
    parser.add_argument(
        "--only",
        nargs="+",
        choices=[*RACES, *DIMENSIONS],
        metavar="CASE",
        help=", ".join([*RACES, *DIMENSIONS]),
    )
    parser.add_argument("--rounds", type=int, default=3, help="runs of each cold case (3)")
    parser.add_argument(
        "--pip-rounds", type=int, default=1, help="the most runs of pip in a case (1)"
    )
    parser.add_argument("--wheels", type=Path, help=f"a folder, in place of {' '.join(STACK)}")
    parser.add_argument(
        "--program", type=Path, default=BUILD / "bin/stackwright", help="another build"
    )
    options = parser.parse_args()
    if options.rounds < 1 or options.pip_rounds < 0:
        parser.error("--rounds has to be 1 or more, and --pip-rounds 0 or more")
    if not (program := shutil.which(options.program)):
        parser.error(f"{options.program} is not a program")
    options.program = Path(program)
    if options.wheels and not any(options.wheels.glob("*.whl")):
        parser.error(f"{options.wheels} is not a folder with wheels")
    return options


def main() -> None:
    options = parse_arguments()
    cases = options.only or [*RACES, *DIMENSIONS]
    program = options.program.resolve()
    work = BUILD / "bench"
    work.mkdir(parents=True, exist_ok=True)
    races: list[str] = []
    scales: list[str] = []
    for case in cases:
        print(case, file=sys.stderr)
        with tempfile.TemporaryDirectory(dir=work) as scratch:
            if case in RACES:
                wheels = (options.wheels or download_wheels(STACK, work)).resolve()
                race = Race(program, wheels, Path(scratch), options.rounds, options.pip_rounds)
                races += [row.format() for row in RACES[case](race)]
            else:
                scales += scale_rows(DIMENSIONS[case], program, Path(scratch))
    for head, rows in [(RACE_HEAD, races), (SCALE_HEAD, scales)]:
        if rows:
            print(head, *rows, "", sep="\n")


main()
