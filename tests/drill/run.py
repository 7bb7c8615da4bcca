"""Brokered effects go to a faulty destination, while the worker is killed and Redis is flushed."""

import base64
import random
import secrets
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import cycle, islice

import redis

from casekeep.embedded.broker import REDIS_SOCKET
from casekeep.embedded.home import Home
from tests.drill.destination import FATES, STALLED
from tests.drill.judge import Claim, judge
from tests.journeys.replay import ok

PER_CASE, AGENT_THREADS, EFFECTS_PER_KILL, LONGEST_QUEUE = 4, 2, 200, 16
QUEUED = "SELECT count(*) FROM cases_attempt WHERE status = 'in_flight' AND send_marked_at IS NULL AND send_by > now()"
CLAIMS = """
SELECT revision_id::text, status, basis, extract(epoch FROM dispatched_at)::float, extract(epoch FROM settled_at)::float
FROM cases_attempt
"""


@dataclass(frozen=True)
class Plan:
    effects: int
    seed: int
    # The destination lags by up to half of this. The rest is slack for a busy machine.
    settle_seconds: int
    # How many of an effect's transmissions can meet a fault.
    faulty_sends: int = 3

    def fates(self):
        """What each effect's first transmission meets. Every fault has an equal share, and kills are spread out."""
        fates = list(islice(cycle(FATES), self.effects))
        random.Random(self.seed).shuffle(fates)
        stretch = min(self.effects, EFFECTS_PER_KILL)
        for number in range(stretch // 2, self.effects, stretch):
            fates[number] = STALLED
        return {f"order-{number}": fate for number, fate in enumerate(fates)}


class Drill:
    def __init__(self, instance, ledger, plan, *, say=lambda text: None):
        self.instance, self.ledger, self.plan, self.say = instance, ledger, plan, say
        self.keys, self.harm, self.over = set(), Counter(), threading.Event()
        with ThreadPoolExecutor() as pool:
            agent = pool.submit(instance.add_agent, "agent")
            self.admin = instance.api(instance.add_user("admin", "admin"))
            self.agent = instance.api(agent.result())

    def run(self):
        """Return the figures. Each count under "wrongs" must be 0."""
        began = time.monotonic()
        self._set_up()
        with ThreadPoolExecutor(1) as pool:
            harming = pool.submit(self._do_harm)
            try:
                self._work()
            finally:
                self.over.set()
            harming.result()
        seconds = round(time.monotonic() - began)
        # A duplicate could still be on its way into the ledger.
        time.sleep(self.plan.settle_seconds / 2)
        claims, entries = [Claim(*row) for row in self.instance.sql(CLAIMS)], self.ledger.entries()
        endings = Counter(f"{claim.status} by {claim.basis or 'the sender'}" for claim in claims)
        return {
            "run": {"effects": self.plan.effects, "ledger_entries": len(entries), "seconds": seconds},
            "faults": dict(sorted((self._tally() + self.harm).items())),
            "attempts": dict(endings.most_common()),
            "wrongs": judge(self.keys, claims, entries),
        }

    def _set_up(self):
        plan, url = self.plan, f"{self.ledger.url}/effects"
        secret = f"whsec_{base64.b64encode(secrets.token_bytes(24)).decode()}"
        orders = {
            "seed": plan.seed,
            "fates": plan.fates(),
            "faulty_sends": plan.faulty_sends,
            "longest_lag": plan.settle_seconds / 2,
            "secret": secret,
            "callback_url": f"{self.instance.url}/api/v1/callbacks/ledger",
        }
        ok(self.ledger.client.post("/plan", json=orders))
        connector = {"type": "http", "send": {"url": url}, "readback": {"url": f"{url}/{{idempotency_key}}"}}
        destination = {
            "brokered": True,
            "send_seconds": plan.settle_seconds // 2,
            "settle_seconds": plan.settle_seconds,
            "connector": connector | {"timeout_seconds": min(plan.settle_seconds / 2, 5)},
            "callbacks": {"scheme": "standard", "secrets": [secret]},
        }
        ok(self.admin.put("/destinations/ledger", json=destination))
        # While the worker is dead, permissions run out unused, and each spends a retry.
        ok(self.admin.put("/workflows/drill", json={"actions": {"refund": {"approvals": 0, "retries": 50}}}))

    def _work(self):
        subjects = list(self.plan.fates())
        batches = [subjects[start : start + PER_CASE] for start in range(0, len(subjects), PER_CASE)]
        patience = 120 + 4 * self.plan.settle_seconds
        with ThreadPoolExecutor(AGENT_THREADS) as pool:
            cases = list(pool.map(self._begin, batches))
            give_up_at = time.monotonic() + patience
            while cases and time.monotonic() < give_up_at:
                self.say(f"{len(cases)} of {len(batches)} cases are unfinished.")
                time.sleep(1 + self.plan.settle_seconds / 10)
                left = [case for case, done in zip(cases, pool.map(self._advance, cases), strict=True) if not done]
                if len(left) < len(cases):
                    give_up_at = time.monotonic() + patience
                cases = left

    def _let_the_worker_catch_up(self):
        """Otherwise most permissions would run out in its queue, and never meet their fault."""
        while self.instance.sql(QUEUED)[0][0] > LONGEST_QUEUE:
            time.sleep(0.5)

    def _begin(self, subjects):
        self._let_the_worker_catch_up()
        outcomes = [{"key": subject, "description": "Refund it."} for subject in subjects]
        case = ok(self.agent.post("/cases", json={"workflow": "drill", "objective": "Refund.", "outcomes": outcomes}))
        path = f"/cases/{case['id']}"
        lease = {"lease": ok(self.agent.post(f"{path}/resume", json={}))["lease"]["token"]}
        for subject in subjects:
            effect = {"action": "refund", "subject": subject, "destination": "ledger", "amount": "40.00"}
            asked = lease | effect | {"outcome": subject, "currency": "USD"}
            self._dispatch(ok(self.agent.post(f"{path}/proposals", json=asked)), lease)
        return path

    def _advance(self, path):
        """Dispatch again whatever Casekeep offers, and say whether the case is finished."""
        self._let_the_worker_catch_up()
        resumed = ok(self.agent.post(f"{path}/resume", json={"takeover": True}))
        outcomes = resumed["case"]["outcomes"]
        for outcome in outcomes:
            if outcome["next"] == "dispatch":
                self._dispatch(outcome["proposal"], {"lease": resumed["lease"]["token"]})
        return all(outcome["next"] == "done" for outcome in outcomes)

    def _dispatch(self, proposal, lease):
        attempt = ok(self.agent.post(f"/proposals/{proposal['id']}/dispatch", json=lease))
        assert not attempt["may_send"]
        self.keys.add(attempt["idempotency_key"])

    def _do_harm(self):
        """Kill the worker whenever the ledger is withholding an answer from it, and flush Redis as work goes by."""
        socket = Home(self.instance.home).short_path / "run" / REDIS_SOCKET
        per_flush = min(self.plan.effects // 3 + 1, 50)
        while not self.over.wait(0.2):
            tally = self._tally()
            if tally[STALLED] > self.harm["worker_kills"] and (worker := self.instance.child("worker")):
                worker.kill()
                self.harm["worker_kills"] += 1
                self.say(f"Killed the worker, with {len(self.keys)} effects dispatched.")
            if len(self.keys) // per_flush > self.harm["redis_flushes"]:
                with redis.Redis(unix_socket_path=str(socket)) as broker:
                    broker.flushall()
                self.harm["redis_flushes"] += 1

    def _tally(self):
        return Counter(ok(self.ledger.client.get("/tally")))
