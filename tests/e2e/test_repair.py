"""`install` and `sync` turn findings into constraints. The real import confirms each result."""

import shutil
from pathlib import Path

import pytest
from support.fatbins import fatbin
from support.native import MODULE_SUFFIX, calling, defining, embedding, gpu_module, library, module
from support.program import snapshot
from support.stacks import NATIVE
from support.wheels import make_project, make_wheel, noise

A100 = ["--gpu", "A100", "--driver", "580"]


@pytest.fixture
def publish(index, wheels):
    """Publishes a package of one module. A release's day is its number, unless one is given."""
    index.json = True

    def release(name, version, code="", requires=(), *, day=None, more=None, **options):
        files = {f"{name}/__init__.py": f"__version__ = '{version}'\n{code}"} | (more or {})
        tag = NATIVE if any(path.endswith(".so") for path in files) else "py3-none-any"
        wheel = make_wheel(wheels, name, str(version), requires, files, tag)
        index.add(wheel, day=day or int(version), **options)

    return release


@pytest.fixture
def hub(publish):
    """`app` 1 came out on day 4, and needs a name that releases 3 to 11 of `hub` have."""
    for version in range(1, 25):
        publish("hub", version, "download = 1" if 3 <= version <= 11 else "")
    publish("app", 1, "from hub import download", ["hub"], day=4)


def learned(result) -> list[str]:
    return [each["requirement"] for each in result.json["repair"]["learned"]]


def imports(sw, name: str, venv=None) -> bool:
    return sw.python(f"import {name}; print('imported')", venv) == "imported"


@pytest.mark.usefixtures("hub")
class TestAProviderThatIsTooNew:
    def test_goes_back_to_the_newest_release_that_works(self, sw):
        result = sw("install", "app==1", "--json")
        assert sw.installed() == {"app": "1", "hub": "11"} and imports(sw, "app")
        line = "app 1 needs hub.download, which hub 12 does not have: using hub 11 (hub<12)"
        assert result.stderr.count(line) == 1
        assert result.json["repair"]["solves"] == 2 and result.json["repair"]["probes"] <= 8
        assert result.json["repair"]["learned"][0]["failed"] == "app==1"

    def test_is_found_on_an_index_with_no_dates_or_ranges(self, sw, index):
        index.json = index.ranges = index.metadata = False
        sw("install", "app==1")
        assert sw.installed() == {"app": "1", "hub": "11"}

    def test_never_goes_to_a_yanked_release(self, sw, publish):
        publish("hub", 11, "download = 1", yanked=True)
        sw("install", "app==1")
        assert sw.installed()["hub"] == "10"

    def test_stays_within_the_users_constraints(self, sw):
        sw.write("limits.txt", "hub!=11")
        sw("install", "app==1", "-c", "limits.txt")
        assert sw.installed()["hub"] == "10"

    def test_moves_before_a_requested_package_does(self, sw, publish):
        publish("app", "0.5", "import hub", ["hub"], day=1)
        sw("install", "app")
        assert sw.installed() == {"app": "1", "hub": "11"}

    def test_leaves_the_requested_package_to_move_if_it_is_pinned(self, sw, publish):
        publish("app", "0.5", "import hub", ["hub"], day=1)
        assert learned(sw("install", "app", "hub==20", "--json")) == ["app<1"]
        assert sw.installed() == {"app": "0.5", "hub": "20"}

    def test_takes_along_the_packages_that_need_a_newer_one(self, sw, publish):
        for version in range(1, 25):
            publish("tool", version, "import hub", [f"hub>={version}"])
        sw("install", "app==1", "tool")
        assert sw.installed() == {"app": "1", "hub": "11", "tool": "11"}

    def test_is_not_repaired_where_no_import_reaches_it(self, sw, publish):
        sw("install", "app==1", "--env", "first")
        publish("lazy", 1, "def run():\n    import app", ["app"])
        result = sw("install", "lazy", "--json")
        assert sw.installed()["hub"] == "24"
        assert result.json["repair"]["solves"] == 1 and learned(result) == []

    def test_is_refused_with_the_nearest_versions_if_both_are_pinned(self, sw, publish):
        publish("app", 2, "import hub", ["hub"], day=13)
        publish("app", 3, "import hub", ["hub"], day=23)
        sw("install", "hub==20")
        before = snapshot(sw.venv / "lib")
        refused = sw("install", "app==1", "hub==20", status=1).stderr
        assert "app==2, or hub==11" in refused and "[missing-name]" in refused
        assert snapshot(sw.venv / "lib") == before

    def test_does_not_undo_the_pin_of_an_earlier_command(self, sw):
        sw("install", "hub==20")
        assert "hub==11" in sw("install", "app==1", status=1).stderr
        assert sw.installed() == {"hub": "20"}


@pytest.mark.usefixtures("hub")
class TestWhatWasLearned:
    def test_is_in_the_lock_which_pip_and_uv_install(self, sw):
        sw.write("stackwright.toml", 'requires = ["app==1"]')
        sw("sync")
        [entry] = sw.read_lock()["tool"]["stackwright"]["learned"]
        assert (entry["requirement"], entry["code"]) == ("hub<12", "missing-name")
        assert "Wrote" not in sw("sync").stderr
        sw.tool("uv", "venv", "by-uv")
        sw.tool("uv", "pip", "install", "-r", "pylock.toml", "--python", "by-uv")
        assert imports(sw, "app", sw.project / "by-uv")

    def test_outlasts_an_upgrade_and_the_cache(self, sw, tmp_path):
        sw.write("stackwright.toml", 'requires = ["app==1"]')
        sw("sync")
        sw("lock", "--upgrade", env={"STACKWRIGHT_CACHE_DIR": str(tmp_path / "empty")})
        assert sw.locked() == {"app": "1", "hub": "11"}

    def test_is_used_by_lock_in_another_project(self, sw, index):
        sw("install", "app==1", "--env", "first")
        sw.write("stackwright.toml", 'requires = ["app==1"]')
        assert "using hub 11" in sw("lock").stderr
        assert sw.locked() == {"app": "1", "hub": "11"}

    @pytest.mark.parametrize("requires", [["hub"], ["hub>=20"]])
    def test_lapses_when_the_package_that_needed_it_moves(self, sw, publish, requires):
        sw.write("stackwright.toml", 'requires = ["app"]')
        sw("sync")
        publish("app", 2, "import hub", requires, day=30)
        sw("sync", "--upgrade")
        assert sw.installed() == {"app": "2", "hub": "24"}
        assert "learned" not in sw.read_lock()["tool"]["stackwright"]

    def test_holds_for_the_next_install(self, sw, publish):
        sw("install", "app==1")
        publish("tool", 1, "import hub", ["hub"])
        publish("tool", 2, "import hub", ["hub>=20"])
        assert sw("install", "tool", "--json").json["repair"]["solves"] == 1
        assert sw.installed() == {"app": "1", "hub": "11", "tool": "1"}

    def test_shows_in_why_and_prints_as_constraints(self, sw):
        sw("install", "app==1")
        assert "hub<12: app 1 needs hub.download" in sw("why", "hub").stdout
        sw.write("constraints.txt", sw("why", "--constraints").stdout)
        sw.tool("uv", "venv", "by-uv")
        sw.tool("uv", "pip", "install", "app==1", "-c", "constraints.txt", "--python", "by-uv")
        assert imports(sw, "app", sw.project / "by-uv")


@pytest.mark.parametrize(
    ("use", "old", "new"),
    [
        ("import hub.ops", {"hub/ops.py": ""}, {}),
        ("import hub.api\nhub.api.LIMIT", {"hub/api.py": "LIMIT = 1"}, {"hub/api.py": ""}),
        (
            "from hub.api import get\nget(token=1)",
            {"hub/api.py": "def get(token): pass"},
            {"hub/api.py": "def get(): pass"},
        ),
        ("import hub\nif int(hub.__version__) > 4:\n    raise RuntimeError('too new')", {}, {}),
    ],
    ids=["module", "attribute", "signature", "version guard"],
)
def test_every_kind_of_failure_in_python_code_is_bisected(sw, publish, use, old, new):
    for version in range(1, 9):
        publish("hub", version, more=old if version <= 4 else new)
    publish("app", 1, use, ["hub"], day=2)
    assert learned(sw("install", "app==1", "--json")) == ["hub<5"]
    assert imports(sw, "app")


def test_a_provider_that_is_too_old_goes_forward(sw, publish):
    for version in range(1, 4):
        publish("hub", version)
    sw("install", "hub")
    for version in range(4, 12):
        publish("hub", version, "download = 1" if 6 <= version <= 9 else "")
    publish("app", 1, "from hub import download", ["hub"], day=7)
    assert learned(sw("install", "app==1", "--json")) == ["hub<10", "hub>=6"]
    assert sw.installed() == {"app": "1", "hub": "9"}


def test_failures_that_hide_one_another_take_one_more_solve_in_all(sw, publish):
    for name in ("first", "second", "third"):
        for version in range(1, 5):
            publish(name, version, "old = 1" if version <= 2 else "")
    publish("six", 1)
    code = "from first import old\nimport six\nfrom second import old\nfrom third import old"
    publish("app", 1, code, ["first", "second", "third"])
    result = sw("install", "app==1", "--json")
    assert learned(result) == ["first<3", "second<3", "six", "third<3"]
    assert result.json["repair"]["solves"] == 2 and imports(sw, "app")


def test_an_older_release_is_probed_beside_the_releases_that_it_needs(sw, publish):
    for version in range(1, 7):
        publish("base", version)
        guard = f"import base\nassert base.__version__ == '{version}'\n"
        publish("hub", version, guard + ("old = 1" if version <= 2 else ""), [f"base=={version}"])
    publish("app", 1, "from hub import old", ["hub"])
    result = sw("install", "app==1", "--json")
    assert learned(result) == ["hub<3"] and result.json["repair"]["solves"] == 2


def test_what_an_older_neighbour_brings_is_probed_in_a_release_that_fits(sw, publish):
    for version in range(1, 7):
        publish("hub", version, "old = 1" if version <= 3 else "")
        publish("helper", version, requires=[f"hub>={version}"])
        publish("tool", version, requires=[f"hub>={version}"] + ["helper"] * (version < 6))
    publish("app", 1, "from hub import old", ["hub", "tool"])
    result = sw("install", "app==1", "--json", "--verbose")
    assert learned(result) == ["hub<4"] and imports(sw, "app")
    assert "Tried helper 3, hub 3, tool 3: no error" in result.stderr


def test_a_module_that_has_left_a_namespace_is_found_beside_pre_releases(sw, publish):
    for version in range(1, 7):
        modules = ["trace"] + ["events"] * (version <= 3)
        publish("api", version, more={f"space/{name}/__init__.py": "" for name in modules})
        needs = [f"api=={version}"] + ["split-off"] * (version == 6)
        publish("plugin", f"0.{version}b0", requires=needs, day=version)
    publish("split_off", 6, requires=["api==6"])
    publish("app", 1, "import space.events", ["api", "plugin>=0.1b0"], day=2)
    result = sw("install", "app==1", "--json")
    assert learned(result) == ["api<4"] and imports(sw, "app")
    assert sw.installed() == {"app": "1", "api": "3", "plugin": "0.3b0"}


def test_a_release_that_fails_earlier_is_no_cure_for_an_absent_module(sw, publish):
    publish("base", 1, "old = 1")
    publish("base", 2)
    publish("frames", 1, "from base import old", ["base"])
    publish("frames", 2, requires=["base"])
    publish("app", 1, "import frames\nimport absent", ["frames"])
    result = sw("install", "app==1", "--json")
    assert learned(result) == [] and "needs absent" in result.stderr
    assert sw.installed() == {"app": "1", "base": "2", "frames": "2"}


def test_a_cause_that_the_finding_does_not_name_is_cured_by_the_requests_date(sw, publish):
    publish("hub", 1)
    publish("mid", 1, "import glue", ["glue"])
    for version in range(1, 7):
        publish("glue", version, "import hub\nhub.old = 1" if version <= 3 else "", ["hub"])
    publish("app", 1, "import mid\nfrom hub import old", ["mid", "hub"], day=2)
    result = sw("install", "app==1", "--json")
    assert learned(result) == ["glue<3"] and result.json["repair"]["solves"] == 2
    assert imports(sw, "app")


def test_a_probe_of_python_code_reads_little_of_a_large_wheel(sw, index, publish):
    size = 6 << 20
    for version in range(1, 7):
        code = "download = 1" if version <= 2 else ""
        publish("hub", version, code, more={"hub/weights.bin": noise(size)})
    publish("app", 1, "from hub import download", ["hub"])
    sw("install", "app==1")
    assert sw.installed()["hub"] == "2"
    assert 0 < index.bytes_served("hub-3-py3-none-any.whl") < size / 2


class TestWhatIsNotDeclared:
    @pytest.fixture
    def setuptools(self, publish):
        publish("setuptools", 81, more={"pkg_resources/__init__.py": ""})
        publish("setuptools", 82)
        publish("app", 1, "import pkg_resources")

    @pytest.mark.usefixtures("setuptools")
    def test_is_added_if_the_catalog_knows_its_provider(self, sw, publish):
        sw.write("stackwright.toml", 'requires = ["app"]')
        assert "adding setuptools 81 (setuptools<82)" in sw("sync").stderr
        assert imports(sw, "app") and sw.read_lock()["tool"]["stackwright"]["requests"] == ["app"]

        publish("app", 2)
        sw("sync", "--upgrade")
        assert sw.installed() == {"app": "2"}

    def test_is_the_alternative_whose_provider_is_known(self, sw, publish):
        publish("toml", 1)
        publish("app", 1, "try: import stranger\nexcept ImportError: import toml")
        sw("install", "app")
        assert sw.installed() == {"app": "1", "toml": "1"} and imports(sw, "app")

    def test_is_never_guessed_from_a_modules_name(self, sw, index, publish):
        publish("stranger", 1)
        publish("app", 1, "import stranger")
        assert "warning: [missing-module]" in sw("install", "app").stderr
        assert sw.installed() == {"app": "1"} and index.requests_for("/stranger/") == []

    @pytest.mark.parametrize(
        ("requires", "request_"),
        [(["hub"], "app"), (["mid"], "app"), ([], "suite")],
        ids=["its own", "an indirect one", "one of the request's"],
    )
    def test_comes_with_the_release_of_a_dependency_that_used_to_bring_it(
        self, sw, publish, requires, request_
    ):
        publish("transport", 1)
        publish("mid", 1, requires=["hub"])
        publish("suite", 1, "import app", ["app", "hub"])
        for version in range(1, 6):
            publish("hub", version, requires=["transport"] if version <= 3 else [])
        publish("app", 1, "import transport", requires, day=2)
        assert learned(sw("install", request_, "--json")) == ["hub<4"]
        assert imports(sw, request_)


def extension(name: str, core: bytes) -> dict:
    return {"code": "from . import _core", "more": {f"{name}/_core{MODULE_SUFFIX}": core}}


def test_a_missing_symbol_is_bisected(sw, publish):
    old, new = (library(defining(name), "libcore.so") for name in ("solve", "renamed"))
    for version in range(1, 13):
        publish("core", version, more={"core/libcore.so": old if version <= 5 else new})
    user = module("_core", calling("solve"), [old], runpath="$ORIGIN/../core")
    publish("user", 1, requires=["core"], day=3, **extension("user", user))
    result = sw("install", "user==1", "--json")
    assert learned(result) == ["core<6"] and result.json["repair"]["solves"] == 2
    assert imports(sw, "user")


def test_no_large_wheel_is_downloaded_to_better_a_release_that_works(sw, index, publish):
    old, new = (library(defining(name), "libcore.so") for name in ("solve", "renamed"))
    publish("core", 1, more={"core/libcore.so": old})
    publish("core", 2, more={"core/libcore.so": new, "core/data.bin": noise(51_000_000)})
    publish("core", 3, more={"core/libcore.so": new})
    user = module("_core", calling("solve"), [old], runpath="$ORIGIN/../core")
    publish("user", 1, requires=["core"], **extension("user", user))
    result = sw("install", "user==1", "--json")
    assert learned(result) == ["core<2"] and result.json["repair"]["discarded_large_wheels"] == 0
    assert index.requests_for(f"core-2-{NATIVE}.whl") == []


@pytest.mark.parametrize(("size", "is_tried"), [(1000, True), (51_000_000, False)])
def test_a_large_extension_that_predates_its_framework_is_not_tried_in_older_builds(
    sw, index, publish, size, is_tried
):
    old, new = (library(defining(name), "libcore.so") for name in ("solve", "renamed"))
    publish("core", 9, more={"core/libcore.so": new})
    user = extension("user", module("_core", calling("solve"), [old], runpath="$ORIGIN/../core"))
    publish("user", 1, user["code"], ["core"], more=user["more"] | {"user/data.bin": noise(size)})
    publish("user", 2, requires=["core"], **user)
    assert "missing-symbol" in sw("install", "user", "core==9", status=1).stderr
    assert bool(index.requests_for(f"user-1-{NATIVE}.whl")) == is_tried


@pytest.mark.parametrize("installer", ["stackwright", "uv"])
def test_a_wheel_that_ships_a_module_for_another_python_gives_way(sw, publish, installer):
    publish("app", 1, **extension("app", module("_core")))
    publish("app", 2, "from . import _core", more={"app/_core.cpython-32-x.so": module("_core")})
    if installer == "uv":
        sw.tool("uv", "venv", sw.venv)
        sw.tool("uv", "pip", "install", "--python", sw.venv / "bin/python", "app")
        sw("check", "--fix")
    else:
        sw("install", "app")
    assert sw.installed() == {"app": "1"} and imports(sw, "app")


def test_a_gpu_that_was_dropped_long_ago_takes_few_downloads(sw, index, publish):
    both, newer = (gpu_module("_core", fatbin(*each)) for each in (["sm_80", "sm_90"], ["sm_90"]))
    for version in range(1, 21):
        publish("kernels", version, **extension("kernels", both if version <= 8 else newer))
    assert learned(sw("install", "kernels", *A100, "--json")) == ["kernels<9"]
    assert len({each.path for each in index.requests_for(".whl")}) <= 10


class TestAnExtensionForNumpy1:
    @pytest.fixture(params=["error", "warning"])
    def severity(self, request, publish):
        marks = '"_ARRAY_API", "numpy.core._multiarray_umath"'
        core = {f"app/_core{MODULE_SUFFIX}": module("_core", f"const char* m[] = {{{marks}}};")}
        guarded = "try:\n    from . import _core\nexcept ImportError:\n    pass"
        code = "from . import _core" if request.param == "error" else guarded
        publish("app", 1, code, ["numpy", "scipy"], more=core)
        for version in (1, 2):
            publish("numpy", version)
            publish("scipy", version, requires=[f"numpy>={version}"])
        return request.param

    @pytest.mark.usefixtures("severity")
    def test_gets_it_and_the_packages_that_go_with_it(self, sw):
        assert learned(sw("install", "app==1", "--json")) == ["numpy<2"]
        assert sw.installed() == {"app": "1", "numpy": "1", "scipy": "1"}

    def test_blocks_beside_a_pinned_numpy_2_only_if_the_import_fails(self, sw, severity):
        result = sw("install", "app==1", "numpy==2", status=int(severity == "error"))
        assert "[numpy-abi]" in result.stderr
        assert ("numpy==1" in result.stderr) == (severity == "error")


@pytest.fixture
def kernels_for_cuda_12(index, wheels, publish):
    """The newest torch is for CUDA 13, and gets its runtime through an extra, as the real one."""
    runtimes = {}
    needs = {12: "nvidia-cuda-runtime-cu12==12.8.90", 13: "cuda-toolkit[cudart]==13.0.2"}
    for major, name, torch in (
        (12, "nvidia-cuda-runtime-cu12", "2.10.0"),
        (13, "nvidia-cuda-runtime", "2.11.0"),
    ):
        soname = f"libcudart.so.{major}"
        runtimes[major] = library(defining("launch"), soname)
        files = {f"nvidia/cu{major}/lib/{soname}": runtimes[major]}
        version = {12: "12.8.90", 13: "13.0.96"}[major]
        index.add(make_wheel(wheels, name, version, files=files, tag=NATIVE))
        code = {
            "torch/__init__.py": "",
            "torch/lib/libtorch_cuda.so": library(
                embedding(fatbin("sm_80")) + calling("launch"),
                "libtorch_cuda.so",
                [runtimes[major]],
                rpath=f"$ORIGIN/../../nvidia/cu{major}/lib",
            ),
        }
        index.add(make_wheel(wheels, "torch", torch, [needs[major]], code, NATIVE))
    runtime = "nvidia-cuda-runtime==13.0.96; extra == 'cudart'"
    index.add(make_wheel(wheels, "cuda-toolkit", "13.0.2", [runtime], {}))
    core = module("_core", calling("launch"), [runtimes[12]], rpath="$ORIGIN/../nvidia/cu12/lib")
    for version in (1, 2):
        publish("kernels", version, **extension("kernels", core))


def test_fix_changes_the_cuda_major_in_an_environment_of_uv(sw, kernels_for_cuda_12):
    sw.tool("uv", "venv")
    sw.tool("uv", "pip", "install", "torch", "kernels")

    sw("check", "--fix", *A100, "--no-vendor-indexes")

    assert sw.installed() == {
        "kernels": "2",
        "nvidia-cuda-runtime-cu12": "12.8.90",
        "torch": "2.10.0",
    }


def test_the_cuda_major_changes_before_a_requested_package_does(sw, kernels_for_cuda_12):
    sw.write("stackwright.toml", 'requires = ["torch", "kernels"]')
    assert "(torch for CUDA 12)" in sw("sync", *A100, "--no-vendor-indexes").stderr
    assert (sw.installed()["torch"], sw.installed()["kernels"]) == ("2.10.0", "2")
    sw("sync", "--locked", *A100, "--no-vendor-indexes")


class TestALibraryThatIsOutOfSight:
    @pytest.fixture(autouse=True)
    def packages(self, publish):
        """`engine` links to NVIDIA's BLAS, and neither requires its wheel nor looks there."""
        blas = library(defining("gemm"), "libcublas.so.12")
        publish("nvidia_cublas_cu12", 12, more={"nvidia/cublas/lib/libcublas.so.12": blas})
        publish("engine", 1, **extension("engine", module("_core", calling("gemm"), [blas])))

    def test_is_added_and_made_findable(self, sw):
        result = sw("install", "engine", *A100, "--json")
        assert learned(result) == ["nvidia-cublas-cu12"]
        assert "nvidia/cublas/lib of site-packages on LD_LIBRARY_PATH" in result.stderr
        assert imports(sw, "engine")
        assert sw.python("import sys; print('ctypes' in sys.modules)") == "False"
        sw("check")

    def test_is_made_findable_for_a_lock_that_is_given(self, sw):
        sw.write("stackwright.toml", 'requires = ["engine"]')
        sw("sync", *A100)
        sw("sync", "pylock.toml", "--env", "second")
        assert imports(sw, "engine", sw.project / "second")

    def test_leaves_nothing_behind_when_the_package_goes(self, sw, publish):
        sw("install", "engine", *A100)
        publish("engine", 2)
        sw("install", "engine==2")
        assert list(sw.venv.glob("lib/*/site-packages/stackwright*")) == []


@pytest.mark.parametrize("oldest", ["", "old = 1"], ids=["no wheel works", "an older wheel works"])
def test_a_provider_goes_to_the_sdist_of_its_users_date(sw, index, publish, tmp_path, oldest):
    publish("hub", 1, oldest)
    tree = make_project(tmp_path / "hub-2", "hub", "2", files={"hub/__init__.py": "old = 1"})
    index.add(Path(shutil.make_archive(str(tree), "gztar", tmp_path, tree.name)), day=2)
    publish("hub", 3)
    publish("app", 1, "from hub import old", ["hub"], day=2)
    sw("install", "app==1")
    assert sw.installed()["hub"] == "2" and imports(sw, "app")


@pytest.mark.parametrize("states_metadata", [False, True])
def test_an_old_sdist_gets_the_build_requirements_of_its_time(
    sw, index, publish, tmp_path, states_metadata
):
    for version in range(1, 5):
        publish("tool", version, "helper = 1" if version <= 2 else "")
    tree = make_project(tmp_path / "legacy-1", "legacy", "1", build_requires=["tool"])
    (tree / "backend.py").write_text(
        "from tool import helper\n" + (tree / "backend.py").read_text()
    )
    settings = (tree / "pyproject.toml").read_text()
    if not states_metadata:
        (tree / "pyproject.toml").write_text(settings[: settings.index("[project]")])
    sdist = shutil.make_archive(str(tree), "gztar", tmp_path, tree.name)
    index.add(Path(sdist), day=2)

    sw.write("stackwright.toml", 'requires = ["legacy"]')
    assert "tool<3" in sw("sync").stderr
    assert imports(sw, "legacy")
    assert sw.read_lock()["tool"]["stackwright"]["builds"][0]["build-requires"] == ["tool==2"]
    sw("lock", "--upgrade")
    assert sw.read_lock()["tool"]["stackwright"]["builds"][0]["build-requires"] == ["tool==2"]


def test_what_only_the_newer_release_needs_does_not_rule_out_an_older_one(sw, publish):
    publish("core", 1)
    publish("core", 2)
    publish("part", 1, requires=["core>=2"])
    publish("graph", 1, requires=["part"])
    publish("graph", 2, requires=["part", "core>=2"])
    publish("chain", 1, "old = 1", ["core<2"])
    publish("chain", 2, requires=["core>=2", "graph"])
    sw.write("main.py", "from chain import old")
    sw("install", "chain", "--import", "main.py")
    assert sw.installed() == {"chain": "1", "core": "1"}
