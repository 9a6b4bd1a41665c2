"""install and sync check what they stage. None of these packages is in the catalog."""

import shlex
import shutil

import pytest
from support.fatbins import fatbin
from support.native import (
    MODULE_SUFFIX,
    calling,
    defining,
    gpu_module,
    library,
    module,
)
from support.program import snapshot
from support.stacks import NATIVE
from support.wheels import make_wheel

A100 = ["--gpu", "A100", "--driver", "580"]


@pytest.fixture
def publish(index, wheels):
    def extension(name, version, core, requires=()):
        files = {f"{name}/__init__.py": "from . import _core", f"{name}/_core{MODULE_SUFFIX}": core}
        index.add(make_wheel(wheels, name, version, requires, files, NATIVE))

    return extension


@pytest.fixture
def kernels(publish):
    """The newest release has dropped the A100."""
    publish("kernels", "1", gpu_module("_core", fatbin("sm_80", "sm_90")))
    publish("kernels", "2", gpu_module("_core", fatbin("sm_90")))


@pytest.mark.usefixtures("kernels")
class TestAMisfitThatOnlyTheBinariesShow:
    def test_is_resolved_around_and_remembered(self, sw, index):
        first = sw("install", "kernels", *A100)
        assert "kernels 2 has no code for the A100 (sm_80): using kernels 1" in first.stderr
        assert sw.installed() == {"kernels": "1"}
        assert "ruled out by the check (kernels<2)" in sw("why", "kernels").stdout

        sw("cache", "prune")
        downloads = len(index.requests_for(f"kernels-2-{NATIVE}.whl"))
        sw("install", "kernels", *A100, "--env", "second")
        assert sw.installed(sw.project / "second") == {"kernels": "1"}
        assert len(index.requests_for(f"kernels-2-{NATIVE}.whl")) == downloads

    @pytest.mark.parametrize("command", [["sync"], ["export", "bundle", "-o", "stack.tar"]])
    def test_does_not_count_under_no_check(self, sw, command):
        sw("install", "kernels", *A100, "--env", "first")
        sw.write("stackwright.toml", 'requires = ["kernels"]')
        sw("lock", *A100)
        assert sw.locked() == {"kernels": "1"}
        (sw.project / "pylock.toml").unlink()
        sw(*command, *A100, "--no-check")
        assert sw.locked() == {"kernels": "2"}

    def test_counts_only_against_that_target(self, sw):
        sw("install", "kernels", *A100)
        sw("install", "kernels", "--gpu", "H100", "--env", "second")
        assert sw.installed(sw.project / "second") == {"kernels": "2"}

    def test_refuses_a_pin_and_leaves_the_environment(self, sw):
        sw("install", "kernels==1", *A100)
        before = snapshot(sw.venv / "lib")
        for _ in ("found", "remembered"):
            assert "[gpu-arch]" in sw("install", "kernels==2", status=1).stderr
        assert snapshot(sw.venv / "lib") == before
        sw("install", "kernels==2", "--no-check")
        assert sw.installed() == {"kernels": "2"}

    def test_rewrites_a_manifests_lock_but_never_one_that_is_given(self, sw):
        sw.write("stackwright.toml", 'requires = ["kernels"]')
        sw("lock", *A100)
        for arguments in (["--locked"], ["pylock.toml"]):
            assert "was not created" in sw("sync", *arguments, status=1).stderr
            assert sw.locked() == {"kernels": "2"} and not sw.venv.exists()
        sw("sync")
        assert sw.installed() == sw.locked() == {"kernels": "1"}

    def test_is_found_in_what_is_installed_when_the_target_changes(self, sw):
        sw("install", "kernels", "--gpu", "H100")
        sw("install", "kernels", *A100)
        assert sw.installed() == {"kernels": "1"}

    def test_is_mended_by_the_fix_that_check_offers(self, sw):
        sw.tool("uv", "venv")
        sw.tool("uv", "pip", "install", "kernels")
        [finding] = sw("check", "--json", *A100, status=1).json["findings"]
        sw(*shlex.split(finding["fix"], comments=True)[1:])
        assert sw.installed() == {"kernels": "1"}

    def test_is_allowed_outside_the_packages_own_part_of_the_fleet(self, sw):
        sw.write("stackwright.toml", 'requires = ["kernels"]\npackages.kernels.gpus = ["H100"]')
        sw("sync", *A100, "--gpu", "H100")
        assert sw.installed() == {"kernels": "2"}


def test_a_dependency_gives_way_when_the_package_that_needs_it_is_pinned(
    sw, index, wheels, publish
):
    releases = {"1": defining("solve"), "2": defining("renamed")}
    cores = {version: library(source, "libcore.so") for version, source in releases.items()}
    for version, core in cores.items():
        index.add(make_wheel(wheels, "core", version, files={"core/libcore.so": core}, tag=NATIVE))
    user = module("_core", calling("solve"), [cores["1"]], runpath="$ORIGIN/../core")
    publish("user", "1", user, ["core"])
    sw("install", "user==1")
    assert sw.installed() == {"user": "1", "core": "1"}
    assert sw.python("import user; print('imported')") == "imported"


def test_the_search_for_a_release_ends_after_a_few_downloads(sw, index, publish):
    core = module("_core", calling("nowhere"))
    for version in range(1, 30):
        publish("broken", str(version), core)
    assert "that were tried fail too" in sw("install", "broken", status=1).stderr
    assert len({each.path for each in index.requests_for(".whl")}) <= 7
    assert not sw.venv.exists()


def test_what_was_broken_before_does_not_hold_up_other_changes(sw, index, wheels, publish):
    publish("broken", "1", module("_core", calling("nowhere")))
    index.add(make_wheel(wheels, "other", "1"))
    sw("install", "broken", "--no-check")
    assert "warning: [missing-symbol]" in sw("install", "other").stderr
    assert sw.installed() == {"broken": "1", "other": "1"}


class TestTheImportsOfASecondEnvironment:
    @pytest.fixture
    def publish_with(self, index, wheels):
        def publish(code: str):
            parts = {f"lib/part{n}.py": "X = 1" for n in range(40)}
            imports = "".join(f"from .part{n} import X\n" for n in range(40))
            files = {
                "lib/__init__.py": f"{imports}from . import _core\n{code}",
                f"lib/_core{MODULE_SUFFIX}": module("_core"),
                "lib-1.data/scripts/tool": "#!python\n",
            }
            index.add(make_wheel(wheels, "lib", "1", files={**files, **parts}, tag=NATIVE))

        return publish

    def test_are_not_modelled_again(self, sw, publish_with):
        def stored() -> list[bytes]:
            facts = [file.read_bytes() for file in sw.cache.glob("facts-*/*")]
            return [each for each in facts if b"part39.py" in each]

        publish_with("")
        sw("install", "lib", "--env", "one/first")
        (first,) = stored()
        shutil.rmtree(sw.project / "one")
        said = sw("install", "lib", "--env", "two/second").stderr
        assert "Checked 1 native file" in said and "warning" not in said
        assert stored() == [first]

    def test_are_modelled_again_if_the_code_looks_beside_its_environment(self, sw, publish_with):
        beside = "os.path.join(os.path.dirname(sys.prefix), 'plugins')"
        publish_with(f"import os, sys\nsys.path.append({beside})\nimport plugin")
        sw.write("one/plugins/plugin.py", "")
        sw("install", "lib", "--env", "one/first")
        said = sw("install", "lib", "--env", "two/second", status=None).stderr
        assert "plugin" in said
