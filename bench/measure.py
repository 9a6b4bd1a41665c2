"""Runs commands, and says what they cost."""

import os
import re
import resource
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

Command = Sequence[str | Path]

SAMPLE_SECONDS = 0.02
PYTHON = Path(sys.executable).resolve()
# The user's indexes, proxies and Python shims would make it another measurement.
VARIABLES = {"PATH": f"{PYTHON.parent}:/usr/bin:/bin", "HOME": str(Path.home())}


@dataclass(frozen=True)
class Cost:
    seconds: float
    user_seconds: float  # of processor time outside the kernel
    kernel_seconds: float
    heap_bytes: int  # the peak of the process's anonymous memory: heap and stacks

    @staticmethod
    def typical(costs: Sequence["Cost"]) -> "Cost":
        """The median times, and the largest heap."""
        return Cost(
            statistics.median(cost.seconds for cost in costs),
            statistics.median(cost.user_seconds for cost in costs),
            statistics.median(cost.kernel_seconds for cost in costs),
            max(cost.heap_bytes for cost in costs),
        )


class HeapWatcher(threading.Thread):
    """Samples, since the kernel's own peak also counts the libraries that a check maps."""

    def __init__(self, pid: int) -> None:
        super().__init__()
        self.status = Path(f"/proc/{pid}/status")
        self.finished = threading.Event()
        self.peak = 0

    def run(self) -> None:
        while not self.finished.wait(SAMPLE_SECONDS):
            if found := re.search(r"RssAnon:\s*(\d+) kB", self.status.read_text()):
                self.peak = max(self.peak, int(found[1]) * 1024)


def measure_one(command: Command, folder: Path, variables: Mapping[str, str]) -> Cost:
    with tempfile.TemporaryFile("w+") as output:
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        start = time.perf_counter()
        process = subprocess.Popen(command, cwd=folder, env=variables, stdout=output, stderr=output)
        watcher = HeapWatcher(process.pid)
        watcher.start()
        # It stays a zombie until the watcher has stopped reading its status.
        os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
        seconds = time.perf_counter() - start
        watcher.finished.set()
        watcher.join()
        if process.wait() != 0:
            output.seek(0)
            raise SystemExit(f"{' '.join(map(str, command))} failed:\n{output.read()}")
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return Cost(
        seconds, after.ru_utime - before.ru_utime, after.ru_stime - before.ru_stime, watcher.peak
    )


def measure(
    commands: Sequence[Command], folder: Path, variables: Mapping[str, str] = VARIABLES
) -> Cost:
    """Of the commands one after another, each of which has to succeed."""
    os.sync()  # What an earlier run wrote or deleted is not this one's to pay for.
    costs = [measure_one(command, folder, variables) for command in commands]
    return Cost(
        sum(cost.seconds for cost in costs),
        sum(cost.user_seconds for cost in costs),
        sum(cost.kernel_seconds for cost in costs),
        max(cost.heap_bytes for cost in costs),
    )


def format_duration(seconds: float) -> str:
    return f"{seconds:.1f} s" if seconds >= 1 else f"{seconds * 1000:.0f} ms"


def format_seconds(cost: Cost | None) -> str:
    return format_duration(cost.seconds) if cost else ""


def format_processor_time(cost: Cost) -> str:
    """It depends far less than the elapsed time on what else the machine is doing."""
    return format_duration(cost.user_seconds + cost.kernel_seconds)


def format_megabytes(cost: Cost) -> str:
    """Empty for a run that ended before the first sample."""
    return f"{cost.heap_bytes / 1e6:.0f} MB" if cost.heap_bytes else ""
