"""pack.py VERSION LIBRARY FOLDER: writes a wheel for the Python that runs it."""

import os
import platform
import sys
import zipfile

version, library, folder = sys.argv[1:]
python = "cp" + "".join(platform.python_version_tuple()[:2])
tag = "-".join([python, python + sys.abiflags, "linux_" + platform.machine()])
module = f"""
import ctypes
__version__, built_for = {version!r}, {python!r}
_describe = ctypes.CDLL(__path__[0] + "/libkernel.so").describe
_describe.restype = ctypes.c_char_p
compiled_by = _describe().decode()
"""
info = f"tensorflow-{version}.dist-info/"
os.makedirs(folder, exist_ok=True)
with zipfile.ZipFile(f"{folder}/tensorflow-{version}-{tag}.whl", "w") as wheel:
    with open(library, "rb") as file:
        wheel.writestr("tensorflow/libkernel.so", file.read())
    wheel.writestr("tensorflow/__init__.py", module)
    metadata = f"Metadata-Version: 2.1\nName: tensorflow\nVersion: {version}\n"
    wheel.writestr(info + "METADATA", metadata + "Requires-Dist: numpy\n")
    wheel.writestr(info + "WHEEL", f"Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: {tag}\n")
    wheel.writestr(info + "RECORD", "")
