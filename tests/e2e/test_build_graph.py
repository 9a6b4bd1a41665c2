"""The order of builds, their share of the machine, their environment, and how they fail."""

import json
import os
import signal
import time
from pathlib import Path

import pytest
from support.building import (
    compiled,
    package,
    value_of,
    write_library,
    write_manifest,
    write_program,
)
from support.installing import contents


def scripted(sw, name, script, *lines, **options):
    """A package whose build is this shell script, and which installs one file."""
    (sw.project / name).mkdir(exist_ok=True)
    steps = [["sh", "-ec", script], ["touch", "${prefix}/lib/" + name]]
    return package(name, f"steps = {json.dumps(steps)}", *lines, **options)


@pytest.fixture
def built_prefix(sw):
    write_library(sw.project / "base", driver="make")
    write_library(sw.project / "top", "10", ["base"])
    write_manifest(sw, package("base"), package("top", depends=["base"]))
    sw("build", "--prefix", "out")
    return contents(sw.project / "out")


def test_a_cycle_and_an_unknown_dependency_are_named_and_the_prefix_stays(sw, built_prefix, index):
    write_manifest(sw, package("base", depends=["top"]), package("top", depends=["base"]))
    assert "cycle: base -> top -> base" in sw("build", "--prefix", "out", status=2).stderr

    write_manifest(sw, package("base"), package("top", depends=["bsae"]))
    unknown = sw("build", "--prefix", "out", status=2).stderr
    assert "top depends on bsae, which is an unknown package" in unknown
    assert "did you mean `base`?" in unknown

    assert index.requests_for("bsae/") == []
    assert contents(sw.project / "out") == built_prefix


def test_a_compile_error_shows_its_first_line_the_log_and_a_shell(sw, built_prefix):
    write_library(sw.project / "base", "2", driver="make")
    write_library(sw.project / "top", "first_mistake + second_mistake", ["base"])

    errors = sw("build", "--prefix", "out", status=1).stderr

    assert "building top failed:\n  top/top.c:3:" in errors
    assert "first_mistake" in errors.split("building top failed:")[1].splitlines()[1]
    log = Path(errors.split("the whole log is ")[1].splitlines()[0])
    assert "second_mistake" in log.read_text()
    shell = errors.split("environment, run ")[1].splitlines()[0]
    inside = sw.tool(shell, "sh", "-c", "ls; echo $CC $LEAK", env={"LEAK": "leaked"}).stdout
    assert inside.split() == ["CMakeLists.txt", "top.c", "top.h", f"{Path(shell).parent}/bin/gcc"]
    assert contents(sw.project / "out") == built_prefix


def test_a_tool_that_crashes_is_told_with_the_file_that_it_was_making(sw):
    sw.write("lib/crash", "echo 'helper: not found'; kill -SEGV $$")
    sw.write("lib/build.ninja", "rule make\n  command = sh crash; exit $$?\nbuild big.o: make\n")
    write_manifest(sw, scripted(sw, "lib", "ninja"))

    heading, cause = sw("build", status=1).stderr.split("failed:\n")[1].splitlines()[:2]

    assert "FAILED:" in heading and "big.o" in heading
    assert "Segmentation fault" in cause


def test_a_flag_that_fails_cmakes_test_of_the_compiler_is_named(sw):
    write_library(sw.project / "lib")
    write_manifest(sw, package("lib", 'cflags = ["-Wno-such-thing", "-Wmistyped"]'))

    assert "unrecognized command-line option" in sw("build", status=1).stderr


def test_a_build_that_cannot_download_says_who_tried(sw):
    script = "echo 'error: <urlopen error [Errno -2] Name or service not known>'; false"
    write_manifest(sw, scripted(sw, "lib", script))

    assert "the build itself tried to download" in sw("build", status=1).stderr


def test_naming_a_package_builds_it_and_its_dependencies_alone(sw):
    names = (scripted(sw, "a", "true"), scripted(sw, "c", "true"))
    write_manifest(sw, *names, scripted(sw, "b", "true", depends=["a"]))

    assert compiled(sw, "B") == ["a", "b"]
    assert "they are a, b and c" in sw("build", "missing", status=2).stderr


def test_independent_builds_run_side_by_side_and_share_the_jobs(sw, tmp_path):
    def meeting(own, other):
        wait = f"for i in $(seq 600); do test -e {tmp_path}/{other} && exit; sleep .05; done; false"
        return scripted(sw, own, f"echo ${{jobs}} $MAX_JOBS > {tmp_path}/{own}; {wait}")

    last = scripted(sw, "last", f"echo ${{jobs}} > {tmp_path}/last", depends=["a", "b"])
    write_manifest(sw, meeting("a", "b"), meeting("b", "a"), last)

    sw("build", "--jobs", "5")

    shares = [(tmp_path / name).read_text() for name in ("a", "b", "last")]
    assert shares == ["3 3\n", "2 2\n", "5\n"]


def test_one_job_runs_one_build_at_a_time(sw, tmp_path):
    alone = f"mkdir {tmp_path}/turn; sleep .2; rmdir {tmp_path}/turn"
    write_manifest(sw, *(scripted(sw, name, alone) for name in "abc"))

    assert compiled(sw, env={"MAX_JOBS": "1"}) == ["a", "b", "c"]


def test_a_recipes_memory_for_each_job_limits_the_jobs(sw, tmp_path):
    script = f"echo ${{jobs}} > {tmp_path}/jobs"
    write_manifest(sw, scripted(sw, "hungry", script, 'memory-per-job = "100000 GB"'))

    sw("build")

    assert (tmp_path / "jobs").read_text() == "1\n"


@pytest.mark.parametrize(
    "death",
    ["kill -9 $$", "echo 'g++: fatal error: Killed signal terminated program cc1plus'; false"],
)
def test_a_build_that_is_killed_for_memory_goes_on_with_fewer_jobs(sw, tmp_path, death):
    script = f"echo $MAX_JOBS >> {tmp_path}/tries; test $MAX_JOBS -gt 2 || exit 0; {death}"
    write_manifest(sw, scripted(sw, "big", script))

    assert "big ran out of memory; going on with 4 jobs" in sw("build", "-j", "8").stderr
    assert (tmp_path / "tries").read_text().split() == ["8", "4", "2"]

    write_manifest(sw, scripted(sw, "big", death))
    assert "even with one job" in sw("build", "-j", "2", status=1).stderr


def is_running(process_id):
    stat = Path(f"/proc/{process_id}/stat")
    return stat.exists() and ") Z " not in stat.read_text()


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM])
def test_ctrl_c_leaves_no_child_running_and_the_build_resumes(sw, tmp_path, ending):
    # Ninja puts the compiler in a process group of its own, and this one ignores being asked to go.
    stubborn = f"""case "$*" in *lib.c*) test -e {tmp_path}/go || {{
        trap '' INT TERM; sleep 600 & echo $$ $! > {tmp_path}/new
        (setsid sleep 600 & echo $! >> {tmp_path}/new); mv {tmp_path}/new {tmp_path}/ids
        wait; }} ;; esac; exec /usr/bin/gcc "$@" """
    sw.variables.update(CC=str(write_program(tmp_path / "slow-cc", stubborn)), CXX="g++")
    write_library(sw.project / "lib")
    write_manifest(sw, package("lib"))
    with sw.start("build", "--prefix", "out", start_new_session=True) as process:
        while not (tmp_path / "ids").exists():
            assert process.poll() is None, process.stderr.read()
            time.sleep(0.02)
        os.killpg(process.pid, ending)
        assert process.wait() == -ending

    assert not any(map(is_running, (tmp_path / "ids").read_text().split()))
    assert not (sw.project / "out").exists()
    (tmp_path / "go").touch()
    assert "Resuming the build of lib" in sw("build", "--prefix", "out").stderr


def test_two_commands_that_want_one_build_compile_it_once(sw, tmp_path):
    write_manifest(sw, scripted(sw, "slow", f"echo run >> {tmp_path}/runs; sleep .5"))
    sw("lock")

    with sw.start("build", "--prefix", "one") as one, sw.start("build", "--prefix", "two") as two:
        assert (one.wait(), two.wait()) == (0, 0)

    assert (tmp_path / "runs").read_text() == "run\n"


def test_a_build_sees_only_what_it_is_given(sw, tmp_path):
    script = f"env > {tmp_path}/env; cat > {tmp_path}/input"
    write_manifest(sw, scripted(sw, "lib", script, 'env = { OWN = "a b;$c $${d}" }'))
    shell = {"OTHER": "leak", "TOKEN": "hunter2", "LD_LIBRARY_PATH": "/leak", "GIVEN": "s3cret"}

    result = sw("build", "--pass-env", "GIVEN", env={**shell, "DEBUG": "1"})

    seen = dict(line.split("=", 1) for line in (tmp_path / "env").read_text().splitlines())
    assert not {"OTHER", "TOKEN", "LD_LIBRARY_PATH"} & set(seen)
    assert (seen["GIVEN"], seen["OWN"], seen["DEBUG"]) == ("s3cret", "a b;$c ${d}", "1")
    assert seen["HOME"] != sw.variables["HOME"]
    assert "using DEBUG=1 from the environment" in result.stderr
    assert sw.tool("grep", "-r", "s3cret", sw.cache, sw.project, status=1).stdout == ""


def test_common_and_own_settings_reach_each_driver(sw):
    write_library(sw.project / "one", "COMMON + OWN")
    with (sw.project / "one/CMakeLists.txt").open("a") as file:
        file.write('if(SWITCH AND EXISTS "${ROOT}/lib")\nadd_compile_definitions(OWN=1)\nendif()\n')
    write_library(sw.project / "two", "COMMON + OWN", driver="make")
    write_manifest(
        sw,
        '[build]\ncflags = ["-DCOMMON=40"]\noptions = { SWITCH = true }',
        package("one", 'options = { ROOT = "${prefix}" }'),
        package("two", 'options = { DEFINES = "-DOWN=2" }'),
    )

    sw("build", "--prefix", "out")

    assert [value_of(sw, sw.project / "out", name) for name in ("one", "two")] == [41, 42]


def test_an_option_that_cmake_never_reads_is_pointed_out(sw):
    write_library(sw.project / "lib")
    with (sw.project / "lib/CMakeLists.txt").open("a") as file:
        file.write('option(LIB_TESTS "" ON)\noption(LIB_DOCS "" ON)\n')
    write_manifest(sw, package("lib", "options = { LIB_TEST = false, LIB_DOCS = false }"))

    warnings = [line for line in sw("build").stderr.splitlines() if line.startswith("warning")]

    assert warnings == [
        "warning: the option LIB_TEST has no effect on lib, whose CMake files do not read it"
    ]


def test_a_dry_run_prints_the_commands_and_variables_and_does_nothing(sw):
    write_library(sw.project / "lib")
    write_manifest(sw, package("lib", 'options = { NAME = "it\'s $(here)" }', "cxx11-abi = false"))

    text = sw("build", "--dry-run", "--prefix", "out", "-j", "3").stdout

    assert "# Would build lib\n" in text
    assert "c++ also gets -D_GLIBCXX_USE_CXX11_ABI=0" in text
    assert "export MAX_JOBS=3\n" in text
    assert "'-DNAME=it'\\''s $(here)'" in text
    assert sorted(os.listdir(sw.project)) == ["lib", "stackwright.toml"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('options = { A = "${prefx}" }', "did you mean ${prefix}?"),
        ('steps = ["make install"]', "each command must be a list of arguments"),
        ('build = "meson"', "choose cmake, make, bazel, python or steps"),
        ('memory-per-job = "lots"', "write it as 4G or 512M"),
        ('depend = ["other"]', "did you mean `depends`?"),
        ('patches = ["absent.patch"]', "the patch absent.patch does not exist"),
    ],
)
def test_a_mistake_in_a_recipe_is_refused_with_a_hint(sw, line, message):
    write_library(sw.project / "lib")
    write_manifest(sw, package("lib", line))

    assert message in sw("build", status=2).stderr


def test_a_secret_that_a_build_prints_is_masked_and_none_goes_into_the_lock(sw):
    write_manifest(sw, scripted(sw, "lib", "echo error: $TOKEN; false", 'pass-env = ["TOKEN"]'))

    assert "error: ********" in sw("build", env={"TOKEN": "hunter22"}, status=1).stderr
    sw.tool("grep", "-r", "hunter22", sw.cache, sw.project, status=1)

    write_manifest(sw, scripted(sw, "lib", "true", 'env.INDEX = "https://me:hunter22@localhost/"'))
    assert "`env` contains a password" in sw("lock", status=2).stderr
