"""Real things for generated requests to name, so that they get past 404 and into the actions."""

from urllib.parse import urlsplit
from uuid import uuid4

from core.models import Actor
from core.rules.roles import Role
from tests.support.callbacks import SECRET
from tests.support.world import Work

PAT = "email:pat@example.com"
CLASS = {"name": "Short", "period": "P0D", "trigger": "created", "action": "review", "reason": "For the test."}


class Stage:
    """A caller with every role, and a real value for parameters and fields, by name."""

    def __init__(self, world, things, destination_url):
        self.caller = caller = world.add_person("everyone")
        Actor.objects.filter(pk=caller.actor.pk).update(roles=list(Role))
        connector = {"type": "http", "send": {"url": destination_url}, "readback": {"url": destination_url}}
        world.destination("shop", connector=connector, callbacks={"scheme": "standard", "secrets": [SECRET]})
        caller.put("/holders/search", url=destination_url)
        caller.post("/retention-classes", code="short", **CLASS)
        caller.post("/retention-classes", code="eventual", **CLASS | {"trigger": "event"})

        case = world.open("refund", "pending", "ready", "sent", subjects=[PAT], resume=False)
        case.resume()
        pending = case.propose("pending", subject="pending", destination="shop")
        ready = case.approved("ready", subject="ready", destination="shop")
        case.resume(caller, takeover=True)
        case.checkpoint()
        sent = world.open(by=caller).sent(subject="sent", destination="shop")
        closed, unowned = world.open(resume=False), world.open(resume=False)
        caller.post(f"{closed.path}/close", disposition="Not needed.")
        offered = world.reviewer.post("/handoffs", cases=[world.open(by=world.reviewer).id], to="everyone")
        owned, withdrawable = world.open(by=caller, resume=False), world.open(by=caller, resume=False)
        own_offer = caller.post("/handoffs", cases=[withdrawable.id], to="reviewer")
        access, restriction = world.request("access", PAT), world.request("restriction", "email:sam@example.com")
        [blackout] = caller.post(f"{access}/blackouts", words=["lamp"])["blackouts"]
        verified = caller.post("/privacy-requests", kind="erasure", subject=PAT)["id"]
        caller.post(f"/privacy-requests/{verified}/verify-identity", method="Signed in.")
        objection = caller.post("/privacy-requests", kind="objection", subject=PAT)["id"]
        due = caller.post(f"/records/{unowned.record()['id']}/promote", retention_class="short", reason="To review.")
        world.run("propagation", "expiry")
        disputed = Work(world, things["case_id"], caller)
        disputed.amend(owner="everyone")

        piece, checkpoint = str(uuid4()), str(uuid4())
        saved = {"channels": {}, "state": {}, "metadata": {}, "run": "1"}
        caller.post(
            "/threads/save",
            workflow="refunds",
            thread="chat",
            starts=True,
            pieces={piece: {"value": "Hello."}},
            checkpoints={str(uuid4()): {"checkpoint": checkpoint, "uses": [piece], **saved}},
            writes={str(uuid4()): {"checkpoint": checkpoint, "task": "greet", "values": []}},
        )

        self._case = case
        self._usual = things | {
            "thread": "chat",
            "runs": ["1"],
            "ids": [piece],
            "uses": [piece],
            "case_id": case.id,
            "case": case.id,
            "lease": case.lease,
            "proposal_id": pending["id"],
            "attempt_id": sent["id"],
            "handoff_id": offered["handoffs"][0]["id"],
            "cases": [owned.id],
            "revision": 1,
            "outcome": "refund",
            "workflow": "refunds",
            "destination": "shop",
            "owner": "reviewer",
            "retention_class": "short",
            "records": [case.record()["id"]],
            "parents": [],
            "after": [],
            "amount": "12.00",
            "currency": "USD",
            "url": destination_url,
            **dict.fromkeys(["expires_at", "deadline", "due_at", "until"], world.later(days=2)),
        }
        world.admin.put("/subscriptions/waker", url=destination_url)
        self._special = {
            **_each("set_subscription read_subscription remove_subscription", name="waker", types=["case.ready"]),
            "amend_case": {"revision": case.read()["revision"]},
            "reopen_case": {"case_id": closed.id},
            "take_case_on": {"case_id": unowned.id},
            "dispatch_proposal": {"proposal_id": ready["id"]},
            "revoke": {"proposal_id": ready["id"]},
            "resolve_attempt": {"attempt_id": things["attempt_id"]},
            **_each("preview_review decide_review", records=[due["id"]]),
            "read_thread": {"checkpoint": checkpoint},
            "offer_cases": {"to": "reviewer"},
            "withdraw_handoff": {"handoff_id": own_offer["handoffs"][0]["id"]},
            "record_event": {"retention_class": "eventual"},
            "execute_request": {"request_id": verified},
            "set_objection_purposes": {"request_id": objection},
            "lift_restriction": {"request_id": restriction.rpartition("/")[2]},
            **_each("read_certificate read_package", request_id=access.rpartition("/")[2]),
            "add_blackouts": {"request_id": access.rpartition("/")[2], "words": ["lamp"]},
            "remove_blackout": {"request_id": access.rpartition("/")[2], "blackout_id": blackout["id"]},
            **_each("change_class preview_class", name="short"),
            **_each("set_holder read_holder confirm_notices", name="search"),
            "set_pgvector": {"name": "vectors", "host": "127.0.0.1", "port": urlsplit(destination_url).port},
            **_each("set_destination read_destination try_destination receive_callback", name="shop"),
        }

    def renew_lease(self):
        """A long run outlasts it."""
        self._case.leased("heartbeat")

    def values_for(self, operation_id):
        return self._usual | self._special.get(operation_id, {})


def _each(operation_ids, **values):
    return dict.fromkeys(operation_ids.split(), values)


def made_real(generated, values):
    """`generated`, with a real value in each field that has one, unless it was given the wrong type on purpose."""
    if isinstance(generated, list):
        return [made_real(item, values) for item in generated]
    if not isinstance(generated, dict):
        return generated
    return {
        name: values[name] if name in values and type(value) is type(values[name]) else made_real(value, values)
        for name, value in generated.items()
    }
