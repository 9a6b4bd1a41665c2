"""How often a command runs uv and asks the index."""

import pytest
from support.wheels import make_wheel
from support.work_counter import Work


@pytest.fixture(autouse=True)
def project(sw, index, wheels):
    index.add(make_wheel(wheels, "app", "1", ["lib"]), make_wheel(wheels, "lib", "1"))
    sw.write("stackwright.toml", 'requires = ["app"]')


def test_only_the_first_sync_runs_uv_or_asks_the_index(work_of):
    first = work_of("sync")
    assert first.uv_runs > 0 and first.index_requests > 0
    assert work_of("sync") == Work()
    assert work_of("lock") == Work()
    assert work_of("check") == Work()
    assert work_of("sync", "--env", "second") == Work()


def test_a_lock_is_installed_with_one_request_for_each_wheel(sw, work_of):
    sw("lock")
    assert work_of("sync", "--cache-dir", "empty") == Work(index_requests=2)


def test_a_repeated_install_neither_runs_uv_nor_asks_the_index(sw, work_of):
    assert work_of("install", "app", "lib>=1").uv_runs > 0
    assert work_of("install", "lib>=1", "app") == Work()
    assert work_of("install", "app") == Work()


def test_the_order_in_which_requests_were_recorded_does_not_count(sw, work_of):
    sw("install", "lib", "--no-deps")
    sw("install", "app", "--no-deps")
    assert work_of("install", "app", "lib") == Work()


@pytest.mark.parametrize(
    ("first", "second", "versions"),
    [
        (["app", "--no-deps"], ["app"], ["app-1", "lib-2"]),
        (["app"], ["app", "-c", "old.txt"], ["app-1", "lib-1"]),
        (["lib", "-c", "old.txt"], ["lib", "--upgrade"], ["lib-2"]),
        (["lib[more]", "--no-deps"], ["lib[more]"], ["app-1", "lib-2"]),
    ],
)
def test_a_repeated_request_is_resolved_if_the_answer_may_differ(
    sw, index, wheels, first, second, versions
):
    index.add(make_wheel(wheels, "lib", "2", extras={"more": ["app"]}))
    sw.write("old.txt", "lib<2")
    sw("install", *first)
    sw("install", *second)
    assert sorted(each.stem for each in sw.venv.rglob("*.dist-info")) == versions
