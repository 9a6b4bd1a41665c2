// Python source: the parser alone, and the model of importing it.

#include "catalog/catalog.hpp"
#include "check/imports/import_model.hpp"
#include "python/source/tree.hpp"
#include "targets.hpp"

namespace sw::fuzz {
namespace {

const Strings kPrograms = {
    R"(import sys, os.path as p, re
from . import other as o
from .other import *
from typing import TYPE_CHECKING
__all__ = ["a", *sorted({k for k in dir() if k[0] != "_"})]
if sys.version_info[:2] >= (3, 9) and not TYPE_CHECKING or o.x:
    import missing
elif (n := len(sys.argv)) > 1: pass
try:
    from other import gone
except (ImportError, o.E) as e:
    raise RuntimeError(f"{e!r:>{n}} {o.__version__}") from e
finally:
    del p
)",
    R"(import importlib, contextlib, sys, types
table = {"a": ["b", "c"], **dict(d=())}
class Lazy(types.ModuleType, metaclass=type):
    size: int = 3 * -2 % 5
    def __init__(self, name, /, *rest, key=None, **more) -> None:
        super().__init__(name)
    @property
    def path(self): return [x for x in table.items() if x]
def __getattr__(name):
    global table
    for key, names in table.items():
        if name in names:
            return getattr(importlib.import_module("." + key, __name__), name)
        continue
    else:
        raise AttributeError("%s has no %r" % (__name__, name))
@contextlib.contextmanager
def quiet():
    try: yield 1
    except Exception: pass
with quiet() as one, contextlib.suppress(OSError):
    sys.modules[__name__ + ".x"] = Lazy("x")
    from pkg import b
)",
    R"py(import re, os, sys, ctypes, pathlib
from importlib.metadata import version
__version__ = "1.2.3rc1"
parts = tuple(map(int, re.match(r"(\d+)\.(\d+)", __version__).groups()))
a, *b = "{}-{x}".format(1, x=parts).rsplit("-", 1)
sys.path.insert(0, os.path.join(os.path.dirname(__file__), "v"))
while b and b.pop(): break
for file in pathlib.Path(__file__).parent.glob("*.py"): ctypes.CDLL(str(file))
match parts:
    case (1, y) if y: globals().update({a: lambda z=y: z})
assert version("pkg") < __version__, b"\x00\n"
)py"};

void fuzz_source_tree(std::string_view input) {
  python::SourceTree(std::string(input)).parse_all_bodies();
}

void fuzz_import_model(std::string_view input) {
  static const catalog::Catalog catalog = catalog::Catalog::load();
  const fs::path prefix = empty_folder();
  const fs::path site = prefix / "lib/python3.11/site-packages";
  write_file(site / "pkg/__init__.py", without_paths(input));
  write_file(site / "pkg/other.py", "import pkg\n__version__ = '2.0'\nclass E(Exception): pass\n");
  const FolderTree tree;
  const target::Machine machine{.glibc = python::Version::parse("2.28"), .arch = "x86_64"};
  const check::CheckOptions options;
  const check::Installation installation(tree, prefix, machine, catalog, options);
  const auto load = [](const check::NativeLoad& asked) {
    return check::NativeOutcome{asked.name.size() % 2 == 0 ? check::Answer::Yes
                                                           : check::Answer::No};
  };
  const check::ImportModel model = check::model_imports(installation, {{.name = "pkg"}}, load);
  for (const auto& failure : model.failures) {
    require(!failure.causes.empty(), "a failure has a cause");
  }
}

}  // namespace

std::vector<Target> python_targets() {
  return {{"source-tree", fuzz_source_tree, kPrograms},
          {"import-model", fuzz_import_model, kPrograms, 100}};
}

}  // namespace sw::fuzz
