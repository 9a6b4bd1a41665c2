"""What lands in an environment, held against uv and pip."""

import base64
import csv
import hashlib
import io
import re
import sys
import zipfile
from pathlib import Path

import pytest
from support.installing import contents, own_part, site_packages, write_lock
from support.wheels import make_wheel

TOOL = '''#!python
"""Its own docstring."""
from __future__ import division
import sys
print(__doc__, sys.prefix, *sys.argv[1:])
'''
OTHER_PYTHONS = sorted(Path.home().glob(".pyenv/versions/3*/bin/python"))


@pytest.fixture
def rich(wheels):
    """A wheel that uses every part of the format."""
    return make_wheel(
        wheels,
        "Rich.Demo",
        "1.0",
        files={
            "rich_demo/__init__.py": "class App:\n    def main():\n        print('ran')\n",
            "rich_demo/helper": "#!/bin/sh\n",
            "rich_demo/template.py": "{{ not python }} ?",
            'rich_demo/a, "odd" näme.txt': "",
        },
        executable=["rich_demo/helper"],
        scripts={"demo": "rich_demo:App.main"},
        gui_scripts={"demo-gui": "rich_demo:App.main [extra]"},
        data={
            "scripts/tool": TOOL,
            "scripts/shell-tool": "#!/bin/sh\necho shell\n",
            "headers/demo.h": "",
            "data/share/demo/readme": "text",
            "purelib/pure_part.py": "",
            "platlib/plat_part.py": "",
        },
    )


def test_the_files_are_those_that_uv_installs(sw, index, rich):
    lock = write_lock(sw, index, rich)
    sw.tool("uv", "venv", "--python", sys.executable)
    sw.tool("uv", "pip", "install", "-r", lock)
    theirs = own_part(sw.venv)
    sw.venv.rename(sw.project / "by-uv")
    sw("sync", lock, "--python", sys.executable)
    ours = own_part(sw.venv)

    for launcher in ("bin/demo", "bin/demo-gui"):  # The standard leaves their text open.
        assert ours.pop(launcher)[1] == theirs.pop(launcher)[1]
        assert sw.tool(sw.venv / launcher).stdout == "ran\n"
    assert ours == theirs


def test_the_record_lists_every_file_with_its_hash(sw, index, rich):
    sw("sync", write_lock(sw, index))
    before = contents(sw.venv)
    sw("sync", write_lock(sw, index, rich))
    site = site_packages(sw.venv)
    rows = list(csv.reader((site / "rich_demo-1.0.dist-info/RECORD").read_text().splitlines()))
    new = {path for path, content in contents(sw.venv).items() if content} - set(before)
    listed = {str((site / path).resolve().relative_to(sw.venv)) for path, _, _ in rows}
    assert listed == {path for path in new if not path.startswith(".stackwright")}
    for path, recorded, size in rows:
        content = (site / path).read_bytes()
        digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).decode().rstrip("=")
        unhashed = path.endswith("/RECORD")
        assert [recorded, size] == (
            ["", ""] if unhashed else [f"sha256={digest}", str(len(content))]
        )


@pytest.mark.parametrize("installer", ["uv", "pip"])
def test_others_list_and_uninstall_what_we_install(sw, index, rich, installer):
    sw("sync", write_lock(sw, index, rich), "--compile-bytecode")
    pip = ["uv", "pip"] if installer == "uv" else ["pip", "--python", sw.venv / "bin/python"]
    assert [each["version"] for each in sw.tool(*pip, "list", "--format=json").json] == ["1.0"]
    sw.tool(*pip, "uninstall", *(["--yes"] if installer == "pip" else []), "rich-demo")
    assert [path for path, content in own_part(sw.venv).items() if content] == ["lib64"]


def test_we_replace_what_pip_installed_in_a_venv_of_its_own(sw, index, wheels, rich):
    sw.tool(sys.executable, "-m", "venv", "--without-pip", sw.venv)
    sw.tool("pip", "--python", sw.venv / "bin/python", "install", "--no-index", rich)
    index.add(make_wheel(wheels, "rich-demo", "2.0"))
    sw("install", "rich-demo==2.0")
    left = [Path(path).name for path, content in own_part(sw.venv).items() if content]
    assert sorted(left) == ["METADATA", "WHEEL", "__init__.py", "lib64"]
    assert sw.python("import rich_demo; print(rich_demo.__version__)") == "2.0"


@pytest.mark.parametrize("folder", ["with space", "it's \\N $(false) `false`", "long" * 50])
def test_scripts_run_wherever_the_environment_lies(sw, index, rich, folder):
    venv = sw.project / folder / folder
    sw("sync", write_lock(sw, index, rich), "--env", venv)
    tool = sw.tool(venv / "bin/tool", "an argument")
    assert (tool.stdout, tool.stderr) == (f"Its own docstring. {venv} an argument\n", "")
    script = 'set -eu; old=$PATH; . "$1"; demo; deactivate; test "$PATH" = "$old"'
    assert sw.tool("sh", "-c", script, "sh", venv / "bin/activate").stdout == "ran\n"


@pytest.mark.parametrize("python", OTHER_PYTHONS, ids=lambda path: path.parts[-3])
def test_every_python_accepts_our_venv_scripts_and_bytecode(sw, index, rich, python):
    venv = sw.project / "an env"
    lock = write_lock(sw, index, rich)
    sw("sync", lock, "--env", venv, "--python", python, "--compile-bytecode")
    assert sw.tool(venv / "bin/tool").stdout == f"Its own docstring. {venv}\n"
    trace = sw.tool(venv / "bin/python", "-Bvc", "import rich_demo").stderr
    assert f"matches {site_packages(venv)}/rich_demo/__init__.py" in trace


def test_bytecode_comes_only_on_request_and_goes_with_its_package(sw, index, rich):
    lock = write_lock(sw, index, rich)
    sw("sync", lock, "--env", "plain")
    assert not any(sw.project.rglob("*.pyc"))
    sw("sync", lock, "--compile-bytecode")
    assert len(list(site_packages(sw.venv).rglob("*.pyc"))) == 3
    sw("sync", write_lock(sw, index))
    assert list(site_packages(sw.venv).iterdir()) == []


class Pipe(io.BytesIO):
    """zipfile writes data descriptors to a stream that cannot seek."""

    def seek(self, *_):
        raise OSError


@pytest.mark.parametrize("stream", [io.BytesIO, Pipe])
@pytest.mark.parametrize("zip64", [False, True])
def test_zip64_and_streamed_archives(sw, index, wheels, monkeypatch, stream, zip64):
    wheel = make_wheel(wheels, "packed", "1.0")
    if zip64:
        monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 10)
    packed = stream()
    with zipfile.ZipFile(wheel) as old, zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as new:
        new.writestr("packed/", "")
        for name in old.namelist():
            new.writestr(name, old.read(name))
    wheel.write_bytes(packed.getvalue())
    assert (b"PK\6\6" in packed.getvalue()) == zip64
    sw("sync", write_lock(sw, index, wheel))
    assert sw.python("import packed; print(packed.__version__)") == "1.0"


def test_a_wheel_that_escapes_is_refused(sw, index, wheels, tmp_path):
    wheel = make_wheel(wheels, "evil", "1.0", files={"../../../../escaped": ""})
    assert "points outside its folder" in sw("sync", write_lock(sw, index, wheel), status=2).stderr
    assert not any(tmp_path.rglob("escaped")) and not sw.venv.exists()


def test_a_truncated_local_wheel_is_called_that(sw, wheels):
    wheel = make_wheel(wheels, "app", "1")
    wheel.write_bytes(wheel.read_bytes()[:100])
    assert "truncated or corrupt" in sw("install", wheel, status=2).stderr


def test_a_venv_whose_python_has_changed_is_not_added_to(sw, index, wheels):
    index.add(make_wheel(wheels, "app", "1"), make_wheel(wheels, "other", "1"))
    sw("install", "app")
    # As after an upgrade of the Python that the venv links to.
    record = sw.venv / ".stackwright/pylock.toml"
    text, count = re.subn(r'(?m)^python = "3[.0-9]*"', 'python = "3.6.15"', record.read_text())
    assert count == 1
    record.write_text(text)
    assert "has packages for Python 3.6" in sw("install", "other", status=2).stderr
    assert record.read_text() == text
