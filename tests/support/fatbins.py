"""Fatbins with the headers that nvcc 13.0 writes, so that the GPU rules are tested without nvcc.

They hold no code that could run. test_check_gpu.py compares them with nvcc's own where it can.
"""

import re
import struct

MAGIC = 0xBA55ED50
PTX, CUBIN = 1, 2
FORMAT_VERSIONS = {PTX: (9, 0), CUBIN: (1, 8)}
SUFFIX_FLAGS = {"": 0, "a": 0x100000, "f": 0x200000}
FOR_64_BIT_LINUX = 0x11
ENTRY_HEADER = struct.Struct("<HHIQIIHHIQQ16x")
CONTENT = b".text.kernel\0Cuda compilation tools, release 13.0, V13.0.88".ljust(64, b"\0")


def _entry(code: str, content: bytes = CONTENT, formats=FORMAT_VERSIONS) -> bytes:
    prefix, architecture, suffix = re.fullmatch(r"(sm|compute)_(\d+)([af]?)", code).groups()
    kind = CUBIN if prefix == "sm" else PTX
    major, minor = formats[kind]
    header = ENTRY_HEADER.pack(
        *(kind, 0x101, ENTRY_HEADER.size, len(content), 0, 0),
        *(minor, major, int(architecture), 0, FOR_64_BIT_LINUX | SUFFIX_FLAGS[suffix]),
    )
    return header + content


def _container(entries: bytes) -> bytes:
    return struct.pack("<IHHQ", MAGIC, 1, 16, len(entries)) + entries


def fatbin(*code: str) -> bytes:
    """One fatbin, with code such as "sm_80" and "compute_90"."""
    return _container(b"".join(map(_entry, code)))


def older_fatbin(code: str, release: int) -> bytes:
    """A cubin of the format that CUDA 10 to 12 write, with `release` such as 124."""
    header = struct.pack("<16sHHI40x", b"\x7fELF\x02\x01\x01\x33\x07", 2, 190, release)
    return _container(_entry(code, header + b".text.kernel\0\0\0\0", {CUBIN: (1, 7)}))
