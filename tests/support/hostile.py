"""Archives that no honest tool would write."""

from __future__ import annotations

import io
import stat
import struct
import tarfile
import warnings
import zipfile
from collections.abc import Iterable
from pathlib import Path

GIB = 1 << 30
END_OF_TAR = bytes(1024)


def entry(name: str, content: bytes = b"", kind=tarfile.REGTYPE, link="", **fields) -> bytes:
    """One entry of a tar archive. `fields` of its header need not be true."""
    header = tarfile.TarInfo(name)
    header.type, header.linkname, header.size = kind, link, len(content)
    for field, value in fields.items():
        setattr(header, field, value)
    return header.tobuf(tarfile.PAX_FORMAT) + content + bytes(-len(content) % 512)


def symlink(name: str, target: object) -> bytes:
    return entry(name, kind=tarfile.SYMTYPE, link=str(target))


def hard_link(name: str, target: object) -> bytes:
    return entry(name, kind=tarfile.LNKTYPE, link=str(target))


def pax_header(records: bytes) -> bytes:
    return entry("pax", records, tarfile.XHDTYPE)


def zip_of(members: Iterable[tuple[str, bytes | str]], links: Iterable[str] = ()) -> bytes:
    """Not compressed. Names may repeat, and those in `links` hold their targets."""
    stream = io.BytesIO()
    with warnings.catch_warnings(action="ignore"), zipfile.ZipFile(stream, "w") as archive:
        for name, content in members:
            member = zipfile.ZipInfo(name)
            member.external_attr = (0o644 | (stat.S_IFLNK if name in links else stat.S_IFREG)) << 16
            archive.writestr(member, content)
    return stream.getvalue()


def members_of(file: Path) -> list[tuple[str, bytes]]:
    with zipfile.ZipFile(file) as archive:
        return [(name, archive.read(name)) for name in archive.namelist()]


def with_stated_size(archive: bytes, name: str, size: int) -> bytes:
    """Both headers of each member whose name starts with `name` claim to unpack to `size`."""
    data = bytearray(archive)
    for signature, size_at, name_at in ((b"PK\3\4", 22, 30), (b"PK\1\2", 24, 46)):
        at = -1
        while (at := data.find(signature, at + 1)) >= 0:
            if data.startswith(name.encode(), at + name_at):
                struct.pack_into("<I", data, at + size_at, size)
    return bytes(data)
