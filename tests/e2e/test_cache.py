"""The cache: sharing it, filling it, damaging it and pruning it."""

import os
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.building import package, write_manifest
from support.installing import (
    MIB,
    contents,
    mounted,
    read_until,
    site_packages,
    small_disk,
    write_lock,
)
from support.native import module
from support.sabotage import Saboteur
from support.wheels import make_wheel, noise


@pytest.fixture
def lock(sw, index, wheels):
    return write_lock(sw, index, make_wheel(wheels, "app", "1.0"))


def version_in(sw, name: str) -> str:
    return sw.python("import app; print(app.__version__)", sw.project / name)


def test_a_cached_wheel_needs_no_network(sw, index, lock):
    assert "without --offline" in sw("sync", lock, "--offline", status=2).stderr
    sw("sync", lock)
    sw("sync", lock, "--env", "second")
    assert len(index.requests) == 1
    assert version_in(sw, "second") == "1.0"


def test_a_cache_on_another_file_system_is_copied_from(sw, lock):
    with small_disk(sw.cache, MIB):
        assert sw("sync", lock, "--link-mode", "hardlink").stderr.count("copying") == 1
        (site_packages(sw.venv) / "app/__init__.py").write_text("__version__ = 'mine'")
        sw("sync", lock, "--env", "second", "--offline")
        sw("cache", "verify", "--dry-run")
    assert (version_in(sw, ".venv"), version_in(sw, "second")) == ("mine", "1.0")


def test_a_cache_that_was_copied_without_its_times_still_serves(sw, lock):
    sw("sync", lock)
    copy = shutil.copytree(sw.cache, sw.project / "copy", copy_function=shutil.copyfile)
    sw("sync", lock, "--env", "second", "--cache-dir", copy, "--offline")
    assert version_in(sw, "second") == "1.0"


def test_a_read_only_cache_serves_what_it_has(sw, index, wheels, lock):
    sw("sync", lock)
    with mounted(sw.cache, "--bind", "-o", "ro", str(sw.cache)):
        sw("sync", lock, "--env", "second")
        sw("install", "app", "--env", "third")
        other = write_lock(sw, index, make_wheel(wheels, "other", "1"))
        assert "Read-only" in sw("sync", other, status=2).stderr
    assert version_in(sw, "second") == "1.0"


@pytest.mark.parametrize(
    ("content", "sizes", "step"),
    [
        (noise(2 * MIB), True, "fetch"),
        (noise(2 * MIB), False, "download"),
        (bytes(2 * MIB), True, "unpack"),
    ],
    ids=["stated", "announced", "unpacked"],
)
def test_a_full_cache_is_noticed_as_early_as_it_can_be(
    sw, index, wheels, lock, content, sizes, step
):
    large = make_wheel(wheels, "app", "2.0", files={"app/data": content})
    with small_disk(sw.cache, MIB):
        sw("sync", lock)
        before = contents(sw.venv)
        error = sw("sync", write_lock(sw, index, large, sizes=sizes), status=2).stderr
    assert f"not enough space to {step}" in error and "cache prune" in error
    assert len(index.requests_for(large.name)) == (0 if step == "fetch" else 1)
    assert contents(sw.venv) == before


def test_pruning_never_breaks_an_environment(sw, index, wheels, lock):
    sw("sync", lock)
    index.add(make_wheel(wheels, "other", "1"))
    sw("install", "other", "--env", "gone")
    shutil.rmtree(sw.project / "gone")
    full = sw("cache", "info", "--json").json
    assert full["wheels"] == 2

    would = sw("cache", "prune", "--dry-run", "--json").json
    assert sw("cache", "info", "--json").json == full
    assert sw("cache", "prune", "--json").json == would
    assert sw("cache", "info", "--json").json["wheels"] == would["wheels"] == 1
    sw("sync", lock, "--env", "second", "--offline")
    sw("cache", "prune", "--all")
    assert sw("cache", "info", "--json").json["bytes"] == 0
    assert version_in(sw, ".venv") == "1.0"


def test_pruning_goes_by_what_environments_use_now(sw, index, wheels):
    def pruned() -> int:
        return sw("cache", "prune", "--json").json["wheels"]

    old, new, other = (make_wheel(wheels, *each) for each in [("a", "1"), ("a", "2"), ("b", "1")])
    sw("sync", write_lock(sw, index, old, other, algorithm="sha512"))
    assert pruned() == 0
    lock = write_lock(sw, index, new, other)
    sw("sync", lock)
    assert pruned() == 1
    sw.venv.rename(sw.project / "moved")
    sw("sync", lock, "--env", "moved")
    assert pruned() == 0
    sw.tool("uv", "pip", "uninstall", "b", "--python", "moved")
    assert pruned() == 1
    sw("sync", write_lock(sw, index, new), "--env", "second", "--offline")


def test_pruning_leaves_what_the_user_had_in_that_folder(sw, lock):
    mine = [sw.write(name, "mine") for name in ("mine/tmp/a", "mine/index/b", "mine/c")]
    sw.write("mine/index/CACHEDIR.TAG", "Signature: 8a477f597d28d172789f06886806bc55\n")
    sw("sync", lock, "--cache-dir", "mine")
    assert "did not create" in sw("cache", "prune", "--all", "--cache-dir", "mine").stderr
    assert all(path.exists() for path in mine)


def test_the_users_own_index_and_uv_folders_keep_their_mode_and_content(sw, index, wheels):
    index.add(make_wheel(wheels, "other", "1"))
    mine = [sw.write(f"mine/{name}/notes", "mine") for name in ("index", "uv")]
    for path in mine:
        path.parent.chmod(0o755)
    sw("install", "other", "--cache-dir", "mine")
    for path in mine:
        assert path.parent.stat().st_mode & 0o777 == 0o755
        assert list(path.parent.iterdir()) == [path]
    private = sw.project / f"mine/user-{os.geteuid()}"
    assert private.stat().st_mode & 0o777 == 0o700 and (private / "uv").is_dir()


def test_pruning_and_a_second_download_wait_for_the_first(sw, index, lock):
    index.fail("stall", times=1)
    with sw.start("sync", lock) as first:
        try:
            assert index.stalled.wait(60)
            second = sw.start("sync", lock, "--env", "second")
            read_until(second, "Waiting for another command that is fetching")
            prune = sw.start("cache", "prune", "--all")
            read_until(prune, "Waiting")
        finally:
            first.kill()
    for process in (second, prune):
        errors = process.communicate()[1]
        assert process.returncode == 0, errors
    assert version_in(sw, "second") == "1.0"


def test_eight_processes_share_one_download(sw, index, wheels):
    made = [make_wheel(wheels, name, "1.0") for name in ("app", "b", "c", "d")]
    lock = write_lock(sw, index, *made)
    processes = [sw.start("sync", lock, "--env", f"env{number}") for number in range(8)]
    errors = [process.communicate()[1] for process in processes]
    assert [process.returncode for process in processes] == [0] * 8, errors
    assert len(index.requests) == len(made)
    assert {len(sw.installed(sw.project / f"env{number}")) for number in range(8)} == {4}


def test_pruning_waits_for_a_command_that_is_resolving(sw, index, wheels):
    index.add(make_wheel(wheels, "app", "1.0"))
    index.fail("stall", "app/", times=1)
    with sw.start("install", "app", "--dry-run", start_new_session=True) as resolving:
        try:
            assert index.stalled.wait(60)
            prune = sw.start("cache", "prune", "--all")
            read_until(prune, "Waiting")
        finally:
            os.killpg(resolving.pid, signal.SIGKILL)
    prune.communicate()
    assert prune.returncode == 0


def test_a_job_under_run_does_not_hold_up_pruning(sw, lock):
    sw("sync", lock)
    assert "Removed 1 wheel" in sw("run", "--", sw.binary, "cache", "prune", "--all").stdout


def test_what_a_check_writes_into_a_new_cache_can_be_pruned(sw, wheels):
    sw("check", make_wheel(wheels, "app", "1", files={"app.so": module("app")}), "--gpu", "none")
    assert (sw.cache / "tmp/CACHEDIR.TAG").exists() and (
        sw.cache / "facts-v1/CACHEDIR.TAG"
    ).exists()


def test_pruning_removes_what_a_killed_build_left(sw, tmp_path):
    sw.write("data/lib/large", "")
    write_manifest(sw, package("data", 'steps = [["cp", "-a", "lib", "${prefix}"]]'))
    killer = Saboteur(tmp_path)("kill-early", sw.cache / "builds-v1/products", 2)
    sw("build", env=killer, status=-signal.SIGKILL)
    assert list(sw.cache.glob("builds-v1/products/**/large"))
    sw("cache", "prune")
    assert not list(sw.cache.rglob("large"))


def test_eight_kinds_of_work_with_pruning_and_repairs_among_them(sw, index, wheels):
    def release(version: str):
        files = {"app/__init__.py": f"__version__ = '{version}'", "app/ext.so": module("ext")}
        return make_wheel(wheels, "app", version, files=files)

    old, new = (write_lock(sw, index, release(v), name=f"pylock.v{v}.toml") for v in "12")
    sw.write("native/data/lib/file", "right")
    steps = 'steps = [["cp", "-a", "lib", "${prefix}"]]'
    sw.write("native/stackwright.toml", package("data", steps))
    sw("sync", old, "--env", "kept")
    before = contents(sw.project / "kept")
    rounds = range(3)
    work = [
        [("sync", old, "--env", "both"), ("sync", new, "--env", "both")] * 2,
        [("sync", new, "--env", "both"), ("sync", old, "--env", "both")] * 2,
        [("sync", old, "--env", f"a{each}") for each in rounds],
        [("sync", new, "--env", f"b{each}") for each in rounds],
        [("install", "app==1", "--env", f"c{each}") for each in rounds],
        [("install", "app", "--env", f"d{each}") for each in rounds],
        [("build", "--prefix", f"out{each}") for each in rounds],
        [("check", path, "--gpu", "none") for path in ("kept", *wheels.iterdir())],
    ]
    upkeep = [("prune", "--all"), ("prune",), ("verify",)]

    def perform(number: int) -> None:
        for command in work[number]:
            sw(*command, cwd=sw.project / "native" if command[0] == "build" else None)
            # Each also asks for the cache to itself, while the others are at their work.
            said = sw("cache", *upkeep[number % len(upkeep)]).stdout
            assert "damaged" not in said

    with ThreadPoolExecutor(len(work)) as pool:
        list(pool.map(perform, range(len(work))))
    assert contents(sw.project / "kept") == before
    assert sw.installed(sw.project / "both") == {"app": version_in(sw, "both")}
    for each in rounds:
        assert [version_in(sw, f"{name}{each}") for name in "abcd"] == ["1", "2", "1", "2"]
        assert (sw.project / f"native/out{each}/lib/file").read_text() == "right"
