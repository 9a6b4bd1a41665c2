"""A real Slurm of one node, on loopback."""

from __future__ import annotations

import contextlib
import getpass
import os
import shutil
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import pytest

PATH = os.environ["PATH"] + ":/usr/sbin"
CONFIG = """ClusterName=test
SlurmctldHost=localhost
SlurmctldPort={controller_port}
SlurmdPort={node_port}
SlurmUser={user}
SlurmdUser={user}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
AuthInfo=socket={folder}/munge.sock
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/controller.pid
SlurmdPidFile={folder}/node.pid
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,sched_interval=1
MinJobAge=3600
KillWait=3
NodeName=localhost CPUs=2 RealMemory=8000
PartitionName=main Nodes=ALL Default=YES
PartitionName=builds Nodes=ALL
"""


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(condition: Callable[[], object], patience: float = 120) -> None:
    deadline = time.monotonic() + patience
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.1)


def on_loopback() -> list[str]:
    """The daemons listen where the host's name leads, so they may need a name of their own."""
    with contextlib.suppress(OSError):
        if socket.gethostbyname(socket.gethostname()) == "127.0.0.1":
            return []
    prefix = ["unshare", "--uts", "sh", "-c", 'hostname localhost && exec "$@"', "sh"]
    if subprocess.run([*prefix, "true"], capture_output=True, check=False).returncode:
        pytest.skip("needs a host name that leads to 127.0.0.1, or the right to set one")
    return prefix


class Slurm:
    """Use it in a `with`, and give `variables` to its clients."""

    def __enter__(self) -> Slurm:
        if not all(shutil.which(name, path=PATH) for name in ("munged", "slurmctld", "slurmd")):
            pytest.skip("needs slurm-wlm and munge")
        prefix = on_loopback()
        # Not pytest's folder: munge wants a short path that everyone can enter.
        self.folder = folder = Path(tempfile.mkdtemp(prefix="slurm-"))
        self.variables = {"SLURM_CONF": str(folder / "slurm.conf")}
        with contextlib.ExitStack() as self._stack:
            self._stack.callback(shutil.rmtree, folder)
            folder.chmod(0o755)
            for name in ("state", "spool"):
                (folder / name).mkdir()
            ports = {"controller_port": free_port(), "node_port": free_port()}
            config = CONFIG.format(folder=folder, user=getpass.getuser(), **ports)
            (folder / "slurm.conf").write_text(config)
            self.run("mungekey", "--create", f"--keyfile={folder}/key")
            files = [f"--{kind}-file={folder}/{kind}" for kind in ("key", "pid", "seed")]
            self._start("munged", "--foreground", f"--socket={folder}/munge.sock", *files)
            wait_until((folder / "munge.sock").exists)
            self._start(*prefix, "slurmctld", "-D")
            self._start(*prefix, "slurmd", "-D", "-N", "localhost")
            wait_until(lambda: "idle\n" in self.run("sinfo", "-h", "-o", "%T", check=False))
            self._stack = self._stack.pop_all()
        return self

    def __exit__(self, *_):
        with self._stack:
            self.run("scancel", "--me")
            wait_until(lambda: not self.run("squeue", "-h"))

    def _start(self, *command: str) -> None:
        with (self.folder / "log").open("a") as log:
            environment = {"PATH": PATH, **self.variables}
            daemon = subprocess.Popen(command, env=environment, stdout=log, stderr=log)
        self._stack.callback(daemon.wait)
        self._stack.callback(daemon.kill)

    def run(self, *command: str, check: bool = True) -> str:
        environment = {"PATH": PATH, **self.variables}
        return subprocess.run(
            command, env=environment, check=check, capture_output=True, text=True
        ).stdout

    def jobs(self, folder: Path) -> list[dict[str, str]]:
        """Those submitted from `folder`, oldest first. `label` is the name without its key."""
        fields = {"id": "%i", "name": "%j", "state": "%T", "partition": "%P", "account": "%a"}
        fields |= {"cores": "%C", "memory": "%m", "time": "%l", "after": "%E", "folder": "%Z"}
        listing = self.run("squeue", "-h", "-t", "all", "-S", "i", "-o", "|".join(fields.values()))
        jobs = [dict(zip(fields, line.split("|"), strict=True)) for line in listing.splitlines()]
        return [
            {**job, "label": job["name"].rsplit("-", 1)[0]}
            for job in jobs
            if Path(job["folder"]) == folder
        ]
