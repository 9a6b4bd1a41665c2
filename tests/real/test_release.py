"""What scripts/release makes, on systems that have nothing else. It needs root and debootstrap."""

import os
import platform
import re
import shutil
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest
from support import building
from support.index_server import IndexServer
from support.manual import ROOT
from support.native import MODULE_SUFFIX, calling, module
from support.stacks import NATIVE
from support.wheels import make_wheel

FOLDER = ROOT / "build/release"
SYSROOT = FOLDER / f"kit/{platform.machine()}-conda-linux-gnu/sysroot"
PYTHON = "{}.{}".format(*sys.version_info)


@pytest.fixture(scope="module")
def dist() -> Path:
    if not shutil.which("micromamba"):
        pytest.skip("micromamba is not on PATH")
    # An earlier release is tried as it stands, since it is the one that would be published.
    if not (FOLDER / "dist/SHA256SUMS").exists():
        subprocess.run([ROOT / "scripts/release"], check=True)
    subprocess.run(["sha256sum", "--check", "SHA256SUMS"], cwd=FOLDER / "dist", check=True)
    return FOLDER / "dist"


def unpack(dist: Path, place: Path) -> Path:
    place.mkdir(parents=True, exist_ok=True)
    tarball = next(dist.glob("*.tar.gz"))
    subprocess.run(["tar", "-xf", tarball, "-C", place, "--strip-components=1"], check=True)
    return place


@pytest.fixture(scope="module")
def debian(dist, tmp_path_factory):
    """A minimal Debian with the release in /usr/local, and a Python that is not one of its own."""
    if os.geteuid() != 0 or not shutil.which("debootstrap"):
        pytest.skip("this needs root and debootstrap")
    root = tmp_path_factory.mktemp("debian")
    bootstrap = ["debootstrap", "--variant=minbase", "bookworm", root]
    subprocess.run(bootstrap, check=True, stdout=subprocess.DEVNULL)
    unpack(dist, root / "usr/local")
    add_python(root)
    yield root
    shutil.rmtree(root)


def add_python(root: Path) -> None:
    create = ["micromamba", "create", "-qy", "-c", "conda-forge", "-p", root / "opt/python"]
    variables = {**os.environ, "MAMBA_ROOT_PREFIX": str(FOLDER / "conda")}
    options = ["--relocate-prefix", "/opt/python", f"python={PYTHON}"]
    subprocess.run([*create, *options], check=True, env=variables)


def inside(sw, root: Path, script: str, **options):
    """With no variable of ours, and in a /proc of its own."""
    path = "PATH=/usr/local/bin:/usr/bin:/bin:/opt/python/bin"
    jail = ["unshare", "--mount", "--pid", "--fork", "--mount-proc", f"--root={root}"]
    return sw.tool(
        shutil.which("env"), "-i", path, "HOME=/root", *jail, "sh", "-ec", script, **options
    )


def publish(index, wheels):
    for name, source in (("sound", ""), ("broken", calling("absent"))):
        files = {f"{name}{MODULE_SUFFIX}": module(name, source)}
        index.add(make_wheel(wheels, name, "1", files=files, tag=NATIVE))


def test_the_tarball_locks_syncs_and_checks_in_a_bare_root(sw, debian, index, wheels):
    publish(index, wheels)
    assert not list(debian.glob("usr/lib/*/libcurl*")) + list(debian.glob("usr/lib/*/libarchive*"))
    script = f"""
        export UV_DEFAULT_INDEX={index.index_url()}
        mkdir /first && cd /first
        stackwright init sound && stackwright sync && stackwright check
        .venv/bin/python -c 'import sound'
        stackwright install broken --no-check && stackwright check
    """
    result = inside(sw, debian, script, status=1)
    assert "Installed 1 package" in result.stderr and "missing-symbol" in result.stdout


@pytest.mark.parametrize(
    "place",
    ["etc/ssl/certs/ca-certificates.crt", "etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem"],
)
def test_the_systems_authorities_are_found(sw, debian, wheels, tmp_path, place):
    with IndexServer(tls=tmp_path / "tls") as secure:
        secure.add(make_wheel(wheels, "app", "1"))
        sw.write("stackwright.toml", 'requires = ["app"]')
        sw("lock", "-i", secure.index_url(), env={"PIP_CERT": secure.ca_file})
        shutil.copy(sw.project / "pylock.toml", debian)
        script = "cd $(mktemp -d) && stackwright sync /pylock.toml --cache-dir cache"
        # With its own list, which gets as far as judging the certificate.
        assert "unable to get local issuer" in inside(sw, debian, script, status=2).stderr
        (debian / place).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(secure.ca_file, debian / place)
        inside(sw, debian, script)
        (debian / place).unlink()


@pytest.mark.parametrize("maker", ["release", "checkout"])
def test_a_bundles_program_works_on_glibc_2_28(sw, dist, debian, index, wheels, tmp_path, maker):
    """The root is the sysroot's glibc, a static BusyBox and a Python."""
    if not shutil.which("busybox"):
        pytest.skip("this needs busybox-static")
    root = tmp_path / "old"
    shutil.copytree(
        SYSROOT / "lib64",
        root / "lib64",
        symlinks=True,
        ignore=lambda _, names: [name for name in names if ".so" not in name],
    )
    shutil.copytree(debian / "opt", root / "opt", symlinks=True, copy_function=os.link)
    for folder in ("bin", "proc", "tmp", "dev", "usr/bin"):
        (root / folder).mkdir(parents=True)
    shutil.copy(SYSROOT / "usr/bin/getconf", root / "usr/bin")
    shutil.copy(shutil.which("busybox"), root / "bin")
    sw.tool("chroot", root, "/bin/busybox", "--install", "/bin")
    sw.tool("mknod", root / "dev/null", "c", "1", "3")

    publish(index, wheels)
    building.write_manifest(sw, f'python = "{PYTHON}"\nrequires = ["sound"]')
    program = unpack(dist, tmp_path / "release") / "bin/stackwright"
    arguments = ("export", "bundle", "-o", root / "stack.tar", "--json")
    made = sw.tool(program if maker == "release" else sw.binary, *arguments)
    with tarfile.open(root / "stack.tar") as bundle:
        assert any("/glibc/" in name for name in bundle.getnames()) == (maker == "checkout")
    script = "\n".join([*made.json["instructions"], ".venv/bin/python -c 'import sound'"])
    assert "glibc 2.28" in inside(sw, root, script).stderr


def test_the_wheel_installs_and_needs_only_glibc_2_28(sw, dist, index, wheels, tmp_path):
    (wheel,) = dist.glob("*-manylinux_2_28_*.whl")
    sw.tool(sys.executable, "-m", "venv", tmp_path / "tool")
    sw.tool(tmp_path / "tool/bin/pip", "install", "--no-deps", wheel)
    program = tmp_path / "tool/bin/stackwright"
    publish(index, wheels)
    hostile = building.write_program(tmp_path / "modules/libcurl.so.4", "").parent
    sw.tool(program, "install", "sound", env={"LD_LIBRARY_PATH": hostile})
    assert sw.installed() == {"sound": "1"}
    assert sw("check", wheel, "--glibc", "2.28", "--json").json["verdict"] != "fails"
    assert (tmp_path / "tool/share/zsh/site-functions/_stackwright").read_text() == (
        sw.tool(program, "completions", "zsh").stdout
    )


def test_each_library_comes_with_its_licence_and_no_path_of_the_builder(dist, tmp_path):
    release = unpack(dist, tmp_path)
    licences = release / "lib/stackwright/licenses"
    listed = re.findall(r"^(\S+) \d", (licences / "README").read_text(), re.MULTILINE)
    assert {"libcurl", "openssl", "libarchive", "isa-l", "cli11", "uv"} <= set(listed)
    assert all(any((licences / name).iterdir()) for name in listed)
    files = [path for path in release.rglob("*") if path.is_file()]
    assert [path for path in files if bytes(ROOT) + b"/" in path.read_bytes()] == []
    with zipfile.ZipFile(next(dist.glob("*.whl"))) as wheel:
        assert any(".dist-info/licenses/openssl/" in name for name in wheel.namelist())
