"""A package index on loopback, with a log of what it served and faults to switch on.

with IndexServer() as server:
    server.add(wheel)                      # at server.index_url()
    server.add(other, index="whl/cu126")   # at server.index_url("whl/cu126")
    server.fail("truncate", ".whl", times=1)
"""

from __future__ import annotations

import base64
import contextlib
import hashlib
import html
import json
import re
import socket
import ssl
import struct
import subprocess
import threading
import time
import zipfile
from dataclasses import dataclass, field
from datetime import date, timedelta
from email.parser import BytesHeaderParser
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import quote, unquote, urlsplit

JSON_TYPE = "application/vnd.pypi.simple.v1+json"
FAULTS = ("truncate", "reset", "stall", "corrupt", "status", "ignore-range", "redirect", "change")


@dataclass
class Request:
    method: str
    path: str
    headers: dict[str, str]  # with names in lower case
    client_port: int  # tells connections apart
    status: int = 0
    bytes_sent: int = 0
    arrived: float = field(default_factory=time.monotonic)


@dataclass
class Fault:
    kind: str
    match: str
    times: int | None
    skip: int
    after: int | None
    status: int
    retry_after: int | None
    target: str
    content: bytes | None


@dataclass
class Published:
    name: str
    content: bytes
    yanked: bool | str = False
    metadata: bytes | None = None
    day: int = 1  # of its upload, counted from the start of 2024
    digests: dict[str, str] = field(default_factory=dict)

    @property
    def project(self) -> str:
        stem = self.name.split("-")[0] if self.name.endswith(".whl") else self.name.rsplit("-")[0]
        return re.sub(r"[-_.]+", "-", stem).lower()

    @property
    def requires_python(self) -> str | None:
        return BytesHeaderParser().parsebytes(self.metadata or b"")["Requires-Python"]

    def digest(self, algorithm: str) -> str:
        if algorithm not in self.digests:
            self.digests[algorithm] = hashlib.new(algorithm, self.content).hexdigest()
        return self.digests[algorithm]


def _wheel_metadata(path: Path) -> bytes | None:
    with contextlib.suppress(zipfile.BadZipFile), zipfile.ZipFile(path) as wheel:
        for name in wheel.namelist():
            if re.fullmatch(r"[^/]+\.dist-info/METADATA", name):
                return wheel.read(name)
    return None


def _make_certificates(folder: Path) -> None:
    """An authority (ca.pem), and a certificate that it signed for 127.0.0.1."""
    folder.mkdir(parents=True, exist_ok=True)
    new = "openssl req -x509 -days 2 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256"
    for arguments in (
        "-subj /CN=test-authority -keyout ca.key -out ca.pem -addext keyUsage=keyCertSign",
        "-subj /CN=loopback -keyout server.key -out server.pem -CA ca.pem -CAkey ca.key"
        " -addext subjectAltName=IP:127.0.0.1,DNS:localhost -addext basicConstraints=CA:FALSE",
    ):
        subprocess.run(f"{new} {arguments}".split(), cwd=folder, check=True, capture_output=True)


class IndexServer:
    """Any number of indexes on one port. All settings but `tls` may change while it runs.

    json: answer with PEP 691 JSON when the client accepts it; otherwise always HTML
    metadata: offer PEP 658 files
    hashes: the algorithm that the pages state, or None
    login: the (user, password) that every request needs
    tls: a folder for new certificates; clients trust `ca_file`
    absent_status: the answer for a package that an index lacks
    """

    def __init__(
        self,
        *,
        json: bool = False,
        ranges: bool = True,
        metadata: bool = True,
        hashes: str | None = "sha256",
        login: tuple[str, str] | None = None,
        tls: Path | None = None,
        absent_status: int = 404,
    ):
        self.json = json
        self.ranges = ranges
        self.metadata = metadata
        self.hashes = hashes
        self.login = login
        self.absent_status = absent_status
        self.requests: list[Request] = []
        self.faults: list[Fault] = []
        self.indexes: dict[str, dict[str, Published]] = {}
        self.file_origins: dict[str, str] = {}  # where an index's pages link to, if not to itself
        self.closing = threading.Event()
        self.stalled = threading.Event()  # set once a "stall" fault holds a response
        self._lock = threading.Lock()
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.index = self
        self.port = self._server.server_address[1]
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.port}"
        if tls:
            _make_certificates(tls)
            self.ca_file = tls / "ca.pem"
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(tls / "server.pem", tls / "server.key")
            self._server.socket = context.wrap_socket(
                self._server.socket, server_side=True, do_handshake_on_connect=False
            )

    def __enter__(self) -> IndexServer:
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """From here on, connections are refused."""
        if not self.closing.is_set():
            self.closing.set()
            self._server.shutdown()
            self._server.server_close()

    def add(
        self, *files: Path, index: str = "simple", yanked: bool | str = False, day: int = 1
    ) -> None:
        for path in files:
            published = Published(path.name, path.read_bytes(), yanked, _wheel_metadata(path), day)
            self.indexes.setdefault(index.strip("/"), {})[path.name] = published

    def index_url(self, index: str = "simple") -> str:
        return f"{self.url}/{index.strip('/')}"

    def file_url(self, file: Path, index: str = "simple") -> str:
        return f"{self.url}/files/{index.strip('/')}/{quote(file.name)}"

    def fail(
        self,
        kind: str,
        match: str = "",
        *,
        times: int | None = None,
        skip: int = 0,
        after: int | None = None,
        status: int = 503,
        retry_after: int | None = None,
        target: str = "",
        content: bytes | None = None,
    ) -> None:
        """Spoils requests whose path ends with `match`: `times` of them, after `skip` good ones.

        truncate, reset, stall: close, reset or hold the connection once the body reaches offset
            `after` of the file (by default, half way through each body)
        corrupt: flip the byte at offset `after` (by default, the middle of the file)
        change: serve `content` (by default, the file backwards) under another ETag
        status: answer `status`, perhaps with Retry-After
        ignore-range: send the whole file
        redirect: to the same path on the server at `target`
        """
        assert kind in FAULTS
        self.faults.append(
            Fault(kind, match, times, skip, after, status, retry_after, target, content)
        )

    def heal(self) -> None:
        self.faults.clear()

    def requests_for(self, ending: str) -> list[Request]:
        return [request for request in self.requests if request.path.endswith(ending)]

    def bytes_served(self, ending: str = "") -> int:
        return sum(request.bytes_sent for request in self.requests_for(ending))

    def take_fault(self, path: str) -> Fault | None:
        with self._lock:
            for fault in self.faults:
                if not path.endswith(fault.match) or fault.times == 0:
                    continue
                if fault.skip > 0:
                    fault.skip -= 1
                    continue
                if fault.times is not None:
                    fault.times -= 1
                return fault
        return None


class _Server(ThreadingHTTPServer):
    index: IndexServer
    request_queue_size = 256

    def handle_error(self, request, client_address) -> None:
        with contextlib.suppress(OSError):  # clients hang up at will
            raise


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_: object) -> None:
        pass

    def do_GET(self) -> None:
        self.index: IndexServer = self.server.index
        if self.index.closing.is_set():
            self.close_connection = True
            return
        path = unquote(urlsplit(self.path).path)
        headers = {name.lower(): value for name, value in self.headers.items()}
        self.entry = Request(self.command, path, headers, self.client_address[1])
        self.index.requests.append(self.entry)
        self.fault = None
        if not self.is_authorised():
            return self.answer(401, headers={"WWW-Authenticate": 'Basic realm="index"'})
        self.fault = self.index.take_fault(path)
        if self.has_fault("status"):
            delay = self.fault.retry_after
            retry = {} if delay is None else {"Retry-After": str(delay)}
            return self.answer(self.fault.status, headers=retry)
        if self.has_fault("redirect"):
            return self.answer(302, headers={"Location": self.fault.target + self.path})
        if path.startswith("/files/"):
            return self.serve_file(*path.removeprefix("/files/").rsplit("/", 1))
        return self.serve_page(path.strip("/"))

    do_HEAD = do_GET

    def has_fault(self, *kinds: str) -> bool:
        return self.fault is not None and self.fault.kind in kinds

    def is_authorised(self) -> bool:
        if self.index.login is None:
            return True
        token = base64.b64encode(":".join(self.index.login).encode()).decode()
        return self.headers["Authorization"] == f"Basic {token}"

    def serve_page(self, path: str) -> None:
        if path in self.index.indexes:
            projects = sorted({file.project for file in self.index.indexes[path].values()})
            return self.answer_html([f'<a href="/{path}/{p}/">{p}</a>' for p in projects])
        index, _, project = path.rpartition("/")
        files = [f for f in self.index.indexes.get(index, {}).values() if f.project == project]
        if not files:
            return self.answer(self.index.absent_status)
        entries = [self.describe(index, file) for file in files]
        if self.index.json and JSON_TYPE in self.headers.get("Accept", ""):
            page = {"meta": {"api-version": "1.1"}, "name": project, "files": entries}
            return self.answer(200, json.dumps(page).encode(), {"Content-Type": JSON_TYPE})
        return self.answer_html([self.anchor(entry) for entry in entries])

    def describe(self, index: str, file: Published) -> dict:
        algorithm = self.index.hashes
        entry = {
            "filename": file.name,
            "url": f"{self.index.file_origins.get(index, '')}/files/{index}/{quote(file.name)}",
            "hashes": {algorithm: file.digest(algorithm)} if algorithm else {},
            "size": len(file.content),
            "upload-time": f"{date(2023, 12, 31) + timedelta(file.day)}T00:00:00Z",
            "yanked": file.yanked,
        }
        if file.requires_python:
            entry["requires-python"] = file.requires_python
        if self.index.metadata and file.metadata:
            entry["core-metadata"] = {"sha256": hashlib.sha256(file.metadata).hexdigest()}
        return entry

    @staticmethod
    def anchor(entry: dict) -> str:
        fragment = "".join(f"#{name}={value}" for name, value in entry["hashes"].items())
        attributes = {"href": entry["url"] + fragment}
        if "requires-python" in entry:
            attributes["data-requires-python"] = entry["requires-python"]
        if "core-metadata" in entry:
            attributes["data-core-metadata"] = f"sha256={entry['core-metadata']['sha256']}"
        if entry["yanked"]:
            attributes["data-yanked"] = "" if entry["yanked"] is True else entry["yanked"]
        text = " ".join(f'{name}="{html.escape(value)}"' for name, value in attributes.items())
        return f"<a {text}>{entry['filename']}</a>"

    def answer_html(self, anchors: list[str]) -> None:
        page = "<!DOCTYPE html>\n<html><body>\n" + "<br>\n".join(anchors) + "\n</body></html>\n"
        self.answer(200, page.encode(), {"Content-Type": "text/html"})

    def serve_file(self, index: str, name: str) -> None:
        file = self.index.indexes.get(index, {}).get(name.removesuffix(".metadata"))
        if file is None:
            return self.answer(404)
        if name != file.name:
            offered = self.index.metadata and file.metadata
            return self.answer(200, file.metadata) if offered else self.answer(404)
        content, tag = file.content, file.digest("sha256")[:16]
        if self.has_fault("corrupt"):
            at = len(content) // 2 if self.fault.after is None else self.fault.after
            content = content[:at] + bytes([content[at] ^ 0xFF]) + content[at + 1 :]
        if self.has_fault("change"):
            content, tag = self.fault.content or content[::-1], "changed"
        headers = {"Content-Type": "application/octet-stream", "ETag": f'"{tag}"'}
        if self.index.ranges:
            headers["Accept-Ranges"] = "bytes"
        asked = re.fullmatch(r"bytes=(\d*)-(\d*)", self.headers.get("Range", ""))
        if not asked or not self.index.ranges or self.has_fault("ignore-range"):
            return self.answer(200, content, headers)
        size = len(content)
        first = int(asked[1]) if asked[1] else max(0, size - int(asked[2]))
        end = min(size, int(asked[2]) + 1) if asked[1] and asked[2] else size
        if first >= end:
            return self.answer(416, headers={"Content-Range": f"bytes */{size}"})
        headers["Content-Range"] = f"bytes {first}-{end - 1}/{size}"
        return self.answer(206, memoryview(content)[first:end], headers, first)

    def answer(self, status: int, body=b"", headers: dict | None = None, offset: int = 0) -> None:
        length = len(body)
        if self.has_fault("truncate", "reset", "stall"):
            after = self.fault.after
            body = body[: length // 2 if after is None else max(0, after - offset)]
        # Logged first, so that the log is complete by the time that the client has its answer.
        self.entry.status = status
        self.entry.bytes_sent = 0 if self.command == "HEAD" else len(body)
        self.send_response(status)
        for name, value in {**(headers or {}), "Content-Length": str(length)}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command == "HEAD":
            return
        self.wfile.write(body)
        if len(body) < length:
            self.break_off()

    def break_off(self) -> None:
        self.close_connection = True
        if self.has_fault("stall"):
            self.index.stalled.set()
            self.index.closing.wait()
        if self.has_fault("reset"):
            self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            self.connection.close()
