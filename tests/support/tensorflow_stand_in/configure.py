"""Asks what TensorFlow's configure asks in that release, and fails where it would prompt."""

import os
import re
import sys

with open("release.txt") as file:
    RELEASE = tuple(int(part) for part in file.read().split(".")[:2])
settings = []


def answer(name, may_be_empty=False):
    value = os.environ.get(name)
    if value is None or not (value or may_be_empty):
        sys.exit("ERROR: unanswered question " + name)
    settings.append("build --action_env " + name + "='" + value + "'")
    return value


def is_on(name):
    return {"0": False, "1": True}[answer(name)]


def place(name):
    if not os.path.isabs(answer(name)):
        sys.exit("ERROR: " + name + " is not a path")


def capabilities(name):
    form = r"\d+\.\d" if RELEASE < (2, 3) else r"\d+\.\d|(sm|compute)_\d+"
    if not all(re.fullmatch(form, each) for each in answer(name).split(",")):
        sys.exit("ERROR: invalid compute capability")


def ask_about_cuda():
    if RELEASE >= (2, 18):
        for name in ("HERMETIC_CUDA_VERSION", "HERMETIC_CUDNN_VERSION"):
            if answer(name).count(".") != 2:
                sys.exit("ERROR: " + name + " needs three parts")
        capabilities("HERMETIC_CUDA_COMPUTE_CAPABILITIES")
        for name in ("LOCAL_CUDA_PATH", "LOCAL_CUDNN_PATH", "LOCAL_NCCL_PATH"):
            answer(name, may_be_empty=True)
    else:
        for name in ("TF_CUDA_VERSION", "TF_CUDNN_VERSION", "TF_NCCL_VERSION"):
            answer(name)
        for name in ("CUDA_TOOLKIT_PATH", "CUDNN_INSTALL_PATH", "NCCL_INSTALL_PATH"):
            place(name)
        if RELEASE >= (1, 14):
            place("TF_CUDA_PATHS")
        is_on("TF_NEED_TENSORRT")
        capabilities("TF_CUDA_COMPUTE_CAPABILITIES")
    place("CLANG_CUDA_COMPILER_PATH" if is_on("TF_CUDA_CLANG") else "GCC_HOST_COMPILER_PATH")


if sys.stdin.read():
    sys.exit("ERROR: standard input is open")
place("PYTHON_BIN_PATH")
place("PYTHON_LIB_PATH")
if RELEASE == (1, 12):
    is_on("TF_NEED_IGNITE")
if RELEASE < (2, 4):
    is_on("TF_ENABLE_XLA")
    is_on("TF_NEED_OPENCL_SYCL")
is_on("TF_NEED_ROCM")
if is_on("TF_NEED_CUDA"):
    ask_about_cuda()
elif RELEASE < (2, 13):
    is_on("TF_DOWNLOAD_CLANG")
elif is_on("TF_NEED_CLANG"):
    place("CLANG_COMPILER_PATH")
if RELEASE < (2, 1) and is_on("TF_NEED_MPI"):
    place("MPI_HOME")
settings += ["build:opt --copt=" + flag for flag in answer("CC_OPT_FLAGS").split()]
is_on("TF_SET_ANDROID_WORKSPACE")
is_on("TF_CONFIGURE_IOS")

with open(".tf_configure.bazelrc", "w") as file:
    file.write("\n".join(settings) + "\n")
