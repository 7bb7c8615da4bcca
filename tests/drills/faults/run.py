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

from casekeep.operations.embedded.broker import REDIS_SOCKET
from casekeep.operations.embedded.home import Home
from tests.drills.faults import readbacks
from tests.drills.faults.destination import BEHAVIOURS, STALLED
from tests.drills.faults.judge import Claim, judge
from tests.journeys.replay import ok

PER_CASE, AGENT_THREADS, EFFECTS_PER_KILL, MAX_QUEUED = 4, 2, 200, 16
QUEUED = "SELECT count(*) FROM cases_attempt WHERE status = 'in_flight' AND send_marked_at IS NULL AND send_by > now()"
CASES_WITH_UNSENT_EFFECTS = """
SELECT DISTINCT case_id FROM cases_attempt GROUP BY case_id, revision_id HAVING count(send_marked_at) = 0
"""
AWAITING_A_LOOK = """
SELECT count(*) FROM cases_attempt a WHERE status IN ('in_flight', 'acknowledged', 'unknown')
AND now() < send_by + interval '5 minutes' AND NOT EXISTS (
    SELECT FROM cases_verification
    WHERE attempt_id = a.id AND looked_at >= send_by + settle_seconds * interval '1 second'
)
"""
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
    # The policy would stop every effect, and is only observed. The agent also asks again for what is not offered.
    observe: bool = False

    def policy(self):
        # While the worker is dead, permissions run out unused, and each spends a retry.
        rule = {"approvals": 0, "retries": 50}
        if not self.observe:
            return {"actions": {"refund": rule}}
        most = {"amount": "10.00", "currency": "USD"}
        cap = {"per": "workflow", "window": "P1D", "amount": most, "then": "block"}
        return {"mode": "observe", "actions": {"refund": rule | {"approvals": 2, "limit": most}}, "caps": [cap]}

    def behaviours(self):
        """What each effect's first transmission meets. Every fault has an equal share, and kills are spread out."""
        behaviours = list(islice(cycle(BEHAVIOURS), self.effects))
        random.Random(self.seed).shuffle(behaviours)
        stretch = min(self.effects, EFFECTS_PER_KILL)
        for number in range(stretch // 2, self.effects, stretch):
            behaviours[number] = STALLED
        return {f"order-{number}": behaviour for number, behaviour in enumerate(behaviours)}


class Drill:
    def __init__(self, instance, ledger, plan, *, say=lambda text: None):
        self.instance, self.ledger, self.plan, self.say = instance, ledger, plan, say
        self.keys, self.injected, self.over = set(), Counter(), threading.Event()
        self.refused = []
        self.destinations = readbacks.assign(list(plan.behaviours()), plan.seed)
        with ThreadPoolExecutor() as pool:
            agent = pool.submit(instance.add_agent, "agent")
            self.admin = instance.api(instance.add_user("admin", "admin"))
            self.agent = instance.api(agent.result())

    def run(self):
        """Return the figures. Each count under "wrongs" must be 0."""
        began = time.monotonic()
        self._set_up()
        with ThreadPoolExecutor(1) as pool:
            injecting = pool.submit(self._inject_faults)
            try:
                self._work()
            finally:
                self.over.set()
            injecting.result()
        seconds = round(time.monotonic() - began)
        # A duplicate could still be on its way into the ledger.
        time.sleep(self.plan.settle_seconds / 2)
        claims, entries = [Claim(*row) for row in self.instance.sql(CLAIMS)], self.ledger.entries()
        endings = Counter(f"{claim.status} by {claim.basis or 'the sender'}" for claim in claims)
        return {
            "run": {
                "effects": self.plan.effects,
                "destinations": len(set(self.destinations.values())),
                "ledger_entries": len(entries),
                "seconds": seconds,
                **({"repeats_refused": len(self.refused)} if self.plan.observe else {}),
            },
            "faults": dict(sorted((self._tally() + self.injected).items())),
            "attempts": dict(endings.most_common()),
            "wrongs": judge(self.keys, claims, entries),
        }

    def _set_up(self):
        plan = self.plan
        secret = f"whsec_{base64.b64encode(secrets.token_bytes(24)).decode()}"
        orders = {
            "seed": plan.seed,
            "behaviours": plan.behaviours(),
            "faulty_sends": plan.faulty_sends,
            "max_lag": plan.settle_seconds / 2,
            "secret": secret,
            "callback_url": f"{self.instance.url}/api/v1/callbacks/",
            "destinations": self.destinations,
            "misleads": True,
        }
        ok(self.ledger.client.post("/plan", json=orders))
        destination = {
            "brokered": True,
            "send_seconds": plan.settle_seconds // 2,
            "settle_seconds": plan.settle_seconds,
            "callbacks": {"scheme": "standard", "secrets": [secret]},
        }
        self._connect(destination, declares_paging=False)
        ok(self.admin.put("/workflows/drill", json=plan.policy()))

    def _connect(self, settings, *, declares_paging):
        url = self.ledger.url
        for name in set(self.destinations.values()):
            connector = {
                "type": "http",
                "send": {"url": f"{url}/effects"},
                "readback": readbacks.settings(name, url, declares_paging=declares_paging),
                "timeout_seconds": min(self.plan.settle_seconds / 2, 5),
            }
            ok(self.admin.put(f"/destinations/{name}", json=settings | {"connector": connector}))

    def _dispatch_until_sent(self, pool, give_up_at):
        """On a busy machine permissions run out unused. Each effect must be sent while the readbacks still mislead."""
        while (unsent := self.instance.sql(CASES_WITH_UNSENT_EFFECTS)) and time.monotonic() < give_up_at:
            list(pool.map(self._advance, [f"/cases/{case_id}" for (case_id,) in unsent]))
            time.sleep(1)

    def _fix_readbacks(self):
        """Once every attempt so far has been looked for after its quiet period, do what the health pages ask."""
        while self.instance.sql(AWAITING_A_LOOK)[0][0]:
            time.sleep(0.5)
        self.say("Declaring each list's paging, and ending the cached and enveloped answers.")
        ok(self.ledger.client.post("/plan", json={"misleads": False}))
        self._connect({}, declares_paging=True)

    def _work(self):
        subjects = list(self.plan.behaviours())
        batches = [subjects[start : start + PER_CASE] for start in range(0, len(subjects), PER_CASE)]
        stall_seconds = 120 + 4 * self.plan.settle_seconds
        with ThreadPoolExecutor(AGENT_THREADS) as pool:
            cases = list(pool.map(self._begin, batches))
            self._dispatch_until_sent(pool, time.monotonic() + stall_seconds)
            self._fix_readbacks()
            give_up_at = time.monotonic() + stall_seconds
            while cases and time.monotonic() < give_up_at:
                self.say(f"{len(cases)} of {len(batches)} cases are unfinished.")
                time.sleep(1 + self.plan.settle_seconds / 10)
                left = [case for case, done in zip(cases, pool.map(self._advance, cases), strict=True) if not done]
                if len(left) < len(cases):
                    give_up_at = time.monotonic() + stall_seconds
                cases = left

    def _let_the_worker_catch_up(self):
        """Otherwise most permissions would run out in its queue, and never meet their fault."""
        while self.instance.sql(QUEUED)[0][0] > MAX_QUEUED:
            time.sleep(0.5)

    def _begin(self, subjects):
        self._let_the_worker_catch_up()
        outcomes = [{"key": subject, "description": "Refund it."} for subject in subjects]
        case = ok(self.agent.post("/cases", json={"workflow": "drill", "objective": "Refund.", "outcomes": outcomes}))
        path = f"/cases/{case['id']}"
        lease = {"lease": ok(self.agent.post(f"{path}/resume", json={}))["lease"]["token"]}
        for number, subject in enumerate(subjects):
            effect = {
                "action": "refund",
                "subject": subject,
                "destination": self.destinations[subject],
                "amount": "40.00",
            }
            asked = lease | effect | {"outcome": subject, "currency": "USD"}
            if number % 2:
                self._dispatch(ok(self.agent.post(f"{path}/proposals", json=asked)), lease)
            else:
                self._note_permission(ok(self.agent.post(f"{path}/dispatch", json=asked))["permission"])
        return path

    def _advance(self, path):
        """Dispatch again whatever Casekeep offers, and say whether the case is finished."""
        self._let_the_worker_catch_up()
        resumed = ok(self.agent.post(f"{path}/resume", json={"takeover": True}))
        outcomes = resumed["case"]["outcomes"]
        for outcome in outcomes:
            if outcome["next"] == "dispatch":
                self._dispatch(outcome["proposal"], {"lease": resumed["lease"]["token"]})
            elif self.plan.observe and resumed["lease"]:
                self._insist(outcome["proposal"], {"lease": resumed["lease"]["token"]})
        return all(outcome["next"] == "done" for outcome in outcomes)

    def _dispatch(self, proposal, lease):
        self._note_permission(ok(self.agent.post(f"/proposals/{proposal['id']}/dispatch", json=lease)))

    def _note_permission(self, attempt):
        assert not attempt["may_send"]
        assert bool(attempt.get("would_block")) == self.plan.observe
        self.keys.add(attempt["idempotency_key"])

    def _insist(self, proposal, lease):
        """It is granted only if the last attempt has just failed. The ledger shows any other grant as a duplicate."""
        reply = self.agent.post(f"/proposals/{proposal['id']}/dispatch", json=lease)
        assert reply.status_code in (201, 409), reply.text
        if reply.status_code == 409:
            self.refused.append(proposal["id"])

    def _inject_faults(self):
        """Kill the worker whenever the ledger is withholding an answer from it, and flush Redis as work goes by."""
        socket = Home(self.instance.home).short_path / "run" / REDIS_SOCKET
        per_flush = min(self.plan.effects // 3 + 1, 50)
        while not self.over.wait(0.2):
            tally = self._tally()
            if tally[STALLED] > self.injected["worker_kills"] and (worker := self.instance.child("worker")):
                worker.kill()
                self.injected["worker_kills"] += 1
                self.say(f"Killed the worker, with {len(self.keys)} effects dispatched.")
            if len(self.keys) // per_flush > self.injected["redis_flushes"]:
                with redis.Redis(unix_socket_path=str(socket)) as broker:
                    broker.flushall()
                self.injected["redis_flushes"] += 1

    def _tally(self):
        return Counter(ok(self.ledger.client.get("/tally")))
