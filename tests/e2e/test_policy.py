"""What blocks, and how `--allow` and a package's own `gpus` hold in every command alike."""

import os
import pty
import re
import shlex

import pytest
from support import images
from support.building import package, write_library, write_manifest
from support.fatbins import fatbin
from support.images import build_dockerfile, python_layer, write_layout
from support.native import (
    MODULE_SUFFIX,
    Report,
    Venv,
    calling,
    defining,
    gpu_module,
    library,
    module,
)
from support.stacks import NATIVE
from support.wheels import make_wheel

A100 = ["--gpu", "A100", "--driver", "580"]
FLEET = '[targets.fleet]\ngpus = ["A100", "H100"]\ndriver = "580"'
ALLOW = ["--allow", "gpu-arch:kernels"]


@pytest.fixture
def publish(index, wheels):
    def extension(name: str, core: bytes, version: str = "1", more=None) -> None:
        files = {f"{name}/__init__.py": "from . import _core", f"{name}/_core{MODULE_SUFFIX}": core}
        index.add(make_wheel(wheels, name, version, (), files | (more or {}), NATIVE))

    return extension


@pytest.fixture
def kernels(publish):
    """It runs on an H100, and not on an A100."""
    publish("kernels", gpu_module("_core", fatbin("sm_90")), "2")


@pytest.fixture
def base(tmp_path):
    return write_layout(tmp_path / "base", python_layer())


@pytest.fixture
def elsewhere(tmp_path):
    """A working directory with no manifest."""
    (tmp_path / "elsewhere").mkdir()
    return tmp_path / "elsewhere"


def require(sw, *lines: str, name: str = "kernels") -> None:
    write_manifest(sw, f'python = "{images.VERSION}"', f'requires = ["{name}"]', *lines)


def offered_waivers(stderr: str) -> list[str]:
    return shlex.split(re.search(r"add (--allow .*)", stderr)[1])


def build_exported_dockerfile(sw, base, tmp_path, *arguments: str) -> None:
    sw("export", "dockerfile", "--base", "localhost/base", *arguments)
    assert "stackwright check /opt/venv" in (sw.project / "Dockerfile").read_text()
    build_dockerfile(tmp_path / "buildah", sw.project, base)


@pytest.mark.usefixtures("kernels")
class TestAllow:
    def test_a_refusal_prints_what_waives_it(self, sw):
        refused = sw("install", "kernels", *A100, "--json", status=1)
        assert [each["code"] for each in refused.json["findings"]] == ["gpu-arch"]
        assert offered_waivers(refused.stderr) == ALLOW

        # The refusal was remembered, which must not outrank the waiver.
        assert "allowed [gpu-arch]" in sw("install", "kernels", *A100, *ALLOW).stderr
        assert sw.installed() == {"kernels": "2"}

    def test_check_fails_without_it_and_passes_with_it(self, sw):
        sw("install", "kernels", *A100, *ALLOW)
        assert not Report(sw).only("gpu-arch")["allowed"]
        assert Report(sw, "--allow", "gpu-arch:Kernels").only("gpu-arch", "warning")["allowed"]
        assert "allowed [gpu-arch] kernels 2 has no code" in sw("check", *ALLOW).stdout

    @pytest.mark.parametrize("other", ["driver:kernels", "gpu-arch:other"])
    def test_waives_nothing_else(self, sw, other):
        sw("install", "kernels", *A100, "--allow", other, status=1)

    def test_keeps_the_release_that_would_be_passed_over(self, sw, publish):
        publish("kernels", gpu_module("_core", fatbin("sm_80")), "1")
        sw("install", "kernels", *A100)
        assert sw.installed() == {"kernels": "1"}
        sw("install", "kernels", "--upgrade", *A100, *ALLOW)
        assert sw.installed() == {"kernels": "2"}

    def test_in_a_manifest_holds_for_sync_check_and_matrix(self, sw):
        require(sw, 'allow = ["gpu-arch:kernels"]', FLEET, '[tasks.hello]\ncommand = ["true"]')
        sw("sync")
        sw("check")
        sw("matrix", "run", "hello")

    def test_holds_for_an_image(self, sw, base):
        require(sw, FLEET)
        export = ("export", "oci", "--base", base, "-o", "image")
        sw(*export, *offered_waivers(sw(*export, status=1).stderr))
        sw("check", "image", status=1)
        sw("check", "image", *ALLOW)

    def test_travels_in_a_bundle(self, sw, elsewhere):
        require(sw, FLEET)
        export = ("export", "bundle", "-o", elsewhere / "stack.tar")
        sw(*export, *offered_waivers(sw(*export, status=1).stderr))
        assert "allowed [gpu-arch]" in sw("sync", "stack.tar", cwd=elsewhere).stderr

    def test_can_be_given_where_a_bundle_arrives(self, sw, elsewhere):
        require(sw, FLEET)
        sw("export", "bundle", "-o", elsewhere / "stack.tar", "--no-check")
        sw("sync", "stack.tar", cwd=elsewhere, status=1)
        sw("sync", "stack.tar", *ALLOW, cwd=elsewhere)

    def test_holds_in_both_stages_of_a_dockerfile(self, sw, base, tmp_path):
        require(sw, 'allow = ["gpu-arch:kernels"]', FLEET)
        build_exported_dockerfile(sw, base, tmp_path)


def test_a_build_that_was_allowed_does_not_serve_those_who_did_not_allow_it(sw):
    write_library(sw.project / "core", "absent()", driver="make", extra="int absent(void);")
    write_manifest(sw, package("core"))

    waivers = offered_waivers(sw("build", "core", status=1).stderr)
    assert waivers == ["--allow", "missing-symbol:core"]
    sw("build", "core", *waivers)
    sw("build", "core", status=1)


@pytest.mark.parametrize(
    ("waiver", "cause"),
    [
        ("gpu-ach:torch", "did you mean `gpu-arch:torch`?"),
        ("anything:torch", "missing-library, "),
        ("gpu-arch", "is not CODE:PACKAGE"),
        ("gpu-arch:*", "is not CODE:PACKAGE"),
        ("gpu-arch:a,b", "is not CODE:PACKAGE"),
    ],
)
def test_a_waiver_that_could_match_nothing_is_refused(sw, waiver, cause):
    typed = sw("install", "torch", "--allow", waiver, status=2).stderr
    assert cause in typed and "--allow" in typed
    write_manifest(sw, f'allow = ["{waiver}"]')
    written = sw("sync", status=2).stderr
    assert cause in written and "stackwright.toml" in written


@pytest.mark.usefixtures("kernels")
class TestAPackagesOwnGpus:
    OWN = '[packages.kernels]\ngpus = ["H100"]'

    def test_hold_for_check_in_any_folder(self, sw, elsewhere):
        require(sw, FLEET, self.OWN)
        sw("sync")
        assert Report(sw).findings == Report(sw, sw.venv, cwd=elsewhere).findings == []

    def test_lapse_when_the_manifest_drops_them(self, sw, elsewhere):
        require(sw, FLEET, self.OWN)
        sw("sync")
        require(sw, FLEET)
        assert "[gpu-arch]" in sw("sync").stderr
        Report(sw, sw.venv, cwd=elsewhere).only("gpu-arch")

    def test_hold_for_an_image_and_its_check(self, sw, base, elsewhere):
        require(sw, FLEET, self.OWN)
        sw("export", "oci", "--base", base, "-o", elsewhere / "image")
        assert Report(sw, "image", cwd=elsewhere).findings == []

    def test_hold_in_both_stages_of_a_dockerfile(self, sw, base, tmp_path):
        require(sw, FLEET, self.OWN)
        build_exported_dockerfile(sw, base, tmp_path)


class TestWhatCanBeAddedAfterwards:
    @pytest.fixture(autouse=True)
    def viewer(self, sw, publish):
        absent = library(defining("draw"), "libabsent.so.1")
        publish("viewer", module("_core", calling("draw"), [absent]))
        require(sw, name="viewer")

    def test_is_a_warning_in_an_environment_and_still_fails_the_check(self, sw):
        assert "warning: [missing-library]" in sw("sync").stderr
        assert sw.installed() == {"viewer": "1"}
        Report(sw).only("missing-library")
        sw("check", "--for-image", status=1)

    def test_blocks_an_image(self, sw, base):
        refused = sw("export", "oci", "--base", base, "-o", "image", status=1)
        assert offered_waivers(refused.stderr) == ["--allow", "missing-library:viewer"]


class TestAnErrorInPythonCode:
    @pytest.fixture(autouse=True)
    def broken(self, sw, index, wheels):
        """`app` imports a name that no release of `hub` has."""
        index.add(make_wheel(wheels, "hub", "1", files={"hub/__init__.py": "new_name = 1"}))
        files = {"app/__init__.py": "from . import io", "app/io.py": "\nfrom hub import old_name"}
        index.add(make_wheel(wheels, "app", "2", ["hub"], files))

    def test_is_refused_and_reads_like_a_traceback(self, sw):
        refused = sw("install", "app", "--json", status=1)
        assert not sw.venv.exists()
        assert re.search(r"app/__init__.py:1 imports .*\n *app/io.py:2 imports", refused.stderr)
        [finding] = refused.json["findings"]
        assert [frame["line"] for frame in finding["traceback"]] == [1, 2] and finding["fix"]
        sw("install", "app", *offered_waivers(refused.stderr))

    def test_does_not_stop_a_lock_that_existed(self, sw, base, elsewhere, tmp_path):
        require(sw, name="app")
        sw("sync", status=1)
        sw("lock")
        assert "warning: [missing-name]" in sw("sync").stderr
        Report(sw).only("missing-name")
        sw("export", "oci", "--base", base, "-o", "image")
        sw("export", "bundle", "-o", elsewhere / "stack.tar")
        assert "warning: [missing-name]" in sw("sync", "stack.tar", cwd=elsewhere).stderr
        build_exported_dockerfile(sw, base, tmp_path)

    def test_stops_an_export_that_makes_the_lock(self, sw, base):
        require(sw, name="app")
        for export in (["oci", "--base", base], ["bundle"]):
            (sw.project / "pylock.toml").unlink(missing_ok=True)
            assert "[missing-name]" in sw("export", *export, "-o", "out", status=1).stderr


def test_a_package_that_is_too_new_stands_for_the_libraries_that_it_brings(sw):
    source = "int getentropy(void*, unsigned long); int NAME(void) { return getentropy(0, 0); }"
    blas = library(source.replace("NAME", "gemm"), "libblas.so.1")
    core = module(
        "_core", source.replace("NAME", "seed") + calling("gemm"), [blas], rpath="$ORIGIN/../nvidia"
    )
    env = Venv(sw)
    env.add("nvidia-blas", {"nvidia/libblas.so.1": blas})
    env.add_module("app", core, requires=["nvidia-blas"])
    finding = env.check("--glibc", "2.17").only("symbol-version")
    assert finding["package"] == "app" and "libblas.so.1" in finding["message"]


class TestTheReport:
    @pytest.fixture(autouse=True)
    def with_a_note(self, sw):
        absent = library(defining("send"), "libabsent.so.1")
        plug_in = {f"app/_mpi{MODULE_SUFFIX}": module("_mpi", calling("send"), [absent])}
        Venv(sw).add_module("app", module("_core"), "def use():\n    import app._mpi", plug_in)

    def test_counts_notes_and_lists_them_only_when_asked(self, sw):
        short = sw("check").stdout
        assert "1 note" in short and "libabsent" not in short
        assert re.search(r"^note \[missing-library\].*libabsent", sw("check", "-v").stdout, re.M)

    @pytest.mark.parametrize(("no_color", "is_coloured"), [(None, True), ("1", False)])
    def test_has_colour_only_on_a_terminal(self, sw, no_color, is_coloured):
        variables = {"CI": None, "TERM": "xterm", "NO_COLOR": no_color}
        assert "\x1b" not in sw("check", "--verbose", env=variables).stdout

        ours, theirs = pty.openpty()
        with sw.start("check", "--verbose", stdout=theirs, env=variables):
            os.close(theirs)
            shown = b""
            while b"1 note" not in shown:
                shown += os.read(ours, 65536)
        os.close(ours)
        assert (b"\x1b[1;32mok\x1b[0m" in shown) == (b"\x1b" in shown) == is_coloured
