"""A base image made of this machine's Python and libraries, so that no registry is needed."""

import re
import subprocess
import sys
import sysconfig
import tarfile
from pathlib import Path

from bench.measure import PYTHON

# What a manylinux wheel may expect of its system, beyond what Python itself loads.
EXPECTED = ("libdl.so.2", "libgcc_s.so.1", "libpthread.so.0", "librt.so.1", "libstdc++.so.6")
LEFT_OUT = ("__pycache__", "site-packages", "test")


def libraries_of(programs: list[Path]) -> set[Path]:
    listing = subprocess.check_output(["ldd", *programs], text=True)
    found = {Path(path) for path in re.findall(r"(/\S+) \(0x", listing)}
    glibc = next(path for path in found if path.name == "libc.so.6")
    return found | {glibc.with_name(name) for name in (*EXPECTED, "libutil.so.1")}


def make_base_image(folder: Path) -> Path:
    """Writes an OCI layout."""
    library = Path(sysconfig.get_path("stdlib", vars={"installed_base": sys.base_prefix}))
    layer = folder.with_suffix(".tar")
    with tarfile.open(layer, "w", dereference=True) as tar:
        tar.add(library, filter=lambda each: None if Path(each.name).name in LEFT_OUT else each)
        for path in [PYTHON, *libraries_of([PYTHON, *library.glob("lib-dynload/*.so")])]:
            tar.add(path)
        link = tarfile.TarInfo(str(PYTHON.with_name("python3").relative_to("/")))
        link.type, link.linkname = tarfile.SYMTYPE, PYTHON.name
        tar.addfile(link)
    image = f"--image={folder}:latest"
    for words in (
        ["init", f"--layout={folder}"],
        ["new", image],
        ["raw", "add-layer", image, str(layer)],
        ["config", image, f"--config.env=PATH={PYTHON.parent}:/usr/bin:/bin"],
    ):
        subprocess.run(["umoci", *words], check=True)
    layer.unlink()
    return folder
