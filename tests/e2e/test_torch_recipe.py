"""What torch's recipe does for single releases, on stand-ins for their sources."""

import re
from pathlib import Path

import pytest
from support.building import package, write_manifest
from support.wheels import make_project, make_wheel


@pytest.fixture(autouse=True)
def needs(index, wheels):
    names = "numpy pyyaml typing-extensions cmake ninja six requests"
    names += " filelock fsspec jinja2 networkx sympy setuptools"
    index.add(*(make_wheel(wheels, name, "1.0") for name in names.split()))


@pytest.mark.parametrize(
    ("version", "target", "cuda", "runtime"),
    [
        ("1.13.1", "--gpu A100", "11.7", "nvidia-cuda-runtime-cu11"),
        ("2.3.1", "--gpu H100", "12.1", "cuda-toolkit"),
        ("2.7.1", "--gpu B200 --driver 580", "12.8", "cuda-toolkit"),
    ],
)
def test_a_release_gets_a_cuda_that_it_accepts_and_wheels_that_exist(
    sw, index, wheels, version, target, cuda, runtime
):
    recipe = (Path(__file__).parents[2] / "recipes/torch.toml").read_text()
    releases = re.findall(r'"(nvidia-[\w-]+)==([\d.]+)"', recipe)
    releases += [("cuda-toolkit", each) for each in ("11.8.0", "12.1.1", "12.8.1")]
    for major in (11, 12):
        releases += [(f"nvidia-cudnn-cu{major}", each) for each in ("8.9.2.26", "9.8.0.87")]
        releases += [(f"nvidia-nccl-cu{major}", "2.21.5")]
    index.add(*(make_wheel(wheels, *each) for each in releases))
    make_project(sw.project / "torch", "torch", version, files={"kernel.cu": ""})
    write_manifest(sw, f'requires = ["torch=={version}"]', package("torch"))

    sw("lock", *target.split(), "--no-vendor-indexes")

    assert sw.read_lock()["tool"]["stackwright"]["builds"][0]["cuda"] == cuda
    assert runtime in sw.locked()


def test_2_7_finds_the_pin_that_its_archive_lacks(sw):
    project = sw.project / "torch"
    make_project(project, "torch", "2.7.0")
    reads_pin = """
_build = build_wheel
def build_wheel(*arguments, **options):
    open(".ci/docker/ci_commit_pins/nccl-cu12.txt").close()
    assert os.path.exists("third_party/nccl"), "it would be cloned"
    return _build(*arguments, **options)
"""
    sw.write("torch/backend.py", "import os\n" + (project / "backend.py").read_text() + reads_pin)
    write_manifest(sw, 'requires = ["torch==2.7.0"]', package("torch"))

    sw("sync", "--gpu", "none", "--no-vendor-indexes")

    assert sw.installed()["torch"] == "2.7.0"
