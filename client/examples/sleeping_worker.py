"""A refund worker that sleeps until Casekeep calls it. It needs `pip install standardwebhooks`.

An administrator subscribes it, and gives it the reply's secret:

    PUT /api/v1/subscriptions/returns
    {"url": "http://127.0.0.1:8100/", "types": ["case.ready"], "workflows": ["returns"]}

    export CASEKEEP_URL=http://127.0.0.1:8000 CASEKEEP_TOKEN=$(casekeep add_token refund-bot) WEBHOOK_SECRET=whsec_...
    python sleeping_worker.py

The file `refunds.jsonl` stands in for a payment service.
"""

import json
import os
import queue
import threading
from decimal import Decimal
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from standardwebhooks.webhooks import Webhook, WebhookVerificationError

from casekeep_client import CasekeepError, Client, Declined, Refused

MAX_MESSAGE = 64 * 1024
signer = Webhook(os.environ["WEBHOOK_SECRET"])
calls = queue.SimpleQueue()


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        try:
            body = self.rfile.read(max(0, min(int(self.headers.get("Content-Length", 0)), MAX_MESSAGE)))
            message = signer.verify(body, dict(self.headers))
        except (WebhookVerificationError, ValueError):
            return self.send_error(401)
        # Answer at once, and work afterwards: Casekeep waits for 10 seconds.
        self.send_response(204)
        self.end_headers()
        return calls.put(message["data"].get("case"))


def issue_refund(order, amount):
    """The function that you already have."""
    entry = {"order": order, "amount": str(amount)}
    with Path("refunds.jsonl").open("a") as ledger:
        print(json.dumps(entry), file=ledger)
    return entry


def work(client, case_id):
    """Take the case as far as it goes. Running this twice does no harm, so a repeated message does none."""
    try:
        with client.case(id=case_id) as case:
            refund = case.guard(issue_refund, destination="shop", subject="order", currency="USD")
            try:
                print(f"Refunded {refund(case.record.reference, Decimal('40.00')).effect.amount} USD.", flush=True)
            except (Declined, Refused):
                case.close("A reviewer said no.")
    except CasekeepError as stopped:
        print(f"Asleep: {stopped}", flush=True)


def ready_cases(client):
    page = {"next": "/cases?workflow=returns&ready=true"}
    while page["next"]:
        page = client.request("GET", page["next"])
        yield from (each["id"] for each in page["results"])


server = ThreadingHTTPServer(("127.0.0.1", int(os.environ.get("PORT", 8100))), Receiver)
threading.Thread(target=server.serve_forever, daemon=True).start()
print(f"Listening on port {server.server_port}.", flush=True)
with Client() as client:
    # With no case named, it looks at the list: at the start, for a call that a crash lost, and after a restore.
    calls.put(None)
    while True:
        called_for = calls.get()
        for case_id in [called_for] if called_for else ready_cases(client):
            work(client, case_id)
