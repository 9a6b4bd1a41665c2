"""Usage errors, `run`, and progress on a terminal."""

import os
import pty
import signal

import pytest
from support.wheels import make_wheel, noise


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("instal torch", "did you mean `install`?"),
        ("install torch --gpus A100", "did you mean `--gpu`?"),
        ("install torch --gpu A1OO", "did you mean `A100`?"),
        ("install torch --gpu H10", "did you mean `H100`?"),
        ("install torch --target /dev/null", "describes no target"),
        ("install requirements.txt", "-r requirements.txt"),
        ("freeze", "stackwright list"),
        ("install torch --driver", "--driver needs a value"),
        ("install torch --python 2.7", "3.6 is the oldest"),
        ("install", "name packages"),
        ("lock", "stackwright init"),
        ("run -- true", "there is no environment"),
        ("run --offline python", "`run` has no option `--offline`"),
        ("cache", "prune"),
    ],
)
def test_bad_usage_exits_2_with_advice(sw, line, advice):
    assert advice in sw(*line.split(), status=2).stderr


@pytest.fixture
def tool(sw, index, wheels):
    files = {"tool.py": "import sys\ndef main(): print(sys.argv[1:]); return 7"}
    index.add(make_wheel(wheels, "tool", "1", files=files, scripts={"tool": "tool:main"}))
    sw("install", "tool")


@pytest.mark.usefixtures("tool")
@pytest.mark.parametrize("separator", [["--"], []])
def test_run_passes_arguments_as_they_are_and_returns_the_status(sw, separator):
    words = ["a b", "[x,y]", "", "--json", "--", "-q", "$HOME", "run"]
    assert sw("run", *separator, "tool", *words, status=7).stdout.strip() == repr(words)


@pytest.mark.usefixtures("tool")
def test_run_activates_the_environment_and_passes_signals_on(sw):
    script = 'echo "$VIRTUAL_ENV $(command -v python)"; exec sleep 60'
    with sw.start("run", "--", "sh", "-c", script) as running:
        assert running.stdout.readline() == f"{sw.venv} {sw.venv}/bin/python\n"
        running.terminate()
        assert running.wait() == 128 + signal.SIGTERM


@pytest.mark.usefixtures("tool")
def test_run_passes_on_a_signal_that_comes_as_the_command_starts(sw):
    for _ in range(30):
        sw("run", "--", "sh", "-c", "kill $PPID; exec sleep 20", status=128 + signal.SIGTERM)


@pytest.mark.usefixtures("tool")
def test_an_install_inside_run_is_refused_instead_of_waiting_for_ever(sw):
    assert "is using it" in sw("run", "--", sw.binary, "install", "tool", status=2).stderr


def test_a_terminal_gets_bars_and_a_log_gets_lines(sw, index, wheels):
    index.add(make_wheel(wheels, "big", "1", files={"big/data": noise(11 << 20)}))
    log = sw("install", "big").stderr
    assert "Downloading big" in log and "\x1b" not in log

    ours, theirs = pty.openpty()
    options = ["--env", "second", "--cache-dir", "empty"]
    with sw.start("install", "big", *options, stderr=theirs, env={"CI": None, "TERM": "xterm"}):
        os.close(theirs)
        shown = b""
        while b"Installed" not in shown:
            shown += os.read(ours, 65536)
    os.close(ours)
    assert b"] " in shown and b" / 11.0 MiB" in shown and b"Downloading" not in shown
