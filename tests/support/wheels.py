"""Small wheels, source archives and source trees, made on the spot."""

from __future__ import annotations

import base64
import csv
import hashlib
import io
import json
import random
import re
import tarfile
import tempfile
import zipfile
from collections.abc import Iterable, Mapping
from pathlib import Path

Files = Mapping[str, str | bytes]


def module_name(name: str) -> str:
    return re.sub(r"[-_.]+", "_", name).lower()


def sha256_of(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def noise(size: int, seed: int = 0) -> bytes:
    """Bytes that do not compress, for a wheel of a known size."""
    return random.Random(seed).randbytes(size)


def _as_bytes(content: str | bytes) -> bytes:
    return content.encode() if isinstance(content, str) else content


def _default_files(name: str, version: str) -> Files:
    return {f"{module_name(name)}/__init__.py": f"__version__ = {version!r}\n"}


def metadata_text(
    name: str,
    version: str,
    requires: Iterable[str] = (),
    extras: Mapping[str, Iterable[str]] | None = None,
    requires_python: str | None = None,
) -> str:
    lines = ["Metadata-Version: 2.2", f"Name: {name}", f"Version: {version}"]
    if requires_python:
        lines.append(f"Requires-Python: {requires_python}")
    lines += [f"Requires-Dist: {requirement}" for requirement in requires]
    for extra, requirements in (extras or {}).items():
        lines.append(f"Provides-Extra: {extra}")
        for requirement in requirements:
            package, _, marker = requirement.partition(";")
            condition = f"({marker.strip()}) and " if marker else ""
            lines.append(f'Requires-Dist: {package}; {condition}extra == "{extra}"')
    return "\n".join(lines) + "\n"


def _entry_points_text(groups: Mapping[str, Mapping[str, str] | None]) -> str:
    return "".join(
        f"[{group}]\n" + "".join(f"{name} = {target}\n" for name, target in entries.items())
        for group, entries in groups.items()
        if entries
    )


def _record_text(members: Mapping[str, bytes], record_path: str) -> str:
    text = io.StringIO()
    rows = csv.writer(text, lineterminator="\n")
    for path, content in members.items():
        digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=")
        rows.writerow([path, f"sha256={digest.decode()}", len(content)])
    rows.writerow([record_path, "", ""])
    return text.getvalue()


def make_wheel(
    folder: Path,
    name: str,
    version: str,
    requires: Iterable[str] = (),
    files: Files | None = None,
    tag: str = "py3-none-any",
    *,
    extras: Mapping[str, Iterable[str]] | None = None,
    requires_python: str | None = None,
    scripts: Mapping[str, str] | None = None,
    gui_scripts: Mapping[str, str] | None = None,
    data: Files | None = None,
    executable: Iterable[str] = (),
    compression: int = zipfile.ZIP_DEFLATED,
) -> Path:
    """Writes a wheel into `folder`. The same arguments give the same bytes.

    `files` defaults to one package that holds `__version__`, and may replace a file of the
    .dist-info. `scripts` maps commands to "module:function". The paths of `data` start with a
    scheme, as in "scripts/tool". `executable` names members of `files`.
    """
    stem = f"{module_name(name)}-{version}"
    info = f"{stem}.dist-info"
    members = dict(_default_files(name, version) if files is None else files)
    members.update({f"{stem}.data/{path}": content for path, content in (data or {}).items()})
    members.setdefault(
        f"{info}/METADATA", metadata_text(name, version, requires, extras, requires_python)
    )
    members.setdefault(
        f"{info}/WHEEL",
        "Wheel-Version: 1.0\nGenerator: tests\n"
        f"Root-Is-Purelib: {str(tag.endswith('-any')).lower()}\nTag: {tag}\n",
    )
    if text := _entry_points_text({"console_scripts": scripts, "gui_scripts": gui_scripts}):
        members[f"{info}/entry_points.txt"] = text
    contents = {path: _as_bytes(content) for path, content in members.items()}
    contents.setdefault(f"{info}/RECORD", _record_text(contents, f"{info}/RECORD").encode())

    folder.mkdir(parents=True, exist_ok=True)
    wheel = folder / f"{stem}-{tag}.whl"
    programs = set(executable)
    with zipfile.ZipFile(wheel, "w") as archive:
        for path, content in contents.items():
            member = zipfile.ZipInfo(path, (2024, 1, 1, 0, 0, 0))
            member.external_attr = (0o100755 if path in programs else 0o100644) << 16
            archive.writestr(member, content, compression, compresslevel=1)
    return wheel


_BACKEND = '''\
"""A build backend that needs nothing but the standard library."""
import base64, hashlib, json, os, zipfile

HERE = os.path.dirname(os.path.abspath(__file__))
with open(os.path.join(HERE, "project.json")) as description:
    PROJECT = json.load(description)


def write_wheel(folder, members):
    info = PROJECT["stem"] + ".dist-info/"
    members.update({info + name: text.encode() for name, text in PROJECT["info"].items()})
    rows = []
    for path, content in members.items():
        digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).decode().rstrip("=")
        rows.append("%s,sha256=%s,%d\\n" % (path, digest, len(content)))
    members[info + "RECORD"] = ("".join(rows) + info + "RECORD,,\\n").encode()
    name = PROJECT["stem"] + "-py3-none-any.whl"
    with zipfile.ZipFile(os.path.join(folder, name), "w") as archive:
        for path, content in members.items():
            archive.writestr(zipfile.ZipInfo(path), content)
    return name


def build_wheel(wheel_directory, config_settings=None, metadata_directory=None):
    sources = os.path.join(HERE, "src")
    members = {}
    for folder, _, names in sorted(os.walk(sources)):
        for name in sorted(names):
            if not name.endswith(".pyc"):
                with open(os.path.join(folder, name), "rb") as source:
                    members[os.path.relpath(source.name, sources)] = source.read()
    return write_wheel(wheel_directory, members)


def build_editable(wheel_directory, config_settings=None, metadata_directory=None):
    link = os.path.join(HERE, "src") + "\\n"
    return write_wheel(wheel_directory, {PROJECT["stem"] + ".pth": link.encode()})
'''


def make_project(
    folder: Path,
    name: str,
    version: str,
    requires: Iterable[str] = (),
    files: Files | None = None,
    *,
    extras: Mapping[str, Iterable[str]] | None = None,
    requires_python: str | None = None,
    scripts: Mapping[str, str] | None = None,
    build_requires: Iterable[str] = (),
) -> Path:
    """Makes `folder` a source tree that builds a wheel or an editable with no download.

    `files` go under src/.
    """
    requires = list(requires)
    optional = {extra: list(requirements) for extra, requirements in (extras or {}).items()}
    info = {
        "METADATA": metadata_text(name, version, requires, optional, requires_python),
        "WHEEL": "Wheel-Version: 1.0\nGenerator: tests\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    }
    if scripts:
        info["entry_points.txt"] = _entry_points_text({"console_scripts": scripts})
    pyproject = [
        "[build-system]",
        f"requires = {json.dumps(list(build_requires))}",
        'build-backend = "backend"',
        'backend-path = ["."]',
        "[project]",
        f"name = {json.dumps(name)}",
        f"version = {json.dumps(version)}",
        f"dependencies = {json.dumps(requires)}",
        f"requires-python = {json.dumps(requires_python)}" if requires_python else "",
        "[project.optional-dependencies]",
        *(f"{extra} = {json.dumps(requirements)}" for extra, requirements in optional.items()),
    ]
    sources = _default_files(name, version) if files is None else files
    tree = {
        "pyproject.toml": "\n".join(pyproject) + "\n",
        "backend.py": _BACKEND,
        "project.json": json.dumps({"stem": f"{module_name(name)}-{version}", "info": info}),
        **{f"src/{path}": content for path, content in sources.items()},
    }
    for path, content in tree.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(_as_bytes(content))
    return folder


def make_sdist(folder: Path, name: str, version: str, *arguments, **options) -> Path:
    """Writes a source archive into `folder`. It takes the arguments of `make_project`."""
    stem = f"{module_name(name)}-{version}"
    folder.mkdir(parents=True, exist_ok=True)
    sdist = folder / f"{stem}.tar.gz"
    with tempfile.TemporaryDirectory() as scratch, tarfile.open(sdist, "w:gz") as archive:
        tree = make_project(Path(scratch), name, version, *arguments, **options)
        project = json.loads((tree / "project.json").read_text())
        (tree / "PKG-INFO").write_text(project["info"]["METADATA"])
        archive.add(tree, stem)
    return sdist
