"""GPU code against GPUs and drivers. No GPU is used: the rules are NVIDIA's."""

import re
import struct
import subprocess

import pytest
from support.fatbins import fatbin, older_fatbin
from support.native import (
    KERNEL,
    MODULE_SUFFIX,
    Report,
    Venv,
    calling,
    defining,
    embedding,
    gpu_module,
    library,
    module,
    needs_nvcc,
    run_compiler,
    write_files,
)

NEWEST_DRIVER = ("--driver", "620")


@pytest.fixture
def env(sw) -> Venv:
    return Venv(sw)


def needing_cudart(env, release: str, name: str = "app") -> None:
    cudart = library("", f"libcudart.so.{release}")
    core = module("_core", links=[cudart], rpath="$ORIGIN")
    env.add_module(name, core, files={f"{name}/libcudart.so.{release}": cudart})


def with_ptx_version(container: bytes, major: int, minor: int) -> bytes:
    """The container's first entry, as another toolkit would have marked it."""
    return container[:40] + struct.pack("<HH", minor, major) + container[44:]


@pytest.mark.parametrize(
    ("code", "gpu", "coverage"),
    [
        ("sm_86", "RTX 4090", "native"),
        ("sm_86", "A100", "none"),
        ("sm_86", "H100", "none"),
        ("sm_86", "V100", "none"),
        ("sm_86", "sm_87", "none"),
        ("sm_80 compute_80", "RTX 5090", "ptx"),
        ("sm_80 compute_80", "T4", "none"),
        ("sm_90a compute_90a", "H100", "native"),
        ("sm_90a compute_90a", "B200", "none"),
    ],
)
def test_code_against_gpus(env, code, gpu, coverage):
    env.add_module("app", gpu_module("_core", fatbin(*code.split())))
    report = env.check("--gpu", gpu, "--driver", "580" if gpu == "V100" else "620")
    assert report.coverage("app") == [coverage]
    assert report.summary == ["error gpu-arch app"] * (coverage == "none")


@needs_nvcc
@pytest.mark.parametrize("code", ["sm_80", "compute_80", "sm_86 sm_90a compute_90a", "sm_100f"])
def test_the_fatbins_of_these_tests_read_like_those_of_nvcc(sw, tmp_path, code):
    (tmp_path / "k.cu").write_text(KERNEL.format(1))
    targets = [f"-gencode=arch=compute_{each.split('_')[1]},code={each}" for each in code.split()]
    run_compiler("nvcc", "-fatbin", "k.cu", "-o", "k.fatbin", *targets, cwd=tmp_path)

    def inspected(content: bytes) -> list:
        (tmp_path / "libk.so").write_bytes(library(embedding(content)))
        return sw("inspect", tmp_path / "libk.so", "--json").json["containers"]

    real = inspected((tmp_path / "k.fatbin").read_bytes())
    assert real and inspected(fatbin(*code.split())) == real


@needs_nvcc
def test_a_library_linked_by_nvcc_needs_the_driver_of_its_toolkit(sw, tmp_path):
    (tmp_path / "k.cu").write_text(KERNEL.format(1))
    flags = ["-shared", "-Xcompiler=-fPIC", "-gencode=arch=compute_80,code=sm_80"]
    run_compiler("nvcc", *flags, "k.cu", "-o", "libk.so", cwd=tmp_path)
    banner = subprocess.run(["nvcc", "--version"], capture_output=True, text=True).stdout
    major = int(re.search(r"release (\d+)", banner)[1])
    report = Report(sw, tmp_path / "libk.so", "--gpu", "A100", "--driver", "570")
    assert [each["code"] for each in report.errors] == ["driver"] * (major >= 13)
    assert Report(sw, tmp_path / "libk.so", "--gpu", "A100", *NEWEST_DRIVER).verdict == "ok"


@needs_nvcc
def test_the_empty_fatbin_that_nvcc_adds_when_it_links_is_not_counted(sw, tmp_path):
    (tmp_path / "k.cu").write_text(KERNEL.format(1))
    code = "-gencode=arch=compute_90,code=sm_90"
    run_compiler("nvcc", "-c", "-Xcompiler=-fPIC", code, "k.cu", cwd=tmp_path)
    run_compiler("nvcc", "-shared", "-arch=sm_80", "k.o", "-o", "libk.so", cwd=tmp_path)
    assert len(sw("inspect", tmp_path / "libk.so", "--json").json["containers"]) == 2
    assert Report(sw, tmp_path / "libk.so", "--gpu", "H100", *NEWEST_DRIVER).findings == []
    Report(sw, tmp_path / "libk.so", "--gpu", "A100", *NEWEST_DRIVER).only("gpu-arch", "error")


@needs_nvcc
@pytest.mark.parametrize(
    ("second", "verdict"), [("[sm_80,compute_80]", "ok"), ("sm_80", "fails")], ids=["all", "one"]
)
def test_separately_compiled_code_is_linked_anew_if_every_object_has_ptx(
    sw, tmp_path, second, verdict
):
    for name, code in (("a", "[sm_80,compute_80]"), ("b", second)):
        (tmp_path / f"{name}.cu").write_text(f"__global__ void {name}(int* x) {{ *x = 1; }}")
        flags = ("-dc", "-Xcompiler=-fPIC", f"-gencode=arch=compute_80,code={code}")
        run_compiler("nvcc", *flags, f"{name}.cu", cwd=tmp_path)
    run_compiler("nvcc", "-shared", "-arch=sm_80", "a.o", "b.o", "-o", "libk.so", cwd=tmp_path)
    assert Report(sw, tmp_path / "libk.so", "--gpu", "H100", *NEWEST_DRIVER).verdict == verdict
    assert Report(sw, tmp_path / "libk.so", "--gpu", "T4", *NEWEST_DRIVER).verdict == "fails"


def test_a_fleet_gives_one_finding_and_a_column_for_each_gpu(env):
    env.add_module("app", gpu_module("_core", fatbin("sm_86")))
    fleet = ("--gpu", "A100", "--gpu", "RTX 4090", "--gpu", "H100", *NEWEST_DRIVER)
    finding = env.check(*fleet).only("gpu-arch")
    assert "A100 (sm_80) or H100 (sm_90)" in finding["message"]
    assert "code=sm_90" in finding["fix"]
    lines = env.sw("check", *fleet, status=1).stdout.splitlines()
    assert lines[0].startswith("Package") and lines[1].split()[3:] == ["none", "native", "none"]


@pytest.mark.parametrize(
    ("without", "verdict", "severity"), [(9, "fails", "error"), (1, "unknown", "warning")]
)
def test_containers_are_judged_and_not_their_union(env, without, verdict, severity):
    containers = [fatbin("sm_86", "sm_90")] + [fatbin("sm_86")] * without
    env.add_module("app", gpu_module("_core", *containers))
    report = env.check("--gpu", "H100", *NEWEST_DRIVER)
    assert report.verdict == verdict
    assert f"only 1 of {without + 1} fatbins" in report.only("gpu-arch", severity)["message"]


def test_gaps_that_are_deliberate(env):
    tuned = library(embedding(fatbin("sm_90"), *[fatbin("sm_86")] * 9), "libcublasLt.so.13")
    hopper = fatbin("sm_90a", "compute_90a")
    core = gpu_module("_core", fatbin("sm_86", "sm_90"), hopper, links=[tuned], rpath="$ORIGIN")
    env.add_module("app", core, files={"app/libcublasLt.so.13": tuned})
    assert env.check("--gpu", "H100", "--gpu", "RTX 4090", *NEWEST_DRIVER).findings == []


def test_a_module_for_newer_gpus_beside_one_that_serves(env):
    hopper = {f"app/_hopper{MODULE_SUFFIX}": gpu_module("_hopper", fatbin("sm_90"))}
    env.add_module("app", gpu_module("_core", fatbin("sm_86", "sm_90")), files=hopper)
    env.check("--gpu", "RTX 4090", *NEWEST_DRIVER).only("gpu-arch", "note")


def test_a_part_that_cudnn_opens_later_counts(env):
    front = library("", "libcudnn.so.9")
    ops = library(embedding(fatbin("sm_90")), "libcudnn_ops.so.9")
    env.add("nvidia-cudnn-cu13", {"nvidia/libcudnn.so.9": front, "nvidia/libcudnn_ops.so.9": ops})
    core = gpu_module("_core", fatbin("sm_86", "sm_90"), links=[front], rpath="$ORIGIN/../nvidia")
    env.add_module("app", core)
    finding = env.check("--gpu", "RTX 4090", *NEWEST_DRIVER).only("gpu-arch")
    assert (finding["package"], finding["involved"]) == ("nvidia-cudnn-cu13", ["app"])


def test_ptx_from_a_newer_toolkit_than_the_driver(env):
    env.add_module("app", gpu_module("_core", with_ptx_version(fatbin("compute_80"), 9, 3)))
    finding = env.check("--gpu", "H100", "--driver", "580.65.06").only("ptx-driver")
    assert "driver 610" in finding["message"] and "CUDA 13.3" in finding["message"]
    assert env.check("--gpu", "H100", "--driver", "610").findings == []
    env.check("--gpu", "H100").only("ptx-driver", "note")


def test_with_no_gpu_known_it_lists_what_is_supported(env):
    env.add_module("app", gpu_module("_core", fatbin("sm_86", "sm_90")))
    report = env.check()
    assert report.findings == []
    assert {"sm_80", "sm_86", "sm_89", "sm_100"} & {*report.json["supported_gpus"]} == {
        "sm_86",
        "sm_89",
    }
    assert "Runs on: sm_86 " in env.sw("check").stdout


def test_garbled_gpu_code_is_unknown(env):
    container = fatbin("sm_86")
    env.add_module("app", gpu_module("_core", container[:8] + b"\xff" * 8 + container[16:]))
    report = env.check("--gpu", "A100")
    assert report.verdict == "unknown" and report.only("modified-file", "warning")
    env.sw("check", "--strict", status=1)


def test_the_cache_is_not_trusted_for_an_edited_file(env):
    padding = bytes(16 << 20)
    env.add_module("app", gpu_module("_core", fatbin("sm_86")) + padding)
    for _ in range(2):
        assert env.check("--gpu", "RTX 4090").coverage("app") == ["native"]
    assert list(env.sw.cache.glob("facts-v1/" + "?" * 64))
    path = env.site / f"app/_core{MODULE_SUFFIX}"
    before, content = path.stat(), path.read_bytes()
    at = content.index(b"\x50\xed\x55\xba") + 44
    path.write_bytes(content[:at] + struct.pack("<I", 90) + content[at + 4 :])
    subprocess.run(["touch", "-d", f"@{before.st_mtime_ns / 1e9:.9f}", path], check=True)
    report = env.check("--gpu", "RTX 4090")
    assert report.errors[0]["code"] == "gpu-arch"


@pytest.mark.parametrize(
    ("release", "driver", "needed"),
    [
        ("13", "570.86.10", "580.65.06"),
        ("13", "580", None),
        ("12", "535.183.01", None),
        ("12", "470", "525.60.13"),
        ("10.2", "410.48", "440.33"),
        ("10.0", "410.48", None),
    ],
)
def test_the_driver_against_the_runtime(env, release, driver, needed):
    needing_cudart(env, release)
    report = env.check("--gpu", "T4", "--driver", driver)
    assert report.summary == ["error driver app"] * bool(needed)
    assert not needed or needed in report.errors[0]["message"]


@pytest.mark.parametrize(
    ("gpu", "driver", "needed"),
    [
        ("RTX 5090", "550.120", "570 or later"),
        ("RTX 5090", "570.86.16", None),
        ("GTX 1060", "582.78", None),
        ("GTX 1060", "590.44.01", "580 or earlier"),
    ],
)
def test_the_driver_against_the_gpu(env, gpu, driver, needed):
    needing_cudart(env, "12")
    report = env.check("--gpu", gpu, "--driver", driver)
    assert report.summary == ["error driver app"] * bool(needed)
    assert not needed or needed in report.errors[0]["message"]


def test_one_old_driver_is_one_finding_and_none_for_a_cpu_target(env):
    needing_cudart(env, "13")
    needing_cudart(env, "13", "other")
    assert env.check("--gpu", "T4", "--driver", "570").only("driver")["involved"] == ["other"]
    assert env.check("--gpu", "none", "--driver", "570").findings == []


def test_a_leftover_of_another_cuda_is_not_judged(env):
    needing_cudart(env, "12")
    env.add("nvidia-cuda-runtime", {"nvidia/libcudart.so.13": library("", "libcudart.so.13")})
    assert env.check("--gpu", "T4", "--driver", "570").findings == []


def test_a_cuda_that_has_dropped_the_gpu_fails_even_with_no_kernels(env):
    needing_cudart(env, "13")
    env.check("--gpu", "V100", "--driver", "580").only("gpu-arch")


@pytest.mark.parametrize(("requires", "severity"), [([], "error"), (["triton"], "warning")])
def test_a_bundled_assembler_that_is_too_new(env, requires, severity):
    source = 'const char banner[] = "Cuda compilation tools, release 13.1, V13.1.80"; int main() {}'
    env.add("triton", {"triton/backends/nvidia/bin/ptxas": library(source, program=True)})
    env.add("app", {"app.py": ""}, requires=requires)
    finding = env.check("--gpu", "H100", "--driver", "570").only("driver", severity)
    assert finding["package"] == "triton" and "TRITON_PTXAS_PATH" in finding["message"]


class TestDriverLibrary:
    def test_it_need_not_be_on_the_checking_machine(self, env):
        libcuda = library(defining("cuInit"), "libcuda.so.1")
        env.add_module("app", module("_core", calling("cuInit"), [libcuda]))
        assert env.check("--gpu", "A100", "--driver", "535").findings == []
        assert env.check().findings == []

    def test_it_does_not_excuse_other_symbols(self, env):
        libcuda = library(defining("cuInit"), "libcuda.so.1")
        env.add_module("app", module("_core", calling("cuInit", "other"), [libcuda]))
        assert "cuInit" not in env.check("--gpu", "A100").only("missing-symbol")["message"]

    @pytest.mark.parametrize("folder", ["stubs", "copied"])
    def test_a_stub_on_the_path(self, env, tmp_path, folder):
        needing_cudart(env, "12")
        stub = library(defining(*(f"cuCall{n}" for n in range(300))), "libcuda.so.1")
        path = write_files(tmp_path / folder, {"libcuda.so.1": stub})
        report = env.check("--gpu", "A100", env={"LD_LIBRARY_PATH": path})
        assert report.only("shadowed-library")["fix"] == "unset LD_LIBRARY_PATH"

    @pytest.mark.parametrize(("gpu", "verdict"), [("A100", "ok"), ("RTX 4090", "fails")])
    def test_cuda_compat_serves_data_centre_gpus(self, env, tmp_path, gpu, verdict):
        needing_cudart(env, "13")
        files = {"libcuda.so.580.65.06": library("", "libcuda.so.1")}
        compat = write_files(tmp_path / "compat", files)
        (compat / "libcuda.so.1").symlink_to("libcuda.so.580.65.06")
        report = env.check("--gpu", gpu, "--driver", "535", env={"LD_LIBRARY_PATH": compat})
        assert report.verdict == verdict and "cuda-compat" in report.findings[0]["message"]

    def test_cuda_compat_that_is_older_than_the_driver(self, env, tmp_path):
        needing_cudart(env, "12")
        files = {"libcuda.so.535.54.03": library("", "libcuda.so.1")}
        compat = write_files(tmp_path / "compat", files)
        (compat / "libcuda.so.1").symlink_to("libcuda.so.535.54.03")
        report = env.check("--gpu", "A100", "--driver", "570", env={"LD_LIBRARY_PATH": compat})
        finding = report.only("driver")
        assert "803" in finding["message"] and finding["fix"] == "unset LD_LIBRARY_PATH"


class TestCpuBuilds:
    @pytest.fixture
    def env(self, sw):
        env = Venv(sw)
        env.add("torch", {f"torch/_C{MODULE_SUFFIX}": module("_C")}, "2.9.1")
        return env

    def test_a_framework_with_no_cuda_for_a_gpu_target(self, env):
        assert env.check("--gpu", "H100").only("cpu-only")["package"] == "torch"
        assert env.check("--gpu", "none").findings == env.check().findings == []

    def test_beside_a_framework_that_uses_the_gpu_it_may_be_meant(self, env):
        needing_cudart(env, "12", "tensorflow")
        env.check("--gpu", "H100").only("cpu-only", "warning")


def test_torchvision_for_another_cuda_than_torch(env):
    needing_cudart(env, "12", "torch")
    needing_cudart(env, "11.0", "torchvision")
    assert env.check().only("framework-mismatch")["package"] == "torchvision"


@pytest.mark.parametrize(
    ("version", "refuses"), [("0.12.1", False), ("2.11.0", True), ("2.11.1", False)]
)
def test_torchaudio_for_another_cuda_minor_than_torch(env, version, refuses):
    env.add("torch", {"torch/version.py": "__version__ = '2.16.0+cu132'"}, "2.16.0")
    files = {
        "torchaudio/version.py": f"__version__ = '{version}+cu130'",
        f"torchaudio/_core{MODULE_SUFFIX}": module("_core"),
    }
    env.add("torchaudio", files, version)
    assert env.check().summary == ["error framework-mismatch torchaudio"] * refuses


@pytest.mark.parametrize("stated", ["cuda = '12.4'", "cuda: Optional[str] = '12.4'"])
@pytest.mark.parametrize(("release", "refuses"), [(124, False), (126, True)])
def test_torchaudio_from_source_shows_its_cuda_minor_in_its_kernels(env, stated, release, refuses):
    lines = ["from typing import Optional", "__version__ = '2.6.0'", stated]
    env.add("torch", {"torch/version.py": "\n".join(lines)}, "2.6.0")
    core = gpu_module("_core", older_fatbin("sm_90", release))
    env.add_module("torchaudio", core, version="2.6.0")
    assert env.check().summary == ["error framework-mismatch torchaudio"] * refuses


@pytest.mark.parametrize(("release", "verdict"), [(118, "ok"), (124, "fails")])
def test_a_cubin_without_a_banner_needs_the_driver_of_its_toolkit(env, release, verdict):
    env.add_module("app", gpu_module("_core", older_fatbin("sm_80", release)))
    assert env.check("--gpu", "A100", "--driver", "470").verdict == verdict


def test_a_damaged_part_of_cudnn_matters_on_a_gpu(env):
    front = library("", "libcudnn.so.9")
    files = {"nvidia/libcudnn.so.9": front, "nvidia/libcudnn_ops.so.9": front[:2000]}
    env.add("nvidia-cudnn-cu13", files)
    env.add_module("app", module("_core", links=[front], rpath="$ORIGIN/../nvidia"))
    env.check("--gpu", "A100").only("modified-file")
    assert env.check("--gpu", "none").errors == []


def test_a_plug_in_that_holds_all_the_kernels_is_needed_for_a_gpu(env):
    backend = library(embedding(fatbin("sm_86")), None, [library("", "libswcuda.so.11")])
    env.add_module("app", module("_core"), files={"app/libbackend.so": backend})
    env.check("--gpu", "RTX 4090").only("missing-library")
    assert env.check().errors == []
