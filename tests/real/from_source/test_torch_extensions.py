"""Real extensions against real prebuilt torch."""

import pytest
from support.building import gpu_code, package, states, write_manifest
from support.debian import upstream_sources
from support.debian_torch import assert_companions_work
from support.torch_extension import USE_TWICE, write_twice

CUDA_12 = ("--gpu", "A100", "--gpu", "H100", "--driver", "570", "--no-vendor-indexes")
OLD_ABI, NEW_ABI = "torch==2.5.1", "torch==2.10.0"


def only_file(venv, pattern):
    (file,) = venv.glob("lib/python*/site-packages/" + pattern)
    return file


def test_a_cuda_extension_is_built_for_the_stacks_cuda_and_just_the_targets_gpus(sw):
    wanted = ("install", "causal-conv1d", NEW_ABI, *CUDA_12, "--json")

    (build,) = sw(*wanted).json["builds"]

    assert build["state"] == "built"
    assert build["ingredients"]["CUDA toolkit"].startswith("nvcc 12.")
    assert gpu_code(sw, only_file(sw.venv, "causal_conv1d_cuda*.so")) == ["sm_80", "sm_90"]
    imports = (
        "import causal_conv1d, causal_conv1d_cuda as ops; print(ops.causal_conv1d_fwd.__name__)"
    )
    assert sw.python(imports) == "causal_conv1d_fwd"

    assert states(sw(*wanted, "--env", "second")) == {"causal-conv1d": "cached"}
    assert sw.python(imports, sw.project / "second") == "causal_conv1d_fwd"

    (other,) = sw("install", "torch==2.9.1", *CUDA_12, "--dry-run", "--json").json["builds"]
    assert other["state"] == "pending"
    assert any(cause.startswith("dependency torch changed") for cause in other["causes"])


def test_an_extension_gets_each_torchs_abi_and_fails_the_check_with_the_other(sw):
    write_twice(sw.project / "twice")
    old, new = sw.project / "old", sw.project / "new"

    # The second is for an older system too, so that a provided C++ runtime meets torch's.
    for venv, torch, glibc in ((old, OLD_ABI, ()), (new, NEW_ABI, ("--glibc", "2.28"))):
        sw("install", "./twice", torch, *CUDA_12, *glibc, "--env", venv)
        assert sw.python(USE_TWICE, venv).splitlines() == ["[2, 4]", "the shape is [3, 4]"]

    modules = [only_file(venv, "twice*.so") for venv in (old, new)]
    swapped = [module.read_bytes() for module in reversed(modules)]
    for venv, module, content in zip((old, new), modules, swapped, strict=True):
        module.unlink()
        module.write_bytes(content)
        findings = sw("check", venv, "--json", status=1).json["findings"]
        assert ("cxx-abi", "twice") in [(each["code"], each["package"]) for each in findings]
        assert sw.tool(venv / "bin/python", "-Bc", USE_TWICE, status=1)


def test_torchvision_is_built_against_the_matching_prebuilt_torch(sw):
    source = upstream_sources(sw.project / "debian", "pytorch-vision")["pytorch-vision"]
    write_manifest(
        sw,
        'requires = ["torch==1.13.1", "torchvision==0.14.1"]',
        package("torchvision", source=f'path = "{source}"'),
    )

    result = sw("sync", "--gpu", "none", "--no-vendor-indexes", "--json")

    assert states(result) == {"torchvision": "built"}
    nms = """import torch, torchvision
boxes = torch.tensor([[0., 0., 10., 10.], [1., 1., 11., 11.], [20., 20., 30., 30.]])
print(torchvision.__version__, torchvision.ops.nms(boxes, torch.tensor([.8, .9, .7]), .5).tolist())
"""
    assert sw.python(nms) == "0.14.1 [1, 2]"


def test_torchvision_and_torchaudio_are_built_with_cuda(sw):
    sources = upstream_sources(
        sw.project / "debian", "pytorch-vision", "pytorch-audio", suite="trixie"
    )
    write_manifest(
        sw,
        'requires = ["torch==2.6.0", "torchvision==0.21.0", "torchaudio==2.6.0"]',
        package("torchvision", source=f'path = "{sources["pytorch-vision"]}"'),
        package("torchaudio", source=f'path = "{sources["pytorch-audio"]}"'),
    )
    sync = ("sync", "--gpu", "H100", "--no-vendor-indexes", "--json")

    assert set(states(sw(*sync)).values()) == {"built"}

    assert_companions_work(sw, sw.venv)
    assert states(sw(*sync, "--env", "second")) == {"torchaudio": "cached", "torchvision": "cached"}


@pytest.mark.parametrize(
    ("name", "switches"),
    [
        ("flash-attn", {"FLASH_ATTENTION_FORCE_BUILD": "TRUE", "FLASH_ATTN_CUDA_ARCHS": "80;90"}),
        ("mamba-ssm", {"MAMBA_FORCE_BUILD": "TRUE"}),
        ("torch-scatter", {"FORCE_ONLY_CUDA": "1"}),
        ("xformers", {"XFORMERS_BUILD_TYPE": "Release", "TORCH_CUDA_ARCH_LIST": "8.0;9.0"}),
    ],
)
def test_a_recipe_sets_the_switches_that_the_real_setup_script_reads(sw, name, switches):
    wanted = (name, NEW_ABI, "--from", f"{name}=source", *CUDA_12)

    (build,) = sw("install", *wanted, "--dry-run", "--json").json["builds"]

    assert switches.items() <= build["environment"].items()
    scripts = [path.read_text() for path in sw.cache.glob("builds-v1/sources/*/files/setup.py")]
    assert any(all(switch in script for switch in switches) for script in scripts)
