"""Checkpoints and effects beside the bare endpoint, through one web server."""

import http.client
import json
import random
import string
import time
import uuid
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor

WARM_UP = 30
CHECKPOINT_BYTES = 2048
_VOCABULARY = random.Random(1)
WORDS = ["".join(_VOCABULARY.choices(string.ascii_lowercase, k=_VOCABULARY.randint(2, 10))) for _ in range(5000)]


class Caller:
    """One kept-alive connection. It uses http.client, since a heavier client would pad both sides of each ratio."""

    def __init__(self, port, token):
        self.connection = http.client.HTTPConnection("127.0.0.1", port, timeout=120)
        self.headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
        self.seconds = 0.0

    def put(self, path, body):
        return self._send("PUT", path, body, keyed=False)

    def post(self, path, body, *, keyed=False):
        return self._send("POST", path, body, keyed=keyed)

    def _send(self, method, path, body, *, keyed):
        headers = self.headers | ({"Idempotency-Key": str(uuid.uuid4())} if keyed else {})
        sent, began = json.dumps(body).encode(), time.perf_counter()
        self.connection.request(method, f"/api/v1/{path}", sent, headers)
        response = self.connection.getresponse()
        reply = response.read()
        self.seconds += time.perf_counter() - began
        assert response.status in (200, 201), (path, response.status, reply)
        return json.loads(reply)


class Worker:
    """Each step returns the seconds that its measured calls took."""

    def __init__(self, agent, reviewer, number=1, *, opens_case=True):
        self.agent, self.reviewer, self.number = agent, reviewer, number
        self.random = random.Random(number)
        self.case, self.lease = self._open() if opens_case else (None, None)

    def bare(self):
        return self._timed(f"bare/{self.number}", self.state())

    def checkpoint(self, *, keyed=False):
        return self._timed(f"cases/{self.case}/checkpoints", self.state(), keyed=keyed)

    def effect(self, *, keyed=False, workflow="returns"):
        """With no reviewer, the workflow must let it through by itself."""
        case, lease = self._open(workflow)
        fields = {"action": "refund", "subject": f"order-{case}", "amount": "40.00", "currency": "USD"}
        proposed = {"lease": lease, "outcome": "refund", "destination": "shop", **fields}
        proposal = self.agent.post(f"cases/{case}/proposals", proposed)["id"]
        if self.reviewer:
            self.reviewer.post(f"proposals/{proposal}/approve", {"revision": 1})
        before = self.agent.seconds
        attempt = self.agent.post(f"proposals/{proposal}/dispatch", {"lease": lease}, keyed=keyed)["id"]
        self.agent.post(f"attempts/{attempt}/report", {"result": "accepted", "receipt": {"id": case}}, keyed=keyed)
        readback = {"found": True, "evidence": "It is in the ledger.", "observed": fields}
        assert self.agent.post(f"attempts/{attempt}/verify", readback, keyed=keyed)["status"] == "succeeded"
        return self.agent.seconds - before

    def _open(self, workflow="returns"):
        task = {
            "workflow": workflow,
            "objective": "Refund a broken lamp.",
            "subjects": [f"customer:{uuid.uuid4()}"],
            "outcomes": [{"key": "refund", "description": "Pay it back."}],
        }
        case = self.agent.post("cases", task)["id"]
        return case, self.agent.post(f"cases/{case}/resume", {})["lease"]["token"]

    def state(self):
        notes = " ".join(self.random.choices(WORDS, k=CHECKPOINT_BYTES // 5))[:CHECKPOINT_BYTES]
        return {"lease": self.lease, "state": "working", "data": {"notes": notes}}

    def _timed(self, path, body, *, keyed=False):
        before = self.agent.seconds
        self.agent.post(path, body, keyed=keyed)
        return self.agent.seconds - before


def one_client(port, agent, reviewer, *, rounds):
    """Seconds for each kind of step. Every round takes one of each, in a new order."""
    worker = Worker(Caller(port, agent), Caller(port, reviewer))
    steps = {
        "bare": worker.bare,
        "checkpoint": worker.checkpoint,
        "effect": worker.effect,
        "keyed_checkpoint": lambda: worker.checkpoint(keyed=True),
        "keyed_effect": lambda: worker.effect(keyed=True),
    }
    samples = defaultdict(list)
    for _ in range(WARM_UP + rounds):
        for name in worker.random.sample(list(steps), len(steps)):
            samples[name].append(steps[name]())
    return {name: seconds[WARM_UP:] for name, seconds in samples.items()}


def many_clients(port, agent, reviewer, *, clients, calls, batches=4):
    """For the bare endpoint and checkpoints in turn: each call's seconds, and the calls made in a second."""
    workers = [Worker(Caller(port, agent), Caller(port, reviewer), number + 1) for number in range(clients)]
    samples, elapsed = defaultdict(list), defaultdict(float)
    with ThreadPoolExecutor(clients) as pool:
        for step in [Worker.bare, Worker.checkpoint] * batches:
            began = time.perf_counter()
            for seconds in pool.map(lambda worker, step=step: [step(worker) for _ in range(calls // batches)], workers):
                samples[step.__name__] += seconds
            elapsed[step.__name__] += time.perf_counter() - began
    return {name: (seconds, len(seconds) / elapsed[name]) for name, seconds in samples.items()}
