"""A simulated payment service. No money moves.

It is as awkward as a real one on a bad day: it makes each refund, hangs up without an answer, and shows the refund
to readers only some seconds later. It ignores idempotency keys, so a second send would be a second line in its ledger.

Run it with the descriptor of a listening socket, and the path of the ledger.
"""

import json
import socket
import sys
import time
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Lock
from typing import Any

LAG_SECONDS = 4
LONGEST_BODY = 2 * 1024 * 1024


class Ledger:
    """One line of JSON for each refund."""

    def __init__(self, file: Path) -> None:
        self._file, self._lock = file, Lock()
        file.touch()

    def add(self, refund: dict[str, Any]) -> None:
        with self._lock, self._file.open("a") as lines:
            lines.write(json.dumps({**refund, "made_at": time.time(), "simulated": True}) + "\n")

    def find(self, key: str) -> dict[str, Any] | None:
        with self._lock:
            refunds = map(json.loads, self._file.read_text().splitlines())
        visible = (each for each in refunds if each["made_at"] + LAG_SECONDS <= time.time())
        return next((each for each in visible if each["idempotency_key"] == key), None)


class Service(ThreadingHTTPServer):
    def __init__(self, listener: socket.socket, ledger: Ledger) -> None:
        super().__init__(listener.getsockname(), Request, bind_and_activate=False)
        self.socket.close()
        self.socket, self.ledger = listener, ledger


class Request(BaseHTTPRequestHandler):
    server: Service

    def do_POST(self) -> None:
        key = self.headers["Idempotency-Key"]
        try:
            refund = json.loads(self.rfile.read(min(int(self.headers["Content-Length"] or 0), LONGEST_BODY)))
        except ValueError:
            refund = None
        if self.path == "/refunds" and key and isinstance(refund, dict):
            self.server.ledger.add({**refund, "idempotency_key": key})
            self.log_message("Made a simulated refund, and lost the response.")
        else:
            self._answer(HTTPStatus.BAD_REQUEST, {"error": "Post a JSON object to /refunds, with an Idempotency-Key."})

    def do_GET(self) -> None:
        if refund := self.server.ledger.find(self.path.removeprefix("/refunds/")):
            self._answer(HTTPStatus.OK, refund)
        else:
            self._answer(HTTPStatus.NOT_FOUND, {"error": "This simulated payment service shows no such refund."})

    def _answer(self, status: HTTPStatus, reply: dict[str, Any]) -> None:
        body = json.dumps(reply).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


if __name__ == "__main__":
    Service(socket.socket(fileno=int(sys.argv[1])), Ledger(Path(sys.argv[2]))).serve_forever()
