"""What the other commands that users wait for cost, on real stacks of several sizes."""

import json
import os
import shutil
import sys
import sysconfig
from collections.abc import Iterator, Sequence
from pathlib import Path

from bench.base_image import make_base_image
from bench.installers import H100, Stackwright
from bench.made_wheels import make_wheel, modules
from bench.measure import Cost, format_megabytes, format_processor_time, format_seconds, measure
from bench.server import index_at, serving

Steps = Iterator[tuple[str, Cost]]

COMMANDS_HEAD = (
    "| Input | Command | Time | Processor time | Our heap |\n| --- | --- | --- | --- | --- |"
)
PYTHON_MINOR = sysconfig.get_python_version()
STACKS = {
    "web": ["flask", "requests"],
    "science": ["matplotlib", "pandas", "scikit-learn", "scipy"],
    "rapids": ["cudf-cu12", "cuml-cu12"],
}
# They have few releases, builds for many kinds of CUDA, and thousands of releases.
ASKED_ABOUT = ("flask", "torch", "botocore")


class Project:
    def __init__(self, program: Path, scratch: Path) -> None:
        self.ours = Stackwright(scratch, program)
        self.folder = self.ours.folder

    def run(self, *words: str | Path) -> Cost:
        return measure([self.ours.command(*words)], self.folder)

    def forget_facts(self) -> None:
        shutil.rmtree(self.ours.cache / "facts-v1", ignore_errors=True)


def environment_steps(project: Project, requirements: Sequence[str], target: list[str]) -> Steps:
    project.run("lock", *target)
    yield "`fetch`, empty cache", project.run("fetch", *target)
    yield "`fetch`, nothing to do", project.run("fetch", *target)
    yield "`sync`, warm cache", project.run("sync", *target)
    yield "`install`, nothing to do", project.run("install", *requirements, *target)
    extra = project.folder / "extra"
    make_wheel(extra, "small", modules("small", 10))
    adding = project.run("install", "small", "--find-links", extra, *target)
    yield "`install` of one small package", adding
    project.forget_facts()
    yield "`check`, the first time", project.run("check")
    yield "`check`, again", project.run("check")


def export_steps(project: Project, target: list[str]) -> Steps:
    yield "`export dockerfile`", project.run("export", "dockerfile", *target)
    bundle = project.folder / "bundle.tar"
    yield "`export bundle`", project.run("export", "bundle", "-o", bundle, *target)
    bundle.unlink()
    base = make_base_image(project.folder / "base")
    image = project.folder / "image"
    for case in ("the first time", "again"):
        shutil.rmtree(image, ignore_errors=True)
        cost = project.run("export", "oci", "--base", base, "-o", image, *target)
        yield f"`export oci`, {case}", cost
    yield "`check` of the image", project.run("check", image, *H100)
    shutil.rmtree(image)


def pruning_steps(project: Project) -> Steps:
    project.run("cache", "prune")
    yield "`cache prune`, all in use", project.run("cache", "prune")
    project.ours.remove_environment()
    yield "`cache prune`, none in use", project.run("cache", "prune")


def stack_steps(project: Project, requirements: Sequence[str], wheels: Path) -> Steps:
    (project.folder / "stackwright.toml").write_text(f"requires = {json.dumps(requirements)}\n")
    with serving(wheels) as url:
        target = [*H100, "--python", PYTHON_MINOR, "--no-vendor-indexes", "-i", index_at(url)]
        yield from environment_steps(project, requirements, target)
        yield from export_steps(project, target)
    yield from pruning_steps(project)


def question_steps(project: Project, package: str) -> Steps:
    """These ask the user's own index, since its many releases are what they read."""
    for command in ("compat", "why"):
        shutil.rmtree(project.ours.cache, ignore_errors=True)
        words = project.ours.command(command, package, *H100, "--no-vendor-indexes")
        for case in ("empty cache", "again"):
            yield f"`{command}`, {case}", measure([words], project.folder, os.environ)


def command_rows(label: str, steps: Steps) -> list[str]:
    rows = []
    for step, cost in steps:
        figures = [format_seconds(cost), format_processor_time(cost), format_megabytes(cost)]
        rows.append(f"| {' | '.join([label, step, *figures])} |")
        print(f"  {rows[-1]}", file=sys.stderr)
    return rows


def question_rows(program: Path, scratch: Path) -> list[str]:
    project = Project(program, scratch)
    return [
        row for name in ASKED_ABOUT for row in command_rows(name, question_steps(project, name))
    ]
