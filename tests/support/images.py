"""Images that the tests make for themselves, and real tools to copy, unpack and run them."""

from __future__ import annotations

import functools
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
import sysconfig
import tarfile
import tempfile
import uuid
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import pytest

PYTHON = Path(sys.executable).resolve()
VERSION = "{}.{}".format(*sys.version_info)
GLIBC = platform.libc_ver()[1]
ARCH = {"x86_64": "amd64", "aarch64": "arm64"}[platform.machine()]
PATH = f"PATH={PYTHON.parent}:/usr/bin:/bin"
MANIFEST_TYPE = "application/vnd.oci.image.manifest.v1+json"
INDEX_TYPE = "application/vnd.oci.image.index.v1+json"
TAG = "org.opencontainers.image.ref.name"


@dataclass
class Link:
    target: str
    hard: bool = False


# None is a folder.
Members = Mapping[str, str | bytes | Link | None]


def layer(members: Members) -> bytes:
    """A plain tar, in the order given."""
    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode="w") as archive:
        for name, content in members.items():
            entry = tarfile.TarInfo(name.lstrip("/"))
            entry.mode, data = 0o755, b""
            if content is None:
                entry.type = tarfile.DIRTYPE
            elif isinstance(content, Link):
                entry.type = tarfile.LNKTYPE if content.hard else tarfile.SYMTYPE
                entry.linkname = content.target
            else:
                data = content.encode() if isinstance(content, str) else content
                entry.size = len(data)
            archive.addfile(entry, io.BytesIO(data))
    return stream.getvalue()


def with_libraries(*programs: Path) -> dict[str, bytes]:
    listing = subprocess.check_output(["ldd", *programs], text=True)
    paths = [*programs, *re.findall(r"(/\S+) \(0x", listing)]
    return {str(path): Path(path).read_bytes() for path in paths}


@functools.cache
def system_files() -> dict[str, bytes]:
    """This machine's glibc, a shell and a few commands."""
    names = ("cp", "dirname", "grep", "mkdir", "readlink", "rm", "uname")
    files = with_libraries(Path("/bin/sh"), *(Path(shutil.which(name)) for name in names))
    return {**files, "/etc/passwd": b"root:x:0:0::/root:/bin/sh\napp:x:7:7::/home/app:/bin/sh\n"}


@functools.cache
def python_files() -> dict[str, bytes | Link]:
    """The Python that runs the tests, with as much of its library as they use."""
    library = Path(sysconfig.get_path("stdlib", vars={"installed_base": sys.base_prefix}))
    packages = ("collections", "ctypes", "encodings", "importlib", "json", "re", "sysconfig")
    sources = [
        *library.glob("*.py"),
        *(p for name in packages for p in library.glob(f"{name}/*.py")),
    ]
    names = ("_ctypes", "_struct", "_json", "_opcode", "math")
    modules = [path for name in names for path in library.glob(f"lib-dynload/{name}.*.so")]
    files = {str(path): path.read_bytes() for path in sources if path.exists()}
    return {
        **files,
        **with_libraries(PYTHON, *modules),
        f"{PYTHON.parent}/python3": Link(PYTHON.name),
    }


@functools.cache
def python_layer() -> bytes:
    return layer({**system_files(), **python_files(), "/tmp": None})


def digest_of(content: bytes) -> str:
    return "sha256:" + hashlib.sha256(content).hexdigest()


def configuration(layers: Iterable[bytes], arch: str = ARCH, **settings) -> bytes:
    rootfs = {"type": "layers", "diff_ids": [digest_of(each) for each in layers]}
    config = {"Env": [PATH], **settings}
    return json.dumps(
        {"architecture": arch, "os": "linux", "config": config, "rootfs": rootfs}
    ).encode()


def add_blob(folder: Path, media_type: str, content: bytes) -> dict:
    path = blob_path(folder, digest_of(content))
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return {"mediaType": media_type, "digest": digest_of(content), "size": len(content)}


def blob_path(folder: Path, digest: str) -> Path:
    return folder / "blobs" / digest.replace(":", "/")


@functools.lru_cache(maxsize=4)
def _compressed(plain: bytes) -> bytes:
    return gzip.compress(plain, 1, mtime=0)


def add_manifest(folder: Path, *layers: bytes, **settings) -> dict:
    config = configuration(layers, **settings)
    manifest = {
        "schemaVersion": 2,
        "mediaType": MANIFEST_TYPE,
        "config": add_blob(folder, "application/vnd.oci.image.config.v1+json", config),
        "layers": [
            add_blob(folder, "application/vnd.oci.image.layer.v1.tar+gzip", _compressed(each))
            for each in layers
        ],
    }
    return add_blob(folder, MANIFEST_TYPE, json.dumps(manifest).encode())


def add_to_index(folder: Path, descriptor: dict, tag: str) -> Path:
    index = folder / "index.json"
    entries = json.loads(index.read_text())["manifests"] if index.exists() else []
    entries.append({**descriptor, "annotations": {TAG: tag}})
    index.write_text(json.dumps({"schemaVersion": 2, "manifests": entries}))
    (folder / "oci-layout").write_text('{"imageLayoutVersion": "1.0.0"}')
    return folder


def write_layout(folder: Path, *layers: bytes, tag: str = "latest", **settings) -> Path:
    """Adds an image to the layout. `settings` are those of its `config`, and `arch`."""
    return add_to_index(folder, add_manifest(folder, *layers, **settings), tag)


class Layout:
    """One image of an OCI layout."""

    def __init__(self, folder: Path, tag: str = "latest"):
        self.folder = folder
        entries = json.loads((folder / "index.json").read_text())["manifests"]
        (self.digest,) = (each["digest"] for each in entries if each["annotations"][TAG] == tag)
        self.manifest = json.loads(self.blob(self.digest))
        self.config = json.loads(self.blob(self.manifest["config"]["digest"]))
        self.variables = dict(each.split("=", 1) for each in self.config["config"]["Env"])
        self.layers = [each["digest"] for each in self.manifest["layers"]]

    def blob(self, digest: str) -> bytes:
        return blob_path(self.folder, digest).read_bytes()

    def files(self, skip: int = 1) -> dict[str, bytes]:
        """What the layers above the first `skip` hold, with a link's target as its content."""
        return dict(self._members(skip))

    def _members(self, skip: int) -> Iterator[tuple[str, bytes]]:
        for digest in self.layers[skip:]:
            with tarfile.open(blob_path(self.folder, digest)) as archive:
                for entry in archive:
                    if not entry.isdir():
                        yield (
                            "/" + entry.name,
                            archive.extractfile(entry).read()
                            if entry.isfile()
                            else entry.linkname.encode(),
                        )


def tool(name: str, *arguments, **options) -> str:
    if not shutil.which(name):
        pytest.skip(f"needs {name}")
    command = [name, *map(str, arguments)]
    result = subprocess.run(
        command, capture_output=True, text=True, stdin=subprocess.DEVNULL, **options
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def skopeo_copy(source: str, destination: str, *flags: str) -> None:
    plain = ("--src-tls-verify=false", "--dest-tls-verify=false")
    tool("skopeo", "--insecure-policy", "copy", "--quiet", *plain, *flags, source, destination)


def require_containers() -> None:
    trial = subprocess.run(["unshare", "--mount", "--pid", "--net", "--fork", "true"], stderr=-3)
    if os.geteuid() != 0 or trial.returncode != 0 or not os.access("/sys/fs/cgroup", os.W_OK):
        pytest.skip("needs the rights to run a container")


def run_image(layout: Path, *command: str, tag: str = "latest") -> str:
    """With runc, read-only, as nobody and with no network."""
    require_containers()
    with tempfile.TemporaryDirectory() as scratch:
        bundle = Path(scratch, "bundle")
        tool("umoci", "unpack", "--image", f"{layout}:{tag}", bundle)
        spec = json.loads((bundle / "config.json").read_text())
        spec["process"].update(terminal=False, args=command, user={"uid": 65534, "gid": 65534})
        spec["root"]["readonly"] = True
        (bundle / "config.json").write_text(json.dumps(spec))
        name = uuid.uuid4().hex
        return tool("runc", "--root", f"{scratch}/state", "run", "--bundle", bundle, name).strip()


def buildah(folder: Path, *arguments, **options) -> str:
    """With all of its state in `folder`."""
    require_containers()
    state = ("--root", folder / "root", "--runroot", folder / "run", "--storage-driver", "vfs")
    folder.mkdir(exist_ok=True)
    variables = {**os.environ, "TMPDIR": str(folder)}
    return tool("buildah", *state, *arguments, env=variables, **options)


def build_dockerfile(folder: Path, context: Path, base: Path, *flags: str) -> Path:
    """Builds on `base` as localhost/base, and returns the result as a layout."""
    loaded = buildah(folder, "pull", "--quiet", f"oci:{base.name}:latest", cwd=base.parent)
    buildah(folder, "tag", loaded.strip(), "localhost/base")
    isolated = ("--isolation", "chroot", "--pull-never")
    buildah(folder, "bud", *isolated, "--tag", "localhost/built", *flags, context)
    buildah(folder, "push", "localhost/built", f"oci:{folder}/built:latest")
    return folder / "built"
