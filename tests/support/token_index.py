"""An index that wants a token in each URL, as hosted ones do."""

from __future__ import annotations

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlsplit

from support.wheels import sha256_of


class TokenIndex:
    """Where the token stands depends on `place`.

    path: in the path of the index and of its files
    variable: the same, but it is known for a secret only by the variable that holds it too
    query: in the query of both
    signed: in the query of the files alone, and the user does not know it
    """

    def __init__(self, place: str):
        self.place = place
        self.token = ""
        self.files: dict[str, Path] = {}
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.index = self
        self.url = f"http://127.0.0.1:{self._server.server_address[1]}"

    def __enter__(self) -> TokenIndex:
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._server.shutdown()
        self._server.server_close()

    def add(self, *files: Path) -> None:
        self.files.update({file.name: file for file in files})

    def file_url(self, file: Path) -> str:
        return f"{self.url}/files/{file.name}"

    def settings(self, token: str) -> dict[str, str]:
        """From now on, only this token is accepted. Returns the variables of one who has it."""
        self.token = token
        variables = {"UV_DEFAULT_INDEX": self.url + self.with_token("/simple/")}
        return variables | ({"TEAM_TOKEN": token} if self.place == "variable" else {})

    def with_token(self, path: str) -> str:
        if self.place == "path":
            return f"/{self.token}{path}"
        if self.place == "variable":
            return path.replace("/files/", f"/files/{self.token}/")
        if self.place == "signed":
            return f"{path}?X-Amz-Signature={self.token}" if "/files/" in path else path
        return f"{path}?token={self.token}"


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_: object) -> None:
        pass

    def do_GET(self) -> None:
        index: TokenIndex = self.server.index
        name = urlsplit(self.path).path.rstrip("/").rpartition("/")[2]
        if name in index.files and self.path == index.with_token(f"/files/{name}"):
            return self.answer(200, index.files[name].read_bytes())
        if self.path != index.with_token(f"/simple/{name}/"):
            return self.answer(403)
        links = [
            f'<a href="{index.with_token("/files/" + file.name)}#sha256={sha256_of(file)}"></a>'
            for file in index.files.values()
            if file.name.startswith(name + "-")
        ]
        return self.answer(200 if links else 404, "".join(links).encode())

    do_HEAD = do_GET

    def answer(self, status: int, body: bytes = b"") -> None:
        self.send_response(status)
        self.send_header("Content-Type", "text/html")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body if self.command == "GET" else b"")
