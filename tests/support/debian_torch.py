"""PyTorch 2.6.0 as Debian 13 has it: without its submodules, and with patches to do without."""

import subprocess
from dataclasses import dataclass
from pathlib import Path

from support.debian import upstream_sources

OPTIONAL = "MKLDNN FBGEMM NNPACK PYTORCH_QNNPACK XNNPACK KINETO ITT NUMA GLOO TENSORPIPE MPI"
OPTIONAL += " FLASH_ATTENTION MEM_EFF_ATTENTION"
SWITCHED_OFF = "\n".join(f"USE_{name} = false" for name in OPTIONAL.split())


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
