"""The agents, the reviewers and the privacy officer. Each keeps its own log."""

import threading
import time
from contextlib import suppress
from dataclasses import asdict
from itertools import chain, repeat

from casekeep_client import Blocked, Effect, Failed, OutcomeUnknown
from tests.drills.soak.plan import BROKERED, FREE, REFUSED

WORKFLOW = "soak"
PAUSES = (1, 1, 2, 3)
# On a slow machine, brokered sends in a longer queue would run out of time, be asked for again, and never get through.
MAX_QUEUED = 12


class Rejected(Exception):
    pass


class Crew:
    def __init__(self, balancer, ledger):
        self.balancer, self.ledger = balancer, ledger
        self.agent, self.reviewer, self.privacy = map(balancer.client, ("agent", "reviewer", "privacy"))
        # By an order's subject: when a reviewer began to approve it, and when its agent was told that it was done.
        self.approved_at, self.done_at = {}, {}
        self.begun, self.finished, self.markers = [], [], {"kept": set(), "erased": set()}
        # PostgreSQL is not killed during an erasure, since that freezes dispatch until a person has looked.
        self.erasing = threading.Lock()
        self._queued = set()

    def work(self, task):
        self.begun.append(task)
        pieces = ("objective", "first", "last", "arguments", "person")
        outcomes = [{"key": order.subject, "description": "Pay it."} for order in task.orders]
        opening = {"objective": task.marker("objective"), "subjects": [task.person], "outcomes": outcomes}
        with self.agent.case(WORKFLOW, reference=task.number, **opening) as case:
            case.checkpoint("working", summary=task.marker("first"))
            self._complete_orders(case, task)
            case.checkpoint("finished", summary=task.marker("last"))
            case.close("Paid.")
        if task.is_erased:
            self._erase(task.person)
        self.markers["erased" if task.is_erased else "kept"].update(map(task.marker, pieces))
        self.finished.append(task)

    def review(self, pool):
        """Follow the event feed, and give each proposal that needs a decision to a reviewer in the pool."""
        cursor = None
        while True:
            page = self.reviewer.request("GET", "/events", params={"after": cursor, "type": "proposal.made"})
            list(pool.map(self._decide, [event for event in page["results"] if event["data"]["action"] != FREE]))
            cursor = page["cursor"]
            self.balancer.pause(0 if page["next"] else 0.4)

    def _decide(self, event):
        path, data = f"/proposals/{event['about']}", event["data"]
        if data["action"] == REFUSED:
            self.reviewer.request("POST", f"{path}/refuse", {"revision": data["revision"], "reason": "Not owed."})
        else:
            self.approved_at[data["outcome"]] = time.time()
            self.reviewer.request("POST", f"{path}/approve", {"revision": data["revision"]})

    def _erase(self, person):
        request = self.privacy.request("POST", "/privacy-requests", {"kind": "erasure", "subject": person})
        path = f"/privacy-requests/{request['id']}"
        self.privacy.request("POST", f"{path}/verify-identity", {"method": "A soak."})
        with self.erasing:
            self.privacy.request("POST", f"{path}/execute", {})

    def _complete_orders(self, case, task):
        # What others have to act on comes first, so that the agent's own sends fill the wait.
        left = sorted(task.orders, key=lambda order: (order.action == FREE, order.destination != BROKERED))
        outcomes = case.record.outcomes
        for pause in chain(PAUSES, repeat(PAUSES[-1])):
            left = [order for order in left if not self._advance(case, task, order, outcomes[order.subject])]
            if not left:
                return
            self.balancer.pause(pause)
            outcomes = case.read().outcomes

    def _advance(self, case, task, order, outcome):
        """Take the order's next step, and say whether it is finished."""
        if outcome.next != "await_result":
            self._queued.discard(order.subject)
        if outcome.next == "done":
            self.done_at[order.subject] = time.time()
            return True
        is_refused = bool(outcome.proposal and outcome.proposal.status == "refused")
        # A refused one is tried all the same: it is for Casekeep to stop it.
        if is_refused or outcome.next in ("propose", "dispatch"):
            fields = {"amount": "40.00", "currency": "USD", "arguments": {"note": task.marker("arguments")}}
            effect = Effect(action=order.action, subject=order.subject, destination=order.destination, **fields)
            with suppress(Blocked, Failed, OutcomeUnknown, Rejected):
                if order.destination == BROKERED:
                    self._dispatch(case, order, effect, outcome.proposal)
                elif self._perform(case, order, effect, outcome.proposal).verified:
                    self.done_at[order.subject] = time.time()
                    return True
        return is_refused

    def _dispatch(self, case, order, effect, proposal):
        """The guard would wait for Casekeep's send, with more requests than the send itself takes."""
        if order.action != REFUSED:
            if len(self._queued) >= MAX_QUEUED:
                return
            self._queued.add(order.subject)
        if proposal or order.in_steps:
            id = proposal.id if proposal else self._propose(case, effect, "proposals")["id"]
            self.agent.request("POST", f"/proposals/{id}/dispatch", {"lease": case.session.lease})
        else:
            self._propose(case, effect, "dispatch")

    def _perform(self, case, order, effect, proposal):
        options = {"rejects": Rejected, "readback": self._look}
        if not order.in_steps:
            return case.perform(order.subject, effect, self._send, **options)
        if not proposal:
            self._propose(case, effect, "proposals")
        return case.finish(order.subject, self._send, **options)

    def _propose(self, case, effect, route):
        asked = {"lease": case.session.lease, "outcome": effect.subject} | asdict(effect)
        del asked["idempotency_key"]
        return self.agent.request("POST", f"/cases/{case.id}/{route}", asked)

    def _send(self, effect):
        fields = {name: getattr(effect, name) for name in ("action", "subject", "currency", "arguments")}
        headers = {"Idempotency-Key": effect.idempotency_key}
        answer = self.ledger.client.post("/effects", json=fields | {"amount": str(effect.amount)}, headers=headers)
        if answer.status_code == 422:
            raise Rejected
        return answer.raise_for_status().json()

    def _look(self, effect):
        return self.ledger.client.get(f"/effects/{effect.idempotency_key}").json() or None
