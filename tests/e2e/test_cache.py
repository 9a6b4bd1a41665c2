"""The cache: sharing it, filling it, damaging it and pruning it."""

import shutil

import pytest
from support.installing import (
    MIB,
    contents,
    mounted,
    read_until,
    site_packages,
    small_disk,
    write_lock,
)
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


def test_an_edit_in_one_environment_never_reaches_the_next(sw, lock):
    sw("sync", lock)
    module = site_packages(sw.venv) / "app/__init__.py"
    mode = module.stat().st_mode
    module.chmod(0o644)
    module.write_text(module.read_text().replace("1.0", "6.6"))  # in place, at the same size
    module.chmod(mode)
    sw("sync", lock, "--env", "second")
    assert (version_in(sw, ".venv"), version_in(sw, "second")) == ("6.6", "1.0")


def test_a_cache_that_was_copied_without_its_times_still_serves(sw, lock):
    sw("sync", lock)
    copy = shutil.copytree(sw.cache, sw.project / "copy", copy_function=shutil.copyfile)
    sw("sync", lock, "--env", "second", "--cache-dir", copy, "--offline")
    assert version_in(sw, "second") == "1.0"


def test_a_read_only_cache_serves_what_it_has(sw, index, wheels, lock):
    sw("sync", lock)
    with mounted(sw.cache, "--bind", "-o", "ro", str(sw.cache)):
        assert sw("sync", lock, "--env", "second").stderr.count("copying") == 1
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
    assert sw("cache", "info", "--json").json["wheels"] == 2 - would["wheels"] < 2
    sw("cache", "prune", "--all")
    assert sw("cache", "info", "--json").json["bytes"] == 0
    assert version_in(sw, ".venv") == "1.0"


def test_pruning_leaves_what_the_user_had_in_that_folder(sw, lock):
    mine = [sw.write(name, "mine") for name in ("mine/tmp/a", "mine/index/b", "mine/c")]
    sw("sync", lock, "--cache-dir", "mine")
    assert "so it stays" in sw("cache", "prune", "--all", "--cache-dir", "mine").stderr
    assert all(path.exists() for path in mine)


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
