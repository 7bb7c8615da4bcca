"""Small HTTP servers on loopback, in the test's own process, that answer as the test tells them to."""

import json
import threading
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import pytest


@dataclass
class Heard:
    method: str
    path: str
    headers: Message
    body: object

    @property
    def query(self):
        return dict(parse_qsl(urlsplit(self.path).query))


class Handler(BaseHTTPRequestHandler):
    def answer(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        heard = Heard(self.command, self.path, self.headers, json.loads(body) if body else None)
        self.server.heard.append(heard)
        reply = self.server.answer(heard) if callable(self.server.answer) else self.server.answer
        with suppress(ConnectionError):
            for chunk in [_encoded(*reply)] if isinstance(reply, tuple) else reply or []:
                self.wfile.write(chunk)

    do_GET = do_POST = do_PUT = answer

    def log_message(self, *arguments):
        pass


def _encoded(status, body, headers=None):
    body = body if isinstance(body, bytes) else json.dumps(body).encode()
    lines = [f"{name}: {value}\r\n" for name, value in {"Content-Length": len(body), **(headers or {})}.items()]
    return f"HTTP/1.0 {status} Stub\r\n{''.join(lines)}\r\n".encode() + body


class Stub(ThreadingHTTPServer):
    """`answer` is (status, body, headers?), raw chunks, None to hang up, or a function from a `Heard` to one."""

    def __init__(self, answer):
        super().__init__(("127.0.0.1", 0), Handler)
        self.answer, self.heard, self.url = answer, [], f"http://127.0.0.1:{self.server_port}"


@pytest.fixture
def stub():
    """Starts a `Stub`, which stops when the test ends."""
    with ExitStack() as running:

        def start(answer=None):
            server = running.enter_context(Stub(answer))
            threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
            running.callback(server.shutdown)
            return server

        yield start
