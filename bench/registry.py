"""A real OCI registry on loopback, to hold a team cache."""

import json
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def running_registry(folder: Path) -> Iterator[str]:
    """Gives the name of a team cache in it."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    folder.mkdir(parents=True)
    settings = {
        "version": "0.1",
        "storage": {"filesystem": {"rootdirectory": str(folder / "data")}},
        "http": {"addr": f"127.0.0.1:{port}"},
    }
    (folder / "config.yml").write_text(json.dumps(settings))
    command = ["docker-registry", "serve", str(folder / "config.yml")]
    with (
        (folder / "log").open("w") as log,
        subprocess.Popen(command, stdout=log, stderr=log) as registry,
    ):
        try:
            while not is_listening(port):
                if registry.poll() is not None:
                    raise SystemExit(f"the registry did not start:\n{Path(log.name).read_text()}")
                time.sleep(0.05)
            yield f"oci://127.0.0.1:{port}/bench"
        finally:
            registry.terminate()
