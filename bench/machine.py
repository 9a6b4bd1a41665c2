"""Brings the machine to one state before each run, whichever installer comes next."""

import mmap
import os
from pathlib import Path

PIECE = 1 << 20
# Wheels unpack to less than twice their size, and may lie beside that.
MEMORY_PER_WHEEL_BYTE = 3


def read_into_page_cache(file: Path) -> None:
    with file.open("rb", buffering=0) as stream:
        buffer = bytearray(PIECE)
        while stream.readinto(buffer):
            pass


def touch_free_memory(wanted: int) -> None:
    """A virtual machine may have given its free memory back to its host. The first touch then
    costs several times as much as writing a file, and would fall on whoever runs first."""
    free = os.sysconf("SC_AVPHYS_PAGES") * mmap.PAGESIZE
    with mmap.mmap(-1, min(wanted, free * 9 // 10), flags=mmap.MAP_PRIVATE) as memory:
        if Path("/sys/kernel/mm/transparent_hugepage").exists():
            memory.madvise(mmap.MADV_HUGEPAGE)
        for offset in range(0, len(memory), mmap.PAGESIZE):
            memory[offset] = 1


def files_below(folder: Path) -> list[Path]:
    return [path for path in folder.rglob("*") if path.is_file()]


def prepare_for_cold_run(wheels: Path, served: Path) -> None:
    """`served` holds what the run will fetch: the wheels themselves, or a team cache."""
    for file in files_below(served):
        read_into_page_cache(file)
    os.sync()
    touch_free_memory(
        MEMORY_PER_WHEEL_BYTE * sum(file.stat().st_size for file in files_below(wheels))
    )
