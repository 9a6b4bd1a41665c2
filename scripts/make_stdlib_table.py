#!/usr/bin/env python3
"""Writes catalog/stdlib.toml from what real interpreters have.

    scripts/make_stdlib_table.py python3.6 python3.7 ... > catalog/stdlib.toml

Give it Linux CPythons of each minor version, oldest first. A version has what any of its builds
has. So give both an early and the newest patch release, because those add and remove names, and a
build against a recent C library.
"""

import json
import subprocess
import sys
import textwrap
from collections import defaultdict
from typing import Any

# The names of these are not listed: importing them acts, setuptools replaces them, or nobody asks.
UNLISTED = [
    "antigravity",
    "this",
    "distutils",
    "lib2to3",
    "encodings",
    "ensurepip",
    "idlelib",
    "turtledemo",
    "turtle",
    "tkinter",
    "curses",
    "dbm",
    "pydoc_data",
    "xxlimited",
    "xxlimited_35",
    "xxsubtype",
]
# These may have other names too, by how Python was built or by what it has done.
INCOMPLETE = [
    "ctypes",
    "hashlib",
    "readline",
    "site",
    "sqlite3",
    "ssl",
    "sys",
    "sysconfig",
    "zlib",
    "pyexpat",
    "xml.parsers.expat",
    "compression",
    "posix",
]
# A build against an old C library lacks names of these. The newest Python may have no other.
OF_THE_SYSTEM = ("errno", "fcntl", "mmap", "os", "posix", "select", "signal", "socket", "termios")
# Of the private modules, packages import names from these.
PRIVATE = ("__future__", "_thread", "_collections_abc", "_weakref", "_operator", "_functools")

LIST_MODULES = """
import json, os, pkgutil, sys, sysconfig
def walk(folders, prefix):
    for finder, name, is_package in pkgutil.iter_modules(folders):
        if name in ("test", "tests", "__main__", "sitecustomize"):
            continue
        if not name.isidentifier() or name.startswith("_sysconfigdata"):
            continue
        yield prefix + name
        if is_package and name not in ("encodings", "idlelib", "lib2to3", "turtledemo"):
            yield from walk([os.path.join(finder.path, name)], prefix + name + ".")
library = sysconfig.get_path("stdlib")
found = set(walk([library, os.path.join(library, "lib-dynload")], ""))
found |= {*sys.builtin_module_names, "_frozen_importlib", "_frozen_importlib_external"}
import collections.abc, importlib.util, typing, xml.parsers.expat
found |= {name for name in sys.modules if name.split(".")[0] in found}
print(json.dumps({"version": "%d.%d" % sys.version_info[:2], "modules": sorted(found)}))
"""
# A module's __getattr__ serves names that dir() leaves out, so each name is also asked for.
LIST_NAMES = """
import importlib, json, sys
found = {}
for name, asked in json.load(sys.stdin).items():
    try:
        module = importlib.import_module(name)
    except Exception:
        continue
    found[name] = sorted(set(dir(module)) | {each for each in asked if hasattr(module, each)})
print(json.dumps(found))
"""


def ask(python: str, code: str, given: object = None) -> Any:
    command = [python, "-I", "-W", "ignore", "-c", code]
    result = subprocess.run(
        command, input=json.dumps(given), text=True, capture_output=True, check=True
    )
    return json.loads(result.stdout)


def specifier(versions: list[str], having: list[str]) -> str:
    first, last = versions.index(having[0]), versions.index(having[-1])
    clauses = [f">={versions[first]}"] if first > 0 else []
    clauses += [f"<{versions[last + 1]}"] if last + 1 < len(versions) else []
    return ",".join(clauses)


def print_groups(header: str, groups: dict[str, list[str]]) -> None:
    print(f"\n[{header}]")
    for versions, words in sorted(groups.items()):
        lines = textwrap.wrap(" ".join(sorted(words)), 100)
        text = f'"{lines[0]}"' if len(lines) == 1 else '"""\n' + "\n".join(lines) + '"""'
        print(f'"{versions}" = {text}')


def lies_in(module: str, packages: list[str]) -> bool:
    return any((module + ".").startswith(each + ".") for each in packages)


def names_by_version(pythons: dict[str, str], modules: list[str]) -> dict[str, dict[str, set[str]]]:
    """For each module, what it has in each version that has it."""
    asked: dict[str, list[str]] = {name: [] for name in modules}
    for python in pythons:
        for module, names in ask(python, LIST_NAMES, asked).items():
            asked[module] = sorted({*asked[module], *names})
    found: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    for python, version in pythons.items():
        for module, names in ask(python, LIST_NAMES, asked).items():
            found[module][version].update(names)
    return found


def main() -> None:
    listed = {python: ask(python, LIST_MODULES) for python in sys.argv[1:]}
    pythons = {python: each["version"] for python, each in listed.items()}
    versions = list(dict.fromkeys(pythons.values()))
    modules: dict[str, list[str]] = defaultdict(list)
    for each in listed.values():
        for module in each["modules"]:
            modules[module].append(each["version"])
    wanted = [
        name
        for name in modules
        if not lies_in(name, UNLISTED) and ("._" not in "." + name or name in PRIVATE)
    ]
    found = names_by_version(pythons, wanted)

    print(
        "# The modules and names of the standard library on Linux, by the versions that have them."
    )
    print("# Written by scripts/make_stdlib_table.py from real interpreters; do not edit it.")
    print(f'format = 1\n\n[stdlib]\nnewest = "{versions[-1]}"')
    print("incomplete = " + json.dumps(sorted(each for each in found if lies_in(each, INCOMPLETE))))
    groups: dict[str, list[str]] = defaultdict(list)
    for module, having in modules.items():
        groups[specifier(versions, having)].append(module)
    print_groups("stdlib.modules", groups)

    for module, by_version in sorted(found.items()):
        if module in OF_THE_SYSTEM:
            by_version[versions[-1]] |= by_version[versions[-2]]
        groups = defaultdict(list)
        for name in set().union(*by_version.values()):
            is_special = name.startswith("__") and name.endswith("__")
            if not is_special and f"{module}.{name}" not in modules:
                having = [version for version, names in by_version.items() if name in names]
                groups[specifier(versions, having)].append(name)
        if groups:
            print_groups(f'stdlib.names."{module}"', groups)


if __name__ == "__main__":
    main()
