"""Real `--json` output is held to docs/schemas, in which every key has to be described."""

import re

import pytest
from jsonschema import Draft202012Validator
from support import images
from support.building import package, write_library, write_manifest
from support.fatbins import fatbin
from support.native import gpu_module, write_files
from support.schemas import FOLDER, SCHEMAS, definition, key_table, violations
from support.stacks import NATIVE, publish_torch
from support.wheels import make_project, make_wheel

PAGE = FOLDER.parent / "json.md"
A100 = ["--gpu", "A100", "--driver", "535", "--no-vendor-indexes"]


@pytest.fixture
def valid(sw):
    def run(schema: str, *arguments, **options):
        output = sw(*arguments, "--json", **options).json
        assert violations(schema, output) == [], output
        return output

    return run


@pytest.fixture
def kernels(index, wheels):
    files = {
        "kernels/__init__.py": "from . import _core",
        "kernels/_core.so": gpu_module("_core", fatbin("sm_80", "compute_80")),
    }
    wheel = make_wheel(wheels, "kernels", "1", files=files, tag=NATIVE)
    index.add(wheel)
    write_files(wheels, files)
    return wheel


@pytest.fixture
def app(index, wheels, kernels):
    """`app` works with `hub` 1, and not with 2."""
    for version, code in [("1", "download = 1"), ("2", "")]:
        index.add(make_wheel(wheels, "hub", version, files={"hub/__init__.py": code}))
    files = {"app/__init__.py": "from hub import download"}
    index.add(make_wheel(wheels, "app", "1", ["hub", "kernels"], files))


@pytest.mark.usefixtures("app")
def test_changing_an_environment(sw, valid):
    assert valid("error", "install", "app==1", "hub==2", *A100, status=1)["findings"]
    assert valid("error", "install", status=2)["hints"]
    assert valid("install", "install", "app", *A100, "--dry-run")["added"]
    assert valid("install", "install", "app", *A100)["repair"]["learned"]
    assert valid("why", "why", "hub")["rejected"]
    assert valid("why-constraints", "why", "--constraints")["learned"]
    assert valid("list", "list")
    assert valid("verify", "verify", "--gpu", "none")["results"]
    next(sw.venv.glob("lib/*/site-packages/app/__init__.py")).unlink()
    assert valid("install", "install", "app")["restored"]
    assert valid("install", "uninstall", "app")["removed"]
    assert valid("rollback-list", "rollback", "--list")["changes"]
    assert valid("rollback", "rollback")["added"]


@pytest.mark.usefixtures("app")
def test_checking(sw, valid):
    valid("init", "init", "app", *A100)
    with (sw.project / "stackwright.toml").open("a") as file:
        file.write('[targets.other]\ngpus = ["H100"]\n')
    (sw.project / "pins.txt").write_text("app==1\nhub==2\nkernels==1\n")
    assert len(valid("check-lock", "check", "pins.txt", status=1)["targets"]) == 2
    (sw.project / "stackwright.toml").unlink()
    assert valid("check-lock", "check", "pins.txt", *A100, status=1)["constraints"]
    sw("install", "app", "--no-check", *A100)
    report = valid("check", "check", status=1)
    assert report["gpu_code"] and report["findings"][0]["traceback"] and report["repair"]
    assert valid("check-fix", "check", "--fix")["pins"]


def test_a_project(sw, valid, index, wheels, tmp_path):
    publish_torch(index, wheels)
    valid("init", "init", "torch", *A100)
    assert valid("compat", "compat", "torch")
    assert valid("lock", "lock")[0]["cuda"] == 12
    valid("fetch", "fetch")
    valid("install", "sync")
    valid("install", "add", "torchvision")
    valid("edit", "remove", "torchvision", "--no-sync")
    valid("export-dockerfile", "export", "dockerfile", "--dry-run")
    valid("export-bundle", "export", "bundle", "-o", "stack.tar", "--dry-run")
    base = images.write_layout(tmp_path / "base", images.python_layer())
    assert valid("export-oci", "export", "oci", "-o", "image", "--base", base)["layers"]


def test_source_builds(sw, valid):
    write_library(sw.project / "tiny", driver="make")
    make_project(sw.project / "mine", "mine", "1")
    write_manifest(sw, package("tiny"), package("mine"))
    assert all("commands" in each for each in valid("build", "build", "--dry-run")["builds"])
    assert len(valid("build", "build", "--prefix", "out")["builds"]) == 2
    assert valid("why", "why", "mine")["build"]


@pytest.mark.usefixtures("app")
def test_a_matrix(sw, valid):
    task = '[tasks.use]\ncommand = ["python", "-c", "from hub import download"]'
    write_manifest(sw, '[matrix.packages]\nhub = ["1", "2"]', task)
    valid("matrix-list", "matrix", "list")
    valid("matrix-run", "matrix", "lock")
    entries = valid("matrix-run", "matrix", "run", "use", status=1)["cells"]
    assert [each["state"] for each in entries] == ["ran", "failed"]


def test_the_cache(sw, valid, kernels):
    sw("install", "kernels", "--gpu", "none")
    next(sw.cache.glob("**/kernels/__init__.py")).unlink()
    assert valid("cache-verify", "cache", "verify", "--dry-run", status=1)["damaged"]
    for command in ("dir", "info", "prune"):
        valid("cache", "cache", command)


def test_descriptions_of_files_and_of_this_machine(valid, wheels, kernels):
    assert valid("inspect", "inspect", wheels / "kernels/_core.so")["containers"]
    valid("catalog-scan", "catalog", "scan", kernels)
    valid("probe", "probe")
    valid("completions", "completions", "bash")


def test_a_key_that_is_missing_mistyped_or_not_described_would_be_noticed():
    output = {"environment": "/env", "dry_run": False, "added": [], "removed": []}
    assert not violations("rollback", output)
    for package_json in (
        {"name": "a"},
        {"name": "a", "version": 1},
        {"name": "a", "version": "1", "more": 1},
    ):
        assert violations("rollback", output | {"added": [package_json]})


def test_every_schema_is_well_formed_and_on_the_page_with_its_commands(sw):
    for schema in SCHEMAS.values():
        Draft202012Validator.check_schema(schema)
    text = PAGE.read_text()
    assert set(re.findall(r"\(schemas/([\w.-]+)\)", text)) == set(SCHEMAS)
    for command in sw("completions", "bash", "--json").json["commands"]:
        assert f"`{command['name']}" in text, command["name"]


def test_the_tables_of_keys_are_current(assert_file_holds):
    start = "<!-- The rest is generated from the schemas by scripts/update-snapshots. -->\n"
    sections = {
        "The report of `check`": SCHEMAS["check.json"],
        "A finding": definition("finding"),
        "The result of `install` and `sync`": SCHEMAS["install.json"],
        "A repair": definition("repair"),
        "An error": SCHEMAS["error.json"],
    }
    tables = "".join(f"\n## {title}\n\n{key_table(each)}" for title, each in sections.items())
    assert_file_holds(PAGE, PAGE.read_text().partition(start)[0] + start + tables)
