"""Environments are independent of each other, unless `--link-mode hardlink` is given."""

import json
import os
import re
import shutil
import stat
from pathlib import Path

import pytest
from support.building import package, write_manifest
from support.installing import MIB, read_until, site_packages, write_lock
from support.native import defining, library
from support.sabotage import rewrite_unseen
from support.wheels import make_project, make_wheel

LARGE = library(defining("right"), soname="libapp.so.1") + bytes(33 * MIB)
FILES = {
    "app/__init__.py": "",
    "app/conf.py": "LR = 0.1\n",
    "app/state.json": "{}",
    "app/tool": "#!/bin/sh\n",
    "app/weights.bin": bytes(5 * MIB),
    "app/libapp.so.1": LARGE,
}


@pytest.fixture
def sync(sw, index, wheels):
    """Makes the environment of that name, and returns the package's folder."""
    lock = write_lock(
        sw, index, make_wheel(wheels, "app", "1", files=FILES, executable=["app/tool"])
    )

    def make(name: str, *arguments, **options):
        make.said = sw("sync", lock, "--env", name, *arguments, **options).stderr
        return site_packages(sw.project / name) / "app"

    return make


def inodes(folder) -> set[int]:
    return {path.stat().st_ino for path in folder.rglob("*") if path.is_file()}


def modes(folder) -> dict[str, int]:
    return {path.name: stat.S_IMODE(path.stat().st_mode) for path in folder.iterdir()}


def test_no_two_environments_share_a_file(sw, sync):
    first, second = sync("first"), sync("second")
    assert not inodes(first) & inodes(second)
    (first / "conf.py").write_text("LR = 99\n")
    sw.python("import app; open(app.__path__[0] + '/state.json', 'w').write('a')", first.parents[3])
    for other in (second, sync("third")):
        assert (other / "conf.py").read_text() == "LR = 0.1\n"
        assert (other / "state.json").read_text() == "{}"


@pytest.mark.parametrize(
    ("mode", "linked"), [("clone", {"libapp.so.1"}), ("copy", set()), ("hardlink", None)]
)
def test_a_build_shares_large_libraries_with_the_environment(sw, sync, tmp_path, mode, linked):
    app = sync("first")
    seen = tmp_path / "seen"
    find = ["sh", "-c", f"find ../env -path '*/app/*' -type f -links +1 -printf '%f ' > {seen}"]
    make_project(sw.project / "ext", "ext", "1")
    ext = package("ext", f"before = {json.dumps([find])}", depends=["app"])
    write_manifest(sw, 'requires = ["app"]', ext)

    sw("build", "--force", "--link-mode", mode)

    every_file = {path.name for path in app.iterdir() if path.is_file()}
    assert set(seen.read_text().split()) == (every_file if linked is None else linked)
    assert not inodes(app) & inodes(sync("second", "--link-mode", "clone"))


def test_only_a_large_library_is_linked_and_only_by_one_environment(sw, sync):
    first = sync("first")
    assert inodes(first) & inodes(sw.cache) == {(first / "libapp.so.1").stat().st_ino}
    assert modes(first)["libapp.so.1"] & 0o222 == 0 and "copying" not in sync.said

    second = sync("second")
    assert not inodes(second) & inodes(sw.cache)
    assert (second / "libapp.so.1").read_bytes() == LARGE
    (line,) = (line for line in sync.said.splitlines() if "copying" in line)
    assert "--link-mode hardlink" in line

    shutil.rmtree(sw.project / "first")
    assert (sync("third") / "libapp.so.1").stat().st_nlink == 2


def test_environments_that_are_made_at_once_share_nothing(sw, sync):
    sync("first", "--link-mode", "copy")
    processes = [sw.start("sync", "pylock.toml", "--env", f"env{each}") for each in range(6)]
    for process in processes:
        errors = process.communicate()[1]
        assert process.returncode == 0, errors
    libraries = list(sw.project.glob("env*/lib/*/site-packages/app/libapp.so.1"))
    assert len({each.stat().st_ino for each in libraries}) == 6


@pytest.mark.parametrize("mode", ["clone", "copy", "hardlink"])
@pytest.mark.parametrize("umasks", [(0o077, 0o022), (0o022, 0o077), (0o022, 0o002)])
def test_modes_come_from_the_current_umask(sw, sync, mode, umasks):
    sync("first", "--link-mode", mode, umask=umasks[0])
    shutil.rmtree(sw.project / "first")
    second = sync("second", "--link-mode", mode, umask=umasks[1])
    for name, found in modes(second).items():
        wanted = (0o777 if name == "tool" else 0o666) & ~umasks[1]
        is_linked = (second / name).stat().st_nlink > 1
        assert found == (wanted & ~0o222 if is_linked else wanted), name


def test_hardlink_shares_every_file_and_copy_shares_none(sw, sync):
    first = sync("first", "--link-mode", "hardlink")
    second = sync("second", env={"STACKWRIGHT_LINK_MODE": " HardLink"})
    assert inodes(first) == inodes(second) and "copying" not in sync.said
    assert not inodes(sync("default")) & inodes(first)
    sw("cache", "prune", "--all")
    assert not inodes(sync("copy", "--link-mode", "copy")) & inodes(sw.cache)
    said = sw("sync", "pylock.toml", "--link-mode", "symlink", status=2).stderr
    assert "choose clone, copy or hardlink" in said


def bytes_read_for_links(sw, name: str) -> int:
    with sw.start("sync", "pylock.toml", "--env", name, "--link-mode", "hardlink") as process:
        # Its counts last until it is reaped.
        os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
        counts = Path(f"/proc/{process.pid}/io").read_text()
        assert process.wait() == 0, process.stderr.read()
    return int(re.search(r"rchar: (\d+)", counts)[1])


@pytest.mark.parametrize("first_mode", ["clone", "hardlink"])
def test_a_linked_file_is_read_again_only_if_its_ctime_is_not_ours(sw, sync, first_mode):
    sync("first", "--link-mode", first_mode)
    assert bytes_read_for_links(sw, "second") < 5 * MIB
    assert bytes_read_for_links(sw, "third") < 5 * MIB
    shutil.rmtree(sw.project / "second")
    assert bytes_read_for_links(sw, "fourth") > len(LARGE)
    assert bytes_read_for_links(sw, "fifth") < 5 * MIB

    (note,) = sw.cache.glob("store-*/wheels/*/links")
    boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    note.write_text(note.read_text().replace(boot, "an earlier boot"))
    assert bytes_read_for_links(sw, "sixth") > len(LARGE)


def test_a_later_link_does_not_hide_an_edit_that_put_the_time_back(sw, sync, index, wheels):
    shared = sync("first", "--link-mode", "hardlink") / "conf.py"
    both = write_lock(sw, index, *wheels.iterdir(), make_wheel(wheels, "slow", "1"))
    index.fail("stall", "slow-1-py3-none-any.whl", times=1)
    words = ["sync", both, "--env", "second", "--link-mode", "hardlink"]
    with sw.start(*words, env={"UV_HTTP_TIMEOUT": "2"}) as second:
        assert index.stalled.wait(60)
        rewrite_unseen(shared, b"LR = 9.9\n")
        second.communicate()
    assert (sync("third", "--link-mode", "hardlink") / "conf.py").read_text() == "LR = 0.1\n"


def test_prefixes_share_no_file(sw):
    sw.write("app/include/app.h", "right")
    (sw.project / "app/lib").mkdir()
    (sw.project / "app/lib/libapp.a").write_bytes(LARGE)
    write_manifest(sw, package("app", 'steps = [["cp", "-a", "lib", "include", "${prefix}"]]'))
    for name in ("first", "second"):
        sw("build", "--prefix", name)
        assert os.stat(sw.project / name / "include/app.h").st_mode & stat.S_IWUSR
    assert not inodes(sw.project / "first") & inodes(sw.project / "second")


def test_an_edit_during_a_download_does_not_reach_the_new_environment(sw, sync, index, wheels):
    shared = sync("first") / "libapp.so.1"
    both = write_lock(sw, index, *wheels.iterdir(), make_wheel(wheels, "slow", "1"))
    index.fail("stall", "slow-1-py3-none-any.whl", times=1)
    with sw.start("sync", both, "--env", "second", env={"UV_HTTP_TIMEOUT": "2"}) as second:
        assert index.stalled.wait(60)
        shared.chmod(0o644)
        with shared.open("r+b") as stream:
            stream.write(b"X")
        read_until(second, "was edited in another environment")
        assert second.wait() == 2
    assert (sync("second") / "libapp.so.1").read_bytes() == LARGE
