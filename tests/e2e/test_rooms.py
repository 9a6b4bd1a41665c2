"""The rooms share one include path, so the compiler alone would let any include through."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_a_room_includes_only_the_rooms_that_it_is_declared_to_use():
    reach = {}
    declarations = r"add_room\((\w+)(?: USES ([a-z ]+))?"
    for room, uses in re.findall(declarations, (ROOT / "CMakeLists.txt").read_text()):
        reach[room] = {room}.union(*(reach[used] for used in uses.split()))
    assert set(reach) == {folder.name for folder in (ROOT / "src").iterdir() if folder.is_dir()}
    for room, allowed in reach.items():
        for file in (ROOT / "src" / room).rglob("*.?pp"):
            assert set(re.findall(r'#include "(\w+)/', file.read_text())) <= allowed, file
