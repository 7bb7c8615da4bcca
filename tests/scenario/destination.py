"""The scenario's shop: the ledger, served from a thread so that a test can act between a commit and its reply."""

import threading
from contextlib import contextmanager
from decimal import Decimal

import httpx

from tests.support.ledger import Ledger, Request, Server


class ShopRequest(Request):
    def reply(self, status, reply, headers=None):
        if self.command == "POST" and self.server.after_commit:
            self.server.after_commit()
        else:
            super().reply(status, reply, headers)


class Shop(Server):
    # While this is set, it is called in place of the reply to an effect.
    after_commit = None

    def __init__(self, file):
        super().__init__(file, ShopRequest)
        origin = f"http://127.0.0.1:{self.server_port}"
        self.url = f"{origin}/effects"
        self.ledger = Ledger(origin, httpx.Client(base_url=origin, timeout=60, trust_env=False))

    def refunds(self, order):
        return [Decimal(entry["effect"]["amount"]) for entry in self.ledger.entries(reference=order)]


@contextmanager
def running_shop(file):
    with Shop(file) as shop, shop.ledger.client:
        threading.Thread(target=shop.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield shop
        finally:
            shop.shutdown()
