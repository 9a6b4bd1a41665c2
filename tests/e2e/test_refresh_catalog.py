"""The script behind the workflow that adds new releases to the catalog."""

import platform
import sys
import tomllib

from support.fatbins import fatbin
from support.manual import ROOT
from support.native import gpu_module
from support.wheels import make_wheel

CATALOG = """format = 1

# A comment stays.
[[packages.ops.builds]]
versions = "==1.9.*"
source = "catalog scan: ops-1.9.0-py3-none-any.whl"

[[packages.other.builds]]
versions = "==1.0"
source = "its release notes"
"""


def refresh(sw, **options):
    script = ROOT / "scripts/refresh_catalog.py"
    return sw.tool(sys.executable, script, sw.binary, "catalog", **options)


def test_only_new_minor_releases_get_rows(sw, index, wheels):
    tag = f"py3-none-manylinux_2_17_{platform.machine()}"
    files = {"ops/_core.so": gpu_module("_core", fatbin("sm_90"))}
    for version in ("1.8.0", "1.9.1", "1.10.0", "2.0.0"):
        index.add(make_wheel(wheels, "ops", version, (), files, tag))
    file = sw.write("catalog/ops.toml", CATALOG)
    refresh(sw)
    text = file.read_text()
    rows = tomllib.loads(text)["packages"]["ops"]["builds"]
    assert [row["versions"] for row in rows] == ["==2.0.0", "==1.10.0", "==1.9.*"]
    assert rows[0]["code"] == ["sm_90"] and "# A comment stays." in text
    fitting = sw("compat", "ops>=1.10", "--gpu", "V100", "--catalog", file, "--json", status=1)
    assert "no code for V100" in fitting.json["error"]

    refresh(sw)
    assert file.read_text() == text


def test_a_failed_scan_changes_nothing(sw):
    file = sw.write("catalog/ops.toml", CATALOG)
    assert "no wheel of ops" in refresh(sw, status=1).stderr
    assert file.read_text() == CATALOG
