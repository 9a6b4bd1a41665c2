"""`stackwright install` against `uv pip install`, from requirements and an index on loopback."""

import shutil
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from bench.installers import Installer, Stackwright, Uv
from bench.machine import prepare_for_cold_run, touch_free_memory
from bench.measure import Cost, measure
from bench.race import THROTTLE, Race, Row
from bench.server import index_at, serving

# The link modes of ours and of uv, and the goal for the ratio.
SECOND_ENVIRONMENTS = {
    "our default against `--link-mode copy`": ("clone", "copy", 0.8),
    "hard links against hard links": ("hardlink", "hardlink", 1.1),
}


@dataclass(frozen=True)
class InstallRace:
    """Only one installer has files on the disk at a time."""

    race: Race
    requirements: Sequence[str]

    def installers(self) -> tuple[Stackwright, Uv]:
        return Stackwright(self.race.scratch, self.race.program), Uv(self.race.scratch)

    def install(self, installer: Stackwright | Uv, url: str, place: Path, *options: str) -> Cost:
        words = [*self.requirements, "--index-url", index_at(url), *options]
        cost = measure(installer.request_commands(place, words), installer.folder)
        print(f"  {installer.name}: {cost.seconds:.3f} s", file=sys.stderr)
        return cost

    def cold(self, case: str, goal: float, bytes_per_second: int | None) -> Row:
        costs: dict[str, list[Cost]] = {}
        with serving(self.race.wheels, bytes_per_second) as url:
            for installer in self.installers() * self.race.rounds:
                prepare_for_cold_run(self.race.wheels, self.race.wheels)
                cost = self.install(installer, url, installer.environment)
                costs.setdefault(installer.name, []).append(cost)
                installer.remove_everything()
        return Row(case, goal, {name: Cost.typical(each) for name, each in costs.items()})

    def unthrottled(self) -> Iterator[Row]:
        yield self.cold("`install`, empty cache", 0.8, None)

    def throttled(self) -> Iterator[Row]:
        yield self.cold("`install`, empty cache, 20 MB/s per connection", 0.3, THROTTLE)

    def second_environment(self) -> Iterator[Row]:
        ours, uv = self.installers()
        with serving(self.race.wheels) as url:
            for case, (our_mode, uv_mode, goal) in SECOND_ENVIRONMENTS.items():
                costs = {
                    ours.name: self.beside_the_first(ours, url, our_mode),
                    uv.name: self.beside_the_first(uv, url, uv_mode),
                }
                yield Row(f"`install`, a second environment, {case}", goal, costs)

    def beside_the_first(self, installer: Stackwright | Uv, url: str, mode: str) -> Cost:
        """The first environment stays, and each later one has a path that is new."""
        first_mode = mode if isinstance(installer, Stackwright) else "hardlink"
        self.install(installer, url, installer.environment, "--link-mode", first_mode)
        costs = []
        for number in range(self.race.rounds):
            place = installer.folder / f"second-{number}"
            touch_free_memory(size_of_environment(installer))
            costs.append(self.install(installer, url, place, "--link-mode", mode))
            shutil.rmtree(place)
        installer.remove_everything()
        return Cost.typical(costs)


def size_of_environment(installer: Installer) -> int:
    return sum(path.lstat().st_size for path in installer.environment.rglob("*"))
