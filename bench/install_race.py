"""`stackwright install` against `uv pip install`, from requirements and an index on loopback."""

import shutil
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from bench.installers import Installer, Stackwright, Uv
from bench.machine import prepare_for_cold_run, touch_free_memory
from bench.measure import Cost, format_processor_time, measure
from bench.race import THROTTLE, WARM_REPEATS, Race, Row
from bench.server import index_at, serving


@dataclass(frozen=True)
class SecondEnvironment:
    case: str
    our_mode: str
    uv_mode: str
    goal: float
    # Whether each is deleted before the next is made. That changes the ctime of its linked files.
    is_deleted: bool

    @property
    def is_copied(self) -> bool:
        return self.uv_mode == "copy"


SECOND_ENVIRONMENTS = (
    SecondEnvironment("our default against `--link-mode copy`", "clone", "copy", 0.8, True),
    SecondEnvironment("hard links against hard links", "hardlink", "hardlink", 1.1, False),
    SecondEnvironment("hard links, after a third was deleted", "hardlink", "hardlink", 1.1, True),
)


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
        busy = format_processor_time(cost)
        print(f"  {installer.name}: {cost.seconds:.3f} s, {busy} of processor", file=sys.stderr)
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
        costs: dict[SecondEnvironment, dict[str, Cost]] = {each: {} for each in SECOND_ENVIRONMENTS}
        with serving(self.race.wheels) as url:
            for installer in self.installers():
                for kind in SECOND_ENVIRONMENTS:
                    costs[kind][installer.name] = self.beside_the_first(installer, url, kind)
                installer.remove_everything()
        for kind, each in costs.items():
            yield Row(f"`install`, a second environment, {kind.case}", kind.goal, each)

    def beside_the_first(
        self, installer: Stackwright | Uv, url: str, kind: SecondEnvironment
    ) -> Cost:
        """The first environment stays, and each later one has a path that is new."""
        is_ours = isinstance(installer, Stackwright)
        mode = kind.our_mode if is_ours else kind.uv_mode
        # uv's first one is linked in every case, which saves time and disk.
        self.install(
            installer, url, installer.environment, "--link-mode", mode if is_ours else "hardlink"
        )
        later = installer.folder / "later"
        costs = []
        for number in range(self.race.rounds * (1 if kind.is_copied else WARM_REPEATS)):
            if kind.is_copied:
                touch_free_memory(size_of_environment(installer))
            costs.append(self.install(installer, url, later / str(number), "--link-mode", mode))
            if kind.is_deleted:
                shutil.rmtree(later)
        shutil.rmtree(later, ignore_errors=True)
        installer.remove_environment()
        return Cost.typical(costs)


def size_of_environment(installer: Installer) -> int:
    return sum(path.lstat().st_size for path in installer.environment.rglob("*"))
