"""`check --fix`. The real import says whether a repair has worked."""

import json
import shlex

import pytest
from support.installing import contents
from support.native import Report, Venv, write_files
from support.stacks import NATIVE
from support.tracebacks import APP_FILES, CALLS, NEW_FILES, OLD_FILES, traceback_of
from support.wheels import make_wheel


@pytest.fixture
def publish(index, wheels):
    index.json = True  # Only then are there upload times.

    def add(name, version, code="", requires=(), day=1, **files):
        files = {f"{name}/__init__.py": code, **{f"{name}/{k}.py": v for k, v in files.items()}}
        index.add(make_wheel(wheels, name, version, requires, files), day=day)

    return add


@pytest.fixture
def env(sw):
    return Venv(sw)


@pytest.fixture
def broken(publish):
    """Publishes an app that the newest lib breaks, and a bystander with a newer release."""
    for version, code in [("1.0", "gone = 1"), ("1.5", "gone = 1"), ("2.0", "")]:
        publish("lib", version, code)
    publish("app", "1.0", "from lib import gone", ["lib"])
    publish("other", "1.0")
    publish("other", "2.0")


def sources_in(files):
    return {path: content for path, content in files.items() if str(path).endswith(".py")}


def uv_install(sw, *arguments):
    sw.tool("uv", "pip", "install", "--python", sw.venv / "bin/python", *arguments)


@pytest.mark.usefixtures("broken")
@pytest.mark.parametrize("installer", ["uv", "stackwright", "none"])
def test_only_what_has_to_move_moves(sw, env, installer):
    requests = ["app", "lib==2.0", "other==1.0"]
    if installer == "uv":
        uv_install(sw, *requests)
    elif installer == "stackwright":
        sw("install", "--no-check", *requests)
    else:
        env.add("app", {"app/__init__.py": "from lib import gone"}, requires=["lib"])
        env.add("lib", {"lib/__init__.py": ""}, version="2.0")
        env.add("other", {"other/__init__.py": ""})
    env.add("private", {"private/__init__.py": ""}, requires=["absent", "other<1"])
    said = sw("check", "--fix", "--json").json
    assert (said["verdict"], said["pins"]) == ("ok", ["lib==1.5"])
    assert sw.installed() == {"app": "1.0", "lib": "1.5", "other": "1.0", "private": "1.0"}
    assert env.imports("app")

    before = contents(env.root)
    sw("check", "--fix")
    assert contents(env.root) == before
    sw("install", "app")
    assert env.imports("app")


@pytest.mark.usefixtures("broken")
def test_a_dry_run_prints_pins_that_work_and_leaves_no_trace(sw, env):
    uv_install(sw, "app")
    before = contents(env.root)
    result = sw("check", "--fix", "--dry-run")
    assert contents(env.root) == before
    uv_install(sw, *shlex.split(result.stderr.split("pip install")[1].splitlines()[0]))
    assert env.imports("app")


@pytest.mark.usefixtures("broken")
def test_five_faults_are_repaired_by_one_run(sw, env, publish, index, wheels):
    publish("base", "1.0")
    publish("base", "2.0", "new = 1")
    publish("modern", "1.0", "from base import new", ["base>=2"])
    publish("careless", "1.0", "import yaml")
    index.add(make_wheel(wheels, "pyyaml", "6.0", files={"yaml/__init__.py": ""}))
    publish("damaged", "1.0", "from . import part", part="")
    publish("damaged", "2.0")
    publish("picky", "1.0", "import kit\nassert kit.__version__ < '2'", ["kit"])
    for version in ("1", "2"):
        publish("kit", version, f"__version__ = '{version}'")
    uv_install(sw, "app", "modern", "careless", "damaged==1.0", "picky", "other==1.0")
    uv_install(sw, "base==1.0")
    (env.site / "damaged/part.py").unlink()
    assert len(env.check().errors) == 5

    before, files = sw.installed(), contents(env.site)
    sw("check", "--fix")
    assert sw.installed() == {**before, "lib": "1.5", "base": "2.0", "kit": "1", "pyyaml": "6.0"}
    assert env.imports("app, modern, careless, damaged, picky")
    sw("rollback")
    assert sources_in(contents(env.site)) == sources_in(files)


def test_the_dependencies_of_an_older_release_follow_it(sw, env, publish):
    publish("base", "1.0")
    publish("base", "2.0")
    publish("lib", "0.1", "gone = 1", ["base"])
    publish("lib", "1.0", "gone = 1", ["base<2"])
    publish("lib", "2.0", "", ["base"])
    publish("app", "1.0", "from lib import gone", ["lib"])
    publish("user", "1.0", "", ["base"])
    publish("user", "2.0", "", ["base>=2"])
    uv_install(sw, "app", "user")
    sw("check", "--fix")
    assert sw.installed() == {"app": "1.0", "lib": "1.0", "base": "1.0", "user": "1.0"}


def test_a_package_that_forbids_the_cure_moves_too(sw, env, publish):
    env.add("lib", {"lib/__init__.py": ""})
    env.add("app", {"app/__init__.py": "from lib import new"}, requires=["lib>=2"])
    env.add("other", {"other/__init__.py": ""}, requires=["lib<2"])
    publish("lib", "2.0", "new = 1")
    publish("other", "2.0", "", ["lib"])
    sw("check", "--fix")
    assert sw.installed() == {"app": "1.0", "lib": "2.0", "other": "2.0"}


@pytest.mark.usefixtures("broken")
def test_what_only_the_user_can_do_is_listed_once_and_costs_no_other_repair(sw, env):
    env.add("sound", {"sound/__init__.py": "import ctypes\nctypes.CDLL('libabsent.so.2')"})
    before = contents(env.root)
    sw("check", "--fix", status=1)
    assert contents(env.root) == before

    uv_install(sw, "app")
    result = sw("check", "--fix", status=1)
    assert (result.stdout + result.stderr).count("[missing-library]") == 1
    assert env.imports("app")


@pytest.mark.usefixtures("broken")
@pytest.mark.parametrize("installer", ["conda", "pip"])
def test_what_conda_owns_stays(sw, env, publish, installer):
    publish("app", "2.0", "import lib", ["lib"])
    uv_install(sw, "app==1.0")
    (env.site / "lib-2.0.dist-info/INSTALLER").write_text(installer)
    files = [str(path.relative_to(env.root)) for path in env.site.glob("lib*/*")]
    record = {"name": "lib", "version": "2.0", "files": files}
    write_files(env.root, {"conda-meta/lib-2.0-0.json": json.dumps(record)})
    sw("check", "--fix")
    assert sw.installed() == {"app": "2.0", "lib": "2.0"}


def test_a_vendors_build_stays(sw, env, publish, index, wheels):
    index.add(make_wheel(wheels, "torch", "2.5.1", [], {"torch/__init__.py": "gone = 1"}, NATIVE))
    publish("app", "1.0", "from torch import gone", ["torch"])
    uv_install(sw, "app", make_wheel(wheels, "torch", "2.6.0a0+nv24.12", tag=NATIVE))
    before = contents(env.root)
    sw("check", "--fix", "--gpu", "none", status=1)
    assert contents(env.root) == before


@pytest.mark.usefixtures("broken")
def test_in_a_project_the_lock_follows_and_the_manifest_holds(sw, env):
    sw.write("stackwright.toml", 'requires = ["app", "lib==2.0"]')
    sw("sync", "--no-check")
    assert 'loosen "app' not in sw("check", "--fix", status=1).stdout
    assert sw.installed()["lib"] == sw.locked()["lib"] == "2.0"

    sw.write("stackwright.toml", 'requires = ["app", "other<2"]')
    sw("sync", "--no-check")
    sw("check", "--fix", "--dry-run")
    assert sw.locked()["lib"] == "2.0"
    sw("check", "--fix")
    assert sw.installed() == sw.locked() == {"app": "1.0", "lib": "1.5", "other": "1.0"}
    assert "Nothing to change" in sw("sync", "--locked").stderr


@pytest.mark.usefixtures("broken")
def test_an_outage_changes_nothing(sw, env):
    uv_install(sw, "app")
    before = contents(env.root)
    assert sw("check", "--fix", "--offline", status=None).status != 0
    assert contents(env.root) == before


@pytest.mark.parametrize("call", CALLS)
def test_a_traceback_from_a_call_is_repaired(sw, env, index, wheels, call):
    for version, files in [("1", OLD_FILES), ("2", OLD_FILES), ("3", NEW_FILES), ("4", NEW_FILES)]:
        index.add(make_wheel(wheels, "lib", version, files=files))
    index.add(make_wheel(wheels, "app", "1", ["lib"], APP_FILES))
    uv_install(sw, "app")
    code = f"import app; app.{call}()"
    sw("check", "--fix", "--traceback", sw.write("log.txt", traceback_of(sw, env, code)))
    assert sw.installed() == {"app": "1", "lib": "2"}
    sw.python(code)


def test_a_traceback_that_names_no_cause_goes_by_release_dates(sw, env, publish):
    publish("table", "1.0", "def add(): pass", day=1)
    publish("tool", "1.0", "import table\ntable.add()", ["table"], day=2)
    for day, version in enumerate(("2.0", "3.0"), 3):
        publish("table", version, "import os\ndef add(): os.stat('/no/such')", day=day)
    uv_install(sw, "tool")
    log = sw.write("log.txt", traceback_of(sw, env, "import tool"))
    assert "run your program again" in sw("check", "--fix", "--traceback", log).stderr
    assert env.imports("tool")


@pytest.mark.usefixtures("broken")
def test_a_script_is_a_root_of_the_repair(sw, env):
    uv_install(sw, "lib")
    sw.write("train.py", "from lib import gone")
    sw("check", "train.py", "--fix")
    assert sw.installed() == {"lib": "1.5"}


@pytest.mark.usefixtures("broken")
def test_check_prints_the_one_command(sw, env):
    uv_install(sw, "app")
    report = Report(sw, env.root, "--gpu", "none")
    command = report.json["repair"]["command"]
    text = sw("check", env.root, "--gpu", "none", status=1).stdout
    assert text.count(command) == 1 and "fix:" not in text
    sw(*shlex.split(command)[1:])
    assert env.imports("app")


def test_pins_are_joined_and_those_that_contradict_are_left_out(env):
    env.add("lib", {"lib/__init__.py": ""}, version="3.0")
    for name, wanted in [("first", "lib<3"), ("second", "lib<2")]:
        env.add(name, {f"{name}/__init__.py": f"from lib import {name}"}, requires=[wanted])
    assert env.check().json["repair"]["pins"] == ["lib<3,<2"]
    env.add("third", {"third/__init__.py": "from lib import new"}, requires=["lib>3"])
    report = env.check()
    assert not any("lib" in pin for pin in report.json["repair"]["pins"])
    assert {each["fix"] for each in report.errors} == {report.json["repair"]["command"]}


def test_bad_input(sw, env, wheels):
    assert "needs --fix" in sw("check", "--verify", status=2).stderr
    wheel = make_wheel(wheels, "lib", "1")
    assert "Python environment" in sw("check", wheel, "--fix", status=2).stderr


def test_a_repair_that_adds_a_framework_says_that_it_needs_a_gpu_named(sw, env, index, wheels):
    files = {"torch/__init__.py": ""}
    index.add(make_wheel(wheels, "torch", "2.5.1", files=files, tag=NATIVE))
    env.add("app", {"app/__init__.py": "import torch"})
    assert "--gpu none" in sw("check", "--fix", "--no-vendor-indexes", status=1).stderr
    sw("check", "--fix", "--no-vendor-indexes", "--gpu", "none")
    assert env.imports("app")


def test_it_says_why_an_error_is_left(sw, env, publish):
    for version in ("1.0", "2.0"):
        publish("lib", version)
    publish("app", "1.0", "from lib import gone", ["lib"])
    sw.tool("uv", "pip", "install", "app")

    notes = sw("check", "--fix", status=1).stderr

    assert "not all could be repaired: the other releases that were tried fail too" in notes
