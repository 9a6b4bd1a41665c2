"""Archives laid out as NVIDIA's are, around compiled stand-ins, and stand-ins for its wheels."""

from __future__ import annotations

import io
import json
import subprocess
import tarfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from support.native import library
from support.stacks import NATIVE
from support.wheels import make_sdist, make_wheel, sha256_of


@dataclass
class Link:
    target: str


Members = Mapping[str, "str | bytes | Path | Link"]


def pack(file: Path, members: Members, root: str = "") -> Path:
    """Compressed as the ending of `file` says. Files in a `bin` folder are programs."""
    file.parent.mkdir(parents=True, exist_ok=True)
    compressors = {"gz": ["gzip", "-1n"], "xz": ["xz", "-0"], "zst": ["zstd", "-q"]}
    command = next(each for ending, each in compressors.items() if file.name.endswith(ending))
    with (
        file.open("wb") as output,
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=output) as compressor,
        tarfile.open(fileobj=compressor.stdin, mode="w|") as archive,
    ):
        for name, content in members.items():
            entry = tarfile.TarInfo(f"{root}/{name}" if root else name)
            entry.mode = 0o755 if "bin/" in name else 0o644
            if isinstance(content, Link):
                entry.type, entry.linkname = tarfile.SYMTYPE, content.target
                archive.addfile(entry)
            elif isinstance(content, Path):
                entry.size = content.stat().st_size
                with content.open("rb") as stream:
                    archive.addfile(entry, stream)
            else:
                data = content.encode() if isinstance(content, str) else content
                entry.size = len(data)
                archive.addfile(entry, io.BytesIO(data))
    assert compressor.returncode == 0
    return file


def versioned(folder: str, name: str, version: str, content: bytes | Path) -> dict:
    """A library with its two links."""
    soname = f"lib{name}.so.{version.split('.')[0]}"
    real = f"lib{name}.so.{'.'.join(version.split('.')[:3])}"
    return {
        f"{folder}/{real}": content,
        f"{folder}/{soname}": Link(real),
        f"{folder}/lib{name}.so": Link(soname),
    }


def stand_in(name: str, version: str, needs: Iterable[str] = ()) -> bytes:
    """Its function NAME_version() gives `version`."""
    source = f'const char* {name}_version(void) {{ return "{version}"; }}'
    links = [library(soname=each) for each in needs]
    return library(source, f"lib{name}.so.{version.split('.')[0]}", links)


def header(name: str) -> str:
    return f"const char* {name}_version(void);\n"


def tensorrt_members(version: str, needs: Iterable[str] = ()) -> dict:
    target = "targets/x86_64-linux-gnu"
    nvinfer = stand_in("nvinfer", version, needs)
    trtexec = "#include <stdio.h>\n" + header("nvinfer") + "int main() { puts(nvinfer_version()); }"
    return {
        "include/NvInfer.h": header("nvinfer"),
        f"include/only_in_{version}.h": "",
        "lib": Link(f"{target}/lib"),
        "bin": Link(f"{target}/bin"),
        f"{target}/include": Link("../../include"),
        f"{target}/bin/trtexec": library(trtexec, links=[nvinfer], program=True),
        **versioned(f"{target}/lib", "nvinfer", version, nvinfer),
        f"{target}/lib/libnvinfer_static.a": "!<arch>\n",
        f"{target}/lib/stubs/libcudnn.so": library(soname="libcudnn.so.1"),
        "samples/sampleMNIST/sampleMNIST.cpp": "",
        "doc/pdf/TensorRT-Release-Notes.pdf": "",
        "python/tensorrt-none-linux_x86_64.whl": "",
    }


def tensorrt_tarball(file: Path, version: str, needs: Iterable[str] = (), **more) -> Path:
    return pack(file, {**tensorrt_members(version, needs), **more}, f"TensorRT-{version}")


def library_members(name: str, version: str, needs: Iterable[str] = ()) -> dict:
    return {
        "LICENSE": f"the licence of {name}",
        f"include/{name}.h": header(name),
        **versioned("lib", name, version, stand_in(name, version, needs)),
        f"lib/lib{name}_static.a": "!<arch>\n",
        f"lib/pkgconfig/{name}.pc": "prefix=/usr/local\n",
    }


def write_redist(folder: Path, label: str, components: Mapping[str, tuple], ending="xz") -> Path:
    """`components` gives each one's version, and its members by CUDA major or else under None."""
    document: dict = {"release_label": label}
    for name, (version, variants) in components.items():
        records = {}
        for cuda, members in variants.items():
            stem = f"{name}-linux-x86_64-{version}{f'_cuda{cuda}' if cuda else ''}-archive"
            path = f"{name}/linux-x86_64/{stem}.tar.{ending}"
            file = pack(folder / path, members, stem)
            size = str(file.stat().st_size)
            records[f"cuda{cuda}"] = {
                "relative_path": path,
                "sha256": sha256_of(file),
                "size": size,
            }
        document[name] = {"version": version, "linux-x86_64": records.get("cudaNone", records)}
    manifest = folder / f"redistrib_{label}.json"
    manifest.write_text(json.dumps(document))
    return manifest


def serve(index, folder: Path) -> str:
    """Puts all of `folder` where the `sw` fixture has each SDK's mirror, and gives its URL."""
    for file in folder.rglob("*"):
        if file.is_file():
            index.add(file, index=str("sdks" / file.parent.relative_to(folder)))
    return f"{index.url}/files/sdks"


def publish_cudnn(index, folder: Path, version: str, majors: Iterable[int]) -> None:
    variants = {cuda: library_members("cudnn", version) for cuda in majors}
    write_redist(folder, version.rsplit(".", 1)[0], {"cudnn": (version, variants)})
    serve(index, folder)


TENSORRT_WHEELS = {
    11: ["10.4.0", "10.13.0.35"],
    12: ["10.4.0", "10.5.0", "10.16.1.11", "11.4.0.106"],
    13: ["10.16.1.11", "11.4.0.106"],
}


def publish_tensorrt(index, folder: Path) -> None:
    """As NVIDIA does: the libraries on its own index, and on the usual one only a placeholder."""
    for cuda, versions in TENSORRT_WHEELS.items():
        name = f"tensorrt-cu{cuda}"
        for version in versions:
            code = {"tensorrt/__init__.py": f"__version__ = '{version}'\ncuda = {cuda}\n"}
            parts = [f"{name}-libs=={version}", f"{name}-bindings=={version}"]
            placeholder = folder / f"tensorrt_cu{cuda}_libs-{version}.tar.gz"
            index.add(
                make_sdist(folder, name, version, parts, code),
                make_wheel(folder, f"{name}-bindings", version, tag=NATIVE),
                pack(placeholder, {"setup.py": "raise SystemExit('was run')"}, "placeholder"),
            )
            index.add(make_wheel(folder, f"{name}-libs", version, tag=NATIVE), index="nvidia")
    index.add(make_sdist(folder, "tensorrt", "11.4.0.106", ["tensorrt-cu13==11.4.0.106"], {}))
