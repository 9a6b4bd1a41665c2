"""Upstream sources, as Debian's archive serves them."""

import shutil
import subprocess
from pathlib import Path

import pytest


def archive_url() -> str:
    """The mirror that apt is set up with."""
    if not shutil.which("apt-get"):
        pytest.skip("needs Debian's archive")
    query = ("apt-get", "indextargets", "--no-release-info", "--format", "$(REPO_URI)")
    targets = subprocess.run(query, capture_output=True, text=True, check=True).stdout
    return next(url for url in targets.split() if url.endswith("/debian/"))


def private_apt(folder: Path, kind: str, suite: str) -> list[str]:
    """The command for an apt whose lists, of `deb` or `deb-src`, are in `folder`."""
    state = folder / f"{kind}-{suite}"
    (state / "lists/partial").mkdir(parents=True, exist_ok=True)
    keyring = "/usr/share/keyrings/debian-archive-keyring.gpg"
    (state / "sources.list").write_text(
        f"{kind} [signed-by={keyring}] {archive_url()} {suite} main contrib non-free\n"
    )
    apt = ["apt-get", "-qq", "-o", "Dir::Etc::sourceparts=-", "-o", f"Dir::Cache={state}"]
    apt += ["-o", f"Dir::Etc::sourcelist={state}/sources.list"]
    apt += ["-o", f"Dir::State::lists={state}/lists"]
    subprocess.run([*apt, "update"], check=True, capture_output=True)
    return apt


def upstream_sources(folder: Path, *packages: str, suite: str = "bookworm") -> dict[str, Path]:
    """Downloads each package's original archive. Debian's own files for it arrive beside it."""
    apt = private_apt(folder, "deb-src", suite)
    downloads = folder / suite
    downloads.mkdir(exist_ok=True)
    for package in packages:
        # It also fails when only Debian's own patches are not served.
        download = [*apt, "source", "--download-only", "--only-source", package]
        subprocess.run(download, cwd=downloads, capture_output=True)
    return {package: next(downloads.glob(f"{package}_*.orig.tar.[gx]z")) for package in packages}


def unpacked_packages(folder: Path, *packages: str, suite: str = "bookworm") -> Path:
    """Unpacks binary packages without installing them, and returns their `usr`."""
    apt = private_apt(folder, "deb", suite)
    subprocess.run([*apt, "download", *packages], cwd=folder, check=True, capture_output=True)
    for file in folder.glob("*.deb"):
        subprocess.run(["dpkg-deb", "--extract", file, folder / "root"], check=True)
        file.unlink()
    return folder / "root/usr"
