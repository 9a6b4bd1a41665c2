"""PyTorch 2.6.0 as Debian 13 has it: without its submodules, and with patches to do without."""

import subprocess
from dataclasses import dataclass
from pathlib import Path

from support.building import gpu_code
from support.debian import upstream_sources
from support.program import Program

OPTIONAL = "MKLDNN FBGEMM NNPACK PYTORCH_QNNPACK XNNPACK KINETO ITT NUMA GLOO TENSORPIPE MPI"
OPTIONAL += " FLASH_ATTENTION MEM_EFF_ATTENTION"
SWITCHED_OFF = "\n".join(f"USE_{name} = false" for name in OPTIONAL.split())

USE_COMPANIONS = """
import torch, torchaudio, torchvision
boxes = torch.tensor([[0., 0., 10., 10.], [1., 1., 11., 11.], [20., 20., 30., 30.]])
print(torchvision.__version__, torchvision.ops.nms(boxes, torch.tensor([.8, .9, .7]), .5).tolist())
scores = torch.tensor([[[.1, .9], [.9, .1]]]).log()
path, _ = torchaudio.functional.forced_align(scores, torch.tensor([[1]]))
print(torchaudio.__version__, path.tolist())
"""


@dataclass
class DebianTorch:
    source: Path
    packaging: Path  # Debian's own folder, which also has the headers of kineto and pocketfft
    patches: list[str]


def debian_torch(folder: Path) -> DebianTorch:
    source = upstream_sources(folder, "pytorch", suite="trixie")["pytorch"]
    (archive,) = source.parent.glob("pytorch_*.debian.tar.xz")
    subprocess.run(["tar", "-xf", archive], cwd=source.parent, check=True)
    packaging = source.parent / "debian"
    series = (packaging / "patches/series").read_text().split()
    return DebianTorch(source, packaging, [str(packaging / "patches" / each) for each in series])


def assert_companions_work(sw: Program, venv: Path) -> None:
    """The compiled operators of both run on the CPU, and have kernels for just the H100."""
    assert sw.python(USE_COMPANIONS, venv).splitlines() == ["0.21.0 [1, 2]", "2.6.0 [[1, 0]]"]
    for pattern in ("torchvision/_C.so", "torchaudio/lib/libtorchaudio.so"):
        (file,) = venv.glob(f"lib/python*/site-packages/{pattern}")
        assert gpu_code(sw, file) == ["sm_90"]
