"""A stand-in for a hosted registry's front door: Bearer tokens, and blobs from another origin.

It passes each request that it admits to a real registry.
"""

from __future__ import annotations

import http.client
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

from support.registry import PASSWORD, Registry, encoded_login

REFRESH_TOKEN = "planted-refresh"


class TokenFront:
    """`storage_requests` has the headers of each request to the other origin."""

    def __init__(self, registry: Registry, uses_per_token: int = 5):
        self.registry = registry
        self.uses_per_token = uses_per_token
        self.tokens: dict[str, tuple[str, int]] = {}  # the scope, and the uses left
        self.storage_requests: list[dict[str, str]] = []
        self.on_forwarded = lambda method: None  # before the client has the registry's answer
        self._servers = [ThreadingHTTPServer(("127.0.0.1", 0), _Handler) for _ in range(2)]
        self.host, self.storage_host = (f"127.0.0.1:{s.server_port}" for s in self._servers)

    def __enter__(self) -> TokenFront:
        for server in self._servers:
            server.front = self
            threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        for server in self._servers:
            server.shutdown()
            server.server_close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def log_message(self, *_):
        pass

    def answer(self, status: int, headers: dict[str, str], body: bytes = b"") -> None:
        self.send_response(status)
        for name, value in {**headers, "Content-Length": str(len(body))}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def grant(self, front: TokenFront, form: str) -> None:
        fields = parse_qs(form or urlsplit(self.path).query)
        has_password = self.headers["Authorization"] == f"Basic {encoded_login(PASSWORD)}"
        if not has_password and fields.get("refresh_token") != [REFRESH_TOKEN]:
            return self.answer(401, {})
        token = f"token{len(front.tokens)}"
        front.tokens[token] = (fields["scope"][0], front.uses_per_token)
        key = "access_token" if form else "token"
        return self.answer(200, {}, json.dumps({key: token}).encode())

    def is_admitted(self, front: TokenFront) -> bool:
        token = self.headers.get("Authorization", "").removeprefix("Bearer ")
        scope, uses = front.tokens.get(token, ("", 0))
        if uses == 0 or (self.command not in ("GET", "HEAD") and "push" not in scope):
            return False
        front.tokens[token] = (scope, uses - 1)
        return True

    def forward(self, front: TokenFront, body: bytes) -> None:
        connection = http.client.HTTPConnection(front.registry.host)
        kept = {n: v for n, v in self.headers.items() if n in ("Host", "Accept", "Content-Type")}
        connection.request(self.command, self.path, body, kept)
        with connection.getresponse() as reply:
            front.on_forwarded(self.command)
            headers = {n: v for n, v in reply.getheaders() if n in ("Location", "Content-Type")}
            self.answer(reply.status, headers, reply.read())
        connection.close()

    def handle_any(self) -> None:
        front = self.server.front
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.headers["Host"] == front.storage_host:
            front.storage_requests.append(dict(self.headers))
            self.forward(front, body)
        elif self.path.startswith("/token"):
            self.grant(front, body.decode())
        elif not self.is_admitted(front):
            challenge = f'Bearer realm="http://{front.host}/token",service="tests"'
            self.answer(401, {"WWW-Authenticate": challenge})
        elif self.command == "GET" and "/blobs/" in self.path:
            self.answer(307, {"Location": f"http://{front.storage_host}{self.path}"})
        else:
            self.forward(front, body)

    do_GET = do_HEAD = do_POST = do_PUT = handle_any  # noqa: N815
