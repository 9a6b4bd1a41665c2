"""Environments that fail to load, and ones that only look as if they would.

Wherever this machine can show it, a real import is the oracle.
"""

import pytest
from support.native import (
    MODULE_SUFFIX,
    Venv,
    calling,
    defining,
    for_other_processor,
    library,
    module,
    write_files,
)

STRING_FUNCTION = "#include <string>\nnamespace c10 { int fail(const std::string&); }\n"


@pytest.fixture
def env(sw) -> Venv:
    return Venv(sw)


def blas(*functions, soname="libswblas.so.1", **options) -> bytes:
    return library(defining(*functions), soname, **options)


def add_torch(env, core: bytes, version="2.5.1", files=None) -> None:
    """Laid out as the real one is: its libraries are on no path until it has been imported."""
    own = {
        "torch/__init__.py": "from . import _C",
        "torch/lib/libc10.so": core,
        f"torch/_C{MODULE_SUFFIX}": module("_C", links=[core], runpath="$ORIGIN/lib"),
    }
    env.add("torch", {**own, **(files or {})}, version)


def test_a_missing_library_names_the_chain(env):
    inner = blas("gemm")
    outer = library(calling("gemm"), "libouter.so", [inner])
    core = module("_core", links=[outer], runpath="$ORIGIN")
    env.add_module("app", core, files={"app/libouter.so": outer})
    finding = env.check().only("missing-library")
    assert not env.imports("app")
    assert f"app/_core{MODULE_SUFFIX} -> libouter.so -> libswblas.so.1" in finding["message"]
    assert (finding["package"], finding["blame"]) == ("app", "machine")


class TestAnExtensionThatLinksToNvrtc:
    """torch 2.6 and later load NVRTC from its wheel, and older ones leave that to others."""

    def add_kernels(self, env, torch: str, function: str) -> None:
        nvrtc = library("", "libnvrtc.so.7")
        core = library(defining("check"), "libc10.so")
        add_torch(env, core, torch)
        env.add("nvidia-cuda-nvrtc", {"nvidia/lib/libnvrtc.so.7": nvrtc})
        files = {
            "kernels/__init__.py": "import torch\nfrom . import _core",
            f"kernels/_core{MODULE_SUFFIX}": module("_core", calling(function), [core, nvrtc]),
        }
        env.add("kernels", files)

    def test_it_finds_what_torch_has_loaded(self, env):
        self.add_kernels(env, "2.10.0", "check")
        assert "missing-library" not in [each["code"] for each in env.check().findings]

    @pytest.mark.parametrize("torch", ["2.5.1", "2.10.0"])
    def test_its_missing_symbols_are_seen_either_way(self, env, torch):
        self.add_kernels(env, torch, "old_check")
        assert "missing-symbol" in [each["code"] for each in env.check().errors]


def test_one_missing_library_is_one_finding(env):
    for name in ("first", "second"):
        env.add_module(name, module("_core", links=[blas("gemm")]))
    assert env.check().only("missing-library")["involved"] == ["second"]


def test_a_library_that_is_installed_but_not_findable_is_named_and_the_fix_works(env):
    env.add("blas", {"blas lib/libswblas.so.1": blas("gemm")})
    env.add_module("app", module("_core", calling("gemm"), [blas("gemm")]), requires=["blas"])
    finding = env.check().only("missing-library")
    assert not env.imports("app")
    assert str(env.site / "blas lib/libswblas.so.1") in finding["message"]
    assert finding["blame"] == "usage"
    env.sw.tool("sh", "-c", f"{finding['fix']} && .venv/bin/python -Bc 'import app'")


def test_another_major_of_a_library_blames_the_build(env):
    env.add("blas", {"blas/libswblas.so.2": blas("gemm", soname="libswblas.so.2")})
    env.add_module("app", module("_core", links=[blas("gemm")], runpath="$ORIGIN/../blas"))
    finding = env.check().only("missing-library")
    assert "libswblas.so.2" in finding["message"]
    assert (finding["blame"], finding["involved"]) == ("build", ["blas"])


@pytest.mark.parametrize("linked", [True, False])
def test_a_library_that_python_code_preloads_is_found(env, linked):
    preload = (
        "import ctypes, os\n"
        "ctypes.CDLL(os.path.dirname(__file__) + '/libswblas.so.1', ctypes.RTLD_GLOBAL)\n"
    )
    env.add("blas", {"blas/__init__.py": preload, "blas/libswblas.so.1": blas("gemm")})
    core = module("_core", calling("gemm"), [blas("gemm")] * linked)
    env.add_module("app", core, init="import blas")
    assert env.imports("app")
    assert env.check().findings == []


def test_a_preload_that_is_not_global_does_not_serve_an_unlinked_module(env):
    preload = "import ctypes, os\nctypes.CDLL(os.path.dirname(__file__) + '/libswblas.so.1')\n"
    env.add("blas", {"blas/__init__.py": preload, "blas/libswblas.so.1": blas("gemm")})
    env.add_module("app", module("_core", calling("gemm")), init="import blas")
    assert not env.imports("app")
    env.check().only("missing-symbol")


def test_symbols_that_resolve_because_torch_is_imported_first(env):
    core = library(defining("add"), "libc10.so")
    add_torch(env, core)
    env.add_module("ops", module("_core", calling("add"), [core]))
    assert env.imports("torch, ops") and not env.imports("ops")
    assert env.check().findings == []


def test_the_same_for_a_framework_that_the_catalog_has_never_heard_of(env):
    core = module("_core", links=[blas("gemm")], runpath="$ORIGIN")
    env.add_module("engine", core, files={"engine/libswblas.so.1": blas("gemm")})
    env.add_module("ops", module("_core", calling("gemm"), [blas("gemm")]), init="import engine")
    assert env.imports("ops")
    assert env.check().findings == []


@pytest.mark.parametrize(("version", "verdict"), [("2.5.1", "ok"), ("2.5.0", "fails")])
def test_torch_preloads_installed_libraries_when_its_path_fails(env, tmp_path, version, verdict):
    deps = library("", None, [blas("gemm")])
    core = library(calling("dnn"), "libc10.so", [library(defining("dnn"), "libswdnn.so.9")])
    add_torch(env, core, version, {"torch/lib/libtorch_global_deps.so": deps})
    files = {"libswblas.so.1": blas("gemm"), "libswdnn.so.9": blas("dnn", soname="libswdnn.so.9")}
    env.add("nvidia-all", {f"nvidia/{name}": content for name, content in files.items()})
    other = write_files(tmp_path / "other", {"libswdnn.so.9": library("", "libswdnn.so.9")})
    assert env.check(env={"LD_LIBRARY_PATH": other}).verdict == verdict


@pytest.mark.parametrize(("version", "codes"), [("2.5.1", ["shadowed-library"]), ("2.6.0", [])])
def test_later_torches_preload_nvjitlink(env, tmp_path, version, codes):
    name = "libnvJitLink.so.12"
    new = blas("link", "link2", soname=name)
    env.add("nvidia-nvjitlink-cu12", {f"nvidia/{name}": new})
    core = library(calling("link2"), "libc10.so", [new], runpath="$ORIGIN/../../nvidia")
    add_torch(env, core, version)
    old = write_files(tmp_path / "toolkit", {name: blas("link", soname=name)})
    assert [each["code"] for each in env.check(env={"LD_LIBRARY_PATH": old}).errors] == codes


def test_built_for_another_torch(env):
    add_torch(env, library(defining("add"), "libc10.so"), "2.4.0")
    newer = library("namespace at { int mul(int) { return 0; } }", "libc10.so", language="cpp")
    source = "namespace at { int mul(int); } int f() { return at::mul(1); }"
    core = module("_core", source, [newer], language="cpp")
    env.add_module("ops", core, init="import torch", requires=["torch==2.5.1"])
    finding = env.check().only("missing-symbol")
    assert not env.imports("ops")
    assert "at::mul(int)" in finding["message"]
    assert finding["involved"] == ["torch"] and finding["fix"].endswith("torch==2.5.1")


def test_a_violated_pin_alone_is_a_warning(env):
    core = library(defining("add"), "libc10.so")
    add_torch(env, core, "2.4.0")
    env.add_module("ops", module("_core", calling("add"), [core]), requires=["torch==2.5.1"])
    assert env.imports("torch, ops")
    env.check().only("framework-mismatch", "warning")


@pytest.mark.parametrize("own_abi", [0, 1])
def test_the_other_cxx_abi(env, own_abi):
    def options(abi):
        return {"language": "cpp", "flags": [f"-D_GLIBCXX_USE_CXX11_ABI={abi}"]}

    body = "int c10::fail(const std::string&) { return 0; }"
    core = library(STRING_FUNCTION + body, "libc10.so", **options(1 - own_abi))
    add_torch(env, core)
    source = STRING_FUNCTION + "int f(const std::string& s) { return c10::fail(s); }"
    env.add_module("ops", module("_core", source, [core], **options(own_abi)), "import torch")
    finding = env.check().only("cxx-abi")
    assert not env.imports("ops")
    assert "c10::fail(" in finding["message"]
    assert f"-D_GLIBCXX_USE_CXX11_ABI={1 - own_abi}" in finding["fix"]


@pytest.mark.parametrize("search", ["runpath", "rpath"])
def test_library_path_shadows_a_runpath_but_not_an_rpath(env, tmp_path, search):
    new = blas("gemm", "gemm2")
    core = module("_core", calling("gemm2"), [new], **{search: "$ORIGIN"})
    env.add_module("app", core, files={"app/libswblas.so.1": new})
    old = write_files(tmp_path / "toolkit", {"libswblas.so.1": blas("gemm")})
    variables = {"LD_LIBRARY_PATH": f"{old}:/opt/other"}
    assert env.imports("app", env=variables) == (search == "rpath")
    if search == "rpath":
        assert env.check(env=variables).findings == []
    else:
        finding = env.check(env=variables).only("shadowed-library")
        assert (finding["fix"], finding["blame"]) == (
            "export LD_LIBRARY_PATH=/opt/other",
            "machine",
        )


@pytest.mark.parametrize(("init", "severity"), [("import old", "error"), ("", "warning")])
def test_the_first_copy_to_be_loaded_shadows_the_other(env, init, severity):
    for name, copy, start in (("old", blas("gemm"), ""), ("new", blas("gemm", "gemm2"), init)):
        source = calling("gemm2" if name == "new" else "gemm")
        core = module("_core", source, [copy], runpath="$ORIGIN")
        env.add_module(name, core, start, {f"{name}/libswblas.so.1": copy})
    assert not env.imports("old, new")
    assert env.imports("new, old") == (severity == "warning")
    finding = env.check().only("shadowed-library", severity)
    assert (finding["package"], finding["involved"]) == ("new", ["old"])


def test_ld_preload_serves_symbols_and_may_name_what_is_not_there(env, tmp_path):
    env.add_module("app", module("_core", calling("gemm")))
    folder = write_files(tmp_path, {"libswblas.so.1": blas("gemm")})
    for preload in ("libswabsent.so", f"libswabsent.so {folder}/libswblas.so.1"):
        variables = {"LD_PRELOAD": preload}
        summary = [] if env.imports("app", env=variables) else ["error missing-symbol app"]
        assert env.check(env=variables).summary == summary


def test_a_toolkit_that_nothing_loads_is_no_finding(env, tmp_path):
    env.add_module("app", module("_core"))
    toolkit = write_files(tmp_path / "cuda", {"libcudart.so.99": library("", "libcudart.so.99")})
    report = env.check("--gpu", "A100", "--driver", "535", env={"LD_LIBRARY_PATH": toolkit})
    assert report.findings == []


def test_a_bundled_library_that_is_too_old(env):
    script = "BLAS_1.0 { global: gemm; };"
    new = blas("gemm", "gemm2", versions=script + " BLAS_2.0 { global: gemm2; } BLAS_1.0;")
    env.add("blas", {"blas/libswblas.so.1": blas("gemm", versions=script)})
    env.add_module("app", module("_core", calling("gemm2"), [new], runpath="$ORIGIN/../blas"))
    finding = env.check().only("symbol-version")
    assert not env.imports("app")
    assert "needs BLAS_2.0" in finding["message"] and "ends at BLAS_1.0" in finding["message"]


def test_a_glibc_that_is_too_old(env):
    env.add_module("app", module("_core", calling("sigabbrev_np")))  # new in 2.32
    assert "GLIBC_2.32" in env.check("--glibc", "2.31").only("symbol-version")["message"]
    assert env.check("--glibc", "2.32").verdict == "ok"


def test_an_executable_stack_fails_from_glibc_2_41(env):
    env.add_module("app", module("_core", flags=["-Wl,-z,execstack"]))
    assert "--clear-execstack" in env.check("--glibc", "2.41").only("exec-stack")["fix"]
    assert env.check("--glibc", "2.40").findings == []


def test_another_processor(env):
    env.add_module("app", for_other_processor(module("_core")))
    assert not env.imports("app")
    env.check().only("cpu-arch")


@pytest.mark.parametrize(
    ("tag", "reinstall_helps"), [("cp32-cp32m", True), ("py2.py3-none", False)]
)
def test_a_module_for_another_python(env, tag, reinstall_helps):
    files = {"app/__init__.py": "from . import _core", "app/_core.cpython-32-x.so": module("_core")}
    env.add("app", {**files, "app-1.0.dist-info/WHEEL": f"Wheel-Version: 1.0\nTag: {tag}-any\n"})
    assert not env.imports("app")
    assert ("reinstall" in str(env.check().only("python-abi"))) == reinstall_helps


def test_a_function_that_this_python_lacks(env):
    env.add_module("app", module("_core", calling("PyNo_SuchFunction")))
    assert not env.imports("app")
    assert "PyNo_SuchFunction" in env.check().only("missing-symbol")["message"]


@pytest.mark.parametrize(
    ("numpy", "home", "verdict"),
    [("2.0.0", "core", "fails"), ("1.26.4", "core", "ok"), ("2.0.0", "_core", "ok")],
)
def test_numpy_2_refuses_what_was_compiled_for_numpy_1(env, numpy, home, verdict):
    env.add("numpy", {"numpy/__init__.py": ""}, numpy)
    marks = f'"_ARRAY_API", "numpy.{home}._multiarray_umath", "numpy.core._multiarray_umath"'
    env.add_module("app", module("_core", f"const char* marks[] = {{{marks}}};"))
    report = env.check()
    assert report.verdict == verdict
    assert verdict == "ok" or report.only("numpy-abi")["fix"].endswith("'numpy<2'")


def test_old_cython_checks_numpys_types_without_its_interface(env):
    env.add("numpy", {"numpy/__init__.py": ""}, "2.0.0")
    marks = '"numpy.core.umath failed to import", "flatiter"'
    env.add_module("app", module("_core", f"const char* marks[] = {{{marks}}};"))
    env.check().only("numpy-abi")


class TestOptionalParts:
    def broken(self, name):
        return module(name, links=[library("", "libswmpi.so.40")])

    def test_a_plug_in_with_a_missing_library_is_a_note(self, env):
        plugin = library("", "libtransport.so", [library("", "libswmpi.so.40")])
        env.add_module("app", module("_core"), files={"app/plugins/libtransport.so": plugin})
        assert env.imports("app")
        env.check().only("missing-library", "note")

    @pytest.mark.parametrize(
        ("init", "severity"),
        [
            ("try:\n    from . import _mpi\nexcept ImportError:\n    pass", "note"),
            ("def use():\n    import app._mpi", "note"),
            ("'''\nfrom . import _mpi\n'''", "warning"),
            ("try:\n    from . import _mpi\nexcept ImportError:\n    raise", "error"),
            ("from app import (\n    _mpi as mpi,\n)", "error"),
            ("from .helper import x", "error"),
        ],
    )
    def test_a_module_matters_as_much_as_its_import(self, env, init, severity):
        files = {f"app/_mpi{MODULE_SUFFIX}": self.broken("_mpi")}
        if "helper" in init:
            files["app/helper.py"] = "from . import _mpi\nx = 1"
        env.add_module("app", module("_core"), init, files)
        assert env.imports("app") == (severity != "error")
        env.check().only("missing-library", severity)

    def test_a_library_that_the_import_opens_is_required(self, env):
        init = "import ctypes, os\nctypes.CDLL(os.path.dirname(__file__) + '/libmain.so')"
        main = library("", "libmain.so", [library("", "libswmpi.so.40")])
        env.add_module("app", module("_core"), init, {"app/libmain.so": main})
        assert not env.imports("app")
        env.check().only("missing-library")

    def test_builds_for_other_releases_are_spares(self, env):
        init = "import ctypes, os\ndef load(n): ctypes.CDLL(f'{__path__[0]}/libops_{n}.so')"
        spare = library("", None, [library("", "libswcuda.so.11")])
        files = {"app/libops_118.so": spare, "app/libops_124.so": library()}
        env.add("app", {"app/__init__.py": init, **files})
        assert env.check().findings == []

    def test_a_file_in_a_folder_of_plug_ins(self, env):
        plugin = library("", None, [library("", "libswmpi.so.40")])
        files = {"app/__init__.py": "", "app/core.so": library(), "app/plugins/mpi.so": plugin}
        write_files(env.site, files)
        env.check().only("missing-library", "note")

    def test_a_library_that_misses_its_own_neighbour_is_no_plug_in(self, env):
        main = library("", "libmain.so", [blas("gemm")])
        write_files(env.site, {"app/libmain.so": main, "app/lib/libswblas.so.1": blas("gemm")})
        env.check().only("missing-library")

    def test_the_libraries_that_a_framework_provides_are_required(self, env):
        cuda = library("", "libtorch_cuda.so", [library("", "libswdnn.so.9")])
        env.add("torch", {"torch/lib/libc10.so": library(), "torch/lib/libtorch_cuda.so": cuda})
        env.check().only("missing-library")

    def test_with_no_evidence_every_module_is_required(self, env):
        write_files(env.site, {"app/good.so": module("good"), "app/bad.so": self.broken("bad")})
        assert env.check().only("missing-library")["package"] == "app"


class TestProviders:
    """onnxruntime-gpu imports without its CUDA provider, and then runs on the CPU."""

    @pytest.fixture
    def env(self, sw):
        env = Venv(sw)
        self.cublas = library("", "libcublas.so.7")
        name = "onnxruntime_pybind11_state"
        files = {
            f"{name}{MODULE_SUFFIX}": module(name),
            "libonnxruntime_providers_shared.so": library(defining("host")),
            "libonnxruntime_providers_cuda.so": library(calling("host"), None, [self.cublas]),
        }
        files = {f"onnxruntime/capi/{path}": content for path, content in files.items()}
        env.add("onnxruntime-gpu", files, "1.22.0")
        env.add("nvidia-cublas", {"nvidia/lib/libcublas.so.7": self.cublas})
        return env

    def test_alone_it_needs_a_preload(self, env):
        finding = env.check("--gpu", "A100").only("missing-library")
        assert "preload_dlls()" in finding["message"] and finding["blame"] == "usage"

    def test_beside_torch_it_needs_an_import(self, env):
        add_torch(env, library("", "libc10.so", [self.cublas], runpath="$ORIGIN/../../nvidia/lib"))
        finding = env.check("--gpu", "A100").only("missing-library", "warning")
        assert "imports torch first" in finding["message"]

    def test_with_no_gpu_it_does_not_matter(self, env):
        env.check("--gpu", "none").only("missing-library", "note")


@pytest.mark.parametrize("caught", ["", "ImportError", "(KeyError, Exception) as e", "KeyError"])
def test_a_try_guards_an_import_only_if_it_catches_the_failure(env, caught):
    core = module("_core", links=[library(soname="libswabsent.so.1")])
    init = f"try:\n    from . import _core\nexcept {caught}:\n    pass\n"
    env.add("app", {"app/__init__.py": init, f"app/_core{MODULE_SUFFIX}": core})
    assert (env.check().errors == []) == env.imports("app") == (caught != "KeyError")


def test_a_library_that_is_named_to_a_helper_counts_as_preloaded(env):
    inner = library(soname="libinner.so")
    helper = "import ctypes\ndef load(name): ctypes.CDLL(f'{__file__[:-9]}lib/{name}.so')\n"
    files = {"app/helper.py": helper, "app/lib/libinner.so": inner}
    init = 'from .helper import load\nload("libinner")'
    env.add_module("app", module("_core", links=[inner]), init, files)
    assert env.imports("app")
    assert env.check().findings == []


@pytest.mark.parametrize("loads_it", [True, False])
def test_a_wheel_of_libraries_preloads_what_it_asks_for_through_a_metapackage(env, loads_it):
    compiler = library(soname="libswrtc.so.1")
    core = library(soname="libswcore.so", links=[compiler])
    paths = ["rtc/libswrtc.so.1"] * loads_it + ["libcore/libswcore.so"]
    loader = f"""import ctypes, os
for path in {paths}:
    ctypes.CDLL(os.path.join(os.path.dirname(__file__), "..", path))
"""
    env.add("rtc", {"rtc/libswrtc.so.1": compiler})
    env.add("toolkit", {}, requires=["rtc; extra == 'rtc'"])
    files = {"libcore/__init__.py": loader, "libcore/libswcore.so": core}
    env.add("libcore", files, requires=["toolkit[rtc]"])
    bindings = {
        "app/__init__.py": "import libcore\nfrom . import _core",
        f"app/_core{MODULE_SUFFIX}": module("_core", links=[core]),
    }
    env.add("app", bindings, requires=["libcore"])
    assert env.imports("app") == loads_it
    assert (env.check().errors == []) == loads_it
