"""The ledger, behaving badly. What it does to each transmission follows from the seed."""

import json
import random
import sqlite3
import sys
import threading
import time
from collections import Counter, defaultdict
from contextlib import closing, suppress
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import httpx
from standardwebhooks import Webhook

from tests.drills.faults import readbacks
from tests.support import ledger

BEHAVIOURS = (
    "answered",
    "request_dropped",
    "response_dropped",
    "error_after_commit",
    "error_before_commit",
    "rejected",
    "late_commit",
    "lagging_read",
)
# It commits, and withholds its answer while the drill kills the sender.
STALLED = "sender_killed"
STATUSES = {"answered": 201, "error_after_commit": 500, "error_before_commit": 503, "rejected": 422}
UNCOMMITTED = ("request_dropped", "error_before_commit", "rejected")
CALLED_BACK = 0.25


class Destination(ledger.Server):
    def __init__(self, file):
        super().__init__(file, Request)
        self.lock, self.plan = threading.Lock(), {}
        self.arrivals, self.visible, self.tally = Counter(), {}, Counter()
        self.keys_of, self.reads = defaultdict(frozenset), Counter()
        self.caller = httpx.Client(timeout=60, trust_env=False)

    def receive(self, key, effect):
        """Deal with one transmission, and return the status to answer with, if any."""
        subject, received_at = effect["subject"], time.time()
        with self.lock:
            self.arrivals[subject] += 1
            earlier = self.arrivals[subject] - 1
        rng = random.Random(f"{self.plan['seed']} {subject} {earlier}")
        behaviour = self._behaviour(subject, earlier, rng)
        lag = rng.uniform(0.3, 1) * self.plan["max_lag"]
        entry = effect | {"received_at": received_at}
        if behaviour == "late_commit":
            threading.Timer(lag, self._commit, [key, entry, 0, rng]).start()
        elif behaviour not in UNCOMMITTED:
            self._commit(key, entry, lag if behaviour == "lagging_read" else 0, rng)
        self.count(behaviour)
        if behaviour == STALLED:
            time.sleep(self.plan["max_lag"])
        return STATUSES.get(behaviour)

    def read(self, key):
        visible_at, effect = self.visible.get(key, (0, None))
        return effect if visible_at <= time.time() else None

    def count_read(self, key):
        """How many times this key has now been asked for."""
        with self.lock:
            self.reads[key] += 1
            return self.reads[key]

    def _behaviour(self, subject, earlier, rng):
        if earlier == 0:
            return self.plan["behaviours"][subject]
        return rng.choice(BEHAVIOURS) if earlier < self.plan["faulty_sends"] else "answered"

    def _commit(self, key, entry, unseen_for, rng):
        row = [entry["subject"], key, json.dumps(entry | {"committed_at": time.time()})]
        with self.lock, closing(sqlite3.connect(self.file, timeout=60)) as book, book:
            book.execute("PRAGMA synchronous = OFF")
            book.execute("INSERT INTO entries VALUES (NULL, ?, ?, ?)", row)
            self.keys_of[entry["subject"]] |= {key}
        effect = {name: value for name, value in entry.items() if name != "received_at"}
        self.visible.setdefault(key, (time.time() + unseen_for, effect))
        if rng.random() < CALLED_BACK:
            threading.Timer(rng.random(), self._call_back, [key, effect, datetime.now(UTC), rng]).start()

    def _call_back(self, key, effect, at, rng):
        """Say "pending" and "succeeded", one of them twice, in any order."""
        statuses = ["pending", "succeeded", rng.choice(["pending", "succeeded"])]
        rng.shuffle(statuses)
        url = self.plan["callback_url"] + self.plan.get("destinations", {}).get(effect["subject"], "")
        for status in statuses:
            data = {"idempotency_key": key, "status": status, **effect}
            body = json.dumps({"type": f"refund.{status}", "timestamp": at.isoformat(), "data": data})
            name, now = f"{key}-{status}", datetime.now(UTC)
            headers = {
                "content-type": "application/json",
                "webhook-id": name,
                "webhook-timestamp": str(int(now.timestamp())),
                "webhook-signature": Webhook(self.plan["secret"]).sign(name, now, body),
            }
            with suppress(httpx.HTTPError):
                answer = self.caller.post(url, content=body, headers=headers)
                self.count("callbacks_taken" if answer.is_success else "callbacks_refused")

    def count(self, what):
        with self.lock:
            self.tally[what] += 1


class Request(ledger.Request):
    def do_POST(self):
        if self.path == "/plan":
            self.server.plan |= self.body()
            self.reply(200, {})
        elif status := self.server.receive(self.headers["Idempotency-Key"], self.body()):
            self.reply(status, {"status": status})

    def do_GET(self):
        if self.path == "/tally":
            self.reply(200, dict(self.server.tally))
        elif self.path.startswith("/read/"):
            address = urlsplit(self.path)
            self.reply(*readbacks.answer(self.server, address.path, dict(parse_qsl(address.query))))
        elif self.path.startswith("/effects/"):
            effect = self.server.read(self.path.removeprefix("/effects/"))
            self.reply(200 if effect else 404, effect or {})
        else:
            self.answer()


if __name__ == "__main__":
    Destination(Path(sys.argv[1])).run()
