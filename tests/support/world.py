"""People, agents and cases for tests, driven through the real API."""

import json
from contextlib import ExitStack
from datetime import timedelta
from functools import cache
from itertools import count

import pytest
from django.core.signals import setting_changed
from django.db import connection
from django.dispatch import receiver
from django.test import Client
from django.test.client import ClientHandler

from core import jobs
from core.actions.actors import Access, add_agent, add_person
from core.actions.tokens import issue_token
from core.db import clock

REFUND = {"action": "refund", "subject": "order-1", "destination": "payments", "amount": "40.00", "currency": "USD"}


@cache
def shared_handler():
    """A new client would load the middleware again."""
    return ClientHandler(enforce_csrf_checks=False)


@receiver(setting_changed)
def reload_middleware(**_):
    shared_handler.cache_clear()


class Reply(dict):
    """A JSON reply, with its HTTP status as `code`."""

    def __init__(self, response):
        super().__init__(json.loads(response.getvalue()))
        self.code, self.response = response.status_code, response

    @property
    def blockers(self):
        return {blocker["code"] for blocker in self.get("blockers", ())}

    def expect(self, *codes):
        assert self.code in codes, (self.code, dict(self))
        return self


class Caller:
    """One token. `get`, `post` and `put` expect success, unless given another status; `call` expects nothing."""

    def __init__(self, actor, token=None):
        self.actor, self.token = actor, token or issue_token(actor=actor, by=None)[1]

    def call(self, method, path, body=None, *, key=None, raw=None):
        headers = {"Authorization": f"Bearer {self.token}", **({"Idempotency-Key": key} if key else {})}
        data = raw if raw is not None else "" if body is None else json.dumps(body)
        client = Client()
        client.handler = shared_handler()
        return Reply(client.generic(method, f"/api/v1{path}", data, "application/json", headers=headers))

    def get(self, path, expect=200):
        return self.call("GET", path).expect(expect)

    def post(self, path, expect=None, key=None, /, **body):
        return self.call("POST", path, body, key=key).expect(*([expect] if expect else [200, 201]))

    def put(self, path, expect=200, /, **body):
        return self.call("PUT", path, body).expect(expect)


class Work:
    """A case, with the worker that last resumed it."""

    def __init__(self, world, id, worker):
        self.world, self.id, self.worker, self.lease = world, id, worker, None
        self.path = f"/cases/{id}"

    def read(self, by=None):
        return (by or self.worker).get(self.path)

    def outcome(self, key="refund"):
        return next(outcome for outcome in self.read()["outcomes"] if outcome["key"] == key)

    def events(self):
        return [event["type"] for event in self.worker.get(f"{self.path}/events?limit=200")["results"]]

    def resume(self, by=None, **body):
        reply = (by or self.worker).post(f"{self.path}/resume", **body)
        if reply["lease"]:
            self.worker, self.lease = by or self.worker, reply["lease"]["token"]
        return reply

    def leased(self, route, expect=None, /, **body):
        return self.worker.post(f"{self.path}/{route}", expect, lease=self.lease, **body)

    def checkpoint(self, expect=201, /, state="working", **fields):
        return self.leased("checkpoints", expect, state=state, **fields)

    def record(self, content="A note.", expect=201, /, kind="note", lifetime="workflow", **fields):
        body = {"kind": kind, "lifetime": lifetime, "content": content, **fields}
        return self.worker.post(f"{self.path}/records", expect, **body)

    def propose(self, outcome="refund", expect=None, /, **fields):
        return self.leased("proposals", expect, outcome=outcome, **(REFUND | fields))

    def approved(self, outcome="refund", /, **fields):
        proposal = self.propose(outcome, **fields)
        self.world.approve(proposal)
        return proposal

    def dispatch(self, proposal, expect=201, key=None):
        return self.worker.post(f"/proposals/{proposal['id']}/dispatch", expect, key, lease=self.lease)

    def report(self, attempt, result, **fields):
        return self.worker.post(f"/attempts/{attempt['id']}/report", result=result, **fields)

    def sent(self, result=None, outcome="refund", /, **fields):
        """An approved and dispatched attempt, reported as `result` if there is one."""
        attempt = self.dispatch(self.approved(outcome, **fields))
        return self.report(attempt, result) if result else attempt

    def amend(self, expect=200, /, **fields):
        body = {"revision": self.read()["revision"], "reason": "The task changed.", **fields}
        return self.world.reviewer.post(f"{self.path}/amend", expect, **body)


class World:
    """`agent`, `substitute`, `reviewer`, `admin` and the rest are made on first use."""

    def __init__(self, shifts):
        self._shifts, self._numbers = shifts, count(1)

    def __getattr__(self, name):
        if name in ("agent", "substitute"):
            caller = self.add_agent(name)
        elif name in ("reviewer", "privacy", "manager", "admin", "source"):
            caller = self.add_person(name, roles=[name])
        else:
            raise AttributeError(name)
        setattr(self, name, caller)
        return caller

    def add_agent(self, name=None, **access):
        return Caller(add_agent(name=name or f"agent-{next(self._numbers)}", access=Access(**access), by=None))

    def add_person(self, name=None, roles=("reviewer",), password=None, **access):
        name, access = name or f"person-{next(self._numbers)}", Access(roles=roles, **access)
        return Caller(add_person(name=name, access=access, password=password, by=None))

    def open(self, *keys, by=None, resume=True, **fields):
        outcomes = [{"key": key, "description": f"Do the {key}."} for key in keys or ["refund"]]
        body = {"workflow": "refunds", "objective": "Refund a broken lamp.", "outcomes": outcomes, **fields}
        work = Work(self, (by or self.agent).post("/cases", **body)["id"], by or self.agent)
        if resume:
            work.resume()
        return work

    def approve(self, proposal, expect=201, by=None, **fields):
        body = {"revision": proposal["revision"], **fields}
        return (by or self.reviewer).post(f"/proposals/{proposal['id']}/approve", expect, **body)

    def refuse(self, proposal, expect=201, **fields):
        body = {"revision": proposal["revision"], "reason": "Not owed.", **fields}
        return self.reviewer.post(f"/proposals/{proposal['id']}/refuse", expect, **body)

    def decline(self, proposal, expect=201):
        body = {"revision": proposal["revision"], "reason": "Not this one."}
        return self.reviewer.post(f"/proposals/{proposal['id']}/decline", expect, **body)

    def verify(self, attempt, found, by=None, **fields):
        body = {"found": found, "evidence": "Looked in the ledger.", **fields}
        return (by or self.reviewer).post(f"/attempts/{attempt['id']}/verify", **body)

    def resolve(self, attempt, status, expect=200):
        return self.reviewer.post(f"/attempts/{attempt['id']}/resolve", expect, status=status, reason="Checked.")

    def policy(self, workflow="refunds", /, **policy):
        return self.admin.put(f"/workflows/{workflow}", **policy)

    def destination(self, name="payments", /, **settings):
        return self.admin.put(f"/destinations/{name}", **settings)

    def run(self, *names):
        for name in names:
            # No other executor can see the rows of a test's own transaction.
            jobs.registered()[name].drain(wait=not connection.in_atomic_block)

    def request(self, kind, subject, **execution):
        """A privacy request, verified and executed. The propagation job has yet to run."""
        path = f"/privacy-requests/{self.privacy.post('/privacy-requests', kind=kind, subject=subject)['id']}"
        self.privacy.post(f"{path}/verify-identity", method="Signed in to their account.")
        self.privacy.post(f"{path}/execute", **execution)
        return path

    def wait(self, **duration):
        """Move this process's clock on, until the test ends."""
        self._shifts.enter_context(clock.shifted(timedelta(**duration)))

    def later(self, **duration):
        return (clock.now() + timedelta(**duration)).isoformat()


@pytest.fixture
def world(db):
    """Mark a test `django_db(transaction=True)` if other connections must see what it writes."""
    with ExitStack() as shifts:
        yield World(shifts)
