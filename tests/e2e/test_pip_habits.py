"""What people who come from pip and conda type, and the mistakes that they make."""

import subprocess

import pytest
from support.building import write_manifest
from support.wheels import make_sdist, make_wheel


def publish(index, wheels, name: str, *versions: str, **options) -> None:
    index.add(*(make_wheel(wheels, name, version, **options) for version in versions))


def test_requirements_come_from_standard_input(sw, index, wheels):
    publish(index, wheels, "app", "1", "2")
    publish(index, wheels, "lib", "1")
    sw.write("more.txt", "lib\n")
    with sw.start("install", "-r", "-", stdin=subprocess.PIPE) as process:
        _, said = process.communicate("app==1\r\n-r more.txt\n")
    assert process.returncode == 0, said
    assert sw.installed() == {"app": "1", "lib": "1"}


def test_no_deps_installs_only_what_is_named_and_that_holds_later(sw, index, wheels):
    publish(index, wheels, "lib", "1", "2")
    publish(index, wheels, "spare", "1")
    publish(index, wheels, "other", "1")
    publish(index, wheels, "app", "1", requires=["lib<2", "spare"])
    sw("install", "lib")
    sw("install", "--no-deps", "app")
    assert sw.installed() == {"app": "1", "lib": "2"}
    sw("install", "other")
    assert sw.installed() == {"app": "1", "lib": "2", "other": "1"}
    sw("install", "app")
    assert sw.installed() == {"app": "1", "lib": "1", "other": "1", "spare": "1"}


def test_no_deps_commits_a_package_whose_dependency_is_still_to_come(sw, index, wheels):
    publish(index, wheels, "lib", "1")
    publish(index, wheels, "app", "1", requires=["lib"], files={"app.py": "import lib"})
    assert "missing-module" in sw("install", "--no-deps", "app").stderr
    assert sw.installed() == {"app": "1"}
    sw("install", "--no-deps", "lib")
    sw("check")


@pytest.mark.parametrize("command", ["install", "sync", "lock"])
def test_a_misspelt_upgrade_is_an_error(sw, index, wheels, command):
    publish(index, wheels, "requests", "1")
    write_manifest(sw, 'requires = ["requests"]')
    sw("sync")
    publish(index, wheels, "requests", "2")
    words = (command, "requests") if command == "install" else (command,)
    assert "did you mean requests?" in sw(*words, "-P", "reqests", status=2).stderr
    assert sw.installed() == sw.locked() == {"requests": "1"}
    sw(*words, "-P", "Requests")
    assert (sw.locked() if command == "lock" else sw.installed()) == {"requests": "2"}


@pytest.mark.parametrize(
    ("typed", "meant"),
    [("PyTorch", "`torch`"), ("cupy", "`cupy-cuda12x`"), ("tensorflow_gpu", "`tensorflow`")],
)
def test_a_wrong_name_points_to_the_right_one(sw, index, wheels, typed, meant):
    name = typed.lower().replace("_", "-")
    publish(index, wheels, name, "1")
    index.add(make_sdist(wheels, name, "2"))
    assert meant in sw("install", typed, "--gpu", "none", status=1).stderr
    sw("install", f"{typed}==1", "--gpu", "none")
    sw("install", f"{typed}==2", "--gpu", "none", "--no-binary", name, "--env", "built")
    assert sw.installed(sw.project / "built") == {name: "2"}


@pytest.mark.parametrize("words", [("install", "-r"), ("install",), ("sync",), ("init", "-r")])
@pytest.mark.parametrize(
    ("file", "advice"),
    [
        ("environment.yml", "conda"),
        ("Pipfile", "pipenv requirements"),
        ("poetry.lock", "poetry export"),
        ("uv.lock", "uv export"),
        ("pixi.toml", "pixi install"),
    ],
)
def test_another_tools_file_is_named_as_such(sw, words, file, advice):
    sw.write(file, "name: demo\n")
    assert advice in sw(*words, file, status=2).stderr
    assert not sw.venv.exists()


def test_a_list_of_conda_packages_is_named_as_such(sw):
    header = "# This file may be used to create an environment using:\n# $ conda create --name x\n"
    sw.write("requirements.txt", header + "numpy=1.26.4=py311_0\n")
    assert "conda packages" in sw("install", "-r", "requirements.txt", status=2).stderr


def test_the_default_glibc_is_named_when_it_rules_a_package_out(sw, index, wheels):
    publish(index, wheels, "app", "1", tag="py3-none-manylinux_2_34_x86_64")
    target = 'requires = ["app"]\n[targets.node]\ngpus = []'
    write_manifest(sw, target)
    assert 'add `glibc = "2.34"`' in sw("lock", status=1).stderr
    write_manifest(sw, target, 'glibc = "2.28"')
    assert "names no glibc" not in sw("lock", status=1).stderr
    write_manifest(sw, target, 'glibc = "2.34"')
    sw("lock")


def test_targets_get_the_same_versions_where_they_can(sw, index, wheels):
    publish(index, wheels, "app", "1")
    publish(index, wheels, "app", "2", requires_python=">=3.12")
    publish(index, wheels, "lib", "1", requires_python="<3.12")
    publish(index, wheels, "lib", "2", requires_python=">=3.12")
    publish(index, wheels, "ext", "1", tag="cp311-cp311-manylinux_2_17_x86_64")
    index.add(make_sdist(wheels, "ext", "1"))
    publish(index, wheels, "ext", "2", tag="cp312-cp312-manylinux_2_17_x86_64")
    write_manifest(
        sw,
        'requires = ["app", "ext", "lib"]',
        '[targets.new]\ngpus = []\npython = "3.12"',
        '[targets.old]\ngpus = []\npython = "3.11"',
    )
    for options in ((), ("--upgrade",)):
        said = sw("lock", *options).stderr
        assert sw.locked("pylock.new.toml") == {"app": "1", "ext": "2", "lib": "2"}
        assert sw.locked("pylock.old.toml") == {"app": "1", "ext": "1", "lib": "1"}
        rows = [line.split() for line in said.split("differ")[1].splitlines()[1:]]
        assert rows == [["Package", "new", "old"], ["ext", "2", "1"], ["lib", "2", "1"]]

    sw("lock", "--upgrade", "--target", "new")
    sw("lock")
    assert sw.locked("pylock.new.toml")["app"] == "2", "a lock that is up to date has moved"
