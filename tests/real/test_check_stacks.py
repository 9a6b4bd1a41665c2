"""check on real packages. Each test takes a stack from healthy to broken, to download it once."""

import json
import re
import shutil
from collections import Counter

import pytest
from support.native import MODULE_SUFFIX, Report, module, write_files
from support.real_stacks import Stack, real_stack

A100 = ("--gpu", "A100", "--driver", "580")
V100 = ("--gpu", "V100", "--driver", "580")


OPEN_PROVIDER = """
import ctypes, re, subprocess, onnxruntime, torch
stem = onnxruntime.__path__[0] + "/capi/libonnxruntime_providers_"
# With no host behind it the provider cannot start, so only its libraries are looked for.
for name in re.findall(r"(\\S+) => not found", subprocess.getoutput(f"ldd {stem}cuda.so")):
    ctypes.CDLL(name)
"""


@pytest.fixture
def stack(binary):
    with real_stack(binary) as made:
        yield made


def assert_agrees_with_cuobjdump(stack: Stack, cuda: str) -> None:
    """For every library: the same number of containers with each architecture."""
    stack.conda(f"cuda-cuobjdump={cuda}", root=stack.folder / "tools")
    with_code = 0
    for path in sorted(stack.site.rglob("*.so*")):
        listing = stack.sw.tool(
            stack.folder / "tools/bin/cuobjdump", "-lelf", "-lptx", path, status=None
        ).stdout
        # cuobjdump 12.9 takes another flag of some old cubins for the suffix that came with sm_90.
        listing = re.sub(r"(sm_[5-8]\d)a\.", r"\1.", listing)
        theirs = Counter(
            ("compute_" if kind == "ptx" else "sm_") + name
            for name, kind in re.findall(r"\.sm_(\d+a?)f?\.(cubin|ptx)$", listing, re.MULTILINE)
        )
        ours: Counter[str] = Counter()
        for kind in json.loads(stack.sw("inspect", path, "--json").stdout)["containers"]:
            # cuobjdump's names leave out the family suffix.
            ours.update([code.removesuffix("f") for code in kind["code"]] * kind["count"])
        assert ours == theirs, (path, ours - theirs, theirs - ours)
        with_code += bool(ours)
    assert with_code > 10
    print(f"{with_code} libraries with GPU code agree")


def test_torch_on_cuda_11(stack):
    stack.uv("torch==2.0.1", "torchvision", "numpy<2")
    assert stack.is_healthy("V100", "470", "torch", "torchvision")

    stack.uv("--no-deps", "vllm==0.2.2")
    assert not stack.runs(
        "import torch, glob; torch.ops.load_library(glob.glob('env/lib/*/*/vllm/cache_ops*')[0])"
    )
    assert {each.split()[1] for each in stack.errors(*A100)} == {"vllm"}

    stack.uv("numpy==2.0.0")
    assert not stack.runs("import torch; torch.ones(1).numpy()")
    # It is only a warning, since the import still works.
    assert stack.runs("import torch")
    findings = stack.check().findings
    assert ("numpy-abi", "torch", "warning") in [
        (each["code"], each["package"], each["severity"]) for each in findings
    ]


def test_torch_on_cuda_12(stack):
    stack.uv("torch==2.5.1", "torchvision")
    assert stack.is_healthy("RTX 4090", "535.183.01", "torch", "torchvision", "numpy")
    assert_agrees_with_cuobjdump(stack, "12")  # 13 gives up on some of its cubins

    stack.uv("--target", stack.folder / "old", "nvidia-nvjitlink-cu12==12.2.140")
    variables = {"LD_LIBRARY_PATH": stack.folder / "old/nvidia/nvjitlink/lib"}
    assert not stack.runs("import torch", env=variables)
    assert "libnvJitLink.so.12" in stack.check(env=variables).only("shadowed-library")["message"]

    # This torch does not load libnvrtc, so importing it first is not enough.
    stack.uv("onnxruntime-gpu==1.22.0")
    assert not stack.runs(OPEN_PROVIDER)
    assert stack.errors(*A100) == ["missing-library onnxruntime-gpu"]
    stack.sw.tool("uv", "pip", "uninstall", "--python", stack.python, "onnxruntime-gpu")

    stack.uv("torch==2.4.0")
    assert not stack.runs("import torchvision")
    assert stack.errors() in (["missing-symbol torchvision"], ["framework-mismatch torchvision"])


def test_torch_on_cuda_13(stack):
    stack.uv("torch==2.11.0", "torchvision")
    assert stack.is_healthy("RTX 5090", "580", "torch", "torchvision")
    assert_agrees_with_cuobjdump(stack, "13")
    assert stack.errors(*V100) == ["gpu-arch torch"]
    assert stack.errors("--gpu", "H100", "--driver", "570") == ["driver torch"]

    stack.uv("nvidia-nccl-cu12")
    assert "file-conflict nvidia-nccl-cu13" in stack.errors(*A100)


def test_an_old_torch_and_an_onnxruntime_for_another_cuda(stack):
    stack.uv("torch==2.2.2", "numpy<2")
    assert stack.errors("--gpu", "RTX 5090", "--driver", "580") == ["gpu-arch torch"]
    stack.uv("torch==2.3.1", "onnxruntime-gpu==1.18.0")
    assert stack.errors(*A100) == ["missing-library onnxruntime-gpu"]
    assert stack.check(*A100).errors[0]["blame"] == "build"


def test_the_other_cxx_abi_and_onnxruntime_beside_torch(stack):
    stack.uv("torch==2.6.0")
    source = """
        #include <string>
        namespace c10::detail {
        void torchCheckFail(const char*, const char*, unsigned, const std::string&);
        }
        void fail() { c10::detail::torchCheckFail("", "", 0, std::string("x")); }
    """
    c10 = (stack.site / "torch/lib/libc10.so").read_bytes()
    for abi, errors in ((0, []), (1, ["cxx-abi ops"])):
        flags = [f"-D_GLIBCXX_USE_CXX11_ABI={abi}"]
        content = module("ops", source, [c10], language="cpp", flags=flags)
        write_files(stack.site, {f"ops{MODULE_SUFFIX}": content})
        assert stack.runs("import torch, ops") == (not errors)
        assert stack.errors() == errors

    (stack.site / f"ops{MODULE_SUFFIX}").unlink()
    stack.uv("onnxruntime-gpu==1.22.0")
    assert stack.runs(OPEN_PROVIDER)
    assert stack.is_healthy("A100", "570", "onnxruntime-gpu")


def test_torch_split_over_lib_and_lib64(stack):
    stack.uv("torch==2.5.0")
    platlib = stack.root / "lib64" / stack.site.relative_to(stack.root / "lib")
    (stack.root / "lib64").unlink(missing_ok=True)
    platlib.mkdir(parents=True)
    for each in stack.site.glob("*torch*"):
        shutil.move(each, platlib)
    works = stack.runs("import torch", env={"PYTHONPATH": platlib})
    report = stack.check()
    assert (report.verdict == "ok") == works, report.findings
    assert works or str(stack.site / "nvidia") in report.errors[0]["message"]


def test_onnxruntime_alone_and_twice(stack):
    stack.uv("onnxruntime-gpu[cuda,cudnn]==1.22.0")
    finding = stack.check(*A100).only("missing-library")
    assert "nvidia/cublas/lib/libcublasLt.so.12" in finding["message"]
    provider = stack.site / "onnxruntime/capi/libonnxruntime_providers_cuda.so"
    assert "not found" in stack.sw.tool("ldd", provider).stdout
    assert "not found" not in stack.sw.tool("sh", "-c", f"{finding['fix']}; ldd {provider}").stdout

    stack.uv("onnxruntime==1.22.0")
    assert "file-conflict onnxruntime-gpu" in stack.errors(*A100)


def test_tensorflow(stack):
    stack.uv("tensorflow[and-cuda]==2.22.1", "numpy<2.6")  # its Python code fails on NumPy 2.6
    assert stack.is_healthy("A100", "535", "tensorflow")
    assert stack.errors(*V100) == ["gpu-arch nvidia-cudnn-cu12"]
    errors = stack.errors("--gpu", "RTX 5090", "--driver", "535")
    assert errors == ["driver tensorflow", "ptx-driver tensorflow"]


def test_tensorflow_without_tensorrt(stack):
    libraries = [f"nvidia-{name}-cu11" for name in ("cuda-runtime", "cublas", "cufft", "cusparse")]
    stack.uv("tensorflow==2.12.1")
    assert stack.check().verdict == "ok"
    assert stack.errors(*A100) == ["missing-library tensorflow"]
    stack.uv(*libraries, "nvidia-cudnn-cu11==8.*")
    path = ":".join(str(folder) for folder in stack.site.glob("nvidia/*/lib"))
    assert stack.errors(*A100, env={"LD_LIBRARY_PATH": path}) == []


def test_jax(stack):
    stack.uv("jax[cuda12]")
    assert stack.is_healthy("H100", "570", "jax")
    assert "symbol-version jaxlib" in stack.errors("--glibc", "2.17")


def test_cupy(stack):
    stack.uv("cupy-cuda12x[ctk]")
    assert stack.is_healthy("A100", "535", "cupy-cuda12x")


def test_vllm(stack):
    stack.uv("vllm")
    assert stack.is_healthy("H100", "580", "vllm", "torch", "torchaudio")


def test_a_scientific_stack_from_pip(stack):
    stack.pip("scipy", "pandas", "opencv-python-headless", "scikit-learn", "pyarrow", "numba")
    assert stack.is_healthy("A100", "535", "numpy")
    assert stack.runs("import scipy.linalg, pandas, cv2, sklearn.svm, pyarrow, numba")


def test_pytorch_from_conda_forge(stack):
    stack.conda("pytorch=*=cuda12*")
    assert stack.is_healthy("A100", "535", "torch")


def test_a_conda_libstdcxx_that_is_too_old(stack):
    stack.conda("python=3.8", "libstdcxx-ng<12")
    source = "#include <condition_variable>\n"
    source += "void f(std::condition_variable& c, std::unique_lock<std::mutex>& l) { c.wait(l); }"
    write_files(stack.site, {"ops.so": module("ops", source, language="cpp")})
    assert not stack.runs("import ops")
    assert "GLIBCXX_3.4.30" in stack.check().only("symbol-version")["message"]


@pytest.mark.parametrize(
    ("requirement", "platform", "target", "code"),
    [
        (
            "torch==2.9.1",
            "manylinux_2_28_aarch64",
            ("--arch", "aarch64", "--gpu", "GH200"),
            "cpu-only",
        ),
        ("torch==1.12.1", "manylinux1_x86_64", ("--gpu", "V100", "--driver", "410"), "driver"),
        ("ctranslate2==4.4.0", "manylinux2014_x86_64", ("--glibc", "2.41"), "exec-stack"),
        ("numpy==2.2.0", "manylinux2014_aarch64", ("--arch", "x86_64"), "cpu-arch"),
    ],
)
def test_single_wheels(stack, requirement, platform, target, code):
    report = Report(stack.sw, stack.wheel(requirement, platform), *target)
    assert [each["code"] for each in report.errors] == [code]
