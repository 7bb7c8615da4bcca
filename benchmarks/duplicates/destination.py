"""The ledger, changed to commit each order's first refund and never answer it, so that a kill lands in between."""

import sys
from pathlib import Path

from tests.support import ledger


class Destination(ledger.Server):
    def __init__(self, file: Path) -> None:
        super().__init__(file, Request)
        self.orders: set[str] = set()
        self.keys: set[str] = set()


class Request(ledger.Request):
    def do_POST(self) -> None:
        key = self.headers["Idempotency-Key"]
        if self.query("keys") == "honoured" and key in self.server.keys:
            self.body()
            self.reply(200, {"replayed": True})
        else:
            self.server.keys.add(key)
            self.answer()

    def reply(self, status: int, reply: object) -> None:
        if status == 201 and (order := self.query("order")) not in self.server.orders:
            self.server.orders.add(order)
            # This returns when the sender dies.
            self.rfile.read()
        else:
            super().reply(status, reply)


if __name__ == "__main__":
    Destination(Path(sys.argv[1])).run()
