"""Adds rows to the catalog for the frameworks' new releases, as `catalog scan` reads them.

    python3 scripts/refresh_catalog.py PROGRAM CATALOG_FOLDER

A package counts if one of its rows came from a scanned wheel.
"""

import re
import subprocess
import sys
import tomllib
from pathlib import Path
from typing import Any

Row = dict[str, Any]


def minor_release(row: Row) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", row["versions"])[:2]))


def rows_by_package(text: str) -> dict[str, list[Row]]:
    packages = tomllib.loads(text).get("packages", {})
    return {name: package.get("builds", []) for name, package in packages.items()}


def heading(name: str) -> str:
    return f"[[packages.{name}.builds]]\n"


def scan_newer(program: str, name: str, known: tuple[int, ...]) -> list[str]:
    """The known release is scanned again, since a scan that matches nothing is an error."""
    command = [program, "catalog", "scan", f"{name}>={'.'.join(map(str, known))}"]
    text = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    bodies = text.split(heading(name))[1:]
    return [
        f"{heading(name)}{body.strip()}\n\n"
        for body, row in zip(bodies, rows_by_package(text)[name], strict=True)
        if minor_release(row) > known
    ]


def refresh(program: str, file: Path) -> None:
    for name, rows in rows_by_package(file.read_text()).items():
        scanned = [row for row in rows if "catalog scan:" in str(row.get("source"))]
        if not scanned:
            continue
        new = scan_newer(program, name, max(map(minor_release, scanned)))
        # The first row that matches counts, so these go above any that was only inferred.
        text = file.read_text()
        start = text.index(heading(name))
        file.write_text(text[:start] + "".join(new) + text[start:])
        print(f"{name}: {len(new)} new")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    for each in sorted(Path(sys.argv[2]).glob("*.toml")):
        refresh(sys.argv[1], each)
