"""Native libraries in a prefix that can be moved."""

import shutil
from pathlib import Path

import pytest
from support.building import (
    dynamic_entries,
    gpu_code,
    package,
    value_of,
    write_library,
    write_manifest,
)
from support.installing import contents
from support.native import library

EXAMPLE = Path(__file__).parents[2] / "examples/native-libs"
needs_nvcc = pytest.mark.skipif(not shutil.which("nvcc"), reason="needs nvcc")


def files_in(prefix):
    found = (path for path in prefix.rglob("*") if not path.is_dir())
    return sorted(
        str(path.relative_to(prefix)) for path in found if ".stackwright" not in path.parts
    )


@needs_nvcc
def test_the_example_links_and_runs_once_moved_with_spaces_in_every_path(sw, tmp_path):
    project = shutil.copytree(
        EXAMPLE, tmp_path / "my project", ignore=shutil.ignore_patterns("out")
    )
    sw.variables["STACKWRIGHT_CACHE_DIR"] = str(tmp_path / "my cache")
    gpus = ("--gpu", "A100", "--gpu", "H100")
    sw("build", "--prefix", "the prefix", "--with-cuda", *gpus, cwd=project)
    prefix = shutil.move(project / "the prefix", tmp_path / "moved away")
    sw("cache", "prune", "--all")
    shutil.rmtree(sw.cache)

    assert gpu_code(sw, prefix / "lib/libkernels.so") == ["sm_80", "sm_90"]
    assert dynamic_entries(prefix / "lib/libsolver.so", "RPATH", "RUNPATH") == ["$ORIGIN"]
    assert list(prefix.glob("lib/libcudart.so.*"))
    assert sw("check", prefix, "--json").json["verdict"] == "ok"
    # Our record of what each build read names the toolkit, but nothing that was built may.
    sw.tool("grep", "-rE", "--exclude-dir=builds", "builds-v1|/usr/local/cuda", prefix, status=1)

    build = tmp_path / "program"
    sw.tool("cmake", "-S", project / "program", "-B", build, f"-DCMAKE_PREFIX_PATH={prefix}")
    sw.tool("cmake", "--build", build)
    assert sw.tool(build / "program").stdout == "1 2 3\n"

    asked = {"PKG_CONFIG_PATH": prefix / "lib/pkgconfig"}
    named = sw.tool("pkg-config", "--variable=prefix", "arrays", env=asked).stdout
    assert Path(named.strip().replace("\\", "")).resolve() == prefix


def test_without_the_switch_the_example_has_no_cuda(sw):
    shutil.copytree(EXAMPLE, sw.project, dirs_exist_ok=True, ignore=shutil.ignore_patterns("out"))

    sw("build", "kernels", "--prefix", "out", "--gpu", "H100")

    assert gpu_code(sw, sw.project / "out/lib/libkernels.so") == []
    assert "GPU" in sw("build", "--with-cuda", "--gpu", "none", status=2).stderr


def test_the_activation_script_is_advised_only_once_it_exists(sw):
    write_library(sw.project / "lib", driver="make")
    write_manifest(sw, package("lib"))

    assert "activate" not in sw("sync", "--prefix", "out", "--dry-run").stderr
    assert "run `. out/.stackwright/activate`" in sw("sync", "--prefix", "out").stderr


def test_lib64_is_merged_and_extra_files_are_copied(sw):
    write_library(sw.project / "base", driver="make")
    makefile = sw.project / "base/Makefile"
    makefile.write_text(makefile.read_text().replace("$(PREFIX)/lib", "$(PREFIX)/lib64"))
    sw.write("base/detail/a.hpp", "")
    link = '["ln", "-s", "${prefix}/lib64/libbase.so", "${prefix}/lib64/libalias.so"]'
    extra = 'copy = { "detail/*.hpp" = "include/detail" }'
    write_manifest(sw, package("base", extra, f"after = [{link}]"))

    sw("build", "--prefix", "out")

    out = sw.project / "out"
    expected = ["include/base.h", "include/detail/a.hpp", "lib/libalias.so", "lib/libbase.so"]
    assert files_in(out) == expected
    assert (out / "lib/libalias.so").readlink() == Path("libbase.so")


def test_settings_drop_files_without_a_rebuild_and_a_recipe_can_keep_its_link(sw):
    others = ["lib/cmake/a/a.cmake", "lib/pkgconfig/a.pc", "lib/python3.9/a.py"]
    steps = [["install", "-D", "one.h", "${prefix}/" + path] for path in others]
    write_library(sw.project / "one")
    write_library(sw.project / "two")
    packages = (package("one", f"after = {steps}"), package("two", 'keep = ["lib/libtwo.so"]'))
    write_manifest(sw, *packages)
    sw("build", "--prefix", "out")
    assert {*others, "lib/libone.so"} < set(files_in(sw.project / "out"))

    lean = 'path = "out"\ndrop = ["lib/python*/"]\npackage-files = false\nunversioned-links = false'
    write_manifest(sw, "[prefix]\n" + lean, *packages)

    assert "Building" not in sw("build").stderr
    assert sorted(path.name for path in (sw.project / "out/lib").iterdir()) == [
        "libone.so.1",
        "libtwo.so",
        "libtwo.so.1",
    ]


@pytest.mark.parametrize("depends", [[], ["one"]])
def test_two_libraries_that_claim_one_file_are_reported(sw, depends):
    def claiming(name, **options):
        write_library(sw.project / name, driver="make")
        step = f'["cp", "{name}.h", "${{prefix}}/include/config.h"]'
        return package(name, f"after = [{step}]", **options)

    write_manifest(sw, claiming("one"), claiming("two", depends=depends))

    errors = sw("build", "--prefix", "out", status=1).stderr

    assert "one and two both install include/config.h" in errors
    assert not (sw.project / "out").exists()


def test_a_prefix_is_merged_and_only_our_own_files_are_replaced_or_removed(sw):
    write_library(sw.project / "one", driver="make")
    write_library(sw.project / "two", driver="make")
    sw.write("lib/theirs.txt", "mine")
    write_manifest(sw, package("one"), package("two"))
    sources = contents(sw.project / "one")
    sw("build", "--prefix", ".")

    write_manifest(sw, package("one"))
    sw("build", "--prefix", ".")
    assert files_in(sw.project / "lib") == ["libone.so", "theirs.txt"]
    assert contents(sw.project / "one") == sources

    sw.write("include/two.h", "written by hand")
    write_manifest(sw, package("one"), package("two"))
    assert "include/two.h is in the way of two" in sw("build", "--prefix", ".", status=2).stderr
    assert (sw.project / "include/two.h").read_text() == "written by hand"


def test_a_file_that_was_deleted_from_the_prefix_comes_back(sw):
    write_library(sw.project / "lib", driver="make")
    write_manifest(sw, package("lib"))
    sw("build", "--prefix", "out")
    shutil.rmtree(sw.project / "out/lib")

    sw("build", "--prefix", "out")

    assert value_of(sw, sw.project / "out", "lib") == 1


def test_outside_libraries_are_found_from_the_binaries_or_listed(sw, tmp_path):
    outside = tmp_path / "outside"
    outside.mkdir()
    deep = library("int deep(void) { return 20; }", "libdeep.so.1")
    near = "int deep(void); int near(void) { return deep() + 1; }"
    (outside / "libdeep.so.1").write_bytes(deep)
    (outside / "libnear.so.1").write_bytes(library(near, "libnear.so.1", links=[deep]))
    (outside / "libplugin.so").write_bytes(library("int plugin;", "libplugin.so.3"))
    write_library(sw.project / "lib", "near()", driver="make", extra="int near(void);")
    flags = f'ldflags = ["{outside}/libnear.so.1", "-Wl,-rpath,{outside}"]'
    write_manifest(sw, package("lib", flags))

    sw("build", "--prefix", "out", env={"PYTORCH_SO_DEPS": outside / "libplugin.so"})
    shutil.rmtree(outside)

    out = sw.project / "out"
    assert files_in(out / "lib") == [
        "libdeep.so.1",
        "liblib.so",
        "libnear.so.1",
        "libplugin.so",
        "libplugin.so.3",
    ]
    assert value_of(sw, out, "lib") == 21


def test_sync_puts_libraries_in_the_environment_and_takes_them_out_again(sw, index, wheels):
    write_library(sw.project / "lib", "3", driver="make")
    write_manifest(sw, package("lib"))
    assert " + lib" in sw("sync").stderr
    assert "Nothing to change" in sw("sync").stderr

    write_library(sw.project / "lib", "4", driver="make")
    sw("install", "--gpu", "none")
    assert value_of(sw, sw.venv, "lib") == 3

    write_manifest(sw, "")
    assert " - lib" in sw("sync").stderr
    assert not (sw.venv / "lib/liblib.so").exists()


@pytest.mark.parametrize("old_path", ["/lib", "/a/long/way/to/some/folder/of/the/build/lib"])
def test_a_symbol_that_shares_its_name_with_the_end_of_a_search_path_survives(sw, old_path):
    write_library(sw.project / "lib", "8", driver="make")
    write_manifest(sw, package("lib", f'ldflags = "-Wl,-rpath,{old_path}"'))

    sw("build", "--prefix", "out")

    built = sw.project / "out/lib/liblib.so"
    assert value_of(sw, sw.project / "out", "lib") == 8
    assert dynamic_entries(built, "RPATH") == ["$ORIGIN"]
    assert b"/a/long" not in built.read_bytes()


def test_a_file_that_someone_has_replaced_is_not_deleted(sw):
    write_library(sw.project / "lib", driver="make")
    write_manifest(sw, package("lib"))
    sw("build", "--prefix", "out")
    (sw.project / "out/include/lib.h").unlink()
    sw.write("out/include/lib.h", "mine")

    write_manifest(sw, "")
    sw("build", "--prefix", "out")

    assert files_in(sw.project / "out") == ["include/lib.h"]


def test_a_path_of_the_build_that_is_compiled_in_gets_a_warning(sw):
    write_library(sw.project / "lib", driver="make", extra="const char* data = DATA;")
    write_manifest(sw, package("lib", """cflags = ['-DDATA="${prefix}/share"']"""))

    assert "its build's prefix written into lib/liblib.so" in sw("build").stderr
