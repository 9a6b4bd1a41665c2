"""The catalog's publishers of prebuilt extensions, moved to a server on loopback."""

import functools
import tomllib
from pathlib import Path

from support.index_server import IndexServer

CATALOG = Path(__file__).parent.parent.parent / "catalog/prebuilt.toml"


@functools.cache
def _addresses() -> list[tuple[str, str, str]]:
    publishers = tomllib.loads(CATALOG.read_text())["prebuilt"]
    return [
        (name, key, table[key].removeprefix("https://"))
        for name, table in publishers.items()
        for key in ("index", "links", "file")
        if key in table
    ]


def publishers_on(url: str) -> str:
    """Lines of a catalog that make each publisher's host a folder of the IndexServer at `url`."""
    return "".join(
        f'prebuilt.{name}.{key} = "{url}/{"" if key == "index" else "files/"}{address}"\n'
        for name, key, address in _addresses()
    )


def labelled(wheel: Path, label: str) -> Path:
    """A copy with the label in its name alone, as release scripts make it after the build."""
    name, version, tags = wheel.name.split("-", 2)
    copy = wheel.with_name(f"{name}-{version}+{label}-{tags}")
    copy.write_bytes(wheel.read_bytes())
    return copy


def requests_to(index: IndexServer, host: str) -> list[str]:
    return [each.path for each in index.requests if f"/{host}/" in each.path]
