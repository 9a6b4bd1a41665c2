"""Annotations for GitHub, and the commands of the action and of the pre-commit hook."""

import re

import pytest
from support.manual import ROOT
from support.stacks import publish_torch
from support.wheels import make_wheel


def lock_torch(sw, index, wheels, more=""):
    publish_torch(index, wheels)
    project = '[project]\nname = "app"\nversion = "1"\ndependencies = ["torch"]\n'
    sw.write("pyproject.toml", project + more)
    sw.tool("uv", "lock")


def test_an_annotation_is_one_line_at_the_packages_place(sw, index, wheels):
    code = 'raise ImportError("100%\\n::error::forged\\r::warning::forged")'
    index.add(make_wheel(wheels, "first", "1"))
    index.add(make_wheel(wheels, "bad", "1", files={"bad/__init__.py": code}))
    pins = sw.write("a,b:c/pins.txt", "first==1\nBad==1\n")
    workspace = {"GITHUB_WORKSPACE": sw.project.parent}
    result = sw("check", pins, "--output-format", "github", status=1, env=workspace)
    (line,) = result.stdout.splitlines()
    assert line.startswith("::error file=project/a%2Cb%3Ac/pins.txt,line=2,title=")
    assert "100%25" in line
    assert "%0Afix: " in line
    assert "forged" not in result.stderr


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_the_place_is_found_however_the_file_was_saved(sw, index, wheels, encoding):
    index.add(make_wheel(wheels, "bad", "1", files={"bad/__init__.py": "import absent"}))
    sw.write("pins.txt", "").write_text("# ours\r\n\r\n  Bad == 1\r\n", encoding)
    output = sw("check", "pins.txt", "--output-format=github", "--no-advice", status=1).stdout
    assert output.startswith("::error file=pins.txt,line=3,")


@pytest.mark.parametrize("more", [["--output-format=xml"], ["--output-format=github", "--json"]])
def test_another_format_is_refused(sw, more):
    assert "--output-format" in sw("check", sw.write("pins.txt", ""), *more, status=2).stderr


def run_action(sw, tmp_path, status, **inputs):
    """Runs the action's step, with the variables and the defaults that action.yml gives it."""
    action = (ROOT / "action.yml").read_text()
    defaults = dict(re.findall(r'^  (\w+):\n(?:    .*\n)+?    default: "?([^"\n]*)', action, re.M))
    variables = {
        variable: {**defaults, **inputs}[name]
        for variable, name in re.findall(r"(INPUT_\w+): \$\{\{ inputs\.(\w+) \}\}", action)
    }
    (command,) = re.findall(r"run: '(.*)'", action)
    variables.update(GITHUB_ACTION_PATH=ROOT, RUNNER_TEMP=tmp_path)
    variables["PATH"] = f"{sw.binary.parent}:{sw.variables['PATH']}"
    return sw.tool("bash", "-c", command, status=status, env=variables)


def test_the_action(sw, index, wheels, tmp_path):
    lock_torch(sw, index, wheels)
    failed = run_action(sw, tmp_path, 1, gpus="T4, rtx 4090", driver="535").stdout
    line = (sw.project / "uv.lock").read_text().splitlines().index('name = "torch"') + 1
    assert failed.startswith(f"::error file=uv.lock,line={line},title=driver%3A torch::")
    assert "constraint-dependencies" in failed.splitlines()[-1]
    run_action(sw, tmp_path, 0, gpus="H100", driver="580", arguments="--quick\r\n\n--glibc=2.28\n")
    run_action(sw, tmp_path, 2, gpus="$(touch ran)", lock="`touch ran`.txt")
    assert not (sw.project / "ran").exists()


@pytest.mark.parametrize(("driver", "status"), [(535, 1), (580, 0)])
def test_the_hook(sw, index, wheels, driver, status):
    target = f'[tool.stackwright.targets.cluster]\ngpus = ["T4"]\ndriver = "{driver}"\n'
    lock_torch(sw, index, wheels, target)
    hook = dict(re.findall(r"(\w+): (.*)", (ROOT / ".pre-commit-hooks.yaml").read_text()))
    assert re.search(hook["files"], "uv.lock")
    sw(*hook["entry"].split()[1:], *hook["args"].strip("[]").split(", "), status=status)
