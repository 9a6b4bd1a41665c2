"""Under `ulimit -d`, as on a shared login node."""

import shutil

from support.installing import MIB, write_lock
from support.wheels import make_wheel, noise


def with_memory(sw, mebibytes: int, *arguments):
    return sw.tool("prlimit", f"--data={mebibytes * MIB}", sw.binary, *arguments, status=None)


def test_running_out_of_memory_is_an_error_that_says_so(sw):
    sw.write("requirements.txt", "#" * 60 * MIB)
    result = with_memory(sw, 64, "install", "-r", "requirements.txt")
    assert result.status == 2
    assert "error: out of memory" in result.stderr


def test_at_any_limit_a_sync_works_or_names_the_cause_and_the_next_one_works(sw, index, wheels):
    lock = write_lock(sw, index, make_wheel(wheels, "app", "1", files={"app/a": noise(MIB)}))
    statuses = set()
    for mebibytes in [*range(16, 160, 8), 8192]:
        result = with_memory(sw, mebibytes, "sync", lock)
        statuses.add(result.status)
        assert result.status == 0 or "memory" in result.stderr.lower(), (mebibytes, result)
        sw("sync", lock)
        assert sw.installed() == {"app": "1"}
        shutil.rmtree(sw.venv)
        shutil.rmtree(sw.cache)
    assert statuses == {0, 2}
