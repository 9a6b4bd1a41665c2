"""Each shell really completes a line with the script that `completions` printed."""

import os
import pty
import re
import select
import shutil

import pytest

CASES = [
    ("ins", {"install", "inspect"}),
    ("cache p", {"prune"}),
    ("--json export bu", {"bundle"}),
    ("export bundle --ou", {"--output"}),
    ("install torch --dr", {"--driver", "--dry-run"}),
    ("probe --dr", set()),
    ("completions z", {"zsh"}),
    ("install -r requi", {"requirements.txt"}),
    ("install --gpu requi", set()),
]


def typed_into(sw, shell, setup, line):
    """The line as it stands after Tab, and the choices that a second Tab lists."""
    ours, theirs = pty.openpty()
    streams = {"stdin": theirs, "stdout": theirs, "stderr": theirs}
    terminal = ["setsid", "--ctty", "--wait", *shell]
    with sw.start_tool(*terminal, env={"TERM": "dumb"}, **streams) as process:
        os.close(theirs)
        shown = b""

        def send(keys, until):
            nonlocal shown
            shown = b""
            os.write(ours, keys.encode())
            while until not in shown:
                assert select.select([ours], [], [], 60)[0], shown
                shown += os.read(ours, 65536)

        try:
            send(f'{setup}; stackwright() {{ echo "$@" E"N"D; }}; PS1=RE"A"DY\n', b"READY")
            send(f"stackwright {line}\t\t\t\n", b"END")
            os.write(ours, b"exit\n")
        finally:
            os.close(ours)
            process.kill()
    return shown.decode()


def completed(sw, shell, line):
    script = sw.write(f"shell/{'_' * (shell == 'zsh')}stackwright", sw("completions", shell).stdout)
    if shell == "fish":
        asked = f"source {script}; complete --do-complete 'stackwright {line}'"
        return sw.tool("fish", "--no-config", "--command", asked).stdout
    if shell == "zsh":
        setup = (
            f"fpath=({script.parent} $fpath); autoload compinit; compinit -u -D; unsetopt automenu"
        )
        return typed_into(sw, ["zsh", "-f"], setup, line)
    return typed_into(sw, ["bash", "--norc"], f"source {script}", line)


@pytest.mark.parametrize("shell", ["bash", "zsh", "fish"])
def test_a_shell_offers_what_may_follow(sw, shell):
    if not shutil.which(shell):
        pytest.skip(f"{shell} is not on PATH")
    sw.write("requirements.txt", "")
    known = set().union(*(wanted for _, wanted in CASES))
    for line, wanted in CASES:
        offered = set(re.findall(r"[-\w.]+", completed(sw, shell, line))) - set(line.split())
        begun = {each for each in offered & known if each.startswith(line.split()[-1])}
        assert begun == wanted, line


def test_another_shell_is_refused(sw):
    assert "bash, zsh or fish" in sw("completions", "csh", status=2).stderr
