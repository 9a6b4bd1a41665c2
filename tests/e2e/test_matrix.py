"""`[matrix]` and `[tasks]`, on made-up packages."""

import json
import shutil
import signal
import sys
import time
from pathlib import Path
from xml.etree import ElementTree

import pytest
from support.building import commit_all, package, write_library, write_program
from support.program import snapshot
from support.stacks import publish_torch
from support.wheels import make_project, make_sdist, make_wheel

PYTHON = f"{sys.version_info.major}.{sys.version_info.minor}"

# Each real run of it adds a line to runs.txt.
GENERATE = """\
import os, pathlib, sys
import lib
with open("runs.txt", "a") as runs:
    print(os.environ["STACKWRIGHT_CELL"], file=runs)
pathlib.Path(sys.argv[1], "version.txt").write_text(lib.__version__)
"""
# For a run that fails, and prints bytes that are not UTF-8.
LENIENT = {"status": 1, "errors": "replace"}
DATA_TASK = """
[tasks.data]
command = ["python", "generate.py", "${output}"]
inputs = ["generate.py"]
outputs = ["data/${label}/"]
"""


@pytest.fixture
def project(sw, index, wheels):
    """Writes a manifest over lib 1.0, 2.0 and 3.0."""
    index.add(*(make_wheel(wheels, "lib", version) for version in ("1.0", "2.0", "3.0")))
    sw.write("generate.py", GENERATE)

    def write(values='["1.0"]', tasks=DATA_TASK, matrix="", top=""):
        text = f"{top}\n[matrix]\n{matrix}\n[matrix.packages]\nlib = {values}\n{tasks}"
        sw.write("stackwright.toml", text)

    return write


def states(result) -> dict[str, str]:
    return {cell["label"]: cell["state"] for cell in result.json["cells"]}


def run(sw, *arguments, **options) -> dict[str, str]:
    return states(sw("matrix", "run", "--json", *(arguments or ["data"]), **options))


def labels(sw, *arguments) -> list[str]:
    return [cell["label"] for cell in sw("matrix", "list", "--json", *arguments).json]


def versions_written(folder: Path) -> dict[str, str]:
    return {file.parent.name: file.read_text() for file in folder.glob("data/*/version.txt")}


def shell_task(script: str, rest: str = 'outputs = ["data/${label}/"]') -> str:
    return f'[tasks.data]\ncommand = ["sh", "-c", {json.dumps(script)}]\n{rest}\n'


def test_cells_come_from_axes_less_exclude_plus_include(sw, project):
    project(
        '["1.0", "2.0"]',
        matrix="""
        python = [3.10, "cp311"]
        cxx11-abi = [true, false]
        exclude = [{ python = "3.10", lib = "2.0" }, { cxx11-abi = false, lib = ["1.0", "2.0"] }]
        include = [{ python = "3.13", cxx11-abi = false }, { python = "3.11", lib = "2.0" }]
        """,
    )
    assert labels(sw) == [
        "py3.10-cxx11-1.0",
        "py3.11-cxx11-1.0",
        "py3.11-cxx11-2.0",
        "py3.13-precxx11-1.0",
        "py3.13-precxx11-2.0",
        "py3.11-precxx11-2.0",
    ]
    assert labels(sw, "--cell", "Python=3.13, lib=2.0", "--cell", "PY3.10-*") == [
        "py3.10-cxx11-1.0",
        "py3.13-precxx11-2.0",
    ]
    github = sw("matrix", "list", "--github", "--cell", "python=3.10").stdout
    job = {"cell": "py3.10-cxx11-1.0", "python": "3.10", "cxx11-abi": "true", "lib": "1.0"}
    assert github.count("\n") == 1 and json.loads(github) == {"include": [job]}
    assert sw("matrix", "list").stdout.splitlines()[1].split() == [*job.values()]
    slip = sw("matrix", "list", "--cell", "py3.10-cxx11-1.o", status=2)
    assert "did you mean `py3.10-cxx11-1.0`" in slip.stderr


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"values": "[]"}, "has 0 values"),
        ({"values": '["1.0", "==1.0"]'}, "has `1.0` twice"),
        ({"values": '[">=2"]'}, "not a valid label"),
        ({"values": '[{ label = "../up", version = "1.0" }]'}, "not a valid label"),
        ({"values": '["1.0", { label = "1_0" }]'}, "would share their files"),
        ({"matrix": 'torch = ["2.5.1"]'}, "go under [matrix.packages]"),
        ({"matrix": 'target = ["lab"]'}, "no target `lab`"),
        ({"matrix": 'exclude = [{ lib = "1.1" }]'}, "has no value `1.1`"),
        ({"matrix": 'exclude = [{ lib = "1.0" }]'}, "leaves no entry"),
        ({"matrix": 'include = [{ python = "3.12" }]'}, "no axis `python`"),
        ({"matrix": 'keep-installed = "2.0"'}, "no entry is labelled `2.0`"),
        (
            {"values": str([*map(str, range(100))]) + f"\nmore = {[*map(str, range(100))]}"},
            "more than 4096 entries",
        ),
        ({"tasks": '[tasks.data]\ncommand = "make data"'}, "must be a list of arguments"),
        ({"tasks": shell_task("echo ${label}")}, "inside the text of a script"),
        ({"tasks": shell_task("true", 'outputs = ["../data"]')}, "cannot be an output"),
        ({"tasks": shell_task("true", 'outputs = ["."]')}, "cannot be an output"),
        ({"tasks": shell_task("true", 'outputs = ["${lable}"]')}, "did you mean ${label}"),
        ({"tasks": DATA_TASK.replace("${output}", "data/${label}")}, "write ${output} instead"),
        (
            {"values": '["1.0", "2.0"]', "tasks": shell_task("true", 'outputs = ["data"]')},
            "two outputs of data would be written to data",
        ),
    ],
)
def test_a_bad_manifest_is_refused_with_its_line(sw, project, settings, message):
    project(**settings)
    result = sw("matrix", "run", "data", status=2)
    assert message in result.stderr and "stackwright.toml:" in result.stderr
    assert not (sw.project / ".matrix").exists()


def test_each_cell_has_its_own_lock_and_outputs_and_one_stays_installed(sw, project):
    project('["2.0", "1.0"]', matrix='keep-installed = "last"', top='requires = ["lib>=3"]')
    result = sw("matrix", "run", "data")
    assert [line.split()[:2] for line in result.stdout.splitlines()] == [
        ["entry", "result"],
        ["2.0", "ran"],
        ["1.0", "ran"],
    ]
    assert versions_written(sw.project) == {"1.0": "1.0", "2.0": "2.0"}
    assert sw.locked("pylock.cell-2_0.toml") == {"lib": "2.0"}
    assert not (sw.project / "pylock.toml").exists()
    assert sw.installed() == {"lib": "1.0"}

    before = snapshot(sw.project / "data")
    assert run(sw) == {"2.0": "cached", "1.0": "cached"}
    assert snapshot(sw.project / "data") == before

    shutil.rmtree(sw.venv)
    assert run(sw, "data", "--cell", "1.0", "--rerun") == {"1.0": "ran"}
    assert not sw.venv.exists()


def test_another_folder_restores_outputs_with_no_environment_or_index(sw, project, index, tmp_path):
    make_project(sw.project / "helper", "helper", "1.0")
    project('["1.0", "2.0"]', top='requires = ["./helper"]')
    run(sw)
    other = tmp_path / "other place"
    shutil.copytree(sw.project, other, ignore=shutil.ignore_patterns("data", ".matrix", "runs.txt"))
    index.close()
    assert set(run(sw, "data", "--locked", cwd=other).values()) == {"cached"}
    assert versions_written(other) == {"1.0": "1.0", "2.0": "2.0"}
    assert not list(other.glob(".matrix/*/env")) and not (other / "runs.txt").exists()

    # What is restored is the user's to change, and the cache does not change with it.
    (other / "data/1.0/version.txt").write_text("edited")
    run(sw, "data", "--force", cwd=other)
    assert versions_written(other)["1.0"] == "1.0"


def test_the_key_follows_all_that_a_task_is_given_and_nothing_else(sw, project, index, wheels):
    make_project(sw.project / "helper", "helper", "1.0")
    sw.write("cases/a.txt", "a")
    sw.write("notes/deep/b.json", "b")
    task = DATA_TASK.replace('["generate.py"]', '["cases", "notes/**/*.json"]\npass-env = ["SEED"]')
    top = 'requires = ["-e ./helper"]'
    project('["latest"]', task, top=top)

    def key(*arguments, **options):
        result = sw("matrix", "run", "--dry-run", "--json", "data", *arguments, **options)
        return result.json["cells"][0]["key"]

    sw("matrix", "lock")
    keys = [key()]
    sw.write("notes/other.txt", "no input")
    sw.write("cases/__pycache__/a.pyc", "no input")
    index.add(make_wheel(wheels, "lib", "4.0"))
    assert key(env={"OTHER": "1"}) == keys[0]

    keys += [key(env={"SEED": "1"}), key("--upgrade"), key("--", "--fast")]
    for file in ("cases/a.txt", "notes/c.json", "generate.py", "helper/src/helper/__init__.py"):
        sw.write(file, "# changed")
        keys.append(key())
    project('["latest"]', task + 'env = { MODE = "x" }', top=top)
    keys.append(key())
    assert len(set(keys)) == len(keys)
    assert not (sw.project / ".matrix").exists()

    shutil.rmtree(sw.project / "cases")
    assert "the input `cases` matches no file" in sw("matrix", "run", "data", status=2).stderr


def test_values_arrive_as_words_and_variables(sw, project):
    sw.write(
        "show.py",
        "import json, os, sys\njson.dump([sys.argv[2:], dict(os.environ)], open(sys.argv[1], 'w'))",
    )
    project(
        '[{ label = "old", version = "<2" }]',
        """
        [tasks.data]
        command = ["python", "show.py", "${output:1}", "${version:lib}", "a $(b) ${value:lib}; c"]
        env = { WHERE = "${label} *" }
        outputs = ["${label}.json"]
        """,
        matrix=f'python = ["{PYTHON}"]',
    )
    sw("matrix", "run", "data", "--", "${mine}", env={"UNDECLARED": "1"})
    words, variables = json.loads((sw.project / f"py{PYTHON}-old.json").read_text())
    assert words == ["1.0", "a $(b) old; c", "${mine}"]
    assert variables["WHERE"] == f"py{PYTHON}-old *"
    assert variables["STACKWRIGHT_CELL_LIB"] == "old"
    assert variables["STACKWRIGHT_CELL_PYTHON"] == PYTHON
    assert "UNDECLARED" not in variables
    flagged = sw("matrix", "run", "data", "--python", "3.9", status=2)
    assert f"--cell python={PYTHON}" in flagged.stderr


def test_a_task_without_outputs_runs_every_time_even_without_a_matrix(sw):
    sw.write("stackwright.toml", shell_task('echo "${WORD}" >> runs.txt', ""))
    for word in ("one", "two"):
        assert run(sw, env={"WORD": word}) == {"default": "ran"}
    assert (sw.project / "runs.txt").read_text() == "one\ntwo\n"


def test_the_rest_go_on_after_a_cell_that_cannot_resolve_or_fails(sw, project):
    script = r"""echo part > "$STACKWRIGHT_OUTPUT/file"; printf '<odd> \033[1m \377 ]]>\n'
        test "$STACKWRIGHT_CELL" = 2.0 || exit 7"""
    project('["9.0", "1.0", "2.0"]', shell_task(script))
    result = sw("matrix", "run", "data", "--json", "--junit", "out/junit.xml", "-q", **LENIENT)
    assert states(result) == {"9.0": "unresolved", "1.0": "failed", "2.0": "ran"}
    unresolved, failed, _ = result.json["cells"]
    assert "lib" in unresolved["error"] and "9.0" in unresolved["error"]
    assert failed["status"] == 7 and "<odd>" in failed["error"]
    assert [path.name for path in (sw.project / "data").iterdir()] == ["2.0"]

    suite = ElementTree.parse(sw.project / "out/junit.xml").find("testsuite")
    assert [suite.get(key) for key in ("tests", "failures", "errors")] == ["3", "1", "1"]
    assert "9.0" in suite.find("testcase[@name='9.0']/error").text
    assert "<odd>" in suite.find("testcase[@name='1.0']/failure").text
    assert run(sw, **LENIENT)["1.0"] == "failed"


@pytest.mark.parametrize("script", ["true", 'cd "$STACKWRIGHT_OUTPUT"; mkdir node; touch node/a'])
def test_empty_output_is_a_failure_that_leaves_the_old_one(sw, project, script):
    project()
    run(sw)
    project(tasks=shell_task(script))
    assert "its output data/1.0 is empty" in sw("matrix", "run", "data", status=1).stderr
    assert versions_written(sw.project) == {"1.0": "1.0"}


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_task_leaves_no_part_of_its_output(sw, project, ending):
    script = """test -e started && { echo 1 > "$STACKWRIGHT_OUTPUT/whole"; exit; }
        echo 1 > "$STACKWRIGHT_OUTPUT/part"; touch started; exec sleep 60"""
    project(tasks=shell_task(script))
    with sw.start("matrix", "run", "data") as process:
        while process.poll() is None and not (sw.project / "started").exists():
            time.sleep(0.02)
        process.send_signal(ending)
    assert process.returncode == -ending and not (sw.project / "data").exists()
    assert run(sw) == {"1.0": "ran"}
    assert [path.name for path in (sw.project / "data/1.0").iterdir()] == ["whole"]


def test_an_output_replaces_its_own_files_and_nobody_elses(sw, project):
    project()
    run(sw)
    project(tasks=shell_task('echo 1 > "$STACKWRIGHT_OUTPUT/new.txt"'))
    mine = sw.write("data/1.0/mine.txt", "precious")
    assert "data/1.0/mine.txt was not written" in sw("matrix", "run", "data", status=2).stderr
    assert mine.read_text() == "precious"
    mine.unlink()
    assert run(sw) == {"1.0": "cached"}
    sw.write("data/1.0/mine.txt", "no matter")
    run(sw, "data", "--force")
    assert [path.name for path in (sw.project / "data").rglob("*")] == ["1.0", "new.txt"]


def test_two_runs_at_once_do_the_work_once(sw, project):
    project()
    both = [sw.start("matrix", "run", "data", "--json") for _ in range(2)]
    results = [json.loads(process.communicate()[0])["cells"][0]["state"] for process in both]
    assert sorted(results) == ["cached", "ran"]
    assert (sw.project / "runs.txt").read_text() == "1.0\n"


def test_cells_from_an_sdist_and_from_commits(sw, project, index, wheels, tmp_path):
    index.add(make_sdist(wheels, "lib", "2.0", files={"lib/__init__.py": "__version__ = 'sdist'"}))
    repository = tmp_path / "repository"

    def commit(version):
        return commit_all(make_project(repository, "lib", version))

    first, _ = commit("4.0"), commit("5.0")
    values = f"""["1.0", {{ version = "2.0", from = "source" }},
        {{ label = "pinned", rev = "{first}" }}, {{ rev = "main" }}]"""
    project(values, DATA_TASK + f'[packages.lib]\nsource = {{ git = "{repository}" }}')
    cells = sw("matrix", "run", "data", "--json").json["cells"]
    assert [cell["built"] for cell in cells] == [[], ["lib"], ["lib"], ["lib"]]
    expected = {"1.0": "1.0", "2.0": "sdist", "pinned": "4.0", "main": "5.0"}
    assert versions_written(sw.project) == expected

    commit("6.0")
    assert set(run(sw).values()) == {"cached"}
    assert run(sw, "data", "--cell", "main", "--upgrade") == {"main": "ran"}
    assert versions_written(sw.project)["main"] == "6.0"


def test_each_target_locks_its_own_requirements(sw, project):
    targets = '[targets.lab]\ngpus = []\nrequires = ["lib<3"]\n[targets.edge]\narch = "aarch64"\n'
    project('[{ label = "any" }]', DATA_TASK + targets, matrix='target = ["Lab", "edge"]')
    stale = sw("matrix", "run", "data", "--locked", status=1)
    assert "stackwright matrix lock" in stale.stderr
    assert set(states(sw("matrix", "lock", "--json")).values()) == {"locked"}
    assert sw.locked("pylock.cell-lab-any.toml") == {"lib": "2.0"}
    edge = sw.read_lock("pylock.cell-edge-any.toml")
    assert edge["tool"]["stackwright"]["target"]["arch"] == "aarch64"
    assert edge["packages"][0]["version"] == "3.0"


def test_outputs_are_no_part_of_a_project_that_is_its_own_source(sw, project):
    make_project(sw.project, "mine", "1.0")
    script = 'echo 1 > "$STACKWRIGHT_OUTPUT/file"'
    project('["1.0", "2.0"]', shell_task(script), top='requires = ["."]')
    assert [cell["built"] for cell in sw("matrix", "run", "data", "--json").json["cells"]] == [
        ["mine"],
        [],
    ]
    assert set(run(sw).values()) == {"cached"}


def test_what_a_task_prints_is_shown_and_success_alone_can_be_cached(sw, project):
    sw.write("check.py", r"print('1%\r100%\nall well', end='')")
    project(tasks=shell_task("python check.py", "cache = true"))
    assert "Running data\n  100%\n  all well\n" in sw("matrix", "run", "data").stderr
    assert run(sw) == {"1.0": "cached"}
    sw.write("check.py", "raise SystemExit(1)")
    assert run(sw, status=1) == {"1.0": "failed"}


def test_outputs_of_inputs_that_changed_meanwhile_are_not_cached(sw, project):
    rest = 'inputs = ["in.txt"]\noutputs = ["out.txt"]'
    project(tasks=shell_task('echo new > in.txt; cp in.txt "$STACKWRIGHT_OUTPUT"', rest))
    for _ in range(2):
        sw.write("in.txt", "old")
        assert "input in.txt changed as data ran" in sw("matrix", "run", "data").stderr


def test_the_abi_axis_reaches_source_builds(sw):
    write_library(
        sw.project / "abi",
        "_GLIBCXX_USE_CXX11_ABI",
        driver="make",
        extra="#include <string>",
        cxx=True,
    )
    sw.write(
        "ask.py",
        "import ctypes, sys\nlibrary = ctypes.CDLL(sys.prefix + '/lib/libabi.so')\n"
        "print(library.abi(), file=open(sys.argv[1], 'w'), end='')",
    )
    task = '[tasks.data]\ncommand = ["python", "ask.py", "${output}"]\n'
    task += 'outputs = ["data/${label}/version.txt"]\n'
    matrix = "[matrix]\ncxx11-abi = [true, false]\n"
    sw.write("stackwright.toml", matrix + task + package("abi", "cxx11-abi = true"))
    run(sw)
    assert versions_written(sw.project) == {"cxx11": "1", "precxx11": "0"}


@pytest.mark.parametrize("variable", ["TORCH_CUDA_ARCH_LIST", "TF_CUDA_COMPUTE_CAPABILITIES"])
def test_gpus_that_a_variable_names_for_builds_are_part_of_a_tasks_key(sw, variable):
    write_library(sw.project / "kernels", "1", driver="make")
    sw.write("stackwright.toml", shell_task("true") + package("kernels"))

    def key(gpus: str) -> str:
        result = sw("matrix", "run", "data", "--dry-run", "--json", env={variable: gpus})
        return result.json["cells"][0]["key"]

    assert key("8.0") == key("8.0") != key("9.0")


def test_the_cuda_axis_chooses_a_framework_for_each(sw, index, wheels):
    publish_torch(index, wheels)
    sw.write("stackwright.toml", 'requires = ["torch"]\n[matrix]\ncuda = [12, 13]')
    flags = ("--gpu", "H100", "--driver", "580", "--no-vendor-indexes")
    sw("matrix", "lock", *flags)
    for cuda in (12, 13):
        lock = sw.read_lock(f"pylock.cell-cuda{cuda}.toml")
        assert lock["tool"]["stackwright"]["line"]["cuda"] == cuda


def test_a_python_under_opt_is_found_and_the_usual_build_comes_first(sw, tmp_path):
    """As in a manylinux image. Each is this Python, describing itself as a 3.29."""
    for name, micro, free_threaded in (("cp329-cp329", 0, "false"), ("cp329-cp329t", 1, "true")):
        edits = f's/"version": *"[^"]*"/"version": "3.29.{micro}"/'
        edits += f'; s/"free_threaded": *false/"free_threaded": {free_threaded}/'
        program = tmp_path / "opt/python" / name / "bin/python3.29"
        write_program(program, f"""{sys.executable} "$@" | sed '{edits}'""")
    sw.write("stackwright.toml", '[matrix]\npython = ["cp329-cp329"]\n' + shell_task("true", ""))
    mounted = ("unshare", "-m", "sh", "-c", 'mount --bind "$0" /opt && exec "$@"', tmp_path / "opt")
    if sw.tool(*mounted, sys.executable, "-V", status=None).status != 0:
        pytest.skip("this needs the right to mount over /opt")
    result = sw.tool(*mounted, sw.binary, "matrix", "run", "data", status=None)
    assert "Python 3.29.0" in result.stderr and "3.29.1" not in result.stderr


def test_the_onnx_recipe_takes_no_protoc_that_lacks_its_headers(sw, index, wheels, tmp_path):
    index.add(make_sdist(wheels, "onnx", "1.17.0"))
    for name, version in (("cmake", "3.31"), ("ninja", "1.11"), ("pybind11", "2.13")):
        index.add(make_wheel(wheels, name, version))
    protoc = write_program(tmp_path / "tools/bin/protoc", "echo libprotoc 3.21.12")
    command = ("install", "onnx", "--from", "onnx=source", "--dry-run")
    path = {"PATH": f"{protoc.parent}:{sw.variables['PATH']}"}
    assert "has 3.21.12 without its headers" in sw(*command, env=path, status=1).stderr
    sw.write("../tools/include/google/protobuf/message_lite.h", "")
    assert f"-DProtobuf_ROOT={tmp_path}/tools" in sw(*command, env=path).stdout


@pytest.mark.parametrize("other", ["data/${label}", "data/${label}/sub/", "./data/"])
def test_two_tasks_cannot_share_an_output(sw, project, other):
    project(tasks=DATA_TASK + f'[tasks.more]\ncommand = ["true"]\noutputs = ["{other}"]')
    assert "overlaps data/${label}/ of data" in sw("matrix", "list", status=2).stderr


@pytest.mark.parametrize(
    ("command", "edited"),
    [
        (["python", "-m", "tool"], "tool.py"),
        (["sh", "-c", "cd tools && python tool.py"], "tools/tool.py"),
        (["cat", "values.txt"], "values.txt"),
        (["ls", "tools"], "tools/tool.py"),
    ],
)
def test_without_inputs_what_the_command_names_counts(sw, project, command, edited):
    project(tasks=f"[tasks.data]\ncommand = {json.dumps(command)}\ncache = true")
    sw.write(edited, "")
    assert [run(sw), run(sw)] == [{"1.0": "ran"}, {"1.0": "cached"}]
    sw.write(edited, "pass")
    assert run(sw) == {"1.0": "ran"}


def test_a_secret_that_a_task_prints_is_masked(sw, project):
    project(tasks='[tasks.data]\ncommand = ["sh", "-c", "echo is $HUB_TOKEN"]')
    assert "is ********" in sw("matrix", "run", "data", env={"HUB_TOKEN": "hunter22"}).stderr
    sw.tool("grep", "-r", "hunter22", sw.project, status=1)
