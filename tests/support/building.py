"""Small projects to build from source, and ways to see what a build did."""

from __future__ import annotations

import json
import re
import shutil
import subprocess
import tarfile
from collections.abc import Iterable
from pathlib import Path

from support.program import Program, Result
from support.wheels import metadata_text

CMAKE = """cmake_minimum_required(VERSION 3.18)
project({name} {language})
add_library({name} SHARED {name}.{extension})
target_link_libraries({name} {links})
set_target_properties({name} PROPERTIES SOVERSION 1)
install(TARGETS {name})
install(FILES {name}.h DESTINATION include)
"""

MAKEFILE = """lib{name}.so: {name}.{extension}
\t$({compiler}) -shared -fPIC $(DEFINES) -o $@ $< {links}
install: lib{name}.so
\tmkdir -p $(PREFIX)/lib $(PREFIX)/include
\tcp lib{name}.so $(PREFIX)/lib
\tcp {name}.h $(PREFIX)/include
"""


def write_library(
    folder: Path,
    value: str = "1",
    uses: Iterable[str] = (),
    *,
    driver: str = "cmake",
    extra: str = "",
    cxx: bool = False,
) -> Path:
    """A library named after its folder, whose function of that name adds `value` to its `uses`."""
    name, uses = folder.name, list(uses)
    folder.mkdir(parents=True, exist_ok=True)
    extension = "cpp" if cxx else "c"
    linkage = 'extern "C" ' if cxx else ""
    includes = "".join(f"#include <{other}.h>\n" for other in uses)
    total = " + ".join([value, *(f"{other}()" for other in uses)])
    (folder / f"{name}.h").write_text(f"int {name}(void);\n")
    (folder / f"{name}.{extension}").write_text(
        f"{includes}{extra}\n{linkage}int {name}(void) {{ return {total}; }}\n"
    )
    facts = {"name": name, "extension": extension, "links": " ".join(f"-l{each}" for each in uses)}
    if driver == "cmake":
        text = CMAKE.format(language="CXX" if cxx else "C", **facts)
        (folder / "CMakeLists.txt").write_text(text)
    else:
        (folder / "Makefile").write_text(MAKEFILE.format(compiler="CXX" if cxx else "CC", **facts))
    return folder


def package(name: str, *lines: str, depends: Iterable[str] = (), source: str = "") -> str:
    """Its table in a manifest; by default its source is the folder of its name."""
    source = source or f'path = "{name}"'
    head = [f"[packages.{name}]", f"source = {{ {source} }}"]
    if depends:
        head.append(f"depends = {json.dumps(list(depends))}")
    return "\n".join([*head, *lines, ""])


def write_manifest(sw: Program, *parts: str) -> None:
    sw.write("stackwright.toml", "\n".join(parts))


def states(result: Result) -> dict[str, str]:
    return {each["name"]: each["state"] for each in result.json["builds"]}


def compiled(sw: Program, *arguments, **options) -> list[str]:
    """Runs `build`, and says which packages that compiled."""
    result = sw("build", "--json", *arguments, **options)
    return sorted(name for name, state in states(result).items() if state == "built")


def value_of(sw: Program, prefix: Path, name: str) -> int:
    """Calls the library's function in a new process, with no help for the loader."""
    library = min((prefix / "lib").glob(f"lib{name}.so*"))
    call = f"import ctypes; print(ctypes.CDLL({str(library)!r}).{name}())"
    return int(sw.tool("python", "-c", call).stdout)


def dynamic_entries(file: Path, *kinds: str) -> list[str]:
    listing = subprocess.check_output(["readelf", "-dW", file], text=True)
    return re.findall(rf"\((?:{'|'.join(kinds)})\).*\[(.*)\]", listing)


def gpu_code(sw: Program, file: Path) -> list[str]:
    return sorted(set(re.findall(r"(?:sm|compute)_\d+[af]?", sw("inspect", file).stdout)))


def write_program(path: Path, script: str) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("#!/bin/sh\n" + script + "\n")
    path.chmod(0o755)
    return path


def counting_compiler(folder: Path, flags: str = "") -> dict[str, str]:
    """CC and CXX for the real compilers, with each call's arguments added to `folder`/calls."""
    log = f'echo "$*" >> "{folder}/calls"'
    return {
        variable: str(
            write_program(folder / name, f'{log}\nexec {shutil.which(name)} "$@" {flags}')
        )
        for variable, name in (("CC", "gcc"), ("CXX", "g++"))
    }


def take_compiled_files(folder: Path) -> list[str]:
    """The source files that a counting compiler has compiled since this was last asked."""
    calls = folder / "calls"
    text = calls.read_text() if calls.exists() else ""
    calls.unlink(missing_ok=True)
    return sorted(set(re.findall(r"\b(?!probe)([a-z]+\.c(?:pp)?)(?=\s)", text)))


def git(folder: Path, *arguments: str) -> str:
    identity = ("-c", "user.name=Test", "-c", "user.email=test@localhost")
    command = ["git", "-C", folder, *identity, "-c", "protocol.file.allow=always", *arguments]
    return subprocess.check_output(command, text=True).strip()


def commit_all(folder: Path) -> str:
    git(folder, "init", "--quiet", "--initial-branch=main")
    git(folder, "add", "--all")
    git(folder, "commit", "--quiet", "--message=Change")
    return git(folder, "rev-parse", "HEAD")


def pack(folder: Path, archive: Path) -> Path:
    archive.parent.mkdir(parents=True, exist_ok=True)
    with tarfile.open(archive, "w:" + archive.suffix[1:]) as file:
        file.add(folder, archive.name.split(".tar")[0])
    return archive


EXTENSION_BACKEND = '''"""Compiles ext.cpp and ext.cu, and writes into its own folder."""
import os, subprocess, sys, sysconfig, zipfile
{imports}

STEM = {stem!r}
METADATA = {metadata!r}


def prepare_metadata_for_build_wheel(folder, config_settings=None):
    os.mkdir(os.path.join(folder, STEM + ".dist-info"))
    with open(os.path.join(folder, STEM + ".dist-info/METADATA"), "w") as file:
        file.write(METADATA)
    open("left-by-the-backend", "w").close()
    return STEM + ".dist-info"


def build_wheel(folder, config_settings=None, metadata_directory=None):
    module = STEM.split("-")[0] + sysconfig.get_config_var("EXT_SUFFIX")
    flags = ["-I" + sysconfig.get_paths()["include"], *{flags}]
    if os.path.exists("ext.cu") and "CUDA_HOME" in os.environ:
        nvcc = [os.environ["CUDA_HOME"] + "/bin/nvcc", "-Xcompiler=-fPIC", "-c", "ext.cu"]
        subprocess.check_call([*nvcc, *{nvcc_flags!r}])
        flags += ["ext.o", "-L" + os.environ["CUDA_HOME"] + "/lib64", "-lcudart"]
    subprocess.check_call([os.environ["CXX"], "-shared", "-fPIC", "ext.cpp", "-o", module, *flags])
    tag = "cp%d%d" % sys.version_info[:2]
    name = "%s-%s-%s-linux_%s.whl" % (STEM, tag, tag, os.uname().machine)
    with zipfile.ZipFile(os.path.join(folder, name), "w") as wheel:
        wheel.write(module)
        wheel.writestr(STEM + ".dist-info/METADATA", METADATA)
        wheel.writestr(STEM + ".dist-info/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: false\\n")
        wheel.writestr(STEM + ".dist-info/RECORD", "")
    return name
'''

EXTENSION_SOURCE = """#include <Python.h>
{declarations}
static PyModuleDef definition = {{PyModuleDef_HEAD_INIT, "{name}"}};
PyMODINIT_FUNC PyInit_{name}() {{
  PyObject* module = PyModule_Create(&definition);
  PyModule_AddIntConstant(module, "value", {value});
  return module;
}}
"""


def write_extension(
    folder: Path,
    name: str = "ops",
    value: str = "1",
    declarations: str = "",
    *,
    with_torch: bool = False,
    flags: Iterable[str] = (),
    nvcc_flags: Iterable[str] = (),
    requires: Iterable[str] = (),
) -> Path:
    """A module `name` with the constant `value`, whose metadata only its backend can give."""
    folder.mkdir(parents=True, exist_ok=True)
    backend = EXTENSION_BACKEND.format(
        imports="import torch" if with_torch else "",
        stem=f"{name}-1.0",
        metadata=metadata_text(name, "1.0", list(requires), {}, None),
        flags=repr(list(flags)) + (" + torch.flags" if with_torch else ""),
        nvcc_flags=list(nvcc_flags),
    )
    (folder / "backend.py").write_text(backend)
    (folder / "pyproject.toml").write_text(
        f"[build-system]\nrequires = {json.dumps(['torch'] if with_torch else [])}\n"
        'build-backend = "backend"\nbackend-path = ["."]\n'
    )
    source = EXTENSION_SOURCE.format(name=name, value=value, declarations=declarations)
    (folder / "ext.cpp").write_text(source)
    return folder


def write_kernel_library(sw, code: str, flags: str = "") -> None:
    """A project whose one package makes `libkernel.so` with nvcc."""
    sw.write("kernel/kernel.cu", code)
    sw.write(
        "kernel/Makefile",
        f"libkernel.so: kernel.cu\n\tnvcc -shared -Xcompiler -fPIC {flags} $(GENCODE) -o $@ $<\n"
        "install: libkernel.so\n\tcp $< $(PREFIX)/lib\n",
    )
    write_manifest(sw, package("kernel", 'options.GENCODE = "${gencode}"'))
