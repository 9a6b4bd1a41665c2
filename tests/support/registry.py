"""Debian's docker-registry on loopback."""

from __future__ import annotations

import base64
import json
import os
import re
import shutil
import subprocess
import time
import urllib.request
from pathlib import Path

import pytest

USER = "tester"
PASSWORD = "planted-s3cret"
# The registry reads only bcrypt. This is PASSWORD at the lowest cost.
PASSWORD_HASH = "$2b$04$xMB3YtTsAPOTwwp38CzIdeeKvZXmx4m..XXlCfT0shw1jcfXyhfK6"


class Registry:
    """Use it in a `with`. `host` is "127.0.0.1:PORT"."""

    def __init__(self, folder: Path, password: bool = False, tls: Path | None = None):
        """`tls` is a folder with server.pem and server.key."""
        if not shutil.which("docker-registry"):
            pytest.skip("needs docker-registry")
        self.folder = folder
        self.password = password
        self.tls = tls
        self.log = folder / "log"
        self.host = ""

    def __enter__(self) -> Registry:
        self.folder.mkdir(parents=True, exist_ok=True)
        config = {
            "version": "0.1",
            "storage": {"filesystem": {"rootdirectory": str(self.folder / "data")}},
            "http": {"addr": "127.0.0.1:0"},
        }
        if self.tls:
            files = {"certificate": self.tls / "server.pem", "key": self.tls / "server.key"}
            config["http"]["tls"] = {name: str(file) for name, file in files.items()}
        if self.password:
            users = self.folder / "htpasswd"
            users.write_text(f"{USER}:{PASSWORD_HASH}\n")
            config["auth"] = {"htpasswd": {"realm": "tests", "path": str(users)}}
        (self.folder / "config.yml").write_text(json.dumps(config))
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                ["docker-registry", "serve", self.folder / "config.yml"],
                env={"PATH": os.environ["PATH"]},
                stdout=log,
                stderr=log,
            )
        while not (found := re.search(r"listening on (127\.0\.0\.1:\d+)", self.log.read_text())):
            assert self.process.poll() is None, self.log.read_text()
            time.sleep(0.02)
        self.host = found[1]
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()

    def docker_config(self, folder: Path, password: str = PASSWORD) -> dict[str, str]:
        """Writes what `docker login` would, and returns the variable that leads to it."""
        folder.mkdir(parents=True, exist_ok=True)
        auths = {self.host: {"auth": encoded_login(password)}}
        (folder / "config.json").write_text(json.dumps({"auths": auths}))
        return {"DOCKER_CONFIG": str(folder)}

    def get(self, path: str, accept: str = "application/vnd.oci.image.manifest.v1+json") -> bytes:
        """What lies at /v2/PATH."""
        headers = {"Accept": accept, "Authorization": f"Basic {encoded_login(PASSWORD)}"}
        request = urllib.request.Request(f"http://{self.host}/v2/{path}", headers=headers)
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as answer:
            return answer.read()

    def tags(self, repository: str) -> list[str]:
        folder = self.folder / "data/docker/registry/v2/repositories" / repository
        return sorted(tag.name for tag in folder.glob("_manifests/tags/*"))

    def blob_file(self, digest: str) -> Path:
        """Where the registry keeps a blob."""
        value = digest.removeprefix("sha256:")
        return self.folder / "data/docker/registry/v2/blobs/sha256" / value[:2] / value / "data"


def encoded_login(password: str) -> str:
    return base64.b64encode(f"{USER}:{password}".encode()).decode()
