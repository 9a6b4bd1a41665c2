"""`tensorrt` becomes the variant of the stack's CUDA line, in a release that everything can use."""

import pytest
from support.sdks import publish_tensorrt, serve, tensorrt_tarball
from support.stacks import NATIVE, publish_onnxruntime, publish_torch, vendor_requests
from support.wheels import make_wheel


@pytest.fixture(autouse=True)
def published(index, wheels):
    publish_torch(index, wheels)
    publish_onnxruntime(index, wheels)
    publish_tensorrt(index, wheels)


def chosen(sw, *arguments) -> dict[str, str]:
    return sw("install", "--dry-run", "--json", *arguments).versions


def variant_of(versions: dict[str, str]) -> str:
    (name, bindings, libs) = sorted(each for each in versions if each.startswith("tensorrt"))
    assert (bindings, libs) == (f"{name}-bindings", f"{name}-libs")
    assert versions[name] == versions[bindings] == versions[libs]
    return f"{name} {versions[name]}"


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("tensorrt --gpu H100", "tensorrt-cu12 11.4.0.106"),
        ("tensorrt --gpu H100 --driver 580", "tensorrt-cu13 11.4.0.106"),
        ("tensorrt --gpu T4 --driver 470", "tensorrt-cu11 10.13.0.35"),
        ("tensorrt --gpu V100 --gpu H100 --driver 580", "tensorrt-cu12 10.4.0"),
        ("tensorrt-cu11 --gpu V100", "tensorrt-cu11 10.4.0"),
        ("tensorrt torch==2.8.0 --gpu H100 --driver 580", "tensorrt-cu12 11.4.0.106"),
        ("tensorrt onnxruntime-gpu --gpu H100 --driver 580", "tensorrt-cu13 10.16.1.11"),
    ],
)
def test_the_variant_and_release_follow_the_stack(sw, index, arguments, expected):
    assert variant_of(chosen(sw, *arguments.split())) == expected
    assert not [each for each in index.requests if "_libs-" in each.path and "gz" in each.path]


def test_a_pin_takes_the_stack_to_a_line_that_has_it(sw):
    versions = chosen(sw, "tensorrt==10.5.0", "torch", "--gpu", "H100", "--driver", "580")
    assert (variant_of(versions), versions["torch"]) == ("tensorrt-cu12 10.5.0", "2.10.0")


def test_a_package_that_needs_it_narrows_the_choice_and_brings_no_other_variant(sw, index, wheels):
    index.add(make_wheel(wheels, "compiler", "1.0", ["tensorrt>=10.5,<10.6"]))
    assert variant_of(chosen(sw, "compiler", "tensorrt", "--gpu", "H100")) == "tensorrt-cu12 10.5.0"


def test_onnxruntime_goes_back_to_a_release_that_loads_the_one_asked_for(sw, index, wheels):
    index.add(
        make_wheel(wheels, "onnxruntime-gpu", "1.14.1", tag=NATIVE),
        make_wheel(wheels, "tensorrt", "8.5.3.1", tag=NATIVE),
    )
    versions = chosen(sw, "tensorrt==8.5.3", "onnxruntime-gpu", "--gpu", "T4")
    assert versions == {"onnxruntime-gpu": "1.14.1", "tensorrt": "8.5.3.1"}


@pytest.mark.parametrize(
    ("arguments", "status", "said"),
    [
        ("tensorrt>=10.5 --gpu V100", 1, "has no code for V100"),
        ("tensorrt>=11 onnxruntime-gpu --gpu H100", 1, "needs tensorrt==10.*"),
        ("tensorrt --gpu H100 --no-vendor-indexes", 1, "only the vendor's index has"),
        ("tensorrt", 2, "--gpu NAME"),
    ],
)
def test_what_cannot_work_is_refused_before_the_vendor_is_asked(sw, index, arguments, status, said):
    assert said in sw("install", *arguments.split(), status=status).stderr
    assert not vendor_requests(index) and not sw.venv.exists()


def test_it_imports_stays_through_later_installs_and_moves_on_request(sw, index, wheels):
    sw("install", "tensorrt<11", "--gpu", "H100")
    assert sw.python("import tensorrt as t; print(t.__version__, t.cuda)") == "10.16.1.11 12"
    index.add(make_wheel(wheels, "other", "1.0"))
    assert [each["name"] for each in sw("install", "other", "--json").json["added"]] == ["other"]
    assert not sw("install", "tensorrt", "--json").json["added"]
    sw("install", "--upgrade", "tensorrt")
    assert variant_of(sw.installed()) == "tensorrt-cu12 11.4.0.106"


def test_lock_why_compat_and_offline(sw, index):
    sw.write("stackwright.toml", 'requires = ["tensorrt"]')
    sw("fetch", "--gpu", "V100")
    assert sw.read_lock()["tool"]["stackwright"]["requests"] == ["tensorrt"]
    why = sw("why", "tensorrt", "--json").json
    assert (why["name"], why["version"]) == ("tensorrt-cu12", "10.4.0")
    assert all("V100" in each["reason"] for each in why["rejected"]) and why["rejected"]
    fitting = sw("compat", "tensorrt", "--gpu", "V100", "--json").json
    assert [(each["version"], each["cuda"]) for each in fitting] == [
        ("10.4.0", "12"),
        ("10.4.0", "11"),
    ]
    index.close()
    sw("sync", "--offline")
    assert variant_of(sw.installed()) == "tensorrt-cu12 10.4.0"


def test_the_wheels_and_the_sdk_are_of_one_release(sw, index, tmp_path):
    mirror = tmp_path / "mirror"
    tensorrt_tarball(mirror / "trt-10.16.1.11-cuda12.9.tgz", "10.16.1.11")
    sw.write(
        "stackwright.toml",
        f'requires = ["tensorrt"]\n[packages.tensorrt-sdk]\nmirror = "{serve(index, mirror)}"\n'
        'files = ["trt-10.16.1.11-cuda12.9.tgz"]\n',
    )
    versions = sw("sync", "--gpu", "H100", "--driver", "580", "--json").versions
    assert versions["tensorrt-sdk"] == versions["tensorrt-cu12"] == "10.16.1.11"


def test_it_follows_the_stack_when_only_another_package_needs_it(sw, index, wheels):
    index.add(make_wheel(wheels, "compiler", "1.0", ["tensorrt"]))
    assert variant_of(chosen(sw, "compiler", "--gpu", "V100")) == "tensorrt-cu12 10.4.0"
