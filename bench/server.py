"""Serves a folder of wheels on loopback, as files and as an index like PyPI.

It serves ranges and, if asked, limits each connection's rate.
"""

import hashlib
import json
import re
import socket
import threading
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import quote, unquote

from bench.locks import project_of, sha256_of

# The kernel paces a connection as a whole. A limit on each request, as in nginx, would let a
# client that asks for many small ranges go faster than the limit.
SO_MAX_PACING_RATE = 47


def describe_wheel(wheel: Path) -> tuple[dict[str, object], bytes]:
    """Gives its entry on an index's page (PEP 691), and its metadata."""
    with zipfile.ZipFile(wheel) as archive:
        name = next(n for n in archive.namelist() if re.fullmatch(r"[^/]+-info/METADATA", n))
        metadata = archive.read(name)
    entry = {
        "filename": wheel.name,
        "url": f"/{quote(wheel.name)}",
        "hashes": {"sha256": sha256_of(wheel)},
        "size": wheel.stat().st_size,
        "core-metadata": {"sha256": hashlib.sha256(metadata).hexdigest()},
    }
    return entry, metadata


def index_at(url: str) -> str:
    return f"{url}/simple"


class FolderServer(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self, folder: Path, bytes_per_second: int | None) -> None:
        super().__init__(("127.0.0.1", 0), FileHandler)
        self.folder = folder
        self.bytes_per_second = bytes_per_second
        self.projects: dict[str, list[dict[str, object]]] = {}
        self.metadata: dict[str, bytes] = {}
        for wheel in folder.glob("*.whl"):
            entry, self.metadata[f"{wheel.name}.metadata"] = describe_wheel(wheel)
            self.projects.setdefault(project_of(wheel), []).append(entry)


class FileHandler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: FolderServer

    def handle(self) -> None:
        if rate := self.server.bytes_per_second:
            self.connection.setsockopt(socket.SOL_SOCKET, SO_MAX_PACING_RATE, rate)
        with suppress(ConnectionError):  # A client may hang up once it has what it wants.
            super().handle()

    def do_HEAD(self) -> None:
        self.send_head()

    def do_GET(self) -> None:
        name = self.file().name
        if self.path.startswith("/simple/") and name in self.server.projects:
            page = {
                "meta": {"api-version": "1.1"},
                "name": name,
                "files": self.server.projects[name],
            }
            self.send_text(json.dumps(page).encode(), "application/vnd.pypi.simple.v1+json")
        elif name in self.server.metadata:
            self.send_text(self.server.metadata[name], "text/plain")
        elif wanted := self.send_head():
            with self.file().open("rb") as file:
                self.connection.sendfile(file, wanted.start, len(wanted))

    def send_text(self, body: bytes, media_type: str) -> None:
        self.send_response(200)
        self.send_header("Content-Type", media_type)
        self.send_header("Cache-Control", "max-age=600, public")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def file(self) -> Path:
        return self.server.folder / Path(unquote(self.path)).name

    def send_head(self) -> range:
        """Returns the offsets of the bytes that the body is to hold."""
        if not self.file().is_file():
            self.send_error(404)
            return range(0)
        status = self.file().stat()
        wanted = range(status.st_size)
        if asked := re.fullmatch(r"bytes=(\d*)-(\d*)", self.headers.get("Range", "")):
            first, last = asked.groups()
            end = int(last) + 1 if last else None
            wanted = wanted[int(first) : end] if first else wanted[-int(last) :]
            self.send_response(206)
            self.send_header(
                "Content-Range", f"bytes {wanted.start}-{wanted.stop - 1}/{status.st_size}"
            )
        else:
            self.send_response(200)
        self.send_header("Accept-Ranges", "bytes")
        self.send_header("Cache-Control", "max-age=365000000, immutable")
        self.send_header("ETag", f'"{status.st_mtime_ns:x}-{status.st_size:x}"')
        self.send_header("Content-Length", str(len(wanted)))
        self.end_headers()
        return wanted

    def log_message(self, format: str, *arguments: object) -> None:
        pass


@contextmanager
def serving(folder: Path, bytes_per_second: int | None = None) -> Iterator[str]:
    """Gives the folder's URL."""
    with FolderServer(folder, bytes_per_second) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
