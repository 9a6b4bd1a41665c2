"""Measures Stackwright against uv and pip, and against itself at ten times the usual size."""

import argparse
import shutil
import sys
import tempfile
from pathlib import Path

from bench import commands
from bench.install_race import InstallRace
from bench.locks import download_wheels
from bench.race import RACE_HEAD, Race
from bench.resolution import LOCK_HEAD, LOCKS, Lockers
from bench.scale import DIMENSIONS, SCALE_HEAD, scale_rows

BUILD = Path(__file__).resolve().parent.parent / "build"
WORK = BUILD / "bench"
STACK = ["torch==2.10.0", "torchvision==0.25.0"]
RACES = {"unthrottled": Race.unthrottled, "throttled": Race.throttled, "team": Race.team}
INSTALLS = {
    "install": InstallRace.unthrottled,
    "install-throttled": InstallRace.throttled,
    "install-second": InstallRace.second_environment,
}
CASES = [*RACES, *INSTALLS, *LOCKS, *DIMENSIONS, *commands.STACKS, "torch", "questions"]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bench/run", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=CASES, metavar="CASE", help=", ".join(CASES))
    parser.add_argument("--rounds", type=int, default=3, help="runs of each cold case (3)")
    parser.add_argument(
        "--pip-rounds", type=int, default=1, help="the most runs of pip in a case (1)"
    )
    parser.add_argument("--wheels", type=Path, help=f"a folder, in place of {' '.join(STACK)}")
    parser.add_argument(
        "--stack", nargs="+", default=STACK, metavar="REQUIREMENT", help="likewise, from your index"
    )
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


def run_case(case: str, options: argparse.Namespace, scratch: Path) -> tuple[str, list[str]]:
    """Gives the head of a table, and rows for it."""
    program = options.program.resolve()
    if case in DIMENSIONS:
        return SCALE_HEAD, list(scale_rows(DIMENSIONS[case], program, scratch))
    if case in LOCKS:
        return LOCK_HEAD, LOCKS[case](Lockers(program, scratch, WORK / "locks", options.rounds))
    if case == "questions":
        return commands.COMMANDS_HEAD, commands.question_rows(program, scratch)
    if case in commands.STACKS:
        requirements = commands.STACKS[case]
        wheels = download_wheels(requirements, WORK)
    else:
        requirements = options.stack
        wheels = (options.wheels or download_wheels(requirements, WORK)).resolve()
    race = Race(program, wheels, scratch, options.rounds, options.pip_rounds)
    if case in RACES:
        return RACE_HEAD, [row.format() for row in RACES[case](race)]
    if case in INSTALLS:
        return RACE_HEAD, [row.format() for row in INSTALLS[case](InstallRace(race, requirements))]
    steps = commands.stack_steps(commands.Project(program, scratch), requirements, wheels)
    return commands.COMMANDS_HEAD, commands.command_rows(case, steps)


def main() -> None:
    options = parse_arguments()
    WORK.mkdir(parents=True, exist_ok=True)
    tables: dict[str, list[str]] = {}
    for case in options.only or CASES:
        print(case, file=sys.stderr)
        with tempfile.TemporaryDirectory(dir=WORK) as scratch:
            head, rows = run_case(case, options, Path(scratch))
        tables.setdefault(head, []).extend(rows)
    for head, rows in tables.items():
        print(head, *rows, "", sep="\n")


main()
