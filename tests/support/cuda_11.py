"""The real nvcc 11.8 and its runtime, packed as NVIDIA's redist archives are."""

import zipfile
from pathlib import Path

from support.debian import unpacked_packages
from support.real_stacks import Stack
from support.sdks import Link, write_redist

# Debian's has the paths of its own layout.
PROFILE = """TOP = $(_HERE_)/..
NVVMIR_LIBRARY_DIR = $(TOP)/$(_NVVM_BRANCH_)/libdevice
PATH += $(TOP)/$(_NVVM_BRANCH_)/bin:$(_HERE_):
INCLUDES += "-I$(TOP)/$(_TARGET_DIR_)/include" $(_SPACE_)
LIBRARIES =+ $(_SPACE_) "-L$(TOP)/$(_TARGET_DIR_)/lib$(_TARGET_SIZE_)"
"""


def files_of_wheel(stack: Stack, requirement: str) -> dict:
    """What it has in `include` and `lib`."""
    with zipfile.ZipFile(stack.wheel(requirement, "manylinux1_x86_64")) as wheel:
        places = {name.split("/", 2)[-1]: name for name in wheel.namelist()}
        return {
            place: wheel.read(name)
            for place, name in places.items()
            if place.startswith(("include/", "lib/")) and not place.endswith((".py", "/"))
        }


def write_cuda_11_mirror(stack: Stack) -> Path:
    """Returns a catalog file that names it. The programs are Debian's, and the rest wheels'."""
    usr = unpacked_packages(stack.folder / "nvcc", "nvidia-cuda-toolkit")
    own = usr / "lib/nvidia-cuda-toolkit"
    programs = ("cudafe++", "fatbinary", "nvlink", "ptxas", "bin2c")
    nvcc = {
        **files_of_wheel(stack, "nvidia-cuda-nvcc-cu11==11.8.89"),
        **{f"bin/{name}": usr / "bin" / name for name in programs},
        **{f"bin/{name}": own / "bin" / name for name in ("nvcc", "crt/link.stub")},
        "bin/nvcc.profile": PROFILE,
        "nvvm/bin/cicc": own / "bin/cicc",
        "nvvm/libdevice/libdevice.10.bc": own / "libdevice/libdevice.10.bc",
    }
    cudart = files_of_wheel(stack, "nvidia-cuda-runtime-cu11==11.8.89")
    cudart["lib/libcudart.so"] = Link("libcudart.so.11.0")
    components = {
        "cuda_nvcc": ("11.8.89", {None: nvcc}),
        "cuda_cudart": ("11.8.89", {None: cudart}),
    }
    write_redist(stack.folder / "redist", "11.8.0", components, "zst")
    catalog = stack.folder / "redist.toml"
    catalog.write_text('sdks.cuda-sdk.mirror = "redist"\n')
    return catalog
