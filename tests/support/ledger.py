"""A destination in its own process. It writes down every effect that it is sent, and ignores idempotency keys."""

import json
import os
import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import httpx

CHECKOUT = Path(__file__).resolve().parents[2]
LOOPBACK = "127.0.0.1"
SCHEMA = """
CREATE TABLE IF NOT EXISTS entries (id INTEGER PRIMARY KEY, reference TEXT, idempotency_key TEXT, effect TEXT);
CREATE TABLE IF NOT EXISTS rejections (reference TEXT PRIMARY KEY, message TEXT);
"""


def add_effect(book, request):
    effect = request.body()
    reference = effect.pop("reference", None)
    if rejection := book.execute("SELECT message FROM rejections WHERE reference = ?", [reference]).fetchone():
        return 422, {"error": rejection["message"]}
    row = [reference, request.headers["Idempotency-Key"], json.dumps(effect)]
    return 201, {"id": book.execute("INSERT INTO entries VALUES (NULL, ?, ?, ?)", row).lastrowid}


def list_effects(book, request):
    rows = book.execute("SELECT * FROM entries WHERE ?1 IS NULL OR reference = ?1", [request.query("reference")])
    return 200, [dict(row, effect=json.loads(row["effect"])) for row in rows]


def set_rejections(book, request):
    book.executemany("INSERT OR REPLACE INTO rejections VALUES (?, ?)", request.body().items())
    return 200, {}


ROUTES = {
    ("POST", "/effects"): add_effect,
    ("GET", "/effects"): list_effects,
    ("POST", "/rejections"): set_rejections,
}


class Request(BaseHTTPRequestHandler):
    def body(self):
        return json.loads(self.rfile.read(int(self.headers["Content-Length"])))

    def query(self, name):
        return dict(parse_qsl(urlsplit(self.path).query)).get(name)

    def answer(self):
        route = ROUTES.get((self.command, urlsplit(self.path).path))
        # The transaction commits before any of the reply is sent.
        with closing(sqlite3.connect(self.server.file, timeout=60)) as book, book:
            book.row_factory = sqlite3.Row
            status, reply = route(book, self) if route else (404, {"error": "No such route."})
        self.reply(status, reply)

    def reply(self, status, reply, headers=None):
        body = json.dumps(reply).encode()
        self.send_response_only(status)
        for name, value in {"Content-Type": "application/json", **(headers or {})}.items():
            self.send_header(name, value)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_POST = answer

    def log_message(self, *arguments):
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, file, handler=Request):
        super().__init__((os.environ.get("LEDGER_HOST", LOOPBACK), 0), handler)
        self.file = file
        with closing(sqlite3.connect(file)) as book:
            book.executescript(SCHEMA)

    def handle_error(self, request, client_address):
        # Senders are killed on purpose.
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(request, client_address)

    def run(self):
        with self:
            print(self.server_port, flush=True)
            self.serve_forever()


class Ledger:
    """A test's view of the running destination."""

    def __init__(self, url, client):
        self.url, self.client = url, client

    def reject(self, messages):
        """Answer 422 to effects with these references, each with its message."""
        self.client.post("/rejections", json=messages).raise_for_status()

    def entries(self, **query):
        return self.client.get("/effects", params=query).raise_for_status().json()


@contextmanager
def running_ledger(file, module=__name__, host=LOOPBACK):
    """Another one started on the same file has the same entries."""
    command, env = [sys.executable, "-m", module, file], os.environ | {"LEDGER_HOST": host}
    with subprocess.Popen(command, cwd=CHECKOUT, env=env, stdout=subprocess.PIPE, text=True) as process:
        try:
            url = f"http://{host}:{int(process.stdout.readline())}"
            with httpx.Client(base_url=url, timeout=60, trust_env=False) as client:
                yield Ledger(url, client)
        finally:
            process.kill()


if __name__ == "__main__":
    Server(Path(sys.argv[1])).run()
