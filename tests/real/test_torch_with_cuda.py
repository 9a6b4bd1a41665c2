"""Real torch 2.6.0 with CUDA, and torchvision and torchaudio against it. It needs Debian 13.

Only `scripts/test --real -m hours` runs it, and it installs the Debian packages below, for which
apt's sources have to list contrib and non-free. With STACKWRIGHT_TEST_FOLDER set it works in that
folder, so that an interrupted run can be resumed.
"""

import json
import os
import platform
from pathlib import Path

import pytest
from support.building import states
from support.debian import unpacked_packages, upstream_sources
from support.debian_torch import SWITCHED_OFF, assert_companions_work, debian_torch
from support.real_stacks import Stack

# Debian's archive of the source has no submodules, so the system's libraries stand in for them.
LIBRARIES = "cpp-httplib cpuinfo cutlass eigen3 flatbuffers fmt fp16 fxdiv onnx protobuf protoc"
LIBRARIES += " psimd pthreadpool sleef"
SYSTEM_PACKAGES = [f"lib{name}-dev" for name in LIBRARIES.split()]
SYSTEM_PACKAGES += ["flatbuffers-compiler-dev", "nlohmann-json3-dev", "protobuf-compiler"]
SYSTEM_PACKAGES += ["pybind11-dev", "python3-dev", "g++-13"]

# The first overrides the version, and the second asks for a library that CUDA 12.9 has dropped.
UNWANTED = ("2000-version.patch", "2300-torch-cuda-no-use-nvtx3.patch")

MANIFEST = """
requires = ["torch==2.6.0", "torchvision==0.21.0", "torchaudio==2.6.0"]

[packages.torch]
source = {{ path = "{torch}" }}
patches = {patches}
system-packages = {{ apt = {system_packages} }}
before = [
    ["cp", "-r", "{debian}", "."],
    [
        "sed", "-i", "s#CUDNN_FRONTEND_INCLUDE_DIR /usr#CUDNN_FRONTEND_INCLUDE_DIR {frontend}#",
        "cmake/Dependencies.cmake",
    ],
    [
        "flatc", "--cpp", "--gen-mutable", "--scoped-enums", "-o", "torch/csrc/jit/serialization",
        "torch/csrc/jit/serialization/mobile_bytecode.fbs",
    ],
    # ptxas 12.4 crashes on this optional kernel at -O0.
    [
        "sed", "-i", "/^#define BUILD_ROWWISE_FP8_KERNEL/d",
        "aten/src/ATen/native/cuda/RowwiseScaledMM.cu",
    ],
    # This and the flags shorten the build, and make a slow torch.
    ["sed", "-i", "-E", "s/CXX_AVX(2|512)_FOUND/FALSE/", "cmake/Codegen.cmake"],
]
cxxflags = ["-O0"]
nvcc-flags = ["-Xcicc", "-O1", "-Xptxas", "-O0"]

[packages.torch.options]
USE_SYSTEM_LIBS = true
ONNX_NAMESPACE = "onnx"
USE_PRECOMPILED_HEADERS = true
USE_DISTRIBUTED = false
BUILD_FUNCTORCH = false
{switched_off}

[packages.torchvision]
source = {{ path = "{vision}" }}
cxxflags = ["-O0"]

[packages.torchaudio]
source = {{ path = "{audio}" }}
cxxflags = ["-O0"]
"""

USE_TORCH = """
import torch
print(torch.__version__, torch._C._GLIBCXX_USE_CXX11_ABI, torch._C._cuda_getArchFlags())
print(torch.linalg.solve(torch.tensor([[2., 1.], [1., 3.]]), torch.tensor([4., 7.])).tolist())
"""


def write_project(folder: Path) -> None:
    torch = debian_torch(folder / "debian")
    sources = upstream_sources(folder / "debian", "pytorch-vision", "pytorch-audio", suite="trixie")
    manifest = MANIFEST.format(
        torch=torch.source,
        debian=torch.packaging,
        patches=json.dumps([each for each in torch.patches if Path(each).name not in UNWANTED]),
        system_packages=json.dumps(SYSTEM_PACKAGES),
        # Installing it would bring Debian's whole CUDA toolkit.
        frontend=unpacked_packages(folder / "frontend", "libcudnn-frontend-dev", suite="trixie"),
        switched_off=SWITCHED_OFF,
        vision=sources["pytorch-vision"],
        audio=sources["pytorch-audio"],
    )
    (folder / "stackwright.toml").write_text(manifest)


@pytest.mark.hours
def test_torch_and_its_companions_are_built_once_for_an_h100(binary, tmp_path):
    if platform.freedesktop_os_release().get("VERSION_CODENAME") != "trixie":
        pytest.skip("needs Debian 13")
    stack = Stack(binary, Path(os.environ.get("STACKWRIGHT_TEST_FOLDER", tmp_path)))
    stack.sw.time_limit = 8 * 3600
    write_project(stack.folder)
    sync = ("sync", "--from", "torch=src_cxx11_abi", "--gpu", "H100", "--no-vendor-indexes")
    sync += ("--python", "/usr/bin/python3", "--json")

    stack.sw(*sync, "--env", stack.root, "--system-packages")

    assert stack.sw.python(USE_TORCH, stack.root).splitlines() == ["2.6.0 True sm_90", "[1.0, 2.0]"]
    assert_companions_work(stack.sw, stack.root)
    assert stack.is_healthy("H100", "570", "torch")
    assert "gpu-arch torch" in stack.errors("--gpu", "A100", "--driver", "570")
    assert states(stack.sw(*sync, "--env", "second")) == dict.fromkeys(
        ("torch", "torchaudio", "torchvision"), "cached"
    )
