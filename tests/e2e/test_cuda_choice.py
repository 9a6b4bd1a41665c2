"""Which CUDA toolkit a build gets. The toolkits here only report their versions."""

import shutil

import pytest
from support.building import compiled, package, write_library, write_manifest, write_program
from support.sdks import library_members, serve, write_redist

# It compiles nothing, and shows what a build sees of the toolkit.
MAKEFILE = """all:
install:
\tmkdir -p $(PREFIX)/share
\t(nvcc --version && ls $(CUDA_HOME)/include $(CUDA_HOME)/lib64) > $(PREFIX)/share/seen
"""
OLD_DRIVER = ("--gpu", "A100", "--driver", "470")


@pytest.fixture(autouse=True)
def compiler_that_cuda_11_accepts(sw):
    probed = '"stackwright: gcc 11.4.0 2.17 " __cxx11'
    script = f"case $1 in -print*) ;; *) echo '{probed}' ;; esac"
    sw.variables["CXX"] = str(write_program(sw.project / "gcc/g++", script))


def give_toolkit(sw, version: str) -> None:
    write_program(sw.project / "cuda/bin/nvcc", f"echo V{version}")
    sw.variables["CUDA_HOME"] = str(sw.project / "cuda")


def write_nccl(sw, minor: int, patch: int) -> None:
    write_library(sw.project / "nccl", driver="make")
    numbers = (
        f"##### version\nNCCL_MAJOR   := 2\nNCCL_MINOR   := {minor}\nNCCL_PATCH   := {patch}\n"
    )
    sw.write("nccl/makefiles/version.mk", numbers)
    write_manifest(sw, package("nccl"))


def plan(sw, *arguments) -> dict:
    return sw("build", "--dry-run", "--json", *arguments).json["builds"][-1]


def publish_cuda(index, folder, label: str, nvcc: str) -> None:
    components = {
        "cuda_nvcc": (nvcc, {None: {"bin/nvcc": f"#!/bin/sh\necho V{nvcc}", "nvvm/x": ""}}),
        "cuda_cudart": (nvcc, {None: library_members("cudart", nvcc)}),
        "libcublas": (nvcc, {None: library_members("cublas", nvcc)}),
        "libcufft": (nvcc, {None: library_members("cufft", nvcc)}),
    }
    write_redist(folder, label, components)
    serve(index, folder)


def write_user_of_cuda(sw, *settings: str) -> None:
    sw.write("lib/Makefile", MAKEFILE)
    write_manifest(sw, package("lib", "cuda = true", *settings))


def test_nccl_gets_a_cuda_that_its_release_accepts(sw):
    give_toolkit(sw, "13.0.88")
    write_nccl(sw, 29, 7)
    build = plan(sw, "--gpu", "H100")
    assert build["version"] == "2.29.7"
    assert build["ingredients"]["CUDA toolkit"].startswith("nvcc 13.0.88")

    write_nccl(sw, 22, 3)
    (sw.project / "pylock.toml").unlink(missing_ok=True)
    errors = sw("build", "--gpu", "H100", status=1).stderr
    assert "is not nvcc<13, which nccl needs" in errors
    assert "cuda-nvcc-impl>=12.0,<12.10" in errors


def test_a_cuda_that_is_asked_for_outranks_the_recipe(sw):
    give_toolkit(sw, "13.0.88")
    write_nccl(sw, 22, 3)

    refusal = sw("build", "--gpu", "sm_110", status=1).stderr
    assert "builds with CUDA <13, and this target and stack need CUDA 13" in refusal

    result = sw("build", "--gpu", "sm_110", "--cuda", "13.0", "--dry-run")
    assert result.stderr.count("so expect it to fail with the target's CUDA 13.0") == 1


def write_nccl_beside_another(sw) -> None:
    """The other one has been copied into the toolkit."""
    give_toolkit(sw, "12.9.86")
    for name in ("cuda.h", "nccl.h", "nccl_device/core.h"):
        sw.write(f"cuda/include/{name}", "")
    for name in ("libcudart.so.12", "libnccl.so.2"):
        sw.write(f"cuda/lib64/{name}", "")
    write_nccl(sw, 29, 7)
    sw.write("nccl/Makefile", MAKEFILE + "src.build: all\nsrc.install: install\n")


def test_nccl_is_not_built_against_another_that_was_copied_into_the_toolkit(sw):
    write_nccl_beside_another(sw)

    sw("build", "--prefix", "out", "--gpu", "H100")

    seen = (sw.project / "out/share/seen").read_text().split()
    names = [name for name in seen if "/" not in name]
    assert names == ["V12.9.86", "cuda.h", "libcudart.so", "libcudart.so.12"]


def test_a_recipe_with_another_source_is_not_built_again_from_its_lock(sw):
    write_nccl_beside_another(sw)

    assert compiled(sw, "--gpu", "H100") == ["nccl"]
    assert compiled(sw, "--gpu", "H100") == []


def test_nccl_gets_a_python_for_its_generator_and_is_not_keyed_on_it(sw):
    give_toolkit(sw, "12.8.93")
    write_nccl(sw, 27, 7)
    sw.write("nccl/src/device/generate.py", "#!/usr/bin/env python3\n")
    build = plan(sw, "--gpu", "H100")
    assert any(tool.startswith("python3 3.") for tool in build["tools"])
    assert not [name for name in build["ingredients"] if "python" in name.lower()]


def test_gloo_gets_tools_for_cxx20_only_if_its_source_has_that(sw):
    give_toolkit(sw, "11.8.89")
    script = write_library(sw.project / "gloo") / "CMakeLists.txt"
    write_manifest(sw, package("gloo"))
    assert "11.8.89" in plan(sw, "--with-cuda", *OLD_DRIVER)["ingredients"]["CUDA toolkit"]

    script.write_text(script.read_text() + "set (CMAKE_CXX_STANDARD 20)\n")
    errors = sw("build", "--with-cuda", *OLD_DRIVER, status=1).stderr
    assert "gloo builds with CUDA >=12, and this target and stack need CUDA 11.8" in errors


def test_cuda_11_comes_from_the_redist_archives(sw, index, tmp_path):
    publish_cuda(index, tmp_path / "mirror", "11.8.0", "11.8.89")
    write_user_of_cuda(sw, 'cuda-packages = ["libcublas-dev"]')

    locking = sw("lock", *OLD_DRIVER)
    assert "using nvcc 11.8.0 from NVIDIA's redist archives" in locking.stderr
    assert index.requests_for(".tar.xz") == []
    assert index.url not in str(sw.read_lock()["tool"]["stackwright"]["tools"])

    sw("fetch", *OLD_DRIVER)
    assert compiled(sw, "--offline", "--prefix", "out", *OLD_DRIVER) == ["lib"]
    seen = set((sw.project / "out/share/seen").read_text().split())
    assert {"V11.8.89", "cublas.h", "libcudart.so", "libcudart_static.a"} <= seen
    assert not {"cufft.h", "libcublas_static.a"} & seen
    assert compiled(sw, *OLD_DRIVER) == []


def test_the_lock_pins_the_redist_archives(sw, index, tmp_path):
    publish_cuda(index, tmp_path / "mirror", "11.7.1", "11.7.99")
    write_user_of_cuda(sw)
    target = (*OLD_DRIVER, "--cuda", "11.7")
    sw("lock", *target)
    shutil.rmtree(sw.cache)
    publish_cuda(index, tmp_path / "other", "11.7.1", "11.7.100")

    result = sw("build", *target, status=None)

    assert result.status != 0
    assert "cannot provide nvcc 11.7.1" in result.stderr and "sha256" in result.stderr
    assert index.requests_for(".tar.xz") == []


def test_nvidia_is_not_asked_if_vendor_indexes_are_off(sw, index):
    catalog = sw.project.parent / "vendors.toml"
    catalog.write_text(f'sdks.cuda-sdk.manifest-url = "{index.url}/nvidia/{{version}}.json"\n')
    write_user_of_cuda(sw)

    errors = sw("build", *OLD_DRIVER, "--no-vendor-indexes", status=1).stderr

    assert "needs CUDA 11.8, which comes from NVIDIA, and vendor indexes are switched off" in errors
    assert index.requests_for(".json") == []
