"""NVIDIA's native SDKs, as archives with the real layouts around compiled stand-ins."""

import os
import shutil
from pathlib import Path

import pytest
from support.building import package, value_of, write_library, write_manifest
from support.index_server import IndexServer
from support.native import Report
from support.program import snapshot
from support.sdks import (
    Link,
    library_members,
    pack,
    publish_cudnn,
    serve,
    tensorrt_members,
    tensorrt_tarball,
    write_redist,
)
from support.stacks import publish_torch
from support.wheels import make_wheel, sha256_of

EXAMPLE = Path(__file__).parents[2] / "examples/tensorrt/stackwright.toml"
ROWS = [
    ("--cuda cuda10.2 --cudnn cudnn7", "6.0.1.8", "trt6-cuda10.2.tar.gz"),
    ("--cuda cuda11.2", "8.0.3.4", "trt8-cuda11.3.tar.gz"),
    ("--cuda cuda10.2 --cudnn cudnn8", "7.1.3.4", "trt7-cuda10.2.tar.gz"),
    ("--cuda cuda10.1", "6.0.1.5", "trt6-cuda10.1.tar.gz"),
]
TRT8 = "TensorRT-8.0.3.4.Linux.x86_64-gnu.cuda-11.3.cudnn8.2.tar.gz"


@pytest.fixture
def mirror(tmp_path) -> Path:
    return tmp_path / "mirror"


@pytest.fixture
def prefix(sw) -> Path:
    return sw.project / "my prefix"


def files_in(prefix: Path) -> set[str]:
    found = (each for each in prefix.rglob("*") if not each.is_dir())
    return {str(each.relative_to(prefix)) for each in found if ".stackwright" not in each.parts}


def compat(sw, *arguments) -> list[str]:
    return [each["version"] for each in sw("compat", *arguments, "--json").json]


@pytest.mark.parametrize(("flags", "version", "_"), ROWS)
def test_compat_lists_the_release_for_each_pair(sw, index, flags, version, _):
    assert version in compat(sw, "tensorrt-sdk", *flags.split())
    assert not index.requests


def test_an_unknown_pair_lists_those_that_exist(sw):
    said = sw("compat", "tensorrt-sdk", "--cuda", "cuda10.1", "--cudnn", "cudnn8", status=1).stderr
    assert "CUDA 10.1 with cuDNN 7: 6.0.1.5" in said
    assert "CUDA 11.0 to 11.3 with cuDNN 8: 8.0.3.4" in said


def test_the_gpu_and_the_driver_limit_the_releases(sw):
    for flags in ([], ["--driver", "580"], ["--cuda", "11"], ["--gpu", "H100"]):
        assert compat(sw, "tensorrt-sdk", "--gpu", "V100", *flags)[0] == "10.4.0.26"
    assert "V100" in sw("install", "tensorrt-sdk>=10.5", "--gpu", "V100", status=1).stderr
    assert compat(sw, "tensorrt-sdk", "--gpu", "P100")[0] == "8.6.1.6"
    assert compat(sw, "tensorrt-sdk", "--gpu", "B200")[-1] == "10.8.0.43"
    assert compat(sw, "cudnn-sdk", "--gpu", "V100")[0] == "9.10.2"
    assert compat(sw, "cuda-sdk", "--gpu", "A100", "--driver", "470")[0] == "11.8.0"
    assert "--gpu NAME" in sw("install", "tensorrt-sdk", status=2).stderr


def test_the_example_installs_each_row_and_leaves_nothing_of_the_last(sw, index, mirror, prefix):
    for _, version, name in ROWS:
        tensorrt_tarball(mirror / name, version)
    address = serve(index, mirror)
    manifest = EXAMPLE.read_text().replace("https://mirror.example.com/tensorrt", address)
    sw.write("stackwright.toml", manifest)
    sw.write("my prefix/lib/theirs.txt", "")
    for flags, version, name in ROWS:
        result = sw("sync", "--prefix", prefix, "--json", *flags.split())
        assert result.versions == {"tensorrt-sdk": version}
        assert sw("run", "--prefix", prefix, "--", "trtexec").stdout.strip() == version
        real = f"libnvinfer.so.{version[:5]}"
        assert {each for each in files_in(prefix) if each.count("/") == 1} == {
            *("bin/trtexec", "include/NvInfer.h", f"include/only_in_{version}.h", "lib/theirs.txt"),
            *("lib/libnvinfer.so", f"lib/libnvinfer.so.{version[0]}", f"lib/{real}"),
        }
        assert os.readlink(prefix / f"lib/libnvinfer.so.{version[0]}") == real
        shipped = tensorrt_members(version)[f"targets/x86_64-linux-gnu/lib/{real}"]
        assert (prefix / "lib" / real).read_bytes() == shipped
        (locked,) = sw.read_lock()["tool"]["stackwright"]["builds"][0]["sdk"]["archives"]
        assert locked["hashes"] == {"sha256": sha256_of(mirror / name)}
        assert Report(sw, prefix).verdict == "ok"
    assert not sw.venv.exists() and not list(sw.cache.rglob("*.gz"))

    before = snapshot(prefix)
    said = sw("sync", "--prefix", prefix, "--cuda", "cuda12.1", status=1).stderr
    assert "CUDA 10.2 with cuDNN 8: 7.1.3.4" in said
    index.close()
    assert "Nothing to change" in sw("sync", "--prefix", prefix).stderr
    assert snapshot(prefix) == before
    sw.write("stackwright.toml", "")
    sw("sync", "--prefix", prefix)
    assert (
        files_in(prefix) == {"lib/theirs.txt"} and not (prefix / ".stackwright/activate").exists()
    )


@pytest.mark.parametrize(("ending", "root"), [("tgz", ""), ("tar.xz", "a/data"), ("tar.zst", "x")])
def test_any_compression_and_any_root(sw, prefix, ending, root):
    file = pack(sw.project / f"ours-8.0.3.4.{ending}", tensorrt_members("8.0.3.4"), root)
    sw("install", f"tensorrt-sdk @ {file.name}", "--prefix", prefix)
    assert sw("run", "--prefix", prefix, "--", "trtexec").stdout.strip() == "8.0.3.4"


def test_static_libraries_samples_and_docs_come_on_request(sw, index, mirror, prefix):
    tensorrt_tarball(mirror / TRT8, "8.0.3.4")
    serve(index, mirror)
    sw("install", "tensorrt-sdk==8.0.3", "--cuda", "11.2", "--prefix", prefix)
    plain = files_in(prefix)
    sw("install", "tensorrt-sdk[static,samples,docs]", "--prefix", prefix)
    assert files_in(prefix) - plain == {
        "lib/libnvinfer_static.a",
        "share/tensorrt-sdk/samples/sampleMNIST/sampleMNIST.cpp",
        "share/doc/tensorrt-sdk/pdf/TensorRT-Release-Notes.pdf",
    }
    assert "static" in sw("install", "tensorrt-sdk[all]", "--prefix", prefix, status=2).stderr


def test_where_nvidia_wants_a_login_it_says_which_file_to_put_where(sw):
    command = ("install", "tensorrt-sdk==8.0.*", "--cuda", "11.2", "--no-vendor-indexes")
    without_mirror = {"STACKWRIGHT_CATALOG": None}
    said = sw(*command, status=2, env=without_mirror).stderr
    assert "login" in said and f"download {TRT8}" in said and "put it in downloads/" in said
    tensorrt_tarball(sw.project / "downloads" / TRT8, "8.0.3.4")
    sw(*command, env=without_mirror)
    assert sw("run", "--", "trtexec").stdout.strip() == "8.0.3.4"


@pytest.mark.parametrize(
    ("version", "needs", "said"),
    [
        ("8.0.3.4", ["libcudart.so.10.2"], "for CUDA 11.3, but lib/libnvinfer.so.8.0.3 needs"),
        ("8.0.3.4", ["libcudart.so.11.0", "libcudnn.so.7"], "for cuDNN 8.2"),
        ("7.1.3.4", [], "is of release 7.1.3"),
    ],
)
def test_a_tarball_that_is_not_what_its_name_says_is_rejected(sw, prefix, version, needs, said):
    file = tensorrt_tarball(sw.project / TRT8, version, needs)
    (error,) = Report(sw, file).errors
    assert error["code"] == "sdk-mismatch" and said in error["message"]
    for place in (["--prefix", prefix], []):
        assert said in sw("install", file, *place, status=1).stderr
    assert not prefix.exists() and not sw.venv.exists()
    sw("install", file, "--prefix", prefix, "--no-check")
    assert "error sdk-mismatch tensorrt-sdk" in Report(sw, prefix).summary


def test_cuda_that_is_absent_here_warns_and_other_sdks_supply_it(sw, index, mirror):
    file = tensorrt_tarball(sw.project / TRT8, "8.0.3.4", ["libcudnn.so.8"])
    assert not Report(sw, file).errors
    for place in (["--prefix", "deps"], []):
        said = sw("install", file, *place).stderr
        assert "add the package cudnn-sdk" in said and "also needed by" not in said
    assert Report(sw, sw.venv).only("missing-library")["package"] == "tensorrt-sdk"
    file.unlink()
    publish_cudnn(index, mirror, "8.9.7.29", [11, 12])
    assert sw("install", "cudnn-sdk", "--gpu", "T4", "--json").versions == {
        "cudnn-sdk": "8.9.7.29",
        "tensorrt-sdk": "8.0.3.4",
    }
    assert index.requests_for("_cuda11-archive.tar.xz")
    assert Report(sw, sw.venv).verdict == "ok"
    with (sw.venv / "lib/libcudnn.so.8.9.7").open("rb") as original:
        changed = original.read() + b"more"
    (sw.venv / "lib/libcudnn.so.8.9.7").unlink()
    (sw.venv / "lib/libcudnn.so.8.9.7").write_bytes(changed)
    assert Report(sw, sw.venv).only("modified-file", "warning")["package"] == "cudnn-sdk"


@pytest.mark.parametrize(
    "more",
    [
        {"../../outside.txt": "x"},
        {"include/link": Link("/etc/passwd")},
        {"include/link": Link("../../../outside")},
        {"include/link": Link("../../beside-the-root")},
        {"nvvm": Link("..")},
    ],
)
def test_an_archive_that_escapes_is_refused_with_nothing_written(sw, tmp_path, prefix, more):
    file = tensorrt_tarball(tmp_path / TRT8, "8.0.3.4", **more)
    sw.write("stackwright.toml", f'packages.tensorrt-sdk.source.path = "{file}"')
    assert "escapes" in sw("sync", "--prefix", prefix, status=2).stderr
    assert os.listdir(sw.project) == ["stackwright.toml"]
    assert not list(tmp_path.rglob("outside*")) and not list(sw.cache.rglob("*.h"))


def test_a_wrong_hash_is_refused_whoever_stated_it(sw, index, mirror, prefix):
    file = tensorrt_tarball(mirror / TRT8, "8.0.3.4")
    tensorrt_tarball(mirror / "TensorRT-10.4.0.26.Linux.x86_64-gnu.cuda-12.6.tar.gz", "10.4.0.26")
    publish_cudnn(index, mirror, "9.10.2.21", [12])
    index.fail("corrupt", "archive.tar.xz")
    for request in (
        "tensorrt-sdk",  # the catalog
        "cudnn-sdk",  # NVIDIA's manifest
        f"tensorrt-sdk @ {file.as_uri()}#sha256={'0' * 64}",
    ):
        said = sw("install", request, "--gpu", "V100", "--prefix", prefix, status=2).stderr
        assert "sha256 hash is" in said and not prefix.exists()

    sw.write("stackwright.toml", 'requires = ["tensorrt-sdk==8.0.3.4"]')
    sw("lock", "--cuda", "11.2")
    shutil.rmtree(sw.cache)
    tensorrt_tarball(file, "8.0.3.4", **{"include/added.h": ""})
    serve(index, mirror)
    sw.write("stackwright.toml", 'requires = ["tensorrt-sdk==8.0.*"]')  # so that it is locked anew
    assert "sha256 hash is" in sw("sync", "--prefix", prefix, status=2).stderr
    assert not prefix.exists()
    sw("sync", "--prefix", prefix, "--upgrade-package", "tensorrt-sdk")
    assert (prefix / "include/added.h").exists()


def test_tls_is_verified_even_for_a_host_that_pip_trusts(sw, tmp_path, mirror, prefix):
    tensorrt_tarball(mirror / TRT8, "8.0.3.4")
    (tmp_path / "tls").mkdir()
    with IndexServer(tls=tmp_path / "tls", login=("team", "s3cret")) as server:
        address = serve(server, mirror).replace("://", "://team:s3cret@")
        sw.write(
            "stackwright.toml",
            f'requires = ["tensorrt-sdk==8.0.3.4"]\npackages.tensorrt-sdk.mirror = "{address}"',
        )
        command = ("sync", "--cuda", "11.2", "--prefix", prefix)
        said = sw(*command, status=2, env={"PIP_TRUSTED_HOST": "127.0.0.1"}).stderr
        assert "certificate" in said and not server.requests
        sw("lock", "--cuda", "11.2", env={"PIP_CERT": server.ca_file})
        shutil.rmtree(sw.cache)
        said += sw(*command, "--locked", env={"PIP_CERT": server.ca_file}).stderr
    said += (sw.project / "pylock.toml").read_text() + sw("why", "tensorrt-sdk").stdout
    assert "s3cret" not in said and (prefix / "include/NvInfer.h").exists()


def test_dry_run_why_fetch_and_offline(sw, index, mirror, prefix):
    tensorrt_tarball(mirror / "TensorRT-10.2.0.19.Linux.x86_64-gnu.cuda-12.5.tar.gz", "10.2.0.19")
    publish_cudnn(index, mirror, "9.10.2.21", [12])
    sw.write("stackwright.toml", 'requires = ["tensorrt-sdk<10.4", "cudnn-sdk"]')
    said = sw("sync", "--gpu", "V100", "--prefix", "/usr/local", "--dry-run").stderr
    assert "+ tensorrt-sdk==10.2.0.19" in said and "ldconfig" in said
    why = sw("why", "cudnn-sdk", "--gpu", "V100").stdout
    assert "cudnn-sdk 9.10.2.21" in why and "has no code for V100" in why
    assert all(each.path.endswith(".json") for each in index.requests)
    assert os.listdir(sw.project) == ["stackwright.toml"]
    assert "--offline" in sw("sync", "--gpu", "V100", "--offline", status=2).stderr

    sw("fetch", "--gpu", "V100")
    index.close()
    sw("sync", "--offline")
    sw("export", "bundle", "--offline", "-o", "stack.tar")
    sw("sync", "stack.tar", "--env", "arrived", "--cache-dir", "empty")
    assert Report(sw, "arrived").json["verdict"] == "ok"
    assert sw("run", "--env", "arrived", "--", "trtexec").stdout.strip() == "10.2.0.19"
    sw("build", "--offline", "--prefix", prefix)
    sw("sync", "pylock.toml", "--offline", "--prefix", "other")
    (sw.project / "pylock.toml").unlink()
    sw("sync", "--gpu", "V100", "--offline", "--prefix", "third")
    for place in (sw.venv, prefix, sw.project / "other", sw.project / "third"):
        assert {"lib/libnvinfer.so.10", "lib/libcudnn.so.9"} <= files_in(place)


def test_an_sdk_takes_the_release_of_the_stacks_wheel_and_a_pin_moves_the_stack(
    sw, index, wheels, mirror
):
    publish_torch(index, wheels)
    for version in ("8.9.2.26", "9.1.0.70"):
        publish_cudnn(index, mirror, version, [11, 12])
    options = ("--gpu", "A100", "--driver", "580", "--no-vendor-indexes", "--dry-run", "--json")
    versions = sw("install", "torch==2.5.1", "cudnn-sdk", *options).versions
    assert versions["cudnn-sdk"] == versions["nvidia-cudnn-cu12"] == "9.1.0.70"
    versions = sw("install", "torch", "cudnn-sdk<9", *options).versions
    assert (versions["torch"], versions["cudnn-sdk"]) == ("2.1.1", "8.9.2.26")
    said = sw("install", "torch==2.5.1", "cudnn-sdk<9", *options, status=1).json["error"]
    assert "cudnn-sdk<9" in said and "cuDNN 9" in said


def test_cuda_sdk_merges_its_components(sw, index, mirror, prefix):
    cudart = {**library_members("cudart", "12.4.127"), "lib/libcudadevrt.a": "!<arch>\n"}
    components = {
        "cuda_cudart": ("12.4.127", {None: cudart}),
        "cuda_nvcc": ("12.4.131", {None: {"bin/nvcc": "#!/bin/sh\necho $CUDA_HOME", "nvvm/x": ""}}),
        "libcublas": ("12.4.5.8", {None: library_members("cublas", "12.4.5.8")}),
        "nsight_systems": ("2023.4.4.54", {None: {"bin/nsys": ""}}),
    }
    write_redist(mirror, "12.4.1", components)
    serve(index, mirror)
    result = sw("install", "cuda-sdk", "--cuda", "12.4", "--prefix", prefix, "--json")
    assert result.versions == {"cuda-sdk": "12.4.1"}
    files = files_in(prefix)
    assert {"lib/libcudart_static.a", "lib/libcublas.so.12", "nvvm/x"} <= files
    assert not {"lib/libcublas_static.a", "bin/nsys"} & files
    assert sw("run", "--prefix", prefix, "--", "nvcc").stdout.strip() == str(prefix)
    sw.write("stackwright.toml", 'packages.cuda-sdk.components = ["cuda_cudart", "nsight"]')
    assert "nsight_systems" in sw("lock", "--cuda", "12.4", status=1).stderr


PROGRAM = """#include <cstdio>
extern "C" {
#include <NvInfer.h>
#include <nccl.h>
}
int main() { std::printf("%s %s", nvinfer_version(), nccl_version()); }
"""
PROJECT = """cmake_minimum_required(VERSION 3.18)
project(program CXX)
set(CMAKE_SKIP_RPATH ON)
find_package(TensorRT 8.0.3 EXACT REQUIRED)
find_package(NCCL 2.20 REQUIRED)
add_executable(program main.cpp)
target_link_libraries(program TensorRT::nvinfer NCCL::nccl)
"""


def test_cmake_pkg_config_and_the_loader_find_them(sw, index, wheels, mirror):
    manifest = write_redist(
        mirror, "2.27.7", {"nccl": ("2.27.7", {11: library_members("nccl", "2.27.7")})}
    )
    trt = tensorrt_tarball(sw.project / TRT8, "8.0.3.4")
    sw("install", trt, f"nccl-sdk @ {manifest}", "--prefix", "first")
    shutil.move(sw.project / "first", sw.project / "moved")
    sw.write("app/main.cpp", PROGRAM)
    sw.write("app/CMakeLists.txt", PROJECT)
    script = "cmake -S app -B out >&2 && cmake --build out >&2 && out/program"
    assert sw("run", "--prefix", "moved", "--", "sh", "-c", script).stdout == "8.0.3.4 2.27.7"
    script = "c++ app/main.cpp $(pkg-config --cflags --libs tensorrt nccl) && ./a.out"
    assert sw.tool("sh", "-c", f". moved/.stackwright/activate && {script}").stdout.endswith("7.7")

    index.add(make_wheel(wheels, "other", "1.0"))
    assert "not one" in sw("install", "other", "--prefix", "moved", status=2).stderr
    sw("install", trt, "--env", "an env's $HOME")
    for shell in filter(shutil.which, ["dash", "bash", "zsh"]):
        script = """set -u; show() { env | grep -v '^_=\\|^PS1=' | sort; }; before=$(show)
            . ./"$1"/bin/activate; . ./"$1"/bin/activate; trtexec; echo "$LD_LIBRARY_PATH"
            deactivate; [ "$before" = "$(show)" ]"""
        result = sw.tool(shell, "-c", script, "-", "an env's $HOME", env={"LD_LIBRARY_PATH": "/x"})
        assert result.stdout.splitlines() == ["8.0.3.4", f"{sw.project}/an env's $HOME/lib:/x"]


def test_a_source_build_depends_on_an_sdk(sw, index, mirror, prefix):
    publish_cudnn(index, mirror, "9.10.2.21", [12])
    write_library(sw.project / "mine", "cudnn_version()[0] - '0'", extra="#include <cudnn.h>")
    cmake = sw.project / "mine/CMakeLists.txt"
    cmake.write_text(
        cmake.read_text() + "find_package(cuDNN REQUIRED)\ntarget_link_libraries(mine CUDNN::cudnn)"
    )
    write_manifest(sw, package("mine", depends=["cudnn-sdk"]))
    sw("build", "--gpu", "V100", "--prefix", prefix)
    assert value_of(sw, prefix, "mine") == 9
    assert "mine is built against it" in sw("why", "cudnn-sdk").stdout


def test_a_tarball_for_another_cuda_10_is_rejected(sw):
    name = "TensorRT-6.0.1.8.Ubuntu-18.04.x86_64-gnu.cuda-10.2.cudnn7.6.tar.gz"
    file = tensorrt_tarball(sw.project / name, "6.0.1.5", ["libcudart.so.10.1"])
    (error,) = Report(sw, file).errors
    assert "for CUDA 10.2, but" in error["message"]


@pytest.mark.parametrize("name", ["tensorrt-sdk", "mylib"])
def test_a_token_in_a_sources_query_is_refused_since_the_lock_would_hold_it(sw, index, name):
    write_manifest(sw, package(name, source=f'url = "{index.url}/a.tar.gz?v=2&token=hunter22"'))
    errors = sw("lock", status=2).stderr
    assert "`token` in its query" in errors and "hunter22" not in errors
