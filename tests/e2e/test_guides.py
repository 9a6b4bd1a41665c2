"""Follows each guide from top to bottom, as a reader would, and skips none of its commands.

The packages are stand-ins on loopback, with the names and the faults of the real ones. So versions
and times differ from a page's transcripts, but its errors, changes and exit statuses must not.
"""

import contextlib
import re
import shlex

import pytest
from support import images
from support.fatbins import fatbin
from support.manual import GUIDES, Command, File, name_of, steps
from support.native import MODULE_SUFFIX, gpu_module, library
from support.nvml import stand_in_driver
from support.registry import Registry
from support.stacks import LIBRARIES, NATIVE
from support.wheels import make_project, make_wheel

TORCH_BUILDS = {
    "2.10.0": ("cu128", 12, ("sm_70", "sm_75", "sm_80", "sm_86", "sm_90", "sm_100", "sm_120")),
    "2.11.0": ("cu130", 13, ("sm_75", "sm_80", "sm_86", "sm_90", "sm_100", "sm_120")),
}
SHOWN = {
    "errors": r"^error \[([a-z-]+)\] ([\w-]+)",
    "changes": r"^ ([+-]) ([\w-]+)==",
    "exceptions": r"^(\w+Error): ",
}


def publish_torch(index, wheels) -> None:
    for version, (variant, major, code) in TORCH_BUILDS.items():
        cudart = library("", f"libcudart.so.{major}")
        core = gpu_module("_C", fatbin(*code), links=[cudart], rpath="$ORIGIN")
        files = {
            "torch/__init__.py": f"from . import _C\n__version__ = {version!r}",
            f"torch/_C{MODULE_SUFFIX}": core,
            f"torch/libcudart.so.{major}": cudart,
        }
        pins = LIBRARIES[variant]
        needs = [f"{name}=={pin}" for name, pin in pins.items()]
        index.add(make_wheel(wheels, "torch", version, needs, files, NATIVE))
        index.add(*(make_wheel(wheels, name, pin, tag=NATIVE) for name, pin in pins.items()))
    for version, torch in (("0.25.0", "2.10.0"), ("0.26.0", "2.11.0")):
        index.add(make_wheel(wheels, "torchvision", version, [f"torch=={torch}"]))


def publish_others(index, wheels) -> None:
    files = {"diffusers/__init__.py": "from huggingface_hub import cached_download"}
    index.add(make_wheel(wheels, "diffusers", "0.25.0", ["huggingface-hub"], files))
    for version, source in (("0.25.2", "cached_download = 1"), ("0.26.0", ""), ("1.0.0", "")):
        files = {"huggingface_hub/__init__.py": source}
        index.add(make_wheel(wheels, "huggingface-hub", version, (), files))
    index.add(*(make_wheel(wheels, name, "1.0") for name in ("numpy", "pytest")))


def start_a_project(sw) -> None:
    sw("init", "torch", "--gpu", "A100", "--driver", "535", "--no-vendor-indexes")


def break_an_environment(sw) -> None:
    sw.tool("uv", "venv")
    sw.tool("uv", "pip", "install", "diffusers==0.25.0")
    sw.write("job.log", sw.tool(".venv/bin/python", "-c", "import diffusers", status=1).stderr)


def lock_with_uv(sw) -> None:
    sw.tool("uv", "init", "--bare")
    sw.tool("uv", "add", "--no-sync", "diffusers==0.25.0")


def attach_gpus(sw) -> None:
    sw.variables.update(stand_in_driver(sw.project.parent))


def replace_the_smoke_test(sw) -> None:
    """The stand-in for torch cannot compute."""
    with open(sw.variables["STACKWRIGHT_CATALOG"], "a") as catalog:
        catalog.write('verify.torch.code = ""\n')


# What each guide takes its reader to have.
STARTING_POINTS = {
    "bundles": start_a_project,
    "images": start_a_project,
    "clusters": attach_gpus,
    "tutorial": replace_the_smoke_test,
    "fix": break_an_environment,
    "troubleshooting": break_an_environment,
    "checking-locks": lock_with_uv,
    "other-tools": lambda sw: sw.write("requirements.txt", "torch\ndiffusers==0.25.0\n"),
    "projects": lambda sw: make_project(sw.project / "ops", "ops", "1"),
}


def local_places(sw, stack: contextlib.ExitStack) -> dict[str, str]:
    """The base images and the registry that the guide to images names."""
    base = images.write_layout(sw.project.parent / "base", images.python_layer())
    sw.variables["STACKWRIGHT_BASE_IMAGE"] = str(base)
    registry = stack.enter_context(Registry(sw.project.parent / "registry"))
    return {"ubuntu:24.04": shlex.quote(str(base)), "registry.example": registry.host}


def run(sw, command: Command, places: dict[str, str]) -> None:
    text = command.text
    for place, local in places.items():
        text = text.replace(place, local)
    fails = re.search(r"^(error\b|\w+Error:)", command.output, re.MULTILINE) and "--fix" not in text
    result = sw.tool("bash", "-ec", f"exec 2>&1; {text}", status=None)
    assert result.status == (1 if fails else 0), f"{text}\n{result.stdout}"
    for pattern in SHOWN.values():
        shown, printed = (
            set(re.findall(pattern, each, re.MULTILINE)) for each in (command.output, result.stdout)
        )
        assert shown <= printed, f"{text}\n{result.stdout}"
    if "\n[tool.uv]\n" in command.output:
        with (sw.project / "pyproject.toml").open("a") as file:
            file.write(re.search(r"\n\[tool\.uv\]\n.*?\n\]\n", result.stdout, re.DOTALL)[0])


@pytest.mark.parametrize("page", GUIDES, ids=name_of)
def test_a_guide_works_as_it_is_written(sw, index, wheels, page):
    publish_torch(index, wheels)
    publish_others(index, wheels)
    sw.variables["PATH"] = f"{sw.binary.parent}:{sw.variables['PATH']}"
    sw.variables["UV_PYTHON_DOWNLOADS"] = "never"
    if prepare := STARTING_POINTS.get(page.stem):
        prepare(sw)
    assert any(isinstance(step, Command) for step in steps(page))
    with contextlib.ExitStack() as stack:
        places = local_places(sw, stack) if page.stem == "images" else {}
        for step in steps(page):
            if isinstance(step, File):
                # A target's default Python may not be installed here.
                sw.write(".python-version", images.VERSION)
                sw.write(step.name, step.text.replace('"3.12"', f'"{images.VERSION}"'))
            else:
                run(sw, step, places)
