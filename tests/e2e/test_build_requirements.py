"""What a build gets that its project does not ask for."""

import pytest
from support.building import package, write_library, write_manifest
from support.wheels import make_project, make_wheel


@pytest.mark.parametrize(
    ("script", "stated", "chosen"),
    [
        ("import os", "setuptools", "82.0.0"),
        ("import pkg_resources", "setuptools", "81.0.0"),
        ("from pkg_resources import parse_requirements", "setuptools>=40", "81.0.0"),
        ("try: import pkg_resources\nexcept ImportError: pass", "setuptools>=82", "82.0.0"),
    ],
)
def test_a_setup_script_that_imports_pkg_resources_gets_a_setuptools_with_it(
    sw, index, wheels, script, stated, chosen
):
    index.add(*(make_wheel(wheels, "setuptools", each) for each in ("81.0.0", "82.0.0")))
    sw.write("old/setup.py", script)
    sw.write(
        "old/pyproject.toml",
        f'[build-system]\nrequires = ["{stated}"]\n[project]\nname = "old"\nversion = "1"\n',
    )
    write_manifest(sw, package("old"))

    sw("lock")

    (build,) = sw.read_lock()["tool"]["stackwright"]["builds"]
    assert build["build-requires"] == [f"setuptools=={chosen}"]


def test_a_library_among_the_tools_is_this_machines_or_is_done_without(sw, tmp_path):
    write_library(sw.project / "lib", driver="make")
    write_manifest(sw, package("lib", 'tools.blas = "*"'))
    facts = '{ library = "libown-blas.so", apt = "libown-blas-dev", without = "it will be slow" }'
    catalog = sw.write("blas.toml", f"toolchains.tools.blas = {facts}")
    build = ("build", "--catalog", catalog, "--json")
    variables = {"LIBRARY_PATH": tmp_path / "lib"}

    without = sw(*build, env=variables)
    assert without.stderr.count("lib needs blas, which this machine lacks: it will be slow") == 1
    assert "tool blas" not in without.json["builds"][0]["ingredients"]

    (tmp_path / "lib").mkdir()
    (tmp_path / "lib/libown-blas-r0.3.21.so").touch()
    (tmp_path / "lib/libown-blas.so").symlink_to("libown-blas-r0.3.21.so")
    (found,) = sw(*build, env=variables).json["builds"]
    assert (found["state"], found["ingredients"]["tool blas"]) == ("built", "blas 0.3.21")


def test_a_test_of_a_file_cannot_leave_the_source(sw):
    make_project(sw.project / "lib", "lib", "1")
    write_manifest(sw, package("lib", 'when = [{ if.file-has."../secret" = "a", debug = true }]'))
    assert "../secret" in sw("lock", status=2).stderr


def test_what_cmake_has_looked_for_is_not_given_as_the_cause(sw):
    backend = make_project(sw.project / "app", "app", "1") / "backend.py"
    code = "print('-- Library mkl: not found', flush=True); raise ValueError('the cause')"
    backend.write_text(f"{backend.read_text()}\ndef build_wheel(*given, **more):\n    {code}\n")
    failure = sw("install", "./app", status=1).stderr
    assert "ValueError: the cause" in failure and "mkl" not in failure


@pytest.mark.parametrize(
    ("code", "is_lacking"),
    [
        ("import absent", True),
        ("raise SystemExit('UserWarning: No module named numpy')", False),
    ],
)
def test_build_requirements_are_suggested_only_if_a_module_is_lacking(sw, code, is_lacking):
    backend = make_project(sw.project / "app", "app", "1") / "backend.py"
    backend.write_text(f"{backend.read_text()}\ndef build_wheel(*given, **more):\n    {code}\n")
    failure = sw("install", "./app", status=1).stderr
    assert ("build-requires" in failure) == is_lacking
    assert "cache prune" in failure
