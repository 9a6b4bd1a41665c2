"""Choosing and installing real stacks from the user's own index."""

import sys
from pathlib import Path

import pytest
from support.installing import own_part
from support.program import snapshot
from support.real_stacks import real_stack

ROOT = Path(__file__).parents[2]
OWN = "--no-vendor-indexes"


@pytest.fixture
def stack(binary):
    with real_stack(binary) as stack:
        yield stack


@pytest.fixture
def sw(stack):
    return stack.sw


def test_a_v100_gets_the_newest_torch_that_has_code_for_it(sw):
    result = sw("install", "torch", "--gpu", "V100", "--driver", "580", OWN, "--json")
    assert result.json["check"]["verdict"] == "ok"
    assert "'sm_70'" in sw.python("import torch; print(torch._C._cuda_getArchFlags().split())")
    rejected = sw("why", "torch", "--json").json["rejected"]
    assert rejected and all("no code for V100" in each["reason"] for each in rejected)


def test_an_h100_on_driver_570_gets_cuda_12(sw):
    result = sw("install", "torch", "--gpu", "H100", "--driver", "570", OWN, "--dry-run", "--json")
    assert result.json["cuda"] == 12
    assert "nvidia-cuda-runtime-cu12" in result.versions


def test_an_old_torch_for_an_rtx_5090_fails_before_any_download(sw):
    error = sw("install", "torch==2.5.1", "--gpu", "RTX 5090", OWN, status=1).stderr
    assert "the first release that works is torch 2.8.0" in error
    assert sw("cache", "info", "--json").json["bytes"] < 20 << 20


def test_frameworks_share_one_cuda_and_one_cudnn(sw):
    requests = ["torch", "onnxruntime-gpu", "transformers"]
    result = sw("install", *requests, "--gpu", "A100", "--driver", "570", OWN, "--json")
    assert {row["cuda"] for row in result.json["check"]["gpu_code"]} == {12}
    assert [name for name in result.versions if "cudnn" in name] == ["nvidia-cudnn-cu12"]
    provider = next(sw.venv.rglob("libonnxruntime_providers_cuda.so"))
    needed = sw.tool("readelf", "--dynamic", provider).stdout
    assert "libcudart.so.12" in needed and "libcudnn.so.9" in needed
    assert (
        sw.python("import torch, onnxruntime, transformers; print(torch.version.cuda)")[:2] == "12"
    )


def test_the_order_of_torch_and_vllm_does_not_matter(sw):
    locks = []
    for requires in ('["torch", "vllm"]', '["vllm", "torch"]'):
        sw.write("stackwright.toml", f"requires = {requires}")
        sw("lock", "--gpu", "A100", "--driver", "570", OWN, "--upgrade")
        locks.append((sw.project / "pylock.toml").read_text())
    assert locks[0] == locks[1]
    newest_that_fits = sw("compat", "vllm", "--gpu", "A100", "--driver", "570", OWN, "--json").json[
        0
    ]
    assert sw.locked()["vllm"] == newest_that_fits["version"]
    sw("install", "vllm", "--gpu", "K80", OWN, "--dry-run", status=1)


def package_files(venv: Path) -> dict:
    """A program in bin/ counts by its name alone, since the standard leaves its text open."""
    return {path: path.startswith("bin/") or content for path, content in own_part(venv).items()}


def test_torch_and_torchvision_for_an_a100_and_the_same_from_uv(stack, sw):
    target = ["--gpu", "A100", "--driver", "535.183.01"]
    sw("init", "torch==2.5.1", "torchvision", *target)
    sw("sync")
    nms = "torchvision.ops.nms(torch.tensor([[0., 0, 2, 2]] * 2), torch.tensor([.1, .9]), .5)"
    assert sw.python(f"import torch, torchvision; print({nms}.tolist())") == "[1]"

    before = snapshot(sw.venv)
    assert "Nothing to change" in sw("sync", "--offline", env={"STACKWRIGHT_UV": "/absent"}).stderr
    assert snapshot(sw.venv) == before

    stack.uv("-r", "pylock.toml")
    assert package_files(stack.root) == package_files(sw.venv)

    sw.write("requirements.in", "torch==2.5.1\ntorchvision")
    sw.tool("uv", "pip", "compile", "requirements.in", "-o", "pylock.uv.toml")
    sw("sync", "pylock.uv.toml", "--env", "from-uv", *target)
    assert package_files(sw.project / "from-uv") == package_files(sw.venv)


@pytest.mark.parametrize("source", [ROOT, f"git+file://{ROOT}"], ids=["folder", "git"])
def test_pip_installs_a_program_that_works_outside_the_checkout(stack, sw, source):
    sw.tool(sys.executable, "-m", "venv", "tool")
    sw.tool(sw.project / "tool/bin/pip", "install", source)
    program = sw.project / "tool/bin/stackwright"
    bare = {"PATH": "/usr/bin:/bin", "STACKWRIGHT_UV": None}
    flags = ["--gpu", "A100", "--driver", "535.183.01"]
    sw.tool(program, "install", "torch==2.5.1", "torchvision", *flags, env=bare)
    assert sw.python("import torch, torchvision; print(torchvision.__version__)") == "0.20.1+cu124"
