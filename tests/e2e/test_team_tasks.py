"""Task outputs in the team cache, and a matrix on a real Slurm."""

import shutil

import pytest
from support.building import package, write_library
from support.registry import Registry
from support.slurm import Slurm
from support.team import colleague
from support.wheels import make_sdist, make_wheel

GENERATE = """\
import ctypes, os, pathlib, sys
import lib
if os.path.exists("fail-" + lib.__version__):
    sys.exit("this one is told to fail")
output = pathlib.Path(sys.argv[1])
value = ctypes.CDLL(sys.prefix + "/lib/libbase.so").base()
(output / "node").mkdir()
(output / "node/result.txt").write_text(f"{lib.__version__} {value} {sys.argv[2:]}")
(output / "odd\\nname").write_bytes(pathlib.Path("unlisted").read_bytes())
(output / "link").symlink_to("node/result.txt")
"""
MANIFEST = """
[matrix]
keep-installed = "last"
[matrix.packages]
lib = [{ version = "1.0", from = "source" }, "2.0", "3.0"]

[tasks.data]
command = ["python", "generate.py", "${output}"]
inputs = ["generate.py"]
outputs = ["data/${label}/"]
cores = 1
memory = "700M"

[tasks.test]
command = ["python", "-c", "import lib, sys; sys.exit(lib.__version__ == '2.0')"]
"""


@pytest.fixture(autouse=True)
def project(sw, index, wheels):
    index.add(make_sdist(wheels, "lib", "1.0"))
    index.add(*(make_wheel(wheels, "lib", version) for version in ("2.0", "3.0")))
    write_library(sw.project / "base", "7", driver="make")
    sw.write("generate.py", GENERATE)
    sw.write("unlisted", "first")
    sw.write("stackwright.toml", MANIFEST + package("base"))


@pytest.fixture(scope="module")
def cluster():
    with Slurm() as slurm:
        yield slurm


@pytest.fixture
def on_slurm(cluster, tmp_path) -> dict[str, str]:
    return {
        **cluster.variables,
        "STACKWRIGHT_EXECUTOR": "slurm",
        "STACKWRIGHT_TEAM_CACHE": str(tmp_path / "team"),
        "STACKWRIGHT_SLURM_CACHE_DIR": str(tmp_path / "node-cache"),
    }


def run(sw, *arguments, task="data", **options) -> dict[str, dict]:
    cells = sw("matrix", "run", "--json", task, *arguments, **options).json["cells"]
    return {cell["label"]: cell for cell in cells}


def states(cells: dict[str, dict]) -> list[str]:
    return [cell["state"] for cell in cells.values()]


def test_a_colleague_gets_the_outputs_with_no_environment(sw, tmp_path):
    with Registry(tmp_path / "registry") as registry:
        sw.variables["STACKWRIGHT_TEAM_CACHE"] = f"oci://{registry.host}/team/cache"
        other, third = colleague(sw), colleague(sw, "third")
        run(sw, "--push-cache", "--cell", "1.0")
        assert states(run(other, "--dry-run")) == ["cached", "pending", "pending"]
        assert not list(other.cache.glob("builds-*/tasks/*"))
        assert states(run(other, "--cell", "1.0")) == ["cached"]
        sw.tool("diff", "--recursive", "--no-dereference", "data", other.project / "data")
        assert not list(other.project.glob(".matrix/*/env"))

        sw.write("unlisted", "second")
        run(sw, "--push-cache", "--cell", "1.0", "--rerun")
        assert states(run(third, "--cell", "1.0")) == ["cached"]
        assert (third.project / "data/1.0/odd\nname").read_text() == "second"
    assert "cannot push" not in (errors := sw("matrix", "run", "data").stderr)
    assert errors.count("continuing without the team cache") == 1


def test_the_same_matrix_on_slurm_gives_the_same_outputs(sw, cluster, on_slurm):
    words = "--", "a b", "$(touch spliced)"
    local = colleague(sw)
    expected = run(local, *words)
    cells = run(sw, *words, env=on_slurm)
    sw.tool("diff", "--recursive", "--no-dereference", "data", local.project / "data")
    assert (sw.project / "data/2.0/link").read_text() == "2.0 7 ['a b', '$(touch spliced)']"
    assert [cell["key"] for cell in cells.values()] == [cell["key"] for cell in expected.values()]
    assert states(cells) == ["ran"] * 3 and sorted(cells["1.0"]["built"]) == ["base", "lib"]
    assert sw.installed() == local.installed() == {"lib": "3.0"}

    jobs = {job["label"]: job for job in cluster.jobs(sw.project)}
    assert sorted(jobs) == ["base", "data-1.0", "data-2.0", "data-3.0", "lib-1.0"]
    assert {job["state"] for job in jobs.values()} == {"COMPLETED"}
    assert (jobs["data-2.0"]["cores"], jobs["data-2.0"]["memory"]) == ("1", "700M")

    for folder in (sw.cache, sw.project / "data"):
        shutil.rmtree(folder)
    assert states(run(sw, *words, env=on_slurm)) == ["cached"] * 3
    assert len(cluster.jobs(sw.project)) == 5
    sw.tool("diff", "--recursive", "--no-dereference", "data", local.project / "data")


def test_failed_cells_are_reported_and_only_they_run_again(sw, cluster, on_slurm):
    only = "--cell", "[23].0"
    write_library(sw.project / "base", "undeclared_word", driver="make")
    cells = run(sw, *only, env=on_slurm, status=1)
    assert states(cells) == ["broken"] * 2 and "undeclared_word" in cells["3.0"]["error"]

    write_library(sw.project / "base", "7", driver="make")
    sw.write("fail-2.0", "")
    cells = run(sw, *only, "--junit", "junit.xml", env=on_slurm, status=1)
    assert states(cells) == ["failed", "ran"] and cells["2.0"]["status"] == 1
    assert "ended as FAILED" in cells["2.0"]["error"] and "told to fail" in cells["2.0"]["error"]
    assert "told to fail" in (sw.project / "junit.xml").read_text()

    (sw.project / "fail-2.0").unlink()
    before = len(cluster.jobs(sw.project))
    assert states(run(sw, *only, env=on_slurm)) == ["ran", "cached"]
    assert [job["label"] for job in cluster.jobs(sw.project)[before:]] == ["data-2.0"]

    sw.write("unlisted", "second")
    assert states(run(sw, "--cell", "3.0", "--rerun", env=on_slurm)) == ["ran"]
    assert (sw.project / "data/3.0/odd\nname").read_text() == "second"
    assert states(run(sw, *only, task="test", env=on_slurm, status=1)) == ["failed", "ran"]
