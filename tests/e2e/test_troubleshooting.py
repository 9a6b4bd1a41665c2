"""Breaks an environment in each way that docs/troubleshooting.md lists, and holds the page to it.

Python and the loader really print their errors. CUDA's would take a GPU, so for those only the
finding is compared.
"""

import re

import pytest
from support.fatbins import fatbin
from support.manual import ROOT
from support.native import (
    MODULE_SUFFIX,
    Venv,
    calling,
    defining,
    gpu_module,
    library,
    module,
    write_files,
)
from support.stacks import NATIVE, publish_torch
from support.wheels import make_wheel

PAGE = (ROOT / "docs/troubleshooting.md").read_text()
SECTIONS = dict(re.findall(r"^### (.+)\n((?:(?!#).*\n)+)", PAGE, re.MULTILINE))
A100 = ("--gpu", "A100", "--driver", "570")
OLD_ABI = "-D_GLIBCXX_USE_CXX11_ABI=0"


@pytest.fixture
def env(sw) -> Venv:
    return Venv(sw)


def section_for(error: str) -> str:
    """The text under the heading that a reader would find by this error."""
    for heading, text in SECTIONS.items():
        for _, quoted in re.findall(r"(`+)(.+?)\1(?:, |$)", heading):
            if re.search(".*".join(map(re.escape, quoted.split("..."))), error):
                return text
    pytest.fail(f"no heading matches {error}")


def assert_is_explained(env, code: str, /, *arguments, error: str = "", **options) -> None:
    """With no `error`, it is the one that the real import prints."""
    if not error:
        python = env.root / "bin/python"
        error = env.sw.tool(python, "-Bc", "import app", status=1, **options).stderr
    assert f"`{code}`" in section_for(error)
    assert code in [each["code"] for each in env.check(*arguments, **options).errors]


@pytest.mark.parametrize(
    ("source", "code"),
    [
        ("from hub import download", "missing-name"),
        ("import hub\nhub.download", "missing-name"),
        ("import hub.files", "missing-module"),
        ("import hub\nhub.connect(proxies=None)", "version-conflict"),
    ],
)
def test_python_errors(env, source, code):
    env.add("hub", {"hub/__init__.py": "def connect(): pass"})
    env.add("app", {"app/__init__.py": source}, requires=["hub"])
    assert_is_explained(env, code)


def test_numpy_2(env):
    env.add("numpy", {"numpy/__init__.py": ""}, "2.0.0")
    marks = '"_ARRAY_API", "numpy.core._multiarray_umath"'
    env.add_module("app", module("_core", f"const char* marks[] = {{{marks}}};"))
    assert_is_explained(env, "numpy-abi", error="AttributeError: _ARRAY_API not found")


def add_app(env, needed: bytes, installed: bytes | None, source: str, **options) -> None:
    core = module("_core", source, [needed], runpath="$ORIGIN", **options)
    env.add_module("app", core, files={"app/libops.so": installed} if installed else {})


def test_a_missing_symbol(env):
    ops = library("", "libops.so")
    add_app(env, ops, ops, calling("launch"))
    assert_is_explained(env, "missing-symbol")


def test_the_other_cxx_abi(env):
    launch = "#include <string>\nint launch(const std::string&)"
    old = library(launch + "{ return 0; }", "libops.so", language="cpp", flags=[OLD_ABI])
    add_app(env, old, old, launch + '; int run() { return launch(""); }', language="cpp")
    assert_is_explained(env, "cxx-abi")


def test_a_shadowed_library(env, tmp_path):
    ops = library(defining("launch"), "libops.so")
    add_app(env, ops, ops, calling("launch"))
    toolkit = write_files(tmp_path / "toolkit", {"libops.so": library("", "libops.so")})
    assert_is_explained(env, "shadowed-library", env={"LD_LIBRARY_PATH": toolkit})


def test_a_missing_library(env):
    add_app(env, library("", "libops.so"), None, "")
    assert_is_explained(env, "missing-library")


def test_a_missing_symbol_version(env):
    def ops(version: str) -> bytes:
        return library(defining("launch"), "libops.so", versions=version + " { global: *; };")

    add_app(env, ops("GLIBCXX_3.4.30"), ops("GLIBCXX_3.4.29"), calling("launch"))
    assert_is_explained(env, "symbol-version")


def test_a_truncated_library(env):
    env.add_module("app", module("_core"))
    (env.site / f"app/_core{MODULE_SUFFIX}").write_bytes(b"\x7fELF")
    assert_is_explained(env, "modified-file")


def test_an_executable_stack(env):
    env.add_module("app", module("_core", flags=["-Wl,-z,execstack"]))
    error = "cannot enable executable stack as shared object requires"
    assert_is_explained(env, "exec-stack", "--glibc", "2.41", error=error)


def add_cuda_app(env, major: int, code: str) -> None:
    name = f"libcudart.so.{major}"
    cudart = library("", name)
    core = gpu_module("_core", fatbin(code), links=[cudart], rpath="$ORIGIN")
    env.add_module("app", core, files={f"app/{name}": cudart})


@pytest.mark.parametrize(
    ("major", "gpu_code", "code", "error"),
    [
        (12, "sm_90", "gpu-arch", "no kernel image is available for execution on the device"),
        (13, "sm_80", "driver", "CUDA driver version is insufficient for CUDA runtime version"),
        (
            12,
            "compute_80",
            "ptx-driver",
            "the provided PTX was compiled with an unsupported toolchain",
        ),
    ],
)
def test_gpu_code_that_does_not_fit(env, major, gpu_code, code, error):
    add_cuda_app(env, major, gpu_code)
    assert_is_explained(env, code, *A100, error=error)


def test_a_cpu_build(env):
    env.add("torch", {f"torch/_C{MODULE_SUFFIX}": module("_C")}, "2.9.1")
    assert_is_explained(env, "cpu-only", *A100, error="Torch not compiled with CUDA enabled")


@pytest.mark.parametrize(
    ("file", "code", "error"),
    [
        ("stubs/libcuda.so", "shadowed-library", "CUDA driver is a stub library"),
        (
            "compat/libcuda.so.535.54.03",
            "driver",
            "Error 803: system has unsupported display driver / cuda driver combination",
        ),
    ],
)
def test_the_wrong_libcuda(env, tmp_path, file, code, error):
    add_cuda_app(env, 12, "sm_80")
    libcuda = write_files(tmp_path, {file: library("", "libcuda.so.1")}) / file
    libcuda.with_name("libcuda.so.1").symlink_to(libcuda.name)
    assert_is_explained(env, code, *A100, error=error, env={"LD_LIBRARY_PATH": libcuda.parent})


def core_for(fault: str) -> bytes:
    """An extension module with this fault on an A100 with driver 570 and glibc 2.28, or none."""
    if fault in ("missing-symbol", "symbol-version"):
        return module("_core", calling("absent" if fault == "missing-symbol" else "sigabbrev_np"))
    cudart = library("", "libcudart.so.13" if fault == "driver" else "libcudart.so.12")
    code = {"gpu-arch": "sm_90", "ptx-driver": "compute_80"}.get(fault, "sm_80")
    return gpu_module("_core", fatbin(code), links=[cudart], rpath="$ORIGIN")


@pytest.mark.parametrize(
    "code", ["gpu-arch", "driver", "ptx-driver", "missing-symbol", "symbol-version"]
)
def test_fix_takes_a_release_that_fits(env, index, wheels, code):
    for version, fault in (("1", ""), ("2", code)):
        runtime = "libcudart.so.13" if fault == "driver" else "libcudart.so.12"
        files = {
            "app/__init__.py": "from . import _core",
            f"app/_core{MODULE_SUFFIX}": core_for(fault),
            f"app/{runtime}": library("", runtime),
        }
        index.add(make_wheel(wheels, "app", version, (), files, NATIVE))
    env.sw.tool("uv", "pip", "install", "app")
    target = (*A100, "--glibc", "2.28")
    env.check(*target).only(code)
    env.sw("check", *target, "--fix")
    assert env.sw.installed() == {"app": "1"} and env.imports("app")


def test_fix_replaces_a_cpu_build(env, index, wheels):
    publish_torch(index, wheels)
    env.add("torch", {f"torch/_C{MODULE_SUFFIX}": module("_C")}, "2.10.0+cpu")
    env.sw("check", *A100, "--fix", "--no-vendor-indexes")
    assert env.sw.installed()["torch"] == "2.10.0"


def test_our_own_errors(sw, index, wheels):
    publish_torch(index, wheels)
    sw.write("stackwright.toml", 'requires = ["torch"]\n[targets.a]\ngpus = ["A100"]')
    sw.write("stack.tar", "mine")
    error = sw("export", "bundle", "-o", "stack.tar", "--no-vendor-indexes", status=2).stderr
    assert "`--force`" in section_for(error)

    sw.write("stackwright.toml", 'requires = ["torch"]\n[targets.a]')
    assert "`--gpu none`" in section_for(sw("lock", status=2).stderr)

    index.fail("status", "/whl/cu126/torch/")
    assert "mirror" in section_for(sw("lock", "--gpu", "V100", status=2).stderr)
