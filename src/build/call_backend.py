"""Calls a hook of a Python build backend (PEP 517 and PEP 660) for the project in this folder.

Arguments: STEP OUTPUT BACKEND, the last as JSON. Each step writes into the folder OUTPUT:
`requirements` a requirements.txt of what else the backend needs, `metadata` a .dist-info folder
or, if the backend cannot do that, a wheel, and `build` a wheel.
"""

import functools
import importlib
import json
import os
import sys


def main() -> None:
    step, output, description = sys.argv[1:]
    wanted = json.loads(description)
    kind, settings = wanted["kind"], wanted["settings"] or None
    sys.path[:1] = [os.path.abspath(folder) for folder in wanted["path"]]
    module, _, attributes = wanted["name"].partition(":")
    backend = functools.reduce(
        getattr, filter(None, attributes.split(".")), importlib.import_module(module)
    )
    if not hasattr(backend, "build_" + kind):
        sys.exit("error: the build backend {} cannot make {} installs".format(module, kind))

    if step == "requirements":
        ask = getattr(backend, "get_requires_for_build_" + kind, None)
        lines = [line + "\n" for line in ask(settings)] if ask else []
        with open(os.path.join(output, "requirements.txt"), "w", encoding="utf-8") as file:
            file.writelines(lines)
    elif step == "metadata" and hasattr(backend, "prepare_metadata_for_build_" + kind):
        getattr(backend, "prepare_metadata_for_build_" + kind)(output, settings)
    else:
        getattr(backend, "build_" + kind)(output, settings)


if __name__ == "__main__":
    main()
