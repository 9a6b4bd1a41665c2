"""Real wheels, and a PEP 751 lock of a folder of wheels."""

import hashlib
import json
import re
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import quote


def download_wheels(requirements: Sequence[str], parent: Path) -> Path:
    """Gives a folder with their wheels, from the user's package index. It is kept for next time."""
    folder = (
        parent / hashlib.sha256(" ".join([sys.version, *requirements]).encode()).hexdigest()[:12]
    )
    if not folder.exists():
        partial = folder.with_suffix(".partial")
        pip = [sys.executable, "-m", "pip", "download", "--quiet", "--only-binary", ":all:"]
        subprocess.run([*pip, "--dest", str(partial), *requirements], check=True)
        partial.rename(folder)
    return folder


def project_of(wheel: Path) -> str:
    return re.sub(r"[_.]+", "-", wheel.name.split("-")[0]).lower()


def sha256_of(wheel: Path) -> str:
    with wheel.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def write_lock(lock: Path, wheels: Path, url: str) -> Path:
    """Locks every wheel of the folder, as served at `url`."""
    lines = ['lock-version = "1.0"', 'created-by = "stackwright bench"']
    for wheel in sorted(wheels.glob("*.whl")):
        version = wheel.name.split("-")[1]
        lines += [
            "[[packages]]",
            f"name = {json.dumps(project_of(wheel))}",
            f"version = {json.dumps(version)}",
            "[[packages.wheels]]",
            f'url = "{url}/{quote(wheel.name)}"',
            f"size = {wheel.stat().st_size}",
            f'hashes = {{ sha256 = "{sha256_of(wheel)}" }}',
        ]
    lock.write_text("\n".join(lines) + "\n")
    return lock
