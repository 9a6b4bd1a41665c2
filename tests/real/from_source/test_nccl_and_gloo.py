"""Real NCCL and gloo through their recipes, with whatever CUDA those choose."""

import shutil

import pytest
from support.building import compiled, dynamic_entries, gpu_code, package, write_manifest
from support.debian import upstream_sources

TARGET = ("--with-cuda", "--gpu", "H100", "--no-vendor-indexes")
# NCCL's own switch leaves out most of its kernels, which are most of its build.
FEW_KERNELS = 'options.ONLY_FUNCS = "AllReduce Sum f32 RING SIMPLE"'
VERSION = """import ctypes, sys
number = ctypes.c_int()
assert ctypes.CDLL(sys.argv[1]).ncclGetVersion(ctypes.byref(number)) == 0
print(number.value)
"""
ALLREDUCE = """#include <gloo/allreduce_ring.h>
#include <gloo/rendezvous/context.h>
#include <gloo/rendezvous/hash_store.h>
#include <gloo/transport/tcp/device.h>
#include <cstdio>
#include <thread>
int main() {
  gloo::rendezvous::HashStore store;
  float values[] = {3, 4};
  const auto join = [&](int rank) {
    auto device = gloo::transport::tcp::CreateDevice("127.0.0.1");
    auto context = std::make_shared<gloo::rendezvous::Context>(rank, 2);
    context->connectFullMesh(store, device);
    gloo::AllreduceRing<float>(context, {&values[rank]}, 1).run();
  };
  std::thread other(join, 1);
  join(0);
  other.join();
  std::printf("%g %g", values[0], values[1]);
}
"""


def source_of(stack, name: str, suite: str) -> str:
    return f'path = "{upstream_sources(stack.folder / "debian", name, suite=suite)[name]}"'


@pytest.mark.parametrize(
    "kernels",
    [pytest.param(FEW_KERNELS, id="few"), pytest.param("", id="all", marks=pytest.mark.hours)],
)
def test_gloo_is_built_against_an_nccl_that_predates_cuda_13(sw, stack, kernels):
    sw.time_limit = 4 * 3600
    write_manifest(
        sw,
        package("nccl", kernels, source=source_of(stack, "nvidia-nccl", "trixie")),
        package("gloo", source=source_of(stack, "gloo-cuda", "trixie")),
    )

    nccl, gloo = sw("build", "--prefix", "out", "--json", *TARGET).json["builds"]

    assert nccl["version"] == "2.22.3"
    for build in (nccl, gloo):
        assert build["ingredients"]["CUDA toolkit"].startswith("nvcc 12.")
    moved = shutil.move(sw.project / "out", sw.project / "moved")
    lib = moved / "lib"
    assert gpu_code(sw, lib / "libnccl.so") == gpu_code(sw, lib / "libgloo_cuda.so") == ["sm_90"]
    assert "libnccl.so.2" in dynamic_entries(lib / "libgloo_cuda.so", "NEEDED")
    # The loader finds NCCL through gloo.
    assert sw.tool("python", "-c", VERSION, lib / "libgloo_cuda.so").stdout == "22203\n"
    sw.write("main.cpp", ALLREDUCE)
    sw.tool("g++", "main.cpp", f"-I{moved}/include", f"-L{lib}", f"-Wl,-rpath,{lib}", "-lgloo")
    assert sw.tool("./a.out").stdout == "7 7"
    assert compiled(sw, *TARGET) == []


def test_a_current_nccl_is_built(sw, stack):
    sw.time_limit = 4 * 3600
    write_manifest(sw, package("nccl", FEW_KERNELS, source=source_of(stack, "nvidia-nccl", "sid")))

    (build,) = sw("build", "--prefix", "out", "--json", *TARGET).json["builds"]

    major, minor, patch = map(int, build["version"].split("."))
    assert (major, minor) >= (2, 29)
    library = shutil.move(sw.project / "out", sw.project / "moved") / "lib/libnccl.so"
    # A few of its kernels exist only for Blackwell, and it compiles those whatever it is asked.
    assert gpu_code(sw, library) == ["sm_100f", "sm_90"]
    assert sw.tool("python", "-c", VERSION, library).stdout == f"{major}{minor:02}{patch:02}\n"
    assert compiled(sw, *TARGET) == []
