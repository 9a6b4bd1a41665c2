"""`check` on a uv.lock, a pylock.toml and a pinned requirements file."""

import json
import sys
import tarfile
import tomllib

import pytest
from support.fatbins import fatbin
from support.installing import write_lock
from support.native import (
    MODULE_SUFFIX,
    Report,
    calling,
    defining,
    embedding,
    for_other_processor,
    gpu_module,
    library,
    module,
    write_files,
)
from support.program import snapshot
from support.stacks import NATIVE, publish_torch
from support.wheels import make_wheel, noise

T4 = ["--gpu", "T4", "--driver", "535"]
A100 = ["--gpu", "A100", "--driver", "580"]
HATCHLING = '[build-system]\nrequires = ["hatchling"]\nbuild-backend = "hatchling.build"\n'
TWO_TARGETS = "".join(
    f'[tool.stackwright.targets.{name}]\ngpus = ["{gpu}"]\n'
    for name, gpu in (("old", "A100"), ("new", "H100"))
)


def project_text(dependencies, more="", name="app") -> str:
    return (
        f'[project]\nname = "{name}"\nversion = "1"\nrequires-python = ">=3.9"\n'
        f"dependencies = {json.dumps(list(dependencies))}\n{more}"
    )


def uv_lock(sw, *dependencies, more=""):
    sw.write("pyproject.toml", project_text(dependencies, more))
    sw.tool("uv", "lock")


def pure(wheels, name, version, code="", requires=()):
    return make_wheel(wheels, name, version, requires, {f"{name}/__init__.py": code})


def extension(wheels, name, core, version="1", **more_files):
    files = {f"{name}/__init__.py": "from . import _core", f"{name}/_core{MODULE_SUFFIX}": core}
    files.update({f"{name}/{file}.so": content for file, content in more_files.items()})
    return make_wheel(wheels, name, version, (), files, NATIVE)


def errors(report: Report) -> list[str]:
    return [line for line in report.summary if line.startswith("error")]


@pytest.fixture
def hub(index, wheels):
    """`client` needs a name that `hub` has dropped in its third release."""
    index.add(pure(wheels, "client", "1", "from hub import download", ["hub"]))
    for version in "1234":
        index.add(pure(wheels, "hub", version, "download = 1" if version < "3" else ""))


def large_constants(*texts: str) -> str:
    """C source with so much constant data that an outline keeps only its text."""
    strings = "".join(f'const char* text{i} = "{text}";\n' for i, text in enumerate(texts))
    return strings + "const unsigned char table[9000000] = {1};\n"


def broken_wheels(wheels, kind):
    helper = library(defining("old"), "libhelper.so")
    linked = {"links": [helper], "rpath": "$ORIGIN"}
    cores = {
        "missing-symbol": lambda: extension(
            wheels, "ops", module("_core", calling("new"), **linked), libhelper=helper
        ),
        "missing-library": lambda: extension(
            wheels, "ops", module("_core", calling("old"), **linked)
        ),
        "gpu-arch": lambda: extension(wheels, "ops", gpu_module("_core", fatbin("sm_90"))),
        "cpu-arch": lambda: extension(wheels, "ops", for_other_processor(module("_core"))),
        "modified-file": lambda: extension(wheels, "ops", module("_core")[:3000]),
    }
    if kind in cores:
        return [cores[kind]()]
    if kind == "missing-name":
        core = module("_core", large_constants("present"))
        user = pure(wheels, "user", "1", "from ops._core import present, absent", ["ops"])
        return [extension(wheels, "ops", core), user]
    if kind == "file-conflict":
        return [
            make_wheel(wheels, name, "1", (), {f"cv{MODULE_SUFFIX}": module("cv", source)}, NATIVE)
            for name, source in (("one", ""), ("two", defining("more")))
        ]
    return [pure(wheels, "user", "1", "import absent")]


@pytest.mark.parametrize(
    "code",
    [
        "missing-symbol",
        "missing-library",
        "gpu-arch",
        "cpu-arch",
        "modified-file",
        "missing-name",
        "file-conflict",
        "missing-module",
    ],
)
def test_the_findings_are_those_of_the_installed_environment(sw, index, wheels, code):
    write_lock(sw, index, *broken_wheels(wheels, code))
    from_outlines = Report(sw, "pylock.toml", *A100, "--no-advice")
    assert not sw.venv.exists()
    sw("sync", "pylock.toml", "--no-check", *A100)
    installed = Report(sw, ".venv", *A100)
    assert [each["code"] for each in installed.errors] == [code]

    def facts(report):
        text = json.dumps([(f["severity"], f["package"], f["message"]) for f in report.findings])
        return text.replace(f"{sw.project}/", ""), report.json["gpu_code"]

    assert facts(from_outlines) == facts(installed)


class TestTheCache:
    @pytest.fixture
    def wheel(self, sw, index, wheels):
        kernels = embedding(fatbin("sm_80"), fatbin("sm_80", "sm_90"))
        files = {
            "ops/__init__.py": "from . import _core",
            f"ops/_core{MODULE_SUFFIX}": module("_core", kernels) + noise(1 << 20),
            "ops/weights.bin": noise(1 << 20, 1),
        }
        wheel = make_wheel(wheels, "ops", "1", (), files, NATIVE, data={"scripts/go": "#!python\n"})
        write_lock(sw, index, wheel)
        return wheel

    def test_keeps_little_and_serves_offline(self, sw, index, wheel):
        assert Report(sw, "pylock.toml", *A100).coverage("ops") == ["native"]
        assert index.bytes_served(".whl") == wheel.stat().st_size
        assert sum(f.stat().st_size for f in sw.cache.rglob("*") if f.is_file()) < 50_000
        assert Report(sw, "pylock.toml", "--gpu", "T4", "--no-advice", "--offline").only("gpu-arch")
        assert index.bytes_served(".whl") == wheel.stat().st_size

    def test_is_verified_repaired_and_pruned(self, sw, index, wheel):
        sw("check", "pylock.toml")
        (contents,) = sw.cache.glob("store-v1/outlines-v1/*/files/contents")
        contents.chmod(0o644)
        contents.write_bytes(b"damaged")
        assert "ops-1" in sw("cache", "verify").stdout
        assert Report(sw, "pylock.toml", *A100).verdict == "ok"
        sw("cache", "verify")
        sw("cache", "prune")
        assert not list(sw.cache.glob("store-v1/outlines-v1/*"))

    def test_serves_with_the_wheels_of_an_install(self, sw, index, wheel):
        sw("sync", "pylock.toml")
        assert Report(sw, "pylock.toml", *A100).verdict == "ok"
        assert index.bytes_served(".whl") == wheel.stat().st_size

    def test_takes_no_wheel_with_another_hash(self, sw, wheel):
        lock = sw.project / "pylock.toml"
        lock.write_text(lock.read_text().replace('sha256 = "', 'sha256 = "' + "0" * 64 + '" } #'))
        assert "sha256" in sw("check", "pylock.toml", status=2).stderr.lower()
        assert not list(sw.cache.glob("store-v1/outlines-v1/*"))


class TestWithoutWheels:
    @pytest.fixture
    def torch(self, sw, index, wheels):
        publish_torch(index, wheels)
        uv_lock(sw, "torch")

    @pytest.mark.usefixtures("torch")
    @pytest.mark.parametrize(
        ("target", "code"), [(T4, "driver"), (["--gpu", "V100", "--driver", "580"], "gpu-arch")]
    )
    def test_the_catalog_rules_a_build_out(self, sw, index, target, code):
        before = snapshot(sw.project), index.bytes_served(".whl")
        assert errors(Report(sw, "uv.lock", *target)) == [f"error {code} torch"]
        assert (snapshot(sw.project), index.bytes_served(".whl")) == before

    @pytest.mark.usefixtures("torch")
    def test_quick_leaves_the_rest_unknown(self, sw, index):
        served = index.bytes_served(".whl")
        assert Report(sw, "uv.lock", "--quick", *A100).verdict == "unknown"
        assert Report(sw, "uv.lock", "--quick", *T4, "--allow", "driver:torch").verdict == "unknown"
        sw("check", "uv.lock", "--quick", "--strict", *A100, status=1)
        assert index.bytes_served(".whl") == served

    def test_metadata_outranks_the_catalog(self, sw, index, wheels):
        runtime = make_wheel(wheels, "nvidia-cuda-runtime-cu12", "12.8.90", tag=NATIVE)
        pin = ["nvidia-cuda-runtime-cu12==12.8.90"]
        write_lock(sw, index, runtime, make_wheel(wheels, "torch", "2.11.0", pin, tag=NATIVE))
        assert Report(sw, "pylock.toml", "--quick", *T4).verdict == "unknown"
        report = Report(sw, "pylock.toml", "--quick", "--gpu", "T4", "--driver", "470")
        assert errors(report) == ["error driver torch"]

    @pytest.mark.parametrize(
        ("tag", "code"),
        [
            (f"py3-none-manylinux_2_60_{NATIVE.split('_', 3)[-1]}", "symbol-version"),
            ("py3-none-win_amd64", "cpu-arch"),
            ("py2-none-any", "python-abi"),
        ],
    )
    def test_tags_rule_a_package_out(self, sw, index, wheels, tag, code):
        write_lock(sw, index, make_wheel(wheels, "ops", "1", tag=tag))
        assert errors(Report(sw, "pylock.toml", "--no-advice")) == [f"error {code} ops"]
        assert index.bytes_served(".whl") == 0

    def test_what_an_install_has_found_is_remembered(self, sw, index, wheels):
        old = extension(wheels, "ops", gpu_module("_core", fatbin("sm_80")))
        new = extension(wheels, "ops", gpu_module("_core", fatbin("sm_90")), "2")
        index.add(old, new)
        uv_lock(sw, "ops")
        sw("install", "ops", *A100)
        report = Report(sw, "uv.lock", "--quick", *A100)
        assert errors(report) == ["error gpu-arch ops"]
        assert [each["requirement"] for each in report.json["constraints"]] == ["ops<2"]

    @pytest.mark.usefixtures("torch")
    def test_a_dry_run_applies_it(self, sw):
        sw.tool("uv", "export", "--frozen", "--output-file", "pylock.toml")
        refused = sw("sync", "pylock.toml", "--dry-run", *T4, status=1)
        assert "[driver] torch 2.11.0" in refused.stderr
        for way_out in (["--no-check"], ["--allow", "driver:torch"]):
            sw("sync", "pylock.toml", "--dry-run", *T4, *way_out)
        sw("sync", "pylock.toml", "--dry-run", *A100)
        assert not sw.venv.exists()


@pytest.mark.usefixtures("hub")
class TestUvLock:
    def test_extras_and_groups_are_chosen_as_uv_does(self, sw):
        more = '[project.optional-dependencies]\nnet = ["client"]\n'
        uv_lock(sw, "hub", more=more + '[dependency-groups]\nlint = ["client"]\n')
        assert Report(sw, "uv.lock").verdict == "ok"
        for choice in (["--extra", "net"], ["--all-extras"], ["--group", "lint"]):
            assert errors(Report(sw, "uv.lock", *choice)) == ["error missing-name client"]
        assert "absent" in sw("check", "uv.lock", "--extra", "absent", status=2).stderr

    def test_a_direct_dependency_is_a_root_though_another_needs_it(self, sw, index, wheels):
        index.add(pure(wheels, "top", "1", "", ["client"]))
        uv_lock(sw, "top")
        assert Report(sw, "uv.lock").verdict == "ok"
        uv_lock(sw, "top", "client")
        assert errors(Report(sw, "uv.lock")) == ["error missing-name client"]

    def test_every_target_of_the_locks_own_project_is_checked(self, sw, index, wheels):
        index.add(extension(wheels, "ops", gpu_module("_core", fatbin("sm_90"))))
        uv_lock(sw, "ops", more=TWO_TARGETS)
        sw.write(".python-version", f"3.{sys.version_info.minor}")
        report = Report(sw, sw.project / "uv.lock", cwd=sw.project.parent).json
        verdicts = {each["name"]: each["verdict"] for each in report["targets"]}
        assert verdicts == {"old": "fails", "new": "ok"}
        assert Report(sw, "uv.lock", "--target", "new").verdict == "ok"

    def test_the_python_is_that_of_the_project(self, sw):
        uv_lock(sw, "hub")
        sw.write(".python-version", "\ufeff# ours\r\n3.9\r\n")
        assert Report(sw, "uv.lock").json["target"]["python"].startswith("3.9")
        assert errors(Report(sw, "uv.lock", "--python", "3.8")) == ["error python-abi uv.lock"]

    def test_a_member_is_read_where_it_lies(self, sw):
        sw.write("libs/core/pyproject.toml", project_text(["hub"], HATCHLING, "core"))
        sw.write("libs/core/src/core/__init__.py", "from hub import download")
        uv_lock(sw, more='[tool.uv.workspace]\nmembers = ["libs/*"]\n')
        assert Report(sw, "uv.lock").verdict == "ok"
        for choice in (["--all-packages"], ["--package", "core"]):
            assert errors(Report(sw, "uv.lock", *choice)) == ["error missing-name core"]

    def test_a_module_that_a_build_may_write_is_unknown(self, sw):
        sw.write("app/__init__.py", "from ._version import version")
        uv_lock(sw, more=HATCHLING)
        assert Report(sw, "uv.lock").verdict == "unknown"

    def test_one_that_is_out_of_date_is_named(self, sw):
        uv_lock(sw, "hub<3", "client; os_name == 'nt'")
        assert "out of date" not in sw("check", "uv.lock").stderr
        sw.write("pyproject.toml", project_text(["hub>=3"]))
        assert "lacks hub>=3" in sw("check", "uv.lock").stderr
        uv_lock(sw, "hub>=3", more='[tool.uv]\noverride-dependencies = ["hub==1"]\n')
        assert "out of date" not in sw("check", "uv.lock").stderr

    def test_it_needs_its_project(self, sw):
        uv_lock(sw, "hub")
        assert "the project's uv.lock" in sw("check", "pyproject.toml", status=2).stderr
        sw.write("uv.lock", "nonsense")
        assert "uv cannot export uv.lock" in sw("check", "uv.lock", status=2).stderr
        (sw.project / "pyproject.toml").unlink()
        assert "no pyproject.toml" in sw("check", "uv.lock", status=2).stderr


class TestSources:
    @pytest.fixture
    def pins(self, sw, index, wheels, tmp_path):
        """Publishes an sdist whose build would leave a mark, and pins it with its user."""

        def publish(code, setup=""):
            files = {
                "PKG-INFO": "Metadata-Version: 2.1\nName: old-tool\nVersion: 1\n",
                "setup.py": f"open({str(tmp_path / 'ran')!r}, 'w')\n{setup}",
                "old_tool.egg-info/top_level.txt": "oldlib\n",
                "oldlib/__init__.py": code,
            }
            with tarfile.open(sdist := tmp_path / "old_tool-1.tar.gz", "w:gz") as archive:
                archive.add(write_files(tmp_path / "source", files), "old_tool-1")
            index.add(sdist, pure(wheels, "user", "1", "import oldlib", ["old-tool"]))
            return sw.write("requirements.txt", "user==1\nold-tool==1\n")

        yield publish
        assert not (tmp_path / "ran").exists()

    def test_pure_python_is_read(self, sw, pins):
        report = Report(sw, pins(""))
        assert (report.verdict, report.summary) == ("ok", ["note unchecked old-tool"])

    def test_its_errors_are_found(self, sw, pins):
        assert errors(Report(sw, pins("import absent"))) == ["error missing-module old-tool"]

    def test_what_is_compiled_is_unknown(self, sw, pins):
        file = pins("from . import _speedups", "setup(ext_modules=[])")
        report = Report(sw, file)
        assert (report.verdict, report.summary) == ("unknown", ["warning unchecked old-tool"])
        assert Report(sw, file, "--allow", "unchecked:old-tool").verdict == "ok"


@pytest.mark.usefixtures("hub")
class TestPinnedRequirements:
    def test_it_is_read_however_it_was_saved(self, sw):
        text = "\ufeffClient == 1  # ours\r\nhub==4\r\nwinonly==1 ; os_name == 'nt'\r\n"
        report = Report(sw, sw.write("requirements.txt", text))
        assert errors(report) == ["error missing-name client"]
        assert [each["requirement"] for each in report.json["constraints"]] == ["hub<3"]

    def test_what_it_lacks_is_added_as_pip_would(self, sw):
        sw.write("requirements.txt", "client==1\n")
        assert "checked with hub 4" in sw("check", "requirements.txt", status=1).stderr
        assert errors(Report(sw, "requirements.txt", "--no-deps")) == [
            "error missing-module client"
        ]

    @pytest.mark.parametrize(
        ("text", "status", "complaint"),
        [
            ("", 2, "lists no packages"),
            ("hub>=1", 2, "not pinned"),
            ("hub==1\nhub==2", 2, "both hub 1 and hub 2"),
            ("hub==9", 1, "no index has hub==9"),
            (f"hub==1 --hash=sha256:{'0' * 64}", 1, "listed hashes"),
        ],
    )
    def test_what_is_no_lock_is_refused(self, sw, text, status, complaint):
        assert complaint in sw("check", sw.write("pins.txt", text), status=status).stderr


class TestTheAdvice:
    def paste(self, sw, *target) -> str:
        output = sw("check", "uv.lock", *target, status=1).stdout
        table = output[output.index("[tool.uv]") :]
        with (sw.project / "pyproject.toml").open("a") as file:
            file.write(table)
        sw.tool("uv", "lock")
        return " ".join(tomllib.loads(table)["tool"]["uv"]["constraint-dependencies"])

    @pytest.mark.usefixtures("hub")
    def test_gives_an_environment_that_imports(self, sw):
        uv_lock(sw, "client")
        assert self.paste(sw) == "hub<3"
        sw.tool("uv", "sync", "--python", sys.executable)
        assert sw.python("import client; print(client.download)") == "1"
        sw("check", "uv.lock")
        sw("check", ".venv")

    @pytest.mark.usefixtures("hub")
    @pytest.mark.parametrize(
        ("before", "after"),
        [
            ("[tool.uv.sources]\n", ""),
            ("[tool.uv]\npackage = false\n", ""),
            ('[tool.uv]\nconstraint-dependencies = [\n"client<9",\n', "]\n"),
        ],
    )
    def test_fits_what_the_project_has(self, sw, before, after):
        uv_lock(sw, "client", more=before + after)
        text = sw("check", "uv.lock", status=1).stdout.split("lock again:\n")[1]
        uv_lock(sw, "client", more=before + text + after)
        sw("check", "uv.lock")

    @pytest.mark.parametrize(("older", "failing"), [(["sm_80", "sm_90"], []), (["sm_80"], ["new"])])
    def test_is_tried_on_a_target_that_passed(self, sw, index, wheels, older, failing):
        index.add(extension(wheels, "ops", gpu_module("_core", fatbin(*older))))
        index.add(extension(wheels, "ops", gpu_module("_core", fatbin("sm_90")), "2"))
        uv_lock(sw, "ops", more=TWO_TARGETS)
        report = Report(sw, "uv.lock", "--python", sys.executable).json
        assert [each["requirement"] for each in report["constraints"]] == ["ops<2"]
        assert [line.split(",")[0].removeprefix("on ") for line in report["unsolved"]] == failing

    def test_moves_a_framework_without_a_download(self, sw, index, wheels):
        publish_torch(index, wheels)
        uv_lock(sw, "torchvision")
        served = index.bytes_served(".whl")
        assert self.paste(sw, *T4) == "torch<2.11.0"
        assert index.bytes_served(".whl") == served
        assert Report(sw, "uv.lock", "--quick", *T4).verdict == "unknown"

    @pytest.mark.usefixtures("hub")
    def test_names_a_requirement_that_has_to_give_way(self, sw):
        uv_lock(sw, "client==1", "hub>=4")
        (entry,) = Report(sw, "uv.lock").json["constraints"]
        assert (entry["requirement"], entry["replaces"]) == ("hub<3", "hub>=4")

    @pytest.mark.usefixtures("hub")
    def test_goes_into_the_manifest_of_our_own_lock(self, sw):
        manifest = sw.write("stackwright.toml", 'requires = ["client"]\n')
        sw("lock")
        output = sw("check", "pylock.toml", status=1).stdout
        manifest.write_text(output[output.index("constraints = [") :] + manifest.read_text())
        sw("lock")
        sw("check", "pylock.toml")

    def test_adds_what_is_undeclared(self, sw, index, wheels):
        index.add(pure(wheels, "old", "1", "import yaml"))
        index.add(make_wheel(wheels, "pyyaml", "6", files={"yaml/__init__.py": ""}))
        uv_lock(sw, "old")
        assert "uv add --frozen pyyaml" in sw("check", "uv.lock", status=1).stdout
