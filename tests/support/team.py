"""Other machines of a team."""

import shutil
from dataclasses import replace

from support.program import Program


def colleague(sw: Program, name: str = "colleague") -> Program:
    """A checkout of the project somewhere else, with an empty cache."""
    home = sw.project.parent / name
    shutil.copytree(sw.project, home / "checkout", ignore=shutil.ignore_patterns(".venv"))
    variables = {**sw.variables, "STACKWRIGHT_CACHE_DIR": str(home / "cache")}
    return replace(sw, project=home / "checkout", variables=variables)
