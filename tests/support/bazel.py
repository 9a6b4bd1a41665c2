"""Bazel workspaces that download nothing, one of them a stand-in for TensorFlow's."""

from __future__ import annotations

import shutil
from pathlib import Path

from support.index_server import IndexServer
from support.wheels import make_wheel


def _native_rules(*names: str) -> str:
    return "".join(f"def {name}(**given):\n    native.{name}(**given)\n" for name in names)


def _idle_rules(*names: str) -> str:
    return "".join(f"def {name}(**given):\n    pass\n" for name in names)


# What Bazel's own files load from repositories that it would download.
REPOSITORIES = {
    "rules_cc": ("cc/defs.bzl", _native_rules("cc_toolchain", "cc_toolchain_suite", "cc_library")),
    "rules_java": (
        "java/defs.bzl",
        _native_rules("java_runtime", "java_import", "java_binary", "java_toolchain"),
    ),
    "rules_python": ("python/defs.bzl", _idle_rules("py_binary", "py_test")),
    "bazel_skylib": ("bzl_library.bzl", _idle_rules("bzl_library")),
}

KERNEL = """
cc_binary(
    name = "libkernel.so",
    srcs = ["kernel.cc"],
    linkshared = True,
    visibility = ["//visibility:public"],
)
exports_files(["pack.py"])
"""

# To 2.16 the target is a script, which is then run with a folder for the wheel.
SCRIPT_TARGET = """
genrule(
    name = "script",
    srcs = ["//:libkernel.so"],
    outs = ["build_pip_package"],
    cmd = "echo 'exec $$PYTHON_BIN_PATH pack.py VERSION $< $$1' | sed '1i #!/bin/sh' > $@",
    executable = True,
)
"""

WHEEL_TARGET = """
load(":wheel.bzl", "wheel")
wheel(name = "wheel", inputs = ["//:pack.py", "//:libkernel.so"])
"""

WHEEL_RULE = """
def _wheel(ctx):
    house = ctx.actions.declare_directory("wheel_house")
    script, library = ctx.files.inputs
    ctx.actions.run_shell(
        inputs = ctx.files.inputs,
        outputs = [house],
        command = '"$PYTHON_BIN_PATH" "$@"',
        arguments = [script.path, "VERSION", library.path, house.path],
        use_default_shell_env = True,
    )
    return [DefaultInfo(files = depset([house]))]

wheel = rule(_wheel, attrs = {"inputs": attr.label_list(allow_files = True)})
"""


def write_workspace(
    folder: Path, files: dict[str, str], bazel: str, may_download: bool = False
) -> None:
    settings = "common --noenable_bzlmod\n"
    settings += "" if may_download else "common --experimental_repository_disable_download\n"
    files = {"WORKSPACE": "", ".bazelversion": bazel + "\n", ".bazelignore": "stubs\n", **files}
    for name, (path, rules) in REPOSITORIES.items():
        if name == "rules_java" and not bazel.startswith("6"):
            continue
        settings += f"build --override_repository={name}=%workspace%/stubs/{name}\n"
        for empty in ("WORKSPACE", "BUILD", Path(path).with_name("BUILD")):
            files[f"stubs/{name}/{empty}"] = ""
        files[f"stubs/{name}/{path}"] = rules
    files[".bazelrc"] = settings + files.get(".bazelrc", "")
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def write_tensorflow(folder: Path, version: str, bazel: str) -> None:
    """Has only the wheel target of that release, and its version where that release has it."""
    shutil.copytree(Path(__file__).parent / "tensorflow_stand_in", folder)
    release = tuple(int(part) for part in version.split(".")[:2])
    package = "tensorflow/tools/pip_package/"
    files = {
        "release.txt": version,
        "BUILD": KERNEL,
        ".bazelrc": "import %workspace%/.tf_configure.bazelrc\n",
        package + "BUILD": SCRIPT_TARGET.replace("VERSION", version),
        package + "setup.py": f"_VERSION = '{version if release < (2, 20) else '0.0.0'}'\n",
    }
    if release >= (2, 17):
        files[package + "BUILD"] = WHEEL_TARGET
        files[package + "wheel.bzl"] = WHEEL_RULE.replace("VERSION", version)
    if release >= (2, 20):
        files["tensorflow/tf_version.bzl"] = f'TF_VERSION = "{version}"\n'
    write_workspace(folder, files, bazel)


def publish_tensorflow_needs(index: IndexServer, folder: Path) -> None:
    """Empty packages under the names that the recipe asks for."""
    names = "setuptools keras-applications keras-preprocessing mock opt-einsum packaging requests"
    releases = [(name, "1.0") for name in [*names.split(), "six"]]
    releases += [("wheel", "0.37.1"), ("numpy", "1.18.5"), ("protobuf", "3.19.6")]
    releases += [(f"nvidia-nccl-cu{major}", "2.21.5") for major in (11, 12)]
    releases += [("nvidia-cudnn-cu12", version) for version in ("8.9.7.29", "9.8.0.87")]
    releases += [("cuda-toolkit", version) for version in ("12.3.2", "12.5.1", "12.8.1", "12.9.1")]
    index.add(*(make_wheel(folder, name, version) for name, version in releases))
