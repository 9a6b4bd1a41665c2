"""Calls a build backend's PEP 660 hooks.

Arguments: STEP PROJECT OUTPUT BACKEND [BACKEND_PATH...]. The step `requirements` adds what the
backend needs to OUTPUT/requirements.txt; the step `build` writes the wheel to OUTPUT.
"""

import functools
import importlib
import os
import sys


def main() -> None:
    step, project, output, backend_name, *backend_path = sys.argv[1:]
    os.chdir(project)
    sys.path[:0] = [os.path.abspath(folder) for folder in backend_path]
    module, _, attributes = backend_name.partition(":")
    backend = functools.reduce(
        getattr, filter(None, attributes.split(".")), importlib.import_module(module)
    )
    if not hasattr(backend, "build_editable"):
        sys.exit("the build backend {} cannot make editable installs".format(backend_name))
    if step == "build":
        backend.build_editable(output)
    elif hasattr(backend, "get_requires_for_build_editable"):
        with open(os.path.join(output, "requirements.txt"), "a", encoding="utf-8") as file:
            file.writelines(line + "\n" for line in backend.get_requires_for_build_editable())


main()
