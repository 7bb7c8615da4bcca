"""The clients' way to Casekeep. It fails over between the web servers, and writes down what they acknowledge."""

import threading
from collections import Counter
from itertools import count

import httpx

from casekeep_client import Client
from casekeep_client.connections import Connections
from tests.drills.soak.fleet import WEBS

# For each kind of write, its route and the rows that it makes. A row is named by the `id` in the write's reply.
WRITES = {
    "cases": ("/cases", "SELECT id FROM cases_case"),
    "checkpoints": ("/checkpoints", "SELECT id FROM cases_checkpoint"),
    "proposals": ("/proposals", "SELECT id FROM cases_proposal"),
    "approvals": ("/approve", "SELECT id FROM cases_approval"),
    "refusals": ("/refuse", "SELECT id FROM cases_refusal"),
    "dispatches": ("/dispatch", "SELECT id FROM cases_attempt"),
    "reports": ("/report", "SELECT attempt_id FROM cases_receipt WHERE by_id IS NOT NULL"),
    "verifications": ("/verify", "SELECT attempt_id FROM cases_verification WHERE by_id IS NOT NULL"),
    "closures": ("/close", "SELECT id FROM cases_case WHERE status = 'closed'"),
    "erasures": ("/execute", "SELECT id FROM retention_privacyrequest WHERE status = 'done'"),
}
KINDS = {route: kind for kind, (route, _) in WRITES.items()}


class Over(Exception):
    """The soak has ended, and so must whoever was still calling."""


class Balancer(Connections):
    def __init__(self, fleet):
        super().__init__()
        self.fleet, self.over = fleet, threading.Event()
        self.acknowledged, self.answers, self.writing = Counter(), Counter(), Counter()
        self.dispatches = Counter()
        self._turns, self._book = count(), threading.Lock()

    def client(self, name):
        """It never gives up, so every write that is made is in the end acknowledged."""
        client = Client(self.fleet.url(WEBS[0]), self.fleet.tokens[name], retry_for=float("inf"))
        client.transport.connections = self
        return client

    def pause(self, seconds):
        if self.over.wait(seconds):
            raise Over

    def send(self, request):
        self.pause(0)
        turn = next(self._turns) % 2
        try:
            return self._send_to(WEBS[turn], request)
        except httpx.ConnectError:
            return self._send_to(WEBS[1 - turn], request)

    def _send_to(self, web, request):
        request.url = request.url.copy_with(host=self.fleet.addresses[web], port=self.fleet.ports[web])
        is_write = request.method == "POST"
        self._add(self.writing, web, is_write)
        try:
            response = super().send(request)
        except httpx.RequestError as error:
            self._add(self.answers, "failed_over" if isinstance(error, httpx.ConnectError) else "cut_off")
            raise
        finally:
            self._add(self.writing, web, -is_write)
        self._add(self.answers, response.status_code)
        if response.status_code == 500:
            # It is a wrong, and the judge will say so. The rest of the run is still worth having.
            raise httpx.RequestError("A server error.")
        if is_write and response.is_success:
            for write in _writes_in(response, request.url.path):
                self._add(self.acknowledged, write)
                if write[0] == "dispatches":
                    self._add(self.dispatches, "in_one_request" if "/cases/" in request.url.path else "in_steps")
        return response

    def _add(self, counts, what, number=1):
        with self._book:
            counts[what] += number


def _writes_in(response, path):
    kind = KINDS.get(f"/{path.rpartition('/')[2]}")
    if kind == "dispatches" and "/cases/" in path:
        reply = response.json()
        if reply["proposal"]:
            yield "proposals", reply["proposal"]
        if reply["permission"]:
            yield kind, reply["permission"]["id"]
    # Proposing the same again is answered with 200, and writes nothing.
    elif kind and (kind, response.status_code) != ("proposals", 200):
        yield kind, response.json()["id"]
