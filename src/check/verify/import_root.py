"""Imports one root, and writes what came of that as JSON.

Arguments: the file to write, the root's name, the folder to search first, and the root's file if
that is the user's own. Such a file may start hours of work, so only its imports are run.
"""

import ast
import faulthandler
import importlib
import json
import os
import sys
import traceback


def run_imports_of(path: str, module: str) -> None:
    with open(path, "rb") as file:
        tree = ast.parse(file.read(), path)
    statements = []
    for statement in tree.body:
        if isinstance(statement, (ast.Import, ast.ImportFrom)):
            statements.append(statement)
        elif "attr='path'" in ast.dump(statement) and "id='sys'" in ast.dump(statement):
            break  # The imports after a change of sys.path would not be found without it.
    tree.body = list(statements)
    package = module if path.endswith("__init__.py") else module.rpartition(".")[0]
    names = {"__name__": "stackwright_root", "__package__": "" if path == module else package}
    exec(compile(tree, path, "exec"), names)


def main() -> None:
    outcome, root, folder, path = sys.argv[1:]
    del sys.argv[1:]
    if folder:
        sys.path.insert(0, folder)
    # The caller's time limit holds while its pipe is open, and no server that the import starts
    # must inherit that.
    held_open = os.dup(2)
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=lambda: os.dup2(2, held_open))
    log = os.open(outcome + ".log", os.O_WRONLY | os.O_CREAT)
    os.dup2(log, 1)
    os.dup2(log, 2)
    faulthandler.enable()
    failure = ""
    try:
        if path:
            run_imports_of(path, root)
        else:
            importlib.import_module(root)
    except BaseException:
        failure = traceback.format_exc()
    with open(outcome, "w") as file:
        json.dump({"traceback": failure}, file)
    os._exit(0)  # Threads that the import has started may never end.


if __name__ == "__main__":
    main()
