"""`verify`, with a stand-in for NVML and for a framework. tests/real runs the real frameworks."""

import pytest
from support.native import Venv, library, write_files

NVML = """
    #include <string.h>
    int nvmlInit_v2(void) { return 0; }
    int nvmlShutdown(void) { return 0; }
    int nvmlSystemGetDriverVersion(char* text, unsigned) { strcpy(text, "580.65.06"); return 0; }
    int nvmlDeviceGetCount_v2(unsigned* count) { *count = 2; return 0; }
    int nvmlDeviceGetHandleByIndex_v2(unsigned index, long* device) { *device = index; return 0; }
    int nvmlDeviceGetName(long device, char* text, unsigned) {
        strcpy(text, device ? "H100" : "A100"); return 0;
    }
    int nvmlDeviceGetCudaComputeCapability(long device, int* major, int* minor) {
        *major = device ? 9 : 8; *minor = 0; return 0;
    }
"""
TRIAL = '''
[verify.engine]
module = "engine"
gpu = true
code = """
def compute(a, b, on_gpu):
    return [engine.multiply(a, b)], engine.has_gpu()
"""
'''
ENGINE = """
import os
print("frameworks print what they like")
def multiply(a, b):
    return [[max(sum(x * y for x, y in zip(row, column)), 0) for column in zip(*b)] for row in a]
def has_gpu():
    return os.environ["CUDA_VISIBLE_DEVICES"] != ""
"""


@pytest.fixture
def verify(sw, tmp_path):
    venv = Venv(sw)
    driver = write_files(tmp_path / "driver", {"libnvidia-ml.so.1": library(NVML)})
    catalog = sw.write("trial.toml", TRIAL)

    def run(*arguments, change="", gpus=False, visible=None, status=0):
        venv.add("engine", {"engine.py": ENGINE + change})
        variables = {
            "LD_LIBRARY_PATH": driver if gpus else None,
            "CUDA_VISIBLE_DEVICES": visible if gpus else "",
        }
        flags = ("--json", "--catalog", catalog, *arguments)
        return sw("verify", *flags, env=variables, status=status).json

    return run


def outcomes(report) -> list[str]:
    return [f"{each['device'].split(':')[0]} {each['verdict']}" for each in report["results"]]


def test_it_computes_on_the_cpu_and_on_each_gpu(verify):
    assert outcomes(verify("--gpu", "none")) == ["CPU ok"]
    assert outcomes(verify(gpus=True)) == ["CPU ok", "GPU 0 ok", "GPU 1 ok"]


def test_a_silent_fall_back_to_the_cpu_fails(verify):
    change = "def has_gpu(): return os.environ['CUDA_VISIBLE_DEVICES'] == '0'"
    report = verify(change=change, gpus=True, status=1)
    assert outcomes(report) == ["CPU ok", "GPU 0 ok", "GPU 1 fails"]
    assert "fell back to the CPU" in report["results"][2]["problem"]


def test_it_keeps_to_the_gpus_that_it_was_granted(verify):
    assert outcomes(verify("--gpu", "H100", gpus=True, visible="1")) == ["CPU ok", "GPU 1 ok"]


def test_a_gpu_of_the_target_that_is_not_here_is_unknown(verify):
    assert verify("--gpu", "H100")["verdict"] == "unknown"
    assert verify("--gpu", "H100", "--strict", status=1)["verdict"] == "unknown"


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        ("def multiply(a, b): return a", "wrong result"),
        ("def multiply(a, b): return [[float('nan')] * 8] * 8", "wrong result"),
        ("raise ImportError('libfoo.so')", "importing engine raised ImportError: libfoo.so"),
        ("os.kill(os.getpid(), 11)", "crashed"),
        ("os._exit(0)", "exited early"),
        ("import time; time.sleep(600)", "did not finish in 2 s"),
    ],
)
def test_each_way_to_fail(verify, change, problem):
    limit = "2" if "sleep" in change else "300"
    (result,) = verify("--timeout", limit, change=change, status=1)["results"]
    assert problem in result["problem"]


def test_with_nothing_to_try_the_verdict_is_unknown(sw):
    assert "no environment" in sw("verify", status=2).stderr
    Venv(sw)
    assert sw("verify", "--json").json == {"verdict": "unknown", "results": []}
    assert "--timeout" in sw("verify", "--timeout", "0", status=2).stderr


def test_a_package_that_lies_outside_the_environment_is_tried_too(sw, tmp_path):
    venv = Venv(sw)
    metadata = "Metadata-Version: 2.1\nName: engine\nVersion: 1\n"
    files = {"engine.py": ENGINE, "engine-1.dist-info/METADATA": metadata}
    write_files(venv.site, {"base.pth": f"{write_files(tmp_path / 'base', files)}\n"})
    said = sw("verify", "--json", "--gpu", "none", "--catalog", sw.write("trial.toml", TRIAL)).json
    assert [(each["package"], each["verdict"]) for each in said["results"]] == [("engine", "ok")]


def test_jax_is_held_to_the_cpu_before_it_starts_its_back_ends(sw):
    """JAX 0.4 and 0.5 raise where GPUs exist and are hidden, unless only the CPU is asked for."""
    jax = """
import os, types
settings = {"jax_platforms": os.environ.get("JAX_PLATFORMS")}
config = types.SimpleNamespace(update=settings.__setitem__)
def devices():
    raise RuntimeError(f"started for {settings['jax_platforms']}")
"""
    Venv(sw).add("jax", {"jax.py": jax}, "0.4.30")
    assert "started for cpu" in sw("verify", "--gpu", "none", "--json", status=1).stdout


def test_every_root_is_imported_by_itself(sw):
    venv = Venv(sw)
    venv.add("sound", {"sound/__init__.py": "import needed"}, requires=["needed"])
    venv.add("needed", {"needed/__init__.py": ""})
    for name, code in {
        "broken": "raise ValueError('no good')",
        "crashing": "import os; os.kill(os.getpid(), 11)",
        "gpu": "raise RuntimeError('Found no NVIDIA driver on your system')",
        "serving": "import os, time\nif os.fork() == 0:\n    time.sleep(5)\n    os._exit(0)",
    }.items():
        venv.add(name, {f"{name}/__init__.py": code})
    sw.write("train.py", "import sound\nopen('started', 'w')\nraise SystemExit(3)")
    results = sw("verify", "--json", "--import", "train.py", status=1).json["results"]
    assert {each["package"]: each["verdict"] for each in results} == {
        "broken": "fails",
        "crashing": "fails",
        "gpu": "unknown",
        "serving": "ok",
        "sound": "ok",
        "train.py": "ok",
    }
    assert "ValueError: no good" in results[0]["problem"]
    assert not list(venv.site.rglob("*.pyc"))
