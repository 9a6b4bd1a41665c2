"""How many runs of uv and requests a resolution takes, and that saving them changes no answer."""

from collections import Counter

import pytest
from support.stacks import publish_torch
from support.wheels import make_sdist, make_wheel

TARGET = ("--gpu", "H100", "--no-vendor-indexes")


@pytest.fixture
def lock(sw, work_of):
    def run(requires, *options, status=0):
        sw.write("stackwright.toml", f"requires = {requires!r}")
        return work_of("lock", "--upgrade", *options, status=status)

    return run


def pages_asked(index) -> Counter:
    return Counter(each.path for each in index.requests if each.path.endswith("/"))


def dependencies(sw) -> dict[str, list[str]]:
    packages = sw.read_lock()["packages"]
    return {
        each["name"]: [need["name"] for need in each.get("dependencies", [])] for each in packages
    }


@pytest.mark.parametrize("requires", [["app"], ["lib", "app"], ["app", "lib<2"]])
def test_a_request_with_no_gpu_package_is_one_run(lock, index, wheels, requires):
    index.add(make_wheel(wheels, "app", "1", ["lib"]), make_wheel(wheels, "app", "2", ["lib>=9"]))
    index.add(make_wheel(wheels, "lib", "1"), make_wheel(wheels, "lib", "2"))
    assert lock(requires).uv_runs == 1
    assert pages_asked(index) == {"/simple/app/": 1, "/simple/lib/": 1}


def test_a_package_with_only_an_sdist_needs_no_second_run(sw, lock, index, wheels):
    index.add(make_wheel(wheels, "app", "1", ["old"]), make_sdist(wheels, "old", "1"))
    assert lock(["app"]).uv_runs == 1
    assert sw.locked() == {"app": "1", "old": "1"}


def test_a_pin_whose_wheels_are_for_others_needs_no_second_run(sw, lock, index, wheels):
    index.add(make_wheel(wheels, "old", "1", tag="py2-none-any"), make_sdist(wheels, "old", "1"))
    assert lock(["old==1"]).uv_runs == 1
    assert "sdist" in sw.read_lock()["packages"][0]


def test_a_stack_that_fits_as_requested_is_one_run(sw, lock, index, wheels):
    publish_torch(index, wheels)
    assert lock(["torch", "torchvision"], *TARGET, "--driver", "580").uv_runs == 1
    assert sw.locked()["torch"] == "2.11.0"


def test_a_conflict_with_no_pin_to_loosen_is_one_run(lock, index, wheels):
    index.add(make_wheel(wheels, "app", "1", ["lib>=9"]), make_wheel(wheels, "lib", "1"))
    index.add(make_wheel(wheels, "other", "1"))
    assert lock(["app", "other==1"], status=1).uv_runs == 1


def test_dependencies_are_those_of_the_chosen_releases_and_extras(sw, lock, index, wheels):
    index.add(
        make_wheel(wheels, "app", "1", ["lib[small]", "absent; sys_platform == 'win32'"]),
        make_wheel(wheels, "app", "2", ["lib[large]", "late"]),
        make_wheel(wheels, "late", "1", ["later"]),
        make_wheel(wheels, "later", "1", ["right>=9"]),
        make_wheel(wheels, "lib", "1", extras={"small": ["left"], "large": ["right"]}),
        make_wheel(wheels, "left", "1"),
        make_wheel(wheels, "right", "1"),
    )
    lock(["app", "right"])
    assert dependencies(sw) == {"app": ["lib"], "lib": ["left"], "left": [], "right": []}


@pytest.fixture
def torch_and_more(index, wheels):
    """On driver 570, the second solve is the first to look at torch 2.10 and at `older`."""
    publish_torch(index, wheels)
    index.add(
        make_wheel(wheels, "model", "1", ["torch", "older"]),
        make_wheel(wheels, "model", "2", ["torch>=2.11"]),
        make_wheel(wheels, "older", "1"),
        make_wheel(wheels, "plain", "1"),
    )
    return ["model", "plain"], *TARGET, "--driver", "570"


def test_a_later_solve_does_not_make_do_with_what_is_cached(sw, lock, torch_and_more):
    lock(["torch==2.5.1", "model"], *TARGET)
    lock(*torch_and_more)
    assert sw.locked()["torch"] == "2.10.0"


def test_a_later_solve_sees_a_release_that_is_newer_than_the_cache(
    sw, lock, index, wheels, torch_and_more
):
    lock(*torch_and_more)
    index.add(make_wheel(wheels, "older", "2"))
    lock(*torch_and_more)
    assert sw.locked()["older"] == "2"


def test_with_a_warm_cache_uv_asks_for_each_page_once(lock, index, torch_and_more):
    lock(*torch_and_more)
    index.requests.clear()
    assert lock(*torch_and_more).uv_runs > 1
    asked = pages_asked(index)
    assert asked["/simple/plain/"] == asked["/simple/older/"] == 1
    # We read the pages of the packages that we judge, too.
    assert max(asked.values()) == asked["/simple/torch/"] == 2


def test_a_page_that_an_index_has_dropped_is_not_taken_from_the_cache(
    sw, lock, index, wheels, torch_and_more
):
    index.add(make_wheel(wheels, "plain", "2"), index="extra")
    options = (*torch_and_more, "--extra-index-url", index.index_url("extra"))
    lock(*options)
    assert sw.locked()["plain"] == "2"
    index.indexes["extra"].clear()
    (sw.project / "pylock.toml").unlink()
    lock(*options)
    assert sw.locked()["plain"] == "1"


def test_asking_for_a_newer_release_brings_no_pre_release(sw, lock, index, wheels):
    publish_torch(index, wheels)
    index.add(
        make_wheel(wheels, "model", "1", ["torch"]),
        make_wheel(wheels, "model", "2rc1", ["torch"]),
        make_wheel(wheels, "model", "2", ["torch>=2.11"]),
    )
    lock(["model"], *TARGET, "--driver", "570")
    assert sw.locked()["model"] == "1"


def test_the_pins_of_a_conflict_share_the_pages_that_they_need(sw, lock, index, wheels):
    for version in "12":
        index.add(make_wheel(wheels, "app", version, [f"lib=={version}"]))
        index.add(make_wheel(wheels, "lib", version, ["deep"]))
    index.add(make_wheel(wheels, "deep", "1", ["deeper"]), make_wheel(wheels, "deeper", "1"))
    lock(["app<2"])
    lock(["app"])
    (sw.project / "pylock.toml").unlink()
    index.requests.clear()
    lock(["app>=2", "lib<2"], status=1)
    assert pages_asked(index)["/simple/deeper/"] == 1
