"""`--verify`, with failures that only running the code shows."""

import subprocess

import pytest
from support.installing import contents
from support.native import Venv
from support.wheels import make_wheel

# The model of importing cannot tell what this does.
FAILS = "import zlib\nzlib.decompress(b'')"


@pytest.fixture
def publish(index, wheels):
    index.json = True  # Only then are there upload times.

    def add(name, version, code="", requires=(), day=1):
        files = {f"{name}/__init__.py": code}
        index.add(make_wheel(wheels, name, version, requires, files), day=day)

    return add


@pytest.fixture
def aged(publish):
    """Publishes an app that a later release of its dependency's dependency breaks."""
    publish("deep", "1.0", "data = b'x\\x9c\\x03\\x00\\x00\\x00\\x00\\x01'", day=1)
    publish("lib", "1.0", "import deep, zlib\nzlib.decompress(deep.data)", ["deep"], day=1)
    publish("app", "1.0", "import lib", ["lib"], day=2)
    publish("deep", "2.0", "data = b''", day=3)


@pytest.mark.usefixtures("aged")
@pytest.mark.parametrize("command", ["install", "install again", "sync", "fix"])
def test_a_failure_with_no_cause_goes_by_release_dates(sw, command):
    if command in ("install again", "fix"):
        sw("install", "app")
        assert sw.installed()["deep"] == "2.0"
    if command == "sync":
        sw.write("stackwright.toml", 'requires = ["app"]')
        sw("sync", "--verify")
        assert sw.locked()["deep"] == "1.0"
    else:
        sw(*(["check", "--fix"] if command == "fix" else ["install", "app"]), "--verify")
    assert sw.installed()["deep"] == "1.0"
    sw.python("import app")


def test_the_dates_of_all_dependencies_are_tried_when_the_one_that_raises_is_not_at_fault(
    sw, publish
):
    publish("data", "1.0", "text = '1'", day=1)
    publish("parser", "1.0", "import json\ndef read(text): json.loads(text)", day=1)
    code = "import data, parser\nparser.read(data.text)"
    publish("app", "1.0", code, ["data", "parser"], day=2)
    publish("data", "2.0", "text = '{'", day=3)
    sw("install", "app==1.0", "--verify")
    sw.python("import app")


@pytest.mark.parametrize(
    ("code", "said"),
    [
        (FAILS, "zlib.error"),
        ("import os, zlib\nos.kill(os.getpid(), 11)", "Segmentation fault"),
        ("import time\ntime.sleep(600)", "did not finish in 2 s"),
    ],
)
def test_a_failure_with_no_cure_changes_nothing(sw, publish, code, said):
    publish("sound", "1.0")
    publish("app", "1.0", code)
    sw("install", "sound")
    before = contents(sw.venv)
    arguments = ("install", "app", "--verify", "--verify-timeout", "2" if "600" in code else "300")
    assert said in sw(*arguments, status=1).stderr
    assert contents(sw.venv) == before
    sw(*arguments, "--allow", "runtime-error:app")


def test_the_import_sees_the_environment_as_it_will_be(sw, publish, index, wheels):
    index.add(make_wheel(wheels, "lib", "1", files={"lib/__init__.py": "", "lib/old.py": ""}))
    publish("lib", "2")
    publish("kept", "1")
    code = """
import os, kept, lib
assert os.listdir(lib.__path__[0]) == ["__init__.py"]
sites = {os.path.realpath(each.__path__[0] + "/..") for each in (kept, lib)}
assert len(sites) == 1
open(lib.__path__[0] + "/written", "w")
"""
    publish("app", "1", code, ["lib>=2", "kept"])
    sw("install", "lib<2", "kept")
    sw("install", "app", "--verify")
    assert not list(sw.venv.rglob("written"))


def test_the_want_of_a_gpu_is_unknown(sw, publish):
    publish("app", "1.0", "import zlib\nif zlib.crc32(b'1'): raise OSError('no NVIDIA driver')")
    assert sw("install", "app", "--verify", "--json").json["check"]["verdict"] == "unknown"


def test_the_import_has_no_network(sw, publish, index):
    if subprocess.run(["unshare", "-Urn", "true"], check=False).returncode != 0:
        pytest.skip("needs the rights to run a container")
    publish("app", "1.0", f"import urllib.request as r\nr.urlopen('{index.index_url()}/probe/')")
    assert sw("install", "app", "--verify", "--json").json["check"]["verdict"] == "unknown"
    assert not [each for each in index.requests if "probe" in each.path]


def test_an_old_failure_holds_up_no_other_change(sw, publish):
    env = Venv(sw)
    env.add("hopeless", {"hopeless/__init__.py": FAILS})
    publish("lib", "1.0", "gone = 1")
    publish("lib", "2.0")
    publish("app", "1.0", "from lib import gone", ["lib"])
    publish("sound", "1.0")
    assert "hopeless" in sw("install", "sound", "--verify").stderr
    sw("install", "app", "--no-check")
    assert "[runtime-error] hopeless" in sw("check", "--fix", "--verify", status=1).stdout
    assert env.imports("app")


def test_nothing_runs_without_it(sw, publish, tmp_path):
    publish("app", "1.0", f"open({str(tmp_path / 'ran')!r}, 'w')")
    sw("install", "app")
    sw("check", "--fix")
    assert not (tmp_path / "ran").exists()
    assert "--no-check" in sw("install", "app", "--verify", "--no-check", status=2).stderr
    sw("install", "app", "--verify")
    assert (tmp_path / "ran").exists()
