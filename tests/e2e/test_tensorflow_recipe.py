"""What TensorFlow's recipe would run, by release. The tools here only report their versions."""

import shutil
import sys
from pathlib import Path

import pytest
from support.bazel import publish_tensorflow_needs, write_tensorflow
from support.building import package, write_library, write_manifest
from support.wheels import make_wheel

EXAMPLE = Path(__file__).parents[2] / "examples/tensorflow/stackwright.toml"
PACKAGE = "//tensorflow/tools/pip_package"


@pytest.fixture(autouse=True)
def needs(sw, index, wheels):
    publish_tensorflow_needs(index, wheels)
    sw.variables["PATH"] = f"{sw.project}/tools/bin:{sw.variables['PATH']}"
    sw.variables["CUDA_HOME"] = str(sw.project / "tools")


def give_tool(sw, name: str, script: str) -> None:
    sw.write(f"tools/bin/{name}", f"#!/bin/sh\n{script}\n").chmod(0o755)


def give_tools(sw, bazel: str, compiler: str, nvcc: str = "12.3") -> None:
    # The early ones have a `version` command and no such flag.
    no_flag = '[ "$1" != --version ] || exit 2' if bazel.startswith("0") else ""
    give_tool(sw, "bazel", f"{no_flag}\necho 'Build label: {bazel}'")
    give_tool(sw, "nvcc", f"echo V{nvcc}.1")
    give_tool(sw, "ld.lld", "echo LLD 18.1.8")
    give_tool(sw, "mpirun", "echo 'mpirun (Open MPI) 3.1.4'")
    probed = f'"stackwright: {compiler} 2.17 " __cxx11'
    give_tool(sw, "g++", f"case $1 in -print*) ;; *) echo '{probed}' ;; esac")


def write_project(sw, version: str, bazel: str = "7.4.1", settings: str = "") -> None:
    write_tensorflow(sw.project / "tf", version, bazel)
    sw.write("stackwright.toml", f'[packages.tensorflow]\nsource = {{ path = "tf" }}\n{settings}')


def plan(sw, *arguments) -> dict:
    """The one build, after the stand-in's configure has taken its answers."""
    (build,) = sw("build", "--dry-run", "--json", *arguments).json["builds"]
    scratch = shutil.copytree(sw.project / "tf", sw.project / "configured")
    answers = [f"{name}={value}" for name, value in build["environment"].items()]
    sw.tool("env", "-i", *answers, sys.executable, "configure.py", cwd=scratch)
    assert build["commands"][0] == ["./configure"]
    return build


def picked(build: dict, expected: dict) -> dict:
    return {name: build["environment"].get(name) for name in expected}


def test_the_example_gives_every_setting_of_its_job(sw):
    give_tools(sw, "0.15.0", "gcc 7.5.0", "10.0")
    write_project(sw, "1.12.3")
    mpi = sw.write("tools/lib/x86_64-linux-gnu/openmpi/include/mpi.h", "").parents[1]
    lines = EXAMPLE.read_text().splitlines()
    local = ['source = { path = "tf" }' if line.startswith("source") else line for line in lines]
    sw.write("stackwright.toml", "\n".join(local))

    build = plan(sw)

    folder = Path(build["directory"]).parent
    off = "TENSORRT MKL ROCM OPENCL OPENCL_SYCL VERBS GDR AWS GCP S3 HDFS KAFKA"
    expected = {
        "PYTHON_BIN_PATH": f"{folder}/env/bin/python",
        "PYTHON_LIB_PATH": f"{folder}/env/lib/python3.6/site-packages",
        "TF_NEED_CUDA": "1",
        "TF_CUDA_VERSION": "10.0",
        "TF_CUDNN_VERSION": "7.4",
        "TF_NCCL_VERSION": "2.3",
        "CUDA_TOOLKIT_PATH": f"{folder}/cuda",
        "CUDNN_INSTALL_PATH": f"{folder}/cuda",
        "NCCL_INSTALL_PATH": f"{folder}/cuda",
        "TF_CUDA_COMPUTE_CAPABILITIES": "7.0",
        "TF_CUDA_CLANG": "0",
        "GCC_HOST_COMPILER_PATH": f"{folder}/bin/gcc",
        "TF_NEED_MPI": "1",
        "MPI_HOME": str(mpi),
        "TF_NEED_JEMALLOC": "1",
        "TF_ENABLE_XLA": "0",
        "TF_SET_ANDROID_WORKSPACE": "0",
        "CC_OPT_FLAGS": "-march=haswell",
        **{f"TF_NEED_{name}": "0" for name in off.split()},
    }
    assert picked(build, expected) == expected
    assert (build["version"], build["ingredients"]["cuDNN"]) == ("1.12.3", "7.4")
    _, bazel, pack = build["commands"]
    assert {"--config=opt", "--config=cuda"} < set(bazel)
    assert bazel[-1] == f"{PACKAGE}:build_pip_package"
    assert pack == [f"bazel-bin/{PACKAGE[2:]}/build_pip_package", f"{folder}/wheels"]


@pytest.mark.parametrize(
    ("version", "python", "bazel", "compiler", "gpu", "cuda", "cudnn", "code", "target"),
    [
        ("1.15.5", "3.7", "0.26.1", "gcc 7.5.0", "T4", "10.0", "7", "7.5", "build_pip_package"),
        ("2.3.4", "3.8", "3.1.0", "gcc 7.5.0", "V100", "10.1", "7", "7.0", "build_pip_package"),
        ("2.9.3", "3.9", "5.0.0", "gcc 9.4.0", "A100", "11.2", "8", "sm_80", "build_pip_package"),
        ("2.17.1", "3.12", "6.5.0", "gcc 12.2.0", "H100", "12.3", "8", "sm_90", "wheel"),
    ],
)
def test_a_release_gets_its_own_cuda_and_wheel_target(
    sw, version, python, bazel, compiler, gpu, cuda, cudnn, code, target
):
    give_tools(sw, bazel, compiler, cuda)
    write_project(sw, version, bazel)
    build = plan(sw, "--gpu", gpu, "--python", python)
    expected = {
        "TF_CUDA_VERSION": cuda,
        "TF_CUDNN_VERSION": cudnn,
        "TF_CUDA_COMPUTE_CAPABILITIES": code,
        "TF_CUDA_CLANG": "0",
    }
    assert picked(build, expected) == expected
    assert build["commands"][1][-1] == f"{PACKAGE}:{target}"


@pytest.mark.parametrize(
    ("gpu", "cuda", "cudnn", "code", "uses_nvcc"),
    [
        ("H100", "12.5.1", "9.3.0", "sm_80,sm_90", False),
        ("B200", "12.8.0", "9.8.0", "sm_80,sm_100", True),
    ],
)
def test_a_current_release_has_bazel_fetch_cuda_and_python(sw, gpu, cuda, cudnn, code, uses_nvcc):
    give_tools(sw, "7.4.1", "clang 18.1.8")
    write_project(sw, "2.20.0")
    build = plan(sw, "--gpu", "A100", "--gpu", gpu, "--python", "3.12")
    expected = {
        "HERMETIC_PYTHON_VERSION": "3.12",
        "HERMETIC_CUDA_VERSION": cuda,
        "HERMETIC_CUDNN_VERSION": cudnn,
        "HERMETIC_CUDA_COMPUTE_CAPABILITIES": code,
        "TF_CUDA_CLANG": "1",
        "CUDA_TOOLKIT_PATH": None,
    }
    assert picked(build, expected) == expected
    _, bazel = build["commands"]
    assert bazel.index("--config=cuda") < bazel.index("--config=cuda_wheel")
    assert ("--@local_config_cuda//:cuda_compiler=nvcc" in bazel) == uses_nvcc
    assert "dependency nvidia-cudnn-cu12" in build["ingredients"]


@pytest.mark.parametrize(
    ("version", "cuda", "listed"),
    [("2.18.1", "12.1", "12.1.1"), ("2.19.1", "12", "12.5.1"), ("2.21.0", "12.9", "12.9.0")],
)
def test_the_hermetic_cuda_is_one_that_the_release_lists(sw, index, wheels, version, cuda, listed):
    index.add(make_wheel(wheels, "cuda-toolkit", "12.1.1"))
    give_tools(sw, "7.4.1", "clang 18.1.8")
    write_project(sw, version)
    build = plan(sw, "--gpu", "A100", "--cuda", cuda, "--python", "3.12")
    assert build["environment"]["HERMETIC_CUDA_VERSION"] == listed
    assert "--repo_env=HERMETIC_CUDA_VERSION" in build["commands"][1]


def test_a_release_with_a_compiler_of_its_own_is_told_to_use_ours(sw):
    give_tools(sw, "7.4.1", "clang 18.1.8")
    write_project(sw, "2.21.0")

    def flags(gpu):
        planned = sw("build", "--dry-run", "--json", "--gpu", gpu, "--python", "3.12").json
        return [each for each in planned["builds"][0]["commands"][1] if "local" in each]

    assert flags("none") == []
    sw.write("tf/.bazelrc", "common:clang_local --repo_env USE_HERMETIC_CC_TOOLCHAIN=0\n")
    assert flags("none") == ["--config=clang_local"]
    assert "--crosstool_top=@local_config_cuda//crosstool:toolchain" in flags("A100")


def test_the_wheel_script_finds_patchelf_with_no_path(sw):
    give_tools(sw, "7.4.1", "clang 18.1.8")
    give_tool(sw, "patchelf", "echo patchelf 0.99")
    write_project(sw, "2.18.1")
    call = 'import subprocess; subprocess.run(["patchelf", "--version"])'
    script = sw.write("tf/tensorflow/tools/pip_package/build_pip_package.py", call)
    build = plan(sw, "--gpu", "none", "--python", "3.12")

    for _ in ("begun", "resumed"):
        sw.tool(sys.executable, *build["commands"][1][1:], cwd=sw.project / "tf")
        assert sw.tool("env", "-i", sys.executable, script).stdout == "patchelf 0.99\n"


@pytest.mark.parametrize(
    ("mirror", "bazel", "status", "said"),
    [
        ("archives", "7.4.1", 2, "mirror archives is not a folder"),
        ("http://me:secret@127.0.0.1:9/all", "7.4.1", 2, "put the login in a netrc file"),
        ("http://127.0.0.1:9/all?token=secret", "7.4.1", 2, "cannot have a login or a query"),
        ("http://127.0.0.1:9/all", "3.7.2", 1, "put the archives in a folder"),
    ],
)
def test_a_mirror_that_bazel_cannot_use_is_refused(sw, mirror, bazel, status, said):
    give_tools(sw, bazel, "clang 18.1.8")
    write_project(sw, "2.20.0", bazel)
    target = ("--gpu", "none", "--python", "3.12")
    errors = sw("build", "--dry-run", *target, "--bazel-mirror", mirror, status=status).stderr
    assert said in errors and "secret" not in errors


def test_fetch_says_which_build_bazel_has_to_wait_for(sw):
    give_tool(sw, "bazel", f'echo "Build label: 7.4.1"; echo "$*" >> {sw.project}/calls')
    write_library(sw.project / "base", driver="make")
    sw.write("top/WORKSPACE", "")
    write_manifest(sw, package("base"), package("top", depends=["base"]))

    assert "run `stackwright build base`, and then fetch again" in sw("fetch", status=1).stderr

    sw("build", "base")
    sw("fetch")
    assert (sw.project / "calls").read_text().endswith(" --nobuild -- //...\n")


def test_options_and_the_compiler_are_the_users_to_change(sw):
    give_tools(sw, "7.4.1", "gcc 12.2.0")
    options = '{ TF_NEED_GCP = "Yes", TF_NEED_MKL = 1, CC_OPT_FLAGS = "-march=native" }'
    write_project(sw, "2.20.0", settings=f'compiler = "gcc"\noptions = {options}')
    (build,) = sw("build", "--dry-run", "--json", "--gpu", "none").json["builds"]
    expected = {"TF_NEED_CUDA": "0", "TF_NEED_CLANG": "0", "CC_OPT_FLAGS": "-march=native"}
    assert picked(build, expected) == expected
    flags = set(build["commands"][1])
    assert {"--config=mkl", "--define=no_hdfs_support=true"} < flags
    assert not flags & {"--config=cuda", "--define=no_gcp_support=true"}


@pytest.mark.parametrize(
    ("version", "python", "bazel", "compiler", "flag"),
    [
        ("1.12.0", "3.6", "0.15.0", "gcc 7.5.0", "--remote_http_cache"),
        ("2.20.0", "3.12", "7.4.1", "clang 18.1.8", "--remote_cache"),
    ],
)
def test_bazels_caches_are_passed_through(sw, index, version, python, bazel, compiler, flag):
    give_tools(sw, bazel, compiler)
    write_project(sw, version, bazel)
    caches = ("--bazel-disk-cache", "objects", "--bazel-remote-cache", index.url)
    build = plan(sw, "--gpu", "none", "--python", python, *caches)
    assert {f"--disk_cache={sw.project}/objects", f"{flag}={index.url}"} < set(build["commands"][1])


@pytest.mark.parametrize(
    ("version", "arguments", "settings", "reason"),
    [
        ("1.12.0", "--gpu none --python 3.6", "", "install bazel 0.15.0 from"),
        ("1.12.0", "--gpu none --python 3.7", "", "builds with Python <3.7"),
        ("1.12.0", "--gpu A100 --python 3.6", "", "builds only with CUDA 10"),
        ("1.12.0", "--gpu V100 --python 3.6", "", "install the CUDA 10.0 toolkit"),
        ("1.11.0", "--gpu none --python 3.6", "", "is older than 1.12"),
        ("2.20.0", "--gpu H100 --cuda 11 --python 3.12", "", "builds only with CUDA 12"),
        ("2.19.1", "--gpu B200 --python 3.12", "", "builds with CUDA >=12.1,<12.7, and this"),
        ("2.20.0", "--gpu none --python 3.12", 'tools = { mpi = "*" }', "cannot be built with MPI"),
    ],
)
def test_what_a_release_cannot_do_is_refused(sw, version, arguments, settings, reason):
    give_tools(sw, "7.4.1", "gcc 7.5.0")
    write_project(sw, version, settings=settings)
    assert reason in sw("build", "--dry-run", *arguments.split(), status=1).stderr


def test_a_pin_does_not_change_which_release_a_source_is(sw):
    write_project(sw, "2.19.1")
    manifest = (sw.project / "stackwright.toml").read_text()
    sw.write("stackwright.toml", f'requires = ["tensorflow==2.20.0"]\n{manifest}')
    refusal = sw("build", "--dry-run", "--gpu", "none", "--python", "3.12", status=1).stderr
    assert "its source is version 2.19.1" in refusal
