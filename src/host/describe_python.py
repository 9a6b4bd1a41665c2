"""Prints, as JSON, what stackwright needs to know of the interpreter that runs it.

It runs under -I -S, so that no code of the installed packages (.pth files) is run.
"""

import json
import os
import sys
import sysconfig


def main() -> None:
    bin_folder = os.path.dirname(sys.executable)
    venv = os.path.dirname(bin_folder)
    is_venv = os.path.isfile(os.path.join(venv, "pyvenv.cfg"))
    short_version = "{}.{}".format(*sys.version_info)
    if is_venv:
        # Without `site`, an interpreter does not notice its venv.
        paths = sysconfig.get_paths("posix_prefix", vars={"base": venv, "platbase": venv})
        paths["include"] = os.path.join(venv, "include", "site", "python" + short_version)
    else:
        paths = sysconfig.get_paths()
    base = os.path.join(sys.base_prefix, "bin", "python" + short_version + sys.abiflags)
    description = {
        "implementation": sys.implementation.name,
        "executable": sys.executable,
        "base_executable": os.path.realpath(base if os.path.exists(base) else sys.executable),
        "version": "{}.{}.{}".format(*sys.version_info),
        "free_threaded": bool(sysconfig.get_config_var("Py_GIL_DISABLED")),
        "is_venv": is_venv,
        "stdlib": sysconfig.get_path("stdlib"),
        "prefix": venv if is_venv else sys.prefix,
        "paths": paths,
    }
    json.dump(description, sys.stdout)


main()
