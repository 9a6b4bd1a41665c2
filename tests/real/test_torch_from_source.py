"""PyTorch through its recipe. The real one is built only by `scripts/test --real -m hours`.

That installs the Debian packages below. With CCACHE_DIR set, another run can reuse the objects.
"""

import json
import shutil
from pathlib import Path

import pytest
from support.debian import upstream_sources
from support.real_stacks import real_stack

# Debian's archive of the source has no submodules, so the system's libraries stand in for them.
LIBRARIES = "openblas cpuinfo eigen3 fmt fp16 flatbuffers fxdiv onnx protobuf protoc psimd"
LIBRARIES += " pthreadpool sleef xnnpack"
SYSTEM_PACKAGES = [f"lib{name}-dev" for name in LIBRARIES.split()]
SYSTEM_PACKAGES += ["flatbuffers-compiler-dev", "protobuf-compiler", "pybind11-dev", "python3-dev"]
FEATURES = "DISTRIBUTED MKLDNN FBGEMM NNPACK QNNPACK PYTORCH_QNNPACK XNNPACK KINETO ITT NUMA"
SWITCHED_OFF = ["BUILD_CAFFE2", "BUILD_FUNCTORCH", *(f"USE_{name}" for name in FEATURES.split())]

MANIFEST = """
requires = ["torch==1.13.1", "torchvision==0.14.1"]

[packages.torchvision]
source = {{ path = "{vision}" }}

[packages.torch]
from = "src_cxx11_abi"
source = {{ path = "{torch}" }}
patches = ["pytorch-1.13.1-debian.patch"]
system-packages = {{ apt = {system_packages} }}
build-requires = ["cmake==3.25.*"]
before = [[
    "flatc", "--cpp", "--gen-mutable", "--scoped-enums", "-o", "torch/csrc/jit/serialization",
    "torch/csrc/jit/serialization/mobile_bytecode.fbs",
]]

[packages.torch.options]
USE_SYSTEM_LIBS = true
BLAS = "OpenBLAS"
ONNX_NAMESPACE = "onnx"
CMAKE_CXX_FLAGS_RELEASE = "-O1 -DNDEBUG"
{switched_off}
"""

COMPUTE = """
import torch, torchvision
print(torch.__version__, torchvision.__version__, torch._C._GLIBCXX_USE_CXX11_ABI)
print((torch.tensor([[1., 2.], [3., 4.]]) @ torch.tensor([[5., 6.], [7., 8.]])).tolist())
boxes = torch.tensor([[0., 0., 10., 10.], [1., 1., 11., 11.], [20., 20., 30., 30.]])
print(torchvision.ops.nms(boxes, torch.tensor([.8, .9, .7]), .5).tolist())
"""


def write_project(folder: Path) -> None:
    sources = upstream_sources(folder / "debian", "pytorch", "pytorch-vision")
    shutil.copy(Path(__file__).parent / "patches/pytorch-1.13.1-debian.patch", folder)
    manifest = MANIFEST.format(
        torch=sources["pytorch"],
        vision=sources["pytorch-vision"],
        system_packages=json.dumps(SYSTEM_PACKAGES),
        switched_off="\n".join(f"{name} = false" for name in SWITCHED_OFF),
    )
    (folder / "stackwright.toml").write_text(manifest)


@pytest.mark.hours
def test_torch_and_then_torchvision_are_built_once_and_compute(binary):
    with real_stack(binary) as stack:
        stack.sw.time_limit = 4 * 3600
        write_project(stack.folder)
        sync = ("sync", "--gpu", "none", "--python", "/usr/bin/python3", "--json")

        first = stack.sw(*sync, "--env", stack.root, "--system-packages").json
        assert [(each["name"], each["state"]) for each in first["builds"]] == [
            ("torch", "built"),
            ("torchvision", "built"),
        ]
        assert stack.sw.python(COMPUTE, stack.root).splitlines() == [
            "1.13.1 0.14.1 True",
            "[[19.0, 22.0], [43.0, 50.0]]",
            "[1, 2]",
        ]
        assert stack.errors() == []

        assert stack.sw(*sync, "--env", stack.root).json["added"] == []
        elsewhere = stack.sw(*sync, "--env", "second").json
        assert [each["state"] for each in elsewhere["builds"]] == ["cached", "cached"]


SCIKIT_BUILD = """
[build-system]
requires = ["scikit-build-core"]
build-backend = "scikit_build_core.build"

[project]
name = "torch"
version = "2.14.0"
"""
REPORTING_CMAKE = """
cmake_minimum_required(VERSION 3.27)
project(torch CXX)
file(WRITE seen.py "seen = '$ENV{PYTORCH_BUILD_VERSION} $ENV{USE_CUDA} $ENV{BUILD_TEST}'")
add_library(c10 SHARED c10.cpp)
install(TARGETS c10 DESTINATION torch/lib)
install(FILES seen.py DESTINATION torch RENAME __init__.py)
"""


def test_the_recipe_drives_scikit_build_core_on_a_stand_in(binary):
    with real_stack(binary) as stack:
        sw = stack.sw
        sw.write("source/pyproject.toml", SCIKIT_BUILD)
        sw.write("source/CMakeLists.txt", REPORTING_CMAKE)
        sw.write("source/c10.cpp", "int c10() { return 1; }")
        manifest = 'requires = ["torch==2.14.0"]\n[packages.torch]\nsource = { path = "source" }'
        sw.write("stackwright.toml", manifest)

        sw("sync", "--gpu", "none", "--no-vendor-indexes")

        assert sw.python("import torch; print(torch.seen)") == "2.14.0 0 0"
        assert not [name for name in sw.installed() if name.startswith(("nvidia", "triton"))]
