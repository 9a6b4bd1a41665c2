"""`check` on classes, calls and compiled modules. The real import is the oracle where it can be."""

import textwrap
import zlib

import pytest
from support.native import MODULE_SUFFIX, Venv, library, module, write_files

MODULE, NAME, CONFLICT = "missing-module", "missing-name", "version-conflict"

CLASSES = """
    import dataclasses, enum, typing
    class Plain:
        known = 1
        def method(self, first): pass
    class Generic(typing.Generic[typing.TypeVar("T")]): pass
    class Colour(enum.Enum): RED = 1
    class Meta(type):
        def __getattr__(cls, name):
            return 1 if name.islower() and name[0] != "_" else type.__getattribute__(cls, name)
        def __getitem__(cls, item): return cls
    class Magic(metaclass=Meta):
        def __init__(self, module): __import__(module)
    class Created:
        def __new__(cls, module): return __import__(module)
    @dataclasses.dataclass
    class Record: size: int = 0
    class Filled: pass
    for part in ("one", "two"): setattr(Filled, "get_" + part, 1)
    plain = Plain()
    def field(pattern=None, **more):
        if "regex" in more:
            raise TypeError("`regex` is removed")
"""
SELF_CHECK = """
    import os
    found_version = str(os.getpid())
    if found_version == "0":
        raise ImportError("the versions differ")
"""
REPLACED = """
    import argparse, sys
    sys.modules[__name__] = argparse.Namespace(__path__=list(__path__), __spec__=__spec__)
"""
MADE_CLASS = """
    import importlib, sys, types
    class Lazy(types.ModuleType):
        def __getattr__(self, name):
            if name not in self.origins:
                raise AttributeError(name)
            return getattr(importlib.import_module(self.origins[name]), name)
    made = type("lib", (Lazy,), {"origins": {"App": "lib.part"}})(__name__)
    made.__path__ = __path__
    sys.modules[__name__] = made
"""
ALIASES = """
    import sys, lib
    for name in list(sys.modules):
        if name == "lib" or name.startswith("lib."):
            sys.modules[f"app.packages.{name}"] = sys.modules[name]
"""
FINDER = """
    import os, sys
    class Finder:
        known = {__name__ + "." + str(os.getpid())}
        def find_spec(self, name, path, target=None):
            return self if name in self.known else None
    sys.meta_path.append(Finder())
"""
PUT_OFF = """
    from typing import TYPE_CHECKING
    from .anyio._lazyimport import install_lazy_importer
    if TYPE_CHECKING or not install_lazy_importer():
        from .part import App as App
        from .fine import Other as Other
"""
LAZY_IMPORTER = """
    import importlib, sys
    def install_lazy_importer():
        where = {"App": "lib.part", "Other": "lib.fine"}
        def find(name):
            if name not in where:
                raise AttributeError(name)
            return getattr(importlib.import_module(where[name]), name)
        sys._getframe(1).f_globals["__getattr__"] = find
        return True
"""
MEMBERS = """
    import enum, sys
    class Filter(enum.IntEnum): BOX = 1
    for item in Filter: setattr(sys.modules[__name__], item.name, item.value)
"""
COMPUTED = "import os\nfor n in [os.path.expanduser('hot')]: globals()[n + '_r'] = 1"
STUB = {"lib/__init__.pyi": "listed: int"}
FORWARDING = """
    import os
    class Field:
        def __init__(self, *, default=None): pass
    class Text(Field):
        def __init__(self, **more):
            more.pop("size", None)
            if os.getpid() > 0:
                more.pop("legacy", None)
            super().__init__(**more)
    class Number(Field):
        def __init__(self, **more): super().__init__(**more)
"""
REGISTRY = """
    kinds = {}
    class Base:
        def __init_subclass__(cls): kinds[cls.__name__] = cls
    class Meta(type):
        def __init__(cls, name, bases, names): others[name] = cls
    others = {}
    class Text(Base): pass
    class Number(metaclass=Meta): pass
    def find(table, name):
        if name not in table:
            raise ImportError(name)
"""
OLD_NAMES = """
    import importlib.machinery, re, sys
    OLD = re.compile(rf"{re.escape(__name__)}[.](\\w+)_fast")
    class Finder:
        def find_spec(self, name, path=None, target=None):
            if OLD.fullmatch(name) is not None:
                return importlib.machinery.ModuleSpec(name, None, is_package=True)
    sys.meta_path.append(Finder())
"""
MUCH_USED = """
    import os
    def register(item): [os.getpid() + n for n in range(50)]
    for _ in range(100): register(1)
"""
SET_THROUGH_SUPER = """
    class Layer:
        def __init__(self):
            super().__setattr__("buffers", {})
            self.register()
        def register(self):
            if "buffers" not in self.__dict__:
                raise AttributeError("not initialised")
"""
HOOKED = """
    class Base:
        def __init_subclass__(cls): {}
    class Encoder(Base):
        def __init__(self, dense=True): pass
"""
WRAPPED = HOOKED.format("cls.__init__ = lambda self, **more: None")
DEPRECATING = """
    import sys, types
    class Wrapper(types.ModuleType):
        def __init__(self, module):
            super().__init__(module.__name__)
            self.__dict__["_module"] = module
        def __getattr__(self, name): return getattr(self._module, name)
        def __setattr__(self, name, value): setattr(self._module, name, value)
    def deprecate(module_name, name):
        module = sys.modules[module_name]
        if not isinstance(module, Wrapper):
            sys.modules[module_name] = module = Wrapper(module)
        setattr(module, name, 1)
    deprecate(__name__, "old")
    deprecate(__name__, "older")
    later = 1
"""
STORING = """
    import sys, types
    class Settings(types.ModuleType):
        def __setattr__(self, name, value): super().__setattr__(name, value)
    sys.modules[__name__] = Settings(__name__)
"""
SERVING = """
    import importlib.machinery, sys
    class Finder:
        def find_spec(self, name, path=None, target=None):
            if name == "lib.served":
                return importlib.machinery.ModuleSpec(name, None, is_package=True)
    sys.meta_path.append(Finder())
    import lib.served
"""
PROPERTIES = """
    def module_getattr(cls):
        known = {name: each for name, each in vars(cls).items() if isinstance(each, property)}
        instance = cls()
        def __getattr__(name):
            if name in known:
                return known[name].__get__(instance)
            raise AttributeError(name)
        return __getattr__
    @module_getattr
    class __getattr__:
        old = property(lambda self: 1)
"""
COMPLAINING = """
def load():
    try: from lib import gone
    except ImportError: log("it is gone")
"""
SWITCHED = """
SWITCHES = {{"old": True}}
class Base:
    def __init_subclass__(cls):
        {}
class Derived(Base): pass
if SWITCHES["old"]: from lib import gone
"""
BY_SPEC = """
    import importlib
    def __getattr__(name):
        return getattr(importlib.import_module(".part", __spec__.parent), name)
"""
EXECUTING = """
    def load(name):
        exec(f"{}")
    load("os")
"""
# The package behind the finder imports the served name itself, as setuptools does with distutils.
SHIM = """
    import importlib, importlib.util, sys
    class Shim:
        def find_spec(self, name, path=None, target=None):
            if name != "retired":
                return None
            try:
                self.module = importlib.import_module("lib.host.kept")
            except Exception:
                return None
            return importlib.util.spec_from_loader(name, self)
        def create_module(self, spec): return self.module
        def exec_module(self, module): pass
    sys.meta_path.insert(0, Shim())
"""
SHIM_HOST = {"lib/host/__init__.py": "import retired", "lib/host/kept.py": ""}
BROKEN_PART = {"lib/part.py": "import absent\nApp = 1"}
PUT_OFF_PARTS = {
    **BROKEN_PART,
    "lib/fine.py": "Other = 1",
    "lib/anyio/_lazyimport.py": LAZY_IMPORTER,
}
OPTIONAL = "try:\n  import lib\n  {}\nexcept ImportError:\n  lib = None\nif lib: lib.gone"


def case(label: str, code: str | None, app: str, lib: str = CLASSES, files: dict | None = None):
    return pytest.param(code, app, {"lib/__init__.py": lib, **(files or {})}, id=label)


def use(label: str, code: str | None, expression: str):
    return case(label, code, f"import lib\n{expression}")


CASES = [
    use("class-attribute", NAME, "lib.Plain.gone"),
    use("class-has-it", None, "lib.Plain.known, lib.Plain.mro(), lib.Filled.get_one"),
    use("instance-attribute", NAME, "lib.plain.gone()"),
    use("patched", None, "lib.Plain.added = 1\nlib.plain.added, lib.Plain.added"),
    use("member", NAME, "lib.Colour.BLUE"),
    use("enumeration-has-it", None, "lib.Colour.RED, lib.Colour['RED'], lib.Colour(1)"),
    use("metaclass-serves", None, "lib.Magic.anything, lib.Magic[int]"),
    use("not-generic", CONFLICT, "x: lib.Plain[int]"),
    use("generic", None, "x: lib.Generic[int]"),
    use("constructor-with-metaclass", MODULE, "lib.Magic('absent')"),
    use("new", MODULE, "lib.Created('absent')"),
    use("constructors-work", None, "lib.Magic('os'), lib.Created('os'), lib.Record(size=1)"),
    use("unknown-field", CONFLICT, "lib.Record(colour=1)"),
    use("too-few-arguments", CONFLICT, "lib.plain.method()"),
    use("too-many-arguments", CONFLICT, "lib.plain.method(1, 2)"),
    use("refused-argument", CONFLICT, "lib.field(regex='a')"),
    case(
        "none-for-a-module",
        MODULE,
        "try: import absent\nexcept ImportError: absent = None\nabsent.X",
    ),
    case("forwarded-keyword", CONFLICT, "import lib\nlib.Number(missing=1)", FORWARDING),
    case("forwarded-and-known", None, "import lib\nlib.Text(default=1, size=2)", FORWARDING),
    case("perhaps-not-forwarded", None, "import lib\nlib.Text(legacy=1)", FORWARDING),
    case("members-as-names", None, "from lib import BOX", MEMBERS),
    case("no-such-member", NAME, "from lib import ANTIALIAS", MEMBERS),
    case("computed-name", None, "from lib import hot_r", COMPUTED, STUB),
    case("unknown-to-stub-and-package", NAME, "from lib import gone", COMPUTED, STUB),
    case(
        "module-in-a-record",
        NAME,
        "from lib import gone",
        "import typing, lib\nclass Row(typing.NamedTuple): module: object\nRow(lib)",
    ),
    case("standard-name", NAME, "from os import nope"),
    case("standard-names-are-sure", NAME, OPTIONAL.format("from _thread import get_ident"), ""),
    case("frozen-module", None, "import _frozen_importlib_external"),
    case(
        "call-below-imports",
        NAME,
        OPTIONAL.format("lib.unread([])"),
        "from copy import copy as unread",
    ),
    case("own-version-check", NAME, OPTIONAL.format("pass"), SELF_CHECK),
    case(
        "absent-from-sys-modules",
        NAME,
        OPTIONAL.format("pass"),
        "import sys\nif 'absent' in sys.modules: import absent",
    ),
    case(
        "defined-by-text",
        None,
        "from lib import f",
        "import os\nrun = [exec][os.getpid() < 0]\nrun('def f(): pass')",
    ),
    case(
        "star-leaves-what-is-borrowed",
        NAME,
        "from lib import pid",
        "from .part import *",
        {
            "lib/part.py": "from .ids import pid\nimport copy\ncopy.copy(1)\n__all__ = []",
            "lib/ids.py": "import os\npid = os.getpid()",
        },
    ),
    case("replaced-package", MODULE, "import lib.part", REPLACED, BROKEN_PART),
    case("made-class", MODULE, "from lib import App", MADE_CLASS, BROKEN_PART),
    case(
        "alias-lacks",
        NAME,
        "from . import packages\nfrom app.packages.lib import gone",
        "",
        {"app/packages.py": ALIASES},
    ),
    case(
        "alias-has-it",
        None,
        "from . import packages\nfrom app.packages.lib import X",
        "X = 1",
        {"app/packages.py": ALIASES},
    ),
    case(
        "finder-serves-its-own",
        MODULE,
        "import lib.gone",
        "from .vendored import six",
        {"lib/vendored/six.py": FINDER},
    ),
    case("filled-by-subclassing", None, "import lib\nlib.find(lib.kinds, 'Text')", REGISTRY),
    case("filled-by-metaclass", None, "import lib\nlib.find(lib.others, 'Number')", REGISTRY),
    case("finder-matches", None, "from lib import part_fast", OLD_NAMES),
    case("finder-does-not-match", NAME, "from lib import gone", OLD_NAMES),
    case("much-used-function", CONFLICT, "import lib\nlib.register()", MUCH_USED),
    case("set-through-super", None, "import lib\nlib.Layer()", SET_THROUGH_SUPER),
    case("hooked-class", CONFLICT, "import lib\nlib.Encoder(sparse=1)", HOOKED.format("pass")),
    case("wrapped-by-hook", None, "import lib\nlib.Encoder(sparse=1)", WRAPPED),
    case("wrapper-has-it", None, "import lib\nlib.old, lib.older, lib.later", DEPRECATING),
    case("wrapper-stores", None, "import lib\nlib.added = 1\nlib.added", STORING),
    case("wrapper-lacks", NAME, "import lib\nlib.gone", DEPRECATING),
    case(
        "alias-of-a-served-module",
        None,
        "from . import packages\nfrom app.packages.lib.served import __name__",
        SERVING,
        {"app/packages.py": ALIASES},
    ),
    case("property-is-served", None, "from lib import old", PROPERTIES),
    case("no-such-property", NAME, "from lib import gone", PROPERTIES),
    case("executes-an-import", NAME, "from lib import os", EXECUTING.format("import {name}")),
    case(
        "executes-a-global",
        None,
        "from lib import os",
        EXECUTING.format("global {name}; import {name}"),
    ),
    case("handler-runs-too-early", NAME, f"{COMPLAINING}load()\nlog = print"),
    case("handler-has-its-names", None, f"{COMPLAINING}log = print\nload()"),
    case("hook-reads-a-table", NAME, SWITCHED.format("cls.old = SWITCHES['old']")),
    case("hook-writes-a-table", None, SWITCHED.format("SWITCHES['old'] = False")),
    case("lazy-by-spec", MODULE, "from lib import App", BY_SPEC, BROKEN_PART),
    case("finder-needs-itself", None, "import lib, retired", SHIM, SHIM_HOST),
    case("such-a-finder-declines", MODULE, "import lib, absent", SHIM, SHIM_HOST),
    case("put-off-import", MODULE, "from lib import App", PUT_OFF, PUT_OFF_PARTS),
    case("put-off-and-unused", None, "from lib import Other", PUT_OFF, PUT_OFF_PARTS),
    case(
        "product",
        MODULE,
        "import itertools\nfor a, b in itertools.product(['o', 'ab'], ['s']): __import__(a + b)",
    ),
]


@pytest.fixture
def env(sw):
    return Venv(sw)


@pytest.mark.parametrize(("code", "app", "files"), CASES)
def test_the_verdict_is_that_of_the_real_import(env, code, app, files):
    files = {"app/__init__.py": app, **files}
    for name, requires in (("lib", []), ("app", ["lib"])):
        own = {path: textwrap.dedent(text) for path, text in files.items() if path[:3] == name}
        env.add(name, own, requires=requires)
    assert env.imports("app") == (code is None)
    if code is None:
        assert env.check().findings == []
    else:
        env.check().only(code)


def holding(*texts: bytes) -> bytes:
    """An extension module `_core` with these among its constants."""
    arrays = (f"const char t{n}[] = {{{','.join(map(str, t))},0}};" for n, t in enumerate(texts))
    return module("_core", "".join(arrays))


def lacks(env: Venv, statement: str) -> bool:
    env.add("app", {"app/__init__.py": statement}, requires=["lib"])
    return [each["code"] for each in env.check().errors] == [NAME]


def lzss_literals(text: bytes) -> bytes:
    return b"".join(b"\xff" + text[at : at + 8] for at in range(0, len(text), 8))


TABLE = b"__main____test__prefixes"
LZSS_MARK = b"LZSS string data decompression failed"
ZLIB_MARK = b"Failed to import '%.20s.decompress' - cannot initialise module"


@pytest.mark.parametrize(
    ("mark", "table", "is_read"),
    [
        (ZLIB_MARK, zlib.compress(TABLE + b"hidden_prefix" * 9, 9), True),
        # Seven more bytes, and then a reference to the six that end nine bytes earlier.
        (LZSS_MARK, lzss_literals(TABLE) + b"\x7fhidden_\x09\x03" + bytes(8), True),
        (ZLIB_MARK, b"BZh9", False),
    ],
    ids=["zlib", "lzss", "unknown"],
)
def test_the_compressed_names_of_a_cython_module(env, mark, table, is_read):
    env.add_module("lib", holding(b"cython_runtime", mark, table, b"array.__getattr__"))
    assert not lacks(env, "from lib._core import hidden_prefix")
    assert lacks(env, "from lib._core import gone") == is_read


@pytest.mark.parametrize(
    "copying",
    [
        "for name in dir(_core): globals()[name] = getattr(_core, name)",
        "globals().update(vars(_core))",
        "for name in dir(_core.Functions): globals()['_' + name] = 1",
    ],
)
def test_names_that_are_copied_from_an_extension_module(env, copying):
    env.add_module("lib", holding(b"Functions", b"present"), f"from . import _core\n{copying}")
    assert not lacks(env, "from lib import present")
    assert lacks(env, "from lib import gone")


def test_compiled_code_may_add_to_a_module_that_it_names(env):
    files = {"lib/cuda.py": "", "lib/_core.pyi": "class FloatTensor: ..."}
    env.add_module("lib", holding(b"lib.cuda"), files=files)
    assert not lacks(env, "from lib.cuda import FloatTensor")
    assert lacks(env, "from lib.cuda import gone")


def test_a_module_that_is_made_from_a_compiled_object(env):
    making = "made = types.ModuleType('made')\nfor n in dir(_core.ffi): setattr(made, n, 1)"
    env.add_module(
        "lib", holding(b"ffi", b"PRESENT"), f"import types\nfrom . import _core\n{making}"
    )
    assert not lacks(env, "import lib\nlib.made.PRESENT")
    assert lacks(env, "import lib\nlib.made.GONE")


@pytest.mark.parametrize(("mark", "is_its_source"), [(b"a1__mypyc", True), (b"other", False)])
def test_the_source_beside_a_compiled_module(env, mark, is_its_source):
    env.add("lib", {"lib/__init__.py": ""})
    files = {"app/_core.py": "from lib import gone"}
    env.add_module("app", holding(mark), files=files, requires=["lib"])
    assert bool(env.check().errors) == is_its_source


def test_the_catalog_decides_for_a_module_with_unread_names(env):
    files = {"matplotlib/__init__.py": "", "matplotlib/cm.py": "exec('viridis = 1')"}
    env.add("matplotlib", files, version="3.9.0")
    assert not lacks(env, "from matplotlib.cm import viridis")
    assert lacks(env, "from matplotlib.cm import register_cmap")


def test_a_call_that_compiled_code_is_known_to_refuse(env):
    native = module("_message", 'const char* volatile s = "Message _CheckCalledFromGeneratedFile";')
    descriptor = """
        from google._upb import _message
        class FieldDescriptor(metaclass=type("Meta", (type,), {})):
            def __new__(cls, name): _message.Message._CheckCalledFromGeneratedFile()
    """
    files = {
        f"google/_upb/_message{MODULE_SUFFIX}": native,
        "google/protobuf/__init__.py": textwrap.dedent(descriptor),
    }
    env.add("protobuf", files, version="5.0")
    generated = "from google.protobuf import FieldDescriptor\nFieldDescriptor(name='a')"
    env.add("app", {"app/__init__.py": generated}, requires=["protobuf"])
    finding = env.check().only(CONFLICT)
    assert (finding["package"], finding["involved"]) == ("app", ["protobuf"])
    assert "'protobuf<4'" in finding["fix"]


@pytest.mark.parametrize(("other", "fails"), [("1.0", True), ("2.0", False)])
def test_a_projects_catalog_adds_a_known_failure(env, tmp_path, other, fails):
    row = 'module = "app"\nversions = ">=1"\nwith = "other<2"\nmessage = "too old"\n'
    write_files(tmp_path, {"extra.toml": f"format = 1\n[[imports.failures]]\n{row}"})
    env.add("other", {"other/__init__.py": ""}, version=other)
    env.add("app", {"app/__init__.py": ""})
    errors = env.check("--catalog", tmp_path / "extra.toml").errors
    assert ["ImportError: too old" in each["message"] for each in errors] == [True] * fails


def test_a_name_that_the_stub_omits_may_be_in_a_library_behind_the_extension(env):
    common = library('const char name[] = "ThreadPool";', "libcommon.so")
    files = {
        "lib/libcommon.so": common,
        "lib/ir.py": "from . import _core\nexec('pass')",
        "lib/ir.pyi": "listed: int",
    }
    shell = module("_core", "extern char name[]; char* used = name;", [common], runpath="$ORIGIN")
    env.add_module("lib", shell, files=files)
    assert not lacks(env, "from lib.ir import ThreadPool")
    assert lacks(env, "from lib.ir import Absent")


@pytest.mark.parametrize(("name", "may_be_there"), [("added", True), ("absent", False)])
def test_an_extension_may_add_names_to_another_packages_module(env, name, may_be_there):
    env.add("lib", {"lib/__init__.py": ""})
    native = module("_core", 'const char* volatile texts[] = {"lib", "added"};')
    env.add_module("app", native, f"import lib\nfrom . import _core\nlib.{name}")
    assert (env.check().errors == []) == may_be_there


def test_a_script_is_named_when_a_package_refuses_its_call(sw, env):
    env.add("lib", {"lib/__init__.py": textwrap.dedent(CLASSES)})
    sw.write("train.py", "import lib\nlib.field(regex='a')")
    assert env.check("--import", "train.py").only(CONFLICT)["package"] == "train.py"
