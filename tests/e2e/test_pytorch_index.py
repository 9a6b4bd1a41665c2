"""PyTorch's index as it is for aarch64, and with its files on a second host."""

import pytest
from support.stacks import publish_arm_torch, publish_arm_vendor_build, vendor_requests

BUILDS = [("2.5.1", "cu124"), ("2.8.0", "cu129"), ("2.10.0", "cu128"), ("2.11.0", "cu129")]


@pytest.fixture(autouse=True)
def frameworks(index, wheels):
    publish_arm_torch(index, wheels)
    for torch, variant in BUILDS:
        publish_arm_vendor_build(index, wheels, torch, variant)
        index.file_origins[f"whl/{variant}"] = f"http://localhost:{index.port}"


@pytest.fixture
def lock(sw):
    """Gives the version of each of PyTorch's packages, and the folder of its wheel."""

    def run(requires, *options):
        sw.write("stackwright.toml", f"requires = {requires!r}")
        sw("lock", "--arch", "aarch64", "--glibc", "2.35", "--gpu", "H100", *options)
        packages = sw.read_lock()["packages"]
        assert all(each["wheels"][0]["hashes"]["sha256"] for each in packages)
        return [
            (each["version"], each["wheels"][0]["url"].split("/")[-2])
            for each in packages
            if each["name"].startswith("torch")
        ]

    return run


@pytest.mark.parametrize(
    ("torch", "driver", "stack"),
    [
        ("torch", "580", [("2.11.0", "simple"), ("0.26.0", "simple")]),
        ("torch", "570", [("2.11.0+cu129", "cu129"), ("0.26.0+cu129", "cu129")]),
        ("torch==2.10.0", "570", [("2.10.0+cu128", "cu128"), ("0.25.0+cu128", "cu128")]),
        ("torch==2.8.0", "580", [("2.8.0+cu129", "cu129"), ("0.23.0", "cu129")]),
    ],
)
def test_the_family_comes_from_one_folder(lock, torch, driver, stack):
    assert lock([torch, "torchvision"], "--driver", driver) == stack


@pytest.mark.parametrize("option", ["--index-url", "--extra-index-url"])
@pytest.mark.parametrize(
    ("variant", "torch", "vision"),
    [("cu124", "2.5.1", "0.20.1"), ("cu129", "2.8.0+cu129", "0.23.0")],
)
def test_wheels_with_no_suffix_count_as_their_folders_variant(
    lock, index, option, variant, torch, vision
):
    options = (option, index.index_url(f"whl/{variant}"), "--no-vendor-indexes")
    stack = lock(["torch<2.9", "torchvision"], "--driver", "570", *options)
    assert stack == [(torch, variant), (vision, variant)]


def test_the_usual_wheel_of_the_same_name_is_for_the_cpu(sw, index):
    sw.write("stackwright.toml", 'requires = ["torch==2.5.1"]')
    error = sw("lock", "--arch", "aarch64", "--glibc", "2.35", "--gpu", "H100", status=1).stderr
    assert "CPU" in error and vendor_requests(index) == []


def test_a_wheel_that_is_listed_without_a_hash_is_locked_with_one(lock, index):
    index.hashes = None
    assert lock(["torch==2.8.0", "torchvision"], "--driver", "580")[1] == ("0.23.0", "cu129")


def test_a_wheel_with_no_suffix_stays_on_the_vendors_index(lock):
    first = lock(["torch==2.8.0", "torchvision"], "--driver", "580")
    assert lock(["torch<2.9", "torchvision"], "--driver", "580") == first


def test_a_vendor_out_of_reach_is_named_with_the_host_of_its_files(sw, index):
    vendor = f'index = "{index.url}/whl/{{variant}}"\nfile-hosts = ["localhost"]'
    sw.write("hosts.toml", f"[vendors.pytorch]\n{vendor}")
    sw.write("stackwright.toml", 'requires = ["torch==2.8.0"]')
    index.fail("status", "/whl/cu129/torch/", status=403)
    target = ("--arch", "aarch64", "--glibc", "2.35", "--gpu", "H100")
    error = sw("lock", *target, "--catalog", "hosts.toml", status=2).stderr
    assert "allow connections to 127.0.0.1 and localhost" in error
