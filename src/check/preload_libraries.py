"""Loads the libraries that a package would not find, just before it is imported."""

import sys


class Preloader:
    def __init__(self) -> None:
        self.libraries: "dict[str, list[str]]" = {}

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        if name in self.libraries:
            load(self.libraries.pop(name))


def load(libraries: "list[str]") -> None:
    import ctypes
    import os

    paths = [os.path.join(folder, library) for folder in sys.path for library in libraries]
    pending = [path for path in paths if os.path.isabs(path) and os.path.exists(path)]
    # One may need another, so each round tries again those that failed.
    for _ in libraries:
        for path in list(pending):
            try:
                ctypes.CDLL(path)
                pending.remove(path)
            except OSError:
                continue


def install(rows: "list[dict[str, list[str]]]") -> None:
    preloader = Preloader()
    for row in rows:
        for module in row["modules"]:
            preloader.libraries.setdefault(module, []).extend(row["libraries"])
    sys.meta_path.insert(0, preloader)
