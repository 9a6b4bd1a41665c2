"""Which tools a build gets, what is refused before compiling, and the check of what it made."""

import json
import os
import shutil
from pathlib import Path

import pytest
from support.building import (
    compiled,
    counting_compiler,
    gpu_code,
    package,
    take_compiled_files,
    write_library,
    write_manifest,
    write_program,
)
from support.native import library

needs_nvcc = pytest.mark.skipif(not shutil.which("nvcc"), reason="needs nvcc")
WITH_STRING = '#include <string>\nstd::string greeting() { return "hello"; }'
OLD_ABI_ONLY = "-U_GLIBCXX_USE_CXX11_ABI -D_GLIBCXX_USE_CXX11_ABI=0"


def has_new_abi(sw):
    return "B5cxx11" in sw.tool("nm", "-D", sw.project / "out/lib/liblib.so").stdout


def write_kernels(sw, *cmake):
    sw.write(
        "lib/kernel.cu", "__global__ void kernel() {}\nvoid launch() { kernel<<<1, 1>>>(); }\n"
    )
    lines = ["cmake_minimum_required(VERSION 3.18)", "project(lib CUDA)", *cmake]
    lines += ["add_library(lib SHARED kernel.cu)", "install(TARGETS lib)"]
    sw.write("lib/CMakeLists.txt", "\n".join(lines))
    write_manifest(sw, package("lib"))


def test_the_manifest_outranks_the_abi_variable(sw):
    write_library(sw.project / "lib", driver="make", extra=WITH_STRING, cxx=True)
    old = {"_GLIBCXX_USE_CXX11_ABI": "0"}

    write_manifest(sw, package("lib"))
    sw("build", "--prefix", "out", env=old)
    assert not has_new_abi(sw)

    write_manifest(sw, package("lib", "cxx11-abi = true"))
    assert "ignoring _GLIBCXX_USE_CXX11_ABI=0" in sw("build", "--prefix", "out", env=old).stderr
    assert has_new_abi(sw)


def test_a_compiler_that_cannot_emit_the_abi_is_passed_over(sw, tmp_path):
    write_library(sw.project / "lib", driver="make", extra=WITH_STRING, cxx=True)
    write_manifest(sw, package("lib", "cxx11-abi = true"))
    devtoolset = counting_compiler(tmp_path / "devtoolset", OLD_ABI_ONLY)

    result = sw("build", "--prefix", "out", env=devtoolset)

    assert "devtoolset/g++ cannot emit the new C++ ABI; using /usr/bin/g++" in result.stderr
    assert take_compiled_files(tmp_path / "devtoolset") == []
    assert has_new_abi(sw)


def test_a_gcc_with_an_older_libstdcxx_links_programs_to_the_systems_libraries(sw, tmp_path):
    (tmp_path / "gcc").mkdir()
    (tmp_path / "gcc/libstdc++.so").write_bytes(library(soname="libstdc++.so.6"))
    uses_runtime = 'extern "C" int zero() { int* it = new int(); return *it; }'
    (tmp_path / "libsys.so").write_bytes(library(uses_runtime, language="c++"))
    sw.write("lib/main.cpp", 'extern "C" int zero();\nint main() { return zero(); }')
    link = ["${cxx}", "main.cpp", "-Wl,--no-as-needed", str(tmp_path / "libsys.so")]
    steps = [link, ["./a.out"], ["touch", "${prefix}/lib/ran"]]
    write_manifest(sw, package("lib", f"steps = {json.dumps(steps)}"))
    older = counting_compiler(tmp_path / "gcc", f"-B{tmp_path}/gcc")
    by_hand = sw.tool(older["CXX"], "lib/main.cpp", *link[2:], status=1)
    assert "undefined reference" in by_hand.stderr

    sw("build", "--prefix", "out", env=older)

    assert (sw.project / "out/lib/ran").exists()


def test_a_product_with_the_other_abi_is_not_cached(sw):
    forced = "#undef _GLIBCXX_USE_CXX11_ABI\n#define _GLIBCXX_USE_CXX11_ABI 0\n" + WITH_STRING
    write_library(sw.project / "lib", driver="make", extra=forced, cxx=True)
    write_manifest(sw, package("lib", "cxx11-abi = true"))

    assert "[cxx-abi] lib/liblib.so has the old C++ ABI" in sw("build", status=1).stderr
    assert compiled(sw, "--no-check") == ["lib"]
    sw("build", status=1)


def test_a_product_that_needs_a_newer_glibc_than_the_targets_is_refused(sw):
    threads = "#include <pthread.h>\nint join(pthread_t it) { return pthread_join(it, 0); }"
    write_library(sw.project / "lib", driver="make", extra=threads)
    write_manifest(sw, package("lib"))

    errors = sw("build", "--glibc", "2.28", status=1).stderr

    assert "with micromamba on PATH, a fitting one is provided" in errors
    assert "[symbol-version]" in errors and "GLIBC_2.34" in errors


@pytest.mark.parametrize(
    ("setting", "flags", "message"),
    [
        ('tools = { cmake = ">=99" }', [], "lib needs cmake>=99,>=3.18, and this machine has"),
        ('tools = { ninja = "0.1" }', [], "apt-get install -y ninja-build"),
        ('tools = { gcc = "<5", clang = "<5" }', [], "is not gcc<5, which lib needs"),
        ("", ["--arch", "aarch64"], "lib cannot be compiled for aarch64 on x86_64"),
        ("cuda = true", ["--gpu", "K80", "--gpu", "B200"], "no CUDA toolkit can build lib"),
        ("cuda = true", ["--gpu", "V100", "--cuda", "10.2"], "install the CUDA 10.2 toolkit"),
    ],
)
def test_what_cannot_work_is_refused_before_anything_is_compiled(sw, setting, flags, message):
    write_library(sw.project / "early", driver="make")
    write_library(sw.project / "lib")
    write_manifest(sw, package("lib", setting), package("other", source='path = "early"'))

    errors = sw("build", *flags, status=1).stderr

    assert message in errors
    assert "Building" not in errors


def test_system_packages_are_installed_only_when_asked(sw, tmp_path):
    write_library(sw.project / "lib", driver="make")
    write_manifest(sw, package("lib", 'system-packages = { apt = ["make", "no-such-package"] }'))
    write_program(tmp_path / "bin/apt-get", f'echo "$@" > {tmp_path}/asked')
    write_program(tmp_path / "bin/sudo", 'exec "$@"')
    sw.variables["PATH"] = f"{tmp_path}/bin:{sw.variables['PATH']}"

    assert "apt-get install -y no-such-package`" in sw("build", status=1).stderr
    sw("build", "--system-packages", "--dry-run")
    assert not (tmp_path / "asked").exists()

    sw("build", "--system-packages", status=None)
    assert (tmp_path / "asked").read_text() == "install -y no-such-package\n"


@pytest.mark.parametrize("manager", ["dnf", "yum"])
def test_other_systems_get_their_own_command(sw, tmp_path, manager):
    write_library(sw.project / "lib", driver="make")
    write_manifest(sw, package("lib", 'system-packages = { apt = ["a-dev"], dnf = ["a-devel"] }'))
    write_program(tmp_path / "bin" / manager, "false")
    for name in ("python3", "g++", "gcc", "make", "patchelf"):
        os.symlink(Path("/usr/bin") / name, tmp_path / "bin" / name)

    errors = sw("build", env={"PATH": tmp_path / "bin"}, status=1).stderr

    assert f"{manager} install -y a-devel`" in errors


@needs_nvcc
def test_the_architectures_come_from_the_target_or_else_from_the_variables(sw):
    write_kernels(sw)
    library = sw.project / "out/lib/liblib.so"
    listed = {"TORCH_CUDA_ARCH_LIST": "8.0 8.6+PTX"}
    assert "it was built without CUDA: pass --gpu" in sw("build", status=1).stderr

    assert "using TORCH_CUDA_ARCH_LIST" in sw("build", "--prefix", "out", env=listed).stderr
    assert gpu_code(sw, library) == ["compute_86", "sm_80", "sm_86"]

    (plan,) = sw(
        "build", "--dry-run", "--json", env={"TF_CUDA_COMPUTE_CAPABILITIES": "7.5,compute_90"}
    ).json["builds"]
    assert plan["environment"]["CUDAARCHS"] == "75-real;90-real;90-virtual"

    result = sw("build", "--prefix", "out", "--gpu", "H100", env=listed)
    assert "ignoring TORCH_CUDA_ARCH_LIST" in result.stderr
    assert gpu_code(sw, library) == ["sm_90"]


@needs_nvcc
def test_kernels_compile_with_a_glibc_that_declares_the_functions_of_cuda(sw):
    write_kernels(sw)
    declarations = "#include_next <bits/mathcalls.h>\nextern int cospi (double), rsqrtf (float);\n"
    headers = sw.write("glibc/bits/mathcalls.h", declarations).parents[1]

    sw("build", "--gpu", "H100", "--prefix", "out", env={"CPLUS_INCLUDE_PATH": headers})

    assert gpu_code(sw, sw.project / "out/lib/liblib.so") == ["sm_90"]


@pytest.mark.parametrize(
    "report",
    [
        {"log_history": [{"level": "critical", "message": "no such package"}], "success": False},
        {"exception_name": "PackagesNotFoundError", "message": "no such package"},
    ],
)
def test_a_failure_of_conda_is_told_by_its_cause(sw, tmp_path, report):
    conda = write_program(tmp_path / "conda", f"echo '{json.dumps(report)}'; exit 1")
    write_library(sw.project / "lib")
    write_manifest(sw, package("lib", 'tools = { absent = "*" }'))

    errors = sw("build", env={"STACKWRIGHT_CONDA": conda}, status=1).stderr

    assert "conda failed:\n  no such package\n" in errors


def test_a_managed_tool_that_several_builds_need_is_announced_once(sw, tmp_path):
    plan = {"actions": {"LINK": [{"name": "absent", "version": "1.2", "build": "0"}]}}
    conda = write_program(tmp_path / "conda", f"echo '{json.dumps(plan)}'")
    names = ("one", "two")
    for name in names:
        write_library(sw.project / name)
    write_manifest(sw, *(package(name, 'tools = { absent = "*" }') for name in names))

    said = sw("build", "--dry-run", env={"STACKWRIGHT_CONDA": conda}).stderr

    assert said.count("using absent 1.2 from conda-forge") == 1


@needs_nvcc
def test_a_product_whose_gpu_code_misses_the_target_is_refused(sw):
    write_kernels(sw, "set(CMAKE_CUDA_ARCHITECTURES 80-real)")

    errors = sw("build", "--gpu", "H100", "--prefix", "out", status=1).stderr

    assert "[gpu-arch] it has no code for H100 (sm_90), only sm_80" in errors
    assert not (sw.project / "out").exists()


@needs_nvcc
def test_gloo_gets_cuda_and_the_nccl_of_the_prefix_only_with_the_switch(sw):
    write_library(sw.project / "nccl", driver="make")
    write_library(sw.project / "gloo")
    write_manifest(sw, package("gloo"), package("nccl"))

    def commands(*arguments):
        plans = sw("build", "gloo", "--gpu", "H100", "--dry-run", "--json", *arguments).json
        return {each["name"]: each["commands"] for each in plans["builds"]}

    plain, with_cuda = commands(), commands("--with-cuda")

    assert list(plain) == ["gloo"] and "-DUSE_CUDA=OFF" in plain["gloo"][0]
    assert list(with_cuda) == ["nccl", "gloo"]
    assert {"-DUSE_CUDA=ON", "-DUSE_NCCL=ON"} < set(with_cuda["gloo"][0])
    assert [words[-1] for words in with_cuda["nccl"]] == ["src.build", "src.install"]
    assert "NVCC_GENCODE=-gencode=arch=compute_90,code=sm_90" in with_cuda["nccl"][0]
