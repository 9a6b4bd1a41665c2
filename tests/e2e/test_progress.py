"""What a command shows while it works. Each slow step here lasts until it has been seen."""

import os
import pty
import re
import shlex
import shutil

import pytest
from support.wheels import make_wheel, noise


@pytest.fixture
def gate(sw, index, wheels, tmp_path):
    """uv does not start until this file exists."""
    index.add(make_wheel(wheels, "lib", "1"))
    gate = tmp_path / "gate"
    uv = shlex.quote(shutil.which("uv", path=sw.variables["PATH"]))
    wait = f"until [ -e {shlex.quote(str(gate))} ]; do sleep 0.05; done"
    script = sw.write("slow-uv", f'#!/bin/sh\n{wait}\nexec {uv} "$@"\n')
    script.chmod(0o755)
    sw.variables["STACKWRIGHT_UV"] = str(script)
    yield gate
    gate.touch()


def read_line_with(text: str, stream) -> str:
    return next(line for line in stream if text in line)


def test_a_log_gets_a_line_for_a_slow_step(sw, gate):
    with sw.start("install", "lib", "--gpu", "none") as process:
        line = read_line_with("Resolving", process.stderr)
        gate.touch()
        process.communicate()
    assert re.fullmatch(r"Resolving \.\.\. \d+s\n", line) and process.returncode == 0


def test_a_terminal_shows_a_slow_step_in_place(sw, gate):
    ours, theirs = pty.openpty()
    with sw.start("install", "lib", stderr=theirs, env={"CI": None, "TERM": "xterm"}):
        os.close(theirs)
        shown = b""
        while b"Installed" not in shown:
            shown += os.read(ours, 65536)
            if b"Resolving ... " in shown:
                gate.touch()
    os.close(ours)
    assert re.match(rb"\d+s\r\n\x1b\[1F\x1b\[J", shown.rpartition(b"Resolving ... ")[2])


def test_downloads_are_shown_with_their_total(sw, index, wheels):
    for seed, name in enumerate(("one", "two")):
        index.add(make_wheel(wheels, name, "1", files={f"{name}/data": noise(1 << 20, seed)}))
    sw.write("stackwright.toml", 'requires = ["one", "two"]\n')
    sw("lock", "--gpu", "none")
    index.fail("stall", "two-1-py3-none-any.whl")
    with sw.start("sync", "--gpu", "none") as process:
        line = read_line_with("Fetching", process.stderr)
        process.kill()
    assert re.match(r"Fetching 2 wheels \.\.\. \d+s, .* of 2\.0 MiB downloaded, .*\d ready", line)


def test_verbose_shows_each_run_of_uv_and_its_time(sw, index, wheels, tmp_path):
    index.add(make_wheel(wheels, "lib", "1"))
    runs = tmp_path / "runs"
    script = sw.write("uv", f'#!/bin/sh\necho >> {shlex.quote(str(runs))}\nexec uv "$@"\n')
    script.chmod(0o755)
    shown = sw("install", "lib", "--verbose", env={"STACKWRIGHT_UV": script}).stderr
    lines = re.findall(r"^Ran uv in [\d.]+m?s \(exit 0\): .* pip compile ", shown, re.MULTILINE)
    assert len(lines) == runs.read_text().count("\n") > 0
    assert "Ran uv" not in sw("install", "lib", "--env", "other").stderr
