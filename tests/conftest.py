"""Fixtures for the tests that run the real program."""

import os
import signal
import sys
from pathlib import Path

import pytest
from support.index_server import IndexServer
from support.program import Program
from support.publishers import publishers_on
from support.work_counter import WorkCounter

pytest_plugins = ["support.expected_skips", "support.snapshots"]

ROOT = Path(__file__).parent.parent
SETTINGS_OF_THE_HOST = ("PIP_", "UV_", "STACKWRIGHT_", "XDG_", "CONDA_", "MAMBA_")
# These depend most on what uv reads and prints.
TESTS_OF_UV = {
    "test_dynamic_metadata",
    "test_hashes",
    "test_index_settings",
    "test_resolve",
    "test_uv_settings",
    "test_uv_table",
    "test_wheel_variants",
}

# A shell starts background jobs with Ctrl-C ignored, and our children would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_addoption(parser):
    parser.addoption(
        "--oldest-uv",
        type=Path,
        metavar="PROGRAM",
        help="run the tests that depend most on uv with this one too",
    )


def pytest_generate_tests(metafunc):
    oldest = metafunc.config.getoption("--oldest-uv")
    if oldest and metafunc.definition.path.stem in TESTS_OF_UV and "sw" in metafunc.fixturenames:
        metafunc.parametrize("other_uv", [None, oldest.absolute()], ids=["uv", "oldest-uv"])


@pytest.fixture
def other_uv() -> Path | None:
    """A uv for the program to run in place of the one beside it."""
    return None


@pytest.fixture(scope="session")
def binary() -> Path:
    return Path(os.environ.get("STACKWRIGHT_BINARY", ROOT / "build/bin/stackwright")).absolute()


@pytest.fixture
def index():
    with IndexServer() as server:
        yield server


@pytest.fixture
def wheels(tmp_path) -> Path:
    """A folder to make wheels in."""
    return tmp_path / "wheels"


@pytest.fixture
def sw(binary, index, tmp_path, other_uv) -> Program:
    """The program in an empty project, with its own home and cache.

    All that it can reach is `index`: as the user's index, and as each vendor's and publisher's.
    """
    home, project = tmp_path / "home", tmp_path / "project"
    home.mkdir()
    project.mkdir()
    vendors = tmp_path / "vendors.toml"
    vendors.write_text(
        f'vendors.pytorch.index = "{index.url}/whl/{{variant}}"\n'
        f'vendors.nvidia.index = "{index.url}/nvidia"\n'
        + "".join(
            f'sdks.{name}-sdk.mirror = "{index.url}/files/sdks"\n'
            for name in ("tensorrt", "cudnn", "nccl", "cuda")
        )
        + publishers_on(index.url)
    )
    variables = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(SETTINGS_OF_THE_HOST)
        and not name.lower().endswith("_proxy")
        and name not in ("VIRTUAL_ENV", "LD_LIBRARY_PATH", "PYTHONPATH", "NETRC")
    }
    variables.update(
        HOME=str(home),
        PYENV_ROOT=os.environ.get("PYENV_ROOT", str(Path.home() / ".pyenv")),
        # The tests' own environment holds uv and pip, and its Python starts without a shim.
        PATH=f"{Path(sys.executable).parent}:{os.environ['PATH']}",
        PIP_CONFIG_FILE="/dev/null",
        PIP_DISABLE_PIP_VERSION_CHECK="1",
        UV_DEFAULT_INDEX=index.index_url(),
        UV_HTTP_RETRIES="1",
        STACKWRIGHT_CACHE_DIR=str(tmp_path / "cache"),
        STACKWRIGHT_CATALOG=str(vendors),
        STACKWRIGHT_CONDA="none",
        STACKWRIGHT_COMPILER_CACHE="none",
    )
    if other_uv:
        variables["STACKWRIGHT_UV"] = str(other_uv)
    return Program(binary, project, variables)


@pytest.fixture
def work_of(sw, index, tmp_path) -> WorkCounter:
    """Runs stackwright as `sw` does, and counts its runs of uv and its index requests."""
    return WorkCounter(sw, index, tmp_path)
