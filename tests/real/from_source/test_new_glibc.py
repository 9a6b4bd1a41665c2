"""Real nvcc with the headers of a glibc that has taken some of CUDA's function names."""

import pytest
from support.building import gpu_code, write_kernel_library
from support.debian import unpacked_packages

KERNEL = """#include <cmath>
__global__ void kernel(double* x) { *x = cospi(*x) + sinpif(*x) + rsqrt(*x); }
extern "C" void launch(double* x) { kernel<<<1, 1>>>(x); }
"""


@pytest.mark.parametrize("cuda", ["12.9", "13.0"])
@pytest.mark.parametrize("suite", ["trixie", "sid"])
def test_a_kernel_compiles(sw, stack, suite, cuda):
    include = (
        unpacked_packages(stack.folder / suite, "libc6-dev", "linux-libc-dev", suite=suite)
        / "include"
    )
    (declarations,) = include.glob("*/bits/mathcalls.h")
    write_kernel_library(sw, KERNEL)

    flags = {"NVCC_APPEND_FLAGS": f"-Xcompiler -isysroot,{include.parents[1]}"}

    sw("build", "--prefix", "out", "--gpu", "H100", "--cuda", cuda, env=flags)

    assert "cospi" in declarations.read_text()
    assert gpu_code(sw, sw.project / "out/lib/libkernel.so") == ["sm_90"]
