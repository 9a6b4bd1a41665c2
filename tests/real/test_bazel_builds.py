"""Real Bazel and compilers from conda-forge. TensorFlow is a stand-in with the same contract."""

import json
import shutil

import pytest
from support.bazel import publish_tensorflow_needs, write_tensorflow, write_workspace
from support.building import package, value_of, write_manifest
from support.sdks import pack
from support.wheels import sha256_of

pytestmark = pytest.mark.skipif(not shutil.which("micromamba"), reason="needs micromamba")


@pytest.fixture(scope="module")
def tools_cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.fixture
def sw(sw, tools_cache):
    del sw.variables["STACKWRIGHT_CONDA"]
    sw.variables["STACKWRIGHT_CACHE_DIR"] = str(tools_cache)
    sw.time_limit = 1800
    return sw


@pytest.mark.parametrize(
    ("version", "bazel", "tools", "pythons", "compiler"),
    [
        # conda-forge has no Bazel as old as this release's own.
        ("1.15.5", "6.5.0", '{ bazel = "6.5" }', ["3.6", "3.7"], "gcc 7"),
        ("2.20.0", "7.4.1", "{}", ["3.11", "3.12"], "clang 18"),
    ],
    ids=["script-target", "wheel-target"],
)
def test_each_listed_python_gets_a_wheel_that_imports(
    sw, index, wheels, version, bazel, tools, pythons, compiler
):
    publish_tensorflow_needs(index, wheels)
    write_tensorflow(sw.project / "tf", version, bazel)
    sw.write(
        "stackwright.toml",
        f"""
        requires = ["tensorflow"]
        targets.cpu = {{ gpus = ["none"], cpu = "x86-64-v2" }}
        build.pythons = {json.dumps(pythons)}
        packages.tensorflow = {{ source = {{ path = "tf" }}, tools = {tools} }}
        """,
    )

    builds = sw("build", "--wheel-dir", "wheels", "--json").json["builds"]

    assert [each["state"] for each in builds] == ["built", "built"]
    tags = ["cp" + python.replace(".", "") for python in pythons]
    made = sorted(path.name.split("-")[1:3] for path in (sw.project / "wheels").glob("*.whl"))
    assert made == [[version, tag] for tag in tags]
    for python, tag in zip(pythons, tags, strict=True):
        synced = sw("sync", "--python", python, "--env", tag, "--json").json
        assert [each["state"] for each in synced["builds"]] == ["cached"]
        code = "import tensorflow as tf; print(tf.__version__, tf.built_for, tf.compiled_by)"
        assert sw.python(code, sw.project / tag) == f"{version} {tag} {compiler} sse4.2"


def test_the_targets_gpus_outrank_the_list_in_its_bazelrc(sw, index, wheels):
    publish_tensorflow_needs(index, wheels)
    write_tensorflow(sw.project / "tf", "2.18.1", "6.5.0")
    gpus = "HERMETIC_CUDA_COMPUTE_CAPABILITIES"
    with (sw.project / "tf/.bazelrc").open("a") as settings:
        settings.write(f"build:cuda --repo_env={gpus}=sm_60\nbuild:cuda_wheel --define=a=b\n")
    sw.write(
        "tf/WORKSPACE", 'load("//:cuda.bzl", "cuda")\ncuda(name = "c")\nload("@c//:c.bzl", "c")'
    )
    sw.write(
        "tf/cuda.bzl",
        f'def _cuda(ctx):\n    fail("compiling for " + ctx.os.environ["{gpus}"])\n'
        "cuda = repository_rule(_cuda)\n",
    )
    sw.write("stackwright.toml", 'packages.tensorflow.source = { path = "tf" }')
    failed = sw("build", "--gpu", "A100", "--gpu", "H100", "--python", "3.11", status=1)
    assert "Error in fail: compiling for sm_80,sm_90" in failed.stderr


def test_a_question_left_open_fails_the_build_by_name(sw, index, wheels):
    publish_tensorflow_needs(index, wheels)
    write_tensorflow(sw.project / "tf", "2.20.0", "7.4.1")
    sw.write(
        "stackwright.toml",
        'packages.tensorflow = { source = { path = "tf" }, options = { TF_NEED_ROCM = "" } }',
    )
    failed = sw("build", "--gpu", "none", "--python", "3.11", status=1)
    assert "unanswered question TF_NEED_ROCM" in failed.stderr


def test_a_bazel_that_conda_forge_lacks_is_named(sw, index, wheels):
    publish_tensorflow_needs(index, wheels)
    write_tensorflow(sw.project / "tf", "2.20.0", "7.999.0")
    sw.write("stackwright.toml", 'packages.tensorflow.source = { path = "tf" }')
    refusal = sw("build", "--gpu", "none", "--python", "3.11", status=1).stderr
    assert "conda-forge cannot provide it" in refusal
    assert "install bazel 7.999.0 from" in refusal


class TestDownloads:
    """A library whose one dependency is an archive. Only the mirrors have that."""

    TARGET = ("--gpu", "none")
    PATH = "127.0.0.1:9/releases/terms-1.0.tar.gz"

    @pytest.fixture(params=["6.5.0", "7.4.1"], autouse=True)
    def archive(self, request, sw, tmp_path):
        # Bazel keeps downloads by their hash, so each test has its own.
        members = {
            "BUILD": 'cc_library(name = "terms", hdrs = ["terms.h"], visibility = ["@//:__pkg__"])',
            "terms.h": f"// {tmp_path}\n#define EXTRA 40\n",
        }
        archive = pack(tmp_path / "archives/terms-1.0.tar.gz", members)
        files = {
            "WORKSPACE": 'load("@bazel_tools//tools/build_defs/repo:http.bzl", "http_archive")\n'
            f'http_archive(name = "terms", url = "https://{self.PATH}",'
            f' sha256 = "{sha256_of(archive)}")',
            "BUILD": 'cc_binary(name = "libsum.so", srcs = ["sum.cc"], deps = ["@terms"],'
            " linkshared = True)",
            "sum.cc": '#include "terms.h"\nextern "C" int sum() { return 2 + EXTRA; }\n',
        }
        write_workspace(sw.project / "sum", files, request.param, may_download=True)
        tools = f'tools.bazel = "{request.param[:3]}"'
        write_manifest(sw, package("sum", tools, 'copy = { "bazel-bin/libsum.so" = "lib" }'))
        return archive

    def test_fetch_gets_them_from_a_mirror_for_an_offline_build(self, sw, index, archive):
        # The cache is shared, so it may hold what earlier tests compiled.
        objects = "builds-v1/work/sum-*/**/sum*.o"
        earlier = set(sw.cache.glob(objects))
        mirror = ("--bazel-mirror", f"{index.url}/files/")
        missing = sw("fetch", *self.TARGET, *mirror, status=1).stderr
        assert "fetch of repository 'terms'" in missing and "404 Not Found" in missing

        index.add(archive, index=self.PATH.rpartition("/")[0])
        index.login = ("team", "secret")
        netrc = sw.write("netrc", "machine 127.0.0.1 login team password secret\n")
        sw("fetch", *self.TARGET, *mirror, "--pass-env", "NETRC", env={"NETRC": netrc})
        assert set(sw.cache.glob(objects)) == earlier

        sw("cache", "prune")
        index.requests.clear()
        sw("build", *self.TARGET, "--offline", "--prefix", "out")
        assert value_of(sw, sw.project / "out", "sum") == 42
        assert index.requests == []

    def test_a_folder_serves_them_offline(self, sw, archive):
        build = ("build", *self.TARGET, "--offline", "--prefix", "out")
        missing = sw(*build, status=1).stderr
        assert "download is disabled" in missing and "run `stackwright fetch`" in missing

        sw(*build, "--bazel-mirror", archive.parent)
        assert value_of(sw, sw.project / "out", "sum") == 42


def test_a_native_library_is_copied_out_and_its_objects_kept_in_the_disk_cache(sw):
    files = {
        "BUILD": 'cc_binary(name = "libsum.so", srcs = ["sum.cc", "sum.h"], linkshared = True)',
        "sum.h": 'extern "C" int sum(int, int);\n',
        "sum.cc": '#include "sum.h"\nint sum(int a, int b) { return a + b; }\n',
    }
    write_workspace(sw.project / "sum", files, "6.5.0")
    sw.write(
        "stackwright.toml",
        """
        [packages.sum]
        source = { path = "sum" }
        tools = { bazel = "6.5" }
        copy = { "bazel-bin/libsum.so" = "lib", "sum.h" = "include" }
        """,
    )
    build = ("build", "--gpu", "none", "--prefix", "out", "--bazel-disk-cache", "my objects")
    code = "import ctypes; print(ctypes.CDLL('out/lib/libsum.so').sum(5, 3))"

    sw(*build)
    assert sw.tool("python3", "-c", code).stdout == "8\n"
    assert (sw.project / "out/include/sum.h").read_text() == files["sum.h"]
    assert list((sw.project / "my objects").glob("ac/*/*"))

    sw.write("sum/sum.cc", files["sum.cc"].replace("a + b", "a - b"))
    sw(*build)
    assert sw.tool("python3", "-c", code).stdout == "2\n"
