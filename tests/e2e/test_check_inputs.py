"""What can be checked, for which system, and files that are not as they were installed."""

import json
import os
import platform
import random
import shutil
import subprocess
import sys

import pytest
from support.native import (
    MODULE_SUFFIX,
    Report,
    Venv,
    calling,
    defining,
    for_other_processor,
    library,
    module,
    write_files,
)
from support.program import snapshot
from support.wheels import make_wheel

CORE = f"app/_core{MODULE_SUFFIX}"


@pytest.fixture
def env(sw) -> Venv:
    return Venv(sw)


def outside(**options) -> bytes:
    return library(defining("f"), "libswoutside.so.1", **options)


def needy(**options) -> bytes:
    return module("_core", calling("f"), [outside(**options)])


class TestInputs:
    def test_every_way_to_name_an_environment(self, env):
        env.add_module("app", needy())
        ways = [[], ["--env", env.root], [env.root / "bin/python"], [env.site], [env.site / CORE]]
        for arguments in ways:
            assert Report(env.sw, *arguments).summary == ["error missing-library app"], arguments

    def test_the_python_on_path(self, env):
        env.add_module("app", needy())
        path = {"PATH": f"{env.root}/bin:{os.environ['PATH']}"}
        Report(env.sw, "--system", env=path, cwd="/").only("missing-library")

    def test_a_folder_of_packages_and_an_editable_install(self, env, tmp_path):
        source = write_files(tmp_path / "src", {"app/__init__.py": "", CORE: needy()})
        Report(env.sw, source).only("missing-library")
        env.add("app", {"app.pth": f"{source}\n"})
        assert env.check().only("missing-library")["file"] == str(source / CORE)

    def test_a_plain_prefix(self, sw, tmp_path):
        tool = library("int f(void); int main() { return f(); }", links=[outside()], program=True)
        files = {"lib/libswoutside.so.1": outside(), "bin/tool": tool, "bin/script": "#!/bin/sh"}
        prefix = write_files(tmp_path / "prefix", files)
        assert Report(sw, prefix).only("missing-library")["file"] == str(prefix / "bin/tool")
        assert Report(sw, prefix, env={"LD_LIBRARY_PATH": prefix / "lib"}).findings == []

    def test_a_conda_environment_lends_its_libraries_through_its_python(self, sw, tmp_path):
        python = library(
            defining("Py_IsInitialized", "PyModuleDef_Init") + "int main() {}",
            program=True,
            rpath="$ORIGIN/../lib",
            flags=["-rdynamic"],
        )
        site = "lib/python{}.{}/site-packages".format(*sys.version_info)
        files = {
            "bin/python": python,
            "conda-meta/old-runtime-1.0-0.json": '{"files": ["lib/libswoutside.so.1"]}',
            "lib/libswoutside.so.1": outside(versions="CXX_1 { global: f; };"),
            f"{site}/{CORE}": needy(versions="CXX_2 { global: f; };"),
        }
        finding = Report(sw, write_files(tmp_path / "conda", files)).only("symbol-version")
        assert finding["fix"].startswith("conda update") and finding["involved"] == ["old-runtime"]

    def test_a_wheel(self, sw, wheels):
        wheel = make_wheel(wheels, "app", "1.0", files={}, data={f"platlib/{CORE}": needy()})
        assert Report(sw, wheel).only("missing-library")["file"] == CORE
        assert not list(sw.cache.rglob("*.so"))

    def test_a_wheel_whose_requirements_may_bring_the_library(self, env, wheels):
        core = module("_core", calling("f"), [outside()], runpath="$ORIGIN/../base")
        wheel = make_wheel(wheels, "app", "2.0", ["base"], {CORE: core})
        assert Report(env.sw, wheel).verdict == "unknown"
        env.add("base", {"base/libswoutside.so.1": outside()})
        env.add("app", {f"app/_old{MODULE_SUFFIX}": b"broken"})
        assert Report(env.sw, wheel, "--env", env.root).findings == []

    @pytest.mark.parametrize("name", ["absent", "empty", "notes.txt"])
    def test_anything_else_is_refused(self, sw, name):
        (sw.project / "empty").mkdir()
        sw.write("notes.txt", "hello")
        assert name in sw("check", name, status=2).stderr

    def test_nothing_is_run_or_written(self, env, tmp_path):
        mark = tmp_path / "ran"
        source = "int creat(const char*, int); __attribute__((constructor)) void f()"
        source += f'{{ creat("{mark}", 0600); }}'
        touch = f"import os; os.mknod({str(mark)!r})"
        env.add_module("app", module("_core", source), touch, {"app.pth": touch})
        before = snapshot(env.root)
        assert env.check().verdict == "ok"
        assert not mark.exists() and snapshot(env.root) == before

    def test_a_project_adds_to_the_catalog(self, env):
        env.add_module("app", needy())
        extra = env.sw.write("extra.toml", 'loading.packages.app.optional = ["app/_core*"]')
        env.check("--catalog", extra).only("missing-library", "note")
        extra.write_text("\nloading.packages.app.optionl = []")
        errors = env.sw("check", "--catalog", extra, status=2).stderr
        assert "extra.toml:2" in errors and "optional" in errors


class TestOtherSystems:
    def test_with_only_a_glibc_the_rest_is_unknown(self, env):
        env.add_module("app", needy())
        report = env.check("--glibc", "2.35")
        assert report.verdict == "unknown" and report.only("missing-library", "warning")
        env.sw("check", "--glibc", "2.35", "--strict", status=1)

    def test_a_copy_that_another_package_bundles_does_not_settle_it(self, env):
        env.add("other", {"other/libswoutside.so.1": outside()})
        env.add_module("app", needy())
        assert env.check("--glibc", "2.35").verdict == "unknown"

    def test_a_missing_symbol_is_still_certain(self, env):
        env.add_module("app", module("_core", calling("getpid", "nowhere"), flags=["-nostdlib"]))
        message = env.check("--glibc", "2.35").only("missing-symbol")["message"]
        assert "nowhere" in message and "getpid" not in message

    def test_another_processor(self, env):
        other = "aarch64" if platform.machine() == "x86_64" else "x86_64"
        env.add_module("app", for_other_processor(module("_core")))
        assert env.check("--arch", other).findings == []

    @pytest.mark.parametrize(
        ("there", "summary"),
        [("V_2", []), ("V_1", ["error symbol-version app"]), (None, ["error missing-library app"])],
    )
    def test_what_probe_recorded(self, env, tmp_path, there, summary):
        env.add_module("app", needy(versions="V_2 { global: f; };"))
        files = (
            {"libswoutside.so.1": outside(versions=f"{there} {{ global: f; }};")} if there else {}
        )
        folder = write_files(tmp_path / "there", files)
        recorded = env.sw("probe", env={"LD_LIBRARY_PATH": folder}).stdout
        shutil.rmtree(folder, ignore_errors=True)
        assert env.check("--target", env.sw.write("node.toml", recorded)).summary == summary

    def test_a_recorded_library_path_that_hides_an_installed_library(self, env):
        core = module("_core", calling("f"), [outside()], runpath="$ORIGIN")
        env.add_module("app", core, files={"app/libswoutside.so.1": outside()})
        target = json.loads(env.sw("probe", "--json").stdout)
        target["system"]["library-path"] = ["/opt/lib"]
        target["system"]["libraries"]["libswoutside.so.1"] = {"path": "/opt/lib/libswoutside.so.1"}
        report = env.check("--target", env.sw.write("node.json", json.dumps(target)))
        assert report.verdict == "unknown" and report.only("shadowed-library", "warning")

    @pytest.mark.parametrize("inside", [False, True])
    def test_a_root(self, sw, tmp_path, inside):
        banner = 'const char banner[] = "stable release version 2.41.";'
        libc = library(banner, "libc.so.6", flags=["-nostdlib"])
        root = write_files(tmp_path / "root", {"lib64/libc.so.6": libc, "opt/real": b""})
        env = Venv(sw, root / "opt/env" if inside else None)
        bare = {"flags": ["-nostdlib", "-Wl,-z,execstack"]}
        env.add_module("app", module("_core", calling("f"), [outside()], **bare))
        summary = ["error missing-library app", "error exec-stack app"]
        assert env.check("--root", root).summary == summary
        # An absolute link stays within the root.
        (root / "opt/real").write_bytes(outside(flags=["-nostdlib"]))
        (root / "lib64/libswoutside.so.1").symlink_to("/opt/real")
        assert env.check("--root", root).summary == summary[1:]

    def test_a_cpu_level(self, env):
        if platform.machine() != "x86_64":
            pytest.skip("levels are marked only on x86-64")
        env.add_module("app", module("_core", flags=["-Wl,-z,x86-64-v4"]))
        target = env.sw.write("old.toml", 'cpu = "x86-64-v2"')
        assert "x86-64-v4" in env.check("--target", target).only("cpu-arch")["message"]


class TestFiles:
    def test_two_owners_of_a_file_and_a_fix_that_mends_it(self, sw, wheels):
        env = Venv(sw)
        for name in ("app", "app-gpu"):
            core = module("_core", defining(name.replace("-", "_")))
            wheel = make_wheel(wheels, name, "1.0", files={"app/__init__.py": "", CORE: core})
            sw.tool("uv", "pip", "install", "--python", env.root, wheel)
        finding = env.check().only("file-conflict")
        assert {finding["package"], *finding["involved"]} == {"app", "app-gpu"}
        sw.tool("sh", "-c", finding["fix"], env={"UV_FIND_LINKS": wheels})
        assert env.check().findings == [] and env.imports("app._core")

    def test_files_that_packages_may_share(self, env):
        for name in ("one", "two"):
            env.add(name, {"space/__init__.py": "", "tests/test.py": name, "README": name})
        assert env.check().findings == []

    @pytest.mark.parametrize("path", [CORE, "app/__init__.py"])
    def test_an_edit_that_keeps_the_size(self, env, path):
        env.add_module("app", module("_core", 'const char text[] = "before";'), "# before")
        file = env.site / path
        file.write_bytes(file.read_bytes().replace(b"before", b"after!"))
        assert env.check().only("modified-file", "warning")["file"] == str(file)

    def test_an_edit_from_before_the_record_was_written_takes_a_full_hash(self, env):
        env.add_module("app", module("_core"), "# before")
        file = env.site / "app/__init__.py"
        file.write_text(file.read_text().replace("before", "after!"))
        (env.site / "app-1.0.dist-info/RECORD").touch()
        assert env.check().findings == []
        env.check("--hash").only("modified-file", "warning")

    def test_a_deleted_module(self, env):
        env.add_module("app", module("_core"))
        (env.site / CORE).unlink()
        assert env.check().only("modified-file")["blame"] == "files"

    @pytest.mark.parametrize("path", ["app", "app/helper.py"])
    def test_a_deletion_that_breaks_the_import_is_an_error(self, env, path):
        files = {"app/aside.py": "", "app/helper.py": ""}
        env.add_module("app", module("_core"), "from . import helper", files)
        (env.site / "app/aside.py").unlink()
        env.check().only("modified-file", "warning")
        subprocess.run(["rm", "-r", env.site / path], check=True)
        assert not env.imports("app")
        env.check().only("modified-file")

    def test_a_deleted_library_that_is_opened_by_name(self, env):
        code = "import ctypes\ndef load(name): return ctypes.CDLL(f'{__path__[0]}/{name}')\n"
        env.add("app", {"app/__init__.py": code + "load('libx.so')", "app/libx.so": library()})
        (env.site / "app/libx.so").unlink()
        assert not env.imports("app")
        env.check().only("modified-file")

    def test_a_venv_whose_python_is_gone(self, env):
        env.add_module("app", module("_core"))
        (env.root / "bin/python").unlink()
        (env.root / "bin/python").symlink_to(env.root / "gone")
        assert env.check().only("modified-file")["package"] == "python"

    def test_a_python_that_is_gone_under_all_its_names_is_one_finding(self, env):
        env.add_module("app", module("_core"))
        for link in env.root.glob("bin/python*"):
            link.unlink()
            link.symlink_to(env.root / "gone")
        assert env.check().only("modified-file")["package"] == "python"
        env.check("--glibc", "2.99").only("missing-python", "warning")

    def test_a_deleted_library_is_one_finding(self, env):
        core = module("_core", links=[outside()], runpath="$ORIGIN")
        env.add_module("app", core, files={"app/libswoutside.so.1": outside()})
        (env.site / "app/libswoutside.so.1").unlink()
        assert "app==1.0" in env.check().only("missing-library")["fix"]

    @pytest.mark.parametrize("length", [0, 3, 63, 500, 5000])
    def test_a_truncated_module(self, env, length):
        env.add_module("app", module("_core")[:length])
        assert not env.imports("app")
        env.check().only("modified-file")

    def test_a_truncated_wheel(self, sw, wheels):
        wheel = make_wheel(wheels, "app", "1.0")
        wheel.write_bytes(wheel.read_bytes()[:-30])
        Report(sw, wheel).only("modified-file")

    def test_garbage_of_every_kind_gives_a_report(self, env):
        rng = random.Random(1)
        for number in range(200):
            content = bytearray(needy())
            for _ in range(20):
                content[rng.randrange(1500)] = rng.choice([0, 255, rng.randrange(256)])
            write_files(env.site, {f"app{number}/_core.so": bytes(content)})
        write_files(env.site, {"x-1.dist-info/METADATA": b"\xff", "x-1.dist-info/RECORD": b'"\0,'})
        os.mkfifo(env.site / "pipe.so")
        (env.site / "loop.so").symlink_to("loop.so")
        (env.site / "app0/up").symlink_to("..")
        assert "error modified-file" in " ".join(env.check("--gpu", "A100").summary)
        assert "Checked 200 native files" in env.sw("check", status=1).stdout
