"""The demo's payment service in a thread, as the connector of the destination `payments`."""

import socket
from contextlib import contextmanager
from threading import Thread

from casekeep.demo.payments import Ledger, Service


@contextmanager
def running_payments(world, folder):
    """Gives the path of its ledger."""
    file = folder / "ledger.jsonl"
    with Service(socket.create_server(("127.0.0.1", 0)), Ledger(file)) as service:
        Thread(target=service.serve_forever, args=[0.02], daemon=True).start()
        url = "http://{}:{}/refunds".format(*service.server_address)
        connector = {"type": "http", "send": {"url": url}, "readback": {"url": url + "/{idempotency_key}"}}
        try:
            world.destination(connector=connector, settle_seconds=30)
            yield file
        finally:
            service.shutdown()
