"""One cache for each file's tests, so that they fetch their toolchains once."""

import shutil

import pytest
from support.real_stacks import real_stack


@pytest.fixture(scope="module")
def stack(binary):
    if not shutil.which("micromamba"):
        pytest.skip("micromamba is not on PATH")
    with real_stack(binary) as stack:
        yield stack


@pytest.fixture
def sw(stack, tmp_path):
    stack.sw.project = tmp_path
    yield stack.sw
    stack.sw.project = stack.folder
