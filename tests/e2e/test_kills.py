"""SIGKILL and a disk that fills up, at every commit and at random moments of each kind of change.

A moment is the number of a call that changes the file system, so a failure names the variables
that bring it about again. With several threads at work, the same number may fall on a nearby call.
"""

import json
import os
import random
import re
import select
import shutil
import signal
import subprocess
import zipfile
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import pytest
from support.building import package, write_manifest
from support.installing import MIB, contents, write_lock
from support.program import Program
from support.sabotage import Saboteur, empty
from support.sdks import publish_cudnn, serve, tensorrt_tarball
from support.wheels import make_wheel, noise

SEED = int(os.environ.get("KILLS_SEED", "1"))


@pytest.fixture(scope="module")
def sabotage(tmp_path_factory):
    return Saboteur(tmp_path_factory.getbasetemp())


@dataclass
class Change:
    """A command, ready to be run again and again from the state that it was made in."""

    sw: Program
    command: list
    prefix: str = ".venv"
    lock: str | None = None  # a file that it writes as well
    also_restore: list[Path] = field(default_factory=list)
    check_more: Callable[[], None] = lambda: None

    def __post_init__(self):
        self.top = self.sw.project.parent
        self.folders = [self.sw.project, self.sw.cache, *self.also_restore]
        self.saved = self.top / "saved"
        self.saved.mkdir()
        self.sw.cache.mkdir(exist_ok=True)
        # In one call, so that hard links between them stay so.
        subprocess.run(["cp", "-a", *self.folders, self.saved], check=True)
        self.old = self.state()

    def restore(self) -> None:
        subprocess.run(["rm", "-rf", *self.folders], check=True)
        subprocess.run(["cp", "-a", *self.saved.iterdir(), self.top], check=True)

    def state(self) -> tuple[dict, str | None]:
        """The environment and the lock, each of which changes in one step."""
        found = contents(self.sw.project / self.prefix)
        passing = re.compile(r"\.stackwright($|/(work|lock|boot))")
        files = {path: each for path, each in found.items() if not passing.match(path)}
        if ".stackwright/pylock.toml" in files:
            # Its origins of settings depend on whether there was an environment before.
            record = self.sw.read_lock(f"{self.prefix}/.stackwright/pylock.toml")
            record["tool"]["stackwright"].pop("target")
            files[".stackwright/pylock.toml"] = record
        return files, self.lock and (self.sw.project / self.lock).read_text()

    def rehearse(self, sabotage: Saboteur) -> list[str]:
        """Learns the new state, and returns the calls that lead to it."""
        log = self.saved.with_name("calls")
        self.restore()
        self.sw(*self.command, env=sabotage.watch(self.top, log))
        self.new = self.state()
        self.names = sorted(os.listdir(self.sw.project))
        return log.read_text().splitlines()

    def break_with(self, variables: dict) -> str | None:
        """Returns what was left: "old" or "new". None if the command ended before the moment."""
        print({name: str(value) for name, value in variables.items()})
        sw = self.sw
        self.restore()
        broken = sw(*self.command, env=variables, status=None)
        if broken.status != 0 and variables["SABOTAGE"] == "fill":
            assert broken.status == 2 and "No space left" in broken.stderr
            assert "hint:" in broken.stderr and "bug" not in broken.stderr
        elif broken.status != 0:
            assert broken.status == -signal.SIGKILL, broken.stderr
            place = "--env" if self.prefix == ".venv" else "--prefix"
            sw("run", place, self.prefix, "--", "true", status=0 if self.old[0] else None)
        left = self.state()
        assert left[0] in (self.old[0], self.new[0]) and left[1] in (self.old[1], self.new[1])

        assert "warning" not in sw(*self.command).stderr
        assert self.state() == self.new
        assert sorted(os.listdir(sw.project)) == self.names
        sw("cache", "verify", "--dry-run")
        self.check_more()
        return None if broken.status == 0 else "old" if left[0] == self.old[0] else "new"


def two_releases(wheels: Path) -> tuple[list[Path], list[Path]]:
    """One package is upgraded, one goes and one comes. They share a folder."""

    def release(name: str, version: str) -> Path:
        files = {f"shared/{name}/v{version}.py": name, f"{name}.py": f"version = {version}"}
        return make_wheel(wheels, name, version, files=files, scripts={name: f"{name}:f{version}"})

    return [release("app", "1"), release("goes", "1")], [release("app", "2"), release("comes", "1")]


def an_upgrade(sw, index, wheels) -> Change:
    old, new = two_releases(wheels)
    sw("sync", write_lock(sw, index, *old))
    return Change(sw, ["sync", write_lock(sw, index, *new)])


def a_first_install_in_ranges(sw, index, wheels) -> Change:
    files = {"app/data": noise(5 * MIB)}
    wheel = make_wheel(wheels, "app", "1", files=files, compression=zipfile.ZIP_STORED)
    return Change(sw, ["sync", write_lock(sw, index, wheel)])


def a_mended_entry(sw, index, wheels) -> Change:
    lock = write_lock(sw, index, make_wheel(wheels, "app", "1"))
    sw("sync", lock)
    shutil.rmtree(sw.venv)
    empty(next(sw.cache.rglob("__init__.py")))
    change = Change(sw, ["sync", lock])
    change.check_more = lambda: sw.python("from app import __version__")
    return change


def a_new_lock(sw, index, wheels) -> Change:
    index.add(*(make_wheel(wheels, "app", version) for version in "12"))
    write_manifest(sw, 'requires = ["app==1"]')
    sw("sync")
    write_manifest(sw, 'requires = ["app==2"]')
    return Change(sw, ["sync"], lock="pylock.toml")


def an_sdk_prefix(sw, index, wheels) -> Change:
    for version in ("8.0.3.4", "8.2.5.1"):
        tensorrt_tarball(wheels / f"{version}.tar.gz", version)
    address = serve(index, wheels)

    def choose(version: str) -> list:
        source = f'source = {{ url = "{address}/{version}.tar.gz" }}'
        write_manifest(sw, f'[packages.tensorrt-sdk]\nversion = "{version}"\ncuda = "11.4"', source)
        return ["sync", "--prefix", "out", "--cuda", "11.4", "--gpu", "A100"]

    sw(*choose("8.0.3.4"))
    return Change(sw, choose("8.2.5.1"), "out", "pylock.toml")


def a_built_prefix(sw, index, wheels) -> Change:
    steps = 'steps = [["cp", "-a", "lib", "share", "${prefix}"]]'
    write_manifest(sw, package("data", steps))
    for version in "12":
        shutil.rmtree(sw.project / "data", ignore_errors=True)
        sw.write("data/lib/same-name", version)
        sw.write(f"data/share/v{version}/file", version)
        (sw.project / "data/lib/link").symlink_to(f"../share/v{version}/file")
        if version == "1":
            sw("build", "--prefix", "out")
    return Change(sw, ["build", "--prefix", "out"], "out")


def a_push(sw, index, wheels) -> Change:
    team = sw.project.with_name("team")
    team.mkdir()
    lock = write_lock(sw, index, make_wheel(wheels, "app", "1"))
    sw("sync", write_lock(sw, index, name="pylock.empty.toml"))
    change = Change(sw, ["sync", lock, "--push-cache"], also_restore=[team])
    sw.variables["STACKWRIGHT_TEAM_CACHE"] = str(team)

    def a_colleague_takes_it():
        elsewhere = sw.project.with_name("colleague")
        shutil.rmtree(elsewhere, ignore_errors=True)
        sw("sync", lock, "--env", elsewhere / "first", "--push-cache")
        options = ("--env", elsewhere / "env", "--cache-dir", elsewhere / "cache", "--offline")
        assert "warning" not in sw("sync", lock, *options).stderr

    change.check_more = a_colleague_takes_it
    return change


def a_pull(sw, index, wheels) -> Change:
    sw.variables["STACKWRIGHT_TEAM_CACHE"] = str(sw.project.with_name("team"))
    old, new = two_releases(wheels)
    pusher = ("--env", wheels / "env", "--cache-dir", wheels / "cache", "--push-cache")
    sw("sync", write_lock(sw, index, *new), *pusher)
    sw("sync", write_lock(sw, index, *old))
    return Change(sw, ["sync", write_lock(sw, index, *new), "--offline"])


# The number of random moments for each: 200 in all.
CHANGES = {
    an_upgrade: 60,
    a_first_install_in_ranges: 20,
    a_mended_entry: 20,
    a_new_lock: 10,
    an_sdk_prefix: 25,
    a_built_prefix: 25,
    a_push: 15,
    a_pull: 25,
}
each_change = pytest.mark.parametrize("make", CHANGES, ids=lambda make: make.__name__)


@pytest.fixture
def change(make, sw, index, wheels) -> Change:
    return make(sw, index, wheels)


@each_change
def test_a_kill_at_each_commit(make, change, sabotage):
    renames = [call.split(" ", 1)[1] for call in change.rehearse(sabotage) if "rename" in call[:6]]
    prefix = str(change.sw.project / change.prefix)
    # The steps in an environment are alike for all changes, and so are gone through for only some.
    steps = [
        step
        for step, path in enumerate(renames, 1)
        if make in (an_upgrade, an_sdk_prefix, a_built_prefix) or not path.startswith(prefix)
    ]
    left = {change.break_with(sabotage("kill", change.top, step)) for step in steps}
    left |= {
        change.break_with(sabotage("kill-early", change.top, step))
        for step in steps
        if not renames[step - 1].startswith(prefix)
    }
    assert "old" in left


@each_change
def test_a_kill_at_random_moments(make, change, sabotage):
    calls = change.rehearse(sabotage)
    assert {"mkdir", "open", "rename"} <= {call.split()[0] for call in calls}
    dice = random.Random(f"{SEED} {make.__name__}")
    kills = 0
    while kills < CHANGES[make]:
        how, moment = dice.choice(["kill", "kill-early"]), dice.randint(1, len(calls))
        kills += change.break_with(sabotage(how, change.top, moment, "all")) is not None


@each_change
def test_a_disk_that_fills_at_random_moments(make, change, sabotage):
    calls = change.rehearse(sabotage)
    moments = random.Random(f"{SEED} {make.__name__}").sample(range(len(calls)), CHANGES[make] // 5)
    left = {change.break_with(sabotage("fill", change.top, at, "all")) for at in [0, *moments]}
    assert "old" in left


def test_an_install_into_a_prefix_reads_the_record_that_a_kill_left_aside(
    sw, index, wheels, sabotage
):
    publish_cudnn(index, wheels, "8.9.7.29", [12])
    first, second = (
        tensorrt_tarball(wheels / f"TensorRT-{each}.Linux.x86_64-gnu.cuda-12.6.tar.gz", each)
        for each in ("10.5.0.18", "10.6.0.26")
    )
    options = ("--prefix", "out", "--gpu", "A100")
    sw("install", "cudnn-sdk==8.9.7.29", first, *options)
    killer = sabotage("kill-early", sw.project / "out/.stackwright/journal.placing", 1)
    sw("install", second, *options, env=killer, status=-signal.SIGKILL)
    # The target and the other SDK are known only from the record.
    assert set(sw("install", second, "--prefix", "out", "--json").versions) == {
        "cudnn-sdk",
        "tensorrt-sdk",
    }


def test_a_kill_during_a_build_ends_its_programs_and_the_next_resumes(sw, tmp_path):
    # The step's child holds this pipe open for as long as it lives.
    os.mkfifo(tmp_path / "alive")
    child = f"(echo started; exec sleep 100) > {tmp_path}/alive"
    script = f"test -e {tmp_path}/go || {{ {child} & wait; }}"
    sw.write("data/lib/file", "right")
    steps = [["sh", "-c", script], ["cp", "-a", "lib", "${prefix}"]]
    write_manifest(sw, package("data", f"steps = {json.dumps(steps)}"))
    with sw.start("build", "--prefix", "out") as build, (tmp_path / "alive").open() as alive:
        assert alive.readline() == "started\n"
        build.kill()
        assert select.select([alive], [], [], 60)[0]
    (tmp_path / "go").touch()
    assert "Resuming" in sw("build", "--prefix", "out").stderr
    assert (sw.project / "out/lib/file").read_text() == "right"


@pytest.mark.parametrize("command", ["prune --all", "verify"])
def test_a_kill_while_the_cache_is_cleared_or_repaired(sw, index, wheels, sabotage, command):
    change = a_built_prefix(sw, index, wheels)
    lock = write_lock(sw, index, make_wheel(wheels, "app", "1"), name="pylock.app.toml")
    sw("sync", lock)
    log = change.top / "calls"

    def fill_cache():
        change.restore()
        sw("sync", write_lock(sw, index, *wheels.iterdir(), name=lock.name))
        if command == "verify":
            empty(next(sw.cache.rglob("__init__.py")))
            empty(next(sw.cache.rglob("same-name")))

    fill_cache()
    sw("cache", *command.split(), env=sabotage.watch(sw.cache, log))
    calls = range(1, len(log.read_text().splitlines()) + 1)
    for moment in random.Random(SEED).sample(calls, 6):
        fill_cache()
        killer = sabotage("kill", sw.cache, moment, "all")
        sw("cache", *command.split(), env=killer, status=-signal.SIGKILL)
        sw("sync", lock, "--env", "second")
        assert sw.python("import app; print(app.__version__)", sw.project / "second") == "1"
        sw("cache", *command.split())
        sw("cache", "verify", "--dry-run")
