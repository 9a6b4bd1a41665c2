"""Which imports have to work: main modules, --import, `imports`, scripts and projects."""

import pytest
from support.native import Report, Venv
from support.wheels import make_wheel

LIB = {"lib/__init__.py": "X = 1", "lib/broken.py": "from lib import gone"}


@pytest.fixture
def env(sw):
    env = Venv(sw)
    env.add("lib", LIB)
    return env


@pytest.mark.parametrize(
    ("files", "is_root"),
    [
        ({"my_app/__init__.py": "import absent"}, True),
        ({"other/__init__.py": "import absent", "other/a.py": "", "helper.py": ""}, True),
        ({"my/app/__init__.py": "import absent"}, True),
        ({"my_app.py": "", "tests/__init__.py": "import absent"}, False),
        ({"examples/__init__.py": "import absent"}, False),
        ({"my_app/__init__.py": "", "my_app/part.py": "import absent"}, False),
    ],
)
def test_a_packages_main_module_is_a_root(env, files, is_root):
    env.add("my-app", files)
    assert env.check().summary == (["error missing-module my-app"] if is_root else [])


def test_what_another_package_needs_is_no_root(env):
    env.add("spare", {"spare/__init__.py": "import absent"})
    assert env.check().summary == ["error missing-module spare"]
    env.add("app", {"app/__init__.py": ""}, requires=["spare"])
    assert env.check().findings == []


def test_what_a_failed_root_leaves_behind_is_no_second_cause(env):
    loader = (
        "import sys\nif hasattr(sys, 'loading'):\n  raise ImportError('recursion is detected')\n"
        "sys.loading = True\nimport absent\ndel sys.loading"
    )
    env.add("vision", {"vision/__init__.py": loader})
    env.add("app", {"app/__init__.py": "import vision"}, requires=["vision"])
    message = env.check("--import", "vision").only("missing-module")["message"]
    assert "app" in message.splitlines()[-1]


def test_import_names_another_root(env, sw):
    assert env.check("--import", "lib", "--import", "os.path").findings == []
    env.check("--import", "lib.broken").only("missing-name")
    assert (
        "No module named 'absent'"
        in env.check("--import", "absent").only("missing-module")["message"]
    )
    assert "not a module's name" in sw("check", "--import", "scikit-learn", status=2).stderr
    assert "no script or folder" in sw("check", "--import", "nothing.py", status=2).stderr


def test_a_script_runs_as_main_beside_its_own_modules(env, sw):
    sw.write("job/helper.py", "from lib import X")
    script = sw.write(
        "job/train.py", "def main():\n  import helper\nif __name__ == '__main__':\n  main()"
    )
    assert Report(sw, "job/train.py").findings == []
    sw.write("job/helper.py", "from lib import Y")
    assert sw.tool(env.root / "bin/python", "-B", script, status=1)
    for report in (Report(sw, "job/train.py"), env.check("--import", script)):
        assert "importing train.py fails" in report.only("missing-name")["message"]


def test_a_project_gives_its_modules_and_packages(env, sw):
    sw.write("tests/__init__.py", "import absent")
    sw.write("setup.py", "import absent")
    sw.write("run.py", "import lib\nif __name__ == '__main__':\n  import absent")
    sw.write("src/mine/__init__.py", "from lib import X")
    assert Report(sw, ".").findings == []
    sw.write("src/mine/__init__.py", "import lib.broken")
    Report(sw, ".").only("missing-name")


def test_a_projects_other_code_fails_with_one_warning_for_each_cause(env, sw):
    sw.write("mine/__init__.py", "import lib")
    sw.write("mine/backend.py", "import lib.broken")
    sw.write("scripts/convert.py", "import lib.broken")
    report = Report(sw, ".")
    assert report.summary == ["warning missing-name lib"]
    message = report.findings[0]["message"]
    assert "needs lib.gone" in message
    assert "mine.backend" in message
    assert "convert.py" in message
    sw.write("mine/__init__.py", "from . import backend")
    assert Report(sw, ".").summary == ["error missing-name lib"]


def test_install_refuses_a_request_that_cannot_be_imported(sw, index, wheels):
    index.add(make_wheel(wheels, "lib", "1.0", files=LIB))
    index.add(make_wheel(wheels, "extra", "1.0", files={"extra.py": "import lib.broken"}))
    index.add(make_wheel(wheels, "app", "1.0", ["lib", "extra"], {"app.py": "import lib"}))
    for more in (["extra"], ["--import", "lib.broken"]):
        assert "missing-name" in sw("install", "app", *more, status=1).stderr
        assert not (sw.venv / "pyvenv.cfg").exists()
    sw("install", "app")
    assert sw.python("import app; print(app.lib.X)") == "1"
    assert Report(sw).findings == []


def test_a_manifest_names_roots_for_its_own_environment(sw, index, wheels, tmp_path):
    index.add(make_wheel(wheels, "lib", "1.0", files=LIB))
    sw.write("stackwright.toml", 'format = 1\nrequires = ["lib"]\nimports = ["lib", "train.py"]\n')
    sw.write("train.py", "import lib.broken")
    assert "missing-name" in sw("sync", status=1).stderr
    sw.write("train.py", "import lib")
    sw("sync")
    sw.write("train.py", "import lib.broken")
    Report(sw).only("missing-name")
    assert Venv(sw, tmp_path / "other").check().findings == []


@pytest.mark.parametrize("modules", [["my_app"], ["other"], ["my_app", "helpers", "tests"]])
def test_an_editable_installs_module_is_a_root_under_another_name(env, tmp_path, modules):
    for name in modules:
        (tmp_path / "source" / name).mkdir(parents=True)
        (tmp_path / "source" / name / "__init__.py").write_text("import absent")
    env.add("my-app-slim", {"_my_app_slim.pth": f"{tmp_path}/source\n"})
    assert f"importing {modules[0]} fails" in env.check().only("missing-module")["message"]
