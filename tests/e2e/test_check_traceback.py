"""`check --traceback`, on tracebacks that Python has really printed."""

import pytest
from support.native import Venv
from support.tracebacks import APP_FILES, CALLS, NEW_FILES, NOISE, OLD_FILES, traceback_of


@pytest.fixture
def env(sw):
    venv = Venv(sw)
    venv.add("lib", NEW_FILES, version="2.0")
    venv.add("app", APP_FILES, requires=["lib"])
    return venv


def paste(sw, env, log):
    return env.check("--traceback", sw.write("log.txt", log))


def explain(sw, env, code):
    return paste(sw, env, traceback_of(sw, env, code))


@pytest.mark.parametrize("call", CALLS)
def test_what_a_call_lacks_is_an_error_until_the_provider_has_it(sw, env, tmp_path, call):
    assert env.check().findings == []
    codes = {"module": "missing-module", "keyword": "version-conflict"}
    codes["constructor"] = codes["keyword"]
    finding = explain(sw, env, f"import app; app.{call}()").only(codes.get(call, "missing-name"))
    assert (finding["package"], finding["involved"]) == ("app", ["lib"])
    assert "lib 2.0" in finding["message"]

    cured = Venv(sw, tmp_path / "cured")
    cured.add("lib", OLD_FILES)
    cured.add("app", APP_FILES, requires=["lib"])
    report = cured.check("--traceback", "log.txt")
    assert report.verdict == "ok"
    assert "does not have the problem" in report.only("runtime-error", "warning")["message"]


def test_the_noise_of_a_log_changes_nothing(sw, env):
    log = traceback_of(sw, env, "import app; app.name()")
    clean = paste(sw, env, log).only("missing-name")
    assert clean["traceback"] == [{"file": "app/__init__.py", "line": 4, "imports": "lib.gone"}]
    for name, add_noise in NOISE.items():
        assert paste(sw, env, add_noise(log)).findings == [clean], name
    sw.write("log.txt", "").write_text(log, encoding="utf-16")
    assert env.check("--traceback", "log.txt").findings == [clean]


def test_the_last_line_alone_is_enough(sw, env):
    line = "ImportError: cannot import name 'gone' from 'lib' (/opt/lib/__init__.py)"
    assert paste(sw, env, line).only("missing-name")["involved"] == ["lib"]
    piped = sw.tool("sh", "-c", 'cat log.txt | "$0" check --traceback -', sw.binary, status=1)
    assert "lib.gone" in piped.stdout


def test_a_need_lapses_with_the_line_that_has_it(sw, env):
    explain(sw, env, "import app; app.name()").only("missing-name")
    env.add("app", {"app/__init__.py": "def name(): pass"}, requires=["lib"])
    assert env.check("--traceback", "log.txt").verdict == "ok"


def test_a_missing_module_is_added_only_if_the_catalog_knows_its_provider(sw, env):
    assert "pyyaml" in explain(sw, env, "import yaml").only("missing-module")["fix"]
    fix = explain(sw, env, "import stranger").only("missing-module")["fix"]
    assert fix == "# install the package that provides stranger"


def test_a_library_that_a_call_opens(sw, env):
    code = "import ctypes\ndef play(): ctypes.CDLL('libabsent.so.2')"
    env.add("sound", {"sound/__init__.py": code})
    finding = explain(sw, env, "import sound; sound.play()").only("missing-library")
    assert finding["package"] == "sound"
    assert "libabsent.so.2" in finding["message"]


def test_a_failure_that_the_check_sees_anyway_is_reported_once(sw, env):
    env.add("tool", {"tool/__init__.py": "from lib import gone"})
    assert explain(sw, env, "import tool").findings == env.check().findings


def test_an_import_that_names_no_cause_blames_the_two_packages(sw, env):
    env.add("table", {"table/__init__.py": "import os\ndef add(): os.stat('/no/such')"})
    env.add("tool", {"tool/__init__.py": "import table\ntable.add()"}, requires=["table"])
    finding = explain(sw, env, "import tool").only("runtime-error")
    assert (finding["package"], finding["involved"]) == ("tool", ["table"])
    assert env.check("--traceback", "log.txt", "--allow", "runtime-error:tool").verdict == "ok"


@pytest.mark.parametrize(
    "code",
    [
        "import app; app.divide()",
        "None.gone",
        "import argparse; argparse.Namespace().rate",
        "raise RuntimeError('Found no NVIDIA driver on your system')",
    ],
)
def test_what_the_environment_does_not_explain_is_unknown(sw, env, code):
    report = explain(sw, env, code)
    assert (report.verdict, report.summary[0].split()[1]) == ("unknown", "runtime-error")


def test_a_message_of_the_catalog_names_the_range(sw, env):
    refusal = "def make(): raise TypeError('Descriptors cannot be created directly.')"
    env.add("protobuf", {"descriptor/__init__.py": refusal}, version="4.25")
    finding = explain(sw, env, "import descriptor; descriptor.make()").only("version-conflict")
    assert "protobuf<3.21" in finding["fix"]


def test_bad_input(sw, env):
    assert "found no Python traceback" in sw("check", "--traceback", "-", status=2).stderr
    assert "absent.log" in sw("check", "--traceback", "absent.log", status=2).stderr
    log = sw.write("log.txt", "KeyError: 1")
    binary = env.root / "bin/python"
    said = sw("check", binary.resolve().parent, "--root", "/", "--traceback", log, status=2)
    assert "Python environment" in said.stderr
