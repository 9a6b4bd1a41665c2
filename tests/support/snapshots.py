"""A pytest plugin that holds files in the repository to what the program prints."""

import difflib
from pathlib import Path

import pytest


def pytest_addoption(parser):
    parser.addoption(
        "--update-snapshots",
        action="store_true",
        help="rewrite the transcripts and the generated docs instead of comparing with them",
    )


@pytest.fixture
def assert_file_holds(request):
    def compare(file: Path, text: str) -> None:
        if request.config.getoption("--update-snapshots"):
            file.write_text(text)
        stored = file.read_text() if file.exists() else ""
        if stored != text:
            lines = stored.splitlines(keepends=True), text.splitlines(keepends=True)
            difference = "".join(difflib.unified_diff(*lines, str(file), "now"))
            pytest.fail(f"{difference}\nIf that is intended, run scripts/update-snapshots", False)

    return compare
