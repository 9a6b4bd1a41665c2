"""No environment depends on what pruning or deleting the cache removes."""

import json
import shutil
import sys
from pathlib import Path

import pytest
from support.building import package, write_library, write_manifest, write_program
from support.scripted_project import write_scripted_project
from support.wheels import make_wheel

PLAN = {"actions": {"LINK": [{"name": "zip", "version": "1.0", "build": "0"}]}}


def stand_in_for_conda(sw, folder: Path, fill: str) -> None:
    """`fill` is a shell's command that makes the new prefix, which is its working folder."""
    script = f"""case "$*" in *--dry-run*) echo '{json.dumps(PLAN)}'; exit ;; esac
        mkdir -p "$4" && cd "$4" && {fill}"""
    sw.variables["STACKWRIGHT_CONDA"] = str(write_program(folder / "conda", script))


def editable_that_calls(sw, library: str) -> None:
    sw.write("app/fast.c", f"int {library}(void); int fast(void) {{ return {library}(); }}")
    command = f"cc -shared -o fast.so fast.c -l{library}"
    write_scripted_project(sw.project / "app", f"subprocess.check_call({command.split()})")


CALL = "import ctypes; print(ctypes.CDLL('app/fast.so').fast())"


def test_an_editable_keeps_the_provided_libraries_that_it_links_to(sw, tmp_path):
    (tmp_path / "inner.c").write_text("int inner(void) { return 7; }")
    (tmp_path / "zip.c").write_text("int inner(void); int zip(void) { return inner(); }")
    stand_in_for_conda(
        sw,
        tmp_path,
        f"mkdir lib && cd lib && gcc -shared -o libinner.so {tmp_path}/inner.c && "
        f"gcc -shared -o libzip.so.1 {tmp_path}/zip.c -L. -linner "
        "-Wl,-soname,libzip.so.1,-rpath,'$ORIGIN' && ln -s libzip.so.1 libzip.so",
    )
    editable_that_calls(sw, "zip")
    write_manifest(sw, 'requires = ["-e ./app"]\n[packages.app]\ntools = { zip = "==1.0" }')
    sw("sync")

    sw("cache", "prune", "--all")

    assert sw.python(CALL) == "7"
    assert "Nothing to change" in sw("sync").stderr


def test_an_editable_finds_the_native_library_that_it_depends_on(sw):
    write_library(sw.project / "base", "5", driver="make")
    editable_that_calls(sw, "base")
    write_manifest(
        sw, 'requires = ["-e ./app"]\n[packages.app]\ndepends = ["base"]', package("base")
    )
    sw("sync")
    shutil.rmtree(sw.cache)
    assert sw.python(CALL) == "5"

    write_library(sw.project / "base", "6", driver="make")
    sw("sync")
    assert sw.python(CALL) == "6"


@pytest.fixture
def only_fetched_python(sw, index, wheels, tmp_path) -> None:
    """The manifest wants the tests' own Python, which only the stand-in for conda can supply."""
    real = Path(sys.executable).resolve()
    tools = tmp_path / "tools"
    tools.mkdir()
    for name in ("uv", "mkdir", "cp", "ln"):
        (tools / name).symlink_to(shutil.which(name, path=sw.variables["PATH"]))
    sw.variables.update(PATH=str(tools), PYENV_ROOT=str(tmp_path / "nowhere"))
    fill = f"mkdir bin && cp {real} bin/python3 && ln -s {sys.base_prefix}/lib lib"
    stand_in_for_conda(sw, tmp_path, fill)
    index.add(make_wheel(wheels, "lib", "1.0"))
    write_manifest(sw, 'python = "{}.{}"\nrequires = ["lib"]'.format(*sys.version_info))


def test_a_fetched_python_outlives_the_cache(sw, only_fetched_python, tmp_path):
    sw("sync", env={"XDG_DATA_HOME": tmp_path / "data"})

    shutil.rmtree(sw.cache)

    home = sw.python("import lib, sys; print(sys.base_prefix)")
    assert Path(home).parent == tmp_path / "data/stackwright/pythons"


def test_sync_gives_an_environment_whose_python_is_gone_another(sw, only_fetched_python):
    # This puts the Python where earlier releases had it.
    sw("sync", env={"XDG_DATA_HOME": sw.write("data/stackwright", "no folder").parent})
    assert Path(sw.python("import sys; print(sys.base_prefix)")).parent == sw.cache / "pythons"
    assert "Nothing to change" in sw("sync").stderr
    own = next(sw.venv.glob("lib/*/site-packages")) / "by_hand.py"
    own.touch()

    shutil.rmtree(sw.cache)

    assert "is gone: this machine has no Python" in sw("sync", "--offline", status=2).stderr
    assert "is gone; it now runs on" in sw("sync").stderr
    home = sw.python("import lib, by_hand, sys; print(sys.base_prefix)")
    assert Path(home).parent == Path(sw.variables["HOME"], ".local/share/stackwright/pythons")
