"""NVIDIA's real files as far as the user's own index has them. Its own hosts are never asked."""

import re
import shutil
import zipfile
from pathlib import Path

import pytest
from support.index_server import IndexServer
from support.native import Report
from support.real_stacks import real_stack
from support.sdks import Link, pack, versioned, write_redist
from support.wheels import make_wheel

PROGRAM = """#include <cudnn.h>
#include <nccl.h>
#include <cstdio>
int main() {
  int nccl = 0;
  ncclGetVersion(&nccl);
  std::printf("%zu %d %d %d", cudnnGetVersion(), CUDNN_VERSION, nccl, NCCL_VERSION_CODE);
}
"""
PROJECT = """cmake_minimum_required(VERSION 3.18)
project(versions CXX)
find_package(CUDNN 9 REQUIRED)
find_package(NCCL 2 REQUIRED)
add_executable(versions main.cpp)
target_link_libraries(versions CUDNN::cudnn NCCL::nccl)
"""


@pytest.fixture
def stack(binary):
    with real_stack(binary) as made:
        yield made


def unpacked(stack, requirement: str, platform: str) -> Path:
    wheel = stack.wheel(requirement, platform)
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(wheel.parent)
    wheel.unlink()
    return wheel.parent


def laid_out(root: Path, version: str, libraries: str = "lib") -> dict:
    members: dict = {f"include/{each.name}": each for each in root.rglob("*.h")}
    for file in root.rglob("lib*.so.*"):
        name, ending = file.name.removeprefix("lib").split(".so.")
        whole = {f"{libraries}/{file.name}": file}
        members.update(whole if "." in ending else versioned(libraries, name, version, file))
    return members


@pytest.mark.skipif(not shutil.which("nvcc"), reason="their headers need those of CUDA")
def test_a_program_finds_cudnn_and_nccl_with_cmake_and_prints_their_versions(stack):
    sw, mirror = stack.sw, stack.folder / "mirror"
    for name, version, label, platform in [
        ("cudnn", "9.13.1.26", "9.13.1", "manylinux_2_27_x86_64"),
        ("nccl", "2.27.7", "2.27.7", "manylinux2014_x86_64"),
    ]:
        members = laid_out(unpacked(stack, f"nvidia-{name}-cu13=={version}", platform), version)
        write_redist(mirror, label, {name: (version, {13: members})}, "zst")
    sw.write(
        "stackwright.toml",
        'requires = ["cudnn-sdk==9.13.1"]\nvendor-indexes = false\n'
        'packages.cudnn-sdk.mirror = "mirror"\n'
        'packages.nccl-sdk.source.path = "mirror/redistrib_2.27.7.json"\n',
    )
    sw("sync", "--gpu", "H100", "--driver", "580", "--prefix", "deps")
    report = Report(sw, "deps")
    assert not report.errors and report.coverage("cudnn-sdk") == ["native"]
    assert "error gpu-arch cudnn-sdk" in Report(sw, "deps", "--gpu", "V100").summary

    sw.write("app/main.cpp", PROGRAM)
    sw.write("app/CMakeLists.txt", PROJECT)
    script = "cmake -S app -B out >&2 && cmake --build out >&2 && out/versions"
    assert (
        sw("run", "--prefix", "deps", "--", "sh", "-c", script).stdout == "91301 91301 22707 22707"
    )

    (nccl,) = mirror.rglob("nccl-*.zst")
    misnamed = nccl.rename(nccl.with_name(nccl.name.replace("cuda13", "cuda12")))
    assert "error sdk-mismatch nccl-sdk" in Report(sw, misnamed).summary


def test_the_libraries_of_tensorrt_8_are_told_from_those_of_another_cuda(stack):
    root = unpacked(stack, "tensorrt==8.5.3.1", "manylinux_2_17_x86_64")
    target = "targets/x86_64-linux-gnu/lib"
    members = {**laid_out(root, "8.5.3", target), "include/NvInfer.h": "", "lib": Link(target)}
    name = "TensorRT-8.5.3.1.Linux.x86_64-gnu.cuda-{}.cudnn8.6.tar.zst"
    file = pack(stack.folder / name.format("11.8"), members, "TensorRT-8.5.3.1")
    stack.sw("install", file, "--gpu", "V100", "--prefix", "deps", "--no-vendor-indexes")
    call = "import ctypes; print(ctypes.CDLL('libnvinfer.so.8').getInferLibVersion())"
    assert stack.sw("run", "--prefix", "deps", "--", "python", "-c", call).stdout == "8503\n"
    misnamed = file.rename(stack.folder / name.format("10.2"))
    assert {each["code"] for each in Report(stack.sw, misnamed).errors} == {"sdk-mismatch"}


def test_tensorrt_resolves_on_the_real_index(stack):
    """The library wheels are on NVIDIA's index alone, so empty ones stand in for them."""
    with IndexServer() as vendor:
        for cuda in (12, 13):
            name = f"tensorrt-cu{cuda}-libs"
            listing = stack.sw.tool(
                "python", "-m", "pip", "index", "versions", name[:-4] + "bindings"
            )
            for version in set(re.findall(r"\d+(?:\.\w+)+", listing.stdout)):
                vendor.add(make_wheel(stack.folder / "wheels", name, version))
        catalog = stack.sw.write(
            "vendors.toml",
            f'vendors.nvidia.index = "{vendor.index_url()}"\n'
            f'vendors.pytorch.index = "{vendor.url}/whl/{{variant}}"\n',
        )

        def install(*arguments) -> dict[str, str]:
            return stack.sw("install", "--catalog", catalog, "--json", *arguments).versions

        modern = ("--gpu", "H100", "--driver", "580", "--dry-run")
        assert int(install("tensorrt", *modern)["tensorrt-cu13"].split(".")[0]) >= 11
        assert install("tensorrt", "onnxruntime-gpu", *modern)["tensorrt-cu13"].startswith("10.")
        assert "tensorrt-cu12" in install("tensorrt", "torch==2.5.1", *modern)
        # Its bindings are real, and find nothing in the stand-in.
        versions = install("tensorrt", "--gpu", "V100", "--no-check", "--env", stack.root)
        assert versions == {f"tensorrt-cu12{end}": "10.4.0" for end in ("", "-libs", "-bindings")}
        assert "tensorrt_bindings" in (stack.site / "tensorrt/__init__.py").read_text()
