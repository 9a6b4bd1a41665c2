"""Holds `bench/verdicts --installs` to its method, since our published figures rest on it."""

import subprocess
import sys

import pytest

from bench.corpus.cases import Case, read_cases
from bench.corpus.environments import UV
from bench.corpus.installers import Attempt, Program, chosen_installers, release_date
from bench.corpus.installs import Race, comparisons
from bench.corpus.requests import Request, is_request, projects, put_aside_requests
from tests.support.wheels import make_wheel


def test_no_request_that_is_put_aside_pins_a_package_that_a_case_is_about():
    def subject(case: Case) -> str:
        return case.steps[0].split()[-1].partition("==")[0]

    requests = put_aside_requests()
    pinned = {subject(case) for case in read_cases(False) if "==" in case.steps[0].split()[-1]}
    assert len(requests) >= 40
    assert not pinned & {subject(request) for request in requests}


def test_each_project_gives_credit():
    assert len(projects()) >= 10
    for project in projects():
        assert project.sources[0].endswith(" requirements.txt")
        assert all(len(source.split()[1]) == 40 for source in project.sources)
        compile(project.test, project.id, "exec")


def test_only_what_every_installer_can_take_is_a_request():
    assert is_request(Case("id", ["app==1 lib"], "app"))
    assert not is_request(Case("id", ["app", "lib==1"], "app"))
    assert not is_request(Case("id", ["app --no-deps"], "app"))
    assert not is_request(Case("id", ["app"], "app", hide=["libGL*"]))


def test_the_pins_of_a_requirements_file():
    text = "app==1 # why\n# lib==2\nother>=3\n"
    assert Request("id", ["-r requirements.txt"], "app", requirements=text).pins == ["app==1"]


def test_the_release_date_is_that_of_the_newest_pin():
    lock = """
    [[packages]]
    wheels = [{upload-time = 2024-01-01T00:00:00Z}, {upload-time = 2023-03-01T00:00:00Z}]
    [[packages]]
    sdist = {upload-time = 2023-02-01T00:00:00Z}
    """
    assert str(release_date(lock).date()) == "2023-03-01"


def test_the_comparisons():
    old, new = {"lib": "1"}, {"lib": "2"}
    uv = {"lost": Attempt(), "moved": Attempt(), "mended": Attempt("no")}
    unchecked = {"lost": Attempt("no"), "moved": Attempt("", new), "mended": Attempt("no", new)}
    ours = {"lost": Attempt("no"), "moved": Attempt("", old, 2), "mended": Attempt("", old, 5, 1)}
    assert comparisons(ours, {"uv": uv, "no-check": unchecked}) == [
        "import with uv and fail with us: lost",
        "of 1 that need no repair, get other versions: moved",
        "repairs: 2",
        "solves: 3.5 in the median, 5 at most",
        "large wheels not kept: 1 in all, 1 at most",
    ]


def test_the_real_import_decides_and_only_other_tools_are_remembered(sw, tmp_path, monkeypatch):
    if subprocess.run(["unshare", "-rmn", "true"], capture_output=True).returncode != 0:
        pytest.skip("needs user namespaces")
    wheels, scratch, memory = (tmp_path / name for name in ["links", "scratch", "memory"])
    for folder in (wheels, scratch, memory):
        folder.mkdir()
    monkeypatch.setenv("UV_CACHE_DIR", str(tmp_path / "uv"))
    monkeypatch.setenv("STACKWRIGHT_UV", str(UV))
    good = make_wheel(wheels, "good", "1")
    make_wheel(wheels, "bad", "1", files={"bad.py": "import lost"})
    python = f"3.{sys.version_info.minor}"
    requests = [
        Request(name, [f"--no-index -f {wheels} {name}"], name, python=python)
        for name in ["good", "bad"]
    ]
    race = Race(chosen_installers(["uv", "no-check"], Program(sw.binary, None)), scratch, memory)

    first = race.run(requests, jobs=2)
    for attempts in first.values():
        assert not attempts["good"].failure
        assert attempts["bad"].failure.endswith("No module named 'lost'")
    assert first["no-check"]["good"].versions == {"good": "1"}
    assert not list(scratch.iterdir())

    good.unlink()
    second = race.run(requests, jobs=1)
    assert second["uv"] == first["uv"]
    assert "The install exits with" in second["no-check"]["good"].failure
