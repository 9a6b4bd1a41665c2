"""Upstream sources, as Debian's archive serves them."""

import shutil
import subprocess
from pathlib import Path

import pytest


def archive_url() -> str:
    """The mirror that apt is set up with."""
    if not shutil.which("apt-get"):
        pytest.skip("needs Debian's archive")
    query = ("apt-get", "indextargets", "--no-release-info", "--format", "$(REPO_URI) $(RELEASE)")
    targets = subprocess.run(query, capture_output=True, text=True, check=True).stdout
    return next(
        line.split()[0] for line in targets.splitlines() if line.endswith("/debian/ bookworm")
    )


def upstream_sources(folder: Path, *packages: str) -> dict[str, Path]:
    """Downloads each package's original archive."""
    mirror = archive_url()
    (folder / "lists/partial").mkdir(parents=True, exist_ok=True)
    keyring = "/usr/share/keyrings/debian-archive-keyring.gpg"
    (folder / "sources.list").write_text(f"deb-src [signed-by={keyring}] {mirror} bookworm main\n")
    apt = ["apt-get", "-qq", "-o", "Dir::Etc::sourceparts=-", "-o", f"Dir::Cache={folder}"]
    apt += ["-o", f"Dir::Etc::sourcelist={folder}/sources.list"]
    apt += ["-o", f"Dir::State::lists={folder}/lists"]
    subprocess.run([*apt, "update"], check=True, capture_output=True)
    for package in packages:
        # It also fails when only Debian's own patches are not served.
        download = [*apt, "source", "--download-only", package]
        subprocess.run(download, cwd=folder, capture_output=True)
    return {package: next(folder.glob(f"{package}_*.orig.tar.[gx]z")) for package in packages}
