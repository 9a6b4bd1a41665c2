"""The last step of scripts/release: pack_release.py PROGRAM KIT DIST

Gathers what the program needs from KIT, a conda prefix, and writes the tarball and the wheel.
"""

import base64
import gzip
import hashlib
import io
import json
import os
import platform
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
import time
import tomllib
import zipfile
from pathlib import Path

ROOT = Path(__file__).parent.parent
MACHINE = platform.machine()
TRIPLE = f"{MACHINE}-conda-linux-gnu"
PRIVATE = "lib/stackwright"
FILE_TIME = max(int(os.environ.get("SOURCE_DATE_EPOCH") or 0), 315619200)
PART_OF_GLIBC = re.compile(r"ld-linux.*|lib(c|m|dl|rt|util|resolv|pthread)\.so\.\d")
COMPILED_IN = ("cli11", "fmt", "nlohmann_json", "tomlplusplus", "libstdcxx", "libgcc")
COMPLETIONS = {
    "bash": "share/bash-completion/completions/stackwright",
    "fish": "share/fish/vendor_completions.d/stackwright.fish",
    "zsh": "share/zsh/site-functions/_stackwright",
}


def output_of(*arguments: str | Path) -> str:
    return subprocess.run(arguments, check=True, text=True, stdout=subprocess.PIPE).stdout


def files_below(folder: Path) -> dict[str, Path]:
    paths = sorted(path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path for path in paths}


def mode_of(path: Path) -> int:
    return 0o755 if path.stat().st_mode & 0o100 else 0o644


class Kit:
    """Hands out files, and remembers which packages they came from."""

    def __init__(self, prefix: Path):
        self.prefix: Path = prefix.resolve()
        records = (json.loads(path.read_text()) for path in prefix.glob("conda-meta/*.json"))
        self.packages = {record["name"]: record for record in records}
        self.used = set(COMPILED_IN)

    def copy(self, path: str, destination: Path) -> None:
        """As it was published: installing it wrote this machine's paths into it."""
        real = str((self.prefix / path).resolve().relative_to(self.prefix))
        package = next(each for each in self.packages.values() if real in each["files"])
        self.used.add(package["name"])
        destination.parent.mkdir(parents=True, exist_ok=True)
        original = Path(package["extracted_package_dir"], real)
        # OpenSSL would read its settings from below that folder, whoever owns it.
        destination.write_bytes(original.read_bytes().replace(b"/home/conda/", b"/dev/null/_/"))
        destination.chmod(mode_of(original))
        if "GCC-exception" in package["license"]:
            output_of(self.prefix / f"bin/{TRIPLE}-strip", "--strip-debug", destination)

    def add_libraries_of(self, binary: Path, folder: Path) -> None:
        dynamic = output_of(self.prefix / f"bin/{TRIPLE}-readelf", "--dynamic", "--wide", binary)
        for soname in re.findall(r"\(NEEDED\).*\[(.+)\]", dynamic):
            if not PART_OF_GLIBC.fullmatch(soname) and not (folder / soname).exists():
                self.copy(f"lib/{soname}", folder / soname)
                self.add_libraries_of(folder / soname, folder)

    def licence_texts(self, name: str) -> list[Path]:
        package = Path(self.packages[name]["extracted_package_dir"])
        texts = [
            *files_below(package / "info/licenses").values(),
            *files_below(package / "share/licenses").values(),
        ]
        if not texts:
            sys.exit(f"error: {name} comes without the text of its licence")
        # GCC's packages hold only their exception to the GPL. patchelf's holds the GPL.
        has_exception = "GCC-exception" in self.packages[name]["license"]
        return texts + (self.licence_texts("patchelf") if has_exception else [])

    def write_licences(self, folder: Path) -> None:
        shutil.rmtree(folder, ignore_errors=True)
        lines = ["What this release holds besides stackwright, as conda-forge built it.", ""]
        for name in sorted(self.used):
            package = self.packages[name]
            info = Path(package["extracted_package_dir"], "info")
            (folder / name).mkdir(parents=True)
            for text in self.licence_texts(name):
                shutil.copy(text, folder / name)
            home = json.loads((info / "about.json").read_text()).get("home", "")
            lines.append(f"{name} {package['version']}  {package['license']}  {home}".strip())
        shutil.copy(ROOT / "LICENSE", folder / "LICENSE")
        (folder / "README").write_text("\n".join(lines) + "\n")

    def version_on_oldest_glibc(self, program: Path) -> str:
        """Fails unless every symbol is found in the release itself or in the sysroot's glibc."""
        glibc = self.prefix / TRIPLE / "sysroot/lib64"
        ld_so = next(glibc.glob("ld-linux*"))
        settings = ("env", "LD_BIND_NOW=1")
        loader = (*settings, ld_so, "--inhibit-cache", "--library-path", glibc)
        for found in re.findall(r"=> (.+) \(0x", output_of(*loader, "--list", program)):
            if not found.startswith((str(glibc), str(program.parent))):
                sys.exit(f"error: {program.name} takes {found} from this machine")
        return output_of(*loader, program, "--version").split()[-1]


def write_tarball(tree: Path, file: Path) -> None:
    folder = file.name.removesuffix(".tar.gz")
    with (
        gzip.GzipFile(file, "wb", compresslevel=6, mtime=0) as stream,
        tarfile.open(fileobj=stream, mode="w") as archive,
    ):
        for name, path in files_below(tree).items():
            entry = tarfile.TarInfo(f"{folder}/{name}")
            entry.size, entry.mode, entry.mtime = path.stat().st_size, mode_of(path), FILE_TIME
            archive.addfile(entry, io.BytesIO(path.read_bytes()))


def wheel_metadata(version: str, licences: list[str]) -> str:
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    lines = [
        "Metadata-Version: 2.4",
        f"Name: {project['name']}",
        f"Version: {version}",
        f"Summary: {project['description']}",
        f"License: {project['license']}, with libraries under their own licences",
        *(f"License-File: {name}" for name in licences),
        f"Requires-Python: {project['requires-python']}",
        *(f"Requires-Dist: {requirement}" for requirement in project["dependencies"]),
        "Description-Content-Type: text/markdown",
    ]
    return "\n".join([*lines, "", (ROOT / project["readme"]).read_text()])


def write_wheel(tree: Path, version: str, dist: Path) -> None:
    stem, tag = f"stackwright-{version}", f"py3-none-manylinux_2_28_{MACHINE}"
    info = f"{stem}.dist-info"
    licences = files_below(tree / PRIVATE / "licenses")
    members: dict[str, tuple[bytes, int]] = {}
    for name, path in files_below(tree).items():
        place = f"scripts/{path.name}" if name.startswith("bin/") else f"data/{name}"
        members[f"{stem}.data/{place}"] = (path.read_bytes(), mode_of(path))
    for name, path in licences.items():
        members[f"{info}/licenses/{name}"] = (path.read_bytes(), 0o644)
    wheel = f"Wheel-Version: 1.0\nGenerator: scripts/release\nRoot-Is-Purelib: false\nTag: {tag}\n"
    members[f"{info}/METADATA"] = (wheel_metadata(version, list(licences)).encode(), 0o644)
    members[f"{info}/WHEEL"] = (wheel.encode(), 0o644)

    record = ""
    for name, (content, _) in members.items():
        digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).decode().rstrip("=")
        record += f"{name},sha256={digest},{len(content)}\n"
    members[f"{info}/RECORD"] = (f"{record}{info}/RECORD,,\n".encode(), 0o644)
    with zipfile.ZipFile(dist / f"{stem}-{tag}.whl", "w") as archive:
        for name, (content, mode) in members.items():
            entry = zipfile.ZipInfo(name, time.gmtime(FILE_TIME)[:6])
            entry.external_attr = (0o100000 | mode) << 16
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED)


def set_library_path(kit: Kit, binary: Path, path: str) -> None:
    output_of(kit.prefix / "bin/patchelf", "--force-rpath", "--set-rpath", path, binary)


def add_program(built: Path, kit: Kit, tree: Path) -> str:
    """Returns its version."""
    program = tree / "bin/stackwright"
    program.parent.mkdir()
    shutil.copy(built, program)
    set_library_path(kit, program, f"$ORIGIN/../{PRIVATE}")
    kit.add_libraries_of(program, tree / PRIVATE)
    kit.copy("ssl/cacert.pem", tree / PRIVATE / "cacert.pem")
    for shell, place in COMPLETIONS.items():
        (tree / place).parent.mkdir(parents=True)
        (tree / place).write_text(output_of(program, "completions", shell))
    return kit.version_on_oldest_glibc(program)


def add_what_pip_would(kit: Kit, tree: Path) -> None:
    """uv goes where it hides nobody's own."""
    uv = tree / PRIVATE / "uv"
    kit.copy("bin/uv", uv)
    set_library_path(kit, uv, "$ORIGIN")
    kit.add_libraries_of(uv, uv.parent)
    kit.version_on_oldest_glibc(uv)
    shutil.copytree(ROOT / "docs", tree / "share/doc/stackwright/docs")
    for file in (*ROOT.glob("*.md"), ROOT / "LICENSE"):
        shutil.copy(file, tree / "share/doc/stackwright")


def main(built: Path, kit: Kit, dist: Path) -> None:
    dist.mkdir(exist_ok=True)
    for old in dist.glob("stackwright-*"):
        old.unlink()
    with tempfile.TemporaryDirectory(dir=dist.parent) as scratch:
        tree = Path(scratch).resolve()
        version = add_program(built, kit, tree)
        kit.write_licences(tree / PRIVATE / "licenses")
        write_wheel(tree, version, dist)
        add_what_pip_would(kit, tree)
        kit.write_licences(tree / PRIVATE / "licenses")
        write_tarball(tree, dist / f"stackwright-{version}-linux-{MACHINE}.tar.gz")
    sums = ""
    for file in sorted(dist.glob("stackwright-*")):
        sums += f"{hashlib.sha256(file.read_bytes()).hexdigest()}  {file.name}\n"
        print(f"Wrote {os.path.relpath(file)}, {file.stat().st_size / 2**20:.1f} MiB")
    (dist / "SHA256SUMS").write_text(sums)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Kit(Path(sys.argv[2])), Path(sys.argv[3]))
