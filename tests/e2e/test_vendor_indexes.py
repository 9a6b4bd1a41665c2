"""Vendors' indexes, on a loopback server that is laid out like them."""

import pytest
from support.index_server import IndexServer
from support.stacks import NATIVE, publish_torch, publish_vendor_build, vendor_requests
from support.wheels import make_wheel


@pytest.fixture(autouse=True)
def frameworks(index, wheels):
    publish_torch(index, wheels)
    for torch, variant in [("2.11.0", "cu126"), ("2.11.0", "cpu"), ("2.5.1", "cu118")]:
        publish_vendor_build(index, wheels, torch, variant)


def plan(sw, line, status=0):
    return sw("install", *line.split(), "--dry-run", "--json", status=status)


@pytest.mark.parametrize(
    "line", ["torch --gpu H100 --driver 580", "torch==2.5.1 torchvision --gpu A100 --driver 535"]
)
def test_no_vendor_is_contacted_when_the_own_index_has_the_build(sw, index, line):
    assert "+" not in plan(sw, line).versions["torch"]
    assert vendor_requests(index) == []


def test_the_family_comes_from_one_variant_and_nothing_else_from_the_vendor(sw, index, wheels):
    impostor = make_wheel(wheels / "vendor", "nvidia-cudnn-cu12", "9.10.2.21", tag=NATIVE)
    index.add(impostor, make_wheel(wheels, "numpy", "99"), index="whl/cu126")
    index.add(make_wheel(wheels, "numpy", "2.0"))
    sw("install", "torchvision", "numpy", "--gpu", "V100", "--driver", "580", "--no-check")
    assert sw.installed() == {
        "torch": "2.11.0+cu126",
        "torchvision": "0.26.0+cu126",
        "numpy": "2.0",
        "nvidia-cuda-runtime-cu12": "12.6.77",
        "nvidia-cudnn-cu12": "9.10.2.21",
    }
    assert all("torch" in path for path in vendor_requests(index))


def test_a_cpu_target_gets_the_cpu_build(sw):
    versions = plan(sw, "torchvision --gpu none").versions
    assert versions == {"torch": "2.11.0+cpu", "torchvision": "0.26.0+cpu"}


def test_without_vendors_a_cpu_target_gets_the_default_build_and_is_told(sw):
    result = plan(sw, "torch --gpu none --no-vendor-indexes")
    assert result.versions["torch"] == "2.11.0"
    assert "is a CUDA build" in result.stderr


def test_an_old_driver_gets_the_cuda_11_build_of_a_pin(sw):
    assert plan(sw, "torch==2.5.1 --gpu A100 --driver 470").versions["torch"] == "2.5.1+cu118"


def test_a_variant_can_be_asked_for(sw):
    versions = plan(sw, "torch==2.5.1+cu118 torchvision --gpu A100 --driver 580").versions
    assert (versions["torch"], versions["torchvision"]) == ("2.5.1+cu118", "0.20.1+cu118")


def test_a_variant_that_the_vendor_lacks_is_passed_over_aloud(sw, index):
    index.fail("status", "/whl/cu128/torch/", status=403)
    result = plan(sw, "torch --gpu H100 --driver 570")
    assert result.versions["torch"] == "2.11.0+cu126"
    assert "the vendor has no torch 2.11.0+cu128" in result.stderr


@pytest.mark.parametrize("status", [403, 503])
def test_a_vendor_that_refuses_everything_stops_the_run(sw, index, status):
    index.fail("status", "/whl/cu126/torch/", status=status)
    assert "--no-vendor-indexes" in plan(sw, "torch --gpu V100", status=2).stderr


def test_a_vendor_out_of_reach_stops_the_run(sw):
    with IndexServer() as gone:
        sw.write("gone.toml", f'vendors.pytorch.index = "{gone.url}/{{variant}}"')
    error = plan(sw, "torch --gpu V100 --catalog gone.toml", status=2).stderr
    assert "cannot be reached" in error and "--no-vendor-indexes" in error


def test_a_conflict_names_a_vendors_build_without_contacting_it(sw, index):
    assert "2.11.0+cu126" in plan(sw, "torch==2.11 --gpu V100 --no-vendor-indexes", 1).stderr
    assert "2.8.0" in plan(sw, "torch==2.5.1 --gpu 5090", status=1).stderr
    assert vendor_requests(index) == []


@pytest.mark.parametrize(("gpu", "torch"), [("V100", "2.10.0"), ("none", "2.11.0")])
def test_a_compiled_dependent_keeps_the_build_that_it_was_made_for(sw, index, wheels, gpu, torch):
    for version, pin in [("1", "2.10.0"), ("2", "2.11.0")]:
        index.add(make_wheel(wheels, "kernels", version, [f"torch=={pin}"], tag=NATIVE))
    assert plan(sw, f"kernels --gpu {gpu}").versions["torch"] == torch
    assert vendor_requests(index) == []


def test_a_variant_on_the_own_index_needs_no_vendor(sw, index, wheels):
    index.add(*wheels.glob("*+cu126*"), *wheels.glob("*+cpu*"))
    assert plan(sw, "torchvision --gpu V100").versions["torchvision"] == "0.26.0+cu126"
    assert plan(sw, "torchvision --gpu H100 --driver 580").versions["torchvision"] == "0.26.0"
    assert vendor_requests(index) == []


def test_a_library_that_only_nvidia_serves_comes_from_there(sw, index, wheels):
    index.add(make_wheel(wheels, "app", "1", ["nvidia-rare-cu12==1.0"]))
    index.add(make_wheel(wheels, "nvidia-rare-cu12", "1.0", tag=NATIVE), index="nvidia")
    assert plan(sw, "app").versions == {"app": "1", "nvidia-rare-cu12": "1.0"}
    plan(sw, "app --no-vendor-indexes", status=1)


def test_uv_installs_a_lock_with_a_vendors_build(sw):
    sw.write("stackwright.toml", 'requires = ["torchvision"]\n')
    sw("lock", "--gpu", "V100")
    sw.tool("uv", "venv")
    sw.tool("uv", "pip", "sync", "pylock.toml")
    assert sw.installed() == sw.locked()
    assert sw.locked()["torch"] == "2.11.0+cu126"


def test_a_conflict_between_other_packages_is_not_blamed_on_vendor_indexes(sw, index, wheels):
    index.add(make_wheel(wheels, "app", "1", ["lib>=2"]))
    index.add(make_wheel(wheels, "lib", "1"), make_wheel(wheels, "lib", "2"))
    target = ["--gpu", "H100", "--driver", "580", "--no-vendor-indexes"]
    refusal = sw("install", "torch", "app", "lib==1", *target, status=1).stderr
    assert "lib==2" in refusal and "switched off" not in refusal
