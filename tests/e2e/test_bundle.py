"""`export bundle`, and `sync` of what it wrote."""

import dataclasses
import io
import json
import os
import platform
import shutil
import sys
import tarfile

import pytest
from support import building
from support.fatbins import fatbin
from support.native import MODULE_SUFFIX, calling, gpu_module, module
from support.nvml import stand_in_driver
from support.program import snapshot
from support.stacks import NATIVE
from support.wheels import make_project, make_wheel, sha256_of

PYTHON = 'python = "{}.{}"\n'.format(*sys.version_info)
FOLDER = "stackwright-bundle"
LAUNCHER = f"{FOLDER}/program/stackwright"


@pytest.fixture
def far(sw, tmp_path):
    """Another machine: no project, an empty cache, no index, and only Python and sh's tools."""
    folder, programs = tmp_path / "far away", tmp_path / "programs"
    folder.mkdir()
    programs.mkdir()
    (programs / "python3").symlink_to(os.path.realpath(sys.executable))
    for name in ("tar", "dirname", "readlink", "uname"):
        (programs / name).symlink_to(shutil.which(name))
    variables = {
        "PATH": str(programs),
        "HOME": str(tmp_path / "far home"),
        "STACKWRIGHT_CACHE_DIR": str(tmp_path / "far cache"),
        "STACKWRIGHT_UV": "/nonexistent",
    }
    return dataclasses.replace(sw, project=folder, variables=variables)


@pytest.fixture
def plain(sw, index, wheels):
    index.add(make_wheel(wheels, "app", "1", ["helper"]), make_wheel(wheels, "helper", "2"))
    building.write_manifest(sw, PYTHON, 'requires = ["app"]')


@pytest.fixture
def with_library(sw):
    building.write_library(sw.project / "base", "40", driver="make")
    building.write_manifest(sw, PYTHON, building.package("base"))


def export(sw, far, *options, name="stack.tar", **more):
    sw("export", "bundle", "-o", far.project / name, *options, **more)
    return far.project / name


def rewrite(bundle, part, change):
    """Passes the members with `part` in their names through `change`; None drops one."""
    with (
        tarfile.open(fileobj=io.BytesIO(bundle.read_bytes())) as old,
        tarfile.open(bundle, "w") as new,
    ):
        for member in old:
            content = old.extractfile(member).read() if member.isfile() else b""
            content = change(content) if part in member.name else content
            if content is not None:
                member.size = len(content)
                new.addfile(member, io.BytesIO(content))


def test_the_bundle_alone_installs_wheels_builds_and_native_packages(sw, far, index, wheels):
    index.add(make_wheel(wheels, "helper", "2"))
    building.write_library(sw.project / "base", "40")
    declaration = 'extern "C" int base();'
    building.write_extension(
        sw.project / "ops", "ops", "base() + 2", declaration, flags=["-lbase"], requires=["helper"]
    )
    building.write_manifest(
        sw,
        PYTHON,
        'requires = ["ops"]',
        building.package("base"),
        building.package("ops", depends=["base"]),
    )
    result = sw("export", "bundle", "-o", far.project / "my stack.tar", "--json")
    assert not sw.venv.exists() and sw.locked() == {"helper": "2", "ops": None}
    shutil.rmtree(sw.project)
    shutil.rmtree(sw.cache)
    index.requests.clear()

    for line in result.json["instructions"]:
        assert line in result.stderr
        far.tool("/bin/sh", "-c", line)
    assert far.python("import helper, ops; print(ops.value)") == "42"
    assert (far.venv / "lib/libbase.so").is_symlink() and (far.venv / "include/base.h").exists()
    assert not index.requests

    before = snapshot(far.venv)
    assert "Nothing to change" in far("sync", "my stack.tar").stderr
    assert snapshot(far.venv) == before
    shutil.rmtree(far.cache)
    assert far.tool(far.project / LAUNCHER, "check", "--json").json["verdict"] == "ok"


@pytest.mark.usefixtures("plain")
def test_the_program_brings_its_libraries_and_can_export_itself_again(sw, far):
    bundle = export(sw, far, "--glibc", "2.17")
    far.tool("tar", "-xf", bundle)
    program = far.project / FOLDER / "program"
    again = ["export", "bundle", "-o", "again.tar", "--glibc", "2.17"]
    trace = sw.tool(program / "stackwright", *again, env={"LD_DEBUG": "libs"}).stderr
    started = [line.split(": ")[-1] for line in trace.splitlines() if "calling init" in line]
    for name in ("libcurl", "libarchive", "libisal"):
        places = [each for each in started if f"/{name}." in each]
        assert places and all(each.startswith(str(program)) for each in places)
    assert (program / "glibc/libc.so.6").exists()
    assert sha256_of(sw.project / "again.tar") == sha256_of(bundle)


@pytest.mark.usefixtures("plain")
@pytest.mark.parametrize("path", ["", FOLDER, f"{FOLDER}/pylock.toml"])
def test_an_unpacked_bundle_serves_too(sw, far, path):
    far.tool("tar", "-xf", export(sw, far))
    far("sync", f"./{path}")
    assert far.installed() == {"app": "1", "helper": "2"}


@pytest.mark.usefixtures("plain")
def test_uv_installs_its_lock_and_the_wheels_are_the_published_ones(sw, far, wheels):
    far.tool("tar", "-xf", export(sw, far))
    for wheel in wheels.iterdir():
        assert sha256_of(far.project / FOLDER / "wheels" / wheel.name) == sha256_of(wheel)
    sw.tool("uv", "venv", "--python", sys.executable)
    sw.tool("uv", "pip", "install", "--offline", "-r", far.project / FOLDER / "pylock.toml")
    assert sw.installed() == {"app": "1", "helper": "2"}


@pytest.mark.usefixtures("plain")
def test_a_name_that_promises_compression_gets_it_and_the_name_does_not_matter_later(sw, far):
    bundle = export(sw, far, name="stack.tar.zst")
    assert bundle.read_bytes().startswith(b"\x28\xb5\x2f\xfd")
    far("sync", bundle.rename(far.project / "UPLOAD.BIN"))
    assert far.installed() == {"app": "1", "helper": "2"}


@pytest.mark.usefixtures("plain")
def test_one_lock_gives_the_same_bytes_from_another_folder_and_cache(sw, far, tmp_path):
    first = export(sw, far)
    copy = shutil.copytree(sw.project, tmp_path / "copy")
    second = export(sw, far, "--locked", "--cache-dir", tmp_path / "new", name="b.tar", cwd=copy)
    assert sha256_of(first) == sha256_of(second)


@pytest.mark.usefixtures("plain")
def test_what_fetch_has_cached_is_enough_to_export_offline(sw, far, index):
    sw("fetch")
    index.requests.clear()
    far("sync", export(sw, far, "--offline"))
    assert far.installed() == {"app": "1", "helper": "2"} and not index.requests


@pytest.mark.usefixtures("plain")
def test_dry_runs_write_nothing(sw, far, index):
    result = sw("export", "bundle", "-o", "stack.tar", "--dry-run", "--json")
    assert result.versions == {"app": "1", "helper": "2"}
    assert os.listdir(sw.project) == ["stackwright.toml"]
    assert len(far("sync", export(sw, far), "--dry-run", "--json").json["added"]) == 2
    assert not far.venv.exists()


def test_a_local_project_travels_as_a_wheel_that_no_index_replaces(sw, far, index, wheels):
    make_project(sw.project / "mine", "mine", "1", files={"mine.py": "own = True"})
    index.add(make_wheel(wheels, "mine", "1"), make_wheel(wheels, "other", "1", ["mine"]))
    building.write_manifest(sw, PYTHON, 'requires = ["./mine"]')
    bundle = export(sw, far)
    assert str(sw.project).encode() not in bundle.read_bytes()
    far("sync", bundle)
    bundle.unlink()
    sw("install", "other", "--env", far.venv)
    assert far.python("import mine, other; print(mine.own)") == "True"


@pytest.mark.usefixtures("with_library")
def test_the_next_bundle_replaces_and_removes_native_packages(sw, far, tmp_path):
    far("sync", export(sw, far))
    building.write_library(sw.project / "base", "41", driver="make")
    far("sync", export(sw, far))
    assert building.value_of(sw, far.venv, "base") == 41
    building.write_manifest(sw, PYTHON)
    far("sync", export(sw, far), "--env", far.venv, cwd=tmp_path)
    assert not (far.venv / "lib/libbase.so").exists()


class TestTheCheck:
    def publish(self, sw, index, wheels, core, *settings):
        files = {"ext/__init__.py": "from . import _core", f"ext/_core{MODULE_SUFFIX}": core}
        index.add(make_wheel(wheels, "ext", "1", files=files, tag=NATIVE))
        building.write_manifest(sw, PYTHON, 'requires = ["ext"]', *settings)

    def test_keeps_a_broken_stack_from_leaving_and_from_arriving(self, sw, far, index, wheels):
        self.publish(sw, index, wheels, module("_core", calling("absent")))
        refused = sw("export", "bundle", "-o", "stack.tar", status=1)
        assert "no bundle was written" in refused.stderr and "absent" in refused.stderr
        assert not (sw.project / "stack.tar").exists()
        assert "absent" in far("sync", export(sw, far, "--no-check"), status=1).stderr
        assert not far.venv.exists()

    def test_takes_the_gpus_that_it_finds_and_else_the_bundles(self, sw, far, index, wheels):
        target = '[targets.cluster]\ngpus = ["A100"]\ndriver = "580"'
        self.publish(sw, index, wheels, gpu_module("_core", fatbin("sm_80")), target)
        bundle = export(sw, far)
        h100 = stand_in_driver(far.project)
        assert "gpu-arch" in far("sync", bundle, env=h100, status=1).stderr

        login_node = far("sync", bundle, "--json")
        assert "A100 (sm_80), driver 580 [stack.tar]" in login_node.stderr
        assert login_node.json["target"]["glibc"] == platform.libc_ver()[1]

    def test_holds_a_package_to_its_part_of_the_fleet(self, sw, far, index, wheels):
        settings = '[targets.all]\ngpus = ["A100", "H100"]\n[packages.ext]\ngpus = ["A100"]'
        self.publish(sw, index, wheels, gpu_module("_core", fatbin("sm_80")), settings)
        far("sync", export(sw, far))
        assert far.installed() == {"ext": "1"}


@pytest.mark.usefixtures("plain")
class TestAnotherKindOfMachine:
    def test_architecture(self, sw, far):
        other = "aarch64" if platform.machine() == "x86_64" else "x86_64"
        result = sw("export", "bundle", "-o", far.project / "stack.tar", "--arch", other)
        assert "not include it" in result.stderr and "only `sync` will check" in result.stderr
        assert f"is for {other}" in far("sync", "stack.tar", status=1).stderr

    def test_python(self, sw, far):
        bundle = export(sw, far, "--python", "3.29")
        result = far("sync", bundle, status=2)
        assert "no Python 3.29" in result.stderr and "not include Python" in result.stderr


def test_a_skipped_package_has_to_be_there(sw, far, index, wheels):
    index.add(make_wheel(wheels, "app", "1", ["helper"]), make_wheel(wheels, "helper", "2"))
    sw("install", "helper")
    building.write_manifest(sw, PYTHON, 'requires = ["app"]\n[packages.helper]\nfrom = "skip"')
    bundle = export(sw, far)
    assert "expects helper to be installed" in far("sync", bundle, status=1).stderr
    far("sync", bundle, "--env", sw.venv)
    assert sw.installed() == {"app": "1", "helper": "2"}


def newer_format(text):
    return json.dumps({**json.loads(text), "format": 99}).encode()


@pytest.mark.usefixtures("plain")
@pytest.mark.parametrize(
    ("part", "change", "cause"),
    [
        ("helper-2", lambda content: content[:-1] + b"x", "is damaged: wheels/helper-2"),
        ("helper-2", lambda content: None, "it lacks helper-2"),
        ("bundle.json", lambda content: content[:20], "bundle.json cannot be read"),
        ("bundle.json", lambda content: None, "not a bundle"),
        ("bundle.json", newer_format, "use the one in the bundle"),
    ],
)
def test_a_changed_bundle_is_refused(sw, far, part, change, cause):
    rewrite(export(sw, far), part, change)
    assert cause in far("sync", "stack.tar", status=2).stderr
    assert not far.venv.exists() and not list(far.cache.glob("tmp/*/"))


@pytest.mark.usefixtures("with_library")
def test_a_changed_native_file_or_a_cut_archive_is_refused(sw, far):
    bundle = export(sw, far)
    rewrite(bundle, "base.h", lambda content: content + b"\n")
    assert "files of base have changed" in far("sync", bundle, status=2).stderr
    os.truncate(bundle, bundle.stat().st_size // 2)
    assert "cannot unpack stack.tar" in far("sync", bundle, status=2).stderr
    assert not far.venv.exists()


@pytest.mark.usefixtures("plain")
def test_a_failed_export_leaves_the_earlier_bundle(sw, far, index, tmp_path):
    bundle = export(sw, far)
    before = sha256_of(bundle)
    index.fail("corrupt", ".whl", times=None)
    export(sw, far, "--cache-dir", tmp_path / "new", status=2)
    assert sha256_of(bundle) == before and os.listdir(far.project) == ["stack.tar"]


@pytest.mark.usefixtures("plain")
@pytest.mark.parametrize("options", [[], ["-o", "."], ["-o", "out/"], ["-o", "/dev/null"]])
def test_the_output_has_to_be_a_file(sw, options):
    assert "-o stack.tar" in sw("export", "bundle", *options, status=2).stderr


def test_a_file_that_is_no_archive_is_not_written_over(sw):
    manifest = sw.write("stackwright.toml", "requires = []")
    assert "did not write it" in sw("export", "bundle", "-o", manifest, status=2).stderr
    assert manifest.read_text() == "requires = []"
