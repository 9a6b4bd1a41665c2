"""The configure step of real torch 2.6.0 with CUDA, judged by its own summary."""

import json
import re

import pytest
from support.building import write_manifest
from support.debian import unpacked_packages
from support.debian_torch import SWITCHED_OFF, debian_torch

# Debian's archive of the source has no submodules, so its libraries stand in for them.
LIBRARIES = "libcpuinfo-dev libcpuinfo0 libeigen3-dev libfmt-dev libfmt9 libfp16-dev libfxdiv-dev"
LIBRARIES += " libonnx-dev libonnx1 libprotobuf-dev libprotobuf32 protobuf-compiler libpsimd-dev"
LIBRARIES += " libpthreadpool-dev libpthreadpool0 libsleef-dev libsleef3 pybind11-dev"
LIBRARIES += " libcpp-httplib-dev libcpp-httplib0.11 libprotobuf-lite32"

MANIFEST = """
python = "3.11"
requires = ["torch==2.6.0"]

[packages.torch]
source = {{ path = "{source}" }}
patches = {patches}
before = [
    ["cp", "-r", "{debian}", "."],
    ["sed", "-i", 's#"/usr/include/#"{libraries}/include/#', "cmake/Dependencies.cmake"],
]
# The backend then stops after CMake's configure step.
config-settings = {{ "--build-option" = "--cmake-only" }}

[packages.torch.options]
USE_SYSTEM_LIBS = true
{switched_off}
"""


@pytest.fixture(scope="module")
def libraries(stack):
    return unpacked_packages(stack.folder / "libraries", *LIBRARIES.split())


@pytest.fixture(scope="module")
def manifest(stack, libraries) -> str:
    torch = debian_torch(stack.folder / "debian")
    return MANIFEST.format(
        source=torch.source,
        debian=torch.packaging,
        libraries=libraries,
        patches=json.dumps(torch.patches),
        switched_off=SWITCHED_OFF,
    )


@pytest.mark.parametrize(("mode", "abi"), [("src_cxx11_abi", "1"), ("src_non_cxx11_abi", "0")])
def test_torch_is_configured_as_asked(sw, manifest, libraries, mode, abi):
    write_manifest(sw, manifest)
    target = ("--gpu", "A100", "--gpu", "H100", "--no-vendor-indexes")

    stopped = sw(
        "build", "--from", f"torch={mode}", *target, env={"CMAKE_PREFIX_PATH": libraries}, status=1
    )

    assert "CMake Error" not in stopped.stderr
    newest = max(sw.cache.glob("builds-v1/logs/torch-*"), key=lambda each: each.stat().st_mtime)
    log = newest.read_text()
    assert "Generating done" in log
    summary = dict(re.findall(r"^-- +(\S.*?) +: +(.*)$", log.partition("* Summary *")[2], re.M))
    assert set(re.findall(r"_GLIBCXX_USE_CXX11_ABI=(\d)", summary["CXX flags"])) == {abi}
    assert re.findall(r"code=(\w+)", summary["CUDA flags"]) == ["sm_80", "sm_90"]
    assert summary["CUDA version"].startswith("12.")
    assert (summary["TORCH_VERSION"], summary["BLAS"]) == ("2.6.0", "open")
    for switch in (
        "USE_CUDA",
        "USE_CUDNN",
        "USE_NCCL",
        "USE_SYSTEM_NCCL",
        "USE_BLAS",
        "USE_LAPACK",
    ):
        assert summary[switch] in ("1", "ON", "TRUE"), switch
