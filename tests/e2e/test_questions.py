"""why and compat."""

import pytest
from support.stacks import NATIVE, publish_torch, vendor_requests
from support.wheels import make_wheel

OWN = "--no-vendor-indexes"


@pytest.fixture(autouse=True)
def frameworks(index, wheels):
    publish_torch(index, wheels)


def versions(result):
    return [each["version"] for each in result.json]


def test_compat_lists_what_fits_newest_first(sw):
    assert versions(sw("compat", "torch", "--gpu", "V100", OWN, "--json")) == [
        "2.10.0",
        "2.8.0",
        "2.5.1",
        "2.1.1",
    ]
    result = sw("compat", "torchvision", "--gpu", "5090", "--driver", "570", OWN, "--json")
    assert versions(result) == ["0.25.0", "0.23.0"]


def test_compat_names_vendor_builds_without_contacting_the_vendor(sw, index):
    newest = sw("compat", "torch", "--gpu", "V100", "--json").json[0]
    assert (newest["version"], newest["variant"], newest["from"]) == ("2.11.0", "cu126", "vendor")
    assert vendor_requests(index) == []


def test_compat_leaves_out_what_cannot_be_installed(sw, index, wheels):
    index.add(make_wheel(wheels, "lib", "1"), make_wheel(wheels, "lib", "5rc1"))
    index.add(make_wheel(wheels, "lib", "2"), yanked=True)
    index.add(make_wheel(wheels, "lib", "3", requires_python=">=4"))
    index.add(make_wheel(wheels, "lib", "4", tag="py3-none-win_amd64"))
    assert versions(sw("compat", "lib", "--json")) == ["1"]


def test_compat_says_why_nothing_fits(sw):
    assert "no code for Tesla K10" in sw("compat", "torch", "--gpu", "K10", status=1).stderr
    assert "no index has" in sw("compat", "nosuch", status=1).stderr
    sw("compat", "torch", status=2)


def test_why_explains_an_environment_a_lock_and_a_mere_target(sw):
    reason = "2.11.0: has no code for V100 (sm_70)"
    target = ["--gpu", "V100", "--driver", "580", OWN]
    assert reason in sw("why", "torch", *target).stdout
    sw("install", "torch", *target, "--no-check")
    assert sw("why", "torch").stdout.startswith("torch 2.10.0 [.venv]\n  you asked for torch\n")
    assert reason in sw("why", "torch").stdout
    sw.write("stackwright.toml", 'requires = ["torch<2.9"]')
    sw("lock", *target)
    assert "2.11.0, 2.10.0: is outside your request, torch<2.9" in sw("why", "torch").stdout


def test_why_names_the_package_that_holds_another_back(sw, index, wheels):
    index.add(make_wheel(wheels, "app", "1", ["lib<2"], tag=NATIVE))
    index.add(*(make_wheel(wheels, "lib", version) for version in "12"))
    sw("install", "app")
    index.add(make_wheel(wheels, "lib", "1.5"))
    assert sw("why", "lib", "--json").json["rejected"] == [
        {"version": "2", "reason": "is ruled out by app 1, which needs lib<2"},
        {"version": "1.5", "reason": "is held back by the existing pins; --upgrade lets them move"},
    ]
    assert "did you mean `lib`?" in sw("why", "lob", status=2).stderr


def test_why_falls_back_on_the_record_when_the_index_is_gone(sw, index):
    sw("install", "torch", "--gpu", "V100", OWN, "--no-check")
    index.close()
    result = sw("why", "torch")
    assert "has no code for V100" in result.stdout and "only what was recorded" in result.stderr


def test_why_says_so_when_another_installer_chose(sw):
    sw.tool("uv", "venv")
    sw.tool("uv", "pip", "install", "torchvision==0.20.1")
    assert sw("why", "torch", "--json").json["wanted_because"] == [
        "uv installed it, and it is kept unless you name it in `install`",
        "torchvision 0.20.1 needs torch==2.5.1",
    ]
