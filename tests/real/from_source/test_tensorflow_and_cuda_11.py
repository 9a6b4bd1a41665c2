"""Real TensorFlow 2.14.1 as far as Bazel's first download, and the real nvcc 11.8 that it wants."""

import pytest
from support.building import gpu_code, package, write_kernel_library, write_manifest
from support.cuda_11 import write_cuda_11_mirror
from support.debian import upstream_sources

RULES = "github.com/bazelbuild/rules_python/releases/download/0.23.1/rules_python-0.23.1.tar.gz"


@pytest.fixture(scope="module")
def cuda_11(stack) -> tuple:
    return ("--catalog", write_cuda_11_mirror(stack), "--no-vendor-indexes")


@pytest.fixture(scope="module")
def tensorflow(stack):
    return upstream_sources(stack.folder / "debian", "tensorflow", suite="forky")["tensorflow"]


def configure(sw, index, source, *target) -> tuple[str, str]:
    """Fetches through a mirror that has nothing. Returns configure's output and what it wrote."""
    write_manifest(sw, 'python = "3.11"', package("tensorflow", source=f'path = "{source}"'))

    errors = sw("fetch", *target, "--bazel-mirror", f"{index.url}/files", status=1).stderr

    assert "fetch of repository 'rules_python'" in errors
    assert "404 Not Found" in errors and "--bazel-mirror names a mirror" in errors
    assert index.requests_for(f"/files/{RULES}")
    log = max(sw.cache.glob("builds-v1/logs/tensorflow-*"), key=lambda each: each.stat().st_mtime)
    said = log.read_text().partition("$ ./configure")[2].partition("\n$ ")[0]
    assert "Please specify" not in said and "Do you w" not in said, "it asked a question"
    written = sw.cache.glob("builds-v1/work/tensorflow-*/source/.tf_configure.bazelrc")
    return said, max(written, key=lambda each: each.stat().st_mtime).read_text()


def test_tensorflow_is_configured_for_the_cpu(sw, index, tensorflow):
    machine = sw.write("machine.toml", 'gpus = []\ncpu = "x86-64-v3"\n')
    target = ("--target", machine, "--no-vendor-indexes")

    said, written = configure(sw, index, tensorflow, *target)

    assert "You have Clang 16." in said
    assert "build:opt --copt=-march=x86-64-v3" in written and "--config=cuda" not in written
    offline = sw("build", *target, "--offline", status=1).stderr
    assert "download is disabled" in offline and "run `stackwright fetch`" in offline


def test_tensorflow_is_configured_for_cuda(sw, index, tensorflow, cuda_11):
    said, written = configure(sw, index, tensorflow, "--gpu", "A100", "--gpu", "H100", *cuda_11)

    for found in ("CUDA 11.8", "cuDNN 8", "NCCL 2"):
        assert f"Found {found} in" in said
    assert 'TF_CUDA_COMPUTE_CAPABILITIES="sm_80,sm_90"' in written
    assert "build --config=cuda\n" in written


def test_a_gpu_that_cuda_12_has_dropped_gets_its_kernels(sw, cuda_11):
    kernel = '__global__ void kernel() {}\nextern "C" void launch() { kernel<<<1, 1>>>(); }\n'
    # The wheels have no static runtime.
    write_kernel_library(sw, kernel, "-cudart shared -cudadevrt none")

    result = sw("build", "--prefix", "out", "--gpu", "K80", *cuda_11)

    assert "and nvcc 11.8" in result.stderr
    library = sw.project / "out/lib/libkernel.so"
    assert gpu_code(sw, library) == ["sm_37"]
    assert f"libcudart.so.11.0 => {library.parent}/" in sw.tool("ldd", library).stdout
