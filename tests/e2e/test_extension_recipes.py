"""The recipes of torch's extensions, on stand-ins that treat their switches as the real ones do."""

import pytest
from support.building import gpu_code, package, write_extension, write_manifest
from support.native import needs_nvcc
from support.stacks import NATIVE
from support.wheels import make_wheel

pytestmark = needs_nvcc
# As in flash-attn 2.8.3, any other number is passed over.
GENCODE = """[f"-gencode=arch=compute_{n},code=sm_{n}" for n in ("80", "90", "100", "120")
    if n in os.environ["FLASH_ATTN_CUDA_ARCHS"].split(";")] + ["-std=c++17"]"""
NEEDS_CXX20 = "#if __cplusplus < 202002L\n#error torch needs C++20\n#endif\n"


@pytest.fixture(autouse=True)
def stack(index, wheels):
    for name in ("einops", "psutil", "numpy", "setuptools", "wheel"):
        index.add(make_wheel(wheels, name, "1.0"))
    for version in ("2.13.0", "2.16.0"):
        index.add(make_wheel(wheels, "torch", version, tag=NATIVE))


def target(*gpus):
    return [*(word for gpu in gpus for word in ("--gpu", gpu)), "--no-vendor-indexes"]


def write_stand_in(sw, name, version, torch="2.16.0"):
    folder = write_extension(sw.project / name, name.replace("-", "_"), flags=["-std=c++17"])
    backend = folder / "backend.py"
    backend.write_text(backend.read_text().replace("*[]]", f"*({GENCODE})]"))
    (folder / "setup.py").write_text("import setuptools, torch")
    (folder / "ext.cu").write_text(NEEDS_CXX20 + "__global__ void kernel() {}\n")
    with (folder / "ext.cpp").open("a") as source:
        source.write(NEEDS_CXX20)
    settings = (f'version = "{version}"', 'requires = ["torch"]')
    write_manifest(sw, f'requires = ["torch=={torch}"]', package(name, *settings))


def planned(sw, *gpus, **options):
    result = sw("build", "--dry-run", "--json", "--driver", "580", *target(*gpus), **options)
    return result.json["builds"][0], result.stderr


@pytest.mark.parametrize(
    ("gpus", "code"), [(["L4", "H100"], ["sm_89", "sm_90"]), (["A100", "A10"], ["sm_80", "sm_86"])]
)
def test_flash_attn_has_code_for_each_gpu_and_the_standard_of_torch(sw, gpus, code):
    write_stand_in(sw, "flash-attn", "1.0")

    sw("build", "--wheel-dir", "made", "--driver", "580", *target(*gpus))

    sw.tool("python", "-m", "zipfile", "-e", *sw.project.glob("made/*.whl"), "unpacked")
    assert gpu_code(sw, next(sw.project.glob("unpacked/flash_attn*.so"))) == code


def test_an_older_torch_leaves_the_standard_to_the_extension(sw):
    write_stand_in(sw, "flash-attn", "1.0", torch="2.13.0")
    assert "-std=c++20" not in str(planned(sw, "H100")[0]["flags"])


def test_torchs_cmake_files_find_the_nvtx_of_the_stack(sw, index, wheels):
    index.add(make_wheel(wheels, "tracing", "1.0", files={"nvidia/nvtx/include/nvToolsExt.h": ""}))
    write_extension(sw.project / "ops")
    sw.write("ops/setup.py", "import torch")
    sw.write("ops/ext.cu", "__global__ void kernel() {}\n")
    places = "PATHS ENV NVTOOLSEXT_PATH PATH_SUFFIXES include NO_DEFAULT_PATH"
    sw.write("ops/find.cmake", f"find_path(FOLDER nvToolsExt.h {places} REQUIRED)")
    ops = package("ops", 'before = [["cmake", "-P", "find.cmake"]]', depends=["torch", "tracing"])
    write_manifest(sw, 'requires = ["torch==2.16.0", "tracing"]', ops)

    sw("build", "--wheel-dir", "made", "--driver", "580", *target("H100"))

    assert list(sw.project.glob("made/ops-1.0-*.whl"))


def test_a_cuda_extension_without_kernels_gets_a_toolkit_and_passes(sw):
    write_extension(sw.project / "ops")
    sw.write("ops/setup.py", "import torch\next_modules = [CUDAExtension('ops', ['ext.cpp'])]")
    write_manifest(sw, 'requires = ["torch==2.16.0"]', package("ops"))

    assert " and nvcc " in sw("build", "--driver", "580", *target("H100")).stderr


def test_mamba_does_not_download_a_wheel_unchecked(sw):
    write_stand_in(sw, "mamba-ssm", "1.0")
    assert planned(sw, "H100")[0]["environment"]["MAMBA_FORCE_BUILD"] == "TRUE"


@pytest.mark.parametrize(("version", "archs"), [("0.0.32", "8.9;9.0a"), ("0.0.34", "8.9;9.0")])
def test_xformers_is_given_hoppers_own_instructions_where_it_needs_them(sw, version, archs):
    write_stand_in(sw, "xformers", version)

    build, notes = planned(sw, "L4", "H100", env={"TORCH_CUDA_ARCH_LIST": "8.9;9.0"})

    assert build["environment"]["TORCH_CUDA_ARCH_LIST"] == archs
    assert "sets itself" not in notes
