"""Runs a command with no network, and without the system libraries that a case hides.

As a program, this file runs inside the new namespaces: SCRATCH PATTERNS COMMAND...
"""

import fnmatch
import os
import re
import stat
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

LDCONFIG = "/sbin/ldconfig"
TIMEOUT_SECONDS = 600


def hiding(patterns: Sequence[str], scratch: str) -> list[str]:
    """Returns what goes before a command, in a new mount namespace, to hide these libraries."""
    return [sys.executable, "-I", __file__, scratch, " ".join(patterns)] if patterns else []


def run_isolated(
    command: Sequence[str | Path], environment: Path, hide: Sequence[str]
) -> subprocess.CompletedProcess[str]:
    """Some packages call home or write there when imported, so the home is an empty folder."""
    with tempfile.TemporaryDirectory() as home, tempfile.TemporaryDirectory() as scratch:
        variables = {
            "PATH": f"{environment}/bin:/usr/sbin:/usr/bin:/sbin:/bin",
            "HOME": home,
            "LANG": "C.UTF-8",
            "PYTHONDONTWRITEBYTECODE": "1",
        }
        return subprocess.run(
            ["unshare", "--map-root-user", "--mount", "--net", *hiding(hide, scratch), *command],
            cwd=home,
            env=variables,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=TIMEOUT_SECONDS,
        )


def hide_libraries(patterns: Sequence[str], scratch: Path) -> None:
    """Covers each with an overlay's whiteout, which only this mount namespace sees."""
    listed = re.findall(r"=> (.*)", subprocess.check_output([LDCONFIG, "-p"], text=True))
    folders = sorted({Path(library).parent.resolve() for library in listed})
    for number, folder in enumerate(folders):
        names = {name for each in patterns for name in fnmatch.filter(os.listdir(folder), each)}
        if not names:
            continue
        layer = scratch / str(number)
        layer.mkdir()
        for name in names:
            os.mknod(layer / name, stat.S_IFCHR)
        options = f"lowerdir={layer}:{folder}"
        subprocess.check_call(["mount", "-t", "overlay", "-o", options, "overlay", folder])
    # find_library believes the loader's cache, so that has to forget them too.
    cache = scratch / "ld.so.cache"
    if Path("/var/cache/ldconfig").exists():
        subprocess.check_call(["mount", "-t", "tmpfs", "tmpfs", "/var/cache/ldconfig"])
    subprocess.check_call([LDCONFIG, "-X", "-C", cache], stderr=subprocess.DEVNULL)
    subprocess.check_call(["mount", "--bind", cache, "/etc/ld.so.cache"])


if __name__ == "__main__":
    hide_libraries(sys.argv[2].split(), Path(sys.argv[1]))
    os.execv(sys.argv[3], sys.argv[3:])
