"""Real extensions against the newest torch, for an L4 with an H100."""

import re
import shutil
import signal
import sys
import time
from pathlib import Path

from support.building import gpu_code, states
from support.index_server import IndexServer
from support.publishers import publishers_on

FLEET = ("--gpu", "L4", "--gpu", "H100", "--driver", "580", "--python", sys.executable)


def test_the_first_kernel_of_flash_attn_compiles_for_both_gpus(sw):
    wanted = ("install", "flash-attn", "--no-vendor-indexes", "--jobs", "1", *FLEET)
    (build,) = sw(*wanted, "--dry-run", "--json").json["builds"]
    source = Path(build["directory"])

    def finished_kernels():
        logs = "".join(log.read_text() for log in source.glob("build/temp*/.ninja_log"))
        return re.findall(r"\t(\S+_sm80\.o)\t", logs)

    # All of them take hours.
    with sw.start(*wanted) as install:
        while install.poll() is None and not finished_kernels():
            time.sleep(1)
        install.send_signal(signal.SIGINT)
        _, errors = install.communicate()

    assert finished_kernels(), errors
    sw.tool("g++", "-shared", "-o", "kernels.so", *finished_kernels())
    assert gpu_code(sw, sw.project / "kernels.so") == ["sm_89", "sm_90"]


def test_a_real_wheel_is_taken_from_its_makers_and_judged_by_the_check(sw):
    built = sw("install", "causal-conv1d", "--no-vendor-indexes", *FLEET, "--json")
    version, torch = built.versions["causal-conv1d"], built.versions["torch"].rsplit(".", 1)[0]
    label = f"cu{built.json['cuda']}torch{torch}cxx11abiTRUE"
    tag = "cp{0}{1}-cp{0}{1}-linux_x86_64".format(*sys.version_info)
    wheel = sw.project / f"causal_conv1d-{version}+{label}-{tag}.whl"
    wheel.write_bytes(Path(built.json["builds"][0]["wheel"]).read_bytes())

    with IndexServer() as host:
        host.add(wheel, index=f"github.com/Dao-AILab/causal-conv1d/releases/download/v{version}")
        vendor = f'vendors.pytorch.index = "{host.url}/whl/{{variant}}"\n'
        catalog = ("--catalog", sw.write("loopback.toml", vendor + publishers_on(host.url)))

        shutil.rmtree(sw.venv)
        taken = sw("install", "causal-conv1d", *FLEET, *catalog, "--json")
        named = ("--from", "causal-conv1d=makers", f"torch=={built.versions['torch']}")
        older_gpu = ("--gpu", "A100", "--driver", "580", *catalog)
        refused = sw("install", "causal-conv1d", *named, *older_gpu, "--env", "other", status=1)

    assert states(taken) == {}
    assert "was built by its makers (Dao AI Lab)" in taken.stderr
    use = "import causal_conv1d, causal_conv1d_cuda as ops; print(ops.causal_conv1d_fwd.__name__)"
    assert sw.python(use) == "causal_conv1d_fwd"
    assert "[gpu-arch]" in refused.stderr
