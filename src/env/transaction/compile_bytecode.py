"""Compiles sources as if they lay in their environment, and prints the files that it wrote.

Arguments: the folder to write in, the prefix, and a listing. That holds pairs, with a null byte
after each half: a module's path below both folders, and where its source can be read now.
"""

import importlib.util
import os
import py_compile
import sys
import warnings


def main(output: str, prefix: str, listing: str) -> None:
    warnings.simplefilter("ignore")
    with open(listing, "rb") as file:
        paths = [os.fsdecode(path) for path in file.read().split(b"\0")]
    for index in range(0, len(paths) - 1, 2):
        path, source = paths[index : index + 2]
        target = importlib.util.cache_from_source(os.path.join(output, path))
        if os.path.exists(target):
            continue  # The wheel brought its own.
        try:
            py_compile.compile(source, target, os.path.join(prefix, path), doraise=True)
        except py_compile.PyCompileError:
            continue  # Packages hold templates, and code for other Pythons.
        sys.stdout.buffer.write(os.fsencode(os.path.relpath(target, output)) + b"\0")


main(*sys.argv[1:])
