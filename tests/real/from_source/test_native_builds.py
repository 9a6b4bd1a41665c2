"""Real libraries through the build engine, and real toolchains from conda-forge."""

import re
import shutil
from pathlib import Path

import pytest
from support.building import (
    compiled,
    counting_compiler,
    dynamic_entries,
    gpu_code,
    package,
    write_library,
    write_manifest,
)
from support.debian import upstream_sources

EXAMPLE = Path(__file__).parents[3] / "examples/native-libs"
# The newest symbol versions that every system with glibc 2.28 has.
MANYLINUX_2_28 = {"GLIBC": (2, 28), "GLIBCXX": (3, 4, 24), "CXXABI": (1, 3, 11), "GCC": (7, 0, 0)}

# With GCC 12's own libstdc++, each line of this needs a symbol that is newer than those.
MODERN = """
#include <condition_variable>
#include <filesystem>
#include <sstream>
#include <thread>
#include <vector>
int modern() {
  std::ostringstream text;
  std::thread([&] { text << std::filesystem::path("/a/bcd.e").stem().string() << 1.5; }).join();
  std::condition_variable changed;
  std::mutex mutex;
  std::unique_lock lock(mutex);
  changed.wait(lock, [] { return true; });
  try {
    std::ignore = std::filesystem::file_size("/absent");
  } catch (const std::runtime_error&) {
    return std::vector<char>(text.str().size()).size();
  }
  return 0;
}
"""


@pytest.fixture(scope="module")
def sources(stack):
    return upstream_sources(stack.folder / "debian", "nanopb", "libuv1", "tensorpipe")


def too_new_for_2_28(sw, file):
    needs = sw.tool("objdump", "-p", file).stdout.partition("Version References")[2]
    versions = re.findall(r"\b([A-Z]+)_(\d[\d.]*)", needs)
    assert versions
    return [
        f"{family}_{number}"
        for family, number in versions
        if tuple(map(int, number.split("."))) > MANYLINUX_2_28[family]
    ]


def run_against(sw, prefix, source, *libraries):
    sw.write("main.cpp", source)
    flags = (f"-I{prefix}/include", f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib")
    sw.tool("g++", "main.cpp", *flags, *libraries)
    return sw.tool("./a.out").stdout


@pytest.mark.parametrize("cmake", ["3", "4"])
def test_nanopb_builds_by_its_recipe(sw, sources, cmake):
    settings = ("options = { BUILD_SHARED_LIBS = true }", f'tools = {{ cmake = "{cmake}" }}')
    write_manifest(sw, package("nanopb", *settings, source=f'path = "{sources["nanopb"]}"'))

    (build,) = sw("build", "--prefix", "out", "--json").json["builds"]

    assert build["ingredients"]["tool cmake"].startswith(f"cmake {cmake}.")
    encode = """#include <pb_encode.h>
        #include <cstdio>
        int main() {
          pb_byte_t bytes[4];
          pb_ostream_t stream = pb_ostream_from_buffer(bytes, sizeof bytes);
          pb_encode_varint(&stream, 300);
          std::printf("%x %x", bytes[0], bytes[1]);
        }"""
    assert run_against(sw, sw.project / "out", encode, "-lprotobuf-nanopb") == "ac 2"


def test_tensorpipe_builds_against_the_libuv_before_it(sw, sources):
    write_manifest(
        sw,
        "[build]\noptions = { BUILD_SHARED_LIBS = true }",
        package("libuv", "options.BUILD_TESTING = false", source=f'path = "{sources["libuv1"]}"'),
        package(
            "tensorpipe",
            'build = "cmake"',
            "options.TP_BUILD_LIBUV = false",
            'system-packages.apt = ["libnop-dev", "pkg-config"]',
            depends=["libuv"],
            source=f'path = "{sources["tensorpipe"]}"',
        ),
    )

    assert compiled(sw, "--prefix", "out", "--system-packages") == ["libuv", "tensorpipe"]

    moved = shutil.move(sw.project / "out", sw.project / "moved")
    loaded = sw.tool("ldd", moved / "lib/libtensorpipe.so").stdout
    assert f"libuv.so.1 => {moved}/lib/" in loaded
    connect = """#include <tensorpipe/tensorpipe.h>
        #include <cstdio>
        int main() { std::printf("%d", tensorpipe::transport::uv::create()->isViable()); }"""
    assert run_against(sw, moved, connect, "-ltensorpipe") == "1"
    assert compiled(sw) == []


@pytest.mark.parametrize("gcc", ["12", "14"])
def test_a_provided_compiler_makes_what_a_2_28_system_can_load(sw, tmp_path, gcc):
    write_library(sw.project / "lib", "modern()", driver="make", extra=MODERN, cxx=True)
    settings = ('cxxflags = "-std=c++17 -pthread"', f'tools.gcc = "{gcc}"', "cxx11-abi = true")
    write_manifest(sw, '[targets.old]\ngpus = ["none"]', package("lib", *settings))

    result = sw("build", "--prefix", "out")

    assert f"using gcc {gcc}." in result.stderr
    out = sw.project / "out"
    assert too_new_for_2_28(sw, out / "lib/liblib.so") == []
    assert dynamic_entries(out / "lib/liblib.so", "RPATH", "RUNPATH") == ["$ORIGIN"]
    sw.tool("grep", "-r", sw.cache, out, status=1)
    pinned = sw.read_lock()["tool"]["stackwright"]["tools"][0]["packages"]
    assert any(each.startswith("sysroot_linux-64=2.28=") for each in pinned)
    call = '#include <cstdio>\nextern "C" int lib();\nint main() { std::printf("%d", lib()); }'
    assert run_against(sw, out, call, "-llib") == "6"


def test_the_example_gets_a_compiler_and_an_nvcc_that_fit_and_builds_offline(sw, tmp_path):
    shutil.copytree(EXAMPLE, sw.project, dirs_exist_ok=True, ignore=shutil.ignore_patterns("out"))
    devtoolset = counting_compiler(tmp_path / "cc", "-U_GLIBCXX_USE_CXX11_ABI")
    target = ("--with-cuda", "--gpu", "V100", "--gpu", "H100", "--glibc", "2.28")
    spaced = {**devtoolset, "STACKWRIGHT_CACHE_DIR": tmp_path / "a cache"}
    sw("fetch", *target, env=spaced)

    offline = ("unshare", "--net", sw.binary, "build", "--offline", "--prefix", "out", *target)
    assert "and nvcc 12." in sw.tool(*offline, env=spaced).stderr
    sw("cache", "prune", "--all", env=spaced)

    out = sw.project / "out"
    assert gpu_code(sw, out / "lib/libkernels.so") == ["sm_70", "sm_90"]
    for library in out.glob("lib/*.so*"):
        assert too_new_for_2_28(sw, library) == []
    sw.tool("grep", "-rE", "toolchains-v1|builds-v1", out, status=1)
    main = (EXAMPLE / "program/main.cpp").read_text()
    assert run_against(sw, out, main, "-lsolver", "-larrays") == "1 2 3\n"


def test_a_build_that_misses_its_system_packages_blames_the_managed_compiler(sw):
    write_library(sw.project / "lib", driver="make", extra="#error libcurl was not found")
    write_manifest(sw, package("lib", 'system-packages = { apt = ["make"] }'))

    assert "managed compiler" not in sw("build", status=1).stderr
    assert 'set compiler = "host"' in sw("build", "--glibc", "2.28", status=1).stderr
