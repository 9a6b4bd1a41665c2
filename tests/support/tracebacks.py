"""Environments whose code fails only when it is called, and the logs of such failures."""

import json
import re
from collections.abc import Callable

from support.native import Venv
from support.program import Program

OLD_LIB = """
gone = 1
class Font:
    def __init__(self, size=0, proxies=None):
        self.width = 1
    def getsize(self): pass
def draw(colour=None): pass
"""
NEW_LIB = """
class Font:
    def __init__(self, size=0): pass
def draw(): pass
"""
APP = """
import lib
def name():
    return lib.gone
def from_import():
    from lib import gone
def module():
    import lib.extra
def method():
    return lib.Font().getsize()
def attribute():
    return lib.Font().width
def keyword():
    lib.draw(colour=1)
def constructor():
    lib.Font(
        proxies=1,
    )
def wrapped():
    try:
        from lib import gone
    except ImportError as error:
        raise RuntimeError("Failed to load a part, because of the error above") from error
def divide():
    return 1 / 0
"""
OLD_FILES = {"lib/__init__.py": OLD_LIB, "lib/extra.py": ""}
NEW_FILES = {"lib/__init__.py": NEW_LIB}
APP_FILES = {"app/__init__.py": APP}
CALLS = [
    "name",
    "from_import",
    "module",
    "method",
    "attribute",
    "keyword",
    "constructor",
    "wrapped",
]


def traceback_of(sw: Program, env: Venv, code: str) -> str:
    return sw.tool(env.root / "bin/python", "-Bc", code, status=1).stderr


def each_line(change: Callable[[int, str], str]) -> Callable[[str], str]:
    return lambda log: "".join(change(n, line) + "\n" for n, line in enumerate(log.splitlines()))


def in_layout(frame: str) -> Callable[[str], str]:
    """Rewrites the frames that have a line of source."""
    pattern = r'  File "(/.*)", line (\d+), in (\S+)\n    (.*)\n(?: +[~^]+\n)?'
    return lambda log: re.sub(pattern, frame, log)


def as_notebook(log: str) -> str:
    output = {"output_type": "error", "traceback": NOISE["ipython"](log).splitlines()}
    return json.dumps({"cells": [{"source": ["import app"], "outputs": [output]}]}, indent=1)


NOISE: dict[str, Callable[[str], str]] = {
    "colours": lambda log: re.sub(r"(\w+)", "\x1b[1;35m\\1\x1b[0m", log),
    "written colours": lambda log: re.sub(r"(Attr\w+|File)", r"^[[31m\1^[[0m", log),
    "crlf": lambda log: "\ufeff" + log.replace("\n", "\r\r\n"),
    "actions": each_line(lambda n, line: f"test\tRun it\t2025-03-01T10:00:{n:02}.1234567Z {line}"),
    "docker": each_line(lambda n, line: f"#12 {9.98 + n / 100:.4g} {line}"),
    "ranks": lambda log: "".join(re.sub(r"(?m)^(?=.)", f"[rank{n}]: ", log) for n in (0, 1)),
    "quoted": each_line(lambda _, line: f"> {line}"),
    "terminal": lambda log: f"$ python x.py\n10%|#\r90%|###\n{log}$ echo Error: 1\nError: 1\n",
    "launcher": lambda log: (
        f'{log}Traceback (most recent call last):\n  File "/usr/bin/run", line 8, in <module>\n'
        "    main()\nlauncher.ChildFailedError: see above\n"
    ),
    "elsewhere": lambda log: re.sub(r'"/.*/site-packages', '"/usr/lib/python3/dist-packages', log),
    "windows": lambda log: re.sub(r'"/.*/site-packages/app/', r'"C:\\site-packages\\app\\', log),
    "json record": lambda log: "starting\n" + json.dumps({"time": "10:00", "exception": log}),
    "json lines": each_line(lambda _, line: json.dumps({"log": line + "\n", "stream": "stderr"})),
    "ipython": in_layout("File \\1:\\2, in \\3()\n      3 def f():\n----> \\2     \\4\n\n"),
    "colab": in_layout("\\1 in \\3()\n      3 def f():\n----> \\2     \\4\n\n"),
    "notebook": as_notebook,
    "rich": in_layout("│ \\1:\\2 in \\3     │\n│    3 def f():   │\n│ ❱  \\2 │   \\4      │\n"),
    "pytest": lambda log: in_layout("\\1:\\2: in \\3\n    \\4\n")(log).replace(
        "AttributeError", "E   AttributeError"
    ),
}
