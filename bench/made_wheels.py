"""Wheels of any size and number, made on the spot."""

import base64
import hashlib
import random
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

Member = tuple[str, Iterable[bytes]]  # a path, and its content in pieces

FILES_PER_FOLDER = 20
MEGABYTE = 1_000_000


def make_wheel(
    folder: Path,
    name: str,
    members: Iterable[Member],
    version: str = "1.0",
    requires: Sequence[str] = (),
) -> None:
    info = f"{name}-{version}.dist-info"
    metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
    metadata += "".join(f"Requires-Dist: {each}\n" for each in requires)
    tags = b"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
    described: list[Member] = [(f"{info}/METADATA", [metadata.encode()]), (f"{info}/WHEEL", [tags])]
    record = [f"{info}/RECORD,,"]
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"{name}-{version}-py3-none-any.whl"
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as wheel:
        for member, pieces in [*members, *described]:
            digest, size = hashlib.sha256(), 0
            with wheel.open(member, "w", force_zip64=True) as stream:
                for piece in pieces:
                    digest.update(piece)
                    size += stream.write(piece)
            encoded = base64.urlsafe_b64encode(digest.digest()).rstrip(b"=").decode()
            record.append(f"{member},sha256={encoded},{size}")
        wheel.writestr(f"{info}/RECORD", "\n".join(record) + "\n")


def modules(package: str, count: int) -> Iterator[Member]:
    for number in range(count):
        path = f"{package}/subpackage_{number // FILES_PER_FOLDER}/module_number_{number}.py"
        yield path, [f"NUMBER = {number}\n".encode()]


def make_many_packages(folder: Path, count: int) -> None:
    """Each needs three of those before it."""
    choices = random.Random(1)
    for number in range(count):
        needs = [f"p{each}" for each in choices.sample(range(number), min(number, 3))]
        make_wheel(folder, f"p{number}", modules(f"p{number}", 10), requires=needs)


def make_many_files(folder: Path, count: int) -> None:
    """In ten wheels."""
    for number in range(10):
        make_wheel(folder, f"p{number}", modules(f"p{number}", count // 10))


def make_large_member(folder: Path, megabytes: int) -> None:
    """It packs to a twentieth, which spares the disk and stays within the limit on growth."""
    piece = random.Random(1).randbytes(MEGABYTE // 20).ljust(MEGABYTE, b"\0")
    make_wheel(folder, "large", [("large/weights.bin", [piece] * megabytes)])


def make_many_versions(folder: Path, cells: int) -> dict[str, list[str]]:
    """Gives the axes of a matrix with so many cells."""
    counts = {"a": cells // 10, "b": 10}
    axes = {name: [f"{n}.0" for n in range(1, count + 1)] for name, count in counts.items()}
    for name, versions in axes.items():
        for version in versions:
            make_wheel(folder, name, modules(name, 1), version)
    return axes
