"""`check` on Python code. The real import is the oracle for each case."""

import os
import shutil
import textwrap

import pytest
from support.native import MODULE_SUFFIX, Venv, module, write_files

LIBRARY = "def present(*, size=1): pass\nclass Base: pass\n__version__ = '2.1.0'\n"
MODULE, NAME, CONFLICT = "missing-module", "missing-name", "version-conflict"
# No reading can tell that this is false.
UNREAD = "import os; unread = os.getpid() < 0\n"

LAZY_TABLE = """
    import importlib
    TABLE = {"heavy": ["Model"], "broken": ["Broken"]}
    WHERE = {name: module for module, names in TABLE.items() for name in names}
    def __getattr__(name):
        if name not in WHERE:
            raise AttributeError(name)
        return getattr(importlib.import_module("." + WHERE[name], __name__), name)
"""
LAZY_OBJECT = """
    import importlib, sys, types
    class Lazy(types.ModuleType):
        def __init__(self, name, table):
            super().__init__(name)
            self.__path__, self.table = __path__, table
        def __getattr__(self, name):
            if name not in self.table:
                raise AttributeError(f"no {name}")
            try:
                return getattr(importlib.import_module("." + self.table[name], self.__name__), name)
            except Exception as error:
                raise RuntimeError("cannot import") from error
    sys.modules[__name__] = Lazy(__name__, {"Model": "heavy", "Broken": "broken"})
"""
LAZY_PARTS = {"lib/heavy.py": "class Model: pass", "lib/broken.py": "import absent"}
FINDER = """
    import importlib.util, sys, types
    class Finder:
        known = {__name__ + ".moves"}
        def find_spec(self, name, path, target=None):
            return importlib.util.spec_from_loader(name, self) if name in self.known else None
        def create_module(self, spec): return types.ModuleType(spec.name)
        def exec_module(self, module): module.anything = 1
    sys.meta_path.append(Finder())
"""
VENDORED = {"app/third/vendored.py": "X = 1"}
ON_PATH = "import os, sys\nsys.path.insert(0, {})\n"
FIRST_OF = """
    import importlib
    for name in ({}):
        try:
            backend = importlib.import_module(name)
            break
        except ImportError:
            continue
    else:
        raise RuntimeError("no backend")
"""
QUIET = """
    import contextlib
    @contextlib.contextmanager
    def quiet():
        try:
            yield
        except {}:
            pass
    with quiet():
        import absent
"""
PREPARING = """
    class Meta(type):
        @classmethod
        def __prepare__(cls, name, bases):
            return {"supplied": 1}
    class Base(metaclass=Meta): pass
    class Middle(Base): pass
    Made = Meta("Made", (), {})
    class Plain: pass
"""
GUARD = """
    import re, lib
    def numbers(text):
        return tuple(int(part) for part in re.match(r"(\\d+)\\.(\\d+)", text).groups())
    if numbers(lib.__version__) >= {}:
        raise RuntimeError("lib is too new")
"""


def case(label: str, code: str | None, app: str, lib: str = LIBRARY, files: dict | None = None):
    return pytest.param(code, textwrap.dedent(app), textwrap.dedent(lib), files or {}, id=label)


CASES = [
    case("module", MODULE, "import absent"),
    case("inherited-metaclass", None, "import lib\nclass A(lib.Middle): x = supplied", PREPARING),
    case(
        "metaclass-of-unread-base", None, "import lib\nclass A(lib.Made): x = supplied", PREPARING
    ),
    case("no-metaclass", NAME, "import lib\nclass A(lib.Plain): x = supplied", PREPARING),
    case("submodule", MODULE, "import lib.absent"),
    case("name", NAME, "from lib import present, gone"),
    case("attribute", NAME, "import lib as l\nl.gone"),
    case("class-body", NAME, "import lib\nclass A:\n  x = lib.gone"),
    case("base", NAME, "import lib\nclass A(lib.Base, lib.Gone): pass"),
    case("decorator", NAME, "import lib\n@lib.gone\ndef f(): pass"),
    case("default", NAME, "import lib\ndef f(x=lib.gone): pass"),
    case("annotation", NAME, "import lib\ndef f(x: list[lib.Gone]): pass"),
    case("deferred-annotation", None, "from __future__ import annotations\nx: gone = 1"),
    case("function-not-called", None, "def f():\n  import absent"),
    case("function-called", MODULE, "def f(name):\n  __import__(name)\nf('absent')"),
    case("keyword", CONFLICT, "import lib\nlib.present(colour=1)"),
    case("main", None, "if __name__ == '__main__':\n  import absent"),
    case("type-checking", None, "import typing as t\nif t.TYPE_CHECKING:\n  import absent"),
    case("platform", None, "import sys\nif sys.platform == 'win32':\n  import winreg"),
    case("python", MODULE, "import sys\nif sys.version_info >= (3, 8):\n  import absent"),
    case("variable", None, "import os\nif os.environ.get('APP_EXTRAS'):\n  import absent"),
    case("unread-condition", None, UNREAD + "if unread:\n  import absent"),
    case("both-branches", MODULE, UNREAD + "if unread:\n  import a_1\nelse:\n  import a_2"),
    case("early-return", None, UNREAD + "def f():\n  if not unread: return\n  import absent\nf()"),
    case("guarded", None, "try:\n  import absent\nexcept ImportError:\n  absent = None"),
    case("other-handler", MODULE, "try:\n  import absent\nexcept KeyError:\n  pass"),
    case("raised-anew", MODULE, "try:\n  import absent\nexcept ImportError:\n  raise OSError()"),
    case(
        "guard-in-importer", None, "try:\n  import lib\nexcept ImportError: pass", "import absent"
    ),
    case(
        "suppress", None, "import contextlib as c\nwith c.suppress(ImportError):\n  import absent"
    ),
    case("generator-swallows", None, QUIET.format("ImportError")),
    case("generator-passes-on", MODULE, QUIET.format("KeyError")),
    case("one-alternative", None, FIRST_OF.format("'absent', 'lib'")),
    case(
        "from-a-generator",
        MODULE,
        "def names():\n  yield 'lib'\n  yield 'absent'\nfor n in names(): __import__(n)",
    ),
    case("no-alternative", MODULE, FIRST_OF.format("'absent', 'lib.absent'")),
    case(
        "flag",
        MODULE,
        "try:\n  import absent\n  HAS = True\nexcept ImportError:\n  HAS = False\nassert HAS",
    ),
    case(
        "name-left-undefined",
        MODULE,
        "try:\n  from absent import Base\nexcept ImportError: pass\nclass A(Base): pass",
    ),
    case(
        "availability-helper",
        NAME,
        """
        import functools, importlib.util
        @functools.lru_cache
        def is_available(name): return importlib.util.find_spec(name) is not None
        if is_available("absent"): import absent
        if is_available("lib"): from lib import gone
        """,
    ),
    case("hasattr", None, "import lib\nx = lib.gone if hasattr(lib, 'gone') else lib.present"),
    case("guard-passes", None, GUARD.format((3, 0))),
    case("guard-raises", CONFLICT, GUARD.format((2, 1))),
    case(
        "metadata",
        CONFLICT,
        "from importlib.metadata import version\nassert version('lib').startswith('2.'), 'too old'",
    ),
    case("no-metadata", MODULE, "import importlib.metadata as m\nm.version('absent')"),
    case("star", None, "from lib import *\npresent()"),
    case("star-with-all", NAME, "from lib import *\nBase", LIBRARY + "__all__ = ['present']"),
    case("computed-all", None, "from lib import *\nBase", LIBRARY + "__all__ = [n for n in dir()]"),
    case("globals", None, "from lib import x1", "for n in range(3): globals()[f'x{n}'] = n"),
    case("exec", None, "from lib import made", "exec('ma' + 'de = 1')"),
    case(
        "global",
        None,
        "from lib import x",
        "def f():\n  global x\n  x = 1\nlist(map(lambda _: f(), 'é'))",
    ),
    case(
        "caller-frame",
        None,
        "import lib\nlib.fill()\nmade",
        "import sys\ndef fill():\n  sys._getframe(1).f_globals['made'] = 1",
    ),
    case("patched", None, "import lib\nlib.gone = 1\nfrom lib import gone"),
    case("deleted", NAME, "from lib import present", LIBRARY + "del present"),
    case(
        "forwarding",
        None,
        "from lib import pi",
        "import math\ndef __getattr__(n): return getattr(math, n)",
    ),
    case("lazy-table", None, "from lib import Model", LAZY_TABLE, LAZY_PARTS),
    case("lazy-table-lacks", NAME, "from lib import Gone", LAZY_TABLE, LAZY_PARTS),
    case("lazy-table-fails", MODULE, "from lib import Broken", LAZY_TABLE, LAZY_PARTS),
    case("lazy-object", None, "from lib import Model, heavy", LAZY_OBJECT, LAZY_PARTS),
    case("lazy-object-lacks", NAME, "from lib import Gone", LAZY_OBJECT, LAZY_PARTS),
    case("lazy-object-fails", MODULE, "import lib\nlib.Broken", LAZY_OBJECT, LAZY_PARTS),
    case(
        "open-module-knows-the-name",
        NAME,
        "import lib\nlib.float",
        """
        exec("x = 1")
        def __getattr__(name):
            if name in {"float", "int"}:
                raise AttributeError(f"{name} was an alias")
            raise AttributeError(name)
        """,
    ),
    case("removed-from-python", NAME, "from collections import Mapping"),
    case("removed-module", MODULE, "import formatter"),
    case(
        "restored-to-python",
        None,
        "import collections\ncollections.Mapping = 1\ncollections.Mapping",
    ),
    case("backport", None, "import formatter", files={"formatter.py": ""}),
    case("namespace", None, "import space.part", files={"space/part.py": ""}),
    case("namespace-lacks", MODULE, "import space.other", files={"space/part.py": ""}),
    case(
        "vendored",
        None,
        ON_PATH.format("os.path.dirname(__file__) + '/third'") + "import vendored",
        files=VENDORED,
    ),
    case(
        "vendored-lacks",
        NAME,
        ON_PATH.format("os.path.join(__path__[0], 'third')") + "from vendored import Y",
        files=VENDORED,
    ),
    case(
        "unread-path",
        None,
        ON_PATH.format("os.path.expanduser(__path__[0] + '/third')") + "import vendored",
        files=VENDORED,
    ),
    case(
        "alias",
        None,
        "import lib\nfrom old import present",
        LIBRARY + "import sys; sys.modules['old'] = sys.modules[__name__]",
    ),
    case("finder", None, "from lib.moves import anything", FINDER),
    case("finder-declines", MODULE, "import lib.other", FINDER),
    case("circle", None, "import lib\nX = 1", "import app\ndef f(): return app.X"),
    case("circle-too-early", NAME, "import lib\nX = 1", "from app import X"),
    case("not-python", None, "import lib", files={"lib/unused.py": "print 'two'"}),
]


@pytest.fixture
def env(sw):
    return Venv(sw)


@pytest.mark.parametrize(("code", "app", "lib", "files"), CASES)
def test_the_verdict_is_that_of_the_real_import(env, code, app, lib, files):
    own = {path: text for path, text in files.items() if path.startswith("app/")}
    env.add("lib", {"lib/__init__.py": lib, **{p: files[p] for p in files.keys() - own.keys()}})
    env.add("app", {"app/__init__.py": app, **own}, requires=["lib"])
    assert env.imports("app") == (code is None)
    report = env.check()
    if code is None:
        assert report.findings == []
    else:
        report.only(code)


def test_a_finding_reads_like_the_traceback(env):
    env.add("lib", {"lib/__init__.py": ""}, version="3.0")
    env.add("mid", {"mid/__init__.py": "\n\nfrom lib import gone"}, requires=["lib"])
    for name in ("app", "other"):
        env.add(name, {f"{name}/__init__.py": "import os\nimport mid"}, requires=["mid"])
    finding = env.check().only(NAME)
    assert (finding["package"], finding["involved"]) == ("mid", ["lib"])
    assert finding["message"].splitlines() == [
        "mid 1.0 needs lib.gone, which lib 3.0 does not have",
        "app/__init__.py:2 imports mid",
        "mid/__init__.py:3 imports lib.gone",
        "ImportError: cannot import name 'gone' from 'lib'",
        "so importing app and other fails",
    ]


def test_further_failures_are_reported_if_they_are_independent(env):
    env.add("lib", {"lib/__init__.py": ""})
    source = (
        "from lib import gone\nlib = __import__('lib')\nlib.gone_too\nimport absent.part, other"
    )
    env.add("app", {"app/__init__.py": source + "\nimport absent.more"}, requires=["lib"])
    needs = sorted(each["message"].split()[3].rstrip(",") for each in env.check().errors)
    assert needs == ["absent", "lib.gone", "other"]


def test_a_version_of_python_that_is_a_slip_is_refused(env):
    assert "3.111" in env.sw("check", env.root, "--python", "3.111", status=2).stderr


def test_a_violated_requirement_is_a_warning_until_something_breaks(env):
    env.add("lib", {"lib/__init__.py": ""})
    env.add("app", {"app/__init__.py": "import lib"}, requires=["lib>=2", "other; os_name == 'nt'"])
    assert "app 1.0 requires lib>=2" in env.check().only(CONFLICT, "warning")["message"]
    assert env.check("--import", "lib.new").only(MODULE)["fix"].endswith("'lib>=2'")


def test_a_distribution_is_never_guessed_from_a_module(env):
    env.add("app", {"app/__init__.py": ""}, requires=["declared>=2; extra == 'all'"])

    def fix_for(name: str) -> str:
        (env.site / "app/part.py").write_text(f"import {name}")
        return env.check("--import", "app.part").only(MODULE)["fix"]

    assert fix_for("stranger") == "# install the package that provides stranger"
    assert fix_for("declared").endswith("'declared>=2'")
    assert fix_for("pkg_resources").endswith("'setuptools<82'")


def test_it_says_since_when_a_name_is_gone(env):
    env.add("huggingface-hub", {"huggingface_hub/__init__.py": ""}, version="0.30.0")
    env.add("app", {"app/__init__.py": "from huggingface_hub import cached_download"})
    finding = env.check().only(NAME)
    assert "removed in huggingface-hub 0.26" in finding["message"]
    assert finding["fix"].endswith("'huggingface-hub<0.26'")


@pytest.mark.parametrize(
    ("python", "source", "expected"),
    [
        ("3.11", "import imp, distutils.core", None),
        ("3.12", "import imp", "removed in Python 3.12"),
        ("3.12", "from distutils.version import LooseVersion", "setuptools"),
        ("3.10", "from collections import Mapping", "removed in Python 3.10"),
        ("3.12", "from ssl import match_hostname", "removed in Python 3.12"),
        ("3.9", "class A: pass\nx: A | None", "unsupported operand"),
        ("3.10", "from typing import Self", "added in Python 3.11"),
        ("3.9", "def f(x: int | None): pass", "unsupported operand"),
        ("3.14", "def f(x: Gone): pass", None),
    ],
)
def test_only_the_version_of_python_has_to_be_known(sw, tmp_path, python, source, expected):
    write_files(tmp_path / f"env/lib/python{python}/site-packages", {"app/__init__.py": source})
    result = sw("check", tmp_path / "env", status=0 if expected is None else 1)
    assert (expected or "ok") in result.stdout


def test_names_in_an_extension_module(env):
    native = module("_core", 'const char* volatile names = "present";')
    env.add("lib", {"lib/__init__.py": "from ._core import *", f"lib/_core{MODULE_SUFFIX}": native})
    env.add("app", {"app/__init__.py": "", "app/a.py": "from lib import present"}, requires=["lib"])
    assert env.check("--import", "app.a").findings == []
    for origin in ("lib", "lib._core"):
        (env.site / "app/b.py").write_text(f"from {origin} import gone")
        assert not env.imports("app.b")
        env.check("--import", "app.b").only(NAME)


def test_the_search_path_is_that_of_python(env, tmp_path):
    outside = write_files(tmp_path / "outside", {"listed/one.py": "", "given/two.py": ""})
    mapped = write_files(tmp_path / "project", {"source/__init__.py": "X = 1"}) / "source"
    finder = f"""
        import importlib.util, pathlib, sys
        class Finder:
            @classmethod
            def find_spec(cls, name, path=None, target=None):
                if name == "three":
                    file = pathlib.Path({str(mapped)!r}) / "__init__.py"
                    return importlib.util.spec_from_file_location(name, file)
        def install(): sys.meta_path.append(Finder)
    """
    hook = f"{outside}/listed\nimport _finder; _finder.install()\n"
    write_files(env.site, {"extra.pth": hook, "_finder.py": textwrap.dedent(finder)})
    env.add("app", {"app/__init__.py": "import one, two\nfrom three import X"})
    variables = {"PYTHONPATH": outside / "given"}
    assert not env.imports("app")
    assert "needs two" in env.check().only(MODULE)["message"]
    assert env.imports("app", env=variables)
    assert env.check(env=variables).findings == []
    (mapped / "__init__.py").write_text("Y = 1")
    assert "three.X" in env.check(env=variables).only(NAME)["message"]


def test_jax_needs_the_plug_in_of_its_own_version(env):
    env.add("jaxlib", {"jaxlib/__init__.py": ""}, version="0.6.2")
    env.add("jax-cuda12-plugin", {"jax_cuda12_plugin/__init__.py": ""}, version="0.6.1")
    finding = env.check("--gpu", "A100", "--driver", "580").only(CONFLICT)
    assert finding["fix"].endswith("'jax-cuda12-plugin==0.6.2.*'")


@pytest.mark.parametrize(
    "source",
    [
        "x = " + "(" * 100_000,
        "x = " + "1 + " * 200_000 + "1",
        "import os\nos" + ".path" * 200_000,
        "if x: pass\n" + "elif x: pass\n" * 50_000,
        "while True: pass",
        "x = 'a'\nfor i in range(64): x = x + x",
        "x = [1]\nwhile x: x += x",
        "x = []\nx.append(x)\nx == x\nunknown(x)",
        "def f(): f(); f()\nf()",
        "class A:\n  def __getattr__(self, n): return self.b + self.c\nA().a",
        "".join(" " * n + "for x in range(64):\n" for n in range(20)) + " " * 20 + "pass",
        "import re\nre.match('(a*)*(a*)*b', '" + "a" * 70 + "')",
        "import importlib\nimportlib.import_module('a.' * 9 + 'a' * 9)\x00\xff",
    ],
    ids=range(13),
)
def test_enormous_or_endless_code_gives_a_verdict(env, source):
    env.add("app", {"app/__init__.py": "exec('')\n" + source})
    assert env.check().findings == []


def test_a_later_check_sees_each_change(env, sw):
    parts = {f"lib/part{n}.py": "X = 1" for n in range(40)}
    imports = "".join(f"from .part{n} import X\n" for n in range(40))
    switch = "import os\nif os.environ.get('LIB_EXTRA'):\n  import absent"
    env.add("lib", {"lib/__init__.py": imports + switch, **parts})

    def check_until_stored():
        """A result is not stored while the files are brand new."""
        shutil.rmtree(sw.cache, ignore_errors=True)
        for _ in range(3):
            assert env.check().findings == []
        assert any(b"part39.py" in f.read_bytes() for f in sw.cache.rglob("*") if f.is_file())

    check_until_stored()
    env.check(env={"LIB_EXTRA": "1"}).only(MODULE)
    edited = env.site / "lib/part7.py"
    times = edited.stat()
    edited.write_text("Y = 1")
    os.utime(edited, ns=(times.st_atime_ns, times.st_mtime_ns))
    env.check().only(NAME)
    edited.write_text("X = 1")
    check_until_stored()
    write_files(env.site, {"lib/part8/__init__.py": ""})
    env.check().only(NAME)
