"""Holds bench/verdicts to its method, since our published figures rest on it."""

import subprocess
import sys
import venv

import pytest

from bench.corpus.cases import Case, is_put_aside, read_cases
from bench.corpus.causes import Finding, true_cause
from bench.corpus.checkers import Opinion, read_finding
from bench.corpus.environments import Unusable, really_import
from bench.corpus.report import Result, figures


def traceback_of(error: str, file: str = "/env/site-packages/app/core.py", line: str = "f()"):
    frame = f'  File "{file}", line 3, in <module>\n    {line}\n'
    return f"Traceback (most recent call last):\n{frame}{error}\n"


def test_the_split_never_changes():
    assert [n for n in range(12) if is_put_aside(f"case-{n}")] == [7, 8, 10, 11]


def test_only_new_cases_are_put_aside(tmp_path):
    first, second, *_ = (f"case-{n}" for n in range(12) if is_put_aside(f"case-{n}"))
    for file, case_id in [("studied/old.toml", first), ("split/new.toml", second)]:
        (tmp_path / file).parent.mkdir(exist_ok=True)
        (tmp_path / file).write_text(f'[{case_id}]\nsteps = ["app"]\nmodule = "app"\n')
    assert [case.id for case in read_cases(False, tmp_path)] == [first]
    assert [case.id for case in read_cases(True, tmp_path)] == [second]


def test_the_real_cases_load_and_none_put_aside_has_a_label():
    assert len(read_cases(False)) + len(read_cases(True)) >= 120
    assert not any(case.expect for case in read_cases(True))


@pytest.mark.parametrize(
    ("error", "right", "wrong"),
    [
        ("ModuleNotFoundError: No module named 'a.ops'", "imports a.ops.x", "imports a.ops2"),
        ("ImportError: cannot import name 'Old' from 'hub' (hub.py)", "hub lacks Old", "hub"),
        ("AttributeError: module 'a' has no attribute 'b'. Did you mean: 'c'?", "a.b", "a.c"),
        ("AttributeError: `np.float_` was removed in NumPy 2.0", "numpy.float_", "numpy.float"),
        ("OSError: libGL.so.1: cannot open shared object file", "no libGL.so.1", "libEGL.so.1"),
        ("OSError: libx-1-0: cannot open shared object file", "no libx-1.so.0", "libx-2.so.0"),
        ("NameError: name 'nn' is not defined", "app reads nn", "app"),
        ("ImportError: x.so: undefined symbol: _ZN3c104nameEi", "c10::name(int)", "x.so"),
        ("TypeError: f() takes no arguments", "app calls f", "app-extras calls f"),
    ],
)
def test_an_error_has_to_name_the_cause(error, right, wrong):
    cause = true_cause(traceback_of(error))
    assert cause.is_named_by(Finding("any", right))
    assert not cause.is_named_by(Finding("any", wrong))


def test_a_numpy_abi_failure_needs_its_code():
    cause = true_cause(traceback_of("ValueError: numpy.dtype size changed"))
    assert cause.is_named_by(Finding("numpy-abi", ""))
    assert not cause.is_named_by(Finding("missing-name", "app needs numpy.dtype"))


def test_a_wrapped_failure_is_named_by_what_it_wraps():
    chain = traceback_of("ModuleNotFoundError: No module named 'lost'")
    chain += "\nThe above exception was the direct cause of the following exception:\n\n"
    chain += traceback_of("RuntimeError: see above", line="raise RuntimeError(text) from error")
    assert str(true_cause(chain)) == "module lost"


def test_a_guard_is_named_by_its_distribution(tmp_path):
    site = tmp_path / "site-packages"
    (site / "the_app-1.dist-info").mkdir(parents=True)
    (site / "the_app-1.dist-info/RECORD").write_text("app/core.py,,\n")
    line = "raise Error(old or \"No module named 'quoted'\")"
    cause = true_cause(traceback_of("Error: too old", f"{site}/app/core.py", line))
    assert str(cause) == "guard the-app the_app"


def test_the_path_and_the_fix_name_nothing(tmp_path):
    cause = true_cause(traceback_of("ModuleNotFoundError: No module named 'jax'"))
    finding = {"code": "any", "message": f"{tmp_path}/jax/x.so is cut", "fix": "install jax"}
    assert not cause.is_named_by(read_finding(finding, tmp_path / "jax"))


def test_the_figures():
    cause = true_cause(traceback_of("ModuleNotFoundError: No module named 'lost'"))
    right, wrong = Finding("any", "lost"), Finding("any", "else")
    results = [
        Result("named", cause, Opinion([wrong, right], [])),
        Result("other cause", cause, Opinion([wrong], [])),
        Result("only a warning", cause, Opinion([], [right])),
        Result("crash", cause, Opinion.of_a_crash("lost")),
        Result("quiet", None, Opinion([], [wrong])),
        Result("false alarm", None, Opinion([wrong], [])),
    ]
    assert figures("x", results) == "| `x` | 1 of 4 (25%) | 3 of 4 (75%) | 1 of 2 (50%) | 0.50 |"


class TestTheRealImport:
    @pytest.fixture
    def run(self, tmp_path):
        if subprocess.run(["unshare", "-rmn", "true"], capture_output=True).returncode != 0:
            pytest.skip("needs user namespaces")
        venv.create(tmp_path, symlinks=True)
        site = tmp_path / f"lib/python3.{sys.version_info.minor}/site-packages"

        def run(source: str, module: str = "app", **fields):
            (site / "app.py").write_text(source)
            return really_import(Case("id", [], module, **fields), tmp_path)

        return run

    def test_a_failure_that_was_survived_is_not_the_cause(self, run):
        survived = "import traceback\ntry: import optional\nexcept Exception: traceback.print_exc()"
        assert run(survived).imports
        assert str(true_cause(run(f"{survived}\nimport lost").traceback)) == "module lost"

    def test_a_crash_is_a_failure(self, run):
        assert str(true_cause(run("import os; os.abort()").traceback)) == "other app"

    def test_a_misspelt_module_is_not_a_broken_environment(self, run):
        with pytest.raises(Unusable):
            run("", module="ap")

    def test_a_library_is_hidden_from_one_case_only(self, run):
        source = "import ctypes; ctypes.CDLL('libstdc++.so.6')"
        hidden = run(source, hide=["libstdc++*"])
        assert str(true_cause(hidden.traceback)) == "library libstdc++.so.6"
        assert run(source).imports
