"""Python packages from source, against a small stand-in for torch that has a real C++ library."""

import functools
import shutil

import pytest
from support.building import (
    gpu_code,
    pack,
    package,
    states,
    value_of,
    write_extension,
    write_library,
    write_manifest,
    write_program,
)
from support.native import library
from support.wheels import make_project, make_sdist, make_wheel

needs_nvcc = pytest.mark.skipif(not shutil.which("nvcc"), reason="needs nvcc")
CPU = ("--gpu", "none", "--no-vendor-indexes")
OLD_ABI, NEW_ABI, NEWEST = "2.5.1", "2.7.1", "2.8.0"
DECLARATION = "#include <string>\nint release(const std::string&);"
INIT = """import ctypes, os
lib = os.path.join(os.path.dirname(__file__), "lib")
ctypes.CDLL(lib + "/libc10.so")
flags = ["-D_GLIBCXX_USE_CXX11_ABI={abi}", "-L" + lib, "-lc10"]
"""


@functools.cache
def torch_files(version):
    abi, minor = int(version != OLD_ABI), version.split(".")[1]
    source = f"#define _GLIBCXX_USE_CXX11_ABI {abi}\n#include <string>\n"
    source += f"int release(const std::string&) {{ return {minor}; }}"
    return {
        "torch/__init__.py": INIT.format(abi=abi),
        "torch/lib/libc10.so": library(source, "libc10.so", language="c++"),
    }


@pytest.fixture
def torches(index, wheels):
    for version in (OLD_ABI, NEW_ABI, NEWEST):
        tag = "py3-none-manylinux_2_17_x86_64"
        index.add(make_wheel(wheels, "torch", version, files=torch_files(version), tag=tag))


def write_ops(folder, **options):
    return write_extension(folder, "ops", 'release("")', DECLARATION, with_torch=True, **options)


def publish_sdist(index, tmp_path):
    folder = write_ops(tmp_path / "ops")
    (folder / "PKG-INFO").write_text("Metadata-Version: 2.1\nName: ops\nVersion: 1.0\n")
    index.add(pack(folder, tmp_path / "ops-1.0.tar.gz"))


def torch_seen_by_ops(sw, venv=None):
    return sw.python("import ops; print(ops.value)", venv)


def test_an_sdist_that_needs_torch_for_its_metadata_is_built_against_the_locked_one(
    sw, index, torches, tmp_path
):
    publish_sdist(index, tmp_path)

    first = sw("install", "ops", f"torch=={OLD_ABI}", *CPU, "--json")
    assert states(first) == {"ops": "built"}
    assert torch_seen_by_ops(sw) == "5"
    assert index.bytes_served(f"{NEWEST}-py3-none-manylinux_2_17_x86_64.whl") < 5000

    second = sw("install", "ops", f"torch=={OLD_ABI}", *CPU, "--json", "--env", "second")
    assert states(second) == {"ops": "cached"}

    moved = sw("install", f"torch=={NEW_ABI}", *CPU)
    assert "because dependency torch changed" in moved.stderr
    assert torch_seen_by_ops(sw) == "7"


def test_a_folder_brings_torch_and_is_rebuilt_when_the_lock_moves_it(sw, index, wheels, torches):
    index.add(make_wheel(wheels, "helper", "1.0"))
    write_ops(sw.project / "some folder", requires=["helper", "torch<2.8"])
    write_manifest(sw, 'requires = ["./some folder"]')

    sw("sync", *CPU)
    assert sw.installed() == {"helper": "1.0", "ops": "1.0", "torch": NEW_ABI}
    assert torch_seen_by_ops(sw) == "7"
    assert "Nothing to change" in sw("sync", *CPU).stderr

    write_manifest(sw, f'requires = ["./some folder", "torch=={OLD_ABI}"]')
    sw("sync", *CPU)
    assert torch_seen_by_ops(sw) == "5"


def test_with_the_other_abis_torch_check_fails_and_its_fix_builds_again(sw, torches):
    write_ops(sw.project / "ops")
    sw("install", "./ops", f"torch=={OLD_ABI}", *CPU)
    assert "[cxx-abi]" in sw("install", f"torch=={NEW_ABI}", *CPU, status=1).stderr
    sw("install", f"torch=={NEW_ABI}", *CPU, "--no-check")

    (finding,) = sw("check", "--json", status=1).json["findings"]

    assert finding["code"] == "cxx-abi"
    path = {"PATH": f"{sw.binary.parent}:{sw.variables['PATH']}"}
    sw.tool("sh", "-c", finding["fix"] + " --no-vendor-indexes", env=path)
    assert torch_seen_by_ops(sw) == "7"


@pytest.mark.parametrize("origin", ["folder", "sdist"])
def test_check_fix_builds_again_for_a_torch_that_another_tool_installed(
    sw, index, torches, tmp_path, origin
):
    publish_sdist(index, tmp_path)
    sw("install", tmp_path / "ops" if origin == "folder" else "ops", f"torch=={OLD_ABI}", *CPU)
    sw.tool("uv", "pip", "install", "--quiet", f"torch=={NEW_ABI}")

    sw("check", "--fix", *CPU)

    assert torch_seen_by_ops(sw) == "7"


def test_check_fix_takes_torch_back_if_the_extensions_folder_is_gone(sw, torches):
    folder = write_ops(sw.project / "ops")
    sw("install", "./ops", f"torch=={OLD_ABI}", *CPU)
    sw.tool("uv", "pip", "install", "--quiet", f"torch=={NEW_ABI}")
    shutil.rmtree(folder)

    sw("check", "--fix", *CPU)

    assert torch_seen_by_ops(sw) == "5"
    assert "Nothing to change" in sw("install", f"torch=={OLD_ABI}", *CPU).stderr


def test_from_source_takes_the_newest_sdist_that_fits(sw, index, wheels):
    index.add(make_wheel(wheels, "base", "1.0"), make_wheel(wheels, "base", "2.0"))
    for version in ("1.0", "1.1", "2.0"):
        index.add(make_sdist(wheels, "ops", version, [f"base=={version[0]}.0"]))

    sw("install", "ops", "base==1.0", "--from", "ops=source")

    assert sw.installed() == {"base": "1.0", "ops": "1.1"}
    errors = sw("install", "ops>=2", "base==1.0", "--from", "ops=source", status=1).stderr
    assert "base==2.0" in errors


def test_a_mistyped_name_in_from_is_pointed_out(sw, index, wheels, torches):
    index.add(make_wheel(wheels, "helper", "1.0"), make_sdist(wheels, "pytorch", "1.0"))

    idle = sw("install", "helper", "--from", "helpr=source").stderr
    assert "--from names helpr, which is not among the packages; did you mean helper?" in idle
    assert "--from names" not in sw("install", "helper", "--from", "helper=pypi").stderr

    write_manifest(sw, 'requires = ["helper", "torch"]')
    assert "did you mean helper?" in sw("lock", "--from", "helpr=source", *CPU, status=1).stderr
    misnamed = sw("lock", "--from", "pytorch=source", *CPU, status=2).stderr
    assert "--from: pytorch is probably not the package that you mean" in misnamed


def test_a_prebuilt_extension_that_does_not_fit_is_offered_as_a_build(sw, index, torches, tmp_path):
    publish_sdist(index, tmp_path)
    write_manifest(sw, f'requires = ["ops", "torch=={OLD_ABI}"]')
    sw("build", "--wheel-dir", tmp_path / "made", *CPU)
    index.add(*(tmp_path / "made").glob("*.whl"))
    (sw.project / "stackwright.toml").unlink()
    wanted = ("install", "ops==1.0", f"torch=={NEW_ABI}", *CPU)

    assert "build it: add `--from ops=source`" in sw(*wanted, status=1).stderr

    sw(*wanted, "--from", "ops=source")
    assert torch_seen_by_ops(sw) == "7"


def test_a_skipped_torch_is_borrowed_from_the_environment(sw, torches):
    sw.tool("uv", "venv", "--quiet", sw.venv)
    sw.tool("uv", "pip", "install", "--quiet", f"torch=={OLD_ABI}")
    write_ops(sw.project / "ops")
    write_manifest(sw, '[packages.torch]\nfrom = "skip"', package("ops"))

    sw("sync", *CPU)

    assert torch_seen_by_ops(sw) == "5"
    assert not list(sw.venv.rglob("torch/__pycache__"))
    assert "neither the lock nor the environment" in sw("sync", "--env", "new", status=1).stderr


def test_a_wheel_with_an_undefined_symbol_is_built_with_a_warning_and_never_installed(sw):
    write_extension(sw.project / "ops", "ops", "left_out()", "int left_out();")
    write_extension(sw.project / "sound", "sound")
    write_manifest(sw, package("ops"), package("sound"))

    said = sw("build", "--wheel-dir", "made").stderr

    assert "ops was built, but may not import" in said and "undefined: left_out()" in said
    assert "sound was built, but" not in said
    assert "[missing-symbol]" in sw("sync", status=1).stderr


def test_an_extension_finds_the_native_library_that_it_depends_on(sw):
    write_library(sw.project / "base", "9", driver="make")
    declared = 'extern "C" {\n#include <base.h>\n}'
    write_extension(sw.project / "ops", "ops", "base()", declared, flags=["-lbase"])
    write_manifest(sw, package("base"), package("ops", depends=["base"]))

    sw("sync")
    sw("cache", "prune", "--all")

    assert sw.python("import ops; print(ops.value)") == "9"
    assert value_of(sw, sw.venv, "base") == 9


@needs_nvcc
@pytest.mark.parametrize(
    ("own_flags", "expected"),
    [
        ([], ["sm_80", "sm_90"]),
        (["-gencode", "arch=compute_75,code=sm_75", "-arch=sm_120"], ["sm_80", "sm_90"]),
        (["-gencode=arch=compute_90a,code=sm_90a", "-arch", "sm_80"], ["sm_80", "sm_90a"]),
    ],
)
def test_an_extension_holds_code_for_just_the_targets_gpus(sw, own_flags, expected):
    write_extension(sw.project / "ops", nvcc_flags=own_flags)
    sw.write("ops/ext.cu", "__global__ void kernel() {}\n")

    sw("install", "./ops", "--gpu", "A100", "--gpu", "H100")

    assert gpu_code(sw, next(sw.venv.rglob("ops.*.so"))) == expected
    assert sw.python("import ops; print(ops.value)") == "1"


@needs_nvcc
@pytest.mark.parametrize("origin", ["./ops", "ops"])
def test_check_fix_builds_again_for_another_gpu(sw, index, tmp_path, origin):
    folder = write_extension(sw.project / "ops")
    sw.write("ops/ext.cu", "__global__ void kernel() {}\n")
    sw.write("ops/PKG-INFO", "Metadata-Version: 2.1\nName: ops\nVersion: 1.0\n")
    index.add(pack(folder, tmp_path / "ops-1.0.tar.gz"))
    sw("install", origin, "--gpu", "L4")

    sw("check", "--fix", "--gpu", "H100")

    assert gpu_code(sw, next(sw.venv.glob("lib/*/site-packages/ops.*.so"))) == ["sm_90"]
    sw("check", "--gpu", "H100")


class TestTorchFromSource:
    @pytest.fixture(autouse=True)
    def sources(self, sw, index, wheels):
        for name in [
            "numpy",
            "pyyaml",
            "typing-extensions",
            "cmake",
            "ninja",
            "six",
            "requests",
            "pillow",
        ]:
            index.add(make_wheel(wheels, name, "1.0"))
        for name in ["filelock", "fsspec", "jinja2", "networkx", "sympy", "setuptools"]:
            index.add(make_wheel(wheels, name, "1.0"))
        for torch, vision in ((OLD_ABI, "0.20.1"), (NEWEST, "0.23.0")):
            index.add(make_wheel(wheels, "torch", torch))
            index.add(make_wheel(wheels, "torchvision", vision, [f"torch=={torch}"]))
            for name, version in (("torch", torch), ("torchvision", vision)):
                files = {f"{name}/__init__.py": "built = True", "kernel.cu": "", "code.c": ""}
                make_project(sw.project / f"{name}-{version}", name, version, files=files)
        mirror = "".join(
            f'[recipes.{name}]\nsource = {{ path = "{name}-${{version}}" }}\n'
            for name in ("torch", "torchvision")
        )
        sw.write("mirror.toml", mirror)
        self.use(sw, OLD_ABI)

    def use(self, sw, torch):
        write_manifest(
            sw, f'catalog = ["mirror.toml"]\nrequires = ["torch=={torch}", "torchvision"]'
        )

    def plans(self, sw, mode, *arguments):
        result = sw("build", "--from", f"torch={mode}", "--dry-run", "--json", *arguments)
        return {each["name"]: each for each in result.json["builds"]}

    @pytest.mark.parametrize(("mode", "abi"), [("src_cxx11_abi", "1"), ("src_non_cxx11_abi", "0")])
    def test_the_mode_word_sets_the_abi_and_covers_the_paired_torchvision(self, sw, mode, abi):
        torch, vision = self.plans(sw, mode, *CPU).values()

        assert {
            "_GLIBCXX_USE_CXX11_ABI": abi,
            "PYTORCH_BUILD_VERSION": "2.5.1",
            "PYTORCH_BUILD_NUMBER": "0",
            "USE_CUDA": "0",
        }.items() <= torch["environment"].items()
        wanted = {"BUILD_VERSION": "0.20.1", "PYTORCH_VERSION": "2.5.1"}
        assert wanted.items() <= vision["environment"].items()
        assert vision["ingredients"]["dependency torch"] == "built as " + torch["key"]
        assert vision["ingredients"]["C++ ABI"] == torch["ingredients"]["C++ ABI"]

    def test_each_mode_replaces_what_the_one_before_installed(self, sw):
        built = (
            "import torch, torchvision as v; print(hasattr(torch, 'built'), hasattr(v, 'built'))"
        )
        for mode, expected in (
            ("pypi", "False False"),
            ("src_cxx11_abi", "True True"),
            ("skip", "True True"),
            ("pypi", "False False"),
        ):
            sw("sync", "--from", f"torch={mode}", *CPU)
            assert sw.python(built) == expected

    def test_a_pin_may_name_the_patch_release_of_your_source_but_no_other_minor(self, sw):
        folder = f"torch-{OLD_ABI}"
        manifest = f'requires = ["torch=={OLD_ABI}"]\n[packages.torch]\nsource.path = "{folder}"\n'
        write_manifest(sw, manifest)

        sw.write(f"{folder}/version.txt", "2.5.0a0\n")
        assert self.plans(sw, "source", *CPU)["torch"]["version"] == OLD_ABI

        sw.write(f"{folder}/version.txt", "2.6.0a0\n")
        errors = sw("lock", *CPU, status=1).stderr
        assert "torch==2.5.1 was requested, but its source is version 2.6.0" in errors

        write_manifest(sw, manifest + f'version = "{OLD_ABI}"')
        assert self.plans(sw, "source", *CPU)["torch"]["version"] == OLD_ABI

    def test_a_failed_build_leaves_the_old_torch(self, sw):
        sw("sync", *CPU)
        sw.write(f"torch-{OLD_ABI}/backend.py", "raise RuntimeError('broken')")

        errors = sw("sync", "--from", "torch=source", *CPU, status=1).stderr

        assert "building torch failed:\n  RuntimeError: broken" in errors
        assert sw.installed()["torch"] == OLD_ABI

    def test_a_release_without_the_abi_switch_and_an_unknown_word_are_refused(self, sw):
        self.use(sw, NEWEST)

        old = sw("sync", "--from", "torch=src_non_cxx11_abi", *CPU, status=1).stderr
        assert "torch 2.8.0 cannot be built with the old C++ ABI: the switch for it was" in old
        assert "choose pypi, skip, source," in sw("sync", "--from", "torch=conda", status=2).stderr

    @pytest.mark.parametrize(("mode", "cuda"), [("pypi", "12.8"), ("source", "12.6")])
    def test_torchaudio_gets_the_minor_release_of_cuda_that_its_torch_has(
        self, sw, index, wheels, tmp_path, mode, cuda
    ):
        for name, version in (
            ("cuda-toolkit", "12.6.3"),
            ("nvidia-cudnn-cu12", "9.13.0"),
            ("nvidia-nccl-cu12", "2.27.7"),
        ):
            index.add(make_wheel(wheels, name, version))
        for release in ("12.9", "12.8", "12.6"):
            write_program(tmp_path / release / "bin/nvcc", f"echo V{release}.1")
        toolkits = {"CUDA_HOME": tmp_path / "12.9", "CUDA_PATH": tmp_path / cuda}
        sw.variables.update({name: str(folder) for name, folder in toolkits.items()})
        make_project(sw.project / "torchaudio", "torchaudio", NEWEST, files={"kernel.cu": ""})
        write_manifest(
            sw,
            f'catalog = ["mirror.toml"]\nrequires = ["torch=={NEWEST}", "torchaudio=={NEWEST}"]',
            '[packages.torch]\ntools.nvcc = "<12.7"' if mode == "source" else "",
            package("torchaudio", 'from = "source"', "cuda = true"),
        )

        plans = self.plans(sw, mode, "--gpu", "H100", "--no-vendor-indexes")

        assert "torchaudio" in plans
        for plan in plans.values():
            assert f"nvcc {cuda}.1" in str(plan["tools"])

    @needs_nvcc
    def test_cuda_cudnn_and_nccl_come_from_the_stack(self, sw, index, wheels):
        index.add(make_wheel(wheels, "cuda-toolkit", "13.0.1"))
        index.add(make_wheel(wheels, "nvidia-cudnn-cu13", "9.13.0"))
        index.add(make_wheel(wheels, "nvidia-nccl-cu13", "2.27.7"))
        target = ("--gpu", "A100", "--gpu", "H100", "--cuda", "13.0", "--no-vendor-indexes")

        torch, vision = self.plans(sw, "source", *target).values()

        variables = torch["environment"]
        assert (variables["USE_CUDA"], variables["TORCH_CUDA_ARCH_LIST"]) == ("1", "8.0;9.0")
        assert variables["CUDNN_ROOT"] == variables["NCCL_ROOT"] == variables["CUDA_HOME"]
        assert {"dependency nvidia-cudnn-cu13", "dependency nvidia-nccl-cu13"} < set(
            torch["ingredients"]
        )
        assert vision["environment"]["FORCE_CUDA"] == "1"


def test_two_caches_give_the_same_wheel(sw, tmp_path):
    write_extension(sw.project / "ops", flags=["-g"])
    write_manifest(sw, package("ops"))

    for name in ("a", "longer"):
        sw("build", "--cache-dir", tmp_path / name, "--wheel-dir", name)

    (first,), (second,) = (sw.project.glob(f"{name}/*.whl") for name in ("a", "longer"))
    assert first.read_bytes() == second.read_bytes()
